import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import anneal
import problems

CRITICAL = 2 / math.log(1 + math.sqrt(2))


@given(st.integers(1, 4), st.integers(1, 4), st.floats(0.3, 50))
@example(4, 4, CRITICAL)
@example(3, 5, CRITICAL)
def test_kaufman_matches_enumeration(rows, columns, temperature):
    exact = problems.enumerate_states(anneal.Ising.lattice((rows, columns)))
    expected = exact.log_z(temperature), exact.mean("energy", temperature)
    assert problems.kaufman((rows, columns), temperature) == pytest.approx(
        (*expected, exact.heat_capacity(temperature)), abs=1e-9
    )


def test_a_large_lattice_approaches_onsager():
    temperatures = np.array([1.0, 2.0, 2.6, 10.0])
    finite, infinite = np.array(problems.kaufman(256, temperatures)), problems.onsager(temperatures)
    finite[0] -= math.log(2) * (temperatures < CRITICAL)  # for the two ordered phases
    expected = -infinite.free_energy / temperatures, infinite.energy, infinite.heat_capacity
    assert finite / 256**2 == pytest.approx(np.array(expected), rel=1e-7)


def test_onsager_at_and_around_the_critical_point():
    assert problems.onsager(CRITICAL).energy == pytest.approx(-math.sqrt(2))
    assert problems.onsager([2.0, 2.3]).magnetization == pytest.approx([0.911319, 0], abs=1e-6)


@pytest.mark.parametrize("temperature", [-1, 0, math.nan, [2, math.inf]])
def test_impossible_temperatures_are_refused(temperature):
    with pytest.raises(ValueError, match="temperatures from"):
        problems.onsager(temperature)


@pytest.mark.parametrize("shape", [0, 2.5, (4, 4, 4)])
def test_impossible_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="side"):
        problems.kaufman(shape, 2.0)
