"""What the search finds, and what it promises about its calls and its result."""

import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der

import anneal
import problems
from anneal import Status
from anneal.objective import as_model
from tests.functions.helpers import Recorder, bowl, ripples


def test_a_shifted_rastrigin_in_plain_python_on_defaults():
    def f(x):
        y = [value - 0.37 * i + 2 for i, value in enumerate(x)]
        return sum(v * v + 10 - 10 * math.cos(2 * math.pi * v) for v in y)

    result = anneal.minimize(f, [(-5.12, 5.12)] * 10, rng=0)
    assert result.fun < 1e-9
    assert result.status is Status.FINISHED
    assert result.nfev < 20_000  # the default of dual_annealing


@pytest.mark.parametrize(
    "name", ["sphere", "ackley", "rosenbrock", "levy", "schwefel", "styblinski_tang"]
)
def test_the_classic_landscapes(name):
    f = getattr(problems, name)(5).shifted(rng=1)
    assert anneal.minimize(f, max_evals=10_000, target=f.minimum + 1e-6, rng=0).status == 1


def test_a_rotated_bowl_of_condition_1e10_with_an_offset():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0]
    matrix = rotation * np.logspace(0, 5, 8)
    result = anneal.minimize(
        lambda x: 100 + ((x - 1) @ matrix) @ ((x - 1) @ matrix), [(-5, 5)] * 8, max_evals=800, rng=0
    )
    assert result.fun - 100 < 1e-8


def test_a_cluster_with_its_gradient():
    cluster = problems.lennard_jones_cluster(13)
    result = anneal.minimize(cluster, max_evals=10_000, target=cluster.minimum + 1e-5, rng=0)
    assert result.status is Status.TARGET


def ripples_slope(x):
    return 2 * (x - 1.3) + 20 * np.pi * np.sin(2 * np.pi * (x - 1.3))


@pytest.mark.parametrize("seed", range(3))
def test_a_gradient_does_not_hide_that_a_function_is_separable(seed):
    shift = np.random.default_rng(seed).uniform(-2, 2, 100)
    call = {"jac": lambda x: ripples_slope(x + shift), "max_evals": 12_000, "target": 1e-6}
    result = anneal.minimize(lambda x: ripples(x + shift), [(-5, 5)] * 100, **call, rng=seed)
    assert result.status is Status.TARGET


@pytest.mark.parametrize(
    ("function", "jac", "separable"), [(ripples, ripples_slope, True), (rosen, rosen_der, False)]
)
def test_the_gradient_tells_whether_a_function_is_separable(function, jac, separable):
    model = as_model(function, [(-5, 5)] * 12, x0=None, move=None, jac=jac)
    annealer = anneal.Annealer(model, rng=0)
    walks = (annealer.state.batches[0].walk for _ in annealer)
    assert next(walk for walk in walks if walk.moves >= 2).separable is separable


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("given", ["jac", "constraints"])
def test_neither_a_gradient_nor_a_constraint_hides_the_bowl_under_fine_ripples(given, seed):
    f, scales = problems.griewank(6), np.sqrt(np.arange(1, 7))

    def slope(z):
        return z / 2000 + np.cos(z / scales).prod() * np.tan(z / scales) / scales

    extra = slope if given == "jac" else {"type": "ineq", "fun": lambda x: 3000 - x.sum()}
    call = {given: extra, "max_evals": 3000, "target": 1e-6, "rng": seed}
    assert anneal.minimize(f.formula, [(-400, 650)] * 6, **call).status is Status.TARGET


@pytest.mark.parametrize(("atoms", "room"), [(19, 1), (13, 2.5)])
def test_a_larger_cluster_and_a_wider_box(atoms, room):
    cluster = problems.lennard_jones_cluster(atoms)
    box, call = room * np.array(cluster.bounds), {"max_evals": 10_000, "rng": 0}
    result = anneal.minimize(
        cluster.formula, box, jac=cluster.jac, target=cluster.minimum + 1e-5, **call
    )
    assert result.status is Status.TARGET


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_moves_that_follow_a_gradient_keep_to_the_box_and_survive_invalid_ground(bad):
    def paired(x):
        return (bad, np.full(6, bad)) if x[0] > 1.4 else (ripples(x), ripples_slope(x))

    f = Recorder(paired)
    result = anneal.minimize(f, [(-5, 1.5)] * 6, jac=True, max_evals=6000, rng=0)
    assert result.fun == np.nanmin([value for value, _ in f.values]) == ripples(result.x)
    assert result.nfev == 6000
    assert result.ninvalid > 0
    assert np.min(f.points) >= -5
    assert np.max(f.points) <= 1.5


@given(
    st.lists(
        st.tuples(st.floats(-9, 9), st.sampled_from([0, 1e-11, 1, 3, 1e13])), min_size=1, max_size=5
    ),
    st.integers(1, 300),
    st.booleans(),
)
def test_calls_stay_in_the_box_and_the_budget_and_the_best_is_returned(sides, budget, mixed):
    low, high = np.array([(start, start + width) for start, width in sides]).T
    integrality = mixed & (high - low >= 2)
    f = Recorder(ripples)
    result = anneal.minimize(f, np.c_[low, high], integrality=integrality, max_evals=budget, rng=0)
    points = np.array(f.points)
    assert result.nfev == len(points) <= budget
    assert result.nfev == budget or result.status is Status.EXHAUSTED
    assert ((low <= points) & (points <= high)).all()
    assert (points[:, integrality] % 1 == 0).all()
    assert result.fun == min(f.values) == ripples(result.x)
    assert result.success


def test_a_corner_is_reached_exactly():
    bounds = [(0.1, 0.7), (-0.3, 1 / 3), (1e-3, 1e3)]
    result = anneal.minimize(lambda x: x[0] - x[1] + x[2], bounds, max_evals=60, rng=0)
    assert result.x.tolist() == [0.1, 1 / 3, 1e-3]


def test_fixed_variables_cost_nothing():
    free, padded = Recorder(ripples), Recorder(lambda x: ripples(x[::2]))
    anneal.minimize(free, [(-5, 5)] * 2, max_evals=500, rng=0)
    anneal.minimize(padded, [(-5, 5), (7, 7), (-5, 5)], max_evals=500, rng=0)
    assert free.values == padded.values
    result = anneal.minimize(bowl, [(1, 1), (2, 2)])
    assert (result.nfev, result.status, result.x.tolist()) == (1, Status.EXHAUSTED, [1, 2])


def test_the_start_is_the_first_call_and_its_basin_is_searched():
    def well(x):
        return bowl(x) - 50 * math.exp(-1e4 * ((x - 4.1) ** 2).sum())

    f = Recorder(well)
    result = anneal.minimize(f, [(-5, 5)] * 2, x0=[4.11, 4.09], max_evals=300, rng=0)
    assert f.points[0].tolist() == [4.11, 4.09]
    assert result.fun < -20


def test_a_factor_on_the_energy_changes_the_calls_only_by_round_off():
    plain, scaled = Recorder(ripples), Recorder(lambda x: 2.0**-40 * ripples(x))
    for f in (plain, scaled):
        anneal.minimize(f, [(-5, 5)] * 4, max_evals=200, rng=0)
    assert np.allclose(plain.points, scaled.points)


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (1e250, 0)])
def test_the_scale_of_the_energy_does_not_matter(factor, offset):
    def objective(x):
        return factor * float(rosen(x) + ripples(x + 0.3)) + offset

    results = [anneal.minimize(objective, [(-5, 5)] * 4, max_evals=4000, rng=s) for s in range(20)]
    # Unscaled, 63% of 400 seeds succeed: fewer than 7 of 20 has a probability of 0.003.
    assert sum(np.allclose(result.x, 1, atol=1e-3) for result in results) >= 7


def test_the_widths_of_the_box_do_not_matter():
    widths = np.array([1e-11, 10, 1e13])
    bounds = np.c_[-widths / 2, widths / 2]
    assert anneal.minimize(lambda x: ripples(10 * x / widths), bounds, rng=0).fun < 1e-9


def test_a_box_far_wider_than_the_features():
    assert anneal.minimize(rosen, [(-1e6, 2e6)] * 2, target=1e-10, rng=0).fun < 1e-9


def test_a_plateau_is_not_convergence():
    assert anneal.minimize(lambda x: -float(x[0] >= 0.99), [(0, 1)], rng=0).fun == -1


def test_a_constant_energy_is_reported():
    assert "No move changed" in anneal.minimize(lambda x: 3, [(0, 1)] * 2, rng=0).message


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("x0", [None, [-4, 0, 0]])
def test_invalid_values_are_counted_and_never_the_best(bad, x0):
    f = Recorder(lambda x: bad if x[0] < 0.2 else ripples(x))
    result = anneal.minimize(f, [(-5, 5)] * 3, x0=x0, max_evals=3000, rng=0)
    assert result.fun < 1e-9
    assert result.ninvalid == (~np.isfinite(f.values)).sum() > 0


def test_the_users_own_warnings_come_through():
    with pytest.warns(RuntimeWarning, match="invalid value"):
        anneal.minimize(lambda x: np.sqrt(x[0]), [(-1, 1)], max_evals=50, rng=0)


@pytest.mark.parametrize(
    "call",
    [
        {"objective": lambda x: -math.inf if x[0] > 0.5 else -x[0], "bounds": [(0, 1)]},
        {"objective": lambda x: x[0] + x[1] ** 2, "x0": [1, 1]},
    ],
)
def test_an_unbounded_problem_fails(call):
    result = anneal.minimize(**call, rng=0)
    assert (result.status, result.success) == (Status.UNBOUNDED, False)


def test_noise_steps_and_creases_do_not_stall_it():
    noise, box = np.random.default_rng(0), [(-5, 5)] * 5
    rotation = np.linalg.qr(noise.normal(size=(5, 5)))[0]
    for f, tolerance in (
        (lambda x: rosen(x + 0.7) / 100 + bowl(x) + 0.01 * noise.normal(), 0.1),
        (lambda x: np.floor(100 * abs(rotation @ (x - 0.3))).sum(), 0.02),
        (lambda x: abs(rotation @ (x - 0.3)).max(), 1e-6),
    ):
        result = anneal.minimize(f, box, max_evals=5000, rng=0)
        assert result.x == pytest.approx([0.3] * 5, abs=tolerance)


def test_a_thousand_variables():
    def chain(x):
        return bowl(x) + (np.diff(x, axis=0) ** 2).sum(axis=0)

    call = {"max_evals": 30_000, "target": 1e-8, "rng": 0}
    assert anneal.minimize(chain, [(-5, 5)] * 1000, vectorized=True, **call).fun <= 1e-8


@pytest.mark.parametrize("size", [4, 60])
def test_both_forms_of_jac_make_the_same_few_calls(size):
    apart, paired = Recorder(rosen), Recorder(lambda x: (rosen(x), rosen_der(x)))
    call = {"bounds": [(-2, 3)] * size, "max_evals": 1500, "target": 1e-10, "rng": 0}
    result = anneal.minimize(apart, jac=rosen_der, **call)
    anneal.minimize(paired, jac=True, **call)
    assert result.status is Status.TARGET
    assert 0 < result.njev <= result.nfev
    assert np.array_equal(apart.points, paired.points)


def test_a_vectorized_objective_gets_the_same_calls_in_the_same_order():
    def two_terms(x):
        return ripples(x[:1]) + abs(x[0] * x[1] - x[2]) + abs(x[3])

    plain, vectorized = Recorder(two_terms), Recorder(two_terms)
    anneal.minimize(plain, [(-5, 5)] * 4, max_evals=3000, rng=0)
    anneal.minimize(vectorized, [(-5, 5)] * 4, vectorized=True, max_evals=3000, rng=0)
    assert np.array_equal(plain.points, np.hstack(vectorized.points).T)
    assert len(vectorized.points) < 1200


def test_keep_returns_the_distinct_minima_in_order():
    def himmelblau(x):
        return (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2 + x[0]

    result = anneal.minimize(himmelblau, [(-5, 5)] * 2, keep=6, rng=0)
    found = np.array([each.x for each in result.alternatives])
    known = [(-3.78, -3.28), (-2.81, 3.13), (3, 2), (3.58, -1.85)]
    assert found == pytest.approx(np.array(known), abs=0.03)
    assert 0 < result.hits < result.descents


def test_descents_agree_on_a_bowl_and_the_run_ends_sooner():
    result = anneal.minimize(bowl, [(-5, 5)] * 3, rng=0)
    assert result.hits == result.descents >= 10
    assert f"{result.hits} of {result.hits} independent descents" in result.message
    assert result.nfev < anneal.minimize(ripples, [(-5, 5)] * 3, rng=0).nfev


def test_no_call_follows_the_callbacks_stop():
    f, counts = Recorder(ripples), []

    def stop(intermediate_result):
        counts.append(len(f.points))
        return len(counts) == 5

    result = anneal.minimize(f, [(-5, 5)] * 10, callback=stop, rng=0)
    assert (result.status, result.nfev, len(f.points)) == (Status.CALLBACK, counts[-1], counts[-1])


def test_the_clock_is_read_after_every_call():
    f = Recorder(lambda x: time.sleep(0.02) or bowl(x))
    result = anneal.minimize(f, [(-5, 5)] * 100, time_limit=0.1, rng=0)
    assert result.status is Status.TIME_LIMIT
    assert result.nfev == len(f.points) <= 6


class Nudge:
    temperatures = ()

    def propose(self, x, rng, temperature):
        self.temperatures += (temperature,)
        return rng.normal(size=x.size), 0.0, 0.0

    def apply(self, x, change):
        x += change


def test_a_users_move_and_schedule_drive_the_hops():
    move, call = Nudge(), {"bounds": [(-5, 5)] * 2, "max_evals": 1500, "rng": 0}
    hot = anneal.minimize(ripples, move=move, schedule=lambda progress: 1e9, **call)
    cold = anneal.minimize(ripples, move="gaussian", schedule=lambda progress: 0, **call)
    assert set(move.temperatures) == {1e9}
    assert np.diff(hot.trace.energy).max() > 1
    assert np.diff(cold.trace.energy).max() <= 0
    assert hot.path.shape[1] == 2
    assert hot.bounds.tolist() == [[-5, 5]] * 2


def test_an_endless_valley_on_an_open_side_does_not_take_the_whole_budget():
    t = np.linspace(0, 10, 60)
    f = Recorder(
        lambda x: ((x[0] * np.sin(4 * (1 + np.sin(x[1])) * t) - 2 * np.sin(5.3 * t)) ** 2).sum()
    )
    assert anneal.minimize(f, x0=[1, -0.85], max_evals=3000, target=1e-6, rng=0).fun <= 1e-6
    assert np.abs(f.points).max() < 1e6
