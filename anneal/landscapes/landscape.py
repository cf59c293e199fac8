"""The model of a function of a vector."""

import functools
from collections.abc import Callable
from typing import Any

from anneal.core import checks
from anneal.core.kernel import Job, Kernel, Model
from anneal.core.protocols import Floats
from anneal.landscapes.box import Box
from anneal.landscapes.constraints import parse_constraints
from anneal.landscapes.function import Objective


class Landscape(Model):
    """A function, the box that it may be called in, and the constraints on its answer.

    The parameters are those of `minimize`; `x0` only tells the number of variables.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        bounds: Any = None,
        *,
        x0: Any = None,
        args: tuple[Any, ...] = (),
        jac: Callable[..., Any] | bool | None = None,
        constraints: Any = (),
        integrality: Any = None,
        vectorized: bool = False,
        negate: bool = False,
    ) -> None:
        self.box = Box.parse(bounds, x0, integrality)
        self.constraints = parse_constraints(constraints, self.box.size)
        is_vectorized = bool(checks.validate_flag("vectorized", vectorized))
        self.objective = Objective(
            function, args, False if jac is None else jac, is_vectorized, negate, self.box.labels
        )

    def allows(self, x: Floats) -> bool:
        """Whether `x`, a point of the box, meets every constraint exactly."""
        return all(constraint.allows(x) for constraint in self.constraints)

    def kernel(self, job: Job) -> Kernel[Any]:
        """Metropolis chains to sample or to anneal by the textbook; otherwise the search."""
        if job.measure is not None or job.polish is False:
            from anneal.landscapes.chains import Chains

            return Chains(self, job)
        from anneal.landscapes.search import Search

        return Search(self, job)

    def identity(self) -> object:
        """The function with its `args`, the box and the constraints."""
        return self.objective, self.box, self.constraints

    def get_definition(self) -> dict[str, object]:
        """The same in separate parts. A `partial` makes each of the `args` an input of its own."""
        objective = self.objective
        function = functools.partial(objective.function, *objective.args)
        constraints = [
            (
                functools.partial(c.function, *c.args) if callable(c.function) else c.function,
                c.low,
                c.high,
                c.jac,
                c.keep_feasible,
            )
            for c in self.constraints
        ]
        return {
            "objective": (function, objective.jac, objective.vectorized, objective.negate),
            "objective's bounds": vars(self.box),
            "constraints": constraints or None,
        }
