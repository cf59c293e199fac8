import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from anneal.schedules import Constant, Geometric, Linear, Logarithmic, Reheating, fitted

FALLS = [Geometric, Linear, Logarithmic]
temperatures = st.floats(1e-100, 1e100)


@pytest.mark.parametrize("fall", FALLS)
@given(temperatures, temperatures)
def test_a_fall_goes_down_from_hot_to_cold(fall, one, other):
    cold, hot = sorted([one, other])
    course = np.array([fall(hot, cold)(progress) for progress in np.linspace(0, 1, 21)])
    assert course[[0, -1]] == pytest.approx([hot, cold], rel=1e-12, abs=0)
    assert np.all(course[1:] <= course[:-1] * (1 + 1e-12))


def test_each_fall_follows_its_law():
    assert Geometric(100, 1)(0.5) == pytest.approx(10)
    assert Linear(100, 0)(0.25) == 75
    steps = 1000
    law = Logarithmic(3, 3 / math.log(math.e + steps))
    assert law(0.2) == pytest.approx(3 / math.log(math.e + 0.2 * steps))


def test_reheating_repeats_and_decays():
    schedule = Reheating(Linear(8, 0), cycles=2, decay=0.5)
    assert [schedule(p) for p in (0, 0.25, 0.5, 0.75, 1)] == [8, 4, 0, 2, 0]


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (Geometric(), Geometric(16, 1)),
        (Geometric(hot=5), Geometric(5, 1)),
        (Geometric(hot=0.5), Geometric(0.5, 0.5 / 16)),
        (Geometric(cold=32), Geometric(512, 32)),
        (Linear(cold=0), Linear(16, 0)),
        (Logarithmic(7, 2), Logarithmic(7, 2)),
        (Constant(), Constant(4)),
        (Constant(0), Constant(0)),
        (Reheating(), Reheating(Geometric(16, 1))),
        (abs, abs),
    ],
)
def test_missing_ends_are_filled_in(schedule, expected):
    assert fitted(schedule, hot=16, cold=1) == expected


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Geometric(1, 0), "use Linear"),
        (lambda: Geometric(1, 2), "cold <= hot"),
        (lambda: Linear(math.inf, 0), "hot < inf"),
        (lambda: Linear(1, math.nan), "cold must be a number"),
        (lambda: Constant(-1), "must not be negative"),
        (lambda: Reheating(cycles=0), "cycles"),
        (lambda: Geometric()(0.5), "measured from a problem"),
    ],
)
def test_a_bad_schedule_names_the_way_out(make, message):
    with pytest.raises(ValueError, match=message):
        make()
