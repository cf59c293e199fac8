"""The command, as a user types it."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import anneal
from anneal.command import main
from anneal.files import read_tour

ROOT = Path(__file__).parents[2]
MODEL = """
import itertools, sys, time
import numpy as np

BOX = {"a": (-5, 5), "b": (-5, 5)}
ABOVE = {"type": "ineq", "fun": lambda x: x[0] - 2}
calls = itertools.count()

def bowl(x, centre=1.0):
    return ((x - centre) ** 2).sum()

def chatty(x):
    print("called")
    return bowl(x)

def log_density(x):
    return -bowl(x) / 2

def fragile(x):
    return bowl(x) + 0 // (next(calls) < 50)

def slow(x):
    if next(calls) == 20:
        print("running", flush=True)
    time.sleep(0.01)
    return bowl(x)

def disorder(order):
    return sum(abs(place - item) for place, item in enumerate(order))

def swap(order, rng):
    i, j = rng.integers(len(order), size=2)
    order = list(order)
    order[i], order[j] = order[j], order[i]
    return order
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of small files, and returns its status, output and errors."""
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "ring.txt").write_text("5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n")
    (tmp_path / "q.csv").write_text("from;to;weight\na;a;-1,5\nb;b;-1\na;b;4\n")
    (tmp_path / "places.csv").write_text("name,x,y\na,0,0\nb,1,1\nc,0,1\n$d^$,1,0\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as exit:
            status = exit.code
        output, errors = capsys.readouterr()
        return status, output, errors.replace(COMPILING, "")

    yield run
    sys.modules.pop("model", None)
    plt.close("all")


COMPILING = "anneal: compiling for this machine; later runs start at once.\n"


def as_json(run, line):
    status, output, errors = run(f"{line} --json --seed 0")
    assert status == 0, errors
    return json.loads(output)


def test_solve_prints_the_cut(run):
    status, output, _ = run("solve ring.txt")
    assert (status, output.split()[:2]) == (0, ["cut", "4"])
    result = as_json(run, "solve ring.txt --sweeps 1e2 --keep 2")
    assert (result["value"], result["fun"], len(result["alternatives"])) == (4, -4, 2)
    assert anneal.read("ring.txt").energy(result["x"]) == -4


def test_a_labelled_qubo_from_a_spreadsheet_to_a_spreadsheet(run):
    run("solve q.csv --kind qubo -o best.csv --save run.zip --plot run.png")
    assert Path("best.csv").read_text().split() == ["variable,value", "a,1", "b,0"]
    assert anneal.load("run.zip").fun == -1.5
    assert plt.imread("run.png").std() > 0
    assert as_json(run, "solve q.csv --kind qubo --maximize")["value"] == 1.5


def test_a_tour_is_written_and_drawn(run):
    _, output, _ = run("solve places.csv --kind tour -o best.tour --plot map.png")
    assert output.split()[:2] == ["length", "4"]
    assert anneal.read("places.csv", "tour").energy(read_tour("best.tour")) == 4
    assert plt.imread("map.png").std() > 0


@pytest.mark.parametrize(
    ("flags", "x"),
    [
        ("model.py:bowl --bounds -5:5 -5,0", [1, 0]),
        ("model:chatty --bounds -5:5x3", [1, 1, 1]),
        ("model.py:bowl --bounds a=2: b=:5 --x0 3 -1e0", [2, 1]),
        ("model.py:bowl --bounds BOX --constraints ABOVE", [2, 1]),
        ("model.py:bowl --bounds '[(-5, 5)] * 2' --args 1.4 --integrality 0 1", [1.4, 1]),
        ("model.py:disorder --x0 [2,0,1] --move swap --schedule 'Linear(1, 0)'", [0, 1, 2]),
        ("'problems:rosenbrock(2)'", [1, 1]),
    ],
)
def test_python_subjects(run, flags, x):
    assert as_json(run, f"solve {flags} --max-evals 600")["x"] == pytest.approx(x, abs=1e-3)


def test_a_file_that_cannot_be_imported_by_name_still_runs(run):
    for name in ("my model.py", "json.py"):
        Path("other").mkdir(exist_ok=True)
        Path("other", name).write_text(MODEL)
        assert as_json(run, f"solve 'other/{name}:bowl' --bounds 2:3 --max-evals 50")["x"] == [2]


def test_a_checkpoint_returns_the_finished_run(run):
    line = "solve model.py:bowl --bounds -5:5x2 --max-evals 30 --checkpoint run.ckpt --json"
    assert run(line)[:2] == run(line)[:2] != run(line.replace("run.ckpt", "other.ckpt"))[:2]


def test_sample_gives_means_with_errors(run):
    found = as_json(run, "sample model.py:log_density --log-density --x0 0 --draws 1000")
    mean = found["means"]["x[0]"]
    assert abs(mean["value"] - 1) < 4 * mean["error"] < 0.3
    energy = as_json(run, "sample --lattice 8x8 -T 0.5 --coupling 2 --open --draws 50")["means"]
    assert energy["energy"]["value"] == -2 * 112


def test_scan_writes_a_row_for_each_size_and_temperature(run):
    found = as_json(run, "scan --lattice 4x4 8x8 -T 2:2.6:3 --draws 3000 -o scan.csv")
    assert [(row["problem"], row["temperature"]) for row in found["rows"]] == [
        (size, temperature) for size in ("4x4", "8x8") for temperature in (2, 2.3, 2.6)
    ]
    assert found["crossings"][0]["value"] == pytest.approx(0.44, abs=0.03)
    assert len(Path("scan.csv").read_text().splitlines()) == 7


def test_compare_has_a_row_for_each_solver(run):
    line = "compare model.py:bowl --bounds -5:5 --max-evals 60 --repeats 2 --peers direct"
    rows = as_json(run, line)["rows"]
    assert [(row["solver"], row["nfev"]) for row in rows] == [("anneal", 60), ("direct", 60)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve", "Name a subject"),
        ("solve none.txt", "none.txt: No such file"),
        ("solve q.csv", "--kind"),
        ("solve ring.txt --sweeps 0", "sweeps must be"),
        ("solve ring.txt --sweps 9", "unrecognized arguments: --sweps"),
        ("solve ring.txt --target 4", "Write -4"),
        ("solve ring.txt --field 1", "--field does not apply"),
        ("solve ring.txt --lattice 4x4", "not both"),
        ("solve ring.txt -o best.xls", "must end in"),
        ("solve ring.txt -o none/best.csv", "cannot be written"),
        ("solve q.csv --kind qubo -o q.csv", "would overwrite"),
        ("solve model.py:bowl", "On the command line: --bounds, --x0."),
        ("solve model.py", "file.py:name"),
        ("solve none:f", "no module none"),
        ("solve model.py:bowel --bounds 0:1", "defines no bowel"),
        ("solve model.py:bowl --bounds -5 5", "--bounds takes a range"),
        ("solve model.py:bowl --bounds 0:1 --maximize", "--maximize does not apply"),
        ("sample --lattice 4x4 -T -1", "above zero"),
        ("scan --lattice 4x4 -T 1:2:1e9", "needs a count"),
        ("watch ring.txt", "a lattice or disks"),
    ],
)
def test_an_error_is_one_line(run, line, message):
    status, output, errors = run(line)
    assert (bool(status), output, errors.count("\n")) == (True, "", 1)
    assert errors.startswith("anneal: error: ")
    assert message in errors


def test_an_exception_leaves_the_best_so_far_and_names_the_users_line(run):
    status, output, errors = run("solve model.py:fragile --bounds -5:5x2 -o best.json")
    assert (status, "best so far" in output) == (1, True)
    assert json.loads(Path("best.json").read_text())["fun"] < 1
    assert "model.py, line 20: ZeroDivisionError" in errors


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_prints_the_best_so_far(run, tmp_path):
    line = [
        sys.executable,
        "-m",
        "anneal",
        "solve",
        f"{tmp_path}/model.py:slow",
        "--bounds",
        "0:5x9",
    ]
    with subprocess.Popen(
        line,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        output = process.stdout.read()
    assert (process.returncode, output.split()[0]) == (130, "minimum")


def test_help_loads_no_numerical_library():
    script = "import sys, anneal.command as c; c.parser(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


@pytest.mark.parametrize(
    "line",
    [
        "solve model.py:bowl --bounds 0:1 --save model.py",
        "solve model.py:bowl --bounds 0:1 --checkpoint link.py",
        "sample model.py:bowl --bounds 0:1 --save link.py",
        "solve ring.txt --output link.txt",
    ],
)
def test_output_that_is_an_input_is_rejected(run, tmp_path, line):
    (tmp_path / "link.py").hardlink_to(tmp_path / "model.py")
    (tmp_path / "link.txt").hardlink_to(tmp_path / "ring.txt")
    contents = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = run(line)
    assert status == 1
    assert "overwrite" in errors
    assert {path: path.read_bytes() for path in contents} == contents


def test_output_says_what_was_read(run):
    status, output, _ = run("solve places.csv --kind tour --columns name y x --metric great_circle")
    assert status == 0
    assert all(word in output.splitlines()[-1] for word in ("4 cities", "y, x", "great_circle"))
