"""A user's own move on a vector: a function, a Gibbs conditional, or a `Move`."""

import math
from typing import Any

from numpy.random import Generator

from anneal.core.protocols import Floats
from anneal.landscapes.chains.space import Space
from anneal.landscapes.chains.walker import Walker
from anneal.states.calling import hints_of, name_of, unpack
from anneal.states.checking import tolerance


class OwnMove:
    """Calls the move on a copy of the chain's point, for the compiled loop."""

    def __init__(self, move: Any, space: Space) -> None:
        self.move, self.space = move, space
        self.hints = hints_of(move if callable(move) else move.propose)

    def propose(self, walker: Walker, rng: Generator) -> float:
        """Fill in the trial, and return its log Hastings ratio."""
        x, hints = (
            self.space.points(walker.x),
            {name: walker.tally[name].item() for name in self.hints},
        )
        if callable(self.move):
            y, log_hastings = unpack(self.move(x.copy(), rng, **hints), self.move)
            walker.trial[:] = self.space.follow(walker.x, x, y)
            return log_hastings
        change, delta, log_hastings = self.move.propose(x.copy(), rng, **hints)
        if not delta < math.inf:
            return math.nan
        self.move.apply(y := x.copy(), change)
        walker.trial[:] = self.space.follow(walker.x, x, y)
        return (
            float(log_hastings)
            if self._check(walker, self.space.points(walker.trial), delta)
            else math.nan
        )

    def _check(self, walker: Walker, y: Floats, delta: float) -> bool:
        """Price `y` if it is allowed, so that no error adds up, and hold the `Move` to its word."""
        landscape, tally = self.space.landscape, walker.tally
        if not (self.space.contains(y) and landscape.allows(y)):
            return False
        tally["evals"] += 1
        before, after = float(tally["energy"]), landscape.objective.energy(y)
        tally["trial_energy"] = math.inf if math.isnan(after) else after
        # A short step's change is a small difference of terms that may be far larger.
        tally["largest_change"] = largest = max(tally["largest_change"], abs(delta))
        if math.isfinite(after) and abs(after - before - delta) > tolerance(largest, before, after):
            raise ValueError(
                f"{name_of(self.move)}.propose reported a wrong energy change: delta = "
                f"{delta:.10g} for a step to x = {y}, but the energy changed by "
                f"{after - before:.10g}. It must be the energy after apply minus the energy before."
            )
        return True
