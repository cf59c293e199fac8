"""Ising, QUBO and Max-Cut against dwave-samplers and OpenJij, on one core unless stated."""

import copy
import csv
import math
import subprocess
import sys
from statistics import mean, median

import dimod
import networkx as nx
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

import anneal
import problems
from anneal.dimod import Sampler
from benchmarks.external_peers import ExternalPeers, run_openjij
from benchmarks.report import Table, geometric_mean, main, timed

GSET = ["G1", "G11", "G14", "G22", "G32", "G55", "G81"]
OTHERS = ["t3g7_5555", "ising2.5-300_5555", "bqp250-1", "be200.8.1", "gka5f", "bqp1000_1"]
PEER_SECONDS = 1.4  # for each setting of each peer
TABU_SIZE = 2000  # dwave's Tabu builds a dense matrix

dwave = SimulatedAnnealingSampler().sample


def instance(data, name):
    """A model, ready to be minimized, and its best-known energy."""
    with (data / "best_known.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if f"/{name}." in row["file"])
    model = anneal.read(data / row["file"])
    if row["sense"] == "max" and model.sense > 0:
        model = -model
    anneal.minimize(copy.copy(model), sweeps=100)  # compiles
    return model, model.sense * float(row["best"])


def generated():
    """Instances that played no part in tuning, and whose minima nobody has published."""
    rng = np.random.default_rng(2024)
    q = np.triu(rng.integers(-100, 101, (700, 700)) * (rng.random((700, 700)) < 0.3))
    yield "10×10×10 ±J glass", problems.spin_glass((10, 10, 10), rng=rng)
    yield "5-regular Max-Cut, 1,500", anneal.MaxCut(nx.random_regular_graph(5, 1500, seed=2024))
    yield "QUBO, 700", anneal.Qubo(q)
    yield "Gaussian SK, 300", problems.sherrington_kirkpatrick(300, rng=rng)


def as_bqm(model):
    couplings, fields, offset = model.bonds
    pairs = couplings.tocoo()
    return dimod.BQM.from_numpy_vectors(-fields, (*pairs.coords, -pairs.data), offset, "SPIN")


def first_call(model, **keywords):
    """Time `minimize` on a copy of a model that has not been solved, so that all set-up counts."""
    return timed(anneal.minimize, copy.copy(model), **keywords)


def update_rate(data):
    """Both solvers make 10,000 sweeps on defaults: one read, or 128 replicas.

    The time is that of the whole public call, the best of seven.
    """
    rows = []
    for name in ("G1", "G11", "G22"):
        model, _ = instance(data, name)
        seconds = min(timed(dwave, as_bqm(model), num_sweeps=10_000)[0] for _ in range(7))
        theirs = 1e9 * seconds / (10_000 * model.size)
        runs = [[first_call(model, sweeps=10_000, workers=w) for w in (1, 2)] for _ in range(7)]
        one, two = (min(1e9 * t / r.nfev for t, r in each) for each in zip(*runs, strict=True))
        rows.append([name, theirs, one, theirs / one, two, one / two])
    columns = ["Graph", "dwave, ns", "anneal, ns", "Ratio", "Two threads, ns", "Speed-up"]
    yield Table("Time for each spin update", columns, rows)


def tts(tries, target):
    """The least TTS99 over `tries`, each the seconds that one try takes and their energies."""

    def one(seconds, energies):
        chance = sum(np.array(energies) <= target + 1e-9 * abs(target)) / (len(energies) + 1)
        return seconds * max(math.log(0.01) / math.log1p(-chance), 1) if chance else math.inf

    return min((one(*each) for each in tries), default=math.inf)


def time_reads(sample, bqm, **keywords):
    """Return the seconds of one call of a peer, and the energy of each read."""
    if sample is run_openjij:
        return ExternalPeers.call_timed(sample, bqm.to_serializable(), keywords)[1]
    seconds, samples = timed(sample, bqm, **keywords)
    return seconds, list(samples.record.energy)


def peer_tries(sample, bqm, settings):
    """Nearly all reads of a setting share one call, and so its set-up."""
    tries = []
    for keywords in settings:
        seconds, energies = time_reads(sample, bqm, num_reads=1, **keywords)
        while seconds < 0.6 * PEER_SECONDS:
            reads = math.ceil((PEER_SECONDS - seconds) / seconds * len(energies))
            more_seconds, more_energies = time_reads(sample, bqm, num_reads=reads, **keywords)
            seconds, energies = seconds + more_seconds, energies + more_energies
        tries.append((seconds / len(energies), energies))
    return tries


def our_tries(model, target):
    """Ever more sweeps, until one call takes longer than the best TTS99 so far."""
    tries = []
    for sweeps in (10, 20, 50, 100, 200, 500, 1000, 2000, 5000):
        runs = []
        while len(runs) < 8 or sum(seconds for seconds, _ in runs) < 0.4:
            runs.append(first_call(model, sweeps=sweeps))
        tries.append((mean(seconds for seconds, _ in runs), [run.fun for _, run in runs]))
        if tts(tries, target) < 2 * tries[-1][0]:
            break
    return tries


def time_to_target(data):
    """TTS99 is the time to reach a target with 99% confidence, at a solver's best number of sweeps.

    dwave's simulated annealing (SA) tries 100 to 10,000 sweeps, OpenJij 100 to 10,000, and dwave's
    Tabu its defaults, for 1.4 s each. The target is the lowest energy that SA reached, or that any
    peer reached; "gap" is how far that is from the best known. The chance of a hit is taken as
    hits / (tries + 1). anneal has only `sweeps` set, and pays for its set-up in every try.
    """
    known = {name: instance(data, name) for name in GSET + OTHERS}
    fresh = {name: (model, math.nan) for name, model in generated()}
    for title, instances in ("published", known), ("generated", fresh):
        rows = [[name, *_race(model, best)] for name, (model, best) in instances.items()]
        means = [geometric_mean(row[column] for row in rows) for column in (4, 9)]
        rows.append(["Geometric mean", "", "", "", means[0], "", "", "", "", means[1]])
        against_sa = ["Gap", "SA, s", "anneal, s", "Ratio"]
        against_all = ["Gap", "Best peer", "Its TTS99, s", "anneal, s", "Ratio"]
        yield Table(f"TTS99 on {title} instances", ["Instance", *against_sa, *against_all], rows)


def _race(model, best):
    anneal.minimize(copy.copy(model), sweeps=100)
    bqm, sweeps = as_bqm(model), [{"num_sweeps": n} for n in (100, 300, 1000, 3000, 10_000)]
    peers = {
        "SA": peer_tries(dwave, bqm, sweeps),
        "OpenJij": peer_tries(run_openjij, bqm, sweeps[::2]),
        "Tabu": peer_tries(TabuSampler().sample, bqm, [{}] * (model.size <= TABU_SIZE)),
    }
    lowest = {name: min(min(e) for _, e in tries) for name, tries in peers.items() if tries}
    near, far = lowest["SA"], min(lowest.values())
    ours = our_tries(model, far)
    winner = min(peers, key=lambda name: tts(peers[name], far))

    def against(peer, target):
        theirs, own = tts(peers[peer], target), tts(ours, target)
        return theirs, own, theirs / own

    gaps = ["" if math.isnan(best) else round(target - best) for target in (near, far)]
    return gaps[0], *against("SA", near), gaps[1], winner, *against(winner, far)


def hard_cases(data):
    """Two instances that defeat single flips, to their optima. dwave's Tabu runs for 7 s."""
    rows = []
    for name in ("gka5f", "ising2.5-300_5555"):
        model, best = instance(data, name)
        reads = peer_tries(TabuSampler().sample, as_bqm(model), [{}] * 5)
        theirs = tts([(mean(t for t, _ in reads), [e for _, each in reads for e in each])], best)
        ours = tts(our_tries(model, best), best)
        solved = sum(anneal.minimize(model).fun <= best for _ in range(10))
        rows.append([name, theirs, ours, theirs / ours, f"{solved} of 10"])
    columns = ["Instance", "Tabu's TTS99, s", "anneal's, s", "Ratio", "Solved on defaults"]
    yield Table("Dense models", columns, rows)


def short_limit(data):
    """dwave makes one read of 20,000 sweeps, and anneal gets a thirtieth of its time as a limit.

    Means of two and of six runs. The last column counts anneal's whole call, set-up included.
    """
    rows = []
    for name in GSET:
        model, _ = instance(data, name)
        reads = [timed(dwave, as_bqm(model), num_sweeps=20_000) for _ in range(2)]
        seconds = mean(seconds for seconds, _ in reads)
        runs = [first_call(model, time_limit=seconds / 30) for _ in range(6)]
        cuts = -mean(r.first.energy for _, r in reads), -mean(r.fun for _, r in runs)
        rows.append(
            [name, seconds, *(f"{cut:,.1f}" for cut in cuts), seconds / mean(t for t, _ in runs)]
        )
    columns = ["Graph", "dwave, s", "dwave's cut", "anneal's cut", "Time ratio"]
    yield Table("A thirtieth of the time", columns, rows)


def best_known(data):
    """The `time_limit` is what dwave takes for 1,000 reads of 1,000 sweeps, from timing five.

    The `target` is the best-known cut; 0.1% below it on G55, and 0.3% on G81.
    """
    rows = []
    for name in GSET:
        model, best = instance(data, name)
        limit = 200 * timed(dwave, as_bqm(model), num_reads=5)[0]
        target = best * {"G55": 0.999, "G81": 0.997}.get(name, 1)
        seconds, run = first_call(model, time_limit=limit, target=target)
        rows.append([name, -best, math.ceil(-target), -run.fun, seconds, limit])
    columns = ["Graph", "Best known", "Target", "Cut", "Time, s", "Limit, s"]
    yield Table("Best-known cuts", columns, rows)


def small_models(_):
    """The median of 20 calls on 20 variables. Both samplers make 100 reads."""
    rng, rows = np.random.default_rng(0), []
    for name, model in {
        "Dense QUBO, real numbers": anneal.Qubo(rng.normal(size=(20, 20))),
        "4×5 ±J glass": problems.spin_glass((4, 5), rng=rng),
    }.items():
        bqm = as_bqm(model)
        calls = [(dwave, bqm), (Sampler().sample, bqm)]
        times = [[timed(*call, num_reads=100)[0] for _ in range(20)] for call in calls]
        times.append([first_call(model)[0] for _ in range(20)])
        rows.append([name, *(1e3 * median(each) for each in times)])
    yield Table("Small models", ["Model", "dwave, ms", "anneal.dimod, ms", "minimize, ms"], rows)


LARGE = """
import sys, time, anneal, problems
anneal.minimize(problems.spin_glass((9, 9, 9), rng=0), sweeps=100)
began = time.perf_counter()
model = problems.spin_glass([int(sys.argv[1])] * 3, rng=0)
built = time.perf_counter()
anneal.minimize(model, sweeps=200, rng=0)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(built - began, time.perf_counter() - built, peak)
"""


def large_models(_):
    """A new process builds a cubic ±J glass and anneals 128 replicas for 200 sweeps (Linux).

    Then each library builds a Gaussian glass of 125,000 spins from a dict.
    """
    rows = []
    for side in (22, 46, 100):
        printed = subprocess.check_output([sys.executable, "-c", LARGE, str(side)])
        build, solve, kilobytes = map(float, printed.split())
        rows.append([f"{side**3:,}", build, solve, 1e9 * solve / (200 * side**3), kilobytes / 1e3])
    columns = ["Spins", "Build, s", "Anneal, s", "ns for each spin and sweep", "Peak memory, MB"]
    yield Table("Large models", columns, rows)

    pairs = problems.spin_glass((50, 50, 50), disorder="gaussian", rng=0).bonds.pairs.tocoo()
    ends, rows = list(zip(*(end.tolist() for end in pairs.coords), strict=True)), []
    for name, label in ("Integers", int), ("Strings", str):
        terms = {
            (label(a), label(b)): w for (a, b), w in zip(ends, pairs.data.tolist(), strict=True)
        }
        theirs, ours = (
            median(timed(build, terms)[0] for _ in range(3))
            for build in (dimod.BQM.from_qubo, anneal.Qubo)
        )
        rows.append([name, theirs, ours, theirs / ours])
    yield Table("Building a model", ["Labels", "dimod, s", "anneal, s", "Ratio"], rows)


BENCHMARKS = [
    update_rate,
    time_to_target,
    hard_cases,
    short_limit,
    best_known,
    small_models,
    large_models,
]

if __name__ == "__main__":
    main(BENCHMARKS)
