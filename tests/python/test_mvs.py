import pickle

import numpy as np
import pytest
from scenes import WALL_NORMAL, distance_to_wall, wall
from support import assert_same, need, raises, run_python

import vergence as vg

SCENE = wall()
CLOUD_FIELDS = ["positions", "normals", "colours", "view_counts", "view_indices"]


@pytest.fixture(scope="module")
def expected():
    return vg.mvs(*SCENE)


def arrays_of(result):
    maps = [array for view in result.maps for array in (view.depth, view.normals)]
    return maps + [getattr(result.cloud, field) for field in CLOUD_FIELDS]


def assert_same_results(result, expected, to_numpy=np.asarray):
    for actual, wanted in zip(arrays_of(result), arrays_of(expected), strict=True):
        assert_same(to_numpy(actual), wanted)
    assert result.rejections == expected.rejections


def test_the_maps_show_the_wall(expected):
    assert len(expected.maps) == 3
    for view, maps in enumerate(expected.maps):
        assert maps.intrinsics == pytest.approx(SCENE.intrinsics)
        assert maps.depth.dtype == maps.normals.dtype == np.float32
        assert np.mean(np.abs(maps.depth / SCENE.depth(view) - 1) < 0.02) > 0.7
        valid = np.isfinite(maps.depth)
        assert np.median(maps.normals[valid] @ SCENE.poses[view, :, :3] @ WALL_NORMAL) > 0.99
        assert not maps.normals[~valid].any()
    assert expected.rejections.no_depth == sum(np.isnan(maps.depth).sum() for maps in expected.maps)


def test_the_cloud_lies_on_the_wall(expected):
    cloud = expected.cloud
    count = len(cloud.positions)
    assert count > 1000
    assert [(array.shape, array.dtype.name) for array in arrays_of(expected)[-5:]] == [
        ((count, 3), "float64"),
        ((count, 3), "float32"),
        ((count, 3), "uint8"),
        ((count,), "int32"),
        ((cloud.view_counts.sum(),), "int32"),
    ]
    assert np.mean(distance_to_wall(cloud.positions) < 0.05) > 0.98
    assert np.median(cloud.normals @ WALL_NORMAL) > 0.99
    assert cloud.colours.mean(axis=0) == pytest.approx([128, 90, 51], abs=5)
    assert set(cloud.view_indices) == {0, 1, 2}


def test_results_are_in_the_callers_library_and_on_its_device(library, expected):
    with library.with_64_bits():
        images = [library.array(image) for image in SCENE.images]
        result = vg.mvs(images, library.array(np.array(SCENE.intrinsics)), library.array(SCENE.poses))
        assert all(map(library.owns, arrays_of(result)))
        assert_same_results(result, expected, library.numpy)


def test_float32_positions_from_a_stack_of_images(library, expected):
    result = vg.mvs(library.array(np.stack(SCENE.images)), *SCENE[1:], dtype=np.float32)
    assert library.owns(result.cloud.positions)
    assert_same(library.numpy(result.cloud.positions), expected.cloud.positions.astype(np.float32))


def test_an_empty_cloud_has_empty_arrays(library):
    images = [library.array(image) for image in SCENE.images]
    result = vg.mvs(images, *SCENE[1:], dtype="float32", preset="fast", box=[(9, 9, 9), (10, 10, 10)])
    assert [tuple(array.shape) for array in arrays_of(result)[-5:]] == 3 * [(0, 3)] + 2 * [(0,)]
    assert all(map(library.owns, arrays_of(result)))
    assert result.rejections.box > 1000


def test_jax_without_64_bits_is_refused():
    jax = need("jax")
    with raises(TypeError, "jax_enable_x64"):
        vg.mvs([jax.numpy.asarray(image) for image in SCENE.images], *SCENE[1:])


def test_host_arrays_on_a_named_device(device, expected):
    assert_same_results(vg.mvs(*SCENE, device=device), expected)


def test_every_form_of_camera_means_the_same(expected):
    fx, fy, cx, cy = SCENE.intrinsics
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    square = [np.vstack([pose, [0, 0, 0, 1]]) for pose in SCENE.poses]
    for intrinsics, poses in [
        (matrix, square),
        (np.stack(3 * [matrix]), SCENE.poses.tolist()),
        ([matrix, vg.Intrinsics(fx, fy, cx, cy), matrix.tolist()], [square[0], *SCENE.poses[1:]]),
    ]:
        assert_same_results(vg.mvs(SCENE.images, intrinsics, poses), expected)


def test_float32_poses_are_rotations_enough(expected):
    result = vg.mvs(SCENE.images, SCENE.intrinsics, SCENE.poses.astype(np.float32))
    assert len(result.cloud.positions) == pytest.approx(len(expected.cloud.positions), rel=0.05)


def test_views_may_differ_in_size_and_type():
    first, second, third = SCENE.images
    fx, fy, cx, cy = SCENE.intrinsics
    images = [first[..., 1], second[4:, 6:], third.astype(np.uint16) * 257]
    result = vg.mvs(images, [SCENE.intrinsics, (fx, fy, cx - 6, cy - 4), SCENE.intrinsics], SCENE.poses)
    assert [maps.depth.shape for maps in result.maps] == [(40, 56), (36, 50), (40, 56)]
    assert np.mean(np.abs(result.maps[1].depth / SCENE.depth(1)[4:, 6:] - 1) < 0.02) > 0.7


def test_sources_and_depth_ranges_are_per_view():
    result = vg.mvs(
        *SCENE, sources=[np.array([1]), None, []], depth_ranges=[(6, 7), None, None], filter=False
    )
    assert 5.9 < result.maps[0].depth.min() < result.maps[0].depth.max() < 7.1
    assert np.median(result.maps[1].depth / SCENE.depth(1)) == pytest.approx(1, abs=0.01)
    assert_same(result.maps[2].depth, np.full((40, 56), np.nan, np.float32))


def test_max_image_size_scales_the_maps_and_their_intrinsics():
    maps = vg.mvs(*SCENE, max_image_size=28).maps[0]
    fx, fy, cx, cy = SCENE.intrinsics
    assert maps.normals.shape == (20, 28, 3)
    assert maps.intrinsics == pytest.approx((fx / 2, fy / 2, cx / 2 - 0.25, cy / 2 - 0.25))


@pytest.mark.parametrize(
    ("option", "value", "test"),
    [
        ("min_correlation", 0.9999, "correlation"),
        ("min_triangulation_angle", 45, "triangulation_angle"),
        ("max_source_error", 0.001, "consistency"),
        ("max_depth_error", 1e-6, "depth_error"),
        ("max_reprojection_error", 0.01, "depth_error"),
        ("min_views", 4, "depth_error"),
        ("max_normal_error", 0.01, "normal_error"),
        ("min_pixels", 1000, "too_few_pixels"),
    ],
)
def test_an_option_reaches_its_test(option, value, test, expected):
    rejections = vg.mvs(*SCENE, **{option: value}).rejections
    assert getattr(rejections, test) > getattr(expected.rejections, test) + 500


@pytest.mark.parametrize(
    "option",
    [{"preset": "fast"}, {"seed": 1}, {"geometric_consistency": False}, {"min_agreeing_sources": 2}],
    ids=str,
)
def test_an_option_changes_the_maps(option, expected):
    assert not np.array_equal(vg.mvs(*SCENE, **option).maps[0].depth, expected.maps[0].depth, equal_nan=True)


def test_max_views_limits_the_merged_views(expected):
    assert (vg.mvs(*SCENE, max_views=2).cloud.view_counts.max(), expected.cloud.view_counts.max()) == (2, 3)


def test_the_declared_options_are_those_that_are_read():
    with raises(TypeError, "mvs: there is no option 'presets'; give preset, ") as caught:
        vg.mvs(*SCENE, presets="fast")
    read = str(caught.value).partition("give ")[2].replace(" or", ",").split(", ")
    assert read == list(vg.MvsOptions.__annotations__)


def test_a_result_prints_briefly_and_pickles(expected):
    assert "ViewMaps(depth=<numpy float32 (40, 56) on cpu>, normals=" in repr(expected)
    assert len(repr(expected)) < 1500
    assert_same_results(pickle.loads(pickle.dumps(expected)), expected)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"images": None}, TypeError, "images is of type NoneType"),
        ({"images": [], "poses": []}, ValueError, "images is empty"),
        ({"images": [*SCENE.images[:2], "c.png"]}, TypeError, "images[2] is of type str"),
        ({"images": np.zeros((3, 8, 8), np.float32)}, TypeError, "images[0] has dtype float32"),
        ({"images": np.zeros((3, 3, 8, 8), np.uint8)}, ValueError, "if the channels come first"),
        ({"intrinsics": 50}, TypeError, "intrinsics is of type int"),
        ({"intrinsics": np.ones((2, 4))}, ValueError, "intrinsics has 2 items, but there are 3 images"),
        ({"intrinsics": np.ones((3, 5))}, ValueError, "intrinsics[0] has shape (5,)"),
        ({"intrinsics": [[9, 0, 0], [0, 9, 0], [4, 4, 1]]}, ValueError, "must be [[fx, 0, cx], "),
        ({"intrinsics": (0, 9, 4, 4)}, ValueError, "fx"),
        ({"poses": SCENE.poses[:2]}, ValueError, "poses has 2 items"),
        ({"poses": SCENE.poses[..., :3]}, ValueError, "poses[0] has shape (3, 3), but must be a 3x4 or 4x4"),
        ({"poses": np.ones((3, 4, 4))}, ValueError, "poses[0] has the last row [1.0, 1.0, 1.0, 1.0]"),
        ({"poses": ["a", "b", "c"]}, TypeError, "poses[0] is not an array of numbers"),
        ({"poses": 2 * SCENE.poses}, ValueError, "rotation"),
        ({"sources": [1, 2, 0]}, TypeError, "sources[0] is of type int, but must be a sequence"),
        ({"sources": [[1], [2.5], None]}, TypeError, "an item of sources[1] is of type float"),
        ({"sources": [[1], [7], None]}, ValueError, "7"),
        ({"depth_ranges": (1, 9)}, ValueError, "depth_ranges has 2 items"),
        ({"depth_ranges": 3 * [(1, 2, 3)]}, ValueError, "depth_ranges[0] has length 3"),
        ({"dtype": np.int32}, TypeError, "dtype is int32, but must be float32 or float64"),
        ({"preset": "slow"}, ValueError, "preset is 'slow', but must be 'accurate' or 'fast'"),
        ({"seed": -1}, ValueError, "seed is -1"),
        ({"min_views": 2.5}, TypeError, "min_views is of type float"),
        ({"max_depth_error": -1}, ValueError, "max_depth_error is -1"),
        ({"box": (0, 0, 0, 1, 1, 1)}, ValueError, "box has length 6, but must be two corners"),
        ({"box": [(0, 0), (1, 1)]}, ValueError, "an item of box has length 2"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(change, error, message):
    with raises(error, message):
        vg.mvs(**{**SCENE._asdict(), **change})


def test_ctrl_c_stops_it():
    """A thread sends the signals, so the GIL is free. The second comes only if the first was handled."""
    outcome = run_python("""
        import os, signal, threading, scenes, vergence as vg
        seen = []
        def send():
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        def handle(*_):
            seen.append(vg.memory_usage("cpu").in_use > 0)
            if len(seen) == 2:
                raise KeyboardInterrupt
            send()
        images, intrinsics, poses = scenes.wall(3, 360, 480)
        vg.set_num_threads(1)
        signal.signal(signal.SIGINT, handle)
        send()
        try:
            vg.mvs(images, intrinsics, poses)
        except KeyboardInterrupt:
            print(seen[-1], vg.memory_usage("cpu").in_use, len(vg.mvs(*scenes.wall()).cloud.positions) > 0)
    """)
    assert outcome == "True 0 True"
