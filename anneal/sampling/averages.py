"""The expectation values that samples give, whether they were drawn here or reweighted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from anneal.sampling.estimate import Estimate, function_of_means, mean_of, warn
from anneal.sampling.statistics import Series, entry

type Name = Hashable | Callable[[Any], Any]
"""An observable, a variable's label, ``"x[3]"``, ``"x"`` for all, or a function of a state."""
ORDER_PARAMETER = "order_parameter"


class Averages(ABC):
    """Means, and functions of means, at one temperature. One that is not reliable warns."""

    temperature: float
    spins: int | None

    @abstractmethod
    def series(self, name: Name) -> Series:
        """The measurements of `name`, as (chain, draw)."""

    @abstractmethod
    def may_be_constant(self, name: Name) -> bool:
        """Whether `name` could stay the same throughout without the chains being frozen."""

    @property
    @abstractmethod
    def doubt(self) -> str:
        """Why no estimate can be trusted, or nothing."""

    def mean(self, name: Name = "energy") -> Estimate:
        """The expectation value of an observable, a variable, or a function of a state."""
        return _announced(f"The mean of {title(name)}", self.quiet_mean(name))

    def quiet_mean(self, name: Name, at: tuple[int, ...] = ()) -> Estimate:
        """`mean` with no warning; of the entry `at`, for an array."""
        terms = self._terms(entry(self._numbers(name), at))
        return mean_of(terms, constant=self.may_be_constant(name)).doubted(self.doubt)

    def estimate(self, function: Callable[..., Any], *names: Name) -> Estimate:
        """``function(*means)`` for the means of `names`, with its jackknife error."""
        if not (callable(function) and names):
            raise TypeError('estimate takes a function and names, as in estimate(f, "a", "b").')
        return self._derived("The estimate", function, list(map(self._scalars, names)), *names)

    def heat_capacity(self) -> Estimate:
        """(⟨E²⟩ − ⟨E⟩²) / T², of the whole system."""
        return self._variance("The heat capacity", "energy", 1 / self.temperature)

    def susceptibility(self) -> Estimate:
        """N (⟨m²⟩ − ⟨|m|⟩²) / T, with m the order parameter or the magnetization, per spin."""
        if self.spins is None:
            raise ValueError(
                "The susceptibility needs the number of spins, which only a spin model gives. "
                "Write your own with estimate(function, *names)."
            )
        scale = math.sqrt(self.spins / self.temperature)
        return self._variance("The susceptibility", self._order_name or "abs_magnetization", scale)

    def binder(self) -> Estimate:
        """The Binder cumulant 1 − ⟨m⁴⟩ / (3⟨m²⟩²), with m as in `susceptibility`."""
        squares = np.square(self._scalars(self._order_name or "magnetization"), dtype=float)
        return self._derived(
            "The Binder cumulant",
            lambda second, fourth: 1 - fourth / (3 * second**2) if second else math.nan,
            [squares, squares**2],
            self._order_name or "abs_magnetization",
        )

    def estimate_binder_slope(self) -> Estimate:
        """The derivative of −ln(2/3 − U) by 1/T, from the covariance of m² and m⁴ with E."""
        squares = np.square(self._scalars(self._order_name or "magnetization"), dtype=float)
        energies = self._scalars("energy") - self._scalars("energy")[:1, -1:]

        def compute_slope(m2: float, m4: float, e: float, m2_e: float, m4_e: float) -> float:
            if not 0 < m2 * m2 < m4:
                return math.nan
            return (2 * (e - m2_e / m2) - (e - m4_e / m4)) * m4 / (m4 - m2 * m2)

        columns = [squares, squares**2, energies, squares * energies, squares**2 * energies]
        return function_of_means(compute_slope, list(map(self._terms, columns)))

    @property
    def _order_name(self) -> str | None:
        return ORDER_PARAMETER if self.has_observable(ORDER_PARAMETER) else None

    @abstractmethod
    def has_observable(self, name: str) -> bool:
        """Whether `name` was measured."""

    def _terms(self, values: Series) -> Series:
        """A series whose plain mean, and error, are those of the expectation of `values`."""
        return values

    def _numbers(self, name: Name) -> Series:
        series = self.series(name)
        if not is_numeric(series):
            raise TypeError(
                f"{title(name)} holds {series.dtype} values, and a mean needs real numbers. "
                "Pass a function from a state to a number."
            )
        return series

    def _scalars(self, name: Name) -> Series:
        series = self._numbers(name)
        if series.ndim != 2:
            raise ValueError(f"{title(name)} is an array. Name a single number, such as 'x[0]'.")
        return series

    def _variance(self, subject: str, name: str, scale: float) -> Estimate:
        series = self._scalars(name).astype(float)
        series = abs(series) if name == ORDER_PARAMETER else series
        series -= series[:1, -1:]  # any typical value keeps an offset from drowning the variance
        series *= scale
        return self._derived(subject, lambda a, b: b - a * a, [series, series**2], name)

    def _derived(
        self, subject: str, function: Callable[..., Any], columns: list[Series], *names: Name
    ) -> Estimate:
        constant = self.temperature == math.inf or all(map(self.may_be_constant, names))
        estimate = function_of_means(function, list(map(self._terms, columns)), constant=constant)
        return _announced(subject, estimate.doubted(self.doubt))


def is_numeric(series: Series) -> bool:
    """Whether `series` has a mean."""
    return series.dtype.kind in "biuf"


def title(name: Name) -> str:
    """`name` as text."""
    return str(getattr(name, "__name__", name))


def _announced(subject: str, estimate: Estimate) -> Estimate:
    warn(subject, estimate.doubt)
    return estimate
