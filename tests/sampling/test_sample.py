import dataclasses
import math
import tracemalloc

import numpy as np
import pytest

import anneal
from anneal.sampling import UnreliableWarning, engine, memory
from tests.sampling.helpers import SpringKernel, Springs, sigmas

short_runs = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")


@pytest.fixture(scope="module")
def springs():
    return anneal.sample(Springs(3), temperature=2, draws=4000, chains=32, keep_draws=True, rng=0)


def test_estimates_are_exact(springs):
    assert sigmas(springs.mean("energy"), 3) < 4
    assert sigmas(springs.heat_capacity(), 1.5) < 4
    assert sigmas(springs.mean("x"), 0) < 4
    assert sigmas(springs.mean(lambda x: x[0] ** 2), 2) < 4
    assert sigmas(springs.estimate(lambda a, b: math.log(a) + b, "energy", "x[1]"), math.log(3)) < 4


def test_a_small_error_would_be_caught(springs):
    assert sigmas(springs.mean("energy"), 3 * 1.06) > 4
    assert sigmas(springs.heat_capacity(), 1.5 * 1.15) > 4


def test_shapes_and_counts(springs):
    assert springs.draws.shape == (32, 4000, 3)
    assert np.allclose(springs.series("energy"), (springs.draws**2).sum(axis=2) / 2)
    assert springs.nfev == 32 * (200 + 4000)
    moved = np.diff(springs.series("energy")) != 0
    assert springs.acceptance_rate == pytest.approx(moved.mean(), abs=1e-3)
    assert springs.autocorrelation("x[0]")[0] == 1
    assert 1 + 2 * springs.autocorrelation()[1:60].sum() == pytest.approx(springs.mean().tau, 0.1)


@short_runs
def test_thin_and_warmup_count_sweeps():
    every = anneal.sample(Springs(), draws=70, warmup=0, rng=0).series("energy")
    some = anneal.sample(Springs(), draws=20, warmup=10, thin=3, rng=0).series("energy")
    assert np.array_equal(some, every[:, 12::3])


def test_a_short_run_warns_at_the_callers_line():
    with pytest.warns(UnreliableWarning, match="raise draws") as caught:
        samples = anneal.sample(Springs(), draws=100, keep_draws=True, rng=0)
    assert caught[0].filename == __file__
    with pytest.warns(UnreliableWarning, match="x.0."):
        assert not samples.mean("x[0]").reliable


def test_a_default_run_goes_on_until_it_is_reliable(monkeypatch):
    monkeypatch.setattr(SpringKernel, "draws", 250)
    samples = anneal.sample(Springs(), rng=0)
    assert samples.series("energy").shape[1] in (500, 1000, 2000)
    assert samples.mean().reliable


def test_a_default_run_drops_the_draws_of_a_warmup_that_was_too_short(monkeypatch):
    def start_far_out(self, run, start=SpringKernel.start):
        start(self, run)
        for batch in run.batches:
            batch.x += 400
            batch.energies = (batch.x**2).sum(axis=1) / 2

    monkeypatch.setattr(SpringKernel, "start", start_far_out)
    samples = anneal.sample(Springs(), rng=0)
    assert samples.warmup > 1000
    assert samples.mean().reliable
    assert sigmas(samples.mean(), 1) < 4
    with pytest.warns(UnreliableWarning, match="raise warmup"):
        anneal.sample(Springs(), warmup=200, draws=2000, rng=0)


def test_a_default_warmup_waits_for_the_kernel(monkeypatch):
    monkeypatch.setattr(SpringKernel, "settled", lambda self, run: run.step > 500)
    assert anneal.sample(Springs(), rng=0).warmup == 800
    assert anneal.sample(Springs(), warmup=30, rng=0).warmup == 30


def test_a_kernel_that_never_settles_needs_a_long_run(monkeypatch):
    monkeypatch.setattr(SpringKernel, "settled", lambda self, run: False)
    monkeypatch.setattr(SpringKernel, "warmup", 20)
    monkeypatch.setattr(SpringKernel, "draws", 500)
    with pytest.warns(UnreliableWarning, match="never settled"):
        assert anneal.sample(Springs(), draws=3000, rng=0).warmup == 16 * 20
    assert anneal.sample(Springs(), draws=4000, rng=0).mean().reliable


def test_ess_runs_until_every_mean_has_that_many():
    samples = anneal.sample(Springs(), ess=2500, keep_draws=True, rng=0)
    assert 2500 <= min(samples.mean(name).ess for name in samples.names) < 3500
    assert samples.status == anneal.Status.TARGET


def test_ess_warns_when_draws_end_the_run_first():
    with pytest.warns(UnreliableWarning, match="of the 100,000 effective samples"):
        samples = anneal.sample(Springs(), ess=100_000, draws=1500, rng=0)
    assert samples.series("energy").shape == (8, 1500)


def test_ess_gives_up_on_chains_that_do_not_mix(monkeypatch):
    monkeypatch.setattr(SpringKernel, "draws", 20)
    with pytest.warns(UnreliableWarning):
        samples = anneal.sample(Springs(200), ess=1000, rng=0)
    assert samples.status == anneal.Status.EXHAUSTED


@short_runs
def test_a_time_limit_is_used_and_cuts_a_default_warmup(monkeypatch):
    monkeypatch.setattr(SpringKernel, "warmup", 10**12)
    samples = anneal.sample(Springs(), time_limit=0.5, rng=0)
    assert samples.status == anneal.Status.TIME_LIMIT
    assert samples.series("energy").shape[1] > 0


def test_a_run_that_ends_in_its_warmup_has_no_draws():
    with pytest.warns(UnreliableWarning, match="too few draws"):
        samples = anneal.sample(Springs(), time_limit=0.02, warmup=10**12, rng=0)
    with pytest.warns(UnreliableWarning):
        assert math.isnan(samples.heat_capacity().value)
    assert "0 draws" in repr(samples)


@short_runs
def test_a_run_of_open_length_thins_what_it_keeps(monkeypatch):
    monkeypatch.setattr(engine, "OPEN_BYTES", 8 * 8 * 300)
    samples = anneal.sample(Springs(), ess=1000, rng=0)
    series, thin = samples.series("energy"), samples.thin
    assert thin > 1
    sweeps = samples.nfev // 8 - 200
    every = anneal.sample(Springs(), draws=sweeps, rng=0).series("energy")
    assert np.array_equal(series, every[:, ::-thin][:, ::-1][:, -series.shape[1] :])


@pytest.mark.parametrize(
    "keywords",
    [{"draws": 10**13}, {"chains": 10**12}, {"ess": 1e14}, {"draws": 10**7, "keep_draws": True}],
)
def test_a_request_too_large_is_refused_before_any_step(keywords, monkeypatch):
    monkeypatch.setattr(SpringKernel, "advance", None)
    with pytest.raises(ValueError, match=r"GB of memory.*keep_draws=False"):
        anneal.sample(Springs(10**5), **keywords)


def test_joining_keeps_the_draws_that_every_chain_has():
    blocks = [
        [{"energy": np.array([[1, 2]])}, {"energy": np.array([[3.5]])}],
        [{"energy": np.array([[4, 5], [6, 7]])}],
    ]
    assert memory.Store().join(blocks)["energy"].tolist() == [[1, 2], [4, 5], [6, 7]]
    assert blocks[0][0]["energy"].tolist() == [[1, 2, 3.5]]


def test_a_store_widens_for_later_blocks():
    store, blocks = memory.Store(), [{"energy": np.array([[1, 2]])}]
    store.join([blocks], room=9)
    blocks.append({"energy": np.array([[0.5]])})
    assert store.join([blocks], room=9)["energy"].tolist() == [[1, 2, 0.5]]


@short_runs
def test_memory_is_what_is_kept():
    tracemalloc.start()
    samples = anneal.sample(Springs(500), draws=1000, keep_draws=True, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * samples.draws.nbytes


def test_states_of_different_lengths_are_joined_as_objects():
    blocks = [[{"energy": np.zeros((1, 2)), "state": np.ones((1, 2, n))}] for n in (3, 4)]
    assert [len(state) for state in memory.Store().join(blocks)["state"].flat] == [3, 3, 4, 4]


@short_runs
def test_an_exception_carries_the_draws_so_far():
    def interrupt(intermediate_result):
        if intermediate_result.nit > 1000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        anneal.sample(Springs(), rng=0, callback=interrupt)
    partial = caught.value.partial_result
    assert partial.status == anneal.Status.INTERRUPTED
    assert sigmas(partial.mean(), 1) < 4


@short_runs
@pytest.mark.parametrize("stop", [100, 700])
@pytest.mark.parametrize("length", [{"draws": 900}, {"ess": 900}])
def test_a_resumed_run_equals_the_unbroken_one(tmp_path, stop, length):
    def run(**keywords):
        return anneal.sample(Springs(), rng=0, **length, **keywords)

    path = tmp_path / "run"
    run(checkpoint=path, callback=lambda intermediate_result: intermediate_result.nit > stop)
    resumed, unbroken = run(checkpoint=path), run()
    assert np.array_equal(resumed.series("energy"), unbroken.series("energy"))
    assert resumed.acceptance_rate == unbroken.acceptance_rate
    with pytest.raises(ValueError, match="different thin"):
        run(checkpoint=path, thin=2)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"temperature": -1}, ValueError, "negative temperature"),
        ({"temperature": 0}, ValueError, "anneal.minimize"),
        ({"temperature": math.nan}, ValueError, "temperature"),
        ({"temperature": [1, 2]}, TypeError, "temperature"),
        ({"draws": 0}, ValueError, "draws"),
        ({"warmup": -1}, ValueError, "warmup"),
        ({"thin": 0.5}, ValueError, "thin"),
        ({"chains": 0}, ValueError, "chains"),
        ({"ess": -5}, ValueError, "ess"),
        ({"time_limit": 0}, ValueError, "time_limit"),
        ({"log_density": sum}, TypeError, "exactly one"),
        ({"observables": [sum]}, TypeError, "dict"),
        ({"observables": {"a": 1}}, TypeError, "functions of a state"),
        ({"observables": {"energy": sum}}, ValueError, "taken"),
        ({"sweeps": 10}, TypeError, "sweeps"),
    ],
)
def test_bad_keywords_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        anneal.sample(Springs(), **keywords)


def test_asking_for_what_is_not_there_names_the_way_out(springs):
    bare = dataclasses.replace(springs, measured={"energy": springs.series("energy")})
    with pytest.raises(AttributeError, match="keep_draws=True"):
        bare.mean(lambda x: x[0])
    with pytest.raises(KeyError, match="There is energy"):
        springs.mean("enrgy")
    with pytest.raises(ValueError, match="spin model"):
        springs.susceptibility()
    with pytest.raises(ValueError, match="single number"):
        springs.estimate(abs, "x")
