"""Recognizing coordinates by the names of a table's columns."""

import re
from collections.abc import Sequence

PLANAR_AXES = ("x", "y", "z")
AXIS_SUFFIXES = ("", "coord", "coordinate", "pos", "position")
GLOBE_TOKENS = (re.compile(r"lat|latitud.*"), re.compile(r"lon|lng|long|longitud.*"))


def split_tokens(name: str) -> list[str]:
    """The words of a column name, in lower case and without a unit in brackets."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[(\[].*", "", name))
    return re.findall(r"[^\W_]+", words.casefold())


def find_globe_columns(header: Sequence[str]) -> list[int]:
    """The latitude and longitude columns, or none unless there is exactly one of each."""
    columns = []
    for pattern in GLOBE_TOKENS:
        tokens = dict(enumerate(map(split_tokens, header)))
        matches = [index for index, words in tokens.items() if any(map(pattern.fullmatch, words))]
        exact = [index for index in matches if len(tokens[index]) == 1]
        if len(candidates := exact or matches) == 1:
            columns += candidates
    return columns if len(set(columns)) == 2 else []


def find_planar_columns(header: Sequence[str]) -> list[int]:
    """The x and y columns and any z column, or none."""
    names = ["".join(split_tokens(name)) for name in header]
    for suffix in AXIS_SUFFIXES:
        for axes in (
            [axis + suffix for axis in PLANAR_AXES],
            [suffix + axis for axis in PLANAR_AXES],
        ):
            if set(axes[:2]) <= set(names):
                return [names.index(axis) for axis in axes if axis in names]
    return []
