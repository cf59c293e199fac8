"""Exact solutions of the Ising model on the square lattice, for J = 1 and no field."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import integrate, special

from problems.checks import whole

COLDEST, HOTTEST = 0.05, 1e4  # beyond them the formulas overflow, or cancel to round-off

Floats = NDArray[np.float64]

MAX_SIDE = 1_000_000


class FiniteLattice(NamedTuple):
    """Totals for the whole lattice, as `anneal.Samples` reports them."""

    log_z: Any
    energy: Any
    heat_capacity: Any


class InfiniteLattice(NamedTuple):
    """Values per spin."""

    free_energy: Any
    energy: Any
    heat_capacity: Any
    magnetization: Any


def kaufman(shape: int | tuple[int, int], temperature: ArrayLike) -> FiniteLattice:
    """Kaufman's solution (1949) for a periodic lattice, L × L or of two given sides.

    With K = 1/T, Z = ½ (2 sinh 2K)^(mn/2) Σ Π_l 2 f(m γ_l / 2), summed over f in {cosh, sinh} and
    over the odd and the even l below 2n, where cosh γ_l = cosh 2K coth 2K − cos(πl/n).
    `temperature` may be an array.
    """
    sides = [whole("Each side", side, maximum=MAX_SIDE) for side in np.ravel(shape).tolist()]
    if len(sides) != 2 and np.ndim(shape):
        raise ValueError(f"Kaufman's solution is for a lattice of two sides, got {shape}.")
    solve = functools.partial(_kaufman, max(sides), min(sides))
    values = np.vectorize(solve, otypes="ddd")(1 / _checked(temperature))
    return FiniteLattice(*(value[()] for value in values))


def _kaufman(m: int, n: int, k: float) -> tuple[float, float, float]:
    """Each quantity is carried as its Taylor coefficients in K, up to the second.

    Nothing is divided by a factor, since one of them passes through zero at the critical point.
    """
    sinh, cosh = math.sinh(2 * k), math.cosh(2 * k)
    prefactor = m * n / 2 * np.array([math.log(2 * sinh), 2 * cosh / sinh, -2 / sinh**2])
    gammas = _gammas(n, k)
    negative = gammas[0, 0] < 0
    gammas[0] *= -1 if negative else 1
    odd, even = m * gammas[1::2], m * gammas[::2]

    def product(exponents: Floats, sign: int) -> Floats:
        """Π (1 ± exp(−mγ)), which is what remains of Π 2f once Π exp(mγ/2) is taken out."""
        return functools.reduce(_times, np.array([1, 0, 0]) + sign * _exp(-exponents))

    evens = product(even, 1) + (-1 if negative else 1) * product(even, -1)
    ratio = _exp((even - odd).sum(axis=0) / 2)
    z, slope, bend = (product(odd, 1) + product(odd, -1) + _times(ratio, evens)) / 2
    log_z = prefactor + odd.sum(axis=0) / 2
    log_z += [math.log(z), slope / z, bend / z - (slope / z) ** 2 / 2]
    return log_z[0], -log_z[1], 2 * k**2 * log_z[2]


def _gammas(n: int, k: float) -> Floats:
    """Rows of Taylor coefficients for l = 0 .. 2n − 1. γ₀ = 2K + ln tanh K keeps its sign."""
    sinh, cosh = math.sinh(2 * k), math.cosh(2 * k)
    slope = 2 * cosh * (1 - sinh**-2)
    curvature = 4 * (sinh - 1 / sinh) + 8 * cosh**2 / sinh**3
    gamma = np.arccosh(sinh + 1 / sinh - np.cos(np.pi * np.arange(1, 2 * n) / n))
    first = slope / np.sinh(gamma)
    second = curvature / np.sinh(gamma) - first**2 / np.tanh(gamma)
    zeroth = [2 * k + math.log(math.tanh(k)), 2 + 2 / sinh, -2 * cosh / sinh**2]
    return np.vstack([zeroth, np.column_stack([gamma, first, second / 2])])


def _times(a: Floats, b: Floats) -> Floats:
    return np.convolve(a, b)[:3]


def _exp(series: Floats) -> Any:
    value, slope, bend = series.T
    return np.stack([np.ones_like(value), slope, bend + slope**2 / 2], -1) * np.exp(series[..., :1])


def onsager(temperature: ArrayLike) -> InfiniteLattice:
    """Onsager's solution (1944) for the infinite lattice, with Yang's magnetization (1952).

    `temperature` may be an array. The heat capacity diverges at T = 2 / ln(1 + √2).
    """
    temperature = _checked(temperature)
    k = 1 / temperature
    tanh = np.tanh(2 * k)
    gap = 2 * tanh**2 - 1  # the complementary modulus of the elliptic integrals: zero at T_c
    first, second = special.ellipkm1(np.maximum(gap**2, 1e-300)), special.ellipe(1 - gap**2)
    bracket = 1 + 2 / np.pi * gap * first
    return InfiniteLattice(
        free_energy=-temperature * np.vectorize(_log_z_per_spin)(k, gap),
        energy=-bracket / tanh,
        heat_capacity=(k / tanh) ** 2 * (4 / np.pi * (first - second) - (1 - gap) * bracket),
        magnetization=np.maximum(1 - np.sinh(2 * k) ** -4, 0) ** (1 / 8),
    )


def _log_z_per_spin(k: float, gap: float) -> float:
    def integrand(angle: float) -> float:
        return math.log((1 + math.hypot(math.cos(angle), gap * math.sin(angle))) / 2)

    return (
        math.log(2 * math.cosh(2 * k))
        + float(integrate.quad(integrand, 0, math.pi / 2)[0]) / math.pi
    )


def _checked(temperature: ArrayLike) -> Floats:
    values = np.asarray(temperature, float)
    if not ((values >= COLDEST) & (values <= HOTTEST)).all():
        raise ValueError(
            f"The exact solutions take temperatures from {COLDEST} to {HOTTEST:g}, in units of the "
            f"coupling, got {temperature!r}."
        )
    return values
