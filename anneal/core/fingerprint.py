"""Hashes of code and data that are the same in every process."""

import ast
import dataclasses
import dis
import functools
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from anneal.core.introspection import (
    get_package,
    is_code,
    is_user_defined,
    iter_references,
    parse_function,
)

ATOMS = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))
PROTOCOL_METHODS = ("energy", "start", "move", "propose", "apply")
"""The methods of a problem or a move that a run calls."""

_NUMBA_PACKAGES = ("numba", "llvmlite", "numpy", "scipy", *sys.stdlib_module_names)


def fingerprint(value: object, *, compiled: bool = False) -> str:
    """Hash `value` with a `Hasher`, or if `compiled`, with a `MachineCodeHasher`."""
    return (MachineCodeHasher() if compiled else Hasher()).compute_hash(value)


class Hasher:
    """Hashes data, and the source of user-defined functions and of those that they reach.

    Library code is hashed by name. Data in globals and closures is left out.
    """

    def __init__(self) -> None:
        self.has_user_code = False
        self.has_bytecode = False
        """Whether a function had no source, so that the hash depends on the Python version."""
        self._digests: dict[int, tuple[bytes, object]] = {}  # holds each object, and so its id

    def compute_hash(self, value: object) -> str:
        """The SHA-256 hash of `value`, in hexadecimal."""
        return self._compute_digest([value]).hex()

    def _compute_digest(self, item: Any) -> bytes:
        if isinstance(item, ATOMS):
            return f"{item!r},".encode()
        if id(item) not in self._digests:
            self._digests[id(item)] = b"a cycle", item
            hasher = hashlib.sha256(type(item).__name__.encode())
            if isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
                hasher.update(f"{item.dtype}{item.shape}".encode())
                hasher.update(np.ascontiguousarray(item).reshape(-1).view(np.uint8).data)
            else:
                for part in self.iter_parts(item):
                    hasher.update(self._compute_digest(part))
            self._digests[id(item)] = hasher.digest(), item
        return self._digests[id(item)][0]

    def iter_parts(self, item: Any) -> Iterator[object]:
        """The objects whose digests make up that of `item`."""
        if isinstance(item, np.ndarray):
            yield item.tolist()
        elif isinstance(item, list | tuple):
            yield from item
            if hasattr(item, "_fields"):
                yield type(item)
        elif isinstance(item, Mapping):
            yield from item.items()
        elif isinstance(item, Set):
            yield from sorted(type(self)().compute_hash(member) for member in item)
        elif isinstance(item, CodeType):
            yield from (item.co_code, item.co_consts, item.co_names)
        elif isinstance(item, ModuleType):
            yield item.__name__
        elif isinstance(item, MethodType):
            yield from (item.__func__, type(item.__self__))
        elif isinstance(item, functools.partial):
            yield from (item.func, item.args, item.keywords)
        elif isinstance(item, FunctionType | type):
            self.has_user_code |= is_user_defined(item)
            yield from (
                self.iter_definition(item) if self.should_expand(item) else [item.__qualname__]
            )
        elif get_package(type(item)) == "numba":
            # A jitted function, an intrinsic or a Numba type.
            yield getattr(item, "py_func", None) or getattr(item, "_defn", None) or str(item)
            yield None
        elif callable(item):
            yield from (
                type(item),
                getattr(item, "__name__", None),
                getattr(item, "__wrapped__", None),
            )
            if dataclasses.is_dataclass(item):
                yield [getattr(item, field.name) for field in dataclasses.fields(item)]
            else:
                yield list(filter(is_code, getattr(item, "__dict__", {}).values()))
        else:
            yield from self._iter_pickled_state(item)

    def should_expand(self, definition: FunctionType | type) -> bool:
        """Whether the contents of a function or a class are hashed, rather than its name."""
        return is_user_defined(definition)

    def iter_definition(self, definition: FunctionType | type) -> Iterator[object]:
        """The methods of a class, or the source and callees of a function."""
        if isinstance(definition, type):
            for base in filter(is_user_defined, definition.__mro__):
                yield {name: item for name, item in vars(base).items() if _is_explicit(name, item)}
            return
        if (node := parse_function(definition.__code__)) is None:
            self.has_bytecode = True
            yield definition.__code__
        else:
            yield _normalize_syntax([[arg.arg for arg in node.args.args], node.body])
        yield from (definition.__defaults__, definition.__kwdefaults__)
        references = dict(iter_references(definition))
        yield {name: references[name] for name in sorted(references) if is_code(references[name])}

    def get_ignored_attributes(self, kind: type) -> Set[str]:
        """The attributes that are not part of the value of an instance of `kind`."""
        return find_assigned_attributes(kind)

    def _iter_pickled_state(self, item: Any) -> Iterator[object]:
        yield type(item)
        try:
            reduction = item.__reduce_ex__(4)
        except TypeError:  # an open file, a lock: it has no value to compare
            return
        ignored = self.get_ignored_attributes(type(item))
        for part in reduction[1:]:
            if isinstance(part, dict):
                yield {name: data for name, data in part.items() if name not in ignored}
            else:
                yield list(part) if isinstance(part, Iterator) else part


class MachineCodeHasher(Hasher):
    """Hashes all that Numba compiles into a function: bytecode, callees, globals and closures."""

    def iter_parts(self, item: Any) -> Iterator[object]:
        """Also the instance of a method, and the source of every kind of Numba callable."""
        if isinstance(item, MethodType):
            yield from (item.__func__, item.__self__)
        elif isinstance(item, type) and hasattr(item, "class_type"):  # a jitclass
            yield from (item.class_type.jit_methods, item.class_type.jit_props)
        elif get_package(type(item)) == "numba":
            # The source of a dispatcher, an intrinsic, a ufunc or a cfunc.
            sources = (getattr(item, name, None) for name in ("py_func", "_defn", "__wrapped__"))
            yield next(filter(None, sources), None) or str(item)
            yield getattr(item, "targetoptions", None)
        else:
            yield from super().iter_parts(item)

    def should_expand(self, definition: FunctionType | type) -> bool:
        """All but the libraries that Numba implements itself, wherever they are installed."""
        return is_user_defined(definition) or get_package(definition) not in _NUMBA_PACKAGES

    def iter_definition(self, definition: FunctionType | type) -> Iterator[object]:
        """The bytecode, and all data that is read."""
        if isinstance(definition, type):
            for base in definition.__mro__[:-1]:
                yield list(filter(is_code, vars(base).values()))
        else:
            yield from (definition.__code__, definition.__defaults__, definition.__kwdefaults__)
            yield [value for _, value in iter_references(definition)]
            if get_package(definition) != "anneal":
                yield _find_overloads(definition)


@functools.cache
def find_assigned_attributes(kind: type) -> frozenset[str]:
    """The attributes that a problem or a move sets during a run: counters and caches, not data."""
    names = set()
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, functools.cached_property):
                names.add(name)
            elif name in PROTOCOL_METHODS and isinstance(member, FunctionType):
                steps = dis.get_instructions(member)
                names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    return frozenset(names)


def _is_explicit(name: str, member: Any) -> bool:
    """Whether a class member is code that Python, `dataclass` or `NamedTuple` did not generate."""
    if not is_code(member) or (name.startswith("__") and name not in ("__call__", "__init__")):
        return False
    if not isinstance(member, FunctionType):
        return True
    is_generated = name == "__init__" and member.__code__.co_filename == "<string>"
    return is_user_defined(member) and not is_generated


def _normalize_syntax(node: object) -> str:
    """A syntax tree as text, without the empty fields that a new Python version may add."""
    if isinstance(node, list):
        return f"[{','.join(map(_normalize_syntax, node))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    values = [
        value for _, value in ast.iter_fields(node) if value or isinstance(node, ast.Constant)
    ]
    return type(node).__name__ + _normalize_syntax(values)


def _find_overloads(function: FunctionType) -> list[object]:
    """The implementations that `numba.extending.overload` has registered for `function`."""
    from numba.core.typing.templates import builtin_registry

    return [
        getattr(template, "_overload_func", None)
        for key, kind in builtin_registry.globals
        if key is function
        for template in kind.templates
    ]
