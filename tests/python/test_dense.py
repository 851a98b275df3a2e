import io
import os
import pickle
import signal
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from scenes import distance_to_wall, wall, write_workspace
from support import raises

import vergence as vg

SCENE = wall()


@pytest.fixture
def workspace():
    return write_workspace("my project", SCENE)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def read_positions(path):
    body = Path(path).read_bytes().partition(b"end_header\n")[2]
    return np.frombuffer(body, [("position", "<f4", 3), ("normal", "<f4", 3), ("colour", "u1", 3)])[
        "position"
    ]


def test_a_workspace_gets_maps_and_a_cloud(workspace, device, capsys):
    result = vg.dense(workspace, device=device)
    assert result.cloud == workspace / "fused.ply"
    assert (result.views, result.reused_views, result.skipped_views) == (3, 0, 0)
    assert result.double_coordinates is False
    positions = read_positions(result.cloud)
    assert len(positions) == result.points > 1000
    assert np.mean(distance_to_wall(positions) < 0.05) > 0.98
    assert (workspace / "stereo/depth_maps/1.png.geometric.bin").read_bytes().startswith(b"56&40&1&")
    assert result.seconds.patch_match > 0
    assert result.rejections.no_depth > 0
    assert pickle.loads(pickle.dumps(result)) == result
    assert capsys.readouterr() == ("", "")


def test_a_second_call_reuses_the_maps_unless_their_options_change(workspace):
    first = vg.dense(workspace)
    assert vg.dense(workspace, min_views=3).reused_views == 3
    assert vg.dense(workspace, device=None).points == first.points
    assert vg.dense(workspace, max_image_size=28).reused_views == 0


@pytest.mark.parametrize("path", [str, os.fsencode, Path])
def test_any_kind_of_path(workspace, path):
    result = vg.dense(path(workspace), path("cloud.ply"), preview=path("cloud.png"), preset="fast")
    assert len(read_positions("cloud.ply")) == result.points
    assert result.cloud == Path("cloud.ply")
    assert vg.read_image("cloud.png").std() > 0
    assert not (workspace / "fused.ply").exists()


def test_masks_and_depth_limits(workspace):
    Path("masks").mkdir()
    vg.write_image("masks/0.png.png", np.zeros((40, 56), np.uint8))
    result = vg.dense(workspace, masks="masks", min_depth=3.9, max_depth=4.2)
    assert result.rejections.mask > 300
    depths = read_positions(result.cloud)[:, 2]
    assert 3.7 < depths.min() < depths.max() < 4.4


def test_another_programs_cloud_needs_overwrite(workspace):
    (workspace / "fused.ply").write_text("precious")
    with raises(FileExistsError, "overwrite"):
        vg.dense(workspace)
    assert (workspace / "fused.ply").read_text() == "precious"
    assert vg.dense(workspace, overwrite=True).points > 0


def test_a_note_is_a_warning_from_the_callers_line(workspace):
    vg.write_image(workspace / "images/alone.png", SCENE.images[0])
    with (workspace / "sparse/images.txt").open("a") as images:
        images.write("9 1 0 0 0 50 0 0 1 alone.png\n\n")
    with pytest.warns(UserWarning, match=r"alone\.png") as caught:
        assert vg.dense(workspace).skipped_views == 1
    assert caught[0].filename == __file__
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with raises(UserWarning, "alone.png"):
            vg.dense(workspace)


@pytest.mark.parametrize(
    ("stream", "progress", "is_shown"),
    [(Terminal, None, True), (Terminal, False, False), (io.StringIO, None, False), (io.StringIO, True, True)],
)
def test_progress(workspace, monkeypatch, stream, progress, is_shown):
    monkeypatch.setattr(sys, "stderr", stream())
    vg.dense(workspace, progress=progress)
    shown = sys.stderr.getvalue()
    assert all(part in shown for part in ["PatchMatch", "fusion", "%|", " left"]) if is_shown else shown == ""


def test_ctrl_c_stops_it_and_a_later_call_finishes(workspace, monkeypatch):
    class Impatient(Terminal):
        def write(self, text):
            if "PatchMatch" in text:
                signal.raise_signal(signal.SIGINT)
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", Impatient())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            vg.dense(workspace)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not (workspace / "fused.ply").exists()
    assert vg.dense(workspace, progress=False).points > 1000


def test_failures_are_named(workspace):
    with raises(RuntimeError, "box"):
        vg.dense(workspace, box=[(9, 9, 9), (10, 10, 10)])
    with raises(TypeError, "dense: workspace is of type int"):
        vg.dense(3)
    with raises(ValueError, "dense: output is 'cloud.obj', but must end in .ply"):
        vg.dense(workspace, "cloud.obj")
    with raises(TypeError, "dense: there is no option 'size'"):
        vg.dense(workspace, size=9)
    with raises(ValueError, "dense: "):
        vg.dense(workspace, device="tpu")
    with raises(vg.DeviceError, "cuda"):
        vg.dense(workspace, device="cuda:99")
    with raises(OSError, "elsewhere"):
        vg.dense("elsewhere")
    (workspace / "images/1.png").unlink()
    with raises(FileNotFoundError, "1.png"):
        vg.dense(workspace)
