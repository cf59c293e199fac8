"""The variables of a function: their bounds, names and kinds."""

import math
import numbers
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.conversion import (
    ConversionError,
    align_labels,
    convert_series_to_dict,
    convert_to_floats,
    get_unique_labels,
    is_labelled,
    is_pandas,
)
from anneal.core.protocols import Bools, Floats

_USAGE = "Write bounds=[(low, high), ...] with a pair for each variable, and give a start as x0=."


@dataclass(frozen=True, eq=False)
class Box:
    """Where a function may be called. An open side is infinite; an integer's are whole numbers."""

    low: Floats
    high: Floats
    integral: Bools
    labels: tuple[Hashable, ...] | None = None

    @classmethod
    def parse(cls, bounds: Any, x0: Any = None, integrality: Any = None) -> Box:
        """The box of pairs, a `Bounds`, a dict of pairs, or no bounds but a start `x0`."""
        bounds = convert_series_to_dict("bounds", bounds)
        labels = tuple(bounds) if isinstance(bounds, Mapping) else _get_start_labels(x0)
        size = None if x0 is None else _as_rows(x0, labels).shape[1]
        low, high = _sides(bounds, size)
        integral = _parse_integrality(integrality, labels, low.size)
        whole = np.where(integral, np.ceil(low), low), np.where(integral, np.floor(high), high)
        box = cls(*whole, integral, labels)
        for index, (a, b) in enumerate(zip(low.tolist(), high.tolist(), strict=True)):
            if fault := _fault(a, b, integral[index]):
                raise ValueError(f"The bounds ({a}, {b}) of {box.name(index)} {fault}.")
        return box

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.low.size

    @property
    def free(self) -> Bools:
        """The variables that equal bounds do not fix."""
        return self.low < self.high

    @property
    def closed(self) -> Bools:
        """The variables that are bounded on both sides."""
        return np.isfinite(self.low) & np.isfinite(self.high)

    @property
    def is_plain(self) -> bool:
        """Whether every variable is free and continuous."""
        return bool(self.free.all() and not self.integral.any())

    def name(self, index: int) -> str:
        """A variable, as a message calls it."""
        return f"x[{index}]" if self.labels is None else repr(self.labels[index])

    def starts(self, x0: Any, replicas: int | None = None) -> Floats:
        """`x0`, checked, as rows: one, or one for each of the `replicas`. Integers are rounded."""
        rows = _as_rows(x0, self.labels)
        if rows.shape[1] != self.size:
            raise ValueError(
                f"x0 has {rows.shape[1]} variables and bounds has {self.size}. {_USAGE}"
            )
        if replicas is not None and len(rows) not in (1, replicas):
            raise ValueError(f"x0 has {len(rows)} rows. Give one start, or {replicas}: one each.")
        rows = np.where(self.integral, np.round(rows), rows)
        inside = np.isfinite(rows) & (self.low <= rows) & (rows <= self.high)
        if not inside.all():
            row, index = np.argwhere(~inside)[0]
            raise ValueError(
                f"x0 has {self.name(index)} = {rows[row, index]}. It must be a finite number "
                f"within the bounds ({self.low[index]}, {self.high[index]})."
            )
        return rows

    def by_label(self, x: Floats) -> dict[str, Any]:
        """The ``by_label`` entry of a result, if the variables have names."""
        if self.labels is None:
            return {}
        return {"by_label": dict(zip(self.labels, x.tolist(), strict=True))}


def _sides(bounds: Any, size: int | None) -> tuple[Floats, Floats]:
    if bounds is None:
        if size is None:
            raise ValueError(f"A function needs bounds, or a start. {_USAGE}")
        return np.full(size, -math.inf), np.full(size, math.inf)
    from scipy.optimize import Bounds  # slow to load, and a worker never gets here

    if isinstance(bounds, Bounds):
        shape = (size,) if size is not None and np.size(bounds.lb) == 1 else np.shape(bounds.lb)
        pairs: Any = zip(*(np.broadcast_to(b, shape) for b in (bounds.lb, bounds.ub)), strict=True)
    else:
        pairs = bounds.values() if isinstance(bounds, Mapping) else bounds
    try:
        sides = convert_to_floats(
            "bounds", [_fill_open_sides(pair) for pair in _check_ordered(pairs)]
        )
    except TypeError, ValueError:
        raise ValueError(
            f"bounds must be pairs of numbers, got {bounds!r:.200}. {_USAGE}"
        ) from None
    if not sides.size:
        raise ValueError(f"bounds is empty. {_USAGE}")
    low, high = sides.T.copy()
    return low, high


def _check_ordered(values: Any) -> Any:
    if isinstance(values, Set | Mapping | str) or is_pandas(values, "DataFrame"):
        raise TypeError("not a sequence")
    return values


def _fill_open_sides(pair: Any) -> tuple[Any, Any]:
    low, high = _check_ordered(pair)
    sides = -math.inf if low is None else low, math.inf if high is None else high
    if type(low) is type(high) is float:
        return sides
    low, high = (convert_to_floats("bounds", side).item() for side in sides)
    return low, high


def _parse_integrality(given: Any, labels: tuple[Hashable, ...] | None, size: int) -> Bools:
    """One flag, a flag for each variable, flags by name, or the names of the integer variables."""
    if given is None:
        return np.zeros(size, bool)
    names = labels or range(size)
    flags = convert_series_to_dict("integrality", [given] if isinstance(given, str) else given)
    # In a sequence, 0 and 1 are flags even if variables have those names.
    is_listing = isinstance(flags, Set) or (np.ndim(flags) == 1 and not all(map(_is_flag, flags)))
    if is_listing and labels is not None and all(map(labels.__contains__, flags)):
        flags = dict.fromkeys(flags, True)
    if isinstance(flags, Mapping):
        for name in flags.keys() - set(names):
            raise ValueError(f"integrality names {name!r}, which is not a variable in bounds.")
        flags = [flags.get(name, False) for name in names]
    array = np.asarray(flags, object)
    if array.shape not in ((), (1,), (size,)) or not all(map(_is_flag, array.flat)):
        by_name = f"names from {list(labels)}" if labels else "names, if bounds is a dict"
        raise ValueError(
            f"integrality must be one boolean, one for each of the {size} variables, or "
            f"{by_name}; got {given!r:.200}."
        )
    return np.broadcast_to(array.astype(bool), size).copy()


def _is_flag(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and value in (0, 1)


def _get_start_labels(x0: Any) -> tuple[Hashable, ...] | None:
    """The names that a pandas start gives to variables that bounds do not name."""
    first = x0[0] if isinstance(x0, list | tuple) and x0 else x0
    if not is_pandas(first, "Series", "DataFrame"):
        return None
    labels = get_unique_labels("x0", first.axes[-1])
    return None if set(labels) == set(range(len(labels))) else tuple(labels)


def _fault(low: float, high: float, integral: bool) -> str | None:
    if math.isnan(low) or math.isnan(high):
        return "must not be NaN; None leaves a side open"
    if low > high:
        return "are reversed; write (low, high)"
    if low == math.inf or high == -math.inf:
        return "hold no finite number"
    if math.isfinite(low) and math.isfinite(high) and high - low == math.inf:
        return "are so far apart that their width overflows; None leaves a side open"
    if integral and np.ceil(low) > np.floor(high):
        return "hold no integer, though integrality asks for one"
    return None


def _as_rows(x0: Any, labels: tuple[Hashable, ...] | None) -> Floats:
    first = x0[0] if isinstance(x0, list | tuple) and x0 else x0
    if is_pandas(first, "Series", "DataFrame"):
        x0 = align_labels("x0", x0, labels or range(first.shape[-1]))
    elif labels is not None and is_labelled(first):
        x0 = align_labels("x0", x0, labels)
    try:
        rows = np.array(convert_to_floats("x0", x0), ndmin=2)
    except ConversionError as error:
        raise ConversionError(
            f"{error} x0 must be a vector of numbers, or one row for each replica. For a state of "
            "another kind, give move=."
        ) from None
    if rows.ndim != 2 or not rows.size:
        raise ValueError(
            f"x0 must be a vector of numbers, or one row for each replica, got {x0!r:.200}. "
            "For a state of another kind, give move=."
        )
    return rows
