"""Sampling any spin model, with a chain in each lane."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anneal.core import simd
from anneal.core.jit import cached, inline
from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.metropolis import accepts
from anneal.core.noise import EXPONENTIAL, LAZY, LOGISTIC, WIDTH, noise, random_bits
from anneal.core.protocols import Bools, Floats
from anneal.core.run import Run, Stage
from anneal.spins import lanes, measuring
from anneal.spins.graph import RECOUNT_SWEEPS
from anneal.spins.lanes import Form, Lanes, Layout
from anneal.spins.models import SpinModel
from anneal.spins.replicas import (
    LANES,
    SpinBatch,
    Words,
    first_words,
    given_starts,
    random_words,
    several,
    split,
    unpack,
)

FEW = 8  # the lanes of one vector of float64, which are as cheap as one
CHAINS = 2 * FEW  # by default: work for two cores, and starts enough to expose a trapped chain
RUNGS = LANES // FEW
LADDER_SIZE = 128  # the most spins for which that many rungs still swap
TOP = 1.2  # the top rung, in spreads of the strongest local field
LADDER_BELOW = 0.7  # of the top rung: quicker mixing against the cost of the other rungs
HEAT_BATH_ABOVE = 2.0  # in typical spreads: so hot, Metropolis flips each spin back and forth
ODD_LANES = np.uint64(0xAAAAAAAAAAAAAAAA)


class Draws(NamedTuple):
    """Where measurements go, with a row for each."""

    levels: Floats
    ups: Floats
    """The number of spins that are up."""
    spins: Words
    """With no rows if states are not wanted."""
    sign_words: Words
    """All ones at the sites that a staggered order has down; empty if there is no such order."""
    staggered_ups: Floats


class SpinSampler(Kernel[SpinBatch]):
    """Sweeps chains of Metropolis or heat-bath steps.

    By default it also turns over whole states where there is no field; and for a small, cold
    model it runs each chain at the foot of a ladder of hotter ones, which carry it over barriers.
    """

    compiled = True

    def __init__(self, model: SpinModel, job: Job) -> None:
        assert job.measure is not None
        self.model, self.measure, self.move = model, job.measure, job.move
        self.graph = graph = model.graph
        self.size = self.grain = self.spins = graph.size
        self.labels = measuring.get_names(model)
        signs = model.ground_state_signs if model.is_staggered else None
        self.sign_words = (
            np.empty(0, np.uint64) if signs is None else -(signs < 0).astype(np.uint64)
        )
        self.constant = measuring.constant(model, flat=not graph.largest)
        self.starts = given_starts(model, job.x0, job.replicas)
        chains = (
            job.replicas or several(self.starts) or (4 if job.move == "random_site" else CHAINS)
        )
        # Every other chain then starts at random, so that a trap around `x0` shows.
        self.spreads = not several(self.starts) and job.move is None and job.measure.warmup != 0

        self.warmth = self._ladder()
        self.rungs = RUNGS if self.warmth[-1] > 1 else 1
        if job.move == "random_site":  # chains that shared their sites would move in step
            self.form = Form(np.float64, lanes=1, at_random=True)
        elif self.rungs > 1 or chains > 3 * FEW:
            self.form = Form(graph.dtype)
        else:
            self.form = Form(np.float64, FEW)
        self.groups = split(chains, math.ceil(chains * self.rungs / self.form.lanes))
        self.layout = lanes.lay_out(graph, self.form.dtype)
        self.mirrors = job.move is None and not graph.adjacency.fields.any()
        self.hot = HEAT_BATH_ABOVE * float(np.median(graph.spread))
        self.stages = min(max(self.size * self.warmup // 2**18, 4), 100)

    def start(self, run: Run[SpinBatch]) -> None:
        for group in self.groups:
            batch = SpinBatch(
                energies=np.zeros(len(group)),
                spins=first_words(self.size, self.starts, group, run.rng),
                levels=np.zeros(LANES),
                keys=random_words(run.rng, 3),
            )
            if self.spreads:
                batch.spins ^= random_words(run.rng, self.size) & ODD_LANES
            lanes.count(self.graph, self.layout, self.form.lanes, batch)
            self._report(batch)
            run.batches.append(batch)

    def cooling(self, run: Run[SpinBatch]) -> Cooling:
        return Cooling(*self.model.freezing)

    def advance(self, batch: SpinBatch, stage: Stage, last: int, host: Host) -> None:
        period = self.size * RECOUNT_SWEEPS if not self.graph.whole else 2**62
        for _, stop, temperature in stage.pieces(batch.step, last):
            while batch.step < stop:
                recount = (batch.step // period + 1) * period
                self._sweep(batch, stage, min(stop, recount), temperature)
                if batch.step == recount:
                    lanes.count(self.graph, self.layout, self.form.lanes, batch)
        self._report(batch)

    def exchange(self, first: SpinBatch, second: SpinBatch, where: Bools) -> None:
        _exchange(first.spins, first.levels, second.spins, second.levels, where)
        self._report(first)
        self._report(second)

    def found(self, run: Run[SpinBatch], keep: int) -> list[tuple[Any, float]]:
        batch = min(run.batches, key=lambda batch: batch.energies.min())
        up = unpack(batch.spins, int(batch.energies.argmin()))
        state = self.model.state(up[: self.model.size])
        return [(state, self.model.energy(state))]

    def _ladder(self) -> Any:
        """The factor on the temperature of each lane."""
        temperature = self.measure.temperature
        top = TOP * float(np.hypot(self.graph.spread, self.graph.adjacency.fields).max())
        small = self.graph.edges and self.size <= LADDER_SIZE
        own = self.move is None and not self.measure.tempered
        ratio = top / temperature if small and own and 0 < temperature < LADDER_BELOW * top else 1
        return np.repeat(min(ratio, 1e12) ** np.linspace(0, 1, RUNGS), FEW).astype(np.float32)

    def _sweep(self, batch: SpinBatch, stage: Stage, last: int, temperature: float) -> None:
        first, end, thin = batch.step // self.size, last // self.size, stage.thin // self.size
        wait = thin - (first - stage.start // self.size) % thin if thin else -1
        count = len(range(first + wait, end + 1, thin)) if thin else 0
        levels, ups, staggered_ups = np.empty((3, count, self.form.lanes // self.rungs))
        kept = np.empty((count * measuring.needs_states(self.measure), self.size), np.uint64)
        heat_bath = self.move == "heat_bath" or (self.move is None and temperature > self.hot)
        batch.accepted += _sampler(self.form, self.rungs)(
            self.layout,
            lanes.lanes_of(self.form, batch, self.warmth),
            (first, end, wait, thin),
            LOGISTIC if heat_bath else LAZY,
            float(lanes.in_units(self.graph, temperature)),
            self.mirrors,
            draws := Draws(levels, ups, kept, self.sign_words, staggered_ups),
            np.empty(WIDTH),
        )
        steps, batch.step = (last - batch.step) * batch.replicas, last
        batch.proposed += steps
        batch.evals += steps * self.rungs
        if count:
            batch.measured.append(self._measurements(draws, batch.replicas))

    def _measurements(self, draws: Draws, chains: int) -> dict[str, Any]:
        energies = self.graph.energy(draws.levels.T[:chains].copy())
        magnetizations = self._compute_mean_spin(draws.ups, chains)
        has_order = bool(self.sign_words.size)
        staggered = self._compute_mean_spin(draws.staggered_ups, chains) if has_order else None
        words = draws.spins[:, : self.model.size]
        spins = np.array([unpack(words, lane) for lane in range(chains * bool(len(words)))])
        return measuring.measurements(
            self.model, self.measure, energies, magnetizations, spins, staggered
        )

    def _compute_mean_spin(self, up_counts: Floats, chains: int) -> Floats:
        return (2 * up_counts.T[:chains].copy() - self.size) / (self.model.size or np.inf)

    def _report(self, batch: SpinBatch) -> None:
        batch.energies = self.graph.energy(batch.levels[: batch.replicas])


@functools.cache
def _sampler(form: Form, rungs: int) -> Callable[..., int]:
    sweep, width = lanes.sweeper(form), form.lanes // rungs

    @cached
    def sample(
        layout: Layout,
        state: Lanes,
        span: tuple[int, int, int, int],
        kind: int,
        temperature: float,
        mirrors: bool,
        draws: Draws,
        scratch: Floats,
    ) -> int:
        first, last, wait, thin = span
        spins, flips, draw = state.spins, 0, 0
        for number in range(first, last):
            flips += sweep(layout, state, number, kind, temperature)
            key = random_bits(state.keys[2], np.uint64(number))
            if rungs > 1:
                _swap_rungs(state, number % 2, key, temperature, scratch)
            if mirrors:
                for site in range(len(spins)):
                    spins[site] ^= key
            wait -= 1
            if wait == 0:
                ups = simd.full(width, np.int32(0))
                for word in spins:
                    ups = simd.where(word, ups + 1, ups)
                simd.store(draws.ups, draw * width, ups)
                ups = simd.full(width, np.int32(0))
                for site in range(len(draws.sign_words)):
                    ups = simd.where(spins[site] ^ draws.sign_words[site], ups + 1, ups)
                simd.store(draws.staggered_ups, draw * width, ups)
                simd.store(draws.levels, draw * width, simd.load(state.levels, 0, width))
                if len(draws.spins):
                    for site in range(len(spins)):
                        draws.spins[draw, site] = spins[site]
                draw, wait = draw + 1, thin
        return flips

    return sample


@inline
def _swap_rungs(state: Lanes, parity: int, key: Any, temperature: float, scratch: Floats) -> None:
    """Replica exchange between each rung of the given parity and the next, `FEW` lanes on."""
    spins, levels, warmth = state.spins, state.levels, state.warmth
    swapped = np.uint64(0)
    for low in range(parity * FEW, LANES - FEW, 2 * FEW):
        cold, hot = simd.load(levels, low, FEW), simd.load(levels, low + FEW, FEW)
        delta = (hot - cold) * (0.5 / warmth[low] - 0.5 / warmth[low + FEW])
        simd.store(scratch, 0, noise(EXPONENTIAL, key, low + 1))
        taken = accepts(delta, temperature, simd.load(scratch, 0, FEW), 0.0)
        simd.store(levels, low, simd.where(taken, hot, cold))
        simd.store(levels, low + FEW, simd.where(taken, cold, hot))
        swapped |= taken << np.uint64(low)
    for site in range(len(spins)):
        differ = (spins[site] ^ spins[site] >> np.uint64(FEW)) & swapped
        spins[site] ^= differ | differ << np.uint64(FEW)


@cached
def _exchange(
    spins: Words, levels: Floats, others: Words, other_levels: Floats, where: Bools
) -> None:
    swapped = np.uint64(0)
    for lane, taken in enumerate(where):
        if taken:
            levels[lane], other_levels[lane] = other_levels[lane], levels[lane]
            swapped |= np.uint64(1) << np.uint64(lane)
    for site in range(len(spins)):
        differ = (spins[site] ^ others[site]) & swapped
        spins[site] ^= differ
        others[site] ^= differ
