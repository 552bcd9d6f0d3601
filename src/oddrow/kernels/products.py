"""Rows against a float64 matrix, a tile at a time, with the same bits for a row in any batch.

The matrix is packed into panels of eight columns, which fill one set of lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from oddrow.kernels import lanes
from oddrow.kernels.arrays import Floats, Ints, require
from oddrow.kernels.jit import inlined_kernel, kernel
from oddrow.kernels.lanes import _lanes, _operation, empty_lanes

PANEL = lanes.WIDTH // 2
TILE = 6  # rows whose sums stay in registers
_CHUNK = 16 * TILE  # rows that stay in the cache while every panel passes
_DOUBLES = ir.VectorType(ir.DoubleType(), PANEL)


def _on_doubles(factors: Any) -> Any:
    """An operation (value, lanes, totals) that adds the product of two factors to the totals."""

    def emit(builder: Any, value: Any, values: Any, totals: Any) -> Any:
        first = builder.insert_element(_DOUBLES(ir.Undefined), value, ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PANEL)(None))
        a, b = factors(builder, spread, builder.bitcast(values, _DOUBLES))
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{PANEL}f64")
        total = builder.call(fused, [a, b, builder.bitcast(totals, _DOUBLES)])
        return builder.bitcast(total, totals.type)

    return _operation(_lanes(types.float64, _lanes, _lanes))(emit)


_add_product = _on_doubles(lambda builder, a, b: (a, b))
add_squared_gap = _on_doubles(lambda builder, a, b: (builder.fsub(a, b),) * 2)


def empty_panels(n_rows: int, n_columns: int) -> Floats:
    n_panels = -(-n_columns // PANEL)
    return empty_lanes(n_panels * n_rows).view(np.float64).reshape(n_panels, n_rows, PANEL)


class Packed(NamedTuple):
    panels: Floats
    depths: Ints  # past which a panel is all zero: a triangular matrix costs half

    @classmethod
    def of(cls, matrix: Floats) -> "Packed":
        require(matrix.ndim == 2, "projection")
        panels = empty_panels(*matrix.shape)
        packed = cls(panels, np.zeros(len(panels), np.int64))
        _pack(np.require(matrix, np.float64, ["C", "W"]), *packed)
        return packed


def project(X: Floats, matrix: Floats) -> Floats:
    """X @ matrix."""
    packed = Packed.of(matrix)
    require(X.shape[1:] == matrix.shape[:1], "projection")
    out = np.empty((len(X), matrix.shape[1]))
    multiply(np.ascontiguousarray(X, np.float64), *packed, np.empty(PANEL), out)
    return out


@kernel
def _pack(matrix: Floats, panels: Floats, depths: Ints) -> None:
    for row in range(len(matrix)):
        for panel in range(len(panels)):
            for lane in range(PANEL):
                column = panel * PANEL + lane
                value = matrix[row, column] if column < matrix.shape[1] else 0.0
                panels[panel, row, lane] = value
                if value != 0:
                    depths[panel] = row + 1


@kernel
def multiply(X: Floats, panels: Floats, depths: Ints, spare: Floats, out: Floats) -> None:
    last = len(X) - 1
    for chunk in range(0, len(X), _CHUNK):
        for number in range(len(panels)):
            panel, start = panels[number], number * PANEL
            for row in range(chunk, min(chunk + _CHUNK, len(X)), TILE):
                p, q, r = X[row], X[min(row + 1, last)], X[min(row + 2, last)]
                s, t, u = X[min(row + 3, last)], X[min(row + 4, last)], X[min(row + 5, last)]
                a = b = c = d = e = f = lanes.splat(np.float32(0))
                for i in range(depths[number]):
                    values = lanes.load(panel, i)
                    a, b = _add_product(p[i], values, a), _add_product(q[i], values, b)
                    c, d = _add_product(r[i], values, c), _add_product(s[i], values, d)
                    e, f = _add_product(t[i], values, e), _add_product(u[i], values, f)
                _put(out, row, start, a, spare)
                _put(out, row + 1, start, b, spare)
                _put(out, row + 2, start, c, spare)
                _put(out, row + 3, start, d, spare)
                _put(out, row + 4, start, e, spare)
                _put(out, row + 5, start, f, spare)


@inlined_kernel
def _put(out: Floats, row: int, start: int, values: Floats, spare: Floats) -> None:
    if row < len(out):
        room = out[row, start:]
        if len(room) >= PANEL:
            lanes.store(room, 0, values)
        else:
            lanes.store(spare, 0, values)
            for lane in range(PANEL - 1):
                if lane < len(room):
                    room[lane] = spare[lane]
