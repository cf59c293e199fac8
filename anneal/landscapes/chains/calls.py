"""How compiled code calls a user's function, be it jitted or plain Python.

Either is passed by its address, so one compiled loop serves them all and stays on disk. A jitted
function is called under an explicit `FunctionType`, so its exceptions propagate, as Python's do.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic

from anneal.core.jit import cached, is_jitted
from anneal.core.protocols import Floats

VECTOR = types.float64[::1]


@intrinsic  # type: ignore[untyped-decorator]
def call_python(_: Any, address: Any) -> Any:
    """Call the Python object whose `id` is `address`, with no arguments, for a float."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        lock = api.gil_ensure()
        returned = api.call_function_objargs(builder.inttoptr(arguments[0], api.pyobj), [])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
            api.gil_release(lock)
            context.call_conv.return_exc(builder)
        value = api.float_as_double(returned)
        api.decref(returned)
        api.gil_release(lock)
        return value

    return types.float64(types.intp), emit


def _caller(returns: Any, *, gil: bool) -> Any:
    """An intrinsic that calls one of our compiled functions, at an address, with a tuple."""

    @intrinsic  # type: ignore[untyped-decorator]
    def call(_: Any, address: Any, arguments: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            api, rules, kinds = context.get_python_api(builder), context.call_conv, tuple(arguments)
            pointer = rules.get_function_type(returns, kinds).as_pointer()
            callee, parts = (
                builder.inttoptr(values[0], pointer),
                cgutils.unpack_tuple(builder, values[1]),
            )
            lock = api.gil_ensure() if gil else None
            status, value = rules.call_function(builder, callee, returns, kinds, parts)
            if gil:
                api.gil_release(lock)
            with cgutils.if_unlikely(builder, status.is_error):
                rules.return_status_propagate(builder, status)
            return value

        return returns(types.intp, arguments), emit

    return call


call_routine = _caller(types.float64, gil=False)
_call_freely, _call_with_gil = _caller(types.intp, gil=False), _caller(types.intp, gil=True)


def routine_address(routine: Any, *arguments: Any) -> int:
    """Compile `routine` for `call_routine`, with arguments like these.

    Called by name, a large routine would be optimized again with each function above it.
    """
    kinds = tuple(map(numba.typeof, arguments))
    routine.compile(kinds)
    assert routine.overloads[kinds].signature.return_type == types.float64
    return _address(routine.overloads[kinds])


@cached
def _enter(address: int, gil: bool, arguments: Any) -> Any:
    return _call_with_gil(address, arguments) if gil else _call_freely(address, arguments)


def entry_point(loop: Any, arguments: tuple[Any, ...], *, gil: bool) -> Callable[..., int]:
    """`loop` as a function of a tuple like `arguments`, which it does not type at each call.

    One that calls Python keeps the `gil` throughout: beside a busy thread, taking it back would
    cost 5 ms for every call.
    """
    kinds = tuple(map(numba.typeof, arguments))
    loop.compile(kinds)
    enter = _enter.compile((types.intp, types.boolean, types.Tuple(kinds)))  # type: ignore[attr-defined]
    return functools.partial(enter, _address(loop.overloads[kinds]), gil)


def _function_at(returns: Any) -> Any:
    """An intrinsic for the jitted function of a vector and `args` at an address.

    Passing the function itself would have Numba look that address up at each call, for 100 µs.
    """

    @intrinsic  # type: ignore[untyped-decorator]
    def function_at(_: Any, address: Any, args: Any) -> Any:
        kind = types.FunctionType(returns(VECTOR, *args))

        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            function = cgutils.create_struct_proxy(kind)(context, builder)
            function.jit_addr = builder.inttoptr(arguments[0], cgutils.voidptr_t)
            return function._getvalue()

        return kind(types.intp, args), emit

    return function_at


energy_at, _gradient_at = _function_at(types.float64), _function_at(VECTOR)


@cached(allocates=True)
def call_gradient(address: int, point: Floats, args: Any, out: Floats) -> None:
    """Fill `out` from a jitted gradient, and free the array that it made."""
    gradient = _gradient_at(address, args)(point, *args)
    if len(gradient) != len(out):
        raise ValueError("The gradient must have one number for each variable.")
    for i in range(len(out)):
        out[i] = gradient[i]


def jitted_address(function: Any, args: tuple[Any, ...], returns: Any) -> int:
    """Where the machine code of ``function(vector, *args)`` is, if it `returns` that type; or 0.

    Any other function is called through Python, which also reports what it does wrong.
    """
    if not is_jitted(function):
        return 0
    try:
        kinds = (VECTOR, *numba.typeof(args))
        signature = numba.typeof(function).get_call_type(function.typingctx, kinds, {})
    except ValueError, TypeError, numba.TypingError:
        return 0
    if signature is None or signature.args[1:] != kinds[1:] or signature.return_type != returns:
        return 0
    return _address(function.overloads[signature.args])


def _address(compiled: Any) -> int:
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
