"""Hard disks in a periodic square: the system of Metropolis, the Rosenbluths and the Tellers."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

import anneal
from problems.cells import Disks, around, is_blocked, is_listed, listed, relocate, wrapped
from problems.checks import above_zero, whole

Floats = NDArray[np.float64]
Interval = tuple[float, float, float, float]
"""How far a disk can slide back and forth, and how far off the disk that it then touches is."""

CLOSE_PACKING = math.pi / math.sqrt(12)
MAX_DISKS = 10**7
TIGHT = 0.1  # in mean gaps: less noise in the pressure, against a bias of about TIGHT³ / 60
REACH = 0.7  # the default step in mean gaps between neighbours: about half of the moves succeed


class Displace(NamedTuple):
    """Offer each disk in turn a shift of up to `reach` along each axis."""

    box: float
    diameter: float
    reach: float

    @anneal.jit(cache=True)
    def propose(self, disks: Disks, rng: Generator, step: int) -> tuple[Any, float, float]:
        """An overlap costs an infinite energy."""
        disk = step % len(disks.positions)
        x = wrapped(disks.positions[disk, 0] + self.reach * (2 * rng.random() - 1), self.box)
        y = wrapped(disks.positions[disk, 1] + self.reach * (2 * rng.random() - 1), self.box)
        blocked = is_blocked(disks, self.box, self.diameter, disk, x, y)
        return (disk, x, y), math.inf if blocked else 0.0, 0.0

    @anneal.jit(cache=True)
    def apply(self, disks: Disks, change: tuple[int, float, float]) -> None:
        """Shift the disk."""
        relocate(disks, self.box, change[0], change[1], change[2])


class HardDisks:
    """`n` disks that may not overlap, in a periodic unit square. Temperature plays no part.

    The observable ``"compressibility_factor"`` is Z = PA/NT, with no extrapolation to contact.

    Parameters
    ----------
    packing_fraction
        The share of the area that the disks cover.
    step
        The largest shift along each axis, in diameters. By default it follows the mean gap.
    """

    box = 1.0

    def __init__(self, n: int = 224, packing_fraction: float = 0.5, step: float | None = None):
        self.size = whole("n", n, maximum=MAX_DISKS)
        self.packing_fraction = above_zero("packing_fraction", packing_fraction)
        self.diameter = self.box * math.sqrt(4 * packing_fraction / (math.pi * n))
        spacing, self._rows = _roomiest_lattice(self.size)
        if self.diameter >= spacing * self.box:
            raise ValueError(
                f"packing_fraction={packing_fraction} is too dense: {n} disks start on a lattice "
                f"on which they overlap from {math.pi * n * spacing**2 / 4:.4f} on (close packing "
                f"is {CLOSE_PACKING:.4f}). Lower it, or take an n that fits better, such as 224."
            )
        self._gap = self.diameter * (math.sqrt(CLOSE_PACKING / packing_fraction) - 1)
        reach = REACH * self._gap if step is None else self.diameter * above_zero("step", step)
        self.move = Displace(self.box, self.diameter, min(reach, self.box / 2))

    @property
    def observables(self) -> dict[str, Callable[[Disks], float]]:
        """The pressure, as Z = PA/NT."""
        return {"compressibility_factor": self.compressibility_factor}

    def start(self, rng: Generator) -> Disks:
        """Staggered rows, with any spare places left empty at random."""
        columns = -(-self.size // self._rows)
        sites = np.sort(rng.choice(self._rows * columns, self.size, replace=False))
        row, column = np.divmod(sites, columns)
        x, y = (column + 0.25 + 0.5 * (row % 2)) / columns, (row + 0.5) / self._rows
        return listed(self.box * np.column_stack([x, y]), self.box, self.diameter)

    def place(self, positions: ArrayLike) -> Disks:
        """The state with these centres, (n, 2), to pass as `x0`."""
        centres = np.array(positions, float)
        if centres.shape != (self.size, 2) or not np.isfinite(centres).all():
            raise ValueError(f"positions must be finite, and of the shape ({self.size}, 2).")
        disks = listed(centres % self.box % self.box, self.box, self.diameter)  # −ε % 1 is 1
        self.energy(disks)
        return disks

    def energy(self, disks: Disks) -> float:
        """Zero. Disks that overlap are an error."""
        if not self._is_state(disks):
            self.place(disks.positions if isinstance(disks, Disks) else disks)
            raise ValueError("Make a state from positions with HardDisks.place(positions).")
        if (disk := _first_overlap(disks, self.box, self.diameter)) >= 0:
            raise ValueError(
                f"Disk {disk}, at {disks.positions[disk]}, overlaps another. Centres must be at "
                f"least the diameter, {self.diameter:.6g}, apart."
            )
        return 0.0

    def compressibility_factor(self, disks: Disks) -> float:
        """One state's estimate of Z = 1 + 2 η g(d), which is noisy: take its mean."""
        if 2 * self.diameter >= self.box:
            raise ValueError("The pressure needs a box more than two diameters wide. Add disks.")
        return 1 + _virial(disks, self.box, self.diameter, self._gap) / self.size

    def pair_correlation(self, disks: Disks, edges: ArrayLike) -> Floats:
        """One state's g(r) in the bins between `edges`, which are given in diameters."""
        radii = self.diameter * np.asarray(edges, float)
        if not (radii[0] >= 0 and (np.diff(radii) > 0).all() and radii[-1] <= self.box / 2):
            half = self.box / 2 / self.diameter
            raise ValueError(
                f"edges must rise from at least 0 to at most {half:.4g}: half the box."
            )
        tree = KDTree(disks.positions, boxsize=self.box)
        ideal = np.pi * np.diff(radii**2) * (self.size / self.box) ** 2
        return np.diff(tree.count_neighbors(tree, radii)) / ideal  # type: ignore[no-any-return]

    def _is_state(self, disks: object) -> bool:
        return (
            isinstance(disks, Disks)
            and disks.positions.shape == (self.size, 2)
            and len(disks.heads) <= self.box / self.diameter
            and is_listed(disks, self.box)
        )


def _roomiest_lattice(n: int) -> tuple[float, int]:
    """The widest spacing of `n` points in staggered rows in the unit square, and the rows."""

    def spacing(rows: int) -> float:
        columns = -(-n // rows)
        across = 1 / rows if rows % 2 else min(math.hypot(0.5 / columns, 1 / rows), 2 / rows)
        return min(1 / columns, across)

    return max((spacing(rows), rows) for rows in range(1, 2 * math.isqrt(n) + 2))


@anneal.jit(cache=True)
def _first_overlap(disks: Disks, box: float, diameter: float) -> int:
    for disk, (x, y) in enumerate(disks.positions):
        if is_blocked(disks, box, diameter, disk, x, y):
            return disk
    return -1


@anneal.jit(cache=True)
def _virial(disks: Disks, box: float, diameter: float, gap: float) -> float:
    """N (Z − 1) = Σ over pairs of |x_ij| δ(gap along x), averaged with the same along y.

    Given all else, a disk is uniform on the interval along which it can slide within its strip of
    the box. So the δ at each end has the mean 1 / length, and no contact value is extrapolated.
    For the rare tight interval, 1 / length would have an infinite variance. A straight line takes
    its place, with the same mean under any density a·length + b·length².
    """
    positions, heads, nexts = disks
    # A strip lies within a cell, and is so narrow that only nearest images reach into it.
    strip = box / len(heads) / math.ceil(box / len(heads) / (box / 2 - diameter))
    virial, tight = 0.0, TIGHT * min(gap, strip)
    for disk in range(len(positions)):
        x, y = positions[disk, 0], positions[disk, 1]
        along_x, along_y = _within(x, strip), _within(y, strip)
        for row in around(x, heads, box):
            for column in around(y, heads, box):
                other = heads[row, column]
                while other >= 0:
                    dx, dy = positions[other, 0] - x, positions[other, 1] - y
                    dx, dy = dx - box * np.rint(dx * (1 / box)), dy - box * np.rint(dy * (1 / box))
                    along_x = _narrowed(along_x, dx, diameter**2 - dy**2)
                    along_y = _narrowed(along_y, dy, diameter**2 - dx**2)
                    other = nexts[other]
        for behind, ahead, lever_behind, lever_ahead in along_x, along_y:
            length = behind + ahead
            density = 1 / length if length > tight else 6 * (tight - length) / tight**2
            virial += (lever_behind + lever_ahead) * density
    return virial / 4  # each pair counts from both sides, and along both axes


@anneal.jit
def _within(x: float, strip: float) -> Interval:
    behind = x - strip * math.floor(x / strip)
    return behind, strip - behind, 0.0, 0.0


@anneal.jit
def _narrowed(interval: Interval, offset: float, squared_lever: float) -> Interval:
    """Cut `interval` short by a disk at `offset` along the axis, if that is in the way."""
    behind, ahead, lever_behind, lever_ahead = interval
    lever = math.sqrt(max(squared_lever, 0.0))
    gap = abs(offset) - lever
    cuts_behind = (lever > 0) & (offset < 0) & (gap < behind)
    cuts_ahead = (lever > 0) & (offset > 0) & (gap < ahead)
    return (
        gap if cuts_behind else behind,
        gap if cuts_ahead else ahead,
        lever if cuts_behind else lever_behind,
        lever if cuts_ahead else lever_ahead,
    )
