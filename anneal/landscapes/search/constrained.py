"""The descent under constraints: SciPy's SLSQP, on scaled values and shared differences."""

import contextlib
import math
from itertools import pairwise

import numpy as np
from scipy.optimize import Bounds, minimize

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats
from anneal.landscapes.search.cube import HORIZON
from anneal.landscapes.search.differences import blind_steps
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.grain import Grain
from anneal.landscapes.search.margins import FAR
from anneal.landscapes.search.points import Point
from anneal.landscapes.search.projection import KeepFeasibleGuard
from anneal.landscapes.search.race import Race

INSIDE = 1e-11  # the margin that is aimed for, so that round-off leaves an inequality met
ITERATIONS = 60  # of one leg, which cannot be paused: promptness against lost curvature
LEGS = 10  # of one descent
REPAIRS = 12  # Newton steps onto the constraints, for a leg that ends just off them
STEP = 5.0  # SLSQP's first step, in radii: linear programmes against sharply curved constraints
CLOSE = 1e-4  # the violation below which the energy of an iterate means something
STALL = 5  # the iterations without nearing the constraints after which they count as out of reach

MAX_SCALE_RATIO = 100.0  # beyond which a margin is scaled by its gradient, and not by the box
_UNKNOWN = np.empty(0)


class _Abandoned(Exception):
    """SLSQP has nothing more to gain, or the slopes are not finite."""


class ConstrainedDescent:
    """Takes the continuous variables from `start` to a feasible local minimum, if it finds one."""

    def __init__(self, f: Evaluator, start: Point, radius: float, grain: Grain) -> None:
        assert f.margins is not None
        self.f, self.margins, self.grain, self.radius = f, f.margins, grain, radius
        self.here, self._smooth = start, f.cube.smooth
        self._factors = np.ones(f.margins.equal.size)
        """Bring the margins to a gradient of about 1 at the start of each leg."""
        self._aim = INSIDE * ~f.margins.equal
        self._guard = KeepFeasibleGuard.build(f)
        self._gradient = np.zeros(np.count_nonzero(f.cube.smooth))
        self._last, self._values, self._jacobian = start, _UNKNOWN, _UNKNOWN
        self._asked, self._is_finite = b"", True

    def run(self, race: Race) -> Steps[Point]:
        """Descend until there is nothing to gain, or the race is lost."""
        for _ in range(LEGS):
            before = self.here
            with contextlib.suppress(_Abandoned):
                self._leg(race)
            with contextlib.suppress(_Abandoned):
                if not race.lost:
                    self._repair()
            yield
            nearer = self.here.violation < before.violation / 2
            lower = self.here.energy < before.energy - 1e-10 * abs(before.energy)
            if race.lost or not (nearer if before.violation else lower):
                break
        return self.here

    def _leg(self, race: Race) -> None:
        cube, equal, v = self.f.cube, self.margins.equal, self.here.u[self._smooth]
        sides, jacobian = np.array([cube.low, cube.high])[:, self._smooth], self._slopes(v)
        level = self._last.energy
        scale = math.hypot(*jacobian[0].tolist()) / (STEP * self.radius) or self.grain.spread
        self._scale_margins(jacobian[1:])
        factors, iterates, misses = self._factors, list[Point](), list[float]()

        def gradient(v: Floats) -> Floats:
            margins = self._measure(v)[1:] * factors
            iterates.append(self._last)
            misses.append(_sum_misses(margins, equal) if self._last.violation else 0.0)
            if len(iterates) > 1 and _is_over(iterates, misses, race):
                raise _Abandoned
            return self._slopes(v)[0] / scale  # type: ignore[no-any-return]

        constraints = [
            {
                "type": kind,
                "fun": lambda v, rows=rows: (self._measure(v)[1:] * factors - self._aim)[rows],
                "jac": lambda v, rows=rows: (self._slopes(v)[1:] * factors[:, None])[rows],
            }
            for kind, rows in (("eq", equal), ("ineq", ~equal & self.margins.is_smooth))
            if rows.any()
        ]
        minimize(
            lambda v: (self._measure(v)[0] - level) / scale,
            v,
            jac=gradient,
            method="SLSQP",
            bounds=Bounds(*np.where(abs(sides) < HORIZON, sides, sides * math.inf)),
            constraints=constraints,
            options={"maxiter": ITERATIONS, "ftol": max(1e-13, self.grain.noise(level) / scale)},
        )

    def _scale_margins(self, jacobian: Floats) -> None:
        norms = abs(jacobian).max(axis=1)
        is_off = (norms > 0) & ((norms < 1 / MAX_SCALE_RATIO) | (norms > MAX_SCALE_RATIO))
        self._factors = np.where(is_off, 1 / norms, 1.0)
        if self._guard is not None:
            clearances = self._guard.compute_clearances(self._last.u, jacobian) * self._factors
            self._aim = np.maximum(INSIDE * ~self.margins.equal, clearances)

    def _repair(self) -> None:
        """Take the shortest steps from the last point onto the constraints that it misses."""
        cube, v = self.f.cube, self._last.u[self._smooth]
        if not 0 < self._last.violation < math.inf:
            return
        low, high = cube.low[self._smooth], cube.high[self._smooth]
        jacobian = self._slopes(v)[1:] * self._factors[:, None] * ((low < v) & (v < high))
        violation = math.inf
        for _ in range(REPAIRS):
            missed = self._aim - self._measure(v)[1:] * self._factors
            if not 0 < self._last.violation < 0.7 * violation:
                return
            violation = self._last.violation
            rows = (self.margins.equal | (missed > -INSIDE)) & np.isfinite(missed)
            v = np.clip(v + np.linalg.lstsq(jacobian[rows], missed[rows])[0], low, high)

    def _measure(self, v: Floats) -> Floats:
        """The energy and margins, where the continuous variables are `v`."""
        if (asked := v.tobytes()) == self._asked:  # SLSQP asks for each part in a call of its own
            return self._values
        f, u = self.f, self._last.u.copy()
        u[self._smooth] = v
        if not math.isfinite(sum(v.tolist())):
            raise _Abandoned
        u = f.cube.clip(u)
        if not (self._values.size and u.tolist() == self._last.u.tolist()):
            allowed = u if self._guard is None else self._guard.project_point(u)
            self._last, self._extras = f.visit(allowed, with_gradient=f.has_gradient)
            self._values = np.concatenate([[self._last.energy], self.margins.of(self._extras)])
            self.here, self._jacobian = min(self.here, self._last), _UNKNOWN
            self._centre = self._values
            if allowed is not u:  # SLSQP sees the energy continued linearly from there
                energy = self._last.energy + self._gradient @ (u - allowed)[self._smooth]
                self._values = np.append(energy, self.margins.of(f.evaluate_constraints(u)))
            if self._last.violation >= FAR:  # a margin is NaN, so the line search must back off
                self._values = np.append(math.inf, np.nan_to_num(self._values[1:], nan=-1.0))
        self._asked = asked
        return self._values

    def _slopes(self, v: Floats) -> Floats:
        """Their gradients, as rows."""
        self._measure(v)
        if not self._jacobian.size:
            self._jacobian = np.ascontiguousarray(self._differentiate())
            self._jacobian[1:][~self.margins.is_smooth] = 0.0
            self._is_finite = bool(np.isfinite(self._jacobian).all())
            self._gradient = self._jacobian[0] if self._is_finite else self._gradient
        if not self._is_finite:
            raise _Abandoned
        return self._jacobian

    def _differentiate(self) -> Floats:
        cube, u, smooth = self.f.cube, self._last.u, self._smooth
        least = math.sqrt(self.grain.noise(self._last.energy) / self.grain.spread)
        steps: Floats = np.maximum(blind_steps(u), min(least, 0.1))
        steps = (u + np.where(u + steps < cube.high, steps, -steps)) - u
        if not self.f.has_gradient:
            readings = self.f.read(u + np.diag(steps)[smooth])
            assert readings.extras is not None
            self.here = min(self.here, readings.best())
            values = np.concatenate([readings.energies[None], self.margins.of(readings.extras).T])
            return (values - self._centre[:, None]) / steps[smooth]
        margins = self.f.constraint_slopes(u, steps)[self.margins.rows]
        gradient = cube.slopes(self._extras[-cube.variables :])
        return np.vstack([gradient, margins * self.margins.weights[:, None]])[:, smooth]


@cached
def _sum_misses(margins: Floats, equal: Bools) -> float:
    total = 0.0
    for k in range(margins.size):
        total += abs(margins[k]) if equal[k] else max(-margins[k], 0.0)
    return total


def _is_over(iterates: list[Point], misses: list[float], race: Race) -> bool:
    """Whether the steps are lost in round-off, the race is lost, or the constraints are far off."""
    before, last = iterates[-2:]
    if (abs(last.u - before.u) < blind_steps(last.u)).all():
        return True
    # SLSQP's merit function can hold every step to a tenth; a repair gets past that.
    if len(misses) > STALL and all(0.8 * a < b < a for a, b in pairwise(misses[-STALL:])):
        return True
    if misses[-1] < CLOSE:
        gain = abs(before.energy - last.energy)
        return gain > 0 and race.is_lost(last.energy, gain)
    return min(misses[-STALL:]) > 0.9 * min(misses[:-STALL], default=math.inf) > CLOSE
