"""Other processes, damaged caches and exceptions cost neither work nor a clear message."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import anneal

ROOT = Path(__file__).parents[2]
BOX = [(-1, 1)] * 2


def run_python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )


def test_concurrent_saves_leave_one_complete_file(tmp_path):
    def save_repeatedly(value):
        result = anneal.minimize(sum, BOX, max_evals=5, rng=0)
        result["x"] = np.full(100_000 * value, value)
        loaded = []
        for _ in range(30):
            result.save(tmp_path / "result")
            loaded.append(anneal.load(tmp_path / "result").x)
        return all(x.size == 100_000 * x[0] == 100_000 * x[-1] for x in loaded)

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(save_repeatedly, [1, 2]))
    assert os.listdir(tmp_path) == ["result"]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_empty_cache_file_is_compiled_again(pattern, tmp_path):
    code = (
        "import numpy; from anneal.landscapes.search.curvature import dot\n"
        "print(dot(numpy.ones(3), numpy.ones(3)))"
    )
    run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    paths = list(tmp_path.rglob(pattern))
    assert paths
    for path in paths:
        path.write_bytes(b"")
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "3.0\n"


def test_disabled_jit_is_named():
    process = run_python("import anneal; anneal.minimize(sum, [(0, 1)])", NUMBA_DISABLE_JIT="1")
    assert "NUMBA_DISABLE_JIT" in process.stderr.splitlines()[-1]


def test_workers_exit_with_a_killed_parent_whose_id_does_not_change(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import os\nos.getppid = lambda: 1\n")
    code = (
        "import anneal, time\n"
        "anneal.minimize(lambda x: time.sleep(0.01) or x @ x, [(-1, 1)] * 4, workers=2,\n"
        "    max_evals=10**6, callback=lambda x: print(flush=True))"
    )
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=ROOT, env=variables, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(children) >= 2
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline and any(map(is_running, children)):
        time.sleep(0.05)
    assert not any(map(is_running, children))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    "call",
    [
        lambda f: anneal.minimize(f, BOX),
        lambda f: anneal.minimize(f, BOX, workers=2),
        lambda f: anneal.minimize(f, BOX, workers=map),
        lambda f: anneal.minimize(f, BOX, polish=False),
        lambda f: anneal.minimize(f, x0=[0, 1], move=anneal.moves.Swap()),
        lambda f: anneal.minimize(sum, BOX, constraints={"type": "ineq", "fun": f}),
        lambda f: anneal.sample(f, BOX),
        lambda f: anneal.temper(f, BOX, temperatures=[1, 2]),
        lambda f: anneal.compare(f, BOX, repeats=1),
        lambda f: anneal.scipy_method(f, np.zeros(2)),
    ],
)
def test_stop_iteration_of_the_objective_arrives_as_itself(call):
    def raise_stop(x):
        raise StopIteration("no more data")

    with pytest.raises(StopIteration, match="no more data"):
        call(raise_stop)


@pytest.mark.parametrize("entry_point", [anneal.minimize, anneal.sample])
def test_exception_carries_the_point(entry_point):
    with pytest.raises(ZeroDivisionError) as raised:
        entry_point(lambda x: 1 / 0, BOX, x0=[0.25, 0.5])
    assert raised.value.x.tolist() == [0.25, 0.5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: anneal.minimize(sum, BOX, seed=1), "rng="),
        (lambda: anneal.sample(log_density=lambda x: (0.0, "blob"), bounds=BOX), "observables="),
        (lambda: anneal.temper(sum, x0=[0.0], temperatures=(1, np.inf), rungs=3), "finite bounds"),
    ],
)
def test_mistake_names_its_remedy(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
