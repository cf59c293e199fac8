"""Noise for the acceptance rule, made sixteen values at a time.

Value number k of a stream depends only on the stream's key and on k, so a run needs no generator
state, and is the same however it is cut into calls. The bits are those of SplitMix64.
"""

import math
from typing import Any

import numpy as np

from anneal.core.jit import inline
from anneal.core.simd import convert, full, load, view, where

WIDTH = 16
"""The values in one vector of noise."""

EXPONENTIAL = 0
"""Exp(1), which gives the Metropolis rule."""
LAZY = 1
"""Exp(1), but −inf one time in 16. Rejecting that share of all moves, in each lane on its own,
makes sweeps in a fixed order ergodic."""
LOGISTIC = 2
"""ln(u / (1 − u)), which accepts with probability 1 / (1 + exp(delta / T)): the heat bath."""
DOWNHILL = 3
"""−1, which at a T close to zero accepts only moves that lower the energy."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_HALF = WIDTH // 2  # each 64 bits give two values
_OFFSETS = np.arange(_HALF, dtype=np.uint64) * _GOLDEN
_LN2 = math.log(2)
_SKIPPED = math.log(16 / 15)
_ROOT_HALF = 0x3F3504F3  # the bits of √½ as a float32
# −ln(1 + z) / z for 1 + z between √½ and √2, as a Chebyshev fit, highest power first.
_SERIES = (-0.11931054, 0.18680751, -0.20491760, 0.24908289, -0.33314674, 0.50001145, -1.00000096)


@inline
def random_bits(key: Any, index: Any) -> Any:
    """64 bits for an unsigned `index`; or, from a vector of keys, a vector of them."""
    z = key + index * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _MIX[0]
    z = (z ^ (z >> np.uint64(27))) * _MIX[1]
    return z ^ (z >> np.uint64(31))


@inline
def noise(kind: int, key: Any, index: int) -> Any:
    """Vector number `index` of the stream `key`, as float32 of one of the kinds above."""
    bits = random_bits(load(_OFFSETS, 0, _HALF) + key, np.uint64(index * _HALF))
    odd = view(view(bits, np.uint32) >> 1, np.int32) | 1
    values = _minus_log(odd)
    if kind == LAZY:  # Exp(1) has no memory: beyond any point, it is Exp(1) again
        return where(values > _SKIPPED, values - _SKIPPED, -np.inf)
    if kind == LOGISTIC:
        return values - _minus_log(odd ^ 0x7FFFFFFE)
    if kind == DOWNHILL:
        return full(WIDTH, np.float32(-1))
    return max(values, 0)


@inline
def _minus_log(integers: Any) -> Any:
    """−ln(integers / 2³¹), by splitting off the exponent and summing a series for the rest."""
    shifted = view(convert(integers, np.float32), np.int32) + -_ROOT_HALF
    z = view((shifted & 0x7FFFFF) + _ROOT_HALF, np.float32) - 1
    a, b, c, d, e, f, g = _SERIES
    series = (((((a * z + b) * z + c) * z + d) * z + e) * z + f) * z + g
    return (31 - convert(shifted >> 23, np.float32)) * _LN2 + z * series
