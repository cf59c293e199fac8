"""One short seeded job of every kind, and a way to compare what they return."""

import numpy as np

import anneal
import problems

CENTRE = np.array([1.2, -0.7, 2.1, 0.3])
WEIGHTS = np.random.default_rng(0).random((12, 12)).tolist()


def bumpy(x):
    return float(np.sum((x - CENTRE) ** 2 + 3 * np.sin(3 * (x - CENTRE)) ** 2))


def assignment_cost(order):
    return sum(row[column] for row, column in zip(WEIGHTS, order, strict=True))


def swap_two(order, rng):
    i, j = rng.integers(len(order)), rng.integers(len(order))
    order = list(order)
    order[i], order[j] = order[j], order[i]
    return order


def function(**run):
    return anneal.minimize(bumpy, [(-5, 5)] * 4, max_evals=1500, keep=2, rng=1, **run)


def textbook(**run):
    return anneal.minimize(
        bumpy, [(-5, 5)] * 4, polish=False, replicas=2, max_evals=6000, rng=1, **run
    )


def own_state(**run):
    return anneal.minimize(
        assignment_cost, x0=list(range(12)), move=swap_two, sweeps=5000, replicas=2, rng=1, **run
    )


def ising(**run):
    return anneal.minimize(
        problems.spin_glass((10, 10, 10), rng=0), sweeps=10_000, keep=3, rng=1, **run
    )


def tour(**run):
    points = np.random.default_rng(0).random((100, 2))
    return anneal.minimize(anneal.Tour(points), sweeps=5000, replicas=2, rng=1, **run)


def density(**run):
    return anneal.sample(lambda x: 0.5 * x @ x, x0=[0.0, 1.0], draws=3000, rng=1, **run)


def lattice(**run):
    model = anneal.Ising.lattice((24, 24))
    return anneal.sample(model, temperature=2.5, draws=3000, rng=1, **run)


def tempering(**run):
    model = problems.spin_glass((4, 4), rng=0)
    return anneal.temper(model, temperatures=[1.5, 2.0, 3.0], draws=1500, rng=1, **run)


JOBS = [function, textbook, own_state, ising, tour, density, lattice, tempering]


def outcome(result):
    """All of a result that a seed fixes."""
    if isinstance(result, anneal.Ladder):
        return [outcome(rung) for rung in result], result.swap_rates
    if isinstance(result, anneal.Samples):
        return result.series("energy"), result.nfev, result.acceptance_rate
    return {key: result[key] for key in ("x", "fun", "nfev", "nit", "status", "trace")} | {
        "alternatives": [dict(other) for other in result.alternatives]
    }


def assert_same(result, expected):
    np.testing.assert_equal(outcome(result), outcome(expected))
