"""Placing the temperatures of a ladder between two ends, so that all pairs swap equally often."""

import math

import numpy as np
from scipy import special

from anneal.core.protocols import Floats, Ints

GAP = 1.0  # Δβ·σ(E) between automatic rungs, at which 48% of swaps succeed: cost against flow
MIN_GAP = 1e-3  # keeps rungs apart where the energy does not depend on the temperature


def even(first: float, last: float, count: int) -> Floats:
    """A first guess: geometric, which is right where the heat capacity is constant."""
    return respaced(np.array([first, last]), np.ones(1), count)


def gaps(swapped: Ints, tried: Ints) -> Floats:
    """Δβ·σ(E) for each pair, from the rate erfc(Δβ·σ / 2) that Gaussian energies would have."""
    lengths: Floats = 2 * special.erfcinv((swapped + 0.5) / (tried + 1)) + MIN_GAP
    return lengths


def needed(gaps: Floats) -> int:
    """How many rungs span these `gaps`."""
    return math.ceil(float(gaps.sum()) / GAP) + 1


def respaced(temperatures: Floats, gaps: Floats, count: int) -> Floats:
    """`count` temperatures with the same ends, and equal shares of the `gaps` between them."""
    betas = 1 / temperatures
    shift = betas.max() / 4 if betas.min() == 0 else 0.0  # gives T = ∞ a logarithm
    distance = np.cumsum([0.0, *gaps])
    places = np.linspace(0, distance[-1], count)[1:-1]
    inner = 1 / (np.exp(np.interp(places, distance, np.log(betas + shift))) - shift)
    return np.concatenate([temperatures[:1], inner, temperatures[-1:]])
