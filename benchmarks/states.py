"""Users' own states against simanneal, and tours against their known optima."""

import csv
import itertools
import random
import signal
import statistics
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import simanneal

import anneal
from anneal.states.generator import FastGenerator, stream
from benchmarks.own_problems import Knapsack, Roster, Route, jitted, plain
from benchmarks.report import Table, geometric_mean, main, timed

PROBLEMS = {
    "Roster": Roster.generate,
    "Knapsack": Knapsack.generate,
    "Tour of 100": Route.generate,
    "Tour of 400": lambda rng: Route.generate(rng, 400),
}
STANDARD = SimpleNamespace(integers=random.randrange)


class Peer(simanneal.Annealer):
    """simanneal at its fastest: the move returns its delta, copies are slices, nothing prints."""

    copy_strategy = "slice"
    updates = 0

    def __init__(self, problem, state, rng=STANDARD):
        handler = signal.getsignal(signal.SIGINT)
        super().__init__(state.tolist())
        signal.signal(signal.SIGINT, handler)
        self.problem, self.rng = plain(problem), rng

    def move(self):
        change, delta, _ = self.problem.propose(self.state, self.rng)
        self.problem.apply(self.state, change)
        return delta

    def energy(self):
        return self.problem.energy(self.state)

    def update(self, *_):
        pass

    def rate(self, steps, trace):
        """Steps a second over the temperatures in the `trace` of a run of ours."""
        warm = trace.temperature[trace.temperature > 0]
        self.Tmax, self.Tmin, self.steps = float(warm.max()), float(warm.min()), steps
        return steps / timed(self.anneal)[0]


def ours(problem, x0, steps, seed=0):
    seconds, result = timed(
        anneal.minimize, problem, x0=x0, move=problem, max_evals=steps, rng=seed
    )
    return result.nfev / seconds, result


def own_speed(_):
    """Steps a second with one `propose` and `apply`, on a roster of 20 nurses by 28 days, a
    knapsack of 200 items and tours of 100 and 400 cities. The median of three rounds, in which the
    two take turns over the same temperatures, for 300,000 steps (jitted: 10 million).
    simanneal copies by slices and draws from `random`; the last column lends it our generator, to
    compare the loops alone. Tours are reversed by slices in Python, and by swaps when jitted.
    """
    rows = []
    for name, generate in PROBLEMS.items():
        rng = np.random.default_rng(100)
        problem = generate(rng)
        x0, compiled = problem.start(rng), jitted(problem)
        ours(compiled, x0, 1000)
        rounds = []
        for _ in range(3):
            python, result = ours(plain(problem), x0.tolist(), 300_000)
            peer = Peer(problem, x0).rate(300_000, result.trace)
            lent = Peer(problem, x0, FastGenerator(stream(rng), {})).rate(300_000, result.trace)
            fast = ours(compiled, x0, 10_000_000)[0]
            rounds.append([peer, python, fast, python / peer, fast / peer, python / lent])
        rows.append([name, *np.median(rounds, axis=0).tolist()])
    columns = ["Problem", "simanneal", "Python", "Jitted", "Python ratio", "Jitted ratio"]
    yield Table("Steps a second", [*columns, "Python ratio, same generator"], rows)


def own_quality(_):
    """The mean best energy on the same problems at equal steps: four runs on six instances each.
    simanneal's temperatures come from its `auto()`, whose steps are not counted against it; ours
    are the defaults, whose measuring is counted.
    """
    rows = []
    for name, generate in PROBLEMS.items():
        funs = {20_000: [], 200_000: []}
        for seed in range(100, 106):
            rng = np.random.default_rng(seed)
            random.seed(seed)
            problem = generate(rng)
            x0 = problem.start(rng)
            schedule = Peer(problem, x0).auto(minutes=1)
            for (steps, pairs), _ in itertools.product(funs.items(), range(4)):
                peer = Peer(problem, x0)
                peer.set_schedule(schedule | {"steps": steps})
                pairs.append(
                    (peer.anneal()[1], ours(plain(problem), x0.tolist(), steps, rng)[1].fun)
                )
        for steps, pairs in funs.items():
            means = (f"{mean:.5g}" for mean in np.mean(pairs, axis=0))
            wins = sum(own <= peer for peer, own in pairs)
            rows.append([name, steps, *means, f"{wins} of {len(pairs)}"])
    columns = ["Problem", "Steps", "simanneal", "anneal", "At least as good"]
    yield Table("Energy at equal steps", columns, rows)


def tsplib(data):
    """`Tour` on TSPLIB: the gap to the optimum on defaults and with `sweeps=200_000, replicas=1`,
    from one seed. simanneal reverses random stretches of a list, with the change in length looked
    up in a matrix; it is timed on the symmetric instances. The `.opt.tour` column is the length
    that `Tour.energy` gives the published tour.
    """
    with (data / "best_known.csv").open() as file:
        optima = {row[0]: float(row[3]) for row in csv.reader(file) if row[0].startswith("tsplib")}
    rows = []
    for name, optimum in optima.items():
        path = data / name
        tour = anneal.read(path)
        anneal.minimize(tour, sweeps=1)
        default_seconds, default = timed(anneal.minimize, tour, rng=0)
        seconds, long = timed(anneal.minimize, tour, sweeps=200_000, replicas=1, rng=0)
        rate, ratio, cities = long.nfev / seconds, "", np.arange(tour.size)
        if tour.symmetric:
            matrix = tour.geometry.between(cities[:, None], cities) * (cities[:, None] != cities)
            ratio = rate / Peer(Route(matrix), cities).rate(50_000, long.trace)
        gaps = [100 * (result.fun / optimum - 1) for result in (default, long)]
        published = _published(tour, path.with_suffix(".opt.tour"))
        rows.append(
            [
                path.stem,
                optimum,
                published,
                gaps[0],
                default_seconds,
                gaps[1],
                seconds,
                1e9 / rate,
                ratio,
            ]
        )
    means = [statistics.mean(row[column] for row in rows) for column in (3, 5)]
    ratio = geometric_mean(row[-1] for row in rows if row[-1])
    rows.append(["Mean (of ratios, geometric)", "", "", means[0], "", means[1], "", "", ratio])
    columns = ["Instance", "Optimum", ".opt.tour", "Default gap, %", "s", "Long gap, %", "s"]
    yield Table("TSPLIB", [*columns, "ns a move", "Times simanneal's moves a second"], rows)


def _published(tour, path):
    if not path.exists():
        return ""
    cities = path.read_text().split("TOUR_SECTION")[1].split()[: tour.size]
    return tour.energy(np.array(cities, int) - 1)


def large_tours(_):
    """Uniform random points in a unit square, 1,000 sweeps, each size in a process of its own.
    Time includes building the neighbour lists and the first tour. The optimal length
    tends to about 0.712 √n from above.
    """
    rows = []
    for cities in (1000, 10_000, 100_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            rows.append(pool.submit(_large_tour, cities).result())
    columns = ["Cities", "s", "ns a city and sweep", "Peak memory, MB", "Length / √n"]
    yield Table("Large tours", columns, rows)


def _large_tour(cities):
    points = np.random.default_rng(100).random((cities, 2))
    anneal.minimize(anneal.Tour(points[:20]), sweeps=1)
    seconds, result = timed(lambda: anneal.minimize(anneal.Tour(points), sweeps=1000, rng=0))
    # Not ru_maxrss, which a new process takes over from its parent.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return [cities, seconds, 1e9 * seconds / result.nfev, peak, result.fun / cities**0.5]


BENCHMARKS = [own_speed, own_quality, tsplib, large_tours]

if __name__ == "__main__":
    main(BENCHMARKS)
