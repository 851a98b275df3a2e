import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import pair

import vergence as vg

LOSSLESS = [
    *[(".png", dtype, channels) for dtype in ["u1", "u2", ">u2"] for channels in [(), (2,), (3,), (4,)]],
    *[(".tif", dtype, channels) for dtype in ["u1", "i2", "i4", "u4", "f4"] for channels in [(), (3,)]],
    (".pgm", "u2", ()),
    (".pfm", "f4", (3,)),
]


@given(st.data(), st.sampled_from(LOSSLESS), st.integers(1, 9), st.integers(1, 9))
def test_lossless_formats_keep_every_value(tmp_path_factory, data, kind, height, width):
    extension, dtype, channels = kind
    path = tmp_path_factory.mktemp("files") / f"image{extension}"
    image = data.draw(arrays.arrays(dtype, (height, width, *channels)))[::-1]
    vg.write_image(path, image)
    np.testing.assert_array_equal(vg.read_image(path), image)
    assert vg.read_image_info(path) == (image.shape, image.dtype.newbyteorder("="))


def test_any_library_is_written(library):
    image = pair(channels=3)[0]
    vg.write_image("image.png", library.array(image)[5:, ::2])
    np.testing.assert_array_equal(vg.read_image("image.png"), image[5:, ::2])


def test_upright_and_quality():
    image = pair()[0]
    vg.write_image("fine.jpg", image)
    vg.write_image("coarse.jpg", image, quality=10)
    assert Path("coarse.jpg").stat().st_size < Path("fine.jpg").stat().st_size / 2

    # One TIFF entry: orientation 6, a quarter turn clockwise.
    exif = b"Exif\0\0" + bytes.fromhex("4d4d002a00000008 0001 0112000300000001 00060000 00000000")
    fine = Path("fine.jpg").read_bytes()
    tables = fine.index(b"\xff\xdb")
    Path("turned.jpg").write_bytes(
        b"\xff\xd8\xff\xe1" + (len(exif) + 2).to_bytes(2, "big") + exif + fine[tables:]
    )
    stored = vg.read_image("turned.jpg", upright=False)
    np.testing.assert_array_equal(vg.read_image("turned.jpg"), np.rot90(stored, -1))
    assert vg.read_image_info("turned.jpg").shape == (64, 40)
    assert vg.read_image_info("turned.jpg", upright=False).shape == (40, 64)


@pytest.mark.parametrize("name", ["größe [1].png", Path("a b.png"), b"\xff.png", os.fsdecode(b"\xfe.png")])
def test_any_name(name):
    with pytest.raises(FileNotFoundError, match=r"cannot read '.*\.png'"):
        vg.read_image(name)
    vg.write_image(name, np.uint8([[3]]))
    assert vg.read_image(name).tolist() == [[3]]


def test_refusals_leave_nothing():
    image = pair()[0]
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        vg.write_image("missing/image.png", image)
    with pytest.raises(TypeError, match=r"not f32; use \.tif or \.pfm"):
        vg.write_image("image.png", image.astype(np.float32))
    with pytest.raises(ValueError, match="cannot name a file"):
        vg.write_image("image.png\0.txt", image)
    with pytest.raises(TypeError, match=r"path is of type ndarray"):
        vg.write_image(image, "image.png")
    assert list(Path().iterdir()) == []

    vg.write_image("image.png", image)
    os.truncate("image.png", 1000)
    with pytest.raises(OSError, match=r"image\.png.*cut off"):
        vg.read_image("image.png")


def test_images_that_were_read_leave_no_cache():
    vg.write_image("image.ppm", pair(300, 400, 3)[0])
    vg.empty_cache()
    before = vg.memory_usage().reserved
    assert len([vg.read_image("image.ppm") for _ in range(5)]) == 5
    assert vg.memory_usage().reserved == before
