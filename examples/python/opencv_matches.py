"""Matches two photographs with Vergence, and hands the results to OpenCV.

Run it as `python opencv_matches.py FIRST SECOND DRAWING`.
"""

import argparse
from typing import Any

import cv2
import numpy as np

import vergence as vg


def opencv_keypoints(keypoints: vg.Keypoints[Any]) -> list[Any]:
    """Positions, sizes and angles mean the same in both. The sign goes where OpenCV's SURF puts it."""
    columns = (
        *keypoints.xy.T,
        keypoints.size,
        keypoints.angle,
        keypoints.response,
        keypoints.octave,
        keypoints.sign,
    )
    return [cv2.KeyPoint(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def opencv_matches(matches: vg.Matches[Any]) -> list[Any]:
    rows = zip(matches.indices.tolist(), matches.distances.tolist(), strict=True)
    return [cv2.DMatch(query, train, distance) for (query, train), distance in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ["first", "second", "drawing"]:
        parser.add_argument(name)
    files = parser.parse_args()
    first, second = cv2.imread(files.first), cv2.imread(files.second)
    if first is None or second is None:
        parser.exit(1, "An image cannot be read.\n")

    a, b = (vg.surf(image[..., ::-1]) for image in (first, second))  # OpenCV's channels are BGR.
    matches = vg.match(a, b)
    if len(matches) < 4:
        parser.exit(1, f"A homography needs 4 matches, but there are {len(matches)}.\n")

    # vg.verify(a, b, matches) does this step without OpenCV.
    points = a.xy[matches.indices[:, 0]], b.xy[matches.indices[:, 1]]
    homography, inliers = cv2.findHomography(*points, cv2.RANSAC, 3.0)
    if homography is None:
        parser.exit(1, "No homography fits the matches.\n")
    print(f"{inliers.sum()} of {len(matches)} matches fit")
    print(np.array2string(homography, precision=4, suppress_small=True))

    drawing = cv2.drawMatches(
        first,
        opencv_keypoints(a),
        second,
        opencv_keypoints(b),
        opencv_matches(matches),
        None,
        matchesMask=inliers.ravel().tolist(),
        flags=cv2.DRAW_MATCHES_FLAGS_DRAW_RICH_KEYPOINTS | cv2.DRAW_MATCHES_FLAGS_NOT_DRAW_SINGLE_POINTS,
    )
    cv2.imwrite(files.drawing, drawing)


if __name__ == "__main__":
    main()
