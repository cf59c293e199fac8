import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import anneal
from tests.runs import jobs
from tests.runs.jobs import JOBS, assert_same

BOX = [(-5, 5)] * 4


@pytest.mark.parametrize("job", JOBS)
def test_two_workers_give_the_same_result(job):
    assert_same(job(workers=2), job())


@pytest.mark.parametrize("workers", [8, -1])
def test_more_workers_give_the_same_result(workers):
    assert_same(jobs.ising(workers=workers), jobs.ising())


def test_a_users_pool_takes_lambdas_and_is_left_open():
    spawn, alone = multiprocessing.get_context("spawn"), jobs.density()
    with ProcessPoolExecutor(2, spawn) as processes, ThreadPoolExecutor(3) as threads:
        for workers in (processes, processes.map, threads):
            assert_same(jobs.density(workers=workers), alone)
        assert processes.submit(abs, -1).result() == threads.submit(abs, -1).result() == 1


def test_one_search_spreads_its_calls_and_leaves_no_process(tmp_path):
    def objective(x):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(0.005)
        return jobs.bumpy(x)

    anneal.minimize(objective, BOX, max_evals=300, workers=2, rng=0)
    others = {int(file.name) for file in tmp_path.iterdir()} - {os.getpid()}
    assert len(others) == 2
    assert not any(map(psutil.pid_exists, others))


def test_an_exception_in_a_worker_comes_through_with_the_best_so_far():
    def cost(order):
        if (value := jobs.assignment_cost(order)) < 2.0:
            raise ZeroDivisionError("too good")
        return value

    with pytest.raises(ZeroDivisionError, match="too good") as caught:
        anneal.minimize(cost, x0=list(range(12)), move=jobs.swap_two, replicas=2, workers=2, rng=0)
    best = caught.value.partial_result
    assert best.fun == jobs.assignment_cost(best.x)


@pytest.mark.parametrize(
    ("workers", "error"), [(0, ValueError), (-2, ValueError), ("2", TypeError)]
)
def test_bad_workers_are_named(workers, error):
    with pytest.raises(error, match="workers must be"):
        jobs.function(workers=workers)


def test_a_run_in_a_thread_installs_no_signal_handler():
    handler = signal.getsignal(signal.SIGINT)
    with ThreadPoolExecutor(1) as executor:
        assert_same(executor.submit(jobs.own_state).result(), jobs.own_state())
    assert signal.getsignal(signal.SIGINT) is handler


ENDLESS = """
import signal, sys, anneal, problems
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.argv[1] == "compiled":
    call = dict(objective=problems.spin_glass((10, 10, 10), rng=0))
else:
    call = dict(objective=lambda n: abs(n - 5), x0=0, move=lambda n, rng: n + 1, replicas=2)
try:
    anneal.minimize(**call, sweeps=10**9, workers=2, callback=lambda x: print(flush=True),
                    time_limit=600)
except KeyboardInterrupt as error:
    print("best", error.partial_result.fun)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize(
    ("kind", "ending"), [("compiled", "ctrl-c"), ("python", "ctrl-c"), ("python", "kill")]
)
def test_an_ended_run_leaves_no_process(kind, ending):
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS, kind],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as run:
        run.stdout.readline()
        family = psutil.Process(run.pid).children(recursive=True)
        if ending == "kill":
            run.kill()
        else:
            os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        output, errors = run.communicate(timeout=60)  # the pipes close with the last worker
    if ending == "ctrl-c":
        assert np.isfinite(float(output.split("best")[1]))
        assert "Traceback" not in errors
    _, alive = psutil.wait_procs(family, timeout=1)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


CUT_SHORT = """
import anneal, pathlib, sys, time
calls = pathlib.Path(sys.argv[1])
def objective(x):
    (calls / str(time.time_ns())).touch()
    if len(list(calls.iterdir())) > 4:  # the survey is over, and 31 calls are asked for at once
        try:
            (calls / "raised").mkdir()
        except FileExistsError:
            time.sleep(100)
        raise ValueError("too good")
    return float(x @ x)
try:
    anneal.minimize(objective, [(-1, 1)] * 30, workers=2, rng=0)
except ValueError as error:
    print(error)
"""


def test_a_script_ends_although_slow_calls_were_still_queued(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", CUT_SHORT, tmp_path], capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "too good\n"
    assert "Traceback" not in done.stderr


def test_a_dask_cluster_gives_the_same_result_even_when_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        for job in (jobs.ising, jobs.density):
            assert_same(job(workers=client), job())

        victim = min(client.run(os.getpid).values())
        killer = threading.Timer(0.005, os.kill, (victim, signal.SIGKILL))

        def kill_halfway(intermediate_result):
            if intermediate_result.progress > 0.5 and killer.ident is None:
                killer.start()  # it strikes during the next stage

        assert_same(jobs.own_state(workers=client, callback=kill_halfway), jobs.own_state())
        assert victim not in client.run(os.getpid).values()
