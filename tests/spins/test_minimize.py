import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import anneal
import problems
from anneal.core import pacing
from anneal.schedules import Constant, Linear
from anneal.spins.lanes import Form
from tests.spins.helpers import assignment, flip_costs, frustrated, planted, random_qubo, ring


def glass(shape=(12, 12)):
    return problems.spin_glass(shape, rng=0)


@given(st.integers(1, 12), st.integers(0, 999))
def test_small_models_reach_the_enumerated_minimum(size, seed):
    for model in (random_qubo(size, seed), frustrated(size, seed)):
        result = anneal.minimize(model, sweeps=50, rng=seed)
        assert result.fun == model.energy(result.x)
        assert result.fun == pytest.approx(problems.enumerate_states(model).minimum)


@pytest.mark.parametrize(
    ("digits", "dtype"), [(0, np.int8), (2, np.int16), (5, np.int32), (15, np.float64)]
)
def test_each_number_type_finds_a_planted_state_and_tracks_its_energy(digits, dtype):
    bonded, strengths = np.random.default_rng(0).random((2, 300, 300))
    model, minimum = planted((bonded < 0.03) * np.round(1 + strengths, digits))
    result = anneal.minimize(model, sweeps=200, rng=0)
    assert model.graph.dtype is dtype
    assert [result.fun, result.trace.best[-1]] == pytest.approx([minimum] * 2, rel=1e-12)


@pytest.mark.parametrize("leaves", [127, 128])
def test_the_largest_field_that_fits_a_type_does_not_overflow_it(leaves):
    star = anneal.Ising({(0, leaf + 1): 1 for leaf in range(leaves)})
    result = anneal.minimize(star, x0=[-1] + [1] * leaves, schedule=Constant(0), sweeps=20, rng=0)
    assert result.fun == result.trace.best[-1] == -leaves


def test_a_ferromagnetic_ring_is_ordered():
    assert all(anneal.minimize(ring(size), rng=0).fun == -size for size in (16, 200))


@pytest.mark.parametrize("size", [8, 12])
def test_one_hot_penalties_do_not_hide_the_costs(size):
    for seed in range(3):
        model, minimum = assignment(size, seed)
        assert anneal.minimize(model, rng=seed).fun == minimum


def test_clusters_solve_a_model_of_many_scales_that_single_flips_do_not():
    sites, strengths = np.arange(120), np.random.default_rng(0).random((120, 120)) ** 3
    model, minimum = planted(np.rint(1e6 * strengths / np.maximum(sites - sites[:, None], 1) ** 4))
    assert anneal.minimize(model, sweeps=100, rng=0).fun == minimum
    assert anneal.minimize(model, sweeps=100, move="metropolis", rng=0).fun > minimum


def test_crossing_beats_annealing_alone_on_a_plane():
    model = glass((40, 40))
    crossed = anneal.minimize(model, sweeps=200, rng=0)
    assert crossed.fun == crossed.trace.best[-1]
    assert crossed.fun < anneal.minimize(model, sweeps=200, move="metropolis", rng=0).fun - 8


@pytest.mark.parametrize("giant", [1e12, 1e30])
def test_detached_extreme_edges_do_not_spoil_a_glass(giant):
    model = glass()
    extremes = sparse.diags([1e-12, 0, giant], 1, shape=(4, 4))
    both = anneal.Ising(sparse.block_diag([model.bonds.pairs, extremes]))
    x = anneal.minimize(both, sweeps=1000, rng=0).x
    lost = model.energy(x[:-4]) - anneal.minimize(model, sweeps=1000, rng=0).fun
    assert lost <= (0 if giant < 1e15 else 8)  # beyond that, float64 cannot rank the replicas
    assert (x[-4], x[-2]) == (x[-3], x[-1])


@pytest.mark.parametrize("density", [0.01, 0.5])
@pytest.mark.parametrize("factor", [0.1, 1e-12, 1e12])
def test_scaling_or_converting_a_model_changes_nothing(density, factor):
    model = random_qubo(200, density=density)
    j, h, offset = model.bonds
    scaled = anneal.Ising(factor * j, factor * h, factor * offset).to_qubo()
    first = anneal.minimize(model, sweeps=60, rng=0)
    for other, scale in (model.to_ising(), 1), (scaled, factor):
        result = anneal.minimize(other, sweeps=60, rng=0)
        assert result.trace.temperature / scale == pytest.approx(first.trace.temperature)
        assert result.fun / scale == pytest.approx(first.fun)


@pytest.mark.parametrize("model", [glass(), random_qubo(60)], ids=["sparse", "dense"])
class TestEitherLayout:
    def test_a_warm_schedule_still_ends_in_a_local_minimum(self, model):
        keywords = {"schedule": Constant(500.0), "sweeps": 5, "rng": 0}
        assert flip_costs(model, anneal.minimize(model, **keywords).x).min() >= 0
        assert flip_costs(model, anneal.minimize(model, polish=False, **keywords).x).min() < 0

    def test_the_best_state_counts_though_the_last_is_hot(self, model):
        def reheat(progress):
            return 0.0 if progress < 0.5 else np.inf

        result = anneal.minimize(model, schedule=reheat, sweeps=64, polish=False, rng=0)
        assert result.fun == result.trace.best[-1] <= result.trace.energy.min()
        assert result.fun < result.trace.energy[-1] - 100

    def test_a_start_is_never_lost(self, model):
        best = anneal.minimize(model, sweeps=500, rng=0)
        result = anneal.minimize(model, x0=best.x, schedule=Constant(np.inf), sweeps=3, rng=1)
        assert result.fun <= best.fun

    def test_a_good_start_is_not_melted(self, model):
        cold = anneal.minimize(model, rng=0)
        warm = anneal.minimize(model, x0=cold.x, rng=0)
        assert warm.trace.temperature[0] < 0.7 * cold.trace.temperature[0]

    @pytest.mark.parametrize("budget", [1, 1000, 123_456, 5_000_000])
    def test_the_budget_is_used_and_never_passed(self, model, budget):
        result = anneal.minimize(model, max_evals=budget, rng=0)
        assert 0.98 * budget - 2 * model.size <= result.nfev <= budget
        assert result.status is anneal.Status.MAX_EVALS

    def test_a_target_ends_the_run_early(self, model):
        target = anneal.minimize(model, sweeps=500, rng=0).fun
        result = anneal.minimize(model, target=target, sweeps=10**7, rng=1)
        assert (result.status, result.fun <= target) == (anneal.Status.TARGET, True)
        assert result.nit < 5000

    def test_neither_workers_nor_the_cutting_of_stages_matters(self, model, monkeypatch):
        def outcome(**keywords):
            result = anneal.minimize(model, sweeps=300, rng=0, **keywords)
            return result.x.tolist(), result.nfev, result.trace.energy.tolist()

        whole = outcome()
        assert outcome(workers=2) == whole
        monkeypatch.setattr(pacing, "CALL_SECONDS", 0.0)
        assert outcome() == whole

    @pytest.mark.parametrize("move", ["metropolis", "heat_bath"])
    def test_named_moves_minimize(self, model, move):
        named = anneal.minimize(model, move=move, sweeps=2000, rng=0)
        assert named.fun == anneal.minimize(model, sweeps=500, rng=0).fun


def test_keep_returns_the_lowest_distinct_states():
    model = frustrated(10)
    found = anneal.minimize(model, keep=8, rng=0).alternatives
    assert len({other.x.tobytes() for other in found}) == 8
    lowest = np.sort(problems.enumerate_states(model).energies)[:8]
    assert [model.energy(other.x) for other in found] == pytest.approx(lowest)


def test_keep_cannot_return_more_states_than_there_are():
    assert len(anneal.minimize(ring(3), keep=20, rng=0).alternatives) == 8


def test_the_answer_comes_by_label():
    result = anneal.minimize(anneal.Qubo({("a", "a"): -1, ("a", 7): 3, (7, 7): -2}), rng=0)
    assert (result.by_label, result.fun) == ({"a": 0, 7: 1}, -2)


def test_empty_constant_and_single_models():
    empty = anneal.minimize(anneal.Ising({}, offset=2.5), keep=2)
    assert (empty.fun, empty.x.size, empty.success) == (2.5, 0, True)
    assert "No move changed the energy" in anneal.minimize(anneal.Qubo(np.zeros((3, 3)))).message
    assert anneal.minimize(anneal.Ising({}, {"s": -2}), rng=0).by_label == {"s": -1}


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_magnitudes(scale):
    j, h, _ = frustrated().bonds
    expected = problems.enumerate_states(frustrated()).minimum
    assert anneal.minimize(anneal.Ising(scale * j, scale * h)).fun / scale == pytest.approx(
        expected
    )
    assert anneal.minimize(anneal.Ising(1e-30 * j, h)).fun == pytest.approx(-abs(h).sum())


def test_a_move_of_ones_own_is_served():
    def flip(state, rng):
        return np.where(np.arange(state.size) == rng.integers(state.size), -state, state)

    start = dict(zip(range(6), itertools.cycle([1, -1])))
    assert anneal.minimize(ring(6), x0=start, move=flip, sweeps=50, rng=0).fun == -6


@pytest.mark.parametrize(("replicas", "whole"), [(2, False), (9, False), (3, True)])
def test_few_replicas_in_few_lanes_run_as_they_would_in_all(replicas, whole, monkeypatch):
    rng = np.random.default_rng(0)
    weights = rng.integers(-9, 10, 200) if whole else rng.normal(size=200)
    model = anneal.Ising(
        dict(zip(map(tuple, rng.integers(90, size=(200, 2))), weights, strict=True))
    )
    with monkeypatch.context() as patch:
        patch.setattr(Form, "holding", lambda form, replicas: form)
        wide = anneal.minimize(model, replicas=replicas, sweeps=300, schedule=Linear(), rng=0)
    narrow = anneal.minimize(model, replicas=replicas, sweeps=300, schedule=Linear(), rng=0)
    assert Form(model.graph.dtype).holding(replicas).lanes < 64
    np.testing.assert_equal(dict(narrow.trace), dict(wide.trace))
    np.testing.assert_equal(narrow.x, wide.x)


@pytest.mark.parametrize("scale", [1, 100, np.pi], ids=["narrow", "wide", "real"])
def test_one_replica_keeps_its_energy_however_its_stages_are_cut(scale, monkeypatch):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.integers(-9, 10, (300, 300)) * (rng.random((300, 300)) < 0.02), 1)
    model = anneal.Ising(weights * scale, rng.integers(-2, 3, 300))
    result = anneal.minimize(model, replicas=1, sweeps=400, rng=0)
    assert result.trace.best[-1] == pytest.approx(result.fun, rel=0, abs=1e-8)
    monkeypatch.setattr(pacing, "CALL_SECONDS", 0)
    cut = anneal.minimize(model, replicas=1, sweeps=400, rng=0)
    np.testing.assert_equal((cut.x, dict(cut.trace)), (result.x, dict(result.trace)))
