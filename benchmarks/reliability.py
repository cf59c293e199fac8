"""Whether `reliable` separates right estimates from wrong ones."""

import math
import warnings

import numpy as np
from scipy import special

import anneal
import problems
from benchmarks.report import Table, main

RUN_COUNT = 200


@anneal.jit
def compute_normal(x):
    return -0.5 * (x * x).sum()


@anneal.jit
def compute_mixture(x, distance, weight, scale):
    """`weight` of a unit normal at `distance`, and the rest of one of `scale` at −`distance`."""
    upper = np.log(weight) - 0.5 * ((x - distance) ** 2).sum()
    lower = np.log1p(-weight) - 0.5 * (((x + distance) / scale) ** 2).sum() - x.size * np.log(scale)
    return np.logaddexp(upper, lower)


@anneal.jit
def compute_switch(x, gap):
    return -0.5 * (x[1] - gap * x[0]) ** 2


@anneal.jit
def compute_gamma(x, shape):
    return (shape - 1) * np.log(x[0]) - x[0]


@anneal.jit
def compute_student(x, freedom):
    return -(freedom + 1) / 2 * np.log1p(x[0] ** 2 / freedom)


@anneal.jit
def compute_poisson(x, rate):
    return x[0] * np.log(rate) - math.lgamma(x[0] + 1)


def build_estimator(log_density, observable, *args, **keywords):
    """A function from a seed to the mean of `observable`."""

    def estimate_mean(seed):
        samples = anneal.sample(log_density=log_density, args=args, rng=seed, **keywords)
        return samples.mean(observable)

    return estimate_mean


def build_modes_estimator(size, weight, scale):
    starts = np.outer([10, 10, -10, -10], np.ones(size))
    return build_estimator(compute_mixture, lambda x: x[0] > 0, 10.0, weight, scale, x0=starts)


def build_ladder_estimator(side, temperatures):
    model = anneal.Ising.lattice((side, side))
    return lambda seed: anneal.temper(model, temperatures=temperatures, rng=seed).log_z_estimate[-1]


def compute_log_z_ratio(side, temperatures):
    first, *_, last = problems.kaufman(side, temperatures).log_z
    return last - first


def list_hard_targets():
    """Each target's name, its estimator and its exact value."""
    for size, weight, scale in (2, 0.3, 0.5), (10, 0.2, 0.5), (30, 0.5, 1.0):
        yield f"Two modes in {size}-D", build_modes_estimator(size, weight, scale), weight
    for cut in 3.0, 3.5, 4.1:
        estimator = build_estimator(compute_normal, lambda x, cut=cut: x[0] > cut, x0=[0.0])
        yield f"P(x > {cut}) of a normal", estimator, special.ndtr(-cut)
    switch = {"bounds": [(0, 1), (None, None)], "x0": [0, 0], "integrality": [True, False]}
    for gap in 6.0, 9.0, 30.0:
        estimator = build_estimator(compute_switch, "x[0]", gap, **switch)
        yield f"A bit that shifts a normal by {gap:g}", estimator, 0.5
    for ladder in [2.0, 2.3, 2.7], [2.0, 3.0], [1.5, 5.0]:
        name = f"ln Z of 16×16 Ising, T = {', '.join(map(str, ladder))}"
        yield name, build_ladder_estimator(16, ladder), compute_log_z_ratio(16, ladder)


def list_ordinary_targets():
    """The same for targets on which a default run should be reliable."""
    positive = {"bounds": [(0, None)]}
    yield "Normal, ⟨x²⟩", build_estimator(compute_normal, lambda x: x[0] ** 2, x0=[0.0]), 1.0
    yield "Half-normal", build_estimator(compute_normal, "x[0]", **positive), math.sqrt(2 / math.pi)
    yield "Gamma(0.5)", build_estimator(compute_gamma, "x[0]", 0.5, **positive), 0.5
    yield "Log-normal", build_estimator(compute_normal, np.exp, x0=[0.0]), math.exp(0.5)
    yield "Student's t(5)", build_estimator(compute_student, "x[0]", 5.0, x0=[0.0]), 0.0
    poisson = build_estimator(compute_poisson, "x[0]", 4.0, integrality=True, **positive)
    yield "Poisson(4)", poisson, 4.0
    lattice = anneal.Ising.lattice((16, 16))
    for temperature in 1.8, 3.0:

        def estimate_capacity(seed, temperature=temperature):
            return anneal.sample(lattice, temperature=temperature, rng=seed).heat_capacity()

        exact = problems.kaufman(16, temperature).heat_capacity
        yield f"16×16 Ising heat capacity, T = {temperature}", estimate_capacity, exact


def build_rows(targets):
    rows, totals = [], np.zeros(3, int)
    for name, estimate_mean, exact in targets:
        with warnings.catch_warnings(action="ignore", category=anneal.UnreliableWarning):
            estimates = [estimate_mean(seed) for seed in range(RUN_COUNT)]
        intervals = [each.interval() for each in estimates if each.reliable]
        counts = RUN_COUNT, len(intervals), sum(bool(a <= exact <= b) for a, b in intervals)
        totals += counts
        rows.append([name, *counts])
    rows.append(["All", *totals.tolist()])
    return [
        [name, f"{reliable} of {runs}", covered / reliable if reliable else "–"]
        for name, runs, reliable, covered in rows
    ]


def reliability(data):
    """200 default runs of each target, with seeds 0 to 199 and jitted densities.

    Coverage is the fraction of 95% intervals that contain the exact value, among the estimates
    marked reliable. Two of the four chains start in each mode; the modes are 20 apart in every
    variable.
    """
    columns = ["Target", "Reliable", "Coverage"]
    yield Table("Ordinary targets", columns, build_rows(list_ordinary_targets()))
    yield Table("Hard targets", columns, build_rows(list_hard_targets()))


BENCHMARKS = [reliability]

if __name__ == "__main__":
    main(BENCHMARKS)
