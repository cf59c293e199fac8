"""Random bits that are one with a given probability, exactly, 512 at a time.

Ten fair bits decide each bit to within 2⁻¹⁰. What is left of the probability is rare, and is added
by jumping from one affected bit to the next.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from anneal.core.jit import inline
from anneal.core.noise import random_bits
from anneal.core.protocols import Floats
from anneal.core.simd import store
from anneal.spins.lattice.words import ONES, WIDTH, Bits, load, repeated

DIGITS = 10  # fair bits for each biased one: vector work against the number of jumps
_KEY, _COUNTER = 4 * WIDTH, 4 * WIDTH + 1  # a stream's scalar generator, after its vector one


class Coins(NamedTuple):
    """Probabilities, in the form that `toss` takes them."""

    toggles: Bits
    """(coin, DIGITS + 1): the Gray code of the rounded probability, each digit filling a word."""
    rates: Floats
    """How often a bit is overwritten, as a Poisson rate."""
    values: Bits
    """What it is overwritten with, filling a word."""


def mint(probabilities: Sequence[float]) -> Coins:
    """Coins that show one with these probabilities."""
    toggles, rates, values = zip(*map(_split, probabilities), strict=True)
    return Coins(
        np.array(toggles, np.uint64) * ONES, np.array(rates), np.array(values, np.uint64) * ONES
    )


def _split(probability: float) -> tuple[list[int], float, bool]:
    """Round a probability down and set more bits, or up and clear some, whichever is rarer."""
    inverted = probability > 0.5
    scaled = min(probability, 1 - probability) * 2**DIGITS
    below = math.floor(scaled)
    setting = (scaled - below) / (2**DIGITS - below)
    clearing = (below + 1 - scaled) / (below + 1)
    rounded = below + (clearing < setting)
    gray = rounded ^ (rounded << 1) ^ (inverted << DIGITS)
    toggles = [gray >> digit & 1 for digit in range(DIGITS + 1)]
    return toggles, -math.log1p(-min(setting, clearing)), (clearing < setting) == inverted


def new_streams(rng: Generator, count: int) -> Bits:
    """For each of `count` chains, the states of eight xoshiro256++ generators and a scalar one."""
    return rng.integers(2**64, size=(count, _COUNTER + 1), dtype=np.uint64)


@inline
def _next(state: Any) -> Any:
    """One step of xoshiro256++ in each lane."""
    a, b, c, d = state
    output = a + d
    output = ((output << 23) | (output >> 41)) + a
    c ^= a
    d ^= b
    return output, (a ^ d, b ^ c, c ^ (b << 17), (d << 45) | (d >> 19))


@inline
def _next_five(state: Any) -> Any:
    a, state = _next(state)
    b, state = _next(state)
    c, state = _next(state)
    d, state = _next(state)
    e, state = _next(state)
    return (a, b, c, d, e), state


@inline
def uniform(stream: Bits) -> Any:
    """A number from [0, 1)."""
    stream[_COUNTER] += np.uint64(1)
    return np.int64(random_bits(stream[_KEY], stream[_COUNTER]) >> 11) * 2.0**-53


@inline
def _exponential(stream: Bits) -> float:
    return -math.log(1.0 - uniform(stream))


@inline
def toss(coins: Coins, stream: Bits, faces: Bits) -> None:
    """Fill row c of `faces` with tosses of coin c.

    Bits in different places are independent. The rows share their fair bits, so only one row may
    be read in each place.
    """
    state = load(stream, 0), load(stream, WIDTH), load(stream, 2 * WIDTH), load(stream, 3 * WIDTH)
    for index in range(0, faces.shape[1], WIDTH):
        low, state = _next_five(state)
        high, state = _next_five(state)
        fair = low + high
        for coin in range(coins.rates.size):
            # A fair bit halves the probability, and a toggle takes it from one.
            toggles, face = coins.toggles[coin], repeated(0)
            for digit in range(DIGITS):
                face = (face ^ toggles[digit]) & fair[digit]
            store(faces[coin], index, face ^ toggles[DIGITS])
    for part in range(4):
        store(stream, part * WIDTH, state[part])
    _add_remainders(coins, stream, faces)


@inline
def _add_remainders(coins: Coins, stream: Bits, faces: Bits) -> None:
    bits = 64 * faces.shape[1]
    wait = _exponential(stream)
    for coin in range(coins.rates.size):
        rate = coins.rates[coin]
        while wait < rate * bits:
            place = np.uint64(min(int(wait / rate), bits - 1))
            bit = np.uint64(1) << (place & np.uint64(63))
            faces[coin, place >> 6] = faces[coin, place >> 6] & ~bit | coins.values[coin] & bit
            wait += _exponential(stream)
        wait -= rate * bits
