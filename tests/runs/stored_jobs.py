"""The calls behind the files in ``stored/``. Their code and data are part of those files' identity.

``python -m tests.runs.stored_jobs DIRECTORY`` writes the files that a directory lacks.
"""

import contextlib
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import LinearConstraint

import anneal
import problems

RING = anneal.Ising({(i, (i + 1) % 40): 1.0 for i in range(40)})
POINTS = [(i * 7 % 12, i * i % 11) for i in range(12)]
TRIANGLE = anneal.MaxCut({("a", "b"): 1, ("b", "c"): 2, ("a", "c"): 4})
ANTIFERROMAGNET = anneal.Ising.lattice((8, 8), coupling=-1)
LARGE_TERM = anneal.Qubo([[-1, 1e18, 0], [0, -2, 0], [0, 0, -4]])
SETTINGS = {"centre": 1.0, "limit": 1.0, "calls_until_error": None}


def compute_distance(x):
    if SETTINGS["calls_until_error"] is not None:
        SETTINGS["calls_until_error"] -= 1
        if SETTINGS["calls_until_error"] == 0:
            raise InterruptedError
    return float(np.sum((x - SETTINGS["centre"]) ** 2))


def compute_gradient(x):
    return 2 * (x - SETTINGS["centre"])


def compute_margin(x):
    return SETTINGS["limit"] - x.sum()


def count_inversions(order):
    return sum(a > b for index, a in enumerate(order) for b in order[index:])


def swap_neighbors(order, rng):
    index = rng.integers(len(order) - 1)
    return [*order[:index], order[index + 1], order[index], *order[index + 2 :]]


BOX = [(-4, 5)] * 2
CALLS = {
    "search": partial(anneal.minimize, problems.rosenbrock(2), max_evals=200),
    "textbook": partial(anneal.minimize, problems.sphere(2), polish=False, max_evals=2000),
    "sparse": partial(anneal.minimize, RING, sweeps=200),
    "dense": partial(anneal.minimize, anneal.Qubo([[-1, 3], [0, -2]]), sweeps=200),
    "tour": partial(anneal.minimize, anneal.Tour(POINTS), sweeps=500),
    "own": partial(anneal.minimize, sum, x0=[1] * 8, move=anneal.moves.Flip(), sweeps=500),
    "density": partial(anneal.sample, problems.sphere(2), draws=200, chains=2),
    "lattice": partial(anneal.sample, anneal.Ising.lattice((8, 8)), temperature=3, draws=200),
    "ladder": partial(anneal.temper, RING, temperatures=[2, 3], draws=200),
    "population": partial(anneal.minimize, problems.rastrigin(6), max_evals=3000, keep=2),
    "linear_constraint": partial(
        anneal.minimize,
        problems.sphere(2),
        x0=[3.0, 1.0],
        constraints=LinearConstraint([1, 1], 2, 2),
        integrality=[True, False],
        max_evals=400,
    ),
    "custom_constraint": partial(
        anneal.minimize,
        compute_distance,
        BOX,
        constraints={"type": "ineq", "fun": compute_margin},
        max_evals=400,
    ),
    "custom_move": partial(
        anneal.minimize, count_inversions, x0=[4, 2, 5, 1, 3], move=swap_neighbors, sweeps=2000
    ),
    "large_term": partial(anneal.minimize, LARGE_TERM, sweeps=200),
    "wolff_minimize": partial(anneal.minimize, RING, move="wolff", sweeps=200),
    "wolff_sample": partial(anneal.sample, RING, move="wolff", temperature=2, draws=400),
    "spin_sample": partial(anneal.sample, TRIANGLE, temperature=2, draws=2000),
    "antiferromagnet": partial(anneal.sample, ANTIFERROMAGNET, temperature=3, draws=2000),
    "tour_sample": partial(anneal.sample, anneal.Tour(POINTS), temperature=3, draws=2000),
    "disks": partial(anneal.sample, problems.HardDisks(n=16, packing_fraction=0.3), draws=2000),
    "density_ladder": partial(
        anneal.temper, problems.sphere(1), temperatures=[1, 2], draws=2000, chains=2
    ),
    "search_mid_stage": partial(anneal.minimize, compute_distance, BOX, max_evals=400),
    "warmup": partial(anneal.sample, compute_distance, BOX, jac=compute_gradient, draws=500),
}
CALLS_UNTIL_ERROR = {"search_mid_stage": 230}
LAST_PROGRESS = {"warmup": 0.2}
SAVED = {
    **{name: CALLS[name] for name in ("sparse", "density", "ladder", "custom_constraint")},
    "scan": partial(anneal.scan, [RING], [2, 3]),
    "labelled_tour": partial(
        anneal.minimize, anneal.Tour(POINTS[:5], labels="abcde"), keep=2, sweeps=100
    ),
    "labelled_spins": partial(anneal.sample, TRIANGLE, draws=100, chains=4, keep_draws=True),
    "crossing": partial(
        anneal.scan, [anneal.Ising.lattice((n, n)) for n in (8, 16)], np.linspace(2.15, 2.4, 5)
    ),
    "disconnected_ladder": partial(anneal.temper, RING, temperatures=[0.3, 50], draws=100),
    "bytearray_state": partial(
        anneal.minimize,
        sum,
        x0=bytearray([1, 1]),
        move=lambda state, rng: bytearray(rng.integers(2, size=2).tolist()),
        max_evals=100,
    ),
}


def write_checkpoint(name, path):
    SETTINGS["calls_until_error"] = CALLS_UNTIL_ERROR.get(name)
    last_progress = 2 if name in CALLS_UNTIL_ERROR else LAST_PROGRESS.get(name, 0.4)
    with contextlib.suppress(InterruptedError):
        CALLS[name](
            rng=0,
            checkpoint=path,
            callback=lambda intermediate_result: intermediate_result.progress > last_progress,
        )
    SETTINGS["calls_until_error"] = None


def write_missing_files(directory):
    directory.mkdir(exist_ok=True)
    for name in CALLS:
        if not (path := directory / f"{name}.checkpoint").exists():
            write_checkpoint(name, path)
    for name, call in SAVED.items():
        if not (path := directory / f"{name}.saved").exists():
            call(rng=0).save(path)


if __name__ == "__main__":
    from tests.runs import stored_jobs  # so that the functions have the module that tests see

    with warnings.catch_warnings(action="ignore"):
        stored_jobs.write_missing_files(Path(sys.argv[1]))
