"""A source's cells, kept so that its columns can be typed from all their rows or taken as they are spelt."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

from discreet.tables.cells.column import Reader, as_words
from discreet.tables.cells.fields import undefused
from discreet.tables.cells.frame import lazy_rows
from discreet.tables.cells.store import CellStore
from discreet.tables.options import alike


def as_it_is(spellings: pl.Series) -> pl.Series:
    """Unlike `as_words`, for text that may hold anything, such as the apostrophe that defuses a formula."""
    return spellings


@dataclass(frozen=True, repr=False)
class UntypedCells:
    """See `Untyped`."""

    cells: CellStore
    columns: Mapping[str, int]
    header_row: int
    delimiter: str
    footer_rows: int

    @property
    def layout(self) -> tuple[int, str]:
        return self.header_row, self.delimiter

    def rows(self, columns: Mapping[str, int], readers: Mapping[int, Reader]) -> pl.LazyFrame:
        def restored(read: Reader, spellings: pl.Series) -> pl.Series:
            values = read(spellings)
            return undefused(values) if self.delimiter and values.dtype == pl.String else values

        restoring = {n: read if read is as_words else partial(restored, read) for n, read in readers.items()}
        return lazy_rows(self.cells, columns, restoring)

    def as_spelt(self, columns: Collection[str], numbers: Collection[str], mark: str) -> pl.LazyFrame:
        wanted = {found for name in columns for found in alike(name, self.columns)} or list(self.columns)[:1]
        chosen = {name: position for name, position in self.columns.items() if name in wanted}
        amounts, plain = {found for name in numbers for found in alike(name, chosen)}, self.cells.plain
        types: dict[str, type[pl.DataType]] = {}
        for name, position in chosen.items():
            if name in amounts and plain.get(position) in ("whole", mark):
                types[name] = pl.Float64
            elif plain.get(position) == "whole" and position not in self.cells.gappy:
                types[name] = pl.String
        texts = [position for name, position in chosen.items() if name not in types]
        self.cells.hold_as_text([position for position in texts if position in plain])
        return self.rows(chosen, dict.fromkeys(texts, as_it_is)).with_columns(
            pl.col(name).cast(dtype) for name, dtype in types.items()
        )

    def column_holding_rows(self) -> str | None:
        names = {position: name for name, position in self.columns.items() if position not in self.cells.plain}
        for parts in self.cells.spelt(names):
            for position, (spellings, _) in parts.items():
                cells = spellings.filter(spellings.str.contains("\n", literal=True))
                marks = cells.str.count_matches(self.delimiter, literal=True)
                if (marks >= (len(self.columns) - 1) * cells.str.count_matches("\n")).any():
                    return names[position]
        return None
