"""What the image operations share: layouts, batches, views and `out`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, memory_orders, need, noise, raises

import vergence as vg

BATCH = noise((2, 19, 26, 3))
LAYOUTS = ["HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"]


@pytest.fixture(scope="session", params=["flip", "transpose", "rotate90", "integral", "clahe"])
def operation(request):
    return getattr(vg, request.param)


def arranged(batch, layout):
    """A view of an NHWC array, without the axes of length 1 that the layout lacks."""
    return np.einsum(f"NHWC->{layout}", batch)


def one_by_one(operation, batch):
    return np.stack([operation(np.ascontiguousarray(image)) for image in batch])


def element_strides(array):
    return array.stride() if hasattr(array, "stride") else tuple(s // array.itemsize for s in array.strides)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_equals_single_calls(library, operation, layout):
    for channels in [1, 3] if "C" in layout else [1]:
        batch = BATCH[: 2 if "N" in layout else 1, ..., :channels]
        result = operation(library.array(arranged(batch, layout).copy()), layout=layout)
        assert library.owns(result)
        assert library.numpy(result).flags.c_contiguous
        assert_same(library.numpy(result), arranged(one_by_one(operation, batch), layout))


def test_host_arrays_on_a_device(host_library, device, operation):
    result = operation(host_library.array(arranged(BATCH, "NCHW").copy()), layout="NCHW", device=device)
    assert host_library.owns(result)
    assert_same(host_library.numpy(result), arranged(one_by_one(operation, BATCH), "NCHW"))


@pytest.mark.parametrize(
    ("in_memory", "layout"), [("NHWC", "NCHW"), ("NCHW", "NHWC"), ("HWC", "CHW"), ("CHW", "HWC")]
)
def test_a_result_keeps_the_channel_order_in_memory(library, operation, in_memory, layout):
    batch = BATCH[: 2 if "N" in layout else 1]
    module = need(library.name.partition("-")[0].replace("jax", "jax.numpy"))
    stored = library.array(arranged(batch, in_memory).copy())
    result = operation(module.moveaxis(stored, in_memory.index("C"), layout.index("C")), layout=layout)
    expected = arranged(one_by_one(operation, batch), in_memory).copy()
    expected = np.moveaxis(expected, in_memory.index("C"), layout.index("C"))
    assert_same(library.numpy(result), expected)
    if not library.name.startswith("jax"):  # It has no views.
        assert element_strides(result) == element_strides(expected)


@settings(max_examples=30)
@given(
    memory_orders(4),
    memory_orders(4, writable=True),
    st.tuples(st.integers(1, 3), st.integers(1, 24), st.integers(1, 40), st.integers(1, 4)),
    st.sampled_from([np.uint8, np.uint16, np.float32]),
)
def test_any_numpy_views_in_and_out(device, operation, lay_out, lay_out_result, shape, dtype):
    batch = noise(shape, np.uint16).astype(dtype)  # Whole numbers, whose sums are exact in any order.
    options = {"tiles": (2, 1)} if operation is vg.clahe else {}
    expected = one_by_one(lambda image: operation(image, **options), batch)
    out = lay_out_result(np.ones_like(expected))
    assert operation(lay_out(batch), out=out, layout="NHWC", device=device, **options) is out
    assert_same(out, expected)
    assert_same(operation(lay_out(batch), layout="NHWC", device=device, **options), expected)


def test_slices_of_each_library(library, operation):
    views = [np.s_[3:, 1:20], np.s_[::2, ::3], np.s_[..., 1], np.s_[..., :2]]
    if not library.name.startswith("torch"):
        views += [np.s_[::-1], np.s_[:, ::-1, ::-1]]
    for view in views:
        assert_same(library.numpy(operation(library.array(BATCH[0])[view])), operation(BATCH[0][view].copy()))


def test_a_broadcast_gives_a_contiguous_result(device, operation):
    planes = np.broadcast_to(BATCH[0, ..., 0].copy(), (3, 19, 26))
    result = operation(planes, layout="CHW", device=device)
    assert result.flags.c_contiguous
    assert_same(result, operation(planes.copy(), layout="CHW"))


def test_out_is_filled_and_nothing_around_it(library, operation):
    image, result = library.array(BATCH[0]), operation(BATCH[0])
    expected = np.full((32, 32, 4), 77, result.dtype)
    memory = library.array(expected)
    where = np.s_[1 : 1 + result.shape[0], 3 : 3 + result.shape[1], 1:]
    out = memory[where]
    if library.name.startswith("jax"):
        with raises(ValueError, "out is read-only"):
            operation(image, out=out)
        return
    assert operation(image, out=out) is out
    expected[where] = result
    assert_same(library.numpy(memory), expected)


@pytest.mark.parametrize("shape", [(0, 4, 5, 3), (2, 0, 5, 3), (2, 4, 0, 1), (0, 0, 0, 1)])
def test_empty_images_and_batches(library, operation, shape):
    batch, height, width, channels = shape
    if operation in (vg.transpose, vg.rotate90):
        height, width = width, height
    border, dtype = (1, np.int32) if operation is vg.integral else (0, np.uint8)
    result = operation(library.array(np.zeros(shape, np.uint8)), layout="NHWC")
    assert_same(library.numpy(result), np.zeros((batch, height + border, width + border, channels), dtype))


def test_out_must_not_overlap_the_image(device, operation):
    result = operation(BATCH[0])
    out = np.zeros_like(result)
    image = out.reshape(-1).view(np.uint8)[: BATCH[0].size].reshape(BATCH[0].shape)[::-1]
    with pytest.raises(ValueError, match=rf"{operation.__name__}: .*(overlap|share)"):
        operation(image, out=out, device=device)
    assert not out.any()


def test_a_wrong_out(operation):
    image = arranged(BATCH[:1], "CHW")
    out = operation(image, layout="CHW")
    for wrong, error, message in [
        (out[:2], ValueError, f"out has shape {out[:2].shape}, but must be {out.shape}"),
        (out[0], ValueError, "but must be (C, H, W), since the layout is 'CHW'"),
        (out.astype(np.int16), TypeError, "out has dtype int16, but must have"),
        (np.broadcast_to(out, out.shape), ValueError, "out is read-only"),
        (
            np.lib.stride_tricks.as_strided(out, strides=(0, 0, 0)),
            ValueError,
            "out shares memory with itself",
        ),
        ((out,), TypeError, "out is of type tuple"),
    ]:
        with raises(error, message):
            operation(image, out=wrong, layout="CHW")


@pytest.mark.parametrize(
    ("shape", "layout", "message"),
    [
        ((7,), None, "image has shape (7,), but must be (H, W), or (H, W, C) with C up to 4, unless layout"),
        ((3, 40, 64), None, "if the channels come first, give layout='CHW'"),
        ((2, 40, 64, 3), None, "unless layout names its axes"),
        ((40, 64), "NCHW", "image has shape (40, 64), but must be (N, C, H, W), since the layout is 'NCHW'"),
        ((1, 1, 1, 1, 1), "NHWC", "since the layout is 'NHWC'"),
        ((40, 64), "WH", "layout is 'WH', but must be 'HW', 'HWC', 'CHW', 'NHW', 'NHWC' or 'NCHW'"),
    ],
)
def test_any_other_shape_names_layout(operation, shape, layout, message):
    with raises(ValueError, message):
        operation(np.zeros(shape, np.uint8), layout=layout)


def test_a_result_too_large_for_memory(device, operation):
    with pytest.raises(MemoryError, match=r"needs .* but only"):
        operation(np.broadcast_to(np.uint8(0), (2**20, 2**12, 2**12)), layout="NHW", device=device)
