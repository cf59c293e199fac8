"""Evaluated points, and their order."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from anneal.core.protocols import Floats
from anneal.core.record import Record


@dataclass(frozen=True)
class Point(Record):
    """A point of the cube, its energy, and how far it breaks the constraints (∞ if invalid)."""

    u: Floats
    energy: float
    violation: float = 0.0

    def __lt__(self, other: Point) -> bool:
        """Feasibility comes first, so there is no penalty weight to choose."""
        return (self.violation, self.energy) < (other.violation, other.energy)


@dataclass(frozen=True)
class Tally(Record):
    """What the calls so far come to."""

    best: Point
    evals: int = 0
    invalid: int = 0
    gradients: int = 0
    highest: float = -math.inf
    """The highest energy, an invalid one included."""
    maxcv: float = 0.0
    """The largest violation at the best point, in the user's units."""
    x: Floats | None = None
    """The best point as the user's vector, which `best` may be too coarse to give exactly."""
    skipped: int = 0
    """The `evals` at which `keep_feasible` kept the objective from being called."""

    @property
    def is_flat(self) -> bool:
        """Whether every call gave the same energy."""
        return self.highest == self.best.energy and not self.best.violation


class Readings(NamedTuple):
    """What the calls at some points gave. An invalid point has infinite energy and violation."""

    points: Floats
    energies: Floats
    violations: Floats | None
    """None if there are no constraints."""
    extras: Floats | None
    """For each point, the values of the constraints."""

    def point(self, index: int) -> Point:
        """One of the points."""
        energy = float(self.energies[index])
        if self.violations is None:
            return Point(self.points[index].copy(), energy, 0.0 if energy < math.inf else energy)
        return Point(self.points[index].copy(), energy, float(self.violations[index]))

    def ranking(self) -> Any:
        """The indices of the points, best first."""
        if self.violations is None:
            return self.energies.argsort(kind="stable")
        return np.lexsort((self.energies, self.violations))

    def first(self) -> int:
        """The index of the best point."""
        return int(self.energies.argmin() if self.violations is None else self.ranking()[0])

    def best(self) -> Point:
        """The best of the points."""
        return self.point(self.first())
