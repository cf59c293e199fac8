import math
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from anneal.sampling.estimate import Estimate, function_of_means, mean_of
from tests.sampling.helpers import autoregressive

with warnings.catch_warnings(action="ignore"):
    import arviz


def skewed(series):
    """The same ranks, with the distribution Exp(1)."""
    return -special.log_ndtr(-series)


@pytest.mark.parametrize("tau", [0.5, 1, 7, 60])
@pytest.mark.parametrize("shape", [(4, 1000), (2, 3001)])
def test_ess_and_rhat_are_those_of_arviz(tau, shape):
    series = skewed(autoregressive(tau, shape, 0)).round(1)  # with ties
    estimate = mean_of(series)
    assert estimate.ess == pytest.approx(arviz.ess(series, method="mean"), rel=0.005)
    assert estimate.rhat == pytest.approx(arviz.rhat(series), abs=1e-9)
    assert estimate.ess == pytest.approx(series.size / estimate.tau)


@pytest.mark.parametrize("tau", [1, 10, 300])
def test_long_series_are_reduced_and_still_agree(tau):
    series = autoregressive(tau, (4, 100_000), 1)
    estimate = mean_of(series)
    assert estimate.tau == pytest.approx(tau, rel=0.15)
    assert estimate.ess == pytest.approx(arviz.ess(series, method="bulk"), rel=0.1)
    assert estimate.rhat == pytest.approx(arviz.rhat(series), abs=0.002)


def test_intervals_cover_where_naive_ones_do_not():
    runs = [skewed(autoregressive(20, (4, 3000), seed)) for seed in range(200)]
    estimates = [mean_of(series) for series in runs]
    assert np.mean([low < 1 < high for low, high in map(Estimate.interval, estimates)]) > 0.9
    assert np.mean([estimate.reliable for estimate in estimates]) > 0.95
    assert np.mean([abs(x.mean() - 1) < 1.96 * x.std() / x.size**0.5 for x in runs]) < 0.5


def test_a_slow_mode_under_much_noise_is_counted():
    series = autoregressive(1, (4, 200_000), 0) + 0.1 * autoregressive(2000, (4, 200_000), 1)
    assert mean_of(series).tau == pytest.approx((1 + 0.01 * 2000) / 1.01, rel=0.3)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda x: x[:, :150], "too few"),
        (lambda x: x[:, :3], "too few"),
        (lambda x: x[:, :0], "too few"),
        (lambda x: x + np.array([[0], [0], [0], [5]]), "chains disagree"),
        (lambda x: x * np.array([[1], [1], [1], [4]]), "chains disagree"),
        (lambda x: 0 * x + np.arange(4)[:, None], "chains disagree"),
        (lambda x: x + 4 * np.exp(-np.arange(4000) / 60), "raise warmup"),
        (lambda x: x > 3.3, "rare excursions"),
        (lambda x: np.where(abs(np.arange(16_000).reshape(4, -1) - 999) < 90, 0.5, x), "trapped"),
        (lambda x: 0 * x, "frozen"),
        (lambda x: np.where(x > 3, np.inf, x), "NaN or infinite"),
        (lambda x: np.where(x > 3, np.nan, x), "NaN or infinite"),
    ],
)
def test_each_fault_is_named(spoil, reason):
    series = autoregressive(5, (4, 4000), 2)
    assert mean_of(series).reliable
    estimate = mean_of(spoil(series))
    assert not estimate.reliable
    assert reason in estimate.doubt
    assert "not reliable" in str(estimate)


def test_one_chain_has_an_error_bar():
    estimate = mean_of(autoregressive(5, (1, 10_000), 0))
    assert estimate.reliable
    assert estimate.error == pytest.approx(math.sqrt(5 / 10_000), rel=0.15)


@given(power=st.integers(-250, 250), offset=st.floats(-1e9, 1e9), sign=st.sampled_from([-1, 1]))
def test_scale_and_offset_change_nothing_else(power, offset, sign):
    series, scale = autoregressive(4, (2, 500), 0), sign * 10.0**power
    plain, moved = mean_of(series), mean_of(scale * (series + offset))
    assert moved.error / abs(scale) == pytest.approx(plain.error, rel=1e-4)
    assert moved.value / scale == pytest.approx(plain.value + offset, abs=1e-5)
    assert (moved.tau, moved.rhat) == pytest.approx((plain.tau, plain.rhat), rel=1e-3)


def test_an_array_gets_an_estimate_of_arrays():
    series = autoregressive(3, (4, 1000), 0)[:, :, None, None] * np.arange(1, 7).reshape(2, 3)
    estimate = mean_of(series)
    assert estimate.error.shape == estimate.reliable.shape == (2, 3)
    assert estimate[1, 2] == mean_of(series[:, :, 1, 2])


def test_the_error_of_a_function_is_that_of_a_block_jackknife():
    def binder(second, fourth):
        return 1 - fourth / (3 * second**2)

    series = np.tanh(autoregressive(10, (4, 50_000), 0))
    blocks = np.array([(series**n).reshape(400, -1).mean(axis=1) for n in (2, 4)])
    left_out = binder(*(blocks.sum(axis=1, keepdims=True) - blocks) / 399)
    estimate = function_of_means(binder, [series**2, series**4])
    assert estimate.value == pytest.approx(binder(*blocks.mean(axis=1)))
    assert estimate.error == pytest.approx(math.sqrt(399 * left_out.var()), rel=0.1)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (1.23456, 0.0123, "1.235 ± 0.012"),
        (-98765.4, 321.0, "-98765 ± 321"),
        (1.23456e-9, 1.2e-12, "1.2346e-09 ± 1.2e-12"),
        (2.0, 0.0, "2 ± 0"),
    ],
)
def test_text_shows_the_digits_that_count(value, error, text):
    estimate = Estimate(value, error, 1.0, 1000.0, 1.0, True)
    assert str(estimate) == f"{estimate}" == text
    assert f"{estimate:.1f}" == f"{value:.1f} ± {error:.1f}"
