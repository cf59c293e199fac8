"""Measuring a user's own states while sampling."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.conversion import fill_masked
from anneal.states.calling import reads_temperature, show

Block = dict[str, NDArray[Any]]
Reading = list[Any]


class Meter:
    """The observables of a job, and the function that copies a state if draws are kept."""

    def __init__(
        self, observables: Mapping[str, Callable[..., Any]], copy: Callable[[Any], Any] | None
    ) -> None:
        self.observables, self.copy = dict(observables), copy
        self.thermal = {name for name, f in self.observables.items() if reads_temperature(f)}
        self.names = ["energy", *self.observables, *(["state"] if copy else [])]

    def read(self, state: Any, energy: float, temperature: float) -> Reading:
        """One draw, in the order of `names`."""
        reading = [energy, *(self.observe(name, state, temperature) for name in self.observables)]
        return [*reading, self.copy(state)] if self.copy else reading

    def observe(self, name: str, state: Any, temperature: float) -> Any:
        """The value of one observable, which later steps cannot change."""
        function = self.observables[name]
        value = (
            function(state, temperature=temperature) if name in self.thermal else function(state)
        )
        return value if isinstance(value, float | int) else np.array(fill_masked(value))

    def block(self, readings: list[Reading]) -> Block:
        """`readings` as arrays (1, draw, ...)."""
        columns = zip(self.names, zip(*readings, strict=True), strict=True)
        return {
            name: stacked(values) if name == "state" else numbers(name, values)
            for name, values in columns
        }


def numbers(name: str, values: Sequence[Any]) -> NDArray[Any]:
    """The `values` of an observable as an array (1, draw, ...)."""
    array = stacked([fill_masked(value) for value in values])
    if array.dtype.hasobject:
        raise TypeError(
            f"The observable {name!r} must return a number, or numbers of the same shape each "
            f"time, got {show(values[0])}."
        )
    return array


def stacked(values: Sequence[Any]) -> NDArray[Any]:
    """`values` as an array (1, draw, ...): of numbers if they are regular, otherwise of objects."""
    if type(values[0]) in (list, tuple) or isinstance(
        values[0], np.ndarray | np.generic | int | float
    ):
        try:
            if (array := np.array([values])).dtype.kind in "biufc":
                return array
        except ValueError:  # ragged
            pass
    return np.fromiter(values, object, len(values))[None]
