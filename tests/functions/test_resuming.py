"""A search that is cut or broken off anywhere goes on to make the very same calls."""

import itertools

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import anneal
from anneal.core import pacing
from anneal.landscapes.search import stencil
from tests.functions.helpers import Recorder, ripples

CALL = {"bounds": [(-5, 5)] * 4, "max_evals": 1500, "keep": 2, "rng": 0}
KINDS = {
    "plain": {},
    "gradient": {"jac": lambda x: 2 * (x - 1.3) + 20 * np.pi * np.sin(2 * np.pi * (x - 1.3))},
    "mixed": {"constraints": LinearConstraint(np.ones(4), ub=3), "integrality": [1, 0, 0, 0]},
    "replicas": {"replicas": 3},
}


class Flaky:
    """Raises at every 131st call, whoever makes it."""

    def __init__(self, error):
        self.calls, self.error = itertools.count(1), error

    def __call__(self, x):
        if next(self.calls) % 131 == 0:
            raise self.error
        return ripples(x)


def summary(result):
    found = [(each.x.tolist(), each.fun) for each in result.alternatives]
    return found, result.nfev, result.nit, result.descents, result.trace.energy.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_does_not_depend_on_how_stages_are_cut(kind, monkeypatch):
    whole = anneal.minimize(ripples, **CALL, **KINDS[kind])
    monkeypatch.setattr(pacing, "GROWTH", 0)  # a single step in each call
    assert summary(anneal.minimize(ripples, **CALL, **KINDS[kind])) == summary(whole)


@pytest.mark.parametrize(
    ("kind", "error"),
    list(zip(KINDS, [KeyboardInterrupt, MemoryError, OSError, ValueError], strict=True)),
)
def test_exceptions_lose_no_call(kind, error, tmp_path):
    f, breaks, result = Flaky(error), [], None
    while result is None:
        try:
            result = anneal.minimize(f, checkpoint=tmp_path / "run", **CALL, **KINDS[kind])
        except error as caught:
            breaks.append(caught.partial_result.nfev)
    assert summary(result) == summary(anneal.minimize(ripples, **CALL, **KINDS[kind]))
    assert breaks[0] == 130
    assert len(breaks) == 11


def test_a_journal_that_does_not_fit_the_replay_is_dropped(tmp_path, monkeypatch):
    f, call = Recorder(Flaky(OSError)), CALL | {"bounds": [(-5, 5)] * 20, "max_evals": 250}
    with pytest.raises(OSError):  # noqa: PT011
        anneal.minimize(f, checkpoint=tmp_path / "run", **call)
    monkeypatch.setattr(stencil, "RADIUS", 0.1)  # as another version or machine might differ
    result = anneal.minimize(f, checkpoint=tmp_path / "run", **call)
    assert result.fun == ripples(result.x) == min(f.values)
    assert result.nfev == len(f.values) - 1 == 250  # one call checked the checkpoint


def test_a_noisy_objective_resumes_and_changed_data_does_not(tmp_path):
    noise, data = np.random.default_rng(0), [0.0]

    def noisy(x):
        return ripples(x) + data[0] + 0.01 * noise.normal()

    call = CALL | {"checkpoint": tmp_path / "run"}
    anneal.minimize(noisy, callback=lambda intermediate_result: True, **call)
    assert anneal.minimize(noisy, **call).nfev == 1500
    data[0] = 5.0
    with pytest.raises(ValueError, match="has changed"):
        anneal.minimize(noisy, **call)
