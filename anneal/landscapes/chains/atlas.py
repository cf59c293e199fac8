"""An atlas: a density q fitted to the target, and the two moves that leave it unchanged.

q is a mixture of Student-t distributions, each in the z of one chart. A move that is reversible
under q has the Hastings ratio q(x) / q(y), so it is accepted as far as q resembles the target.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats
from anneal.landscapes.chains.charts import Chart, to_normal, to_point
from anneal.landscapes.chains.dice import chi_square, fill_normal, uniform

PART = np.dtype(
    [("chart", np.int64)]
    + [(name, float) for name in ("weight", "degrees", "width", "reach", "log_peak")]
)
"""A part of q: weight × exp(log_peak) (1 + |z|² / width)^(−(degrees + d) / 2) / |dx/dz|.

It is cut off where any |z_i| passes `reach`, lest a user's function overflow at an absurd point.
"""


class Atlas(NamedTuple):
    """Charts, stacked, and the parts of q in the order of their charts."""

    axes: NDArray[Any]
    links: Floats
    parts: NDArray[Any]


def first_chart(atlas: Atlas) -> Chart:
    """The one that covers the whole target; any others cover a cluster each."""
    return Chart(atlas.axes[0], atlas.links[0])


class Sketch(NamedTuple):
    """Room to work in."""

    w: Floats
    z: Floats
    noise: Floats
    shares: Floats
    """Of q at a point, for each part."""


def sketch_for(atlas: Atlas) -> Sketch:
    """A `Sketch` of the right sizes."""
    size = atlas.axes.shape[1]
    return Sketch(np.empty(size), np.empty(size), np.empty(size), np.empty(len(atlas.parts)))


@inline
def extent(z: Floats) -> tuple[float, float]:
    """|z|² and the largest |z_i|."""
    square = largest = 0.0
    for i in range(len(z)):
        square += z[i] * z[i]
        largest = max(largest, abs(z[i]))
    return square, largest


@cached(inner=True)
def log_q(atlas: Atlas, x: Floats, sketch: Sketch) -> float:
    """ln q(x), or NaN where q is zero. It also fills in ``sketch.shares``."""
    shares, peak, chart = sketch.shares, -math.inf, -1
    log_slope = square = largest = 0.0
    for p in range(len(shares)):
        part = atlas.parts[p]
        if part.chart != chart:
            chart = part.chart
            log_slope = to_normal(atlas.axes[chart], atlas.links[chart], x, sketch.w, sketch.z)
            square, largest = extent(sketch.z)
        fall = (part.degrees + len(x)) / 2 * math.log(1 + square / part.width)
        value = part.log_peak - fall - log_slope
        shares[p] = value if largest <= part.reach and abs(value) < math.inf else -math.inf
        peak = max(peak, shares[p])
    total = 0.0
    for p in range(len(shares)):
        shares[p] = atlas.parts[p].weight * math.exp(shares[p] - peak)
        total += shares[p]
    for p in range(len(shares)):
        shares[p] /= total
    return peak + math.log(total)


@inline
def draw(atlas: Atlas, dice: Any, x: Floats, turn: float, sketch: Sketch, y: Floats) -> bool:
    """Propose `y`; return whether it is within reach.

    With a `turn` of 1 it is a leap: a fresh draw from q. Below 1 it is a Crank-Nicolson step,
    z' = √(1 − turn²) z + turn × noise, in a part chosen by the shares that `log_q` left for `x`.
    """
    z, noise, leaps = sketch.z, sketch.noise, turn >= 1
    p, left = 0, uniform(dice)
    while p < len(atlas.parts) - 1:
        left -= atlas.parts[p].weight if leaps else sketch.shares[p]
        if left < 0:
            break
        p += 1
    part = atlas.parts[p]
    axes, links = atlas.axes[part.chart], atlas.links[part.chart]
    width, degrees, kept = part.width, part.degrees, 0.0
    if not leaps:  # a t is a normal of random variance, which is drawn given z
        to_normal(axes, links, x, sketch.w, z)
        width, degrees, kept = width + extent(z)[0], degrees + len(z), math.sqrt(1 - turn * turn)
    stride = min(turn, 1.0) * math.sqrt(width / chi_square(dice, degrees))
    fill_normal(dice, noise)
    for i in range(len(z)):
        z[i] = stride * noise[i] + (0.0 if leaps else kept * z[i])
    to_point(axes, links, z, sketch.w, y)
    return extent(z)[1] <= part.reach  # type: ignore[no-any-return]


@cached
def _log_qs(atlas: Atlas, points: Floats, sketch: Sketch, out: Floats) -> None:
    for n in range(len(points)):
        out[n] = log_q(atlas, points[n], sketch)


def log_densities(atlas: Atlas, points: Floats) -> Floats:
    """ln q at each row of `points`."""
    out = np.empty(len(points))
    _log_qs(atlas, np.ascontiguousarray(points), sketch_for(atlas), out)
    return out
