"""Lattices against mcising, disks against HOOMD-blue, and every model against its reference."""

import csv
import itertools
import json
import math
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy import special

import anneal
import problems
from anneal.sampling import UnreliableWarning
from anneal.sampling.estimate import mean_of
from benchmarks.external_peers import ExternalPeers, run_mcising
from benchmarks.report import Table, main, timed

CRITICAL = 2 / math.log(1 + math.sqrt(2))
HOOMD = "ANNEAL_HOOMD_PYTHON"
DISK_STEPS = {1000: (0.135, 0.157), 10_000: (0.138, 0.167), 100_000: (0.144, 0.174)}  # ours, theirs


def lattice_updates(data):
    """Metropolis sweeps of a square lattice at the critical point, measuring after every one.

    Ours is a whole call of `anneal.sample` with four chains, set-up and statistics included, and
    mcising's is `production_sweeps`. Both use one core, and the best of three runs counts.
    """
    rows = []
    for side in 16, 64, 65, 100, 256, 1024:
        model, sweeps = anneal.Ising.lattice((side, side)), max(2 * 10**7 // side**2, 1)
        keywords = {"move": "metropolis", "draws": 10**9 // (side**2 + 8000), "warmup": 0}
        ours = min(_per_step(model, temperature=CRITICAL, **keywords)[0] for _ in range(3))
        peer = min(time_mcising(side, "metropolis", sweeps)[0] for _ in range(3)) / (
            sweeps * side**2
        )
        rows.append([side, ours * 1e9, peer * 1e9, peer / ours])
    yield Table("Metropolis updates, ns", ["L", "anneal", "mcising", "times as fast"], rows)


def lattice_samples(data):
    """Effective samples a second at the critical point: our default against mcising's Wolff.

    Our time includes the warm-up, and mcising's does not. The same estimator judges both.
    """
    rows = []
    for side, clusters in (64, 60_000), (100, 40_000), (256, 12_000):
        model = anneal.Ising.lattice((side, side))
        seconds, samples = _sample(model, temperature=CRITICAL, draws=3 * 10**8 // side**2)
        ours = [samples.mean(name).ess / seconds for name in ("energy", "abs_magnetization")]
        seconds, measured = time_mcising(side, "wolff", clusters)
        series = measured["energies"], abs(measured["magnetizations"])
        peer = [mean_of(values[None]).ess / seconds for values in series]
        rows.append(
            [side, ours[0], peer[0], ours[0] / peer[0], ours[1], peer[1], ours[1] / peer[1]]
        )
    columns = ["L", "E: anneal", "mcising", "ratio", "abs(m): anneal", "mcising", "ratio"]
    yield Table("Effective samples a second", columns, rows)


def lattice_memory(data):
    """The peak resident memory of a new process that samples four chains of 4096 × 4096 spins."""
    script = (
        "import anneal, sys; "
        "anneal.sample(anneal.Ising.lattice((4096, 4096)), temperature=2.269, warmup=0, draws=10, "
        "move=sys.argv[1] or None); "
        "print(next(s for s in open('/proc/self/status') if 'VmHWM' in s).split()[1])"
    )
    rows = []
    for move in "", "metropolis":
        output = _output(sys.executable, "-W", "ignore", "-c", script, move)
        rows.append([move or "default", int(output) * 1024 // 10**6])
    yield Table("A 4096 × 4096 lattice", ["move", "MB"], rows)


def disk_moves(data):
    """Hard disks at a packing fraction of 0.65, on one core, with about 40% of moves accepted.

    Both start from the same state. Ours is a whole call of `anneal.sample`, and HOOMD-blue's is
    `Simulation.run`. HOOMD-blue is not on PyPI: name its interpreter in ANNEAL_HOOMD_PYTHON.
    """
    rows = []
    for n, (step, hoomd_step) in DISK_STEPS.items():
        disks = problems.HardDisks(n, 0.65, step)
        keywords = {"chains": 1, "warmup": 0, "draws": 1, "keep_draws": True}
        start = _sample(disks, thin=100, **keywords)[1].draws[0, 0]
        ours, samples = _per_step(disks, x0=start, thin=6 * 10**7 // n, **keywords)
        row = [f"{n:,}", ours * 1e9, samples.acceptance_rate]
        if HOOMD in os.environ:
            peer, acceptance = _hoomd(disks, start, hoomd_step, sweeps=4 * 10**6 // n)
            rows.append([*row, peer * 1e9, acceptance, peer / ours])
        else:
            rows.append([*row, f"not run: {HOOMD} is not set", "", ""])
    columns = ["disks", "anneal", "accepted", "HOOMD-blue", "accepted", "times as fast"]
    yield Table("Moves of hard disks, ns", columns, rows)


def ising_accuracy(data):
    """Square lattices of side 4 to 64 at T = 2, T_c and 3, against Kaufman's solution.

    Each cell is the largest deviation of the energy or the heat capacity, in standard errors, on
    default settings.
    """
    rows, sides = [], (4, 8, 16, 32, 64)
    for move, striped in itertools.product(
        [None, "metropolis", "heat_bath", "wolff", "random_site"], [False, True]
    ):
        worst = [
            max(
                _kaufman_sigmas(side, temperature, move, striped)
                for temperature in (2, CRITICAL, 3)
            )
            for side in sides
        ]
        rows.append([move or "default", "stripes" if striped else "default", *worst])
    yield Table("The worst deviation", ["move", "start", *(f"L = {L}" for L in sides)], rows)


def disk_pressure(data):
    """Z = PA/NT of 224 disks on default settings, against event-chain runs and the 1953 table."""
    rows = []
    for row in _rows(data, "hard_disks_1953.csv"):
        if row["nu"] >= 5.5:
            z = _sample(problems.HardDisks(224, row["packing_fraction"]))[1].mean(
                "compressibility_factor"
            )
            known = 1 + row["Zm1_N224_computed"]
            found = [*_beside(z, known, row["se"]), f"{z.value / known - 1:+.2%}"]
            rows.append([row["nu"], *found, f"{1 + row['Zm1_1953_table']:.4g}"])
    yield Table("Hard disks", ["ν", "Z", "reference", "errors off", "off", "1953"], rows)


def fluids_and_fields(data):
    """The Lennard-Jones fluid against NIST's rows that were simulated again; closed forms.

    Where NIST's table gives no error, that of the second simulation stands in.
    """
    rows = []
    for row in _rows(data, "lennard_jones_nist.csv"):
        if "computed_U" in row:
            fluid = problems.LennardJonesFluid(500, row["rho"])
            _, samples = _sample(fluid, temperature=row["T"], draws=1000, thin=6)
            energy, name = samples.estimate(lambda e: e / 500, "energy"), "T = {T}, ρ = {rho}"
            for label, found, known, error in [
                ("U/N", energy, row["U_per_N"], row.get("U_se", row["computed_U_se"])),
                ("p", samples.mean("pressure"), row["p"], row.get("p_se", row["computed_p_se"])),
            ]:
                rows.append([f"fluid, {name.format(**row)}", label, *_beside(found, known, error)])
    for row in _rows(data, "harmonic_path_integral.csv"):
        oscillator = problems.HarmonicOscillator(row["N"], row["a"], row["mass"], row["omega"])
        x2 = _sample(oscillator, thin=round(2 / row["a"]))[1].mean("x2")
        rows.append(["oscillator, N = {N:g}, a = {a}".format(**row), "x²", *_beside(x2, row["x2"])])
    for beta in 0.5, 1, 2, 4:
        plaquette = _sample(problems.U1Gauge(16, beta))[1].mean("plaquette")
        known = special.i1(beta) / special.i0(beta)
        rows.append([f"U(1), 16 × 16, β = {beta}", "plaquette", *_beside(plaquette, known)])
    yield Table("Fluids and fields", ["model", "mean", "sampled", "reference", "errors off"], rows)


def _sample(problem, **keywords):
    """The seconds and the result of a call, after a tiny one that compiles."""
    with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
        anneal.sample(problem, **keywords | {"warmup": 0, "draws": 1, "thin": 1})
        return timed(anneal.sample, problem, rng=0, **keywords)


def _per_step(problem, **keywords):
    seconds, samples = _sample(problem, **keywords)
    return seconds / samples.nfev, samples


def time_mcising(side, algorithm, draws):
    return ExternalPeers.call_timed(run_mcising, side, algorithm, draws)[1]


def _hoomd(disks, state, step, sweeps):
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "centres.npy"), state.positions)
        script = Path(__file__).with_name("hoomd_disks.py")
        return json.loads(
            _output(os.environ[HOOMD], "-I", script, path, disks.diameter, step, sweeps)
        )


def _output(*command):
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout


def _kaufman_sigmas(side, temperature, move, striped):
    x0 = np.tile([1, -1], (side, side // 2)) if striped else None
    model, exact = anneal.Ising.lattice((side, side)), problems.kaufman(side, temperature)
    _, samples = _sample(model, temperature=temperature, move=move, x0=x0)
    with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
        pairs = (samples.mean(), exact.energy), (samples.heat_capacity(), exact.heat_capacity)
    return max(abs(found.value - known) / found.error for found, known in pairs)


def _beside(estimate, known, error=0.0):
    sigmas = (estimate.value - known) / math.hypot(estimate.error, error)
    return str(estimate), f"{known:.6g}", f"{sigmas:+.1f}"


def _rows(data, name):
    with (data / "physics" / name).open(encoding="utf-8") as file:
        return [{key: float(x) for key, x in row.items() if x} for row in csv.DictReader(file)]


BENCHMARKS = [
    lattice_updates,
    lattice_samples,
    lattice_memory,
    disk_moves,
    ising_accuracy,
    disk_pressure,
    fluids_and_fields,
]

if __name__ == "__main__":
    main(BENCHMARKS)
