"""A checkpoint answers only its own problem, and a finished one accepts a larger budget."""

import importlib

import numpy as np
import pytest

import anneal
import problems
from tests.runs import jobs

pytestmark = pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")
SETTINGS = {"threshold": 0.0}


class Knapsack:
    def __init__(self, capacity):
        self.weights, self.values = np.random.default_rng(0).integers(1, 20, (2, 20))
        self.capacity = capacity

    def compute_cost(self, x):
        return -self.values @ x + 100 * max(0, self.weights @ x - self.capacity)

    __call__ = compute_cost


class StatefulObjective:
    def __init__(self):
        self.call_count, self.log, self.cache = 0, [], {}
        self.rng = np.random.default_rng()

    def __call__(self, x):
        self.call_count += 1
        self.log.append(x)
        return self.cache.setdefault(x.tobytes(), x @ x) + 1e-3 * self.rng.normal()


def stop_halfway(intermediate_result):
    return intermediate_result.progress > 0.5


def test_changed_global_of_a_constraint_is_rejected(tmp_path, monkeypatch):
    constraint = {"type": "ineq", "fun": lambda x: x[0] - SETTINGS["threshold"]}
    keywords = {"constraints": constraint, "max_evals": 300, "checkpoint": tmp_path / "run"}
    anneal.minimize(jobs.bumpy, [(-5, 5)] * 4, rng=0, **keywords)
    monkeypatch.setitem(SETTINGS, "threshold", 3.0)
    with pytest.raises(ValueError, match=r"threshold.*constraints"):
        anneal.minimize(jobs.bumpy, [(-5, 5)] * 4, rng=0, **keywords)


@pytest.mark.parametrize("build_objective", [Knapsack, lambda size: Knapsack(size).compute_cost])
def test_changed_attribute_is_rejected(build_objective, tmp_path):
    keywords = {"x0": np.zeros(20, int), "move": anneal.moves.Flip(), "max_evals": 2000, "rng": 0}
    anneal.minimize(build_objective(50), checkpoint=tmp_path / "run", **keywords)
    with pytest.raises(ValueError, match="capacity"):
        anneal.minimize(build_objective(100), checkpoint=tmp_path / "run", **keywords)


def test_changed_observable_is_rejected(tmp_path, monkeypatch):
    observables = {"tail": lambda x: float(x[0] > SETTINGS["threshold"])}
    jobs.density(observables=observables, checkpoint=tmp_path / "run")
    monkeypatch.setitem(SETTINGS, "threshold", 1.0)
    with pytest.raises(ValueError, match="observable"):
        jobs.density(observables=observables, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("is_new_instance", [False, True])
def test_noisy_objective_that_modifies_itself_resumes(is_new_instance, tmp_path):
    objective = StatefulObjective()
    keywords = {"max_evals": 2000, "checkpoint": tmp_path / "run", "rng": 0}
    first = anneal.minimize(objective, [(-1, 1)] * 2, callback=stop_halfway, **keywords)
    objective = StatefulObjective() if is_new_instance else objective
    previous_count = objective.call_count
    assert anneal.minimize(objective, [(-1, 1)] * 2, **keywords).nfev == 2000
    assert objective.call_count - previous_count < 2000 - first.nfev + 50


def test_function_with_a_lazy_import_resumes(tmp_path, monkeypatch):
    source = "lazy from lazy_helper import square\n\ndef cost(x):\n    return square(x) + 1 / 3\n"
    (tmp_path / "lazy_model.py").write_text(source)
    (tmp_path / "lazy_helper.py").write_text("def square(x):\n    return x @ x\n")
    monkeypatch.syspath_prepend(tmp_path)
    cost = importlib.import_module("lazy_model").cost
    keywords = {"max_evals": 1000, "checkpoint": tmp_path / "run", "rng": 0}
    anneal.minimize(cost, [(-1, 1)] * 2, callback=stop_halfway, **keywords)
    result = anneal.minimize(cost, [(-1, 1)] * 2, **keywords)
    assert (result.nfev, result.fun) == (1000, pytest.approx(1 / 3))


MINIMIZATIONS = {
    "search": {"objective": jobs.bumpy, "bounds": [(-5, 5)] * 4},
    "textbook": {"objective": jobs.bumpy, "bounds": [(-5, 5)] * 4, "polish": False},
    "custom": {"objective": jobs.assignment_cost, "x0": [*range(12)], "move": jobs.swap_two},
    "sparse": {"objective": problems.spin_glass((8, 8, 8), rng=0)},
    "dense": {"objective": problems.sherrington_kirkpatrick(200, rng=0)},
    "wolff": {"objective": anneal.Ising.lattice((8, 8)), "move": "wolff"},
    "tour": {"objective": anneal.Tour(np.random.default_rng(0).random((100, 2)))},
}


@pytest.mark.parametrize("name", MINIMIZATIONS)
def test_finished_minimization_continues_to_more_sweeps(name, tmp_path):
    keywords = MINIMIZATIONS[name] | {"checkpoint": tmp_path / "run", "rng": 0}
    first, second = (anneal.minimize(sweeps=sweeps, **keywords) for sweeps in (10, 200))
    assert (first.nit, second.nit) == (10, 200)
    assert second.fun <= first.fun
    assert anneal.minimize(sweeps=200, **keywords).fun == second.fun
    with pytest.raises(ValueError, match="sweeps"):
        anneal.minimize(sweeps=100, **keywords)


@pytest.mark.parametrize("name", ["search", "textbook", "custom"])
def test_finished_minimization_spends_only_the_extra_evaluations(name, tmp_path):
    calls = []
    keywords = MINIMIZATIONS[name] | {"checkpoint": tmp_path / "run", "rng": 0}
    objective = keywords.pop("objective")

    def record_call(x):
        calls.append(x)
        return objective(x)

    first, second = (anneal.minimize(record_call, max_evals=n, **keywords) for n in (500, 2000))
    assert second.nfev == 2000
    assert len(calls) < 2030
    assert second.fun <= first.fun


@pytest.mark.parametrize("name", MINIMIZATIONS)
def test_finished_minimization_continues_to_a_larger_time_limit(name, tmp_path):
    keywords = MINIMIZATIONS[name] | {"checkpoint": tmp_path / "run", "rng": 0}
    first, second = (anneal.minimize(time_limit=limit, **keywords) for limit in (0.01, 0.3))
    assert second.nfev > first.nfev
    assert second.fun <= first.fun


@pytest.mark.parametrize(
    "sample_draws",
    [
        lambda **run: anneal.sample(lambda x: x @ x / 2, x0=[0.0, 1.0], **run),
        lambda **run: anneal.sample(anneal.Ising.lattice((8, 8)), temperature=3, **run),
        lambda **run: anneal.sample(**MINIMIZATIONS["custom"], **run),
        lambda **run: anneal.temper(problems.spin_glass((4, 4), rng=0), temperatures=[2, 3], **run)[
            0
        ],
    ],
)
def test_finished_sampling_continues_to_more_draws(sample_draws, tmp_path):
    first, second = (
        sample_draws(draws=draws, checkpoint=tmp_path / "run", rng=0).series("energy")
        for draws in (200, 500)
    )
    assert second.shape[1] == 500
    np.testing.assert_array_equal(second[:, :200], first)
