"""A Gaussian population that contracts on its best members, and so sees through ripples.

The mean, the step size and the shape are adapted as in CMA-ES with negative weights. The shape is
kept as a factor of the covariance and updated by multiplication, so nothing is ever decomposed.
"""

import functools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from anneal.core.jit import cached
from anneal.core.protocols import Floats
from anneal.core.record import Record
from anneal.landscapes.search.curvature import dot
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.grain import Grain
from anneal.landscapes.search.points import Point

DENSE_SIZE = 100  # beyond this, only a scale for each variable is learned
RACE = 0.01  # a population ends once its energies span this share of its gap to the bar
SIGMA = 0.15  # the first spread, in widths
DAMPING = 1.6  # on the usual pace of the step size: rugged funnels against smooth ones
DOUBLINGS = 7  # of the members from one population to the next, before they start small again
RIPE = 0.01  # the spread at which a descent is first tried from the best member


class Rates(NamedTuple):
    """The weights of the members, best first, and how fast each part of the Gaussian learns."""

    mean: Floats
    shape: Floats
    effective: float
    size_path: float
    shape_path: float
    rank_one: float
    damping: float


@functools.lru_cache(maxsize=32)
def _rates(d: int, members: int) -> Rates:
    raw = math.log((members + 1) / 2) - np.log(np.arange(1, members + 1))
    good, bad = np.maximum(raw, 0), np.minimum(raw, 0)
    good, bad = good / good.sum(), bad / -bad.sum()
    mu = 1 / float(good @ good)
    haste = 1.0 if d <= DENSE_SIZE else (d + 2) / 3
    rank_one = haste * 2 / ((d + 1.3) ** 2 + mu)
    rank_mu = min(1 - rank_one, haste * 2 * (mu - 1.75 + 1 / mu) / ((d + 2) ** 2 + mu))
    negative = min(rank_mu + rank_one, haste * (1 - rank_one - rank_mu) / d)
    size_path = (mu + 2) / (d + mu + 3)
    damping = DAMPING * (1 + size_path + 2 * max(0, math.sqrt((mu - 1) / (d + 1)) - 1))
    shape_path = (4 + mu / d) / (d + 4 + 2 * mu / d)
    return Rates(
        good, rank_mu * good + negative * bad, mu, size_path, shape_path, rank_one, damping
    )


@dataclass
class Population(Record):
    """`members` points a generation, at mean + sigma · z · shape for standard normal rows z."""

    members: int
    mean: Floats
    shape: Floats
    """A matrix, or its diagonal alone."""
    paths: Floats
    """Two running sums of the mean's steps: for the step size, and for the shape."""
    best: Point
    sigma: float = SIGMA
    medians: tuple[float, ...] = ()
    ended: bool = False
    extent: float = SIGMA
    """The widest spread."""
    ripe_at: float = RIPE
    floor: float | None = None
    """The energy that the last descent from it ended at."""

    @classmethod
    def around(cls, mean: Floats, earlier: int) -> Population:
        """A new, round population, with more members the more there were `earlier`."""
        d = mean.size
        members = 2 * round(4 + 3 * math.log(d)) * 2 ** (earlier % (DOUBLINGS + 1))
        shape = np.eye(d) if d <= DENSE_SIZE else np.ones(d)
        return cls(members, mean, shape, np.zeros((2, d)), Point(mean, math.inf, math.inf))

    @property
    def is_ripe(self) -> bool:
        """Whether it has shrunk enough for a descent to be worth trying."""
        return self.extent < self.ripe_at

    def note_floor(self, energy: float, tolerance: float) -> None:
        """Note where a descent from it ended. If the last did too, its basin is known: it ends."""
        self.ended |= self.floor is not None and abs(energy - self.floor) <= tolerance
        self.floor, self.ripe_at = energy, self.extent / 10

    def evolved(
        self, f: Evaluator, calls: int, bar: float, grain: Grain, rng: Generator
    ) -> Steps[Population]:
        """A copy that is about `calls` calls further on, or has ended."""
        new = replace(self, mean=self.mean.copy(), shape=self.shape.copy(), paths=self.paths.copy())
        for _ in range(math.ceil(calls / self.members)):
            new._generation(f, bar, grain, rng)
            yield
            if new.ended or new.is_ripe:
                break
        return new

    def _generation(self, f: Evaluator, bar: float, grain: Grain, rng: Generator) -> None:
        cube, d, dense = f.cube, self.mean.size, self.shape.ndim == 2
        z = rng.standard_normal((self.members, d))
        if dense:
            _orthogonalize(z)
        steps = z @ self.shape if dense else z * self.shape
        points = self.mean + self.sigma * steps
        if cube.integers.size:  # or an integer would freeze once the spread is below its cell
            points += cube.integer_jumps(self.members, 0.3, rng)
        readings = f.read(cube.fold(points))
        order = readings.ranking()
        first, middle = readings.point(order[0]), readings.point(order[self.members // 2])
        self.best = min(self.best, first)
        rates = _rates(d, self.members)
        if cube.integers.size:
            self.mean += rates.mean @ (points[order] - self.mean)
        else:
            self.mean += self.sigma * (rates.mean @ steps[order])
        drift = _adapt(z[order], steps[order], self.shape.reshape(-1, d), self.paths, rates)
        self.extent = extent = self.sigma * float(abs(self.shape).max())
        growth = math.exp(min(1.0, rates.size_path / rates.damping * (drift - 1)))
        self.sigma *= min(growth, 0.5 / extent) if cube.closed else growth
        self.ended = not 1e-12 < extent < 1e50 or self._is_stuck(first, middle, bar, grain)

    def _is_stuck(self, first: Point, middle: Point, bar: float, grain: Grain) -> bool:
        """Whether the energies have settled too high, or have stopped falling."""
        window = 10 + 20 * self.mean.size // self.members
        level = (first if middle.violation else middle).energy
        self.medians = medians = (*self.medians[1 - 6 * window :], first.violation or level)
        if len(medians) < window:
            return False
        span = max(medians[-window:]) - min(medians[-window:])
        if not first.violation:
            span += level - first.energy
            if span <= max(RACE * (self.best.energy - bar), 50 * grain.precision * abs(level)):
                return True
        if len(medians) < 6 * window:
            return False
        return sorted(medians[-2 * window :])[window] >= sorted(medians[: 2 * window])[window]


@cached
def _orthogonalize(z: Floats) -> None:
    """Turn each block of d rows at right angles, keeping their lengths: it covers more ground."""
    members, d = z.shape
    for i in range(members):
        before = dot(z[i], z[i])
        for j in range(i - i % d, i):
            share = dot(z[i], z[j]) / dot(z[j], z[j])
            for k in range(d):
                z[i, k] -= share * z[j, k]
        stretch = math.sqrt(before / dot(z[i], z[i]))
        for k in range(d):
            z[i, k] *= stretch


@cached(allocates=True)
def _adapt(z: Floats, steps: Floats, shape: Floats, paths: Floats, rates: Rates) -> float:
    """Update `paths` and `shape` from ranked draws; return how straight the path runs."""
    members, d = z.shape
    for k in range(d):
        shift = 0.0
        for i in range(members):
            shift += rates.mean[i] * z[i, k]
        for row, rate in enumerate((rates.size_path, rates.shape_path)):
            paths[row, k] *= 1 - rate
            paths[row, k] += math.sqrt(rate * (2 - rate) * rates.effective) * shift
    drift: float = math.sqrt(dot(paths[0], paths[0]) / d) / (1 - 1 / (4 * d))
    rank_one = rates.rank_one * min(1.0, (2 * d + 4) / dot(paths[1], paths[1]))
    keep, dense = 1 - rates.rank_one / 2, len(shape) == d
    for weight in rates.shape:
        keep -= weight / 2
    along = np.zeros(d)
    for j in range(len(shape)):
        for k in range(d):
            along[k] += paths[1, j if dense else k] * shape[j, k]
            shape[j, k] *= keep
    for i in range(members + 1):
        draw, step = (z[i], steps[i]) if i < members else (paths[1], along)
        weight = rates.shape[i] if i < members else rank_one
        if weight < 0:
            weight *= d / dot(draw, draw)
        for j in range(len(shape)):
            for k in range(d):
                shape[j, k] += weight / 2 * draw[j if dense else k] * step[k]
    return drift
