"""The stock moves for a function of a vector. `Mixture` mixes them, and your own, by weight."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from anneal.core import checks
from anneal.core.conversion import convert_to_floats
from anneal.core.protocols import Floats


class VectorMove:
    """What all the stock moves for vectors are."""

    moves_vectors: ClassVar[bool] = True


@dataclass(frozen=True)
class Shift(VectorMove):
    """A symmetric step, which a bound reflects."""

    radius: Any = None

    def __post_init__(self) -> None:
        if self.radius is None:
            return
        try:
            radii = convert_to_floats("radius", self.radius)
        except TypeError, ValueError:
            radii = np.array(np.nan)
        if radii.ndim > 1 or not (np.isfinite(radii).all() and (radii >= 0).all() and radii.any()):
            raise ValueError(
                "radius must be a positive number, or one for each variable (0 holds that one "
                f"still), got {self.radius!r}. Leave it out to have it tuned."
            )
        object.__setattr__(self, "radius", tuple(radii.tolist()) if radii.ndim else float(radii))

    def radii(self, size: int) -> Floats:
        """The given radius of each of `size` variables."""
        if np.ndim(self.radius) and len(self.radius) != size:
            raise ValueError(f"{self!r} needs one radius, or one for each of {size} variables.")
        return np.broadcast_to(self.radius, size)


class Uniform(Shift):
    """The textbook move: y = x + r q, with each q_i uniform in [−1, 1].

    Parameters
    ----------
    radius
        r: a number, or one for each variable. If left out it is tuned, while annealing or in the
        warm-up.
    """


class Gaussian(Shift):
    """y = x + r q, with q standard normal. The `radius` r is as for `Uniform`."""


class Coordinate(Shift):
    """`Uniform` in one variable at a time, each in turn.

    If `radius` is left out, each variable's is tuned, and steps range from a tenth of it to ten
    times it.
    """


@dataclass(frozen=True)
class Gibbs(VectorMove):
    """Draw some variables from their distribution given the others, which is always accepted.

    Parameters
    ----------
    conditional
        ``conditional(x, rng)`` returns `x` with those variables drawn anew. A further parameter
        named `temperature` receives it. A draw outside the bounds or constraints is rejected, so
        the conditional need not know them.
    """

    conditional: Callable[..., Any]

    def __post_init__(self) -> None:
        if not callable(self.conditional):
            raise TypeError(
                f"Gibbs needs a function conditional(x, rng), got {self.conditional!r}."
            )


@dataclass(frozen=True)
class Hamiltonian(VectorMove):
    """Hamiltonian (hybrid) Monte Carlo, for `sample` with `jac`.

    The metric, the step and the length of a trajectory are learned in the warm-up.

    Parameters
    ----------
    acceptance
        The rate that the step is tuned for. A higher one copes with sharper features.
    """

    acceptance: float = 0.8

    def __post_init__(self) -> None:
        if not 0 < checks.number("acceptance", self.acceptance) < 1:
            raise ValueError(f"acceptance must lie between 0 and 1, got {self.acceptance}.")


@dataclass(frozen=True)
class Adaptive(VectorMove):
    """The default of `sample`: it fits a density to the target in the warm-up, and then freezes.

    It mixes fresh draws from that density, steps shaped by it, `Coordinate` steps and, given a
    `jac`, `Hamiltonian` trajectories, in shares that follow their success.
    """


BY_NAME = {
    kind.__name__.lower(): kind for kind in (Uniform, Gaussian, Coordinate, Hamiltonian, Adaptive)
}
