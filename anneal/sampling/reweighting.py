"""What two neighbouring temperatures say about ln Z, and about every temperature between.

Draws of the two are paired by chain and time. Each result is the mean of one series of such
pairs, so its error counts both autocorrelation and the correlation that swaps bring.
"""

import dataclasses
import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from anneal.core.protocols import Floats
from anneal.sampling.averages import Averages, Name
from anneal.sampling.estimate import Estimate, mean_of
from anneal.sampling.samples import Samples
from anneal.sampling.statistics import Series

MIN_OVERLAP = 100  # draws that could have come from either temperature


class Bridge:
    """Bennett's acceptance ratio between two rungs (J. Comput. Phys. 22, 245, 1976).

    A draw of energy E came from `second` with probability p = 1 / (1 + exp(ΔβE + Δ ln Z)), and
    Δ ln Z is the value at which half of all draws did.
    """

    def __init__(self, first: Samples, second: Samples) -> None:
        self.first, self.second = first, second
        energies = np.stack([first.series("energy"), second.series("energy")], dtype=float)
        if not energies.size:
            raise ValueError("There are no draws to reweight: the run ended in its warm-up.")
        self.offset = float(energies[0, 0, -1])
        self.energies: Floats = energies - self.offset
        gap = 1 / second.temperature - 1 / first.temperature
        work = gap * self.energies
        shift = optimize.brentq(
            lambda shift: special.expit(-work - shift).mean() - 0.5, -work.max() - 1, 1 - work.min()
        )
        self.log_odds: Floats = -work - shift
        self.chances: Floats = special.expit(self.log_odds)
        self.log_ratio = float(shift - gap * self.offset)
        overlap = float(np.vdot(self.chances, 1 - self.chances))
        self.influence: Floats = (self.chances.sum(axis=0) - 1) * work[0].size / max(overlap, 1.0)
        """How far each pair of draws pulls `log_ratio`."""
        self.doubt = first.doubt or second.doubt
        if overlap < MIN_OVERLAP:
            self.doubt = (
                f"the energies at T = {first.temperature:g} and {second.temperature:g} hardly "
                "overlap; put temperatures between them"
            )


@dataclasses.dataclass
class LogZ:
    """ln Z at some temperature less that at another, as a sum over bridges."""

    value: float
    influence: Floats | float = 0.0
    doubt: str = ""

    def across(self, bridge: Bridge) -> LogZ:
        """The same at the second end of a `bridge` that starts here."""
        value, influence = self.value + bridge.log_ratio, self.influence + bridge.influence
        return LogZ(value, influence, self.doubt or bridge.doubt)

    def estimate(self) -> Estimate:
        """The value with its error."""
        if not isinstance(self.influence, np.ndarray):
            return Estimate(self.value, 0.0, 1.0, math.inf, 1.0, True)
        estimate = mean_of(self.influence, constant=True).doubted(self.doubt)
        error = math.inf if self.doubt and not estimate.error else estimate.error
        return dataclasses.replace(estimate, value=self.value, error=error)


class Reweighted(Averages):
    """Expectation values at a temperature that lies between two rungs, from the draws of both."""

    def __init__(self, bridge: Bridge, temperature: float, origin: Callable[[], LogZ]) -> None:
        self.temperature, self.spins = temperature, bridge.first.spins
        self._bridge, self._origin = bridge, origin
        gap = 1 / temperature - 1 / bridge.first.temperature
        log_weights = special.log_expit(-bridge.log_odds) - gap * bridge.energies
        log_mean = float(special.logsumexp(log_weights)) - math.log(log_weights[0].size)
        self._weights: Floats = np.exp(log_weights - log_mean)
        self._log_ratio = log_mean - gap * bridge.offset

    @functools.cached_property
    def log_z(self) -> Estimate:
        """ln Z here less ln Z at the ladder's first temperature."""
        start, pull = self._origin(), self._pull(np.ones_like(self._weights)) - 1
        total = LogZ(start.value + self._log_ratio, start.influence + pull, start.doubt)
        return total.estimate().doubted(self.doubt)

    @property
    def doubt(self) -> str:
        """That of either rung, or too little overlap."""
        return self._bridge.doubt

    def series(self, name: Name) -> Series:
        """The unweighted measurements: the chains of one rung, then those of the other."""
        return np.concatenate([self._bridge.first.series(name), self._bridge.second.series(name)])

    def has_observable(self, name: str) -> bool:
        """Whether `name` was measured."""
        return self._bridge.first.has_observable(name)

    def may_be_constant(self, name: Name) -> bool:
        """Whether it may be at both rungs."""
        return all(rung.may_be_constant(name) for rung in (self._bridge.first, self._bridge.second))

    def __repr__(self) -> str:
        return f"Reweighted to T = {self.temperature:g}: energy {self.quiet_mean('energy')}"

    def _terms(self, values: Series) -> Series:
        if values.ndim > 2:
            return np.stack([self._terms(part) for part in np.moveaxis(values, 2, 0)], axis=2)
        origin = float(values[0, -1])
        shifted = values.reshape(self._weights.shape) - origin
        mean = np.vdot(self._weights, shifted) / shifted[0].size
        terms: Series = origin + mean + self._pull(shifted - mean)
        return terms

    def _pull(self, values: Floats) -> Floats:
        """Each pair's part in the weighted sum of `values`: its own, and through Δ ln Z."""
        weighted, bridge = self._weights * values, self._bridge
        slope = np.vdot(weighted, bridge.chances) / values[0].size
        pull: Floats = weighted.sum(axis=0) + slope * bridge.influence
        return pull
