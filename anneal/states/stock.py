"""Stock moves for permutations, subsets and assignments.

Each is symmetric, and serves a list, a tuple, a string or an array, whose entries it takes as one
flat sequence. With an array and a jitted energy the whole loop is compiled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from anneal.core import checks
from anneal.core.jit import inline
from anneal.states.calling import show

TRIES = 8  # times the length, for `Exchange` to find two entries that differ


@inline
def _two(count: int, rng: Generator) -> tuple[Any, Any]:
    """Two different places, unless there is only one."""
    first = rng.integers(count)
    second = first + 1 + rng.integers(max(count - 1, 1))
    return first, second - count if second >= count else second


@inline
def _swap(items: Any, rng: Generator, _: int) -> None:
    i, j = _two(len(items), rng)
    items[i], items[j] = items[j], items[i]


@inline
def _insert(items: Any, rng: Generator, _: int) -> None:
    i, j = _two(len(items), rng)
    item, way = items[i], 1 if i < j else -1
    for k in range(i, j, way):
        items[k] = items[k + way]
    items[j] = item


@inline
def _reverse(items: Any, rng: Generator, _: int) -> None:
    i, j = _two(len(items), rng)
    i, j = min(i, j), max(i, j)
    while i < j:
        items[i], items[j] = items[j], items[i]
        i, j = i + 1, j - 1


@inline
def _flip(items: Any, rng: Generator, off: int) -> None:
    i = rng.integers(len(items))
    items[i] = type(items[i])(off if items[i] == 1 else 1)


@inline
def _exchange(items: Any, rng: Generator, _: int) -> None:
    for _ in range(TRIES * len(items)):  # as many pairs differ after it as before: it is symmetric
        i, j = _two(len(items), rng)
        if items[i] != items[j]:
            items[i], items[j] = items[j], items[i]
            return


@inline
def _reassign(items: Any, rng: Generator, labels: int) -> None:
    i = rng.integers(len(items))
    if labels > 1:
        label = rng.integers(labels - 1)
        items[i] = label + 1 if label >= items[i] else label


@dataclass(frozen=True)
class StockMove:
    """A move function that edits a copy of the state with ``edit(items, rng, option)``."""

    edit: ClassVar[Callable[[Any, Generator, int], None]]

    @property
    def option(self) -> int:
        """The one setting that `edit` takes."""
        return 0

    def __call__(self, state: Any, rng: Generator) -> Any:
        edit = type(self).edit
        if isinstance(state, np.ndarray):
            new = state.copy()
            edit(new if new.ndim == 1 else new.reshape(-1), rng, self.option)
            return new
        items = list(state)
        edit(items, rng, self.option)
        if type(state) is list:
            return items
        return "".join(items) if isinstance(state, str) else type(state)(items)

    def check(self, state: Any) -> None:
        """Raise unless this move can start from `state`."""
        if type(state) not in (list, tuple, str, np.ndarray) or not len(_flat(state)):
            raise TypeError(
                f"{self} moves a list, tuple, string or array that is not empty, got "
                f"{show(state)}. For other states, write a function move(state, rng)."
            )

    def _require(self, state: Any, allowed: range, advice: str) -> None:
        StockMove.check(self, state)
        for item in _flat(state):
            if item not in allowed:
                raise ValueError(f"{self} cannot move a state that holds {show(item)}. {advice}")


def _flat(state: Any) -> Any:
    return state.ravel().tolist() if isinstance(state, np.ndarray) else state


class Swap(StockMove):
    """Swap two entries. For permutations in which the place of each item counts."""

    edit = _swap


class Insert(StockMove):
    """Take one entry out, and put it in elsewhere. For permutations in which order counts."""

    edit = _insert


class Reverse(StockMove):
    """Reverse a stretch. For permutations in which neighbours count."""

    edit = _reverse


class Exchange(StockMove):
    """Swap two entries that differ: a subset keeps its size, and each label its count."""

    edit = _exchange


@dataclass(frozen=True)
class Flip(StockMove):
    """Flip one entry between 1 and `off`. For subsets and bit strings; ``Flip(-1)`` for spins."""

    off: int = 0
    edit = _flip

    def __post_init__(self) -> None:
        if self.off not in (0, -1):
            raise ValueError(f"off must be 0 for bits or -1 for spins, got {self.off!r}.")

    @property
    def option(self) -> int:
        return int(self.off)

    def check(self, state: Any) -> None:
        advice = "Flip() takes 0 and 1, and Flip(-1) takes -1 and 1. For more values, use Reassign."
        self._require(state, range(self.option, 2, 1 - self.option), advice)


@dataclass(frozen=True)
class Reassign(StockMove):
    """Give one entry another label from 0 to ``labels − 1``. For colourings and assignments."""

    labels: int
    edit = _reassign

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", checks.count("labels", self.labels))

    @property
    def option(self) -> int:
        return self.labels

    def check(self, state: Any) -> None:
        self._require(state, range(self.labels), f"Number the labels 0 to {self.labels - 1}.")
        if (
            isinstance(state, np.ndarray)
            and np.array(self.labels - 1).astype(state.dtype) != self.labels - 1
        ):
            raise ValueError(f"An array of {state.dtype} cannot hold {self.labels} labels.")
