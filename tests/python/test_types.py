"""A type checker accepts a user's program, and knows the results' types."""

import os
import subprocess
import sys
from pathlib import Path

from support import need

import vergence as vg

PROGRAM = """
import numpy as np
from numpy.typing import NDArray
import vergence as vg

class Foreign:  # All that JAX's stubs declare.
    def __dlpack__(self) -> object: ...

def use(picture: NDArray[np.uint8], floats: NDArray[np.float32], foreign: Foreign) -> None:
    floats = vg.stereo(picture, picture, np.int64(8)).disparity
    floats = vg.stereo(vg.read_image("a.png"), picture, out=(floats, floats)).confidence
    picture = vg.disparity_preview(floats)
    labels: NDArray[np.int32] = vg.solve_mrf(floats, floats, floats).labels
    foreign = vg.stereo(foreign, foreign).disparity
    picture = vg.clahe(vg.rotate90(vg.flip(picture, out=picture)), tiles=(4, 2), range=(0, 99.5))
    table: NDArray[np.int64] = vg.integral(picture, np.int64, layout="NHW")
    total: int = int(vg.box_sum(table, (0, 0, 2, 2)))
    counter = vg.ClaheCounter(picture.shape, picture.dtype)
    foreign = vg.apply_clahe(counter.tables(), vg.transpose(vg.integral(foreign)), (total, 0))
    floats = vg.mvs([picture, picture], (9, 9, 4, 4), floats, preset="fast", min_views=3).maps[0].depth
    foreign = vg.mvs([foreign, foreign], foreign, [floats, floats], sources=[[1], None]).cloud.positions
    total = vg.dense("workspace", max_image_size=2000, box=[(0, 0, 0), (1, 1, 1)]).points
    keypoints = vg.surf(picture, 500, grid=(4, 3), mask=picture)
    table_of_sums = vg.SurfTable(picture)
    floats = vg.describe_keypoints(table_of_sums, vg.detect_keypoints(table_of_sums)).descriptors
    floats = vg.orient_keypoints(table_of_sums, [(1, 2.5)], size=9).angle
    labels = vg.match(floats, keypoints.descriptors).indices
    labels = vg.verify(keypoints, keypoints, vg.match(keypoints, keypoints, ratio=None)).indices
    foreign = vg.match_stereo(vg.surf(foreign), vg.Keypoints(foreign, descriptors=foreign)).distances
    # In strict mode, ignoring an error that is not there is an error.
    picture = vg.stereo(picture, picture).disparity  # type: ignore[assignment]
    vg.stereo(picture, picture, preset="slow")  # type: ignore[call-overload]
    vg.dense("workspace", min_view=3)  # type: ignore[call-arg]
    vg.surf(picture, octave=3)  # type: ignore[call-overload]
    vg.flip(picture, layout="WH")  # type: ignore[arg-type]
"""


def test_mypy_on_a_users_program():
    need("mypy")
    Path("program.py").write_text(PROGRAM)
    environment = {**os.environ, "PYTHONPATH": str(Path(vg.__file__).parent.parent)}
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    checked = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
