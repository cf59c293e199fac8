"""Temperatures for a problem of which nothing is known but the energy changes of its moves.

A move that costs δ freezes as T falls from about δ to δ / 5. So a short quench lists the costs
of leaving a good state, and the schedule spends its time where some of them are freezing. It skips
the empty decades between, say, hard penalties and soft ones. If the quench is still gaining after
a good share of the run, there is no time to melt the state and order it again, so it stays cool.
"""

import bisect
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from anneal.core.kernel import Cooling
from anneal.core.protocols import Bools, Floats
from anneal.core.record import Record

BINS = 4  # of costs, to each factor of e
ROUND_OFF = 2.0**-48  # of the energy: a smaller change is no change
HOT_SHARE = 0.75  # the quantile of costs that sets the start: melting all against ignoring outliers
HOT = 2.5  # the start is at this fraction of that cost: forgetting the start against time lost
WARM, COLD = 2.0, 5.0  # a cost δ is freezing from T = δ / WARM down to δ / COLD
EVENNESS = 0.1  # time goes as this power of the share of moves that are freezing
HURRIED = 10.0  # how much cooler a run starts if it is too short to melt its state
STALLED = 0.75  # a quench stalls once a doubling of its steps gains this share of the earlier moves
FEW = 10  # downhill moves that are too few to show a trend
QUENCH = 0.02  # the last share of the run, at T = 0: a true local minimum against time lost


@dataclass
class Descent(Record):
    """A schedule that is geometric between its `temperatures`, and ends at T = 0."""

    progress: Floats
    temperatures: Floats

    def __call__(self, progress: float) -> float:
        knots, temperatures = self._knots
        if progress > knots[-1]:
            return 0.0
        after = max(bisect.bisect_left(knots, progress), 1)
        share = (progress - knots[after - 1]) / (knots[after] - knots[after - 1])
        return math.pow(temperatures[after - 1], 1 - share) * math.pow(temperatures[after], share)

    @cached_property
    def _knots(self) -> tuple[list[float], list[float]]:
        """As lists, since a run asks for thousands of temperatures, one at a time."""
        return self.progress.tolist(), self.temperatures.tolist()

    def cooling(self) -> Cooling:
        """Its two ends, and itself as the default."""
        return Cooling(float(self.temperatures[0]), float(self.temperatures[-1]), self)


def costs_among(deltas: Floats, energy: float) -> Floats:
    """The uphill `deltas` of moves from states of about this `energy`; if none, the ways back."""
    deltas = deltas[_are_real(deltas, energy)]
    return deltas[deltas > 0] if (deltas > 0).any() else -deltas


def is_falling(deltas: Floats, energy: float) -> bool:
    """Whether a quench with these `deltas` finds as many ways down each time its length doubles."""
    down, steps = _are_real(deltas, energy) & (deltas < 0), deltas.size
    *earlier, latest = (int(down[steps // (2 * k) : steps // k].sum()) for k in (4, 2, 1))
    return latest > STALLED * max(*earlier, FEW)


def _are_real(deltas: Floats, energy: float) -> Bools:
    return np.isfinite(deltas) & (np.abs(deltas) > ROUND_OFF * abs(energy))


def descent_for(costs: Floats, quench: float, *, hurried: bool = False) -> Descent:
    """The schedule that suits these `costs`, with a last share `quench` at T = 0."""
    unit = math.log(np.quantile(costs, HOT_SHARE, method="lower"))
    bins, counts = np.unique(np.rint(BINS * (np.log(costs) - unit)), return_counts=True)
    hot, cold = -math.log(HOT), bins[0] / BINS - math.log(COLD)
    if hurried:
        hot -= math.log(HURRIED)
        cold = min(cold, hot - 1)
    edges = np.linspace(hot, cold, math.ceil(2 * BINS * (hot - cold)) + 1)
    ratios = bins / BINS - (edges[1:, None] + edges[:-1, None]) / 2
    freezing = ((math.log(WARM) <= ratios) & (ratios <= math.log(COLD))) @ counts / costs.size
    time = np.cumsum([0.0, *(freezing**EVENNESS + 1e-9)])
    return Descent((1 - quench) * (time / time[-1]), np.exp(edges + unit))
