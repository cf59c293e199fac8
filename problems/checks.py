"""Checks of the arguments of the physical models."""

import math
import numbers
from typing import Any

MAX_VARIABLES = 100_000_000


def whole(name: str, value: Any, minimum: int = 1, maximum: int = MAX_VARIABLES) -> int:
    """`value` as an int from `minimum` to `maximum`."""
    if not (isinstance(value, numbers.Real) and minimum <= float(value) and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    if float(value) > maximum:
        raise ValueError(f"{name} may be at most {maximum:,}, got {value:,}.")
    return int(float(value))


def above_zero(name: str, value: Any) -> float:
    """`value` as a positive, finite float."""
    if not (isinstance(value, numbers.Real) and 0 < float(value) < math.inf):
        raise ValueError(f"{name} must be a positive, finite number, got {value!r}.")
    return float(value)
