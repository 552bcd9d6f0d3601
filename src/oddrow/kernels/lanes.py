"""Sixteen 32-bit lanes handled as one inside kernels; LLVM maps them to any processor.

A lane holds a float32, or for `pack` and `add_products` two int16 or one int32. Numba's own
vectoriser will not keep a tile of sums in registers. Its cache does not notice edits to this
file: delete `__pycache__` after one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from oddrow.kernels.arrays import Singles

WIDTH = 16
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


def empty_lanes(n_rows: int) -> Singles:
    """Rows of lanes, aligned so that none straddles two cache lines."""
    spare = np.empty((n_rows + 1) * WIDTH, np.float32)
    skip = -spare.ctypes.data // spare.itemsize % WIDTH
    return spare[skip : skip + n_rows * WIDTH].reshape(n_rows, WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _operation(signature: Any) -> Any:
    """Make a kernel function of `emit(builder, *values)`, which writes its LLVM instructions."""

    def define(emit: Any) -> Any:
        def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return emit(builder, *values)

        by_arity = (
            lambda _, a: (signature, lower),
            lambda _, a, b: (signature, lower),
            lambda _, a, b, c: (signature, lower),
        )
        return intrinsic(by_arity[len(signature.args) - 1])

    return define


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values, fastmath=("nnan", "nsz"))


def _row_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [values[1]])


def _load(_typing: Any, array: Any, row: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, values), align=4)

    return _lanes(array, types.intp), lower


def _store(_typing: Any, array: Any, row: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _lanes), lower


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _at_most(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


def _pack(builder: Any, a: Any, b: Any) -> Any:
    # Adding 1.5 * 2^23 leaves the nearest whole number in a float's low bits.
    shift = _FLOATS([1.5 * 2**23] * WIDTH)
    shorts = ir.VectorType(ir.IntType(16), 2 * WIDTH)
    first, second = (builder.bitcast(builder.fadd(part, shift), shorts) for part in (a, b))
    low_halves = [2 * lane + part * 2 * WIDTH for lane in range(WIDTH) for part in (0, 1)]
    pairs = builder.shuffle_vector(first, second, ir.VectorType(_INT, 2 * WIDTH)(low_halves))
    return builder.bitcast(pairs, _FLOATS)


def _add_products(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    shorts, wide = ir.VectorType(ir.IntType(16), 2 * WIDTH), ir.VectorType(_INT, 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(x, shorts), wide) for x in (a, b)))
    even, odd = (
        builder.shuffle_vector(products, products, _INTS(list(range(first, 2 * WIDTH, 2))))
        for first in (0, 1)
    )
    total = builder.add(builder.add(even, odd), builder.bitcast(sums, _INTS))
    return builder.bitcast(total, _FLOATS)


_unary = _operation(_lanes(_lanes))
_binary = _operation(_lanes(_lanes, _lanes))
_ternary = _operation(_lanes(_lanes, _lanes, _lanes))

load = intrinsic(_load)  # (array, row), of a contiguous float32 array that is WIDTH wide
store = intrinsic(_store)  # (array, row, lanes)
splat = _operation(_lanes(types.float32))(_splat)  # one value in every lane
add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
multiply_add = _ternary(lambda builder, a, b, c: _call(builder, "fmuladd", a, b, c))
square_root = _unary(lambda builder, a: _call(builder, "sqrt", a))
# Not compare-and-select, which LLVM can turn into masked stores that are very slow on AMD.
minimum = _binary(lambda builder, a, b: _call(builder, "minnum", a, b))
maximum = _binary(lambda builder, a, b: _call(builder, "maxnum", a, b))
pack = _binary(_pack)  # two floats, rounded, as a pair of int16
add_products = _ternary(_add_products)  # the dot product of two such pairs, added to an int32
to_float = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INTS), _FLOATS))
at_most = _operation(types.int64(_lanes, _lanes))(_at_most)  # a bit for each lane with a <= b
first_lane = _operation(types.int64(types.int64))(  # the lowest set bit
    lambda builder, bits: builder.cttz(bits, ir.IntType(1)(0))
)
