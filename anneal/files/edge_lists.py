"""Lists of edges with no header, as SNAP distributes them and as networkx writes them."""

import ast
import functools
import itertools

from anneal.files.lists import read_edges
from anneal.files.models import from_edges
from anneal.files.request import ReadRequest
from anneal.files.sheet import Sheet
from anneal.files.source import PREAMBLE, Lines, shown
from anneal.files.triplets import size_line
from anneal.spins import SpinModel
from anneal.spins.edges import DEFAULT_WEIGHT

COMMENT_MARKS = "%`"


def is_edge_list(lines: Lines) -> bool:
    """Whether the first line, of two whole numbers, is an edge rather than a header ``n m``.

    It must contradict both numbers, so that neither a truncated file nor a wrong index passes.
    """
    if (header := size_line(lines)) is None:
        return False
    size, count = map(float, header[1])
    row_count, has_larger_index = 0, False
    for _, words in lines.between(header[0]).without_comments(COMMENT_MARKS).filled():
        if len(words) != 2 or not (words[0].isdecimal() and words[1].isdecimal()):
            return False
        row_count, has_larger_index = (
            row_count + 1,
            has_larger_index or max(map(float, words)) > size,
        )
    return has_larger_index and (row_count != count or size == 0)


def has_attribute_dicts(lines: Lines) -> bool:
    """Whether lines read ``a b {...}``, as those of `networkx.write_edgelist` do."""
    rows = (words for _, words in itertools.islice(lines.filled(), PREAMBLE))
    return any(
        len(words) > 2 and words[2].startswith("{") and words[-1].endswith("}") for words in rows
    )


def read_edge_list(lines: Lines, request: ReadRequest) -> SpinModel:
    """Two names on each line, and optionally a dict of attributes."""
    numbers, rows = [], list[tuple[str, ...]]()
    if not has_attribute_dicts(lines) and (first := size_line(lines)):  # skip any title
        lines = lines.between(first[0] - 1)
    for line, words in lines.without_comments(COMMENT_MARKS).filled():
        weight = _parse_weight(" ".join(words[2:])) if len(words) > 2 else "1"
        if len(words) < 2 or weight is None:
            raise lines.error(
                "expected two names, and optionally a dict with the weight under "
                f"{DEFAULT_WEIGHT!r}, got {shown(' '.join(words))}.",
                line,
            )
        numbers.append(line)
        rows.append((words[0], words[1], weight))
    sheet = Sheet(lines, ",", [0, *numbers], [("from", "to", "weight"), *rows], set())
    return from_edges(request.kind, *read_edges(sheet, ReadRequest(request.kind)))


@functools.lru_cache(maxsize=1024)
def _parse_weight(text: str) -> str | None:
    """The weight in a dict of attributes, as text; None if another attribute may be meant."""
    try:
        attributes = ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None
    if not isinstance(attributes, dict):
        return None
    has_number = any(isinstance(value, int | float) for value in attributes.values())
    return (
        str(attributes.get(DEFAULT_WEIGHT, 1))
        if DEFAULT_WEIGHT in attributes or not has_number
        else None
    )
