"""CLAHE equals OpenCV's on the CPU, and a raster's patches equal the whole."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, need, noise, raises

import vergence as vg

IMAGE = noise((40, 64))


@st.composite
def grey_images(draw, dtype):
    """Noise over all of the type or a part of it, down to one value."""
    shape = draw(st.tuples(*2 * [st.integers(1, 20) | st.integers(1, 200)]))
    bits = 8 * np.dtype(dtype).itemsize
    lost_bits = draw(st.sampled_from([0, 2, 4, bits - 2, bits]))
    darkest = draw(st.integers(0, 2**bits - 2 ** (bits - lost_bits)))
    return ((noise(shape, dtype).astype(int) >> lost_bits) + darkest).astype(dtype)


@pytest.mark.parametrize(("dtype", "most_tiles"), [(np.uint8, 17), (np.uint16, 5)])
@settings(max_examples=60)
@given(st.data(), st.sampled_from([0, 0.01, 1, 2, 5, 40, 1000]) | st.floats(0, 3000))
def test_against_opencv(library, dtype, most_tiles, data, clip_limit):
    image = data.draw(grey_images(dtype))
    tiles = data.draw(st.tuples(*2 * [st.integers(1, most_tiles)]))
    expected = need("cv2").createCLAHE(clip_limit, tiles).apply(image)
    assert_same(library.numpy(vg.clahe(library.array(image), clip_limit, tiles)), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_defaults_on_a_larger_image(device, dtype):
    image = noise((483, 645), dtype) // 3
    assert_same(vg.clahe(image, device=device), need("cv2").createCLAHE(2, (8, 8)).apply(image))


def test_the_clip_limit_is_not_rounded(device):
    image = noise((32, 32)) // 16
    below_two = np.nextafter(2, 0)
    result = vg.clahe(image, below_two, (1, 1), device=device)
    assert_same(result, need("cv2").createCLAHE(below_two, (1, 1)).apply(image))
    assert (result != vg.clahe(image, 2, (1, 1))).any()


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32])
def test_range_and_bins_spread_a_sliver_of_the_type(library, dtype):
    sliver = IMAGE.astype(dtype) + 7000
    array = library.array(sliver)
    automatic = library.numpy(vg.clahe(array, range="auto"))
    assert_same(automatic, vg.clahe(sliver, range=(sliver.min(), sliver.max())))
    assert np.ptp(automatic.astype(float)) > 0.9 * (1 if dtype == np.float32 else 65535)
    clamped = vg.clahe(sliver.clip(7050, 7200), range=(7050, 7200))
    assert_same(library.numpy(vg.clahe(array, range=[7050, 7200])), clamped)
    assert len(np.unique(library.numpy(vg.clahe(array, 0, (1, 1), "auto", bins=4)))) == 4


def test_grey_in_colour_is_equalised_as_grey_and_keeps_its_alpha(library):
    alpha = noise(IMAGE.shape, seed=1)
    result = vg.clahe(library.array(np.dstack([IMAGE, IMAGE, IMAGE, alpha])))
    assert_same(library.numpy(result), np.dstack([*3 * [vg.clahe(IMAGE)], alpha]))


@settings(max_examples=12)
@given(
    st.sampled_from([(np.uint8, None), (np.uint16, None), (np.int16, (-99, 9999)), (np.float32, (0.1, 0.9))]),
    st.sampled_from([(None, ()), ("CHW", (3,)), ("NHW", (2,)), ("NCHW", (2, 4))]),
    st.sets(st.integers(1, 36), max_size=2),
    st.sets(st.integers(1, 52), max_size=2),
    st.randoms(use_true_random=False),
)
def test_patches_equal_the_whole(library, values, axes, row_cuts, column_cuts, random):
    (dtype, value_range), (layout, leading) = values, axes
    raster = noise((*leading, 37, 53), dtype)
    options = {"clip_limit": 3, "tiles": (3, 2), "range": value_range, "layout": layout}
    whole = vg.clahe(raster, **options)
    rows, columns = (itertools.pairwise(sorted(cuts)) for cuts in [{0, 37} | row_cuts, {0, 53} | column_cuts])
    parts = [np.s_[..., slice(*ys), slice(*xs)] for ys, xs in itertools.product(rows, columns)]
    random.shuffle(parts)
    patches = [(library.array(raster[part]), (part[2].start, part[1].start)) for part in parts]
    counter = vg.ClaheCounter(raster.shape, patches[0][0].dtype, **options)
    for patch, origin in patches:
        counter.add(patch, origin)
    for tables in [counter.tables(), vg.clahe_tables(library.array(raster), **options)]:
        for part, (patch, origin) in zip(parts, patches, strict=True):
            assert_same(library.numpy(vg.apply_clahe(tables, patch, origin, layout=layout)), whole[part])


def test_host_patches_follow_the_tables_device_into_a_mosaic(device):
    counter = vg.ClaheCounter(IMAGE.shape, "uint8", device=device)
    mosaic = np.zeros_like(IMAGE)
    for x in (0, 32):
        counter.add(IMAGE[:, x : x + 32], (x, 0))
    tables = counter.tables()
    del counter
    vg.empty_cache()
    assert f"64x40 of uint8 on {device}" in repr(tables)
    for x in (0, 32):
        vg.apply_clahe(tables, IMAGE[:, x : x + 32], (x, 0), out=mosaic[:, x : x + 32])
    assert_same(mosaic, vg.clahe(IMAGE))


def test_the_first_patch_decides_the_counters_device(gpu_library):
    counter = vg.ClaheCounter(IMAGE.shape, IMAGE.dtype)
    counter.add(gpu_library.array(IMAGE[:10]), (0, 0))
    counter.add(IMAGE[10:], (0, 10))
    assert "on cuda:0" in repr(counter.tables())
    for tables in [counter.tables(), vg.clahe_tables(IMAGE)]:
        assert_same(gpu_library.numpy(vg.apply_clahe(tables, gpu_library.array(IMAGE))), vg.clahe(IMAGE))


def test_threads_share_a_counter(device):
    raster = noise((600, 800)) // 2
    counter = vg.ClaheCounter(raster.shape, raster.dtype, device=device)
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda y: counter.add(raster[y : y + 10], (0, y)), range(0, 600, 10)))
    assert_same(vg.apply_clahe(counter.tables(), raster), vg.clahe(raster))


def test_a_refused_patch_leaves_the_counter_as_it_was(device):
    counter = vg.ClaheCounter(IMAGE.shape, IMAGE.dtype, device=device)
    counter.add(IMAGE[:10], (0, 0))
    with raises(ValueError, "cover"):
        counter.tables()
    for patch, origin in [(IMAGE[10:], (0, 11)), (IMAGE[10:], (-1, 10)), (IMAGE[10:].astype("u2"), (0, 10))]:
        with raises((TypeError, ValueError), "patch"):
            counter.add(patch, origin)
    counter.add(IMAGE[10:], (0, 10))
    assert_same(vg.apply_clahe(counter.tables(), IMAGE), vg.clahe(IMAGE))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"tiles": (0, 8)}, ValueError, "tiles"),
        ({"tiles": (8, -1)}, ValueError, "tiles"),
        ({"tiles": 8}, TypeError, "tiles is of type int, but must be a pair, (columns, rows)"),
        ({"tiles": (8, 8, 8)}, ValueError, "tiles has length 3, but must be a pair"),
        ({"tiles": (8, 8.0)}, TypeError, "an item of tiles is of type float, but must be an integer"),
        ({"clip_limit": -1}, ValueError, "clip_limit"),
        ({"clip_limit": np.nan}, ValueError, "clip_limit"),
        ({"clip_limit": "2"}, TypeError, "clip_limit is of type str, but must be a number"),
        ({"range": (9, 3)}, ValueError, "range"),
        ({"range": (0, np.nan)}, ValueError, "range"),
        ({"range": "all"}, ValueError, "range is 'all', but must be 'auto' or a pair, (low, high)"),
        ({"range": (0, None)}, TypeError, "an item of range is None, but must be a number"),
        ({"bins": 1}, ValueError, "bins"),
        ({"bins": 65537}, ValueError, "bins"),
    ],
)
def test_a_wrong_option_is_named(options, error, message):
    for call in [(vg.clahe, IMAGE), (vg.clahe_tables, IMAGE), (vg.ClaheCounter, IMAGE.shape, IMAGE.dtype)]:
        with raises(error, message):
            call[0](*call[1:], **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"dtype": "int32"}, TypeError, "dtype is int32, but must be uint8, uint16, int16 or float32"),
        ({"dtype": "float32"}, ValueError, "range"),
        ({"range": "auto"}, ValueError, "range"),
        ({"shape": (3, 40, 64)}, ValueError, "give layout='CHW'"),
        ({"shape": (-1, 64)}, ValueError, "64x-1"),
        ({"shape": 40}, TypeError, "shape is of type int, but must be a tuple of integers"),
    ],
)
def test_a_wrong_raster(arguments, error, message):
    with raises(error, message):
        vg.ClaheCounter(**{"shape": (40, 64), "dtype": "uint8", **arguments})


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tables": IMAGE}, TypeError, "tables is of type ndarray, but must be a ClaheTables"),
        ({"origin": (1, 0)}, ValueError, "(1, 0)"),
        ({"origin": None}, TypeError, "origin is None, but must be a pair, (x, y)"),
        ({"patch": IMAGE.astype(np.uint16)}, (TypeError, ValueError), "patch"),
        ({"patch": noise((40, 64, 3))}, ValueError, "patch"),
    ],
)
def test_a_patch_that_is_not_the_rasters(arguments, error, message):
    with raises(error, message):
        vg.apply_clahe(**{"tables": vg.clahe_tables(IMAGE), "patch": IMAGE, **arguments})
