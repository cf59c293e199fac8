"""Independent runs over temperatures and sizes."""

import functools
import itertools
import math
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from anneal.core import checks, storage
from anneal.core.checkpoint import Checkpoint
from anneal.core.entry_points import entry_point
from anneal.core.limits import Status
from anneal.core.progress import ProgressBar
from anneal.core.protocols import Floats, Seed
from anneal.core.workers import Workers, check_workers, open_pool
from anneal.objective import as_model
from anneal.sampling import Estimate, UnreliableWarning, sample
from anneal.sampling.averages import ORDER_PARAMETER
from anneal.sampling.estimate import UNKNOWN, stacked, warn
from anneal.sampling.grid import Scan
from anneal.sampling.request import check_temperatures
from anneal.spins import Lattice, SpinModel

__all__ = ["Scan", "scan"]


@entry_point
def scan(
    problems: Any,
    temperatures: Iterable[float],
    *,
    time_limit: float | None = None,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool | None = None,
    checkpoint: storage.FilePath | None = None,
    **keywords: Any,
) -> Scan:
    """Sample each problem at each temperature, independently, and keep only the estimates.

    Parameters
    ----------
    problems
        One problem or energy function, several, or a dict from labels to such.
    time_limit
        Seconds for the whole scan, shared evenly among its runs.
    workers
        A number spreads whole runs over processes. With a callback or a checkpoint, and on a pool
        of your own, the runs take turns and spread their chains.
    checkpoint
        A folder, which gets a checkpoint for each run.
    rng, progress, **keywords
        As in `sample`, for each run. A callback that stops a run ends the scan.

    Returns
    -------
    Scan
        An exception that ends the scan carries the finished runs as ``.partial_result``.
    """
    named, ladder = _named(problems), check_temperatures(temperatures)
    check_workers(workers)
    runs = list(itertools.product(named.values(), ladder.tolist()))
    seeds = np.random.default_rng(rng).integers(2**63, size=len(runs)).tolist()
    # A callback and a checkpoint belong in this process, and a user's pool takes short turns only.
    apart = isinstance(workers, int) and keywords.get("callback") is None and checkpoint is None
    keywords["workers"] = 1 if apart else workers
    outcomes: list[_Outcome] = []
    bar = ProgressBar(progress)
    try:
        with open_pool(workers if apart else 1, threads=False) as pool:
            keywords["progress"] = None if pool.width == 1 and progress is not False else False
            if time_limit is not None:
                turns = math.ceil(len(runs) / pool.width)
                keywords["time_limit"] = checks.positive("time_limit", time_limit) / turns
            calls = (
                {
                    "objective": problem,
                    "temperature": temperature,
                    "rng": None if rng is None else seeds[index],
                    "checkpoint": _checkpoint(checkpoint, index),
                }
                for index, (problem, temperature) in enumerate(runs)
            )
            for outcome in pool.map(functools.partial(_run, keywords), calls):
                outcomes.append(outcome)
                bar.show(len(outcomes) / len(runs), sum(done.nfev for done in outcomes))
                if outcome.status == Status.CALLBACK:
                    break
    except BaseException as error:
        error.partial_result = _table(named, ladder, outcomes)  # type: ignore[attr-defined]
        raise
    finally:
        bar.close()
    table = _table(named, ladder, outcomes)
    if doubtful := table.doubtful:
        warn(f"In some runs, {' and '.join(doubtful)}", table[doubtful[0]].doubt)
    return table


class _Outcome(NamedTuple):
    estimates: dict[str, Estimate]
    spins: int | None = None
    nfev: int = 0
    status: Status = Status.INTERRUPTED
    binder_slope: Estimate = UNKNOWN


def _run(keywords: dict[str, Any], call: dict[str, Any]) -> _Outcome:
    with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
        samples = sample(**call, **keywords)
        found = {label: samples.quiet_mean(name, at) for label, name, at in samples.entries()}
        found["heat_capacity"] = samples.heat_capacity()
        if samples.spins is not None and "magnetization" in found:
            found |= {"susceptibility": samples.susceptibility(), "binder": samples.binder()}
        slope = samples.estimate_binder_slope() if "binder" in found else UNKNOWN
    return _Outcome(found, samples.spins, samples.nfev, samples.status, slope)


def _table(named: dict[str, Any], ladder: Floats, outcomes: list[_Outcome]) -> Scan:
    shape = len(named), len(ladder)
    runs = outcomes + [_Outcome({})] * (math.prod(shape) - len(outcomes))
    estimates = {
        name: stacked([run.estimates.get(name, UNKNOWN) for run in runs], shape)
        for name in dict.fromkeys(itertools.chain(*(run.estimates for run in runs)))
    }
    spins = [run.spins for run in runs[:: len(ladder)]]
    couplings = [p.uniform_coupling if isinstance(p, SpinModel) else 1.0 for p in named.values()]
    has_order = [
        ORDER_PARAMETER in run.estimates or _is_ferromagnet(problem)
        for problem, run in zip(named.values(), runs[:: len(ladder)], strict=True)
    ]
    nfev = sum(run.nfev for run in runs)
    slopes = stacked([run.binder_slope for run in runs], shape)
    return Scan(
        list(named),
        spins,
        couplings,
        ladder,
        estimates,
        nfev,
        has_order,
        np.array([slopes.value, slopes.error]),
    )


def _is_ferromagnet(problem: Any) -> bool:
    is_unfrustrated = isinstance(problem, SpinModel) and problem.ground_state_signs is not None
    return is_unfrustrated and not problem.is_staggered


def _named(problems: Any) -> dict[str, Any]:
    if isinstance(problems, Mapping):
        named = {str(label): problem for label, problem in problems.items()}
        if len(named) < len(problems):
            raise ValueError(f"The keys of problems must differ as text, got {list(problems)}.")
    else:
        several = isinstance(problems, Iterable) and not isinstance(problems, str)
        listed = list(problems) if several else [problems]
        labels = [_label(problem) for problem in listed]
        if len(set(labels)) < len(labels):
            labels = [f"{label} #{index}" for index, label in enumerate(labels)]
        named = dict(zip(labels, listed, strict=True))
    if not named:
        raise ValueError("problems is empty. Give a problem, a list of them, or a dict.")
    for problem in named.values():
        if not callable(problem):
            as_model(problem)  # refuses the last problem before the first has taken hours
    return named


def _label(problem: Any) -> str:
    if isinstance(problem, Lattice):
        return "x".join(map(str, problem.shape))
    return str(getattr(problem, "__name__", type(problem).__name__))


def _checkpoint(folder: storage.FilePath | None, index: int) -> Checkpoint | None:
    if folder is None:
        return None
    Path(folder).expanduser().mkdir(exist_ok=True)
    allowed = isinstance(folder, Checkpoint) and folder.allow_pickle
    return Checkpoint(Path(folder, f"run{index}.checkpoint"), allow_pickle=allowed)
