import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anneal
from anneal.core import pacing
from anneal.sampling import UnreliableWarning, spacing
from tests.sampling.helpers import Springs, autoregressive, sigmas

short_runs = pytest.mark.filterwarnings("ignore::anneal.sampling.UnreliableWarning")


@pytest.fixture(scope="module")
def ladder():
    return anneal.temper(Springs(4), temperatures=[2, 1, 4], chains=32, draws=2500, rng=0)


def test_each_rung_is_exact_and_in_the_given_order(ladder):
    assert [rung.temperature for rung in ladder] == [2, 1, 4]
    assert all(sigmas(rung.mean(), 2 * rung.temperature) < 4 for rung in ladder)
    assert all(sigmas(rung.mean(), 2.1 * rung.temperature) > 4 for rung in ladder)


def test_swap_rates_are_exact(ladder):
    # Twice the chance that the colder of two Gamma(2) energies is the higher: 2 · 7/27.
    assert ladder.swap_rates == pytest.approx([14 / 27] * 2, abs=0.02)
    assert ladder.round_trips > 100


def test_log_z_is_relative_to_the_first_temperature(ladder):
    exact = 2 * np.log(ladder.temperatures / 2)
    assert ladder.log_z[0] == ladder.log_z_error[0] == 0
    assert sigmas(ladder.log_z_estimate[1:], exact[1:]) < 4
    assert sigmas(ladder.log_z_estimate[1:], 1.05 * exact[1:]) > 4


@pytest.mark.parametrize("temperature", [1, 1.4, 2, 3.1, 4])
def test_reweighting_is_exact_between_the_rungs(ladder, temperature):
    there = ladder.at(temperature)
    assert sigmas(there.mean("energy"), 2 * temperature) < 4
    assert sigmas(there.mean("energy"), 2.1 * temperature) > 4
    assert sigmas(there.heat_capacity(), 2) < 4
    assert abs(there.log_z.value - 2 * math.log(temperature / 2)) < 4 * there.log_z.error + 1e-9


def exact_ladder(temperatures, seed, offset=0.0):
    """Springs in four dimensions, with rungs that are correlated in time and with each other."""
    shared = autoregressive(6, (16, 1500), seed)
    rungs = []
    for index, temperature in enumerate(temperatures):
        x = 0.8 * shared + 0.6 * autoregressive(6, (16, 1500), (seed, index + 1))
        energies = temperature * (x**2).reshape(4, 4, -1).sum(axis=0) / 2 + offset
        rungs.append(anneal.Samples({"energy": energies}, temperature))
    return anneal.Ladder(rungs, np.ones(len(rungs) - 1), 1)


@short_runs
def test_errors_of_log_z_and_of_reweighting_match_their_scatter():
    scores = []
    for seed in range(100):
        ladder = exact_ladder([1, 2, 4], seed)
        there = ladder.at(3)
        found = ladder.log_z_estimate[2], there.log_z, there.mean(), there.heat_capacity()
        exact = 2 * math.log(4), 2 * math.log(3), 6, 2
        scores.append([(e.value - x) / e.error for e, x in zip(found, exact, strict=True)])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == pytest.approx([1] * 4, abs=0.2)


def test_an_offset_in_the_energy_only_shifts_log_z():
    plain, shifted = exact_ladder([1, 2], 0), exact_ladder([1, 2], 0, offset=1e9)
    assert shifted.log_z[1] - 1e9 / 2 == pytest.approx(plain.log_z[1], abs=1e-5)
    capacities = [ladder.at(1.5).heat_capacity() for ladder in (plain, shifted)]
    assert capacities[0].value == pytest.approx(capacities[1].value, rel=1e-5)
    assert capacities[0].error == pytest.approx(capacities[1].error, rel=1e-3)


def test_rungs_that_do_not_overlap_are_flagged():
    with pytest.warns(UnreliableWarning) as caught:
        ladder = anneal.temper(Springs(4), temperatures=[1, 1e8], draws=1500, warmup=5000, rng=0)
    assert any("no state made a round trip" in str(warning.message) for warning in caught)
    with pytest.warns(UnreliableWarning, match="hardly overlap"):
        _ = ladder.log_z
    with pytest.warns(UnreliableWarning, match="hardly overlap"):
        assert not ladder.at(100).mean().reliable


def test_reweighting_does_not_extrapolate(ladder):
    with pytest.raises(ValueError, match="from T = 1 to 4"):
        ladder.at(0.9)


@short_runs
def test_an_automatic_ladder_swaps_about_half_of_the_time():
    ladder = anneal.temper(
        Springs(4), temperatures=(20, 1), rungs="auto", swap_every=1, chains=64, draws=300, rng=0
    )
    assert ladder.temperatures[[0, -1]].tolist() == [20, 1]
    assert ladder.swap_rates == pytest.approx([0.53] * (len(ladder) - 1), abs=0.12)


@given(
    gaps=st.lists(st.floats(1e-3, 10), min_size=1, max_size=9),
    hot=st.sampled_from([1.001, 3, 1e12, math.inf]),
    count=st.integers(2, 12),
)
def test_respacing_keeps_the_ends_and_the_order(gaps, hot, count):
    placed = spacing.respaced(spacing.even(1, hot, len(gaps) + 1), np.array(gaps), count)
    assert (len(placed), placed[0], placed[-1]) == (count, 1, hot)
    assert np.all(np.diff(placed) > 0)


@short_runs
@pytest.mark.parametrize("stop", [5, 60, 170])
def test_neither_resuming_nor_the_clock_changes_the_result(tmp_path, monkeypatch, stop):
    def run(**keywords):
        length = {"warmup": 128, "draws": 50, "thin": 2}
        return anneal.temper(
            Springs(), temperatures=(1, 9), rungs="auto", rng=0, **length, **keywords
        )

    path, unbroken = tmp_path / "run", run()
    monkeypatch.setattr(pacing, "CALL_SECONDS", 0)
    run(checkpoint=path, callback=lambda intermediate_result: intermediate_result.nit > stop)
    resumed = run(checkpoint=path)
    assert repr(resumed) == repr(unbroken)
    assert np.array_equal(resumed[-1].series("energy"), unbroken[-1].series("energy"))


def test_a_ladder_is_saved_and_drawn(ladder, tmp_path):
    ladder.save(tmp_path / "ladder")
    loaded = anneal.load(tmp_path / "ladder")
    assert loaded._repr_html_() == ladder._repr_html_()
    figure = loaded.plot()
    assert [bar.get_height() for bar in figure.axes[2].patches] == ladder.swap_rates.tolist()
    plt.close(figure)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"temperatures": 2.0}, TypeError, "list of numbers"),
        ({"temperatures": [2.0]}, ValueError, "anneal.sample"),
        ({"temperatures": []}, ValueError, "at least one"),
        ({"temperatures": [1, 1]}, ValueError, "distinct"),
        ({"temperatures": [1, -1]}, ValueError, "above zero"),
        ({"temperatures": [1, 2, 3], "rungs": 5}, ValueError, "two ends"),
        ({"temperatures": [1, 2], "rungs": "many"}, TypeError, "auto"),
        ({"temperatures": [1, 2], "rungs": 10**9}, ValueError, "2 to 1000"),
        ({"temperatures": [1, 2], "swap_every": 0}, ValueError, "swap_every"),
        ({"temperatures": [1, 2], "rungs": 1000, "draws": 10**8}, ValueError, "memory"),
    ],
)
def test_bad_ladders_are_named(keywords, error, message):
    with pytest.raises(error, match=message):
        anneal.temper(Springs(), **keywords)
