"""The spellings on which each column's type is decided, gathered in bounded memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from discreet.tables.cells.column import TextColumn, TypedColumn, are_words
from discreet.tables.cells.parts import DISTINCT_RUN
from discreet.tables.cells.store import CellStore

ALL_SPELLINGS = 100_000
"""Up to this many, all are kept. After that, only those that could change how the column is read."""


def survey(
    cells: CellStore, columns: Mapping[int, TextColumn], decide: Callable[[TextColumn], TypedColumn]
) -> dict[int, TextColumn]:
    """`columns` with their spellings."""
    surveys = {position: _Survey(column, decide) for position, column in columns.items()}
    for parts in cells.spelt(columns):
        for position, part in parts.items():
            surveys[position].add(part.spellings)
    return {position: each.merged() for position, each in surveys.items()}


def locate(cells: CellStore, position: int, spellings: pl.Series) -> tuple[int, int]:
    """The first row that holds one of the spellings, counted from 1, and how many rows do."""
    first, count, above = 0, 0, 0
    for parts in cells.spelt([position]):
        part = parts[position]
        rows = part.spread(part.spellings.is_in(spellings.implode())).arg_true()
        first = first or (above + rows[0] + 1 if len(rows) else 0)
        count, above = count + len(rows), above + len(part.cells)
    return first, count


@dataclass(repr=False)
class _Survey:
    column: TextColumn
    decide: Callable[[TextColumn], TypedColumn]
    so_far: TypedColumn | None = None
    may_be_words: bool = True
    """False once a spelling that is no word may have been left out."""
    waiting: list[pl.Series] = field(default_factory=list)

    def add(self, spellings: pl.Series) -> None:
        if sum(map(len, self.waiting)) > max(ALL_SPELLINGS, len(self.column.spellings)):
            self.column, self.waiting = self.merged(), []
            if len(self.column.spellings) > ALL_SPELLINGS:
                # The messages of this decision are never shown, so it need not look for their rows.
                self.so_far = self.decide(replace(self.column, locate=lambda spellings: (1, 1)))
        if not self.so_far:
            self.waiting.append(spellings)
        elif self.so_far.traits or not are_words(spellings, self.column.missing):
            self.waiting.append(replace(self.column, spellings=spellings).telling(self.so_far.traits))
            self.may_be_words = False

    def merged(self) -> TextColumn:
        found = [each for each in (self.column.spellings, *self.waiting) if len(each)] or [self.column.spellings]
        is_distinct = len(found) == 1 and len(found[0]) < DISTINCT_RUN
        spellings = found[0] if is_distinct else pl.concat(found).unique(maintain_order=True)
        is_words = self.may_be_words and are_words(spellings, self.column.missing)
        return replace(self.column, spellings=spellings, is_words=is_words)
