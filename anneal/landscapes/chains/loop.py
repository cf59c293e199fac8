"""One step of a chain, plugged into the Metropolis loop and compiled."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached, inline
from anneal.core.metropolis import metropolis_loop
from anneal.core.protocols import Floats
from anneal.landscapes.chains.atlas import Atlas, Sketch, draw, log_q
from anneal.landscapes.chains.calls import call_python, call_routine
from anneal.landscapes.chains.dice import centred, fill_normal, seek, uniform
from anneal.landscapes.chains.menu import COORDINATE, GAUSSIAN, GIBBS, GLIDE, LEAP, TURN
from anneal.landscapes.chains.walker import Target, Walker, admit, copy, evaluate, offer

SPAN = math.log(10)  # a tuned step is up to this far, in ln, from its scale: necks against bulk
TURN_SPAN = math.log(20)  # the same below a turn, to creep out of places where the atlas errs
FAR = 0.2  # the share of tuned steps that may cross the box: other wells against rejections
WRAP_PROBABILITY = 0.5  # Larger values suit periodic variables, and waste steps of others.
SCOUT_GAIN = 1.0  # on the ln of a step, for each try: speed in finding a scale against noise
SCALE_GAIN = 0.2  # the same, once scouting is over
DOWNHILL = 10.0  # a fall, in temperatures, that shows a chain to be far from equilibrium
MAX_SCALE = 1e150  # keeps steps finite on a slope without end


class Moves(NamedTuple):
    """All that a step reads, beside the chain."""

    target: Target
    menu: NDArray[Any]
    radii: Floats
    atlas: Atlas
    ahead: Floats
    """The coming leaps, each followed by its energy, if a vectorized call has priced them."""
    force: Floats
    """Room for a trajectory's slope."""
    may_wrap: bool
    """Whether a step may cross to the opposite bound, where a periodic mode continues."""
    follow_atlas: int
    glide: int
    """The addresses of those two routines, which are compiled only for a menu that has them."""


@inline
def _choose(menu: Any, tally: Any, step: int) -> int:
    """Go to the random numbers of `step`, and choose its dish."""
    seek(tally, step)
    left, m = uniform(tally), 0
    while step >= tally.scouting and m < len(menu) - 1 and left >= menu[m].share:
        left -= menu[m].share
        m += 1
    return m


@inline
def _reflect(value: float, variable: Any) -> Any:
    """Fold `value` into its bounds, which keeps a symmetric step symmetric."""
    low, high = variable.low, variable.high
    if low <= value <= high:
        return value
    wall, inward = (low, 1.0) if value < low else (high, -1.0)
    depth = np.fmod(abs(value - wall), 2 * (high - low))
    folded = wall + inward * min(depth, 2 * (high - low) - depth)
    return min(folded, high) if folded > low else low  # round-off may carry it just beyond


@inline
def _wrap_coordinate(value: float, variable: Any) -> Any:
    """Bring `value` in through the opposite bound, which is symmetric too, or else reflect it."""
    low, high = variable.low, variable.high
    if low <= value <= high or low < -MAX_SCALE or high > MAX_SCALE:
        return _reflect(value, variable)
    offset = np.fmod(value - low, high - low)
    return min(max((low if offset >= 0 else high) + offset, low), high)


@inline
def _span(dice: Any, variable: Any) -> float:
    """A factor on a tuned step: about 1, or now and then anything up to the whole width."""
    widths = (variable.high - variable.low) / variable.scale
    if uniform(dice) < FAR and variable.high < MAX_SCALE and variable.low > -MAX_SCALE:
        return math.exp(math.log(widths) * math.sqrt(uniform(dice)))
    return math.exp(SPAN * centred(dice))


@inline
def _shift(walker: Walker, dish: Any, radii: Floats, step: int, may_wrap: bool) -> None:
    """y = x + r q, in one coordinate or in all."""
    tally, q = walker.tally, walker.sketch.noise
    first, last = 0, len(q)
    wraps = may_wrap and uniform(tally) < WRAP_PROBABILITY
    if dish.kind == COORDINATE:
        copy(walker.x, walker.trial)
        first = step % len(q)
        last = first + 1
        q[first] = centred(tally) * (_span(tally, walker.variables[first]) if dish.tuned else 1.0)
    elif dish.kind == GAUSSIAN:
        fill_normal(tally, q)
    else:
        for i in range(len(q)):
            q[i] = centred(tally)
    for i in range(first, last):
        variable = walker.variables[i]
        radius = dish.factor * variable.scale if dish.tuned else radii[i]
        value = walker.x[i] + radius * q[i]
        walker.trial[i] = _wrap_coordinate(value, variable) if wraps else _reflect(value, variable)


@cached(inner=True)
def follow_atlas(atlas: Atlas, walker: Walker, dish: Any, ahead: Floats) -> Any:
    """Leap or turn; return the log Hastings ratio, or NaN."""
    tally, turn = walker.tally, 1.0
    if dish.kind == TURN:
        turn = dish.factor * math.exp(-TURN_SPAN * uniform(tally) ** 2)
    if dish.kind == TURN or math.isnan(tally.log_q):
        tally.log_q = log_q(atlas, walker.x, walker.sketch)
    if dish.kind == LEAP and len(ahead):
        row = ahead[tally.leaps]
        tally.leaps += 1
        copy(row[:-1], walker.trial)
        tally.trial_energy = row[-1]
    elif not draw(atlas, tally, walker.x, turn, walker.sketch, walker.trial):
        return math.nan
    tally.trial_log_q = log_q(atlas, walker.trial, walker.sketch)
    return tally.log_q - tally.trial_log_q


@inline
def _propose(moves: Moves, walker: Walker, step: int) -> tuple[int, float, float]:
    tally, target, atlas = walker.tally, moves.target, moves.atlas
    tally.dish = _choose(moves.menu, tally, step)
    dish, log_hastings = moves.menu[tally.dish], 0.0
    tally.trial_energy = tally.trial_log_q = math.nan
    if dish.kind <= GAUSSIAN:
        _shift(walker, dish, moves.radii[tally.dish], step, moves.may_wrap)
    elif dish.kind <= TURN:
        log_hastings = call_routine(moves.follow_atlas, (atlas, walker, dish, moves.ahead))
    elif dish.kind == GLIDE:
        log_hastings = call_routine(moves.glide, (target, atlas, walker, dish, moves.force))
    else:
        log_hastings = call_python(target.own_move)
    delta = _price(target, walker, dish) if log_hastings > -math.inf else math.nan
    return step, delta, log_hastings


@inline
def _price(target: Target, walker: Walker, dish: Any) -> Any:
    """The change in energy that the trial makes; NaN if it is not allowed."""
    tally = walker.tally
    if not admit(target, walker, dish.kind <= GAUSSIAN):
        return math.nan
    if math.isnan(tally.trial_energy):
        tally.trial_energy = evaluate(target, walker)
    if not tally.trial_energy < math.inf:
        tally.invalid += 1
        return math.nan
    if tally.trial_energy < tally.threshold:
        offer(walker, tally.trial_energy)
    # A draw from a conditional has the Hastings ratio that cancels its change in energy.
    return 0.0 if dish.kind == GIBBS else tally.trial_energy - tally.energy


@inline
def _tune(walker: Walker, dish: Any, step: int, accepted: bool, delta: float) -> None:
    """Robbins-Monro steps toward the acceptance rate that the dish aims at."""
    tally = walker.tally
    error = accepted - dish.aim
    if dish.kind == COORDINATE:
        variable = walker.variables[step % len(walker.x)]
        gain = SCOUT_GAIN if step < tally.scouting else SCALE_GAIN
        error += delta < -DOWNHILL * tally.temperature
        widest = min(variable.high - variable.low, MAX_SCALE)
        variable.scale = max(min(variable.scale * math.exp(gain * error), widest), 1 / MAX_SCALE)
    else:
        gain = max(1 / math.sqrt(dish.tried + 4), tally.least_gain)
        dish.factor = max(min(dish.factor * math.exp(gain * error), dish.most), 1 / MAX_SCALE)


@inline
def _apply(moves: Moves, walker: Walker, step: int, delta: float, accepted: bool) -> bool:
    tally, dish, escaped = walker.tally, moves.menu[walker.tally.dish], False
    dish.tried += 1
    if accepted:
        dish.taken += 1
        dish.travel += abs(tally.trial_energy - tally.energy)
        tally.accepted += 1
        tally.energy, tally.log_q = tally.trial_energy, tally.trial_log_q
        for i in range(len(walker.x)):
            walker.x[i] = walker.trial[i]
            escaped |= abs(walker.x[i]) > tally.horizon
        if dish.kind == GLIDE:
            copy(walker.trial_slope, walker.slope)
        else:
            walker.slope[0] = math.nan
    if dish.tuned and tally.least_gain > 0:
        _tune(walker, dish, step, accepted, delta)
    tally.step = step + 1
    if tally.step == tally.origin + tally.thin:
        record, size = walker.rows[tally.rows], len(walker.x)
        tally.origin, tally.rows = tally.step, tally.rows + 1
        record[0] = tally.energy
        copy(walker.x, record[1:])
        copy(walker.slope[: len(record) - 1 - size], record[1 + size :])
    tally.halted = escaped or tally.trial_energy <= tally.goal or tally.evals >= tally.budget
    return tally.halted != 0  # type: ignore[no-any-return]


walk = cached(inner=True)(metropolis_loop(_propose, _apply, always=True))


@cached
def foresee(menu: Any, atlas: Atlas, tally: Any, sketch: Sketch, out: Floats) -> int:
    """Fill `out` with the leaps of the next ``len(out)`` steps, and return their number."""
    count = 0
    for step in range(tally.step, tally.step + len(out)):
        if menu[_choose(menu, tally, step)].kind == LEAP:
            if not draw(atlas, tally, out[count], 1.0, sketch, out[count]):
                out[count, 0] = math.nan
            count += 1
    return count
