"""The variables that a chain moves, and where it starts."""

import math
import sys
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.clock import now
from anneal.core.conversion import convert_to_floats
from anneal.core.protocols import Floats
from anneal.landscapes.chains.walker import VARIABLE
from anneal.landscapes.landscape import Landscape

FIRST_STEP = 0.1  # of a variable's extent; tuning mends it either way
TRIES = 1000  # calls in search of a finite start: small allowed regions against a quick error
FEASIBLE_TRIES = 20_000  # points in search of one that meets the constraints
DECADES = 6  # by which those searches' steps range either way, along an open variable
POLE_ULPS, POLE_DISTANCE = 1000, 1e-100  # Draws this near a bound show mass beyond the floats.
NEGLIGIBLE = 1e-30  # a start this near zero says nothing about the scale of its variable


class Space:
    """Translates between a user's vector and a chain's, which has only the free variables."""

    def __init__(self, landscape: Landscape, *, excludes_bounds: bool) -> None:
        self.excludes_bounds = excludes_bounds
        """Whether continuous variables stay off their bounds, where a density may have a pole."""
        self.landscape, self.box = landscape, landscape.box
        self.free = np.flatnonzero(self.box.free)
        self.integral = self.box.integral[self.free]
        self.fixed = np.where(self.box.free, 0.0, self.box.low)
        self.plain = self.box.is_plain
        has_bound = np.isfinite(self.box.low) | np.isfinite(self.box.high)
        self.has_continuous_bounds = bool((has_bound[self.free] & ~self.integral).any())

    def variables(self, scales: Floats) -> NDArray[Any]:
        """The table of free variables, with the `scales` of a whole vector."""
        table = np.zeros(len(self.free), VARIABLE)
        table["index"], table["integral"], table["scale"] = (
            self.free,
            self.integral,
            scales[self.free],
        )
        for name, sides, outward in (("low", self.box.low, -1), ("high", self.box.high, 1)):
            side = np.clip(sides[self.free], -sys.float_info.max, sys.float_info.max)
            inner = np.nextafter(side, -outward * math.inf) if self.excludes_bounds else side
            table[name] = np.where(self.integral, np.nextafter(side + outward / 2, side), inner)
        return table

    def points(self, x: Floats) -> Floats:
        """The user's vectors for a chain's, along the last axis."""
        if self.plain:
            return x.copy()
        points = np.broadcast_to(self.fixed, (*x.shape[:-1], self.box.size)).copy()
        points[..., self.free] = np.where(self.integral, np.rint(x), x)
        return points

    def contains(self, points: Floats) -> Any:
        """Whether each of the user's vectors, along the last axis, is in the box."""
        inside = (self.box.low <= points) & (points <= self.box.high) & np.isfinite(points)
        return inside.all(axis=-1)

    def count_near_bounds(self, x: Floats) -> NDArray[np.int64]:
        """For each free variable, the rows of `x` that floats can hardly tell from a bound."""
        counts = np.zeros(x.shape[1], np.int64)
        for side in (self.box.low[self.free], self.box.high[self.free]):
            columns = np.flatnonzero(np.isfinite(side) & ~self.integral)
            margins = np.maximum(POLE_ULPS * abs(np.spacing(side[columns])), POLE_DISTANCE)
            counts[columns] += np.count_nonzero(
                abs(x[:, columns] - side[columns]) < margins, axis=0
            )
        return counts

    def follow(self, x: Floats, old: Floats, new: Any) -> Any:
        """Where a chain at `x` goes when a user's move takes the point `old` to `new`."""
        if type(new) is not np.ndarray or new.dtype != float:
            new = convert_to_floats("What the move returned", new)
        if np.shape(new) != old.shape:
            raise ValueError(f"The move must return a vector like x = {old}, but gave {new!r}.")
        if self.plain:
            return new
        new = np.asarray(new, dtype=float)[self.free]
        return np.where(self.integral, np.rint(new) + (x - old[self.free]), new)

    def extent(self, point: Floats) -> Floats:
        """The width of each variable, or for an open one the size of `point`."""
        box = self.box
        size = np.where(np.abs(point) > NEGLIGIBLE, np.abs(point), 1.0)
        return np.maximum(np.where(box.closed, box.high - box.low, size), box.integral)

    def random_point(self, rng: Generator) -> Floats:
        """Uniform in the box; an open variable lies within a unit or two of its bound, or of 0."""
        box, u = self.box, rng.random(self.box.size)
        has_low, has_high = np.isfinite(box.low), np.isfinite(box.high)
        anchor = np.where(has_low, box.low, np.where(has_high, box.high, 0.0))
        offset = np.where(has_low, 1 + u, np.where(has_high, -1 - u, 2 * u - 1))
        return self.clip_to_box(anchor + np.where(box.closed, u, offset) * self.extent(anchor))

    def jolt(self, point: Floats, rng: Generator) -> Floats:
        """A point at any distance from `point`, with small ones as likely as large."""
        if rng.random() < 0.5 and self.box.closed.all():
            return self.random_point(rng)
        decades = rng.uniform(-DECADES, DECADES if rng.random() < 0.2 else 1)
        size = 10 ** np.where(self.box.closed, min(decades, 0), decades) * self.extent(point)
        moved = point + size * rng.standard_normal(point.size)
        return self.clip_to_box(
            np.where((self.box.low <= moved) & (moved <= self.box.high), moved, point)
        )

    def finite_near(
        self, point: Floats, budget: float, deadline: float, rng: Generator
    ) -> tuple[Floats, float, int]:
        """`point`, or else an allowed one of finite energy; that energy; and the calls made."""
        point = origin = self._feasible_near(point, rng)
        evals = 0
        for _ in range(FEASIBLE_TRIES):
            if self.landscape.allows(point):
                energy, evals = self.landscape.objective.energy(point), evals + 1
                if energy < math.inf and not (energy == -math.inf and self._is_on_bound(point)):
                    return point, energy, evals
                fault = f"at x = {point} it was {energy}"
                if evals >= min(budget, TRIES) or now() > deadline:
                    break
            point = self.jolt(origin, rng)
        raise ValueError(
            f"The energy was NaN or +inf at all {evals} points tried: {fault}. Give an x0 where "
            "it is finite."
        )

    def _is_on_bound(self, point: Floats) -> bool:
        """Whether `point` lies on a bound that chains exclude."""
        return self.excludes_bounds and bool(self.count_near_bounds(point[None, self.free]).any())

    def _feasible_near(self, point: Floats, rng: Generator) -> Floats:
        """`point`, or else one that meets the constraints, found by lowering their violation."""
        least = self._violation(point)
        for _ in range(FEASIBLE_TRIES):
            if least == 0:
                return point
            trial = self.jolt(point, rng)
            if (violation := self._violation(trial)) <= least:
                point, least = trial, violation
        raise ValueError(
            f"No point that meets the constraints was found; the nearest was x = {point}. Give "
            "one as x0."
        )

    def _violation(self, point: Floats) -> float:
        total = 0.0
        for constraint in self.landscape.constraints:
            values = constraint.values(point)
            met = (constraint.low <= values) & (values <= constraint.high)
            nearest = np.clip(values, constraint.low, constraint.high)
            total += float(np.abs(values[~met] - nearest[~met]).sum())
        return math.inf if math.isnan(total) else total

    def clip_to_box(self, point: Floats) -> Floats:
        """The nearest point of the box."""
        return np.clip(
            np.where(self.box.integral, np.rint(point), point), self.box.low, self.box.high
        )
