"""The model in a spreadsheet, whatever its layout."""

from collections.abc import Hashable

import numpy as np

from anneal.core import checks
from anneal.core.protocols import Floats
from anneal.files.headers import is_known_header
from anneal.files.lists import EdgeList, lists_edges, read_edges, read_points
from anneal.files.models import build_tour, from_edges, from_matrix
from anneal.files.request import ReadRequest
from anneal.files.sheet import Sheet
from anneal.files.source import Lines
from anneal.files.squares import read_square
from anneal.spins import SpinModel
from anneal.tours import Tour


def read_spreadsheet(lines: Lines, request: ReadRequest) -> SpinModel | Tour:
    """A square table, a list of edges or, for a tour, a list of points."""
    sheet, kind = Sheet.parse(lines, is_header=is_known_header), request.kind
    square = None if request.columns else read_square(sheet, kind, request.header)
    if kind == "tour" and square is None and not lists_edges(sheet, request):
        coordinates, labels, metric = read_points(sheet, request)
        return Tour(coordinates, metric=metric, labels=labels)
    checks.refuse("anything but a list of points", metric=request.metric)
    if kind != "tour":
        if square is None:
            return from_edges(kind, *read_edges(sheet, request))
        return from_matrix(kind, np.nan_to_num(square.values), square.labels)
    if square is not None:
        return _tour(lines, *square)
    edges = read_edges(sheet, request)
    return _tour(lines, _distances(lines, edges), edges.labels)


def _distances(lines: Lines, edges: EdgeList) -> Floats:
    size = len(edges.labels)
    if len(edges.pairs) < size * (size - 1) // 2:
        raise lines.error(
            f"a tour needs a distance between every two of the {size:,} places, but only "
            f"{len(edges.pairs):,} are listed."
        )
    distances = np.full((size, size), np.nan)
    distances[tuple(edges.pairs.T)] = edges.weights
    for a, b in edges.pairs[distances[tuple(edges.pairs.T)] != edges.weights][:1]:
        raise lines.error(f"{edges.labels[a]!r} to {edges.labels[b]!r} has two distances.")
    return distances


def _tour(lines: Lines, distances: Floats, labels: list[Hashable] | None) -> Tour:
    """A distance that is left out is that of the way back."""
    return build_tour(lines, np.where(np.isnan(distances), distances.T, distances), labels)
