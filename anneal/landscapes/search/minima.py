"""The distinct local minima that a search has found."""

import math
from dataclasses import dataclass, replace

from anneal.core.record import Record
from anneal.landscapes.search.cube import Cube
from anneal.landscapes.search.evaluator import Evaluator
from anneal.landscapes.search.points import Point

APART = 1e-3  # the distance, in widths, within which two descents have ended at one minimum


def is_same(cube: Cube, first: Point, second: Point) -> bool:
    """Whether two points are too close to be different minima."""
    gaps = abs(cube.snap(first.u) - cube.snap(second.u))
    return bool((gaps <= cube.cell / 2 + APART * cube.smooth).all())


def is_as_good(cube: Cube, first: Point, second: Point, tolerance: float) -> bool:
    """Whether two points are one minimum, or two of the same depth."""
    return abs(first.energy - second.energy) <= tolerance or is_same(cube, first, second)


@dataclass(frozen=True)
class Minima(Record):
    """The best few minima, in order, and how the descents from fresh starts have fared."""

    points: tuple[Point, ...] = ()
    descents: int = 0
    lowest: Point | None = None
    """The best that a descent from a fresh start has found."""
    hits: int = 0
    """How many of them found it."""

    def bar(self, keep: int) -> float:
        """The energy that a new minimum must beat to be among the `keep` best."""
        return self.points[keep - 1].energy if len(self.points) >= keep else math.inf

    def adding(self, f: Evaluator, found: Point, keep: int) -> Minima:
        """With `found`, in place of any worse point of its basin.

        A descent may stall in a flat or creased valley, so where several minima are wanted, two
        count as different only if the point half-way between them is higher than both.
        """
        if found.violation or found.energy >= self.bar(keep):
            return self
        twins = [point for point in self.points if is_same(f.cube, point, found)]
        if keep > 1 and self.points and not twins and not f.cube.integers.size:
            nearest = min(self.points, key=lambda point: abs(point.u - found.u).max())
            # Not exactly half-way, where a symmetric landscape may have a third minimum.
            if not max(nearest, found) < f.at(0.45 * nearest.u + 0.55 * found.u):
                twins = [nearest]
        others = [point for point in self.points if not any(point is twin for twin in twins)]
        return replace(self, points=tuple(sorted([*others, min([found, *twins])])[:keep]))

    def counting(self, found: Point, tolerance: float, cube: Cube) -> Minima:
        """With one more descent from a fresh start, which ended at `found`."""
        lowest, hits = self.lowest, self.hits
        if found.violation:
            pass
        elif lowest is not None and is_as_good(cube, found, lowest, tolerance):
            lowest, hits = min(lowest, found), hits + 1
        elif lowest is None or found < lowest:
            lowest, hits = found, 1
        return replace(self, descents=self.descents + 1, lowest=lowest, hits=hits)
