"""A first tour: take the shortest edges that still leave a tour possible."""

import numpy as np

from anneal.core.jit import cached
from anneal.core.protocols import Ints
from anneal.tours.geometry import Geometry

CANDIDATES = 5  # for each loose end in a round: true greed against time
ROUNDS = 24  # ties can stall the rounds; what is then left is joined as it comes


def greedy_tour(geometry: Geometry, symmetric: bool) -> Ints:
    """The cities in the order of the tour."""
    count = len(geometry.table)
    links, far_end = np.full((count, 2), -1), np.arange(count)
    for _ in range(ROUNDS):
        free = links < 0
        if np.count_nonzero(free) == 2:
            break
        tails = np.flatnonzero(free.any(axis=1) if symmetric else free[:, 0])
        heads = tails if symmetric else np.flatnonzero(free[:, 1])
        near = geometry.nearest(tails, heads, min(CANDIDATES, len(heads)))
        origins, destinations = np.repeat(tails, near.shape[1]), near.ravel()
        ranks = np.argsort(geometry.between(origins, destinations), kind="stable")
        _join(origins[ranks], destinations[ranks], links, far_end, symmetric)
    order = np.empty(count, np.int64)
    _follow(links, symmetric, order)
    return order


@cached
def _join(origins: Ints, destinations: Ints, links: Ints, far_end: Ints, symmetric: bool) -> None:
    """Link paths end to end. If they have a direction, a city's links are (next, previous)."""
    for edge in range(len(origins)):
        a, b = origins[edge], destinations[edge]
        out = 1 if symmetric and links[a, 0] >= 0 else 0
        into = 0 if symmetric and links[b, 1] >= 0 else 1
        if a != b and far_end[a] != b and links[a, out] < 0 and links[b, into] < 0:
            links[a, out], links[b, into] = b, a
            first, last = far_end[a], far_end[b]
            far_end[first], far_end[last] = last, first


@cached
def _follow(links: Ints, symmetric: bool, order: Ints) -> None:
    """List the paths one after another, using up `links`."""
    listed, done = 0, len(links)
    for first in range(len(links)):
        city, previous = first, -1
        if not (links[first, 1] < 0 or (symmetric and links[first, 0] < 0)):
            continue
        while city >= 0:
            order[listed] = city
            listed += 1
            following = links[city, 1] if links[city, 0] == previous else links[city, 0]
            links[city, 0] = links[city, 1] = done
            city, previous = following, city
