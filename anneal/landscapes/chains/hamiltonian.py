"""Hamiltonian (hybrid) Monte Carlo: a trajectory in the z of a chart, as one proposal."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from anneal.core import checks
from anneal.core.conversion import convert_to_floats
from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats
from anneal.landscapes.chains.atlas import Atlas, extent
from anneal.landscapes.chains.charts import pull_back, to_normal, to_point
from anneal.landscapes.chains.dice import fill_normal, uniform
from anneal.landscapes.chains.walker import Target, Walker, admit, copy, differentiate

MAX_LEAPS = 256  # leapfrog steps in a trajectory: reach against the time that one proposal takes
CAUTIOUS = 0.1  # the share of trajectories with a quarter of the step, which can enter a neck


def _integrator(arrive: Callable[..., bool], spring: float) -> Callable[..., bool]:
    """Leapfrog steps, where ``arrive(context, z, p, slope)`` updates the slope or gives up.

    With a `spring` of 1, the part |z|²/2 of the energy is followed exactly, as a rotation, and only
    the rest by kicks: the nearer the target is to normal in z, the longer a step may be.
    """

    @inline
    def integrate(context: Any, z: Floats, p: Floats, slope: Floats, dt: float, steps: int) -> bool:
        cos, sin = (math.cos(dt), math.sin(dt)) if spring else (1.0, dt)
        for _ in range(steps):
            for i in range(len(z)):
                p[i] -= dt / 2 * (slope[i] - spring * z[i])
                z[i], p[i] = cos * z[i] + sin * p[i], cos * p[i] - spring * sin * z[i]
            if not arrive(context, z, p, slope):
                return False
            for i in range(len(z)):
                p[i] -= dt / 2 * (slope[i] - spring * z[i])
        return True

    return integrate


def _arrive_plainly(jac: Callable[[Floats], Any], x: Floats, _: Floats, slope: Floats) -> bool:
    slope[:] = jac(x.copy())
    return True


_integrate_plainly = _integrator(_arrive_plainly, spring=0.0)


def leapfrog(
    jac: Callable[[Floats], ArrayLike], x: ArrayLike, p: ArrayLike, dt: float, steps: int = 1
) -> tuple[Floats, Floats]:
    """Follow H = E(x) + |p|² / 2 for `steps` steps of `dt`, and return the new x and p.

    `jac` is the gradient of E. The map is reversible and keeps volume, and H stays within
    O(dt²) of its start: alone, it gives microcanonical averages.
    """
    x, p = (
        np.array(convert_to_floats("x", x), ndmin=1),
        np.array(convert_to_floats("p", p), ndmin=1),
    )
    if x.ndim != 1 or x.shape != p.shape:
        raise ValueError(f"x and p must be vectors of one length, got {x.shape} and {p.shape}.")
    slope = np.empty_like(x)
    _arrive_plainly(jac, x, p, slope)
    _integrate_plainly(jac, x, p, slope, checks.number("dt", dt), checks.count("steps", steps, 0))
    return x, p


@inline
def _feel(atlas: Atlas, walker: Walker, z: Floats, slope: Floats) -> None:
    """The trial's slope, in z and in units of the temperature."""
    scaled = walker.gradient  # free by now
    for i in range(len(z)):
        scaled[i] = walker.trial_slope[i] / walker.tally.temperature
    pull_back(atlas.axes[0], atlas.links[0], walker.trial, walker.sketch.w, z, scaled, slope)


@inline
def _arrive(context: Any, z: Floats, p: Floats, slope: Floats) -> bool:
    """Every test here gives the same answer on the way back, so that giving up is reversible."""
    target, atlas, walker, dt = context
    for i in range(len(z)):
        if not min(dt, 1.0) * math.sqrt(z[i] * z[i] + p[i] * p[i]) < atlas.parts[0].reach:
            return False
    to_point(atlas.axes[0], atlas.links[0], z, walker.sketch.w, walker.trial)
    if not admit(target, walker, False):
        return False
    walker.tally.trial_energy = differentiate(target, walker)
    _feel(atlas, walker, z, slope)
    return True


_integrate = _integrator(_arrive, spring=1.0)


@cached(inner=True)
def glide(target: Target, atlas: Atlas, walker: Walker, dish: Any, slope: Floats) -> float:
    """Put the end of a trajectory in ``walker.trial``; return the log Hastings ratio, or NaN."""
    tally, w, z, p = walker.tally, walker.sketch.w, walker.sketch.z, walker.sketch.noise
    copy(walker.x, walker.trial)
    if math.isnan(walker.slope[0]) and admit(target, walker, False):
        differentiate(target, walker)
        copy(walker.trial_slope, walker.slope)
    copy(walker.slope, walker.trial_slope)
    fill_normal(tally, p)
    before = extent(p)[0] / 2 - to_normal(atlas.axes[0], atlas.links[0], walker.x, w, z)
    _feel(atlas, walker, z, slope)

    duration = dish.duration * (0.5 + uniform(tally))  # a fixed one could be a whole period
    steps = math.ceil(min(duration / dish.factor, MAX_LEAPS))
    dt = min(duration / steps, dish.factor) / (4 if uniform(tally) < CAUTIOUS else 1)
    if not _integrate((target, atlas, walker, dt), z, p, slope, dt, steps):
        return math.nan
    after = extent(p)[0] / 2 - to_normal(atlas.axes[0], atlas.links[0], walker.trial, w, z)
    return before - after
