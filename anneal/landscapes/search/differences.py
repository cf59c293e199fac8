"""Gradients from differences along the conjugate directions that a descent has learned.

Each direction has unit curvature, so one length suits them all however ill-conditioned the
function is. A variable that is close to a bound is probed on its own, away from the bound.
"""

import math
from typing import Any

import numpy as np

from anneal.core.jit import cached, inline
from anneal.core.protocols import Bools, Floats
from anneal.landscapes.search.cube import Cube
from anneal.landscapes.search.curvature import Curvature, Dense, dot
from anneal.landscapes.search.evaluator import Evaluator
from anneal.landscapes.search.points import Point

BLIND = 1e-8  # the step while no curvature is known: the square root of round-off
FINEST = 1e-10  # the shortest step, relative to the coordinate, that round-off leaves intact
WIDEST = 0.2  # and the longest, so that two of them fit into the box

_NO_FRAME = np.empty((0, 0))


@inline
def blind_steps(u: Any) -> Any:
    """The length of a difference in each variable, when nothing is known of the function."""
    return BLIND * (abs(u) + 0.1)


def difference_gradient(
    f: Evaluator, here: Point, model: Curvature, length: float, *, central: bool
) -> Floats:
    """The gradient at `here`, from steps that the curvature alone would make cost length²/2."""
    cube, u = f.cube, here.u
    steps, inner = _steps(cube, u, model, length)
    moved = steps[cube.smooth] if cube.integers.size else steps
    if central:
        inner = inner[cube.smooth]
        points = u + np.concatenate([moved, np.where(inner, -1.0, 2.0)[:, None] * moved])
        near, far = (f(points) - here.energy).reshape(2, -1)
        rises = np.where(inner, (near - far) / 2, 2 * near - far / 2)
        if np.count_nonzero(np.isfinite(rises)) < rises.size:
            # Beside an invalid region, a slope counts only if it leads away.
            away = np.minimum(near, 0) + np.maximum(np.where(inner, -far, 0), 0)
            rises = np.where(np.isfinite(rises), rises, away)
    else:
        rises = f(u + moved) - here.energy
    gradient = np.zeros(cube.size)
    _solve(steps, cube.smooth, rises, gradient)
    return gradient


def _steps(cube: Cube, u: Floats, model: Curvature, length: float) -> tuple[Floats, Bools]:
    """A triangular matrix of steps, as rows; and which of them can be taken both ways."""
    natural, reach, inner = model.reach(), np.empty(u.size), cube.smooth.copy()
    count = _measure(
        u, cube.low, cube.high, cube.open, natural, length, model.is_guess, reach, inner
    )
    steps, frame = np.zeros((u.size, u.size)), _NO_FRAME
    if count and isinstance(model, Dense) and not model.is_guess:
        frame = np.ascontiguousarray(model.frame(inner).T)
    _lay_out(u, natural, reach, inner, frame, steps)
    return steps, inner


@cached
def _measure(
    u: Floats,
    low: Floats,
    high: Floats,
    open_: Bools,
    natural: Floats,
    length: float,
    blind: bool,
    reach: Floats,
    inner: Bools,
) -> int:
    """Fill in each variable's step, and strike those near a bound from `inner`; count the rest."""
    count = 0
    for k in range(u.size):
        step = max(length * natural[k], blind_steps(u[k]) if blind else FINEST * abs(u[k]))
        step = min(step, WIDEST + WIDEST * abs(u[k]) * open_[k])
        reach[k] = step if high[k] - u[k] > 2 * step else -step
        inner[k] &= step < min(high[k] - u[k], u[k] - low[k])
        count += inner[k]
    return count


@cached
def _lay_out(
    u: Floats, natural: Floats, reach: Floats, inner: Bools, frame: Floats, steps: Floats
) -> None:
    """Fill in exactly the steps that will be taken: along the rows of `frame`, or else the axes."""
    row = 0
    for i in range(u.size):
        if not (frame.size and inner[i]):
            steps[i, i] = (u[i] + reach[i]) - u[i]
            continue
        column = row
        for k in range(i, u.size):
            if inner[k]:
                steps[i, k] = (u[k] + frame[row, column] * (abs(reach[k]) / natural[k])) - u[k]
                column += 1
        row += 1


@cached
def _solve(steps: Floats, smooth: Bools, rises: Floats, gradient: Floats) -> None:
    """Fill in the slopes that give the `rises` along the steps of the `smooth` variables."""
    left = rises.size
    for i in range(smooth.size - 1, -1, -1):
        left -= smooth[i]
        if smooth[i] and steps[i, i]:
            rise = rises[left] if math.isfinite(rises[left]) else 0.0
            gradient[i] = (rise - dot(steps[i, i + 1 :], gradient[i + 1 :])) / steps[i, i]
