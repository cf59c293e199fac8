"""A clock that stands still for compilation and for starting workers.

So a first run gets its whole time limit, and no pace is set by a call that compiled.
"""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from numba.core import event


class _Pauses(event.Listener):  # type: ignore[misc]
    """Adds up the time under Numba's compiler lock, which loading from disk takes too."""

    def __init__(self) -> None:
        self.depth = 0
        self.since = 0.0
        self.total = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.since = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        if self.depth == 1:
            self.total += time.perf_counter() - self.since
        self.depth = max(self.depth - 1, 0)


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)


def now() -> float:
    """Seconds since some fixed moment, pauses apart."""
    return (_pauses.since if _pauses.depth else time.perf_counter()) - _pauses.total


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Stop the clock for the length of a block."""
    _pauses.on_start(None)
    try:
        yield
    finally:
        _pauses.on_end(None)
