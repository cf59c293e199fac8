"""Minimizing a sparse model, with 64 replicas in the lanes of a vector."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core import simd
from anneal.core.jit import cached, inline
from anneal.core.kernel import Host, Job
from anneal.core.noise import random_bits
from anneal.core.protocols import Floats
from anneal.core.run import Run, Stage
from anneal.spins import crossing, lanes, single
from anneal.spins.annealing import CoolingSpins, SpinAnnealer
from anneal.spins.lanes import Form, Lanes, Layout
from anneal.spins.models import SpinModel
from anneal.spins.planning import Method, is_free
from anneal.spins.replicas import LANES, Words

CYCLE = 24  # sweeps for each spin: one slow cooling against several tries
FLAT_CYCLE = (
    1500  # sweeps in all, on a flat graph, where crossing adds up the gains of short cycles
)
TAIL = 0.04  # of a cycle, at T = 0: settling and crossing against cooling
DUELS = 600  # in a cycle: following the best replicas against keeping them diverse
MAX_DUELS = 6.0  # after a sweep, so that copies have time to grow apart
THIN = 7  # the mean degree up to which one crossing after each sweep at T = 0 repays its time
FLAT_CROSSINGS = 16  # after each of them on a flat graph: fewer calls against their length
CROSSING_SWEEPS = 300  # roughly what crossing a whole batch costs
SITE_SECONDS, BOND_SECONDS = 3e-9, 0.6e-9  # roughly what a step takes, for each vector

_EVEN = np.ones(LANES, np.float32)


@dataclass(kw_only=True)
class SparseSpins(CoolingSpins):
    """Replicas in lanes."""

    uncrossed: int = 0
    """The replicas that the best state has yet to be crossed with, once T falls to zero."""
    duels: float = 0.0
    """How many follow each sweep of this stage."""


class SparseAnnealer(SpinAnnealer[SparseSpins]):
    """Lets better replicas replace worse ones as they cool, and crosses them once they are cold.

    On a flat graph they stay independent, since crossing gains more from their differences.
    """

    def __init__(self, model: SpinModel, job: Job) -> None:
        graph, dtype, free = model.reduced.graph, model.reduced.graph.dtype, is_free(job)
        each_counts = job.polish is False and job.keep > 1  # as samples, say
        self.form = Form(dtype, independent=each_counts, at_random=job.move == "random_site")
        self.layout = lanes.lay_out(graph, dtype)
        flat = free and crossing.is_flat(graph)
        self.resamples = free and not flat and job.keep == 1
        self.crossings = FLAT_CROSSINGS if flat else int(free and graph.edges <= THIN * graph.size)

        vectors = np.dtype(dtype).itemsize
        seconds = vectors * (SITE_SECONDS * graph.size + BOND_SECONDS * graph.edges)
        cycle, tail = FLAT_CYCLE if flat else CYCLE * graph.size, TAIL
        if flat and job.limits.time_limit:  # the clock must leave room for crossing
            tail += min(CROSSING_SWEEPS / min(job.limits.time_limit / seconds, cycle), 1 / 3)
        super().__init__(model, job, Method(LANES, seconds, 0.0, cycle, tail), *model.freezing)
        alone = self.plan.groups == [range(1)] and graph.whole and not self.form.at_random
        self.bonds = single.to_bonds(graph) if alone else None

    def new_batch(self, **common: Any) -> SparseSpins:
        return SparseSpins(**common)

    def count(self, batch: SparseSpins) -> None:
        lanes.count(self.graph, self.layout, self.form.holding(batch.replicas).lanes, batch)

    def sweep(self, batch: SparseSpins, kind: int, temperatures: Floats) -> int:
        first, scaled = batch.step // self.size, lanes.in_units(self.graph, temperatures)
        if self.bonds is not None:
            return single.cool(self.bonds, batch, first, kind, scaled)
        form = self.form.holding(batch.replicas)
        state, cool = lanes.lanes_of(form, batch, _EVEN), _cooler(form)
        return cool(
            self.layout, state, batch.bests, batch.records, first, kind, scaled, batch.duels
        )

    def advance(self, batch: SparseSpins, stage: Stage, last: int, host: Host) -> None:
        frozen = (stage.temperatures == 0) & (self.crossings > 0)
        while batch.step < last and batch.status is None:
            level = int(stage.ends.searchsorted(batch.step, side="right"))
            alike = int(np.argmax(frozen[level:] != frozen[level])) or frozen.size - level
            due = frozen[level] and batch.uncrossed
            stop = batch.step + self.size if due else int(stage.ends[level + alike - 1])
            super().advance(batch, stage, min(stop, last), host)
            if due:
                partners = range(max(batch.uncrossed - self.crossings, 0), batch.uncrossed)
                self._cross(batch, batch.spins, partners)
                batch.uncrossed = partners.start
            elif not frozen[level]:
                batch.uncrossed = batch.replicas

    def gather(self, run: Run[SparseSpins]) -> None:
        assert run.stage is not None
        if self.crossings and run.stage.temperatures.min() == 0:
            top = min(run.batches, key=lambda batch: batch.records[batch.leader])
            for batch in run.batches:
                if batch is not top:
                    self._cross(top, batch.bests, range(batch.leader, batch.leader + 1))
        super().gather(run)

    def stride(self, run: Run[SparseSpins], steps: int) -> int:
        for batch in run.batches:
            batch.duels = self.resamples * min(DUELS * self.size / self.cycle_steps(run), MAX_DUELS)
        return super().stride(run, steps)

    def _cross(self, batch: SparseSpins, partners: Words, among: range) -> None:
        lane, evals = batch.leader, len(among) * self.size
        if batch.evals + evals <= batch.budget:
            change = crossing.cross(self.graph, batch.bests, lane, partners, among)
            batch.records[lane] += self.graph.counted(change)
            batch.evals += evals


@functools.cache
def _cooler(form: Form) -> Callable[..., int]:
    sweep = lanes.sweeper(form)

    @cached
    def cool(
        layout: Layout,
        state: Lanes,
        bests: Words,
        records: Floats,
        first: int,
        kind: int,
        temperatures: Floats,
        duels: float,
    ) -> int:
        flips = 0
        for index, temperature in enumerate(temperatures):
            number = first + index
            flips += sweep(layout, state, number, kind, temperature)
            _keep_records(state, bests, records)
            if temperature > 2 / lanes.EXTREME:
                key = random_bits(state.keys[2], np.uint64(number))
                for duel in range(int((number + 1) * duels) - int(number * duels)):
                    _duel(state, random_bits(key, np.uint64(duel)))
        return flips

    return cool


@inline
def _keep_records(state: Lanes, bests: Words, records: Floats) -> None:
    levels, old = simd.load(state.levels, 0, LANES), simd.load(records, 0, LANES)
    better = levels < old
    if better:
        simd.store(records, 0, min(levels, old))
        for site in range(len(bests)):
            bests[site] ^= (bests[site] ^ state.spins[site]) & better


@inline
def _duel(state: Lanes, bits: Any) -> None:
    """Pick two replicas, and replace the one of higher energy with a copy of the other."""
    spins, levels, replicas = state.spins, state.levels, np.uint64(simd.count_bits(state.live))
    winner, loser = bits % replicas, (bits >> np.uint64(32)) % replicas
    if levels[winner] > levels[loser]:
        winner, loser = loser, winner
    if levels[winner] < levels[loser]:
        levels[loser] = levels[winner]
        for site in range(len(spins)):
            spins[site] ^= ((spins[site] >> winner ^ spins[site] >> loser) & np.uint64(1)) << loser
