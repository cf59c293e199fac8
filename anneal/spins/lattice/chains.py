"""What the packed and the Wolff kernel share: independent chains that move in whole sweeps."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core import checks
from anneal.core.kernel import Cooling, Job, Kernel
from anneal.core.protocols import Bools, Floats
from anneal.core.run import Batch, Run, Stage
from anneal.spins.lattice.coins import new_streams
from anneal.spins.lattice.words import Bits
from anneal.spins.measuring import constant, get_names, measurements, needs_states
from anneal.spins.models import SpinModel
from anneal.spins.regular import Lattice
from anneal.spins.replicas import given_starts

Spins = NDArray[np.int8]

CHAINS = 4
SITE_DRAWS, MIN_DRAWS = 2**30, 1000  # by default, a huge model is measured fewer times
RARE = 12  # −ln of a weight below which no chain starts against the field, where it could stick
BATCH_SITES = 4096  # small chains share a batch: the cost of a call against work for more workers


@dataclass(kw_only=True)
class SpinChains(Batch):
    """Chains, each with its spins in the kernel's own form and a random stream."""

    spins: NDArray[Any]
    streams: Bits


class Tape(NamedTuple):
    """Where compiled code writes the measurements of some sweeps."""

    sweeps: int
    thin: int
    wait: int
    """The sweeps up to the first measurement."""
    energies: Floats
    """(chain, draw)"""
    magnetizations: Floats
    spins: NDArray[Any]
    """(chain, draw, ...), with no draws unless states are wanted."""


class ChainKernel[C: SpinChains](Kernel[C]):
    """Starts, measures and exchanges chains. A subclass moves them."""

    compiled = True

    def __init__(self, model: SpinModel, job: Job) -> None:
        checks.refuse("a spin model", polish=job.polish)
        self.model, self.job, self.labels = model, job, get_names(model)
        self.is_staggered = job.measure is not None and model.is_staggered
        self.size = self.grain = self.spins = max(model.size, 1)
        self.draws = min(max(SITE_DRAWS // self.size, MIN_DRAWS), self.draws)
        self.starts = given_starts(model, job.x0, job.replicas)
        given = 1 if self.starts is None else len(self.starts)
        self.chains = job.replicas or (given if given > 1 else max(CHAINS, job.keep))
        if isinstance(model, Lattice):
            flat = not model.field and (not model.coupling or model.size == 1)
        else:
            flat = not (model.bonds.pairs.data.any() or model.bonds.singles.any())
        self.constant = constant(model, flat=flat)

    @abstractmethod
    def new_batch(self, spins: Spins, **common: Any) -> C:
        """A batch of the rows of `spins`."""

    def unpack(self, spins: NDArray[Any]) -> Spins:
        """The spins ±1 of chains in the kernel's own form."""
        return spins

    def compute_staggered(self, states: NDArray[Any]) -> Floats:
        """The staggered magnetization of `states`, which are in the kernel's own form."""
        agreements = np.count_nonzero(states == self.model.ground_state_signs, axis=-1)
        return np.asarray(2 * agreements / self.size - 1)

    def start(self, run: Run[C]) -> None:
        """Share the chains out."""
        edges = [*range(0, self.chains, -(-BATCH_SITES // self.size)), self.chains]
        rngs, limits = run.rng.spawn(len(edges) - 1), self.job.limits
        for rng, (first, last) in zip(rngs, itertools.pairwise(edges), strict=True):
            spins = np.array([self._first_state(chain, rng) for chain in range(first, last)])
            batch = self.new_batch(spins, streams=new_streams(rng, len(spins)))
            batch.best = float(batch.energies.min())
            batch.budget = sum(limits.evals_for(chain, self.chains) for chain in range(first, last))
            run.batches.append(batch)

    def cooling(self, run: Run[C]) -> Cooling:
        """As for single flips."""
        return Cooling(*self.model.freezing)

    def found(self, run: Run[C], keep: int) -> list[tuple[Any, float]]:
        """The lowest of the current states."""
        chains = [pair for b in run.batches for pair in zip(b.energies, b.spins, strict=True)]
        chains.sort(key=lambda pair: pair[0])
        return [(self.model.state(self.unpack(s)), float(energy)) for energy, s in chains[:keep]]

    def details(self, run: Run[C], state: Any) -> dict[str, Any]:
        """The state by label."""
        return self.model.details(state)

    def exchange(self, first: C, second: C, where: Bools) -> None:
        """Swap spins and energies."""
        for a, b in (first.spins, second.spins), (first.energies, second.energies):
            a[where], b[where] = b[where], a[where]

    def tapes(self, batch: C, stage: Stage, last: int) -> Iterator[tuple[Tape, float]]:
        """A tape for each temperature up to the step `last`; once filled, it joins `batch`."""
        measure, thin = self.job.measure, stage.thin // self.size
        wants_states = measure is not None and needs_states(measure)
        chains, *shape = batch.spins.shape
        for first, stop, temperature in stage.pieces(batch.step, last):
            sweeps, done = (stop - first) // self.size, (first - stage.start) // self.size
            wait = thin - done % thin if thin else sweeps + 1
            draws = (done % thin + sweeps) // thin if thin else 0
            series = np.empty((chains, draws)), np.empty((chains, draws))
            state_count = draws if wants_states or self.is_staggered else 0
            states = np.empty((chains, state_count, *shape), batch.spins.dtype)
            yield Tape(sweeps, thin, wait, *series, states), temperature
            batch.step = stop
            if draws and measure is not None:
                spins = self.unpack(states) if wants_states else None
                staggered = self.compute_staggered(states) if self.is_staggered else None
                batch.measured.append(measurements(self.model, measure, *series, spins, staggered))

    def _first_state(self, chain: int, rng: np.random.Generator) -> Spins:
        """A lattice starts in order: heat breaks that up at once, but domains take long to heal.

        The chains take the two orders in turn, so that they disagree if they cannot cross over.
        """
        if self.starts is not None:
            return self.starts[chain % len(self.starts)]  # type: ignore[no-any-return]
        model, measure = self.model, self.job.measure
        if measure is None or not isinstance(model, Lattice):
            return model.spins(model.start(rng))
        staggered = model.coupling < 0
        decided = not staggered and 2 * abs(model.field) * model.size > RARE * measure.temperature
        sign = np.sign(model.field) if decided else (-1) ** chain
        spins, pair = np.array(sign, np.int8), np.array([1, -1 if staggered else 1], np.int8)
        for side in model.shape:
            spins = np.multiply.outer(spins, np.resize(pair, side))
        return spins.ravel()
