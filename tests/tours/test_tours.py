import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anneal
from anneal import Status, Tour
from anneal.core import pacing
from anneal.core.run import Stage
from anneal.tours import MAX_CITIES
from tests.states.helpers import sigmas


def points(count, seed=0):
    return np.random.default_rng(seed).random((count, 2))


def instance(kind, count, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "asymmetric":
        return Tour(distances=rng.normal(size=(count, count)), neighbors=4)
    if kind == "matrix":
        matrix = rng.integers(20, size=(count, count))
        return Tour(distances=matrix + matrix.T, neighbors=4)
    if kind == "space":
        return Tour(rng.random((count, 3)), neighbors=4)
    return Tour(80 * points(count, seed), metric=kind, neighbors=4)


def all_lengths(tour):
    rest = list(itertools.permutations(range(1, tour.size)))
    orders = np.array([(0, *order) for order in rest])
    if tour.size == 1:
        return np.zeros(1)
    return tour.geometry.between(orders, np.roll(orders, -1, axis=1)).sum(axis=1)


KINDS = [
    "euclidean",
    "EUC_2D",
    "CEIL_2D",
    "ATT",
    "GEO",
    "great_circle",
    "space",
    "matrix",
    "asymmetric",
]


@pytest.mark.parametrize(
    ("metric", "pair", "distance"),
    [
        ("euclidean", [(0, 0), (1, 1)], math.sqrt(2)),
        ("EUC_2D", [(0, 0), (1.5, 2)], 3),
        ("euc_2d", [(0, 0), (1, 1)], 1),
        ("CEIL_2D", [(0, 0), (1, 1)], 2),
        ("ATT", [(0, 0), (30, 11)], 11),
        ("GEO", [(16.47, 96.10), (16.47, 94.44)], 153),  # the first two cities of burma14
        ("great_circle", [(0, 0), (90, 0)], 6371.0088 * math.pi / 2),
    ],
)
def test_metrics(metric, pair, distance):
    assert Tour(pair, metric=metric).energy([0, 1]) == pytest.approx(2 * distance)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 8])
def test_small_tours_are_solved(kind, count):
    tour = instance(kind, count, seed=count)
    result = anneal.minimize(tour, sweeps=3000, rng=0)
    assert result.fun == tour.energy(result.x) == pytest.approx(all_lengths(tour).min())
    assert result.x[0] == 0
    assert result.success


@given(st.sampled_from(KINDS), st.integers(4, 60), st.integers(0, 99))
def test_changes_add_up_to_the_length_of_a_tour_that_stays_whole(kind, count, seed):
    annealer = anneal.Annealer(instance(kind, count, seed), rng=seed)
    kernel, run = annealer.kernel, annealer.state
    kernel.start(run)
    (batch,) = run.batches
    kernel.advance(batch, Stage(0, np.array([20_000]), np.array([1e6])), 20_000, None)
    order, place, legs, mates, ties = batch.route
    assert batch.accepted > 100
    assert np.array_equal(place[order], np.arange(count))
    assert legs == pytest.approx(kernel.network.geometry.legs(order))
    assert ties.sum() == pytest.approx(2 * legs.sum())
    assert np.array_equal(mates.sum(axis=0)[order], np.roll(order, 1) + np.roll(order, -1))
    assert batch.tally[0] == pytest.approx(legs.sum())


def test_a_grid_is_solved_at_any_scale_and_with_repeated_points():
    grid = np.argwhere(np.ones((10, 10)))
    for scale, repeats in ((1, 1), (1e-12, 1), (1e12, 1), (1, 12)):
        result = anneal.minimize(Tour(scale * np.tile(grid, (repeats, 1))), sweeps=2000, rng=0)
        assert result.fun == pytest.approx(100 * scale, 1e-9, 0)
        assert len(result.x) == 100 * repeats


@pytest.mark.parametrize("count", [5, 50])
def test_points_that_all_coincide(count):
    assert anneal.minimize(Tour(np.ones((count, 2))), sweeps=10).fun == 0


def test_a_hidden_cycle_is_found_among_missing_roads():
    rng = np.random.default_rng(0)
    distances, cycle = np.where(rng.random((60, 60)) < 0.1, 2.0, 1e9), rng.permutation(60)
    distances[cycle, np.roll(cycle, -1)] = 1
    assert anneal.minimize(Tour(distances=distances), rng=0).fun == 60


def test_many_points_need_no_matrix_and_end_near_the_optimum():
    result = anneal.minimize(Tour(points(30_000)), sweeps=200, rng=0)
    assert 0.71 < result.fun / math.sqrt(30_000) < 0.76


@pytest.mark.parametrize("kind", ["euclidean", "asymmetric"])
def test_sampling_matches_enumeration_and_a_bias_would_be_caught(kind):
    tour, temperature = instance(kind, 9), 20 if kind == "euclidean" else 1
    lengths = all_lengths(tour)
    energy = anneal.sample(tour, temperature=temperature, draws=40_000, rng=0).mean("energy")

    def exact(temperature):
        return np.average(lengths, weights=np.exp((lengths.min() - lengths) / temperature))

    assert sigmas(energy, exact(temperature)) < 4
    assert sigmas(energy, exact(1.03 * temperature)) > 4


def test_keep_gives_distinct_tours_not_rotations_or_reversals():
    tour = Tour(points(7))
    result = anneal.minimize(tour, keep=4, sweeps=5000, replicas=2, rng=0)
    best = np.sort(all_lengths(tour))[:8:2]
    assert [other.fun for other in result.alternatives] == pytest.approx(best)


def test_the_result_does_not_depend_on_cuts_or_workers(monkeypatch):
    def run(**keywords):
        result = anneal.minimize(Tour(points(150)), sweeps=20, replicas=2, rng=0, **keywords)
        return result.x.tolist(), result.trace.energy.tolist()

    whole = run()
    assert run(workers=2) == whole
    monkeypatch.setattr(pacing, "GROWTH", 1)
    assert run() == whole


def test_limits_and_starts():
    tour = Tour(points(100))
    good = anneal.minimize(tour, sweeps=2000, rng=0)
    assert anneal.minimize(tour, max_evals=1001, replicas=3).nfev == 1001
    assert anneal.minimize(tour, x0=good.x, sweeps=1).fun <= good.fun
    early = anneal.minimize(tour, target=1.02 * good.fun, sweeps=2000, rng=0)
    assert (early.status, early.fun <= 1.02 * good.fun) == (Status.TARGET, True)
    assert early.nfev < good.nfev


def test_labels_and_a_move_of_ones_own():
    tour = Tour({"a": (0, 0), "c": (1, 1), "b": (0, 1), "d": (1, 0)})
    result = anneal.minimize(tour, sweeps=10)
    assert (result.route, result.by_label["c"]) == (["a", "b", "c", "d"], 2)
    assert anneal.minimize(tour, move=anneal.moves.Reverse(), sweeps=50, rng=0).fun == 4
    assert tour.plot(result.x).axes[0].get_title() == "Length 4"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (Tour, "needs points"),
        (lambda: Tour([]), r"\(n, d\)"),
        (lambda: Tour([(0, 0), (math.nan, 1)]), "Point 1"),
        (lambda: Tour(distances=np.ones((2, 3))), "square"),
        (lambda: Tour(distances=[[0, -math.inf], [1, 0]]), "from city 0 to city 1"),
        (lambda: Tour(1 - np.eye(5)), "distances="),
        (lambda: Tour(points(3), metric="taxi"), "metric must be"),
        (lambda: Tour([(120, 40)], metric="great_circle"), "latitude"),
        (lambda: Tour(points(3), labels="ab"), "3 cities, but 2 labels"),
        (lambda: Tour(np.broadcast_to(0.0, (MAX_CITIES + 1, 2))), "at most"),
        (lambda: Tour(points(3)).energy([0, 1, 1]), "each of the cities"),
        (lambda: anneal.minimize(Tour(points(3)), x0=[0, 1, 2, 0]), "without returning"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
