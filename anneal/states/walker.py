"""One replica of a user's own state, and the constants that it walks by."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.random import Generator

from anneal.core.protocols import Floats, Move, moves_vectors
from anneal.core.run import Batch
from anneal.states.best import Best, as_is
from anneal.states.calling import Energy, hints_of, jitted, name_of
from anneal.states.copying import clone, clone_containers
from anneal.states.generator import FastGenerator
from anneal.states.mixture import weighted
from anneal.states.stock import StockMove

# Sampling skips this share of steps. A chain that accepts everything may alternate between two
# halves of its states, as swaps do between odd and even permutations, and be measured in one only.
LAZINESS = 1 / 128


@dataclass(kw_only=True)
class Walker(Batch):
    """A state, its streams, and the best that it has been."""

    state: Any
    energy: float
    """Exact after an audit; since then, a sum of changes."""
    rng: Generator
    pools: dict[int, list[int]] = field(default_factory=dict)
    noise_rng: Generator
    noise: list[float] = field(default_factory=list)
    """Drawn ahead, for an interpreted walk."""
    key: int
    """Of the noise of a compiled walk."""
    kept: Best
    unsaved: bool = False
    """Whether `state` is the best so far. It is copied only when it is about to be left uphill."""
    travel: float = 0.0
    """The sum of the sizes of accepted changes since the last audit."""
    audited: int = 0
    """The value of `evals` at the last audit."""
    exact: float = math.inf
    """The value of `best` at the last audit."""
    varied: float = 0.0
    """While minimizing, the size of the first change in energy that any move would have made."""
    mix: Floats
    """For each move of a mixture: its cumulative probability, its tries and its travel."""

    def generator(self) -> FastGenerator:
        """The stream that moves draw from."""
        return FastGenerator(self.rng, self.pools)

    def count(self, steps: int) -> None:
        """Note that it has taken more `steps`."""
        self.step += steps
        self.proposed += steps
        self.evals += steps
        self.energies[0] = self.energy

    def reach(self, energy: float, rules: Rules) -> bool:
        """Note that `state` has this `energy`, and return whether that is the goal."""
        self.energy = energy
        if rules.keep > 1:
            self.kept.offer(self.state, energy, rules.snapshot)
        if energy < self.best:
            self.best, self.unsaved = energy, rules.keep == 1
        return energy <= rules.goal

    def save(self, rules: Rules) -> None:
        """Keep `state`, which is `unsaved`."""
        self.kept.states, self.kept.energies = [rules.snapshot(self.state)], [self.best]
        self.unsaved = False

    def bests(self) -> list[tuple[Any, float]]:
        """The best states, uncopied, with their energies; when sampling, the current one."""
        if self.unsaved or not self.kept.states:
            return [(self.state, self.energy)]
        return self.kept.pairs()


class Member(NamedTuple):
    """A move, and how to call it."""

    move: Any
    weight: float
    in_place: bool
    """Whether it has `propose` and `apply`. Otherwise it returns a new state."""
    hints: tuple[str, ...]

    def hinted(self, temperature: float, step: int) -> dict[str, Any]:
        """The keywords that it asks for."""
        known = {"temperature": temperature, "step": step}
        return {name: known[name] for name in self.hints}


class Rules(NamedTuple):
    """What every step of a job goes by."""

    energy: Energy
    members: tuple[Member, ...]
    keep: int
    """Zero when sampling."""
    goal: float
    snapshot: Callable[[Any], Any]
    """Makes a state safe from later steps."""
    copy: Callable[[Any], Any]
    """Makes a state safe from the user."""

    @classmethod
    def of(cls, energy: Energy, move: Any, keep: int, goal: float) -> Rules:
        """The rules for a move or a mixture."""
        members = tuple(_member(*pair) for pair in weighted(move))
        if any(member.in_place for member in members):
            return cls(energy, members, keep, goal, clone, clone)
        return cls(energy, members, keep, goal, as_is, clone_containers)

    def compiles(self, state: Any) -> bool:
        """Whether every move can run compiled, from a state such as this one."""
        stock = type(state) is np.ndarray and jitted(self.energy.function)[0]
        return all(
            jitted(move.propose)[1] and jitted(move.apply)[1]
            if in_place
            else stock and isinstance(move, StockMove)
            for move, _, in_place, _ in self.members
        )

    @property
    def laziness(self) -> float:
        """The share of steps that are skipped."""
        return 0.0 if self.keep else LAZINESS


def _member(move: Any, weight: float) -> Member:
    if isinstance(move, type):
        name = move.__name__
        raise TypeError(f"The move is the class {name}. Pass an instance: {name}(...).")
    if isinstance(move, Move):
        if jitted(move.propose)[1]:
            _require_typed(move)
        return Member(move, weight, True, hints_of(move.propose))
    if moves_vectors(move):
        raise ValueError(f"move={move!r} does not apply to a state of your own.")
    if not callable(move):
        raise TypeError(
            "A move is a function move(state, rng), or has the methods propose(state, rng) and "
            f"apply(state, change); got {name_of(move)}. To mix moves, use anneal.moves.Mixture."
        )
    return Member(move, weight, False, hints_of(move))


def _require_typed(move: Any) -> None:
    try:
        numba.typeof(move)
    except ValueError:
        raise TypeError(
            f"The move {name_of(move)} has jitted methods, so it must be a NamedTuple whose fields "
            "Numba takes: arrays, numbers and tuples of them."
        ) from None
