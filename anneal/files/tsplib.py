"""TSPLIB: instances (``.tsp``, ``.atsp``) and their solutions (``.tour``)."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from anneal.core.atomic_files import write_text
from anneal.core.protocols import Bools, Floats, Ints
from anneal.files.models import build_tour
from anneal.files.request import ReadRequest
from anneal.files.source import Lines, shown
from anneal.tours import Tour

METRICS = ("EUC_2D", "CEIL_2D", "ATT", "GEO")
# A triangle by columns is the other triangle by rows. Each is (upper by rows?, has a diagonal?).
TRIANGLES = {
    f"{side}{'_DIAG' * diagonal}_{order}": ((side == "UPPER") == (order == "ROW"), diagonal)
    for side in ("UPPER", "LOWER")
    for diagonal in (False, True)
    for order in ("ROW", "COL")
}
KEYWORD = re.compile(r"\s*(?:(\w+_SECTION|EOF)\b\s*:?|([a-z]\w*)\s*:)(.*)", re.IGNORECASE)
SECTIONS = ("NODE_COORD_SECTION", "EDGE_WEIGHT_SECTION", "DISPLAY_DATA_SECTION", "TOUR_SECTION")


class Document(NamedTuple):
    """The keywords of a file, each with its line and its value, and its sections of numbers."""

    lines: Lines
    keywords: dict[str, tuple[int, str]]
    sections: dict[str, Lines]

    @classmethod
    def parse(cls, lines: Lines) -> Document:
        """Split a file at its keywords. Text that is above the first is a title."""
        lines = lines.without_comments("%`")
        matches = enumerate(map(KEYWORD.match, lines.text), lines.first)
        marks = [(line, match) for line, match in matches if match]
        document = cls(lines, {}, {})
        for (line, match), (end, _) in zip(marks, [*marks[1:], (None, None)], strict=False):
            key, value = (match[1] or match[2]).upper(), match[3].strip()
            if key == "EOF":
                break
            if key in document.sections or (key == "DIMENSION" and key in document.keywords):
                raise lines.error(f"{key} appears twice.", line)
            if match[2]:
                document.keywords[key] = line, value
            elif key in SECTIONS:
                text = [value, *lines.between(line, end).text]
                document.sections[key] = Lines(lines.path, text, line)
            else:
                raise lines.error(f"{key} is not supported: only plain tours are.", line)
        return document

    def entry(self, key: str) -> tuple[int, str]:
        """The line of a keyword that must be there, and the first word of its value."""
        if key not in self.keywords:
            raise self.lines.error(f"the line `{key} : ...` is missing.")
        line, value = self.keywords[key]
        return line, "".join(value.upper().split()[:1])

    def choice(self, key: str, choices: Collection[str]) -> str:
        """The value of a keyword, which must be among `choices`."""
        line, value = self.entry(key)
        if value not in choices:
            cause = f"{key} must be one of {', '.join(choices)}, got {shown(value)}."
            raise self.lines.error(cause, line)
        return value

    def section(self, key: str) -> Lines:
        """A section that must be there."""
        if key not in self.sections:
            raise self.lines.error(f"the file ends without a {key}.", self.lines.last_line())
        return self.sections[key]

    def dimension(self) -> tuple[int, int]:
        """The number of cities, and the line that states it."""
        line, word = self.entry("DIMENSION")
        return self.lines.size(word, line), line

    def coordinates(self, key: str) -> Floats:
        """The points of a section, in the order of their numbers."""
        size, line = self.dimension()
        body = self.section(key)
        table = body.table("city", "x", "y")
        body.expect(len(table), size, "cities", line)
        base = 0 if size and table[:, 0].min() == 0 else 1
        cities = body.indices(table[:, :1], base, size - 1 + base)[:, 0]
        body.check(_repeats(cities), lambda row: f"city {cities[row] + base} appears twice.")
        return table[cities.argsort(), 1:]

    def distances(self) -> Floats:
        """The matrix of an ``EDGE_WEIGHT_SECTION``, whose row is the origin."""
        size, line = self.dimension()
        layout = self.choice("EDGE_WEIGHT_FORMAT", ["FULL_MATRIX", *TRIANGLES])
        body = self.section("EDGE_WEIGHT_SECTION")
        values = body.numbers()
        if layout == "FULL_MATRIX":
            body.expect(len(values), size**2, f"distances ({layout})", line)
            matrix = values.reshape(size, size)
        else:
            upper, diagonal = TRIANGLES[layout]
            count = size * (size - 1) // 2 + diagonal * size
            body.expect(len(values), count, f"distances ({layout})", line)
            triangle = np.tri(size, k=diagonal - 1, dtype=bool)
            matrix = np.zeros((size, size))
            matrix[triangle.T if upper else triangle] = values
            matrix = matrix + matrix.T
        np.fill_diagonal(matrix, 0.0)
        return matrix


def read_tsplib(lines: Lines, request: ReadRequest) -> Tour:
    """The instance in a ``.tsp`` or ``.atsp`` file. Its cities are labelled from 1."""
    document = Document.parse(lines)
    if "TYPE" in document.keywords:
        document.choice("TYPE", ("TSP", "ATSP"))
    metric = document.choice("EDGE_WEIGHT_TYPE", [*METRICS, "EXPLICIT"])
    labels = range(1, document.dimension()[0] + 1)
    if metric != "EXPLICIT":
        points = document.coordinates("NODE_COORD_SECTION")
        return Tour(points, metric=metric, labels=labels)
    display = "DISPLAY_DATA_SECTION"
    shown_at = document.coordinates(display) if display in document.sections else None
    return build_tour(lines, document.distances(), labels, shown_at)


def read_tour(path: str | os.PathLike[str]) -> Ints:
    """The first tour in a TSPLIB ``.tour`` file, as a permutation of 0..n−1."""
    document = Document.parse(Lines.read(path))
    body = document.section("TOUR_SECTION")
    numbers = body.numbers()
    cities = numbers[: np.argmax(np.append(numbers, -1) == -1)]
    if "DIMENSION" in document.keywords:
        size, line = document.dimension()
        body.expect(len(cities), size, "cities", line)
    base = 0 if 0 in cities else 1
    for city in np.setdiff1d(np.arange(len(cities)) + base, cities)[:1]:
        raise body.error(f"the tour leaves out city {city}.", body.first)
    return cities.astype(np.int64) - base


def write_tour(path: str | os.PathLike[str], order: ArrayLike, length: float) -> None:
    """Write a permutation of 0..n−1 as a TSPLIB ``.tour`` file."""
    cities = (np.asarray(order) + 1).tolist()
    head = [f"NAME : {Path(path).name}", f"COMMENT : Length {length:.15g}", "TYPE : TOUR"]
    lines = [*head, f"DIMENSION : {len(cities)}", "TOUR_SECTION", *cities, -1, "EOF"]
    write_text(path, "".join(f"{line}\n" for line in lines))


def _repeats(values: Ints) -> Bools:
    repeated = np.ones(len(values), bool)
    repeated[np.unique(values, return_index=True)[1]] = False
    return repeated
