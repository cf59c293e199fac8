"""Constraints and integer variables."""

import itertools

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import anneal
from anneal import Status
from benchmarks.function_suites import CONSTRAINED
from tests.functions.helpers import Recorder, bowl, ripples

BOX = [(-2, 3)] * 2


@pytest.mark.parametrize("jac", [None, lambda x: 2 * (x - 0.3)])
@pytest.mark.parametrize(
    "constraints",
    [
        LinearConstraint([1, 1], 2),
        LinearConstraint([[1, 1]], 2, 2),
        Bounds(1, 2),
        NonlinearConstraint(np.prod, 1, 1),
        NonlinearConstraint(lambda x: 1e-9 * x.prod(), 1e-9, np.inf, jac=lambda x: 1e-9 * x[::-1]),
        {"type": "ineq", "fun": lambda x, least: 1e9 * (x.sum() - least), "args": (2,)},
        [{"type": "eq", "fun": lambda x: x[0] - x[1]}, {"type": "ineq", "fun": lambda x: x - 1}],
        [LinearConstraint([1, 1], lb=2), LinearConstraint([1, 1], ub=2)],
    ],
)
def test_every_form_of_constraint(constraints, jac):
    result = anneal.minimize(bowl, BOX, constraints=constraints, jac=jac, max_evals=300, rng=0)
    assert result.success
    assert result.x == pytest.approx([1, 1], abs=1e-5)
    assert result.maxcv < 1e-10


@pytest.mark.parametrize("case", CONSTRAINED[:-1], ids=lambda case: case.name)
def test_the_standard_problems(case):
    target = case.minimum + 1e-6 * abs(case.minimum)
    result = anneal.minimize(
        case.function, case.bounds, max_evals=10_000, target=target, rng=0, **case.keywords()
    )
    assert result.status is Status.TARGET
    assert result.fun == pytest.approx(case.minimum, rel=1e-6)
    assert case.violation(result.x) <= (1e-9 if case.zero else 0)


def test_constraints_that_cannot_be_met_fail_with_the_nearest_point():
    f = Recorder(lambda x: x.sum())
    impossible = NonlinearConstraint(f, 7, np.inf)
    result = anneal.minimize(bowl, BOX, constraints=impossible, max_evals=300, rng=0)
    assert (result.status, result.success) == (Status.INFEASIBLE, False)
    assert result.maxcv == pytest.approx(1)
    assert np.max(f.points) <= 3


def test_a_small_box_of_integers_is_enumerated():
    result = anneal.minimize(ripples, [(-3.5, 4.2)] * 2, integrality=True, keep=3, rng=0)
    energies = sorted(ripples(np.array(x)) for x in itertools.product(range(-3, 5), repeat=2))
    assert (result.status, result.nfev) == (Status.EXHAUSTED, 64)
    assert [each.fun for each in result.alternatives] == energies[:3]


def test_integers_in_a_valley_across_wide_and_open_ranges():
    def valley(x):
        return 100 * (x[0] - x[1] - 17) ** 2 + (x[0] + x[1] - 20_001) ** 2 + (x[2] - 0.25) ** 2

    bounds = [(-1e6, 1e6), (0, None), (-1, 1)]
    result = anneal.minimize(valley, bounds, integrality=[1, 1, 0], rng=0)
    assert result.x == pytest.approx([10_009, 9_992, 0.25], abs=1e-5)


def test_a_knapsack_of_bits():
    values, weights = np.random.default_rng(0).integers(10, 60, (2, 16))
    bits = (np.arange(2**16)[:, None] >> np.arange(16)) & 1
    best = (bits @ values)[bits @ weights <= 200].max()
    call = {"integrality": True, "constraints": LinearConstraint(weights, ub=200), "rng": 0}
    result = anneal.minimize(lambda x: -values @ x, [(0, 1)] * 16, target=-best, **call)
    assert result.fun == -best
