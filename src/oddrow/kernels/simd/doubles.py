"""Eight float64 handled as one inside kernels, in the manner of `lanes`.

Sums made of these have one order, whatever the compiler would choose.
"""

from typing import Any

from llvmlite import ir

from oddrow.kernels.jit import instruction
from oddrow.kernels.simd.lanes import LANES, call, repeated

WIDTH = 8
_INT, _LONG = ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)


def _span(builder: Any, matrix: Any, row: Any, start: Any) -> Any:
    """The address of a span of a row, and a mask of its places that the row has."""
    width = builder.extract_value(matrix.shape, 1)
    address = builder.gep(matrix.data, [builder.add(builder.mul(row, width), start)])
    left = repeated(builder, builder.sub(width, start), WIDTH)
    inside = builder.icmp_signed("<", ir.VectorType(_LONG, WIDTH)(list(range(WIDTH))), left)
    return builder.bitcast(address, _DOUBLES.as_pointer()), inside


def _load(builder: Any, matrix: Any, row: Any, start: Any) -> Any:
    return builder.load(_span(builder, matrix, row, start)[0], align=8)


def _load_some(builder: Any, matrix: Any, row: Any, start: Any) -> Any:
    address, inside = _span(builder, matrix, row, start)
    arguments = address, _INT(8), inside, _DOUBLES(None)
    return call(builder, f"masked.load.v{WIDTH}f64.p0", _DOUBLES, *arguments)


def _store_some(builder: Any, matrix: Any, row: Any, start: Any, value: Any) -> None:
    address, inside = _span(builder, matrix, row, start)
    with builder.if_else(builder.extract_element(inside, _INT(WIDTH - 1))) as (whole, part):
        with whole:  # masked stores are very slow on AMD
            builder.store(value, address, align=8)
        with part:
            arguments = value, address, _INT(8), inside
            call(builder, f"masked.store.v{WIDTH}f64.p0", ir.VoidType(), *arguments)


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call(builder, f"fmuladd.v{WIDTH}f64", _DOUBLES, a, b, c)


def _add_squared_gap(builder: Any, a: Any, b: Any, sums: Any) -> Any:
    gap = builder.fsub(a, b)
    return _multiply_add(builder, gap, gap, sums)


def _total(builder: Any, value: Any) -> Any:
    while (half := value.type.count // 2) > 0:
        places = (ir.VectorType(_INT, half)(list(range(at, at + half))) for at in (0, half))
        value = builder.fadd(*(builder.shuffle_vector(value, value, some) for some in places))
    return builder.extract_element(value, _INT(0))


_SPAN = "array", "intp", "intp"  # a contiguous matrix, a row and a first column
load = instruction(_DOUBLES, *_SPAN)(_load)
load_some = instruction(_DOUBLES, *_SPAN)(_load_some)  # with 0 past the row's end
store_some = instruction("void", *_SPAN, _DOUBLES)(_store_some)  # up to that end
splat = instruction(_DOUBLES, "float64")(lambda builder, value: repeated(builder, value, WIDTH))
as_doubles = instruction(_DOUBLES, LANES)(lambda builder, bits: builder.bitcast(bits, _DOUBLES))
_ternary = instruction(_DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES)
multiply_add = _ternary(_multiply_add)
add_squared_gap = _ternary(_add_squared_gap)  # (a, b, sums)
total = instruction("float64", _DOUBLES)(_total)
