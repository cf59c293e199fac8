"""The arguments of `Tour`, checked and converted to arrays."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from anneal.core import checks
from anneal.core.capacity import require_memory
from anneal.core.conversion import (
    align_labels,
    check_labels,
    convert_series_to_dict,
    convert_to_floats,
    get_unique_labels,
    is_pandas,
    is_positional,
    split_square_frame,
)
from anneal.core.protocols import Floats
from anneal.tours.columns import find_globe_columns, find_planar_columns
from anneal.tours.geometry import EUCLIDEAN, GEO, GREAT_CIRCLE, METRICS

MAX_CITIES = 5_000_000
MAX_MATRIX = 20_000
"""The most rows of a matrix of distances."""
MAX_COORDINATE = 1e150  # so that its square is finite


class Cities(NamedTuple):
    """Coordinates, distances or both, with the index of the metric and any names."""

    points: Floats | None
    distances: Floats | None
    metric: int
    labels: list[Hashable] | None


def parse_cities(
    points: Any, distances: Any, metric: str | None, labels: Iterable[Hashable] | None
) -> Cities:
    """Convert the arguments of `Tour`. Labelled points and distances are matched by label."""
    code = None if metric is None else _parse_metric(metric)
    names = None if labels is None else list(labels)
    if distances is not None:
        checks.refuse("a matrix of distances", metric=metric if code else None)
    if is_pandas(distances, "DataFrame"):
        if names is not None and not is_positional(distances.index):
            check_labels("distances", get_unique_labels("distances", distances.index), names)
            distances = distances.loc[names]
        distances, frame_labels = split_square_frame("distances", distances)
        names = frame_labels or names
    if is_pandas(points, "DataFrame"):
        points, code = _select_coordinates(points, code)
    if isinstance(points := convert_series_to_dict("points", points), Mapping):
        names = list(points) if names is None else names
        points = align_labels("points", points, names)
    if names is not None and len(set(names)) < len(names):
        raise ValueError("labels must be unique, so that a route names each city once.")
    if points is not None:
        points = _parse_points(points, code or EUCLIDEAN)
        if code is None and distances is None and len(points) == points.shape[1] > 3:
            raise ValueError(
                "These points look like a matrix of distances. Pass it as Tour(distances=...); if "
                'they are points, pass metric="euclidean".'
            )
    matrix = None if distances is None else _parse_distances(distances)
    return Cities(points, matrix, code or EUCLIDEAN, names)


def _parse_metric(name: str) -> int:
    known = [metric.lower() for metric in METRICS]
    if str(name).lower() not in known:
        raise ValueError(f"metric must be one of {', '.join(METRICS)}; got {name!r}.")
    return known.index(name.lower())


def _select_coordinates(frame: Any, metric: int | None) -> tuple[Any, int | None]:
    """The coordinate columns of a `DataFrame`, by label if its rows have any; and their metric."""
    header = list(map(str, frame.columns))
    planar, globe = find_planar_columns(header), find_globe_columns(header)
    if metric is None and globe and not planar:
        metric = GREAT_CIRCLE
    is_globe = metric in (GEO, GREAT_CIRCLE)
    if is_globe and not globe and not is_positional(frame.columns):
        raise ValueError(
            f"points has the columns {header}. Name them lat and lon, or pass an array of "
            "(latitude, longitude)."
        )
    if (
        len(frame) == len(header)
        and set(frame.index) == set(frame.columns)
        and not is_positional(frame.index)
    ):
        raise ValueError("points has the same row and column labels. Pass it as distances=.")
    table = frame.iloc[:, (globe if is_globe else planar or globe) or slice(None)].to_numpy()
    if is_positional(frame.index):
        return table, metric
    return dict(zip(get_unique_labels("points", frame.index), table, strict=True)), metric


def _check_shape(name: str, values: Any, form: str, max_rows: int) -> None:
    if hasattr(values, "edges") or (isinstance(values, Mapping) and not sparse.issparse(values)):
        raise TypeError(f"{name} must be an {form} array. Convert a graph to a sparse matrix.")
    shape = np.shape(values)
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{name} must be an {form} array with n >= 1, got the shape {shape}.")
    if shape[0] > max_rows:
        raise ValueError(f"{name} may have at most {max_rows:,} rows, got {shape[0]:,}.")


def _parse_points(points: Any, metric: int) -> Floats:
    if sparse.issparse(points):
        raise TypeError("points is a sparse matrix. If it holds distances, pass it as distances=.")
    _check_shape("points", points, "(n, d)", MAX_CITIES)
    table = np.array(convert_to_floats("points", points), order="C")
    for city in np.flatnonzero(~(np.abs(table) < MAX_COORDINATE).all(axis=1))[:1]:
        raise ValueError(
            f"Point {city} is {table[city]}. Coordinates must be below {MAX_COORDINATE:g}."
        )
    if metric in (GEO, GREAT_CIRCLE) and table.shape[1] != 2:
        raise ValueError(
            f"Points on a globe are (latitude, longitude), got the shape {table.shape}."
        )
    if metric == GREAT_CIRCLE and np.abs(table[:, 0]).max() > 90:
        raise ValueError("A latitude is beyond ±90°. Give each point as (latitude, longitude).")
    return table


def _parse_distances(distances: Any) -> Floats:
    _check_shape("distances", distances, "(n, n)", MAX_MATRIX)
    size, width = np.shape(distances)
    if size != width:
        raise ValueError(f"distances must be square, got the shape {(size, width)}.")
    if sparse.issparse(distances):
        require_memory(f"A matrix of {size:,} cities", 8 * size**2, "Pass points instead.")
        entries, table = sparse.coo_array(distances, copy=True), np.full((size, size), math.inf)
        entries.data = convert_to_floats("distances", entries.data)
        entries.sum_duplicates()
        table[entries.coords] = entries.data
    else:
        table = np.array(convert_to_floats("distances", distances), order="C")
    np.fill_diagonal(table, 0)
    table = _mirror_triangle(table)
    for origin, destination in np.argwhere(~(table > -math.inf))[:1]:
        raise ValueError(
            f"The distance from city {origin} to city {destination} is "
            f"{table[origin, destination]}. For a missing road, give inf."
        )
    return table


def _mirror_triangle(table: Floats) -> Floats:
    """`table`, made symmetric if one of its triangles is all zero, or all NaN and inf.

    A complete triangle counts in any order of the cities, such as that of a sorted `DataFrame`.
    """
    for matrix in (table, table.T):
        corner = matrix[-1, 0]
        if corner == 0 or not math.isfinite(corner):
            is_lower = np.tri(len(table), k=-1, dtype=bool)
            lower, upper = matrix[is_lower], matrix.T[is_lower]
            is_blank = not lower.any() or not (lower < math.inf).any()
            if is_blank and (np.isfinite(upper) & (upper != 0)).any():
                return np.ascontiguousarray(np.where(is_lower, matrix.T, matrix))
    if len(table) > 1 and table[0, 1] != table[1, 0]:
        is_given = (table < math.inf) & (table != 0)
        is_ranked = np.unique(is_given.sum(axis=1)).size == len(table)
        if is_ranked and not (is_given & is_given.T).any():
            return np.where(is_given.T, table.T, table)
    return table
