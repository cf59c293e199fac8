"""A tiny and a large call through each interface, and the same call of a peer.

A job is a name, an input, our call, and the peer's name and call if there is one.
"""

import io
from functools import partial

import arviz
import dimod
import emcee
import matplotlib.pyplot as plt
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy import optimize

import anneal
from anneal.dimod import Sampler
from benchmarks.external_peers import ExternalPeers, run_mcising
from benchmarks.own_problems import Knapsack, plain
from benchmarks.physics import CRITICAL
from benchmarks.states import Peer

plt.switch_backend("agg")


def drawn(*plots):
    for plot in plots:
        plot()
        plt.gcf().savefig(io.BytesIO(), format="png")
    plt.close("all")


def ripples(x):
    return (x * x - np.cos(7 * x + 1)).sum(axis=0)


def slope(x):
    return 2 * x + 7 * np.sin(7 * x + 1)


def normal(x):
    return -0.5 * (x @ x)


def functions():
    for size, calls in ((2, 200), (100, 20_000)):
        box, label = [(-3, 4)] * size, f"{size} variables, {calls:,} calls"
        local = {"method": "L-BFGS-B", "bounds": box, "options": {"maxfun": calls // 10}}
        dual = partial(optimize.dual_annealing, ripples, box, (), 10**6, maxfun=calls, rng=0)
        ours = partial(anneal.minimize, ripples, box, max_evals=calls, rng=0)
        yield "minimize", label, ours, "dual_annealing", partial(dual, local)
        adapted = {"method": anneal.scipy_method, "options": {"maxfev": calls, "rng": 0}}
        through = partial(optimize.minimize, ripples, np.ones(size), bounds=box, **adapted)
        yield "scipy_method", label, through, "dual_annealing", partial(dual, local)
        theirs = partial(dual, local | {"jac": slope})
        yield "minimize, jac", label, partial(ours, jac=slope), "dual_annealing", theirs
        yield "Result.plot", label, partial(drawn, ours().plot), None, None
    table = partial(anneal.compare, ripples, [(-3, 4)] * 2, max_evals=200, repeats=3, rng=0)
    yield "compare", "2 variables, 3 × 200 calls", table, None, None


def kinds_of_function():
    for size in (2, 50):
        box, above = [(-3, 4)] * size, optimize.NonlinearConstraint(np.sum, 0.3, np.inf)
        kinds = {"constraints": above, "integrality": np.arange(size) % 2, "vectorized": True}
        for name, value in kinds.items():
            given, seen = {name: value, "rng": 0}, []

            def counted(x, seen=seen):
                seen.append(x[0].size)
                return ripples(x)

            evolve = partial(optimize.differential_evolution, maxiter=15, tol=0, polish=False)
            evolve(counted, box, **given)
            ours = partial(anneal.minimize, ripples, box, max_evals=sum(seen), **given)
            label = f"{size} variables, {sum(seen):,} calls"
            theirs = partial(evolve, ripples, box, **given)
            yield f"minimize, {name}", label, ours, "differential_evolution", theirs


def spin_models():
    dwave = SimulatedAnnealingSampler().sample
    for size, reads, sweeps in ((20, 10, 100), (20_000, 1, 1000), (20_000, 32, 100)):
        bqm = dimod.generators.gnm_random_bqm(size, 3 * size, "SPIN", random_state=0)
        label = f"{size:,} spins, {reads} × {sweeps:,} sweeps"
        counts = {"num_reads": reads, "num_sweeps": sweeps, "seed": 0}
        theirs = "dwave-samplers", partial(dwave, bqm, **counts)
        yield "dimod Sampler", label, partial(Sampler().sample, bqm, **counts), *theirs
        model = anneal.Ising(dict(bqm.quadratic), dict(bqm.linear))
        ours = partial(anneal.minimize, model, replicas=reads, sweeps=sweeps, rng=0)
        yield "minimize, Ising", label, ours, *theirs
    bqm = dimod.generators.gnm_random_bqm(5000, 100_000, "SPIN", random_state=0)
    ours, theirs = (partial(s, bqm, beta_range=(5, 50), seed=0) for s in (Sampler().sample, dwave))
    yield "dimod Sampler", "5,000 spins of degree 40, one cold read", ours, "dwave-samplers", theirs
    for size in (20, 2000):
        q = np.random.default_rng(0).normal(size=(size, size))
        theirs = partial(dimod.BQM, q, "BINARY")
        yield "Qubo", f"a dense {size:,} × {size:,}", partial(anneal.Qubo, q), "dimod", theirs


def own_states():
    rng = np.random.default_rng(0)
    problem = Knapsack.generate(rng)
    lists, x0 = plain(problem), problem.start(rng)
    for steps in (1000, 100_000):
        ours = partial(anneal.minimize, lists, x0=x0.tolist(), move=lists, max_evals=steps, rng=0)
        trace = ours().trace

        def theirs(steps=steps, trace=trace):
            Peer(problem, x0).rate(steps, trace)

        yield "minimize, own move", f"200 items, {steps:,} steps", ours, "simanneal", theirs
    for size in (20, 20_000):
        tour = anneal.Tour(rng.random((size, 2)))
        ours = partial(anneal.minimize, tour, sweeps=100, replicas=1, rng=0)
        yield "minimize, Tour", f"{size:,} cities, 100 sweeps", ours, None, None
        plot = partial(drawn, partial(tour.plot, ours().x))
        yield "Tour.plot", f"{size:,} cities", plot, None, None


def samplers():
    for size, sweeps in ((2, 50), (20, 250), (100, 1000)):
        start = np.random.default_rng(0).normal(size=(4 * size, size))
        lengths = {"warmup": sweeps, "draws": sweeps}
        ours = partial(anneal.sample, log_density=normal, x0=start[0], **lengths, rng=0)
        calls = ours().nfev

        def theirs(start=start, calls=calls):
            emcee.EnsembleSampler(*start.shape, normal).run_mcmc(start, calls // len(start))

        yield "sample", f"{size} variables, {calls:,} calls", ours, "emcee", theirs
    plainly = {"temperature": CRITICAL, "move": "metropolis", "warmup": 0, "draws": 200, "rng": 0}
    for side in (8, 256):
        ours = partial(anneal.sample, anneal.Ising.lattice((side, side)), chains=4, **plainly)
        theirs = partial(ExternalPeers.call_timed, run_mcising, side, "metropolis", 4 * 200)
        yield "sample, lattice", f"{side} × {side}, 800 sweeps", ours, "mcising", theirs


def statistics():
    for size, draws in ((2, 200), (20, 20_000)):
        x, label = np.random.default_rng(0).normal(size=(4, draws, size)), f"4 × {draws:,} × {size}"
        measured = {"state": x, "energy": x.sum(axis=2)}

        def summary(measured=measured):
            return anneal.Samples(measured).summary()

        yield "Samples.summary", label, summary, "ArviZ", partial(arviz.summary, {"x": x})
        shown = {"x": x[..., :5], "energy": measured["energy"]}  # as many as we draw
        traces = partial(arviz.plot_trace, shown, compact=False)
        theirs = partial(drawn, traces, partial(arviz.plot_autocorr, shown, combined=True))
        yield "Samples.plot", label, partial(drawn, anneal.Samples(measured).plot), "ArviZ", theirs


GROUPS = [functions, kinds_of_function, spin_models, own_states, samplers, statistics]
