"""A coarse descent on wide differences, which see the trend of a landscape and not its ripples."""

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.points import Point

RADIUS = 0.19  # of the first stencil, in widths
SHRINK = 0.4  # its fall after each round that ends inside it
ROUNDS = 3  # of 2d calls each: ripples that are passed against calls that a smooth function wastes
REACH = 1.5  # how far beyond its points a parabola is trusted, in radii
SKEW = 1e3  # how far wide differences are believed that one axis is softer than the rest


def descend_coarsely(f: Evaluator, start: Point) -> Steps[tuple[Point, float, Floats]]:
    """Fit a parabola along each axis and go to their vertices, a few times over.

    Returns the best point, the last radius, and the relative softness of each axis.
    """
    cube, here, radius, axes = f.cube, start, RADIUS, np.eye(f.cube.size, dtype=bool)
    for round_ in range(ROUNDS):
        u, level = here.u, here.energy
        up = np.where(u + radius <= cube.high, radius, -2 * radius)
        down = np.where(u - radius >= cube.low, -radius, 2 * radius)
        points = cube.clip(u + np.concatenate([axes * up, axes * down]))
        energies = np.empty(0)
        # At first, guess after half the calls that all axes bend like the first.
        for count in (cube.size + 1, 2 * cube.size)[round_ > 0 or cube.size == 1 :]:
            readings = f.read(points[energies.size : count])
            energies = np.concatenate([energies, readings.energies])
            forth, back = energies[: cube.size] - level, energies[cube.size :] - level
            bends = ((forth / up)[: back.size] - back / down[: back.size]) / (up - down)[
                : back.size
            ]
            slopes = forth / up - bends * up
            step = np.where(bends > 0, -slopes / (2 * bends), -np.sign(slopes))
            step[np.isnan(step)] = 0.0
            reach = REACH * radius if back.size == cube.size else 1.0
            here = min(here, readings.best(), f.at(cube.clip(u + step.clip(-reach, reach))))
            yield
        if abs(here.u - u).max() < 0.99 * radius:
            radius *= SHRINK
    return here, radius, _softness(bends)


def _softness(bends: Floats) -> Floats:
    known = (bends > 0) & np.isfinite(bends)
    if not known.any():
        return np.ones(bends.size)
    return np.where(known, np.median(bends[known]) / bends, 1.0).clip(1 / SKEW, SKEW)
