"""The change of variables and the fitted density, against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from anneal.landscapes.chains import fitting, gaussians
from anneal.landscapes.chains.atlas import log_densities
from anneal.landscapes.chains.charts import Chart, plain_chart, survey

SIDES = [(-math.inf, math.inf), (-3.0, math.inf), (-math.inf, 4.0), (-2.0, 3.0)]


def random_chart(rng, size):
    axes = plain_chart(rng.normal(0, 0.2, size), rng.uniform(0.5, 1, size)).axes[
        rng.permutation(size)
    ]
    axes["low"], axes["high"] = rng.choice(SIDES, size).T
    axes["scale"], axes["tail"] = rng.uniform(1, 1.3, (2, size))
    for name in ("offset", "skew", "shift", "bend", "flare"):
        axes[name] = rng.uniform(-0.3, 0.3, size)
    axes["bend"][0] = axes["flare"][0] = 0
    axes["bend_on"][1:], axes["flare_on"][1:] = rng.integers(np.arange(1, size), size=(2, size - 1))
    return Chart(axes, np.triu(rng.normal(0, 0.5, (size, size)), 1))


@given(st.integers(0, 2**32), st.integers(1, 5))
def test_the_jacobian_and_the_gradient_match_differences(seed, size):
    rng = np.random.default_rng(seed)
    chart, x, pull = random_chart(rng, size), rng.uniform(-1, 1, size), rng.normal(size=size)
    seen = survey(chart, x[None], pull[None])
    jacobian = optimize.approx_fprime(x, lambda y: survey(chart, y[None]).z[0]).reshape(size, size)
    assert seen.log_slope[0] == pytest.approx(-np.linalg.slogdet(jacobian)[1], abs=1e-4)
    slope = optimize.approx_fprime(x, lambda y: pull @ y - survey(chart, y[None]).log_slope[0])
    assert seen.slopes[0] @ jacobian == pytest.approx(slope, abs=1e-4)


@given(st.integers(0, 2**32), st.integers(1, 35))
def test_links_summed_in_groups_match_the_matrix_product(seed, size):
    rng = np.random.default_rng(seed)
    links, x = np.triu(rng.normal(size=(size, size)), 1), rng.normal(size=(3, size))
    chart = plain_chart(np.zeros(size), np.ones(size))._replace(links=links)
    assert survey(chart, x).z == pytest.approx(x - x @ links)


@pytest.mark.parametrize("shared", [0.0, 1.0])
def test_many_variables_get_links_only_if_they_are_correlated(shared):
    rng, size = np.random.default_rng(0), 80
    x = rng.normal(size=(4, 200, size)) + shared * rng.normal(size=(4, 200, 1))
    precision = np.linalg.inv(np.eye(size) + shared**2)
    rows = np.concatenate([(x @ precision * x).sum(axis=2, keepdims=True) / 2, x], axis=2)
    unbounded = plain_chart(np.zeros(size), np.ones(size))
    past, old = fitting.past_of(rows, size, 1.0), fitting.normal_atlas(unbounded)
    verdict = fitting.fit(past, unbounded.axes, old, rng, tolerance=0.0)
    assert bool(verdict.atlas.links.size) == bool(shared)


def test_the_fitted_density_integrates_to_one():
    chart = random_chart(np.random.default_rng(0), 2)
    chart.axes["low"], chart.axes["high"] = -2.0, 3.0
    u = np.linspace(-25, 25, 600)
    x, dx = -2 + 5 / (1 + np.exp(-u)), 5 / (2 * np.cosh(u / 2)) ** 2 * (u[1] - u[0])
    grid = np.stack(np.meshgrid(x, x), axis=-1).reshape(-1, 2)
    density = np.nan_to_num(np.exp(log_densities(fitting.normal_atlas(chart), grid)))
    assert dx @ density.reshape(600, 600) @ dx == pytest.approx(1, abs=0.01)


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_a_gaussian_is_found_exactly_from_points_anywhere(seed, size):
    rng = np.random.default_rng(seed)
    whiten = np.linalg.qr(rng.normal(size=(size, size)))[0] * rng.uniform(0.1, 10, size)
    mean, points = rng.normal(size=size), rng.uniform(5, 6, (100, size))
    z, frame = (points - mean) @ whiten, plain_chart(np.zeros(size), np.ones(size))
    squares = np.square(z).sum(axis=1)
    for guess in (
        gaussians.from_energies(frame, points, squares / 2),
        gaussians.from_slopes(frame, points, z @ whiten.T),
    ):
        assert guess.misfit < 1e-6
        assert np.square(survey(guess.chart, points).z).sum(axis=1) == pytest.approx(squares)
