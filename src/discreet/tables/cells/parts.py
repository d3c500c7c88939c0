"""One column's cells in one block of rows, held compactly: as plain numbers, or as codes for their spellings."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import polars as pl

from discreet.tables.cells.numbers import Plain, as_plain


class Spelt(NamedTuple):
    spellings: pl.Series
    """Distinct, in order of first appearance."""
    codes: pl.Series
    """Each cell's index among them, or null if it is empty."""

    @classmethod
    def of(cls, text: pl.Series) -> Self:
        spellings = text.unique(maintain_order=True).drop_nulls()
        return cls(spellings, narrowed(places_in(spellings, text)))

    def text(self) -> pl.Series:
        return self.spellings.gather(self.codes)


Part = pl.Series | Spelt
Wanted = Mapping[int, Plain | None]
"""Columns by position, each with the kind of plain number that it is thought to hold."""


class Block(NamedTuple):
    rows: int
    parts: dict[int, Part]


BlockReader = Callable[[Wanted, slice], Block]
"""Reads some columns and rows of one block. A column that is not as it was thought comes as text."""


def block_of(cells: pl.DataFrame, wanted: Wanted, taken: slice) -> Block:
    """From cells that are all text."""

    def part(text: pl.Series, plain: Plain | None) -> Part:
        numbers = as_plain(text, plain) if plain else None
        return Spelt.of(text) if numbers is None else narrowed(numbers)

    cells = cells[taken]
    return Block(len(cells), {column: part(cells.to_series(column), plain) for column, plain in wanted.items()})


def as_part(spelt: Spelt, plain: Plain | None) -> Part:
    numbers = as_plain(spelt.spellings, plain) if plain else None
    return spelt if numbers is None else narrowed(numbers).gather(spelt.codes)


def places_in(distinct: pl.Series, text: pl.Series) -> pl.Series:
    places = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return text.replace_strict(distinct, places, default=None, return_dtype=pl.Int32)


def narrowed(values: pl.Series) -> pl.Series:
    """Integers in the fewest bytes that hold them."""
    return values.shrink_dtype() if values.dtype.is_integer() else values


def compressed(part: Part) -> list[bytes]:
    columns = part if isinstance(part, Spelt) else [part]
    return [each.to_frame().write_ipc_stream(None, compression="zstd").getvalue() for each in columns]


def expanded(pieces: list[bytes]) -> Part:
    first, *codes = (pl.read_ipc_stream(each, use_pyarrow=False).to_series() for each in pieces)
    return Spelt(first, *codes) if codes else first


def size_of(part: Part) -> int:
    """In bytes, with 16 for each pointer to text, which polars leaves out of its estimate."""
    if isinstance(part, Spelt):
        return int(part.spellings.estimated_size() + 16 * len(part.spellings) + part.codes.estimated_size())
    return int(part.estimated_size())
