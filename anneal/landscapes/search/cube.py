"""Coordinates in which every free variable has width 1, so that no step depends on units."""

import math
import sys

import numpy as np
from numpy.random import Generator

from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats
from anneal.landscapes.box import Box

HORIZON = 1e60  # the widths at which an open side ends, so that squares of steps stay finite
OPEN_WIDTH = 4.0  # where minima of an unbounded variable are first sought, in units of its start


class Cube:
    """The free variables of a box, as u = (x − origin) / width.

    The origin is the start, or else the point of the box nearest to zero, so that it is reached
    exactly and small values keep their precision. Each integer owns a cell of width `cell`.
    Random points come from the cube of side 1 at `corner`; where a side is open, moves go beyond.
    Given `widths`, a variable whose bounds are further apart than its width counts as open.
    """

    def __init__(self, box: Box, start: Floats | None, widths: Floats | None = None) -> None:
        self.box = box
        self._free = free = np.flatnonzero(box.free)
        self._origin = np.clip(np.zeros(box.size) if start is None else start, box.low, box.high)
        integral, origin, closed = box.integral[free], self._origin[free], box.closed[free]
        below, above = box.low[free] - origin - integral / 2, box.high[free] - origin + integral / 2
        guess = np.where((origin == 0) | (start is None), np.maximum(abs(origin), 1), abs(origin))
        self.size, self.variables = free.size, box.size
        if widths is None:
            widths = OPEN_WIDTH * guess + 4 * integral
        else:
            closed = above - below <= widths * (1 + 1e-9)
        self.width = np.where(closed, above - below, widths)
        outward = 1 + 4 * math.ulp(1.0)  # so that round-off never stops short of a bound
        self.low = np.maximum(below / self.width * outward, -HORIZON)
        self.high = np.minimum(above / self.width * outward, HORIZON)
        self.corner = np.maximum(np.minimum(-0.5, self.high - 1), self.low)
        self.cell = integral / self.width
        self.smooth = ~integral
        self.integers = np.flatnonzero(integral)
        self.open, self.closed = ~closed, bool(closed.all())
        stretch = np.zeros(box.size)
        stretch[free] = self.width
        sides = np.maximum(box.low, -sys.float_info.max), np.minimum(box.high, sys.float_info.max)
        self._frame = np.array([self._origin, stretch, box.integral, *sides])

    def to_box(self, u: Floats) -> Floats:
        """The user's vector for a point, or for each row. It is in the box whatever `u` holds."""
        x = np.empty(self.variables if u.ndim == 1 else (len(u), self.variables))
        _place(u.ravel(), self._frame, x.ravel())
        return x

    def from_box(self, x: Floats) -> Floats:
        """The point of a user's vector."""
        return (x - self._origin)[self._free] / self.width

    def select_free(self, x: Floats) -> Floats:
        """The free variables of a user's vector."""
        return x[self._free]

    def move_origin(self, origin: Floats) -> Cube:
        """A cube of the same widths around the point of the box nearest to `origin`."""
        return Cube(self.box, origin, self.width)

    def slopes(self, gradient: Floats) -> Floats:
        """A gradient, or rows of them, in these coordinates."""
        free = gradient if self.size == self.variables else gradient.take(self._free, axis=-1)
        return free * self.width

    def clip(self, u: Floats) -> Floats:
        """The nearest point within the bounds."""
        return np.minimum(np.maximum(u, self.low), self.high)

    def fold(self, u: Floats) -> Floats:
        """`u`, reflected at the bounds until it is within them."""
        inside = u.copy()
        _fold(inside.ravel(), self.low, self.high)
        return inside

    def snap(self, u: Floats) -> Floats:
        """`u`, with each integer at the middle of its cell."""
        return self.from_box(self.to_box(u)) if self.integers.size else u

    def scatter(self, count: int, rng: Generator, margin: float = 0.0) -> Floats:
        """A Latin hypercube of `count` points, which keeps `margin` away from the faces."""
        strata = rng.random((count, self.size)).argsort(axis=0) + rng.random((count, self.size))
        return np.asarray(self.corner + margin + (1 - 2 * margin) / count * strata)

    def middle(self, rng: Generator) -> Floats:
        """A point near the centre, but not at it: that is too often a saddle or a singularity."""
        return self.scatter(1, rng, margin=0.48)[0]  # type: ignore[no-any-return]

    def integer_jumps(self, count: int, expected: float, rng: Generator) -> Floats | float:
        """`count` steps that each move about `expected` of the integers up or down by one."""
        if not self.integers.size:
            return 0.0
        draws = rng.uniform(-1, 1, (count, self.size))
        return np.where(abs(draws) < expected / self.integers.size, np.sign(draws) * self.cell, 0.0)


@cached
def _place(u: Floats, frame: Floats, x: Floats) -> None:
    """Fill in the flattened rows of `x` from those of `u`, which lack the fixed variables."""
    origin, stretch, integral, floor, ceiling = frame[0], frame[1], frame[2], frame[3], frame[4]
    taken = 0
    for first in range(0, x.size, origin.size):
        for k in range(origin.size):
            offset = u[taken] * stretch[k] if stretch[k] else 0.0
            taken += stretch[k] != 0
            value = origin[k] + (np.rint(offset) if integral[k] else offset)
            x[first + k] = min(value, ceiling[k]) if value > floor[k] else floor[k]


@inline
def folded(value: float, low: float, high: float) -> float:
    """`value`, reflected at each bound; one that is still outside stops there."""
    for _ in range(2):
        value = 2 * min(max(value, low), high) - value
    return min(max(value, low), high)


@cached
def _fold(u: Floats, low: Floats, high: Floats) -> None:
    for first in range(0, u.size, max(low.size, 1)):
        for k in range(low.size):
            u[first + k] = folded(u[first + k], low[k], high[k])
