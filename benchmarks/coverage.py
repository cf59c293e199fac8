"""Whether error bars can be trusted, and what the statistics cost."""

import csv
import json
import warnings

import numpy as np
from scipy import signal

import anneal
import problems
from benchmarks.report import Table, main, timed

RUNS = 200
HARD_RUNS = 20  # of a target that always takes the longest default run
CRITICAL = 2 / np.log(1 + np.sqrt(2))


@anneal.jit
def gaussian(x, precision):
    return -0.5 * (x * (precision * x).sum(axis=1)).sum()


@anneal.jit
def eight_schools(x, effects, errors):
    mu, tau = x[8], x[9]
    total = -0.5 * (mu / 5) ** 2 - np.log1p((tau / 5) ** 2)
    for j in range(8):
        total -= 0.5 * (x[j] ** 2 + ((effects[j] - mu - tau * x[j]) / errors[j]) ** 2)
    return total


@anneal.jit
def kidiq(x, scores, iqs):
    squares = 0.0
    for i in range(scores.size):
        squares += (scores[i] - x[0] - x[1] * iqs[i]) ** 2
    return -scores.size * np.log(x[2]) - squares / (2 * x[2] ** 2) - np.log1p((x[2] / 2.5) ** 2)


@anneal.jit
def banana(x):
    return -(100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2) / 20


@anneal.jit
def turned_banana(x):
    """The same ridge along no axis, which the sampler's charts do not follow."""
    along, across = 0.8 * x[0] + 0.6 * x[1], 0.8 * x[1] - 0.6 * x[0]
    return -(100 * (across - along**2) ** 2 + (1 - along) ** 2) / 20


@anneal.jit
def funnel(x):
    squares = 0.0
    for i in range(1, x.size):
        squares += x[i] ** 2
    return -(x[0] ** 2) / 18 - 0.5 * squares * np.exp(-x[0]) - 0.5 * (x.size - 1) * x[0]


def posteriors(data):
    """For eight schools and kidiq: keywords, and each parameter's function, mean and deviation."""
    folder = data / "posteriordb"

    def columns(file, *names):
        table = json.loads((folder / file).read_text())
        return tuple(np.array(table[name], float) for name in names)

    with (folder / "exact_by_quadrature.csv").open() as file:
        rows = list(csv.DictReader(file))
    exact = {row["parameter"]: (float(row["mean"]), float(row["sd"])) for row in rows}
    free, positive = (None, None), (0, None)
    schools = {
        "log_density": eight_schools,
        "args": columns("eight_schools.json", "y", "sigma"),
        "bounds": {f"z{j}": free for j in range(8)} | {"mu": free, "tau": positive},
        "x0": np.ones(10),
    }
    children = {
        "log_density": kidiq,
        "args": columns("kidiq.json", "kid_score", "mom_iq"),
        "bounds": {"beta[1]": free, "beta[2]": free, "sigma": positive},
        "x0": np.ones(3),
    }
    return schools, children, exact


def targets(data):
    """Each target's name, the keywords of `sample`, and the exact means by name."""
    schools, _, exact = posteriors(data)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]
    precision = axes * np.logspace(-2, 2, 10) @ axes.T
    zeros = {f"x[{index}]": 0.0 for index in range(10)}
    lattice = {"objective": anneal.Ising.lattice((16, 16)), "temperature": CRITICAL}
    energy = {"energy": problems.kaufman(16, CRITICAL).energy}
    yield "10-D Gaussian", {"log_density": gaussian, "args": (precision,), "x0": np.ones(10)}, zeros
    yield "Eight schools", schools, {name: exact[name][0] for name in ("mu", "tau")}
    yield "Banana", {"log_density": banana, "x0": np.zeros(2)}, {"x[0]": 1.0, "x[1]": 11.0}
    yield "10-D funnel", {"log_density": funnel, "x0": np.ones(10)}, zeros
    yield "16×16 Ising at T_c", lattice, energy
    yield "The same, Metropolis", lattice | {"move": "metropolis"}, energy
    turned = {"x[0]": 0.8 - 0.6 * 11, "x[1]": 0.6 + 0.8 * 11}
    yield "Banana, turned", {"log_density": turned_banana, "x0": np.zeros(2)}, turned


def tally(keywords, exact, runs):
    """For each run and mean: whether it is reliable, and whether its interval holds the truth."""
    marks = []
    with warnings.catch_warnings(action="ignore", category=anneal.UnreliableWarning):
        for seed in range(runs):
            samples = anneal.sample(**keywords, rng=seed)
            found = [(samples.mean(name), truth) for name, truth in exact.items()]
            marks.append([(e.reliable, e.interval()[0] < x < e.interval()[1]) for e, x in found])
    return np.moveaxis(np.array(marks), 2, 0)


def coverage(data):
    """200 default runs of each target, with seeds 0 to 199 and jitted densities.

    The means are those of all coordinates; of μ and τ for eight schools; and of the energy for the
    lattice. Coverage is the share of 95% intervals that hold the exact mean, among the estimates
    marked reliable. The Gaussian has condition number 10⁴, and the banana is Goodman and Weare's.
    Turned by 37°, it defeats the sampler, and should be marked so; it gets 20 runs.
    """
    rows = []
    for name, keywords, exact in targets(data):
        reliable, covered = tally(keywords, exact, HARD_RUNS if "turned" in name else RUNS)
        shares = ["–", "–"]
        if reliable.any(axis=0).all():
            each = (covered & reliable).sum(axis=0) / reliable.sum(axis=0)
            shares = [covered[reliable].mean(), each.min()]
        rows.append([name, f"{reliable.all(axis=1).sum()} of {len(reliable)}", *shares])
    columns = ["Target", "Runs with every mean reliable", "Coverage", "Of the worst mean"]
    yield Table("Coverage of 95% intervals", columns, rows)


def posterior_moments(data):
    """Means and deviations of two posteriors, from runs with `ess=20_000`, beside quadrature."""
    schools, children, exact = posteriors(data)
    found = {}
    for keywords in schools, children:
        samples = anneal.sample(**keywords, ess=20_000, rng=0)
        found |= {name: samples.series(name) for name in keywords["bounds"]}
    found |= {f"theta[{j + 1}]": found["mu"] + found["tau"] * found[f"z{j}"] for j in range(8)}
    rows = []
    for name, (mean, deviation) in exact.items():
        series = found[name]
        moments = anneal.Samples({"energy": series, "square": series**2})
        spread = moments.estimate(lambda a, b: np.sqrt(b - a * a), "energy", "square")
        rows.append([name, moments.mean(), f"{mean:.5g}", spread, f"{deviation:.5g}"])
    yield Table("Posterior moments", ["Parameter", "Mean", "Exact", "Deviation", "Exact"], rows)


def statistics(data):
    """One `mean` beside ArviZ's `ess` and `rhat`, on autoregressive series with τ = 19."""
    with warnings.catch_warnings(action="ignore"):
        import arviz

    def theirs(series):
        return arviz.ess(series), arviz.rhat(series)

    def ours(series):
        return anneal.Samples({"energy": series}).mean()

    rows = []
    for draws in 2_000, 100_000, 1_000_000:
        series = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(4, draws)))
        ours(series[:, :2000]), theirs(series[:, :2000])
        (seconds, mean), (peer, (ess, rhat)) = timed(ours, series), timed(theirs, series)
        rhats = f"{mean.rhat:.4f}", f"{rhat:.4f}"
        rows.append([f"4 × {draws:,}", mean.ess, ess, *rhats, 1000 * seconds, peer / seconds])
    columns = ["Draws", "ESS", "ArviZ", "R-hat", "ArviZ", "ms", "Times as fast"]
    yield Table("Statistics beside ArviZ", columns, rows)


BENCHMARKS = [coverage, posterior_moments, statistics]

if __name__ == "__main__":
    main(BENCHMARKS)
