"""Wall time to a minimum, for functions so cheap that the solver's own time is most of it."""

import contextlib
import time
import warnings
from functools import partial

import numpy as np
from scipy import optimize

import anneal
from benchmarks.functions import Over
from benchmarks.interface_jobs import ripples, slope
from benchmarks.report import Table, geometric_mean, main

SEEDS, PATIENCE, GAP = 20, 2.0, 1e-6


def seconds_to(minimum, solver, function, seed):
    """A solver that returns early is started again, and a miss costs twice the patience."""
    rng, began = np.random.default_rng(seed), time.perf_counter()

    def watched(x):
        value = function(x)
        if (value if x.ndim == 1 else value.min()) < minimum + GAP:
            raise Over
        if time.perf_counter() > began + PATIENCE:
            raise Over
        return value

    with contextlib.suppress(Over), warnings.catch_warnings(action="ignore"):
        while True:
            solver(watched, rng=rng)
    seconds = time.perf_counter() - began
    return seconds if seconds < PATIENCE else 2 * PATIENCE


def duels(size, gradient):
    """For each kind of function: our call, and the peer's name and call."""
    box = [(-3, 4)] * size
    ours = partial(anneal.minimize, bounds=box)
    dual = partial(optimize.dual_annealing, bounds=box)
    evolve = partial(optimize.differential_evolution, bounds=box)
    local = {"method": "L-BFGS-B", "bounds": box, "jac": gradient}
    # It cuts off part of the box but not the minimum, so that a low value is a feasible one.
    fence = {"constraints": optimize.NonlinearConstraint(np.sum, -size, 1.5 * size)}
    yield "plain", ours, "dual_annealing", dual
    theirs = partial(dual, minimizer_kwargs=local)
    yield "jac", partial(ours, jac=gradient), "dual_annealing", theirs
    for kind, given in (("constraints", fence), ("vectorized", {"vectorized": True})):
        yield kind, partial(ours, **given), "differential_evolution", partial(evolve, **given)


def cheap_functions(data):
    """The time to get within 1e-6 of the minimum in the box [−3, 4], with both solvers on their
    defaults: a geometric mean over 20 seeds. "Ripples" is Σ x² − cos(7x + 1). A solver that returns
    early is started again, and a miss after 2 s costs 4 s. In 100 variables there are 3 seeds."""
    lowest = optimize.minimize_scalar(lambda t: ripples(np.array([t])), (-0.2, -0.1)).fun
    problems = [("ripples", size, ripples, slope, size * lowest) for size in (1, 2, 100)]
    problems += [("Rosenbrock", size, optimize.rosen, optimize.rosen_der, 0.0) for size in (2, 100)]
    rows = []
    for name, size, function, gradient, minimum in problems:
        for kind, ours, peer, theirs in duels(size, gradient):
            seeds, times = range(SEEDS if size < 100 else 3), []
            for solver in (ours, theirs):
                seconds_to(minimum, solver, function, SEEDS)  # compiles
                times.append([seconds_to(minimum, solver, function, seed) for seed in seeds])
            misses = [sum(seconds > PATIENCE for seconds in each) for each in times]
            mine, other = (1e3 * geometric_mean(each) for each in times)
            rows.append([f"{name} {size}, {kind}", mine, misses[0], peer, other, misses[1]])
            rows[-1].append(other / mine)
    columns = ["Function", "Ours, ms", "Misses", "Peer", "Peer, ms", "Misses", "Times faster"]
    yield Table("Time to the minimum", columns, rows)


BENCHMARKS = [cheap_functions]

if __name__ == "__main__":
    main(BENCHMARKS)
