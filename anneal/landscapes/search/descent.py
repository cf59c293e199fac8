"""The descent to a local minimum: projected BFGS, with no absolute tolerance."""

import math

import numpy as np

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats
from anneal.landscapes.search.curvature import Curvature, Dense, Limited, dot
from anneal.landscapes.search.differences import difference_gradient
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.grain import Grain
from anneal.landscapes.search.points import Point
from anneal.landscapes.search.race import Race

DENSE_SIZE = 120  # the most variables for which the d calls of a gradient pay for a d × d model
DENSE_SIZE_WITH_GRADIENT = 30  # and for which a single call does
LAPS = 80  # of 30 + 3d steps, which bounds the journal
FADING = 0.03  # of the last lap's gain that a lap must make: long valleys against rough ground
FAR = 2.0  # the widths from the start, on an open side, beyond which a descent must gain briskly
FORWARD, CENTRAL = 1e-5, 1e-3  # a difference, as a share of the last step: bias against round-off
CLEARANCE = 4.0  # the least difference, over the one that only just shows above the noise
SETTLED = 30.0  # the promised gain, in units of round-off, that is not worth another step
SMALLEST_STEP = 1e-11  # relative to each coordinate
LOOSE = 0.6  # how far a step may miss the lowest point of its line: calls against gradients
BACKTRACKS = 10


class Descent:
    """Takes the continuous variables from `start` downhill, with a first step of `radius`.

    `softness` is a guess at the diagonal of the inverse Hessian, up to a factor.
    """

    def __init__(
        self, f: Evaluator, start: Point, radius: float, grain: Grain, softness: Floats | None
    ) -> None:
        self.f, self.cube, self.grain, self.radius, self.here = f, f.cube, grain, radius, start
        size, largest = f.cube.size, DENSE_SIZE_WITH_GRADIENT if f.has_gradient else DENSE_SIZE
        self.model: Curvature = (Dense if size <= largest else Limited)(
            np.ones(size) if softness is None else softness, 1 / grain.spread
        )
        self._central = False
        self._gain = 0.0
        self._exact: Floats | None = None
        """The user's gradient at `here`, once it has been asked for."""

    def run(self, race: Race) -> Steps[Point]:
        """Descend until there is nothing to gain, or the race is lost."""
        gradient, lap, levels = self._gradient(), 30 + 3 * self.cube.size, [self.here.energy]
        for iteration in range(1, LAPS * lap):
            before = self.here
            if iteration % lap == 0:
                levels.append(before.energy)
                if self._is_crawling(levels):
                    break
            direction = self._direction(gradient)
            if direction is None:
                break
            self._search_line(gradient, direction)
            yield
            step, gain = self.here.u - before.u, before.energy - self.here.energy
            if race.is_lost(self.here.energy, gain):
                break
            if gain > self.grain.noise(before.energy) and _is_a_move(before.u, step):
                self._gain, previous = gain, gradient
                gradient = self._gradient()
                self.model.learn(step, gradient - previous)
            elif self._central or self.f.has_gradient:
                break
            else:  # the fault may be that of forward differences
                self._central = True
                gradient = self._gradient()
        return self.here

    def _is_crawling(self, levels: list[float]) -> bool:
        """Whether the laps that ended at `levels` fade, or follow a valley out to infinity."""
        gain = levels[-2] - levels[-1]
        if abs(self.here.u).max() > FAR and gain < FADING * abs(levels[-1]):
            return True
        return len(levels) > 3 and gain < FADING * (levels[-3] - levels[-2])

    def _direction(self, gradient: Floats) -> Floats | None:
        """The next step, along any bounds that press; None at a minimum."""
        cube, free = self.cube, self.cube.smooth.copy()
        all_free = _hold(self.here.u, gradient, cube.low, cube.high, free)
        if self.model.is_guess:
            direction = gradient * free * self.model.softness
            length = math.hypot(*direction.tolist())
            return direction * (-self.radius / length) if 0 < length < math.inf else None
        direction = self.model.newton(gradient, None if all_free else free)
        promise = -dot(gradient, direction)
        settled = promise <= SETTLED * self.grain.precision * abs(self.here.energy)
        return direction if promise < math.inf and not settled else None

    def _search_line(self, gradient: Floats, direction: Floats) -> None:
        """Move `here` along `direction`, bent at the bounds, to near the lowest point."""
        cube, origin, level = self.cube, self.here.u, self.here.energy
        longest = 2 * self.radius * math.sqrt(cube.size) if cube.closed else math.inf
        length = math.sqrt(dot(direction, direction))
        t = longest / length if length > longest else 1.0
        for _ in range(BACKTRACKS):
            u = np.empty(cube.size)
            slope = _go(origin, t, direction, cube.low, cube.high, gradient, u)
            if not slope < 0:
                t *= 0.3
                continue
            if -slope < self.grain.noise(level) / 4:
                return
            rise = self._try(u) - level
            ratio = _vertex(slope, rise)
            if rise < 1e-4 * slope:
                break
            t *= min(max(ratio, 0.1), 0.5)
        else:
            return
        loose = LOOSE / 2 if self.f.has_gradient else LOOSE
        while not loose < ratio < 1 / loose:
            t *= min(ratio, 4)
            last, u = self.here, np.empty(cube.size)
            slope = _go(origin, t, direction, cube.low, cube.high, gradient, u)
            if not np.count_nonzero(u - last.u) or self._try(u) >= last.energy or ratio < 4:
                return
            ratio = _vertex(slope, self.here.energy - level)

    def _try(self, u: Floats) -> float:
        """The energy at `u`, which becomes `here` if it is the lowest yet."""
        point, gradient = self.f.visit(u, with_gradient=self.f.has_gradient)
        energy = math.inf if point.violation else point.energy  # a feasibility test has failed
        if energy < self.here.energy or u is self.here.u:
            self.here, self._exact = point, gradient[-self.cube.variables :]
        return energy

    def _gradient(self) -> Floats:
        if self.f.has_gradient:
            if self._exact is None:
                self._try(self.here.u)
            assert self._exact is not None
            return self.cube.slopes(self._exact) * self.cube.smooth
        length = max(
            CLEARANCE * math.sqrt(self.grain.noise(self.here.energy)),
            (CENTRAL if self._central else FORWARD) * math.sqrt(self._gain),
        )
        return difference_gradient(self.f, self.here, self.model, length, central=self._central)


def _vertex(slope: float, rise: float) -> float:
    """Where a parabola is lowest, in steps, given its `slope` at 0 and its `rise` at 1."""
    return -slope / (2 * (rise - slope)) if rise > slope else math.inf


@cached
def _hold(u: Floats, gradient: Floats, low: Floats, high: Floats, free: Bools) -> bool:
    """Strike from `free` the variables that press against a bound; say whether all are left."""
    all_free = True
    for k in range(u.size):
        free[k] &= u[k] > low[k] if gradient[k] > 0 else u[k] < high[k]
        all_free &= free[k]
    return all_free


@cached
def _go(
    origin: Floats, t: float, way: Floats, low: Floats, high: Floats, gradient: Floats, u: Floats
) -> float:
    """Put `u` at origin + t · way, within the bounds; return the rise that `gradient` predicts."""
    rise = 0.0
    for k in range(u.size):
        u[k] = min(max(origin[k] + t * way[k], low[k]), high[k])
        rise += gradient[k] * (u[k] - origin[k])
    return rise


@cached
def _is_a_move(u: Floats, step: Floats) -> bool:
    """Whether `step` from `u` is more than round-off."""
    moves = False
    for k in range(u.size):
        moves |= abs(step[k]) > SMALLEST_STEP * (abs(u[k]) + 1e-6)
    return moves
