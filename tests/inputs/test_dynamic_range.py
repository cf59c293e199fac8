"""A huge term that forbids some states does not hide the differences among the others."""

import itertools

import numpy as np
import pytest

import anneal

ORDERS = np.array([(0, *tail) for tail in itertools.permutations(range(1, 8))])
BITS = np.array(list(itertools.product((0, 1), repeat=12)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("huge", [1e16, 1e30, np.inf])
def test_tour_with_huge_distances_is_optimal(huge, seed):
    rng = np.random.default_rng(seed)
    distances = rng.random((8, 8))
    distances[rng.random((8, 8)) < 0.3] = huge
    expected = distances[np.roll(ORDERS, 1, 1), ORDERS].sum(1).min()
    assert anneal.minimize(anneal.Tour(distances=distances), rng=0).fun == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("huge", [1e18, 1e30])
def test_qubo_with_a_huge_entry_is_optimal(huge, seed):
    matrix = np.random.default_rng(seed).normal(size=(12, 12))
    matrix[0, 1] = huge
    expected = np.einsum("ai,ij,aj->a", BITS, matrix, BITS).min()
    assert anneal.minimize(anneal.Qubo(matrix), rng=0).fun == pytest.approx(expected)


def test_sampling_is_rejected_where_round_off_hides_terms():
    with pytest.raises(ValueError, match="round-off"):
        anneal.sample(anneal.Qubo([[-1, 1e18], [0, -2]]), rng=0)
