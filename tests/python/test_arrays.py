"""Arrays of every library and layout go in, and the same kind comes out."""

import gc
import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_same_maps, memory_orders, need, need_gpu, open_library, pair

import vergence as vg


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [None, 1, 3])
def test_results_are_of_the_callers_library_and_device(library, dtype, channels):
    left, right = pair(channels=channels, dtype=dtype)
    result = vg.stereo(library.array(left), library.array(right), max_disparity=16)
    assert library.owns(result.disparity)
    assert library.owns(result.confidence)
    assert_same_maps(result, vg.stereo(left, right, max_disparity=16), library.numpy)
    assert np.median(library.numpy(result.disparity)) == pytest.approx(5, abs=0.1)


def test_options_reach_the_library(library):
    left, right = map(library.array, pair(60, 120))
    estimated = vg.stereo(left, right)
    assert (estimated.min_disparity, estimated.range_source) == (0, "estimated")
    assert 5 < estimated.max_disparity < 30
    swapped = vg.stereo(right, left, np.int64(0), -12, "fast")
    assert (swapped.min_disparity, swapped.max_disparity, swapped.range_source) == (-12, 0, "given")
    assert np.median(library.numpy(swapped.disparity)) == pytest.approx(-5, abs=0.3)
    assert (library.numpy(swapped.disparity) != library.numpy(vg.stereo(right, left, 0, -12).disparity)).any()


def test_device_runs_host_arrays_there(host_library, device):
    left, right = pair()
    vg.empty_cache()
    result = vg.stereo(host_library.array(left), host_library.array(right), 16, device=device)
    assert vg.memory_usage(device).peak_in_use > 0
    assert host_library.owns(result.disparity)
    assert_same_maps(result, vg.stereo(left, right, 16), host_library.numpy)


@given(
    memory_orders(),
    memory_orders(),
    st.integers(1, 24),
    st.integers(1, 40),
    st.integers(1, 4),
    st.sampled_from([np.uint8, np.uint16]),
)
def test_any_numpy_layout_gives_the_same_bytes(device, first, second, height, width, channels, dtype):
    left, right = pair(height, width, channels, dtype=dtype)
    assert_same_maps(vg.stereo(first(left), second(right), 8, device=device), vg.stereo(left, right, 8))


def test_a_field_of_a_record_array_and_a_broadcast(device):
    left, right = pair(dtype=np.uint16)
    records = np.zeros(left.shape, [("flag", "u1"), ("value", "u2")])
    records["value"] = left
    grey_as_rgb = np.broadcast_to(right[..., None], (*right.shape, 3))
    assert_same_maps(
        vg.stereo(records["value"], grey_as_rgb, 8, device=device), vg.stereo(left, grey_as_rgb.copy(), 8)
    )


def test_slices_of_each_library(library):
    left, right = pair(50, 90, 4)
    views = [np.s_[3:41, 7:80, :3], np.s_[::2, ::3], np.s_[..., 1]]
    if not library.name.startswith("torch"):
        views += [np.s_[::-1], np.s_[:, ::-1, ::-1]]
    for view in views:
        result = vg.stereo(library.array(left)[view], library.array(right)[view], 8, -8)
        assert_same_maps(result, vg.stereo(left[view].copy(), right[view].copy(), 8, -8), library.numpy)


def test_plain_inputs_are_not_copied(library):
    left, right = pair(200, 300, 3)
    device = "cuda" if library.on_gpu else "cpu"

    def peak(*images):
        vg.empty_cache()
        gc.collect()
        vg.empty_cache()
        before = vg.memory_usage(device).in_use
        tracemalloc.start()
        result = vg.stereo(*images, 8)
        traced = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        library.numpy(result.disparity)
        return vg.memory_usage(device).peak_in_use - before + traced

    colour = [library.array(image) for image in (left, right)]
    grey = [library.array(image[..., 0].copy()) for image in (left, right)]
    peak(*grey)
    assert abs(peak(*colour) - peak(*grey)) < left.nbytes / 4


class Foreign:
    """An array of a library that we know nothing about."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **arguments):
        return self.array.__dlpack__(**arguments)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class BeforeVersion1(Foreign):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Foreign, BeforeVersion1])
def test_any_dlpack_array_is_read_and_released(kind):
    left, right = pair()
    references = sys.getrefcount(left)
    result = vg.stereo(kind(left[::-1]), kind(right[::-1]), 8)
    assert type(result.disparity) is np.ndarray
    assert_same_maps(result, vg.stereo(left[::-1], right[::-1], 8))
    assert sys.getrefcount(left) == references


def test_a_foreign_gpu_array_gives_dlpack_objects():
    library = open_library("torch-cuda")
    left, right = pair()
    result = vg.stereo(Foreign(library.array(left)), Foreign(library.array(right)), 8)
    assert_same_maps(result, vg.stereo(left, right, 8), lambda a: library.numpy(need("torch").from_dlpack(a)))


def test_the_first_array_decides_the_library(library):
    left, right = pair()
    for other in ["torch-cuda", "cupy-cuda", "jax-cuda"] if library.on_gpu else ["numpy", "torch-cpu"]:
        result = vg.stereo(library.array(left), open_library(other).array(right), 8)
        assert library.owns(result.disparity)
        assert_same_maps(result, vg.stereo(left, right, 8), library.numpy)


def test_pinned_tensors_are_host_arrays():
    need_gpu()
    left, right = pair()
    pinned = [need("torch").from_numpy(image).pin_memory() for image in (left, right)]
    assert_same_maps(vg.stereo(*pinned, 8, device="cuda"), vg.stereo(left, right, 8))


def test_results_outlive_the_cache_and_later_calls(library):
    left, right = pair()
    disparity = vg.stereo(library.array(left), library.array(right), 16).disparity
    expected = library.numpy(disparity).copy()
    for _ in range(2):
        vg.stereo(library.array(right), library.array(left), 16)
        vg.empty_cache()
    np.testing.assert_array_equal(library.numpy(disparity), expected)


def test_dropped_results_give_their_memory_back(host_library):
    images = [host_library.array(image) for image in pair()]
    gc.collect()
    before = vg.memory_usage().in_use
    result = vg.stereo(*images, 16)
    assert vg.memory_usage().in_use == before + 2 * 4 * 40 * 64
    del result
    gc.collect()
    assert vg.memory_usage().in_use == before


def test_results_can_be_written_and_pickled():
    result = vg.stereo(*pair(), 16)
    result.disparity[result.confidence == 0] = np.nan
    assert result.disparity.flags.c_contiguous
    assert_same_maps(pickle.loads(pickle.dumps(result)), result)


def test_results_print_their_library_and_device(library):
    name, _, device = library.name.partition("-")
    where = "cuda:0" if device == "cuda" else "cpu"
    assert f"disparity=<{name} float32 (40, 64) on {where}>" in repr(
        vg.stereo(*map(library.array, pair()), 8)
    )


def test_preview_follows_its_input(library):
    disparity = np.linspace(0, 9, 48, dtype=np.float32).reshape(6, 8)
    picture = vg.disparity_preview(library.array(disparity))
    assert library.owns(picture)
    brightness = library.numpy(picture).sum(axis=2)
    assert brightness.shape == (6, 8)
    assert brightness[0, 0] < brightness[3, 0] < brightness[5, 7]
