"""How a minimization went: its trace, and its path over a landscape."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from anneal.core.protocols import Floats
from anneal.landscapes.function import Objective
from anneal.plots import literal, panels

GRID = 120  # points a side: a smooth picture against calls of the function
LEVELS = 16
DECADES = 1.5  # a fall over more than this many is drawn on a logarithmic scale
TINY = 1e-150  # a smaller value is drawn as zero, or matplotlib's scale would overflow


def plot_trace(trace: Mapping[str, Floats]) -> Figure:
    """Draw the energy, the temperature and the acceptance against the evaluations."""
    figure, grid = panels(3, size=(6.5, 2.0), sharex=True, height_ratios=(2, 1, 1))
    energy, temperature, acceptance = grid[:, 0]
    calls = trace["nfev"]
    style = {"marker": "." if len(calls) < 30 else ""}
    energy.plot(calls, trace["energy"], label="current", linewidth=1, **style)
    energy.plot(calls, trace["best"], label="best so far", drawstyle="steps-post", **style)
    energy.set_ylabel("energy")
    energy.legend(frameon=False)
    temperature.plot(calls, trace["temperature"], color="C3", **style)
    temperature.set_ylabel("temperature")
    _scale(energy, np.r_[trace["best"], trace["energy"]])
    _scale(temperature, trace["temperature"])
    known = np.isfinite(trace["acceptance"])  # a stage may propose nothing
    acceptance.plot(calls[known], trace["acceptance"][known], ".-", color="C2", markersize=3)
    acceptance.set(xlabel="evaluations", ylabel="accepted")
    acceptance.yaxis.set_major_formatter(PercentFormatter(1.0))
    figure.align_ylabels()
    return figure


def _scale(axes: Axes, values: Floats) -> None:
    """Make the axis logarithmic if `values` span decades and none is negative. Zero still shows."""
    positive = values[(values > TINY) & np.isfinite(values)]
    if not len(positive) or (values < 0).any() or np.ptp(np.log10(positive)) <= DECADES:
        return
    if (values <= TINY).any():
        axes.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
        axes.yaxis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
        axes.autoscale_view()
    else:
        axes.set_yscale("log")
    axes.yaxis.set_minor_formatter(NullFormatter())


def plot_path(result: Mapping[str, Any], function: Callable[..., Any]) -> Figure:
    """Draw the `path` of a result over the contours of `function`, which is called on a grid."""
    if "path" not in result:
        raise ValueError("Only the search of a function of two variables records a path.")
    path, best = np.reshape(result["path"], (-1, 2)), result["x"]
    sides = zip(np.vstack([path, best]).T, result["bounds"], strict=True)
    x, y = (np.linspace(*_span(values, *bounds), GRID) for values, bounds in sides)
    points = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    heights = np.ma.masked_invalid(Objective(function).energies(points).reshape(GRID, GRID))

    figure, ((axes,),) = panels(size=(6.2, 5.0))
    levels = _levels(heights.compressed())
    if len(levels) > 1:
        colours = colormaps["Blues"](np.linspace(0.75, 0.02, len(levels) - 1))
        contours = axes.contourf(x, y, heights, levels, colors=colours)
        figure.colorbar(contours, label="energy", format="%.3g")
    axes.plot(*path.T, "o-", color="C1", linewidth=0.9, markersize=3, label="path")
    axes.plot(*path[:1].T, "s", color="white", markeredgecolor="k", label="start")
    axes.plot(*best, "*", color="C3", markeredgecolor="white", markersize=15, label="best")
    first, second = map(literal, result.get("by_label", ("x[0]", "x[1]")))
    axes.set(xlabel=first, ylabel=second)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _levels(heights: Floats) -> Floats:
    """Contours of equal area resolve a flat valley, and even ones a narrow well: so use both."""
    if not heights.size:
        return heights
    by_area = np.quantile(heights, np.linspace(0, 1, LEVELS + 1))
    even = np.linspace(by_area[0], by_area[LEVELS // 2], LEVELS // 2, endpoint=False)
    return np.unique(np.r_[by_area, even])


def _span(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The bounds, with an open side closed a little beyond the path."""
    margin = 0.2 * (np.ptp(values) or abs(values[0]) or 1.0)
    return (
        low if np.isfinite(low) else values.min() - margin,
        high if np.isfinite(high) else values.max() + margin,
    )
