"""The one owner of a search's budget, clock and best point, and the journal that resumes it."""

import contextlib
import contextvars
import itertools
import math
import time
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from anneal.core.jit import cached
from anneal.core.kernel import Host
from anneal.core.protocols import Floats
from anneal.landscapes.constraints import Constraint
from anneal.landscapes.probe import Probe
from anneal.landscapes.search.cube import Cube
from anneal.landscapes.search.feasibility import ConstraintScales
from anneal.landscapes.search.margins import Margins
from anneal.landscapes.search.points import Point, Readings, Tally

PULSE_SECONDS = 1e-3  # calls that are quicker than this share a look at the time limit
_NOTHING = np.empty(0)


type Steps[T] = Generator[None, None, T]
"""Work that yields wherever the run may pause, and returns its outcome."""

type Journal = list[tuple[int, list[Any]]]
"""For each batch of points that was asked for, a checksum of the last, and what each call gave."""


class Halt(Exception):
    """No further call may be made: the budget or the time is spent, or the target is reached."""


class Diverged(Exception):
    """A replay asked for other points than were recorded, as it may on another machine."""


class Evaluator:
    """Makes the calls of one move, and writes them in its journal.

    Values that the journal already holds are replayed, so a move that is begun again from the
    same state comes back to where it was without a call.
    """

    host: Host
    context: contextvars.Context
    """The caller's, so that the user's code runs under the user's NumPy error settings."""

    def __init__(
        self,
        probe: Probe,
        cube: Cube,
        margins: Margins | None,
        *,
        tally: Tally,
        journal: Journal,
        budget: float,
        goal: float,
    ) -> None:
        self.cube, self.margins, self._outer_cube = cube, margins, cube
        self._scales = ConstraintScales(probe.constraints, margins, cube.box) if margins else None
        self._best_x, self._skipped = tally.x, tally.skipped
        self.has_gradient = bool(probe.objective.jac)
        self.is_smooth = not (margins or cube.integers.size)
        """Whether there are only continuous variables, and no constraints."""
        self.best, self.evals = tally.best, tally.evals
        self._invalid, self._gradients = tally.invalid, tally.gradients
        self._highest, self._maxcv = tally.highest, tally.maxcv
        self._probe, self._budget, self._goal = probe, budget, goal
        self._journal, self._requests, self._due = journal, 0, 0.0

    @property
    def tally(self) -> Tally:
        """What the calls so far come to."""
        best, x = self.best, self.get_best_vector()
        if self.cube is not self._outer_cube:
            best = Point(self._outer_cube.from_box(x), best.energy, best.violation)
        counts = self.evals, self._invalid, self._gradients
        return Tally(best, *counts, self._highest, self._maxcv, x, self._skipped)

    def get_best_vector(self) -> Floats:
        """The best point, exactly as the objective received it."""
        if self._best_x is None:
            self._best_x = self.cube.to_box(self.best.u)
        return self._best_x

    @contextlib.contextmanager
    def use_cube(self, cube: Cube) -> Iterator[None]:
        """Within the block, all points, `best` among them, are in the coordinates of `cube`."""
        outer_cube, outer_best, x = self.cube, self.best, self.get_best_vector()
        self.cube = cube
        self.best = inner_best = Point(cube.from_box(x), outer_best.energy, outer_best.violation)
        try:
            yield
        finally:
            if self.best is not inner_best:
                u = outer_cube.from_box(self.get_best_vector())
                outer_best = Point(u, self.best.energy, self.best.violation)
            self.cube, self.best = outer_cube, outer_best

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        """Those of the problem."""
        return self._probe.constraints

    @property
    def is_spent(self) -> bool:
        """Whether the budget is spent or the target is reached."""
        best = self.best
        return self.evals >= self._budget or (best.energy <= self._goal and not best.violation)

    def __call__(self, points: Floats) -> Floats:
        """The energy at each row of `points`; ∞ where it is invalid or breaks a constraint."""
        _, energies, violations, _ = self.read(points)
        return energies if violations is None else np.where(violations > 0, math.inf, energies)

    def at(self, u: Floats) -> Point:
        """Evaluate a single point."""
        return self.visit(u, with_gradient=False)[0]

    def visit(self, u: Floats, *, with_gradient: bool) -> tuple[Point, Floats]:
        """A single point, which keeps `u`; and the constraints' values there, then any gradient."""
        return self._request(u[None], with_gradient, self._take_one)

    def evaluate_constraints(self, u: Floats) -> Floats:
        """The constraints' values at `u`, with no call of the objective."""
        x = self.cube.to_box(u)
        return np.concatenate([self.context.run(each.values, x) for each in self.constraints])

    def constraint_slopes(self, u: Floats, steps: Floats) -> Floats:
        """The constraints' Jacobian at `u`, with differences of `steps` where none is given."""
        x, others = self.cube.to_box(u), self.cube.to_box(u + np.diag(steps))

        def slopes(constraint: Constraint) -> Floats:
            if (jacobian := constraint.jacobian(x)) is not None:
                return self.cube.slopes(jacobian)
            rises = np.array([constraint.values(y) for y in others]) - constraint.values(x)
            return rises.T / steps

        return np.vstack([self.context.run(slopes, each) for each in self._probe.constraints])

    def read(self, points: Floats) -> Readings:
        """Evaluate the rows of `points`, on all workers."""
        return self._request(points, False, self._take_many)

    def _request[T](
        self, points: Floats, with_gradient: bool, take: Callable[[Floats, list[Any]], T]
    ) -> T:
        """Replay or make the calls, and `take` in what they give. Raises `Halt` at the end."""
        if self.is_spent:
            raise Halt
        x = self.cube.to_box(points)
        checksum = zlib.crc32(x[-1].tobytes())
        if self._requests == len(self._journal):
            self._journal.append((checksum, []))
        recorded, values = self._journal[self._requests]
        if recorded != checksum:
            raise Diverged
        self._requests += 1
        missing, in_time = x[len(values) : int(min(len(x), self._budget - self.evals))], True
        try:
            if len(missing):
                in_time = self.context.run(self._call, missing, with_gradient, values)
        finally:
            if values:
                self.evals += len(values)
                self._gradients += with_gradient * len(values)
                taken = take(points, values)
        if len(values) < len(x) or not in_time:
            raise Halt
        return taken

    def _call(self, x: Floats, with_gradient: bool, values: list[Any]) -> bool:
        """Append what each row of `x` gives to `values`, and say whether time is left."""
        if self._probe.objective.vectorized and not with_gradient:
            values += self._probe.together(x)
            return self._pulse()
        for value in self.host.map(self._probe, zip(x, itertools.repeat(with_gradient))):
            values.append(value)
            if time.perf_counter() >= self._due and not self._pulse():
                return False
        return True

    def _pulse(self) -> bool:
        self._due = time.perf_counter() + PULSE_SECONDS
        return self.host.pulse()

    def _take_one(self, points: Floats, values: list[Any]) -> tuple[Point, Floats]:
        (value,), violation, worst = values, 0.0, 0.0
        energy, extras = (
            (value, _NOTHING) if isinstance(value, float) else (value.item(0), value[1:])
        )
        if self.margins is not None and not math.isnan(energy):
            self._skipped += energy == math.inf
            violation, worst, has_small_miss = self.margins.violation(extras)
            if has_small_miss:
                violation = self._compute_scaled_violation(points[0], extras)
        elif not energy < math.inf:
            energy = violation = math.inf
            self._invalid += 1
        self._note(point := Point(points[0], energy, violation), worst, energy)
        return point, extras

    def _take_many(self, points: Floats, values: list[Any]) -> Readings:
        energies, violations, extras, skipped_count = np.array(values), None, None, 0
        if self.margins is not None:
            energies, extras = energies[:, 0].copy(), energies[:, 1:]
            violations, worst, has_small_miss = self.margins.violations(extras)
            for row in has_small_miss.nonzero()[0].tolist():
                violations[row] = self._compute_scaled_violation(points[row], extras[row])
            violations[np.isnan(energies)] = math.inf
            skipped_count = int(np.count_nonzero(energies == math.inf))
        index, lowest, highest, invalid = _scan(energies)
        readings, miss = Readings(points[: len(values)], energies, violations, extras), 0.0
        self._invalid += invalid - skipped_count
        self._skipped += skipped_count
        if violations is not None:
            miss = float(worst[index := readings.first()])
        may_win = violations is not None or lowest < self.best.energy
        self._note(readings.point(index) if may_win else self.best, miss, highest)
        return readings

    def _compute_scaled_violation(self, u: Floats, extras: Floats) -> float:
        """The violation at `u`, given the scales that the constraints have there."""
        assert self.margins is not None
        assert self._scales is not None
        scales = self.context.run(self._scales.get_scales, self.cube.to_box(u))
        return self.margins.violation(extras, scales)[0]

    def _note(self, lowest: Point, maxcv: float, highest: float) -> None:
        if highest > self._highest:
            self._highest = highest
        if lowest < self.best:
            self.best, self._maxcv, self._best_x = lowest, maxcv, None


@cached
def _scan(energies: Floats) -> tuple[int, float, float, int]:
    """Turn NaN into ∞. Return the lowest's index and value, the highest, and how many are ∞."""
    index, highest, invalid = 0, -math.inf, 0
    for k in range(energies.size):
        if not energies[k] < math.inf:
            energies[k] = math.inf
            invalid += 1
        if energies[k] < energies[index]:
            index = k
        highest = max(highest, energies[k])
    return index, energies[index], highest, invalid
