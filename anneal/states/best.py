"""Keeping the best distinct states."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from anneal.core.record import Record
from anneal.states.copying import clone, same

NEAR = 1e-6  # states this close in energy may be one state, reached by different sums of changes


@dataclass
class Best(Record):
    """The `keep` distinct states of lowest energy that were offered, best first."""

    keep: int
    states: list[Any] = field(default_factory=list)
    energies: list[float] = field(default_factory=list)

    @property
    def threshold(self) -> float:
        """The energy that a state must be below to be kept."""
        return self.energies[-1] if len(self.energies) == self.keep else math.inf

    def offer(self, state: Any, energy: float, copy: Callable[[Any], Any] = clone) -> None:
        """Keep a `copy` of `state`, if it is good enough and new."""
        if energy < self.threshold and (self.keep == 1 or not self._holds(state, energy)):
            twin, place = copy(state), bisect.bisect(self.energies, energy)
            self.states.insert(place, twin)
            self.energies.insert(place, energy)
            del self.states[self.keep :], self.energies[self.keep :]

    def pairs(self) -> list[tuple[Any, float]]:
        """Each state with its energy."""
        return list(zip(self.states, self.energies, strict=True))

    def _holds(self, state: Any, energy: float) -> bool:
        margin = NEAR * max(abs(value) for value in (energy, *self.energies[-1:]))
        first = bisect.bisect_left(self.energies, energy - margin)
        last = bisect.bisect_right(self.energies, energy + margin)
        return any(same(state, other) for other in self.states[first:last])


def distinct(pairs: Iterable[tuple[Any, float]], keep: int) -> Best:
    """The `keep` best of pairs ``(state, energy)``, uncopied."""
    best = Best(keep)
    for state, energy in pairs:
        best.offer(state, energy, as_is)
    return best


def as_is(state: Any) -> Any:
    """In place of a copy, for a state that nothing will change."""
    return state
