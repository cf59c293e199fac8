"""What a search sends to its workers. It loads neither Numba nor SciPy, so they start sooner."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.function import Objective

if TYPE_CHECKING:
    from anneal.landscapes.constraints import Constraint


@dataclass(frozen=True, eq=False)
class Probe:
    """What a worker does with a point: the energy alone, or with constraints and gradient."""

    objective: Objective
    constraints: tuple[Constraint, ...]

    def __call__(self, task: tuple[Floats, bool]) -> Any:
        x, with_gradient = task
        if not self.constraints and not with_gradient:
            return self.objective.energy(x)
        if self.is_blocked(x):
            return self.row(x, None, np.full(x.size * with_gradient, math.nan))
        if with_gradient:
            return self.row(x, *self.objective.energy_and_gradient(x))
        return self.row(x, self.objective.energy(x))

    def is_blocked(self, x: Floats) -> bool:
        """Whether a constraint with `keep_feasible` forbids calling the objective at `x`."""
        for constraint in self.constraints:
            if constraint.keep_feasible is not None and constraint.blocks_objective(
                constraint.values(x)
            ):
                return True
        return False

    def row(self, x: Floats, energy: float | None, *gradient: Floats) -> Floats:
        """All that is known at `x`, as one vector. Its energy is +inf only if it was not called."""
        first = math.inf if energy is None else math.nan if energy == math.inf else energy
        return np.concatenate([[first], *(c.values(x) for c in self.constraints), *gradient])

    def together(self, points: Floats) -> list[Any]:
        """The same for many points, in one call of a vectorized objective."""
        if not self.constraints:
            return self.objective.energies(points).tolist()  # type: ignore[no-any-return]
        allowed = [index for index, x in enumerate(points) if not self.is_blocked(x)]
        energies = self.objective.energies(points[allowed]).tolist() if allowed else []
        by_index = dict(zip(allowed, energies, strict=True))
        return [self.row(x, by_index.get(index)) for index, x in enumerate(points)]
