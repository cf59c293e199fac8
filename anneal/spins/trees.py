"""Nested clusters of strongly bound spins, for models whose couplings have many scales.

There a single flip must break a strong bond to mend a weak one, and so never does. Joining spins
by their strongest bonds first gives a tree, whose every branch can be flipped as one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core import simd
from anneal.core.jit import cached, inline
from anneal.core.metropolis import metropolis_loop
from anneal.core.protocols import Ints
from anneal.spins.graph import Graph

FEWEST_SPINS = 32  # below which single flips and tabu search do as well
TREES = 16  # variety of clusters against the time to grow them
FAINT = 0.01  # of a site's strongest bond: a weaker one is not worth sorting
JITTER = 0.7  # the spread of the log of the factor by which each tree misjudges a bond


class Forest(NamedTuple):
    """Trees, one a row. Each lists its clusters with both parts of a cluster before the whole."""

    leaves: NDArray[np.uint32]
    """The sites, in an order that makes each cluster a range."""
    clusters: NDArray[np.uint32]
    """The first leaf, the end of the leaves, and the cluster's place on the stack."""


def dominance(graph: Graph) -> float:
    """The share of a typical site's spread that its strongest bond makes up; 0 in a tiny model."""
    bonded = graph.spread > 0
    if np.count_nonzero(bonded) < FEWEST_SPINS:
        return 0.0
    shares = np.sort(graph.strongest[bonded] / graph.spread[bonded])
    return float(shares[shares.size // 2])


def grow(graph: Graph, count: int) -> Forest:
    """Single-linkage trees on the strongest bonds, each jittered; the same every time."""
    size, (_, neighbours, couplings, _) = graph.size, graph.adjacency
    forest = Forest(
        np.empty((count, size), np.uint32), np.empty((count, 2 * size - 1, 3), np.uint32)
    )
    if not count:
        return forest
    sites, strengths = graph.sites(), np.abs(couplings)
    bonds = np.flatnonzero(strengths > FAINT * graph.strongest[sites])
    ends = np.stack([sites[bonds], neighbours[bonds]], axis=1)
    loose = np.stack([np.zeros(size, int), np.arange(size)], axis=1)  # joins whatever is left
    rng = np.random.default_rng(0)
    for leaves, clusters in zip(*forest, strict=True):
        order = np.argsort(-strengths[bonds] * rng.lognormal(0, JITTER, bonds.size))
        _join(np.concatenate([ends[order], loose]), leaves, clusters)
    return forest


@cached(allocates=True)
def _join(bonds: Ints, leaves: NDArray[np.uint32], clusters: NDArray[np.uint32]) -> None:
    """Kruskal's algorithm. Each cluster keeps a linked list of its parts that ends on itself."""
    nodes = np.empty((4, len(clusters)), np.int64)
    parents, heads, nexts, sizes = nodes[0], nodes[1], nodes[2], nodes[3]
    for node in range(len(clusters)):
        parents[node], heads[node], sizes[node] = node, node, 1
    whole = len(leaves)
    for bond in range(len(bonds)):
        large, small = _root(parents, bonds[bond, 0]), _root(parents, bonds[bond, 1])
        if large != small:
            if sizes[large] < sizes[small]:  # the larger first keeps the stack below log2(size)
                large, small = small, large
            parents[large] = parents[small] = whole
            heads[whole], nexts[large], nexts[small] = heads[large], heads[small], whole
            sizes[whole] = sizes[large] + sizes[small]
            whole += 1
    node, end, place = heads[-1], 0, -1
    for step in range(len(clusters)):
        if node < len(leaves):
            leaves[end], end, place = node, end + 1, place + 1
        else:
            place -= 1
        clusters[step, 0], clusters[step, 1], clusters[step, 2] = end - sizes[node], end, place
        node = nexts[node]


@inline
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def cluster_loop(lanes: int) -> Callable[..., int]:
    """The Metropolis loop over the clusters of a tree.

    Each place on the stack holds what a cluster's spins add to the local fields, times two. That
    of a whole is the sum of its parts', and prices its flip.
    """

    @inline
    def propose(tree: Any, state: Any, step: Any) -> Any:
        rows, leaves, clusters, stack = tree
        signs, fields, _, _ = state
        first, end, place = clusters[step, 0], clusters[step, 1], clusters[step, 2]
        own, site, width = stack[place], leaves[first], len(fields)
        for at in range(0, width, lanes):
            if end - first == 1:
                simd.store(own, at, simd.load(rows, site * width + at, lanes) * signs[site])
            else:
                simd.store(own, at, simd.load(own, at, lanes) + simd.load(own, width + at, lanes))
        twice = 0 * fields[0]
        for leaf in range(first, end):
            site = leaves[leaf]
            twice += signs[site] * (2 * fields[site] - own[site])
        return step, twice / 2, -0.0

    @inline
    def apply(tree: Any, state: Any, step: Any, delta: Any, accepted: bool) -> bool:
        _, leaves, clusters, stack = tree
        signs, fields, level, flips = state
        own = stack[clusters[step, 2]]
        for at in range(0, len(fields), lanes):
            reverse = simd.load(own, at, lanes) * -1
            simd.store(own, at, reverse)
            simd.store(fields, at, simd.load(fields, at, lanes) + reverse)
        for leaf in range(clusters[step, 0], clusters[step, 1]):
            signs[leaves[leaf]] *= -1
        level[0] += 2 * delta
        flips[0] += clusters[step, 1] - clusters[step, 0] == 1
        return False

    return metropolis_loop(propose, apply)
