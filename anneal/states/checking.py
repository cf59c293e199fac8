"""Catching a move that reports a wrong change in energy, or edits what it was to leave alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import is_jitted
from numpy.random import Generator

from anneal.states.calling import name_of, show, unpack
from anneal.states.copying import clone, value_of
from anneal.states.walker import Member

CHANGE_ERROR = 1e-4  # of the changes: room for sums in float32 against mistakes that are missed
TERMS = 1e-2  # a small change may be the difference of terms as large as the largest changes
_EPSILON = 2.0**-52, 2.0**-23


def tolerance(changes: float, *energies: float, steps: int = 1) -> float:
    """How far round-off may take `energies` from the sum of `steps` changes of this total size."""
    finite = [value for value in energies if math.isfinite(value)]
    with np.errstate(over="ignore"):
        narrow = all(float(np.float32(value)) == value for value in finite)
    # Small whole numbers fit a float32 too, but are exact.
    narrow &= not all(value.is_integer() and abs(value) < 2**24 for value in finite)
    scale = max(map(abs, finite), default=0.0)
    return CHANGE_ERROR * changes + scale * (32 * _EPSILON[narrow] + steps * _EPSILON[0])


@dataclass
class Checker:
    """Takes steps one by one, at no set speed, and checks all that a move says."""

    energy: Callable[[Any], float]
    rng: Generator
    temperature: float
    largest: float = 0.0
    """Of the changes so far: the scale of their round-off."""

    def step(self, member: Member, state: Any, before: float, step: int) -> tuple[Any, float]:
        """From `state`, of energy `before`, take any step that is allowed; return both anew."""
        if member.in_place:
            return state, self._in_place(member, state, before, step)
        new, log_hastings = self.call(member, state, before, step)
        allowed = log_hastings > -math.inf and (after := self.energy(new)) < math.inf
        return (new, after) if allowed else (state, before)

    def call(self, member: Member, state: Any, before: float, step: int) -> tuple[Any, float]:
        """What a move function proposes from `state`, which it must leave as it is."""
        value = value_of(state)
        new, log_hastings = self.neighbor(member, state, step)
        if value_of(state) != value and (new is state or self.energy(state) != before):
            raise edited(member.move)
        return new, log_hastings

    def reject_truncation(self, member: Member, state: Any) -> None:
        """Raise if a move function assigns fractions to an integer array, which truncates them."""
        if not (type(state) is np.ndarray and state.dtype.kind in "iu") or member.in_place:
            return
        if is_jitted(member.move):  # a float state would compile it again
            return
        scratch = Checker(self.energy, np.random.default_rng(0), self.temperature)
        try:
            new = scratch.neighbor(member, state.astype(float), 0)[0]
            has_fractions = bool((new % 1).any())
        except Exception:  # The move needs integers, as indices perhaps.
            return
        if has_fractions and np.asarray(scratch.neighbor(member, state, 0)[0]).dtype.kind in "iu":
            raise ValueError(
                f"The move {name_of(member.move)} stores fractions in a state of dtype "
                f"{state.dtype}, which truncates them. Pass x0 as floats, or round in the move."
            )

    def neighbor(
        self, member: Member, state: Any, step: int, blind: bool = False
    ) -> tuple[Any, float]:
        """A proposed state and its log Hastings ratio: −inf if ruled out, unless `blind`."""
        if not member.in_place:
            hints = member.hinted(self.temperature, step)
            return unpack(member.move(state, self.rng, **hints), member.move)
        change, delta, log_hastings = self._propose(member, state, step)
        if not (blind or (delta < math.inf and log_hastings > -math.inf)):
            return state, -math.inf
        member.move.apply(new := clone(state), change)
        return new, log_hastings

    def _propose(self, member: Member, state: Any, step: int) -> tuple[Any, float, float]:
        returned = member.move.propose(state, self.rng, **member.hinted(self.temperature, step))
        try:
            change, delta, log_hastings = returned
            return change, float(delta), float(log_hastings)
        except TypeError, ValueError:
            raise TypeError(
                f"{name_of(member.move)}.propose returned {show(returned)}. It must return "
                "(change, delta, log_hastings), with log_hastings = 0.0 for a symmetric move."
            ) from None

    def _in_place(self, member: Member, state: Any, before: float, step: int) -> float:
        name, value = name_of(member.move), value_of(state)
        change, delta, log_hastings = self._propose(member, state, step)
        # A state may hold scratch arrays, so an edit counts only if it changes the energy.
        if value_of(state) != value and not self._agrees(before, self.energy(state), 0.0):
            raise ValueError(
                f"{name}.propose edited the current state. It must leave the state as it is, and "
                "return a change for apply to make."
            )
        if not (math.isfinite(delta) and log_hastings > -math.inf):
            return before
        returned = member.move.apply(state, change)
        after = self.energy(state)
        self.largest = max(self.largest, abs(delta))
        if not self._agrees(before, after, delta):
            advice = "It must be the energy after apply minus the energy before."
            if returned is not None and after == before:
                advice = "apply must edit the state in place; what it returns is ignored."
            raise ValueError(
                f"{name}.propose reported a wrong energy change: delta = {delta:.10g} for the "
                f"change {show(change)}, but the energy changed by {after - before:.10g}, from "
                f"{before:.10g} to {after:.10g}. {advice}"
            )
        return after

    def _agrees(self, before: float, after: float, delta: float) -> bool:
        changes = abs(delta) + TERMS * self.largest
        miss = abs(after - before - delta)
        return not miss or miss <= tolerance(changes, before, after)


def edited(move: Any) -> ValueError:
    """The error for a move function that changes its argument."""
    return ValueError(
        f"The move {name_of(move)} edited the current state. It must leave its argument as it is "
        "and return a new state: copy first, nested lists too. To edit in place, write a class "
        "with propose and apply."
    )
