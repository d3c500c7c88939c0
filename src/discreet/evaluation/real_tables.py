"""Every real row, read a few columns at a time, so that a large table is never in memory as it was written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.evaluation.comparison import SAMPLE_CELLS
from discreet.model.errors import InputError
from discreet.tables.people import check_weights
from discreet.tables.sample import column_reader, sample_people
from discreet.tables.table import Table

MOST_REAL_CELLS = 1_000_000_000
"""A copy of anybody must be found, so everybody is held in memory, as codes. Larger tables are refused."""

_MOST_PASSES = 8


@dataclass(frozen=True, repr=False)
class RealTables:
    tables: list[Table]
    """The training table, and the holdout if there is one."""
    readers: list[Callable[[Sequence[str]], pl.DataFrame]]

    @classmethod
    def open(cls, dataset: Dataset, holdout: Table | None, shared: list[str], seed: int) -> tuple[Self, pl.DataFrame]:
        """With the training rows, or a sample of people from them. `shared` are the released columns."""
        train, person, weight = dataset.table, dataset.unit.household or dataset.unit.person, dataset.unit.weight
        wanted = list(dict.fromkeys([*shared, *filter(None, [person, weight])]))
        tables = [train, holdout.requiring(wanted)] if holdout else [train]
        if (cells := len(wanted) * sum(table.row_count for table in tables)) > MOST_REAL_CELLS:
            raise InputError(
                f"The real tables have {cells:,} cells, and at most {MOST_REAL_CELLS:,} can be searched for copies.",
                "Let the generator learn from a sample of people, and give that sample as the training table.",
            )
        if weight and holdout:
            check_weights(tables[1], weight)
        # Text that was not released may be an identifier, which must not turn up in another column.
        unreleased = [name for name in train.columns if name not in wanted and train.types[name] == "text"]
        tables = [table.select([*wanted, *(name for name in unreleased if name in table.types)]) for table in tables]
        most = SAMPLE_CELLS // len(shared) if holdout else train.row_count
        samples = [sample_people(table, most, person=person, seed=seed) for table in tables]
        readers = [
            sample.select if len(sample) == table.row_count else column_reader(table)
            for table, sample in zip(tables, samples, strict=True)
        ]
        return cls(tables, readers), samples[0]

    def read(self, names: Sequence[str]) -> list[pl.DataFrame]:
        """These columns of the training rows, and of the holdout's."""
        members, *others = (read(names) for read in self.readers)
        return [members, *(others or [members.clear()])]

    def column(self, name: str) -> pl.Series:
        """Of the training rows and then the holdout's. It is empty in a table that lacks it."""
        parts = [
            read([name]) if name in table.types else pl.DataFrame().select(pl.repeat(None, table.row_count).alias(name))
            for table, read in zip(self.tables, self.readers, strict=True)
        ]
        return pl.concat(parts, how="vertical_relaxed")[name]

    def groups(self, names: list[str]) -> list[list[str]]:
        """The columns to read together. Each group takes a pass over the files."""
        width = max(SAMPLE_CELLS // self.tables[0].row_count, 1 + len(names) // _MOST_PASSES)
        return [names[start : start + width] for start in range(0, len(names), width)]
