"""SciPy's conventions for callbacks."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult


def as_stopper(callback: Callable[..., Any] | None) -> Callable[[OptimizeResult], bool] | None:
    """Wrap `callback` as a function that takes a report and says whether to stop.

    As in `scipy.optimize.minimize`, a callback whose only parameter is ``intermediate_result``
    gets the report, and any other gets the best state. True or `StopIteration` stops the run.
    """
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"callback must be a function, got {callback!r}.")
    try:
        signature = inspect.signature(callback)
    except ValueError:  # some built-in functions have none
        signature = inspect.signature(lambda x: None)
    wants_report = list(signature.parameters) == ["intermediate_result"]
    if not wants_report:
        try:
            signature.bind(None)
        except TypeError:
            raise TypeError(
                f"callback must take one argument, not {signature}. Write "
                "callback(intermediate_result), which has x and fun."
            ) from None

    def stops(report: OptimizeResult) -> bool:
        try:
            answer = callback(intermediate_result=report) if wants_report else callback(report.x)
        except StopIteration:
            return True
        return isinstance(answer, bool | np.bool_) and bool(answer)

    return stops
