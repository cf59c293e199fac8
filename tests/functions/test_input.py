"""What may be passed as bounds, starts, values and constraints, and the errors for the rest."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

import anneal
from tests.functions.helpers import Recorder, bowl

BOX = [(-1, 1), (-1, 1)]


@pytest.mark.parametrize(
    "given",
    [
        {"bounds": np.array(BOX)},
        {"bounds": Bounds([-1, -1], [1, 1])},
        {"bounds": Bounds(-1, 1), "x0": [0, 0]},
        {"bounds": [(None, 1), (-1, math.inf)]},
        {"bounds": [(None, None)] * 2},
        {"x0": [250.0, -3]},
        {"bounds": BOX, "x0": [[0, 0], [1, -1]]},
    ],
)
def test_every_form_of_bounds_and_start(given):
    assert anneal.minimize(bowl, max_evals=300, rng=0, **given).x == pytest.approx([0.3, 0.3])


def test_named_variables():
    bounds = {"a": (0, 1), "b": (2, 3)}
    result = anneal.minimize(bowl, bounds, x0={"b": 2.5, "a": 0}, max_evals=200, rng=0)
    assert result.by_label == pytest.approx({"a": 0.3, "b": 2})


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"bounds": [0.5, 1.0]}, r"bounds=\[\(low, high\), \.\.\.\].*x0="),
        ({}, "needs bounds"),
        ({"bounds": []}, "empty"),
        ({"bounds": [(0, 1), (2, 1)]}, r"x\[1\] are reversed"),
        ({"bounds": {"rate": (math.nan, 1)}}, "'rate' must not be NaN"),
        ({"bounds": [(-1e308, 1e308)]}, r"x\[0\].*overflows"),
        ({"bounds": [(0.2, 0.8)], "integrality": True}, "no integer"),
        ({"bounds": BOX, "integrality": [True] * 3}, "integrality"),
        ({"bounds": BOX, "x0": [0, 2]}, r"x\[1\] = 2"),
        ({"bounds": BOX, "x0": [0, 0, 0]}, "3 variables"),
        ({"bounds": BOX, "x0": [[0, 0]] * 2, "replicas": 3}, "2 rows"),
        ({"x0": [math.nan]}, "finite"),
        ({"x0": "abc"}, "move="),
        ({"bounds": BOX, "jac": "2-point"}, "jac must be"),
        ({"bounds": BOX, "jac": True}, r"\(value, gradient\)"),
        ({"bounds": BOX, "jac": lambda x: 1.0}, "gradient must be 2"),
        ({"bounds": BOX, "constraints": {"type": "<", "fun": sum}}, "'eq' or 'ineq'"),
        ({"bounds": BOX, "constraints": sum}, "NonlinearConstraint"),
        ({"bounds": BOX, "constraints": LinearConstraint([1, 1, 1], 0, 1)}, "2 variables"),
        ({"bounds": BOX, "constraints": NonlinearConstraint(sum, 1, 0)}, "No number"),
        ({"bounds": BOX, "constraints": NonlinearConstraint(lambda x: None, 0, 1)}, "None"),
        ({"bounds": BOX, "move": 3}, "move must be"),
        ({"bounds": BOX, "move": lambda x, rng: x[:1]}, "2 finite numbers"),
        ({"bounds": [(0, 1)] * 3001}, "at most 3000"),
    ],
)
def test_bad_input_names_its_cause(given, words):
    with pytest.raises((TypeError, ValueError), match=words):
        anneal.minimize(bowl, rng=0, **given)


@pytest.mark.parametrize("value", [None, np.ones(2), "1", 1j, math.nan, math.inf])
def test_an_objective_that_never_gives_a_number_is_a_quick_error(value):
    f = Recorder(lambda x: value)
    with pytest.raises(ValueError, match=r"x = \[") as caught:
        anneal.minimize(f, BOX, rng=0)
    assert repr(value) in str(caught.value)
    assert len(f.points) < 1200


def test_a_vectorized_objective_of_the_wrong_shape():
    with pytest.raises(ValueError, match=r"\(N, S\)"):
        anneal.minimize(lambda x: x.sum(), BOX, vectorized=True, rng=0)


@pytest.mark.parametrize(
    "kind", [lambda v: np.array([v]), np.float32, Fraction, lambda v: round(1e9 * v)]
)
def test_every_kind_of_number(kind):
    result = anneal.minimize(lambda x: kind(1 + bowl(x)), [(-5, 5)] * 4, max_evals=400, rng=0)
    assert type(result.fun) is float
    assert result.x == pytest.approx([0.3] * 4, abs=2e-3)


def test_the_objective_may_edit_and_keep_its_argument():
    kept = []

    def rude(x, centre):
        x -= centre
        kept.append((x, x @ x))
        return x @ x

    result = anneal.minimize(rude, BOX, args=0.3, max_evals=200, rng=0)
    assert result.x == pytest.approx([0.3, 0.3])
    assert all(x @ x == value for x, value in kept)


def test_a_jitted_objective():
    f = anneal.jit(lambda x: (x[0] - 0.3) ** 2 + x[1] ** 2)
    assert anneal.minimize(f, BOX, max_evals=100, rng=0).fun < 1e-12


def test_an_exhausted_iterator_in_the_objective_is_not_taken_for_the_end_of_a_batch():
    values = iter(range(20))
    with pytest.raises(StopIteration):
        anneal.minimize(lambda x: next(values), BOX, rng=0)
