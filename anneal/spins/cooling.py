"""Default temperatures, from statistics of a model that a few odd terms cannot sway."""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from anneal.core.protocols import Bools
from anneal.spins.descent import TIE, quench
from anneal.spins.graph import Graph

HOT, COLD = 0.65, 0.17  # of a typical site's scale: a glass freezes between the two
STRONG, WEAK = 0.3, 0.2  # of the scales of strong and weak sites, which may widen that range
OUTLIERS = 0.05  # the share of sites at each end whose scale is ignored
GAP = 2.45  # the mean cost of a flip out of a glass's local minimum, in scales
FADE = 0.12  # of the fall, from cold to zero: it settles the weakest spins, at the others' cost
MELT, MOLTEN = 0.04, 3  # a restart spends that share at this many times hot, to forget its valley
WIDE = 16  # the ratio of hot to cold beyond which each decade gets equal time


def temperatures(graph: Graph) -> tuple[float, float]:
    """The temperatures between which the spins freeze, hot and cold.

    A site's scale is the spread of its local field, √(Σ J²). Constraints make that far larger
    than any barrier, so it is capped by what flips cost in a local minimum.
    """
    scales = np.sort(graph.spread[graph.spread > 0])
    if not scales.size:
        return HOT * (graph.largest or 1.0), COLD * (graph.largest or 1.0)
    ranks = np.array([OUTLIERS, 0.5, 1 - OUTLIERS]) * (scales.size - 1)
    weak, typical, strong = scales[ranks.round().astype(int)].tolist()
    up, gaps = quench(graph)
    usual = ((1 - TIE) * weak <= graph.spread) & (graph.spread <= WIDE * strong)

    def shrink(sites: Bools) -> float:
        ratio = float(gaps[sites].sum() / (GAP * graph.spread[sites].sum())) if sites.any() else 0.0
        return ratio if TIE < ratio < 1 else 1.0

    hot, cold = max(HOT * typical, STRONG * strong), min(COLD * typical, WEAK * weak)
    # Where a few items are chosen from many, dropping one costs far less than adding one.
    return hot * shrink(usual), cold * min(shrink(usual & up), shrink(usual & ~up))


@dataclass(frozen=True)
class Cycles:
    """Fall from `hot` to `cold`, fade to zero and stay there, once for each of `ends`."""

    hot: float
    cold: float
    ends: tuple[float, ...]
    """The progress at which each cycle is done."""
    tail: float
    """The share of a cycle that is spent at T = 0."""
    first_hot: float
    """Where the first cycle starts."""

    def span(self, progress: float) -> tuple[float, float]:
        """The start and end of the cycle that `progress` falls in."""
        cycle = min(bisect.bisect_left(self.ends, progress - 1e-12), len(self.ends) - 1)
        return self.ends[cycle - 1] if cycle else 0.0, self.ends[cycle]

    def __call__(self, progress: float) -> float:
        start, end = self.span(progress)
        hot = self.hot if start else self.first_hot
        fallen = (progress - start) / (end - start) / (1 - self.tail)
        if start and fallen < MELT:
            return MOLTEN * hot
        if fallen > 1 - FADE:
            return self.cold * max(1 - fallen, 0.0) / FADE
        fallen /= 1 - FADE
        if hot > WIDE * self.cold:
            return hot * math.pow(self.cold / hot, fallen)
        return hot + (self.cold - hot) * fallen
