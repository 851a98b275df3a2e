"""Cameras from the forms that callers hold them in."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from vergence._arrays import Array, NumpyArray

# Nested lists, or arrays of any library and device.
Numbers = Array | Sequence[Any]


class Intrinsics(NamedTuple):
    """An undistorted camera, in pixels. The centre of the top-left pixel is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float


def plain(value: Any) -> Any:
    """With lists in place of arrays, wherever those lie."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def one_for_each(name: str, values: object, views: int) -> list[Any]:
    if not isinstance(values, Iterable) or isinstance(values, str | dict):
        raise TypeError(f"mvs: {name} is of type {type(values).__name__}, but must have an item per view")
    items = [plain(item) for item in values]
    if len(items) != views:
        raise ValueError(f"mvs: {name} has {len(items)} items, but there are {views} images")
    return items


def cameras(intrinsics: Numbers, poses: Numbers, views: int) -> list[list[float]]:
    """For each view: fx, fy, cx and cy, the rotation row by row, and the translation."""
    intrinsics = plain(intrinsics)
    shared = _matrix_or_none(intrinsics)
    if shared is not None and shared.shape in [(4,), (3, 3)]:
        lenses = views * [_lens("intrinsics", shared)]
    else:
        each = one_for_each("intrinsics", intrinsics, views)
        lenses = [_lens(f"intrinsics[{view}]", value) for view, value in enumerate(each)]
    each = one_for_each("poses", plain(poses), views)
    return [[*lenses[view], *_pose(f"poses[{view}]", value)] for view, value in enumerate(each)]


def _matrix_or_none(value: Any) -> NumpyArray | None:
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError):
        return None


def _matrix(name: str, value: Any, shapes: list[tuple[int, ...]], accepted: str) -> NumpyArray:
    matrix = _matrix_or_none(value)
    if matrix is None:
        raise TypeError(f"mvs: {name} is not an array of numbers, but must be {accepted}")
    if matrix.shape not in shapes:
        raise ValueError(f"mvs: {name} has shape {matrix.shape}, but must be {accepted}")
    return matrix


def _lens(name: str, value: Any) -> list[float]:
    k = _matrix(name, value, [(4,), (3, 3)], "(fx, fy, cx, cy) or a 3x3 matrix")
    if k.ndim == 1:
        return [float(number) for number in k]
    if not np.allclose([k[0, 1], k[1, 0], *k[2]], [0, 0, 0, 0, 1], atol=1e-5):
        raise ValueError(f"mvs: {name} is {k.tolist()}, but must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
    return [float(number) for number in (k[0, 0], k[1, 1], k[0, 2], k[1, 2])]


def _pose(name: str, value: Any) -> list[float]:
    pose = _matrix(name, value, [(3, 4), (4, 4)], "a 3x4 or 4x4 matrix, camera from world")
    if len(pose) == 4 and not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-5):
        raise ValueError(f"mvs: {name} has the last row {pose[3].tolist()}, but must have [0, 0, 0, 1]")
    return [float(number) for number in (*pose[:3, :3].flat, *pose[:3, 3])]
