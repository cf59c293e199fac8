"""From the words of a command line to a problem, and to the keywords of a verb."""

import contextlib
import importlib
import itertools
import os
import re
import runpy
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import anneal
from anneal.core import checks

FILE_FLAGS = ("kind", "maximize", "columns", "header", "metric", "encoding")
REFERENCE = re.compile(r"(.+?\.py|[\w.]+):([^\W\d].*)", re.DOTALL)
RANGE = re.compile(r"(?:([^=]+)=)?([-+\w.]*?)[:,]([-+\w.]*?)(?:[x*](\d{1,6}))?")


class Subject(NamedTuple):
    """What a subcommand works on, and the names that its flags may refer to."""

    title: str
    objective: Any
    namespace: dict[str, Any]

    def keywords(self, arguments: Namespace, *names: str) -> dict[str, Any]:
        """The flags among `names` that were given, and the seed, as a verb takes them."""
        readers: dict[str, Callable[[Any], Any]] = {
            "bounds": self._bounds,
            "x0": self._numbers,
            "integrality": self._parse_integrality,
            "move": self._move,
            "schedule": self._schedule,
            "checkpoint": lambda path: anneal.Checkpoint(path, allow_pickle=arguments.allow_pickle),
        }
        for name in ("args", "jac", "constraints", "observables", "solvers"):
            readers[name] = self._evaluate
        keywords = {"rng": arguments.seed}
        for name in names:
            if (value := getattr(arguments, name)) is not None:
                keywords[name] = readers[name](value) if name in readers else value
        return keywords

    def _evaluate(self, expression: str) -> Any:
        return _evaluate(expression, self.namespace, self.title)

    def _bounds(self, words: list[str]) -> Any:
        ranges = [match for word in words if (match := RANGE.fullmatch(word))]
        if not ranges and len(words) == 1:
            return self._evaluate(words[0])
        with contextlib.suppress(ValueError):
            pairs = [tuple(float(side) if side else None for side in r.group(2, 3)) for r in ranges]
            if len(ranges) == len(words) and not any(r[1] for r in ranges):
                return [
                    p for r, p in zip(ranges, pairs, strict=True) for _ in range(int(r[4] or 1))
                ]
            named = {r[1]: pair for r, pair in zip(ranges, pairs, strict=True) if r[1] and not r[4]}
            if len(named) == len(words):
                return named
        raise ValueError(
            "--bounds takes a range for each variable, as in `-5:5 0:1`, `-5:5x10` or "
            f"`a=0:1 b=0:`, got {' '.join(words)!r}."
        )

    def _numbers(self, words: list[str]) -> Any:
        try:
            return [float(word) for word in " ".join(words).replace(",", " ").split()]
        except ValueError:
            return self._evaluate(" ".join(words))

    def _parse_integrality(self, words: list[str]) -> Any:
        """Flags, an expression, or the names of variables, which the module does not define."""
        is_names = all(
            word.isidentifier() and word not in {*self.namespace, "True", "False"} for word in words
        )
        return words if is_names else self._numbers(words)

    def _move(self, text: str) -> Any:
        """The name of a stock move stays a string, unless the user's module defines it."""
        return text if text.isidentifier() and text not in self.namespace else self._evaluate(text)

    def _schedule(self, expression: str) -> Any:
        return _evaluate(expression, vars(anneal.schedules) | self.namespace, self.title)


def load_subjects(arguments: Namespace) -> list[Subject]:
    """The subjects that a command line names: files, Python objects and lattices."""
    names, shapes = (_listed(given) for given in (arguments.subject, arguments.lattice))
    if not (names or shapes):
        raise ValueError("Name a subject: a file, module:name, file.py:name or --lattice 64x64.")
    lattice = {"coupling": arguments.coupling, "field": arguments.field}
    if not shapes:
        flags = {f"--{name}": value for name, value in lattice.items()}
        checks.refuse("anything but a --lattice", **flags, **{"--open": arguments.open})
    if all(map(_is_reference, names)):
        flags = {f"--{name}": getattr(arguments, name) for name in FILE_FLAGS}
        checks.refuse("anything but a model file", **flags)
    subjects = [
        load_object(name) if _is_reference(name) else _read_file(name, arguments) for name in names
    ]
    given = {name: value for name, value in lattice.items() if value is not None}
    for shape in shapes:
        model = anneal.Ising.lattice(shape, **given, periodic=not arguments.open)
        subjects.append(Subject("x".join(map(str, shape)), model, {}))
    return subjects


def _read_file(name: str, arguments: Namespace) -> Subject:
    from anneal.files.formats import read_and_describe

    options = {flag: getattr(arguments, flag) for flag in FILE_FLAGS}
    options["columns"] = arguments.columns and list(itertools.chain(*arguments.columns))
    model, description = read_and_describe(name, **options)
    arguments.file_descriptions.append(f"Read {name}: {description}.")
    return Subject(name, model, {})


def load_subject(arguments: Namespace) -> Subject:
    """The one subject of a command line."""
    if arguments.subject and arguments.lattice:
        raise ValueError(f"Give either {arguments.subject} or --lattice, not both.")
    return load_subjects(arguments)[0]


def load_object(reference: str) -> Subject:
    """The object of ``module:name`` or ``file.py:name``."""
    if (match := REFERENCE.fullmatch(reference)) is None:
        raise ValueError(f"Name a Python object as file.py:name or module:name, got {reference}.")
    source, expression = match.groups()
    namespace = _run_file(Path(source)) if source.endswith(".py") else _import(source)
    return Subject(reference, _evaluate(expression, namespace, source), namespace)


def _is_reference(name: str) -> bool:
    return name.endswith(".py") or (bool(REFERENCE.fullmatch(name)) and not os.path.exists(name))


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given] * (given is not None)


def _import(name: str, folder: str = "") -> dict[str, Any]:
    sys.path.insert(0, os.path.abspath(folder))
    try:
        return vars(importlib.import_module(name))
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise ValueError(f"There is no module {name}. For a file, write {name}.py:name.") from None


def _run_file(path: Path) -> dict[str, Any]:
    """Import the file where its name allows, so that workers and Numba's cache can find it."""
    path.stat()
    if path.stem.isidentifier() and path.stem not in sys.modules:
        return _import(path.stem, str(path.parent))
    sys.path.insert(0, str(path.parent.absolute()))
    return runpy.run_path(str(path))


def _evaluate(expression: str, namespace: dict[str, Any], source: str) -> Any:
    try:
        code = compile(expression.strip(), "<command line>", "eval")
    except SyntaxError:
        raise ValueError(f"{expression!r} is not a Python expression.") from None
    # A package may load its public names only on first use.
    pending = set(code.co_names).intersection(namespace.get("__all__", ())) - namespace.keys()
    loaded = {name: namespace["__getattr__"](name) for name in pending}
    try:
        return eval(code, {"anneal": anneal} | namespace | loaded)
    except NameError as error:
        if error.name not in code.co_names:
            raise
        raise ValueError(f"{source} defines no {error.name}.") from None
