"""The header of a list: where it is, and what its names say about each column."""

import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from anneal.files.request import ReadRequest
from anneal.files.sheet import SAMPLE, Row, Sheet, canonical, filled, is_number, keyword
from anneal.files.source import FileError, shown
from anneal.tours.columns import find_globe_columns, find_planar_columns, split_tokens

ENDS = (
    ("from", "to"),
    ("source", "target"),
    ("origin", "destination"),
    ("row", "column"),
    ("row", "col"),
    ("node1", "node2"),
    ("var1", "var2"),
    ("i", "j"),
    ("u", "v"),
)
WEIGHTS = ("weight", "value", "coefficient", "coupling", "bias", "cost", "distance", "w", "q", "j")
WEIGHT_TOKENS = frozenset(
    {word + ending for word in WEIGHTS if len(word) > 1 for ending in ("", "s")}
    | {"dist", "km", "miles", "length", "strength"}
)
"""Words that make a column the weights wherever they stand in its name."""
NAMES = ("name", "city", "label", "place", "id")
ROW_NUMBERS = ("", "id", "index", "no", "nr", "edge", "edgeid", "unnamed0")


class ListLayout(NamedTuple):
    """A sheet that holds a list, its header (blank if it has none), and its first row of data."""

    sheet: Sheet
    header: Row
    start: int

    def select_columns(self, selection: Sequence[str | int]) -> list[int]:
        """The positions of the columns that the user has given by name or by position."""
        names, columns = list(map(canonical, self.header)), []
        for given in selection:
            text = canonical(str(given).strip())
            if isinstance(given, str) and text and names.count(text) == 1:
                columns.append(names.index(text))
            elif text.isdecimal() and int(text) < len(names):
                columns.append(int(text))
            else:
                raise self.build_column_error(f"there is no single column {given!r}")
        if len(set(columns)) < len(columns):
            raise self.build_column_error("a column is selected twice")
        return columns

    def build_column_error(self, cause: str, example: str = "") -> FileError:
        """An error that lists the columns."""
        listed = ", ".join(
            shown(cell) if cell else str(index) for index, cell in enumerate(self.header[:SAMPLE])
        )
        remedy = (
            f"Select them with columns=, in the order {example}."
            if example
            else "Correct columns=."
        )
        return self.sheet.error(
            f"{cause}. The columns are {listed}. {remedy}", max(self.start - 1, 0)
        )

    def get_names(self, columns: Sequence[int]) -> list[str]:
        """The name of each of `columns`, or else its position."""
        return [self.header[column] or str(column) for column in columns]

    def is_numeric(self, column: int) -> bool:
        """Whether the first rows of `column` hold numbers and no text."""
        cells = filled(
            tuple(row[column] for row in self.sheet.rows[self.start : self.start + SAMPLE])
        )
        return bool(cells) and all(map(is_number, cells))


def find_columns(header: Sequence[str], groups: Iterable[Sequence[str]]) -> list[int]:
    """The columns of the first group of words that are all in `header`."""
    words = list(map(keyword, header))
    return next(([*map(words.index, group)] for group in groups if set(group) <= set(words)), [])


def find_weight_columns(header: Sequence[str]) -> list[int]:
    """The columns whose name says that they are weights. One named ``weight`` hides all others."""
    exact = [column for column, cell in enumerate(header) if keyword(cell) in WEIGHTS]
    partial = [
        column
        for column, cell in enumerate(header)
        if WEIGHT_TOKENS.intersection(split_tokens(cell))
    ]
    return find_columns(header, [("weight",)]) or exact or partial


def find_axis_columns(header: Sequence[str]) -> list[int]:
    """The columns whose names say that they are coordinates."""
    return find_planar_columns(header) or find_globe_columns(header)


def is_known_header(row: Row) -> bool:
    """Whether `row` names the ends of edges, or coordinates."""
    return not any(map(is_number, row)) and bool(find_columns(row, ENDS) or find_axis_columns(row))


def find_header(sheet: Sheet, kind: str) -> int | None:
    """The row that names the columns in words that we know."""
    for top, row in enumerate(sheet.rows[:SAMPLE]):
        is_wide = len(filled(row)) >= 3
        if any(map(is_number, row)):
            if is_wide or (all(map(is_number, filled(row))) and len(filled(row)) > 1):
                break
        elif find_columns(row, ENDS) or (
            find_axis_columns(row) if kind == "tour" else is_wide and find_weight_columns(row)
        ):
            return top
    return None


def find_layout(sheet: Sheet, request: ReadRequest) -> ListLayout:
    """Separate titles, the header and the data."""
    top = None if request.header is False else _find_selected_header(sheet, request)
    if top is None:
        top, start = _find_unknown_header(sheet, request)
    if top is None:
        sheet = sheet.below(0, used_from=start)
        return ListLayout(sheet, ("",) * len(sheet.rows[0]), start)
    sheet = sheet.below(top)
    header, *rows = sheet.rows[:3]
    if not rows:
        raise sheet.error("there are no rows below the header.", 0)
    sheet.check_strays(max(column for column, cell in enumerate(header, 1) if cell))
    if _is_default_header(header):  # it names nothing, and a blank first cell is above an index
        if not header[0]:
            sheet = sheet._replace(rows=[row[1:] for row in sheet.rows])
        sheet = sheet._replace(lines=sheet.lines[1:], rows=sheet.rows[1:])
        return ListLayout(sheet, ("",) * len(sheet.rows[0]), 0)
    has_units = len(rows) == 2 and any(map(is_number, rows[1])) and not any(map(is_number, rows[0]))
    return ListLayout(sheet, header, 1 + (has_units and not rows[0][0] and len(header) > 2))


def _find_selected_header(sheet: Sheet, request: ReadRequest) -> int | None:
    """The row with the names that the user has selected, or else with known ones."""
    names = {canonical(name.strip()) for name in request.columns or () if isinstance(name, str)}
    if names and not all(map(str.isdecimal, names)):
        overlaps = [len(names.intersection(map(canonical, row))) for row in sheet.rows[:SAMPLE]]
        if max(overlaps):
            return overlaps.index(max(overlaps))
    return find_header(sheet, request.kind)


def _find_unknown_header(sheet: Sheet, request: ReadRequest) -> tuple[int | None, int]:
    """The row of a header in other words, if there is one; and the first row that may be data."""
    sample = sheet.rows[:SAMPLE]
    width = min(statistics.median_high(len(filled(row)) for row in sample), 3)
    has_only_words = width == 2 and not all(map(is_number, filled(sample[-1])))
    full = (i for i, row in enumerate(sample) if len(filled(row)) >= width)
    start = next((i for i in full if has_only_words or any(map(is_number, sample[i]))), 0)
    while start and sheet.lines[start] - sheet.lines[start - 1] == 1:
        if len(filled(sample[start - 1])) < 2 or not any(map(is_number, sample[start - 1])):
            break
        start -= 1  # not a title, but a row with a cell missing
    if request.header is False:
        return None, start
    # A header has a name above every number, where a title has not. An index needs none.
    numeric = [column for column, cell in enumerate(sample[start]) if column and is_number(cell)]
    for top in reversed(range(start)):
        width = len(filled(sample[top]))
        is_adjacent = sheet.lines[start] - sheet.lines[top] == 1
        is_prose = sheet.separator == " " and not (
            is_adjacent and width <= len(filled(sample[start]))
        )
        if numeric and width > 1 and not is_prose and all(sample[top][c] for c in numeric):
            return top, start
    if request.header is None and sheet.separator != " " and _is_default_header(sample[start]):
        raise sheet.error(
            f"{shown(', '.join(sample[start]))} may be pandas' default header or a row of data. "
            "Give header=True or header=False.",
            start,
        )
    return start if request.header else None, start


def _is_default_header(row: Row) -> bool:
    cells = filled(row)
    return len(cells) > 1 and cells == [str(column) for column in range(len(cells))]
