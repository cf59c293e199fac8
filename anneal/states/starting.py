"""Getting a walker under way: a state of finite energy, and a first check of its moves."""

import functools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core.kernel import Job
from anneal.states.auditing import evaluate
from anneal.states.best import Best
from anneal.states.calling import Energy, show
from anneal.states.checking import Checker
from anneal.states.generator import stream
from anneal.states.stock import StockMove
from anneal.states.walker import Rules, Walker

SEEK = 1000  # tries at a state of finite energy: a narrow feasible set against a quick error
CHECKS = 24  # steps of each move that are checked: rare mistakes against the cost of a short run

Start = Callable[[Generator], Any]


def split(job: Job, energy: Energy) -> tuple[list[Any], int]:
    """The starts in ``job.x0``, and the calls of the energy that it took to tell one from several.

    A sequence is one state if the energy takes it as one. Only a list of arrays, one for each
    replica, is first tried as several.
    """
    x0, replicas = job.x0, job.replicas
    listed = type(x0) in (list, tuple) or (type(x0) is np.ndarray and x0.ndim > 0)
    if not listed or len(x0) < 2 or replicas not in (None, len(x0)):
        return [x0], 0
    if replicas is None and isinstance(x0[0], numbers.Number | str):
        return [x0], 0
    if (job.limits.max_evals or math.inf) < 3 * len(x0):
        return [x0], 0
    readings = [[x0], list(x0)]
    if replicas and type(x0) is list and all(type(start) is np.ndarray for start in x0):
        readings.reverse()
    errors = []
    for calls, starts in enumerate(readings, 1):
        try:
            energy(starts[0])
        except Exception as error:
            errors.append(error)
        else:
            return starts, calls
    raise errors[0]


def new_walker(rules: Rules, parent: Generator, budget: float) -> Walker:
    """A walker with streams of its own, and no state yet."""
    rng, noise_rng = stream(parent), stream(parent)
    mix = np.zeros((3, len(rules.members)))
    mix[0] = np.cumsum([member.weight for member in rules.members])
    return Walker(
        energies=np.array([math.inf]),
        budget=budget,
        state=None,
        energy=math.inf,
        rng=rng,
        noise_rng=noise_rng,
        key=int(noise_rng.integers(2**63)),
        kept=Best(max(rules.keep, 1)),
        mix=mix,
    )


def place(
    rules: Rules,
    walker: Walker,
    x0: Any,
    start: Start | None,
    temperature: float,
    awake: Callable[[], bool],
) -> None:
    """Put `walker` at `x0` or else at a `start`; from there, seek a state of finite energy."""
    rng = walker.generator()
    state = rules.copy(start(rng) if x0 is None and start else x0)
    if state is None:
        raise TypeError("The problem's start(rng) returned None. It must return a new state.")
    for member in rules.members:
        if isinstance(member.move, StockMove):
            member.move.check(state)
    tries, checker = 1, Checker(rules.energy, rng, temperature)
    while not (energy := evaluate(rules, walker, state)) < math.inf:
        walker.invalid += 1
        if tries == SEEK or walker.evals >= walker.budget or not awake():
            raise ValueError(
                f"The energy is NaN or +inf at the start and wherever the move led, in {tries} "
                f"tries; the last was {energy} for {show(state)}. Give an x0 of finite energy, "
                "or a finite penalty that falls as a state gets closer to being allowed."
            )
        if x0 is None and start and tries % 2:
            state = rules.copy(start(rng))
        else:
            member = rules.members[tries % len(rules.members)]
            state = checker.neighbor(member, state, tries, blind=True)[0]
        tries += 1
    walker.state = state
    walker.reach(energy, rules)
    walker.energies[0], walker.exact, walker.audited = energy, energy, walker.evals
    if walker.unsaved:
        walker.save(rules)


def spot_check(
    rules: Rules, walker: Walker, evals: float, temperature: float, awake: Callable[[], bool]
) -> None:
    """Try each move on a copy of the state, with at most `evals` calls of the energy."""
    checker = Checker(functools.partial(evaluate, rules, walker), walker.generator(), temperature)
    members = [member for member in rules.members if not isinstance(member.move, StockMove)]
    state, energy, limit = rules.snapshot(walker.state), walker.energy, walker.evals + evals
    for member in members:
        checker.reject_truncation(member, state)
    for step, member in enumerate(members * CHECKS):
        if walker.evals + (3 if member.in_place else 1) > limit or not awake():
            return
        if member.in_place:
            walker.evals += 1
            state, energy = checker.step(member, state, energy, step)
        else:
            checker.call(member, state, energy, step)
