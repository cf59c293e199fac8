"""The one place that calls a user's function of a vector, and checks what comes back."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.conversion import align_labels, convert_returned_values, is_pandas
from anneal.core.entry_points import attach_point
from anneal.core.protocols import Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """A function with SciPy's conventions, as an energy. Every call gets a vector of its own.

    NaN and infinities come back as they are. With `negate`, `function` is a log density.
    """

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    jac: Callable[..., Any] | bool = False
    vectorized: bool = False
    negate: bool = False
    variable_labels: tuple[Hashable, ...] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.jac, bool) or callable(self.jac)):
            raise TypeError(
                "jac must be a function, or True if the objective returns (value, gradient), got "
                f"{self.jac!r}. Leave it out for finite differences."
            )

    def energy(self, x: Floats) -> float:
        """The energy at `x`."""
        if self.vectorized:
            return float(self.energies(x[None])[0])
        try:
            value = self.function(x.copy(), *self.args)
        except Exception as error:
            attach_point(error, x.copy())
            raise
        if self.jac is True:
            value = _pair(value, x)[0]
        value = float(value) if isinstance(value, float) else _scalar(value, x)
        return -value if self.negate else value

    def energies(self, points: Floats) -> Floats:
        """The energy at each row of `points`: in one call, if the function is vectorized."""
        if not self.vectorized:
            return np.array([self.energy(x) for x in points])
        values = self._call_at(self.function, points.T)
        return self._column_values(_pair(values, points)[0] if self.jac is True else values, points)

    def energy_and_gradient(self, x: Floats) -> tuple[float, Floats]:
        """Both at `x`, given a `jac`. Where the energy is not finite, the gradient is NaN."""
        if callable(self.jac):
            energy = self.energy(x)
            return energy, self.gradient(x) if math.isfinite(energy) else np.full(x.size, np.nan)
        if self.vectorized:
            values, gradient = _pair(self._call_at(self.function, x[:, None]), x)
            energy = float(self._column_values(values, x[None])[0])
        else:
            value, gradient = _pair(self._call_at(self.function, x), x)
            energy = -_scalar(value, x) if self.negate else _scalar(value, x)
        if not math.isfinite(energy):
            return energy, np.full(x.size, np.nan)
        return energy, self._checked_gradient(gradient, x)

    def gradient(self, x: Floats) -> Floats:
        """The gradient of the energy at `x`, given a `jac`. With ``jac=True`` it costs a call."""
        if callable(self.jac):
            return self._checked_gradient(self._call_at(self.jac, x), x)
        return self.energy_and_gradient(x)[1]

    def _call_at(self, function: Callable[..., Any], x: Floats) -> Any:
        try:
            return function(x.copy(), *self.args)
        except Exception as error:
            attach_point(error, x.copy())
            raise

    def _checked_gradient(self, returned: Any, x: Floats) -> Floats:
        labels = self.variable_labels
        if labels and is_pandas(returned, "Series") and not set(labels).isdisjoint(returned.index):
            returned = align_labels("The gradient", returned, labels)
        gradient = _numbers(returned, x.size)
        if gradient is None:
            raise ValueError(
                f"The gradient must be {x.size} real numbers, but at x = {x} it was {returned!r}."
            )
        return -gradient if self.negate else gradient

    def _column_values(self, returned: Any, points: Floats) -> Floats:
        values = _numbers(returned, len(points))
        if values is None:
            raise ValueError(
                "A vectorized objective takes points as the columns of an (N, S) array and "
                f"returns S real numbers. Given the shape {points.T.shape}, whose first point is "
                f"x = {points[0]}, it returned {returned!r}."
            )
        return -values if self.negate else values


def _numbers(returned: Any, count: int) -> Floats | None:
    """`returned` as a new vector of `count` floats, if it is that many real numbers."""
    if type(returned) is np.ndarray and returned.dtype == float and returned.shape == (count,):
        return returned.copy()
    values = convert_returned_values(returned)
    return values if values is not None and values.size == count else None


def _scalar(returned: Any, x: Floats) -> float:
    values = _numbers(returned, 1)
    if values is None:
        hint = (
            " For (value, gradient), pass jac=True. To record other quantities while sampling, "
            "return the value alone and pass them as observables=."
        ) * isinstance(returned, tuple)
        raise ValueError(
            f"The objective must return one real number, but at x = {x} it returned "
            f"{returned!r}.{hint}"
        )
    return float(values[0])


def _pair(returned: Any, x: Floats) -> tuple[Any, Any]:
    if not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise ValueError(
            f"With jac=True the objective must return (value, gradient), but at x = {x} it "
            f"returned {returned!r}."
        )
    return returned[0], returned[1]
