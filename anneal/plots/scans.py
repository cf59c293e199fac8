"""The figure of a `Scan`."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from anneal.plots import literal, panels
from anneal.sampling.grid import Scan

EXTENSIVE = ("energy", "heat_capacity")
COLUMNS = 3


def plot_scan(scan: Scan, names: Sequence[str]) -> Figure:
    """A panel for each name. Estimates that are not reliable are drawn hollow."""
    names = names or scan.shown[: 3 * COLUMNS]
    columns = min(len(names), COLUMNS)
    figure, axes = panels(math.ceil(len(names) / columns), columns, size=(4.0, 3.0))
    for axis, name in zip(axes.flat, names, strict=False):
        _panel(axis, scan, name)
    for axis in axes.flat[len(names) :]:
        axis.remove()
    first = axes.flat[0]
    first.legend(first.containers, [literal(label) for label in scan.labels], frameon=False)
    return figure


def _panel(axis: Axes, scan: Scan, name: str) -> None:
    order = np.argsort(scan.temperatures)
    temperatures, per_spin = scan.temperatures[order], name in EXTENSIVE and all(scan.spins)
    for index, spins in enumerate(scan.spins):
        curve, scale = scan[name][index, order], spins if spins and per_spin else 1
        values, color = curve.value / scale, f"C{index}"
        axis.errorbar(temperatures, values, curve.error / scale, color=color, linewidth=1)
        faces = [color if reliable else "white" for reliable in curve.reliable]
        axis.scatter(temperatures, values, 16, facecolors=faces, edgecolors=color, zorder=3)
    axis.set(xlabel="temperature", ylabel=literal(name) + " per spin" * per_spin)
    crossings = list(scan.find_crossings().items()) if name == "binder" else []
    for (label, _), coupling in crossings[-1:]:
        if math.isfinite(coupling.value):
            strength = abs(scan.couplings[scan.labels.index(label)])
            axis.axvline(strength / coupling.value, color="0.6", linestyle=":")
            axis.set_title(f"crossing at J/T = {coupling}", fontsize="medium")
