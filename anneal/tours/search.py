"""The move that minimizes tours: 2-opt and segment insertion, built edge by edge.

A step drops an edge t1–t2, joins t2 to a neighbour t3, and drops an edge t3–t4. It closes the tour
with t4–t1 (2-opt), or first joins t4 to a neighbour t5 and drops t5–t6 (a segment of any length is
inserted elsewhere, either way round). It knows how much the Metropolis rule will allow, and gives
up if the first exchange alone costs more: Lin and Kernighan's gain criterion, at a temperature.
That breaks detailed balance, so sampling never uses it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from anneal.core.jit import inline
from anneal.core.noise import random_bits
from anneal.tours.geometry import distance
from anneal.tours.network import Network
from anneal.tours.route import FIRST, SECOND, THIRD, Change, Route, span, wrap

FAR = 16  # one plan in this many tries a city beyond the list: joining clusters against waste
ONWARD = 6  # t5 is among this many nearest of t4: reach against tries that are wasted
SPAN = 1000  # a change that moves k times this many cities is offered once in k times
NOTHING = (0, 0, 0, 0, 0), math.inf


class Plan(NamedTuple):
    """The choices of a step that do not depend on the tour."""

    mate: int
    """Which of the two cities beside t2 is t1."""
    rank: int
    """Of t3 among the neighbours of t2."""
    onward: int
    """Of t5 among the neighbours of t4."""
    leap: int
    """If not 0, t3 is no neighbour, but the city whose number is this far from t2."""
    closes: bool
    """Whether t4 lies between t2 and t3, so that the edge t4–t1 would close the tour."""
    twists: bool
    """Otherwise, whether t6 lies between t2 and t5."""
    bits: Any


@inline
def draw_plan(network: Network, bits: Any) -> Plan:
    """The plan that 64 random `bits` stand for."""
    _, count, n = network.near.shape
    leap: Any = 0
    if _below(bits >> np.uint64(4), FAR) == 0:  # every scale of leap is about as likely
        reach = max(n >> _below(bits >> np.uint64(44), 12), min(n, 64))
        leap = np.int64(random_bits(bits, bits) % np.uint64(reach)) - reach // 2
    coins: Any = np.int64(bits & np.uint64(7 if network.symmetric else 1))
    rank = _below(bits >> np.uint64(24), count)
    onward = _below(random_bits(bits, np.uint64(1)), min(count, ONWARD))
    return Plan(coins & 1, rank, onward, leap, coins & 2 != 0, coins & 4 != 0, bits)


@inline
def third(network: Network, plan: Plan, t2: Any) -> tuple[Any, float]:
    """The city t3, and its distance from `t2`."""
    side = np.uint64(0 if network.symmetric else plan.mate)
    if plan.leap:
        t3 = wrap(np.int64(t2) + plan.leap, network.near.shape[2])
        return t3, _joining(network.geometry, side, t2, t3)
    at = side, np.uint64(plan.rank), t2
    return np.uint64(network.near[at]), network.reach[at]


@inline
def is_promising(network: Network, route: Route, t2: Any, plan: Plan, allowed: float) -> Any:
    """Whether the first new edge is new, and affordable. Few are, so this has no branches."""
    t3, added = third(network, plan, t2)
    mate, other = np.uint64(plan.mate), np.uint64(plan.mate ^ network.symmetric)
    is_new = (t3 != route.mates[mate, t2]) & (t3 != route.mates[other, t2])
    return is_new & (added - route.ties[mate, t2] <= allowed)


@inline
def find(
    network: Network, route: Route, t2: Any, plan: Plan, allowed: float
) -> tuple[Change, float]:
    """A change at the city `t2`, and what it adds to the length."""
    geometry, symmetric, near, reach = network
    order, place, legs, mates, ties = route
    n, mate = order.size, np.uint64(plan.mate)
    side, t1 = np.uint64(0 if symmetric else mate), mates[mate, t2]
    t3, added = third(network, plan, t2)
    origin, at3 = np.int64(place[t2]), np.int64(place[t3])
    way = 1 if order[wrap(origin - 1, n)] == t1 else -1
    u: Any = np.int64(wrap((at3 - origin) * way, n))
    if u <= symmetric or u == n - 1:
        return NOTHING

    cost = added - ties[mate, t2]
    turn = -way if plan.closes else way
    t4 = order[wrap(at3 + turn, n)]
    cost -= legs[wrap(at3 + (turn >> 1), n)]
    if plan.closes:
        closed = cost + distance(geometry, t4, t1)
        if closed <= allowed:
            return _offer((origin, way, u, u, FIRST), closed, plan, n)

    onward = side, np.uint64(plan.onward), t4
    cost += reach[onward]
    at5 = np.int64(place[near[onward]])
    w: Any = np.int64(wrap((at5 - origin) * way, n))
    if plan.closes:
        possible, ahead = (abs(w - u + 1) > 1) & (w != n - 1), w < u
    else:
        possible, ahead = (w < u) & (w >= plan.twists), not plan.twists
    turn = way if ahead else -way
    t6 = order[wrap(at5 + turn, n)]
    delta = cost - legs[wrap(at5 + (turn >> 1), n)] + _joining(geometry, side, t6, t1)
    if possible & (delta <= allowed):
        return _offer((origin, way, *_parts(plan.closes, ahead, u, w)), delta, plan, n)
    return NOTHING


@inline
def _parts(closes: bool, ahead: bool, u: int, w: int) -> tuple[int, int, int]:
    """The cuts and turned parts, with t3 and t5 at `u` and `w`, and t6 `ahead` of t5 or behind."""
    if closes:
        return (w + 1, u, SECOND | THIRD) if ahead else (u, w, FIRST | THIRD)
    return (w + 1, u + 1, FIRST | SECOND | THIRD) if ahead else (w, u + 1, FIRST | SECOND)


@inline
def _below(bits: Any, count: int) -> Any:
    """A number below `count`, from the lowest 20 of `bits`."""
    return np.int64(bits & np.uint64(0xFFFFF)) * count >> 20


@inline
def _joining(geometry: Any, side: Any, loose: Any, other: Any) -> Any:
    """The length of a new edge, in the direction in which the tour will take it."""
    a, b = np.uint64(loose), np.uint64(other)
    return distance(geometry, b if side else a, a if side else b)


@inline
def _offer(change: Change, delta: float, plan: Plan, n: int) -> tuple[Change, float]:
    """Long changes are rationed, so that a step takes no longer in a larger tour."""
    luck = random_bits(plan.bits, np.uint64(change[0]))
    return (change, delta) if _below(luck, span(change, n)) < SPAN else NOTHING
