"""A ring of spins with a field, and every kind of move for it."""

import itertools
import math
from typing import NamedTuple

import numpy as np

import anneal
from anneal import jit

N = 6
NEIGHBORS = np.array([[(i - 1) % N, (i + 1) % N] for i in range(N)], np.int32)
STRIPES = [1, -1] * (N // 2)
STATES = list(itertools.product([-1, 1], repeat=N))


def ring(spins):
    total = 0.0
    for site in range(len(spins)):
        total -= spins[site] * spins[site - 1]
    return total


def flip_one(spins, rng):
    new = list(spins)
    new[rng.integers(N)] *= -1
    return new


class PlainFlip:
    def propose(self, spins, rng):
        site = rng.integers(N)
        return site, 2.0 * spins[site] * (spins[site - 1] + spins[(site + 1) % N]), 0.0

    def apply(self, spins, site):
        spins[site] = -spins[site]


class SpinFlip(NamedTuple):
    neighbors: np.ndarray

    @jit
    def propose(self, spins, rng):
        site = rng.integers(spins.size)
        field = 0.0
        for other in self.neighbors[site]:
            field += spins[other]
        return site, 2.0 * spins[site] * field, 0.0

    @jit
    def apply(self, spins, site):
        spins[site] = -spins[site]


KINDS = {
    "function": {"x0": STRIPES, "move": flip_one},
    "in place": {"x0": STRIPES, "move": PlainFlip()},
    "jitted": {"x0": np.array(STRIPES), "move": SpinFlip(NEIGHBORS)},
    "mixed": {"x0": STRIPES, "move": anneal.moves.Mixture(flip_one, PlainFlip())},
}


def exact_mean(energy, states, temperature, observable=None):
    weights = [math.exp(-energy(state) / temperature) for state in states]
    return np.average([(observable or energy)(state) for state in states], weights=weights)


def sigmas(estimate, exact):
    return abs(estimate.value - exact) / estimate.error
