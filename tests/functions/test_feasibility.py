"""A success meets its constraints, at the scale that they have at the point."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen, rosen_der

import anneal

BOX = [(-5, 5)] * 2


def compute_bowl(x):
    return (x[0] - 1) ** 2 + (x[1] - 2) ** 2


@pytest.mark.parametrize(
    ("bounds", "equality", "expected"),
    [
        ([(0, 100)] * 8, lambda x: x.prod() - 1, 8),
        ([(0, 100)], lambda x: np.exp(x[0]) - 5, math.log(5)),
        ([(0, 1000)], lambda x: 1.07 ** x[0] - 2, math.log(2, 1.07)),
        ([(-1e6, 1e6)] * 2, lambda x: x @ x - 1, -math.sqrt(2)),
        ([(0, 1)] * 2, lambda x: x.prod() - 1e-18, 2e-9),
        ([(0, 1)], lambda x: x[0] - 1e-15, 1e-15),
    ],
)
def test_equality_is_met_in_a_box_where_it_is_typically_huge(bounds, equality, expected):
    result = anneal.minimize(sum, bounds, constraints={"type": "eq", "fun": equality}, rng=0)
    assert result.success
    assert result.fun == pytest.approx(expected, rel=1e-7, abs=0)


@pytest.mark.parametrize(
    "equality", [lambda x: x[0], lambda x: x[0] ** 2, lambda x: np.sin(np.pi + x[0])]
)
def test_equality_without_a_scale_is_met(equality):
    constraint = {"type": "eq", "fun": equality}
    result = anneal.minimize(compute_bowl, [(-1, 2), (0, 5)], constraints=constraint, rng=0)
    assert result.success
    assert result.x == pytest.approx([0, 2], abs=1e-6)


def test_impossible_inequality_in_a_wide_box_is_infeasible():
    constraint = {"type": "ineq", "fun": lambda x: -x @ x - 0.1}
    result = anneal.minimize(compute_bowl, [(-1e6, 1e6)] * 2, constraints=constraint, rng=0)
    assert result.status is anneal.Status.INFEASIBLE


@given(
    exponent=st.integers(0, 12),
    power=st.integers(1, 4),
    level=st.sampled_from([-1.0, 1e-6, 0.5, 7.0, 1e4]),
    is_equality=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_success_implies_feasibility_and_a_true_value(exponent, power, level, is_equality, seed):
    def compute_norm(x):
        return (x ** (2 * power)).sum()

    constraint = NonlinearConstraint(compute_norm, level if is_equality else -np.inf, level)
    bounds = [(-2 * 10.0**exponent, 3 * 10.0**exponent)] * 2
    result = anneal.minimize(compute_bowl, bounds, constraints=constraint, max_evals=300, rng=seed)
    assert result.fun == compute_bowl(result.x)
    if result.success:
        excess = compute_norm(result.x) - level
        assert (abs(excess) if is_equality else excess) <= 1e-8 * abs(level)
    else:
        assert result.status is anneal.Status.INFEASIBLE


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ({"type": "ineq", "fun": lambda x: x[0] >= 3}, 4),
        ({"type": "ineq", "fun": lambda x: [x[0] >= 3, 1 - x[1]]}, 5),
        (NonlinearConstraint(lambda x: bool(x[1] < 0), 1, 1), 4),
    ],
)
def test_boolean_constraint_is_a_feasibility_test(constraint, expected):
    result = anneal.minimize(compute_bowl, BOX, constraints=constraint, rng=0)
    assert result.success
    assert result.fun == pytest.approx(expected, rel=1e-4)


def test_boolean_constraint_truncates_a_density():
    constraint = {"type": "ineq", "fun": lambda x: x[0] > 0}
    samples = anneal.sample(lambda x: x @ x / 2, x0=[1.0], constraints=constraint, rng=0)
    mean = samples.mean("x[0]")
    assert abs(mean.value - math.sqrt(2 / math.pi)) < 4 * mean.error


@pytest.mark.parametrize(
    "constraint",
    [
        LinearConstraint([1, 1], ub=1, keep_feasible=True),
        NonlinearConstraint(sum, -np.inf, 1, keep_feasible=True),
    ],
)
def test_keep_feasible_prevents_infeasible_calls(constraint):
    sums = []

    def record_call(x):
        sums.append(x.sum())
        return compute_bowl(x)

    result = anneal.minimize(record_call, BOX, constraints=constraint, max_evals=500, rng=0)
    assert max(sums) <= 1
    assert result.nfev == len(sums)
    assert result.fun == pytest.approx(2, rel=1e-5)


@pytest.mark.parametrize(
    "jac",
    [lambda x: -rosen_der(x), lambda x: rosen_der(x) + 1, np.zeros_like, lambda x: np.nan * x],
)
def test_wrong_gradient_is_rejected(jac):
    with pytest.raises(ValueError, match="jac is not the gradient"):
        anneal.minimize(rosen, [(-5, 5)] * 6, jac=jac, rng=0)


@pytest.mark.parametrize(
    ("jac", "message"),
    [(lambda x: [[1, 2, 1], [1, 0, 1]], "not the gradient"), (lambda x: np.ones((3, 2)), "shape")],
)
def test_wrong_constraint_jacobian_is_rejected(jac, message):
    constraint = NonlinearConstraint(lambda x: [x.sum(), x[0] - x[2]], [1, 0], [1, 0], jac=jac)
    with pytest.raises(ValueError, match=message):
        anneal.minimize(rosen, [(-5, 5)] * 3, constraints=constraint, rng=0)


@given(
    pair=st.sampled_from(
        [
            (lambda x: abs(x - 1).sum(), lambda x: np.sign(x - 1)),
            (lambda x: np.float32(rosen(x)), rosen_der),
            (lambda x: round(rosen(x), 6), rosen_der),
            (lambda x: x.max(), lambda x: np.eye(3)[x.argmax()]),
            (lambda x: (x + np.sin(50 * x)).sum(), lambda x: 1 + 50 * np.cos(50 * x)),
        ]
    ),
    width=st.sampled_from([2, 1e3, 1e9]),
    seed=st.integers(0, 1000),
)
def test_correct_gradient_of_a_rough_function_is_accepted(pair, width, seed):
    objective, jac = pair
    result = anneal.minimize(objective, [(-width, width)] * 3, jac=jac, max_evals=200, rng=seed)
    assert result.fun == objective(result.x)
