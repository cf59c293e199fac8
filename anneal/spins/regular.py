"""The Ising model on a regular grid, which is described by its shape and not by its bonds."""

import itertools
import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from anneal.core import checks
from anneal.spins.edges import MAX_VARIABLES, Edges, check_variable_count
from anneal.spins.models import Ising, Terms


class Lattice(Ising):
    """What `Ising.lattice` returns. It builds its bonds and labels only on demand.

    The labels are coordinates, in C order: ``state.reshape(model.shape)`` is the picture.
    """

    named = False

    def __init__(
        self, shape: int | Sequence[int], coupling: float, field: float, periodic: bool
    ) -> None:
        sides = [shape] if isinstance(shape, numbers.Number) else shape
        self.shape = tuple(checks.count("Each side", side) for side in sides)  # type: ignore[union-attr]
        if not self.shape or self.size > MAX_VARIABLES:
            raise ValueError(f"A lattice needs 1 to {MAX_VARIABLES:,} sites, got {self.shape}.")
        self.coupling = checks.number("coupling", coupling)
        self.field = checks.number("field", field)
        if not math.isfinite(self.coupling + self.field):
            raise ValueError(f"coupling and field must be finite, got {coupling} and {field}.")
        if not isinstance(periodic, bool | np.bool_):
            raise TypeError(f"periodic must be True or False, got {periodic!r}.")
        self.periodic = bool(periodic)

    @property
    def size(self) -> int:
        """The number of sites."""
        return math.prod(self.shape)

    @cached_property
    def labels(self) -> Sequence[Hashable]:  # type: ignore[override]
        """The coordinates of each site."""
        return list(itertools.product(*map(range, self.shape)))

    @cached_property
    def ground_state_signs(self) -> NDArray[np.int8] | None:
        """All 1 for a ferromagnet; for an antiferromagnet a checkerboard, if the sides allow."""
        if self.coupling >= 0:
            return np.broadcast_to(np.int8(1), self.size)
        if self.periodic and any(side > 1 and side % 2 for side in self.shape):
            return None
        lines = [np.resize(np.array([1, -1], np.int8), side) for side in self.shape]
        return reduce(np.multiply.outer, lines).ravel()

    @property
    def is_staggered(self) -> bool:
        """Whether it is an unfrustrated antiferromagnet."""
        return self.coupling < 0 and self.size > 1 and self.ground_state_signs is not None

    @property
    def uniform_coupling(self) -> float:
        """The `coupling`."""
        return self.coupling

    def identity(self) -> object:
        """The arguments of `Ising.lattice`."""
        return "Lattice", self.shape, self.coupling, self.field, self.periodic

    def __neg__(self) -> Self:
        negated = type(self)(self.shape, -self.coupling, -self.field, self.periodic)
        negated.sense = -self.sense
        return negated

    def __repr__(self) -> str:
        return f"Ising.lattice({self.shape}, {self.coupling}, {self.field}, {self.periodic})"

    @cached_property
    def _terms(self) -> Terms:  # type: ignore[override]
        sites = np.arange(check_variable_count(self.size), dtype=np.int32).reshape(self.shape)
        ends = [[part.ravel() for part in pair] for pair in self._neighbours(sites)]
        heads, tails = (np.concatenate(parts) for parts in zip(*ends, strict=True))
        weights = np.full(heads.size, self.coupling)
        pairs, loops = Edges(heads, tails, weights, range(self.size)).summed()
        return Terms(pairs, np.full(self.size, self.field), float(-loops.sum()))

    def energy(self, state: ArrayLike | Mapping[Hashable, int]) -> float:
        """The energy of an array, flat or of the lattice's shape, or of a dict by label."""
        spins = self.spins(state).reshape(self.shape)
        aligned = sum(int((a * b).sum()) for a, b in self._neighbours(spins))
        return 0.0 - self.coupling * aligned - self.field * int(spins.sum())

    def _neighbours(self, grid: NDArray[Any]) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        """For each axis, the entries of `grid` at the two ends of its bonds."""
        lines = [np.moveaxis(grid, axis, 0) for axis in range(grid.ndim)]
        if self.periodic:
            return [(line, np.roll(line, -1, axis=0)) for line in lines]
        return [(line[:-1], line[1:]) for line in lines]
