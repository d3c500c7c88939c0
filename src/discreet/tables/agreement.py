"""What rows that share a value also have in common, measured on pairs of rows from a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.tables import names

_MOST_PAIRS, _MOST_COMPARISONS = 2_000, 100_000
_PAIRS_A_BLOCK = 10
"""So that a placeholder, or one large fleet, weighs no more than a few people."""
_FEWEST_PAIRS = 10
_SHARED = 0.9
"""The agreement beyond chance (Cohen's kappa) at which a block has one value, give or take a change of address."""
_SEXES = {*"mfwhv", "male", "female", "man", "woman", "homme", "femme", "mann", "frau", "hombre", "mujer"}
_MOST_BIRTH_YEARS = 120


class Sample:
    """Rows with each cell hashed, so that a pair of them is compared on every column at once."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows, self.columns = rows, rows.columns
        self.distinct = {each.name: each.n_unique() - each.has_nulls() for each in rows}
        self._sharing: dict[tuple[str, ...], Blocks] = {}

    @cached_property
    def hashes(self) -> Integers:
        return self.rows.select(pl.all().hash()).to_numpy(order="fortran").view(np.int64)

    @cached_property
    def digests(self) -> NDArray[np.uint16]:
        """A quarter of each hash, which is four times as quick to compare, and wrong once in 65,536 pairs."""
        return np.ascontiguousarray(self.hashes.astype(np.uint16))

    @property
    def most_pairs(self) -> int:
        return min(_MOST_PAIRS, max(_MOST_PAIRS // 4, _MOST_COMPARISONS // len(self.columns)))

    @cached_property
    def sexes(self) -> list[str]:
        def is_sex(column: pl.Series) -> bool:
            if names.suggests(column.name, names.SEX):
                return True
            spelt = {str(value).strip().lower() for value in set(column.slice(0, 200).to_list()) - {None}}
            return len(spelt & _SEXES) >= max(2, len(spelt) - 1)

        return [each.name for each in self.rows if 2 <= self.distinct[each.name] <= 4 and is_sex(each)]

    @cached_property
    def births(self) -> list[str]:
        """Full dates of birth: by name, or dates that span a generation and mostly lie one back."""

        def is_birth(column: pl.Series) -> bool:
            if column.dtype not in (pl.Date, pl.Datetime):
                return self.distinct[column.name] > _MOST_BIRTH_YEARS and names.suggests(column.name, names.BIRTH)
            early, middle, late = np.quantile(column.dt.year().drop_nulls().to_numpy(), [0.05, 0.5, 0.95])
            return (late - early >= 20 and middle <= date.today().year - 25) or names.suggests(column.name, names.BIRTH)

        return [each.name for each in self.rows if self.distinct[each.name] >= _FEWEST_PAIRS and is_birth(each)]

    def sharing(self, columns: Sequence[str]) -> "Blocks":
        """The blocks of rows that have the same values in these columns, the first of which is filled."""
        if (key := tuple(columns)) not in self._sharing:
            order = self._shuffled[self.rows[columns[0]].is_not_null().to_numpy()[self._shuffled]]
            joint = self._joint(columns)[order]
            by_value = np.argsort(joint)
            self._sharing[key] = self._blocks(order[by_value], joint[by_value])
        return self._sharing[key]

    @cached_property
    def _shuffled(self) -> Integers:
        return np.random.default_rng(0).permutation(len(self.rows))

    def runs(self, columns: Sequence[str]) -> "Blocks":
        """The same, for rows that also follow one another."""
        return self._blocks(np.arange(len(self.rows)), self._joint(columns))

    def _joint(self, columns: Sequence[str]) -> Integers:
        joint = np.zeros(len(self.rows), np.int64)
        for name in columns:
            joint = joint * 1_000_003 + self.hashes[:, self.columns.index(name)]
        return joint

    def _blocks(self, order: Integers, values: Integers) -> "Blocks":
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        sizes = np.diff(starts, append=len(values))
        place = np.arange(len(values)) - np.repeat(starts, sizes)
        later = np.flatnonzero((place > 0) & (place <= _PAIRS_A_BLOCK))
        later = later[:: 1 + len(later) // self.most_pairs]
        return Blocks(self, sizes, order[later - 1], order[later])


@dataclass(frozen=True, repr=False, eq=False)
class Blocks:
    sample: Sample
    sizes: Integers
    """The rows in each block, those of one row included."""
    first: Integers
    second: Integers
    """Pairs of rows from the same block."""

    @cached_property
    def agreement(self) -> Floats:
        """For each column, the share of the pairs that have the same value."""
        cells = self.sample.digests
        return np.asarray((cells[self.first] == cells[self.second]).sum(axis=0) / max(len(self.first), 1))

    @cached_property
    def chance(self) -> Floats:
        """The same for these rows paired at random, since those that repeat may be unlike the rest."""
        if not len(self.first):
            return np.ones(len(self.sample.columns))
        left, right = np.random.default_rng(0).choice(np.r_[self.first, self.second], (2, self.sample.most_pairs))
        return np.asarray((self.sample.digests[left] == self.sample.digests[right]).mean(axis=0))

    @cached_property
    def kappa(self) -> dict[str, float]:
        """From 0 for chance to 1 for the same in every pair. Nearly constant columns show neither."""
        if len(self.first) < _FEWEST_PAIRS:
            return {}
        figures = zip(self.sample.columns, self.agreement, self.chance, strict=True)
        return {name: float((seen - chance) / (1 - chance)) for name, seen, chance in figures if chance < _SHARED}

    @cached_property
    def shared(self) -> list[str]:
        """The columns that have one value in a block."""
        return [name for name, kappa in self.kappa.items() if kappa >= _SHARED]

    @cached_property
    def periods(self) -> list[str]:
        """The columns whose values come once in a block, as months do in a panel. By chance 12 or more would recur."""
        figures = zip(self.sample.columns, self.agreement, self.chance, strict=True)
        once = [name for name, seen, chance in figures if chance * len(self.first) >= 12 and seen <= chance / 12]
        return [name for name in once if name not in self.sample.sexes]

    @property
    def has_named_period(self) -> bool:
        rows = self.sample.rows
        return any(rows[name].dtype.is_temporal() or names.suggests(name, names.PERIOD) for name in self.periods)

    @property
    def shares_sex(self) -> bool:
        return any(name in self.shared for name in self.sample.sexes)

    @property
    def mixes_people(self) -> bool:
        """Sex or birth differs within blocks, as it does in a household, a town or the drivers of one model."""
        marks = [*self.sample.sexes, *self.sample.births]
        if marks and 0 < len(self.first) < _FEWEST_PAIRS:
            return all(self.agreement[self.sample.columns.index(name)] < _SHARED for name in marks)
        kappas = [self.kappa[name] for name in marks if name in self.kappa]
        return bool(kappas) and max(kappas) < 0.5

    def shares_birth_with(self, column: str) -> bool:
        """Whether a date of birth is shared, and `column` is more than that date or an age worked out from it."""
        return any(not self.rise_together(name, column) for name in self.sample.births if name in self.shared)

    def rise_together(self, one: str, other: str) -> bool:
        """Whether one column is much the same as the other, in other units or reversed."""
        left, right = (self.sample.rows[name][self.first].rank().fill_null(0).to_numpy() for name in (one, other))
        with np.errstate(all="ignore"):
            return one == other or bool(abs(np.corrcoef(left, right)[0, 1]) > 0.9)
