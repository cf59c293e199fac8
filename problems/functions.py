"""The classic test landscapes, each with its usual box and its known minimum."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

MAX_DIMENSION = 10_000_000
OFF_CENTRE = 0.1, 0.35  # the least and greatest random shift, in widths of the box


@dataclass(frozen=True, eq=False)
class Function:
    """A function of a vector that knows its box: ``anneal.minimize(function)`` needs no more.

    Call it with one point, or with points as the columns of an array.

    Attributes
    ----------
    bounds
        A pair ``(low, high)`` for each variable.
    minimum, minimizer
        The lowest value in the box, and a point that has it; None where they are not known.
    jac
        The gradient, if there is one.
    """

    name: str
    formula: Callable[[Floats], Any] = dataclasses.field(repr=False)
    bounds: list[tuple[float, float]] = dataclasses.field(repr=False)
    minimum: float | None
    minimizer: Floats | None = dataclasses.field(default=None, repr=False)
    jac: Callable[[Floats], Floats] | None = dataclasses.field(default=None, repr=False)

    def __call__(self, x: ArrayLike) -> Any:
        """The value at `x`, or at each of its columns."""
        points = np.asarray(x, dtype=float)
        if points.shape[:1] != (len(self.bounds),):
            raise ValueError(
                f"{self.name} has {len(self.bounds)} variables, got the shape {points.shape}."
            )
        return self.formula(points)

    def shifted(self, by: ArrayLike | None = None, *, rng: Any = None) -> Function:
        """The same landscape in the same box, moved `by` a vector or else at random.

        A random shift leaves the minimum off centre, where no solver finds it by symmetry.
        """
        if self.minimizer is None:
            raise ValueError(f"{self.name} has no known minimizer to keep inside the box.")
        low, high = np.transpose(self.bounds)
        if by is None:
            random = np.random.default_rng(rng)
            away = random.uniform(*OFF_CENTRE, low.size) * random.choice([-1, 1], low.size)
            by = low + (0.5 + away) * (high - low) - self.minimizer
        shift = np.broadcast_to(np.asarray(by, dtype=float), low.shape)
        minimizer = self.minimizer + shift
        if not ((low <= minimizer) & (minimizer <= high)).all():
            raise ValueError(f"A shift by {by} moves the minimum of {self.name} out of its box.")
        return dataclasses.replace(
            self,
            formula=_Shifted(self.formula, shift),
            minimizer=minimizer,
            jac=self.jac and _Shifted(self.jac, shift),
        )


@dataclass(frozen=True, eq=False)
class _Shifted:
    function: Callable[[Floats], Any]
    shift: Floats

    def __call__(self, x: Floats) -> Any:
        return self.function((x.T - self.shift).T)


def sphere(dimension: int = 2) -> Function:
    """Σ x², a round bowl."""
    return _cube(_sphere, dimension, side=5.12, best=0.0)


def rastrigin(dimension: int = 2) -> Function:
    """Σ x² + 10 (1 − cos 2πx): a bowl with a local minimum near every point of whole numbers."""
    return _cube(_rastrigin, dimension, side=5.12, best=0.0)


def ackley(dimension: int = 2) -> Function:
    """A nearly flat, rippled plain with one narrow funnel."""
    return _cube(_ackley, dimension, side=32.768, best=0.0)


def rosenbrock(dimension: int = 2) -> Function:
    """Σ 100 (x[i+1] − x[i]²)² + (1 − x[i])²: a narrow, curved valley."""
    return _cube(_rosenbrock, dimension, side=5.0, best=1.0, fewest=2)


def griewank(dimension: int = 2) -> Function:
    """1 + Σ x²/4000 − Π cos(x[i]/√i): a shallow bowl under ripples that couple the variables."""
    return _cube(_griewank, dimension, side=600.0, best=0.0)


def levy(dimension: int = 2) -> Function:
    """Ripples that grow with the distance from the minimum."""
    return _cube(_levy, dimension, side=10.0, best=1.0)


def schwefel(dimension: int = 2) -> Function:
    """Σ 418.98… − x sin √|x|, whose two best minima lie at opposite ends of the box.

    Beyond ±500, where the formula would fall without end, it is continued by a rising parabola,
    so that a shifted copy keeps its minimum.
    """
    return _cube(_schwefel, dimension, side=500.0, best=420.96874635998205)


def styblinski_tang(dimension: int = 2) -> Function:
    """Σ (x⁴ − 16 x² + 5 x)/2: two unequal wells in each variable."""
    return _cube(_styblinski_tang, dimension, side=5.0, best=-2.903534027771177)


def _cube(
    formula: Callable[[Floats], Any], dimension: int, *, side: float, best: float, fewest: int = 1
) -> Function:
    name = formula.__name__.lstrip("_")
    if not isinstance(dimension, int | np.integer) or dimension < fewest:
        raise ValueError(f"{name} needs a whole dimension of at least {fewest}, got {dimension!r}.")
    if dimension > MAX_DIMENSION:
        raise ValueError(f"dimension may be at most {MAX_DIMENSION:,}, got {dimension:,}.")
    minimizer = np.full(dimension, best)
    minimum = round(float(formula(minimizer[:2])) / len(minimizer[:2]), 12) * dimension
    return Function(name, formula, [(-side, side)] * dimension, minimum + 0.0, minimizer)


def _sphere(x: Floats) -> Any:
    return (x * x).sum(axis=0)


def _rastrigin(x: Floats) -> Any:
    return (x * x + 10 * (1 - np.cos(2 * math.pi * x))).sum(axis=0)


def _ackley(x: Floats) -> Any:
    funnel = 20 * (1 - np.exp(-0.2 * np.sqrt((x * x).mean(axis=0))))
    return funnel + math.e - np.exp(np.cos(2 * math.pi * x).mean(axis=0))


def _rosenbrock(x: Floats) -> Any:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(axis=0)


def _griewank(x: Floats) -> Any:
    ripples = np.cos(x.T / np.sqrt(np.arange(1, len(x) + 1))).prod(axis=-1)
    return 1 + (x * x).sum(axis=0) / 4000 - ripples


def _levy(x: Floats) -> Any:
    w = (x - 1) / 4
    middle = (w[:-1] ** 2 * (1 + 10 * np.sin(math.pi * (w[:-1] + 1) + 1) ** 2)).sum(axis=0)
    last = w[-1] ** 2 * (1 + np.sin(2 * math.pi * w[-1]) ** 2)
    return np.sin(math.pi * w[0]) ** 2 + middle + last


def _schwefel(x: Floats) -> Any:
    inside = np.clip(x, -500, 500)
    wave = 418.9828872724337 - inside * np.sin(np.sqrt(abs(inside)))
    return (wave + (x - inside) ** 2 / 100).sum(axis=0)


def _styblinski_tang(x: Floats) -> Any:
    return (x**4 - 16 * x * x + 5 * x).sum(axis=0) / 2
