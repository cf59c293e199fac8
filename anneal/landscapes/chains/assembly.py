"""Putting charts together as an atlas, each with a Student-t body and a heavier tail."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import fdtri, gammaln

from anneal.core.protocols import Floats, Ints
from anneal.landscapes.chains import gaussians
from anneal.landscapes.chains.atlas import PART, Atlas, first_chart
from anneal.landscapes.chains.charts import Chart, log_volume, survey

DEGREES = np.array([1.0, 2, 3, 5, 8, 15, 30, 60, 120, 250, 500, 1000, 4000])
TAIL_WEIGHT, TAIL_DEGREES, TAIL_SPREAD = 0.08, 3.0, 1.5  # tails reached against leaps rejected
LEAST_REACH, REACH = 10.0, 2.5  # in z, and times the farthest point so far
POINTS_EACH = 4  # distinct points for each variable, below which a cluster is dropped


def normal_atlas(chart: Chart) -> Atlas:
    """The atlas in whose `chart` z is as good as standard normal."""
    degrees = 30.0 + 10 * len(chart.axes)
    return _stack([chart], [(1.0, degrees, degrees)])


def extended(
    base: Atlas, frame: Chart, x: Floats, w: Floats, groups: list[Ints], weight: float
) -> Atlas:
    """`base` and, with `weight` in all, a Gaussian chart for each large enough group of rows."""
    groups = [g for g in groups if len(gaussians.moves_in(w[g])) > POINTS_EACH * (w.shape[1] + 1)]
    if not groups:
        return base
    fit_chart = gaussians.from_points if base.links.size else gaussians.uncorrelated
    charts, total = [fit_chart(frame, w[g]) for g in groups], sum(map(len, groups))
    more = assemble(charts, [x[g] for g in groups], [weight * len(g) / total for g in groups])
    more.parts["chart"] += len(base.axes)
    joined = Atlas(*map(np.concatenate, zip(base, more, strict=True)))
    joined.parts["weight"][: len(base.parts)] *= 1 - weight
    return joined


def assemble(charts: list[Chart], points: list[Floats], weights: list[float]) -> Atlas:
    """Give each chart the Student-t that suits its own points best."""
    shapes = []
    for chart, x, weight in zip(charts, points, weights, strict=True):
        size = x.shape[1]
        squares = np.square(survey(chart, x[:: len(x) // 1000 + 1]).z).sum(axis=1)
        middle = np.median(squares) + gaussians.RIDGE
        widths = middle * DEGREES / (size * fdtri(size, DEGREES, 0.5))
        falls = (DEGREES + size) / 2 * np.log1p(squares / widths[:, None]).mean(axis=1)
        best = np.argmax(_log_peak(DEGREES, widths, size) - falls)
        shapes.append((weight, DEGREES[best], widths[best]))
    return _stack(charts, shapes)


def _stack(charts: list[Chart], shapes: Sequence[tuple[float, float, float]]) -> Atlas:
    """The atlas with a body of (weight, degrees, width) in each chart, and a heavy tail."""
    parts = []
    for index, (chart, (weight, degrees, width)) in enumerate(zip(charts, shapes, strict=True)):
        heavy = min(TAIL_DEGREES, degrees / 2)
        tail = TAIL_WEIGHT, heavy, heavy * TAIL_SPREAD**2 * width / degrees
        for share, *shape in ((1 - TAIL_WEIGHT, degrees, width), tail):
            log_peak = _log_peak(shape[0], shape[1], len(chart.axes)) - log_volume(chart)
            parts.append((index, weight * share, *shape, LEAST_REACH, log_peak))
    axes, links = zip(*charts, strict=True)
    return Atlas(np.array(axes), np.array(links), np.array(parts, PART))


def _log_peak(degrees: Any, width: Any, size: int) -> Any:
    return gammaln((degrees + size) / 2) - gammaln(degrees / 2) - size / 2 * np.log(math.pi * width)


def within_reach(atlas: Atlas, x: Floats) -> Atlas:
    """Let the first chart reach well past every point so far, and a power law by decades."""
    farthest = np.abs(survey(first_chart(atlas), x).z).max()
    reach = max(LEAST_REACH, REACH * farthest, farthest**2 / 4)
    atlas.parts["reach"][atlas.parts["chart"] == 0] = reach
    return atlas
