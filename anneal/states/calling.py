"""Calling a user's functions, and making sense of what they return."""

import inspect
import numbers
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from types import MethodType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

from anneal.core.conversion import convert_returned_values
from anneal.core.entry_points import attach_point
from anneal.core.protocols import Proposal

HINTS = ("temperature", "step")
"""The parameters that a move receives if it names them."""

_SHORT = reprlib.Repr()
_SHORT.maxother, _SHORT.maxlist, _SHORT.maxtuple = 200, 12, 12
show = _SHORT.repr


@dataclass(frozen=True)
class Energy:
    """The energy of a state: ``function(state, *args)``, negated for a log density."""

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    negate: bool = False

    def __call__(self, state: Any) -> float:
        try:
            value = self.function(state, *self.args) if self.args else self.function(state)
        except Exception as error:
            attach_point(error, state)
            raise
        if type(value) is not float:
            value = as_energy(value, state)
        return -value if self.negate else value


def as_energy(value: Any, state: Any) -> float:
    """`value`, which the objective returned for `state`, as a float."""
    if isinstance(value, int | float | numbers.Real | np.bool_):
        return float(value)
    if (values := convert_returned_values(value)) is not None and values.size == 1:
        return float(values[0])
    hint = " To record other quantities while sampling, use observables=." * isinstance(
        value, tuple
    )
    raise TypeError(
        f"The objective must return one number, but gave {show(value)} for {show(state)}.{hint}"
    )


def hints_of(function: Any) -> tuple[str, ...]:
    """The `HINTS` that are parameters of `function`."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # a built-in
        return ()
    # A `step` with a default is the user's own step size.
    counts_steps = "step" in parameters and parameters["step"].default is inspect.Parameter.empty
    return tuple(name for name in HINTS if name in parameters and (name != "step" or counts_steps))


def reads_temperature(function: Any) -> bool:
    """Whether `function` has a parameter named ``temperature``."""
    return "temperature" in hints_of(function)


def unpack(returned: Any, move: Any) -> tuple[Any, float]:
    """The new state and the log Hastings ratio, from what a `move` function returned."""
    state, log_hastings = returned if isinstance(returned, Proposal) else (returned, 0.0)
    if state is None:
        raise TypeError(
            f"The move {name_of(move)} returned None. A move function must return a new state, "
            "and leave the one that it was given as it is. To edit in place, write a class with "
            "propose and apply."
        )
    return state, float(log_hastings)


def jitted(function: Any) -> tuple[Any, tuple[Any, ...]]:
    """The compiled function behind `function`, or None; and what a method passes it first."""
    if isinstance(function, MethodType):
        return (
            (function.__func__, (function.__self__,))
            if isinstance(function.__func__, Dispatcher)
            else (None, ())
        )
    return function if isinstance(function, Dispatcher) else None, ()


def name_of(move: Any) -> str:
    """What to call `move` in a message."""
    return getattr(move, "__name__", type(move).__name__)
