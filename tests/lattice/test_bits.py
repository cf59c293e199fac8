"""The pieces of the packed kernel, each against a naive twin."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import anneal
from anneal.core.jit import cached
from anneal.spins.lattice import coins, flood
from anneal.spins.lattice.packing import Packing
from anneal.spins.lattice.words import blank

shapes = st.lists(st.sampled_from([1, 2, 3, 8, 9, 17, 64, 65, 130]), min_size=1, max_size=4)
shapes = shapes.filter(lambda shape: math.prod(shape) < 20_000).map(tuple)


def random_spins(shape, seed):
    return np.random.default_rng(seed).choice(np.int8([-1, 1]), (2, math.prod(shape)))


@given(shapes, st.booleans())
def test_packing_loses_nothing(shape, periodic):
    packing, spins = Packing(shape, periodic), random_spins(shape, 0)
    assert np.array_equal(packing.unpack(packing.pack(spins)), spins)


@given(shapes, st.booleans())
def test_colours_cover_the_lattice_and_hold_no_bond(shape, periodic):
    packing = Packing(shape, periodic)
    members = packing.unpack(packing.grid().colours) > 0
    assert (members.sum(axis=0) == 1).all()
    heads, tails = anneal.Ising.lattice(shape, periodic=periodic).bonds.pairs.nonzero()
    assert not (members[:, heads] & members[:, tails]).any()


@given(shapes, st.booleans(), st.sampled_from([1.0, -0.5]), st.sampled_from([0.0, 0.25]))
@pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")
def test_measurements_are_those_of_the_states(shape, periodic, coupling, field):
    model = anneal.Ising.lattice(shape, coupling, field, periodic)
    for move in None, "wolff":
        samples = anneal.sample(
            model, temperature=2, move=move, draws=2, warmup=1, chains=1, keep_draws=True, rng=0
        )
        for name, observable in {"energy": model.energy, **model.observables}.items():
            assert samples.series(name) == pytest.approx(samples.series(observable))


@given(st.floats(0, 1))
def test_a_coin_has_exactly_its_probability(probability):
    (toggles,), (rate,), (value,) = coins.mint([probability])
    chance = 0.0
    for toggle in toggles[:-1]:
        chance = (1 - chance if toggle else chance) / 2
    chance = 1 - chance if toggles[-1] else chance
    chance += (bool(value) - chance) * -math.expm1(-rate)
    assert chance == pytest.approx(probability, rel=1e-12, abs=1e-300)
    assert rate < 0.002


@cached
def toss(minted, stream, faces):
    coins.toss(minted, stream, faces)


def test_tosses_resolve_what_lies_beyond_the_fair_bits():
    chances = np.array([0, 1e-4, 0.1004, 0.2499, 0.9996, 1])
    faces = blank(chances.size, 2**20)
    toss(coins.mint(chances), coins.new_streams(np.random.default_rng(0), 1)[0], faces)
    tosses = 64 * faces.shape[1]
    rates = np.bitwise_count(faces).sum(axis=1) / tosses
    errors = 4 * np.sqrt(chances * (1 - chances) / tosses)
    assert (abs(rates - chances) <= errors).all()
    assert (abs(rates - np.floor(chances * 1024) / 1024) > errors)[1:-1].all()


@cached
def spread(grid, scratch):
    flood._spread(grid, scratch, 1)


@given(shapes, st.booleans(), st.sampled_from([0.3, 0.55, 0.97]))
def test_a_flood_fills_the_connected_component(shape, periodic, density):
    packing, rng = Packing(shape, periodic), np.random.default_rng(0)
    grid, sites = packing.grid(), np.arange(math.prod(shape)).reshape(packing.shape)
    scratch = blank(flood.FLOOD_ROWS + len(packing.order), packing.words)
    graph = sparse.csr_array((sites.size, sites.size))
    for row, axis in enumerate(packing.order):
        bonds = packing.pack(np.int8(rng.random(sites.size) < density))[0] & grid.bonded[row]
        scratch[flood.FLOOD_ROWS + row] = bonds
        held = packing.unpack(bonds) > 0
        ends = sites.ravel()[held], np.roll(sites, -1, axis).ravel()[held]
        graph += sparse.csr_array((np.ones(held.sum()), ends), shape=graph.shape)
    scratch[0, 0] = 1
    spread(grid, scratch)
    _, labels = sparse.csgraph.connected_components(graph, directed=False)
    assert np.array_equal(packing.unpack(scratch[0]) > 0, labels == labels[0])
