"""Measuring a compiled walk without leaving it: the loop shelves states, which are read later."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.jit import cached, is_cached, jit
from anneal.core.recompilation import get_version
from anneal.core.run import Stage
from anneal.states.calling import jitted
from anneal.states.copying import clone
from anneal.states.measuring import Meter, numbers, stacked
from anneal.states.memory import Bytes, bytes_of, unshelve
from anneal.states.walker import Walker

SHELF_BYTES = 2**18  # of states between readings: the cost of a call against the cache
NEVER = 2**62
_NOTHING = np.empty(0, np.uint8)


class Shelf:
    """Room for the draws that fall due on the way from step `first` to step `last`."""

    def __init__(
        self, state: Any, parts: Bytes, meter: Meter | None, stage: Stage, first: int, last: int
    ) -> None:
        self.meter, self.stage, self.last, self.due = meter, stage, last, NEVER
        self.rows: Bytes = (_NOTHING,) * max(len(parts), 1)
        count = 0
        if meter:
            self.due = first + stage.thin - (first - stage.start) % stage.thin
            count = (last - self.due) // stage.thin + 1
            if count and len(meter.names) > 1:
                room = SHELF_BYTES // sum(map(len, parts)) if parts and parts[0].size else 0
                if room > 1 and count > 1:
                    count = min(count, room)
                    self.rows = tuple(np.empty(count * part.size, np.uint8) for part in parts)
                else:  # stop at each draw, and read the state itself
                    count = 1
                self.last = self.due + (count - 1) * stage.thin
        self.energies = np.empty(count)

    def unload(self, walker: Walker) -> None:
        """Add the draws to those of `walker`."""
        meter, count = self.meter, self.energies.size
        if not (meter and count and walker.step == self.last):
            return
        temperature = float(self.stage.temperatures[0])
        if len(meter.names) == 1:
            block = {"energy": self.energies[None]}
        elif self.rows[0].size:
            block = {"energy": self.energies[None], **self._read(meter, walker.state, temperature)}
        else:
            block = meter.block([meter.read(walker.state, walker.energy, temperature)])
        walker.measured.append(block)

    def _read(self, meter: Meter, model: Any, temperature: float) -> dict[str, NDArray[Any]]:
        state, count = clone(model), self.energies.size
        parts = bytes_of(state)

        def states() -> Any:
            shelves = [row.reshape(count, -1) for row in self.rows]
            for draw in zip(*shelves, strict=True):
                for part, row in zip(parts, draw, strict=True):
                    part[:] = row
                yield state

        block = {}
        if whole := type(model) is np.ndarray:
            draws = self.rows[0].view(model.dtype).reshape(count, *model.shape)
        for name, observable in meter.observables.items():
            function, before = jitted(observable)
            if function and name not in meter.thermal:
                sample = numbers(name, [observable(state)])
                block[name] = values = np.empty((1, count, *sample.shape[2:]), sample.dtype)
                _reader(function, get_version(function))(before, state, parts, self.rows, values[0])
            else:
                each = draws if whole else states()
                block[name] = numbers(name, [meter.observe(name, s, temperature) for s in each])
        if meter.copy:
            block["state"] = draws[None] if whole else stacked([clone(s) for s in states()])
        return block


@functools.cache
def _reader(function: Any, version: str) -> Callable[..., None]:
    def read(before: Any, state: Any, parts: Bytes, rows: Bytes, values: NDArray[Any]) -> None:
        for draw in range(len(values)):
            unshelve(parts, rows, draw)
            values[draw] = function(*(before + (state,)))  # noqa: RUF005

    return cached(allocates=True)(read) if is_cached(function) else jit(read)
