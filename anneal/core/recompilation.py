"""Compiling a user's jitted function again after a change to the globals that Numba has frozen."""

import functools
import weakref
from collections.abc import Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any

from numba.core import event
from numba.core.dispatcher import Dispatcher

from anneal.core.fingerprint import ATOMS, PROTOCOL_METHODS, fingerprint
from anneal.core.introspection import get_package, is_internal, is_user_defined, iter_references

SUFFIX_SEPARATOR = "@"

_compiled_hashes: weakref.WeakKeyDictionary[FunctionType, str] = weakref.WeakKeyDictionary()
"""For each of the user's compiled functions, the hash of what was compiled into it."""


def record_compilation(function: FunctionType) -> None:
    """Note the code and data that `function` has now, unless it has been compiled before."""
    is_tracked = not is_internal(function) and get_package(function) != "numba"
    if is_tracked and function not in _compiled_hashes:
        _compiled_hashes[function] = fingerprint(function, compiled=True)


def set_symbol_suffix(function: FunctionType) -> None:
    """Make the name of the machine code of `function` depend on all that is compiled into it."""
    name = function.__qualname__.partition(SUFFIX_SEPARATOR)[0]
    function.__qualname__ = f"{name}{SUFFIX_SEPARATOR}{fingerprint(function, compiled=True)[:12]}"


def get_version(dispatcher: Any) -> str:
    """A key that changes whenever `refresh_jitted_functions` compiles `dispatcher` again."""
    return str(dispatcher.py_func.__qualname__)


def refresh_jitted_functions(*roots: object) -> None:
    """Compile again each function that `roots` reach whose globals or closure have changed."""
    if not _compiled_hashes:
        return
    for dispatcher in _iter_dispatchers(roots, {}):
        function = dispatcher.py_func
        if function in _compiled_hashes and _compiled_hashes[function] != fingerprint(
            function, compiled=True
        ):
            del _compiled_hashes[function]
            set_symbol_suffix(function)
            dispatcher.recompile()


def _iter_dispatchers(item: Any, visited: dict[int, object]) -> Iterator[Any]:
    """The jitted functions that `item` holds or calls, callees first."""
    if isinstance(item, ATOMS) or id(item) in visited:
        return
    visited[id(item)] = item
    for child in _list_children(item):
        yield from _iter_dispatchers(child, visited)
    if isinstance(item, Dispatcher):
        yield item


def _list_children(item: Any) -> list[Any]:
    if isinstance(item, Dispatcher):
        return _list_callees(item.py_func)
    if isinstance(item, FunctionType):
        return _list_callees(item) if is_user_defined(item) else []
    if isinstance(item, MethodType):
        return [item.__func__, item.__self__]
    if isinstance(item, functools.partial):
        return [item.func, *item.args]
    children: list[Any] = []
    if isinstance(item, tuple):
        children += item
    elif isinstance(item, Mapping):
        children += filter(callable, item.values())
    if is_internal(type(item)) or is_user_defined(type(item)):
        children += getattr(item, "__dict__", {}).values()
        children += [getattr(type(item), name, None) for name in ("__call__", *PROTOCOL_METHODS)]
    return children


def _list_callees(function: FunctionType) -> list[Any]:
    return [value for _, value in iter_references(function) if callable(value)]


class _CompilationListener(event.Listener):  # type: ignore[misc]
    def on_start(self, _: Any) -> None:
        pass

    def on_end(self, compilation: Any) -> None:
        record_compilation(compilation.data["dispatcher"].py_func)


event.register("numba:compile", _CompilationListener())
