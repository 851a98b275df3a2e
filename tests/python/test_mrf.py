import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import problem

import vergence as vg


def energy_of(labels, costs, right, down, smoothness, truncate):
    def changes(steps):
        return {"potts": steps != 0, "linear": np.minimum(abs(steps), truncate)}.get(
            smoothness, np.minimum(steps**2, truncate)
        )

    return (
        np.take_along_axis(costs, labels[..., None], 2).sum(dtype=np.float64)
        + (right[:, :-1] * changes(np.diff(labels, axis=1))).sum(dtype=np.float64)
        + (down[:-1] * changes(np.diff(labels, axis=0))).sum(dtype=np.float64)
    )


SMOOTHNESS = st.sampled_from(["potts", "linear", "quadratic"])


@given(
    st.integers(1, 5), st.integers(2, 4), SMOOTHNESS, st.sampled_from([1, 2.5, np.inf]), st.integers(0, 99)
)
def test_a_chain_is_solved_exactly(device, length, labels, smoothness, truncate, seed):
    arrays = problem(1, length, labels, seed)
    every = itertools.product(range(labels), repeat=length)
    best = min(energy_of(np.array([choice]), *arrays, smoothness, truncate) for choice in every)
    assert vg.solve_mrf(*arrays, smoothness, truncate, device=device).energy == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("schedule", ["tree_reweighted", "multiscale"])
def test_results_follow_the_costs(library, schedule):
    arrays = problem()
    result = vg.solve_mrf(*map(library.array, arrays), "quadratic", 3, 20, schedule=schedule)
    expected = vg.solve_mrf(*arrays, "quadratic", 3, 20, schedule=schedule)
    for field in ["labels", "beliefs", "queued_labels", "queued_beliefs"]:
        assert library.owns(getattr(result, field))
        np.testing.assert_array_equal(library.numpy(getattr(result, field)), getattr(expected, field))
    assert expected.labels.dtype == np.int32
    np.testing.assert_array_equal(expected.labels, expected.beliefs.argmin(axis=2))
    assert result.energy == pytest.approx(energy_of(expected.labels, *arrays, "quadratic", 3))
    assert pickle.loads(pickle.dumps(result)).energy == result.energy
    assert "int32 (9, 11)" in repr(result)


def test_each_option_counts():
    arrays = problem(20, 20)
    multiscale = {"schedule": "multiscale"}
    options = [{}, {"iterations": 1}, multiscale, {**multiscale, "loops": 4}, {**multiscale, "depth": 0}]
    assert len({vg.solve_mrf(*arrays, **chosen).beliefs.tobytes() for chosen in options}) == len(options)


def test_costs_with_the_labels_first_in_memory(device):
    costs, right, down = problem()
    planar = np.moveaxis(np.moveaxis(costs, 2, 0).astype(">f4", order="C"), 0, 2)
    result = vg.solve_mrf(planar, np.asfortranarray(right), down, device=device)
    np.testing.assert_array_equal(result.beliefs, vg.solve_mrf(costs, right, down).beliefs)


@pytest.mark.parametrize("field", ["labels", "beliefs", "energy"])
def test_a_nan_is_reported_before_anything_is_read(library, field):
    costs, right, down = problem()
    costs[2, 3, 1] = np.nan
    arrays = [library.array(array) for array in (costs, right, down)]
    with pytest.raises(ValueError, match=r"label 1 at pixel \(x=3, y=2\) is NaN"):
        getattr(vg.solve_mrf(*arrays), field)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"costs": np.zeros((9, 11, 5))}, TypeError, "costs has dtype float64, but must have float32"),
        ({"costs": np.zeros((9, 11), "f4")}, ValueError, r"\(9, 11\), but must be \(H, W, labels\)"),
        ({"costs": np.zeros((9, 11, 1), "f4")}, ValueError, "labels is 1, but must be from 2 to 1024"),
        ({"down": np.zeros((8, 11), "f4")}, ValueError, r"down has .* \(8, 11\), but must have \(9, 11\)"),
        ({"smoothness": "l1"}, ValueError, "'l1', but must be 'linear', 'potts' or 'quadratic'"),
        ({"truncate": "2"}, TypeError, "truncate is of type str, but must be a number"),
        ({"iterations": 0}, ValueError, "iterations is 0, but must be 1 or more"),
    ],
)
def test_refusals(change, error, message):
    with pytest.raises(error, match=message):
        vg.solve_mrf(**{**dict(zip(["costs", "right", "down"], problem(), strict=True)), **change})
