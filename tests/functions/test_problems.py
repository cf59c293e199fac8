"""The ready-made landscapes."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import problems
from benchmarks.function_suites import SCALABLE


@pytest.mark.parametrize("name", SCALABLE.split())
@pytest.mark.parametrize("dimension", [2, 7])
def test_the_stated_minimum_is_the_lowest_shifted_or_not(name, dimension):
    plain, rng = getattr(problems, name)(dimension), np.random.default_rng(0)
    for f in (plain, plain.shifted(rng=0)):
        low, high = np.transpose(f.bounds)
        near = f.minimizer + 1e-4 * rng.normal(size=(200, dimension))
        points = np.vstack([rng.uniform(low, high, (5000, dimension)), near])
        assert f(f.minimizer) == pytest.approx(f.minimum, abs=1e-10)
        assert f(points.T).min() > f.minimum
        assert f(points[:3].T) == pytest.approx([f(x) for x in points[:3]])
    assert (abs(f.minimizer) >= 0.2 * high).all()


def test_a_cluster_and_its_gradient():
    assert problems.lennard_jones_cluster(2)([0, 0, 0, 2 ** (1 / 6), 0, 0]) == pytest.approx(-1)
    cluster = problems.lennard_jones_cluster(5)
    x = np.random.default_rng(0).uniform(-1.5, 1.5, 15)
    assert cluster.jac(x) == pytest.approx(approx_fprime(x, cluster), rel=1e-4, abs=1e-4)
    assert np.isfinite(cluster(np.zeros(15)))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: problems.rosenbrock(1), "at least 2"),
        (lambda: problems.sphere(3)([1, 2]), "3 variables"),
        (lambda: problems.sphere(3).shifted(9), "out of its box"),
        (lambda: problems.lennard_jones_cluster(1), "2 to 10,000"),
        (lambda: problems.lennard_jones_cluster(3).shifted(), "no known minimizer"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(ValueError, match=words):
        call()
