"""The quick twin of `parsing`, for large files: cells go from bytes to numbers or codes without becoming text."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.tables.cells.parts import Block, Part, Spelt, Wanted, as_part
from discreet.tables.formats.text import kernels
from discreet.tables.formats.text.dialect import Dialect

_SPLIT_IN_PYTHON = 10_000
"""Up to this many bytes of spellings, that is quicker than starting a query."""


def parse_compiled(piece: bytes, dialect: Dialect, wanted: Wanted, taken: slice) -> Block | None:
    """None for a piece that is at all irregular."""
    text, width = np.frombuffer(piece, np.uint8), dialect.width
    if (ends := _find_cells(piece, text, dialect)) is None:
        return None
    first, last, _ = taken.indices((len(ends) - 1) // width)
    rows, ends, parts = last - first, ends[first * width :], dict[int, Part]()

    eights = np.ndarray(len(piece), "<u8", piece + bytes(8), strides=(1,))
    marks = {column: 0 if plain == "whole" else ord(plain) for column, plain in wanted.items() if plain}
    values, gaps = np.empty((len(marks), rows), np.int64), np.zeros((len(marks), rows), np.bool_)
    asked = np.array([*marks.items()], np.int64).reshape(-1, 2)
    sizes = kernels.read_numbers(text, ends, width, asked, values, gaps)
    for (column, mark), numbers, missing, size in zip(marks.items(), values, gaps, sizes, strict=True):
        if size >= 0:
            parts[column] = _series(numbers.view(np.float64).copy() if mark else _narrow(numbers, size), missing)

    codes = np.empty(rows, np.int32)
    for column in wanted.keys() - parts.keys():
        spellings = _split(kernels.read_spellings(text, eights, ends, column, width, codes).tobytes())
        parts[column] = as_part(Spelt(spellings, _series(_narrow(codes, len(spellings)), codes < 0)), wanted[column])
    return Block(rows, {column: parts[column] for column in wanted})


def _find_cells(piece: bytes, text: kernels.Bytes, dialect: Dialect) -> kernels.Places | None:
    has_lone_return = b"\r" in piece and ((text[:-1] == ord("\r")) & (text[1:] != ord("\n"))).any()
    if has_lone_return or b"\0" in piece or not piece.endswith(b"\n"):
        return None
    ends, is_end = np.empty(len(piece) + 2, np.int32), np.zeros(256, np.uint8)
    is_end[[ord(dialect.delimiter), ord("\n")]] = 1
    count = (kernels.find_unquoted_ends if b'"' in piece else kernels.find_ends)(text, is_end, ends)
    ends = ends[: count + 1]
    is_regular = count > 0 and not count % dialect.width and kernels.are_full_rows(text, is_end, ends, dialect.width)
    return ends if is_regular else None


def _narrow(integers: NDArray[Any], largest: int) -> NDArray[Any]:
    return integers.astype(np.min_scalar_type(-largest - 1))


def _series(values: NDArray[Any], gaps: NDArray[np.bool_]) -> pl.Series:
    return pl.Series(values).scatter(np.flatnonzero(gaps), None) if gaps.any() else pl.Series(values)


def _split(joined: bytes) -> pl.Series:
    text = joined.replace(b'""', b'"').decode()
    if len(joined) <= _SPLIT_IN_PYTHON:
        return pl.Series(text.split("\0")[:-1], dtype=pl.String)
    spellings: pl.Series = pl.Series([text]).str.split("\0")[0]
    return spellings.head(-1)
