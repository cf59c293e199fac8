"""Integer variables: the descent over them, and trying them all when they are few."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.search.cube import Cube
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.margins import TOLERANCE
from anneal.landscapes.search.points import Point, Readings
from anneal.landscapes.search.race import Race

BLOCK = 32  # the points of an enumeration that are asked for at once
FOLLOWED = 3  # the losing steps that the continuous variables get to follow: depth against cost
PAIRED = 200  # the most steps whose pairs are all weighed
ROUNDS = 50  # after which a valley that runs across the axes is left to the population


def descend_integers(
    f: Evaluator, start: Point, settle: Callable[[Point, Race], Steps[Point]]
) -> Steps[Point]:
    """Step each integer up and down, and follow what gains with strides that double.

    A step may pay only once the continuous variables have followed it, which `settle` sees to.
    """
    cube, here = f.cube, start
    steps = np.zeros((cube.integers.size, cube.size))
    steps[np.arange(len(steps)), cube.integers] = cube.cell[cube.integers]
    steps = np.vstack([steps, -steps])

    def settled(point: Point) -> Steps[Point]:
        bar = math.inf if here.violation else here.energy
        return settle(point, Race(cube.size, bar))

    for _ in range(ROUNDS):
        before, u = here, cube.snap(here.u)
        inside = steps[(cube.clip(u + steps) == u + steps).all(axis=1)]
        readings = f.read(u + inside)
        yield
        gains = [index for index in range(len(inside)) if readings.point(index) < here]
        if len(gains) > 1 and (together := f.at(cube.clip(u + inside[gains].sum(axis=0)))) < here:
            here = together
        if gains:
            here = yield from settled(min(here, readings.best()))
        elif cube.smooth.any():
            for index in readings.energies.argsort(kind="stable")[:FOLLOWED]:
                if (there := (yield from settled(readings.point(index)))) < here:
                    here = there
                    break
        elif f.margins is not None and 1 < len(inside) <= PAIRED:
            here = min(here, _best_pair(f, u, inside, readings))
        if here is before:
            break
        stride = (cube.snap(here.u) - u) * ~cube.smooth
        while (ahead := cube.snap(here.u + stride) - cube.snap(here.u)).any():
            if not (there := (yield from settled(f.at(here.u + ahead)))) < here:
                break
            here, stride = there, 2 * stride
    return here


def _best_pair(f: Evaluator, u: Floats, steps: Floats, singles: Readings) -> Point:
    """Try the pairs of steps that promise most if their effects add up, as a swap's often do."""
    centre, (i, j) = f.read(u[None]), np.triu_indices(len(steps), 1)
    assert f.margins is not None
    assert singles.extras is not None
    assert centre.extras is not None
    totals, _, _ = f.margins.violations(singles.extras[i] + singles.extras[j] - centre.extras)
    violations = np.maximum(totals - TOLERANCE, 0.0)  # these sums carry round-off
    best = np.lexsort((singles.energies[i] + singles.energies[j], violations))[:FOLLOWED]
    return f.read(u + steps[i[best]] + steps[j[best]]).best()


def count_points(cube: Cube) -> float:
    """How many different points there are."""
    if cube.smooth.any() or not cube.closed:
        return math.inf
    return math.prod(cube.width.tolist())


def enumerate_points(f: Evaluator, keep: int) -> Steps[list[Point]]:
    """Evaluate every point of a box of integers, and return the `keep` best."""
    cube = f.cube
    found: list[Point] = []
    cells = itertools.product(*(range(round(width)) for width in cube.width.tolist()))
    while block := list(itertools.islice(cells, BLOCK)):
        yield
        readings = f.read(cube.corner + (np.array(block) + 0.5) * cube.cell)
        found = sorted([*found, *map(readings.point, readings.ranking()[:keep])])[:keep]
    return found
