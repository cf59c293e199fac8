"""Cluster flips on a packed lattice: draw all bonds at once, then flood them a tile at a time.

Given the Fortuin-Kasteleyn bonds, any set of clusters may flip, provided that it is chosen by the
bonds alone and holds no site that is bonded to the field.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from anneal.core.jit import inline
from anneal.core.simd import store
from anneal.spins.lattice.coins import Coins, mint, toss, uniform
from anneal.spins.lattice.packing import (
    LAST_WORD,
    TOP,
    TOP_BEHIND,
    Grid,
    unlike_across,
    unlike_along,
    unlike_beyond,
)
from anneal.spins.lattice.words import ONES, WIDTH, Bits, load, repeated, slide

# Clusters are added until each tile has had this many visits on average: a larger part of the
# lattice flips for one drawing of the bonds, against time spent on small clusters.
VISITS = 2
STEPS = 4  # of growth within a tile between looks at whether it has stopped

# The rows of scratch space, before one for the bonds of each axis.
_REACHED, _PINNED, _QUEUE, _QUEUED, FLOOD_ROWS = range(5)
_ONE, _WIDTH, _LAST = np.uint64(1), np.uint64(WIDTH), WIDTH - 1


class Glue(NamedTuple):
    """The chances that a satisfied bond holds, and that a spin along the field is held by it."""

    bond: Coins
    field: Coins
    ferromagnetic: np.uint64
    """All ones if like spins satisfy a bond."""
    downward: np.uint64
    """All ones if the field points down."""
    has_field: bool


def make_glue(coupling: float, field: float, temperature: float) -> Glue:
    """The chances at one temperature."""
    bond, pin = (mint([-math.expm1(-2 * abs(term) / temperature)]) for term in (coupling, field))
    return Glue(bond, pin, ONES * (coupling > 0), ONES * (field < 0), field != 0)


@inline
def flip_clusters(grid: Grid, glue: Glue, spins: Bits, stream: Bits, scratch: Bits) -> None:
    """Flip some random clusters or, as often, all the others."""
    reached, pinned, tiles = scratch[_REACHED], scratch[_PINNED], len(grid.links)
    _draw_bonds(grid, glue, spins, stream, scratch)
    for tile in range(tiles):
        scratch[_QUEUE, tile], scratch[_QUEUED, tile] = tile, glue.has_field
    _spread(grid, scratch, tiles * glue.has_field)
    for index in range(0, reached.size, WIDTH):
        store(pinned, index, load(reached, index))

    visits = 0
    while visits < VISITS * tiles:
        word = int(uniform(stream) * reached.size)
        bit = np.uint64(uniform(stream) * (grid.edges[word // WIDTH, TOP] + 1))
        reached[word] |= grid.sites[word] & (_ONE << bit)
        scratch[_QUEUE, 0] = word // WIDTH
        visits += _spread(grid, scratch, np.int64(1))

    others = ONES if uniform(stream) < 0.5 else np.uint64(0)
    for index in range(0, reached.size, WIDTH):
        free = load(grid.sites, index) & ~load(pinned, index)
        store(spins, index, load(spins, index) ^ ((load(reached, index) ^ others) & free))


@inline
def _draw_bonds(grid: Grid, glue: Glue, spins: Bits, stream: Bits, scratch: Bits) -> None:
    """Fill in the bonds, and start the reached sites with those that the field holds."""
    axes, reached, bonds = len(grid.bonded), scratch[_REACHED], scratch[FLOOD_ROWS:]
    for axis in range(axes + glue.has_field):
        row = FLOOD_ROWS + axis if axis < axes else _REACHED
        toss(glue.bond if axis < axes else glue.field, stream, scratch[row : row + 1])
    for tile in range(len(grid.links)):
        index = tile * WIDTH
        own = load(spins, index)
        for axis in range(axes):
            if axis == 0:
                _, unlike = unlike_along(grid, spins, tile, own)
            elif axis == 1:
                _, unlike = unlike_across(grid, spins, tile, own)
            else:
                _, unlike = unlike_beyond(grid, spins, tile, own, axis)
            satisfied = (unlike ^ glue.ferromagnetic) & load(grid.bonded[axis], index)
            store(bonds[axis], index, load(bonds[axis], index) & satisfied)
        along = (own ^ glue.downward) & load(grid.sites, index)
        store(reached, index, load(reached, index) & along if glue.has_field else repeated(0))


@inline
def _spread(grid: Grid, scratch: Bits, waiting: Any) -> int:
    """Reach all that is bonded to the first `waiting` tiles of the queue; return the visits."""
    reached, bonds = scratch[_REACHED], scratch[FLOOD_ROWS:]
    head, tail, ring = np.uint64(0), np.uint64(waiting), np.uint64(grid.ring)
    while head != tail:
        tile = scratch[_QUEUE, head & ring]
        head += _ONE
        scratch[_QUEUED, tile] = 0
        index, links, edges = tile * _WIDTH, grid.links[tile], grid.edges[tile]
        along = load(bonds[0], index)
        sites = _close(load(reached, index), along, load(bonds[1], index))
        store(reached, index, sites)

        for side in range(2):
            near, far = edges[LAST_WORD] if side else index, np.uint64(links[1, side])
            offer = reached[near] & bonds[1, near if side else far]
            tail = _enqueue(scratch, ring, tail, far, offer & ~reached[far])
            reached[far] |= offer
        offer = ((sites & 1) << edges[TOP_BEHIND]) & load(bonds[0], links[0, 0])
        tail = _offer(scratch, ring, tail, links[0, 0], offer)
        tail = _offer(scratch, ring, tail, links[0, 1], (sites & along) >> edges[TOP])
        for axis in range(2, grid.axes):
            behind, ahead = links[axis, 0], links[axis, 1]
            tail = _offer(scratch, ring, tail, behind, sites & load(bonds[axis], behind))
            tail = _offer(scratch, ring, tail, ahead, sites & load(bonds[axis], index))
    return np.int64(head)  # type: ignore[return-value]


@inline
def _close(sites: Any, along: Any, across: Any) -> Any:
    """Extend `sites` within a tile. A bond joins its site to that in the next bit, or lane."""
    nothing, twice = repeated(0), along & (along >> 1)
    behind = slide(nothing, across, _LAST)
    while True:
        for _ in range(STEPS):
            before = sites
            sites |= ((before & along) + along) ^ along  # a carry runs up each row of bonds
            sites |= (before >> 1) & along
            sites |= (before >> 2) & twice
            sites |= slide(nothing, before, _LAST) & behind
            sites |= slide(before, nothing, 1) & across
        if not (sites ^ before) > 0:
            return sites


@inline
def _offer(scratch: Bits, ring: Any, tail: Any, index: Any, sites: Any) -> Any:
    """Add `sites` to the tile that starts at the word `index`."""
    before = load(scratch[_REACHED], index)
    store(scratch[_REACHED], index, before | sites)
    return _enqueue(scratch, ring, tail, np.uint64(index), (sites & ~before) > 0)


@inline
def _enqueue(scratch: Bits, ring: Any, tail: Any, word: Any, news: Any) -> Any:
    """Queue the tile of `word` if there is any `news`. A branch would be mispredicted."""
    tile, wanted = word // _WIDTH, np.uint64(news != 0)
    queued = scratch[_QUEUED, tile]
    scratch[_QUEUED, tile], scratch[_QUEUE, tail & ring] = queued | wanted, tile
    return tail + (wanted & ~queued)
