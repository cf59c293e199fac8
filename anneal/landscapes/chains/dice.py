"""Random numbers that are a function of a chain's key and its step.

With no stream to carry, a step can be drawn ahead of time, and it makes no difference where a
stage is cut. `dice` is any record with the unsigned fields ``key`` and ``counter``.
"""

import math
from typing import Any

import numpy as np

from anneal.core.jit import inline
from anneal.core.noise import random_bits
from anneal.core.protocols import Floats


@inline
def seek(dice: Any, step: int) -> None:
    """Go to the numbers of `step`."""
    dice.counter = random_bits(dice.key, np.uint64(step))


@inline
def uniform(dice: Any) -> Any:
    """Uniform in (0, 1), and symmetric about ½."""
    dice.counter += np.uint64(1)
    return (np.int64(random_bits(dice.key, dice.counter) >> np.uint64(12)) + 0.5) * 2.0**-52


@inline
def centred(dice: Any) -> Any:
    """Uniform in (−1, 1)."""
    return 2 * uniform(dice) - 1


@inline
def _normal_pair(dice: Any) -> tuple[float, float]:
    """Marsaglia's polar method."""
    while True:
        a, b = centred(dice), centred(dice)
        square = a * a + b * b
        if square < 1:
            factor = math.sqrt(-2 * math.log(square) / square)
            return a * factor, b * factor


@inline
def fill_normal(dice: Any, out: Floats) -> None:
    """Standard normal numbers."""
    for i in range(0, len(out), 2):
        out[min(i + 1, len(out) - 1)], out[i] = _normal_pair(dice)


@inline
def chi_square(dice: Any, degrees: float) -> float:
    """χ², by Marsaglia and Tsang's method, which takes fewer than 2 `degrees` from 2 more."""
    shrink = uniform(dice) ** (2 / degrees) if degrees < 2 else 1.0
    d = degrees / 2 + (degrees < 2) - 1 / 3
    while True:
        z = _normal_pair(dice)[0]
        root = 1 + z / math.sqrt(9 * d)
        v = root * root * root
        if v > 0 and math.log(uniform(dice)) < z * z / 2 + d * (1 - v + math.log(v)):
            return 2 * d * v * shrink
