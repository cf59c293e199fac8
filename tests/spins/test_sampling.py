import numpy as np
import pytest
from scipy import stats

import anneal
import problems
from anneal.core import pacing, simd
from anneal.core.jit import cached
from anneal.core.noise import EXPONENTIAL, LAZY, LOGISTIC, WIDTH, noise
from tests.spins.helpers import frustrated, grid, random_qubo, ring

MODELS = {  # each with its typical coupling
    "4-ring": (ring(4), 1),
    "12-ring": (ring(12), 1),
    "triangle": (ring(3, -1.0), 1),
    "2x2": (grid((2, 2)), 1),
    "3x3": (grid((3, 3)), 1),
    "frustrated": (frustrated(12), 1),
    "qubo": (random_qubo(), 2),
}

pytestmark = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")


def sigmas(samples, model, temperature, name="energy"):
    """How many errors the sampled mean lies from the exact one.

    An excitation too rare to have been seen has no error bar, hence the floor of 1e-4.
    """
    estimate = samples.mean(name)
    exact = problems.enumerate_states(model).mean(name, temperature)
    return abs(estimate.value - exact) / np.fmax(estimate.error, 1e-4)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("couplings", [0.5, 1, 2.5, 10, np.inf])
def test_defaults_match_enumeration(name, couplings):
    model, scale = MODELS[name]
    samples = anneal.sample(model, temperature=couplings * scale, draws=5000, rng=0)
    for observable in ("energy", "magnetization", "abs_magnetization"):
        assert sigmas(samples, model, couplings * scale, observable) < 4


@pytest.mark.parametrize(
    ("move", "chains"),
    [(None, 4), ("metropolis", 4), ("metropolis", 70), ("heat_bath", 4), ("random_site", 4)],
)
def test_each_move_is_exact_and_an_error_of_2_percent_in_temperature_would_show(move, chains):
    model, draws = ring(12), 400_000 // chains
    samples = anneal.sample(model, temperature=2.0, move=move, chains=chains, draws=draws, rng=0)
    assert samples.series("energy").shape == (chains, draws)
    assert sigmas(samples, model, 2.0) < 4 < sigmas(samples, model, 2.04)


def test_the_ladder_is_exact_and_crosses_barriers_that_stop_single_flips():
    model = anneal.Ising(np.triu(np.ones((8, 8)), 1), fields=0.05)
    keywords = {"temperature": 0.8, "x0": -np.ones(8), "draws": 50_000, "rng": 0}
    samples = anneal.sample(model, **keywords)
    assert sigmas(samples, model, 0.8, "magnetization") < 4
    assert sigmas(samples, model, 1.0, "magnetization") > 4
    stuck = anneal.sample(model, move="metropolis", **keywords).mean("magnetization")
    assert stuck.value < -0.99
    assert not stuck.reliable


@pytest.mark.parametrize("move", [None, "metropolis"])
def test_stripes_melt(move):
    model, stripes = grid((4, 4)), np.repeat([1, -1, 1, -1], 4)
    samples = anneal.sample(model, temperature=2.5, x0=stripes, move=move, rng=0)
    assert sigmas(samples, model, 2.5) < 4


@pytest.mark.parametrize("move", [None, "metropolis", "random_site"])
def test_chains_are_independent_even_at_infinite_temperature(move):
    keywords = {"x0": np.ones(6), "chains": 8, "draws": 20_000, "rng": 0}
    series = anneal.sample(ring(6), temperature=np.inf, move=move, **keywords).series("energy")
    assert abs(np.corrcoef(series) - np.eye(8)).max() < 0.08


def test_a_state_always_has_the_same_energy_however_the_chain_came_to_it():
    model = frustrated(4)
    energies = np.unique(anneal.sample(model, temperature=3.0, rng=0).series("energy"))
    assert energies == pytest.approx(np.sort(problems.enumerate_states(model).energies), abs=1e-13)


def test_a_frozen_glass_is_not_reliable():
    model = problems.spin_glass((7, 7, 7), rng=0)
    start = anneal.minimize(model, sweeps=20, rng=0).x
    samples = anneal.sample(model, temperature=0.1, x0=start, draws=500, rng=0)
    assert not samples.mean("energy").reliable


@pytest.mark.parametrize("temperature", [1.0, 30.0])
def test_draws_observables_and_measurements_agree(temperature):
    model, observables = random_qubo(), {"ones": lambda x: x @ x}
    keywords = {"draws": 20, "thin": 3, "chains": 11, "keep_draws": True, "rng": 0}
    samples = anneal.sample(model, temperature=temperature, observables=observables, **keywords)
    assert (np.apply_along_axis(model.energy, 2, samples.draws) == samples.series("energy")).all()
    assert (samples.draws.sum(axis=2) == samples.series("ones")).all()
    assert samples.series("magnetization") == pytest.approx(2 * samples.draws.mean(axis=2) - 1)


@pytest.mark.parametrize("temperature", [0.5, 5.0])
def test_neither_workers_nor_the_cutting_of_stages_matters(temperature, monkeypatch):
    def energies(**keywords):
        keywords |= {"temperature": temperature, "warmup": 50, "draws": 100, "thin": 3, "rng": 0}
        return anneal.sample(frustrated(), **keywords).series("energy").tolist()

    whole = energies()
    assert energies(workers=2) == whole
    monkeypatch.setattr(pacing, "CALL_SECONDS", 0.0)
    assert energies() == whole


def test_tempering_matches_enumeration():
    model, temperatures = frustrated(12), [0.5, 1.0, 2.0, np.inf]
    ladder = anneal.temper(model, temperatures=temperatures, draws=3000, rng=0)
    assert all(sigmas(rung, model, t) < 4 for rung, t in zip(ladder, temperatures, strict=True))


@cached
def fill(kind, out):
    for index in range(out.size // WIDTH):
        simd.store(out, WIDTH * index, noise(kind, np.uint64(1), index))


@pytest.mark.parametrize(
    ("kind", "law", "skipped"),
    [(EXPONENTIAL, stats.expon, 0), (LAZY, stats.expon, 1 / 16), (LOGISTIC, stats.logistic, 0)],
)
def test_noise_follows_its_law_and_2_percent_more_would_show(kind, law, skipped):
    fill(kind, values := np.empty(2**20))
    kept = values[np.isfinite(values)]
    assert 1 - kept.size / values.size == pytest.approx(skipped, abs=1e-3)
    assert stats.kstest(1.02 * kept, law.cdf).pvalue < 1e-3 < stats.kstest(kept, law.cdf).pvalue
    assert abs(np.corrcoef(kept[1:], kept[:-1])[0, 1]) < 4e-3
