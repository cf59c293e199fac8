"""What the compiled loop works on, and the one place where it evaluates a point."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import inline
from anneal.core.protocols import Floats
from anneal.landscapes.chains.atlas import Sketch
from anneal.landscapes.chains.calls import call_gradient, call_python, energy_at

VARIABLE = np.dtype(
    [("index", np.int64), ("integral", np.int64), ("low", float), ("high", float), ("scale", float)]
)
"""A free variable. An integer walks as a real number, which is rounded for every call, so that
all moves serve it; its bounds lie half a unit further out. `scale` is its tuned step."""

TALLY = np.dtype(
    [(name, np.int64) for name in ("step", "evals", "invalid", "accepted", "dish")]
    + [(name, np.int64) for name in ("origin", "thin", "rows", "leaps", "scouting", "halted")]
    + [(name, np.uint64) for name in ("key", "counter")]
    + [(name, float) for name in ("energy", "trial_energy", "log_q", "trial_log_q", "threshold")]
    + [(name, float) for name in ("temperature", "least_gain", "largest_change")]
    + [(name, float) for name in ("goal", "budget", "horizon")]
)
"""A chain's scalars. A row is recorded every `thin` steps from `origin`; a `least_gain` of zero
freezes all tuning; and the loop halts at the `goal`, the `budget` or beyond the `horizon`."""


class Target(NamedTuple):
    """The addresses of the user's code; zero for what there is none of."""

    energy: int
    gradient: int
    allows: int
    own_move: int
    sign: float
    """Zero if `energy` and `gradient` are Python callables, which read the point for themselves.
    Otherwise they are jitted, take `args`, and their values are to be multiplied by this."""
    args: Any


class Walker(NamedTuple):
    """One chain, and the point that it is trying."""

    tally: Any
    variables: NDArray[Any]
    x: Floats
    slope: Floats
    """The gradient at `x`; it starts with NaN when not known."""
    trial: Floats
    trial_slope: Floats
    fixed: Floats
    """A whole vector, for the values of the variables that are not free."""
    point: Floats
    """The trial as the user's code sees it."""
    gradient: Floats
    best: Floats
    """The lowest points, in no order, each followed by its energy."""
    rows: Floats
    """What is recorded: the energy, `x`, and the slope if there are columns for it."""
    sketch: Sketch
    plain: bool
    """Whether every variable is free and continuous, so that a trial is the point as it stands."""


@inline
def copy(source: Floats, target: Floats) -> None:
    """``target[:] = source``, which would take long to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@inline
def _place(walker: Walker, bounded: bool) -> bool:
    """Write the trial into ``walker.point``; say whether it is within the bounds, if not known."""
    point, inside = walker.point, True
    if bounded and walker.plain:
        copy(walker.trial, point)
        return True
    if len(point) > len(walker.trial):
        copy(walker.fixed, point)
    for i in range(len(walker.trial)):
        variable, value = walker.variables[i], walker.trial[i]
        inside &= (variable.low <= value) & (value <= variable.high)
        point[np.uint64(variable.index)] = np.rint(value) if variable.integral else value
    return inside


@inline
def admit(target: Target, walker: Walker, bounded: bool) -> bool:
    """Whether the trial is within the bounds and constraints; if so it is in ``walker.point``.

    A move that cannot leave the bounds says that it is `bounded`.
    """
    return _place(walker, bounded) and (target.allows == 0 or call_python(target.allows) != 0)


@inline
def evaluate(target: Target, walker: Walker) -> Any:
    """The energy of an admitted trial."""
    walker.tally.evals += 1
    if not target.sign:
        return call_python(target.energy)
    return target.sign * energy_at(target.energy, target.args)(walker.point, *target.args)


@inline
def differentiate(target: Target, walker: Walker) -> Any:
    """Fill in the slope of an admitted trial. Return its energy if that came along, else NaN."""
    energy, sign = math.nan, target.sign
    if sign:
        call_gradient(target.gradient, walker.point, target.args, walker.gradient)
    else:
        energy, sign = call_python(target.gradient), 1.0
    for i in range(len(walker.trial)):
        walker.trial_slope[i] = sign * walker.gradient[walker.variables[i].index]
    return energy


@inline
def offer(walker: Walker, energy: float) -> None:
    """Let a trial below the threshold take the place of the worst of the best, if it is new."""
    best, last, worst = walker.best, len(walker.point), 0
    _place(walker, True)  # again, since a jitted function may have edited it
    for k in range(len(best)):
        same = True
        for i in range(last):
            same = same and best[k, i] == walker.point[i]
            if not same:
                break
        if same or best[k, last] > best[worst, last]:
            worst = k
        if same:
            break
    copy(walker.point, best[worst])
    best[worst, last] = min(energy, best[worst, last])
    walker.tally.threshold = -math.inf
    for k in range(len(best)):
        walker.tally.threshold = max(walker.tally.threshold, best[k, last])
