"""A NumPy `Generator` whose single draws are cheap, in Python and under Numba.

Moves draw one number at a time, where NumPy takes microseconds and Numba allocates an array.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload_method,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.numpy_support import as_dtype
from numba.np.random import generator_methods
from numpy.random import SFC64, BitGenerator, Generator

from anneal.core.fingerprint import fingerprint
from anneal.core.jit import inline

POOL = 512  # numbers drawn ahead: the cost of a call to NumPy against the size of a checkpoint
SHORT = 8  # up to this many values, a Python loop beats NumPy's set-up
WIDEST = 2**24  # the remainder of 53 bits by a wider range would begin to favour some values
WIDEST_UNREJECTED = 2**32  # in compiled code: the odds of two values differ by under 2^-32
BITS = 2**53  # the bound of the numbers that all others are made from
UNBUFFERED = 0  # a key of the pools, once nothing may be drawn ahead
BOUNDS = 8  # that get a pool of their own, first come: most moves use two or three, over and over
STATE_WORDS = 5  # of NumPy's SFC64: the generator's four, and a buffered 32-bit value


def stream(parent: Generator) -> Generator:
    """A new stream, of the kind that a `FastGenerator` takes."""
    return Generator(SFC64(parent.spawn(1)[0].bit_generator.seed_seq))  # type: ignore[arg-type]


class FastGenerator(Generator):
    """A view of `source`, from `stream`, with the numbers that it has drawn ahead in `pools`.

    Each pool holds numbers below its key. Both are changed in place, and hold the whole state.
    A single integer is an `int`. Once `bit_generator` has been read, nothing is drawn ahead, so
    that saving and restoring its state repeats the stream.
    """

    __slots__ = ("_bits", "_pools", "_source")

    def __init__(self, source: Generator, pools: dict[int, list[int]]) -> None:
        if type(source.bit_generator) is not SFC64:  # compiled code steps it without asking
            raise TypeError("A FastGenerator needs the bit generator SFC64.")
        super().__init__(source.bit_generator)
        self._pools, self._bits = pools, pools.setdefault(BITS, [])
        self._source = source.bit_generator

    @property
    def bit_generator(self) -> BitGenerator:
        """As `numpy.random.Generator.bit_generator`."""
        for pool in self._pools.values():
            pool.clear()
        self._pools[UNBUFFERED] = []
        return self._source

    def spawn(self, n_children: int) -> list[Any]:
        """As `numpy.random.Generator.spawn`."""
        return Generator(self._source).spawn(n_children)

    def __reduce__(self) -> Any:
        return FastGenerator, (Generator(self._source), self._pools)

    def random(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        """As `numpy.random.Generator.random`."""
        if size is None and dtype is None and out is None:
            return (self._bits or self._refill(BITS)).pop() * 2.0**-53
        return Generator.random(self, size, dtype, out)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = None, endpoint: Any = None
    ) -> Any:
        """As `numpy.random.Generator.integers`."""
        if high is None and size is None and dtype is None and endpoint is None:
            try:
                if pool := self._pools.get(low):
                    return pool.pop()
            except TypeError:  # an array of bounds
                pass
            if type(low) is int and 0 < low < WIDEST:
                if (
                    pool is not None or len(self._pools) <= BOUNDS
                ) and UNBUFFERED not in self._pools:
                    return self._refill(low).pop()
                return (self._bits or self._refill(BITS)).pop() % low
        if high is None:
            low, high = 0, low
        if (
            dtype is None
            and not endpoint
            and type(low) is type(high) is int
            and 0 < high - low < WIDEST
        ):
            if size is None:
                return low + (self._bits or self._refill(BITS)).pop() % (high - low)
            if type(size) is int and 0 < size <= SHORT:
                return np.array([low + self.integers(high - low) for _ in range(size)])
        dtype = np.int64 if dtype is None else dtype
        return Generator.integers(self, low, high, size, dtype, bool(endpoint))

    def choice(self, a: Any, size: Any = None, replace: bool = True, *args: Any, **kw: Any) -> Any:
        """As `numpy.random.Generator.choice`."""
        if type(a) is int and a > 0 and not (args or kw):
            if replace or size is None:
                return self.integers(a, size=size)
            if type(size) is int and 0 < size <= min(a, SHORT):
                chosen: list[int] = []
                while len(chosen) < size:
                    if (value := self.integers(a)) not in chosen:
                        chosen.append(value)
                return np.array(chosen)
        return Generator.choice(self, a, size, replace, *args, **kw)

    def _refill(self, bound: int) -> list[int]:
        pool, count = self._pools.setdefault(bound, []), 1 if UNBUFFERED in self._pools else POOL
        pool += ((self._source.random_raw(count) >> 11) % bound).tolist()
        return pool


@intrinsic  # type: ignore[untyped-decorator]
def _words(_: Any, rng: Any) -> Any:
    """A pointer to the four words of SFC64."""
    pointer = types.CPointer(types.uint64)

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = context.make_helper(builder, rng, values[0]).bit_generator
        state = context.make_helper(builder, _BITS, bits).state
        return builder.inttoptr(state, context.get_value_type(pointer))

    return pointer(rng), code


@intrinsic  # type: ignore[untyped-decorator]
def allocate_generator(_: Any, rng: Any) -> Any:
    """A generator like `rng`, whose unset state lasts until the calling function returns."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        copy = context.make_helper(builder, rng, values[0])
        bits = context.make_helper(builder, _BITS, copy.bit_generator)
        words = cgutils.alloca_once(builder, ir.ArrayType(ir.IntType(64), STATE_WORDS))
        bits.state = builder.ptrtoint(words, cgutils.intp_t)
        copy.bit_generator = bits._getvalue()
        return copy._getvalue()

    return rng(rng), code


@inline
def copy_state(source: Any, target: Any) -> None:
    """Give the generator `target` the state of `source`."""
    for index in range(STATE_WORDS):
        _words(target)[index] = _words(source)[index]


@intrinsic  # type: ignore[untyped-decorator]
def _high_product(_: Any, first: Any, second: Any) -> Any:
    """The upper 64 bits of a 128-bit product."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), code


@inline
def _next(rng: Any) -> Any:
    """One step of Doty-Humphrey's Small Fast Chaotic generator, exactly as NumPy takes it."""
    words = _words(rng)
    a, b, c, count = words[0], words[1], words[2], words[3]
    bits = a + b + count
    words[0] = b ^ (b >> np.uint64(11))
    words[1] = c + (c << np.uint64(3))
    words[2] = ((c << np.uint64(24)) | (c >> np.uint64(40))) + bits
    words[3] = count + np.uint64(1)
    return bits


@inline
def _draw_offset(rng: Any, low: Any, high: Any, endpoint: Any) -> Any:
    """An unsigned number below high − low, or with `endpoint` up to it."""
    if high < low or (high == low and not endpoint):
        raise ValueError("rng.integers was given an empty range: high <= low.")
    count, bits = np.uint64(high) - np.uint64(low) + np.uint64(endpoint), _next(rng)
    if count - np.uint64(1) < np.uint64(WIDEST_UNREJECTED):
        return _high_product(bits, count)
    while count and bits * count < (np.uint64(0) - count) % count:  # Lemire's rejection
        bits = _next(rng)
    return _high_product(bits, count) if count else bits


def _is_omitted(value: Any) -> bool:
    return isinstance(value, types.Omitted | types.NoneType) or not isinstance(value, types.Type)


def _compiled_integers(rng, low, high=None, size=None, dtype=np.int64, endpoint=False):  # type: ignore[no-untyped-def]
    from_zero, single, plain = map(_is_omitted, (high, size, dtype))
    kind = np.int64 if plain else as_dtype(dtype.instance_type).type
    least, greatest = (0, 1) if kind is np.bool_ else (np.iinfo(kind).min, np.iinfo(kind).max)

    def integers(rng, low, high=None, size=None, dtype=np.int64, endpoint=False):  # type: ignore[no-untyped-def]
        first, end = (0, low) if from_zero else (low, high)
        if not plain and (first < least or end - (not endpoint) > greatest):
            raise ValueError("rng.integers was given a range that is out of bounds for its dtype.")
        if single:
            value = np.uint64(first) + _draw_offset(rng, first, end, endpoint)
            return np.int64(value) if plain else dtype(value)
        values = np.empty(size, dtype)
        for index in range(values.size):
            values.flat[index] = np.uint64(first) + _draw_offset(rng, first, end, endpoint)
        return values

    return integers


def _compiled_random(rng, size=None, dtype=np.float64):  # type: ignore[no-untyped-def]
    if not (_is_omitted(size) and _is_omitted(dtype)):
        return generator_methods.NumPyRandomGeneratorType_random(rng, size, dtype)
    return lambda rng, size=None, dtype=np.float64: np.int64(_next(rng) >> np.uint64(11)) * 2.0**-53


class _FastGeneratorType(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    """Inherits every distribution that Numba has. It holds no reference, so passing it is free."""

    def __init__(self) -> None:
        super().__init__("FastGenerator")
        # The name is in the key of every cached move, which an edit here must change.
        self.name = (
            f"FastGenerator{fingerprint((_compiled_integers, _compiled_random), compiled=True)[:8]}"
        )


_BITS = types.NumPyRandomBitGeneratorType("bit_generator")
_TYPE = FastGenerator._numba_type_ = _FastGeneratorType()  # type: ignore[attr-defined]
typeof_impl.register(FastGenerator)(lambda value, context: _TYPE)
_OPTIONS = {"jit_options": {"forceinline": True}, "strict": False}
overload_method(_FastGeneratorType, "integers", **_OPTIONS)(_compiled_integers)
overload_method(_FastGeneratorType, "random", **_OPTIONS)(_compiled_random)


@register_model(_FastGeneratorType)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("bit_generator", _BITS)])


@unbox(_FastGeneratorType)  # type: ignore[untyped-decorator]
def _unbox(kind: Any, rng: Any, c: Any) -> Any:
    """Read the ``bitgen_t`` of NumPy's C interface: a state, then functions that step it."""
    source = c.pyapi.object_getattr_string(rng, "_source")
    capsule = c.pyapi.object_getattr_string(source, "capsule")
    signature = ir.FunctionType(cgutils.voidptr_t, [c.pyapi.pyobj, c.pyapi.cstring])
    get = cgutils.get_or_insert_function(c.builder.module, signature, "PyCapsule_GetPointer")
    name = c.context.insert_const_string(c.builder.module, "BitGenerator")
    fields = c.builder.bitcast(c.builder.call(get, [capsule, name]), cgutils.intp_t.as_pointer())
    bits = c.context.make_helper(c.builder, _BITS)
    bits.parent = source
    members = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
    for index, member in enumerate(members):
        setattr(bits, member, c.builder.load(cgutils.gep(c.builder, fields, index)))
    c.pyapi.decref(capsule)
    c.pyapi.decref(source)
    native = c.context.make_helper(c.builder, kind)
    native.bit_generator = bits._getvalue()
    return NativeValue(native._getvalue())
