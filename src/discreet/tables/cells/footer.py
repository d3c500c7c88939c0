"""Totals and notes below a table. Its last rows nearly always show that it has none; if not, all are read."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import polars as pl

from discreet.model.progress import notify
from discreet.model.wording import counted
from discreet.tables.cells import numbers, words
from discreet.tables.cells.layout import is_filled
from discreet.tables.cells.store import CellStore

_MOST_FOOTNOTES = 10
_TOTAL = re.compile(r"(grand |sub)?(totals?|totaal|totale|sum|summe|gesamt)\b.{0,20}", re.IGNORECASE)


def count_footer_rows(cells: CellStore, columns: Sequence[int], source: str) -> int:
    if notes := _UpperRows(cells, columns, cells.rows).count_footnotes():
        notify(f"{source}: notes below the table ({counted(notes, 'row')}) are left out.")
    if totals := _UpperRows(cells, columns, cells.rows - notes).ends_in_totals():
        notify(f"{source}: the last row holds totals, and is left out.")
    return notes + totals


@dataclass(frozen=True, repr=False)
class _UpperRows:
    """The first `count` rows, in `columns`."""

    cells: CellStore
    columns: Sequence[int]
    count: int

    def count_footnotes(self) -> int:
        """Last rows that hold only a few words of their own, and leave most columns empty that never are."""

        def is_note(back: int) -> bool:
            filled = self._filled(back)
            few_words = 0 < 2 * len(filled) < len(self.columns) and all(map(_has_letters, filled.values()))
            return few_words and not any(self._recurs(column, cell) for column, cell in filled.items())

        notes = list(takewhile(is_note, range(min(_MOST_FOOTNOTES, self.count))))
        cells = (cell for back in notes for cell in self._filled(back).values())
        if len(notes) == self.count or not any(" " in cell.strip() for cell in cells):
            return 0
        # The row just above may hold totals, with gaps of its own.
        return len(notes) if 2 * len(self._less(len(notes) + 1)._gapless(self.columns)) > len(self.columns) else 0

    def ends_in_totals(self) -> bool:
        """On two of three signs: the word Total, a sum of the rows above, gaps where they have none."""
        if self.count < 3:
            return False
        filled, above = self._filled(0), self._less(1)
        labels = [column for column, cell in filled.items() if _has_letters(cell)]
        if len(labels) > 1:
            return False
        labelled = any(_TOTAL.fullmatch(filled[column].strip()) for column in labels)
        gaps = bool(above._gapless([column for column in self.columns if column not in filled]))
        if not (labelled or gaps) or any(self._recurs(column, filled[column]) for column in labels):
            return False
        amounts = [column for column in filled if column not in labels]
        sums = (above._adds_up_to(column, filled[column]) for column in amounts)
        return (gaps or any(sums)) if labelled else (bool(amounts) and above.count >= 10 and all(sums))

    def _less(self, rows: int) -> "_UpperRows":
        return _UpperRows(self.cells, self.columns, self.count - rows)

    def _last(self, column: int) -> pl.Series:
        return self.cells.last.to_series(column).head(len(self.cells.last) - (self.cells.rows - self.count))

    def _filled(self, back: int) -> dict[int, str]:
        row = self.cells.last.row(self.count - self.cells.rows - 1 - back)
        return {column: row[column] for column in self.columns if is_filled(row[column])}

    def _blocks(self, columns: Collection[int]) -> Iterator[dict[int, pl.Series]]:
        left = self.count
        for rows, parts in zip(self.cells.sizes, self.cells.spelt(columns), strict=True):
            yield {column: part.text().head(left) for column, part in parts.items()}
            left = max(left - rows, 0)

    def _recurs(self, column: int, cell: str) -> bool:
        if (self._last(column) == cell).sum() > 1:
            return True
        return sum(int((parts[column] == cell).sum()) for parts in self._blocks([column])) > 1

    def _gapless(self, columns: Collection[int]) -> set[int]:
        gapless = {column for column in columns if not self._last(column).has_nulls()}
        for parts in self._blocks(list(gapless)):
            gapless -= {column for column, part in parts.items() if part.has_nulls()}
            if not gapless:
                break
        return gapless

    def _adds_up_to(self, column: int, total: str) -> bool:
        goal = _amounts(pl.Series([total]))
        sums = pl.concat(
            _amounts(parts[column]).select(pl.all().sum(), (pl.all() != 0).sum().name.suffix(" terms"))
            for parts in self._blocks([column])
        ).sum()
        return any(
            value and sums[f"{mark} terms"].item() > 1 and abs(sums[mark].item() - value) <= 1e-4 * abs(value)
            for mark, value in goal.row(0, named=True).items()
        )


def _amounts(spellings: pl.Series) -> pl.DataFrame:
    """A column for each decimal mark."""
    tidy = words.tidied(spellings)
    bare = numbers.signed(tidy, numbers.unit_of(tidy))
    return pl.DataFrame({mark: numbers.parse_numbers(bare, mark).cast(pl.Float64) for mark in numbers.MARKS})


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))
