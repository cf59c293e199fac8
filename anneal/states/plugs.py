"""Jitted moves of every kind, behind the one pair of functions that the compiled loop calls.

``propose(data, state, rng, which, energy, temperature, step)`` gives ``(change, delta,
log_hastings)``, and ``apply(data, state, which, change)`` makes the change. `which` picks a member
of a mixture.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anneal.core.jit import inline
from anneal.core.recompilation import get_version
from anneal.states.calling import jitted
from anneal.states.memory import copy_bytes, present
from anneal.states.stock import StockMove
from anneal.states.walker import Member, Rules

Plug = tuple[Callable[..., Any], Callable[..., Any]]


class Recipe(NamedTuple):
    """What a loop is compiled from: the code of a move, without its data."""

    build: Callable[..., Plug]
    functions: tuple[Any, ...]
    settings: Any
    versions: tuple[str, ...] = ()
    """Of the `functions`, so that a loop is compiled again when they are."""


def recipes_of(rules: Rules) -> tuple[Recipe, ...]:
    """A recipe for each move."""
    recipes = (_recipe(member, rules) for member in rules.members)
    return tuple(r._replace(versions=tuple(map(get_version, r.functions))) for r in recipes)


def data_of(rules: Rules, state: Any) -> Any:
    """The data of the moves, nested as `plug` nests their code."""
    before = jitted(rules.energy.function)[1]
    *rest, data = (
        move if in_place else (move.option, np.empty_like(state), before, rules.energy.args)
        for move, _, in_place, _ in rules.members
    )
    for first in reversed(rest):
        data = first, data
    return data


def plug(recipes: tuple[Recipe, ...]) -> Plug:
    """The functions `propose` and `apply` for these moves."""
    build, functions, settings, _ = recipes[0]
    first = build(*functions, settings)
    return first if len(recipes) == 1 else _either(*first, *plug(recipes[1:]))


def _recipe(member: Member, rules: Rules) -> Recipe:
    move, energy = member.move, rules.energy
    if member.in_place:
        return Recipe(_own, (move.propose.__func__, move.apply.__func__), member.hints)
    return Recipe(_stock, jitted(energy.function)[:1], (type(move), energy.negate))


def _own(user_propose: Any, user_apply: Any, hints: tuple[str, ...]) -> Plug:
    thermal, counting = "temperature" in hints, "step" in hints

    @inline
    def propose(
        move: Any, state: Any, rng: Any, which: int, energy: float, temperature: float, step: int
    ) -> Any:
        if thermal and counting:
            proposal = user_propose(move, state, rng, temperature=temperature, step=step)
        elif thermal:
            proposal = user_propose(move, state, rng, temperature=temperature)
        elif counting:
            proposal = user_propose(move, state, rng, step=step)
        else:
            proposal = user_propose(move, state, rng)
        change, delta, log_hastings = proposal
        return change, np.float64(delta), np.float64(log_hastings)

    @inline
    def apply(move: Any, state: Any, which: int, change: Any) -> None:
        user_apply(move, state, change)

    return propose, apply


def _stock(function: Any, settings: tuple[type[StockMove], bool]) -> Plug:
    edit, sign = settings[0].edit, -1.0 if settings[1] else 1.0

    @inline
    def propose(
        data: Any, state: Any, rng: Any, which: int, energy: float, temperature: float, step: int
    ) -> Any:
        option, trial, before, after = data
        copy_bytes(trial, 0, state, 0, state.size)
        edit(trial.ravel(), rng, option)
        return 0, sign * function(*(before + (trial,) + after)) - energy, 0.0  # noqa: RUF005

    @inline
    def apply(data: Any, state: Any, which: int, change: Any) -> None:
        copy_bytes(state, 0, data[1], 0, state.size)

    return propose, apply


def _either(propose_first: Any, apply_first: Any, propose_rest: Any, apply_rest: Any) -> Plug:
    @inline
    def propose(
        data: Any, state: Any, rng: Any, which: int, energy: float, temperature: float, step: int
    ) -> Any:
        first = rest = None
        if which == 0:
            first, delta, log_hastings = propose_first(
                data[0], state, rng, 0, energy, temperature, step
            )
        else:
            rest, delta, log_hastings = propose_rest(
                data[1], state, rng, which - 1, energy, temperature, step
            )
        return (first, rest), delta, log_hastings

    @inline
    def apply(data: Any, state: Any, which: int, change: Any) -> None:
        if which == 0:
            apply_first(data[0], state, 0, present(change[0]))
        else:
            apply_rest(data[1], state, which - 1, present(change[1]))

    return propose, apply
