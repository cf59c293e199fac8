"""The models for a user's own problem, and for a function of the user's own states."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from anneal.core import checks
from anneal.core.kernel import Job, Model
from anneal.core.protocols import Problem
from anneal.states.calling import Energy
from anneal.states.kernel import OwnKernel


@dataclass(frozen=True)
class OwnProblem(Model):
    """Any object with the methods of a `Problem`."""

    problem: Problem

    def kernel(self, job: Job) -> OwnKernel:
        problem = self.problem
        move = getattr(problem, "move", None) if job.move is None else job.move
        if move is None:
            raise ValueError(
                f"The problem {type(problem).__name__} has no move. Pass move=, or give it an "
                "attribute or a method named move."
            )
        size = checks.count("The problem's size", getattr(problem, "size", 1))
        observables = getattr(problem, "observables", None)
        return OwnKernel(job, Energy(problem.energy), move, problem.start, size, observables)

    def identity(self) -> object:
        return self.problem


@dataclass(frozen=True)
class OwnFunction(Model):
    """``function(state, *args)``; with `negate`, a log density. A sweep is one step."""

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    negate: bool = False

    def kernel(self, job: Job) -> OwnKernel:
        if job.x0 is None:
            raise ValueError("With a move of your own, give x0: the state to start from.")
        return OwnKernel(job, Energy(self.function, self.args, self.negate), job.move)

    def identity(self) -> object:
        return self.function, self.args, self.negate

    def get_definition(self) -> dict[str, object]:
        return {"objective": (functools.partial(self.function, *self.args), self.negate)}
