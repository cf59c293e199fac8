"""Vectors of eight 64-bit words: 512 sites, and one AVX-512 register."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from anneal.core import simd
from anneal.core.jit import inline

Bits = NDArray[np.uint64]

WIDTH = 8
ONES = np.uint64(2**64 - 1)


def blank(*shape: int) -> Bits:
    """Words of zeros that start on a cache line."""
    return simd.aligned(shape, np.uint64)  # type: ignore[no-any-return]


@inline
def load(words: Bits, index: Any) -> Any:
    """The vector ``words.flat[index : index + WIDTH]``."""
    return simd.load(words, index, WIDTH)


@inline
def repeated(word: Any) -> Any:
    """The vector with `word` in every lane."""
    return simd.full(WIDTH, np.uint64(word))


def _slide(_: Any, low: Any, high: Any, first: Any) -> Any:
    """The vector from lane `first` on, a constant, of the two vectors joined."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = range(first.literal_value, first.literal_value + WIDTH)
        return builder.shuffle_vector(*values[:2], ir.VectorType(ir.IntType(32), WIDTH)([*lanes]))

    return low(low, high, first), code


slide = intrinsic(prefer_literal=True)(_slide)
