"""Replica exchange for any model: a kernel that holds one of the model's own for each rung."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.kernel import Cooling, Host, Job, Kernel, Model
from anneal.core.protocols import Floats
from anneal.core.run import Run, Stage
from anneal.sampling.rungs import PLACINGS, UNKNOWN, ExchangeBatch, ExchangeTuning, place

SWAP_STEPS = 1024  # compiled steps between swaps: the fixed cost of a call against flow
MAX_SWAP_SWEEPS = 8  # however small the problem, unless draws lie further apart
INTERPRETED_SWAP_STEPS = 4
WARMUP_SWAPS = 32  # for each rung, so that states cross the ladder before they are measured
PLACING_SWAPS = 1024  # in a warm-up that places the ladder: even rates against its cost


@dataclass(frozen=True)
class Tempered(Model):
    """A model on a ladder of sorted temperatures."""

    model: Model
    temperatures: Floats
    place: bool = False
    """Whether the warm-up moves the inner rungs."""
    prune: bool = False
    """Whether it also drops those that are not needed."""
    swap_every: int | None = None
    thin: int = 1

    def kernel(self, job: Job) -> Exchange:
        return Exchange(self, job)

    def identity(self) -> object:
        return self.model.identity()

    def get_definition(self) -> dict[str, object]:
        return self.model.get_definition()


class Exchange(Kernel[ExchangeBatch]):
    """Every few sweeps, neighbours try to swap: the even pairs and the odd pairs in turn.

    That fixed order carries states along the ladder, where a random one would let them diffuse.
    """

    def __init__(self, ladder: Tempered, job: Job) -> None:
        assert job.measure is not None
        self.place, self.prune, self.temperatures = ladder.place, ladder.prune, ladder.temperatures
        measure = dataclasses.replace(job.measure, tempered=True)
        first = ladder.model.kernel(dataclasses.replace(job, measure=measure))
        self.compiled, self.local, self.stages = first.compiled, first.local, first.stages
        self.labels, self.spins, self.constant = first.labels, first.spins, dict(first.constant)
        steps = SWAP_STEPS if first.compiled else INTERPRETED_SWAP_STEPS
        most = max(MAX_SWAP_SWEEPS, ladder.thin)
        self.interval = ladder.swap_every or min(math.ceil(steps / first.size), most)
        swaps = PLACING_SWAPS if ladder.place else WARMUP_SWAPS * len(ladder.temperatures)
        self.draws, self.warmup = first.draws, max(first.warmup, swaps * self.interval)
        if measure.warmup is not None:
            self.warmup = measure.warmup
        measures = (
            dataclasses.replace(measure, temperature=temperature, warmup=self.warmup)
            for temperature in ladder.temperatures.tolist()
        )
        self.kernels = [ladder.model.kernel(dataclasses.replace(job, measure=m)) for m in measures]

    def start(self, run: Run[ExchangeBatch]) -> None:
        count = len(self.kernels)
        runs: list[Run[Any]] = [Run(rng) for rng in run.rng.spawn(count)]
        for kernel, inner in zip(self.kernels, runs, strict=True):
            kernel.start(inner)
        no_swaps = np.zeros((2, count - 1), np.int64)
        bare = [dataclasses.replace(inner, batches=[]) for inner in runs]
        run.tuning = ExchangeTuning(bare, [(0, 0)] * count, no_swaps)
        for rungs in zip(*(inner.batches for inner in runs), strict=True):
            batch = ExchangeBatch(
                energies=rungs[0].energies,
                rungs=list(rungs),
                temperatures=self.temperatures.copy(),
                kernels=list(range(count)),
                rng=run.rng.spawn(1)[0],
                headings=np.full((count, rungs[0].energies.size), UNKNOWN),
                swaps=no_swaps.copy(),
            )
            batch.add_up()
            run.batches.append(batch)

    def advance(self, batch: ExchangeBatch, stage: Stage, last: int, host: Host) -> None:
        kernels = [self.kernels[index] for index in batch.kernels]
        stages = map(_in_steps, [stage] * len(kernels), kernels, batch.temperatures, strict=True)
        rungs = list(zip(kernels, batch.rungs, stages, strict=True))
        while batch.step < last:
            sweep = min(batch.step + self.interval - batch.step % self.interval, last)
            for kernel, rung, inner_stage in rungs:
                if rung.step < sweep * kernel.size:
                    kernel.advance(rung, inner_stage, sweep * kernel.size, host)
                if rung.step < sweep * kernel.size:  # it stopped short
                    batch.add_up()
                    return
            batch.step = sweep
            if sweep % self.interval == 0:
                self._swap(batch, parity=sweep // self.interval % 2)
        batch.add_up()
        batch.collect()

    def gather(self, run: Run[ExchangeBatch]) -> None:
        assert run.stage is not None
        tuning: ExchangeTuning = run.tuning
        for index, (kernel, inner) in enumerate(self.lend(run)):
            kernel.gather(inner)
            _store_view(run, index, inner)
            if not run.stage.thin:
                tuning.spent[index] = inner.total("proposed"), inner.total("accepted")
        if not run.stage.thin:
            for batch in run.batches:
                tuning.swaps = tuning.swaps + batch.swaps
                batch.swaps, batch.round_trips = np.zeros_like(batch.swaps), 0
            if run.step >= self._placing_due(tuning):
                place(run, self.prune)
        for batch in run.batches:
            batch.add_up()

    def stride(self, run: Run[ExchangeBatch], steps: int) -> int:
        wishes = (k.stride(inner, steps * k.size) / k.size for k, inner in self.lend(run))
        return math.ceil(min(*wishes, self._placing_due(run.tuning) - run.step))

    def settled(self, run: Run[ExchangeBatch]) -> bool:
        return all(kernel.settled(inner) for kernel, inner in self.lend(run))

    def found(self, run: Run[ExchangeBatch], keep: int) -> list[tuple[Any, float]]:
        found = [pair for kernel, inner in self.lend(run) for pair in kernel.found(inner, keep)]
        return sorted(found, key=lambda pair: pair[1])[:keep]

    def energy_drift(self, run: Run[ExchangeBatch]) -> float:
        return max(kernel.energy_drift(inner) for kernel, inner in self.lend(run))

    def find_changed_definition(self, run: Run[ExchangeBatch]) -> str:
        return max(kernel.find_changed_definition(inner) for kernel, inner in self.lend(run))

    def diagnose_run(self, run: Run[ExchangeBatch]) -> str:
        return max(kernel.diagnose_run(inner) for kernel, inner in self.lend(run))

    def migrate_run(self, run: Run[ExchangeBatch]) -> None:
        for index, (kernel, inner) in enumerate(self.lend(run)):
            kernel.migrate_run(inner)
            _store_view(run, index, inner)

    def end_warmup(self, run: Run[ExchangeBatch], temperature: float) -> None:
        for (kernel, inner), own_temperature in zip(
            self.lend(run), run.batches[0].temperatures.tolist(), strict=True
        ):
            kernel.end_warmup(inner, own_temperature)
        for batch in run.batches:
            batch.add_up()

    def cooling(self, run: Run[ExchangeBatch]) -> Cooling:
        return Cooling(float(self.temperatures.max()), float(self.temperatures.min()))

    def lend(self, run: Run[ExchangeBatch]) -> Iterator[tuple[Kernel[Any], Run[Any]]]:
        """Each rung's kernel, and the run as that kernel sees it."""
        first = run.batches[0]
        for index, inner in enumerate(run.tuning.runs):
            kernel = self.kernels[first.kernels[index]]
            view = dataclasses.replace(
                inner,
                batches=[batch.rungs[index] for batch in run.batches],
                stage=run.stage and _in_steps(run.stage, kernel, first.temperatures[index]),
                step=run.step * kernel.size,
                seconds=run.seconds,
            )
            yield kernel, view

    def _swap(self, batch: ExchangeBatch, parity: int) -> None:
        taken = batch.choose_swaps(parity)
        for pair, lanes in enumerate(taken.tolist()):
            if any(lanes):
                index = parity + 2 * pair
                kernel = self.kernels[batch.kernels[index]]
                kernel.exchange(batch.rungs[index], batch.rungs[index + 1], taken[pair])

    def _placing_due(self, tuning: ExchangeTuning) -> float:
        if not self.place or tuning.placings == len(PLACINGS):
            return math.inf
        return PLACINGS[tuning.placings] * self.warmup


def _store_view(run: Run[ExchangeBatch], index: int, inner: Run[Any]) -> None:
    """Take back what a kernel has changed in the view of rung `index`."""
    run.tuning.runs[index] = dataclasses.replace(inner, batches=[], stage=None)
    for batch, rung in zip(run.batches, inner.batches, strict=True):
        batch.rungs[index] = rung


def _in_steps(stage: Stage, kernel: Kernel[Any], temperature: float) -> Stage:
    """A `stage` that counts sweeps, as one rung's `kernel` sees it."""
    size = kernel.size
    return Stage(stage.start * size, stage.ends * size, np.array([temperature]), stage.thin * size)
