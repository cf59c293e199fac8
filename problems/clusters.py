"""Clusters of Lennard-Jones atoms, whose local minima grow exponentially in number."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from problems.functions import Floats, Function

# The exact minima of up to four atoms, and the lowest known of more (Wales and Doye, 1997).
MINIMA = {
    2: -1.0,
    3: -3.0,
    4: -6.0,
    13: -44.326801,
    19: -72.659782,
    26: -108.315616,
    38: -173.928427,
    55: -279.248470,
}
MAX_ATOMS = 10_000
CLOSEST = 1e-20  # the squared distance below which atoms count as equally close: no overflow


def lennard_jones_cluster(n: int) -> Function:
    """Σ 4 (r⁻¹² − r⁻⁶) over the pairs of `n` atoms, with its gradient as `jac`.

    The variables are x, y and z of the first atom, then of the second, and so on. The box leaves
    room for any compact cluster. `minimum` is None for a size that is not in `MINIMA`.
    """
    if not isinstance(n, int | np.integer) or not 2 <= n <= MAX_ATOMS:
        raise ValueError(f"A cluster needs a whole number of 2 to {MAX_ATOMS:,} atoms, got {n!r}.")
    side = 0.75 * float(np.cbrt(n))
    bounds = [(-side, side)] * (3 * n)
    return Function(f"lennard_jones_cluster({n})", _energy, bounds, MINIMA.get(n), jac=_gradient)


def _inverse_squares(atoms: Floats) -> Any:
    """1/r² for each ordered pair, and zero for an atom and itself."""
    inverse = 1 / np.maximum(cdist(atoms, atoms, "sqeuclidean"), CLOSEST)
    inverse.flat[:: len(atoms) + 1] = 0
    return inverse


def _energy(x: Floats) -> Any:
    if x.ndim == 2:
        return np.array([_energy(column) for column in x.T])
    second = _inverse_squares(x.reshape(-1, 3)).ravel()
    sixth = second * second * second
    return 2 * (sixth @ (sixth - 1))


def _gradient(x: Floats) -> Any:
    atoms = np.reshape(x, (-1, 3))
    second = _inverse_squares(atoms)
    sixth = second * second * second
    pulls = 24 * second * sixth * (1 - 2 * sixth)
    return (pulls.sum(axis=1)[:, None] * atoms - pulls @ atoms).ravel()
