"""Where the sites of a lattice lie in words of 64 bits. A one is a spin that points up.

The lattice is cut into *tiles* of 64 × 8 sites, each one vector: one axis runs *along* the bits of
a word, another *across* the lanes, and any others lie *beyond* the tile. Tiles at the far edges are
padded with zeros. Spins and masks are all flat rows of words, tile after tile.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import inline
from anneal.core.protocols import Ints
from anneal.core.simd import where
from anneal.spins.lattice.words import WIDTH, Bits, blank, load, repeated, slide

# The columns of `Grid.edges`: the last bit in use of the tile, and of the tile behind it; the bits
# that have a neighbour behind, and ahead; the last word in use, and the mask of its lane.
TOP, TOP_BEHIND, HAS_BEHIND, HAS_AHEAD, LAST_WORD, LAST_LANE = range(6)
_LAST = WIDTH - 1


class Grid(NamedTuple):
    """What compiled code knows of a lattice. Axis 0 runs along, and axis 1 across."""

    axes: int
    ring: int
    """One less than a power of two that exceeds the number of tiles."""
    links: NDArray[np.uint32]
    """(tile, axis, 2): the first word of the tile behind, and ahead; across, the adjoining word.
    At an open edge that is the edge itself, which never differs from it."""
    edges: Bits
    sites: Bits
    colours: Bits
    """Sets of sites among which there are no bonds."""
    rims: Bits
    """The sites that lack 0, 1, ... neighbours."""
    bonded: Bits
    """For each axis, the sites with a neighbour ahead."""


class Packing:
    """The layout of one lattice, turned to need the least padding. Sides of 1 are left out."""

    def __init__(self, shape: tuple[int, ...], periodic: bool) -> None:
        sides = [side for side in shape if side > 1]
        self.axes, self.periodic = len(sides), periodic
        self.shape = (1,) * (2 - len(sides)) + tuple(sides)
        backwards = range(len(self.shape))[::-1]
        pair = max(itertools.permutations(backwards, 2), key=self._fullness)
        self.order = [*pair, *(axis for axis in backwards if axis not in pair)]
        self.sides = length, rows, *beyond = [self.shape[axis] for axis in self.order]
        self.padded = (-(-length // 64), *beyond, -(-rows // WIDTH) * WIDTH)
        """The words as an array: (along, beyond..., across)."""
        self.words = math.prod(self.padded)

    def _fullness(self, pair: tuple[int, ...]) -> float:
        length, rows = (self.shape[axis] for axis in pair)
        return length * rows / (-(-length // 64) * -(-rows // WIDTH))

    def pack(self, spins: NDArray[np.int8]) -> Bits:
        """Rows of spins as rows of words."""
        turned = [1 + axis for axis in (*self.order[2:], self.order[1], self.order[0])]
        lines = spins.reshape(-1, *self.shape).transpose(0, *turned) > 0
        packed = blank(len(spins), *self.padded)
        packed[..., : self.sides[1]] = np.moveaxis(self._bits(lines), -1, 1)
        return packed.reshape(len(spins), -1)

    def unpack(self, packed: Bits) -> NDArray[np.int8]:
        """The inverse of `pack`, for any number of leading axes."""
        words = np.moveaxis(packed.reshape(-1, *self.padded)[..., : self.sides[1]], 1, -1)
        octets = np.ascontiguousarray(words, "<u8").view(np.uint8)
        lines = np.unpackbits(octets, axis=-1, count=self.sides[0], bitorder="little").view(np.int8)
        back = 1 + np.argsort([*self.order[2:], self.order[1], self.order[0]])
        return (2 * lines - 1).transpose(0, *back).reshape(*packed.shape[:-1], -1)

    def grid(self) -> Grid:
        """The masks and tables."""
        places = [np.arange(side) for side in self.sides]
        closed = [self.periodic or side == 1 for side in self.sides]
        firsts = [(x == 0) * int(not shut) for x, shut in zip(places, closed, strict=True)]
        lasts, none = [first[::-1] for first in firsts], [0 * x for x in places]
        odd = [self.periodic and side > 1 and side % 2 for side in self.sides]
        colours = [x % 2 + 2 * (x == x[-1]) * seam for x, seam in zip(places, odd, strict=True)]
        bonded = blank(len(places), self.words)
        for axis, last in enumerate(lasts):
            bonded[axis] = self._masks([*none[:axis], last, *none[axis + 1 :]], 2)[0]
        rims = [first + last for first, last in zip(firsts, lasts, strict=True)]
        return Grid(
            axes=self.axes,
            ring=(1 << (self.words // WIDTH).bit_length()) - 1,
            links=self._links(),
            edges=self._edges(self._bits(firsts[0] == 0), self._bits(lasts[0] == 0)),
            sites=self._masks(none, 1)[0],
            colours=self._masks(colours, 3 if any(odd) else 2),
            rims=self._masks(rims, 1 if self.periodic else self.axes + 1),
            bonded=bonded,
        )

    def _bits(self, lines: NDArray[np.bool_]) -> Bits:
        octets = np.zeros((*lines.shape[:-1], 8 * self.padded[0]), np.uint8)
        octets[..., : -(-self.sides[0] // 8)] = np.packbits(lines, axis=-1, bitorder="little")
        return octets.view("<u8")

    def _masks(self, terms: list[Ints], count: int) -> Bits:
        """The sites at which a term from each axis adds up to 0, 1, ... modulo `count`."""
        along, across, *beyond = terms
        lines = self._bits(along % count == np.arange(count)[:, None]).T
        rest = sum(np.ix_(*beyond, across))
        masks = blank(count, *self.padded)
        for value, mask in enumerate(masks):
            mask[..., : across.size] = lines[:, (value - rest) % count]
        return masks.reshape(count, -1)

    def _links(self) -> NDArray[np.uint32]:
        words = np.arange(self.words, dtype=np.uint32).reshape(self.padded)[..., : self.sides[1]]
        mode: Any = "wrap" if self.periodic else "clip"
        starts = np.arange(0, self.sides[1], WIDTH)
        firsts = words[..., starts]
        across = [words.take(rows, -1, mode=mode) for rows in (starts - 1, self._lasts() + 1)]
        others = [
            [
                firsts.take(np.arange(side) + by, axis, mode=mode if axis else "wrap")
                for by in (-1, 1)
            ]
            for axis, side in enumerate(self.padded[:-1])
        ]
        links = np.reshape([others[0], across, *others[1:]], (len(self.sides), 2, -1))
        return np.ascontiguousarray(np.moveaxis(links, -1, 0))

    def _lasts(self) -> Ints:
        """Across, the last row of each tile."""
        return np.minimum(np.arange(WIDTH, self.padded[-1] + 1, WIDTH), self.sides[1]) - 1

    def _edges(self, has_behind: Bits, has_ahead: Bits) -> Bits:
        tops = np.minimum(self.sides[0] - 64 * np.arange(self.padded[0]), 64) - 1
        lasts = np.arange(0, self.words, self.padded[-1])[:, None] + self._lasts()
        edges = np.empty((lasts.size, LAST_LANE + 1), np.uint64)
        for column, values in enumerate([tops, np.roll(tops, 1), has_behind, has_ahead]):
            edges[:, column] = np.repeat(values, lasts.size // tops.size)
        edges[:, LAST_WORD], edges[:, LAST_LANE] = lasts.ravel(), 1 << lasts.ravel() % WIDTH
        return edges


@inline
def unlike_along(grid: Grid, spins: Bits, tile: int, own: Any) -> Any:
    """The sites of a tile that differ from their neighbour one bit down, and one bit up."""
    edges = grid.edges[tile]
    behind = (own << 1) | (load(spins, grid.links[tile, 0, 0]) >> edges[TOP_BEHIND])
    ahead = (own >> 1) | (load(spins, grid.links[tile, 0, 1]) << edges[TOP])
    return (own ^ behind) & edges[HAS_BEHIND], (own ^ ahead) & edges[HAS_AHEAD]


@inline
def unlike_across(grid: Grid, spins: Bits, tile: int, own: Any) -> Any:
    """The sites of a tile that differ from their neighbour one lane down, and one lane up."""
    behind, ahead = repeated(spins[grid.links[tile, 1, 0]]), repeated(spins[grid.links[tile, 1, 1]])
    ahead = where(grid.edges[tile, LAST_LANE], ahead, slide(own, own, 1))
    return own ^ slide(behind, own, _LAST), own ^ ahead


@inline
def unlike_beyond(grid: Grid, spins: Bits, tile: int, own: Any, axis: int) -> Any:
    """The sites of a tile that differ from their neighbour in the tile behind, and ahead."""
    behind, ahead = grid.links[tile, axis, 0], grid.links[tile, axis, 1]
    return own ^ load(spins, behind), own ^ load(spins, ahead)
