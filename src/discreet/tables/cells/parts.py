"""One column's cells in one block of rows, as plain numbers, or as text with its spellings."""

from collections.abc import Callable, Container, Mapping
from typing import NamedTuple, Self

import polars as pl

from discreet.tables.cells.numbers import Plain, as_plain

DISTINCT_RUN = 512
"""Where so many first cells all differ, as names and keys do, repeats are not looked for."""
_FEW_LABELS = 32
"""Where they hold no more spellings than this, those are likely to be all."""


class Spelt(NamedTuple):
    spellings: pl.Series
    """In order of first appearance. They are distinct, unless the cells seemed to be so already."""
    cells: pl.Series
    """The text or, once packed, each cell's index among the spellings. An empty cell is null."""

    @classmethod
    def of(cls, text: pl.Series) -> Self:
        if len(text) > DISTINCT_RUN == text.head(DISTINCT_RUN).n_unique() and not text.has_nulls():
            return cls(text, text)
        spellings = text.unique(maintain_order=True)
        return cls(spellings.drop_nulls() if spellings.has_nulls() else spellings, text)

    def codes(self) -> pl.Series:
        if self.cells.dtype != pl.String:
            return self.cells
        if len(self.cells) == len(self.spellings) and not self.cells.has_nulls():
            return pl.int_range(len(self.cells), dtype=pl.UInt32, eager=True)
        return places_in(self.spellings, self.cells)

    def text(self) -> pl.Series:
        return self.cells if self.cells.dtype == pl.String else self.spellings.gather(self.cells)

    def spread(self, values: pl.Series) -> pl.Series:
        """From a value for each spelling to one for each cell."""
        return self.text() if values is self.spellings else values.gather(self.codes())


Part = pl.Series | Spelt
Wanted = Mapping[int, Plain | None]
"""Columns by position, each with the kind of plain number that it is thought to hold."""


class Block(NamedTuple):
    rows: int
    parts: dict[int, Part]


class ParsedBlock(NamedTuple):
    frame: pl.DataFrame
    """Its columns are named by position. They are text, unless they were read as the plain numbers that were wanted."""
    cleared: Container[int] = ()
    """The columns in which no cell starts with a plus or a needless zero."""


BlockReader = Callable[[Wanted], ParsedBlock]
"""Reads one block, with at least the wanted columns."""


def cells_of(cells: ParsedBlock, column: int, plain: Plain | None) -> pl.Series:
    """A column that is not as it was thought comes as text."""
    values = cells.frame[str(column)]
    numbers = as_plain(values, plain, column in cells.cleared) if plain and values.dtype == pl.String else None
    return values if numbers is None else numbers


def unpacked(cells: pl.Series) -> Part:
    return Spelt.of(cells) if cells.dtype == pl.String else cells


def packed(cells: pl.Series) -> Part:
    """Integers in the fewest bytes that hold them, and text as indices."""
    if cells.dtype != pl.String:
        return cells.shrink_dtype() if cells.dtype.is_integer() else cells
    # Adding "" copies the spellings, which lets go of the block's other text.
    if 0 < len(labels := Spelt.of(cells.head(DISTINCT_RUN)).spellings) <= _FEW_LABELS:
        codes = cells.cast(pl.Enum(labels), strict=False).to_physical()
        if codes.null_count() == cells.null_count():
            return Spelt(labels + "", codes)
    part = Spelt.of(cells)
    return Spelt(cells if part.spellings is cells else part.spellings + "", part.codes())


def places_in(distinct: pl.Series, text: pl.Series) -> pl.Series:
    return text.cast(pl.Enum(distinct)).to_physical()


def compressed(part: Part) -> list[bytes]:
    columns = part if isinstance(part, Spelt) else [part]
    return [each.to_frame().write_ipc_stream(None, compression="zstd").getvalue() for each in columns]


def expanded(pieces: list[bytes]) -> Part:
    first, *codes = (pl.read_ipc_stream(each, use_pyarrow=False).to_series() for each in pieces)
    return Spelt(first, *codes) if codes else first


def size_of(part: Part) -> int:
    """In bytes, with 16 for each pointer to text, which polars leaves out of its estimate."""
    if isinstance(part, Spelt):
        return int(part.spellings.estimated_size() + 16 * len(part.spellings) + part.cells.estimated_size())
    return int(part.estimated_size())
