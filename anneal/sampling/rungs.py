"""The state of a tempering run, and how its rungs are moved and dropped in the warm-up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core.jit import cached
from anneal.core.metropolis import accepts
from anneal.core.protocols import Bools, Floats, Ints
from anneal.core.record import Record
from anneal.core.run import Batch, Run
from anneal.sampling import memory, spacing
from anneal.sampling.statistics import Series

PLACINGS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of the warm-up; the rest tunes moves to the ladder
PRUNING = 1  # the placing by which the rates are known well enough to drop rungs

UNKNOWN, RISING, FALLING = range(3)  # which end of the ladder a state has seen last


@dataclass(kw_only=True)
class ExchangeBatch(Batch):
    """Some chains at every rung. Its steps are sweeps, and its `energies` are the first rung's."""

    rungs: list[Batch]
    temperatures: Floats
    kernels: list[int]
    """The kernel of each rung."""
    rng: Generator
    headings: Ints
    """As (rung, lane)."""
    swaps: Ints
    """Those accepted and those tried, for each pair."""
    round_trips: int = 0

    def add_up(self) -> None:
        """Take the counters from the rungs."""
        self.energies = self.rungs[0].energies.copy()
        self.best = min(rung.best for rung in self.rungs)
        self.status = next((rung.status for rung in self.rungs if rung.status is not None), None)
        for name in ("evals", "proposed", "accepted", "invalid"):
            setattr(self, name, sum(getattr(rung, name) for rung in self.rungs))

    def collect(self) -> None:
        """Move the rungs' measurements into one block, when all have made equally many."""
        counts = {memory.count(rung.measured) for rung in self.rungs}
        if len(counts) == 1 and 0 not in counts:
            block: dict[str, Series] = {}
            for index, rung in enumerate(self.rungs):
                merged, rung.measured = memory.merged(rung.measured), []
                block |= {key(index, name): array for name, array in merged.items()}
            self.measured.append(block)

    def choose_swaps(self, parity: int) -> Bools:
        """Which lanes of every other pair swap, from the pair `parity` on."""
        energies = np.array([rung.energies for rung in self.rungs], float)
        noise = self.rng.standard_exponential(((len(energies) - parity) // 2, energies.shape[1]))
        taken = np.empty(noise.shape, bool)
        self.round_trips += _choose(
            energies, self.temperatures, parity, noise, taken, self.swaps, self.headings
        )
        return taken


@cached
def _choose(
    energies: Floats,
    temperatures: Floats,
    parity: int,
    noise: Floats,
    taken: Bools,
    swaps: Ints,
    headings: Ints,
) -> int:
    """Fill in `taken`, count the swaps, follow the states, and return the round trips ended."""
    trips = 0
    for lane in range(energies.shape[1]):
        for pair in range(len(taken)):
            a, b = parity + 2 * pair, parity + 2 * pair + 1
            gap = 1 / temperatures[a] - 1 / temperatures[b]
            delta = gap * (energies[b, lane] - energies[a, lane])
            taken[pair, lane] = accepts(delta, 1.0, noise[pair, lane], 0.0)
            swaps[1, a] += 1
            if taken[pair, lane]:
                swaps[0, a] += 1
                headings[a, lane], headings[b, lane] = headings[b, lane], headings[a, lane]
        trips += headings[0, lane] == FALLING
        headings[0, lane] = RISING
        if headings[-1, lane] == RISING:
            headings[-1, lane] = FALLING
    return trips


@dataclass
class ExchangeTuning(Record):
    """What each rung has learned, and how far the placing of the ladder has come."""

    runs: list[Run[Any]]
    """With no batches: those are lent to them."""
    spent: list[tuple[int, int]]
    """The moves that each rung proposed and accepted in the warm-up."""
    swaps: Ints
    """Since the last placing."""
    placings: int = 0


def key(rung: int, name: str) -> str:
    """The name under which the measurements of `name` at a rung are collected."""
    return name if (rung, name) == (0, "energy") else f"{rung}:{name}"


def place(run: Run[ExchangeBatch], prune: bool) -> None:
    """Even out the swap rates; if asked to `prune`, with no more rungs than are needed."""
    tuning: ExchangeTuning = run.tuning
    gaps, count = spacing.gaps(*tuning.swaps), len(tuning.runs)
    if prune and tuning.placings == PRUNING:
        count = min(count, spacing.needed(gaps))
    temperatures = spacing.respaced(run.batches[0].temperatures, gaps, count)
    kept = np.linspace(0, len(tuning.runs) - 1, count).round().astype(int).tolist()
    tuning.runs, tuning.spent = [tuning.runs[i] for i in kept], [tuning.spent[i] for i in kept]
    tuning.swaps, tuning.placings = np.zeros((2, count - 1), np.int64), tuning.placings + 1
    for batch in run.batches:
        dropped = sum(rung.evals for index, rung in enumerate(batch.rungs) if index not in kept)
        batch.rungs = [batch.rungs[index] for index in kept]
        batch.rungs[0].evals += dropped
        batch.kernels = [batch.kernels[index] for index in kept]
        batch.temperatures, batch.swaps = temperatures.copy(), tuning.swaps.copy()
        batch.headings = batch.headings[kept]
