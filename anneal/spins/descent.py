"""Single flips of single states, in float64."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats
from anneal.spins.graph import Adjacency, Graph

MAX_SWEEPS = 64  # of a descent, which round-off could otherwise keep going for ever
TIE = 1e-9  # of a site's scale: a change in energy that is only round-off
FLOOD = 16  # states visited for each one wanted: reaching other valleys against time
SMALL = 20_000  # sites and bonds up to which replicas tend to agree, and a flood is cheap

Up = NDArray[np.int8]


def quench(graph: Graph) -> tuple[Bools, Floats]:
    """The local minimum below all spins down: which are up, and what flipping each would cost."""
    spins, fields = np.full(graph.size, -1.0), graph.adjacency.fields - graph.totals
    _descend(graph.adjacency, spins, fields, TIE * graph.spread)
    return spins > 0, 2 * spins * fields


def flip_costs(graph: Graph, up: Up) -> Floats:
    """The change in energy from flipping each spin of a state."""
    _, neighbours, couplings, fields = graph.adjacency
    spins = 2.0 * up - 1
    pulls = couplings * spins[neighbours]
    return np.asarray(2 * spins * (fields + np.bincount(graph.sites(), pulls, graph.size)))


def lowest_around(graph: Graph, found: list[tuple[Up, float]], count: int) -> list[Up]:
    """The `count` lowest distinct states that a flood of single flips from `found` reaches."""
    visits = count * (FLOOD if graph.size + graph.edges < SMALL else 1)
    seen: dict[bytes, tuple[Up, float]] = {}
    heap: list[Any] = sorted((energy, order, -1, up) for order, (up, energy) in enumerate(found))
    while heap and len(seen) < visits:
        energy, _, site, up = heapq.heappop(heap)
        if site >= 0:
            up = up.copy()
            up[site] ^= 1
        if up.tobytes() not in seen:
            seen[up.tobytes()] = up, energy
            costs = flip_costs(graph, up)
            for site in np.argsort(costs)[: count + FLOOD].tolist():
                heapq.heappush(heap, (energy + costs[site], len(found) + len(seen), site, up))
    return [up for up, _ in sorted(seen.values(), key=lambda pair: pair[1])[:count]]


@cached
def _descend(graph: Adjacency, spins: Floats, fields: Floats, ties: Floats) -> None:
    starts, neighbours, couplings, _ = graph
    for _sweep in range(MAX_SWEEPS):
        settled = True
        for site in range(len(spins)):
            if spins[site] * fields[site] < -ties[site]:
                spins[site], settled = -spins[site], False
                for k in range(starts[site], starts[site + 1]):
                    fields[neighbours[k]] += 2 * spins[site] * couplings[k]
        if settled:
            break
