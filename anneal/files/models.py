"""From the numbers in a file to a model of each kind."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from anneal.core.protocols import Floats, Ints
from anneal.files.source import Lines
from anneal.spins import Ising, MaxCut, Qubo, SpinModel
from anneal.spins.edges import Edges, as_edges
from anneal.tours import Tour

SPIN_MODELS: dict[str, Any] = {"maxcut": MaxCut, "qubo": Qubo, "ising": Ising}
SPIN_KINDS = tuple(SPIN_MODELS)
KINDS = (*SPIN_KINDS, "tour")


def from_edges(kind: str, pairs: Ints, weights: Floats, labels: Sequence[Hashable]) -> SpinModel:
    """The model of terms that add up. Each row of `pairs` holds two indices of `labels`."""
    model: SpinModel = SPIN_MODELS[kind](Edges(pairs[:, 0], pairs[:, 1], weights, labels))
    return model


def from_matrix(kind: str, matrix: Any, labels: Sequence[Hashable] | None = None) -> SpinModel:
    """The model of a square matrix, counted as the model's constructor counts it."""
    edges = as_edges(matrix, once=kind != "qubo")
    if labels is not None:
        edges = edges._replace(labels=labels, named=True)
    model: SpinModel = SPIN_MODELS[kind](edges)
    return model


def build_tour(
    lines: Lines, distances: Floats, labels: Sequence[Hashable] | None, points: Floats | None = None
) -> Tour:
    """The tour of a file's matrix, whose diagonal is overwritten. NaN marks a missing distance."""
    np.fill_diagonal(distances, 0.0)
    names = labels or range(1, len(distances) + 1)
    for row, column in np.argwhere(~(distances >= 0))[:1]:
        pair, value = f"{names[row]!r} and {names[column]!r}", distances[row, column]
        if np.isnan(value):
            raise lines.error(f"the distance between {pair} is missing.")
        raise lines.error(
            f"the distance between {pair} (row {row + 1}, column {column + 1}) is {value:g}. A "
            "distance must not be negative; for a missing road, write a very large number."
        )
    return Tour(points, distances=distances, labels=labels)
