"""The verbs on each kind of problem, against exact answers."""

import math

import numpy as np
import pytest

import anneal
import problems
from tests.sampling.helpers import sigmas

quietly = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")


def two_modes(x):
    return np.logaddexp(math.log(3) - (x[0] - 20) ** 2 / 2, -((x[0] + 20) ** 2) / 2)


def test_tempering_weighs_two_far_modes_from_the_lighter():
    ladder = anneal.temper(
        log_density=two_modes, x0=[-20.0], temperatures=[1, 6, 36, 200], draws=3000, rng=0
    )
    weight = ladder[0].mean(lambda x: x[0] > 0)
    assert weight.reliable
    assert sigmas(weight, 0.75) < 4 < sigmas(weight, 0.68)


def hop(state, rng):
    return (state + (1 if rng.random() < 0.5 else -1)) % 4


def wells(state):
    return [0.0, 30.0, -math.log(3), 30.0][state]


def test_tempering_carries_a_users_own_states_over_a_barrier():
    ladder = anneal.temper(
        wells, x0=0, move=hop, temperatures=[1, 8, 40], swap_every=1, draws=4000, rng=0
    )
    weight = ladder[0].mean(lambda state: state == 2)
    assert sigmas(weight, 0.75) < 4 < sigmas(weight, 0.68)


def test_sampling_flags_chains_that_sit_in_different_wells():
    with pytest.warns(anneal.UnreliableWarning, match="chains disagree"):
        samples = anneal.sample(wells, x0=[0, 2, 0, 2], move=hop, chains=4, draws=500, rng=0)
    assert not samples.quiet_mean("state").reliable


def test_a_log_density_passed_as_an_energy_is_noticed():
    with pytest.raises(ValueError, match="log_density="):
        anneal.sample(two_modes, x0=[-25.0], rng=0)


def test_a_runaway_of_a_users_own_states_is_noticed():
    def step(x, rng):
        return x + rng.normal()

    with pytest.warns(anneal.UnreliableWarning, match="log_density="):
        anneal.sample(lambda x: -x * x, x0=0.0, move=step, draws=2000, rng=0)


def test_log_z_and_reweighting_of_the_8x8_ising_model_are_kaufmans():
    lattice = anneal.Ising.lattice((8, 8))
    ladder = anneal.temper(lattice, temperatures=[2.0, 1.6, 2.4, 3.0], draws=5000, rng=0)
    exact = problems.kaufman(8, ladder.temperatures).log_z
    found, differences = ladder.log_z_estimate[1:], exact[1:] - exact[0]
    assert found.reliable.all()
    assert sigmas(found, differences) < 4 < sigmas(found, differences * 1.005)
    there, exact = ladder.at(2.27), problems.kaufman(8, 2.27)
    assert sigmas(there.mean(), exact.energy) < 4 < sigmas(there.mean(), exact.energy * 1.01)
    assert sigmas(there.heat_capacity(), exact.heat_capacity) < 4


def test_a_ladder_from_infinite_temperature_gives_log_z_itself():
    glass = problems.sherrington_kirkpatrick(12, rng=0)
    ladder = anneal.temper(glass, temperatures=(math.inf, 0.5), rungs=5, draws=4000, rng=0)
    exact = problems.enumerate_states(glass).log_z(0.5) - 12 * math.log(2)
    assert (
        sigmas(ladder.log_z_estimate[-1], exact)
        < 4
        < sigmas(ladder.log_z_estimate[-1], 1.01 * exact)
    )
    assert ladder[0].heat_capacity().value == 0


def test_the_susceptibility_and_the_binder_cumulant_match_enumeration():
    lattice = anneal.Ising.lattice((4, 4))
    spectrum = problems.enumerate_states(lattice)
    sizes, chances = np.abs(spectrum.states().mean(axis=1)), spectrum.probabilities(2.5)
    first, second, fourth = (chances @ sizes**power for power in (1, 2, 4))
    samples = anneal.sample(lattice, temperature=2.5, rng=0)
    for found, exact in [
        (samples.susceptibility(), 16 * (second - first**2) / 2.5),
        (samples.binder(), 1 - fourth / (3 * second**2)),
    ]:
        assert sigmas(found, exact) < 4 < sigmas(found, 1.08 * exact)


@quietly
@pytest.mark.parametrize("temperature", [0.05, 0.2, 0.5, 1.0])
@pytest.mark.parametrize(
    "model",
    [
        anneal.Ising.lattice((3, 3)),
        anneal.Ising(np.triu(np.ones((8, 8)), 1), np.full(8, 0.03)),  # two deep wells
        anneal.Qubo(np.random.default_rng(0).normal(size=(10, 10))),
    ],
    ids=["lattice", "ferromagnet", "qubo"],
)
def test_a_cold_model_is_right_or_not_reliable(model, temperature):
    found = anneal.sample(model, temperature=temperature, rng=0).mean()
    exact = problems.enumerate_states(model).mean("energy", temperature)
    assert found.reliable or temperature < 1
    assert not found.reliable or sigmas(found, exact) < 4


@quietly
def test_a_frozen_chain_is_not_reliable_but_a_constant_energy_is():
    frozen = anneal.sample(anneal.Ising.lattice((3, 3)), temperature=0.1, draws=1000, rng=0).mean()
    assert (frozen.value, frozen.reliable) == (-18, False)
    assert frozen.error > 0
    flat = anneal.sample(lambda state: 5.0, x0=0, move=hop, draws=1000, rng=0).mean()
    assert (flat.value, flat.error, flat.reliable) == (5, 0, True)


@quietly
@pytest.mark.parametrize("keywords", [{"x0": 0}, {"x0": 1, "keep_draws": False}])
def test_moves_that_change_nothing_do_not_hide_a_frozen_chain(keywords):
    def lazy(state, rng):
        return state if rng.random() < 0.5 else 1 - state

    samples = anneal.sample(lambda state: 50.0 * state, move=lazy, draws=500, rng=0, **keywords)
    assert samples.acceptance_rate > 0.4
    assert not samples.mean().reliable


def test_a_variable_cannot_hide_behind_an_observable():
    with pytest.raises(ValueError, match="'energy' is taken"):
        anneal.sample(two_modes, {"energy": (0, 1)})


def test_a_scan_finds_the_critical_coupling():
    lattices = [anneal.Ising.lattice((side, side), coupling=2) for side in (16, 8)]
    found = anneal.scan(lattices, 2 / np.linspace(0.42, 0.46, 5), rng=0).critical_coupling()
    assert found.reliable
    assert found.error < 0.002
    assert sigmas(found, 0.440687) < 4


@quietly
def test_workers_do_not_change_a_ladder():
    def run(workers):
        lattice, length = anneal.Ising.lattice((64, 64)), {"draws": 40, "warmup": 64}
        return anneal.temper(
            lattice, temperatures=(2.2, 2.3), rungs=4, rng=0, workers=workers, **length
        )

    assert repr(run(1)) == repr(run(2))
