"""A tour as arrays, and the one way in which it changes: cut in three, and turn some parts."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import inline
from anneal.core.protocols import Floats, Ints
from anneal.tours.geometry import Geometry, distance

FIRST, SECOND, THIRD = 1, 2, 4
"""The parts of a change, as bits."""

Change = tuple[Any, Any, Any, Any, int]
"""``(origin, way, u, v, turned)``. Counting places from `origin` in the direction `way` (±1), the
parts are [0, u), [u, v) and [v, n). Each part in `turned` is reversed where it lies. One turned
part is 2-opt; all three are two parts changing places, since a tour read backwards is the same."""


class Route(NamedTuple):
    """The city at each place, the place of each city, and the distance on from each place."""

    order: NDArray[np.uint32]
    place: NDArray[np.uint32]
    legs: Floats
    mates: NDArray[np.uint32]
    """(side, city): the two cities beside each. If the tour has a direction: next, and previous."""
    ties: Floats
    """The distances to those."""

    @classmethod
    def of(cls, geometry: Geometry, order: Ints) -> Route:
        """The route that visits the cities in this `order`."""
        place, legs = np.argsort(order), geometry.legs(order)
        mates = np.array([order[(place + 1) % len(order)], order[place - 1]], np.uint32)
        ties = np.array([legs[place], legs[place - 1]])
        return cls(order.astype(np.uint32), place.astype(np.uint32), legs, mates, ties)


@inline
def wrap(place: Any, n: int) -> Any:
    """`place` modulo `n`, from between −n and 2n; unsigned, which makes a cheaper index."""
    place = place + n if place < 0 else place
    return np.uint64(place - n if place >= n else place)


@inline
def span(change: Change, n: int) -> Any:
    """How many cities `change` moves: all but its longest part."""
    _, _, u, v, _ = change
    return n - max(u, v - u, n - v)


@inline
def make(geometry: Geometry, route: Route, change: Change) -> None:
    """Make `change`. The longest part stays where it is, and keeps its direction."""
    origin, way, u, v, turned = change
    n = route.order.size
    a, b, c = u, v - u, n - v
    turn_a, turn_b, turn_c = turned & FIRST, turned & SECOND, turned & THIRD
    start = origin
    if way < 0:
        start, a, c, turn_a, turn_c = origin + 1, c, a, turn_c, turn_a
    while c < max(a, b):
        start, a, b, c, turn_a, turn_b, turn_c = start + a, b, c, a, turn_b, turn_c, turn_a
    start = np.int64(wrap(start, n))
    # Turning the longest part is the same as turning all the rest as one.
    for part in range(3):
        if turn_a if part == 0 else turn_b if part == 1 else turn_c:
            length = a if part == 0 else b if part == 1 else a + b
            _reverse(route, start + a if part == 1 else start, length)
    order, _, legs, mates, ties = route
    cuts = start, start + a + b, start + (b if turn_c else a)
    for cut in cuts:
        before = wrap(cut - 1, n)
        legs[before] = distance(geometry, order[before], order[wrap(cut, n)])
    for end in range(6):
        here = np.int64(wrap(cuts[end // 2] - end % 2, n))
        city, before = order[here], wrap(here - 1, n)
        mates[0, city], mates[1, city] = order[wrap(here + 1, n)], order[before]
        ties[0, city], ties[1, city] = legs[here], legs[before]


@inline
def _reverse(route: Route, first: Any, length: int) -> None:
    order, place, legs, _, _ = route
    n = order.size
    left, right = wrap(first, n), wrap(first + length - 1, n)
    one, last = np.uint64(1), np.uint64(n - 1)
    for _ in range(length // 2):
        inner = right - one if right else last
        a, b = order[left], order[right]
        order[left], order[right] = b, a
        place[b], place[a] = left, right
        legs[left], legs[inner] = legs[inner], legs[left]
        left, right = left + one if left < last else np.uint64(0), inner
