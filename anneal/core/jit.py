"""Numba's options, and a disk cache that sees edits to callees."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast, overload

import numba
from numba.core.caching import FunctionCache
from numba.extending import is_jitted, register_jitable

from anneal.core.fingerprint import fingerprint
from anneal.core.introspection import is_internal
from anneal.core.recompilation import record_compilation, set_symbol_suffix

__all__ = ["cached", "inline", "is_cached", "is_jitted", "jit"]


if numba.config.DISABLE_JIT:
    raise RuntimeError(
        "anneal's kernels cannot run interpreted, and NUMBA_DISABLE_JIT is set. Unset it. To debug "
        "a jitted function of your own, pass its .py_func."
    )

# "contract" allows fused multiply-add and nothing else: full fastmath deletes NaN checks.
_OURS: dict[str, Any] = {"no_cfunc_wrapper": True, "fastmath": {"contract"}, "error_model": "numpy"}


@overload
def jit[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def jit[F: Callable[..., Any]](*, cache: bool) -> Callable[[F], F]: ...
def jit(function: Any = None, /, *, cache: bool = False) -> Any:
    """Compile a function, or the `propose` or `apply` method of a NamedTuple, with Numba.

    An index out of range raises `IndexError`. A run compiles the function again if a global that
    it reads has changed.

    Parameters
    ----------
    cache
        Keep the machine code on disk. It is compiled again when the function, anything that it
        calls or a global that it reads has changed.
    """
    if function is None:
        return lambda later: jit(later, cache=cache)  # type: ignore[call-overload]
    # Inlined into the loop, a move counts no references to its arrays.
    options = {"nogil": True, "forceinline": True, "_nrt": True}
    compiled = numba.njit(**options, boundscheck=not is_internal(function))(function)
    if cache and function.__closure__:
        # Closures that different processes have cached could otherwise share a symbol.
        set_symbol_suffix(function)
    return _with_cache(compiled) if cache else compiled


@overload
def cached[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def cached[F: Callable[..., Any]](
    *, allocates: bool = ..., inner: bool = ...
) -> Callable[[F], F]: ...
def cached(function: Any = None, /, *, allocates: bool = False, inner: bool = False) -> Any:
    """Compile one of our kernels, closures included, and keep it on disk.

    Unless it `allocates`, it counts no references, which would keep loops from vectorizing. An
    `inner` one compiles sooner, for want of an entry from Python: only compiled code may call it.
    """
    if function is None:
        return functools.partial(cached, allocates=allocates, inner=inner)
    _name_after_closure(function)
    # With the options of an `inline` caller, an inner kernel shares its compiled callees.
    entry = {"no_cpython_wrapper": True, "forceinline": True} if inner else {"nogil": True}
    return _with_cache(numba.njit(_nrt=allocates, **entry, **_OURS)(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """Let `function` be inlined into compiled code; called from Python it stays interpreted."""
    _name_after_closure(function)
    return cast(F, register_jitable(forceinline=True, **_OURS)(function))


def is_cached(function: object) -> bool:
    """Whether `function` is compiled and kept on disk."""
    return isinstance(getattr(function, "_cache", None), _CalleeAwareCache)


class _CalleeAwareCache(FunctionCache):  # type: ignore[misc]
    """Numba's own key covers one file, and so runs old code after an edit to a callee."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        code = fingerprint(self._py_func, compiled=True)
        return sig, codegen.magic_tuple(), code, _extensions()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            loaded = super().load_overload(sig, target_context)
        except Exception:  # a file is truncated, or the index names a class that is gone
            self.flush()
            loaded = None
        if loaded is None:
            _say_compiling()
        else:
            record_compilation(self._py_func)
        return loaded


@functools.cache
def _extensions() -> str:
    """A hash of our modules that extend Numba: operators and methods are not reached by name."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
    return fingerprint([source for source in sources if b"from numba" in source])


@functools.cache
def _say_compiling() -> None:
    print("anneal: compiling for this machine; later runs start at once.", file=sys.stderr)


def _with_cache(compiled: Any) -> Any:
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled._cache = _CalleeAwareCache(compiled.py_func)
    return compiled


def _name_after_closure(function: Any) -> None:
    """Give each specialization of a closure its own symbol and cache file."""
    if function.__closure__:
        cells = inspect.getclosurevars(function).nonlocals.values()
        names = [
            f"{cell.__module__}.{cell.__qualname__}" if callable(cell) else fingerprint(cell)
            for cell in cells
        ]
        function.__qualname__ += "_" + hashlib.sha256(repr(names).encode()).hexdigest()[:12]
