"""What the compiled loop needs of raw memory: no reference counts, no heap, and quick copies."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from anneal.core.jit import inline
from anneal.states.copying import arrays_of

Bytes = tuple[NDArray[np.uint8], ...]


def bytes_of(state: Any) -> Bytes:
    """Views of the arrays of `state` as bytes; none if it is not made of arrays."""
    return tuple(array.reshape(-1).view(np.uint8) for array in arrays_of(state))


@inline
def shelve(parts: Any, rows: Any, row: int) -> None:
    """Copy each of `parts` into row `row` of the flat array beside it in `rows`."""
    for index in range(len(parts)):
        part = parts[index]
        copy_bytes(rows[index], row * part.size, part, 0, part.size)


@inline
def unshelve(parts: Any, rows: Any, row: int) -> None:
    """The inverse of `shelve`."""
    for index in range(len(parts)):
        part = parts[index]
        copy_bytes(part, 0, rows[index], row * part.size, part.size)


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(_: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    """Copy `count` entries between contiguous arrays of one type."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, start = (
            builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
            for kind, array, offset in ((target, *values[:2]), (source, *values[2:4]))
        )
        size = context.get_abi_sizeof(context.get_data_type(target.dtype))
        cgutils.raw_memcpy(builder, to, start, values[4], size)

    return types.none(target, types.intp, source, types.intp, types.intp), code


@intrinsic  # type: ignore[untyped-decorator]
def borrowed(_: Any, value: Any) -> Any:
    """`value`, with its arrays as views that count no references. The caller keeps them alive."""

    def lend(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            for length in cgutils.unpack_tuple(builder, array.shape):
                # This lets LLVM merge the two comparisons of each bounds check.
                builder.assume(builder.icmp_signed(">=", length, length.type(0)))
            return array._getvalue()
        if isinstance(kind, types.BaseTuple):
            members = zip(kind, cgutils.unpack_tuple(builder, item, len(kind)), strict=True)
            lent = [lend(context, builder, *member) for member in members]
            return context.make_tuple(builder, kind, lent)
        context.nrt.incref(builder, kind, item)
        return item

    return value(value), lambda context, builder, _, items: lend(context, builder, value, items[0])


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def on_stack(_: Any, length: Any, dtype: Any) -> Any:
    """A zeroed array of a constant `length` that lasts until the calling function returns."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        size, array = context.get_abi_sizeof(item), context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, item, size=length.literal_value)
        cgutils.memset(builder, data, cgutils.intp_t(size * length.literal_value), 0)
        shape, strides = [cgutils.intp_t(length.literal_value)], [cgutils.intp_t(size)]
        populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(length, dtype), code


@intrinsic  # type: ignore[untyped-decorator]
def present(_: Any, value: Any) -> Any:
    """`value`, which may have been None but is not."""
    kind = value.type if isinstance(value, types.Optional) else value

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = values[0] if kind is value else context.make_helper(builder, value, values[0]).data
        context.nrt.incref(builder, kind, item)
        return item

    return kind(value), code
