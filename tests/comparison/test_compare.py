"""`compare` gives every solver the same budget, and judges all by one rule."""

import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.optimize import NonlinearConstraint

import anneal

BOX = [(-2.0, 3.0)] * 2
PEERS = ["dual_annealing", "differential_evolution", "basinhopping", "shgo", "direct"]


def bowl(x, centre=0.7):
    return float(((x - centre) ** 2).sum())


def guess(fun, bounds, max_evals, rng):
    """A solver that minds neither its budget, nor the box, nor errors."""
    while True:
        try:
            fun(rng.normal(0, 5, len(bounds)))
        except Exception:
            continue


def compare(function=bowl, bounds=BOX, **keywords):
    return anneal.compare(function, bounds, **{"max_evals": 150, "repeats": 2, "rng": 0} | keywords)


def test_no_solver_passes_the_budget_or_leaves_the_box():
    calls = []
    table = compare(lambda x: calls.append(x) or bowl(x), solvers={"guess": guess})
    assert [row["solver"] for row in table.rows()] == ["anneal", *PEERS, "guess"]
    trials = [trial for runs in table.trials.values() for trial in runs]
    assert len(calls) == sum(trial.nfev for trial in trials)
    assert max(trial.nfev for trial in trials) == 150
    assert np.min(calls) >= -2
    assert np.max(calls) <= 3
    assert all(bowl(trial.x) == trial.best and not trial.failure for trial in trials)
    assert (table["anneal"]["success_rate"], table["guess"]["success_rate"]) == (1, 0)
    assert (table["dual_annealing"]["runs"], table["direct"]["runs"]) == (2, 1)


def test_a_solver_that_returns_early_starts_again_and_one_that_fails_is_a_row():
    solvers = {
        "once": lambda fun, bounds, max_evals, rng: fun(rng.random(2)),
        "idle": lambda *_: None,
        "broken": lambda *_: 1 / 0,
    }
    table = compare(peers=[], solvers=solvers)
    assert (table["once"]["nfev"], table["idle"]["nfev"]) == (150, 0)
    assert "broken failed in 2 of 2 runs: ZeroDivisionError" in str(table)


def test_only_feasible_points_score_and_a_peer_that_cannot_take_the_problem_says_so():
    table = compare(constraints=NonlinearConstraint(np.sum, -np.inf, 1), solvers={"guess": guess})
    assert table.best == pytest.approx(0.08)
    assert table["basinhopping"]["success_rate"] == table["anneal"]["success_rate"] == 1
    assert "dual_annealing cannot take constraints" in str(table)

    table = compare(integrality=[True, False], solvers={"guess": guess})
    assert table.best == pytest.approx(0.09)
    assert table["differential_evolution"]["runs"] == 2
    assert table["basinhopping"]["note"] == "cannot take integers"


@pytest.mark.parametrize("together", [False, True])
def test_peers_get_the_gradient(together):
    def gradient(x):
        return 2 * (x - 0.7)

    given = (lambda x: (bowl(x), gradient(x)), True) if together else (bowl, gradient)
    settings = {"bounds": [(-2, 3)] * 10, "peers": "basinhopping", "target": 1e-9}
    assert compare(given[0], jac=given[1], **settings)["basinhopping"]["calls_to_target"] < 8
    assert compare(**settings)["basinhopping"]["calls_to_target"] > 20


def test_success_does_not_depend_on_the_scale():
    table = compare(lambda x: 1e-12 * bowl(x), peers=[], solvers={"guess": guess})
    assert (table["anneal"]["success_rate"], table["guess"]["success_rate"]) == (1, 0)


@pytest.mark.parametrize("peer", PEERS)
def test_an_error_of_the_objective_is_not_blamed_on_a_solver(peer):
    calls = iter(range(160))
    with pytest.raises(IndexError) as caught:
        compare(lambda x: bowl(x) + [0][next(calls) // 155], peers=[peer])
    assert caught.value.partial_result["anneal"]["runs"] == 1


def test_the_result_depends_on_the_seed_and_not_on_the_workers():
    def values(**keywords):
        trials = compare(args=(0.2,), peers=PEERS[:2], **keywords).trials
        return [trial.values for runs in trials.values() for trial in runs]

    assert values() == values(workers=map) != values(rng=1)


def test_the_plot_has_a_curve_for_each_solver_that_ran():
    figure = compare(x0=[0, 0], bounds=None).plot()
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["anneal", "basinhopping", "success"]
    assert figure.axes[1].lines[0].get_ydata()[[0, -1]].tolist() == [0, 1]
    plt.close(figure)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_evals": 0}, "max_evals"),
        ({"repeats": 0}, "repeats"),
        ({"target": math.nan}, "target"),
        ({"peers": ["cma"]}, "peers must be among"),
        ({"solvers": ["direct"]}, "solvers must be a dict"),
        ({"solvers": {"anneal": guess}}, "another name"),
        ({"bounds": [(0, None)]}, "needs x0"),
        ({"function": anneal.Ising.lattice((2, 2)), "bounds": None}, "function of a vector"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(**keywords)
