"""Holding a walker's sums of changes against the energy itself."""

import math
from typing import Any

from anneal.states.best import distinct
from anneal.states.calling import name_of
from anneal.states.checking import edited, tolerance
from anneal.states.walker import Rules, Walker


def evaluate(rules: Rules, walker: Walker, state: Any) -> float:
    """The energy of `state`, at the expense of `walker`."""
    walker.evals += 1
    return rules.energy(state)


def audit(rules: Rules, walker: Walker) -> None:
    """Evaluate the current state and any new bests afresh. It takes up to ``keep + 1`` calls."""
    if walker.best == -math.inf:
        return
    true = evaluate(rules, walker, walker.state)
    allowed = tolerance(walker.travel, true, steps=walker.evals - walker.audited)
    if not abs(true - walker.energy) <= allowed:
        names = " or ".join(name_of(member.move) for member in rules.members)
        raise ValueError(
            f"The move {names} reported a wrong energy change, or edited the state in propose: "
            f"its deltas add up to an energy of {walker.energy:.10g}, but the state has "
            f"{true:.10g}. anneal.testing.check_move finds the change that is at fault."
        )
    walker.energy = walker.energies[0] = true
    if walker.unsaved:
        walker.best = true
    elif rules.keep > 1 or (rules.keep and walker.best != walker.exact):
        pairs = [(state, evaluate(rules, walker, state)) for state in walker.kept.states]
        walker.kept = distinct(pairs, rules.keep)
        walker.best = walker.kept.energies[0]
    walker.travel, walker.audited, walker.exact = 0.0, walker.evals, walker.best


def verify(rules: Rules, walker: Walker) -> None:
    """Raise if a move function has changed the best state. It takes two calls."""
    state, energy = walker.bests()[0]
    again, twice = evaluate(rules, walker, state), evaluate(rules, walker, state)
    if again == twice and abs(again - energy) > tolerance(0.0, again, energy):  # and is not noisy
        raise edited(rules.members[0].move)


def drift(rules: Rules, walker: Walker) -> float:
    """The largest difference between a stored energy and a fresh one, beyond noise."""
    largest = 0.0
    for state, energy in [(walker.state, walker.energy), *walker.bests()]:
        fresh = rules.energy(state)
        allowed = tolerance(walker.travel, fresh, steps=walker.evals - walker.audited)
        gap = 0.0 if fresh == energy else abs(fresh - energy)
        if not gap <= allowed and not abs(rules.energy(state) - fresh) > 0:
            largest = max(largest, gap if gap == gap else math.inf)
    return largest
