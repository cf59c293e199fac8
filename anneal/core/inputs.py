"""The data that a user's code reads: arguments, attributes, globals and closure variables.

A checkpoint hashes each input separately, so that it can name one that has changed, and can ignore
one that the run itself modifies.
"""

import argparse
import ast
import dataclasses
import functools
import inspect
import numbers
from collections.abc import Iterator, Mapping, Set
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from anneal.core.fingerprint import ATOMS, PROTOCOL_METHODS, find_assigned_attributes
from anneal.core.introspection import (
    FunctionNode,
    get_closure,
    get_global,
    is_internal,
    is_user_defined,
    parse_function,
)

MAX_DEPTH = 4  # Larger values reach data in more deeply nested objects, and take longer.
MAX_NAMED_ITEMS = 64  # A larger dict is one input.

type AccessPath = tuple[Any, ...]
"""A variable's name, then the attribute names and constant subscripts that are applied to it."""


def is_user_record(item: object) -> bool:
    """Whether all attributes of `item` are inputs: it is user-defined and is no plain callable."""
    return (
        is_user_defined(type(item))
        and not isinstance(item, type)
        and (dataclasses.is_dataclass(item) or hasattr(item, "_fields") or not callable(item))
        and (hasattr(item, "_fields") or not isinstance(item, list | tuple | dict | set))
        and bool(_get_attributes(item))
    )


def find_inputs(value: object) -> dict[str, object]:
    """The inputs of all code in `value`, an argument of an entry point, by descriptive name."""
    finder = _InputFinder()
    finder.visit_argument(value)
    return finder.inputs


class _InputFinder:
    def __init__(self) -> None:
        self.inputs: dict[str, object] = {}
        self._visited: dict[tuple[int, ...], object] = {}

    def visit_argument(self, item: Any) -> None:
        """Add the arguments that `item` binds, its attributes, and the data that its code reads."""
        if isinstance(item, ATOMS) or not self._is_new(item):
            return
        children: Any = ()
        if isinstance(item, functools.partial):
            bound = {f"args[{index}]": value for index, value in enumerate(item.args)}
            for name, value in (bound | item.keywords).items():
                self._add_input(name, value)
            children = item.func, *item.args, *item.keywords.values()
        elif is_user_record(item):
            kind: type = type(item)
            ignored = find_assigned_attributes(kind)
            attributes = {k: v for k, v in _get_attributes(item).items() if k not in ignored}
            for name, value in attributes.items():
                self._add_input(f"{type(item).__name__}.{name}", value)
            children = filter(callable, attributes.values())
        elif isinstance(item, list | tuple | Mapping):
            children = item.values() if isinstance(item, Mapping) else item
        elif is_internal(type(item)):
            children = _get_attributes(item).values()
        for child in children:
            self.visit_argument(child)
        self._visit_callable(item)
        if is_user_defined(type(item)):
            for name in PROTOCOL_METHODS:
                if callable(member := getattr(item, name, None)):
                    self._visit_callable(member)
                else:
                    self.visit_argument(member)

    def _visit_callable(self, item: Any, instance: object = None) -> None:
        """Add the numeric data on which the return value of `item` depends."""
        if not callable(item) or isinstance(item, type):
            return
        if isinstance(item, MethodType):
            self._visit_callable(item.__func__, item.__self__)
        elif hasattr(item, "__wrapped__"):
            self._visit_callable(item.__wrapped__, instance)
        elif not isinstance(item, FunctionType):
            if is_user_defined(type(item)):
                self._visit_callable(type(item).__call__, item)
        elif is_user_defined(item) and self._is_new(item.__code__, item, instance):
            self._visit_function(item, instance)

    def _visit_function(self, function: FunctionType, instance: object) -> None:
        if (node := parse_function(function.__code__)) is None:
            return
        code, variables = function.__code__, get_closure(function)
        if instance is not None and code.co_argcount:
            variables[code.co_varnames[0]] = instance
        local_names = {*code.co_varnames, *code.co_cellvars} - variables.keys()
        for name, *steps in sorted(_find_result_dependencies(node), key=repr):
            if name not in local_names:
                root = variables[name] if name in variables else get_global(function, name)
                self._visit_path(name, root, steps)

    def _visit_path(self, name: str, value: Any, steps: list[Any]) -> None:
        """Follow `steps` from `value` through dicts, modules and user-defined objects."""
        for step in steps:
            if isinstance(value, dict) and step in value:
                name, value = f"{name}[{step!r}]", value[step]
            elif isinstance(step, str) and _is_namespace(value):
                member = inspect.getattr_static(value, step, None)
                if isinstance(member, property):
                    return self._visit_callable(member.fget, value)
                if isinstance(member, functools.cached_property):
                    return self._visit_callable(member.func, value)
                name, value = f"{name}.{step}", getattr(value, step, None)
            else:
                break
        return self._visit_data(name, value, MAX_DEPTH)

    def _visit_data(self, name: str, value: Any, depth: int) -> None:
        if isinstance(value, functools.partial):
            self._visit_data(name, (value.args, value.keywords), depth)
            self._visit_callable(value.func)
        elif callable(value):
            self._visit_callable(value)
        elif (
            depth
            and isinstance(value, dict)
            and len(value) <= MAX_NAMED_ITEMS
            and _has_names(value)
        ):
            for key, item in value.items():
                self._visit_data(f"{name}[{key!r}]", item, depth - 1)
        elif (data := _convert_to_plain_data(value)) is not None:
            self._add_input(name, data)
        elif depth and _is_namespace(value) and not isinstance(value, ModuleType):
            for attribute, item in _get_attributes(value).items():
                self._visit_data(f"{name}.{attribute}", item, depth - 1)

    def _add_input(self, name: str, value: object) -> None:
        while self.inputs.setdefault(name, value) is not value:
            name += "'"

    def _is_new(self, *objects: object) -> bool:
        key = tuple(map(id, objects))
        is_new = key not in self._visited
        self._visited[key] = objects
        return is_new


def _has_names(mapping: dict[Any, Any]) -> bool:
    return bool(mapping) and all(isinstance(key, str) for key in mapping)


def _is_namespace(item: object) -> bool:
    definition = item if isinstance(item, type | ModuleType) else type(item)
    return is_user_defined(definition) or isinstance(item, SimpleNamespace | argparse.Namespace)


def _get_attributes(item: Any) -> dict[str, Any]:
    if isinstance(item, tuple) and (fields := getattr(item, "_fields", None)):
        return dict(zip(fields, item, strict=True))
    slots = {
        name: getattr(item, name, None)
        for base in type(item).__mro__[:-1]
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType) and not name.startswith("__")
    }
    return slots | getattr(item, "__dict__", {})


def _convert_to_plain_data(value: Any) -> object:
    """`value` if it is numeric, or None. Text is left out: it is often a temporary path."""
    if isinstance(value, numbers.Number | np.bool_ | range):
        return value
    if isinstance(value, list | tuple | Set | dict):
        first = next(iter(value.values() if isinstance(value, dict) else value), 0)
        return None if _convert_to_plain_data(first) is None else value
    if hasattr(value, "tocsr"):
        matrix = value.tocsr()
        return matrix.indptr, matrix.indices, matrix.data
    return np.asarray(value) if hasattr(value, "__array__") else None


def _find_result_dependencies(function: FunctionNode) -> set[AccessPath]:
    """The variables on which the return value depends: a flow-insensitive backward slice.

    It leaves out what only decides whether to print, to sleep or to raise.
    """
    if isinstance(function, ast.Lambda):
        return set(_iter_paths(function.body))
    flows = list(_iter_data_flows(function.body, frozenset()))
    relevant: set[AccessPath] = {("return",)}
    while True:
        sources = [
            source
            for target, sources in flows
            if any(path[: len(target)] == target for path in relevant)
            for source in sources
        ]
        if relevant.issuperset(sources):
            return relevant
        relevant.update(sources)


def _iter_data_flows(
    statements: list[Any], conditions: frozenset[AccessPath]
) -> Iterator[tuple[AccessPath, frozenset[AccessPath]]]:
    """Each variable that `statements` write, with those that decide its value."""
    for statement in statements:
        targets: list[AccessPath] = []
        sources, blocks = conditions, []
        for field, value in ast.iter_fields(statement):
            children = value if isinstance(value, list) else [value]
            if field in ("body", "orelse", "finalbody", "handlers", "cases"):
                blocks.append(children)
                continue
            paths = [
                p for child in children if isinstance(child, ast.AST) for p in _iter_paths(child)
            ]
            sources |= set(paths)
            targets += paths if field in ("target", "targets") else []
        match statement:
            case ast.Return() | ast.Break() | ast.Continue():
                targets = [("return",)]
            case ast.FunctionDef(name=name):
                yield (name,), frozenset(_find_result_dependencies(statement))
                continue
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=receiver))):
                targets = list(_iter_paths(receiver))[:1]
        for target in targets:
            yield target, sources
        for block in blocks:
            yield from _iter_data_flows(block, sources)


def _iter_paths(node: ast.AST) -> Iterator[AccessPath]:
    """The longest access path of each variable in an expression."""
    steps: list[Any] = []
    while True:
        match node:
            case ast.Attribute(value=node, attr=step) | ast.Subscript(node, ast.Constant(step)):
                steps.insert(0, step)
            case ast.Name(id=name):
                yield name, *steps
                return
            case _:
                for child in ast.iter_child_nodes(node):
                    yield from _iter_paths(child)
                return
