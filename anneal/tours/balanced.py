"""The move that samples tours. It picks its cuts uniformly, and so keeps detailed balance."""

from typing import Any, NamedTuple

from numpy.random import Generator

from anneal.core.jit import inline, jit
from anneal.core.protocols import Ints
from anneal.tours.geometry import Geometry, distance

Cuts = tuple[Any, Any, Any]
SEGMENT = 3  # the most cities that an insertion moves


class BalancedMove(NamedTuple):
    """2-opt if distances are symmetric, or the insertion of a short segment. Place 0 stays."""

    geometry: Geometry
    symmetric: bool

    @jit(cache=True)
    def propose(self, order: Ints, rng: Generator) -> tuple[Cuts, float, float]:
        """Cuts (i, j, k): ``order[i:j]`` swaps with ``order[j:k]``; if j = k, it is reversed."""
        n, geometry = order.size, self.geometry
        first, second = rng.integers(1, n + 1), rng.integers(1, n + 1)
        i, k = min(first, second), max(first, second)
        j = k
        if not (self.symmetric and rng.integers(2)):
            length = 1 + rng.integers(SEGMENT)
            j = i + length if first < second else k - length
            if length >= k - i:
                return (i, i, i), 0.0, 0.0
        if i == k:
            return (i, i, i), 0.0, 0.0
        a, b, e, f = order[i - 1], order[i], order[k - 1], order[k % n]
        old = distance(geometry, a, b) + distance(geometry, e, f)
        if j == k:
            return (i, j, k), distance(geometry, a, e) + distance(geometry, b, f) - old, 0.0
        c, d = order[j - 1], order[j]
        new = distance(geometry, a, d) + distance(geometry, e, b) + distance(geometry, c, f)
        return (i, j, k), new - old - distance(geometry, c, d), 0.0

    @jit(cache=True)
    def apply(self, order: Ints, cuts: Cuts) -> None:
        """Make the change."""
        i, j, k = cuts
        if j < k:
            _reverse(order, i, j)
            _reverse(order, j, k)
        _reverse(order, i, k)


@inline
def _reverse(order: Ints, first: int, end: int) -> None:
    for offset in range((end - first) // 2):
        left, right = first + offset, end - 1 - offset
        order[left], order[right] = order[right], order[left]
