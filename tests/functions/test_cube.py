"""The compiled maps of the cube, beside the same in NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from anneal.landscapes.box import Box
from anneal.landscapes.search.cube import Cube

BOUNDS = [(-3.7, 11.1), (2.5, 2.5), (-4, 9), (0.3, None), (1e-11, 3e-11)]
BOX = Box.parse(BOUNDS, integrality=[0, 0, 1, 0, 0])
START = np.array([0.7, 2.5, 3, 1.9, 2.1e-11])
CUBE = Cube(BOX, START)


def points(seed):
    return np.random.default_rng(seed).normal(0, 0.7, (50, CUBE.size))


@given(st.integers(0, 2**32))
def test_a_point_maps_to_the_same_bits_as_in_numpy(seed):
    """A checkpoint holds points of the cube, so a fused multiply-add would move its best x."""
    u, offsets = points(seed), np.zeros((50, BOX.size))
    offsets[:, BOX.free] = u * CUBE.width
    x = (START + np.where(BOX.integral, offsets.round(), offsets)).clip(BOX.low, BOX.high)
    np.testing.assert_array_equal(CUBE.to_box(u), x)
    np.testing.assert_array_equal(CUBE.to_box(u[7]), x[7])


def test_what_is_not_finite_maps_into_the_box():
    x = CUBE.to_box(np.repeat([[np.nan], [np.inf], [-np.inf]], CUBE.size, axis=1))
    assert np.isfinite(x).all()
    np.testing.assert_array_equal(x, x.clip(BOX.low, BOX.high))


@given(st.integers(0, 2**32))
def test_folding_reflects_at_the_bounds(seed):
    u = mirrored = points(seed)
    for _ in range(2):
        mirrored = 2 * CUBE.clip(mirrored) - mirrored
    np.testing.assert_array_equal(CUBE.fold(u), CUBE.clip(mirrored))
