"""Figures of `Samples` and of a `Ladder`."""

import itertools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from anneal.core.protocols import Floats
from anneal.plots import fixed_panels, literal, panels
from anneal.sampling import Ladder, Samples, UnreliableWarning, statistics
from anneal.sampling.averages import Name
from anneal.sampling.estimate import Estimate, rounded
from anneal.sampling.ladder import climbing_order
from anneal.sampling.statistics import Series, entry

ROWS = 6  # shown when no names are given
TRACES = 4  # chains: more would hide each other
POINTS = 1000  # in a trace
BINS = 50  # at least; up to twice as many, to give each level of an observable its own
TICKS = 4  # gaps between them, at most: any more, and energies of six digits run together
MAX_DRAWS = 10**6  # more change no pixel


def plot_samples(samples: Samples, names: Sequence[Name], exact: Any) -> Figure:
    """A row for each name: its traces, its histogram and its autocorrelation function."""
    entries = list(itertools.islice(samples.entries(*names), None if names else ROWS))
    if samples.series("energy").shape[1] < 2:
        raise ValueError("There are no draws to plot: the run ended in its warm-up.")
    curves = exact if isinstance(exact, Mapping) else {entries[0][0]: exact}
    if unknown := [name for name in curves if str(name) not in [label for label, *_ in entries]]:
        raise KeyError(f"exact has a curve for {unknown[0]!r}, which is not among those plotted.")
    curves = {str(name): curve for name, curve in curves.items()}
    figure, axes = fixed_panels(len(entries), 3, size=(2.7, 1.4))
    for axis in axes.flat:
        axis.locator_params(nbins=TICKS)
    for (label, name, at), (trace, histogram, decay) in zip(entries, axes, strict=True):
        series, estimate = entry(samples.series(name), at), samples.quiet_mean(name, at)
        every = math.ceil(series.shape[1] / POINTS)
        draws = np.arange(0, series.shape[1], every)
        trace.plot(draws, series[:TRACES, ::every].T, linewidth=0.5, alpha=0.8)
        trace.set(xlabel="draw", ylabel=literal(label))
        edges = _histogram(histogram, series, fill=True, alpha=0.6)
        histogram.set(xlabel=literal(label), ylabel="density")
        histogram.set_title(_format_spread(series, estimate), fontsize="medium")
        if curves.get(label) is not None:
            _curve(histogram, curves[label], edges)
        if estimate.error > 0:
            _decay(decay, series, estimate.tau)
        decay.set(xlabel="lag in draws", ylabel="autocorrelation")
        decay.set_title(f"τ = {estimate.tau:.1f}, ess = {estimate.ess:,.0f}", fontsize="medium")
        reliability_label = "" if estimate.reliable else " (not reliable)"
        trace.set_title(
            f"Monte Carlo error {estimate.error:.2g}{reliability_label}", fontsize="medium"
        )
    return figure


def plot_ladder(ladder: Ladder) -> Figure:
    """The energy's histograms, which should overlap; its mean; the heat capacity; the swaps."""
    figure, ((histograms, energy), (swaps, capacity)) = panels(2, 2, size=(4.6, 3.2))
    rungs = [ladder[index] for index in climbing_order(ladder.temperatures)]
    temperatures = np.array([rung.temperature for rung in rungs])
    colors = colormaps["plasma"](0.85 * temperatures.argsort().argsort() / (len(rungs) - 1))
    for rung, color in zip(rungs, colors, strict=True):
        _histogram(histograms, rung.series("energy"), color=color)
    histograms.set(xlabel="energy", ylabel="density", yscale="log")
    histograms.locator_params(axis="x", nbins=TICKS)

    with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
        means = [rung.mean("energy") for rung in rungs]
        capacities = [rung.heat_capacity() for rung in rungs]
    for axis, label, estimates in (
        (energy, "energy", means),
        (capacity, "heat capacity", capacities),
    ):
        values, errors = np.transpose([(found.value, found.error) for found in estimates])
        axis.errorbar(temperatures, values, errors, color="0.5", linewidth=1)
        axis.scatter(temperatures, values, color=colors, zorder=3)
        axis.set(xlabel="temperature", ylabel=label)
        finite = temperatures[np.isfinite(temperatures)]
        axis.set_xscale("log" if finite.max() > 10 * finite.min() else "linear")
    swaps.bar(np.arange(len(rungs) - 1), ladder.swap_rates)
    swaps.set(xlabel="pair of rungs", ylabel="swaps accepted", ylim=(0, 1))
    swaps.locator_params(axis="x", integer=True)
    swaps.set_title(f"{ladder.round_trips:,} round trips", fontsize="medium")
    return figure


def _format_spread(series: Series, estimate: Estimate) -> str:
    with np.errstate(all="ignore"):
        deviation = float(np.std(series, dtype=float))
    return f"mean {rounded(estimate.value, deviation)[0]}, sd {deviation:.2g}"


def _histogram(axis: Axes, series: Series, **style: Any) -> Floats:
    values = series[:, :: math.ceil(series.size / MAX_DRAWS) or 1].astype(float).ravel()
    values = values[np.isfinite(values)]
    edges = _edges(values)
    if values.size:
        counts = np.histogram(values, edges)[0]
        axis.stairs(counts / values.size / np.diff(edges), edges, **style)
    return edges


def _edges(values: Floats) -> Floats:
    """Bins that leave out far tails, and hold equally many levels of a discrete observable."""
    low, high = np.quantile(values, [0.0005, 0.9995], method="nearest") if values.size else (0, 0)
    levels = np.unique(values[(low <= values) & (values <= high)])
    if len(levels) < 2:
        return np.array([low - max(abs(low), 1) / 2, low + max(abs(low), 1) / 2])
    steps = np.diff(levels)
    step = float(steps[steps > 1e-9 * steps.max()].min())
    width = step * max((high - low) / step // BINS, 1)
    return low - step / 2 + width * np.arange((high - low + step / 2) // width + 2)


def _curve(axis: Axes, density: Callable[[Any], Any], edges: Floats) -> None:
    grid = np.linspace(edges[0], edges[-1], 4 * BINS)
    axis.plot(grid, [density(x) for x in grid], color="black", linewidth=1, label="exact")
    axis.legend(frameon=False)


def _decay(axis: Axes, series: Series, tau: float) -> None:
    lags = max(math.ceil(4 * tau), 10)
    every = math.ceil(lags / POINTS)
    shortened = series[:, ::every][:, : MAX_DRAWS // len(series)].astype(float)
    rho = statistics.autocorrelation(shortened)[0][: lags // every + 1]
    axis.axhline(0, color="0.7", linewidth=0.8)
    axis.plot(every * np.arange(len(rho)), rho)
