"""Cooling schedules: functions from progress in [0, 1] to a temperature.

An end that is left out is measured from the problem. Any function of progress serves as well.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from anneal.core import checks
from anneal.core.protocols import Schedule

__all__ = ["Constant", "Geometric", "Linear", "Logarithmic", "Reheating"]


def fitted(schedule: Schedule, hot: float, cold: float) -> Schedule:
    """`schedule`, with the ends that it leaves out taken from the measured `hot` and `cold`."""
    if isinstance(schedule, _Fall | Constant | Reheating):
        return schedule.fit(hot, cold)
    return schedule


def needs_measuring(schedule: Schedule | None) -> bool:
    """Whether `schedule` leaves any temperature to the problem, as the default does."""
    return schedule is None or fitted(schedule, 2.0, 1.0) != schedule


def _unfitted(schedule: object) -> ValueError:
    return ValueError(
        f"{schedule!r} leaves a temperature to be measured from a problem. Pass it to minimize, "
        "or give every temperature."
    )


@dataclass(frozen=True)
class _Fall(ABC):
    hot: float | None = None
    cold: float | None = None

    reaches_zero: ClassVar[bool] = False

    def __post_init__(self) -> None:
        ends = [checks.number(k, v) for k in ("cold", "hot") if (v := getattr(self, k)) is not None]
        lowest = 0.0 if self.reaches_zero else math.ulp(0.0)
        if ends and not lowest <= ends[0] <= ends[-1] < math.inf:
            rule, hint = ("<=", "") if self.reaches_zero else ("<", " To finish at 0, use Linear.")
            raise ValueError(
                f"{type(self).__name__} needs 0 {rule} cold <= hot < inf, got hot={self.hot} and "
                f"cold={self.cold}.{hint}"
            )

    def fit(self, hot: float, cold: float) -> Self:
        """Fill in the missing ends. One that would cross the given end keeps the measured ratio."""
        if self.hot is not None and self.cold is not None:
            return self
        if self.hot is not None:
            hot, cold = self.hot, cold if cold < self.hot else self.hot * (cold / hot)
        elif self.cold is not None:
            hot, cold = hot if hot > self.cold else self.cold * (hot / cold), self.cold
        return dataclasses.replace(self, hot=hot, cold=cold)

    def __call__(self, progress: float) -> float:
        if self.hot is None or self.cold is None:
            raise _unfitted(self)
        return self._between(self.hot, self.cold, progress)

    @abstractmethod
    def _between(self, hot: float, cold: float, progress: float) -> float: ...


class Geometric(_Fall):
    """Cool from `hot` to `cold`, spending equal time in each decade."""

    def _between(self, hot: float, cold: float, progress: float) -> float:
        return math.pow(hot, 1 - progress) * math.pow(cold, progress)


class Linear(_Fall):
    """Cool from `hot` to `cold` at a steady rate. `cold` may be 0, which is hill climbing."""

    reaches_zero = True

    def _between(self, hot: float, cold: float, progress: float) -> float:
        return hot * (1 - progress) + cold * progress


class Logarithmic(_Fall):
    """Cool as T = hot / ln(e + k), with k in proportion to time and such that T ends at `cold`.

    This is the law that is proven to find the global minimum, given unbounded time and a `hot`
    no lower than the deepest local minimum's barrier (Hajek, 1988). Nearly all of a finite run
    is spent close to `cold`.
    """

    def _between(self, hot: float, cold: float, progress: float) -> float:
        if progress == 0:
            return hot
        ratio = hot / cold  # ln((1 − p) e + p exp(ratio)), kept from overflowing
        return hot / (ratio + math.log(progress + (1 - progress) * math.exp(1 - ratio)))


@dataclass(frozen=True)
class Constant:
    """Stay at `temperature`: by default, the geometric mean of the measured ends."""

    temperature: float | None = None

    def __post_init__(self) -> None:
        if self.temperature is not None:
            checks.non_negative("temperature", self.temperature)

    def fit(self, hot: float, cold: float) -> Constant:
        """Fill in the temperature, if it is missing."""
        return Constant(math.sqrt(hot) * math.sqrt(cold)) if self.temperature is None else self

    def __call__(self, progress: float) -> float:
        if self.temperature is None:
            raise _unfitted(self)
        return self.temperature


@dataclass(frozen=True)
class Reheating:
    """Run `schedule` `cycles` times over, each cycle `decay` times as hot as the one before."""

    schedule: Schedule = dataclasses.field(default_factory=Geometric)
    cycles: int = 4
    decay: float = 1.0

    def __post_init__(self) -> None:
        if not callable(self.schedule):
            raise TypeError(
                f"Reheating repeats a schedule, got {self.schedule!r}. Write, say, "
                "Reheating(Geometric(hot, cold), cycles=4)."
            )
        checks.count("cycles", self.cycles)
        checks.positive("decay", self.decay)

    def fit(self, hot: float, cold: float) -> Reheating:
        """Fill in the missing ends of the repeated schedule."""
        return dataclasses.replace(self, schedule=fitted(self.schedule, hot, cold))

    def __call__(self, progress: float) -> float:
        cycle = max(math.ceil(progress * self.cycles) - 1, 0)
        return self.schedule(progress * self.cycles - cycle) * math.pow(self.decay, cycle)
