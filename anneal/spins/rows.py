"""Sweeps and tabu search for dense models: one replica at a time, with its local fields cached.

A rejected step then costs one comparison, and a flip adds a row of the matrix to the fields.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core import simd
from anneal.core.jit import cached, inline
from anneal.core.metropolis import metropolis_loop
from anneal.core.noise import WIDTH, noise, random_bits
from anneal.core.protocols import Floats
from anneal.spins.graph import Adjacency, Graph, put
from anneal.spins.replicas import Words, pack_lane, sign
from anneal.spins.trees import Forest, cluster_loop

VECTOR_BYTES = 64
TABU_STEPS = 8  # the steps of a sweep that one tabu move stands for, as it costs about as much
TENURE = 3, 15  # moves for which a flip may not be undone: escaping a basin against searching it
NEVER = 2**15 - 1  # the move until which the padding is tabu


class Matrix(NamedTuple):
    """A model in the graph's units, with rows padded to whole vectors."""

    rows: NDArray[Any]
    """2 J, which is what a flip adds to the fields."""
    bottom: NDArray[Any]
    """The local fields when all spins are down."""
    bottom_level: float


class Replicas(NamedTuple):
    """What the search changes. The arrays of two dimensions have a row for each replica."""

    spins: Words
    levels: Floats
    bests: Words
    records: Floats
    fields: NDArray[Any]
    tabu: NDArray[Any]
    """The move of the next sweep from which each spin may flip again."""
    keys: Words


def to_matrix(graph: Graph, dtype: Any) -> Matrix:
    """Spread the graph out into rows."""
    lanes, fields = _lanes(dtype), graph.adjacency.fields
    rows = simd.aligned((graph.size, -(-graph.size // lanes) * lanes), dtype)
    _scatter(graph.adjacency, 2 / graph.unit, graph.whole, rows)
    bottom = np.zeros(rows.shape[1], dtype)
    bottom[: graph.size] = graph.bottom(dtype)
    return Matrix(rows, bottom, float(graph.counted(fields).sum() + bottom.sum()) / 2)


def count(matrix: Matrix, replicas: Replicas) -> None:
    """Work the fields and levels out afresh."""
    _counter(_lanes(matrix.rows.dtype))(matrix, replicas)


def search(
    matrix: Matrix, forest: Forest, replicas: Replicas, first: int, kind: int, temperatures: Floats
) -> int:
    """Sweep at each temperature, or make tabu moves where it is zero; return the number of flips.

    With trees in the `forest`, a sweep offers a flip to each cluster of one of them.
    """
    dtype: Any = matrix.rows.dtype.type
    width = matrix.bottom.size
    space = simd.aligned((3 + width.bit_length(), width), dtype)
    ahead = np.empty(2 * width + WIDTH, np.float32)
    compiled = _searcher(dtype, forest.leaves.size > 0)
    return compiled(matrix.rows, forest, replicas, space, ahead, first, kind, temperatures)


def _lanes(dtype: Any) -> int:
    return VECTOR_BYTES // int(np.dtype(dtype).itemsize)


@functools.cache
def _adder(lanes: int) -> Callable[..., None]:
    @inline
    def add_row(rows: Any, site: Any, spin: Any, fields: Any) -> None:
        for at in range(0, len(fields), lanes):
            row = simd.load(rows, site * len(fields) + at, lanes)
            simd.store(fields, at, simd.load(fields, at, lanes) + row * spin)

    return add_row


@functools.cache
def _counter(lanes: int) -> Callable[[Matrix, Replicas], None]:
    add_row = _adder(lanes)

    @cached
    def count(matrix: Matrix, replicas: Replicas) -> None:
        for lane in range(len(replicas.fields)):
            fields, level = replicas.fields[lane], matrix.bottom_level
            _copy(matrix.bottom, fields)
            for site in range(len(replicas.spins)):
                if sign(replicas.spins[site], lane) > 0:
                    level -= 2.0 * fields[site]
                    add_row(matrix.rows, site, 1, fields)
            replicas.levels[lane] = level

    return count


def spin_loop(add_row: Callable[..., None]) -> Callable[..., int]:
    """The Metropolis loop over the sites in turn, where `add_row` brings a flip into the fields."""

    @inline
    def propose(rows: Any, state: Any, site: Any) -> Any:
        signs, fields, _, _ = state
        return site, signs[site] * fields[site], -0.0

    @inline
    def apply(rows: Any, state: Any, site: Any, delta: Any, accepted: bool) -> bool:
        signs, fields, level, flips = state
        spin = signs[site] = -signs[site]
        add_row(rows, np.int64(site), spin, fields)
        level[0] += 2 * delta
        flips[0] += 1
        return False

    return metropolis_loop(propose, apply)


def _tabu_search(dtype: Any) -> Callable[..., None]:
    """Moves that each make the cheapest flip, uphill or not, that undoes no recent one."""
    lanes, barred = _lanes(dtype), np.inf if dtype is np.float64 else np.iinfo(dtype).max
    add_row = _adder(lanes)

    @inline
    def tabu_sweep(rows: Any, state: Any, tabu: Any, kept: Any, record: Any, key: Any) -> None:
        signs, fields, level, flips = state
        size, width = rows.shape
        shortest, longest = min(TENURE[0], size // 4), min(TENURE[1] + size // 100, size // 2)
        site, spin, moves = 0, 0, -(-size // TABU_STEPS)
        for move in range(moves):
            least, places = simd.full(lanes, dtype(barred)), simd.full(lanes, dtype(0))
            for at in range(0, width, lanes):  # one pass adds the last flip and seeks the next
                field = (
                    simd.load(fields, at, lanes) + simd.load(rows, site * width + at, lanes) * spin
                )
                simd.store(fields, at, field)
                delta = field * simd.load(signs, at, lanes)
                lower = (delta < least) & (simd.load(tabu, at, lanes) <= move)
                least = simd.where(lower, delta, least)
                places = simd.where(lower, simd.full(lanes, dtype(at)), places)
            lane = simd.first_bit(least == simd.lowest(least))
            site = np.int64(simd.item(places, lane)) + lane
            level[0] += 2.0 * signs[site] * fields[site]
            spin = signs[site] = -signs[site]
            chance = np.int64(random_bits(key, np.uint64(move)) >> np.uint64(32))
            tabu[site] = move + 1 + shortest + (chance * (longest - shortest + 1) >> 32)
            if level[0] < record[0]:
                record[0] = level[0]
                _copy(signs, kept)
        add_row(rows, site, spin, fields)
        for site in range(size):
            tabu[site] = max(tabu[site] - moves, 0)
        flips[0] += moves

    return tabu_sweep


@functools.cache
def _searcher(dtype: Any, by_clusters: bool) -> Callable[..., int]:
    loop = cluster_loop(_lanes(dtype)) if by_clusters else spin_loop(_adder(_lanes(dtype)))
    tabu_sweep = _tabu_search(dtype)

    @cached
    def search(
        rows: NDArray[Any],
        forest: Forest,
        replicas: Replicas,
        space: NDArray[Any],
        ahead: NDArray[np.float32],
        first: int,
        kind: int,
        temperatures: Floats,
    ) -> int:
        spins, levels, bests, records, fields, tabu, keys = replicas
        signs, kept, flips = space[0], space[1], simd.cell(0)
        steps = 2 * len(spins) - 1 if by_clusters else len(spins)
        for lane in range(len(fields)):
            for site in range(len(spins)):
                signs[site] = sign(spins[site], lane)
            level, record = simd.cell(levels[lane]), simd.cell(records[lane])
            state = signs, fields[lane], level, flips
            for index, temperature in enumerate(temperatures):
                key = random_bits(keys[0], np.uint64((first + index) * len(fields) + lane))
                if temperature == 0:
                    tabu_sweep(rows, state, tabu[lane], kept, record, key)
                    continue
                for at in range(0, steps, WIDTH):
                    simd.store(ahead, at, noise(kind, key, at // WIDTH))
                if by_clusters:
                    tree = (first + index + lane) % len(forest.leaves)
                    move = rows, forest.leaves[tree], forest.clusters[tree], space[2:]
                    loop(move, state, range(np.uint64(steps)), temperature, ahead)
                else:
                    loop(rows, state, range(np.uint64(steps)), temperature, ahead)
                if level[0] < record[0]:
                    record[0] = level[0]
                    _copy(signs, kept)
            pack_lane(signs, lane, spins)
            if record[0] < records[lane]:
                pack_lane(kept, lane, bests)
            levels[lane], records[lane] = level[0], record[0]
        return int(flips[0])

    return search


@inline
def _copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    for at in range(0, len(source), 8):
        simd.store(target, at, simd.load(source, at, 8))


@cached
def _scatter(graph: Adjacency, factor: float, whole: bool, rows: NDArray[Any]) -> None:
    for site in range(len(rows)):
        for k in range(graph.starts[site], graph.starts[site + 1]):
            put(rows[site], graph.neighbours[k], graph.couplings[k] * factor, whole)
