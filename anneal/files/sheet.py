"""A CSV file as a spreadsheet saves it: its separator, its decimal mark and its names."""

import collections
import contextlib
import csv
import functools
import itertools
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from anneal.core.protocols import Floats, Ints
from anneal.files.source import FileError, Lines, shown

SEPARATORS = "\t;,|"  # a tab or a semicolon between cells leaves commas free for decimals
SAMPLE = 100  # lines that the separator is chosen from, and that headings may take up
HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel's first line
NOTE = re.compile(r"\s*(#(\s.*|[^\t;,|]*)|```\w*\s*)")
QUOTED = re.compile(r'"[^"\n]*"')
# A whole number as programs write it: 3, 3.0 or 3.0e+00. As 003 it is a name.
WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.0+)?|-?[0-9]\.[0-9]+[eE]\+0[0-9]")
TOTALS = ("total", "totals", "grandtotal")
NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?")
PLAIN = str.maketrans("", "", "0123456789+-.eE")
GAPS = str.maketrans("", "", " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
# For each decimal mark, how numbers are written with it, and how to rewrite them for `float`.
NOTATIONS = {
    mark: (
        re.compile(
            rf"[-+]?(?=\{mark}?\d)(\d*|[1-9]\d?\d?([{group}'\s]\d{{3}})+)(\{mark}\d*)?"
            r"([eE][-+]?\d+)?"
        ),
        GAPS | str.maketrans(mark, ".", group),
    )
    for mark, group in (".,", ",.")
}


type Row = tuple[str, ...]  # unlike lists, tuples cost the garbage collector nothing


class Sheet(NamedTuple):
    """The rows of a file that hold anything, all equally wide, and the lines that they are on."""

    source: Lines
    separator: str
    lines: list[int]
    rows: list[Row]
    short: set[int]
    """The lines that had to be filled up with empty cells."""

    @classmethod
    def parse(cls, source: Lines, is_header: Callable[[Row], bool]) -> Sheet:
        """Split lines into cells, and drop comments, empty rows and empty columns.

        `is_header` recognizes a row of known column names, which may be written as a comment.
        """
        text, comments = _remove_comments(source.text)
        if hint := HINT.fullmatch(text[0]):
            text[0] = ""
        separator = hint[1] if hint and hint[1] in SEPARATORS else _separator(text, is_header)
        lines, rows = _records(source, text, separator)
        for line, comment in comments.items() if rows else ():
            cells = _split_line(comment.lstrip().removeprefix("#").strip(" "), separator)
            if len(filled(cells)) != len(filled(rows[-1])):
                continue
            if line < lines[0] and is_header(cells) and not any(map(is_header, rows[:SAMPLE])):
                lines, rows = [line, *lines], [cells, *rows]
            elif _is_data_row(cells, rows):
                raise source.error(
                    "this line starts with #, but is a complete row. If it is data, put its first "
                    "cell in double quotes; if not, delete it.",
                    line,
                )
        if not rows:
            raise source.error("the file holds no table.")
        widths = list(map(len, rows))
        if (width := max(widths)) * len(rows) > 4 * sum(widths) + SAMPLE**2:
            cause = f"this row has {width:,} cells, far more than the others."
            raise source.error(cause, lines[widths.index(width)])
        short = set(itertools.compress(lines, map(width.__gt__, widths)))
        rows = [row + ("",) * (width - len(row)) for row in rows] if short else rows
        return cls(source, separator, lines, rows, short).below(0)

    def below(self, start: int, used_from: int = 0) -> Sheet:
        """The rows from `start` on, less the columns that are empty from there or `used_from`."""
        rows, judged = self.rows[start:], self.rows[max(start, used_from) :]
        used = [any(row[column] for row in judged) for column in range(len(rows[0]))]
        if not all(used):
            rows = [tuple(itertools.compress(row, used)) for row in rows]
        return self._replace(lines=self.lines[start:], rows=rows)

    def error(self, cause: str, row: int) -> FileError:
        """The error to raise for `cause` in `row`."""
        return self.source.error(cause, self.lines[row])

    def check_strays(self, named: int) -> None:
        """Refuse a number beyond the first `named` columns, as a bare decimal comma leaves one."""
        for index, row in enumerate(self.rows if named < len(self.rows[0]) else ()):
            if any(map(is_number, row[named:])):
                raise self.error("this row has more cells than the header has names.", index)

    def numbers(self, start: int, columns: Sequence[int], *, blanks: bool = False) -> Floats:
        """The numbers in `columns` from the row `start` on; with `blanks`, an empty cell is NaN."""
        cells = self._cells(start, columns)
        usual, other = ",." if self.separator == ";" else ".,"
        if usual == "." and not "".join(cells).translate(PLAIN):  # nothing is left to interpret
            with contextlib.suppress(ValueError):
                if np.isfinite(values := np.array(cells, dtype=float)).all():
                    return values.reshape(-1, len(columns))

        def refuse(cell: str, cause: str) -> FileError:
            return self.error(cause, start + cells.index(cell) // len(columns))

        spellings = [cell for cell in dict.fromkeys(cells) if cell or not blanks]
        odd = [cell for cell in spellings if other in cell]
        readings = [_read(spellings, mark) for mark in (usual + other if odd else usual)]
        complete = [reading for reading in readings if len(reading) == len(spellings)]
        if not complete:
            cell = spellings[max(map(len, readings))]
            mixed = " Write all numbers with the same decimal mark." * is_number(cell) * bool(odd)
            got = shown(cell) if cell else "an empty cell"
            raise refuse(cell, f"expected a finite number, got {got}.{mixed}")
        if len(complete) == 2:
            raise refuse(
                odd[0],
                f"the '{other}' in {shown(odd[0])} may mark decimals or thousands. Save the "
                "numbers without a thousands separator, or with another number of decimals.",
            )
        known = dict(zip(spellings, complete[0], strict=True)) | {"": math.nan}
        return np.fromiter(map(known.__getitem__, cells), float).reshape(-1, len(columns))

    def names(self, start: int, columns: Sequence[int]) -> tuple[list[Hashable], Ints]:
        """Each spelling in `columns` from the row `start` on as a name, and each cell's spelling.

        If all are whole numbers, the names are ints. Two spellings may give the same name.
        """
        spellings: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        cells = self._cells(start, columns)
        flat_codes = np.fromiter(map(spellings.__getitem__, cells), np.int64, len(cells))
        codes = flat_codes.reshape(-1, len(columns))
        if all(WHOLE.fullmatch(name) and float(name).is_integer() for name in spellings):
            return [int(float(name)) for name in spellings], codes
        names = [unicodedata.normalize("NFC", name) for name in spellings]
        seen: dict[str, str] = {}
        for code, name in enumerate(names):
            if (twin := seen.setdefault(canonical(name), name)) != name or not name:
                cause = f"{shown(name)} looks like {shown(twin)}. Spell them alike, or rename one."
                row = start + int(np.argmax(codes == code)) // len(columns)
                raise self.error(cause if name else "a name is missing.", row)
        return list(names), codes

    def labels(self, start: int, columns: Sequence[int]) -> list[Hashable]:
        """The name in each of these cells, if none is repeated or heads a row of sums."""
        names, codes = self.names(start, columns)
        labels: dict[Hashable, None] = {}
        for index, code in enumerate(codes.ravel().tolist()):
            if names[code] in labels:
                cause = f"the name {shown(str(names[code]))} appears twice."
                raise self.error(cause, start + index // len(columns))
            labels[names[code]] = None
        if keyword(str(names[-1])) in TOTALS:
            raise self.error(f"{names[-1]!r} holds sums, not data. Delete it.", -1)
        return list(labels)

    def _cells(self, start: int, columns: Sequence[int]) -> list[str]:
        picked = map(operator.itemgetter(*columns), self.rows[start:])
        return list(itertools.chain.from_iterable(picked) if len(columns) > 1 else picked)


def filled(row: Row) -> list[str]:
    """The cells that are not empty."""
    return list(filter(None, row))


def canonical(name: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def is_number(cell: str) -> bool:
    """Whether `cell` looks like a number in any notation."""
    return NUMERIC.fullmatch(cell) is not None


def keyword(cell: str) -> str:
    """The name of a column, without letter case, punctuation or a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", cell.casefold())


def _records(source: Lines, text: list[str], separator: str) -> tuple[list[int], list[Row]]:
    """The line on which each row that holds anything starts, and its cells."""
    # Only a quoted cell can hold a line end, and adding them takes time.
    ended = [f"{line}\n" for line in text] if any('"' in line for line in text) else text
    read = functools.partial(csv.reader, [*ended, ""], delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    with contextlib.suppress(csv.Error):  # a cell past the module's limit on length
        rows.extend(map(tuple, map(map, itertools.repeat(str.strip), read())))
    starts: Sequence[int] = range(1, len(rows) + 1)
    if len(rows) <= len(text):  # a cell spans several lines
        reader = read()
        starts = [1, *(reader.line_num + 1 for _ in itertools.islice(reader, len(rows)))]
        if len(text) + 1 not in starts[-2:]:  # where the added line would start a row
            line = max(start for start in starts[-2:] if start <= len(text))
            raise source.error("a cell does not end. Is a quote left open?", line)
    used = list(map(any, rows))
    return list(itertools.compress(starts, used)), list(itertools.compress(rows, used))


def _remove_comments(text: list[str]) -> tuple[list[str], dict[int, str]]:
    """`text` with its comments blanked, and those comments by line number."""
    kept, comments, checked, is_quoted = text.copy(), {}, 0, False
    for index in [index for index, line in enumerate(text) if "#" in line or "`" in line]:
        is_quoted ^= bool(sum(line.count('"') for line in kept[checked:index]) % 2)
        checked = index
        if NOTE.fullmatch(text[index]) and not is_quoted:
            kept[index], comments[index + 1] = "", text[index]
    return kept, comments


def _split_line(line: str, separator: str) -> Row:
    with contextlib.suppress(csv.Error):
        return tuple(
            map(str.strip, next(csv.reader([line], delimiter=separator, skipinitialspace=True), ()))
        )
    return ()


def _is_data_row(cells: Row, rows: list[Row]) -> bool:
    """Whether `cells` has numbers where the last of `rows` has; with none, a known name."""
    numeric = [column for column, cell in enumerate(rows[-1]) if is_number(cell)]
    if numeric:
        values = [column for column in numeric if column] or numeric  # a name may start with #
        return all(column < len(cells) and is_number(cells[column]) for column in values)
    return not set(filled(cells)).isdisjoint(itertools.chain(*rows[1:SAMPLE]))


def _separator(text: list[str], is_header: Callable[[Row], bool]) -> str:
    """The separator of a known header, or of every line alike; else the first that splits most."""
    sample = QUOTED.sub("", "\n".join(itertools.islice(filter(None, text), SAMPLE))).split("\n")
    counts = {mark: [line.count(mark) for line in sample] for mark in SEPARATORS}
    splits = {mark: len(sample) - each.count(0) for mark, each in counts.items()}
    candidates = [mark for mark, count in splits.items() if 2 * count > max(splits.values())]
    for mark in candidates if len(candidates) > 1 else ():
        first = next(line for line in text if mark in line)
        if is_header(_split_line(first, mark)) or (counts[mark][0] and len(set(counts[mark])) == 1):
            return mark
    return candidates[0] if candidates else " "


def _read(cells: list[str], mark: str) -> list[float]:
    """The values of `cells` with this decimal mark, up to the first that has none."""
    pattern, plain = NOTATIONS[mark]
    values = []
    for cell in cells:
        try:
            value = float(cell.translate(plain)) if pattern.fullmatch(cell) else math.nan
        except ValueError:
            break
        if not math.isfinite(value):
            break
        values.append(value)
    return values
