"""Every update samples the Boltzmann distribution."""

import math

import numpy as np
import pytest

import anneal
import problems

CRITICAL = 2 / math.log(1 + math.sqrt(2))
MOVES = [None, "metropolis", "heat_bath", "wolff"]

pytestmark = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")


def sigmas(estimate, exact):
    return abs(estimate.value - exact) / estimate.error


def against_kaufman(shape, temperature, move, bias=1.0, **keywords):
    draws = 500 if move == "wolff" and math.prod(shape) > 1000 else 5000
    if move in ("metropolis", "heat_bath") and temperature == CRITICAL:
        keywords |= {"thin": 1 + math.prod(shape) // 400, "warmup": 4 * math.prod(shape)}
    model = anneal.Ising.lattice(shape)
    samples = anneal.sample(
        model, temperature=bias * temperature, move=move, draws=draws, rng=0, **keywords
    )
    exact = problems.kaufman(shape, temperature)
    return sigmas(samples.mean(), exact.energy), sigmas(
        samples.heat_capacity(), exact.heat_capacity
    )


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("temperature", [2.0, CRITICAL, 3.0])
@pytest.mark.parametrize("shape", [(4, 4), (9, 67), (64, 64)])
def test_energy_and_heat_capacity_match_kaufman(shape, temperature, move):
    assert max(against_kaufman(shape, temperature, move)) < 4


@pytest.mark.parametrize("move", MOVES)
def test_a_small_error_in_temperature_would_be_caught(move):
    assert against_kaufman((64, 64), 3.0, move, bias=1.005)[0] > 4


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("temperature", [2.0, 5.0])
def test_stripes_do_not_trap_a_sweep(temperature, move):
    stripes = np.tile([1, -1], (8, 4))
    assert max(against_kaufman((8, 8), temperature, move, x0=stripes)) < 4


def against_enumeration(model, temperature, move, bias=1.0):
    samples = anneal.sample(model, temperature=bias * temperature, move=move, draws=5000, rng=0)
    exact = problems.enumerate_states(model)
    names = "energy", "magnetization", "abs_magnetization"
    return max(sigmas(samples.mean(name), exact.mean(name, temperature)) for name in names)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("temperature", [2.5, math.inf])
@pytest.mark.parametrize(
    "arguments",
    [
        ((2, 2),),
        ((12,),),
        ((3, 3), -1),
        ((3, 5), 1, 0.3),
        ((1, 5), 1, -0.2),
        ((4, 3), -1, -0.7, False),
        ((2, 3, 3), 0.5, 0.1),
        ((2, 3, 3), 1, 0, False),
        ((2, 2, 2, 2), 0.4),
    ],
    ids=str,
)
def test_small_lattices_match_enumeration(arguments, temperature, move):
    assert against_enumeration(anneal.Ising.lattice(*arguments), temperature, move) < 4


@pytest.mark.parametrize("field", [0.02, -0.5])
def test_the_default_crosses_between_orders_when_cold(field):
    assert against_enumeration(anneal.Ising.lattice((4, 4), field=field), 1.5, None) < 4


def test_single_flips_that_cannot_cross_are_not_reliable():
    model = anneal.Ising.lattice((8, 8), field=0.01)
    samples = anneal.sample(model, temperature=1.5, move="metropolis", draws=2000, rng=0)
    assert not samples.mean().reliable


def frustrated():
    rng = np.random.default_rng(0)
    couplings = np.triu(rng.normal(size=(10, 10)) * (rng.random((10, 10)) < 0.4), 1)
    return anneal.Ising(couplings, rng.normal(size=10), offset=3)


@pytest.mark.parametrize(
    "model",
    [frustrated(), frustrated().to_qubo(), problems.spin_glass((4, 4), rng=0)],
    ids=["fields", "qubo", "glass"],
)
def test_wolff_on_any_graph_matches_enumeration(model):
    assert against_enumeration(model, 2.0, "wolff") < 4
    assert against_enumeration(model, 2.0, "wolff", bias=1.15) > 4


@pytest.mark.parametrize("move", [None, "metropolis"])
@pytest.mark.parametrize(
    "arguments", [((10, 70), 1, 0.05, False), ((3, 9, 66), -0.6, 0.3), ((200,), 3, 0.1)], ids=str
)
def test_many_tiles_agree_with_wolff(arguments, move):
    model = anneal.Ising.lattice(*arguments)
    packed, graph = (
        anneal.sample(model, temperature=2.8, move=name, draws=draws, rng=0).mean()
        for name, draws in [(move, 4000), ("wolff", 600)]
    )
    assert abs(packed.value - graph.value) < 4 * math.hypot(packed.error, graph.error)


@pytest.mark.parametrize("move", [None, "wolff"])
def test_tempering_gives_every_rung_its_distribution(move):
    temperatures = [2.0, 2.4, 3.0]
    model = anneal.Ising.lattice((6, 6))
    ladder = anneal.temper(model, temperatures=temperatures, move=move, draws=3000, rng=0)
    assert min(ladder.swap_rates) > 0.1
    for rung, exact in zip(ladder, problems.kaufman(6, temperatures).energy, strict=True):
        assert sigmas(rung.mean(), exact) < 4
