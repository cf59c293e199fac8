"""The whole state of a run, as plain data that can be saved, shipped or retried."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.limits import Status
from anneal.core.protocols import Floats, Ints
from anneal.core.record import Record
from anneal.core.trace import Trace


@dataclass(kw_only=True)
class Batch(Record):
    """Replicas that advance together, on one worker. A kernel adds their states and streams."""

    energies: Floats
    """The current energy of each replica: after every stage, and when sampling, every call."""
    best: float = math.inf
    """The lowest energy of a feasible state so far."""
    step: int = 0
    """The steps that each replica has taken."""
    evals: int = 0
    """Energies and energy changes worked out, over all replicas, set-up included."""
    budget: float = math.inf
    """What `evals` may never pass."""
    proposed: int = 0
    accepted: int = 0
    invalid: int = 0
    """Evaluations that gave NaN or +inf."""
    status: Status | None = None
    """Why the batch can go no further."""
    measured: list[dict[str, NDArray[Any]]] = field(default_factory=list)
    """Blocks of measurements not yet collected: for each name, an array (replica, draw, ...).

    ``"energy"`` is always among the names, and ``"state"`` when draws are kept.
    """


@dataclass(frozen=True)
class Stage(Record):
    """Steps that every replica takes before they all meet again."""

    start: int
    ends: Ints
    """The step at which each of the `temperatures` ends."""
    temperatures: Floats
    thin: int = 0
    """Measure after every `thin` steps from `start`. Zero measures nothing, and allows tuning."""

    @property
    def end(self) -> int:
        """The step at which the stage is done."""
        return int(self.ends[-1])

    def temperature(self, step: Any) -> Any:
        """The temperature of a step, or of an array of steps."""
        return self.temperatures[self.ends.searchsorted(step, side="right")]

    def pieces(self, first: int, last: int) -> Iterator[tuple[int, int, float]]:
        """Split the steps from `first` to `last` into ``(first, last, temperature)``."""
        for end, temperature in zip(self.ends.tolist(), self.temperatures.tolist(), strict=True):
            if first < (stop := min(end, last)):
                yield first, stop, temperature
                first = stop


@dataclass
class Run[B: Batch](Record):
    """Everything that changes during a run."""

    rng: Generator
    """For what happens between stages; each batch has streams of its own, spawned from it."""
    batches: list[B] = field(default_factory=list)
    tuning: Any = None
    """What the kernel has learned from all batches together."""
    stage: Stage | None = None
    """The stage under way."""
    step: int = 0
    """The steps that each replica had taken at the end of the last stage."""
    progress: float = 0.0
    seconds: float = 0.0
    began: tuple[float, int] = (0.0, 0)
    """The seconds and evaluations at which the stage under way began."""
    step_seconds: float = 0.0
    step_evals: float = 0.0
    """What a step cost in the last stage."""
    measured: dict[int, list[dict[str, NDArray[Any]]]] = field(default_factory=dict)
    """The measurements collected from each batch."""
    trace: Trace = field(default_factory=Trace)
    status: Status | None = None
    cooling_start: tuple[int, float, float] = (0, 0.0, 0.0)
    """The evaluations, sweeps and seconds at which a finished run was given a larger budget."""

    @property
    def best(self) -> float:
        """The lowest energy so far."""
        return min([batch.best for batch in self.batches] or [math.inf])

    @property
    def energies(self) -> Floats:
        """The current energy of every replica."""
        return np.concatenate([batch.energies for batch in self.batches])

    def total(self, counter: str) -> int:
        """The sum of one of the batches' counters."""
        total = 0
        for batch in self.batches:
            total += getattr(batch, counter)
        return int(total)
