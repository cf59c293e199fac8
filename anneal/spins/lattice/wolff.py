"""Wolff's single-cluster update, for couplings of either sign and fields, on any graph.

A field is a bond to one more spin, the *ghost*, which joins clusters like any other. The spins
that are measured are those relative to the ghost.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached, inline
from anneal.core.kernel import Host, Job
from anneal.core.limits import Status
from anneal.core.protocols import Floats
from anneal.core.run import Run, Stage
from anneal.spins.lattice.chains import ChainKernel, SpinChains, Spins, Tape
from anneal.spins.lattice.coins import uniform
from anneal.spins.lattice.neighbourhoods import Neighbourhoods, neighbourhoods_of
from anneal.spins.lattice.sweeps import EAGERNESS
from anneal.spins.lattice.words import Bits
from anneal.spins.models import SpinModel

MEMORY = 0.9  # of the mean cluster size from sweep to sweep: a steady count against a quick one
OVERRUN = 8  # lattices' worth of flips that end a sweep while the count is still being learned


@dataclass(kw_only=True)
class WolffChains(SpinChains):
    """Chains that learn how many clusters make a sweep, and remember their lowest states."""

    history: Floats
    """(chain, 2): fading sums of the clusters tried, and of the spins that they flipped."""
    lows: Floats
    low_spins: Spins


class Chances(NamedTuple):
    """That a satisfied bond holds: for each entry of the couplings, and of the fields."""

    bonds: Floats
    fields: Floats


class Cluster(NamedTuple):
    """Scratch space. While a site is in the cluster its spin is zero, so that it joins once."""

    members: NDArray[np.uint32]
    signs: Spins


class WolffKernel(ChainKernel[WolffChains]):
    """A sweep is a fixed number of clusters, which the warm-up sets to flip about `size` spins.

    Ending a sweep at a number of flipped spins instead would favour the states after large ones.
    """

    sweeps = 1000
    warmup = 200

    def __init__(self, model: SpinModel, job: Job) -> None:
        super().__init__(model, job)
        self.graph = neighbourhoods_of(model)

    def new_batch(self, spins: Spins, **common: Any) -> WolffChains:
        """Chains that have learned nothing yet."""
        energies = np.array([_energy(self.graph, row)[0] for row in spins])
        return WolffChains(
            spins=spins,
            energies=energies,
            history=np.zeros((len(spins), 2)),
            lows=energies.copy(),
            low_spins=spins.copy() if self.job.measure is None else spins[:, :0].copy(),
            **common,
        )

    def advance(self, batch: WolffChains, stage: Stage, last: int, host: Host) -> None:
        """Flip clusters. A sweep counts as `size` evaluations."""
        chains, size = len(batch.spins), self.size
        affordable = batch.step + (batch.budget - batch.evals) / chains
        if last > affordable:
            last, batch.status = int(affordable) // size * size, Status.MAX_EVALS
        cluster = Cluster(np.empty(size + 1, np.uint32), np.empty(size + 1, np.int8))
        state = batch.spins, batch.streams, batch.energies, batch.history
        for tape, temperature in self.tapes(batch, stage, last):
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                terms = self.graph.couplings, self.graph.fields
                chances = Chances(*(-np.expm1(-2 * np.abs(term) / temperature) for term in terms))
            _advance(self.graph, chances, *state, batch.lows, batch.low_spins, cluster, tape)
            batch.evals += tape.sweeps * size * chains
        batch.proposed = batch.accepted = batch.evals
        if batch.step == stage.end or batch.status is not None:
            batch.best = float(batch.lows.min())

    def restart_from_best(self, run: Run[WolffChains]) -> None:
        """Put each chain at its lowest state."""
        for batch in run.batches:
            batch.spins, batch.energies = batch.low_spins.copy(), batch.lows.copy()

    def found(self, run: Run[WolffChains], keep: int) -> list[tuple[Any, float]]:
        """The distinct ones among each chain's lowest state."""
        if self.job.measure is not None:
            return super().found(run, keep)
        distinct = np.unique(np.concatenate([batch.low_spins for batch in run.batches]), axis=0)
        found = [(state, self.model.energy(state)) for state in self.model.state(distinct)]
        return sorted(found, key=lambda pair: pair[1])[:keep]


@cached
def _advance(
    graph: Neighbourhoods,
    chances: Chances,
    chains: Spins,
    streams: Bits,
    energies: Floats,
    history: Floats,
    lows: Floats,
    low_spins: Spins,
    cluster: Cluster,
    tape: Tape,
) -> None:
    size, learning = chains.shape[1], tape.thin == 0
    for chain in range(len(chains)):
        spins, draw, due = chains[chain], 0, tape.wait
        for done in range(1, tape.sweeps + 1):
            tried, flipped = history[chain]
            clusters = max(round(size * tried / (flipped + 1)), 1)
            limit = OVERRUN * size if learning else math.inf
            made, flips = _sweep(graph, chances, spins, streams[chain], cluster, clusters, limit)
            if learning:
                history[chain, 0] = MEMORY * tried + made
                history[chain, 1] = MEMORY * flipped + flips
            energy, magnetization = _energy(graph, spins)
            energies[chain] = energy
            if energy < lows[chain]:
                lows[chain] = energy
                _copy(spins, low_spins[chain])
            if done == due:
                tape.energies[chain, draw] = energy
                tape.magnetizations[chain, draw] = magnetization
                if tape.spins.shape[1]:
                    _copy(spins, tape.spins[chain, draw])
                draw, due = draw + 1, due + tape.thin


@inline
def _sweep(
    graph: Neighbourhoods,
    chances: Chances,
    spins: Spins,
    stream: Bits,
    cluster: Cluster,
    clusters: int,
    limit: float,
) -> tuple[int, int]:
    """Try `clusters` clusters, or stop at `limit` flips; return how many there were of each."""
    members, signs = cluster
    ghost, made, flips = 1, 0, 0
    while made < clusters and flips < limit and spins.size:
        made += 1
        # Without skips, an even number of clusters would conserve a parity when hot or cold.
        if uniform(stream) >= EAGERNESS:
            continue
        head, tail, haunted = np.uint64(0), np.uint64(0), False
        tail = _add(spins, cluster, tail, np.uint32(uniform(stream) * spins.size), True)
        while head < tail:
            site, sign = members[head], signs[head]
            head += np.uint64(1)
            kind = graph.kinds[site]
            for k in range(graph.starts[kind], graph.starts[kind + np.uint32(1)]):
                other = np.uint32(site + graph.offsets[k])
                satisfied = graph.couplings[k] * (sign * spins[other]) > 0
                holds = uniform(stream) < chances.bonds[k]
                tail = _add(spins, cluster, tail, other, satisfied & holds)
            if not haunted and graph.fields[kind] * (sign * ghost) > 0:
                haunted = uniform(stream) < chances.fields[kind]
                for index in range(spins.size if haunted else 0):
                    other, kind = np.uint32(index), graph.kinds[index]
                    satisfied = graph.fields[kind] * (ghost * spins[other]) > 0
                    holds = uniform(stream) < chances.fields[kind]
                    tail = _add(spins, cluster, tail, other, satisfied & holds)
        for member in range(tail):
            spins[members[member]] = -signs[member]
        ghost = -ghost if haunted else ghost
        flips += spins.size if haunted else int(tail)
    for index in range(spins.size if ghost < 0 else 0):
        spins[index] = -spins[index]
    return made, flips


@inline
def _add(spins: Spins, cluster: Cluster, tail: Any, site: Any, joins: Any) -> Any:
    """Append `site` if it `joins`, without a branch to mispredict."""
    cluster.members[tail], cluster.signs[tail] = site, spins[site]
    spins[site] &= np.int8(joins) - 1
    return tail + np.uint64(joins)


@inline
def _copy(source: Spins, target: Spins) -> None:
    for site in range(target.size):
        target[site] = source[site]


@cached
def _energy(graph: Neighbourhoods, spins: Spins) -> tuple[float, float]:
    """The energy, and the mean spin."""
    energy, total = 0.0, 0
    for site in range(spins.size):
        kind, pull = graph.kinds[site], 0.0
        for k in range(graph.starts[kind], graph.starts[kind + np.uint32(1)]):
            pull += graph.couplings[k] * spins[np.uint32(site + graph.offsets[k])]
        energy -= spins[site] * (pull / 2 + graph.fields[kind])
        total += spins[site]
    return graph.offset + energy, total / max(spins.size, 1)
