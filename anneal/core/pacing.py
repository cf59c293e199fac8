"""Cutting a stage into calls short enough for Ctrl-C, the time limit and checkpoints."""

from typing import Any, NamedTuple

from anneal.core.clock import now
from anneal.core.kernel import Host, Kernel
from anneal.core.run import Batch, Stage
from anneal.core.workers import SERIAL

CALL_SECONDS = 0.02  # compiled code sees no clock: promptness against some 20 µs a call
GROWTH = 8  # how fast calls may lengthen, since a few cheap steps say little about the next


class Shift(NamedTuple):
    """One batch's turn on a worker."""

    batch: Batch
    stage: Stage
    pace: int
    """The steps in the next call."""
    seconds: float
    """The length of the turn."""
    time_left: float
    """Until the time limit."""
    goal: float


def is_done(batch: Batch, stage: Stage, goal: float) -> bool:
    """Whether `batch` has nothing left to do in `stage`."""
    return batch.step >= stage.end or batch.status is not None or batch.best <= goal


def work(kernel: Kernel[Any], shift: Shift, host: Host | None = None) -> tuple[Batch, int]:
    """Advance a batch until its stage or its turn ends; return it, and its new pace."""
    batch, stage, pace, seconds, time_left, goal = shift
    began = clock = now()
    host = host or Host(SERIAL.map, lambda: now() - began < time_left)
    while not is_done(batch, stage, goal) and (left := seconds - (clock - began)) > 0:
        first, before = batch.step, clock
        kernel.advance(batch, stage, min(first + pace, stage.end), host)
        clock = now()
        rate = (batch.step - first) / max(clock - before, 1e-9)
        steps = min(rate * min(CALL_SECONDS, left, time_left / 4), GROWTH * pace)
        pace = max(int(steps) // kernel.grain, 1) * kernel.grain
    return batch, pace
