"""The referee of a comparison: it counts every solver's calls, and judges their points alike."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.landscape import Landscape
from anneal.landscapes.probe import Probe

SLACK = 1e-8  # by how much a constraint may be missed, relative to the larger of 1 and its value


class Over(BaseException):
    """Ends a solver's run. It is no `Exception`, so that the solver cannot swallow it."""


class Trial(NamedTuple):
    """One run of one solver."""

    calls: list[int]
    """The calls at which the best feasible value fell."""
    values: list[float]
    """What it fell to."""
    first: float
    """The first finite value, feasible or not."""
    x: Floats | None
    nfev: int
    seconds: float
    failure: str = ""

    @property
    def best(self) -> float:
        """The lowest feasible value, or infinity."""
        return self.values[-1] if self.values else math.inf

    def calls_to(self, target: float) -> float:
        """The calls that it took to reach `target`, or infinity."""
        reached = zip(self.calls, self.values, strict=True)
        return next((calls for calls, value in reached if value <= target), math.inf)


class Meter:
    """The objective as a solver sees it: never called outside the box, nor past the `budget`."""

    def __init__(self, landscape: Landscape, budget: int) -> None:
        self.landscape, self.budget = landscape, budget
        self.nfev, self._probe = 0, Probe(landscape.objective, landscape.constraints)
        self.calls: list[int] = []
        self.values: list[float] = []
        self.first = math.nan
        self.x: Floats | None = None
        self.fault: Exception | None = None
        """What the objective raised, which is no failure of the solver's."""
        self._latest = np.empty(0), np.empty(0)

    @property
    def left(self) -> int:
        """The calls that remain."""
        return self.budget - self.nfev

    def __call__(self, x: Any) -> float:
        """The value at `x`, for one call."""
        if self.nfev >= self.budget:
            raise Over
        self.nfev += 1
        x, objective = self._inside(x), self.landscape.objective
        if self._probe.constraints and self._guarded(self._probe.is_blocked, x):
            self._latest = x, np.zeros(x.size)
            return math.inf
        if objective.jac is not True:
            return self._note(x, self._guarded(objective.energy, x))
        value, gradient = self._guarded(objective.energy_and_gradient, x)
        self._latest = x, gradient
        return self._note(x, value)

    def gradient(self, x: Any) -> Any:
        """The gradient at `x`. It is free, unless it comes with a value that was not asked for."""
        if callable(self.landscape.objective.jac):
            return self.unmetered(self.landscape.objective.gradient)(x)
        if not np.array_equal(self._inside(x), self._latest[0]):
            self(x)
        return self._latest[1].copy()

    def unmetered(self, function: Callable[[Floats], Any]) -> Callable[[Any], Any]:
        """Another function of the user's, kept inside the box."""
        return lambda x: self._guarded(function, self._inside(x))

    def trial(self, seconds: float, failure: str) -> Trial:
        """What has been recorded."""
        return Trial(self.calls, self.values, self.first, self.x, self.nfev, seconds, failure)

    def _inside(self, x: Any) -> Floats:
        box = self.landscape.box
        point: Floats = np.minimum(np.fmax(x, box.low), box.high)
        return point

    def _guarded(self, function: Callable[[Floats], Any], x: Floats) -> Any:
        try:
            return function(x)
        except Exception as error:
            self.fault = error
            raise Over from None

    def _note(self, x: Floats, value: float) -> float:
        if math.isnan(self.first) and math.isfinite(value):
            self.first = value
        best = self.values[-1] if self.values else math.inf
        if value < best and self._guarded(self._is_feasible, x):
            self.calls.append(self.nfev)
            self.values.append(value)
            self.x = x
        return value

    def _is_feasible(self, x: Floats) -> bool:
        for constraint in self.landscape.constraints:
            values = constraint.values(x)
            slack = SLACK * np.maximum(np.abs(values), 1.0)
            if not np.all((constraint.low <= values + slack) & (values - slack <= constraint.high)):
                return False
        return not (x[self.landscape.box.integral] % 1).any()
