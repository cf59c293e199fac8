"""How fast each solver of a comparison converged."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from anneal.plots import literal, panels

if TYPE_CHECKING:
    from anneal.comparison import Comparison

POINTS = 300


def plot_comparison(comparison: Comparison) -> Figure:
    """Draw the median and quartiles of the gap to the best value, and the share of successes."""
    if not np.isfinite(comparison.best):
        raise ValueError("No run found a feasible point with a finite value: nothing to draw.")
    figure, ((gaps, successes),) = panels(1, 2, size=(4.6, 3.8), sharex=True)
    calls = np.unique(np.geomspace(1, comparison.max_evals, POINTS).round())
    margin = comparison.target - comparison.best
    floor = margin / 100 if margin > 0 else np.spacing(abs(comparison.best) or 1.0)
    for index, (solver, trials) in enumerate(comparison.trials.items()):
        if not trials:
            continue
        bests = np.array(
            [np.r_[np.inf, t.values][np.searchsorted(t.calls, calls, "right")] for t in trials]
        )
        last = len(trials) - 1
        quartiles = np.sort(bests, axis=0)[[last // 4, last // 2, last - last // 4]]
        low, median, high = np.maximum(quartiles - comparison.best, floor)
        colour, width = f"C{index}", 1.3 if index else 2.4
        gaps.fill_between(calls, low, high, color=colour, alpha=0.15, linewidth=0)
        gaps.plot(calls, median, color=colour, linewidth=width, label=literal(solver))
        solved = (bests <= comparison.target).mean(axis=0)
        successes.step(calls, solved, where="post", color=colour, linewidth=width)
    if margin > 0:
        gaps.axhline(margin, color="grey", linestyle=":", linewidth=1, label="success")
    gaps.set(xscale="log", yscale="log", xlabel="calls", ylabel="above the best value found")
    successes.set(xlabel="calls", ylabel="runs that succeeded", ylim=(-0.03, 1.03))
    successes.yaxis.set_major_formatter(PercentFormatter(1.0))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure
