"""The move that searches at the function's own scale, where the bounds or the start misstate it.

It measures a width for each variable and runs a second chain in a cube of those widths. That chain
shares the calls with the moves over the whole box, so a needless one costs only its share.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from numpy.random import Generator

from anneal.core.protocols import Floats
from anneal.landscapes.search import scaling
from anneal.landscapes.search.cube import HORIZON, Cube
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.points import Point, Tally
from anneal.landscapes.search.walk import LocalSearch, Walk

SETTLED_RADIUS = 0.05  # in widths. After a longer descent, the scales are measured again.
MAX_RADIUS = 2.0  # in widths. A local search ends once the best point is further out.
IDLE_EVALS = 300  # for each variable. Larger values search one scale for longer, and try fewer.
IDLE_COST = 20.0  # the charge for a call while the local search finds nothing that others could not
HEAT = 0.3  # the local chain's temperature, as a fraction of its typical gap


class MoveSource(Protocol):
    """Makes one move of a chain, whose state afterwards is `after`."""

    after: Walk

    def move(self) -> Steps[None]:
        """Make the move."""


@dataclass(frozen=True)
class Rescaler:
    """Starts, advances and ends the `LocalSearch` of `walk`."""

    walk: Walk
    evaluator: Evaluator
    rng: Generator
    build_mover: Callable[[Walk], MoveSource]

    def is_due(self) -> bool:
        """Whether the move has yet to be made, and the cube is visibly wrong for the problem."""
        if self.walk.rescale_count:
            return False
        tally = self.evaluator.tally
        return (
            tally.is_flat
            or tally.best.violation > 0
            or scaling.is_misscaled(self.evaluator.cube, self.evaluator.get_best_vector())
        )

    def search_locally(self) -> Steps[tuple[bool, float]]:
        """Make one move; return whether it improved the best point, and the charge for a call."""
        walk, evaluator, before = self.walk, self.evaluator, self.evaluator.best
        search = walk.local_search
        if search is not None and self._is_current(search):
            has_improved = yield from self._advance_search(search)
        else:
            if not walk.rescale_count:
                yield from self._descend_from_zero()
            walk.rescale_count += 1
            has_improved = yield from self.descend_from(evaluator.get_best_vector())
            has_improved |= evaluator.best.energy < before.energy - abs(before.energy) / 2
        search = walk.local_search
        is_useful = has_improved or bool(search and search.resolves_finer_minima(evaluator.cube))
        return has_improved, 1.0 if is_useful else IDLE_COST

    def descend_from(self, x: Floats) -> Steps[bool]:
        """Descend at the scale of the function at `x`; return whether that went a long way.

        If it did not, that scale is the problem's, and the chain becomes the local search.
        """
        walk, evaluator, outer = self.walk, self.evaluator, self.evaluator.cube
        walk.local_search, before = None, evaluator.best
        if abs(outer.from_box(x)).max() > HORIZON / 2:  # the problem is unbounded
            return False
        with evaluator.use_cube(outer.move_origin(x)):
            by_energy = walk.rescale_count % 3 == 2
            widths = yield from scaling.measure_widths(
                evaluator, walk.grain.jitter, by_energy=by_energy
            )
        cube = Cube(outer.box, x, widths)
        if (
            scaling.is_similar(cube.width, outer.width)
            and abs(outer.from_box(x)).max() < MAX_RADIUS
        ):
            return False
        start = Point(np.zeros(cube.size), math.inf, math.inf)
        local = Walk(self.rng.integers(2**32, size=4).tolist(), Tally(start), start)
        with evaluator.use_cube(cube):
            for _ in range(2):  # the survey, and the descent from the start
                yield from (mover := self.build_mover(local)).move()
                local = mover.after
            is_settled = scaling.is_near_origin(evaluator.best, SETTLED_RADIUS)
        if is_settled:
            walk.local_search = LocalSearch(x, widths, local)
        return not is_settled and evaluator.best < before

    def _descend_from_zero(self) -> Steps[None]:
        """Far too wide bounds usually surround zero, and say nothing of where the problem lies."""
        evaluator, outer = self.evaluator, self.evaluator.cube
        with evaluator.use_cube(cube := outer.move_origin(np.zeros(outer.variables))):
            point = evaluator.read(scaling.draw_points_near_zero(cube, self.rng)).best()
        is_promising = point.energy < evaluator.best.energy
        if point.violation < math.inf and (is_promising or self.is_due()):
            yield from self.descend_from(cube.to_box(point.u))

    def _is_current(self, search: LocalSearch) -> bool:
        cube = search.build_cube(self.evaluator.cube.box)
        distance = abs(cube.from_box(self.evaluator.get_best_vector())).max()
        return bool(distance <= MAX_RADIUS and search.evals < IDLE_EVALS * cube.size)

    def _advance_search(self, search: LocalSearch) -> Steps[bool]:
        evaluator, first_eval = self.evaluator, self.evaluator.evals
        with evaluator.use_cube(search.build_cube(evaluator.cube.box)):
            before = evaluator.best
            mover = self.build_mover(
                replace(search.walk, temperature=HEAT * search.walk.typical_gap)
            )
            yield from mover.move()
            has_improved = mover.after.is_better(evaluator.best, before)
        idle_evals = 0 if has_improved else search.evals + evaluator.evals - first_eval
        self.walk.local_search = replace(search, walk=mover.after, evals=idle_evals)
        return has_improved
