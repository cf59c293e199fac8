"""Constraints as margins that must not be negative, each on a scale measured from the problem."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats, Ints
from anneal.core.record import Record
from anneal.landscapes.constraints import Constraint

TOLERANCE = 1e-12  # of a constraint's scale at the point: a smaller miss of an equality is none
SUCCESS_TOLERANCE = 1e-9  # of that scale: a smaller miss ranks behind none, but is no failure
SCREEN = 1e-7  # of its typical size over the box: a larger miss is not compared with that scale
FAR = 1e100  # the most that a margin is missed by, and what NaN counts as
GRAZING = 1e-300  # the violation of a constraint that only round-off breaks: next best to none
MIN_VIOLATION = 1e-280  # of a constraint that is really missed
NO_SCALES = np.empty(0)


@dataclass(frozen=True)
class Margins(Record):
    """(c[row] − bound) · weight for each finite side: zero for an equality, or else at least 0."""

    rows: Ints
    bounds: Floats
    weights: Floats
    equal: Bools
    is_test: Bools | None = None
    """The margins of feasibility tests, which are NaN where they fail. None in format 1."""

    @classmethod
    def measure(cls, constraints: tuple[Constraint, ...], points: Floats) -> Margins:
        """The margins of `constraints`, scaled to their typical size at the user's `points`."""
        outcomes = [[constraint.evaluate_rows(x) for x in points] for constraint in constraints]
        values = [np.array([value for value, _ in outcome]) for outcome in outcomes]
        is_test = np.hstack(
            [
                np.all([np.broadcast_to(flags, value.size) for value, flags in outcome], axis=0)
                for outcome in outcomes
            ]
        )
        low, high = np.hstack(
            [
                [np.broadcast_to(side, len(value.T)) for side in (constraint.low, constraint.high)]
                for constraint, value in zip(constraints, values, strict=True)
            ]
        )
        lower = np.flatnonzero(low > -math.inf)
        upper = np.flatnonzero((low < high) & (high < math.inf))
        rows, bounds = np.r_[lower, upper], np.r_[low[lower], high[upper]]
        sizes = [_typical(gaps) for gaps in abs(np.hstack(values)[:, rows] - bounds).T]
        signs = np.repeat([1.0, -1.0], [lower.size, upper.size])
        weights = signs / np.maximum(sizes, 1e-3 * abs(bounds))
        return cls(rows, bounds, weights, (low == high)[rows] & ~is_test[rows], is_test[rows])

    @cached_property
    def is_smooth(self) -> Bools:
        """The margins that have a gradient."""
        return np.ones_like(self.equal) if self.is_test is None else ~self.is_test

    @staticmethod
    def tolerates(violation: float) -> bool:
        """Whether only round-off stands between a point and feasibility."""
        return violation < MIN_VIOLATION

    def of(self, values: Floats) -> Floats:
        """The margins, given the values of the constraints at a point, or for rows of points."""
        return (values.take(self.rows, axis=-1) - self.bounds) * self.weights

    def violation(self, values: Floats, scales: Floats = NO_SCALES) -> tuple[float, float, bool]:
        """For such a point: zero if it is feasible; its worst miss, unscaled; and whether any miss
        is so small that the margins' `scales` at the point could reduce the first."""
        return _add_up(self.of(values), self.weights, self.equal, scales)

    def violations(self, values: Floats) -> Floats:
        """Those three as rows, with a column for each point."""
        results = np.empty((3, len(values)))
        _add_up_each(self.of(values), self.weights, self.equal, results)
        return results


@cached
def _add_up(
    margins: Floats, weights: Floats, equal: Bools, scales: Floats
) -> tuple[float, float, bool]:
    total = worst = 0.0
    has_small_miss = False
    for k in range(equal.size):
        miss = abs(margins[k]) if equal[k] else -margins[k]
        if not miss <= 0:
            miss = miss if miss < FAR else FAR
            scale = scales[k] if scales.size and miss < SCREEN else 0.0
            if miss > SUCCESS_TOLERANCE * scale:
                total += max(miss, MIN_VIOLATION)
            elif not (equal[k] and miss <= TOLERANCE * scale):
                total += GRAZING * max(miss / (TOLERANCE * scale), 1.0)
            has_small_miss |= miss < SCREEN
            worst = max(worst, miss / abs(weights[k]))
    return total, worst, has_small_miss


@cached
def _add_up_each(margins: Floats, weights: Floats, equal: Bools, results: Floats) -> None:
    for point in range(len(margins)):
        total, worst, has_small_miss = _add_up(margins[point], weights, equal, weights[:0])
        results[0, point], results[1, point], results[2, point] = total, worst, has_small_miss


def _typical(gaps: Floats) -> float:
    gaps = gaps[(gaps > 0) & (gaps < math.inf)]
    return float(np.median(gaps)) if gaps.size else 1.0
