"""Single-spin updates of a packed lattice, a colour at a time, and its energy."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from anneal.core.jit import inline
from anneal.core.simd import count_bits, store, total
from anneal.spins.lattice.coins import Coins, mint, toss
from anneal.spins.lattice.packing import Grid, unlike_across, unlike_along, unlike_beyond
from anneal.spins.lattice.words import ONES, WIDTH, Bits, load, repeated

MAX_AXES = 7  # unlike neighbours are counted in four bits

# A sweep in fixed order is not ergodic if free flips are certain, so each is skipped now and then.
EAGERNESS = 15 / 16

# The columns of a case, after the four binary digits of its number of unlike neighbours. The last
# two are where its rows start, in the rims and in the tossed coins.
_SPIN, _SPIN_MATTERS, _RIM, _COIN = range(4, 8)


class Rule(NamedTuple):
    """The chance that a spin flips: coin 0, unless it is in one of the cases."""

    coins: Coins
    cases: Bits
    plain: bool
    """Whether coins 1 and 2 serve 0 and 1 unlike neighbours, and that is all: the common case."""


def metropolis(cost: float) -> float:
    """The chance of a flip that raises E / T by `cost`."""
    return EAGERNESS * math.exp(-max(cost, 0.0))


def heat_bath(cost: float) -> float:
    """The chance of a flip that raises E / T by `cost`."""
    return float(expit(-cost))


def make_rule(
    grid: Grid, chance: Callable[[float], float], coupling: float, field: float, temperature: float
) -> Rule:
    """Tabulate `chance` for every neighbourhood that a site of `grid` can have."""
    coins, cases, words = {chance(0.0): 0}, [], grid.sites.size
    for rim, spin in itertools.product(range(len(grid.rims)), (-1, 1) if field else (1,)):
        neighbours = 2 * grid.axes - rim
        for unlike in range(neighbours + 1):
            delta = 2 * (coupling * (neighbours - 2 * unlike) + field * spin)
            if coin := coins.setdefault(chance(delta / temperature), len(coins)):
                flags = [unlike >> digit & 1 for digit in range(4)] + [spin > 0, field != 0]
                cases.append([int(ONES) * flag for flag in flags] + [rim * words, coin * words])
    square = grid.axes == 2 and len(grid.rims) == 1 and not field
    plain = square and chance is metropolis and coupling > 0 and len(coins) == 3
    return Rule(mint(list(coins)), np.array(cases, np.uint64).reshape(-1, _COIN + 1), plain)


@inline
def sweep(grid: Grid, rule: Rule, spins: Bits, stream: Bits, faces: Bits) -> int:
    """Offer a flip to every site, and return how many took it. `faces` is scratch."""
    toss(rule.coins, stream, faces)
    flips = repeated(0)
    for colour in range(len(grid.colours)):
        # Sites of one colour do not interact, so a tile's store can wait for the next one's loads.
        pending, place = load(spins, 0), 0
        for tile in range(len(grid.links)):
            index = tile * WIDTH
            own = load(spins, index)
            flip = _decide(grid, rule, faces, index, own, _count_unlike(grid, spins, tile, own))
            flip &= load(grid.colours[colour], index)
            flips += count_bits(flip)
            store(spins, place, pending)
            pending, place = own ^ flip, index
        store(spins, place, pending)
    return total(flips)  # type: ignore[no-any-return]


@inline
def _decide(grid: Grid, rule: Rule, faces: Bits, index: int, own: Any, unlike: Any) -> Any:
    """For each site of a tile, the toss of the coin that its case calls for."""
    ones, twos, fours, eights = unlike
    flip = load(faces, index)
    if rule.plain:
        uphill = _select(ones, load(faces[2], index), load(faces[1], index))
        return _select(twos | fours, flip, uphill)
    for number in range(len(rule.cases)):
        case = rule.cases[number]
        other = (own ^ case[_SPIN]) & case[_SPIN_MATTERS]
        other |= (ones ^ case[0]) | (twos ^ case[1])
        other |= (fours ^ case[2]) | (eights ^ case[3])
        match = load(grid.rims, index + np.int64(case[_RIM])) & ~other
        flip = _select(match, load(faces, index + np.int64(case[_COIN])), flip)
    return flip


@inline
def _select(mask: Any, yes: Any, no: Any) -> Any:
    return no ^ ((no ^ yes) & mask)


@inline
def _count_unlike(grid: Grid, spins: Bits, tile: int, own: Any) -> Any:
    """The binary digits of each site's number of unlike neighbours."""
    a, b = unlike_along(grid, spins, tile, own)
    c, d = unlike_across(grid, spins, tile, own)
    odd, pair = a ^ b ^ c, (a & b) | (c & (a ^ b))
    ones, twos, fours, eights = odd ^ d, pair ^ (odd & d), pair & odd & d, repeated(0)
    for axis in range(2, grid.axes):
        a, b = unlike_beyond(grid, spins, tile, own, axis)
        carry = (a & b) | (ones & (a ^ b))
        ones ^= a ^ b
        eights |= fours & twos & carry
        fours ^= twos & carry
        twos ^= carry
    return ones, twos, fours, eights


@inline
def count(grid: Grid, spins: Bits) -> tuple[int, int]:
    """The bonds between unlike spins, and the spins that point up."""
    unlike, up = repeated(0), repeated(0)
    for tile in range(len(grid.links)):
        own, sites = load(spins, tile * WIDTH), load(grid.sites, tile * WIDTH)
        up += count_bits(own)
        unlike += count_bits(unlike_along(grid, spins, tile, own)[1] & sites)
        unlike += count_bits(unlike_across(grid, spins, tile, own)[1] & sites)
        for axis in range(2, grid.axes):
            unlike += count_bits(unlike_beyond(grid, spins, tile, own, axis)[1])
    return total(unlike), total(up)
