"""What a descent learns of the inverse Hessian, by the BFGS formula."""

import math

import numpy as np
from scipy.linalg import lapack

from anneal.core.jit import cached
from anneal.core.protocols import Bools, Floats

BOOST = 30.0  # BFGS soon mends a step that is too long, and is slow to mend one that is too short
MEMORY = 12  # the steps that limited memory keeps: fewer iterations against time in each


class Dense:
    """The whole matrix H."""

    def __init__(self, softness: Floats, scale: float) -> None:
        self.softness, self.inverse = softness, np.diag(scale * softness)
        self.is_guess = True

    def reach(self) -> Floats:
        """How far each variable goes in a step that changes the energy by about one."""
        return np.sqrt(abs(self.inverse.diagonal()))

    def frame(self, free: Bools) -> Floats:
        """Conjugate directions of unit curvature in the `free` variables, as triangular columns."""
        held = free.size - np.count_nonzero(free)
        order = free.argsort(kind="stable") if held else None
        matrix = self.inverse if order is None else self.inverse[order][:, order]
        factor, failed = lapack.dpotrf(matrix, lower=True)
        if failed:  # round-off has cost H its smallest eigenvalue
            self.inverse = np.diag(abs(self.inverse.diagonal()))
            return np.diag(self.reach()[free])
        return factor[held:, held:]  # type: ignore[no-any-return]

    def newton(self, gradient: Floats, free: Bools | None) -> Floats:
        """The step to the model's minimum, moving only the `free` variables (None for all)."""
        if free is None:
            return -np.asarray(self.inverse.dot(gradient))
        frame, step = self.frame(free), np.zeros(free.size)
        step[free] = -(frame @ (gradient[free] @ frame))
        return step

    def learn(self, step: Floats, change: Floats) -> None:
        """Take in that the gradient changed by `change` over `step`."""
        bend = dot(step, change)
        if not 0 < bend < math.inf:
            return
        if self.is_guess:
            scale = BOOST * (step / self.softness @ step) / bend
            self.inverse, self.is_guess = np.diag(scale * self.softness), False
        _update(self.inverse, step, self.inverse.dot(change), change, bend)


class Limited:
    """The last few steps only, for a cost that is linear in the number of variables."""

    def __init__(self, softness: Floats, scale: float) -> None:
        self.softness, self._scale = softness, scale
        self._pairs, self._count = np.empty((MEMORY, 3, softness.size)), 0
        self.is_guess = True

    def reach(self) -> Floats:
        """How far each variable goes in a step that changes the energy by about one."""
        return np.sqrt(self._scale * self.softness)

    def newton(self, gradient: Floats, free: Bools | None) -> Floats:
        """The step to the model's minimum, moving only the `free` variables (None for all)."""
        step = -gradient if free is None else -gradient * free
        _two_loops(self._pairs, self._count, self._scale * self.softness, step)
        return step if free is None else step * free

    def learn(self, step: Floats, change: Floats) -> None:
        """Take in that the gradient changed by `change` over `step`."""
        bend = dot(step, change)
        if 0 < bend < math.inf:
            self._scale = _keep(
                step, change, bend, self.softness, self._pairs[self._count % MEMORY]
            )
            self._count, self.is_guess = self._count + 1, False


@cached
def dot(a: Floats, b: Floats) -> float:
    """The dot product: for compiled code, and from Python sooner than NumPy's on few numbers."""
    total = 0.0
    for k in range(a.size):
        total += a[k] * b[k]
    return total


@cached
def _update(inverse: Floats, step: Floats, image: Floats, change: Floats, bend: float) -> None:
    """The BFGS formula, given `image` = H y and `bend` = s·y. It softens a stiff model first."""
    ratio = dot(change, image) / bend
    soften = 1 / ratio if 0 < ratio < 1 else 1.0
    along, across = (1 + soften * ratio) / bend, soften / bend
    for i in range(step.size):
        by_step, by_image = along * step[i] - across * image[i], across * step[i]
        for j in range(step.size):
            inverse[i, j] = soften * inverse[i, j] + by_step * step[j] - by_image * image[j]


@cached
def _keep(step: Floats, change: Floats, bend: float, softness: Floats, pair: Floats) -> float:
    """Fill in a `pair` for `_two_loops`, less the variables that were held; return H's scale."""
    square = 0.0
    for k in range(step.size):
        pair[0, k], pair[1, k], pair[2, k] = step[k], change[k] * (step[k] != 0), step[k] / bend
        square += pair[1, k] * softness[k] * pair[1, k]
    return bend / square


@cached(allocates=True)
def _two_loops(pairs: Floats, count: int, diagonal: Floats, vector: Floats) -> None:
    """Multiply `vector` by H, in place. `pairs` is a ring of s, y and s / (s·y)."""
    oldest, shares = max(count - MEMORY, 0), np.empty(MEMORY)
    for age in range(count - 1, oldest - 1, -1):
        pair = pairs[age % MEMORY]
        shares[age % MEMORY] = dot(pair[2], vector)
        for k in range(vector.size):
            vector[k] -= shares[age % MEMORY] * pair[1, k]
    for k in range(vector.size):
        vector[k] *= diagonal[k]
    for age in range(oldest, count):
        pair = pairs[age % MEMORY]
        share = dot(pair[1], vector)
        for k in range(vector.size):
            vector[k] += shares[age % MEMORY] * pair[0, k] - share * pair[2, k]


type Curvature = Dense | Limited
