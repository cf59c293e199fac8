"""How a chain's function is called, and that nothing but the seed changes its result."""

import math
import pickle

import cloudpickle
import numpy as np
import pytest

import anneal
from anneal.core import pacing
from anneal.core.kernel import Job, Measure
from anneal.core.run import Run, Stage
from anneal.landscapes.landscape import Landscape
from tests.chains.helpers import Counted, funnel, run, tilted, tilted_gradient, tilted_sigmas

jitted = anneal.jit(tilted)


def short(*arguments, **keywords):
    return run(*arguments, **{"x0": [0.5, 0.5], "draws": 1000, "warmup": 300} | keywords)


def test_plain_vectorized_and_jitted_functions_give_the_same_draws():
    vectorized = Counted(tilted)
    plain, together = short(tilted), short(vectorized, vectorized=True)
    np.testing.assert_array_equal(short(jitted).draws, plain.draws)
    np.testing.assert_allclose(together.draws, plain.draws, atol=1e-9)
    assert together.nfev == sum(points.shape[1] for points in vectorized.points)
    assert len(vectorized.points) < together.nfev / 3


def test_a_jitted_log_density_with_args_and_a_gradient():
    @anneal.jit
    def log_density(x, factor):
        return -factor * jitted(x)

    @anneal.jit
    def jac(x, factor):
        slope = np.empty(2)
        slope[0], slope[1] = factor * (x[1] - 2 * x[0]), factor * (x[0] - 4 * x[1])
        return slope

    keywords = {"args": (3.0,), "jac": jac, "temperature": 3.0, "move": "hamiltonian"}
    assert tilted_sigmas(run(log_density=log_density, x0=[0, 0], **keywords)) < 4


@pytest.mark.parametrize("compile", [lambda function: function, anneal.jit])
def test_an_exception_propagates_with_the_best_so_far(compile):
    def energy(x):
        if x[0] < 1e-3:
            raise KeyError("too near", x[0])
        return x[0]

    with pytest.raises(KeyError, match="too near") as caught:
        anneal.minimize(compile(energy), [(0, 1)], polish=False, rng=0)
    partial = caught.value.partial_result
    assert 1e-3 <= partial.fun == partial.x[0] < 0.5


def spoiler(x):
    energy = tilted(x)
    x[:] = math.nan
    return energy


def test_a_function_may_edit_its_argument():
    np.testing.assert_array_equal(short(spoiler).draws, short(tilted).draws)


def jiggle(x, rng):
    return x + rng.normal(size=x.size)


@pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")
@pytest.mark.parametrize(
    "call",
    [
        lambda: short(funnel, x0=np.ones(3), draws=200, thin=3).draws,
        lambda: short(tilted, vectorized=True, draws=100).draws,
        lambda: short(tilted, jac=tilted_gradient, draws=100).draws,
        lambda: short(tilted, move=anneal.moves.Mixture(jiggle, "uniform"), draws=100).draws,
        lambda: anneal.minimize(tilted, [(-1, 2)] * 2, polish=False, sweeps=300, rng=0).x,
    ],
)
def test_where_a_stage_is_cut_changes_nothing(call, monkeypatch):
    whole = call()
    monkeypatch.setattr(pacing, "CALL_SECONDS", 0.0)
    np.testing.assert_array_equal(call(), whole)


def test_threads_change_nothing():
    np.testing.assert_array_equal(short(jitted, workers=2).draws, short(jitted).draws)


def started(function):
    kernel = Landscape(function, x0=[1, 1]).kernel(Job(x0=[1, 1], measure=Measure(1.0)))
    kernel.start(state := Run(np.random.default_rng(0)))
    return kernel, state


def test_a_shipped_kernel_holds_no_address():
    kernel, state = started(jitted)
    kernel.advance(state.batches[0], Stage(0, np.array([10]), np.ones(1), 1), 10, None)
    assert kernel.compiled
    assert "jitted" not in vars(pickle.loads(cloudpickle.dumps(kernel)).driver)


def test_nothing_is_tuned_while_measuring():
    kernel, state = started(tilted)
    chain = state.batches[0]

    def tuning():
        return chain.variables["scale"].tolist(), chain.menu["factor"].tolist()

    first = tuning()
    kernel.advance(chain, Stage(0, np.array([50]), np.ones(1)), 50, None)
    assert (tuned := tuning()) != first
    kernel.advance(chain, Stage(50, np.array([500]), np.ones(1), 1), 500, None)
    assert tuning() == tuned


def test_drift_tells_changed_data_from_noise():
    shift, noise, rng = [0.0], [0.0], np.random.default_rng(0)
    kernel, state = started(lambda x: tilted(x) + shift[0] + noise[0] * rng.normal())
    assert kernel.energy_drift(state) == 0
    noise[0] = 0.01
    assert kernel.energy_drift(state) == 0
    shift[0] = 1.0
    assert kernel.energy_drift(state) == pytest.approx(1, abs=0.1)


@pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")
def test_a_checkpoint_resumes_in_the_warm_up(tmp_path):
    def stop_soon(intermediate_result):
        if intermediate_result.nit > 150:
            raise KeyboardInterrupt

    keywords = {"x0": np.ones(3), "checkpoint": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        short(funnel, callback=stop_soon, **keywords)
    resumed = short(funnel, **keywords)
    np.testing.assert_array_equal(resumed.draws, short(funnel, x0=np.ones(3)).draws)
