"""The moves from one local minimum to the next."""

import math
from dataclasses import replace

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.search import scaling
from anneal.landscapes.search.axes import is_separable, sweep_axes
from anneal.landscapes.search.constrained import ConstrainedDescent
from anneal.landscapes.search.descent import Descent
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.gradient_check import validate_gradients
from anneal.landscapes.search.grain import Grain
from anneal.landscapes.search.lattice import descend_integers, enumerate_points
from anneal.landscapes.search.minima import Minima, is_same
from anneal.landscapes.search.own_move import Displace
from anneal.landscapes.search.points import Point
from anneal.landscapes.search.population import Population
from anneal.landscapes.search.race import Race
from anneal.landscapes.search.rescaling import Rescaler
from anneal.landscapes.search.shares import charged, due, first_charges
from anneal.landscapes.search.stencil import descend_coarsely
from anneal.landscapes.search.trajectory import roll
from anneal.landscapes.search.walk import Walk

# The first step of a descent, in widths: from a fresh start, and from close to a minimum.
WIDE, NARROW = 0.1, 0.013
IDLE = 3.0  # the surcharge on a search along the axes that leads nowhere
LEG = 50  # the calls a variable that a population makes before other moves get their turn
PROBES = 25, 38, 56, 80  # along each axis, in one sweep after another: depth against cost
REDRAWS = 10  # the placings of a block of variables that a descent starts from the best of
SETTLED = 1e-3  # of a typical gap: a hop to no new best needs its minimum no more exactly
GROW, SHRINK = 1.3, 0.92  # a hop's radius after it returns or escapes, so that a quarter return
FASTER, SLOWER = 1.15, 0.96  # and the stride of a roll, whose square is a temperature
BRAKE = 0.75  # in place of SLOWER until a roll has returned, since the first stride is a guess
FLOCK = 2.5  # the reach of a redraw among the blocks, in their median distances from the middle
PATIENCE = 20  # and one more a variable: the fruitless proposals after which a funnel is left


class Mover:
    """Makes the next move of `walk`, whose state afterwards is `after`.

    `anchored` says that the walk began at the user's own start, and `is_local` that it is that of
    a `LocalSearch`.
    """

    def __init__(
        self,
        walk: Walk,
        f: Evaluator,
        *,
        keep: int,
        anchored: bool,
        displace: Displace | None,
        is_local: bool = False,
    ) -> None:
        self.is_local = is_local
        self.f, self.cube, self.keep, self.anchored = f, f.cube, keep, anchored
        self.displace = displace
        self.after = replace(walk, journal=[], moves=walk.moves + 1)
        self.rng = np.random.default_rng(np.array([*walk.seed, walk.moves], np.uint32))
        # The Metropolis noise is drawn first, so that a descent knows the energy that it must beat.
        self.noise = self.rng.standard_exponential()
        self._surcharge = 1.0

    def move(self) -> Steps[None]:
        """Make the next of the opening moves, or else the kind that has been charged the least."""
        walk, f, record, began = self.after, self.f, self.f.best, self.f.evals
        opening = [self._survey, *[self._from_start] * self.anchored, self._from_middle]
        if walk.moves <= len(opening):
            yield from opening[walk.moves - 1]()
            improved = walk.is_better(f.best, record)
            walk.charges = first_charges(self._shares(), self.cube.size)
        else:
            if not self.is_local and self._rescaler.is_due():
                walk.charges = walk.charges | {"rescale": 0.999 * min(walk.charges.values())}
            kind = min(walk.charges, key=walk.charges.__getitem__)
            improved_locally = yield from getattr(self, f"_{kind}")()
            improved = bool(improved_locally) or walk.is_better(f.best, record)
            calls = f.evals - began + 1
            walk.charges = charged(
                walk.charges, self._shares(), kind, self._surcharge * calls, improved=improved
            )
        if improved:
            walk.improved_at = f.evals
            walk.restart_at = walk.proposed + max(walk.proposed, PATIENCE + self.cube.size)
        if f.best < record and walk.moves > 1:
            walk.current = f.best

    def enumerate(self) -> Steps[None]:
        """Try every point, which leaves nothing for another move."""
        found = yield from enumerate_points(self.f, self.keep)
        self.after.minima = Minima(tuple(point for point in found if not point.violation))
        self.after.current, self.after.has_enumerated = self.f.best, True

    def _shares(self) -> dict[str, float]:
        shares = due(self.f, separable=self.after.separable, own_hop=self.displace is not None)
        return shares if self.is_local else shares | {"rescale": sum(shares.values())}

    @property
    def _rescaler(self) -> Rescaler:
        def build_mover(walk: Walk) -> Mover:
            return Mover(
                walk, self.f, keep=self.keep, anchored=True, displace=self.displace, is_local=True
            )

        return Rescaler(self.after, self.f, self.rng, build_mover)

    def _rescale(self) -> Steps[bool]:
        """Search at the scale that the function has at the best point, if the cube's is another."""
        has_improved, self._surcharge = yield from self._rescaler.search_locally()
        return has_improved

    def _survey(self) -> Steps[None]:
        """Measure the scale of the energy, and find a point at which it is finite."""
        walk, f, cube, rng = self.after, self.f, self.cube, self.rng
        first = walk.current.u
        readings = f.read(np.vstack([first, cube.scatter(1 if self._is_plain else 3, rng, 0.1)]))
        start = readings.point(0)
        while f.best.violation == math.inf:
            yield
            with f.use_cube(cube.move_origin(np.zeros(cube.variables))):
                f.read(scaling.draw_points_near_zero(f.cube, rng))
            nearby = first + 10 ** rng.uniform(-6, 1, (8, 1)) * (cube.scatter(8, rng) - first)
            readings = f.read(np.vstack([cube.scatter(24, rng), cube.fold(nearby)]))
        walk.current = start if self.anchored and start.violation < math.inf else f.best
        walk.grain = Grain.measure(readings.energies)

    def _from_start(self) -> Steps[None]:
        """Descend into the basin that the user pointed at."""
        start = self.after.current
        if not self.is_local and scaling.is_misscaled(self.cube, x0 := self.cube.to_box(start.u)):
            yield from self._rescaler.descend_from(x0)
        self.after.current = yield from self._quench(start, WIDE / 2, fresh=True)

    def _from_middle(self) -> Steps[None]:
        """Descend along the trend of the whole box; then look for noise and separability."""
        walk, f = self.after, self.f
        start = f.at(self.cube.middle(self.rng)) if self.anchored else walk.current
        yield from self._descend_widely(start, coarsely=self._is_plain)
        best = f.best
        jitter = abs(f.at(best.u).energy - best.energy)
        walk.grain = replace(walk.grain, jitter=jitter if jitter < math.inf else 0.0)
        if f.has_gradient and f.is_smooth:
            walk.separable = is_separable(f, best.u, self.rng)
        if not self.is_local:
            validate_gradients(f, self.rng)

    def _trend(self) -> Steps[None]:
        """Descend on wide differences, which the opening spares a gradient or constraints."""
        start = self.f.at(self.cube.scatter(1, self.rng, 0.3)[0])
        yield from self._descend_widely(start, coarsely=True)

    def _descend_widely(self, start: Point, *, coarsely: bool) -> Steps[None]:
        radius, softness = 2 * WIDE, None
        if coarsely and start.energy < math.inf:
            start, radius, softness = yield from descend_coarsely(self.f, start)
        self._propose((yield from self._quench(start, radius, fresh=True, softness=softness)))

    def _sweep(self) -> Steps[None]:
        """Search along the axes through the best point."""
        walk, best, corner = self.after, self.f.best, self.cube.corner
        near = best.u.clip(corner, corner + 1)
        if abs(near - best.u).max() > 0.5 and self.rng.random() < 0.5:  # it may have run astray
            best = self.f.at(near)
        if best.violation:
            return (yield from self._restart())
        probes = PROBES[min(walk.sweeps, len(PROBES) - 1)]
        found = yield from sweep_axes(self.f, best, probes, self.rng, thorough=walk.separable)
        walk.separable |= bool(np.count_nonzero(abs(found.u - best.u) > NARROW) > 2)
        if self.cube.size > 4 and not walk.separable and is_same(self.cube, found, best):
            self._surcharge = IDLE
        else:
            walk.sweeps += 1
        if found < best:
            self._propose((yield from self._quench(found, NARROW)))

    def _hop(self) -> Steps[None]:
        """Descend from near the current minimum, at a distance that only just leaves its basin."""
        walk, cube, rng = self.after, self.cube, self.rng
        here, radius = walk.current.u, walk.hop_radius * math.exp(0.5 * rng.standard_normal())
        if self.displace is not None:
            x = self.f.context.run(self.displace, cube.to_box(here), rng, walk.temperature)
            points = cube.from_box(x)[None]
        else:
            points = here + radius * rng.standard_normal((self._tries, cube.size))
            points += cube.integer_jumps(self._tries, 1.5, rng)
        start = self.f.read(cube.fold(points)).best()
        found = yield from self._quench(start, max(0.65 * radius, NARROW), roughly=True)
        factor = GROW if self._has_returned(start, found) else SHRINK
        walk.hop_radius = min(max(walk.hop_radius * factor, 1e-3), self._widest)
        self._propose(found)

    def _roll(self) -> Steps[None]:
        """Descend from the end of a trajectory that is only just fast enough to leave the basin."""
        walk = self.after
        start = yield from roll(self.f, walk.current, walk.stride, self.rng)
        found = yield from self._quench(start, NARROW, roughly=True)
        if self._has_returned(start, found):
            factor, walk.has_rolled_back = FASTER, True
        else:
            factor = SLOWER if walk.has_rolled_back or found < walk.current else BRAKE
        walk.stride = min(max(walk.stride * factor, 1e-5), self._widest)
        self._propose(found)

    def _has_returned(self, start: Point, found: Point) -> bool:
        """Whether a descent from `start` that ended at `found` fell back to the current minimum."""
        here, gap = self.after.current, self.after.typical_gap
        near = abs(found.u - here.u).max() < 0.3 * abs(start.u - here.u).max()
        return bool(near or abs(found.energy - here.energy) <= 10 * SETTLED * gap)

    def _redraw(self) -> Steps[None]:
        """Draw two or three adjacent variables anew: they often belong together, as x, y, z do."""
        cube, d, rng, here = self.cube, self.cube.size, self.rng, self.after.current.u
        count = 3 if d % 3 == 0 else int(rng.integers(2, 4))
        firsts = rng.integers(0, d - count + 1, (REDRAWS, 1))
        places = cube.scatter(REDRAWS, rng)
        if d % count == 0 and rng.random() < 0.75:
            firsts -= firsts % count
            if d > 3 * count and rng.random() < 0.75:  # the blocks may fill little of the box
                middle = np.tile(np.median(here.reshape(-1, count), axis=0), d // count)
                reach = FLOCK * np.median(abs(here - middle))
                places = cube.fold(middle + reach * rng.standard_normal(places.shape))
        block = (firsts <= np.arange(d)) & (np.arange(d) < firsts + count)
        start = self.f.read(np.where(block, places, here)).best()
        self._propose((yield from self._quench(start, 2 * NARROW, roughly=True)))

    def _restart(self) -> Steps[None]:
        """Descend from the best of a few random points; on an open side, at any distance."""
        walk, cube = self.after, self.cube
        points = cube.scatter(self._tries, self.rng)
        wider = self._centre() + (points - cube.corner - 0.5) * 10 ** self.rng.uniform(-0.3, 1)
        start = self.f.read(np.where(cube.open, cube.fold(wider), points)).best()
        if walk.proposed >= walk.restart_at and walk.temperature and not start.violation:
            walk.current, walk.restart_at = start, walk.proposed + PATIENCE + cube.size
        self._propose((yield from self._quench(start, WIDE, fresh=True)))

    def _contract(self) -> Steps[None]:
        """Take the population a leg further, and descend from it whenever it is much smaller."""
        walk, f, cube = self.after, self.f, self.cube
        if walk.population is None:
            mean = np.where(cube.open, self._centre(), cube.scatter(1, self.rng, 0.3)[0])
            walk.population = Population.around(mean, walk.populations)
            walk.populations += 1
        bar = walk.minima.bar(self.keep)
        population = yield from walk.population.evolved(
            f, LEG * cube.size, bar, walk.grain, self.rng
        )
        if population.ended or population.is_ripe:
            radius = min(max(2 * population.extent, 1e-6), NARROW)
            found = yield from self._quench(population.best, radius, fresh=population.floor is None)
            self._propose(found)
            population.note_floor(found.energy, walk.tolerance(found.energy, 1e-9))
        walk.population = None if population.ended else population

    @property
    def _is_plain(self) -> bool:
        """Whether there is nothing but the function: no integer, constraint or gradient."""
        return self.f.is_smooth and not self.f.has_gradient

    @property
    def _widest(self) -> float:
        """The longest step that still owes something to where it began."""
        return 0.3 if self.cube.closed else 100.0

    @property
    def _tries(self) -> int:
        """Picking the best of so many starts costs about as much as one gradient."""
        return 1 if self.f.has_gradient or self.f.margins else min(self.cube.size, 64)

    def _centre(self) -> Floats:
        """Where to look along open sides: as often around the start as around the best point."""
        return self.f.best.u if self.rng.random() < 0.5 else self.cube.corner + 0.5

    def _propose(self, found: Point) -> None:
        self.after.propose(found, self.noise, self.cube)

    def _quench(
        self,
        here: Point,
        radius: float,
        *,
        fresh: bool = False,
        roughly: bool = False,
        softness: Floats | None = None,
    ) -> Steps[Point]:
        """Descend and note the minimum. A `fresh` start owes nothing to earlier ones."""
        walk, f, cube = self.after, self.f, self.cube
        record = walk.minima.bar(self.keep)
        bar = math.inf if walk.current.violation else walk.current.energy
        bar = max(bar + walk.temperature * self.noise, record)
        race = Race(cube.size, bar, record, SETTLED * walk.typical_gap * roughly)

        def settle(start: Point, race: Race) -> Steps[Point]:
            if start.violation == math.inf or not cube.smooth.any():
                return start
            if f.margins is None or not f.margins.is_smooth.any():
                descent = Descent(f, start, radius, walk.grain, softness)
                return start if start.violation else (yield from descent.run(race))
            return (yield from ConstrainedDescent(f, start, radius, walk.grain).run(race))

        here = yield from settle(here, race)
        if cube.integers.size:
            here = yield from descend_integers(f, here, settle)
        if fresh:
            walk.minima = walk.minima.counting(here, walk.tolerance(here.energy), cube)
        if not race.lost or here.energy < record:
            walk.minima = walk.minima.adding(f, here, self.keep)
        return here
