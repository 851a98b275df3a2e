"""SURF, matching and verification through Python, between a picture and a warped copy of it.

The figures are medians in microseconds. On the CPU, OpenCV's SIFT, BFMatcher and findHomography take turns
with them, on the same image, descriptors and points. On a GPU they take whole results, and are timed between
two events. A frame is CLAHE, SURF and matching, called one by one or replayed as a CUDA graph.
"""

import argparse
from functools import partial
from typing import Any

import cv2
import numpy as np

import vergence as vg
from imgproc import Call, OnCpu, OnGpu, figure, medians, pictures

JOBS = {"640x480": 2000, "1920x1080": 10_000}
WARP = np.array([[0.95, 0.1, 10], [-0.1, 0.95, 40], [0, 2e-5, 1]])

Rows = dict[str, tuple[Call, Call | None]]


def textured_pair(size: str) -> list[Any]:
    """Blobs of a few pixels give both detectors more keypoints than are asked for."""
    smooth = pictures(size, "u8")[0, ..., 0]
    blobs = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 150, smooth.shape), (0, 0), 1.6)
    first = (smooth + blobs).clip(0, 255).astype(np.uint8)
    return [first, cv2.warpPerspective(first, WARP, first.shape[::-1], borderMode=cv2.BORDER_REFLECT)]


def beside_opencv(images: list[Any], most: int) -> Rows:
    a, b = (vg.surf(image, most) for image in images)
    pairs = vg.match(a, b).indices
    points = a.xy[pairs[:, 0]], b.xy[pairs[:, 1]]
    return {
        f"surf, {len(a)} keypoints": (
            partial(vg.surf, images[0], most),
            partial(cv2.SIFT.create(most).detectAndCompute, images[0], None),
        ),
        "match": (
            partial(vg.match, a, b),
            partial(cv2.BFMatcher().knnMatch, a.descriptors, b.descriptors, 2),
        ),
        f"verify, {len(pairs)} matches": (
            partial(vg.verify, *points),
            partial(cv2.findHomography, *points, cv2.RANSAC, 3.0),
        ),
    }


def on_gpu(torch: Any, on_host: list[Any], most: int) -> Rows:
    images = [torch.from_numpy(image).cuda() for image in on_host]
    a, b = (vg.surf(image, most) for image in images)
    matches = vg.match(a, b)

    def frame() -> object:
        return vg.match(vg.surf(vg.clahe(images[0]), most), b)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        frame()
    return {
        f"surf, {len(a)} keypoints": (partial(vg.surf, images[0], most), None),
        "match": (partial(vg.match, a, b), None),
        f"verify, {len(matches)} matches": (partial(vg.verify, a, b, matches), None),
        "frame": (frame, None),
        "frame as a graph": (graph.replay, None),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=vg.get_num_threads(), help="for Vergence and OpenCV")
    options = parser.parse_args()
    vg.set_num_threads(options.threads)
    cv2.setNumThreads(options.threads)
    gpu = OnGpu() if options.device == "cuda" else None
    where = f"{vg.simd_target()}, {options.threads} threads, OpenCV {cv2.__version__}"
    print(vg.list_gpus()[0].name if gpu else where)
    print(f"{'microseconds':34} {'Vergence':>10} {'OpenCV':>10} {'speed-up':>9}")
    for size, most in JOBS.items():
        images = textured_pair(size)
        rows = on_gpu(gpu.torch, images, most) if gpu else beside_opencv(images, most)
        for name, calls in rows.items():
            ours, peer = medians(calls, (gpu or OnCpu()).seconds_of, least_turns=11 if gpu else 5)
            print(
                f"{size:9} {name:24} {figure(ours, 10)} {figure(peer, 10)} {figure(peer / ours, 9)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
