"""Flips, transposes and turns equal NumPy's."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, noise, raises

import vergence as vg

DTYPES = ["uint8", "uint16", "int16", "int32", "uint32", "int64", "float32", "float64"]
AXES = {"horizontal": 1, "vertical": 0, "both": (0, 1)}
SIDES = st.integers(1, 140)


@pytest.mark.parametrize("dtype", DTYPES)
@settings(max_examples=12)
@given(SIDES, SIDES, st.sampled_from([(), (1,), (2,), (3,), (4,)]), st.integers(-5, 5))
def test_against_numpy(library, dtype, height, width, channels, k):
    image = noise((height, width, *channels), dtype)
    pairs = [(partial(vg.flip, axis=name), np.flip(image, axis)) for name, axis in AXES.items()]
    pairs += [(vg.transpose, image.swapaxes(0, 1)), (partial(vg.rotate90, k=k), np.rot90(image, k))]
    with library.with_64_bits():
        array = library.array(image)
        for operation, expected in pairs:
            assert_same(library.numpy(operation(array)), expected)


def test_the_defaults_are_horizontal_and_one_turn():
    image = noise((3, 5))
    assert_same(vg.flip(image), image[:, ::-1])
    assert_same(vg.rotate90(image), np.rot90(image))


@pytest.mark.parametrize("channels", [5, 37])
def test_a_layout_allows_any_number_of_channels(library, channels):
    cube = noise((9, 14, channels), np.float32)
    assert_same(library.numpy(vg.rotate90(library.array(cube), layout="HWC")), np.rot90(cube))
    assert_same(library.numpy(vg.flip(library.array(cube.T), layout="CHW")), cube.T[..., ::-1])


@pytest.mark.parametrize("axis", AXES)
def test_a_region_is_flipped_in_place(library, axis):
    expected = noise((40, 70, 3))
    memory = library.array(expected)
    where = np.s_[2:37, 3:66]
    region = memory[where]
    if library.name.startswith("jax"):
        with raises(ValueError, "flip: out is read-only"):
            vg.flip(region, axis, out=region)
        return
    assert vg.flip(region, axis, out=region) is region
    expected[where] = np.flip(expected[where], AXES[axis]).copy()
    assert_same(library.numpy(memory), expected)


@pytest.mark.parametrize("axis", AXES)
def test_a_host_array_is_flipped_in_place_on_any_device(device, axis):
    image = noise((33, 50))
    view = image.copy()[::-1, ::2]
    assert_same(vg.flip(view, axis, out=view, device=device), np.flip(image[::-1, ::2], AXES[axis]))


@pytest.mark.parametrize("operation", [vg.transpose, vg.rotate90, vg.clahe])
def test_nothing_else_works_in_place(device, operation):
    image = noise((16, 16))
    with pytest.raises(ValueError, match=rf"{operation.__name__}: .*(overlap|share)"):
        operation(image, out=image, device=device)
    assert_same(image, noise((16, 16)))


@pytest.mark.parametrize(
    ("operation", "arguments", "error", "message"),
    [
        (vg.flip, {"axis": "x"}, ValueError, "axis is 'x', but must be 'horizontal', 'vertical' or 'both'"),
        (vg.flip, {"axis": 1}, TypeError, "flip: axis is of type int, but must be a string"),
        (vg.rotate90, {"k": 1.0}, TypeError, "rotate90: k is of type float, but must be an integer"),
        (
            vg.transpose,
            {"image": np.eye(2, dtype=bool)},
            TypeError,
            "image has dtype bool, but must have uint8",
        ),
    ],
)
def test_a_wrong_argument(operation, arguments, error, message):
    with raises(error, message):
        operation(**{"image": noise((3, 5)), **arguments})
