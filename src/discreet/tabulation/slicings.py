"""The slices into which tables cut each person's amounts by one column: as a dimension, or by conditions on it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Floats, Integers
from discreet.model.conditions import Condition
from discreet.spec.statistics import TableRequest
from discreet.tables.conditions import keep_rows
from discreet.tables.contributions import with_tests
from discreet.tables.recode import recode
from discreet.tables.sample import sample_people, shuffled
from discreet.tabulation.relations import usable

FEWEST_SLICES = 3
"""The difference of two slices is protected where it stands."""
_MOST_SLICES = 30
_AMOUNT, _SLICE = "__amount", "__slice"


class SlicedAmounts(NamedTuple):
    """A row for each person in each of their lines, in a random order."""

    names: list[str]
    amounts: Floats
    """A column for each of the slices named."""
    line: Integers
    is_whole: bool
    """False for a sample of the people."""


class Slicing(NamedTuple):
    column: str
    lines: tuple[str, ...]
    """The other columns that all its tables are by."""
    where: frozenset[Condition]
    """The conditions on other columns, which they all have."""
    cuts: frozenset[frozenset[Condition]]
    """Each table's conditions on the `column`."""
    is_dimension: bool

    def amounts(self, dataset: Dataset, person: str, summed: str, most_rows: int) -> SlicedAmounts | None:
        """None unless a fifth of the amounts are of people who stand in several slices."""
        tests = {each: f"__test{place}" for place, each in enumerate(sorted(frozenset().union(*self.cuts), key=str))}
        by = [*self.lines, *[self.column] * self.is_dimension]
        kept = with_tests(keep_rows(dataset.table, self.where), {name: each for each, name in tests.items()})
        kept = kept.select([person, *by, *tests.values(), summed])
        sample = kept.with_rows(sample_people(kept, most_rows, person=person, seed=0))
        rows = recode(sample, dataset.recodings(by)).collect().with_columns(pl.col(by).fill_null(""))
        met = {
            " and ".join(sorted(map(str, cut))): pl.all_horizontal(True, *map(tests.__getitem__, cut))
            for cut in self.cuts
        }
        words = [pl.when(met[cut]).then(pl.lit(cut)) for cut in sorted(met) if cut]
        name = pl.col(self.column) if self.is_dimension else pl.concat_str(words, separator=", ", ignore_nulls=True)
        owner = [person, *self.lines]
        rows = rows.filter(pl.any_horizontal(met.values())).with_columns(name.alias(_SLICE))
        rows = rows.group_by(*owner, _SLICE).agg(pl.col(summed).cast(pl.Float64).sort().sum().alias(_AMOUNT))
        several = rows.filter(pl.len().over(owner) >= FEWEST_SLICES)
        if 5 * len(several) < len(rows) or not FEWEST_SLICES <= several[_SLICE].n_unique() <= _MOST_SLICES:
            return None
        names = several[_SLICE].unique().sort().to_list()
        sums = (pl.col(_AMOUNT).filter(pl.col(_SLICE) == each).sum() for each in names)
        wide = shuffled(rows.group_by(owner).agg(each.alias(f"{_AMOUNT}{place}") for place, each in enumerate(sums)))
        line = wide[self.lines].to_struct().rank("dense").to_numpy() - 1 if self.lines else np.zeros(len(wide), int)
        return SlicedAmounts(names, usable(wide.drop(owner).to_numpy()), line, sample.row_count == kept.row_count)


def slicings(asked: Sequence[TableRequest], earlier: Sequence[TableRequest]) -> Iterator[Slicing]:
    """Those that involve a table that is `asked` for, and that could have enough slices."""
    tables = [(each.by, frozenset(map(Condition.parse, each.where))) for each in (*asked, *earlier)]
    found = dict[Slicing, None]()
    for by, where in tables[: len(asked)]:
        for column in dict.fromkeys([*by, *sorted(each.column for _, own in tables for each in own)]):
            others = frozenset(each for each in where if each.column != column)
            peers = [(theirs, own - others) for theirs, own in tables if own >= others]
            peers = [(theirs, cut) for theirs, cut in peers if all(each.column == column for each in cut)]
            for shared in (by, *(theirs for theirs, cut in peers if cut != where - others)):
                lines = tuple(name for name in by if name in shared and name != column)
                own = [(theirs, cut) for theirs, cut in peers if {*lines} <= {*theirs}]
                is_dimension = any(column in theirs for theirs, _ in own)
                found[Slicing(column, lines, others, frozenset(cut for _, cut in own), is_dimension)] = None
    return (each for each in found if each.is_dimension or len(each.cuts) > 1)
