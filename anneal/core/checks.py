"""Checks of arguments, made once, at the door."""

import math
import numbers
from typing import Any

import numpy as np


def count(name: str, value: Any, minimum: int = 1, maximum: int = 2**62) -> int:
    """`value` as an int; a whole float such as 1e6 is taken too."""
    if not _is_real(value):
        raise TypeError(f"{name} must be a whole number, got {value!r}.")
    if not minimum <= value < math.inf or value != int(value):
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    if value > maximum:
        raise ValueError(f"{name} may be at most {maximum:,}, its limit, got {value!r}.")
    return int(value)


def number(name: str, value: Any) -> float:
    """`value` as a float that is not NaN."""
    if not _is_real(value):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    if math.isnan(value):
        raise ValueError(f"{name} must be a number, got NaN.")
    return float(value)


def positive(name: str, value: Any) -> float:
    """`value` as a finite float above zero."""
    if not 0 < number(name, value) < math.inf:
        raise ValueError(f"{name} must be positive and finite, got {value!r}.")
    return float(value)


def non_negative(name: str, value: Any) -> float:
    """`value` as a float from zero to infinity."""
    if number(name, value) < 0:
        raise ValueError(f"{name} must not be negative, got {value!r}.")
    return float(value)


def refuse(subject: str, **given: object) -> None:
    """Raise for the first keyword that was given, since none of them applies to `subject`."""
    for name, value in given.items():
        if not (value is None or value is False or (isinstance(value, tuple | list) and not value)):
            raise ValueError(f"{name} does not apply to {subject}. Leave it out.")


def _is_real(value: Any) -> bool:
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)


def validate_flag(name: str, value: Any) -> bool | None:
    """`value` as a bool, or None. Text is rejected, since "False" would be true."""
    if value is None or (isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)):
        return None if value is None else bool(value)
    raise TypeError(f"{name} must be True or False, got {value!r}.")
