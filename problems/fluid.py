"""The Lennard-Jones fluid in a periodic cube, in units of ε and σ."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

import anneal
from problems.checks import above_zero, whole

Floats = NDArray[np.float64]

MAX_ATOMS = 20_000  # a move looks at every atom, in vector registers
REACH = 0.1  # the default step at unit density and temperature: about 40% of moves succeed
COOLEST, HOTTEST = 1e-8, 4.0  # between them the step follows √T


class Displace(NamedTuple):
    """Offer each atom in turn a shift along each axis of up to `reach`, times √T if `thermal`."""

    box: float
    cutoff: float
    reach: float
    thermal: bool

    @anneal.jit(cache=True)
    def propose(
        self, positions: Floats, rng: Generator, step: int, temperature: float
    ) -> tuple[Any, float, float]:
        """The change in energy is that of the atom's own pairs."""
        atom = step % len(positions)
        warmth = min(max(temperature, COOLEST), HOTTEST) if self.thermal else 1.0
        width = min(2 * self.reach * math.sqrt(warmth), self.box)
        x, y, z = positions[atom, 0], positions[atom, 1], positions[atom, 2]
        new = (
            (x + width * (rng.random() - 0.5)) % self.box,
            (y + width * (rng.random() - 0.5)) % self.box,
            (z + width * (rng.random() - 0.5)) % self.box,
        )
        before = _pair_sums(positions, len(positions), atom, (x, y, z), self.box, self.cutoff)
        after = _pair_sums(positions, len(positions), atom, new, self.box, self.cutoff)
        return (atom, new), 4 * ((after[0] - before[0]) - (after[1] - before[1])), 0.0

    @anneal.jit(cache=True)
    def apply(self, positions: Floats, change: tuple[int, tuple[float, float, float]]) -> None:
        """Shift the atom."""
        atom, new = change
        positions[atom, 0], positions[atom, 1], positions[atom, 2] = new


class LennardJonesFluid:
    """`n` atoms with the pair energy 4 (r⁻¹² − r⁻⁶), cut off and not shifted.

    A state is an array (n, 3) of positions in [0, box]. The energy and the observable
    ``"pressure"`` include the tails beyond the cutoff, for which g(r) is taken as 1.

    Parameters
    ----------
    step
        The largest shift along each axis. By default it follows the density and the temperature.
    """

    def __init__(
        self, n: int = 500, density: float = 0.82, cutoff: float = 3.0, step: float | None = None
    ) -> None:
        self.size = whole("n", n)
        if self.size > MAX_ATOMS:
            raise ValueError(f"n may be at most {MAX_ATOMS:,}, got {n:,}.")
        self.density, self.cutoff = above_zero("density", density), above_zero("cutoff", cutoff)
        self.box = math.cbrt(self.size / self.density)
        if 2 * self.cutoff > self.box:
            raise ValueError(
                f"The cutoff {cutoff} is more than half of the box, {self.box:.4g}. Lower it, or "
                f"take at least n={math.ceil(density * (2 * cutoff) ** 3)} atoms."
            )
        reach = REACH / self.density**1.5 if step is None else above_zero("step", step)
        self.move = Displace(self.box, self.cutoff, reach, step is None)

    @property
    def observables(self) -> dict[str, Callable[..., float]]:
        """The pressure."""
        return {"pressure": self.pressure}

    def start(self, rng: Generator) -> Floats:
        """A simple cubic lattice, which melts at once, with any spare places empty at random."""
        side = math.ceil(round(self.size ** (1 / 3), 9))
        sites = np.unravel_index(rng.choice(side**3, self.size, replace=False), (side,) * 3)
        return np.asarray((np.column_stack(sites) + 0.5) * (self.box / side))

    def energy(self, positions: Floats) -> float:
        """The potential energy of the whole system."""
        positions = np.ascontiguousarray(positions, float)
        inside = (positions >= 0) & (positions <= self.box)
        if positions.shape != (self.size, 3) or not inside.all():
            raise ValueError(f"A state is an array ({self.size}, 3) in [0, {self.box:.6g}].")
        twelfths, sixths = _totals(positions, self.box, self.cutoff)
        if not math.isfinite(twelfths):
            raise ValueError("Two atoms overlap: they have the same position.")
        tail = 8 / 3 * math.pi * self.density * (self.cutoff**-9 / 3 - self.cutoff**-3)
        return 4 * (twelfths - sixths) + self.size * tail

    def pressure(self, positions: Floats, temperature: float) -> float:
        """ρT plus the virial, Σ r f / 3V."""
        twelfths, sixths = _totals(positions, self.box, self.cutoff)
        tail = 16 / 3 * math.pi * self.density**2 * (2 * self.cutoff**-9 / 3 - self.cutoff**-3)
        return self.density * temperature + (16 * twelfths - 8 * sixths) / self.box**3 + tail


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy")  # type: ignore[untyped-decorator]
def _pair_sums(
    positions: Floats, count: int, skip: int, point: Any, box: float, cutoff: float
) -> tuple[float, float]:
    """Σ r⁻¹² and Σ r⁻⁶ from `point` to the first `count` atoms. Reordering lets it vectorize."""
    twelfths = sixths = 0.0
    flat = positions.reshape(-1)
    for atom in range(count):
        squared = 0.0
        for axis in range(3):
            distance = abs(flat[3 * atom + axis] - point[axis])
            squared += min(distance, box - distance) ** 2
        sixth = 1 / squared**3 if (squared < cutoff**2) & (atom != skip) else 0.0
        twelfths += sixth * sixth
        sixths += sixth
    return twelfths, sixths


@anneal.jit(cache=True)
def _totals(positions: Floats, box: float, cutoff: float) -> tuple[float, float]:
    twelfths = sixths = 0.0
    for atom in range(len(positions)):
        point = positions[atom, 0], positions[atom, 1], positions[atom, 2]
        sums = _pair_sums(positions, atom, atom, point, box, cutoff)
        twelfths, sixths = twelfths + sums[0], sixths + sums[1]
    return twelfths, sixths
