"""Which reader serves a file, and which kind of model it holds."""

import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from anneal.core import checks
from anneal.files import triplets
from anneal.files.edge_lists import has_attribute_dicts, is_edge_list, read_edge_list
from anneal.files.matrix_market import BANNER, read_matrix_market
from anneal.files.models import KINDS, SPIN_KINDS
from anneal.files.request import ReadRequest
from anneal.files.source import PREAMBLE, FileError, Lines
from anneal.files.spreadsheets import read_spreadsheet
from anneal.files.tsplib import read_tsplib


class Format(NamedTuple):
    """A reader, the kinds that it can give, and the one that it gives unasked."""

    name: str
    reader: Callable[[Lines, ReadRequest], Any]
    kinds: tuple[str, ...]
    default: str | None = None


RUDY = Format("a list of terms under `n m`", triplets.read_rudy, SPIN_KINDS)
QBSOLV = Format("a qbsolv file", triplets.read_qbsolv, ("qubo",), "qubo")
COO = Format("a COO file with no `# vartype=` line", triplets.read_coo, SPIN_KINDS)
MATRIX_MARKET = Format("a Matrix Market file", read_matrix_market, KINDS)
TSPLIB = Format("a TSPLIB file", read_tsplib, ("tour",), "tour")
SPREADSHEET = Format("a table", read_spreadsheet, KINDS)
EDGE_LIST = Format("a list of edges with no `n m` header", read_edge_list, SPIN_KINDS)
BY_SUFFIX = {
    ".sparse": RUDY._replace(default="qubo"),
    ".qubo": QBSOLV,
    ".coo": COO,
    ".mtx": MATRIX_MARKET,
    ".tsp": TSPLIB,
    ".atsp": TSPLIB,
    ".csv": SPREADSHEET,
    ".tsv": SPREADSHEET,
}


def read(
    path: str | os.PathLike[str],
    kind: str | None = None,
    maximize: bool = False,
    *,
    columns: Sequence[str | int] | None = None,
    header: bool | None = None,
    metric: str | None = None,
    encoding: str | None = None,
) -> Any:
    """Read a `MaxCut`, `Qubo`, `Ising` or `Tour` model from a file.

    Parameters
    ----------
    path
        A rudy or Gset (``.txt``), BiqMac (``.sparse``), qbsolv (``.qubo``), dimod (``.coo``),
        Matrix Market (``.mtx``), TSPLIB (``.tsp``, ``.atsp``) or spreadsheet (``.csv``) file.
        Under any other name, the first lines tell the format.
    kind
        ``"maxcut"``, ``"qubo"``, ``"ising"`` or ``"tour"``, where the format does not say.
    maximize
        Negate the model, so that minimizing finds the largest energy of the file's.
    columns
        The columns of a list, by name or by position from 0, in the order ``from, to, weight`` or
        ``name, x, y, z``. The weight, the name and z are optional.
    header
        Whether the first row is a header, where that is ambiguous.
    metric
        That of a list of points, as in `Tour`.
    encoding
        The text encoding; by default UTF-8.

    Raises
    ------
    FileError
        A `ValueError` that names the file, the line and the cause.
    """
    return read_and_describe(path, kind, maximize, columns, header, metric, encoding)[0]


def read_and_describe(
    path: str | os.PathLike[str],
    kind: str | None,
    maximize: bool,
    columns: Sequence[str | int] | None,
    header: bool | None,
    metric: str | None,
    encoding: str | None,
) -> tuple[Any, str]:
    """The model that `read` returns, and its kind, size, columns and metric as text."""
    if not (kind is None or (isinstance(kind, str) and kind.lower() in KINDS)):
        raise ValueError(f"kind must be {_listed(KINDS)}, got {kind!r}.")
    header = checks.validate_flag("header", header)
    if Path(path).suffix.lower() in (".bqm", ".cqm"):
        raise FileError(
            f"{path}: this is dimod's binary format. Load it with dimod's from_file and pass it to "
            "anneal.dimod.Sampler, or save it with dimod.serialization.coo."
        )
    lines = Lines.read(path, encoding)
    form = BY_SUFFIX.get(lines.path.suffix.lower()) or _by_content(lines, columns, header)
    if form is COO and (stated := triplets.stated_kind(lines)):
        form = Format("a COO file of this vartype", COO.reader, (stated,), stated)
    is_kind_given, kind = kind is not None, kind.lower() if kind else form.default
    if kind is None:
        raise lines.error(
            f"{form.name} does not say what it holds. Give kind={_listed(form.kinds)}."
        )
    if kind not in form.kinds:
        raise lines.error(f"{form.name} has the kind {_listed(form.kinds)}, not {kind!r}.")
    if maximize and kind == "tour":
        raise ValueError("maximize does not apply to a tour. Leave it out.")
    if form is not SPREADSHEET:
        checks.refuse(form.name, columns=columns, metric=metric)
    selection = columns.split(",") if isinstance(columns, str) else columns
    request = ReadRequest(
        kind, is_kind_given, None if selection is None else tuple(selection), header, metric
    )
    try:
        model = form.reader(lines, request)
    except FileError:
        raise
    except ValueError as error:  # the model's own checks
        raise lines.error(str(error)) from None
    facts = [kind, f"{model.size:,} {'cities' if kind == 'tour' else 'variables'}"]
    if request.used_columns:
        facts.append(f"columns {', '.join(request.used_columns)}")
    if kind == "tour":
        facts.append(f"metric {model.metric}" if model.distances is None else "a distance matrix")
    return -model if maximize else model, "; ".join(facts)


def _by_content(lines: Lines, columns: object, header: bool | None) -> Format:
    for _, words in itertools.islice(lines.filled(), PREAMBLE):
        start = " ".join(words).lower()
        if start.startswith(BANNER):
            return MATRIX_MARKET
        if start.startswith("p qubo"):
            return QBSOLV
        if start.startswith("edge_weight_type"):
            return TSPLIB
    if triplets.stated_kind(lines):
        return COO
    if columns is not None:
        return SPREADSHEET
    triplets.reject_problem_collection(lines)
    if has_attribute_dicts(lines):
        return EDGE_LIST
    if triplets.size_line(lines):
        if header is False or (header is None and is_edge_list(lines)):
            return EDGE_LIST
        return RUDY._replace(default="maxcut") if lines.path.suffix.lower() == ".txt" else RUDY
    return SPREADSHEET


def _listed(kinds: tuple[str, ...]) -> str:
    *others, last = (f'"{kind}"' for kind in kinds)
    return f"{', '.join(others)} or {last}" if others else last
