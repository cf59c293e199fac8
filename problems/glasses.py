"""Spin glasses: Ising models with random couplings."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import anneal
from problems.checks import whole

Disorder = Literal["binary", "gaussian"]
MAX_DENSE_SPINS = 20_000


def spin_glass(
    shape: int | Sequence[int],
    *,
    disorder: Disorder = "binary",
    field: float = 0.0,
    periodic: bool = True,
    rng: int | Generator | None = None,
) -> anneal.Ising:
    """The Edwards-Anderson model: a lattice whose bonds are ±1, or standard normal.

    Spins are in C order, so ``state.reshape(shape)`` is the picture. Each pair of neighbours has
    one bond, on a periodic side of 2 as well.
    """
    couplings = anneal.Ising.lattice(shape, periodic=periodic).bonds.pairs.copy()
    couplings.data = _draw(disorder, couplings.nnz, rng)
    return anneal.Ising(couplings, field)


def sherrington_kirkpatrick(
    n: int, *, disorder: Disorder = "gaussian", rng: int | Generator | None = None
) -> anneal.Ising:
    """`n` spins, all coupled, with variance 1 / `n`. For large `n` the transition is at T = 1."""
    n = whole("n", n, maximum=MAX_DENSE_SPINS)
    couplings = np.zeros((n, n))
    couplings[np.triu_indices(n, 1)] = _draw(disorder, n * (n - 1) // 2, rng) / np.sqrt(n)
    return anneal.Ising(couplings)


def _draw(disorder: Disorder, count: int, seed: int | Generator | None) -> NDArray[np.float64]:
    rng = np.random.default_rng(seed)
    if disorder == "binary":
        return rng.choice(np.array([-1.0, 1.0]), count)
    if disorder == "gaussian":
        return rng.standard_normal(count)
    raise ValueError(f"disorder must be 'binary' or 'gaussian', got {disorder!r}.")
