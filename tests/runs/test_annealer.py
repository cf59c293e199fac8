import io
import random
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anneal
from anneal.core import progress, trace
from tests.runs import jobs
from tests.runs.jobs import JOBS, assert_same


def minimize(**keywords):
    return anneal.minimize(jobs.assignment_cost, x0=list(range(12)), move=jobs.swap_two, **keywords)


def test_iterating_reports_each_stage_and_ends_as_minimize_does():
    annealer = anneal.Annealer(
        jobs.assignment_cost, jobs.swap_two, x0=list(range(12)), sweeps=2000, rng=0
    )
    reports = list(annealer)
    assert reports[-1].progress == 1
    assert np.all(np.diff([report.fun for report in reports]) <= 0)
    assert np.all(np.diff([report.temperature for report in reports]) <= 0)
    assert_same(annealer.result(), minimize(sweeps=2000, rng=0))


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"sweeps": 700}, anneal.Status.SWEEPS),
        ({"max_evals": 700}, anneal.Status.MAX_EVALS),
        ({"max_evals": 700, "sweeps": 10**9, "time_limit": 1e6}, anneal.Status.MAX_EVALS),
        ({}, anneal.Status.FINISHED),
    ],
)
def test_the_cooling_is_fitted_to_the_nearest_limit(limit, status):
    result = minimize(schedule=lambda progress: 1 - progress, rng=0, **limit)
    assert (result.status, result.success) == (status, True)
    assert result.message.startswith(status.message)
    assert result.trace.temperature[0] > 0.75
    held_back = 2 / limit.get("max_evals", np.inf)  # the two calls that check the best state
    assert result.trace.temperature[-1] <= held_back * (1 + 1e-9)


def test_a_time_limit_is_read_after_every_costly_call(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def slow(order):
        clock[0] += 1
        return jobs.assignment_cost(order)

    result = anneal.minimize(
        slow,
        x0=list(range(12)),
        move=jobs.swap_two,
        schedule=anneal.schedules.Linear(1, 0),
        time_limit=500,
        rng=0,
    )
    assert result.status is anneal.Status.TIME_LIMIT
    assert 500 <= clock[0] <= 501
    assert result.trace.temperature[-1] < 0.01


@given(st.integers(3, 300), st.integers(1, 3))
def test_never_one_call_over(budget, replicas):
    calls = []

    def cost(order):
        calls.append(order)
        return jobs.assignment_cost(order)

    result = anneal.minimize(
        cost, x0=list(range(12)), move=jobs.swap_two, max_evals=budget, replicas=replicas, rng=0
    )
    assert len(calls) == result.nfev <= budget


def test_zero_temperature_is_hill_climbing():
    energy = minimize(schedule=anneal.schedules.Constant(0), sweeps=500, rng=0).trace.energy
    assert np.all(np.diff(energy) <= 0)
    assert energy[-1] < jobs.assignment_cost(range(12))


def test_a_target_ends_the_run_early():
    result = minimize(target=3.0, sweeps=10**5, rng=0)
    assert result.status is anneal.Status.TARGET
    assert result.fun <= 3.0
    assert result.nit < 10**5


def stop_by_raising(intermediate_result):
    raise StopIteration


@pytest.mark.parametrize("callback", [stop_by_raising, lambda x: len(x) == 12])
def test_a_callback_stops_the_run(callback):
    result = minimize(callback=callback, sweeps=1000, rng=0)
    assert result.status is anneal.Status.CALLBACK
    assert len(result.trace.best) == 1


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_evals": 0}, ValueError, "max_evals"),
        ({"sweeps": -1}, ValueError, "sweeps"),
        ({"sweeps": 1.5}, ValueError, "whole number"),
        ({"time_limit": 0}, ValueError, "time_limit"),
        ({"target": float("nan")}, ValueError, "target"),
        ({"maxiter": 10}, TypeError, "maxiter"),
        ({"jac": True}, ValueError, "jac does not apply"),
        ({"checkpoint_every": 1}, ValueError, "checkpoint_every does not apply"),
        ({"schedule": 0.5}, TypeError, "Constant"),
        ({"schedule": lambda progress: -1}, ValueError, "temperature -1"),
        ({"callback": lambda x, f, context: None}, TypeError, "intermediate_result"),
    ],
)
def test_a_bad_keyword_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        minimize(**keywords)


def test_every_kind_of_seed_works():
    sequence = np.random.SeedSequence(3)
    for rng in (sequence, sequence, np.random.default_rng(3)):
        assert_same(minimize(sweeps=300, rng=rng), minimize(sweeps=300, rng=3))
    shared = np.random.default_rng(3)
    first, second = (minimize(sweeps=300, rng=shared).trace.energy for _ in range(2))
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("job", JOBS)
def test_global_random_state_is_left_alone_and_results_load_as_saved(job, tmp_path):
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    result = job()
    np.testing.assert_equal((random.getstate(), np.random.get_state()), before)  # noqa: NPY002
    result.save(tmp_path / "saved")
    loaded = anneal.load(tmp_path / "saved")
    assert type(loaded) is type(result)
    assert_same(loaded, result)


@pytest.mark.parametrize(
    ("terminal", "wanted", "shown"),
    [(True, None, True), (False, None, False), (True, False, False), (False, True, True)],
)
def test_the_bar_shows_in_a_terminal_and_never_in_a_pipe(terminal, wanted, shown, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "DELAY", 0.0)
    minimize(sweeps=200, progress=wanted)
    assert ("evaluations" in stream.getvalue()) == shown


def test_a_trace_stays_bounded_even_and_complete():
    course, last = trace.Trace(), 10 * trace.MAX_ROWS + 3
    for n in range(last + 1):
        course.add(sweep=n, nfev=n, temperature=1, energy=0, best=0, accepted=n, proposed=4 * n)
        assert len(course.rows) <= trace.MAX_ROWS
    columns = course.columns()
    assert columns["sweep"][[0, -1]].tolist() == [0, last]
    assert len(set(np.diff(columns["sweep"][:-1]))) == 1
    assert np.all(columns["acceptance"][1:] == 0.25)


def test_a_result_prints_whatever_its_labels_are():
    text = repr(anneal.Result(fun=1.0, x={}, by_label={2: 1, ("a", 0): 0}, trace="long"))
    assert "('a', 0): 0" in text
    assert "long" not in text


def test_an_objectives_stop_iteration_is_not_taken_for_the_end():
    values = iter(range(50))
    with pytest.raises(StopIteration) as caught:
        anneal.minimize(lambda x: next(values), [(0, 1)] * 2, rng=0)
    assert caught.value.partial_result.fun == 0


def test_a_slow_callback_counts_toward_the_time_limit(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    def slow(intermediate_result):
        clock[0] += 1

    result = minimize(callback=slow, time_limit=5, sweeps=5000, rng=0)
    assert result.status is anneal.Status.TIME_LIMIT
    assert clock[0] <= 6


@pytest.mark.parametrize("tiny", [1e-30, 1e-300, 5e-324])
def test_a_trace_that_falls_through_any_number_of_decades_to_zero_is_drawn(tiny):
    energies = np.array([1e3, 1.0, tiny, 0.0])
    trace = dict.fromkeys(["energy", "best", "temperature"], energies)
    result = anneal.Result(trace=trace | {"nfev": np.arange(4.0), "acceptance": np.ones(4)})
    figure = result.plot()
    figure.canvas.draw()
    low, high = figure.axes[0].get_ylim()
    assert low <= 0 < 1e3 <= high


def test_ctrl_c_during_the_last_statistics_keeps_the_draws(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(anneal.Samples, "quiet_mean", interrupt)
    with pytest.raises(KeyboardInterrupt) as caught:
        jobs.lattice()
    assert caught.value.partial_result.series("energy").shape[1] == 3000
