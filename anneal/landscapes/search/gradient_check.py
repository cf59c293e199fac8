"""Comparing a user's `jac` with differences, where a descent that relied on it has ended."""

import math

import numpy as np
from numpy.random import Generator

from anneal.core.protocols import Floats
from anneal.landscapes.search.evaluator import Evaluator

RELATIVE_STEP = 1e-7  # of each coordinate. Larger values see more curvature and less round-off.
OFFSETS = np.array([1.0, math.e, 1 + math.pi])  # incommensurate, so that no staircase looks linear
MAX_NONLINEARITY = 5e-3  # Differences that vary more along the line are no evidence.
MAX_RELATIVE_ERROR = 0.1  # Larger values accept rougher approximations, and miss more mistakes.


def validate_gradients(evaluator: Evaluator, rng: Generator) -> None:
    """Raise a ValueError if a `jac` contradicts its function on a short line from the best point.

    Only a function that is linear there is evidence, which excludes minima, kinks and noise.
    """
    cube, best = evaluator.cube, evaluator.best
    with_jacobian = [each for each in evaluator.constraints if callable(each.jac)]
    if not (evaluator.has_gradient or with_jacobian) or best.violation == math.inf:
        return
    magnitudes = abs(cube.select_free(cube.to_box(best.u))) / cube.width
    steps = RELATIVE_STEP * (magnitudes + 1e-3 / np.maximum(cube.width, 1.0))
    steps *= rng.uniform(-1, 1, cube.size) * cube.smooth
    steps *= np.minimum(best.u - cube.low, cube.high - best.u) > OFFSETS[-1] * abs(steps)
    if not steps.any():
        return
    points = best.u + OFFSETS[:, None] * steps
    vectors = cube.to_box(points)
    for constraint in with_jacobian:
        values = np.array([evaluator.context.run(constraint.values, x) for x in vectors])
        jacobians = np.array([evaluator.context.run(constraint.jacobian, x) for x in vectors])
        _compare_slopes("A constraint's jac", vectors, values, jacobians)
    if evaluator.has_gradient:
        visits = [evaluator.visit(u, with_gradient=True) for u in points]
        values = np.array([[point.energy] for point, _ in visits])
        jacobians = np.array([[extras[-cube.variables :]] for _, extras in visits])
        _compare_slopes("jac", vectors, values, jacobians)


def _compare_slopes(name: str, vectors: Floats, values: Floats, jacobians: Floats) -> None:
    """`values` and `jacobians` have an axis for the `vectors`, and then one for the functions."""
    step = (vectors[-1] - vectors[0]) / (OFFSETS[-1] - OFFSETS[0])
    first, second = np.diff(values, axis=0) / np.diff(OFFSETS)[:, None]
    is_single = (values.astype(np.float32) == values).all(axis=0)
    round_off = abs(values[0]) * np.where(is_single, np.finfo(np.float32).eps, math.ulp(1.0))
    is_linear = abs(first - second) + round_off < MAX_NONLINEARITY * abs(first)
    terms = np.nan_to_num(np.where(step != 0, jacobians * step, 0.0), posinf=0, neginf=0)
    predicted = terms.sum(axis=-1)
    scale = np.maximum(abs(first), np.linalg.norm(terms[0], axis=-1))
    errors = abs(predicted - first).min(axis=0) - 10 * np.ptp(predicted, axis=0)
    for row in np.flatnonzero(is_linear & (errors > MAX_RELATIVE_ERROR * scale)):
        raise ValueError(
            f"{name} is not the gradient of its function: at x = {vectors[0]} it is "
            f"{jacobians[0, row]} and predicts a change of {predicted[0, row]:.3g} over the step "
            f"{step}, but the function changes by {first[row]:.3g}. Correct it, or omit it to use "
            "finite differences."
        )
