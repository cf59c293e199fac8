"""The ordered state of a model whose couplings are not frustrated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached
from anneal.spins.graph import Adjacency, Graph


def find_satisfying_signs(graph: Graph) -> NDArray[np.int8] | None:
    """Spins that satisfy every bond, each component's first one up; None if there are none."""
    if graph.adjacency.couplings.min(initial=0.0) >= 0:
        return np.ones(graph.size, np.int8)
    signs = np.zeros(graph.size, np.int8)
    return (
        signs if _propagate_signs(graph.adjacency, signs, np.empty(graph.size, np.uint32)) else None
    )


@cached
def _propagate_signs(adjacency: Adjacency, signs: NDArray[Any], queue: NDArray[Any]) -> bool:
    """Fill in `signs` by breadth-first search; return False at the first unsatisfiable bond."""
    starts, neighbours, couplings, _ = adjacency
    head = tail = 0
    for root in range(len(signs)):
        if not signs[root]:
            signs[root], queue[tail] = 1, root
            tail += 1
        while head < tail:
            site = queue[head]
            head += 1
            for k in range(starts[site], starts[site + 1]):
                other, sign = neighbours[k], signs[site] * np.int8(np.sign(couplings[k]))
                if signs[other] * sign < 0:
                    return False
                if sign and not signs[other]:
                    signs[other], queue[tail] = sign, other
                    tail += 1
    return True
