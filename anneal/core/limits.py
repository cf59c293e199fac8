"""The stopping rules, and the reasons that a run can end for."""

import enum
import math
from dataclasses import dataclass

from anneal.core import checks


class Status(enum.IntEnum):
    """Why a run ended. Those below zero are failures."""

    FINISHED = 0
    TARGET = 1
    MAX_EVALS = 2
    SWEEPS = 3
    TIME_LIMIT = 4
    CALLBACK = 5
    EXHAUSTED = 6
    INTERRUPTED = -1
    UNBOUNDED = -2
    INFEASIBLE = -3

    @property
    def message(self) -> str:
        """The reason, as a sentence."""
        return _MESSAGES[self]


_BUDGETS = Status.MAX_EVALS, Status.SWEEPS, Status.TIME_LIMIT
_MESSAGES = {
    Status.FINISHED: "No limit was given, and the run finished by itself.",
    Status.TARGET: "The target was reached.",
    Status.MAX_EVALS: "The budget of max_evals was spent.",
    Status.SWEEPS: "All sweeps were made.",
    Status.TIME_LIMIT: "The time_limit was reached.",
    Status.CALLBACK: "The callback stopped the run.",
    Status.EXHAUSTED: "Nothing is left to find.",
    Status.INTERRUPTED: "The run was interrupted; this is the best so far.",
    Status.UNBOUNDED: "The energy reached -inf: the problem is unbounded.",
    Status.INFEASIBLE: "No state that meets the constraints was found.",
}


@dataclass(frozen=True)
class Limits:
    """What ends a run. With several limits, the nearest sets the progress."""

    max_evals: int | None = None
    sweeps: int | None = None
    time_limit: float | None = None
    target: float | None = None

    def __post_init__(self) -> None:
        rules = (checks.count, checks.count, checks.positive, checks.number)
        for (name, value), check in zip(vars(self).items(), rules, strict=True):
            if value is not None:
                object.__setattr__(self, name, check(name, value))

    @property
    def given(self) -> bool:
        """Whether there is a budget to fit the cooling to."""
        return bool(self.max_evals or self.sweeps or self.time_limit)

    @property
    def goal(self) -> float:
        """The energy at or below which a run ends at once."""
        return -math.inf if self.target is None else self.target

    def shares(self, evals: float, sweeps: float, seconds: float) -> tuple[float, float, float]:
        """The part of each budget that this much work takes: none, of one that is not given."""
        return (
            evals / (self.max_evals or math.inf),
            sweeps / (self.sweeps or math.inf),
            seconds / (self.time_limit or math.inf),
        )

    def subtract_spent(self, evals: int, sweeps: float, seconds: float) -> Limits:
        """The limits that remain after this much work."""
        return Limits(
            self.max_evals and self.max_evals - evals,
            self.sweeps and math.ceil(self.sweeps - sweeps),
            self.time_limit and self.time_limit - seconds,
            self.target,
        )

    def evals_for(self, index: int, batches: int) -> float:
        """The even share of `max_evals` that falls to batch `index` of `batches`."""
        if self.max_evals is None:
            return math.inf
        return (self.max_evals + batches - 1 - index) // batches

    def reached(self, best: float, evals: int, sweeps: float, seconds: float) -> Status | None:
        """The rule that ends a run in this position, if any."""
        if best <= self.goal:
            return Status.UNBOUNDED if best == -math.inf else Status.TARGET
        for status, share in zip(_BUDGETS, self.shares(evals, sweeps, seconds), strict=True):
            if share >= 1:
                return status
        return None
