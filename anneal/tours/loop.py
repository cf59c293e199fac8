"""The compiled Metropolis loop of a tour."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core import noise
from anneal.core.jit import cached, inline
from anneal.core.metropolis import metropolis_loop
from anneal.core.protocols import Floats, Ints
from anneal.core.simd import first_bit, load, store
from anneal.states.memory import copy_bytes, on_stack
from anneal.tours.network import Network
from anneal.tours.route import Change, Route, make
from anneal.tours.search import draw_plan, find, is_promising

STRETCH = 128  # cities in a row that try the same plan: predictable branches against variety
RECORDS = 8  # tours kept in a sweep, at most: missing a fleeting best against copying

LENGTH, ACCEPTED, RECORD_DUE = range(3)
"""The entries of a tally."""


class Records(NamedTuple):
    """The shortest distinct tours, in no order; unused rows have an infinite length."""

    orders: NDArray[np.uint32]
    lengths: Floats
    hashes: NDArray[np.uint64]


@cached
def record(records: Records, order: NDArray[np.uint32], length: float, symmetric: bool) -> None:
    """Keep a tour in place of the longest, if it is shorter and new."""
    orders, lengths, hashes = records
    edges, worst = np.uint64(0), 0
    if len(lengths) > 1:
        for place in range(order.size):
            a, b = np.int64(order[place - 1]), np.int64(order[place])
            if symmetric and a > b:
                a, b = b, a
            edges += noise.random_bits(np.uint64(0), np.uint64(a * order.size + b))
        for row in range(len(lengths)):
            if hashes[row] == edges and lengths[row] < np.inf:
                return
            if lengths[row] > lengths[worst]:
                worst = row
    if length < lengths[worst]:
        copy_bytes(orders, worst * order.size, order, 0, order.size)
        lengths[worst], hashes[worst] = length, edges


@inline
def _propose(network: Network, state: Any, index: int) -> tuple[Change, float, float]:
    route, plan, cities, values, temperature, _ = state
    change, delta = find(network, route, cities[index], plan, temperature * values[index])
    return change, delta, 0.0


@inline
def _apply(network: Network, state: Any, change: Change, delta: float, _: bool) -> bool:
    route, _, _, _, _, tally = state
    make(network.geometry, route, change)
    tally[ACCEPTED] += 1
    tally[LENGTH] += delta
    return False


_loop = metropolis_loop(_propose, _apply)


@cached
def advance(
    network: Network,
    route: Route,
    records: Records,
    tally: Floats,
    key: int,
    step: int,
    last: int,
    ends: Ints,
    temperatures: Floats,
    goal: float,
) -> int:
    """Take steps from `step` on, city after city, and return the step reached.

    A stretch is never cut, so that may be a little past `last`; never past the last of `ends`.
    """
    n, promising = route.order.size, on_stack(STRETCH, np.uint8)
    values, cities = on_stack(STRETCH, np.float32), on_stack(STRETCH, np.uint64)
    piece, first, longest = 0, step % n, _longest(records)
    while step < last and tally[LENGTH] > goal:
        while ends[piece] <= step:
            piece += 1
        temperature, steps = temperatures[piece], min(STRETCH, n - first, ends[piece] - step)
        plan = draw_plan(network, noise.random_bits(~np.uint64(key), np.uint64(step)))
        for index in range((steps + noise.WIDTH - 1) // noise.WIDTH):
            vector = noise.noise(noise.EXPONENTIAL, np.uint64(key), step + index)
            store(values, index * noise.WIDTH, vector)
        for offset in range(np.uint64(steps)):
            city, allowed = np.uint64(first) + offset, temperature * values[offset]
            promising[offset] = is_promising(network, route, city, plan, allowed)
        count = _select(promising, steps, first, cities, values)
        state = route, plan, cities, values, temperature, tally
        _loop(network, state, range(count), temperature, values)
        step, first = step + steps, first + steps if first + steps < n else 0
        if tally[LENGTH] < longest and step >= tally[RECORD_DUE]:
            record(records, route.order, tally[LENGTH], network.symmetric)
            tally[RECORD_DUE], longest = step + n // RECORDS, _longest(records)
    return step


@inline
def _select(promising: Any, steps: int, first: int, cities: Any, values: Any) -> Any:
    """List the cities and the noise of the steps that are not rejected at their first edge."""
    count = np.uint64(0)
    for base in range(0, steps, 64):
        in_stretch = ~np.uint64(0) >> np.uint64(max(base + 64 - steps, 0))
        mask = (load(promising, base, 64) > 0) & in_stretch
        while mask:
            offset = np.uint64(base + first_bit(mask))
            cities[count], values[count] = np.uint64(first) + offset, values[offset]
            count, mask = count + np.uint64(1), mask & (mask - np.uint64(1))
    return count


@inline
def _longest(records: Records) -> float:
    longest = -np.inf
    for length in records.lengths:
        longest = max(longest, length)
    return longest
