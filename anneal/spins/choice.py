"""Which kernel serves a job on a spin model."""

import dataclasses
from typing import Any

from anneal.core.capacity import require_memory
from anneal.core.kernel import Job, Kernel
from anneal.spins import measuring
from anneal.spins.crossing import is_flat
from anneal.spins.dense import DenseAnnealer
from anneal.spins.graph import Graph
from anneal.spins.lattice import kernel_for
from anneal.spins.models import SpinModel
from anneal.spins.planning import is_free
from anneal.spins.regular import Lattice
from anneal.spins.sampling import SpinSampler
from anneal.spins.sparse import SparseAnnealer
from anneal.spins.trees import dominance

MOVES = ("metropolis", "random_site", "heat_bath", "wolff")
DENSE = 0.08  # the share of all pairs from which cached fields and tabu search beat lanes
MAX_DENSE = 2**14  # spins whose numbers and tabu times fit in 16 bits
MAX_TREE = 2048  # spins of a sparse model that are worth spreading into rows
MAX_ROUND_OFF = 1e-3  # of an energy that is sampled, in temperatures
BYTES_PER_SITE, BYTES_PER_REPLICA = 8, 64  # that any kernel takes, at least
SPARSE_SCALES = 0.8  # the dominance from which they are


def choose_kernel(model: SpinModel, job: Job) -> Kernel[Any]:
    """The fastest kernel for `job`."""
    if not (job.move is None or isinstance(job.move, str)):
        return _with_own_move(model, job)
    if job.move not in (None, *MOVES):
        raise ValueError(f"A spin model's move is one of {MOVES}, or your own; got {job.move!r}.")
    _check_memory(model, job)
    if job.measure is not None and not isinstance(model, Lattice):
        _check_precision(model, job.measure.temperature)
    if (special := kernel_for(model, job)) is not None:
        return special
    if job.measure is not None:
        return SpinSampler(model, job)
    dense = job.move != "random_site" and _suits_rows(model.reduced.graph, is_free(job))
    return DenseAnnealer(model, job) if dense else SparseAnnealer(model, job)


def _check_memory(model: SpinModel, job: Job) -> None:
    replicas = job.replicas or 1
    byte_count = model.size * (BYTES_PER_SITE + replicas / 4 + job.keep * 9 * (job.keep > 1))
    request = (
        f"A model of {model.size:,} variables with {replicas:,} replicas and keep={job.keep:,}"
    )
    require_memory(request, byte_count + replicas * BYTES_PER_REPLICA)


def _check_precision(model: SpinModel, temperature: float) -> None:
    """Minimization can shrink a dominant term, but sampling would then report other energies."""
    if model.reduced is not model and model.graph.round_off > MAX_ROUND_OFF * temperature:
        raise ValueError(
            f"The model has terms of about {model.graph.largest:.3g}, whose round-off hides its "
            f"smaller terms at temperature={temperature:g}. To forbid a state, a term of "
            f"{max(100 * temperature, 4 * model.reduced.graph.largest):.3g} is enough."
        )


def _suits_rows(graph: Graph, free: bool) -> bool:
    """Whether the graph is dense, or needs the flips of clusters that only rows offer."""
    if graph.edges >= DENSE * graph.size**2:
        return graph.size <= MAX_DENSE
    return (
        free and graph.size <= MAX_TREE and dominance(graph) > SPARSE_SCALES and not is_flat(graph)
    )


def _with_own_move(model: SpinModel, job: Job) -> Kernel[Any]:
    from anneal.states import OwnProblem

    if job.x0 is not None:
        states = list(model.state(model.starts(job.x0)))
        job = dataclasses.replace(job, x0=states if len(states) > 1 else states[0])
    kernel = OwnProblem(model).kernel(job)
    kernel.spins, kernel.labels = model.size, measuring.get_names(model)
    kernel.constant = measuring.constant(model, flat=not model.graph.largest)
    kernel.describe_state = model.details
    return kernel
