"""The verb `compare`."""

import functools
import itertools
import math
import statistics
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from anneal.comparison.meter import Meter, Over, Trial
from anneal.comparison.solvers import OURS, PEERS, Solver, added
from anneal.comparison.table import Comparison
from anneal.core import checks
from anneal.core.clock import now
from anneal.core.entry_points import entry_point
from anneal.core.progress import ProgressBar
from anneal.core.protocols import Floats, Seed
from anneal.core.workers import Workers, check_workers, open_pool
from anneal.landscapes.landscape import Landscape
from anneal.objective import as_model

CALLS_PER_VARIABLE = 2000
MAX_REPEATS = 100_000
TOLERANCE = 1e-6  # of the best value: without a target, a run that comes this close is a success
ZERO_SCALE = 0.01  # stands in for a best value that is converging to zero


@entry_point
def compare(
    objective: Callable[..., Any],
    bounds: Any = None,
    *,
    x0: Any = None,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    constraints: Any = (),
    integrality: Any = None,
    vectorized: bool = False,
    max_evals: int | None = None,
    repeats: int = 10,
    target: float | None = None,
    peers: Iterable[str] = tuple(PEERS),
    solvers: Mapping[str, Callable[..., object]] | None = None,
    rng: Seed = None,
    workers: Workers = 1,
    progress: bool | None = None,
) -> Comparison:
    """Run `minimize` and SciPy's global optimizers on one function, with the same budget.

    Every call is counted from outside, and a run scores the best feasible point that it evaluated.
    A random solver that returns early starts again. One that fails, or cannot take the problem, is
    a row that says so.

    Parameters
    ----------
    objective, bounds, x0, args, jac, constraints, integrality, vectorized
        As in `minimize`. Each solver gets what it supports, and one point a call.
    max_evals
        The calls of each run; by default 2000 for each variable.
    repeats
        The runs of each random solver.
    target
        The value that counts as a success; by default, just above the best that any run found.
    peers
        The names of SciPy's optimizers to run.
    solvers
        Further solvers by name, each called as ``solver(fun, bounds, max_evals, rng)``.
    rng, workers, progress
        As in `minimize`. Whole runs are spread over the workers.

    Returns
    -------
    Comparison
        An exception of the objective's carries the finished runs as ``.partial_result``.
    """
    landscape = as_model(
        objective,
        bounds,
        x0=x0,
        args=args,
        jac=jac,
        constraints=constraints,
        integrality=integrality,
        vectorized=vectorized,
    )
    if not isinstance(landscape, Landscape):
        raise TypeError("compare needs a function of a vector, as SciPy's optimizers do.")
    box = landscape.box
    start = None if x0 is None else box.starts(x0, 1)[0]
    if start is None and not box.closed.all():
        raise ValueError("With an open bound, compare needs x0 for all solvers to start from.")
    budget = checks.count(
        "max_evals", CALLS_PER_VARIABLE * box.size if max_evals is None else max_evals
    )
    target = None if target is None else checks.number("target", target)
    seeds = np.random.default_rng(rng).integers(
        2**63, size=checks.count("repeats", repeats, 1, MAX_REPEATS)
    )
    check_workers(workers)

    field = _field(peers, solvers or {})
    refusals = {name: why for name, solver in field.items() if (why := solver.refusal(landscape))}
    # Seed by seed, so that an interrupted comparison is still a fair one.
    entries = [
        (name, seed)
        for repeat, seed in enumerate(seeds.tolist())
        for name, solver in field.items()
        if name not in refusals and (solver.random or not repeat)
    ]
    trials: dict[str, list[Trial]] = {name: [] for name in field}

    def result() -> Comparison:
        goal = _default_target(trials) if target is None else target
        return Comparison(trials, refusals, budget, goal)

    bar, calls = ProgressBar(progress), 0
    try:
        with open_pool(workers, threads=False) as pool:
            jobs = [(field[name], seed) for name, seed in entries]
            runs = pool.map(functools.partial(_trial, landscape, budget, start), jobs)
            for done, ((name, _), trial) in enumerate(zip(entries, runs, strict=True), 1):
                trials[name].append(trial)
                calls += trial.nfev
                bar.show(done / len(entries), calls)
    except BaseException as error:
        error.partial_result = result()  # type: ignore[attr-defined]
        raise
    finally:
        bar.close()
    return result()


def _field(peers: Iterable[str], solvers: Mapping[str, Callable[..., object]]) -> dict[str, Solver]:
    field = {"anneal": OURS}
    for name in [peers] if isinstance(peers, str) else peers:
        if name not in PEERS:
            raise ValueError(f"peers must be among {', '.join(PEERS)}, got {name!r}.")
        field[name] = PEERS[name]
    if not (isinstance(solvers, Mapping) and all(map(callable, solvers.values()))):
        raise TypeError(
            "solvers must be a dict from names to functions solver(fun, bounds, max_evals, rng). "
            "To choose among SciPy's optimizers, give their names as peers."
        )
    for name in solvers.keys() & field.keys():
        raise ValueError(f"A solver named {name!r} takes part already. Choose another name.")
    return field | {str(name): added(solver) for name, solver in solvers.items()}


def _trial(landscape: Landscape, budget: int, x0: Floats | None, job: tuple[Solver, int]) -> Trial:
    solver, seed = job
    meter, rng, began, failure = Meter(landscape, budget), np.random.default_rng(seed), now(), ""
    try:
        with warnings.catch_warnings(action="ignore"):  # the peers remark on every NaN
            left = math.inf
            while 0 < meter.left < left:
                left = meter.left
                solver.run(meter, None if x0 is None else x0.copy(), rng)
                if not solver.random:
                    break
                x0 = None if landscape.box.closed.all() else x0
    except Over:
        pass
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
    if meter.fault is not None:
        raise meter.fault
    return meter.trial(now() - began, failure)


def _default_target(trials: Mapping[str, list[Trial]]) -> float:
    """Just above the lowest value that any run found, relative to that value."""
    runs = list(itertools.chain(*trials.values()))
    best = min((trial.best for trial in runs), default=math.inf)
    if not math.isfinite(best):
        return -math.inf
    gap = statistics.median_low(abs(t.first - best) for t in runs if math.isfinite(t.first))
    # Values that converge to zero agree in no leading digit until they are mere round-off.
    near_count = sum(value - best < 1e-3 * abs(best) for trial in runs for value in trial.values)
    is_nonzero = near_count > 1 and abs(best) > math.ulp(min(gap, 1.0))
    scale = abs(best) if is_nonzero else max(abs(best), ZERO_SCALE * min(gap, 1.0))
    return best + max(TOLERANCE * min(scale, gap), 4 * math.ulp(best))
