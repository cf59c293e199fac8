"""Two lattice field theories. The action takes the place of the energy, and ħ that of T = 1."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import special

import anneal
from problems.checks import above_zero, whole

Floats = NDArray[np.float64]

REACH = 3.0  # a step in standard deviations of one variable: about half of the moves succeed
COOLEST = 1e-12  # below this temperature the step shrinks no further

MAX_GAUGE_SIDE = 8192


class Nudge(NamedTuple):
    """Shift each point of a path in turn, in the action Σ spring Δx² / 2 + well x² / 2."""

    spring: float
    well: float

    @anneal.jit(cache=True)
    def propose(
        self, path: Floats, rng: Generator, step: int, temperature: float
    ) -> tuple[Any, float, float]:
        """Only the two links of the point, and its potential, change."""
        time, stiffness = step % path.size, 2 * self.spring + self.well
        shift = REACH * math.sqrt(max(temperature, COOLEST) / stiffness) * (2 * rng.random() - 1)
        pull = self.spring * (path[time - 1] + path[time + 1 - path.size])
        return (time, shift), shift * (stiffness * (path[time] + shift / 2) - pull), 0.0

    @anneal.jit(cache=True)
    def apply(self, path: Floats, change: tuple[int, float]) -> None:
        """Shift the point."""
        path[change[0]] += change[1]


class HarmonicOscillator:
    """The path integral with S = Σ m (x_{i+1} − x_i)² / 2a + a m ω² x_i² / 2, periodic in time.

    A state is a path of `n` points, a `spacing` apart. The observable ``"x2"`` is its mean x².
    """

    def __init__(
        self, n: int = 64, spacing: float = 0.5, mass: float = 1.0, omega: float = 1.0
    ) -> None:
        self.size, self.spacing = whole("n", n, 2), above_zero("spacing", spacing)
        self.mass, self.omega = above_zero("mass", mass), above_zero("omega", omega)
        self.move = Nudge(self.mass / self.spacing, self.spacing * self.mass * self.omega**2)

    @property
    def observables(self) -> dict[str, Callable[[Floats], float]]:
        """The mean square position."""
        return {"x2": _mean_square}

    @property
    def exact_x2(self) -> float:
        """⟨x²⟩ on this lattice, at T = 1: each Fourier mode is an independent Gaussian."""
        waves = np.sin(np.pi * np.arange(self.size) / self.size)
        return float(np.mean(1 / (4 * self.move.spring * waves**2 + self.move.well)))

    def start(self, rng: Generator) -> Floats:
        """A particle at rest, at a random place."""
        return np.full(self.size, rng.normal(scale=math.sqrt(self.exact_x2)))

    def energy(self, path: Floats) -> float:
        """The action."""
        _require(path, (self.size,))
        links = path - np.roll(path, 1)
        return float(self.move.spring * links @ links + self.move.well * path @ path) / 2


@anneal.jit(cache=True)
def _mean_square(path: Floats) -> float:
    return float(np.mean(path * path))


class Rotate(NamedTuple):
    """Turn each link in turn by a random angle."""

    beta: float

    @anneal.jit(cache=True)
    def propose(
        self, links: Floats, rng: Generator, step: int, temperature: float
    ) -> tuple[Any, float, float]:
        """A link runs forwards round one plaquette, and backwards round another."""
        site, axis = divmod(step % links.size, 2)
        x, y = divmod(site, len(links))
        reach = min(REACH * math.sqrt(max(temperature, COOLEST) / (2 * self.beta)), math.pi)
        turn = reach * (2 * rng.random() - 1)
        here, there = _flux(links, x, y), _flux(links, x - axis, y - 1 + axis)
        along, against = (there, here) if axis else (here, there)
        gain = (
            math.cos(along + turn) - math.cos(along) + math.cos(against - turn) - math.cos(against)
        )
        return (x, y, axis, turn), -self.beta * gain, 0.0

    @anneal.jit(cache=True)
    def apply(self, links: Floats, change: tuple[int, int, int, float]) -> None:
        """Turn the link."""
        x, y, axis, turn = change
        links[x, y, axis] = (links[x, y, axis] + turn) % math.tau


class U1Gauge:
    """Compact U(1) gauge theory on a periodic square lattice: S = β Σ (1 − cos θ_p).

    A state holds the angles of the links, as (side, side, 2). The observable ``"plaquette"`` is
    the mean of cos θ_p.
    """

    def __init__(self, side: int = 16, beta: float = 1.0) -> None:
        self.side, self.beta = whole("side", side, 2, MAX_GAUGE_SIDE), above_zero("beta", beta)
        self.size, self.move = 2 * self.side**2, Rotate(self.beta)

    @property
    def observables(self) -> dict[str, Callable[[Floats], float]]:
        """The mean plaquette."""
        return {"plaquette": _plaquette}

    @property
    def exact_plaquette(self) -> float:
        """Its mean at T = 1, from Z ∝ Σ_k I_k(β)^V. It tends to I₁(β) / I₀(β) as V grows."""
        most = 20 + int(8 * math.sqrt(self.beta))
        bessel = special.ive(np.arange(-most, most + 1), self.beta) / special.ive(0, self.beta)
        middle, slope, volume = bessel[1:-1], (bessel[:-2] + bessel[2:]) / 2, self.side**2
        return float(np.sum(middle ** (volume - 1) * slope) / np.sum(middle**volume))

    def start(self, rng: Generator) -> Floats:
        """Random angles."""
        return rng.uniform(0, math.tau, (self.side, self.side, 2))

    def energy(self, links: Floats) -> float:
        """The action."""
        _require(links, (self.side, self.side, 2))
        return self.beta * self.side**2 * (1 - _plaquette(links))


@anneal.jit
def _flux(links: Floats, x: int, y: int) -> Any:
    """The angle round the plaquette whose lower left corner is (x, y)."""
    right, up = (x + 1) % len(links), (y + 1) % len(links)
    return links[x, y, 0] + links[right, y, 1] - links[x, up, 0] - links[x, y, 1]


@anneal.jit(cache=True)
def _plaquette(links: Floats) -> float:
    total = 0.0
    for x in range(len(links)):
        for y in range(len(links)):
            total += math.cos(_flux(links, x, y))
    return total / len(links) ** 2


def _require(state: Any, shape: tuple[int, ...]) -> None:
    if not (isinstance(state, np.ndarray) and state.shape == shape and state.dtype == float):
        raise ValueError(f"A state is an array of floats of the shape {shape}.")
