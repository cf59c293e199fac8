"""Cell lists in a periodic square, so that finding a point's neighbours costs the same at any n."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import anneal

Floats = NDArray[np.float64]
Links = NDArray[np.int32]

CELLS_PER_DISK = 4  # at most, in a dilute gas: memory against more disks in a cell


class Disks(NamedTuple):
    """The centres, (n, 2) in [0, box), and a list of the disks in each cell of a grid."""

    positions: Floats
    heads: Links
    """The first disk of each cell, or −1."""
    nexts: Links
    """The disk that follows each disk in its cell, or −1."""


def listed(positions: Floats, box: float, width: float) -> Disks:
    """Sort `positions` into cells of at least that `width`."""
    cells = int(min(box / width, math.sqrt(CELLS_PER_DISK * len(positions))))
    heads = np.full((cells, cells), -1, np.int32)
    disks = Disks(positions, heads, np.empty(len(positions), np.int32))
    _link(disks, box)
    return disks


@anneal.jit(cache=True)
def is_listed(disks: Disks, box: float) -> bool:
    """Whether each disk is in the box, and in the list of the cell where it lies."""
    positions, heads, nexts = disks
    for disk in range(len(positions)):
        x, y = positions[disk, 0], positions[disk, 1]
        if not (0 <= x < box and 0 <= y < box):
            return False
        other = heads[_cell(x, heads, box), _cell(y, heads, box)]
        while other >= 0 and other != disk:
            other = nexts[other]
        if other < 0:
            return False
    return True


@anneal.jit(cache=True)
def _link(disks: Disks, box: float) -> None:
    positions, heads, nexts = disks
    for disk in range(len(positions)):
        cell = _cell(positions[disk, 0], heads, box), _cell(positions[disk, 1], heads, box)
        nexts[disk], heads[cell] = heads[cell], disk


@anneal.jit
def relocate(disks: Disks, box: float, disk: int, x: float, y: float) -> None:
    """Put `disk` at (x, y), and in the list of that cell."""
    positions, heads, nexts = disks
    old = _cell(positions[disk, 0], heads, box), _cell(positions[disk, 1], heads, box)
    new = _cell(x, heads, box), _cell(y, heads, box)
    positions[disk, 0], positions[disk, 1] = x, y
    if new != old:
        before = heads[old]
        if before == disk:
            heads[old] = nexts[disk]
        else:
            while nexts[before] != disk:
                before = nexts[before]
            nexts[before] = nexts[disk]
        nexts[disk], heads[new] = heads[new], disk


@anneal.jit
def is_blocked(disks: Disks, box: float, diameter: float, disk: int, x: float, y: float) -> bool:
    """Whether `disk` would overlap another at (x, y).

    The first disk of each cell around is tried with no branch, and disk 0 stands in for an empty
    one. That finds most overlaps, and few cells hold more.
    """
    positions, heads, nexts = disks
    rows, columns, blocked = around(x, heads, box), around(y, heads, box), False
    for row in range(3):
        for column in range(3):
            other = np.uint32(max(heads[rows[row], columns[column]], 0))
            blocked |= (_squared(positions, other, x, y, box) < diameter**2) & (other != disk)
    if blocked:
        return True
    for row in range(3):
        for column in range(3):
            head = heads[rows[row], columns[column]]
            following = nexts[np.uint32(max(head, 0))]
            while (head | following) >= 0:
                other = np.uint32(following)
                blocked |= (_squared(positions, other, x, y, box) < diameter**2) & (other != disk)
                following = nexts[other]
    return blocked


@anneal.jit
def around(x: float, heads: Links, box: float) -> Any:
    """Along one axis, the cells before, at and after `x`."""
    cell, cells = np.int64(_cell(x, heads, box)), len(heads)
    before, after = (cell or cells) - 1, cell + 1 if cell + 1 < cells else 0
    return np.uint64(before), np.uint64(cell), np.uint64(after)


@anneal.jit
def _squared(positions: Floats, disk: Any, x: float, y: float, box: float) -> Any:
    """The squared distance from (x, y) to the nearest image of `disk`."""
    dx, dy = abs(positions[disk, 0] - x), abs(positions[disk, 1] - y)
    return min(dx, box - dx) ** 2 + min(dy, box - dy) ** 2


@anneal.jit
def wrapped(x: float, box: float) -> float:
    """`x` in [0, box), from less than one box outside."""
    x = x + box if x < 0 else x
    return x - box if x >= box else x


@anneal.jit
def _cell(x: float, heads: Links, box: float) -> Any:
    return np.uint64(min(int(x * (len(heads) / box)), len(heads) - 1))
