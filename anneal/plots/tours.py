"""A tour on a map of its points."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from anneal.plots import literal, panels

MAX_NAMES = 40  # more would hide the route
MAX_DOTS = 5000


def plot_tour(
    points: ArrayLike,
    order: ArrayLike,
    labels: Sequence[Hashable] | None = None,
    title: str | None = None,
) -> Figure:
    """Draw the closed route through the first two coordinates of `points`, and mark its start."""
    places, stops = np.asarray(points, dtype=float), np.asarray(order)
    x, y = np.pad(places, [(0, 0), (0, 1)]).T[:2]
    route = np.append(stops, stops[:1])
    figure, ((axes,),) = panels(size=(6.0, 5.0))
    scale = np.clip(20 / np.sqrt(len(stops)), 0.25, 1.5)
    dots = "o" if len(stops) <= MAX_DOTS else ""
    axes.plot(
        x[route], y[route], marker=dots, linewidth=scale, markersize=2.5 * scale, mfc="k", mew=0
    )
    axes.plot(x[route[:1]], y[route[:1]], "s", color="C3", markersize=6)
    if labels is not None and len(stops) <= MAX_NAMES:
        for label, *place in zip(labels, x, y, strict=True):
            axes.annotate(literal(label), place, (3, 3), textcoords="offset points", fontsize=8)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_title(literal(title or ""))
    return figure
