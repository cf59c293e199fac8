"""Sweeps of a single replica of a sparse model, with its local fields cached.

Lanes sum a site's neighbours at every step, for many replicas at once. One replica does better to
visit them only after a flip.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core import simd
from anneal.core.jit import cached, inline
from anneal.core.noise import WIDTH, noise, random_bits
from anneal.core.protocols import Floats
from anneal.spins.annealing import CoolingSpins
from anneal.spins.graph import Adjacency, Graph
from anneal.spins.replicas import Words, pack_lane, sign
from anneal.spins.rows import spin_loop


def to_bonds(graph: Graph) -> Adjacency:
    """What a flip adds to its neighbours' fields, and the fields when all spins are down.

    They count whole units, so the fields are the same whenever they are summed afresh.
    """
    assert graph.whole
    couplings = 2 * graph.counted(graph.adjacency.couplings)
    return graph.adjacency._replace(couplings=couplings, fields=graph.bottom(np.float64))


def cool(bonds: Adjacency, batch: CoolingSpins, first: int, kind: int, temperatures: Floats) -> int:
    """Sweep the first lane at each temperature, keeping its record; return the number of flips."""
    size = batch.spins.size
    lane = batch.spins, batch.levels, batch.bests, batch.records
    space = np.empty(size), bonds.fields.copy(), np.empty(size + WIDTH, np.float32)
    return _cool(bonds, lane, space, batch.keys, first, kind, temperatures)


@inline
def _add_bonds(bonds: Adjacency, site: Any, spin: Any, fields: Floats) -> None:
    for k in range(bonds.starts[site], bonds.starts[site + 1]):
        fields[bonds.neighbours[k]] += spin * bonds.couplings[k]


_loop = spin_loop(_add_bonds)


@cached
def _cool(
    bonds: Adjacency,
    lane: tuple[Words, Floats, Words, Floats],
    space: tuple[Floats, Floats, NDArray[np.float32]],
    keys: Words,
    first: int,
    kind: int,
    temperatures: Floats,
) -> int:
    (spins, levels, bests, records), (signs, fields, ahead) = lane, space
    for site in range(len(spins)):
        signs[site] = sign(spins[site], 0)
        if signs[site] > 0:
            _add_bonds(bonds, site, 1.0, fields)
    level, flips = simd.cell(levels[0]), simd.cell(0)
    for index, temperature in enumerate(temperatures):
        key = random_bits(keys[0], np.uint64(first + index))
        for at in range(0, len(spins), WIDTH):
            simd.store(ahead, at, noise(kind, key, at // WIDTH))
        _loop(
            bonds, (signs, fields, level, flips), range(np.uint64(len(spins))), temperature, ahead
        )
        if level[0] < records[0]:
            records[0] = level[0]
            pack_lane(signs, 0, bests)
    pack_lane(signs, 0, spins)
    levels[0] = level[0]
    return int(flips[0])
