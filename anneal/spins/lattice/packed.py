"""Sampling a uniform lattice with 64 spins to a word."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from anneal.core.jit import cached
from anneal.core.kernel import Host, Job
from anneal.core.protocols import Floats
from anneal.core.run import Stage
from anneal.core.simd import align_frame, store
from anneal.spins.lattice import sweeps
from anneal.spins.lattice.chains import ChainKernel, SpinChains, Spins, Tape
from anneal.spins.lattice.flood import FLOOD_ROWS, Glue, flip_clusters, make_glue
from anneal.spins.lattice.packing import Grid, Packing
from anneal.spins.lattice.sweeps import Rule, count, make_rule, sweep
from anneal.spins.lattice.words import WIDTH, Bits, load
from anneal.spins.regular import Lattice

# The default uses clusters once (neighbours − 1) tanh(|J| / T) passes this. At 1 a tree would
# order; well below that, single flips decorrelate sooner than clusters can be drawn.
BRANCHING = 0.75
WARMUP = 300  # rounds of the default update, whose autocorrelation time stays near 10 or below
QUICK_SITES, FEW_STAGES = 2**20, 16  # a stage's fixed cost is that of 3 million updates
SWEEPS_PER_FLOOD = 3  # cheap local relaxation against costly global moves

_RULES = {"metropolis": sweeps.metropolis, "heat_bath": sweeps.heat_bath}


class Recipe(NamedTuple):
    """One round of updates at one temperature, which counts as a sweep."""

    rule: Rule
    glue: Glue
    floods: bool
    sweeps: int


class Hamiltonian(NamedTuple):
    """What turns counts of bits into an energy."""

    coupling: float
    field: float
    bonds: int
    sites: int


class PackedKernel(ChainKernel[SpinChains]):
    """Metropolis or heat-bath sweeps; by default, mixed with cluster flips where those pay."""

    def __init__(self, model: Lattice, job: Job) -> None:
        super().__init__(model, job)
        self.packing = Packing(model.shape, model.periodic)
        self.grid = self.packing.grid()
        bonds = sum(model.size // side * (side - (not model.periodic)) for side in model.shape)
        self.hamiltonian = Hamiltonian(model.coupling, model.field, bonds, model.size)
        if model.size <= QUICK_SITES:
            self.stages = FEW_STAGES
        if job.move is None:
            self.warmup = WARMUP
        self._recipes: dict[float, Recipe] = {}

    @staticmethod
    def serves(model: Lattice, job: Job) -> bool:
        """Whether `job` is one for this kernel, on a lattice that is not mostly padding."""
        packing = Packing(model.shape, model.periodic)
        return (
            job.measure is not None
            and (job.move is None or job.move in _RULES)
            and packing.axes <= sweeps.MAX_AXES
            and packing.words <= 2 * model.size + WIDTH
        )

    def new_batch(self, spins: Spins, **common: Any) -> SpinChains:
        """Pack the spins. A run of no sweeps finds the energies."""
        batch = SpinChains(spins=self.packing.pack(spins), energies=np.empty(len(spins)), **common)
        no_series, no_states = np.empty((len(spins), 0)), np.empty((len(spins), 0, 0), np.uint64)
        self._run(batch, Tape(0, 0, 1, no_series, no_series, no_states), math.inf)
        return batch

    def unpack(self, spins: Bits) -> Spins:
        """From bits to ±1."""
        return self.packing.unpack(spins)

    def compute_staggered(self, states: Bits) -> Floats:
        """By counting the bits of each state that differ from those of the ordered one."""
        ordered, sites = self._ordered_words
        mismatches = np.bitwise_count((states ^ ordered) & sites).sum(axis=-1, dtype=np.int64)
        return np.asarray(1 - 2 * mismatches / self.size)

    @cached_property
    def _ordered_words(self) -> Bits:
        """The staggered ground state, and a mask of the bits that are sites."""
        rows = np.array([self.model.ground_state_signs, np.ones(self.size, np.int8)])
        return self.packing.pack(rows)

    def advance(self, batch: SpinChains, stage: Stage, last: int, host: Host) -> None:
        """Sweep and measure."""
        for tape, temperature in self.tapes(batch, stage, last):
            self._run(batch, tape, temperature)
        if batch.step == stage.end:
            batch.best = min(batch.best, *batch.energies.tolist())

    def _run(self, batch: SpinChains, tape: Tape, temperature: float) -> None:
        if temperature not in self._recipes:
            self._recipes[temperature] = self._recipe(temperature)
        recipe = self._recipes[temperature]
        rows = max(recipe.rule.coins.rates.size, len(self.grid.bonded) + FLOOD_ROWS)
        scratch = np.empty(rows * self.packing.words + WIDTH, np.uint64)
        chains = batch.spins, batch.streams, batch.energies
        batch.accepted += _advance(self.grid, self.hamiltonian, recipe, *chains, scratch, tape)
        offers = tape.sweeps * recipe.sweeps * self.size * len(batch.spins)
        batch.proposed += offers
        batch.evals += offers

    def _recipe(self, temperature: float) -> Recipe:
        coupling, field = self.hamiltonian[:2]
        branching = (2 * self.packing.axes - 1) * math.tanh(abs(coupling) / temperature)
        floods = self.job.move is None and branching > BRANCHING
        chance = _RULES[self.job.move or ("metropolis" if floods else "heat_bath")]
        return Recipe(
            make_rule(self.grid, chance, coupling, field, temperature),
            make_glue(coupling, field, temperature),
            floods,
            SWEEPS_PER_FLOOD if floods else 1,
        )


@cached
def _advance(
    grid: Grid,
    hamiltonian: Hamiltonian,
    recipe: Recipe,
    chains: Bits,
    streams: Bits,
    energies: Floats,
    scratch: Bits,
    tape: Tape,
) -> int:
    """Fill `tape` for each chain, and return the number of single flips."""
    align_frame()
    coupling, field, bonds, sites = hamiltonian
    flips, skip = 0, -int(scratch.ctypes.data) // 8 % WIDTH  # to the next cache line
    rows = scratch[skip : skip + scratch.size - WIDTH].reshape((-1, grid.sites.size))
    faces = rows[: recipe.rule.coins.rates.size]
    for chain in range(len(chains)):
        spins, stream = chains[chain], streams[chain]
        draw, due = 0, tape.wait
        for done in range(tape.sweeps + 1):
            if done:
                if recipe.floods:
                    flip_clusters(grid, recipe.glue, spins, stream, rows)
                for _ in range(recipe.sweeps):
                    flips += sweep(grid, recipe.rule, spins, stream, faces)
            if done in (due, tape.sweeps):
                unlike, up = count(grid, spins)
                energies[chain] = 0.0 - coupling * (bonds - 2 * unlike) - field * (2 * up - sites)
            if done == due:
                tape.energies[chain, draw] = energies[chain]
                tape.magnetizations[chain, draw] = (2 * up - sites) / sites
                if tape.spins.shape[1]:
                    for index in range(0, spins.size, WIDTH):
                        store(tape.spins[chain, draw], index, load(spins, index))
                draw, due = draw + 1, due + tape.thin
    return flips
