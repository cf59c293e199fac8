"""SciPy's constraints, all in the one form low ≤ c(x) ≤ high."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from anneal.core.conversion import convert_returned_values, convert_to_floats
from anneal.core.protocols import Bools, Floats


@dataclass(frozen=True, eq=False)
class Constraint:
    """low ≤ function(x, *args) ≤ high, row by row. A matrix stands for a linear function."""

    function: Callable[..., Any] | Floats
    low: Floats
    high: Floats
    args: tuple[Any, ...] = ()
    jac: Any = None
    """A function for the Jacobian; anything else, such as SciPy's '2-point', means none."""
    keep_feasible: Bools | None = None
    """The inequalities outside which the objective may not be called; None if there are none."""
    is_scipy_dict: bool = False

    @property
    def has_equalities(self) -> bool:
        """Whether the two sides of any row are equal."""
        return bool((self.low == self.high).any())

    def values(self, x: Floats) -> Floats:
        """c(x), as a vector. The function always gets a single point, and a copy of its own."""
        return self.evaluate_rows(x)[0]

    def evaluate_rows(self, x: Floats) -> tuple[Floats, Bools | bool]:
        """c(x), and which of its rows the function returned as booleans.

        Such a row is a feasibility test. It gives a value within its bounds, or else NaN.
        """
        if not callable(self.function):
            return self.function @ x, False
        returned = self.function(x.copy(), *self.args)
        if isinstance(returned, float) and self.low.size == 1:
            return np.array([returned]), False
        values = convert_returned_values(returned)
        if values is None or self.low.size not in (1, values.size):
            raise ValueError(
                "A constraint must return a real number for each of its bounds, but at "
                f"x = {x} it returned {returned!r}."
            )
        if (is_boolean := _find_booleans(returned)) is False:
            return values, False
        # Bounds that admit only 0 ask for False. In a dict they are implied, and True is asked for.
        needs_false = (
            (self.low <= 0) & (self.high >= 0) & (self.high < 1) & (not self.is_scipy_dict)
        )
        is_met = values == np.where(needs_false, 0.0, 1.0)
        tests = np.where(is_met, np.clip(values, self.low, self.high), math.nan)
        return np.where(is_boolean, tests, values), is_boolean

    def blocks_objective(self, values: Floats) -> bool:
        """Whether `values`, those of c(x), violate a row of `keep_feasible`."""
        if self.keep_feasible is None:
            return False
        return bool((self.keep_feasible & ~((self.low <= values) & (values <= self.high))).any())

    def jacobian(self, x: Floats) -> Floats | None:
        """The gradient of each row of c, if it is known."""
        if not callable(self.function):
            return self.function
        if not callable(self.jac):
            return None
        matrix = _dense(self.jac(x.copy(), *self.args))
        if matrix.shape[-1] != x.size and (min(matrix.shape) > 1 or matrix.size % x.size):
            raise ValueError(
                f"A constraint's jac must return a row for each value and a column for each of the "
                f"{x.size} variables, but its shape is {matrix.shape}."
            )
        return matrix.reshape(-1, x.size)

    def allows(self, x: Floats) -> bool:
        """Whether `x` meets every row exactly. NaN does not."""
        values = self.values(x)
        return bool(((self.low <= values) & (values <= self.high)).all())


def parse_constraints(given: Any, size: int) -> tuple[Constraint, ...]:
    """One of SciPy's constraint objects or dicts, or a sequence of them, on `size` variables."""
    if given is None:
        return ()
    items = given if isinstance(given, list | tuple) else [given]
    return tuple(_parse(item, size) for item in items)


def _parse(item: Any, size: int) -> Constraint:
    # Slow to load, and a worker never gets here.
    from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint

    if isinstance(item, Mapping):
        kind, args = str(item.get("type")).lower(), item.get("args", ())
        known = item.keys() <= {"type", "fun", "jac", "args"}
        if kind not in ("eq", "ineq") or not callable(item.get("fun")) or not known:
            raise ValueError(
                "A constraint dict has a 'type', 'eq' or 'ineq' (fun >= 0), a function 'fun', and "
                f"optionally 'jac' and 'args', got {item!r}."
            )
        args = tuple(args) if isinstance(args, tuple | list) else (args,)
        sides = _sides(0, 0 if kind == "eq" else math.inf)
        return Constraint(item["fun"], *sides, args, item.get("jac"), is_scipy_dict=True)
    if isinstance(item, NonlinearConstraint):
        return _convert_scipy_object(item, item.fun)
    if isinstance(item, LinearConstraint):
        matrix = _dense(item.A)
    elif isinstance(item, Bounds):
        matrix = np.eye(size if np.size(item.lb) == 1 else np.size(item.lb))
    else:
        raise TypeError(
            "A constraint must be a LinearConstraint, a NonlinearConstraint, a Bounds, or a dict "
            f"such as {{'type': 'ineq', 'fun': g}} for g(x) >= 0, got {item!r}."
        )
    if matrix.shape[1] != size or not np.isfinite(matrix).all():
        raise ValueError(
            f"A linear constraint needs a finite column for each of the {size} variables, got "
            f"the shape {matrix.shape}: {matrix}."
        )
    return _convert_scipy_object(item, matrix)


def _convert_scipy_object(item: Any, function: Callable[..., Any] | Floats) -> Constraint:
    low, high = _sides(item.lb, item.ub)
    keep_feasible = np.ravel(item.keep_feasible).astype(bool) & (low < high)  # as in SciPy
    jac = getattr(item, "jac", None)
    return Constraint(function, low, high, (), jac, keep_feasible if keep_feasible.any() else None)


def _find_booleans(returned: Any) -> Bools | bool:
    """Which of the values that a constraint returned are booleans: all, none, or an array."""
    if not isinstance(returned, list | tuple):
        return bool(np.asarray(returned).dtype == bool)
    if {float, np.float64}.issuperset(map(type, returned)):
        return False
    flags = np.concatenate(
        [np.broadcast_to(_find_booleans(item), np.size(item)) for item in returned]
    )
    return flags if flags.any() else False


def _dense(matrix: Any) -> Floats:
    dense = matrix.toarray() if sparse.issparse(matrix) else np.asanyarray(matrix)
    return np.array(convert_to_floats("A constraint's matrix", dense), ndmin=2)


def _sides(lb: Any, ub: Any) -> tuple[Floats, Floats]:
    sides = convert_to_floats("A constraint's lb", lb), convert_to_floats("A constraint's ub", ub)
    low, high = (side.flatten() for side in np.broadcast_arrays(*sides))
    if not ((low <= high) & (low < math.inf) & (high > -math.inf)).all():
        raise ValueError(f"No number lies between a constraint's lb={lb} and ub={ub}.")
    return low, high
