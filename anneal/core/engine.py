"""The engine under every verb: it plans stages, hands out batches, and knows when to stop."""

import contextlib
import dataclasses
import functools
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import OptimizeResult

from anneal.core import checks
from anneal.core.callback import as_stopper
from anneal.core.checkpoint import FileKeeper, Keeper
from anneal.core.clock import now
from anneal.core.entry_points import entry_point
from anneal.core.kernel import Host, Job, Model
from anneal.core.limits import Status
from anneal.core.pacing import CALL_SECONDS, Shift, is_done, work
from anneal.core.progress import ProgressBar
from anneal.core.protocols import Seed
from anneal.core.recompilation import refresh_jitted_functions
from anneal.core.run import Run, Stage
from anneal.core.workers import SERIAL, Workers, check_workers, open_pool

ROUND_SECONDS = 0.5  # until every batch has had a turn: promptness against idle workers
TURN_SECONDS = 0.25  # how long one worker goes unheard: promptness against the cost of shipping


@dataclass(frozen=True)
class Options:
    """The run keywords, which mean the same in every verb."""

    rng: Seed = None
    workers: Workers = 1
    callback: Callable[..., Any] | None = None
    progress: bool | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checkpoint_every: float | None = None


class Engine[R](ABC):
    """Takes a run from stage to stage. A verb says what each stage is, and what comes of it.

    Stages never depend on the clock unless there is a time limit, so neither does the result.
    """

    run_type: ClassVar[type[Run[Any]]] = Run

    def __init__(self, model: Model, job: Job, options: Options) -> None:
        check_workers(options.workers)
        self.model, self.job, self.options = model, job, options
        refresh_jitted_functions(model, job.move, job.measure)
        began = now()
        self.kernel = model.kernel(job)
        # Drawing the seed advances a user's Generator, and leaves their SeedSequence untouched.
        seed = np.random.default_rng(options.rng).integers(2**63, size=4)
        rng = np.random.default_rng(seed.view(np.uint32))  # as words, it is taken in much sooner
        self.state: Run[Any] = self.run_type(rng, seconds=now() - began)
        self._stops = as_stopper(options.callback)
        self._paces: dict[int, int] = {}
        self._pool = SERIAL
        self._work = functools.partial(work, self.kernel)
        self._round = ROUND_SECONDS
        self._keeper = Keeper()
        if options.checkpoint is not None:
            settings = {
                "verb": type(self).__name__,
                "rng": None if options.rng is None else seed,
                **self.settings(),
            }
            call = model.get_definition() | settings
            self._keeper = keeper = FileKeeper(options.checkpoint, options.checkpoint_every, call)
            format_1_call = {"objective": model.identity()} | settings
            self.state = keeper.open(self.state, self.kernel, format_1_call, self._extend_run)
            if options.checkpoint_every is not None:
                self._round = min(self._round, max(options.checkpoint_every, CALL_SECONDS))
        else:
            checks.refuse("a run without a checkpoint", checkpoint_every=options.checkpoint_every)

    @abstractmethod
    def plan(self) -> Stage:
        """The next stage, which starts at `state.step`."""

    @abstractmethod
    def judge(self) -> Status | None:
        """After a stage, set `state.progress` and say whether the run is over."""

    @abstractmethod
    def result(self) -> R:
        """What the run has found so far."""

    @abstractmethod
    def prepare_extension(self, run: Run[Any]) -> bool:
        """Set up a finished `run` to spend the rest of this job's budget; False if none is left."""

    def _extend_run(self, run: Run[Any]) -> bool:
        if run.status in (Status.EXHAUSTED, Status.UNBOUNDED) or run.best <= self.job.limits.goal:
            return True
        if not self.prepare_extension(run):
            return False
        run.status = None
        for batch in run.batches:
            batch.status = None
        return True

    def settings(self) -> dict[str, Any]:
        """What a checkpoint must share with this run, beside the model and the seed, by keyword."""
        settings = dict(vars(self.job))
        for group in (settings.pop("limits"), settings.pop("measure")):
            settings |= vars(group) if group else {}
        return settings

    def review(self, result: R) -> None:
        """Warn of what is amiss with the result of a whole run."""

    @entry_point
    def run(self) -> R:
        """Run to the end, and return the result."""
        with self._salvaging():
            for _ in self._stages():
                pass
            self.review(result := self.result())
        return result

    def __iter__(self) -> Iterator[OptimizeResult]:
        """Run a stage at a time, with a `report` after each."""
        with self._salvaging():
            for _ in self._stages():
                yield self.report()

    def report(self) -> OptimizeResult:
        """Where the run stands: the best ``x`` and ``fun``, the ``progress`` and the last stage."""
        run = self.state
        x, fun = next(iter(self.kernel.found(run, 1)), (None, math.inf))
        last = {name: column[-1].item() for name, column in run.trace.columns(last=2).items()}
        return OptimizeResult(
            x=x,
            fun=fun,
            nfev=run.total("evals"),
            nit=run.step // self.kernel.size,
            progress=run.progress,
            **{name: last[name] for name in ("temperature", "energy", "acceptance")},
        )

    def _stages(self) -> Iterator[None]:
        run, kernel, keeper = self.state, self.kernel, self._keeper
        self._bar = ProgressBar(self.options.progress)
        self._origin = now() - run.seconds
        try:
            with open_pool(self.options.workers, threads=kernel.compiled) as self._pool:
                if not run.batches:
                    kernel.start(run)
                while run.status is None:
                    self._next_stage(run)
                    self._tick()
                    yield
                    self._origin = now() - run.seconds  # the user's own loop is not our time
        finally:
            self._bar.close()
            keeper.close()

    def _next_stage(self, run: Run[Any]) -> None:
        self._keeper.leave()
        self._tick()
        if run.stage is None:
            run.stage, run.began = self.plan(), (run.seconds, run.total("evals"))
        stage = run.stage
        self._complete(stage)
        self._keeper.leave()
        run.step = max(batch.step for batch in run.batches)
        self.kernel.gather(run)
        self._tick()
        steps = max(run.step - stage.start, 1)
        run.step_seconds = (run.seconds - run.began[0]) / steps
        run.step_evals = (run.total("evals") - run.began[1]) / steps
        energies = run.energies.tolist()
        run.trace.add(
            sweep=run.step / self.kernel.size,
            nfev=run.total("evals"),
            temperature=float(stage.temperatures[-1]),
            energy=sum(energies) / len(energies),
            best=run.best,
            accepted=run.total("accepted"),
            proposed=run.total("proposed"),
        )
        status = self.judge()
        if status is None:
            status = run.status
        if status is None and all(batch.status is not None for batch in run.batches):
            status = run.batches[0].status
        run.stage = None
        if status is not None:
            run.status = status
            self.kernel.finish(run)
        self._keeper.offer(run)
        if self._stops is not None and self._stops(self.report()) and status is None:
            self._keeper.close()  # still unfinished, so that the same call can go on from here
            run.status = Status.CALLBACK
            self.kernel.finish(run)

    def _complete(self, stage: Stage) -> None:
        """Give the batches turns on the workers until all are through `stage`, or time is up."""
        run, kernel, goal = self.state, self.kernel, self.job.limits.goal
        while self._pulse():
            waiting = [i for i, batch in enumerate(run.batches) if not is_done(batch, stage, goal)]
            if not waiting:
                return
            pool = SERIAL if kernel.local or len(run.batches) == 1 else self._pool
            host = Host(self._pool.map, self._pulse) if kernel.local else None
            if not kernel.local:
                self._keeper.leave()
            task = functools.partial(self._work, host=host) if host else self._work
            turns = math.ceil(len(waiting) / pool.width)
            shifts = (self._shift(index, stage, turns) for index in waiting)
            outcomes = pool.map(task, shifts)
            for index, (batch, pace) in zip(waiting, outcomes, strict=True):
                run.batches[index], self._paces[index] = batch, pace
                if batch.measured:
                    run.measured.setdefault(index, []).extend(batch.measured)
                    batch.measured = []

    def _shift(self, index: int, stage: Stage, turns: int) -> Shift:
        left = self._tick()
        pace = self._paces.get(index, self.kernel.grain)
        seconds = min(min(self._round, left) / turns, TURN_SECONDS)
        return Shift(self.state.batches[index], stage, pace, seconds, left, self.job.limits.goal)

    def _tick(self) -> float:
        """Read the clock, and return the time that is left."""
        self.state.seconds = now() - self._origin
        return (self.job.limits.time_limit or math.inf) - self.state.seconds

    def _pulse(self) -> bool:
        run, left = self.state, self._tick()
        if self._bar.due:
            self._bar.show(run.progress, run.total("evals"), run.best)
        self._keeper.offer(run)
        return left > 0

    @contextlib.contextmanager
    def _salvaging(self) -> Iterator[None]:
        """Give an exception that leaves the block the result so far, as ``partial_result``."""
        run = self.state
        try:
            yield
        except GeneratorExit:
            raise
        except BaseException as error:
            self.state = dataclasses.replace(run, status=Status.INTERRUPTED)
            error.partial_result = self.result()  # type: ignore[attr-defined]
            raise
        finally:
            self.state = run
