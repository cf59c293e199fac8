"""Solutions as JSON, as CSV, or as a TSPLIB tour."""

import csv
import dataclasses
import io
import json
import math
import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np

from anneal.core.atomic_files import write_text
from anneal.files.tsplib import write_tour
from anneal.tours import Tour

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_solution(path: str | os.PathLike[str], result: Mapping[str, Any], model: Any) -> None:
    """Write the `result` of minimizing `model`, in the format that the suffix of `path` names.

    ``.json`` holds the keys of the result and its ``value``; ``.csv`` has a row for each variable,
    or for each stop of a tour, and a column for each of the alternatives; ``.tour`` is TSPLIB's.
    """
    suffix = check_solution_path(path, model)
    if suffix == ".tour":
        write_tour(path, result["x"], result["fun"])
    elif suffix == ".json":
        write_text(path, to_json(with_value(result, model)) + "\n")
    else:
        states = [variables(result, found["x"], model) for found in result["alternatives"]]
        first, second = ("stop", "city") if isinstance(model, Tour) else ("variable", "value")
        header: list[Any] = [
            first,
            second,
            *(f"{second} {rank + 1}" for rank in range(1, len(states))),
        ]
        rows = [header, *([name, *(state.get(name) for state in states)] for name in states[0])]
        csv.writer(text := io.StringIO()).writerows(map(inert, row) for row in rows)
        write_text(path, text.getvalue())


def check_solution_path(path: str | os.PathLike[str], model: Any) -> str:
    """The suffix of `path`, if a solution of `model` can be written in that format."""
    suffixes = [".json", ".csv", *[".tour"] * isinstance(model, Tour)]
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise ValueError(f"The name of {path} must end in {' or '.join(suffixes)}.")
    return suffix


def with_value(result: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """The keys of `result`, after its ``value`` in the model's own sense, such as the cut."""
    return {"value": getattr(model, "sense", 1) * result["fun"] + 0.0, **result}


def variables(result: Mapping[str, Any], state: Any, model: Any) -> Mapping[Any, Any]:
    """A `state` of `result` by name or position; a tour's cities by stop; any other state as x."""
    if isinstance(model, Tour):
        return {stop: model.labels[city] for stop, city in enumerate(state, 1)}
    if isinstance(state, np.ndarray | list | tuple) and np.iterable(state):
        values = state.tolist() if isinstance(state, np.ndarray) else state
        return dict(zip(result.get("by_label", range(len(values))), values, strict=True))
    return state if isinstance(state, Mapping) else {"x": state}


def inert(cell: Any) -> Any:
    """A cell that a spreadsheet does not take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def to_json(data: Any) -> str:
    """`data` as strict JSON."""
    return json.dumps(plain(data), allow_nan=False)


def plain(data: Any) -> Any:
    """`data` in JSON's types. A number that is not finite is None; an unknown object, its repr."""
    if isinstance(data, np.ndarray | np.generic):
        if data.dtype.kind in "biu" or (data.dtype.kind == "f" and np.isfinite(data).all()):
            return data.tolist()
        data = data.tolist()
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    if data is None or isinstance(data, str | int):
        return data
    if dataclasses.is_dataclass(data):
        data = {field.name: getattr(data, field.name) for field in dataclasses.fields(data)}
    if isinstance(data, Mapping):
        return {str(key): plain(value) for key, value in data.items()}
    return list(map(plain, data)) if isinstance(data, list | tuple | Set) else repr(data)
