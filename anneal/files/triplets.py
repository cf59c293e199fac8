"""Formats with a term `i j value` on each line: rudy, BiqMac, qbsolv and dimod's COO."""

import itertools
import re

import numpy as np

from anneal.core.protocols import Floats, Ints
from anneal.files.models import from_edges
from anneal.files.request import ReadRequest
from anneal.files.source import MAX_BYTES, NUMBER, PREAMBLE, Lines, shown
from anneal.spins import Ising, SpinModel
from anneal.spins.edges import Edges

COMMENTS = "cC%/`"  # the last is the fence of text that was copied from Markdown
VARTYPE = re.compile(r"\s*#.*?vartype\s*[:=]\s*(\w+)", re.IGNORECASE)
VARTYPES = {"BINARY": "qubo", "SPIN": "ising"}


def size_line(lines: Lines) -> tuple[int, list[str]] | None:
    """The number and words of an ``n m`` header, if the first line of numbers is one."""
    for line, words in itertools.islice(lines.filled(), PREAMBLE):
        if all(map(NUMBER.fullmatch, words)):
            return (line, words) if len(words) == 2 and all(map(str.isdecimal, words)) else None
    return None


def reject_problem_collection(lines: Lines) -> None:
    """Raise for OR-Library's layout: a number of problems, then ``n m`` and the terms of each."""
    rows = list(itertools.islice(lines.filled(), 3))
    if [len(words) for _, words in rows] == [1, 2, 3] and all(
        w.isdecimal() for _, words in rows[:2] for w in words
    ):
        raise lines.error(
            f"this looks like an OR-Library file that holds {rows[0][1][0]} problem(s). Copy one, "
            'from its `n m` line on, to a file of its own, and read that with kind="qubo" and '
            "maximize=True.",
            rows[0][0],
        )


def stated_kind(lines: Lines) -> str | None:
    """The kind that a ``# vartype=`` comment states."""
    for line, text in enumerate(lines.text[:PREAMBLE], lines.first):
        if match := VARTYPE.match(text):
            if match[1].upper() not in VARTYPES:
                raise lines.error(f"vartype must be BINARY or SPIN, got {shown(match[1])}.", line)
            return VARTYPES[match[1].upper()]
    return None


def read_rudy(lines: Lines, request: ReadRequest) -> SpinModel:
    """``n m``, then m terms from 1. For a QUBO they are one triangle of a symmetric matrix."""
    kind = request.kind
    if (header := size_line(lines)) is None:
        reject_problem_collection(lines)
        first = next(lines.filled(), (1,))[0]
        raise lines.error("expected the header `n m`: the numbers of variables and terms.", first)
    line, (size_word, count_word) = header
    size, count = lines.size(size_word, line), lines.size(count_word, line, MAX_BYTES)
    body, pairs, weights = _terms(lines.between(line), 1, size, unweighted=kind == "maxcut")
    body.expect(len(weights), count, "terms", line)
    if kind == "maxcut" and not request.is_kind_given:
        body.check(
            pairs[:, 0] == pairs[:, 1],
            lambda _: (
                'a Max-Cut has no diagonal terms, so this may be a QUBO. Give kind="qubo", or '
                'kind="maxcut" to ignore them.'
            ),
        )
    if kind == "qubo":
        check_one_triangle(body, pairs, size)
        weights = np.where(pairs[:, 0] == pairs[:, 1], 1, 2) * weights
    return from_edges(kind, pairs, weights, range(1, size + 1))


def read_qbsolv(lines: Lines, request: ReadRequest) -> SpinModel:
    """``p qubo topology size diagonals couplers``, then terms from 0 that each count once."""
    starts = (row for row in lines.filled() if row[1][0].lower() == "p" or NUMBER.match(row[1][0]))
    line, words = next(starts, (1, []))
    if [word.lower() for word in words[:2]] != ["p", "qubo"] or len(words) != 6:
        raise lines.error("expected the header `p qubo 0 size diagonals couplers`.", line)
    size = lines.size(words[3], line)
    diagonals, couplers = (lines.size(word, line, MAX_BYTES) for word in words[4:])
    body, pairs, weights = _terms(lines.between(line), 0, size - 1)
    body.expect(len(weights), diagonals + couplers, "terms", line)
    body.expect(int(np.sum(pairs[:, 0] == pairs[:, 1])), diagonals, "diagonal terms", line)
    return from_edges(request.kind, pairs, weights, range(size))


def read_coo(lines: Lines, request: ReadRequest) -> SpinModel:
    """Terms between any whole numbers. Spins have dimod's sign, and fields on the diagonal."""
    _, named, weights = _terms(lines, 0, 2**53)
    if not len(weights):
        raise lines.error("expected lines `i j value`, but found none.")
    labels, pairs = np.unique(named, return_inverse=True)
    pairs = pairs.reshape(-1, 2)
    if request.kind != "ising":
        return from_edges(request.kind, pairs, weights, labels.tolist())
    linear = pairs[:, 0] == pairs[:, 1]
    fields = np.bincount(pairs[linear, 0], -weights[linear], len(labels)).astype(float)
    heads, tails = pairs[~linear].T
    return Ising(Edges(heads, tails, -weights[~linear], labels.tolist()), fields)


def check_one_triangle(body: Lines, pairs: Ints, size: int) -> None:
    """Refuse a pair that is written both ways round, where each line stands for two entries."""
    first, second = pairs.T
    if (first < second).any() and (first > second).any():
        body.check(
            (first > second) & np.isin(second * size + first, first * size + second),
            lambda row: (
                f"the pair {first[row] + 1} {second[row] + 1} is also listed the other "
                "way round, but this format holds one triangle of a symmetric matrix. Keep one."
            ),
        )


def _terms(
    lines: Lines, lowest: int, highest: int, unweighted: bool = False
) -> tuple[Lines, Ints, Floats]:
    """The lines of terms without titles and comments, their pairs from zero, and their weights."""
    body = lines.without_comments(COMMENTS)
    last = next((i for i in reversed(range(len(body.text))) if body.text[i].strip()), 0)
    if body.text and body.text[last].strip().upper() == "EOF":
        body.text[last] = ""
    for line, words in body.filled():
        if NUMBER.match(words[0]) or (len(words) == 3 and NUMBER.match(words[1])):
            unweighted &= len(words) == 2
            break
        body.text[line - body.first] = ""  # a title, or the names of the columns
    table = body.table("i", "j") if unweighted else body.table("i", "j", "value")
    weights = np.ones(len(table)) if unweighted else table[:, 2]
    return body, body.indices(table[:, :2], lowest, highest), weights
