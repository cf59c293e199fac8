"""Minimizing: the `Annealer`, and the verb over it."""

import dataclasses
import math
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from anneal.core import checks
from anneal.core.capacity import MAX_KEEP, MAX_REPLICAS
from anneal.core.engine import Engine, Options
from anneal.core.entry_points import entry_point
from anneal.core.kernel import Cooling, Job
from anneal.core.limits import Limits, Status
from anneal.core.protocols import Schedule, Seed
from anneal.core.run import Run, Stage
from anneal.core.workers import Workers
from anneal.objective import as_model
from anneal.result import Result
from anneal.schedules import Geometric, fitted

LEVELS = 16  # temperatures in a stage: smooth cooling against calls of the schedule
PYTHON_EVALS, COMPILED_EVALS = 32, 2**15  # the work that is worth the fixed cost of a stage
FEWEST_STAGES = 16  # enough to draw a trace
GROWTH = 4  # how fast stages lengthen while the time that a step takes is still being learned


class Annealer(Engine[Result]):
    """Cools a problem with a move along a schedule.

    Call `run` for the result, or iterate for a report after each stage and call `result` at any
    point. A report has ``x, fun, nfev, nit, progress, temperature, energy`` and ``acceptance``.
    The parameters are those of `minimize`.
    """

    @entry_point
    def __init__(
        self,
        problem: Any,
        move: Any = None,
        schedule: Schedule | None = None,
        *,
        bounds: Any = None,
        x0: Any = None,
        polish: bool | None = None,
        max_evals: int | None = None,
        sweeps: int | None = None,
        replicas: int | None = None,
        time_limit: float | None = None,
        target: float | None = None,
        keep: int = 1,
        **options: Any,
    ) -> None:
        if not (schedule is None or callable(schedule)) or isinstance(schedule, type):
            raise TypeError(
                "schedule must be a function from progress in [0, 1] to a temperature, such as "
                f"anneal.schedules.Geometric(hot, cold) or Constant(0), got {schedule!r}."
            )
        job = Job(
            move=move,
            schedule=schedule,
            x0=x0,
            replicas=None
            if replicas is None
            else checks.count("replicas", replicas, 1, MAX_REPLICAS),
            limits=Limits(max_evals, sweeps, time_limit, target),
            keep=checks.count("keep", keep, 1, MAX_KEEP),
            polish=checks.validate_flag("polish", polish),
        )
        self._fitted: tuple[Cooling, Schedule] | None = None
        self._limits = job.limits
        super().__init__(as_model(problem, bounds, x0=x0, move=move), job, Options(**options))
        if not job.limits.given:
            self._limits = dataclasses.replace(job.limits, sweeps=self.kernel.sweeps)

    def plan(self) -> Stage:
        """A stage of about equal progress, with temperatures for where the run will then be."""
        run, kernel, grain = self.state, self.kernel, self.kernel.grain
        limits, spent = self._get_cooling_budget()
        step_evals = run.step_evals or run.energies.size
        used = limits.shares(*spent)
        rates = limits.shares(step_evals, 1 / kernel.size, run.step_seconds)
        courses = [(share, rate) for share, rate in zip(used, rates, strict=True) if rate]

        steps, to_go = float(grain), math.inf
        if courses:
            whole, worth = 1 / max(rates), COMPILED_EVALS if kernel.compiled else PYTHON_EVALS
            steps = max(whole / kernel.stages, min(worth / step_evals, whole / FEWEST_STAGES))
            to_go = min([(1 - share) / rate for share, rate in courses])
        if limits.time_limit:
            steps = min(steps, GROWTH * spent[1] * kernel.size)
        steps = min(kernel.stride(run, max(round(steps), 1)), to_go)
        grains = max(math.ceil(steps / grain - 1e-6), 1)

        schedule, levels, ends, temperatures = self._schedule(), min(grains, LEVELS), [], []
        progress = max(run.progress, *used)
        for level in range(1, levels + 1):
            ahead = grain * (grains * level // levels)
            for share, rate in courses:
                progress = max(progress, share + rate * ahead)
            ends.append(run.step + ahead)
            # The last step must be at exactly 1, whatever the round-off.
            temperatures.append(_temperature(schedule, progress if progress < 1 - 1e-12 else 1.0))
        return Stage(run.step, np.array(ends), np.array(temperatures))

    def _schedule(self) -> Schedule:
        cooling = self.kernel.cooling(self.state)
        if self._fitted is None or cooling != self._fitted[0]:
            schedule = self.job.schedule or cooling.schedule or Geometric()
            self._fitted = cooling, fitted(schedule, cooling.hot, cooling.cold)
        return self._fitted[1]

    def judge(self) -> Status | None:
        """Apply the limits."""
        run = self.state
        limits, spent = self._get_cooling_budget()
        run.progress = min(max(run.progress, *limits.shares(*spent)), 1.0)
        status = self._limits.reached(run.best, *self._get_spent(run))
        return Status.FINISHED if status is Status.SWEEPS and not self.job.limits.given else status

    def prepare_extension(self, run: Run[Any]) -> bool:
        """Start a new cooling from the best states, and divide the further evaluations."""
        if self._limits.reached(math.inf, *self._get_spent(run)) is not None:
            return False
        run.cooling_start, run.progress = self._get_spent(run), 0.0
        if self._limits.max_evals:
            added, replicas = self._limits.max_evals - run.total("evals"), run.energies.size
            ends = added * np.cumsum([0, *(b.energies.size for b in run.batches)]) // replicas
            for batch, evals in zip(run.batches, np.diff(ends).tolist(), strict=True):
                batch.budget = batch.evals + evals
        self.kernel.restart_from_best(run)
        return True

    def _get_spent(self, run: Run[Any]) -> tuple[int, float, float]:
        return run.total("evals"), run.step / self.kernel.size, run.seconds

    def _get_cooling_budget(self) -> tuple[Limits, tuple[float, ...]]:
        """The limits, and what has been spent of each, counted from the start of this cooling."""
        spent, start = self._get_spent(self.state), self.state.cooling_start
        if not any(start):
            return self._limits, spent
        return self._limits.subtract_spent(*start), tuple(
            map(operator.sub, spent, start, strict=True)
        )

    def result(self) -> Result:
        """The best so far. It is a success once a stopping rule has ended the run."""
        run = self.state
        status = Status.INTERRUPTED if run.status is None else run.status
        found = self.kernel.found(run, self.job.keep) if run.batches else []
        x, fun = found[0] if found else (None, math.inf)
        details = self.kernel.details(run, x) if found else {}
        return Result(
            message=f"{status.message} {details.pop('note', '')}".strip(),
            success=status >= 0,
            status=status,
            fun=fun,
            x=x,
            nit=run.step // self.kernel.size,
            nfev=run.total("evals") - details.pop("skipped_count", 0),
            ninvalid=run.total("invalid"),
            alternatives=[OptimizeResult(x=x, fun=fun) for x, fun in found],
            trace=OptimizeResult(run.trace.columns()),
            **details,
        )


def _temperature(schedule: Schedule, progress: float) -> float:
    temperature = schedule(progress)
    if temperature is None or not temperature >= 0:
        raise ValueError(
            f"The schedule gave the temperature {temperature!r} at progress {progress:.4g}. "
            "It must return a number of at least 0 for every progress in [0, 1]."
        )
    return float(temperature)


@entry_point
def minimize(
    objective: Any,
    bounds: Any = None,
    *,
    x0: Any = None,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    constraints: Any = (),
    integrality: Any = None,
    vectorized: bool = False,
    move: Any = None,
    schedule: Schedule | None = None,
    polish: bool | None = None,
    max_evals: int | None = None,
    sweeps: int | None = None,
    replicas: int | None = None,
    time_limit: float | None = None,
    target: float | None = None,
    keep: int = 1,
    rng: Seed = None,
    workers: Workers = 1,
    callback: Callable[..., Any] | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float | None = None,
) -> Result:
    """Find the state of lowest energy.

    A limit that is given is used: the cooling is fitted to it. With none, the run stops by itself.

    Parameters
    ----------
    objective
        A function of a vector; a function of your own states, with `x0` and `move`; or a
        `Problem`, such as an `Ising` model or a `Tour`.
    bounds
        Pairs ``(low, high)``, a `scipy.optimize.Bounds`, or ``{"name": (low, high)}``. None or an
        infinity leaves a side open. Without bounds a function needs `x0`.
    x0
        The start, or one for each replica.
    args, jac, constraints, integrality, vectorized
        As in SciPy. A vectorized function takes points as the columns of an (N, S) array.
    move
        ``move(state, rng)`` returning a new state or a `Proposal`; a `Move`; or a stock move.
    schedule
        A function from progress in [0, 1] to a temperature; see `anneal.schedules`.
    polish
        Whether to descend to local minima. False gives the textbook annealer.
    max_evals, sweeps, time_limit
        Limits on evaluations in total, on sweeps of each replica, and on seconds (compilation
        apart). The nearest sets the progress.
    replicas
        The number of states that are annealed side by side.
    target
        Stop as soon as the energy is this low.
    keep
        How many distinct best states to return in ``alternatives``.
    rng
        A seed, a `SeedSequence` or a `Generator`. Without a `time_limit` it fixes the result.
    workers
        A number of cores (−1 for all), a map-like callable, an executor or a Dask client.
    callback
        ``callback(intermediate_result)``, called after each stage. It stops the run by returning
        True or raising `StopIteration`.
    progress
        Whether to show a bar. By default long runs show one in a terminal or a notebook.
    checkpoint, checkpoint_every
        A file that the same call resumes from, and the seconds between writes.

    Returns
    -------
    Result
        A `scipy.optimize.OptimizeResult`. An exception that ends the run, Ctrl-C included,
        carries the best so far as ``.partial_result``.
    """
    model = as_model(
        objective,
        bounds,
        x0=x0,
        move=move,
        args=args,
        jac=jac,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
    )
    return Annealer(
        model,
        move,
        schedule,
        x0=x0,
        polish=polish,
        max_evals=max_evals,
        sweeps=sweeps,
        replicas=replicas,
        time_limit=time_limit,
        target=target,
        keep=keep,
        rng=rng,
        workers=workers,
        callback=callback,
        progress=progress,
        checkpoint=checkpoint,
        checkpoint_every=checkpoint_every,
    ).run()
