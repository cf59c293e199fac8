"""The Metropolis loop for moves in plain Python. Nothing here compiles."""

import bisect
import contextlib
import itertools
import math
import operator
from collections.abc import Callable
from types import MethodType
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core.metropolis import metropolis_loop
from anneal.core.protocols import Floats, Proposal
from anneal.core.run import Stage
from anneal.states.calling import unpack
from anneal.states.measuring import Meter
from anneal.states.walker import Member, Rules, Walker

BLOCK = 1024  # values of noise drawn ahead: the cost of NumPy's call against a checkpoint's size
_PLAIN = contextlib.nullcontext()

Step = tuple[Callable[..., Any], Callable[..., Any]]
"""The functions `propose` and `apply` of the loop."""
Hints = Callable[[Member], dict[str, Any]]


def walk(
    rules: Rules,
    walker: Walker,
    stage: Stage,
    last: int,
    meter: Meter | None = None,
    record: list[Floats] | None = None,
) -> None:
    """Take `walker` to the step `last`, or to the goal. Add its energy changes to `record`."""
    rng, first, deltas, draws = walker.generator(), walker.step, list[float](), []

    def hints(member: Member) -> dict[str, Any]:
        return member.hinted(temperature, stop - 1 - operator.length_hint(cues))

    steps = [
        (_in_place if m.in_place else _replacing)(m, rules, walker, hints) for m in rules.members
    ]
    mix = walker.mix.tolist()
    propose, apply = steps[0] if len(steps) == 1 else _mixed(steps, *mix)
    move = None
    if isinstance(propose, MethodType):  # the user's own: a rejected step passes no code of ours
        move, propose = propose.__self__, propose.__func__
    if record is not None or (rules.keep and not walker.varied):
        propose = _listing(propose, deltas)
    loop = metropolis_loop(propose, apply, compiled=False)
    try:
        for first, end, temperature in stage.pieces(walker.step, last):
            while first < end and walker.best > rules.goal:
                stop = min(end, first + len(walker.noise or _draw_noise(walker, rules)))
                if meter:
                    stop = min(stop, first + stage.thin - (first - stage.start) % stage.thin)
                cues = itertools.repeat(rng, stop - first)
                try:  # at T = 0 and ∞, NumPy's scalars would warn of the NaN that rejects
                    with _PLAIN if 0 < temperature < math.inf else np.errstate(invalid="ignore"):
                        loop(move, walker.state, cues, temperature, walker.noise)
                finally:
                    taken = stop - first - operator.length_hint(cues)
                    del walker.noise[:taken]
                    first += taken
                if meter and (first - stage.start) % stage.thin == 0:
                    draws.append(meter.read(walker.state, walker.energy, temperature))
    finally:
        walker.count(first - walker.step)
    if len(steps) > 1:
        walker.mix[:] = mix
    walker.varied = walker.varied or next((abs(d) for d in deltas if 0 < abs(d) < math.inf), 0.0)
    if meter and draws:
        walker.measured.append(meter.block(draws))
    if record is not None:
        record.append(np.array(deltas))


def _in_place(member: Member, rules: Rules, walker: Walker, hints: Hints) -> Step:
    move, several = member.move, rules.keep > 1

    def propose(_: Any, __: Any, rng: Generator) -> Any:
        return move.propose(walker.state, rng, **hints(member) if member.hints else {})

    def apply(_: Any, __: Any, change: Any, delta: float, ___: bool) -> bool:
        delta = float(delta)
        if delta > 0 and walker.unsaved:
            walker.save(rules)
        move.apply(walker.state, change)
        walker.accepted += 1
        walker.travel += abs(delta)
        walker.energy = energy = walker.energy + delta
        return (energy < walker.best or several) and walker.reach(energy, rules)

    alone = len(rules.members) == 1 and not member.hints
    return move.propose if alone and isinstance(move.propose, MethodType) else propose, apply


def _replacing(member: Member, rules: Rules, walker: Walker, hints: Hints) -> Step:
    move, several, energy_of = member.move, rules.keep > 1, rules.energy.__call__

    def propose(_: Any, __: Any, rng: Generator) -> Any:
        new = move(walker.state, rng, **hints(member)) if member.hints else move(walker.state, rng)
        log_hastings = 0.0
        if new is None or isinstance(new, Proposal):
            new, log_hastings = unpack(new, move)
        if not (energy := energy_of(new)) < math.inf:
            walker.invalid += 1
        return (new, energy), energy - walker.energy, log_hastings

    def apply(_: Any, __: Any, change: Any, delta: float, ___: bool) -> bool:
        if delta > 0 and walker.unsaved:
            walker.save(rules)
        walker.state, walker.energy = change
        walker.accepted += 1
        return (walker.energy < walker.best or several) and walker.reach(walker.energy, rules)

    return propose, apply


def _mixed(steps: list[Step], edges: list[float], tried: list[float], travel: list[float]) -> Step:
    which, last = 0, len(steps) - 1

    def propose(_: Any, state: Any, rng: Generator) -> Any:
        nonlocal which
        which = bisect.bisect(edges, rng.random(), 0, last)
        tried[which] += 1
        return steps[which][0](None, state, rng)

    def apply(_: Any, state: Any, change: Any, delta: float, accepted: bool) -> Any:
        travel[which] += abs(float(delta))
        return steps[which][1](None, state, change, delta, accepted)

    return propose, apply


def _listing(inner: Callable[..., Any], deltas: list[float]) -> Callable[..., Any]:
    def propose(*arguments: Any) -> Any:
        proposal = inner(*arguments)
        deltas.append(float(proposal[1]))
        return proposal

    return propose


def _draw_noise(walker: Walker, rules: Rules) -> list[float]:
    values = walker.noise_rng.standard_exponential(BLOCK)
    if rules.laziness:  # Exp(1) has no memory: beyond any point, it is Exp(1) again
        values = np.where(values < rules.laziness, math.nan, values - rules.laziness)
    walker.noise += values.tolist()
    return walker.noise
