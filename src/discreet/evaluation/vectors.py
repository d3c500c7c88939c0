"""Two inner loops as vector instructions, which numba does not find by itself. They suit any processor.

Every array must be contiguous. After a change here, delete the compiled kernels that call these (the `.nbi` files).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from discreet.evaluation.columns import Array

POINTS, TILE = 4, 32
"""The points and the rows that are measured at once. Their sums fill half of the smallest set of vector registers."""
_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """An array in which no vector straddles two lines of the processor's cache."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


@intrinsic  # type: ignore[untyped-decorator]
def add_to_bin(_: Any, histogram: Any, place: Any, gradient: Any, curvature: Any) -> Any:
    """`histogram[place] += gradient, curvature, 1, 0`, where each bin is four floats."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        entry = ir.Constant(ir.VectorType(ir.DoubleType(), 4), [0.0, 0.0, 1.0, 0.0])
        for lane, value in enumerate(given[2:]):
            entry = builder.insert_element(entry, value, cgutils.int32_t(lane))
        bins = context.make_array(histogram)(context, builder, given[0]).data
        at = builder.gep(builder.bitcast(bins, entry.type.as_pointer()), [given[1]])
        builder.store(builder.fadd(builder.load(at, align=8), entry), at, align=8)

    return types.void(histogram, types.intp, types.float64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def measure_block(_: Any, totals: Any, block: Any, points: Any, chosen: Any, ends: Any, span: Any) -> Any:
    """Put the distances from the first `POINTS` of the `chosen` points to each row of a block in the rows of `totals`.

    All are 16-bit integers. The block is tiles by columns by `TILE` rows. The points are points by columns by two equal
    values, since a pair is quicker to spread over a vector. Column 0 is the sum of the numbers that are never missing.
    `ends` says where those end, then the other numbers, and then the categories.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        line, pairs = ir.VectorType(ir.IntType(16), TILE), ir.VectorType(cgutils.int32_t, TILE // 2)
        out, lines, values, places = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:4], given, strict=False)
        )
        tiles, (complete, numbers, columns) = (
            builder.extract_value(lines.shape, 0),
            cgutils.unpack_tuple(builder, given[4]),
        )
        first, second = cgutils.intp_t(0), cgutils.intp_t(1)

        def entry(array: Any, kind: Any, row: Any, width: Any, column: Any) -> Any:
            return builder.gep(
                builder.bitcast(array.data, kind.as_pointer()), [builder.add(builder.mul(row, width), column)]
            )

        def spread(value: Any, kind: Any) -> Any:
            one = builder.insert_element(kind(None), value, cgutils.int32_t(0))
            everywhere = ir.VectorType(cgutils.int32_t, kind.count)(None)
            return builder.bitcast(builder.shuffle_vector(one, one, everywhere), line)

        def least(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed("<", a, b), a, b)

        def apart(a: Any, b: Any) -> Any:
            gap = builder.sub(a, b)
            return least(
                builder.select(builder.icmp_signed("<", gap, line(None)), builder.sub(line(None), gap), gap), most
            )

        def minus_equal(a: Any, b: Any) -> Any:
            return builder.sext(builder.icmp_signed("==", a, b), line)

        def summed(tile: Any, start: Any, stop: Any, term: Callable[[Any, Any], Any]) -> list[Any]:
            """For each point, the sum over these columns of a `term` of the rows' values and its own."""
            sums = [cgutils.alloca_once_value(builder, line(None)) for _ in asked]
            with cgutils.for_range(builder, stop, start) as column:
                rows = builder.load(entry(lines, line, tile, columns, column.index), align=2)
                for point, total in zip(asked, sums, strict=True):
                    own = spread(builder.load(entry(values, cgutils.int32_t, point, columns, column.index)), pairs)
                    builder.store(builder.add(builder.load(total), term(rows, own)), total)
            return [builder.load(total) for total in sums]

        asked = [builder.load(builder.gep(places.data, [cgutils.intp_t(place)])) for place in range(POINTS)]
        most, labels = spread(given[5], line), spread(builder.trunc(builder.sub(columns, numbers), line.element), line)
        with cgutils.for_range(builder, tiles) as tile:
            parts = [
                (second, complete, least),
                (complete, numbers, apart),
                (numbers, columns, minus_equal),
                (first, second, builder.add),
            ]
            sums = zip(*(summed(tile.index, *part) for part in parts), strict=True)
            for place, (lower, capped, equal, both) in enumerate(sums):
                # |a - b| is a + b - 2 min(a, b), which is quicker. A sum may overflow on the way, and comes back.
                total = builder.add(builder.sub(both, builder.add(lower, lower)), capped)
                total = builder.add(total, builder.mul(builder.add(labels, equal), most))
                builder.store(total, entry(out, line, cgutils.intp_t(place), tiles, tile.index), align=2)

    return types.void(totals, block, points, chosen, types.UniTuple(types.intp, 3), types.int16), generate
