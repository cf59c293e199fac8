"""How many replicas, sweeps and restarts suit a model and its limits.

Planning goes by rough costs and never reads the clock, so that a seed fixes the result.
"""

import math
from typing import NamedTuple

from anneal.core.kernel import Job
from anneal.spins.replicas import LANES, split

DEFAULT_SECONDS = 0.25  # of one core, for a run with no limit: its chances against the wait
DEFAULT_SWEEPS = 40  # for each spin, beyond which a small model has nothing more to give
FEWEST_SWEEPS = 200  # in which a replica is annealed, where there is a choice
FIRST_CYCLE = 100  # sweeps, with a target: an early hit against the time spent on short tries
CYCLE_SECONDS = 0.08  # the least work that is worth the stages of a cycle
STAGE_SECONDS = 0.08  # work between meetings: promptness against their cost and idle workers
BRIEF_SECONDS = 0.025  # the same in a short run, whose trace would otherwise be a few points
CLOCK_SECONDS = 0.005  # and where a time limit needs stages to steer by
SMOOTH_STAGES = 16  # enough to draw a trace, and to follow any schedule or the clock
THREAD_SECONDS = 0.001  # the least work that a second batch, for a second thread, can speed up
SECOND_BATCH = 0.25  # the share of a full cycle that a time limit must give each of two batches
MAX_CYCLES = 10_000


class Method(NamedTuple):
    """What a way of sweeping costs on a model, and how it is best spent."""

    width: int
    """The replicas of a batch by default."""
    batch_seconds: float
    replica_seconds: float
    """A sweep takes the first for each batch, and the second for each replica."""
    cycle: float
    """The sweeps beyond which starting again gains more than cooling slower."""
    tail: float
    """The share of a cycle to spend at T = 0."""


class Plan(NamedTuple):
    """The shape of a run."""

    groups: list[range]
    """The replicas of each batch."""
    sweeps: int
    """How many the run will make; under a time limit, an estimate."""
    ends: tuple[float, ...]
    """The progress at which each cycle of cooling is done."""
    stages: int


def is_free(job: Job) -> bool:
    """Whether the user has left it to the kernel how to search."""
    return job.schedule is None and job.move is None and job.polish is not False


def plan(job: Job, size: int, replicas: int | None, method: Method) -> Plan:
    """Fit `method` to the limits of `job`, for `size` spins."""
    limits = job.limits
    replicas = replicas or _replicas(job, size, method)
    work = (limits.sweeps or math.inf) * (method.batch_seconds + replicas * method.replica_seconds)
    halved = replicas > method.width and work > THREAD_SECONDS
    groups = split(replicas, max(math.ceil(replicas / LANES), 1 + halved))
    seconds = len(groups) * method.batch_seconds + replicas * method.replica_seconds
    sweeps = FEWEST_SWEEPS + min(DEFAULT_SECONDS / seconds, DEFAULT_SWEEPS * size)
    if limits.given:
        sweeps = 1 / max(limits.shares(replicas * size, 1, seconds))
    sweeps = max(round(sweeps), 1)

    longest = max(method.cycle, CYCLE_SECONDS / seconds, sweeps / MAX_CYCLES)
    first = longest if limits.target is None else min(FIRST_CYCLE, longest)
    ends = _ends(first / sweeps, longest / sweeps) if is_free(job) else (1.0,)
    return Plan(groups, sweeps, ends, _stages(job, sweeps * seconds))


def _stages(job: Job, seconds: float) -> int:
    """Enough to be prompt; and to trace the run smoothly, unless a small limit asks for haste."""
    if job.schedule is not None or not job.limits.given:
        fewest = SMOOTH_STAGES
    elif job.limits.time_limit:
        fewest = min(4 + round(seconds / CLOCK_SECONDS), SMOOTH_STAGES)
    else:
        fewest = min(2 + round(seconds / BRIEF_SECONDS), SMOOTH_STAGES)
    return max(min(round(seconds / STAGE_SECONDS), 100), fewest)


def _replicas(job: Job, size: int, method: Method) -> int:
    """Two full batches, for two cores; fewer where that would starve them of sweeps."""
    seconds = 2 * (method.batch_seconds + method.width * method.replica_seconds)
    hurried = (job.limits.time_limit or math.inf) < SECOND_BATCH * method.cycle * seconds
    affordable = (job.limits.max_evals or math.inf) / (FEWEST_SWEEPS * size)
    return int(min(method.width if hurried else 2 * method.width, max(affordable, 1)))


def _ends(first: float, longest: float) -> tuple[float, ...]:
    """Cycles that double from `first` to `longest`, and then share out what is left."""
    ends, done = [], 0.0
    while first < longest and done + 3 * first <= 1:
        ends.append(done := done + first)
        first *= 2
    count = max(round((1 - done) / longest), 1)
    return (*ends, *(1 - (1 - done) * left / count for left in reversed(range(count))))
