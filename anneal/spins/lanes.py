"""Sweeps of many replicas at once, each in a lane of a vector.

A site's local field is summed afresh at every visit: a masked add for each neighbour serves all
lanes, and there is no cached field to drift.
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
from anneal.spins.graph import Adjacency, Graph, Indices, put
from anneal.spins.replicas import LANES, SpinBatch, Words

BLOCK = 2048  # values of noise made at a time: fewer restarts of the loop against the L1 cache
SUMS: dict[Any, Any] = {
    np.int8: np.int16,
    np.int16: np.int32,
    np.int32: np.int32,
    np.float64: np.float64,
}
"""The type in which the changes of a block of steps are added up."""
REGISTER = 32  # bytes, as in AVX2: a narrower vector is no quicker
EXTREME = 1e30  # temperatures stay between this and its inverse, so that no threshold is NaN


class Form(NamedTuple):
    """What is compiled into a sweep."""

    dtype: Any
    lanes: int = LANES
    independent: bool = True
    """Whether every lane draws its own noise. Otherwise all read one stream, each a step ahead of
    the last. Each is still an exact Metropolis chain, and a step needs one new value, not 64."""
    at_random: bool = False
    """Whether sites are picked at random, rather than in turn."""

    def holding(self, replicas: int) -> Form:
        """With the fewest lanes that hold `replicas` and fill a register: a power of two."""
        lanes = max(1 << (replicas - 1).bit_length(), REGISTER // np.dtype(self.dtype).itemsize)
        return Form(self.dtype, lanes, self.independent, self.at_random)


class Layout(NamedTuple):
    """The graph in the order of a sweep. A local field is `bases` + Σ `weights` of spins up."""

    sites: Indices
    starts: NDArray[np.uint64]
    neighbours: Indices
    weights: NDArray[Any]
    bases: NDArray[Any]
    block: int
    """The most steps whose changes can be added up without overflow."""


class Lanes(NamedTuple):
    """What a sweep changes, and what it draws on."""

    spins: Words
    levels: Floats
    keys: Words
    live: np.uint64
    """The lanes whose flips are counted."""
    warmth: NDArray[np.float32]
    """A factor on the temperature of each lane."""
    thresholds: NDArray[Any]
    """Scratch space."""


def lay_out(graph: Graph, dtype: Any) -> Layout:
    """Order the sites so that steps neither wait for each other nor mispredict their loops.

    Sites of one degree come together, and among them those of one colour, which share no bond.
    """
    starts, neighbours, _, _ = graph.adjacency
    ranks = np.zeros(graph.size, np.uint16)
    _rank(graph.adjacency, ranks)
    sites = np.argsort(ranks, kind="stable").astype(np.uint32)
    padded = graph.edges + graph.size
    most = graph.largest / graph.unit
    layout = Layout(
        sites,
        np.zeros_like(starts),
        np.zeros(padded, neighbours.dtype),
        np.zeros(padded, dtype),
        graph.bottom(dtype)[sites],
        BLOCK if dtype is np.float64 else int(np.iinfo(SUMS[dtype]).max / (most + 1)),
    )
    _reorder(graph.adjacency, 2 / graph.unit, graph.whole, layout)
    return layout


def lanes_of(form: Form, batch: SpinBatch, warmth: NDArray[np.float32]) -> Lanes:
    """A batch's arrays, as compiled code takes them."""
    live = np.uint64(2**batch.replicas - 1)
    thresholds = np.empty(BLOCK + LANES + WIDTH, form.dtype)
    return Lanes(batch.spins, batch.levels, batch.keys, live, warmth, thresholds)


def in_units(graph: Graph, temperatures: Any) -> Any:
    """Temperatures on the scale of s·f, which is half of a flip's change in energy."""
    unit = 2 * graph.unit
    return np.maximum(np.minimum(temperatures, unit * EXTREME) / unit, 1 / EXTREME)


@functools.cache
def sweeper(form: Form) -> Callable[..., int]:
    """Compiled ``sweep(layout, lanes, number, kind, temperature)``, which returns the flips."""
    dtype, lanes, independent, at_random = form
    stride, total = lanes if independent else 1, SUMS[dtype]
    lowest, highest = (-np.inf, np.inf) if dtype is np.float64 else _range(dtype)
    local_field = _summer(lanes)

    @inline
    def propose(layout: Layout, state: Any, step: int) -> Any:
        spins, _, key, _, _ = state
        index = np.uint64(step)
        if at_random:
            index = (random_bits(key, index) >> np.uint64(32)) * np.uint64(len(spins))
            index >>= np.uint64(32)
        site, field = layout.sites[index], local_field(layout, spins, index)
        return site, simd.where(spins[site], field, field * -1), -0.0  # adding −0 is free

    @inline
    def apply(layout: Layout, state: Any, site: Any, delta: Any, accepted: Any) -> bool:
        spins, live, _, change, flips = state
        spins[site] ^= simd.as_word(accepted)
        change[0] += simd.convert(simd.where(accepted, delta, 0), total)
        flips[0] += simd.count_bits(accepted & live)
        return False

    loop = metropolis_loop(propose, apply, always=True)

    @inline
    def sweep(layout: Layout, state: Lanes, number: int, kind: int, temperature: float) -> int:
        simd.align_frame()
        spins, levels, keys, live, warmth, thresholds = state
        size, block = len(spins), min(layout.block, BLOCK // stride)
        flips, site_key = simd.cell(0), random_bits(keys[1], np.uint64(number))
        for first in range(0, size, block):
            last = min(first + block, size)
            origin = (number * size + first) * (2 * LANES // WIDTH)
            for at in range(0, (last - first - 1) * stride + lanes, WIDTH):
                scale = simd.load(warmth, at % LANES, WIDTH) * temperature
                threshold = noise(kind, keys[0], origin + at // WIDTH) * scale
                simd.store(thresholds, at, min(max(threshold, lowest), highest))
            change = simd.cell(simd.full(lanes, total(0)))
            ahead = simd.windows(thresholds, lanes, stride)
            # The thresholds are noise times temperature, so the loop itself runs at T = 1.
            loop(layout, (spins, live, site_key, change, flips), range(first, last), 1, ahead)
            gain = 2 * simd.convert(change[0], np.float64)
            simd.store(levels, 0, simd.load(levels, 0, lanes) + gain)
        return int(flips[0])

    return sweep


def count(graph: Graph, layout: Layout, lanes: int, batch: SpinBatch) -> None:
    """Work the levels of a batch out afresh."""
    fields = graph.counted(graph.adjacency.fields)
    _counter(lanes)(layout, fields, batch.spins, batch.levels)


@functools.cache
def _counter(lanes: int) -> Callable[[Layout, Floats, Words, Floats], None]:
    local_field = _summer(lanes)

    @cached
    def count(layout: Layout, fields: Floats, spins: Words, levels: Floats) -> None:
        twice = simd.full(lanes, 0.0)
        for index, site in enumerate(layout.sites):
            field = local_field(layout, spins, np.uint64(index))
            pull = simd.convert(field, np.float64) + fields[site]
            twice = simd.where(spins[site], twice - pull, twice + pull)
        simd.store(levels, 0, twice * 0.5)

    return count


@functools.cache
def _summer(lanes: int) -> Callable[..., Any]:
    @inline
    def local_field(layout: Layout, spins: Words, index: Any) -> Any:
        _, starts, neighbours, weights, bases, _ = layout
        one, two = np.uint64(1), np.uint64(2)
        k, end = starts[index], starts[index + one]
        field = simd.full(lanes, bases[index])
        while k < end:  # two at a time, so that only a plain add waits for the one before
            pair = simd.where(spins[neighbours[k]], simd.full(lanes, weights[k]), 0)
            field += simd.where(spins[neighbours[k + one]], pair + weights[k + one], pair)
            k += two
        return field

    return local_field


def _range(dtype: Any) -> tuple[float, float]:
    """Thresholds that reject and accept every step, and are exact in float32."""
    most = 2.0 ** min(np.iinfo(dtype).bits - 1, 25)
    return -most, most - 1


@cached
def _rank(graph: Adjacency, ranks: NDArray[np.uint16]) -> None:
    """Each site's degree, times 4, plus the first of four colours that its neighbours leave."""
    for site in range(len(ranks)):
        first, last = graph.starts[site], graph.starts[site + 1]
        taken = 0
        for k in range(first, min(last, first + np.uint64(8))):
            other = graph.neighbours[k]
            taken |= (other < site) << (ranks[other] & 3)
        colour = min(simd.first_bit(~taken), 3)
        ranks[site] = 4 * min(int(np.int64(last - first)), 2**14 - 1) + colour


@cached
def _reorder(graph: Adjacency, factor: float, whole: bool, layout: Layout) -> None:
    at = np.uint64(0)
    for index, site in enumerate(layout.sites):
        for k in range(graph.starts[site], graph.starts[site + 1]):
            layout.neighbours[at] = graph.neighbours[k]
            put(layout.weights, at, graph.couplings[k] * factor, whole)
            at += np.uint64(1)
        at += at & np.uint64(1)  # an odd list ends on a weight of zero
        layout.starts[index + 1] = at
