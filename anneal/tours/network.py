"""The cities as the search sees them: renumbered for the cache, each with its neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.protocols import Floats, Ints
from anneal.tours.geometry import GEO, GREAT_CIRCLE, MATRIX, Geometry
from anneal.tours.greedy import greedy_tour

TABULATED = (
    1500  # cities on a globe whose distances are worked out once: trigonometry against cache
)
MERGED = 12  # from this many cities on, repeated points count as one


class Network(NamedTuple):
    """Cities numbered along a greedy tour, so that those close in number are close in space."""

    geometry: Geometry
    symmetric: bool
    near: NDArray[np.uint32]
    """(side, rank, city): the nearest cities to go to; if asymmetric, also to come from."""
    reach: Floats
    """The distances to those."""


def survey(geometry: Geometry, symmetric: bool, neighbors: int) -> tuple[Network, Ints]:
    """The network, and each city's number in it.

    Repeated points share a number, or they would fill each other's lists of neighbours.
    """
    numbers = np.arange(len(geometry.table))
    if geometry.metric != MATRIX and len(numbers) >= MERGED:
        rows = geometry.table.view(f"V{geometry.table[0].nbytes}").ravel()
        _, firsts, numbers = np.unique(rows, return_index=True, return_inverse=True)
        geometry = geometry.only(firsts)
    order = greedy_tour(geometry, symmetric)
    geometry, cities = geometry.only(order), np.arange(len(order))
    sides = [geometry] if symmetric else [geometry, Geometry(MATRIX, geometry.table.T)]
    near, reach = zip(*(_neighbors(side, cities, neighbors) for side in sides), strict=True)
    if geometry.metric in (GEO, GREAT_CIRCLE) and len(cities) <= TABULATED:
        geometry = Geometry(MATRIX, geometry.between(cities[:, None], cities))
    network = Network(
        geometry, symmetric, np.array(near, np.uint32, order="C"), np.array(reach, order="C")
    )
    return network, np.argsort(order)[numbers]


def _neighbors(geometry: Geometry, cities: Ints, count: int) -> tuple[Ints, Floats]:
    near = geometry.nearest(cities, cities, min(count + 1, len(cities)))
    reach = geometry.between(cities[:, None], near)
    others = np.where(near == cities[:, None], np.inf, reach)
    ranks = np.argsort(others, kind="stable")[:, : max(near.shape[1] - 1, 1)]
    return np.take_along_axis(near, ranks, 1).T, np.take_along_axis(reach, ranks, 1).T
