"""A dimod sampler, which takes the keywords of dwave-samplers' simulated annealing."""

import inspect
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.annealer import Annealer
from anneal.core import checks
from anneal.core.capacity import MAX_REPLICAS, require_memory
from anneal.core.clock import now
from anneal.core.protocols import Floats, Seed
from anneal.core.run import Stage
from anneal.core.workers import Workers
from anneal.spins import Ising, Qubo, SpinModel
from anneal.spins.annealing import SpinAnnealer
from anneal.spins.edges import Edges
from anneal.spins.replicas import LANES, unpack

try:
    import dimod
except ImportError as error:
    raise ImportError("anneal.dimod needs dimod: pip install dimod") from error

__all__ = ["Sampler"]

_SPACINGS: dict[str, Any] = {"geometric": np.geomspace, "linear": np.linspace, "custom": None}
_MOVES = {"metropolis": None, "gibbs": "heat_bath"}


class Sampler(dimod.Sampler, dimod.Initialized):  # type: ignore[misc]
    """Simulated annealing of binary quadratic models, in place of `SimulatedAnnealingSampler`.

    With no keyword about temperatures or moves, each row is the best state that its read found,
    by `anneal.minimize`'s default search. With any, it is the read's final state, after nothing
    but the sweeps that were asked for.
    """

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The keywords of `sample`, each with the properties that concern it."""
        names = list(inspect.signature(self.sample).parameters)[1:-1]
        keywords: dict[str, list[str]] = {name: [] for name in names}
        return keywords | {"beta_schedule_type": ["beta_schedule_options"]}

    @property
    def properties(self) -> dict[str, Any]:
        """The values that `beta_schedule_type` takes."""
        return {"beta_schedule_options": tuple(_SPACINGS)}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str | None = None,
        seed: Seed = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: Sequence[float] | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        *,
        time_limit: float | None = None,
        workers: Workers = 1,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Anneal `num_reads` times. The parameters are dwave-samplers', and two of `anneal`'s.

        With `time_limit`, in seconds, the cooling of all reads is fitted to it.
        """
        began = time.perf_counter_ns()
        self.remove_unknown_kwargs(**unknown)
        labels, rng = _sort_labels(bqm.variables), np.random.default_rng(seed)
        model = _as_model(bqm, labels)
        reads, starts = (
            checks.count("num_reads", 1 if num_reads is None else num_reads, 1, MAX_REPLICAS),
            None,
        )
        require_memory(f"num_reads={reads:,} of {len(labels):,} variables", 3 * reads * len(labels))
        deadline = now() + (
            math.inf if time_limit is None else checks.positive("time_limit", time_limit)
        )
        if initial_states is not None or initial_states_generator != "random":
            ordered = dimod.BQM(dict.fromkeys(labels, 0), {}, 0, bqm.vartype)
            initial = self.parse_initial_states(
                ordered,
                initial_states,
                initial_states_generator,
                num_reads,
                int(rng.integers(2**31)),
            ).initial_states
            starts = initial.record.sample[:, [initial.variables.index(name) for name in labels]]
            reads = len(starts)

        if proposal_acceptance_criteria.lower() not in _MOVES:
            raise ValueError(
                "proposal_acceptance_criteria must be 'Metropolis' or 'Gibbs', got "
                f"{proposal_acceptance_criteria!r}."
            )
        move = _MOVES[proposal_acceptance_criteria.lower()]
        move = move or ("random_site" if randomize_order else None)
        each = checks.count("num_sweeps_per_beta", num_sweeps_per_beta)
        shaped = any(given is not None for given in (beta_range, beta_schedule_type, beta_schedule))
        spacing = beta_schedule_type or ("geometric" if beta_schedule is None else "custom")
        betas = _betas(model, spacing, beta_range, beta_schedule, num_sweeps, each)
        plain = shaped or move is not None or each > 1

        def anneal(first: int, count: int) -> Any:
            return _Reads(
                model,
                betas if plain else None,
                move=move,
                x0=None if starts is None else starts[first : first + count],
                sweeps=None if time_limit and not (plain or num_sweeps) else betas.size * each,
                time_limit=time_limit and max(deadline - now(), 1e-9) * count / (reads - first),
                replicas=count,
                rng=rng,
                workers=workers,
            ).run()

        prepared = time.perf_counter_ns()
        if betas.size and labels:
            states = _reads(anneal, reads, interrupt_function)
        elif (states := starts) is None:
            states = model.state(rng.integers(2, size=(reads, len(labels))), np.int8)
        sampled = time.perf_counter_ns()
        samples = dimod.SampleSet.from_samples_bqm((states, labels), bqm)
        samples.info["beta_range"] = [*betas[:1].tolist(), *betas[-1:].tolist()]
        samples.info["beta_schedule_type"] = spacing if plain else "default"
        samples.info["timing"] = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": time.perf_counter_ns() - sampled,
        }
        return samples


@dataclass(frozen=True, eq=False)
class _BetaSchedule:
    """The temperatures of `betas`, spread evenly over the progress."""

    betas: Floats

    def __call__(self, progress: float) -> float:
        beta = float(self.betas[max(math.ceil(progress * self.betas.size) - 1, 0)])
        return 1 / beta if beta else math.inf


def _sort_labels(labels: Iterable[Any]) -> list[Any]:
    """An order that depends only on the set of labels, so that a seed fixes the samples."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=repr)


class _Reads(Annealer):
    """An annealer whose result is the last state of every replica, rather than the best of all."""

    model: SpinModel

    def __init__(self, model: SpinModel, betas: Floats | None, **keywords: Any) -> None:
        # With keep=2 no read replaces another.
        schedule = None if betas is None or not keywords["time_limit"] else _BetaSchedule(betas)
        super().__init__(model, schedule=schedule, polish=betas is None, keep=2, **keywords)
        self.betas = betas
        if betas is not None and isinstance(self.kernel, SpinAnnealer):
            self.kernel.attempts_all_at_end = True

    def plan(self) -> Stage:
        """Given betas, a single stage that leaves none of them out."""
        if (betas := self.betas) is None or self.job.limits.time_limit:
            return super().plan()
        each = (self.job.limits.sweeps or 0) // betas.size * self.kernel.size
        temperatures = np.divide(1, betas, out=np.full(betas.size, math.inf), where=betas > 0)
        return Stage(0, each * np.arange(1, betas.size + 1), temperatures)

    def result(self) -> Any:
        batches = self.state.batches
        lanes = [unpack(batch.spins, np.arange(batch.replicas)[:, None]) for batch in batches]
        return self.model.state(np.concatenate(lanes), np.int8)


def _as_model(bqm: dimod.BinaryQuadraticModel, labels: list[Any]) -> SpinModel:
    """The same energies over numbered variables. dimod's Ising signs are the opposite of ours."""
    linear, (heads, tails, weights), offset = bqm.to_numpy_vectors(variable_order=labels)
    sites, linear, weights = np.arange(len(labels)), linear.astype(float), weights.astype(float)
    if bqm.vartype is dimod.SPIN:
        return Ising(
            Edges(heads, tails, -weights, range(sites.size), False), -linear, float(offset)
        )
    heads, tails = (np.concatenate([end.astype(int), sites]) for end in (heads, tails))
    edges = Edges(heads, tails, np.concatenate([weights, linear]), range(sites.size), False)
    return Qubo(edges, float(offset))


def _betas(
    model: SpinModel, spacing: str, ends: Any, custom: Any, sweeps: int | None, each: int
) -> Floats:
    """The inverse temperatures, each of which lasts for `each` sweeps."""
    if spacing not in _SPACINGS:
        raise ValueError(f"beta_schedule_type must be one of {tuple(_SPACINGS)}, got {spacing!r}.")
    if (custom is None) == (spacing == "custom"):
        raise ValueError("beta_schedule and beta_schedule_type='custom' go together.")
    if sweeps is None:
        sweeps = 1000 if custom is None else each * len(custom)
    count, left = divmod(checks.count("num_sweeps", sweeps, minimum=0), each)
    require_memory(f"num_sweeps={sweeps:,}", 64 * count)
    if left or (custom is not None and len(custom) != count):
        raise ValueError(f"num_sweeps={sweeps} must give every beta num_sweeps_per_beta={each}.")
    if custom is not None:
        betas = np.array(custom, float)
    else:
        ends = 1 / np.array(model.freezing) if ends is None else np.array(ends, float)
        if ends.shape != (2,) or (spacing == "geometric" and not ends.min() > 0):
            raise ValueError(f"beta_range must be two numbers, above 0 if geometric, got {ends}.")
        betas = ends[1:] if count == 1 else _SPACINGS[spacing](*ends, count)
    if betas.ndim != 1 or not (betas >= 0).all():
        raise ValueError(f"Each beta must be a number of at least 0, got {betas}.")
    return betas


def _reads(
    anneal: Callable[[int, int], Any], count: int, interrupted: Callable[[], bool] | None
) -> Any:
    """All reads at once; or, to be interruptible, a batch at a time, asking after each read."""
    if interrupted is None:
        return anneal(0, count)
    states = []
    for first in range(0, count, LANES):
        for state in anneal(first, min(LANES, count - first)):
            states.append(state)
            if interrupted():
                return np.array(states)
    return np.array(states)
