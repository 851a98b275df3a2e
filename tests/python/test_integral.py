"""Integral images equal NumPy's running sums, and boxes are summed from them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, need, noise, open_library, raises

import vergence as vg

IMAGE = noise((20, 30))


def running_sums(image, squared=False):
    wide = image.astype(np.float64 if image.dtype.kind == "f" else np.int64)
    sums = (wide * wide if squared else wide).cumsum(0).cumsum(1)
    return np.pad(sums, [(1, 0), (1, 0)] + [(0, 0)] * (image.ndim - 2))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@settings(max_examples=25)
@given(st.integers(1, 200), st.integers(1, 300), st.sampled_from([(), (1,), (2,), (3,), (4,)]), st.booleans())
def test_against_numpy(library, dtype, height, width, channels, squared):
    image = noise((height, width, *channels), dtype)
    with library.with_64_bits():
        table = library.numpy(vg.integral(library.array(image), squared=squared))
    expected = running_sums(image, squared)
    if dtype == np.float32:
        assert table.dtype == np.float64
        np.testing.assert_allclose(table, expected, rtol=1e-12)
    else:
        largest_sum = height * width * int(np.iinfo(dtype).max) ** (1 + squared)
        assert_same(table, expected.astype(np.int32 if largest_sum < 2**31 else np.int64))


@pytest.mark.parametrize("name", ["int32", "uint32", "int64"])
def test_dtype_is_a_name_or_any_librarys(library, name):
    with library.with_64_bits():
        module = need(library.name.partition("-")[0].replace("jax", "jax.numpy"))
        for dtype in [name, np.dtype(name), getattr(module, name), library.array(np.zeros(1, name)).dtype]:
            table = vg.integral(library.array(IMAGE), dtype)
            assert_same(library.numpy(table), running_sums(IMAGE).astype(name))


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_out_decides_the_dtype(device, dtype):
    out = np.ones((21, 31), dtype)
    assert vg.integral(IMAGE, out=out, device=device) is out
    assert_same(out, running_sums(IMAGE).astype(dtype))


@pytest.mark.parametrize("name", ["jax-cpu", "jax-cuda"])
def test_jax_is_never_left_to_truncate(name):
    library = open_library(name)
    with raises(TypeError, "integral: the result is int64, but JAX would cut it to 32 bits"):
        vg.integral(library.array(noise((200, 200), np.uint16)))
    with raises(TypeError, "jax_enable_x64"):
        vg.integral(library.array(noise((2, 2), np.float32)))
    with library.with_64_bits():
        wide = library.array(noise((2, 2), np.int64))
    with raises(TypeError, "flip: the result is int64"):
        vg.flip(wide)


@pytest.mark.filterwarnings("error")
def test_boxes_of_a_wrapping_table(library):
    image = noise((500, 600), np.uint16)
    assert image.sum() > 2**33
    table = vg.integral(library.array(image), "uint32")
    assert_same(library.numpy(table), running_sums(image).astype(np.uint32))
    for x, y, width, height in [(0, 0, 1, 1), (250, 200, 350, 300), (300, 400, 290, 100), (600, 500, 0, 0)]:
        total = vg.box_sum(table, (x, y, width, height))
        assert total.dtype == table.dtype
        assert total.item() == image[y : y + height, x : x + width].sum()


@pytest.mark.parametrize(
    ("layout", "shape"), [(None, (7, 9, 3)), ("CHW", (3, 7, 9)), ("NHW", (5, 7, 9)), ("NHWC", (2, 7, 9, 1))]
)
def test_a_box_has_a_sum_for_each_image_and_channel(library, layout, shape):
    images = noise(shape)
    sums = vg.box_sum(vg.integral(library.array(images), layout=layout), (2, 1, 6, 4), layout=layout)
    rows = (layout or "HWC").index("H")
    box = images.take(range(1, 5), rows).take(range(2, 8), rows + 1)
    assert library.owns(sums)
    assert_same(library.numpy(sums), box.sum((rows, rows + 1), np.int32))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"image": IMAGE.astype(np.int16)}, TypeError, "dtype int16, but must have uint8, uint16 or float32"),
        ({"dtype": np.float32}, TypeError, "dtype is float32, but must be int32, uint32, int64 or float64"),
        ({"dtype": "wide"}, TypeError, "integral: dtype is wide, but must be"),
        ({"dtype": [1]}, TypeError, "integral: dtype is [1], but must be"),
        ({"image": IMAGE.astype(np.float32), "dtype": "int64"}, (TypeError, ValueError), "type"),
        ({"image": noise((300, 300), np.uint16), "dtype": "int32"}, (TypeError, ValueError), "type"),
        ({"dtype": "int64", "out": np.ones((21, 31), np.int32)}, TypeError, "int32, but must have int64"),
        ({"out": np.ones((21, 31), np.uint8)}, TypeError, "out has dtype uint8, but must have int32, uint32"),
        ({"out": np.ones((20, 30), np.int32)}, ValueError, "out has shape (20, 30), but must be (21, 31)"),
    ],
)
def test_a_wrong_argument(arguments, error, message):
    with raises(error, message):
        vg.integral(**{"image": IMAGE, **arguments})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"box": (25, 0, 6, 1)}, ValueError, "box is 6x1 at (25, 0), but must lie within the 30x20 image"),
        ({"box": (0, 20, 1, 1)}, ValueError, "must lie within"),
        ({"box": (-1, 0, 1, 1)}, ValueError, "must lie within"),
        ({"box": (5, 5, -1, 1)}, ValueError, "must lie within"),
        ({"box": (1, 2, 3)}, ValueError, "box is (1, 2, 3), but must be four integers"),
        ({"box": (0.5, 0, 1, 1)}, TypeError, "must be four integers"),
        ({"layout": "WH"}, ValueError, "layout is 'WH', but must be"),
        ({"layout": "CHW"}, ValueError, "shape (21, 31), but with layout='CHW' must be (C, H, W)"),
        ({"table": np.ones((3, 21, 31), np.int32)}, ValueError, "with layout=None must be (H, W), or"),
        ({"table": IMAGE}, TypeError, "table has dtype uint8"),
        ({"table": [[0]]}, TypeError, "table is of type list"),
    ],
)
def test_a_wrong_argument_to_box_sum(arguments, error, message):
    with raises(error, message):
        vg.box_sum(**{"table": running_sums(IMAGE), "box": (0, 0, 1, 1), **arguments})
