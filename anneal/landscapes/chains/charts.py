"""A chart: a learned change of variables, under which the density looks like a standard normal.

It takes z to x one axis after another, so both directions and the Jacobian are explicit:

    w_i = offset + Σ_j<i links[j, i] w_j + bend w_b² + scale exp(flare w_f) (g + shift)
    g   = sinh(tail asinh z_i + skew)
    x   = wall(centre + spread w_i)

where b and f are earlier axes. The links straighten correlations, a bend a curved ridge, and a
flare a funnel. A wall maps the real line onto one or both sides of a bound, by exp or a logistic.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats
from anneal.core.simd import cell, full, item, load

GROUP = 8  # axes whose links to all earlier groups are summed as one vector

AXIS = np.dtype(
    [(name, np.int64) for name in ("variable", "bend_on", "flare_on")]
    + [(name, float) for name in ("low", "high", "centre", "spread")]
    + [(name, float) for name in ("offset", "scale", "bend", "flare", "skew", "tail", "shift")]
)


class Chart(NamedTuple):
    """The terms of the formula above."""

    axes: NDArray[Any]
    """An `AXIS` for each variable, in the order in which they are placed."""
    links: Floats
    """Strictly upper triangular; with no columns at all, the axes are independent."""


def plain_chart(centre: Floats, spread: Floats) -> Chart:
    """The chart x = centre + spread z."""
    axes = np.zeros(len(centre), AXIS)
    axes["variable"], axes["centre"], axes["spread"] = np.arange(len(centre)), centre, spread
    axes["low"], axes["high"], axes["scale"], axes["tail"] = -math.inf, math.inf, 1.0, 1.0
    return Chart(axes, np.zeros((len(centre), 0)))


@inline
def _is_shaped(axis: Any) -> Any:
    return axis.skew != 0 or axis.tail != 1


@inline
def _sinh_asinh(z: float, tail: float, skew: float) -> float:
    """sinh(tail asinh z + skew)."""
    asinh = math.copysign(math.log(abs(z) + math.sqrt(1 + z * z)), z)
    grown = math.exp(tail * asinh + skew)
    return (grown - 1 / grown) / 2


@inline
def _g(axis: Any, z: float) -> float:
    return _sinh_asinh(z, axis.tail, axis.skew) if _is_shaped(axis) else z


@inline
def _scale(axis: Any, w: Floats) -> Any:
    return axis.scale if axis.flare == 0 else axis.scale * math.exp(axis.flare * w[axis.flare_on])


@inline
def _mean(axis: Any, links: Floats, w: Floats, i: int, sums: Any) -> Any:
    """The conditional mean of axis `i`, asked for in turn; the cell `sums` serves its group."""
    size, lane = links.shape[1], i % GROUP
    mean = axis.offset + (axis.bend * w[axis.bend_on] ** 2 if axis.bend != 0 else 0.0)
    if not size:
        return mean
    if not lane:  # lanes past the end of a row read the next, and are never used
        even = odd = full(GROUP, 0.0)
        for j in range(0, i, 2):
            even += load(links, j * size + i, GROUP) * w[np.uint64(j)]
            odd += load(links, j * size + size + i, GROUP) * w[np.uint64(j + 1)]
        sums[0] = even + odd
    mean += item(sums[0], lane)
    for j in range(np.uint64(i - lane), np.uint64(i)):
        mean += links[j, np.uint64(i)] * w[j]
    return mean


@cached(inner=True)
def to_point(axes: Any, links: Floats, z: Floats, w: Floats, x: Floats) -> None:
    """Fill in `w` and `x` from `z`."""
    sums = cell(full(GROUP, 0.0))
    for i in range(len(w)):
        axis = axes[i]
        w[i] = _mean(axis, links, w, i, sums) + _scale(axis, w) * (_g(axis, z[i]) + axis.shift)
        u = axis.centre + axis.spread * w[i]
        if axis.low > -math.inf and axis.high < math.inf:
            gap = (axis.high - axis.low) / (1 + math.exp(abs(u)))
            u = axis.high - gap if u > 0 else axis.low + gap
        elif axis.low > -math.inf:
            u = axis.low + math.exp(u)
        elif axis.high < math.inf:
            u = axis.high - math.exp(-u)
        x[axis.variable] = u


@cached(inner=True)
def to_normal(axes: Any, links: Floats, x: Floats, w: Floats, z: Floats) -> float:
    """Fill in `w` and `z` from `x`. Return ln |dx/dz|, but for the chart's `log_volume`."""
    log_slope, sums = 0.0, cell(full(GROUP, 0.0))
    for i in range(len(w)):
        axis = axes[i]
        u = x[axis.variable]
        if axis.low > -math.inf or axis.high < math.inf:
            above = math.log(u - axis.low) if axis.low > -math.inf else 0.0
            below = math.log(axis.high - u) if axis.high < math.inf else 0.0
            u = above - below
            log_slope += above + below
        mean = _mean(axis, links, w, i, sums)
        w[i] = (u - axis.centre) / axis.spread
        z[i] = g = (w[i] - mean) / _scale(axis, w) - axis.shift
        if axis.flare != 0:
            log_slope += axis.flare * w[axis.flare_on]
        if _is_shaped(axis):
            z[i] = _sinh_asinh(g, 1 / axis.tail, -axis.skew / axis.tail)
            log_slope += math.log((1 + g * g) / (1 + z[i] * z[i])) / 2
    return log_slope


def log_volume(chart: Chart) -> float:
    """The constant part of ln |dx/dz|."""
    width = chart.axes["high"] - chart.axes["low"]
    sizes = np.log(chart.axes["spread"]) + np.log(chart.axes["scale"] * chart.axes["tail"])
    return float(sizes.sum() - np.log(width[np.isfinite(width)]).sum())


@cached(inner=True)
def pull_back(
    axes: Any, links: Floats, x: Floats, w: Floats, z: Floats, slope: Floats, out: Floats
) -> None:
    """Fill `out` with ∇_z (U − ln |dx/dz|), where `slope` is ∇_x U, by the chain rule."""
    for i in range(len(w)):
        axis = axes[i]
        at = x[axis.variable]
        stretch, curve = 1.0, 0.0  # dx/du, and the derivative of its logarithm
        if axis.low > -math.inf and axis.high < math.inf:
            share = (at - axis.low) / (axis.high - axis.low)
            stretch, curve = share * (axis.high - at), 1 - 2 * share
        elif axis.low > -math.inf:
            stretch, curve = at - axis.low, 1.0
        elif axis.high < math.inf:
            stretch, curve = axis.high - at, -1.0
        out[i] = (slope[axis.variable] * stretch - curve) * axis.spread
    for i in range(len(w) - 1, -1, -1):
        axis, pull = axes[i], out[i]
        for j in range(i + 1, links.shape[1]):
            pull += links[i, j] * out[j]
        out[i] = pull
        out[axis.bend_on] += pull * 2 * axis.bend * w[axis.bend_on]
        if axis.flare != 0:
            deviation = _scale(axis, w) * (_g(axis, z[i]) + axis.shift)
            out[axis.flare_on] += axis.flare * (pull * deviation - 1)
    for i in range(len(w)):
        axis = axes[i]
        out[i] *= _scale(axis, w)
        if _is_shaped(axis):
            g, plain = _g(axis, z[i]), 1 + z[i] * z[i]
            stretch = axis.tail * math.sqrt((1 + g * g) / plain)
            out[i] = out[i] * stretch - g * stretch / (1 + g * g) + z[i] / plain


class Survey(NamedTuple):
    """Points as a chart sees them, a row each."""

    w: Floats
    z: Floats
    log_slope: Floats
    """ln |dx/dz|."""
    slopes: Floats
    """∇_z (U − ln |dx/dz|); it has no columns unless ∇_x U was given."""


@cached
def _survey(axes: Any, links: Floats, x: Floats, w: Floats, z: Floats, log_slope: Floats) -> None:
    for n in range(len(x)):
        log_slope[n] = to_normal(axes, links, x[n], w[n], z[n])


@cached
def _pull_all(
    axes: Any, links: Floats, x: Floats, w: Floats, z: Floats, slopes: Floats, out: Floats
) -> None:
    for n in range(len(x)):
        pull_back(axes, links, x[n], w[n], z[n], slopes[n], out[n])


def survey(chart: Chart, points: Floats, slopes: Floats | None = None) -> Survey:
    """Take rows of `points`, and the gradients there if any, through `chart`."""
    x, (w, z), log_slope = (
        np.ascontiguousarray(points),
        np.empty((2, *points.shape)),
        np.empty(len(points)),
    )
    _survey(*chart, x, w, z, log_slope)
    pulled = np.empty((len(x), 0) if slopes is None else slopes.shape)
    if pulled.size:
        _pull_all(*chart, x, w, z, np.ascontiguousarray(slopes), pulled)
    return Survey(w, z, log_slope + log_volume(chart), pulled)
