import errno
import multiprocessing
import os
import random
import time
from dataclasses import dataclass

import numpy as np
import pytest

import anneal
from tests.runs import jobs
from tests.runs.jobs import JOBS, assert_same

BOX = [(-5, 5)] * 4


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.anneal"


def stamp(path):
    return path.stat().st_mtime_ns if path.exists() else None


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a forked child starts without compiling")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("job", JOBS)
def test_killed_twenty_times_it_ends_as_the_unbroken_run(job, path):
    unbroken, dice, kills = job(), random.Random(0), 0
    while kills < 20:
        child = multiprocessing.get_context("fork").Process(
            target=job, kwargs={"checkpoint": path, "checkpoint_every": 0.002}
        )
        child.start()
        for _ in range(2):  # the write on opening, and one with progress in it
            before = stamp(path)
            while child.is_alive() and stamp(path) == before:
                time.sleep(0.001)
        child.join(dice.uniform(0, 0.02))
        child.kill()
        child.join()
        if child.exitcode == 0:
            assert_same(job(checkpoint=path), unbroken)
            path.unlink()
        else:
            assert child.exitcode == -9
            kills += 1
    assert_same(job(checkpoint=path), unbroken)


@pytest.mark.parametrize("job", JOBS)
def test_a_stopped_run_goes_on_with_other_run_keywords(job, path):
    stopped = []

    def stop_halfway(intermediate_result):
        stopped.append(intermediate_result.progress > 0.5)
        return stopped[-1]

    job(checkpoint=path, callback=stop_halfway)
    assert stopped[-1]
    progress = []
    resumed = job(
        checkpoint=path,
        workers=map,
        progress=False,
        callback=lambda intermediate_result: progress.append(intermediate_result.progress),
    )
    assert min(progress) > 0.5
    assert_same(resumed, job())


class Flaky:
    """The objective of `jobs.function`, which fails once."""

    def __init__(self, fail_at=None, error=RuntimeError):
        self.calls, self.fail_at, self.error = 0, fail_at, error

    def __call__(self, x):
        self.calls += 1
        if self.calls == self.fail_at:
            raise self.error("the solver diverged")
        return jobs.bumpy(x)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_exception_loses_no_call(error, path):
    settings = {"max_evals": 1500, "keep": 2, "rng": 1, "checkpoint": path}
    with pytest.raises(error, match="diverged") as caught:
        anneal.minimize(Flaky(200, error), BOX, **settings)
    partial = caught.value.partial_result
    assert (partial.success, partial.status) == (False, anneal.Status.INTERRUPTED)
    assert partial.fun == jobs.bumpy(partial.x)

    mended = Flaky()
    assert_same(anneal.minimize(mended, BOX, **settings), jobs.function())
    checked = 10  # stored states are evaluated again on opening
    assert 1500 - 199 <= mended.calls <= 1500 - 199 + checked

    finished = Flaky()
    assert_same(anneal.minimize(finished, BOX, **settings), jobs.function())
    assert finished.calls <= checked


def test_a_time_limit_is_a_total(path):
    def run(**keywords):
        return anneal.minimize(jobs.bumpy, BOX, time_limit=0.05, checkpoint=path, **keywords)

    assert_same(run(), run())


def assert_refused(path, reason, call):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=reason):
        call()
    assert path.read_bytes() == before


def shifted(x, centre):
    return float(np.sum((x - centre) ** 2))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"objective": lambda x, centre: float(np.sum((x - centre) ** 4))}, "objective"),
        ({"args": (np.full(4, 2.0),)}, "objective"),
        ({"bounds": [(-6, 5)] * 4}, "objective"),
        ({"max_evals": 50}, "max_evals"),
        ({"rng": 2}, "rng"),
        ({"schedule": anneal.schedules.Linear()}, "schedule"),
        ({"x0": np.zeros(4)}, "x0"),
    ],
)
def test_another_call_is_refused(change, reason, path):
    call = {"objective": shifted, "bounds": BOX, "args": (np.ones(4),), "max_evals": 100, "rng": 1}
    anneal.minimize(**call, checkpoint=path)
    assert_refused(path, reason, lambda: anneal.minimize(**call | change, checkpoint=path))


@pytest.mark.parametrize("job", [jobs.function, jobs.textbook, jobs.own_state])
def test_changed_global_data_is_refused(job, path, monkeypatch):
    job(checkpoint=path)
    monkeypatch.setattr(jobs, "CENTRE", jobs.CENTRE + 0.01)
    monkeypatch.setattr(jobs, "WEIGHTS", (1.01 * np.array(jobs.WEIGHTS)).tolist())
    assert_refused(path, "has changed", lambda: job(checkpoint=path))


def test_a_changed_coupling_is_refused(path):
    def run(coupling):
        model = anneal.Ising({("a", "b"): 1.0, ("b", "c"): coupling})
        return anneal.minimize(model, rng=0, checkpoint=path)

    assert_same(run(1.0), run(1.0))
    assert_refused(path, "objective", lambda: run(1.5))


def test_a_damaged_or_foreign_file_is_refused(path):
    result = jobs.own_state(checkpoint=path)
    assert_refused(path, "checkpoint. Repeat the call", lambda: anneal.load(path))
    assert_refused(path, "verb", lambda: jobs.density(checkpoint=path))
    path.write_bytes(path.read_bytes()[:-40])
    assert_refused(path, "damaged", lambda: jobs.own_state(checkpoint=path))
    result.save(path)
    assert_refused(path, "saved result", lambda: jobs.own_state(checkpoint=path))


def test_a_missing_folder_is_reported_before_any_call(tmp_path):
    objective = Flaky()
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        anneal.minimize(objective, BOX, checkpoint=tmp_path / "missing" / "run")
    assert objective.calls == 0


def test_a_disk_that_fills_up_costs_neither_the_run_nor_the_checkpoint(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_up(intermediate_result):
        if intermediate_result.progress > 0.5:
            monkeypatch.setattr(os, "fsync", full)

    with pytest.warns(UserWarning, match="No space left"):
        result = jobs.own_state(checkpoint=path, checkpoint_every=0, callback=fill_up)
    with pytest.raises(OSError, match="No space left"):
        jobs.own_state(checkpoint=path)
    monkeypatch.undo()
    assert_same(jobs.own_state(checkpoint=path), result)


@dataclass
class Position:
    value: int


def test_a_class_of_the_users_own_resumes_only_with_consent(path):
    def run(checkpoint):
        return anneal.minimize(
            lambda state: abs(state.value - 7),
            x0=Position(0),
            move=lambda state, rng: Position(state.value + int(rng.choice([-1, 1]))),
            sweeps=500,
            rng=0,
            checkpoint=checkpoint,
        )

    run(path)
    assert_refused(path, r"Position.*allow_pickle=True", lambda: run(path))
    assert run(anneal.Checkpoint(path, allow_pickle=True)).x == Position(7)
