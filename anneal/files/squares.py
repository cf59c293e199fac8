"""A spreadsheet with a row and a column for each variable."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from anneal.core.protocols import Floats
from anneal.files.headers import find_header
from anneal.files.sheet import SAMPLE, Row, Sheet, canonical, filled, is_number
from anneal.files.source import shown

DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}")


class Square(NamedTuple):
    """A square table. Empty cells are NaN."""

    values: Floats
    labels: list[Hashable] | None


def read_square(sheet: Sheet, kind: str, has_header: bool | None) -> Square | None:
    """The table, or None if the sheet is laid out as a list."""
    if len(sheet.rows) > 2 * len(sheet.rows[0]) + SAMPLE:
        return None
    sheet = _clear_diagonal_dashes(sheet)
    for top, row in enumerate(sheet.rows[: 0 if has_header is False else SAMPLE]):
        if (square := _with_row_names(sheet, top)) is not None:
            return square
        if len(filled(row)) >= 3 and any(map(is_number, row)):
            break
    return (
        None
        if find_header(sheet, kind) is not None
        else _without_row_names(sheet, kind, has_header)
    )


def _clear_diagonal_dashes(sheet: Sheet) -> Sheet:
    """Write 0 for the dashes that run up and to the left from the last cell of the table."""
    rows, column = list(sheet.rows), len(sheet.rows[0]) - 1
    for index in reversed(range(len(rows))):
        if column < 0 or rows[index][column] not in DASHES:
            break
        rows[index] = (*rows[index][:column], "0", *rows[index][column + 1 :])
        column -= 1
    # A whole diagonal reaches the first column of numbers.
    return sheet._replace(rows=rows) if column <= 0 < len(rows[0]) - column - 2 else sheet


def _with_row_names(sheet: Sheet, top: int) -> Square | None:
    """The table whose row `top` names the columns, if most of those names head rows too."""
    sheet = sheet.below(top)
    header, *rows = sheet.rows
    if header[0] and not header[-1] and rows and canonical(header[0]) == canonical(rows[0][0]):
        header = ("", *header[:-1])  # R leaves out the corner
    corner, *names = header
    columns = {canonical(name): index for index, name in enumerate(names, 1) if name}
    shared = columns.keys() & {canonical(row[0]) for row in rows}
    if 2 * len(shared) <= len(columns) or (corner and len(shared) < 2) or _is_data(header):
        return None

    labels = sheet.labels(1, [0])
    for index, row in enumerate(rows, 1):
        if canonical(row[0]) not in columns:
            raise sheet.error(f"the row {shown(row[0])} has no column of that name.", index)
    order = [columns[canonical(row[0])] for row in rows]
    sheet.check_strays(max(columns.values()) + 1)
    for column in sorted(set(range(1, len(header))) - set(order)):
        if any(is_number(row[column]) for row in rows):
            raise sheet.error(f"the column {shown(header[column])} has no row of its own.", 0)

    values = sheet.numbers(1, order, blanks=True)
    known = ~np.isnan(values)
    if np.triu(known, 1).any() or not known[-1, :-1].all():  # only a lower triangle may be ragged
        for index, row in enumerate(rows, 1):
            if sheet.lines[index] in sheet.short and not row[max(order)]:
                raise sheet.error(f"this row is cut short: it needs {len(rows):,} numbers.", index)
    return Square(values, labels)


def _is_data(header: Row) -> bool:
    """Whether this is the first row of a symmetric matrix, which repeats its first column."""
    names = filled(header[1:])
    numbering = all(map(str.isdecimal, names)) and names == sorted(names, key=float)
    return is_number(header[0]) or (all(map(is_number, names)) and not numbering)


def _without_row_names(sheet: Sheet, kind: str, has_header: bool | None) -> Square | None:
    """A square of numbers, below a row of names or not."""
    size = len(filled(sheet.rows[-1]))
    faults = size // 4  # cells that may be bad in the first row, for the error to point at them
    counts = (sum(map(is_number, row)) for row in sheet.rows[:SAMPLE])
    numeric = (top for top, count in enumerate(counts) if count >= size - faults)
    if (start := next(numeric, None)) is None:
        return None
    if has_header and not (start and len(filled(sheet.rows[start - 1])) == size):
        start += 1
    elif len(sheet.rows) - start == size + 1 and size > 2 and has_header is None:
        start += filled(sheet.rows[start]) == list(map(str, range(size)))  # as pandas numbers them
    if len(sheet.rows) - start != size:
        return None
    body = sheet.below(start)
    if len(body.rows[0]) != size:
        return None
    values = body.numbers(0, range(size))
    if size <= 3 and not _is_small_square(body, values, kind):
        return None
    names = filled(sheet.rows[start - 1]) if start else []
    if len(names) != size:
        return Square(values, None)
    header = sheet._replace(lines=[sheet.lines[start - 1]], rows=[tuple(names)])
    return Square(values, header.labels(0, range(size)))


def _is_small_square(body: Sheet, values: Floats, kind: str) -> bool:
    """Tell a table from a list of as many rows as it has columns, or refuse to guess."""
    if kind == "tour":
        return not values.diagonal().any()
    ends = values[:, :2]
    if len(values) == 1 or (ends < 0).any() or (ends % 1).any():
        return True
    upper, lower = np.triu(values, 1), np.tril(values, -1).T
    if kind != "qubo" and upper.any() and lower.any() and (upper != lower).any():
        return False
    raise body.error(
        "these rows may be a square table or a list of edges. Head a list `from, to, weight`, "
        "or name the rows and columns of a table. If this row is a header, give header=True.",
        0,
    )
