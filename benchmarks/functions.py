"""Minimizing functions of a vector, against SciPy's global optimizers and CMA-ES."""

import contextlib
import itertools
import math
import time
import warnings

import numpy as np
from scipy import optimize

import anneal
import problems
from benchmarks.function_suites import CONSTRAINED, FIXED_SIZE, Case, nist_fit, scalable
from benchmarks.report import Table, geometric_mean, main

BBOB_TARGETS = 10 ** np.linspace(2, -8, 51)
BBOB_DIMENSIONS = (2, 5, 10, 20)


class Over(Exception):
    """The budget is spent, or the last target is hit."""


def first_hits(solver, case, targets, budget, seed):
    """The call at which `solver` first got to each of the falling `targets`, at a feasible point.

    A solver that returns early is started again, and a miss costs twice the budget.
    """
    hits, calls, targets = [], 0, [*targets, -math.inf]

    def counted(x):
        nonlocal calls
        value, calls = case.function(x), calls + 1
        while value <= targets[len(hits)] and case.violation(x) <= 1e-6:
            hits.append(calls)
        if calls == budget or len(hits) == len(targets) - 1:
            raise Over
        return value

    rng = np.random.default_rng(seed)
    with contextlib.suppress(Over), warnings.catch_warnings(action="ignore"):
        for _ in range(1000):
            solver(counted, case, budget - calls, rng)
    return np.array(hits + [2 * budget] * (len(targets) - 1 - len(hits)))


def ours(f, case, budget, rng):
    anneal.minimize(f, case.bounds, max_evals=budget, rng=rng, **case.keywords())


def dual_annealing(f, case, budget, rng):
    optimize.dual_annealing(f, case.bounds, maxfun=budget, rng=rng)


def differential_evolution(f, case, budget, rng):
    members = 15 * len(case.bounds)
    while budget >= members:  # it may seldom call f, so its trial points are what is limited
        options = {"maxiter": budget // members, "rng": rng, **case.keywords()}
        budget -= members * (optimize.differential_evolution(f, case.bounds, **options).nit + 1)
    raise Over


def ipop_cma_es(f, case, budget, rng):
    import cma

    low, high = np.transpose(case.bounds)
    for restart in itertools.count():
        options = {"bounds": [0, 1], "verbose": -9, "seed": int(rng.integers(1, 2**31))}
        options["popsize"] = (4 + int(3 * math.log(low.size))) * 2**restart
        strategy = cma.CMAEvolutionStrategy(rng.uniform(0.1, 0.9, low.size), 0.2, options)
        while not strategy.stop():
            points = strategy.ask()
            strategy.tell(points, [f(low + (high - low) * u) for u in points])


def bbob_hits(solver, instances=range(1, 5)):
    """First hits, by dimension, function, instance and target."""
    import cocoex

    def hits(d, *identity):
        f = cocoex.BareProblem("bbob", identity[0], d, identity[1])
        case = Case(str(f), f, [(-5, 5)] * d, f.best_value())
        return first_hits(solver, case, case.minimum + BBOB_TARGETS, 2000 * d, [d, *identity])

    return np.array(
        [[[hits(d, f, i) for i in instances] for f in range(1, 25)] for d in BBOB_DIMENSIONS]
    )


def bbob(data):
    """COCO's 24 BBOB functions in 2, 5, 10 and 20 dimensions, instances 1-4 (the search was tuned
    on 11-14), in the box ±5 with 2000·d calls and 51 targets from 1e2 to 1e-8. A ratio is the
    geometric mean of the peer's calls to a first hit over ours, among the targets that either hits;
    a miss costs twice the budget, and a solver that returns early is started again. IPOP-CMA-ES is
    `cma` from a random start, with σ0 = 0.2 of the box."""
    hits = np.array([bbob_hits(solver) for solver in (ours, dual_annealing, ipop_cma_es)])
    solved = hits <= 2000 * np.array(BBOB_DIMENSIONS)[:, None, None, None]
    parts = {"all": np.s_[:]} | {f"d = {d}": np.s_[k] for k, d in enumerate(BBOB_DIMENSIONS)}
    groups = {"separable": (1, 5), "moderate": (6, 9), "ill-conditioned": (10, 14)}
    groups |= {"multimodal": (15, 19), "weak structure": (20, 24)}
    parts |= {f"f{a}-f{b}, {name}": np.s_[:, a - 1 : b] for name, (a, b) in groups.items()}
    rows = []
    for name, part in parts.items():
        ratios = [
            geometric_mean((hits[peer] / hits[0])[part][(solved[0] | solved[peer])[part]])
            for peer in (1, 2)
        ]
        rows.append([name, *ratios, *(float(each[part].mean()) for each in solved)])
    columns = ["times fewer calls than dual_annealing", "than IPOP-CMA-ES"]
    columns += ["targets hit: anneal", "dual_annealing", "IPOP-CMA-ES"]
    yield Table("BBOB", ["", *columns], rows)


def duel(title, peer, runs, budget, tolerance):
    """A table of calls and successes, from pairs of a seed and a case."""
    outcomes = {}
    for seed, case in runs:
        calls, target = budget(len(case.bounds)), case.minimum + tolerance(case.minimum)
        hits = [first_hits(solver, case, [target], calls, seed)[0] for solver in (ours, peer)]
        outcomes.setdefault(case.name, []).append([*hits, *(hit <= calls for hit in hits)])
    outcomes["all"] = [outcome for each in outcomes.values() for outcome in each]
    rows = []
    for name, each in outcomes.items():
        mine, theirs, *solved = np.transpose(each)
        mine, theirs = geometric_mean(mine), geometric_mean(theirs)
        rows.append([name, round(mine), round(theirs), theirs / mine, *np.mean(solved, 1).tolist()])
    columns = ["calls: anneal", peer.__name__, "ratio", "solved: anneal", peer.__name__]
    return Table(title, ["", *columns], rows)


def classic_cases(seeds):
    return [(seed, case) for seed in seeds for case in [*scalable((2, 3, 4), seed), *FIXED_SIZE]]


def classics(data):
    """The classic functions in 2 to 4 dimensions, with minima off the centre of the box: calls to
    get within 1e-6 of the minimum, as a geometric mean over 10 seeds. The budget is 2000·d calls,
    and a miss costs twice that."""
    runs = classic_cases(range(10))
    yield duel("Classic functions", dual_annealing, runs, lambda d: 2000 * d, lambda _: 1e-6)


def nist(data):
    """NIST's nonlinear regressions, each in a box of twice the span of 0, both starts and the
    certified answer. Solved means a residual sum within 1e-4 of the certified one, relatively, in
    2000·d calls; 10 seeds."""
    runs = itertools.product(range(10), map(nist_fit, sorted(data.glob("nist/*.dat"))))
    yield duel("NIST fits", dual_annealing, runs, lambda d: 2000 * d, lambda rss: 1e-4 * rss)


def constrained(data):
    """Standard constrained and mixed-integer problems: calls of the objective until a point is
    feasible to 1e-6 and within 1e-4 of the minimum, relatively (1e-9 for the gear train). The
    budget is 20,000 calls, and a miss costs twice that; 3 seeds. `differential_evolution` calls the
    objective only at points that it finds feasible, and only those calls are counted; its budget
    is on trial points."""
    runs = itertools.product(range(3), CONSTRAINED)
    peer, tolerance = differential_evolution, lambda minimum: max(1e-4 * abs(minimum), 1e-9)
    yield duel("Constraints and integers", peer, runs, lambda d: 20_000, tolerance)


def cluster_duel(n):
    """Us and basinhopping on a cluster of `n` atoms, both with its gradient."""
    cluster = problems.lennard_jones_cluster(n)

    def anneal_with_gradient(f, case, budget, rng):
        anneal.minimize(f, case.bounds, jac=cluster.jac, max_evals=budget, rng=rng)

    def basinhopping(f, case, budget, rng):
        local = {"method": "L-BFGS-B", "jac": cluster.jac}
        x0 = rng.uniform(*np.transpose(case.bounds))
        optimize.basinhopping(f, x0, niter=budget, minimizer_kwargs=local, rng=rng)

    case = Case(f"LJ{n}", cluster.formula, cluster.bounds, cluster.minimum)
    return case, anneal_with_gradient, basinhopping


def clusters(data):
    """Lennard-Jones clusters with gradients: of 40 seeds, those that get within 1e-4 of the lowest
    known energy. `basinhopping` descends by L-BFGS-B, and otherwise runs on its defaults."""
    rows = []
    for n, budget in ((13, 5_000), (19, 15_000), (26, 30_000)):
        case, *solvers = cluster_duel(n)
        target = [case.minimum + 1e-4]
        hits = [[first_hits(s, case, target, budget, k)[0] for k in range(40)] for s in solvers]
        solved = [sum(hit <= budget for hit in each) for each in hits]
        rows.append([case.name, budget, *solved, *(round(geometric_mean(each)) for each in hits)])
    columns = ["budget", "solved: anneal", "basinhopping", "calls: anneal", "basinhopping"]
    yield Table("Lennard-Jones clusters", ["", *columns], rows)


def no_limit(data):
    """Both solvers on their defaults, with no limit, on the classic functions (2 seeds): the mean
    of their calls, and the share of runs that end within 1e-4 of the minimum."""
    suites = {"2 to 4": classic_cases(range(2))}
    suites["10"] = [(seed, case) for seed in range(2) for case in scalable([10], seed)]
    rows = []
    for name, runs in suites.items():
        calls, solved = [], []
        for solver in (anneal.minimize, optimize.dual_annealing):
            results = [(solver(c.function, c.bounds, rng=seed), c) for seed, c in runs]
            calls.append(round(np.mean([r.nfev for r, _ in results])))
            solved.append(float(np.mean([r.fun < c.minimum + 1e-4 for r, c in results])))
        rows.append([name, *calls, *solved])
    columns = ["calls: anneal", "dual_annealing", "solved: anneal", "dual_annealing"]
    yield Table("Stopping by itself", ["variables", *columns], rows)


def own_cost(data):
    """The solver's own time for each call, in µs: the time of a run of 1000·d calls, less the time
    inside the objective. The least of three runs."""

    def measure(solver, case, seed):
        inside, calls = 0.0, 0

        def f(x):
            nonlocal inside, calls
            began = time.perf_counter()
            value = case.function(x)
            inside, calls = inside + time.perf_counter() - began, calls + 1
            return value

        began = time.perf_counter()
        solver(f, case, min(1000 * len(case.bounds), 30_000), seed)
        return 1e6 * (time.perf_counter() - began - inside) / calls

    rows = []
    for case in scalable((10, 100), 0):
        if case.name.startswith(("rastrigin", "rosenbrock")):
            mine, theirs = (
                min(measure(s, case, k) for k in range(3)) for s in (ours, dual_annealing)
            )
            rows.append([case.name, mine, theirs, theirs / mine])
    yield Table("Own cost of a call, µs", ["", "anneal", "dual_annealing", "ratio"], rows)


BENCHMARKS = [bbob, classics, nist, clusters, constrained, no_limit, own_cost]

if __name__ == "__main__":
    main(BENCHMARKS)
