"""What a user's problem, move and schedule look like. Nothing needs subclassing."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Seed = int | np.random.SeedSequence | np.random.BitGenerator | Generator | None


@runtime_checkable
class Problem(Protocol):
    """An energy over states, and a way to start.

    It may also have `move` (its default move), `size` (the steps in a sweep, otherwise 1) and
    `observables` (a mapping from names to functions of a state).
    """

    def energy(self, state: Any, /) -> float:
        """The value to minimize; states are sampled with weight exp(−energy / T)."""

    def start(self, rng: Generator, /) -> Any:
        """A new state to start from."""


@runtime_checkable
class Move(Protocol):
    """A change that is priced before it is made, so that a rejection needs no copy and no undo."""

    def propose(self, state: Any, rng: Generator, /) -> tuple[Any, float, float]:
        """Return ``(change, delta, log_hastings)`` and leave `state` as it is.

        `delta` is the change in energy, and `log_hastings` is ln q(back) − ln q(forth): zero for
        a symmetric move. A further parameter named `temperature` receives it.
        """

    def apply(self, state: Any, change: Any, /) -> None:
        """Make an accepted change, in place."""


class Proposal(NamedTuple):
    """What a `move` function returns when it is not symmetric."""

    state: Any
    log_hastings: float
    """ln q(old | new) − ln q(new | old)."""


class Schedule(Protocol):
    """Any function from progress in [0, 1] to a temperature."""

    def __call__(self, progress: float, /) -> float:
        """The temperature, from 0 (hill climbing) to infinity."""


def moves_vectors(move: Any) -> bool:
    """Whether `move` is a stock move for vectors of numbers, the name of one, or holds either."""
    return isinstance(move, str) or getattr(move, "moves_vectors", False)
