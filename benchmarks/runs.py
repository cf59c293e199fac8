"""Start-up, workers, checkpoints, interruptions and memory."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from unittest import mock

import numpy as np
from scipy.optimize import differential_evolution

import anneal
from anneal.core.checkpoint import FileKeeper
from benchmarks.report import Table, main, timed

BOX = [(-5.12, 5.12)] * 10
CENTRE = np.linspace(-2, 3, 10)


def rastrigin(x):
    z = x - CENTRE
    return float(np.sum(z * z + 10 - 10 * np.cos(2 * np.pi * z)))


def busy(function, seconds):
    """`function`, made to take that much CPU time a call."""

    def costly(x):
        end = time.process_time() + seconds
        while time.process_time() < end:
            pass
        return function(x)

    return costly


def gaussian(x):
    return 0.5 * x @ x


def swap_two(order, rng):
    order, i, j = order.copy(), rng.integers(10), rng.integers(10)
    order[i], order[j] = order[j], order[i]
    return order


FLOOR = """
import numba, scipy.optimize
@numba.njit(cache=True)
def one(): return 1
one()
"""
FIRST_JOBS = {
    "Max-Cut": "anneal.minimize(anneal.read(sys.argv[1] + '/maxcut/G1.txt'), sweeps=1)",
    "Function": "anneal.minimize(lambda x: x @ x, [(-1, 2)] * 5, max_evals=500)",
    "Density": "anneal.sample(lambda x: x @ x, x0=[0.0, 0.0], draws=100)",
    "Lattice": "anneal.sample(anneal.Ising.lattice((32, 32)), temperature=2.3, draws=100)",
    "Tour": "anneal.minimize(anneal.read(sys.argv[1] + '/tsplib/berlin52.tsp'), sweeps=10)",
}


def start_up(data):
    """A new process runs a very short job: once with an empty cache, then the median of five.

    The floor is a process that imports Numba and `scipy.optimize` and makes one cached call.
    """

    def seconds(code):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "job.py")
            script.write_text(code)
            command = [sys.executable, "-W", "ignore", script, data]
            env = os.environ | {"NUMBA_CACHE_DIR": folder}
            first, *later = (
                timed(subprocess.run, command, env=env, check=True, capture_output=True)[0]
                for _ in range(6)
            )
        return first, median(later)

    _, floor = seconds(FLOOR)
    times = {name: seconds(f"import sys, anneal\n{job}") for name, job in FIRST_JOBS.items()}
    yield Table(
        f"Start-up (the floor is {floor:.2f} s)",
        ["Job", "First run, s", "Later runs, s", "Later runs over the floor"],
        [[name, first, later, later / floor] for name, (first, later) in times.items()],
    )


def two_workers(data):
    """The same seeded call with `workers=1` and `workers=2`, the start of processes included."""
    graph, lattice = anneal.read(data / "maxcut/G22.txt"), anneal.Ising.lattice((256, 256))
    density, objective = busy(gaussian, 1e-3), busy(rastrigin, 1e-2)
    calls = {
        "Max-Cut G22": lambda **run: anneal.minimize(graph, sweeps=5000, **run),
        "Chains, 256×256 lattice": lambda **run: anneal.sample(lattice, temperature=2.3, **run),
        "Chains, 1 ms a call": lambda **run: anneal.sample(density, x0=np.zeros(3), **run),
        "The same, 4,000 draws": lambda **run: anneal.sample(
            density, x0=np.zeros(3), warmup=1000, draws=4000, **run
        ),
        "10-D search, 10 ms a call": lambda **run: anneal.minimize(
            objective, BOX, max_evals=2000, **run
        ),
    }
    anneal.minimize(graph, sweeps=1)
    anneal.minimize(rastrigin, BOX, max_evals=2000)
    anneal.sample(gaussian, x0=np.zeros(3))
    anneal.sample(lattice, temperature=2.3, draws=1000)
    rows = []
    for name, call in calls.items():
        one, two = (timed(call, rng=0, workers=workers)[0] for workers in (1, 2))
        rows.append([name, one, two, one / two])
    yield Table("Two workers", ["Job", "One, s", "Two, s", "Speed-up"], rows)


def many_workers(_):
    """A shifted 10-D Rastrigin function that sleeps 2 ms a call, on a pool of threads.

    Both solvers run to a value of 0.01, the median of three seeds. `differential_evolution` runs
    once, with deferred updating and no other way to stop; at 1 and 8 workers it would take
    minutes, so its time there is the least that its calls could take.
    """
    nap, target = 0.002, 0.01

    def sleepy(x):
        time.sleep(nap)
        return rastrigin(x)

    def ours(workers):
        runs = [
            timed(anneal.minimize, sleepy, BOX, target=target, workers=workers, rng=seed)
            for seed in range(3)
        ]
        return median(seconds if run.fun <= target else np.inf for seconds, run in runs)

    anneal.minimize(rastrigin, BOX, max_evals=2000)
    with ThreadPoolExecutor(32) as pool:
        seconds, peer = timed(
            differential_evolution,
            sleepy,
            BOX,
            workers=pool.map,
            updating="deferred",
            callback=lambda intermediate_result: intermediate_result.fun <= target,
            maxiter=10_000,
            tol=0,
            polish=False,
            rng=0,
        )
    rows, alone = [], ours(1)
    for count in (1, 8, 32):
        with ThreadPoolExecutor(count) as pool:
            taken = alone if count == 1 else ours(pool)
        theirs = seconds if count == 32 else f"≥ {peer.nfev * nap / count:.0f}"
        rows.append([count, taken, alone / taken, theirs])
    columns = ["Workers", "anneal, s", "Speed-up", "differential_evolution, s"]
    yield Table("An objective that sleeps", columns, rows)


def checkpoints(data):
    """The share of a run of 6 s that it waits for its checkpoint, on default settings.

    Writes between the first and the last are made by a thread, here on the second core.
    """
    graph, lattice = anneal.read(data / "maxcut/G55.txt"), anneal.Ising.lattice((64, 64))
    calls = {
        "Max-Cut G55": lambda **run: anneal.minimize(graph, **run),
        "10-D search": lambda **run: anneal.minimize(rastrigin, BOX, **run),
        "Own state": lambda **run: anneal.minimize(
            rastrigin, x0=CENTRE[::-1], move=swap_two, **run
        ),
        "Lattice": lambda **run: anneal.sample(lattice, temperature=2.3, **run),
    }
    rows = []
    for name, call in calls.items():
        call(time_limit=0.2)
        with tempfile.TemporaryDirectory() as folder, _keeping_time() as spent:
            seconds, _ = timed(call, time_limit=6, checkpoint=Path(folder, "run"))
            size = Path(folder, "run").stat().st_size
        rows.append([name, f"{sum(spent) / seconds:.2%}", size / 1e6])
    yield Table("Checkpoints", ["Job", "Share of the run", "File, MB"], rows)


@contextlib.contextmanager
def _keeping_time():
    """Time the checkpoint itself, since two whole runs differ by more than it costs."""
    spent = []

    def clocked(method):
        def call(*args):
            seconds, result = timed(method, *args)
            spent.append(seconds)
            return result

        return call

    names = ("__init__", "open", "offer", "close")
    with mock.patch.multiple(FileKeeper, **{n: clocked(getattr(FileKeeper, n)) for n in names}):
        yield spent


def interruptions(data):
    """The seconds from a Ctrl-C, or from an exception in the objective, until the caller has the
    error with its partial result. Each strikes 3 s into a run; workers are shut down by then."""
    graph, lattice = anneal.read(data / "maxcut/G55.txt"), anneal.Ising.lattice((1024, 1024))
    tour = anneal.Tour(np.random.default_rng(0).random((10_000, 2)))
    calls = {
        "Max-Cut G55": lambda f, **run: anneal.minimize(graph, sweeps=10**8, **run),
        "Tour of 10,000": lambda f, **run: anneal.minimize(tour, sweeps=10**7, replicas=2, **run),
        "1024×1024 lattice": lambda f, **run: anneal.sample(
            lattice, temperature=2.3, draws=10**5, **run
        ),
        "Search, 10 ms a call": lambda f, **run: anneal.minimize(f, BOX, max_evals=10**6, **run),
        "Chains, 10 ms a call": lambda f, **run: anneal.sample(f, BOX, **run),
    }

    def delay(call, workers, error):
        due = time.time() + 3

        def objective(x):
            if error is RuntimeError and time.time() > due:
                raise error
            return busy(rastrigin, 1e-2)(x)

        if error is KeyboardInterrupt:
            threading.Timer(3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            call(objective, workers=workers, rng=0)
        except error as caught:
            return time.time() - due if hasattr(caught, "partial_result") else np.inf

    signal.signal(signal.SIGINT, signal.default_int_handler)
    rows = []
    for name, call in calls.items():
        with warnings.catch_warnings(action="ignore"):
            call(rastrigin, time_limit=0.1)
        row = [delay(call, workers, KeyboardInterrupt) for workers in (1, 2)]
        row += [delay(call, workers, RuntimeError) if "ms" in name else "" for workers in (1, 2)]
        rows.append([name, *row])
    columns = ["Job", "Ctrl-C, one worker", "two", "Exception, one worker", "two"]
    yield Table("Time to stop, s", columns, rows)


def memory(data):
    """The peak of Python's and NumPy's allocations in a run, and in one ten times as long.

    The search holds its present population, which doubles seven times and then starts small again.
    """
    graph = anneal.read(data / "maxcut/G11.txt")
    calls = {
        "Max-Cut G11": lambda n: anneal.minimize(graph, sweeps=2000 * n, rng=0),
        "10-D search": lambda n: anneal.minimize(rastrigin, BOX, max_evals=20_000 * n, rng=0),
        "Own state": lambda n: anneal.minimize(
            rastrigin, x0=CENTRE[::-1], move=swap_two, sweeps=10_000 * n, rng=0
        ),
    }

    def peak(call, length):
        tracemalloc.start()
        call(length)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / 1e6

    rows = []
    for name, call in calls.items():
        call(1)
        rows.append([name, peak(call, 1), peak(call, 10)])
    yield Table("Memory", ["Job", "Usual run, MB", "Ten times as long, MB"], rows)


BENCHMARKS = [start_up, two_workers, many_workers, checkpoints, interruptions, memory]

if __name__ == "__main__":
    main(BENCHMARKS)
