"""Sampling a density beside emcee, and the textbook annealer beside `dual_annealing`."""

import itertools
import math
import warnings

import arviz
import emcee
import numpy as np
from scipy.optimize import dual_annealing

import anneal
from benchmarks import coverage
from benchmarks.report import Table, main, timed

SEEDS = (101, 102, 103)
NUTS = 166  # effective samples for 1,000 gradients that blackjax's NUTS reached in 50 variables


class Gaussian:
    """A log density with random axes and variances from 1 to `condition`, in three forms."""

    def __init__(self, size, condition):
        axes = np.linalg.qr(np.random.default_rng(size).normal(size=(size, size)))[0]
        precision = axes / np.geomspace(1, condition, size) @ axes.T
        self.keywords = {"x0": np.ones(size)}
        self.plain = lambda x: -0.5 * (x @ precision @ x)
        self.rows = lambda x: -0.5 * ((x @ precision) * x).sum(axis=1)
        self.gradient = lambda x: -(precision @ x)
        self.jitted = {"log_density": coverage.gaussian, "args": (precision,)}


class EightSchools:
    def __init__(self, keywords):
        self.keywords = {name: keywords[name] for name in ("x0", "bounds")}
        self.jitted = {name: keywords[name] for name in ("log_density", "args")}
        self.effects, self.errors = keywords["args"]

    def plain(self, x):
        z, mu, tau = x[:8], x[8], x[9]
        misses = (self.effects - mu - tau * z) / self.errors
        return -0.5 * (z @ z + misses @ misses + mu * mu / 25) - math.log1p(tau * tau / 25)

    def rows(self, x):
        z, mu, tau = x[:, :8], x[:, 8], x[:, 9]
        misses = (self.effects - mu[:, None] - tau[:, None] * z) / self.errors
        squares = (z * z + misses * misses).sum(axis=1) + mu * mu / 25
        return np.where(tau > 0, -0.5 * squares - np.log1p(tau * tau / 25), -np.inf)


class Kidiq:
    def __init__(self, keywords):
        self.keywords = {name: keywords[name] for name in ("x0", "bounds")}
        self.jitted = {name: keywords[name] for name in ("log_density", "args")}
        self.scores, self.iqs = keywords["args"]

    def plain(self, x):
        misses, s = self.scores - x[0] - x[1] * self.iqs, x[2]
        return -misses.size * math.log(s) - misses @ misses / (2 * s * s) - math.log1p(s * s / 6.25)

    def rows(self, x):
        misses, s = self.scores - x[:, :1] - x[:, 1:2] * self.iqs, np.abs(x[:, 2])
        squares = np.einsum("ij,ij->i", misses, misses)
        value = -self.iqs.size * np.log(s) - squares / (2 * s * s) - np.log1p(s * s / 6.25)
        return np.where(x[:, 2] > 0, value, -np.inf)


class TurnedBanana:
    """Rosenbrock's banana, turned so that it bends along neither variable."""

    def __init__(self):
        self.keywords, self.jitted = {"x0": np.zeros(2)}, None

    def plain(self, x):
        along, across = 0.8 * x[0] + 0.6 * x[1], 0.8 * x[1] - 0.6 * x[0]
        return -((1 - along) ** 2 + 100 * (across - along * along) ** 2) / 20

    def rows(self, x):
        return self.plain(x.T)


def least_ess(draws):
    """ArviZ's bulk ESS of the worst coordinate of draws (chain, draw, variable)."""
    return float(arviz.ess({"x": draws})["x"].min())


def ours(seed, **keywords):
    """Effective samples for a second and for 1,000 calls, and the draws."""
    with warnings.catch_warnings(action="ignore", category=anneal.UnreliableWarning):
        seconds, samples = timed(anneal.sample, draws=10_000, rng=seed, **keywords)
    ess = least_ess(samples.draws)
    return ess / seconds, 1000 * ess / samples.nfev, samples.draws


def theirs(target, draws):
    """The same of emcee, started on `draws` so that it needs no warm-up at all."""
    size = draws.shape[2]
    walkers, steps = max(32, 4 * size), 4000
    points = np.unique(draws.reshape(-1, size), axis=0)
    start = np.random.default_rng(0).choice(points, walkers, replace=False)
    sampler = emcee.EnsembleSampler(
        walkers, size, target.rows, moves=emcee.moves.DEMove(), vectorize=True
    )
    sampler.random_state = np.random.RandomState(0).get_state()
    seconds, _ = timed(sampler.run_mcmc, start, steps)
    ess = least_ess(sampler.get_chain(thin=1 + size // 10).swapaxes(0, 1))
    return ess / seconds, 1000 * ess / (walkers * steps)


def densities(data):
    """Effective samples are ArviZ's bulk ESS of the worst coordinate.

    We make 4 chains of 10,000 draws from one start, warm-up counted: the median of three seeds.
    emcee is vectorized with its DE move, and makes 4,000 steps of at least 32 walkers, which start
    on our draws and so pay for no warm-up. The Gaussians have random axes.
    """
    schools, children, _ = coverage.posteriors(data)
    targets = {
        "2-D Gaussian": Gaussian(2, 10),
        "10-D Gaussian, condition 1e4": Gaussian(10, 1e4),
        "50-D Gaussian, condition 100": Gaussian(50, 100),
        "100-D Gaussian, condition 100": Gaussian(100, 100),
        "Eight schools": EightSchools(schools),
        "kidiq": Kidiq(children),
        "Banana, turned by 37°": TurnedBanana(),
    }
    rows = []
    for name, target in targets.items():
        forms = [{"log_density": target.plain}] + [target.jitted] * bool(target.jitted)
        figures = []
        for form in forms:
            ours(0, **form, **target.keywords, warmup=300)  # compiles
            runs = [ours(seed, **form, **target.keywords) for seed in SEEDS]
            figures.append(np.median([run[:2] for run in runs], axis=0).tolist())
        speed, thrift = theirs(target, runs[0][2])
        (plain, calls), jitted = figures[0], figures[1][0] / speed if target.jitted else "–"
        rows.append([name, speed, plain, plain / speed, jitted, thrift, calls, calls / thrift])
    columns = ["Density", "emcee, a second", "Ours, plain Python", "Ratio", "Ratio, jitted"]
    columns += ["emcee, in 1,000 calls", "Ours", "Ratio"]
    yield Table("Effective samples of a density", columns, rows)


def gradients(data):
    """The 50-D Gaussian with `jac`: 4 chains of 10,000 draws, warm-up counted.

    NUTS was not run here; its figure is for blackjax on such a Gaussian.
    """
    target, rows = Gaussian(50, 100), []
    for move in ("adaptive", "hamiltonian"):
        calls = []

        def jac(x, calls=calls):
            calls.append(None)
            return target.gradient(x)

        samples = anneal.sample(
            log_density=target.plain, jac=jac, move=move, draws=10_000, rng=101, **target.keywords
        )
        ess = least_ess(samples.draws)
        rows.append([move, 1000 * ess / len(calls), 1000 * ess / (len(calls) + samples.nfev), NUTS])
    columns = ["Move", "In 1,000 gradients", "In 1,000 calls of either function", "NUTS"]
    yield Table("Effective samples with gradients", columns, rows)


@anneal.jit
def rastrigin(x):
    total = 0.0
    for value in x:
        total += (value - 1.3) ** 2 + 10 - 10 * math.cos(2 * math.pi * (value - 1.3))
    return total


@anneal.jit
def rosenbrock(x):
    total = 0.0
    for k in range(len(x) - 1):
        total += 100 * (x[k + 1] - x[k] ** 2) ** 2 + (1 - x[k]) ** 2
    return total


@anneal.jit
def call_often(function, x, count):
    for _ in range(count):
        x[0] = 1e-9 * function(x)


def textbook(data):
    """Calls a second of a jitted function, through the public calls.

    We make a million with ``polish=False``. `dual_annealing` makes 20,000 of the same function,
    with and without its local search, and its better rate counts. The last column is the ratio of
    a compiled loop that does nothing but call the function at one point.
    """
    rows = []
    for function, size in itertools.product((rastrigin, rosenbrock), (2, 10, 100)):
        bounds, point = [(-5.12, 5.12)] * size, np.linspace(-5, 5, size)
        anneal.minimize(function, bounds, polish=False, max_evals=100)
        call_often(function, point, 1)
        seconds, result = timed(
            anneal.minimize, function, bounds, polish=False, max_evals=10**6, rng=0
        )
        peers = [
            timed(dual_annealing, function, bounds, maxfun=20_000, no_local_search=bare, rng=0)
            for bare in (False, True)
        ]
        rate, peer = result.nfev / seconds, max(found.nfev / time for time, found in peers)
        bare = 10**6 / timed(call_often, function, point, 10**6)[0]
        rows.append([function.__name__, size, peer, rate, rate / peer, bare / peer])
    columns = ["Function", "Variables", "dual_annealing", "Ours", "Ratio", "A bare loop"]
    yield Table("The textbook annealer", columns, rows)


BENCHMARKS = [densities, gradients, textbook]

if __name__ == "__main__":
    main(BENCHMARKS)
