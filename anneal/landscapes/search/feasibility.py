"""Whether a constraint is missed by more than round-off, judged by its scale at the point."""

import math

import numpy as np

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats
from anneal.landscapes.box import Box
from anneal.landscapes.constraints import Constraint
from anneal.landscapes.search.margins import Margins

SECANT_STEP = 1e-6  # relative to each coordinate
MIN_MAGNITUDE = 1e-3  # that a coordinate counts for, or that fraction of a narrower box
EXACT_TERM_WEIGHT = 1e-3  # of a bound or an integer's term, which carry only round-off
REUSE_DISTANCE = 0.1  # The scales of one point serve those within this relative distance.


class ConstraintScales:
    """Σ |x_j ∂c/∂x_j| for each margin, near the point that was last asked about.

    The derivatives are secants, and of a variable's two the smaller counts, so that neither a pole
    nor a jump makes a missed constraint look met. A constraint such as x = 0 has no scale of its
    own, so each |x_j| has a floor. One with a smaller constant, such as x = 1e-15, has that scale.
    """

    def __init__(self, constraints: tuple[Constraint, ...], margins: Margins, box: Box) -> None:
        self._constraints, self._margins, self._box = constraints, margins, box
        self._floors = MIN_MAGNITUDE * np.minimum(box.high - box.low, 1.0)
        self._point, self._scales = np.full(box.size, math.nan), np.empty(0)
        self._reuse_floors = self._floors

    def get_scales(self, x: Floats) -> Floats:
        """The scale of each margin at `x`, in the margins' units."""
        if not _is_near(x, self._point, self._reuse_floors):
            margins, weights = self._margins, np.where(self._box.integral, EXACT_TERM_WEIGHT, 1.0)
            slopes = np.vstack([self._measure_slopes(c, x) for c in self._constraints])
            slopes = slopes[margins.rows] * abs(margins.weights)[:, None]
            scales = slopes @ (weights * abs(x))
            scales += EXACT_TERM_WEIGHT * abs(margins.bounds * margins.weights)
            floor_terms = slopes @ (weights * self._floors)
            constants = self._measure_constants(x, slopes, floor_terms > scales)
            self._point, self._scales = x, scales + np.minimum(floor_terms, constants)
            self._reuse_floors = self._floors * (floor_terms <= constants).all()
        return self._scales

    def _measure_constants(self, x: Floats, slopes: Floats, is_needed: Bools) -> Floats:
        """|margin| with the small coordinates of `x` at zero; ∞ where that is only round-off."""
        box, constants = self._box, np.full(len(slopes), math.inf)
        if not is_needed.any():
            return constants
        is_zero = (abs(x) < self._floors) & (box.low <= 0) & (box.high >= 0)
        at_zero, at_x = (self._evaluate_margins(y) for y in (np.where(is_zero, 0.0, x), x))
        for row in np.flatnonzero(is_needed & (abs(at_zero) > 0)).tolist():
            # A margin that a small fraction of its constant does not change is quantized.
            index, neighbor = int((slopes[row] * self._floors).argmax()), x.copy()
            step = min(1e-3 * abs(at_zero[row]) / slopes[row, index], self._floors[index])
            neighbor[index] += step if x[index] + step <= box.high[index] else -step
            if box.integral[index] or self._evaluate_margins(neighbor)[row] != at_x[row]:
                constants[row] = abs(at_zero[row])
        return constants

    def _evaluate_margins(self, x: Floats) -> Floats:
        return self._margins.of(np.concatenate([each.values(x) for each in self._constraints]))

    def _measure_slopes(self, constraint: Constraint, x: Floats) -> Floats:
        """|∂c/∂x|, with a row for each value of `constraint`."""
        if not callable(constraint.function):
            return abs(constraint.function)
        box, centre = self._box, constraint.values(x)
        steps = np.where(box.integral, 1.0, SECANT_STEP * (abs(x) + self._floors))
        slopes = np.zeros((centre.size, x.size))
        for index in np.flatnonzero(box.free).tolist():
            change, neighbor = np.full(centre.size, math.inf), x.copy()
            for sign in (-1, 1):
                neighbor[index] = x[index] + sign * steps[index]
                if box.low[index] <= neighbor[index] <= box.high[index]:
                    change = np.fmin(change, abs(constraint.values(neighbor) - centre))
            slopes[:, index] = np.where(change < math.inf, change, 0.0) / steps[index]
        return slopes


@cached
def _is_near(x: Floats, other: Floats, floors: Floats) -> bool:
    is_near = True
    for k in range(x.size):
        is_near &= abs(x[k] - other[k]) <= REUSE_DISTANCE * (abs(x[k]) + floors[k])
    return is_near
