"""Annealing by molecular dynamics: with a gradient, a point can roll over the lowest passes.

A random step mostly climbs stiff walls. A particle with momentum is turned back by them and carried
along the soft directions, where the ways into lower basins are.
"""

import math

import numpy as np
from numpy.random import Generator

from anneal.core.jit import cached
from anneal.core.protocols import Floats
from anneal.landscapes.search.cube import folded
from anneal.landscapes.search.curvature import dot
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.points import Point

STEPS_EACH, MOST_STEPS = 2, 120  # for each variable, and in all: settling well against more tries
SLOWING = 0.5  # the share of its speed that it loses on the way: cooling against freezing early
PHASE = 0.7  # (ω·dt)² of a typical vibration; Verlet's method is unstable at 4
MEMORY = 0.2  # the weight of the latest step in the estimate of ω²: lag against noise


def roll(f: Evaluator, start: Point, stride: float, rng: Generator) -> Steps[Point]:
    """Leave the minimum `start` with a first step of about `stride` in each variable.

    These are Verlet steps whose length is set, as by a thermostat, so none can run away. The time
    step follows the curvature that they meet, so no scale of the energy enters.
    """
    cube, here = f.cube, start
    step, gradient, stiffness = rng.standard_normal(cube.size), np.zeros(cube.size), 0.0
    count = min(STEPS_EACH * cube.size, MOST_STEPS)
    for taken in range(count):
        length = stride * math.sqrt(cube.size) * (1 - SLOWING * taken / count)
        u = np.empty(cube.size)
        _coast(here.u, step, length, cube.low, cube.high, u)
        point, slopes = f.visit(u, with_gradient=True)
        yield
        before, gradient = gradient, cube.slopes(slopes)
        stiffness = _kick(step, length, before, gradient, stiffness, max(1 / (taken + 1), MEMORY))
        if not point.energy + stiffness < math.inf:
            break
        here = point
    return here


@cached
def _kick(
    step: Floats, length: float, before: Floats, gradient: Floats, stiffness: float, weight: float
) -> float:
    """Turn `step` by `gradient`. Return `stiffness`, moved by `weight` toward what it met."""
    scale, square = 1e-300, 0.0  # squares of a gradient itself might overflow
    for k in range(step.size):
        scale = max(scale, abs(gradient[k] - before[k]))
    for k in range(step.size):
        square += ((gradient[k] - before[k]) * (1 / scale)) ** 2
    stiffness += (scale * math.sqrt(square) / length - stiffness) * weight
    for k in range(step.size if stiffness else 0):
        step[k] -= PHASE * (gradient[k] / stiffness)
    return stiffness


@cached
def _coast(
    start: Floats, step: Floats, length: float, low: Floats, high: Floats, u: Floats
) -> None:
    """Stretch `step` to `length` and put its end in `u`; at a bound, both bounce back."""
    stretch = length / math.sqrt(dot(step, step))
    for k in range(u.size):
        step[k] *= stretch
        ahead = start[k] + step[k]
        u[k] = folded(ahead, low[k], high[k])
        if u[k] != ahead:
            step[k] = -step[k]
