"""The scales of a function's values, so that nothing needs an absolute epsilon."""

import math
from dataclasses import dataclass

import numpy as np

from anneal.core.protocols import Floats
from anneal.core.record import Record


@dataclass(frozen=True)
class Grain(Record):
    """How much the energy varies over the box, and the least change in it that means anything."""

    spread: float = 1.0
    precision: float = math.ulp(1.0)
    jitter: float = 0.0
    """The difference between calls at one point."""

    @classmethod
    def measure(cls, energies: Floats) -> Grain:
        """From the energies at scattered points."""
        finite = np.unique(energies[np.isfinite(energies)])
        if not finite.size:
            return cls()
        spread = finite[finite.size // 2] - finite[0] or abs(finite[0]) or 1.0
        single = (finite.astype(np.float32) == finite).all()
        return cls(float(spread), float(np.finfo(np.float32 if single else float).eps))

    def noise(self, energy: float) -> float:
        """The uncertainty of a value near `energy`."""
        return self.precision * abs(energy) + self.jitter
