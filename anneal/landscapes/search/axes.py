"""A global search along each axis, which solves what is separable however rugged it is."""

import math

import numpy as np
from numpy.random import Generator

from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats, Ints
from anneal.landscapes.search.evaluator import Evaluator, Steps
from anneal.landscapes.search.minima import is_same
from anneal.landscapes.search.points import Point

FIRST_GROUP = 4  # the axes that are tried before more are paid for
LARGEST_GROUP = 64  # the axes that are searched side by side: workers kept busy against memory
GRID = 3  # the random probes that each search starts from
HOPE = 0.01  # a gap is judged by its chance to beat the best by this share of the typical rise
FINE = 1e-9  # the share of a typical rise, or of a change in slope, that counts for something


def sweep_axes(
    f: Evaluator, start: Point, probes: int, rng: Generator, *, thorough: bool
) -> Steps[Point]:
    """Search along every axis with `probes` calls each. Unless `thorough`, a few go first."""
    here, axes = start, rng.permutation(f.cube.size)
    here = yield from _search_together(f, here, axes[:FIRST_GROUP], probes, rng)
    if thorough or not is_same(f.cube, here, start):
        for first in range(FIRST_GROUP, axes.size, LARGEST_GROUP):
            group = axes[first : first + LARGEST_GROUP]
            here = yield from _search_together(f, here, group, probes, rng)
    return here


def is_separable(f: Evaluator, u: Floats, rng: Generator) -> bool:
    """Whether drawing half the variables anew leaves the given gradient of the rest as it was."""
    moved = rng.permutation(u.size) < u.size / 2
    ends = u, np.where(moved, f.cube.scatter(1, rng)[0], u)
    before, after = (f.cube.slopes(f.visit(end, with_gradient=True)[1]) for end in ends)
    changes = abs(after - before)
    return bool(changes[~moved].max(initial=0) < FINE * changes.max(initial=0))


def _search_together(
    f: Evaluator, start: Point, axes: Ints, probes: int, rng: Generator
) -> Steps[Point]:
    """Search several axes through one point, and combine what they find if that is better."""
    cube, u = f.cube, f.cube.snap(start.u)
    low = np.maximum(np.minimum(u - 0.5, cube.high - 1), cube.low)[axes]
    lines = np.full((axes.size, 2, probes + GRID + 1), math.inf)  # places in order, and energies
    lines[:, 0, 0], lines[:, 1, 0] = u[axes], start.energy
    counts, rows, cells = np.ones(axes.size, np.int64), np.arange(axes.size), cube.cell[axes]

    def probe(which: Ints, places: Floats) -> None:
        points = np.empty((which.size, u.size))
        _vary(u, axes, which, places, points)
        if cube.integers.size:
            places = np.array([cube.snap(p)[a] for p, a in zip(points, axes[which], strict=True)])
        _insert(lines, counts, which, places, f(points))

    strata = (np.arange(GRID) + rng.random((axes.size, GRID))) / GRID
    probe(rows.repeat(GRID), (low[:, None] + strata).ravel())
    found, starts, tried, places = start, u[axes], u[axes], np.empty(axes.size)
    for turn in range(probes):
        yield
        if _choose(lines, counts, low, cells, starts, turn, places):
            probe(rows, places)
        elif (open_ := np.flatnonzero(~np.isnan(places))).size:
            probe(open_, places[open_])
        if (turn % 3 == 2 or turn == probes - 1) and _take_bests(lines, start.energy, tried):
            lowest, slot = divmod(int(lines[:, 1].argmin()), lines.shape[2])
            combined, single = u.copy(), u.copy()
            combined[axes], single[axes[lowest]] = tried, tried[lowest]
            found = min(found, Point(single, float(lines[lowest, 1, slot])))
            if np.count_nonzero(combined != single):
                found = min(found, f.at(combined))
    return found


@cached
def _vary(u: Floats, axes: Ints, which: Ints, places: Floats, points: Floats) -> None:
    """Fill in copies of `u`, each with one of the `axes` at one of the `places`."""
    for row in range(which.size):
        for k in range(u.size):
            points[row, k] = u[k]
        points[row, axes[which[row]]] = places[row]


@cached
def _take_bests(lines: Floats, level: float, bests: Floats) -> bool:
    """Move `bests` to each line's lowest place that is below `level`; say whether any moved."""
    moved = False
    for k in range(bests.size):
        lowest, place = level, bests[k]
        for slot in range(lines.shape[2]):
            if lines[k, 1, slot] < lowest:
                place, lowest = lines[k, 0, slot], lines[k, 1, slot]
        moved |= place != bests[k]
        bests[k] = place
    return moved


@cached
def _insert(lines: Floats, counts: Ints, which: Ints, places: Floats, energies: Floats) -> None:
    for k in range(which.size):
        line, slot = lines[which[k]], counts[which[k]]
        counts[which[k]] += 1
        while slot and line[0, slot - 1] > places[k]:
            line[0, slot], line[1, slot] = line[0, slot - 1], line[1, slot - 1]
            slot -= 1
        line[0, slot], line[1, slot] = places[k], energies[k]


@cached
def _choose(
    lines: Floats,
    counts: Ints,
    low: Floats,
    cells: Floats,
    starts: Floats,
    turn: int,
    places: Floats,
) -> bool:
    """Fill in the next place on each line, or NaN if it has none; say whether all have one."""
    complete = True
    for k in range(counts.size):
        t, v = lines[k, 0, : counts[k]], lines[k, 1, : counts[k]]
        best, rise = _best_and_rise(v)
        place = math.nan
        if turn % 3:
            skip = starts[k] if turn % 6 != 1 else math.nan  # the start is a minimum already
            place = _deepest_vertex(t, v, best - FINE * rise, skip, cells[k])
        if math.isnan(place):
            place = _likeliest_gap(t, v, best, HOPE * rise, rise, low[k], cells[k])
        places[k] = place
        complete &= not math.isnan(place)
    return complete


@inline
def _best_and_rise(v: Floats) -> tuple[float, float]:
    """The lowest value, and the geometric mean of how far the finite others lie above it."""
    best, logs, count = math.inf, 0.0, 0
    for value in v:
        best = min(best, value)
    for value in v:
        if best < value < math.inf:
            logs += math.log(value - best)
            count += 1
    return best, math.exp(logs / count) if count else max(abs(best), 1e-300)


@inline
def _deepest_vertex(t: Floats, v: Floats, bar: float, skip: float, cell: float) -> float:
    """The lowest vertex below `bar` of the parabolas through three points that bracket a dip."""
    place = math.nan
    for j in range(1, t.size - 1):
        if v[j - 1] > v[j] < v[j + 1] and t[j] != skip:
            left = (v[j] - v[j - 1]) / (t[j] - t[j - 1])
            bend = ((v[j + 1] - v[j]) / (t[j + 1] - t[j]) - left) / (t[j + 1] - t[j - 1])
            shift = -(left / bend + t[j] - t[j - 1]) / 2
            depth = v[j] - bend * shift * shift
            if depth < bar and abs(shift) > cell / 2:
                bar, place = depth, t[j] + shift
    return place


@inline
def _likeliest_gap(
    t: Floats, v: Floats, best: float, gain: float, rise: float, low: float, cell: float
) -> float:
    """A place in the gap where the gentlest parabola would dip `gain` below the best."""
    place, widest, left = math.nan, 0.0, 0.0
    for j in range(t.size + 1):
        right = math.sqrt(gain + min(v[j] - best, 1e3 * rise)) if j < t.size else 0.0
        start, end = t[j - 1] if j else low, t[j] if j < t.size else low + 1
        inside = 0 < j < t.size
        if end - start > (1.5 if inside else 1.0) * cell + 1e-12:
            width = (end - start) / (left + right)
            if width > widest:
                widest = width
                share = 0.35 + 0.3 * left / (left + right) if inside else min(j, 1)
                place = start + share * (end - start)
        left = right
    return place
