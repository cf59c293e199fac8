import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import chisquare

import anneal
from anneal import Proposal, jit
from anneal.core import pacing
from anneal.moves import Exchange, Flip, Insert, Mixture, Reassign, Reverse, Swap
from tests.states.helpers import KINDS, STATES, N, exact_mean, ring, sigmas

each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
TABLE = np.random.default_rng(1).random((4, 4))
ORDERS = list(itertools.permutations(range(4)))
BITS = list(itertools.product([0, 1], repeat=4))
STOCK = {
    Swap(): ORDERS,
    Insert(): ORDERS,
    Reverse(): ORDERS,
    Flip(): BITS,
    Flip(-1): list(itertools.product([-1, 1], repeat=4)),
    Exchange(): [bits for bits in BITS if sum(bits) == 2],
    Reassign(3): list(itertools.product(range(3), repeat=3)),
    Mixture(Swap(), Insert(), weights=[3, 1]): ORDERS,
}


def cost(items, table):
    total = 0.0
    for place in range(len(items)):
        total += table[place, items[place]]
    return total


def chance_of_fit(samples, states, temperature):
    """The p-value of the draws' histogram under the Boltzmann distribution."""
    weights = np.exp([-cost(state, TABLE) / temperature for state in states])
    counts = [np.all(samples.draws == state, axis=-1).sum() for state in states]
    return chisquare(counts, weights / weights.sum() * samples.series("energy").size).pvalue


@each_kind
def test_the_mean_energy_matches_enumeration_and_a_bias_would_be_caught(kind):
    energy = anneal.sample(ring, **kind, temperature=2, draws=3000, thin=N, rng=0).mean("energy")
    assert sigmas(energy, exact_mean(ring, STATES, 2)) < 4
    assert sigmas(energy, exact_mean(ring, STATES, 2.2)) > 4


@pytest.mark.parametrize("move", STOCK, ids=repr)
def test_each_stock_move_gives_the_boltzmann_distribution(move):
    states = STOCK[move]
    samples = anneal.sample(cost, x0=states[0], args=TABLE, move=move, thin=15, draws=400, rng=0)
    assert chance_of_fit(samples, states, 1) > 1e-3
    assert chance_of_fit(samples, states, 0.6) < 1e-3


def test_compiled_stock_moves_give_it_too_and_measure_as_python_does():
    def first(order):
        return order[0]

    samples = anneal.sample(
        jit(cost),
        x0=np.arange(4),
        args=TABLE,
        move=Mixture(Swap(), Insert(), Reverse()),
        observables={"plain": first, "jitted": jit(first)},
        thin=20,
        draws=20_000,
        rng=0,
    )
    assert chance_of_fit(samples, ORDERS, 1) > 1e-3
    assert chance_of_fit(samples, ORDERS, 1.1) < 1e-3
    assert np.array_equal(samples.series("plain"), samples.draws[..., 0])
    assert np.array_equal(samples.series("jitted"), samples.draws[..., 0])


def test_a_chain_that_accepts_everything_does_not_keep_its_parity():
    samples = anneal.sample(
        ring, **KINDS["jitted"], temperature=math.inf, thin=N, observables={"odd": np.prod}, rng=0
    )
    assert np.abs(samples.series("odd").mean(axis=1)).max() < 0.2


@pytest.mark.parametrize("honest", [True, False])
def test_a_lopsided_move_needs_its_hastings_ratio(honest):
    def move(place, rng):
        up = rng.random() < 0.7
        ratio = math.log(3 / 7 if up else 7 / 3)
        return Proposal((place + (1 if up else -1)) % 5, ratio if honest else 0.0)

    samples = anneal.sample(lambda place: place / 2, x0=0, move=move, draws=5000, rng=0)
    exact = exact_mean(lambda place: place / 2, range(5), 1)
    assert (sigmas(samples.mean("energy"), exact) < 4) == honest


@pytest.mark.parametrize("name", ["in place", "jitted"])
def test_tempering_matches_enumeration_at_each_rung(name):
    ladder = anneal.temper(ring, **KINDS[name], temperatures=[1, 2, 4], draws=1000, thin=N, rng=0)
    for samples in ladder:
        assert sigmas(samples.mean("energy"), exact_mean(ring, STATES, samples.temperature)) < 4


@each_kind
@pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")
def test_draws_do_not_depend_on_cuts(kind, monkeypatch):
    def run():
        return anneal.sample(ring, **kind, draws=300, warmup=50, thin=3, chains=2, rng=0)

    whole = run()
    assert np.array_equal(whole.series("energy"), np.apply_along_axis(ring, 2, whole.draws))
    monkeypatch.setattr(pacing, "GROWTH", 1)
    assert np.array_equal(run().draws, whole.draws)


@pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")
@pytest.mark.parametrize("form", [list, np.array])
def test_x0_is_one_start_or_one_for_each_chain(form):
    def first_draws(x0):
        move = anneal.moves.Exchange()
        keywords = {"args": TABLE, "chains": 4, "warmup": 0, "draws": 4, "rng": 0}
        return anneal.sample(cost, x0=x0, move=move, **keywords).draws[:, 0]

    several = [form([1] * ones + [0] * (4 - ones)) for ones in range(4)]
    assert first_draws(several).sum(axis=1).tolist() == [0, 1, 2, 3]
    assert np.sort(first_draws(form([3, 2, 1, 0]))).tolist() == [[0, 1, 2, 3]] * 4


def test_states_of_varying_length_and_a_log_density():
    def move(items, rng):
        return [*items, 0] if rng.random() < 0.5 else items[:-1]

    samples = anneal.sample(log_density=lambda s: -len(s), x0=[], move=move, draws=5000, rng=0)
    assert sigmas(samples.mean(len), 1 / (math.e - 1)) < 4


def test_a_named_tuple_of_arrays_is_drawn_and_measured():
    class Pair(NamedTuple):
        places: np.ndarray
        moves: np.ndarray

    class Shift(NamedTuple):
        width: float

        @jit
        def propose(self, pair, rng):
            which, shift = rng.integers(0, 2), rng.normal(0.0, self.width)
            return (which, shift), shift * (pair.places[which] + shift / 2), 0.0

        @jit
        def apply(self, pair, change):
            pair.places[change[0]] += change[1]
            pair.moves[0] += 1

    samples = anneal.sample(
        lambda pair: pair.places @ pair.places / 2,
        x0=Pair(np.zeros(2), np.zeros(1, np.int32)),
        move=Shift(2.0),
        temperature=3,
        observables={"scaled": lambda pair, temperature: pair.places[0] ** 2 / temperature},
        draws=2000,
        thin=5,
        rng=0,
    )
    assert sigmas(samples.mean("energy"), 3) < 4
    assert sigmas(samples.mean("scaled"), 1) < 4
    assert samples.draws[0, 0].moves < samples.draws[0, -1].moves
