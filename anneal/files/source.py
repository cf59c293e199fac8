"""A text file as numbered lines: the numbers in them, and errors that point at them."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from anneal.core.protocols import Bools, Floats, Ints

MAX_BYTES = 2**29  # reading takes about ten times a file's size in memory
MAX_SIZE = 10_000_000  # variables or cities; a header that claims more is refused unread
PREAMBLE = 200  # lines of comments and titles that may come before the numbers
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
SHAPE = dict.fromkeys(range(128), "?") | str.maketrans("0123456789 \t-", "0000000000   ")


class FileError(ValueError):
    """A file that cannot be read. The message names the file, the line and the cause."""


class Lines(NamedTuple):
    """Consecutive lines of a file, the first of which has the number `first`."""

    path: Path
    text: list[str]
    first: int = 1

    @classmethod
    def read(cls, path: str | os.PathLike[str], encoding: str | None = None) -> Lines:
        """All lines of a text file, whatever its line ends. The default `encoding` is UTF-8."""
        whole = cls(Path(path).expanduser(), [])
        if whole.path.stat().st_size > MAX_BYTES:
            raise whole.error(f"the file is larger than the limit of {MAX_BYTES >> 20} MiB.")
        try:
            text = whole.path.read_text(encoding or "utf-8").removeprefix("\N{BYTE ORDER MARK}")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise whole.error(
                f'this is not {encoding or "UTF-8"} text. Unpack it, save it as "CSV UTF-8", or '
                'name its encoding, as in encoding="cp1252" or encoding="utf-16".',
                line,
            ) from None
        except LookupError:
            raise ValueError(f"encoding must name a text encoding, got {encoding!r}.") from None
        if not text or text.isspace():
            raise whole.error("the file is empty.")
        return cls(whole.path, text.replace("\N{MINUS SIGN}", "-").split("\n"))

    def error(self, cause: str, line: int | None = None) -> FileError:
        """The error to raise for `cause`, at a line of the file or for all of it."""
        return FileError(f"{self.path}{f', line {line}' if line else ''}: {cause}")

    def between(self, after: int, before: int | None = None) -> Lines:
        """The lines whose numbers lie strictly between these two."""
        stop = None if before is None else before - self.first
        return Lines(self.path, self.text[after + 1 - self.first : stop], after + 1)

    def without_comments(self, marks: str) -> Lines:
        """With every line blanked that starts with one of `marks`. A # always starts a comment."""
        starts, whole = tuple(marks), "".join(self.text)
        if not any(mark in whole for mark in marks):
            return self._replace(text=self.text.copy())
        return self._replace(text=["" if t.lstrip().startswith(starts) else t for t in self.text])

    def filled(self) -> Iterator[tuple[int, list[str]]]:
        """The number and the words of each line that holds any."""
        for line, text in enumerate(self.text, self.first):
            if words := text.partition("#")[0].split():
                yield line, words

    def line_of(self, row: int) -> int:
        """The number of the line that holds `row` of a table."""
        return next(itertools.islice(self.filled(), row, None))[0]

    def last_line(self) -> int:
        """The number of the last line that holds anything."""
        return max((line for line, _ in self.filled()), default=self.first - 1)

    def check(self, bad: Bools, cause: Callable[[int], str]) -> None:
        """Raise for the first row of a table that is `bad`."""
        if bad.any():
            row = int(bad.argmax())
            raise self.error(cause(row), self.line_of(row))

    def table(self, *columns: str) -> Floats:
        """A row of finite numbers from each line. Errors show the `columns`."""

        def parse(text: list[str]) -> Floats:
            # The added row fixes the width, and spares NumPy's warning about empty input.
            rows = ["0 " * len(columns), *text]
            return np.loadtxt(rows, _number_type(text), ndmin=2)[1:].astype(float, copy=False)

        return self._parsed(parse, f"the {len(columns)} numbers `{' '.join(columns)}`")

    def numbers(self) -> Floats:
        """All numbers in turn, however they are spread over the lines."""

        def parse(text: list[str]) -> Floats:
            words = (word for line in text for word in line.partition("#")[0].split())
            return np.fromiter(words, float)

        return self._parsed(parse, "only numbers")

    def indices(self, values: Floats, lowest: int, highest: int) -> Ints:
        """Columns of a table that number things from `lowest` to `highest`, counted from zero."""
        whole = np.clip(values, lowest, max(lowest, highest)).astype(np.int64)
        if (bad := (whole != values) | (highest < lowest)).any():
            got = values[bad][0]
            cause = f"expected a whole number from {lowest} to {highest}, got {got:.15g}."
            self.check(bad.any(axis=1), lambda _: cause)
        return whole - lowest

    def size(self, word: str, line: int, limit: int = MAX_SIZE) -> int:
        """A size that the header on `line` states."""
        if not (NUMBER.fullmatch(word) and float(word) >= 0 and float(word).is_integer()):
            raise self.error(f"expected a count in the header, got {shown(word)}.", line)
        if float(word) > limit:
            raise self.error(f"the header claims {word[:30]}, above the limit of {limit:,}.", line)
        return int(float(word))

    def expect(self, found: int, claimed: int, things: str, line: int) -> None:
        """Raise unless these lines hold as many `things` as the header on `line` says."""
        if found != claimed:
            cut = f" It is cut short at line {self.last_line()}." if found < claimed else ""
            raise self.error(
                f"the header says {claimed:,} {things}, but the file has {found:,}.{cut}", line
            )

    def _parsed(self, parse: Callable[[list[str]], Floats], expected: str) -> Floats:
        def attempt(text: list[str]) -> Floats | None:
            try:
                values = parse(text)
            except ValueError:
                return None
            return values if np.isfinite(values).all() else None

        if (values := attempt(self.text)) is not None:
            return values
        low, high = 0, len(self.text)
        while high - low > 1:  # halving finds the first bad line with the very same parser
            middle = (low + high) // 2
            low, high = (low, middle) if attempt(self.text[low:middle]) is None else (middle, high)
        raise self.error(f"expected {expected}, got {shown(self.text[low])}.", self.first + low)


def _number_type(text: list[str]) -> type:
    """Integers, which NumPy parses twice as fast, if the text surely holds nothing else."""
    shape = " ".join(text).translate(SHAPE)
    return float if "?" in shape or not shape.isascii() or "0" * 18 in shape else np.int64


def shown(text: str) -> str:
    """A piece of the user's text, quoted and short enough for a message."""
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")
