"""Views of a slanted, textured wall with exact depth, in memory and as a COLMAP workspace."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import vergence as vg

# The wall is where a point's product with the normal is the offset. The normal faces the cameras.
WALL_NORMAL = np.array([0.28, 0, -0.96])
WALL_OFFSET = -3.84


class Scene(NamedTuple):
    images: list
    intrinsics: tuple
    poses: np.ndarray

    def points(self, view):
        """(H, W, 3): where each pixel's ray meets the wall."""
        return _wall_points(self.images[view].shape[:2], self.intrinsics, self.poses[view])

    def depth(self, view):
        return self.points(view) @ self.poses[view, 2, :3] + self.poses[view, 2, 3]


def distance_to_wall(positions):
    return np.abs(positions @ WALL_NORMAL - WALL_OFFSET)


def _turn(view):
    """About the y axis, in radians. The cameras converge."""
    return 0.15 * (view - 1)


def _pose(view):
    cosine, sine = np.cos(_turn(view)), np.sin(_turn(view))
    rotation = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    return np.c_[rotation, -rotation @ [0.6 * (view - 1), 0.1 * (view % 2), 0]]


def _wall_points(size, intrinsics, pose):
    fx, fy, cx, cy = intrinsics
    y, x = np.indices(size)
    rays = np.dstack([(x - cx) / fx, (y - cy) / fy, np.ones(size)]) @ pose[:, :3]
    eye = -pose[:, :3].T @ pose[:, 3]
    return eye + rays * ((WALL_OFFSET - eye @ WALL_NORMAL) / (rays @ WALL_NORMAL))[..., None]


def wall(views=3, height=40, width=56):
    intrinsics = (1.1 * width, 1.15 * width, 0.5 * width + 1, 0.5 * height - 2)
    poses = np.array([_pose(view) for view in range(views)])
    random = np.random.default_rng(0)
    waves, phases = random.uniform(-0.35 * width, 0.35 * width, (2, 24)), random.uniform(0, 7, 24)

    def render(pose):
        shade = np.sin(_wall_points((height, width), intrinsics, pose)[..., :2] @ waves + phases).sum(axis=2)
        return ((128 + 10 * shade).clip(0, 255)[..., None] * [1, 0.7, 0.4]).astype(np.uint8)

    return Scene([render(pose) for pose in poses], intrinsics, poses)


def write_workspace(folder, scene):
    """With a text model, and images named 0.png, 1.png and so on."""
    folder = Path(folder)
    for part in ["images", "sparse"]:
        (folder / part).mkdir(parents=True)
    height, width = scene.images[0].shape[:2]
    fx, fy, cx, cy = scene.intrinsics
    cx, cy = cx + 0.5, cy + 0.5
    points = scene.points(1)[8:-8:4, 8:-8:4].reshape(-1, 3)
    images = []
    for view, pose in enumerate(scene.poses):
        vg.write_image(folder / "images" / f"{view}.png", scene.images[view])
        quaternion = [np.cos(_turn(view) / 2), 0, np.sin(_turn(view) / 2), 0]
        images.append(_line(view + 1, *quaternion, *pose[:, 3], 1, f"{view}.png"))
        seen = enumerate(points @ pose[:, :3].T + pose[:, 3], 1)
        images.append(_line(*(f"{fx * x / z + cx} {fy * y / z + cy} {number}" for number, (x, y, z) in seen)))
    tracks = (
        _line(
            index + 1, *point, 128, 128, 128, 0, *(f"{view + 1} {index}" for view in range(len(scene.poses)))
        )
        for index, point in enumerate(points)
    )
    (folder / "sparse/cameras.txt").write_text(_line(1, "PINHOLE", width, height, fx, fy, cx, cy))
    (folder / "sparse/images.txt").write_text("".join(images))
    (folder / "sparse/points3D.txt").write_text("".join(tracks))
    return folder


def _line(*fields):
    return " ".join(map(str, fields)) + "\n"
