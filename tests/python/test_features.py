"""SURF, matching and verification: the arrays that go in, and the results that come out."""

import copy
import pickle
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from support import assert_same, memory_orders, need, noise, raises

import vergence as vg

SHIFT = 16
WALL = np.kron(noise((24, 36)), np.ones((5, 5), np.uint8))
LEFT, RIGHT = WALL[:, :-SHIFT].copy(), WALL[:, SHIFT:].copy()
FLAT = np.zeros_like(LEFT)
FIELDS = {
    vg.Keypoints: ["xy", "size", "angle", "response", "covariance", "octave", "sign", "descriptors"],
    vg.Matches: ["indices", "distances", "second_indices", "second_distances"],
    vg.Verification: ["model", "inliers", "indices"],
}


def pipeline(left, right, **options):
    a, b = vg.surf(left, **options), vg.surf(right, **options)
    matches = vg.match(a, b, ratio=0.95, **options)
    return a, b, matches, vg.match_stereo(a, b, 32, **options), vg.verify(a, b, matches, **options)


def assert_same_rows(results, expected, to_numpy=np.asarray):
    for result, wanted in zip(results, expected, strict=True):
        assert (type(result), len(result)) == (type(wanted), len(wanted))
        for name in FIELDS[type(wanted)]:
            if getattr(wanted, name) is None:
                assert getattr(result, name) is None
            else:
                assert_same(to_numpy(getattr(result, name)), getattr(wanted, name))


@pytest.fixture(scope="module")
def expected():
    return pipeline(LEFT, RIGHT)


def test_a_shift_is_found(expected):
    a, b, matches, along_rows, fit = expected
    count = len(a)
    assert 50 < count < 2000
    shapes = [(count, 2), (count,), (count,), (count,), (count, 2, 2), (count,), (count,), (count, 64)]
    assert [getattr(a, name).shape for name in FIELDS[vg.Keypoints]] == shapes
    assert (np.linalg.eigvalsh(a.covariance) > 0).all()
    assert (np.diff(a.response) <= 0).all()
    assert (set(a.sign), a.octave.min(), a.size.min() > 5, a.angle.max() > 300) == ({-1, 1}, 0, True, True)
    for pairs in [along_rows.indices, fit.indices]:
        assert np.median(a.xy[pairs[:, 0]] - b.xy[pairs[:, 1]], axis=0) == pytest.approx([SHIFT, 0], abs=0.01)
    np.testing.assert_allclose(fit.model, [[1, 0, -SHIFT], [0, 1, 0], [0, 0, 1]], atol=0.1)
    assert_same(matches.indices[fit.inliers], fit.indices)
    assert (fit.inliers.dtype, 30 < len(fit) < len(matches)) == (bool, True)


@pytest.mark.parametrize("left", [LEFT, FLAT], ids=["textured", "flat"])
def test_results_are_the_callers_and_can_be_pickled_and_copied(library, left):
    with library.with_64_bits():
        results = pipeline(library.array(left), library.array(RIGHT))
        assert all(library.owns(getattr(result, FIELDS[type(result)][-1])) for result in results)
        for same in [results, copy.deepcopy(results), [copy.copy(result) for result in results]]:
            assert_same_rows(same, pipeline(left, RIGHT), library.numpy)
        a, b, matches, _, fit = pickle.loads(pickle.dumps(results))
        assert_same_rows([fit, vg.verify(a, b, matches)], 2 * [pipeline(left, RIGHT)[-1]], library.numpy)
    assert b"vergence._" not in pickle.dumps(results[:4])


def test_host_arrays_are_worked_on_anywhere(device, expected):
    assert_same_rows(pipeline(LEFT, RIGHT, device=device), expected)
    table = vg.SurfTable(LEFT, device=device)
    assert_same_rows(
        [vg.describe_keypoints(table, vg.orient_keypoints(table, vg.detect_keypoints(table)))], expected[:1]
    )


def test_threads_may_share_a_table(expected):
    table = vg.SurfTable(LEFT)
    with ThreadPoolExecutor(3) as pool:
        described = list(pool.map(vg.describe_keypoints, 6 * [table], 6 * [expected[0]]))
    assert_same_rows(described, 6 * [expected[0]])


def test_jax_gets_a_model_without_64_bits(expected):
    jnp = need("jax").numpy
    fit = pipeline(jnp.asarray(LEFT), jnp.asarray(RIGHT))[-1]
    assert_same(np.asarray(fit.model), expected[-1].model.astype(np.float32))


def test_the_stages_give_the_same_bytes(library):
    mask = np.broadcast_to(np.arange(LEFT.shape[1]) < 100, LEFT.shape)
    detect = {"max_keypoints": 40, "grid": (2, 3)}
    table = vg.SurfTable(library.array(LEFT), range=(20, 200))
    found = vg.detect_keypoints(table, mask=library.array(mask), **detect)
    oriented = vg.orient_keypoints(table, found, orientation="fast")
    described = vg.describe_keypoints(table, oriented, length=128, weighted=False)
    whole = vg.surf(
        LEFT, mask=mask, orientation="fast", length=128, weighted=False, range=(20, 200), **detect
    )
    assert_same_rows([described], [whole], library.numpy)
    assert (len(whole), whole.xy[:, 0].max() < 100) == (40, True)
    assert (found.descriptors, library.numpy(found.angle).any()) == (None, False)
    from_the_host = vg.describe_keypoints(
        table, whole.xy, whole.size, whole.angle, length=128, weighted=False
    )
    assert_same(from_the_host.descriptors, whole.descriptors)


@pytest.mark.parametrize(
    ("option", "value", "field"),
    [
        ("threshold", 300, "response"),
        ("octaves", 1, "octave"),
        ("intervals", 5, "size"),
        ("first_size", 15, "size"),
        ("step", 2, "xy"),
        ("edge_weight", 2, "response"),
        ("grid", (2, 1), "xy"),
        ("noise", 4, "covariance"),
        ("orientation", "upright", "angle"),
        ("weighted", False, "descriptors"),
        ("range", (0, 500), "response"),
    ],
)
def test_each_option_takes_effect(expected, option, value, field):
    assert not np.array_equal(getattr(vg.surf(LEFT, **{option: value}), field), getattr(expected[0], field))


def test_keypoints_from_elsewhere_come_in_many_forms(library):
    xy = np.float32([[30, 40], [80, 61], [-500, 9]])
    wanted = vg.describe_keypoints(
        vg.SurfTable(LEFT), xy, np.float32([15] * 3), np.float32([30] * 3)
    ).descriptors
    assert np.linalg.norm(wanted, axis=1) == pytest.approx([1, 1, 0], abs=1e-5)
    table = vg.SurfTable(library.array(LEFT))
    for positions in [xy.astype(np.float64), xy.astype(np.int64), xy[:, None]]:
        for size in [15, np.float64(15), library.array(np.full((3, 1), 15))]:
            described = vg.describe_keypoints(table, library.array(positions), size, 30.0)
            assert_same(library.numpy(described.descriptors), wanted)
    assert_same(vg.describe_keypoints(table, xy.tolist(), [15] * 3, 30).descriptors, wanted)
    for none in [[], (), library.array(np.zeros(0))]:
        described = vg.describe_keypoints(table, vg.orient_keypoints(table, none, 15))
        assert (len(described), described.angle.shape, described.descriptors.shape) == (0, (0,), (0, 64))


@settings(max_examples=10)
@given(memory_orders(2), memory_orders(1))
def test_any_strides(expected, lay_out_table, lay_out_column):
    a, b, matches, _, fit = expected
    table = vg.SurfTable(lay_out_table(LEFT))
    described = vg.describe_keypoints(
        table, lay_out_table(a.xy), lay_out_column(a.size), lay_out_column(a.angle)
    )
    assert_same(described.descriptors, a.descriptors)
    assert_same_rows([vg.match(lay_out_table(a.descriptors), b, 0.95)], [matches])
    assert_same_rows([vg.verify(lay_out_table(a.xy), b, lay_out_table(matches.indices))], [fit])


@pytest.mark.parametrize("length", [1, 2, 37])
def test_matching_equals_brute_force(library, length):
    a, b = noise((50, length), np.float32, 1), noise((70, length), np.float32, 2)
    distances = np.linalg.norm(a[:, None].astype(np.float64) - b, axis=2)
    nearest = distances.argsort(axis=1)[:, :2]
    first, second = np.take_along_axis(distances, nearest, 1).T
    everything = vg.match(library.array(a.astype(np.float64)), library.array(b), ratio=None)
    np.testing.assert_array_equal(library.numpy(everything.indices), np.c_[np.arange(50), nearest[:, 0]])
    np.testing.assert_array_equal(library.numpy(everything.second_indices), nearest[:, 1])
    np.testing.assert_allclose(library.numpy(everything.distances), first, rtol=1e-6)
    np.testing.assert_allclose(library.numpy(everything.second_distances), second, rtol=1e-6)
    kept = (first < 0.95 * second) & (distances.argmin(axis=0)[nearest[:, 0]] == np.arange(50))
    checked = vg.match(library.array(a), library.array(b), 0.95, cross_check=True)
    np.testing.assert_array_equal(library.numpy(checked.indices)[:, 0], np.flatnonzero(kept))


def test_stereo_limits():
    left = vg.Keypoints([(50, 10)], size=10, sign=1, descriptors=[[0.0]])

    def is_matched(xy=(40, 10), size=10, sign=1, **options):
        return bool(
            vg.match_stereo(left, vg.Keypoints([xy], size, sign=sign, descriptors=[[1.0]]), **options)
        )

    assert [is_matched(), is_matched(sign=-1), is_matched(max_disparity=10)] == [True, False, False]
    assert [is_matched((55, 10)), is_matched((55, 10), min_disparity=-5)] == [False, True]
    assert [is_matched((40, 13)), is_matched((40, 13), row_tolerance=3)] == [False, True]
    assert [is_matched(size=19), is_matched(size=19, max_size_ratio=2)] == [False, True]


def test_a_fundamental_matrix_from_plain_points():
    random = np.random.default_rng(0)
    a = random.uniform(0, 500, (80, 2))
    b = a - np.c_[random.uniform(5, 60, 80), np.zeros(80)]
    b[:10, 1] += random.uniform(4, 9, 10) * random.choice([-1, 1], 10)
    fit = vg.verify(a[:, None], b, model="fundamental", seed=2**64 - 1)
    assert fit.inliers.tolist() == [False] * 10 + [True] * 70
    np.testing.assert_allclose(abs(fit.model) * 2**0.5, [[0, 0, 0], [0, 0, 1], [0, 1, 0]], atol=1e-3)
    assert len(vg.verify(a, b, fit.indices.astype(np.int64)[::2], "fundamental")) == 35
    assert len(vg.verify(a, b, model="fundamental", threshold=20)) == 80


def test_empty_sets_give_empty_results(library):
    some, none = library.array(noise((5, 8), np.float32)), library.array(np.zeros(0))
    for matches in [vg.match(some, none), vg.match(none, some), vg.match(some[:0], some)]:
        assert (len(matches), matches.indices.shape, matches.distances.shape) == (0, (0, 2), (0,))
    for fit, matched in [(vg.verify(none, none), 0), (vg.verify(some[:3, :2], some[:3, :2]), 3)]:
        assert (bool(fit), fit.model, library.numpy(fit.inliers).tolist()) == (False, None, [False] * matched)
    for keypoints in [vg.surf(library.array(LEFT), 0), vg.surf(library.array(LEFT[:1, :1]))]:
        assert (keypoints.covariance.shape, keypoints.descriptors.shape) == ((0, 2, 2), (0, 64))


def test_faults_in_the_data_are_raised_by_the_first_read_at_the_latest(library):
    bad = LEFT.astype(np.float32)
    bad[5, 1] = np.nan
    good, bad = library.array(LEFT.astype(np.float32)), library.array(bad)
    with raises(ValueError, "the image holds a NaN"):
        len(vg.match(vg.surf(good), vg.surf(bad)))
    with raises(ValueError, "a descriptor holds a NaN"):
        vg.match(good, bad).distances  # noqa: B018
    with raises(ValueError, "its size is not above 0"):
        vg.orient_keypoints(vg.SurfTable(good), good[:, :2], 0).xy  # noqa: B018
    with raises(ValueError, "a matched point is NaN"):
        vg.verify(good[:, :2], bad[:, :2]).inliers  # noqa: B018


POINTS = noise((4, 2), np.float32)
WRONG_CALLS = [
    (lambda: vg.surf(LEFT.astype(np.float64)), TypeError, "image has dtype float64"),
    (lambda: vg.surf(LEFT, -1), ValueError, "max_keypoints is -1"),
    (lambda: vg.surf(LEFT, length=2**30), ValueError, "must be 64 or 128"),
    (lambda: vg.surf(LEFT, octave=2), TypeError, "octave is not an option"),
    (lambda: vg.surf(LEFT, mask=FLAT[1:]), ValueError, "mask has shape (119, 164), but must have (120, 164)"),
    (lambda: vg.detect_keypoints(LEFT), TypeError, "table is of type ndarray, but must be a SurfTable"),
    (lambda: vg.orient_keypoints(vg.SurfTable(LEFT), POINTS), TypeError, "keypoints.size is None"),
    (
        lambda: vg.orient_keypoints(vg.SurfTable(LEFT), POINTS, [9]),
        ValueError,
        "size has length 1, but must have 4",
    ),
    (
        lambda: vg.orient_keypoints(vg.SurfTable(LEFT), POINTS.T, 9),
        ValueError,
        "shape (2, 4), but must be (N, 2)",
    ),
    (
        lambda: vg.orient_keypoints(vg.SurfTable(LEFT), [1, 2], 9),
        ValueError,
        "shape (2,), but must be (N, 2)",
    ),
    (lambda: vg.orient_keypoints(vg.SurfTable(LEFT), vg.surf(LEFT), 9), TypeError, "not with Keypoints"),
    (lambda: vg.match(LEFT, LEFT), TypeError, "a has dtype uint8, but must have float32"),
    (lambda: vg.match(POINTS, None), TypeError, "b is None"),
    (lambda: vg.match(POINTS, POINTS.T), ValueError, "lengths 2 and 4"),
    (lambda: vg.match(vg.Keypoints(POINTS), POINTS), TypeError, "a.descriptors is None"),
    (lambda: vg.match(POINTS, POINTS, 0), ValueError, "ratio is 0"),
    (lambda: vg.match_stereo(POINTS, POINTS), TypeError, "left is of type ndarray, but must be Keypoints"),
    (lambda: vg.verify(POINTS, POINTS[1:]), ValueError, "b has 3 points, but without matches must have 4"),
    (lambda: vg.verify(vg.surf(LEFT), vg.surf(LEFT)), TypeError, "matches is None"),
    (lambda: vg.verify(POINTS, POINTS, POINTS), TypeError, "matches has dtype float32"),
    (lambda: vg.verify(POINTS, POINTS, [(0, 4)]), ValueError, "names no keypoint"),
    (lambda: vg.verify(POINTS, POINTS, model="affine"), ValueError, "'homography' or 'fundamental'"),
    (lambda: vg.verify(POINTS, POINTS, confidence=2), ValueError, "confidence is 2"),
    (lambda: vg.verify(POINTS, POINTS, max_iterations=0), ValueError, "max_iterations is 0"),
    (lambda: vg.verify(POINTS, POINTS).queued("xy"), ValueError, "one of model, inliers, indices"),
    (lambda: pickle.dumps(vg.SurfTable(LEFT)), TypeError, "SurfTable"),
]


@pytest.mark.parametrize(("call", "error", "text"), WRONG_CALLS, ids=[text for *_, text in WRONG_CALLS])
def test_wrong_calls(call, error, text):
    with raises(error, text):
        call()


def test_previews(library, expected):
    images = library.array(LEFT), library.array(RIGHT)
    a, b, _, _, fit = pipeline(*images)
    drawn = library.numpy(vg.matches_preview(*images, a, b, fit))
    assert_same(drawn, vg.matches_preview(LEFT, RIGHT, expected[0].xy, expected[1].xy, expected[-1].indices))
    assert (drawn[..., 0] != drawn[..., 2]).any()
    assert_same(library.numpy(vg.keypoints_preview(images[0], a)), vg.keypoints_preview(LEFT, expected[0]))


def test_opencvs_detectors_can_be_used():
    cv2 = need("cv2")
    a, b = (
        vg.describe_keypoints(vg.SurfTable(image), cv2.goodFeaturesToTrack(image, 100, 0.01, 3), size=12)
        for image in (LEFT, RIGHT)
    )
    assert vg.verify(a, b, vg.match(a, b)).model[0, 2] == pytest.approx(-SHIFT, abs=0.1)


def test_the_opencv_example(monkeypatch, capsys):
    need("cv2")
    vg.write_image("a.png", LEFT)
    vg.write_image("b.png", RIGHT)
    monkeypatch.setattr(sys, "argv", ["example", "a.png", "b.png", "drawn.png"])
    example = Path(__file__).resolve().parents[2] / "examples/python/opencv_matches.py"
    names = runpy.run_path(str(example), run_name="__main__")
    first_row = capsys.readouterr().out.splitlines()[1].strip("[]").split()
    assert list(map(float, first_row)) == pytest.approx([1, 0, -SHIFT], abs=0.2)
    assert vg.read_image("drawn.png").shape == (LEFT.shape[0], 2 * LEFT.shape[1], 3)
    ours = vg.surf(LEFT, 1)
    (theirs,) = names["opencv_keypoints"](ours)
    assert (*theirs.pt, theirs.size, theirs.angle) == (*ours.xy[0], ours.size[0], ours.angle[0])


def test_whole_results_are_passed_on_without_a_wait(torch, expected):
    images = [torch.from_numpy(image).cuda() for image in (LEFT, RIGHT)]
    side = torch.cuda.Stream()
    for cycles in [0, 10**9]:  # The first round loads kernels and fills pools, which may wait.
        results = None
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(cycles)
            results = pipeline(*(image + 0 for image in images))
    assert "<on the GPU>" in repr(results[0])
    assert results[0].queued("xy").shape == (2000, 2)
    assert not side.query()
    assert_same_rows(results, expected, lambda tensor: tensor.cpu().numpy())


def test_a_frame_is_captured_and_read_after_each_replay(torch):
    def process(image, reference):
        keypoints = vg.surf(vg.clahe(image))
        matches = vg.match(keypoints, reference)
        return keypoints, matches, vg.verify(keypoints, reference, matches)

    def to_numpy(tensor):
        return tensor.cpu().numpy()

    frame = torch.from_numpy(RIGHT).cuda()
    reference, on_host = vg.surf(vg.clahe(frame)), vg.surf(vg.clahe(RIGHT))
    process(frame, reference)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = process(frame, reference)
        with raises(ValueError, "cannot capture"):
            len(results[0])
    kept = []
    for image in [LEFT, FLAT, RIGHT, np.where(np.arange(LEFT.shape[1]) < 90, LEFT, FLAT)]:
        frame.copy_(torch.from_numpy(image))
        process(255 - frame, reference)
        vg.empty_cache()
        torch.cuda._sleep(10**8)  # A read has to wait for the replay behind this.
        graph.replay()
        wanted = process(image, on_host)
        assert_same_rows(results, wanted, to_numpy)
        later = vg.verify(results[0], reference, results[1])
        kept.append(([*copy.deepcopy(results), later], [*wanted, wanted[-1]]))
    for copies, wanted in kept:
        assert_same_rows(copies, wanted, to_numpy)
