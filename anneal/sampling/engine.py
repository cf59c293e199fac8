"""The engine of `sample` and `temper`: a warm-up, then measuring until there is enough."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.capacity import get_usable_bytes
from anneal.core.engine import Engine, Options
from anneal.core.kernel import Job, Model
from anneal.core.limits import Status
from anneal.core.run import Run, Stage
from anneal.sampling import memory
from anneal.sampling.estimate import Estimate, warn
from anneal.sampling.length import MAX_DEFAULTS, Length
from anneal.sampling.request import RESERVED
from anneal.sampling.samples import SLOW, UNSETTLED, Samples
from anneal.sampling.statistics import Series

STAGE_STEPS = 2**14  # a stage worth its fixed cost, against a fine progress bar
MIN_STAGES = 8
GROWTH = 4  # how fast stages lengthen under a time limit, while a step's time is being learned
TIMED_STAGES = 50  # under a time limit: draws lost from the last stage against fixed costs
WARMUP_SHARE = 0.3  # of a time limit, at most
MAX_WARMUP = 16  # times the default, for a kernel that has not settled
OPEN_BYTES = 2**30  # what a run of open length keeps before it thins its draws
RUNAWAY = 1e30  # a fall in energy, in units of the start's and T, that no true density has


@dataclass
class SamplingRun(Run[Any]):
    """A run, and where it stands between warming up and measuring."""

    warmup: int = 0
    """The step at which the warm-up is to end, or has ended."""
    measuring: bool = False
    unsettled: bool = False
    """Whether the kernel was still learning at the end of the longest default warm-up."""
    thin: int = 1
    due: float = 0
    """The draws after which to judge whether there are enough."""
    spent: tuple[int, int] = (0, 0)
    """The moves proposed and accepted in the warm-up."""
    highest_start: float = -math.inf
    """The highest finite energy that a chain started at."""


def share_accepted(run: Run[Any], spent: tuple[int, int]) -> float:
    """The acceptance rate since the counts of proposed and accepted moves stood at `spent`."""
    proposed, accepted = run.total("proposed") - spent[0], run.total("accepted") - spent[1]
    return accepted / proposed if proposed else math.nan


class Sampler[R](Engine[R]):
    """Warms up and measures. A verb says how its measurements become `Samples`."""

    run_type = SamplingRun
    state: SamplingRun
    temperatures = 1
    """How many are measured."""

    def __init__(self, model: Model, job: Job, length: Length, options: Options) -> None:
        assert job.measure is not None
        self.length, self.measure, self._store = length, job.measure, memory.Store()
        super().__init__(model, job, options)
        variables = self.kernel.labels if self.kernel.spins is None else None
        if clashes := {*RESERVED, *job.measure.observables}.intersection(variables or ()):
            raise ValueError(f"The name {min(clashes)!r} is taken. Give that variable another.")

    def settings(self) -> dict[str, Any]:
        """The job and its length."""
        return super().settings() | vars(self.length)

    def plan(self) -> Stage:
        """A stage of the warm-up, or a whole number of draws."""
        run, kernel = self.state, self.kernel
        if run.step == 0:
            self._begin()
        if run.measuring:
            unit = thin = run.thin * kernel.size
            left = (run.due - self._count()) * unit
            steps = self._stage_steps(run.due * unit)
        else:
            unit, thin, left = kernel.grain, 0, run.warmup - run.step
            steps = kernel.stride(run, math.ceil(self._stage_steps(run.warmup)))
        end = run.step + unit * max(math.ceil(min(steps, left) / unit), 1)
        return Stage(run.step, np.array([end]), np.array([self.measure.temperature]), thin)

    def judge(self) -> Status | None:
        """End the warm-up when it is time to, and the run when there is enough."""
        run = self.state
        self._check_bounded()
        share = run.seconds / (self.job.limits.time_limit or math.inf)
        status = Status.TIME_LIMIT if share >= 1 else None
        if not run.measuring:
            self._judge_warmup(share)
        elif status is None:
            status = self._judge_draws()
        planned = run.warmup + run.due * run.thin * self.kernel.size
        run.progress = min(max(share, run.step / planned), 1.0)
        return status

    def prepare_extension(self, run: Run[Any]) -> bool:
        """Go on measuring, unless the draws or the time limit are already reached."""
        assert isinstance(run, SamplingRun)
        self.state, draws = run, self.length.draws
        count = self._count()
        if run.seconds >= (self.job.limits.time_limit or math.inf) or count >= (draws or math.inf):
            return False
        if draws or self.length.ess:
            run.due = draws if draws and not self.length.ess else max(count + 1, 2)
        if count:
            last = run.measured[0][-1]
            self._require(sum(map(memory.size_of, last.values())) / last["energy"].size)
        return True

    def review(self, result: R) -> None:
        """Warn if even the energy cannot be trusted."""
        for rung in _rungs(result):
            if doubt := rung.quiet_mean("energy").doubt:
                warn(f"The energy at T = {rung.temperature:g}", doubt)
                break
        wanted = self.length.ess
        if wanted and self.state.status != Status.TARGET:
            ess = min((found.ess for found in _watched(_rungs(result))), default=0)
            if ess < wanted:
                warn("The run", f"it ended with {ess:,.0f} of the {wanted:,.0f} effective samples")

    def samples(self, measured: dict[str, Series], **facts: Any) -> Samples:
        """`measured` with all else that is known about the run."""
        run, kernel = self.state, self.kernel
        return Samples(
            measured,
            warmup=(run.warmup if run.measuring else run.step) // self.kernel.size,
            thin=run.thin,
            status=Status.INTERRUPTED if run.status is None else run.status,
            labels=None if kernel.labels is None else list(kernel.labels),
            spins=kernel.spins,
            run_doubt=self.diagnose_run(),
            constant=({"energy": False} if run.best < run.highest_start else {})
            | dict(kernel.constant),
            unsettled=self._may_miss_regions() and self._defaults() < MAX_DEFAULTS,
            **facts,
        )

    def diagnose_run(self) -> str:
        """Why no estimate is reliable, as far as the measurements themselves cannot show it."""
        return self.kernel.diagnose_run(self.state) if self.state.batches else ""

    def joined(self) -> dict[str, Series]:
        """All measurements, as (replica, draw, ...)."""
        run = self.state
        if not self._count():
            return {"energy": np.empty((sum(batch.energies.size for batch in run.batches), 0))}
        batches = [run.measured[index] for index in range(len(run.batches))]
        # Room that stays untouched takes no memory.
        room = self.length.draws or (int(run.due) if run.due < math.inf else 0)
        joined = self._store.join(batches, room)
        return {name: series[:, : self.length.draws] for name, series in joined.items()}

    def _begin(self) -> None:
        run, length, chains = self.state, self.length, self.state.energies.size
        sweeps = self.kernel.warmup if self.measure.warmup is None else self.measure.warmup
        run.warmup, run.thin = sweeps * self.kernel.size, length.thin
        timed = self.job.limits.time_limit is not None
        run.due = length.first_look(chains, self.kernel.draws, timed)
        each = 8 * (1 + len(self.measure.observables))
        if self.measure.keep_draws:
            states = (state for state, _ in self.kernel.found(run, 1))
            each += self.kernel.spins or sum(map(memory.size_of, states))
        self._require(each * self.temperatures)
        run.highest_start = float(run.energies.max(where=run.energies < math.inf, initial=run.best))
        run.measuring = run.warmup == 0

    def _require(self, each: float) -> None:
        chains = self.state.energies.size
        due = self.state.due if self.state.due < math.inf else 1
        memory.require(chains, self.length.draws or max(due, (self.length.ess or 0) / chains), each)

    def _stage_steps(self, total: float) -> float:
        run, limit = self.state, self.job.limits.time_limit
        steps = max(total / self.kernel.stages, min(STAGE_STEPS, total / MIN_STAGES))
        if limit is None:
            return steps
        return min(steps, GROWTH * run.step + 1, limit / TIMED_STAGES / (run.step_seconds or 1e-12))

    def _judge_warmup(self, share: float) -> None:
        run, default = self.state, self.kernel.warmup * self.kernel.size
        if self.measure.warmup is None:
            if share >= WARMUP_SHARE:
                run.warmup = run.step + -run.step % self.kernel.size
            elif run.step >= run.warmup and not self.kernel.settled(run):
                run.unsettled = run.step >= MAX_WARMUP * default
                run.warmup *= 1 if run.unsettled else 2
        if run.step >= run.warmup:
            self.kernel.end_warmup(run, self.measure.temperature)
            run.measuring, run.warmup = True, run.step
            run.spent = (run.total("proposed"), run.total("accepted"))

    def _judge_draws(self) -> Status | None:
        run, length, draws = self.state, self.length, self._count()
        if not draws:
            return None
        chains, last = run.energies.size, run.measured[0][-1]
        each = sum(map(memory.size_of, last.values())) / last["energy"].size
        if run.stage and run.stage.start == run.warmup:
            self._require(each)
        self.joined()
        if draws < run.due:
            most = max(min(OPEN_BYTES, get_usable_bytes() / 4) / each, 2 * (length.ess or 0))
            if length.draws is None and draws * chains > most:
                self._keep(slice(1 - draws % 2, None, 2))
                run.thin, run.due = 2 * run.thin, float(np.ceil(run.due / 2))
            return None

        rungs = _rungs(self.result())
        watched = _watched(rungs)
        if rungs[0].unsettled:  # a slow variable gives a missed region away sooner than the energy
            watched = (e.doubted(UNSETTLED) if e.tau * run.thin > SLOW else e for e in watched)
        status, run.due = length.look(chains, draws, self._defaults(), watched)
        if status is None and self.measure.warmup is None and any(rung.doubt for rung in rungs):
            self._keep(slice(draws // 2, None))  # the warm-up may have been too short
            run.warmup += draws // 2 * run.thin * self.kernel.size
        return status

    def _may_miss_regions(self) -> bool:
        """Whether slow mixing calls for the longest default run, in which traps come to light."""
        open_ended = not (self.length.draws or self.length.ess or self.job.limits.time_limit)
        return self.state.unsettled or (self.kernel.fitted and open_ended)

    def _defaults(self) -> float:
        """The length of the run in default numbers of draws."""
        return self._count() * self.state.thin / self.length.thin / self.kernel.draws

    def _keep(self, draws: slice) -> None:
        for blocks in self.state.measured.values():
            blocks[0] = {name: array[:, draws] for name, array in blocks[0].items()}

    def _count(self) -> int:
        run = self.state
        counts = (memory.count(run.measured.get(index, [])) for index in range(len(run.batches)))
        return min(counts, default=0)

    def _check_bounded(self) -> None:
        scale = max(abs(self.state.highest_start), self.measure.temperature)
        if self.state.best <= -RUNAWAY * scale:
            raise ValueError(
                f"The energy ran away to {self.state.best:.3g}, so exp(-energy / T) is no "
                "distribution. If your function is a log density, pass it as log_density=; an "
                "energy is its negative. Otherwise give bounds, or a proper prior."
            )


def _rungs(result: Any) -> list[Samples]:
    return [result] if isinstance(result, Samples) else list(result)


def _watched(rungs: list[Samples]) -> Iterator[Estimate]:
    """The estimates that decide whether there is enough."""
    for rung in rungs:
        for _, name, at in rung.entries():
            if rung.spins is None or name != "magnetization":  # its sign may never turn
                yield rung.quiet_mean(name, at)
