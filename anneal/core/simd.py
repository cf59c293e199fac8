"""Vectors of lanes for compiled code, which LLVM maps to the widest registers that the CPU has.

Operators work lane by lane, and spread a scalar over all lanes. A comparison gives a mask: a
uint64 with a bit for each lane. Integers keep their width and wrap, except that a difference
saturates, so that it always has the right sign.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "==", operator.gt: ">"}
_ARITHMETIC: dict[Any, tuple[str, ...]] = {  # the instruction for integers, and for floats
    operator.add: ("add", "fadd"),
    operator.sub: ("ssub.sat", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.and_: ("and_",),
    operator.or_: ("or_",),
    operator.xor: ("xor",),
    operator.lshift: ("shl",),
    operator.rshift: ("shr",),
    min: ("<", "<"),
    max: (">", ">"),
}
_MASK = ir.IntType(64)


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of `lanes` numbers of one type."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.floats = isinstance(dtype, types.Float)
        self.element = ir.IntType(dtype.bitwidth)
        if self.floats:
            self.element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.llvm = ir.VectorType(self.element, lanes)
        self.suffix = f"v{lanes}{'f' if self.floats else 'i'}{dtype.bitwidth}"
        super().__init__(f"{dtype}x{lanes}")

    def spread(self, context: Any, builder: Any, value: Any, kind: Any) -> Any:
        """`value`, a vector of this type or any scalar, as a vector of this type."""
        if kind == self:
            return value
        scalar = context.cast(builder, value, kind, self.dtype)
        first = builder.insert_element(self.llvm(ir.Undefined), scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), self.lanes)(None))

    def compare(self, builder: Any, symbol: str, a: Any, b: Any) -> Any:
        """A vector of flags."""
        if self.floats:
            return builder.fcmp_ordered(symbol, a, b)
        return (builder.icmp_signed if self.dtype.signed else builder.icmp_unsigned)(symbol, a, b)

    def operate(self, builder: Any, operation: Any, a: Any, b: Any) -> Any:
        """Apply one of the operators."""
        if operation in _COMPARISONS:
            flags = self.compare(builder, _COMPARISONS[operation], a, b)
            return builder.zext(builder.bitcast(flags, ir.IntType(self.lanes)), _MASK)
        name = _ARITHMETIC[operation][self.floats]
        if name in ("<", ">"):
            return builder.select(self.compare(builder, name, a, b), a, b)
        if name == "ssub.sat":
            return _call(builder, f"llvm.{name}.{self.suffix}", self.llvm, a, b)
        if name == "shr":
            name = "ashr" if self.dtype.signed else "lshr"
        return getattr(builder, name)(a, b, flags=["contract"] if self.floats else [])

    def convert(self, builder: Any, value: Any, to: Vector) -> Any:
        """The nearest numbers of another type; floats become integers by rounding down."""
        wider = to.dtype.bitwidth > self.dtype.bitwidth
        if self.floats and not to.floats:
            name = f"llvm.floor.{self.suffix}"
            return builder.fptosi(_call(builder, name, self.llvm, value), to.llvm)
        if self.floats:
            return (builder.fpext if wider else builder.fptrunc)(value, to.llvm)
        if to.floats:
            return builder.sitofp(value, to.llvm)
        return (builder.sext if wider else builder.trunc)(value, to.llvm)

    def address(self, context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
        """A pointer to the vector that starts at ``array.flat[index]``."""
        data = context.make_array(kind)(context, builder, array).data
        return builder.bitcast(builder.gep(data, [index]), self.llvm.as_pointer())


class Windows(types.Type):  # type: ignore[misc]
    """The Numba type of an array that is read as vectors, each `stride` after the last."""

    def __init__(self, vector: Vector, stride: int) -> None:
        self.vector, self.stride = vector, stride
        super().__init__(f"{vector}by{stride}")

    def item(self, builder: Any, first: Any, index: Any) -> Any:
        """Load the vector of that index."""
        start = builder.bitcast(first, self.vector.element.as_pointer())
        start = builder.gep(start, [builder.mul(index, index.type(self.stride))])
        return builder.load(builder.bitcast(start, first.type), align=1)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _intrinsic(define: Callable[..., Any]) -> Any:
    """An instruction: from its arguments' types, `define` gives its signature and its code."""
    return extending.intrinsic(prefer_literal=True)(define)


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` numbers from ``array.flat[index]`` on. `lanes` is a constant."""
    vector = Vector(array.dtype, lanes.literal_value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(vector.address(context, builder, array, *values[:2]), align=1)

    return vector(array, types.int64, lanes), code


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` from ``array.flat[index]`` on, converted to the array's type."""
    stored = Vector(array.dtype, vector.lanes)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = vector.convert(builder, values[2], stored)
        builder.store(value, stored.address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.int64, vector), code


@_intrinsic
def windows(_: Any, array: Any, lanes: Any, stride: Any) -> Any:
    """A view of `array` whose item k is ``load(array, k * stride, lanes)``."""
    kind = Windows(Vector(array.dtype, lanes.literal_value), stride.literal_value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return kind.vector.address(context, builder, array, values[0], _MASK(0))

    return kind(array, lanes, stride), code


@_intrinsic
def full(_: Any, lanes: Any, value: Any) -> Any:
    """`value` in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return vector.spread(context, builder, values[1], value)

    return vector(lanes, value), code


@_intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """The lanes of the vector `yes` that `mask` has a bit for, and `no` in the others."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[0], ir.IntType(yes.lanes))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), yes.lanes))
        return builder.select(flags, values[1], yes.spread(context, builder, values[2], no))

    return yes(types.uint64, yes, no), code


@_intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The same numbers as another type, rounded down if that is an integer."""
    to = Vector(dtype.instance_type, vector.lanes)
    return to(vector, dtype), lambda _, builder, __, values: vector.convert(builder, values[0], to)


@_intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as another type, in more lanes if that is narrower."""
    element = dtype.instance_type
    to = Vector(element, vector.lanes * vector.dtype.bitwidth // element.bitwidth)
    return to(vector, dtype), lambda _, builder, __, values: builder.bitcast(values[0], to.llvm)


@_intrinsic
def item(_: Any, vector: Any, lane: Any) -> Any:
    """The number in one lane."""
    return vector.dtype(vector, types.int64), lambda _, builder, __, v: builder.extract_element(*v)


@_intrinsic
def lowest(_: Any, vector: Any) -> Any:
    """The least of the lanes, none of which may be NaN."""
    name = f"llvm.vector.reduce.{'fmin' if vector.floats else 'smin'}.{vector.suffix}"

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        least = _call(builder, name, vector.element, *values)
        if vector.floats:
            least.fastmath.add("nnan")
        return least

    return vector.dtype(vector), code


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of 64-bit integer lanes."""
    name = f"llvm.vector.reduce.add.{vector.suffix}"
    return types.int64(vector), lambda _, builder, __, values: _call(builder, name, _MASK, *values)


@_intrinsic
def cell(_: Any, value: Any) -> Any:
    """A mutable ``[value]`` that lives in registers, until the calling function returns."""
    kind = types.unliteral(value)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return types.CPointer(kind)(kind), code


@_intrinsic
def as_word(_: Any, mask: Any) -> Any:
    """`mask`, with its origin hidden from the optimizer.

    LLVM would combine it with another word lane by lane, which without AVX-512 unpacks that word
    one bit at a time.
    """

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.asm(ir.FunctionType(_MASK, [_MASK]), "", "=r,0", values, side_effect=False)

    return types.uint64(types.uint64), code


@_intrinsic
def align_frame(_: Any) -> Any:
    """Start the calling function's stack frame on a cache line, so that no spill straddles two.

    That is otherwise left to the depth of the stack, and can slow a sweep by half.
    """

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        slot = cgutils.alloca_once(builder, ir.IntType(8))
        slot.align = 64
        builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r", [slot], side_effect=True)

    return types.none(), code


@_intrinsic
def count_bits(_: Any, mask: Any) -> Any:
    """How many lanes `mask` has a bit for; or, in a vector of words, each word's number of ones."""
    if not isinstance(mask, Vector):
        return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(*values)
    name = f"llvm.ctpop.{mask.suffix}"
    return mask(mask), lambda _, builder, __, values: _call(builder, name, mask.llvm, *values)


@_intrinsic
def first_bit(_: Any, mask: Any) -> Any:
    """The first lane that `mask` has a bit for."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), code


def _register(symbol: Any, operation: Any) -> None:
    @templates.infer_global(symbol)
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, _: Any) -> Any:
            vector = next((kind for kind in kinds if isinstance(kind, Vector)), None)
            if vector is None or len(kinds) != 2:
                return None
            return (types.uint64 if operation in _COMPARISONS else vector)(*kinds)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        pairs = zip(values, signature.args, strict=True)
        a, b = (vector.spread(context, builder, value, kind) for value, kind in pairs)
        return vector.operate(builder, operation, a, b)

    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        extending.lower_builtin(symbol, *kinds)(code)


for _operation in (*_COMPARISONS, *_ARITHMETIC):
    _register(_operation, _operation)
    if _in_place := getattr(operator, f"i{_operation.__name__.rstrip('_')}", None):
        _register(_in_place, _operation)
extending.type_callable(operator.invert)(lambda _: lambda v: v if isinstance(v, Vector) else None)
extending.lower_builtin(operator.invert, Vector)(
    lambda _, builder, __, values: builder.not_(*values)
)


@templates.infer_global(operator.getitem)
class _WindowTyping(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, kinds: Any, _: Any) -> Any:
        return kinds[0].vector(kinds[0], types.int64) if isinstance(kinds[0], Windows) else None


extending.lower_builtin(operator.getitem, Windows, types.int64)(
    lambda _, builder, signature, values: signature.args[0].item(builder, *values)
)
extending.register_model(Vector)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.llvm)
)
extending.register_model(Windows)(
    lambda manager, kind: extending.models.PrimitiveModel(
        manager, kind, kind.vector.llvm.as_pointer()
    )
)


def aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """Zeros that start on a cache line, from which vectors load fastest."""
    space = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, space, -space.__array_interface__["data"][0] % 64)
