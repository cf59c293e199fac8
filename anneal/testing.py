"""A test for a user's own move."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from anneal.core import checks
from anneal.core.protocols import Problem, Seed
from anneal.core.recompilation import refresh_jitted_functions
from anneal.states import starting
from anneal.states.calling import Energy, name_of, show
from anneal.states.checking import Checker
from anneal.states.copying import value_of
from anneal.states.walker import Member, Rules

__all__ = ["MoveReport", "check_move"]

STATES = 4  # from which detailed balance is tested
PAIRS = 6  # of their neighbours, at most
FALSE_ALARM = 1e-6  # the chance that a balanced move fails
COUNTED = 10  # times that a proposal must come up for its rate to be compared


class MoveReport(NamedTuple):
    """What `check_move` tried, all of which passed."""

    steps: int
    """The steps whose energy change and aliasing were checked."""
    pairs: int
    """The pairs of states on which detailed balance was tested. Zero means that it was not: no
    proposal came up often enough, as with continuous moves."""


def check_move(
    objective: Any,
    x0: Any = None,
    move: Any = None,
    *,
    args: tuple[Any, ...] = (),
    steps: int = 2000,
    temperature: float = 1.0,
    balance: bool = True,
    rng: Seed = 0,
) -> MoveReport:
    """Raise unless a move tells the truth.

    Along a random walk, each `delta` must be the change in energy, and neither `propose` nor a move
    function may edit the state. Then, between a few states and their likeliest neighbours, the
    rates of proposing forth and back must agree with `log_hastings`.

    Parameters
    ----------
    objective, x0, move, args
        As in `minimize`: a problem, or a function of a state with `x0` and `move`.
    steps
        The length of the walk, and the proposals that are counted from each state. A move with m
        choices needs some 100 m to show a ratio that is wrong by a factor of two.
    temperature
        For a move that reads it.
    balance
        Whether to test detailed balance, which sampling needs and minimizing does not.

    Raises
    ------
    ValueError, TypeError
        With the fault that was found, as a run would.
    """
    is_problem = isinstance(objective, Problem)
    move = getattr(objective, "move", None) if move is None else move
    if move is None or (x0 is None and not is_problem):
        raise TypeError("Call check_move(energy, x0, move), or give it a problem that has a move.")
    steps = checks.count("steps", steps)
    refresh_jitted_functions(objective, move)
    rules = Rules.of(
        Energy(objective.energy if is_problem else objective, args), move, 1, -math.inf
    )
    walker = starting.new_walker(rules, np.random.default_rng(rng), math.inf)
    starting.place(
        rules, walker, x0, objective.start if is_problem else None, temperature, lambda: True
    )
    checker = Checker(rules.energy, walker.generator(), temperature)
    state, energy, visited = walker.state, walker.energy, []
    for step in range(steps):
        if step % math.ceil(steps / STATES) == 0:
            visited.append(rules.copy(state))
        member = rules.members[step % len(rules.members)]
        state, energy = checker.step(member, state, energy, step)
    pairs = 0
    for member in rules.members if balance else ():
        pairs += sum(_check_balance(rules, checker, member, state, steps) for state in visited)
    return MoveReport(steps, pairs)


class _Tally:
    """Where a move leads from one state: how often to each other state, with what claims."""

    def __init__(self, checker: Checker, member: Member, state: Any, tries: int):
        self.states: dict[Hashable, Any] = {}
        self.ratios: dict[Hashable, list[float]] = defaultdict(list)
        for step in range(tries):
            new, log_hastings = checker.neighbor(member, state, step)
            if log_hastings > -math.inf:
                self.states.setdefault(key := value_of(new), new)
                self.ratios[key].append(log_hastings)
            if step == tries // 4 and len(self.states) == step + 1 > 100:  # nothing ever repeats
                return

    def flow(self, key: Hashable) -> tuple[float, float]:
        """The proposals of a state that would be accepted at T = ∞, and their variance."""
        odds = np.exp(np.minimum(self.ratios.get(key, []), 0))
        return float(odds.sum()), float(odds @ odds)


def _check_balance(rules: Rules, checker: Checker, member: Member, state: Any, tries: int) -> int:
    """At T = ∞ a balanced move takes as much flow from a to b as from b to a."""
    forth, here = _Tally(checker, member, state, tries), value_of(state)
    often = sorted(
        (key for key, ratios in forth.ratios.items() if key != here and len(ratios) >= COUNTED),
        key=lambda key: -len(forth.ratios[key]),
    )
    chosen = [key for key in often if rules.energy(forth.states[key]) < math.inf]
    chosen = chosen[:: math.ceil(len(chosen) / PAIRS) or 1]
    if chosen:  # count afresh: these were picked for coming up often
        again = _Tally(checker, member, state, tries)
    for key in chosen:
        back = _Tally(checker, member, forth.states[key], tries)
        (out, out_variance), (home, home_variance) = again.flow(key), back.flow(here)
        sigmas = abs(out - home) / math.sqrt(out_variance + home_variance + 1)
        if 2 * ndtr(-sigmas) < FALSE_ALARM / (STATES * PAIRS):
            raise ValueError(
                f"The move {name_of(member.move)} breaks detailed balance. In {tries:,} tries it "
                f"led {len(again.ratios[key])} times from {show(state)} to "
                f"{show(forth.states[key])}, with log_hastings = {forth.ratios[key][0]:.4g}, and "
                f"{len(back.ratios[here])} times back. log_hastings must be ln(rate back / rate "
                "forth). If you only minimize, pass balance=False."
            )
    return len(chosen)
