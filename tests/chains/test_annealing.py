"""The textbook annealer: `minimize` with ``polish=False``."""

import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anneal
from anneal import moves
from anneal.landscapes.box import Box
from anneal.landscapes.chains import displace
from tests.chains.helpers import Counted, tilted

BOX = [(-5.12, 5.12)] * 4


def rastrigin(x):
    return np.sum((x - 1.3) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - 1.3)), axis=0)


def textbook(*arguments, rng=0, **keywords):
    return anneal.minimize(*arguments, polish=False, rng=rng, **keywords)


def test_it_finds_the_minimum_of_rastrigin_by_itself():
    result = textbook(rastrigin, BOX)
    assert result.success
    assert result.fun == rastrigin(result.x) < 1e-4


@pytest.mark.parametrize(
    "move", ["uniform", "gaussian", moves.Uniform(0.05), moves.Coordinate(0.1)]
)
def test_named_moves_need_no_bounds(move):
    assert textbook(tilted, x0=[3.0, -2.0], move=move).fun < 1e-3


@given(st.integers(1, 300), st.integers(1, 4), st.integers(0, 2**32))
def test_the_budget_the_box_and_the_best(budget, replicas, seed):
    energy, bounds = Counted(lambda x: x[0] / 1e-11 - x[2] / 1e13), [(0, 1e-11), (7, 7), (0, 1e13)]
    result = textbook(energy, bounds, max_evals=budget, replicas=replicas, keep=3, rng=seed)
    points = np.array(energy.points)
    assert result.nfev == len(points) == budget
    assert ((np.min(bounds, axis=1) <= points) & (points <= np.max(bounds, axis=1))).all()
    lowest = sorted(map(energy.function, np.unique(points, axis=0)))[:3]
    assert [alternative.fun for alternative in result.alternatives] == lowest


def test_plain_and_vectorized_functions_get_the_same_calls():
    plain, vectorized = Counted(tilted), Counted(tilted)
    textbook(plain, BOX[:2], max_evals=300)
    textbook(vectorized, BOX[:2], max_evals=300, vectorized=True)
    np.testing.assert_array_equal(np.hstack(vectorized.points).T, plain.points)


@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_the_scale_of_the_energy_changes_nothing(factor, shift):
    result = textbook(lambda x: factor * rastrigin(x) + shift, BOX[:2])
    assert result.x == pytest.approx([1.3, 1.3], abs=1e-3)


def test_no_call_follows_the_target():
    energy = Counted(tilted)
    result = textbook(energy, BOX[:2], target=0.01, max_evals=10**5)
    assert result.status is anneal.Status.TARGET
    assert [tilted(x) <= 0.01 for x in energy.points].index(True) == len(energy.points) - 1


def test_the_clock_is_read_after_every_slow_call():
    energy = Counted(lambda x: time.sleep(0.02) or tilted(x))
    assert textbook(energy, BOX[:2], time_limit=0.2).status is anneal.Status.TIME_LIMIT
    assert len(energy.points) <= 11


def test_zero_temperature_climbs_down_from_the_start():
    frozen = anneal.schedules.Constant(0)
    result = textbook(rastrigin, BOX[:1], x0=[4.2], move=moves.Uniform(0.1), schedule=frozen)
    assert result.x == pytest.approx([4.285], abs=0.01)
    assert (np.diff(result.trace.energy) <= 0).all()


def test_bad_values_are_rejected_and_counted():
    result = textbook(lambda x: math.nan if x[0] < -1 else tilted(x), BOX[:2], x0=[-4, 0])
    assert result.fun < 1e-4
    assert result.ninvalid > 0


def test_minus_infinity_ends_the_run():
    result = textbook(lambda x: -math.inf if x[0] > 0.9 else -x[0], [(0, 1)], x0=[0.1])
    assert (result.status, result.success) == (anneal.Status.UNBOUNDED, False)


def test_a_plateau_is_searched_and_a_constant_is_named():
    assert textbook(lambda x: -float(x[0] > 0.99), [(0, 1)], x0=[0.1]).fun == -1
    assert "No move changed the energy" in textbook(lambda x: 3, [(0, 1)]).message


def test_integers_constraints_and_names():
    result = textbook(
        lambda x: (x[0] - 2.4) ** 2 + (x[1] - 5) ** 2,
        {"count": (-10, 10), "size": (-10, 10)},
        integrality=[True, False],
        constraints={"type": "ineq", "fun": lambda x: 6.5 - x[0] - x[1]},
    )
    assert result.by_label == pytest.approx({"count": 2, "size": 4.5}, abs=1e-3)
    assert result.path.shape[1] == 2


def test_a_run_with_nowhere_to_go_ends():
    assert textbook(tilted, [(1, 1), (2, 2)], max_evals=100).nfev == 1
    outside = moves.Mixture(lambda x, rng: x + 100)
    result = textbook(tilted, BOX[:2], move=outside, max_evals=10)
    assert result.status is anneal.Status.EXHAUSTED
    assert "Hardly any move" in result.message


def test_stock_moves_serve_as_hops():
    box, rng = Box.parse([(0, 1), (3, 3), (0, 1)]), np.random.default_rng(0)
    hop = displace(moves.Coordinate([0.1, 1, 0.3]), box)
    steps = np.array([hop(np.zeros(3), rng) for _ in range(300)])
    assert (np.count_nonzero(steps, axis=1) == 1).all()
    assert np.abs(steps).max(axis=0) == pytest.approx([0.1, 0, 0.3], rel=0.05)
    with pytest.raises(ValueError, match="cannot be the hop"):
        displace("hamiltonian", box)
