"""Bounds far wider than the problem cost no precision."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen

import anneal

MINIMIZER = np.array([1.0, -2.0, 0.5])
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
UNIMODAL_FUNCTIONS = [
    lambda x: ((ROTATION @ (x - MINIMIZER)) ** 2) @ [1, 10, 100],
    lambda x: np.sqrt(1 + (x - MINIMIZER) @ (x - MINIMIZER)),
    lambda x: np.log1p(((ROTATION @ (x - MINIMIZER)) ** 2) @ [1, 3, 9]),
    lambda x: ((x - MINIMIZER) ** 4 + (x - MINIMIZER) ** 2).sum(),
]


@pytest.mark.parametrize(("width", "x0"), [(1e6, None), (1e10, None), (1e10, [-1.2, 1.0])])
def test_rosenbrock_in_a_wide_box(width, x0):
    assert anneal.minimize(rosen, [(-width, width)] * 2, x0=x0, rng=0).fun < 1e-12


def test_quadratic_near_one_end_of_a_wide_box():
    result = anneal.minimize(lambda x: ((x - [1, 2]) ** 2).sum(), [(-1e3, 1e21)] * 2, rng=0)
    assert result.fun < 1e-12


@given(
    objective=st.sampled_from(UNIMODAL_FUNCTIONS),
    exponents=st.lists(st.integers(0, 15), min_size=6, max_size=6),
    seed=st.integers(0, 1000),
)
def test_widening_the_bounds_finds_the_same_minimum(objective, exponents, seed):
    bounds = 10.0 ** np.reshape(exponents, (3, 2)) * [-5, 5]
    assert anneal.minimize(objective, bounds, rng=seed).x == pytest.approx(MINIMIZER, abs=1e-5)


@given(
    objective=st.sampled_from(UNIMODAL_FUNCTIONS),
    exponents=st.lists(st.integers(-15, 15), min_size=3, max_size=3),
    seed=st.integers(0, 1000),
)
def test_rescaling_the_variables_finds_the_same_minimum(objective, exponents, seed):
    units = 10.0 ** np.array(exponents)
    result = anneal.minimize(lambda x: objective(x / units), np.outer(units, [-5, 5]), rng=seed)
    assert result.x / units == pytest.approx(MINIMIZER, abs=1e-5)


@pytest.mark.parametrize("x0", [None, [3.0, 3.0, 3.0]])
@pytest.mark.parametrize("width", [1e5, 1e15])
def test_textbook_annealer_in_a_wide_box(width, x0):
    bounds = [(-width, width)] * 3
    result = anneal.minimize(UNIMODAL_FUNCTIONS[0], bounds, x0=x0, polish=False, rng=0)
    assert result.x == pytest.approx(MINIMIZER, abs=1e-2)
