"""Copying and comparing states of any kind."""

import contextlib
import copy
import dataclasses
from collections.abc import Hashable, Mapping, Sequence, Set, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from anneal.core.fingerprint import fingerprint

_ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes, *np.sctypeDict.values()})
_ATOMS -= {np.void, np.object_}
_EXACT = _ATOMS - {float, np.float64}


def clone(state: Any) -> Any:
    """A copy that shares nothing changeable with `state`."""
    kind = type(state)
    if kind is np.ndarray and not state.dtype.hasobject:
        return state.copy()
    if kind in (list, tuple, set, dict) and _is_flat(state):
        return copy.copy(state)
    if kind is list and all(type(row) is list and _is_flat(row) for row in state):
        return [row.copy() for row in state]
    if hasattr(kind, "_numba_type_"):
        return _clone_numba(state)
    if isinstance(state, tuple) and hasattr(kind, "_fields") and not arrays_of(state):
        return state._make(map(clone, state))  # type: ignore[attr-defined]
    return copy.deepcopy(state)


def clone_containers(state: Any, top: bool = True) -> Any:
    """A copy whose lists, dicts, sets and arrays are new, but hold the user's own objects."""
    kind = type(state)
    if kind in (list, tuple):
        return kind(clone_containers(item, False) for item in state)
    if kind is dict:
        return {key: clone_containers(item, False) for key, item in state.items()}
    if kind in (set, np.ndarray):
        return state.copy()
    return clone(state) if top else state


def same(first: Any, second: Any) -> bool:
    """Whether two states are equal, by their own ``==`` or else by their `value_of`."""
    with contextlib.suppress(ValueError):  # there are arrays inside
        if first is second or first == second:
            return True
    return value_of(first) == value_of(second)


def value_of(state: Any) -> Hashable:
    """A key that states share if they hold the same values, whatever their types and round-off."""
    if isinstance(state, np.ndarray) and not state.dtype.hasobject:
        if state.dtype.kind == "f":
            fractions, exponents = np.frexp(state + 0.0)
            state = np.ldexp(fractions.astype(np.float32).astype(float), exponents)
        return state.shape, state.tobytes()
    if type(state) in (list, tuple) and _EXACT.issuperset(map(type, state)):
        return tuple(state)
    if isinstance(state, float):
        return float(f"{state:.7g}")
    if type(state) in _ATOMS:
        return state  # type: ignore[no-any-return]
    if isinstance(state, Mapping):
        return frozenset((value_of(key), value_of(item)) for key, item in state.items())
    if isinstance(state, Set):
        return frozenset(map(value_of, state))
    if isinstance(state, Sequence | np.ndarray):
        return tuple(map(value_of, state))
    if names := getattr(getattr(state, "_numba_type_", None), "struct", None):  # a jitclass
        return tuple(value_of(getattr(state, name)) for name in names)
    if dataclasses.is_dataclass(state):
        return tuple(value_of(getattr(state, part.name)) for part in dataclasses.fields(state))
    return fingerprint(state)


def arrays_of(state: Any) -> list[NDArray[Any]]:
    """The arrays that hold all that can change in `state`; none if it is not made of arrays."""
    arrays, waiting = [], [state]
    for part in waiting:
        if type(part) is np.ndarray and part.flags.c_contiguous and not part.dtype.hasobject:
            arrays.append(part)
        elif isinstance(part, tuple):
            waiting += part
        elif type(part) not in _ATOMS:
            return []
    return arrays


def elements(state: Any) -> int:
    """About how many values `state` holds."""
    if isinstance(state, np.ndarray):
        return state.size
    if isinstance(state, Sized) and not isinstance(state, list | tuple | dict):
        return len(state)
    parts = vars(state) if hasattr(state, "__dict__") else state
    if not isinstance(parts, list | tuple | dict):
        return 1
    if _is_flat(parts):
        return len(parts)
    items = parts.values() if isinstance(parts, dict) else parts
    return sum(elements(item) if _is_container(item) else 1 for item in items)


def _is_container(item: Any) -> bool:
    return isinstance(item, np.ndarray | list | tuple | dict | set)


def _is_flat(state: Any) -> bool:
    return _ATOMS.issuperset(map(type, state.values() if type(state) is dict else state))


def _clone_numba(state: Any) -> Any:
    if not hasattr(state, "copy"):
        raise TypeError(
            f"A state of the class {type(state).__name__} cannot be copied. Give it a method "
            "copy(), or use a NamedTuple of arrays."
        )
    twin = state.copy()
    if isinstance(state, Sequence | Mapping):  # a typed list or dict, which may hold arrays
        for key, item in state.items() if isinstance(state, Mapping) else enumerate(state):
            if type(item) in _ATOMS:
                break
            twin[key] = clone(item)
    return twin
