"""Files, the command and the adapters: what each way into the library costs."""

import csv
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import anneal
from benchmarks.external_peers import ExternalPeers
from benchmarks.report import Table, main, timed

ROOT = Path(__file__).parents[1]
LONG = 0.5  # seconds; a shorter call is repeated, and its best time counts


def seconds(function, *args, **keywords):
    """The least time of up to five calls."""
    times = []
    while len(times) < 5 and sum(times) < LONG:
        elapsed, result = timed(function, *args, **keywords)
        is_external = getattr(function, "func", None) == ExternalPeers.call_timed
        times.append(result[0] if is_external else elapsed)
    return min(times)


def published_values(data):
    """Each `.opt.tour` is evaluated on its instance, and each derived file is compared with its
    original, coefficient by coefficient."""
    from anneal.files import read_tour

    with open(data / "best_known.csv", encoding="utf-8") as file:
        best = {row["file"]: float(row["best"]) for row in csv.DictReader(file)}
    rows = []
    for path in sorted(data.glob("tsplib/*.opt.tour")):
        name = f"tsplib/{path.name.replace('.opt.tour', '.tsp')}"
        length = anneal.read(data / name).energy(read_tour(path))
        rows.append([path.name, f"{length:,.15g}", f"{best[name]:,.15g}"])
    yield Table("Optimal tours", ["Tour", "Our length", "Published"], rows)

    rows = []
    for derived, original, kind in (
        ("maxcut/G11_derived.mtx", "maxcut/G11.txt", "maxcut"),
        ("qubo/bqp250-1_derived.coo", "qubo/bqp250-1.sparse", None),
    ):
        ours, theirs = (anneal.read(data / name, kind).bonds for name in (derived, original))
        gaps = (abs(a - b) for a, b in zip(ours, theirs, strict=True))
        rows.append([derived, original, max(float(np.max(gap)) for gap in gaps)])
    yield Table("Derived files", ["File", "Original", "Largest difference"], rows)


def reading(data):
    """From a file to a model, beside dimod. dimod reads only COO. For the other formats it gets
    the fastest route that a user can write, which checks nothing: `numpy.loadtxt` and
    `from_numpy_vectors`, or the `csv` module and `add_quadratic_from`."""
    import dimod
    from dimod.serialization import coo

    def dimod_coo(path):
        with open(path) as file:
            return coo.load(file)

    def dimod_rudy(path, vartype):
        i, j, weights = np.loadtxt(path, skiprows=1, unpack=True)
        i, j, loop = i.astype(int) - 1, j.astype(int) - 1, i == j
        linear = np.bincount(i[loop], weights[loop], max(i.max(), j.max()) + 1)
        pairs = i[~loop], j[~loop], weights[~loop]
        return dimod.BQM.from_numpy_vectors(linear, pairs, 0, vartype)

    def dimod_csv(path):
        with open(path, newline="") as file:
            next(rows := csv.reader(file))
            dimod.BQM("BINARY").add_quadratic_from((a, b, float(w)) for a, b, w in rows)

    with tempfile.TemporaryDirectory() as folder:
        cases = [
            (data / "maxcut/G1.txt", None, functools.partial(dimod_rudy, vartype="SPIN")),
            (data / "qubo/gka5f.sparse", None, functools.partial(dimod_rudy, vartype="BINARY")),
            (data / "qubo/bqp250-1_derived.coo", None, dimod_coo),
        ]
        for size, count in ((20, 60), (300_000, 1_000_000)):
            rng = np.random.default_rng(0)
            heads = rng.integers(size, size=count)
            tails = (heads + rng.integers(1, size, size=count)) % size
            terms = np.c_[heads + 1, tails + 1, rng.integers(-99, 100, size=count)].tolist()
            for suffix, head, row, kind, peer in (
                ("txt", f"{size} {count}", "{} {} {}", None, cases[0][2]),
                ("coo", "# vartype=SPIN", "{} {} {}", None, dimod_coo),
                ("csv", "from,to,weight", "n{},n{},{}", "qubo", dimod_csv),
            ):
                path = Path(folder, f"{count}-terms.{suffix}")
                path.write_text("\n".join([head, *(row.format(*term) for term in terms), ""]))
                cases.append((path, kind, peer))
        rows = []
        for path, kind, peer in cases:
            ours, theirs = seconds(anneal.read, path, kind), seconds(peer, path)
            rows.append([path.name, 1e3 * ours, 1e3 * theirs, theirs / ours])
    yield Table("Reading and building", ["File", "Ours, ms", "dimod, ms", "Times faster"], rows)


def interfaces(data):
    """Each interface on a tiny and a large input, after one call that is not timed. Both sides get
    the same number of calls, sweeps or draws; how good the answers are is measured elsewhere.
    With `jac`, we ask for the gradient at most calls, and `dual_annealing` only while it descends.
    simanneal is given our temperatures."""
    from benchmarks.interface_jobs import GROUPS

    rows = []
    with warnings.catch_warnings(action="ignore"):
        for job, size, ours, peer, theirs in itertools.chain(*(group() for group in GROUPS)):
            for warming in filter(None, (ours, theirs)):
                warming()
            mine, other = seconds(ours), theirs and seconds(theirs)
            against = [peer, 1e3 * other, other / mine] if theirs else ["", "", ""]
            rows.append([job, size, 1e3 * mine, *against])
    columns = ["Interface", "Input", "Ours, ms", "Peer", "Peer, ms", "Times faster"]
    yield Table("Time for one call", columns, rows)


def commands(data):
    """Whole processes: the first run, with an empty Numba cache, and then the second. The work is
    kept small, so that the times are those of starting and compiling. The difference between the
    two is the time to compile."""
    lines = [
        "--help",
        "solve examples/graph.txt --sweeps 10",
        f"solve {data}/qubo/be200.8.1.sparse --sweeps 10",
        f"solve {data}/tsplib/berlin52.tsp --sweeps 10",
        "solve problems:rastrigin(10) --max-evals 200",
        "sample problems:sphere(2) --draws 100 --warmup 100",
        "sample --lattice 32x32 -T 2.3 --draws 100",
    ]
    rows = []
    for line in lines:
        with tempfile.TemporaryDirectory() as cache:
            times = [_process(cache, "-m", "anneal", *line.split()) for _ in range(2)]
        rows.append([f"`anneal {line.replace(f'{data}/', '')}`", *times])
    gradient = "anneal.sample(lambda x: x @ x, x0=[0, 1], jac=lambda x: 2 * x, draws=100)"
    with tempfile.TemporaryDirectory() as cache:
        times = [_process(cache, "-c", f"import anneal; {gradient}") for _ in range(2)]
    rows.append([f"`{gradient}`", *times])
    imports = "import numba, scipy.optimize"
    rows.append([f"`{imports}`", "", _process("", "-c", imports)])
    yield Table("Starting the command", ["Command", "First run, s", "Second run, s"], rows)


def _process(cache, *words):
    options = {"cwd": ROOT, "env": os.environ | {"NUMBA_CACHE_DIR": cache}, "capture_output": True}
    return timed(subprocess.run, [sys.executable, *words], check=True, **options)[0]


BENCHMARKS = [published_values, reading, interfaces, commands]

if __name__ == "__main__":
    main(BENCHMARKS)
