"""A spreadsheet with an edge, or a point, on each row."""

import itertools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from anneal.core.protocols import Floats, Ints
from anneal.files.headers import (
    ENDS,
    NAMES,
    ROW_NUMBERS,
    ListLayout,
    find_axis_columns,
    find_columns,
    find_layout,
    find_weight_columns,
)
from anneal.files.request import ReadRequest
from anneal.files.sheet import Sheet, filled, is_number, keyword
from anneal.files.source import shown
from anneal.tours.columns import find_globe_columns

EDGE_ORDER = "from, to and optionally the weight"
POINT_ORDER = 'name (optional), x, y, z (optional); or name, lat, lon with metric="great_circle"'
GLOBE_METRICS = ("great_circle", "geo")
ADVICE = "Head the columns `from, to, weight`."


class EdgeList(NamedTuple):
    """Weighted pairs of indices into `labels`."""

    pairs: Ints
    weights: Floats
    labels: list[Hashable]


class Points(NamedTuple):
    """Coordinates, any names, and the metric."""

    coordinates: Floats
    labels: list[Hashable] | None
    metric: str


def lists_edges(sheet: Sheet, request: ReadRequest) -> bool:
    """Whether the sheet of a tour lists distances between places, rather than places."""
    layout = find_layout(sheet, request)
    if request.columns is None:
        return bool(find_columns(layout.header, ENDS)) and not find_axis_columns(layout.header)
    columns = layout.select_columns(request.columns)
    has_ends = bool(find_columns(layout.get_names(columns[:2]), ENDS))
    return len(columns) == 3 and (has_ends or not layout.is_numeric(columns[1]))


def read_edges(sheet: Sheet, request: ReadRequest) -> EdgeList:
    """Two names and a weight on each row. Without a column of weights, each is 1."""
    layout = find_layout(sheet, request)
    sheet, header, start = layout
    columns = (
        layout.select_columns(request.columns) if request.columns else _find_edge_columns(layout)
    )
    if len(columns) not in ((3,) if request.kind == "tour" else (2, 3)):
        raise layout.build_column_error("an edge has two ends and a weight", EDGE_ORDER)
    ends, weight = columns[:2], columns[2:]
    names, codes = sheet.names(start, ends)
    labels: list[Hashable] = sorted(set(names))  # type: ignore[type-var]
    if not (request.columns or find_columns(header, ENDS) or find_weight_columns(header)):
        _check_headings(sheet, start, ends, names)
        if not (weight or any(header) or request.header is not None):
            _check_unweighted(sheet, start)
    index = dict(zip(labels, itertools.count()))
    pairs = np.fromiter(map(index.__getitem__, names), np.int64)[codes]
    weights = sheet.numbers(start, weight)[:, 0] if weight else np.ones(len(pairs))
    request.used_columns.extend(layout.get_names(columns))
    return EdgeList(pairs, weights, labels)


def _find_edge_columns(layout: ListLayout) -> list[int]:
    sheet, header, start = layout
    if not any(header):
        if len(header) not in (2, 3):
            raise _misfit(sheet, start, "edges under the header `from, to, weight`")
        return list(range(len(header)))
    ends = find_columns(header, ENDS)
    weights = find_weight_columns(
        ["" if column in ends else cell for column, cell in enumerate(header)]
    )
    rest = [column for column in range(len(header)) if column not in ends + weights]
    unknown = [column for column in rest if keyword(header[column]) not in ROW_NUMBERS]
    if not ends:
        ends = (
            rest if len(rest) == 2 else unknown[:2] if len(unknown) == 2 or weights == [2] else []
        )
    if len(ends) != 2:
        _check_headings(
            sheet,
            start,
            [0, 1],
            [cell for row in sheet.rows[start:] for cell in row[:2] if not is_number(cell)] or [""],
        )
        raise layout.build_column_error(
            "the header does not say which columns hold the edges", EDGE_ORDER
        )
    # A column of numbers under another name may be the weights.
    candidates = weights or [c for c in unknown if c not in ends and layout.is_numeric(c)]
    if len(candidates) > len(weights[:1]):
        raise layout.build_column_error(
            "the header does not say which column holds the weights", EDGE_ORDER
        )
    return ends + weights


def read_points(sheet: Sheet, request: ReadRequest) -> Points:
    """Coordinates on each row, and a name if there is a column to spare."""
    layout = find_layout(sheet, request)
    sheet, header, start = layout
    wants_globe = str(request.metric).lower() in GLOBE_METRICS
    if request.columns:
        name, axes = _split_selection(layout, layout.select_columns(request.columns), wants_globe)
    else:
        axes = (wants_globe and find_globe_columns(header)) or _find_point_columns(layout)
        spare = [column for column in range(len(header)) if column not in axes]
        named = [column for column in spare if header[column] and not layout.is_numeric(column)]
        name = find_columns(header, zip(NAMES)) or (named or spare)[:1]
    if globe := find_globe_columns(layout.get_names(axes)):
        axes = [axes[index] for index in globe]
    metric = request.metric or ("great_circle" if globe else "euclidean")
    coordinates = sheet.numbers(start, axes)
    for row in np.flatnonzero((metric == "great_circle") & (np.abs(coordinates[:, 0]) > 90))[:1]:
        raise sheet.error("a latitude must lie between -90 and 90.", start + row)
    request.used_columns.extend(layout.get_names(name + axes))
    return Points(coordinates, sheet.labels(start, name) if name else None, metric)


def _split_selection(
    layout: ListLayout, columns: list[int], is_globe: bool
) -> tuple[list[int], list[int]]:
    """The selected columns as that of the names, if any, and those of the coordinates."""
    if not 2 <= len(columns) <= 4:
        raise layout.build_column_error("a point has two or three coordinates", POINT_ORDER)
    names = layout.get_names(columns)
    has_name = len(columns) == 4
    if len(columns) == 3 and len(find_axis_columns(names)) < 3:
        first = [row[columns[0]] for row in layout.sheet.rows[layout.start :]]
        is_named = is_globe or keyword(names[0]) in NAMES or bool(find_axis_columns(names[1:]))
        has_name = is_named or not layout.is_numeric(columns[0]) or _counts(first)
        if not has_name and all(map(str.isdecimal, first)) and len(set(first)) == len(first):
            raise layout.build_column_error(
                f"{shown(names[0])} may be names or coordinates; leave it out, or rename it",
                POINT_ORDER,
            )
    return columns[:has_name], columns[has_name:]


def _find_point_columns(layout: ListLayout) -> list[int]:
    sheet, header, start = layout
    if any(header):
        if not (axes := find_axis_columns(header)):
            raise layout.build_column_error(
                "the header does not say which columns are coordinates", POINT_ORDER
            )
        return axes
    if len(header) not in (2, 3):
        raise _misfit(sheet, start, "points under the header `name, x, y` or `name, lat, lon`")
    first = [row[0] for row in sheet.rows[start:]]
    if len(header) == 3 and all(map(is_number, first)) and not _counts(first):
        raise sheet.error(
            "the first column may be names or coordinates. Head the columns `name, x, y` or "
            "`x, y, z`.",
            start,
        )
    return [len(header) - 2, len(header) - 1]


def _check_headings(sheet: Sheet, start: int, ends: list[int], names: list[Hashable]) -> None:
    """Refuse a first edge that was taken for a header, and numbers that were taken for names."""
    if all(isinstance(name, str) and is_number(name) for name in names):
        raise sheet.error(f"the first two columns hold numbers, not names. {ADVICE}", start)
    for top, row in enumerate(sheet.rows[:start]):
        if len(filled(row)) > 1 and not {row[end] for end in ends}.isdisjoint(map(str, names)):
            raise sheet.error(f"this row names a variable, but is not an edge. {ADVICE}", top)


def _check_unweighted(sheet: Sheet, start: int) -> None:
    """Refuse two columns without a header that may be anything but pairs of names."""
    first, *later = sheet.rows[start:]
    if not later:
        return
    lone = set(first).isdisjoint(itertools.chain(*later))
    if lone and not all(map(is_number, first)):
        raise sheet.error(
            f"{shown(', '.join(first))} may be a header or an edge. Give header=True or False.",
            start,
        )
    if all(is_number(second) and not is_number(name) for name, second in later):
        raise sheet.error(f"each row has one name and a number, but needs two names. {ADVICE}", 0)


def _misfit(sheet: Sheet, start: int, expected: str) -> ValueError:
    return sheet.error(
        f"expected a square table with the same names on its rows and columns, or {expected}, "
        f"but found {len(sheet.rows) - start:,} rows of {len(sheet.rows[0]):,} columns. To "
        "read a list, select its columns with columns=.",
        0,
    )


def _counts(cells: list[str]) -> bool:
    """Whether `cells` number the rows, from 0 or from 1."""
    return any(cells == [str(row + base) for row in range(len(cells))] for base in (0, 1))
