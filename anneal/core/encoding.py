"""Nested Python data as a JSON tree and a list of arrays, and back without running any code."""

import collections
import dataclasses
import math
import pickle
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeResult

from anneal.core.limits import Status
from anneal.core.record import Record

_FROZEN = {"tuple": tuple, "frozenset": frozenset}
_MAPPINGS = {"dict": dict, "OptimizeResult": OptimizeResult}
_TAGS = {kind: tag for tag, kind in (_FROZEN | _MAPPINGS | {"list": list, "set": set}).items()}
_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (
        np.random.MT19937,
        np.random.PCG64,
        np.random.PCG64DXSM,
        np.random.Philox,
        np.random.SFC64,
    )
}


class PickledData(Exception):
    """The data holds a pickle, and there is no consent to run it."""


class Encoder:
    """Turns values into nodes: a JSON scalar as it is, anything else as ``[tag, ...]``.

    Lists, dicts, sets, arrays and generators are numbered as they are met, and one that is met
    again becomes ``["same", number]``, so that what was shared stays shared.
    """

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self._met: dict[int, tuple[int, object]] = {}

    def node(self, value: Any) -> Any:
        """The node for `value`, which does not change when `value` later does."""
        kind = type(value)
        if kind is float:
            return value if math.isfinite(value) else ["float", repr(value)]
        if value is None or kind in (bool, int, str):
            return value
        if kind in _FROZEN.values():
            return [_TAGS[kind], *map(self.node, value)]
        if kind is Status:
            return ["status", int(value)]
        if kind is complex:
            return ["complex", self.node(value.real), self.node(value.imag)]
        if kind in (bytes, range):
            is_bytes = kind is bytes
            return ["bytes", value.hex()] if is_bytes else ["range", *value.__reduce__()[1]]
        if isinstance(value, np.generic) and value.dtype.kind in "biufU" and value.itemsize:
            return ["scalar", value.dtype.str, self.node(value.item())]
        if isinstance(value, Record):
            fields = dataclasses.fields(value)  # type: ignore[arg-type]
            return [
                "record",
                kind.__name__,
                {field.name: self.node(getattr(value, field.name)) for field in fields},
            ]
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            named = dict(zip(kind._fields, map(self.node, value), strict=True))
            return ["namedtuple", kind.__module__, kind.__qualname__, named]
        if id(value) in self._met:
            return ["same", self._met[id(value)][0]]
        self._met[id(value)] = len(self._met), value
        return self._mutable(value, kind)

    def _mutable(self, value: Any, kind: type) -> list[Any]:
        if kind in (list, set):
            return [_TAGS[kind], *map(self.node, value)]
        if kind in _MAPPINGS.values():
            return [_TAGS[kind], *([self.node(k), self.node(v)] for k, v in value.items())]
        if kind is np.ndarray and value.dtype == object:
            return ["objects", value.shape, *map(self.node, value.flat)]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", self._store(value.copy("K") if value.flags.writeable else value)]
        if kind is np.random.Generator:
            bits = value.bit_generator
            return ["generator", self.node(bits.seed_seq.state), self.node(bits.state)]
        try:
            pickled = pickle.dumps(value)  # by name, so that it comes back as the user's class
        except pickle.PicklingError, AttributeError:  # a local class has no name to go by
            pickled = cloudpickle.dumps(value)
        return ["pickle", kind.__name__, self._store(np.frombuffer(pickled, np.uint8))]

    def _store(self, array: NDArray[Any]) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1


class Decoder:
    """The inverse of `Encoder`."""

    def __init__(self, arrays: list[NDArray[Any]], *, allow_pickle: bool) -> None:
        self._arrays = arrays
        self._allow_pickle = allow_pickle
        self._met: list[Any] = []
        self._named: dict[tuple[str, ...], type] = {}

    def value(self, node: Any) -> Any:
        """The value of a node."""
        match node:
            case None | bool() | int() | float() | str():
                return node
            case ["float", text]:
                return float(text)
            case ["tuple" | "frozenset" as tag, *items]:
                return _FROZEN[tag](map(self.value, items))
            case ["status", number]:
                return Status(number)
            case ["complex", real, imag]:
                return complex(self.value(real), self.value(imag))
            case ["bytes", text]:
                return bytes.fromhex(text)
            case ["range", *ends]:
                return range(*ends)
            case ["scalar", dtype, item]:
                return np.dtype(dtype).type(self.value(item))
            case ["record", name, fields]:
                return Record.kinds[name](**{k: self.value(v) for k, v in fields.items()})
            case ["namedtuple", module, name, fields]:
                key = (module, name, *fields)
                if key not in self._named:
                    self._named[key] = _named_tuple(module, name, tuple(fields))
                return tuple.__new__(self._named[key], map(self.value, fields.values()))
            case ["same", number]:
                return self._met[number]
        return self._mutable(node)

    def _mutable(self, node: Any) -> Any:
        # Each is numbered before its contents, which may refer back to it.
        match node:
            case ["list", *items]:
                (made := self._meet([])).extend([self.value(item) for item in items])
            case ["set", *items]:
                (made := self._meet(set())).update(map(self.value, items))
            case ["dict" | "OptimizeResult" as tag, *pairs]:
                made = self._meet(_MAPPINGS[tag]())
                made.update([(self.value(k), self.value(v)) for k, v in pairs])
            case ["objects", shape, *items] if math.prod(shape) == len(items):
                made = self._meet(np.empty(shape, object))
                for index, item in zip(np.ndindex(*shape), items, strict=True):
                    made[index] = self.value(item)
            case ["array", number]:
                made = self._meet(self._arrays[number])
            case ["generator", seed, state]:
                number = len(self._met)
                self._meet(None)
                sequence, state = np.random.SeedSequence(**self.value(seed)), self.value(state)
                bits = _BIT_GENERATORS[state["bit_generator"]](sequence)
                bits.state = state
                made = self._met[number] = np.random.Generator(bits)
            case ["pickle", name, number]:
                if not self._allow_pickle:
                    raise PickledData(name)
                made = self._meet(pickle.loads(self._arrays[number].tobytes()))
            case _:
                raise ValueError(f"unknown entry {str(node)[:40]}")
        return made

    def _meet(self, value: Any) -> Any:
        self._met.append(value)
        return value


def _named_tuple(module: str, name: str, fields: tuple[str, ...]) -> type:
    """The class that this process already has, or else a stand-in: a file imports nothing."""
    kinds: list[type] = [tuple]
    for kind in kinds:
        kinds += type.__subclasses__(kind)
    for kind in reversed(kinds):  # a notebook's latest definition comes last
        if (kind.__module__, kind.__qualname__, getattr(kind, "_fields", 0)) == (
            module,
            name,
            fields,
        ):
            return kind
    return collections.namedtuple(name.rpartition(".")[2], fields)
