"""Two inner loops as vector instructions, which numba does not find by itself. They suit any processor.

Every array must be contiguous. After a change here, delete the compiled kernels that call these (the `.nbi` files).
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BLOCK = 256
"""The rows that are measured at once."""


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
def measure_block(_: Any, totals: Any, block: Any, one: Any, other: Any, ends: Any, span: Any) -> Any:
    """Put the distances from two points to each row of a block in the two rows of `totals`. All are 16-bit integers.

    The block has a line of `BLOCK` rows for each column. Column 0 is the sum of the numbers that are never missing.
    `ends` says where those end, then the other numbers, and then the categories.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        line = ir.VectorType(ir.IntType(16), BLOCK)
        out, lines, *points = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], given, strict=False)
        )
        out, lines = (builder.bitcast(each, line.as_pointer()) for each in (out, lines))
        zero, sums = ir.Constant(line, None), [cgutils.alloca_once_value(builder, line(None)) for _ in points]

        def spread(value: Any) -> Any:
            first = builder.insert_element(zero, value, cgutils.int32_t(0))
            return builder.shuffle_vector(first, zero, ir.Constant(ir.VectorType(cgutils.int32_t, BLOCK), None))

        def pick(comparison: str, a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed(comparison, a, b), a, b)

        def for_columns(start: Any, stop: Any, added: Callable[[Any, Any, Any], Any]) -> None:
            with cgutils.for_range(builder, stop, start) as loop:
                rows = builder.load(builder.gep(lines, [loop.index]), align=2)
                for point, total in zip(points, sums, strict=True):
                    at = spread(builder.load(builder.gep(point, [loop.index])))
                    builder.store(added(builder.load(total), rows, at), total)

        def apart(a: Any, b: Any) -> Any:
            return pick("<", builder.sub(pick(">", a, b), pick("<", a, b)), most)

        most, (complete, numbers, columns) = spread(given[5]), cgutils.unpack_tuple(builder, given[4])
        first, second = cgutils.intp_t(0), cgutils.intp_t(1)
        # |a - b| is a + b - 2 min(a, b), which halves the instructions. A sum may overflow on the way, and comes back.
        for_columns(second, complete, lambda total, a, b: builder.add(total, pick("<", a, b)))
        for_columns(first, second, lambda total, a, b: builder.sub(builder.add(a, b), builder.add(total, total)))
        for_columns(complete, numbers, lambda total, a, b: builder.add(total, apart(a, b)))
        for_columns(
            numbers,
            columns,
            lambda total, a, b: builder.select(builder.icmp_signed("!=", a, b), builder.add(total, most), total),
        )
        for place, total in enumerate(sums):
            builder.store(builder.load(total), builder.gep(out, [cgutils.intp_t(place)]), align=2)

    return types.void(totals, block, one, other, types.UniTuple(types.intp, 3), types.int16), generate
