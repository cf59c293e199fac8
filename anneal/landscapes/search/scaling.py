"""Measuring the scale of each variable at a point, for bounds or a start that misstate it."""

import math

import numpy as np
from numpy.random import Generator

from anneal.core.protocols import Floats
from anneal.landscapes.search.cube import OPEN_WIDTH, Cube
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.points import Point

MISMATCH_RATIO = 1e3  # of a width to a coordinate. Larger values rescale fewer problems at once.
SIMILAR_RATIO = 30.0  # Scales within this factor of each other count as equal.
RELATIVE_STEP = 0.3  # of each coordinate, for the change that all variables are scaled to
MIN_RELATIVE_CHANGE = 1e-4  # of a value, so that this change is far above its round-off
MAX_ROUNDS = 12  # Each costs a call for every variable whose step is still off.
MAX_STEP_FACTOR = 1e3  # by which a step changes in one round
SHRINK_EXPONENTS = np.arange(2.0, 20.0, 2.0)  # Probes lie 10^-exponent widths from zero.


def is_misscaled(cube: Cube, x: Floats) -> bool:
    """Whether any coordinate of `x` is far smaller, or lies far further out, than its width."""
    is_small = abs(cube.select_free(x)) * MISMATCH_RATIO < cube.width
    return bool(is_small.any() or abs(cube.from_box(x)).max() > SIMILAR_RATIO)


def draw_points_near_zero(cube: Cube, rng: Generator) -> Floats:
    """Points at every scale around the origin of `cube`, far below its width."""
    directions = rng.uniform(-1, 1, (SHRINK_EXPONENTS.size, cube.size))
    decades = max(math.log10(cube.width.max()), 0.0) / SHRINK_EXPONENTS[-1]
    return cube.fold(10 ** -(SHRINK_EXPONENTS[:, None] * max(decades, 1.0)) * directions)


def measure_widths(evaluator: Evaluator, noise: float, *, by_energy: bool) -> Steps[Floats]:
    """Widths, at the origin of the evaluator's cube, over which all variables matter equally.

    The reference is the largest change, in the energy and in each constraint, that a step in
    proportion to a coordinate makes. With `by_energy` it is at most ten times the energy itself,
    which finds the scale of a misfit whose minimum lies far from zero.
    """
    cube = evaluator.cube
    sizes = abs(cube.select_free(cube.to_box(np.zeros(cube.size))))
    longest = np.where(cube.open, max(sizes.max(), 1.0) / cube.width, 1 / OPEN_WIDTH)
    shortest = np.maximum(1e3 * np.spacing(sizes) / cube.width, cube.cell)
    steps = RELATIVE_STEP * np.where(sizes > 0, sizes, 1.0) / cube.width
    steps = np.maximum(np.minimum(steps, longest), shortest)
    centre = _evaluate_rows(evaluator, np.zeros((1, cube.size)))[0]
    pending, reference = np.arange(cube.size), None
    for _ in range(MAX_ROUNDS):
        yield
        points = np.zeros((pending.size, cube.size))
        signed = np.where(cube.high >= np.minimum(steps, -cube.low), steps, -steps)
        points[np.arange(pending.size), pending] = signed[pending]
        changes = np.nan_to_num(
            abs(_evaluate_rows(evaluator, points) - centre), nan=math.inf, posinf=math.inf
        )
        if reference is None:
            reference = changes.max(axis=0, where=changes < math.inf, initial=0.0)
            reference[0] = min(reference[0], 10 * abs(centre[0])) if by_energy else reference[0]
            reference = np.fmax(reference, MIN_RELATIVE_CHANGE * abs(centre))
            reference[0] = max(reference[0], 100 * noise)
        ratios = np.nan_to_num(changes / reference).max(axis=1)
        factors = np.clip(ratios**-0.5, 1 / MAX_STEP_FACTOR, MAX_STEP_FACTOR)
        revised = np.maximum(
            np.minimum(steps[pending] * factors, longest[pending]), shortest[pending]
        )
        is_off = abs(np.log(revised / steps[pending])) > 1
        steps[pending] = revised
        if not (pending := pending[is_off]).size:
            break
    return OPEN_WIDTH * steps * cube.width


def is_similar(first: Floats, second: Floats) -> bool:
    """Whether two sets of widths would give about the same search."""
    return bool(abs(np.log(first / second)).max() < math.log(SIMILAR_RATIO))


def is_near_origin(point: Point, radius: float) -> bool:
    """Whether no coordinate of `point` exceeds `radius` widths."""
    return bool(abs(point.u).max() <= radius)


def _evaluate_rows(evaluator: Evaluator, points: Floats) -> Floats:
    """The energy and the constraints' margins, as a row for each point."""
    readings = evaluator.read(evaluator.cube.clip(points))
    if evaluator.margins is None or readings.extras is None:
        return readings.energies[:, None]
    margins = evaluator.margins.of(readings.extras)[:, evaluator.margins.is_smooth]
    return np.column_stack([readings.energies, margins])
