"""The lattice kernels keep the engine's contract."""

import tracemalloc

import numpy as np
import pytest

import anneal
import problems
from anneal.core import pacing

pytestmark = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")

MODEL = anneal.Ising.lattice((66, 70), field=0.001)


@pytest.fixture(params=[None, "metropolis", "wolff"])
def run(request):
    defaults = {"temperature": 2.3, "move": request.param, "draws": 12, "warmup": 5, "thin": 3}
    return lambda **keywords: anneal.sample(MODEL, rng=0, **defaults | keywords)


def same(first, second):
    return all(np.array_equal(first.series(name), second.series(name)) for name in first.names)


def test_the_result_depends_on_neither_the_clock_nor_the_workers(run, monkeypatch):
    whole = run()
    assert same(whole, run(workers=2))
    monkeypatch.setattr(pacing, "CALL_SECONDS", 0)
    assert same(whole, run())


def test_an_interrupted_run_resumes_to_the_same_result(run, tmp_path):
    def interrupt(intermediate_result):
        if intermediate_result.nit > 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "run", callback=interrupt)
    assert same(run(), run(checkpoint=tmp_path / "run"))


def test_thinning_keeps_every_third_sweep(run):
    assert np.array_equal(run().series("energy"), run(draws=36, thin=1).series("energy")[:, 2::3])


def test_observables_see_each_state(run):
    samples = run(
        observables={"square": lambda s: s @ s, "first": lambda s: s[:2]}, keep_draws=True
    )
    assert (samples.series("square") == MODEL.size).all()
    assert np.array_equal(samples.series("first"), samples.draws[..., :2])


def test_each_chain_takes_its_own_start(run):
    starts = np.array([[1], [-1], [-1]]) * np.ones(MODEL.size, int)
    samples = run(x0=starts, move="metropolis", temperature=1)
    assert np.sign(samples.series("magnetization")[:, -1]).tolist() == [1, -1, -1]
    with pytest.raises(ValueError, match="3 starts for 2"):
        run(x0=starts, chains=2)


def test_a_negative_temperature_is_refused(run):
    with pytest.raises(ValueError, match="temperature"):
        run(temperature=-1)


def test_a_large_lattice_takes_a_few_bytes_a_site():
    model = anneal.Ising.lattice((1024, 1024))
    anneal.sample(MODEL, temperature=2.3, draws=2, warmup=0)  # compiles
    tracemalloc.start()
    anneal.sample(model, temperature=2.3, draws=2, warmup=0, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * model.size


def test_wolff_minimizes_within_its_budget():
    model = problems.spin_glass((4, 4), rng=1)
    result = anneal.minimize(model, move="wolff", max_evals=50_001, keep=2, rng=0)
    assert result.fun == model.energy(result.x) == problems.enumerate_states(model).minimum
    assert 49_000 < result.nfev <= 50_001


@pytest.mark.parametrize("couplings", [{}, {("a", "a"): 2.0}])
def test_wolff_takes_a_model_without_bonds(couplings):
    model = anneal.Ising(couplings, offset=1)
    energy = anneal.sample(model, move="wolff", draws=100, rng=0).mean()
    assert energy.reliable
    assert energy.value == anneal.minimize(model, move="wolff", rng=0).fun == 1 - 2 * len(couplings)
