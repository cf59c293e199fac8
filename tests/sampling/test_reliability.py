"""An estimate is right, or it is marked as not reliable, with the reason."""

import math

import numpy as np
import pytest
from scipy.special import ive

import anneal
import problems

pytestmark = pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")


def assert_correct(estimate, expected):
    assert estimate.reliable, estimate.doubt
    assert abs(estimate.value - expected) < 4 * estimate.error


def build_mixture(centres, weights, scales):
    offsets = np.log(weights) - centres.shape[1] * np.log(scales)
    precisions = 0.5 / np.square(scales)
    return lambda x: np.logaddexp.reduce(offsets - precisions * ((x - centres) ** 2).sum(axis=1))


@pytest.mark.parametrize(
    ("size", "weights", "scales"),
    [(30, [0.5, 0.5], [1, 1]), (12, [0.1, 0.9], [0.3, 2]), (6, [0.2, 0.3, 0.5], [1, 0.1, 1])],
)
def test_no_visited_mode_is_dropped(size, weights, scales):
    centres = np.outer([10, -10, -40][: len(weights)], np.ones(size))
    log_density = build_mixture(centres, weights, scales)
    samples = anneal.sample(log_density=log_density, x0=centres.repeat(2, axis=0), rng=1)
    probability = samples.mean(lambda x: x[0] > 0)
    assert_correct(probability, weights[0])
    assert 0 < probability.error < 0.1 * weights[0]


def test_event_that_never_occurred_has_an_error():
    estimate = anneal.sample(lambda x: x @ x / 2, x0=[0.0], rng=0).mean(lambda x: x[0] > 7)
    assert (estimate.value, estimate.reliable) == (0, False)
    assert 0 < estimate.error < 1e-2


def test_integer_that_never_moved_is_not_reliable():
    samples = anneal.sample(
        lambda x: (x[1] - 1e4 * x[0]) ** 2 / 2,
        [(0, 1), (None, None)],
        x0=[0, 0],
        integrality=[True, False],
        draws=2000,
        rng=0,
    )
    estimate = samples.mean("x[0]")
    assert (estimate.value, estimate.reliable) == (0, False)
    assert estimate.error > 0


def test_constants_by_construction_are_exact():
    uniform = anneal.sample(lambda x: 0.0, {"a": (0, 2), "b": (1, 1)}, rng=0)
    disks = anneal.sample(problems.HardDisks(16, 0.3), rng=0)
    for estimate in uniform.mean("energy"), uniform.mean("b"), disks.mean("energy"):
        assert (estimate.error, estimate.reliable) == (0, True)
    assert_correct(uniform.mean("a"), 1)


def test_ladder_without_a_round_trip_is_not_reliable():
    ladder = anneal.temper(anneal.Ising.lattice((32, 32)), temperatures=[3, 30], draws=2000, rng=0)
    assert ladder.round_trips == 0
    for estimate in ladder[0].mean("energy"), ladder.log_z_estimate[-1]:
        assert not estimate.reliable
        assert estimate.error > 0
        assert "swap" in estimate.doubt or "overlap" in estimate.doubt


@pytest.mark.parametrize(
    ("log_density", "upper_bound"),
    [
        (lambda x: -np.log(x[0]) + 9 * np.log1p(-x[0]), 1),
        (lambda x: -np.log1p(-x[0]), 1),
        (lambda x: -1.5 * np.log(x[0]), 1),
        (lambda x: -0.999 * np.log(x[0]) - x[0], None),
    ],
)
def test_pole_beyond_the_floats_is_not_reliable(log_density, upper_bound):
    samples = anneal.sample(log_density=log_density, bounds=[(0, upper_bound)], draws=3000, rng=0)
    estimate = samples.mean("x[0]")
    assert not estimate.reliable
    assert "pole" in estimate.doubt


@pytest.mark.filterwarnings("ignore:divide by zero:RuntimeWarning")
def test_integrable_pole_is_sampled_from_a_start_on_it():
    samples = anneal.sample(lambda x: np.log(x[0] * (1 - x[0])) / 2, [(0, 1)], x0=[0.0], rng=0)
    assert_correct(samples.mean(lambda x: x[0] ** 2), 3 / 8)


@pytest.mark.parametrize("sentinel", [-1e30, -1e10])
def test_plateau_of_a_finite_sentinel_is_not_reliable(sentinel):
    def compute_log_density(x):
        return sentinel if (abs(x - 5) > 1).any() else -8 * np.sum((x - 5) ** 2)

    samples = anneal.sample(log_density=compute_log_density, bounds=[(-100, 100)] * 5, rng=0)
    assert not samples.mean("x[0]").reliable


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e7), (np.float64, 1e17)])
def test_quantized_log_density_is_not_reliable(dtype, offset):
    samples = anneal.sample(lambda x: dtype(offset + x @ x / 2), x0=[0.0, 0.0], rng=0)
    assert not samples.mean(lambda x: x[0] ** 2).reliable


def test_variable_at_the_resolution_of_floats_is_not_reliable():
    samples = anneal.sample(lambda x: (x[0] - 1e16) ** 2 / 2, x0=[1e16], draws=3000, rng=0)
    assert "round-off" in samples.mean("energy").doubt


@pytest.mark.parametrize("seed", range(3))
def test_mean_of_a_cauchy_variable_is_not_reliable(seed):
    samples = anneal.sample(lambda x: np.log1p(x[0] ** 2), [(None, None)], rng=seed)
    assert "tail" in samples.mean("x[0]").doubt
    assert_correct(samples.mean(lambda x: abs(x[0]) < 1), 0.5)


@pytest.mark.parametrize(("concentration", "location"), [(200, 0.03), (2000, 0.01)])
def test_mode_that_spans_both_bounds(concentration, location):
    samples = anneal.sample(
        lambda x: -concentration * np.cos(x[0] - location), [(0, math.tau)], x0=[location], rng=0
    )
    expected = np.sin(location) * ive(1, concentration) / ive(0, concentration)
    assert_correct(samples.mean(lambda x: np.sin(x[0])), expected)


def test_every_chain_starts_at_x0_without_a_warmup():
    start = list(range(40))
    samples = anneal.sample(
        lambda order: 0.0, x0=start, move=anneal.moves.Swap(), warmup=0, draws=2, thin=1, rng=0
    )
    assert (np.array(samples.draws)[:, 0] != start).sum(axis=1).max() <= 2


def test_plot_title_gives_the_standard_deviation():
    samples = anneal.sample(lambda x: (x[0] - 0.3) ** 2 / (2 * 0.028**2), x0=[0.3], rng=0)
    titles = " ".join(axis.get_title() for axis in samples.plot("x[0]").axes)
    assert "sd 0.028" in titles
    assert "Monte Carlo error" in titles


def build_square_graph(side, coupling):
    sites = [(x, y) for x in range(side) for y in range(side)]
    return anneal.Ising(
        {
            ((x, y), neighbor): coupling
            for x, y in sites
            for neighbor in (((x + 1) % side, y), (x, (y + 1) % side))
        }
    )


@pytest.mark.parametrize(
    ("models", "temperatures"),
    [
        ([anneal.Ising.lattice((n, n), coupling=-1) for n in (16, 32)], np.linspace(2.1, 3.1, 5)),
        ([build_square_graph(n, 2) for n in (8, 16)], np.linspace(4.35, 4.7, 5)),
        ([build_square_graph(n, -0.5) for n in (8, 16)], np.linspace(1.09, 1.18, 5)),
    ],
)
def test_critical_coupling_of_any_sign_and_strength(models, temperatures):
    coupling = anneal.scan(models, temperatures, rng=0).critical_coupling()
    assert coupling.value == pytest.approx(0.4407, abs=0.006)


def test_scan_without_an_order_parameter_has_no_crossing():
    glasses = [problems.spin_glass((n, n), rng=0) for n in (4, 6)]
    scan = anneal.scan(glasses, [2, 3], draws=500, rng=0)
    assert scan["energy"].value.shape == (2, 2)
    for method in scan.crossings, scan.critical_coupling:
        with pytest.raises(ValueError, match="order parameter"):
            method()
