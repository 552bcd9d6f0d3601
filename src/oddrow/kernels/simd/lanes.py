"""Sixteen 32-bit lanes handled as one inside kernels; LLVM maps them to any processor.

A lane holds a float32, or where an operation says so two int16 or one int32. Numba's own
vectoriser will not keep a tile of sums in registers.
"""

import ctypes
from typing import Any

import numpy as np
from llvmlite import ir

from oddrow.kernels.arrays import Singles
from oddrow.kernels.jit import instruction

WIDTH = 16
_BYTE, _INT = ir.IntType(8), ir.IntType(32)
LANES = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


def empty_lanes(n_rows: int) -> Singles:
    """Rows of lanes, aligned so that none straddles two cache lines."""
    spare = np.empty((n_rows + 1) * WIDTH, np.float32)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) // spare.itemsize % WIDTH
    return spare[skip : skip + n_rows * WIDTH].reshape(n_rows, WIDTH)


def call(builder: Any, name: str, result: Any, *values: Any, fastmath: Any = ()) -> Any:
    """One of LLVM's built-in functions."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.declare_intrinsic(f"llvm.{name}", fnty=kind)
    return builder.call(function, values, fastmath=fastmath)


def repeated(builder: Any, value: Any, width: int = WIDTH) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, width)(None))


def _call(builder: Any, name: str, *values: Any) -> Any:
    return call(builder, f"{name}.v{WIDTH}f32", LANES, *values, fastmath=("nnan", "nsz"))


def _as_integers(builder: Any, name: str, *values: Any) -> Any:
    integers = (builder.bitcast(value, _INTS) for value in values)
    return builder.bitcast(call(builder, f"{name}.v{WIDTH}i32", _INTS, *integers), LANES)


def _row_address(builder: Any, array: Any, row: Any) -> Any:
    return builder.gep(builder.bitcast(array.data, LANES.as_pointer()), [row])


def _load(builder: Any, array: Any, row: Any) -> Any:
    return builder.load(_row_address(builder, array, row), align=4)


def _store(builder: Any, array: Any, row: Any, value: Any) -> None:
    builder.store(value, _row_address(builder, array, row), align=4)


def _prefetch(builder: Any, array: Any, row: Any) -> None:
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    _touch(builder, builder.gep(builder.bitcast(array.data, _BYTE.as_pointer()), [offset]))


def _align_stack(builder: Any) -> None:
    with builder.goto_entry_block():
        anchor = builder.alloca(_BYTE)
    anchor.align = 64
    _touch(builder, anchor)


def _touch(builder: Any, address: Any) -> None:
    call(builder, "prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


def _tally(builder: Any, a: Any, b: Any, counts: Any) -> Any:
    ones = builder.zext(builder.fcmp_ordered("<=", a, b), _INTS)
    return _add_integers(builder, counts, ones)


def _largest(builder: Any, counts: Any) -> Any:
    return call(builder, f"vector.reduce.smax.v{WIDTH}i32", _INT, builder.bitcast(counts, _INTS))


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _with_low_bits(builder: Any, a: Any, mask: Any, bits: Any) -> Any:
    high = builder.and_(builder.bitcast(a, _INTS), repeated(builder, builder.not_(mask)))
    return builder.bitcast(builder.or_(high, repeated(builder, bits)), LANES)


def _pack(builder: Any, a: Any, b: Any) -> Any:
    # Adding 1.5 * 2^23 leaves the nearest whole number in a float's low bits.
    shift = LANES([1.5 * 2**23] * WIDTH)
    shorts = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    first, second = (builder.bitcast(builder.fadd(part, shift), shorts) for part in (a, b))
    low_halves = [2 * lane + part * 2 * WIDTH for lane in range(WIDTH) for part in (0, 1)]
    pairs = builder.shuffle_vector(first, second, ir.VectorType(_INT, 2 * WIDTH)(low_halves))
    return builder.bitcast(pairs, LANES)


def _add_products(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    shorts, wide = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(_INT, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(x, shorts), wide) for x in (a, b)))
    even, odd = (
        builder.shuffle_vector(products, products, _INTS(list(range(first, 2 * WIDTH, 2))))
        for first in (0, 1)
    )
    return _add_integers(builder, builder.add(even, odd), sums)


def _add_integers(builder: Any, a: Any, b: Any) -> Any:
    total = builder.add(builder.bitcast(a, _INTS), builder.bitcast(b, _INTS))
    return builder.bitcast(total, LANES)


def _add_apart(builder: Any, a: Any, b: Any) -> Any:
    """The fence keeps LLVM from merging this sum with those that made b."""
    return _add_integers(builder, a, call(builder, f"arithmetic.fence.v{WIDTH}f32", LANES, b))


_unary = instruction(LANES, LANES)
_binary = instruction(LANES, LANES, LANES)
_ternary = instruction(LANES, LANES, LANES, LANES)

# (array, row) and (array, row, lanes), of a contiguous 32-bit array that is WIDTH wide
load = instruction(LANES, "array", "intp")(_load)
store = instruction("void", "array", "intp", LANES)(_store)
prefetch = instruction("void", "array", "intp")(_prefetch)  # a row that will soon be needed
# For a kernel that runs out of registers. Otherwise, by the luck of its caller's depth, a vector
# that is set aside can straddle two pages and slow it by half.
align_stack = instruction("void")(_align_stack)
splat = instruction(LANES, "float32")(repeated)  # one value in every lane
splat_integer = instruction(LANES, "int32")(
    lambda builder, value: builder.bitcast(repeated(builder, value), LANES)
)
add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
multiply_add = _ternary(lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))
square_root = _unary(lambda builder, a: _call(builder, "sqrt", a))
# Not compare-and-select, which LLVM can turn into masked stores that are very slow on AMD.
minimum = _binary(lambda builder, a, b: _call(builder, "minnum", a, b))
maximum = _binary(lambda builder, a, b: _call(builder, "maxnum", a, b))
# Of int32, which also puts floats that are not negative in order.
lesser = _binary(lambda builder, a, b: _as_integers(builder, "smin", a, b))
greater = _binary(lambda builder, a, b: _as_integers(builder, "smax", a, b))
add_integers = _binary(_add_integers)
add_apart = _binary(_add_apart)
tally = _ternary(_tally)  # (a, b, counts): adds 1 to an int32 where a <= b
largest = instruction("int32", LANES)(_largest)  # of those counts
with_low_bits = instruction(LANES, LANES, "int32", "int32")(_with_low_bits)  # (a, mask, bits)
pack = _binary(_pack)  # two floats, rounded, as a pair of int16
add_products = _ternary(_add_products)  # the dot product of two such pairs, added to an int32
to_float = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTS), LANES))
at_most = instruction("int64", LANES, LANES)(_at_most)  # a bit for each lane with a <= b
first_lane = instruction("int64", "int64")(  # the lowest set bit
    lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0))
)
