"""The self-tuning default, on densities that are hard in one way or another."""

import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import anneal
from tests.chains.helpers import FREE, Counted, funnel, funnel_gradient, run, sigmas


def least_ess(samples):
    return min(samples.mean(f"x[{i}]").ess for i in range(samples.draws.shape[2]))


def test_the_standard_normal():
    x = run(log_density=lambda x: -x @ x / 2, x0=[0.0]).draws[..., 0]
    for edge in (-2.5, -1, 0, 0.5, 2):
        assert sigmas(x < edge, stats.norm.cdf(edge)) < 4


def test_an_ill_conditioned_gaussian_from_a_million_deviations_away():
    axes = np.linalg.qr(np.random.default_rng(1).normal(size=(12, 12)))[0]
    whiten = axes / np.geomspace(1e-2, 1e2, 12)
    samples = run(lambda x: np.square(x @ whiten).sum() / 2, x0=np.full(12, 1e6), draws=2000)
    assert sigmas(samples.series("energy"), 6.0) < 4
    assert least_ess(samples) > 0.2 * samples.nfev


def test_scales_from_a_millionth_to_a_million():
    scales = np.geomspace(1e-6, 1e6, 5)
    samples = run(lambda x: np.square(x / scales - 3).sum() / 2, x0=np.zeros(5))
    for z in np.moveaxis(samples.draws / scales - 3, -1, 0):
        assert max(sigmas(z, 0), sigmas(z * z, 1)) < 4


def test_the_tails_of_a_banana():
    def energy(x):
        return (x[0] + 2) ** 2 / 8 + 50 * (x[1] - 0.7 * x[0] ** 2) ** 2

    samples = run(energy, x0=[0.0, 0.0])
    assert sigmas(samples.draws[..., 1], 0.7 * 8) < 4
    assert sigmas(samples.draws[..., 0] < -8, stats.norm.cdf(-3)) < 4
    assert least_ess(samples) > 4000


@pytest.mark.parametrize("keywords", [{}, {"jac": funnel_gradient, "move": "hamiltonian"}])
def test_the_neck_of_a_funnel(keywords):
    v = run(funnel, x0=np.ones(6), draws=2500, **keywords).draws[..., 0]
    assert max(sigmas(v, 0), sigmas(v * v, 9), sigmas(v < -7, stats.norm.cdf(-7 / 3))) < 4


def test_eight_schools():
    """Rubin's data (1981). With μ and the effects integrated out, τ is left for quadrature."""
    effects = np.array([28, 8, -3, 7, -1, 1, 18, 12])
    errors = np.array([15, 10, 16, 11, 9, 11, 10, 18])

    def log_density(x):
        z, mu, tau = x[:8], x[8], x[9]
        misses = (effects - mu - tau * z) / errors
        return -(z @ z + misses @ misses + mu**2 / 25) / 2 - math.log1p(tau**2 / 25)

    def marginal(tau):
        covariance = np.diag(errors**2 + tau**2) + 25
        return stats.multivariate_normal.pdf(effects, cov=covariance) / (1 + tau**2 / 25)

    total, *moments = integrate.quad_vec(
        lambda t: marginal(t) * t ** np.arange(3), 0, 200, epsabs=0
    )[0]
    tau = run(log_density=log_density, bounds=[FREE] * 9 + [(0, None)]).draws[..., 9]
    assert max(sigmas(tau, moments[0] / total), sigmas(tau**2, moments[1] / total)) < 4
    assert sigmas(tau, 1.12 * moments[0] / total) > 4


def test_a_density_that_is_infinite_at_its_bound():
    x = run(lambda x: 0.8 * math.log(x[0]) + x[0], [(0, None)], x0=[1.0]).draws[..., 0]
    assert max(sigmas(x, 0.2), sigmas(x < 1e-8, stats.gamma.cdf(1e-8, 0.2))) < 4


def test_modes_that_some_chains_start_in_get_their_weights():
    def log_density(x):
        return np.logaddexp(math.log(3) - (x[0] - 40) ** 2 / 2, -((x[0] + 40) ** 2) / 2)

    x = run(log_density=log_density, x0=[[40], [-40], [-40], [-40]]).draws[..., 0]
    assert sigmas(x > 0, 0.75) < 4


def test_an_inequality_from_a_start_that_breaks_it():
    energy = Counted(lambda x: x @ x / 2)
    above = optimize.LinearConstraint([1, 1], 0, np.inf)
    samples = run(energy, x0=[-1.0, -2.0], constraints=above, draws=2000)
    assert sigmas(samples.draws[..., 0], 1 / math.sqrt(math.pi)) < 4
    assert np.sum(energy.points, axis=1).min() >= 0
    assert samples.nfev == len(energy.points)


def test_an_integer_beside_a_real_variable():
    def log_density(x):
        assert x[0] == int(x[0]) >= 0
        return x[0] * math.log(1.5) - math.lgamma(x[0] + 1) - (x[1] - x[0]) ** 2

    draws = run(log_density=log_density, bounds=[(0, None), FREE], integrality=[1, 0]).draws
    assert max(sigmas(draws[..., 0] == 0, math.exp(-1.5)), sigmas(draws[..., 1], 1.5)) < 4


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_bad_start_and_a_bad_region(bad):
    x = run(lambda x: x[0] if x[0] > 5 else bad, x0=[0.0]).draws[..., 0]
    assert sigmas(x, 6) < 4


def test_infinite_temperature_fills_what_is_allowed():
    x = run(lambda x: x[0] if x[0] < 0.5 else math.inf, [(0, 1)], temperature=math.inf).draws
    assert sigmas(x[..., 0], 0.25) < 4


def test_gradients_serve_many_variables():
    scales = np.geomspace(1e-2, 1e2, 300)

    def both(x):
        return np.square(x / scales).sum() / 2, x / scales**2

    energy = Counted(both)
    samples = run(energy, x0=np.ones(300), jac=True, draws=300, warmup=1500, chains=2)
    assert sigmas(samples.series("energy"), 150) < 4
    assert samples.nfev == len(energy.points)


@pytest.mark.parametrize(
    ("function", "bounds"),
    [
        (lambda x: -x @ x / 2, None),
        (lambda x: -3 * math.log1p(x @ x), None),
        (lambda x: -x.sum(), [(0, None)] * 3),
        (lambda x: -funnel(x), None),
    ],
)
def test_a_log_density_passed_as_an_energy_is_noticed(function, bounds):
    with pytest.raises((ValueError, OverflowError), match="log_density="):
        anneal.sample(function, bounds, x0=np.ones(3), rng=0)


def test_an_energy_that_is_never_finite_shows_the_point():
    with pytest.raises(ValueError, match=r"at x = \[.*\] it was nan"):
        anneal.sample(lambda x: math.nan, x0=[0.0], rng=0)


@pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")
@pytest.mark.parametrize(
    "seed", [0, 7, 40]
)  # their first draws look settled, and miss the far ends
def test_a_ridge_along_no_axis_is_right_or_flagged(seed):
    @anneal.jit
    def turned(x):
        along, across = 0.8 * x[0] + 0.6 * x[1], 0.8 * x[1] - 0.6 * x[0]
        return -(100 * (across - along**2) ** 2 + (1 - along) ** 2) / 20

    mean = anneal.sample(log_density=turned, x0=np.zeros(2), rng=seed).mean("x[0]")
    assert not mean.reliable or abs(mean.value - (0.8 - 0.6 * 11)) < 4 * mean.error
