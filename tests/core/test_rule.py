import math

import numpy as np
import pytest

from anneal.core.metropolis import accepts

INF, NAN = math.inf, math.nan


def sigmas(delta, temperature, log_hastings, expected):
    noise = np.random.default_rng(0).standard_exponential(1_000_000)
    rate = accepts(delta, temperature, noise, log_hastings).mean()
    return abs(rate - expected) / math.sqrt(expected * (1 - expected) / noise.size)


@pytest.mark.parametrize(("delta", "log_hastings"), [(1.0, 0.0), (3.0, 0.5), (-1.0, -2.0)])
def test_acceptance_has_the_metropolis_hastings_probability(delta, log_hastings):
    assert sigmas(delta, 2.0, log_hastings, math.exp(log_hastings - delta / 2)) < 4


def test_a_small_error_in_temperature_would_be_caught():
    assert sigmas(1.0, 2.04, 0.0, math.exp(-1 / 2)) > 4


@pytest.mark.parametrize(
    ("delta", "temperature", "log_hastings", "accepted"),
    [
        (0.0, 0.0, 0.0, True),
        (1e-300, 0.0, 0.0, False),
        (-1e-300, 0.0, 0.0, True),
        (1e300, INF, 0.0, True),
        (INF, INF, 0.0, False),
        (NAN, 1.0, 0.0, False),
        (-INF, 1.0, 0.0, True),
        (-1.0, 1.0, -INF, False),
        (-1.0, 0.0, -INF, False),
    ],
)
def test_edges_of_the_rule(delta, temperature, log_hastings, accepted):
    assert accepts(delta, temperature, 0.7, log_hastings) == accepted
