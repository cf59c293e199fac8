"""Minimizing a dense model, one replica after another."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core import simd
from anneal.core.kernel import Job
from anneal.core.noise import DOWNHILL
from anneal.core.protocols import Floats
from anneal.spins import rows, trees
from anneal.spins.annealing import CoolingSpins, SpinAnnealer
from anneal.spins.lanes import in_units
from anneal.spins.models import SpinModel
from anneal.spins.planning import FEWEST_SWEEPS, Method, is_free

WIDTH = 4  # replicas in a batch: independent tries against the sweeps that each gets
CYCLE = 1  # sweeps for each spin
TAIL, TREE_TAIL = 0.5, 0.05  # of a cycle, spent on tabu search
MANY_SCALES = 0.7  # the dominance from which flips of clusters repay their cost
TREE_COOLING = 0.6, 0.2  # factors on hot and cold: clusters still turn when their spins cannot
SITE_SECONDS, BYTE_SECONDS = 3e-9, 5e-12  # roughly what a step takes, and each byte of its row
TREE_ROWS, LEAF_SECONDS = 8, 1.5e-9  # a tree costs that many sweeps, and this for each member

_ARRAYS = operator.attrgetter(*rows.Replicas._fields)


@dataclass(kw_only=True)
class DenseSpins(CoolingSpins):
    """Replicas with their local fields and tabu times, a row for each."""

    fields: NDArray[Any]
    tabu: NDArray[Any]


class DenseAnnealer(SpinAnnealer[DenseSpins]):
    """Goes on with tabu search where T is zero, and flips clusters if there are many scales."""

    def __init__(self, model: SpinModel, job: Job) -> None:
        graph = model.reduced.graph
        clusters = is_free(job) and trees.dominance(graph) > MANY_SCALES
        self.dtype = np.promote_types(graph.dtype, np.int32 if clusters else np.int16).type
        self.matrix = rows.to_matrix(graph, self.dtype)
        self.forest = trees.grow(graph, trees.TREES if clusters else 0)

        seconds = graph.size * (SITE_SECONDS + BYTE_SECONDS * self.matrix.bottom.nbytes)
        tail = TAIL if is_free(job) else TREE_TAIL
        method = Method(WIDTH, 0.0, seconds, FEWEST_SWEEPS + CYCLE * graph.size, tail)
        hot, cold = model.freezing
        if clusters:
            first, end, _ = self.forest.clusters[0].T
            seconds = TREE_ROWS * seconds + LEAF_SECONDS * float((end - first).sum())
            method = method._replace(replica_seconds=seconds, tail=TREE_TAIL)
            hot, cold = TREE_COOLING[0] * hot, TREE_COOLING[1] * cold
        super().__init__(model, job, method, hot, cold)

    def new_batch(self, **common: Any) -> DenseSpins:
        shape = 2, common["energies"].size, self.matrix.bottom.size
        fields, tabu = simd.aligned(shape, self.dtype)
        tabu[:, self.size :] = rows.NEVER
        return DenseSpins(**common, fields=fields, tabu=tabu)

    def count(self, batch: DenseSpins) -> None:
        rows.count(self.matrix, _replicas(batch))

    def sweep(self, batch: DenseSpins, kind: int, temperatures: Floats) -> int:
        scaled = in_units(self.graph, temperatures)
        if is_free(self.job) and kind != DOWNHILL:
            scaled[temperatures == 0] = 0
        first = batch.step // self.size
        return rows.search(self.matrix, self.forest, _replicas(batch), first, kind, scaled)


def _replicas(batch: DenseSpins) -> rows.Replicas:
    return rows.Replicas._make(_ARRAYS(batch))
