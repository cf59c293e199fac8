"""Figures. Nothing imports this package until a plot is asked for."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

MARGINS = 7.5, 1.5, 3.6, 3.2  # left, right, below and above, in ems: long numbers against blanks


def panels(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] = (4.0, 2.6), **options: Any
) -> tuple[Figure, Any]:
    """A pyplot figure and its axes, always as (row, column), each panel of `size` in inches."""
    figsize = (size[0] * columns, size[1] * rows)
    return plt.subplots(
        rows, columns, figsize=figsize, squeeze=False, layout="constrained", **options
    )


def fixed_panels(rows: int, columns: int, *, size: tuple[float, float]) -> tuple[Figure, Any]:
    """As `panels`, each with set room for a title and labels, and `size` inches for the data.

    Measuring the labels, as a layout engine does, would take nearly as long as drawing them.
    """
    em = plt.rcParams["font.size"] / 72
    left, right, below, above = (em * ems for ems in MARGINS)
    width, height = columns * (left + size[0] + right), rows * (below + size[1] + above)
    grid = {"left": left / width, "right": 1 - right / width, "wspace": (left + right) / size[0]}
    grid |= {"bottom": below / height, "top": 1 - above / height}
    grid |= {"hspace": (below + above) / size[1]}
    return plt.subplots(
        rows, columns, figsize=(width, height), squeeze=False, layout="none", gridspec_kw=grid
    )


def literal(text: object) -> str:
    """A user's name as a label, in which dollar signs start no formula."""
    return str(text).replace("$", r"\$")
