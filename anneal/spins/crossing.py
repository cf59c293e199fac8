"""Combining the better parts of several states of a sparse model.

Where two states differ, the differing sites fall into clusters with no bond between them. Each
cluster can be taken from whichever state does better there, so the child is at least as good as
either parent. It gains most on flat graphs, where such clusters stay small.
"""

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached
from anneal.spins.graph import Adjacency, Graph
from anneal.spins.replicas import Words, sign

FLAT_DEGREE = 12  # the mean degree beyond which no graph is taken for flat

SAME, WAITING, TAKEN = range(3)


def is_flat(graph: Graph) -> bool:
    """Whether most sites lie in parts as wide as a plane: √(sites / 2) bonds across, or more."""
    if graph.edges > FLAT_DEGREE * graph.size:
        return False
    return 2 * _flat_sites(graph.adjacency, np.zeros((2, graph.size), np.uint32)) > graph.size


def cross(graph: Graph, bests: Words, lane: int, partners: Words, lanes: range) -> float:
    """Improve a `lane` of `bests` from `lanes` of `partners`; return the change in energy."""
    scratch = np.empty(graph.size, np.uint8), np.empty(graph.size + 1, np.uint32)
    return _cross(graph.adjacency, bests, lane, partners, lanes.start, lanes.stop, *scratch)


@cached
def _cross(
    graph: Adjacency,
    bests: Words,
    lane: int,
    partners: Words,
    first: int,
    last: int,
    marks: NDArray[np.uint8],
    members: NDArray[np.uint32],
) -> float:
    starts, neighbours, couplings, fields = graph
    size, own, one, change = len(bests), np.uint64(lane), np.uint64(1), 0.0
    for partner in range(first, last):
        differing = 0
        for site in range(size):
            marks[site] = (bests[site] >> own ^ partners[site] >> np.uint64(partner)) & one
            differing += marks[site]
        if 2 * differing > size:  # the partner's mirror image is closer
            for site in range(size):
                marks[site] ^= WAITING
        for seed in range(size):
            if marks[seed] != WAITING:
                continue
            marks[seed], members[0], count, done, delta = TAKEN, seed, one, np.uint64(0), 0.0
            while done < count:
                site, done = members[done], done + one
                field = fields[site]
                for k in range(starts[site], starts[site + one]):  # no branch to mispredict
                    other = members[count] = neighbours[k]
                    mark = marks[other]
                    field += couplings[k] * (sign(bests[other], own) * (mark == SAME))
                    marks[other] = mark + (mark == WAITING)
                    count += np.uint64(mark == WAITING)
                delta += 2 * sign(bests[site], own) * field
            if delta <= 0:
                change += delta
                for index in range(count):
                    bests[members[index]] ^= one << own
    return change


@cached
def _flat_sites(graph: Adjacency, scratch: NDArray[np.uint32]) -> int:
    """Search each connected part breadth first, and count the sites of those that are deep."""
    depths, queue = scratch[0], scratch[1]
    flat = 0
    for seed in range(len(depths)):
        if depths[seed]:
            continue
        depths[seed], queue[0], count, done = 1, seed, 1, 0
        while done < count:
            site, done = queue[done], done + 1
            for k in range(graph.starts[site], graph.starts[site + 1]):
                other = graph.neighbours[k]
                if not depths[other]:
                    depths[other], queue[count], count = depths[site] + 1, other, count + 1
        if 2 * np.int64(depths[queue[count - 1]]) ** 2 >= count:
            flat += count
    return flat
