"""Minimizing a spin model: what is the same however its replicas are swept."""

import dataclasses
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.limits import Status
from anneal.core.noise import DOWNHILL, EXPONENTIAL, LAZY, LOGISTIC
from anneal.core.protocols import Floats, Ints
from anneal.core.run import Run, Stage
from anneal.spins import descent
from anneal.spins.cooling import Cycles
from anneal.spins.graph import RECOUNT_SWEEPS
from anneal.spins.models import SpinModel
from anneal.spins.planning import Method, is_free, plan
from anneal.spins.replicas import (
    LANES,
    SpinBatch,
    Words,
    first_words,
    given_starts,
    random_words,
    several,
    unpack,
)

WARM = 0.45  # of the hot temperature: improving on a good `x0` against forgetting it
SETTLED = 0.1  # the share of downhill flips below which `x0` is a good one


@dataclass(kw_only=True)
class CoolingSpins(SpinBatch):
    """Replicas, each with the best state that it has ended a sweep in."""

    bests: Words
    records: Floats
    """The levels of `bests`; −inf in lanes that are not in use."""

    @property
    def leader(self) -> int:
        """The lane of the best state."""
        return int(self.records[: self.replicas].argmin())


class SpinAnnealer[C: CoolingSpins](Kernel[C]):
    """Anneals batches of replicas, and keeps the best state of each.

    On default settings it is free to do more: to start again when a limit allows, to resample,
    and to search at T = 0. With the user's own schedule or move it only anneals.
    """

    compiled = True
    attempts_all_at_end = False
    """Whether the last sweep of a stage skips no flip, for a result that is the final state."""

    def __init__(self, model: SpinModel, job: Job, method: Method, hot: float, cold: float) -> None:
        self.model, self.job, self.graph = model, job, model.reduced.graph
        self.size = self.grain = self.graph.size
        self.kind = LOGISTIC if job.move == "heat_bath" else LAZY
        self.starts = given_starts(model, job.x0, job.replicas)
        self.plan = plan(job, self.size, job.replicas or several(self.starts), method)
        self.sweeps, self.stages = self.plan.sweeps, self.plan.stages
        first_hot = max(WARM * hot, cold) if self._starts_well() else hot
        self.cycles = Cycles(hot, cold, self.plan.ends, method.tail, first_hot)

    @abstractmethod
    def new_batch(self, **common: Any) -> C:
        """A batch with the fields of `CoolingSpins`, and any of its own."""

    @abstractmethod
    def count(self, batch: C) -> None:
        """Work out the levels, and all else that follows from the spins, afresh."""

    @abstractmethod
    def sweep(self, batch: C, kind: int, temperatures: Floats) -> int:
        """Make a sweep at each temperature, keeping the records; return the number of flips."""

    def start(self, run: Run[C]) -> None:
        for index, group in enumerate(self.plan.groups):
            spins = first_words(self.size, self.starts, group, run.rng)
            batch = self.new_batch(
                energies=np.zeros(len(group)),
                budget=self.job.limits.evals_for(index, len(self.plan.groups)),
                spins=spins,
                levels=np.zeros(LANES),
                keys=random_words(run.rng, 3),
                bests=spins,
                records=np.full(LANES, -np.inf),
            )
            self._return_to_bests(batch)
            self._report(batch)
            run.batches.append(batch)
        if run.best <= self.job.limits.goal:
            run.status = Status.TARGET
        elif not self.graph.largest:
            run.status = Status.EXHAUSTED

    def migrate_run(self, run: Run[C]) -> None:
        """Format 1 counted the energies of a model with dominant terms in other units."""
        for index, old in enumerate(run.batches if self.model.reduced is not self.model else ()):
            fields = {
                field.name: getattr(old, field.name) for field in dataclasses.fields(CoolingSpins)
            }
            run.batches[index] = batch = self.new_batch(**fields)
            self._return_to_bests(batch)
            self._report(batch)

    def restart_from_best(self, run: Run[C]) -> None:
        for batch in run.batches:
            self._return_to_bests(batch)

    def cooling(self, run: Run[C]) -> Cooling:
        return Cooling(self.cycles.hot, self.cycles.cold, self.cycles)

    def stride(self, run: Run[C], steps: int) -> int:
        """At most half of the present cycle, whose shape would otherwise be lost."""
        return min(steps, math.ceil(self.cycle_steps(run) / 2))

    def cycle_steps(self, run: Run[C]) -> float:
        """About how many steps the present cycle takes."""
        start, end = self.cycles.span(run.progress + 1e-9)
        measured = self.job.limits.time_limit and run.progress
        return (end - start) * (
            run.step / run.progress if measured else self.plan.sweeps * self.size
        )

    def advance(self, batch: C, stage: Stage, last: int, host: Host) -> None:
        ahead = stage.temperature(np.arange(batch.step, last, self.size))
        affordable = ahead[: self.sweeps_left(batch)]
        if affordable.size:
            is_last = self.attempts_all_at_end and self.kind == LAZY and last == stage.end
            for kind, part in (
                (self.kind, affordable[: affordable.size - is_last]),
                (EXPONENTIAL, affordable[affordable.size - is_last :]),
            ):
                if part.size:
                    self._spend(batch, kind, part)
                    batch.step += part.size * self.size
        if affordable.size < ahead.size:
            batch.status = Status.MAX_EVALS

    def gather(self, run: Run[C]) -> None:
        assert run.stage is not None
        period = RECOUNT_SWEEPS * self.size
        for batch in run.batches:
            if not self.graph.whole and run.step // period > run.stage.start // period:
                self.count(batch)
                batch.records += self.graph.round_off / self.graph.unit  # lest one be only drift
            self._report(batch)

    def finish(self, run: Run[C]) -> None:
        """Take each replica's best state down to a local minimum, as far as the budget goes."""
        if self.job.polish is False:
            return
        for batch in run.batches:
            self._return_to_bests(batch)
            for _ in range(min(descent.MAX_SWEEPS, self.sweeps_left(batch))):
                if not self._spend(batch, DOWNHILL, np.zeros(1)):
                    break
            self._report(batch)

    def found(self, run: Run[C], keep: int) -> list[tuple[Any, float]]:
        ranked = sorted(
            (batch.records[lane], index, lane)
            for index, batch in enumerate(run.batches)
            for lane in ([batch.leader] if keep == 1 else range(batch.replicas))
        )
        bests = (unpack(run.batches[index].bests, lane) for _, index, lane in ranked)
        if keep == 1 or not self.model.size:
            ups = [next(bests)]
        else:
            energies = (self.graph.energy(level) for level, _, _ in ranked)
            ups = descent.lowest_around(self.graph, list(zip(bests, energies, strict=True)), keep)
        states = [self.state(up) for up in ups]
        return sorted(((x, self.model.energy(x)) for x in states), key=lambda pair: pair[1])

    def details(self, run: Run[C], state: Any) -> dict[str, Any]:
        note = {} if self.graph.largest else {"note": "No move changed the energy."}
        return self.model.details(state) | note

    def state(self, up: Any) -> Ints:
        """The model's own values for the spins of a lane."""
        return self.model.state(up[: self.model.size])

    def sweeps_left(self, batch: C) -> int:
        """How many more sweeps the budget pays for."""
        return int(min(batch.budget - batch.evals, 2**62) // (self.size * batch.replicas))

    def _starts_well(self) -> bool:
        if self.starts is None or not is_free(self.job) or not self.model.size:
            return False
        return bool((descent.flip_costs(self.graph, self.starts[0] > 0) < 0).mean() < SETTLED)

    def _spend(self, batch: C, kind: int, temperatures: Floats) -> int:
        flips = self.sweep(batch, kind, temperatures)
        steps = temperatures.size * self.size * batch.replicas
        batch.evals += steps
        batch.proposed += steps
        batch.accepted += flips
        return flips

    def _return_to_bests(self, batch: C) -> None:
        batch.spins = batch.bests.copy()
        self.count(batch)
        batch.records[: batch.replicas] = batch.levels[: batch.replicas]

    def _report(self, batch: C) -> None:
        """Bring the energies up to date. Close to the target, the model's own has the last word."""
        batch.energies = self.graph.energy(batch.levels[: batch.replicas])
        batch.best = float(self.graph.energy(batch.records[batch.leader]))
        doubt = 1e6 * self.graph.round_off + 1e-12 * abs(batch.best)
        if abs(batch.best - self.job.limits.goal) <= doubt or self.model.reduced is not self.model:
            batch.best = self.model.energy(self.state(unpack(batch.bests, batch.leader)))
