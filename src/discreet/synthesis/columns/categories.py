"""Categories as cells: one for each label that many people hold, and one that the others share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.recodings import POOLED
from discreet.synthesis.columns.raw import GROUPS, RawColumn
from discreet.synthesis.people import People

_MOST_LABELS = 60_000
_ITERATIONS = 12


@dataclass(frozen=True, repr=False)
class Categories:
    """The value of a category is the number of its cell."""

    dtype: pl.DataType
    labels: pl.Series
    pooled: int | None
    """The cell that rare labels share. If too few people hold them all together, they are left out."""
    cell_of_code: Integers

    @classmethod
    def of(cls, column: RawColumn, people: People, earlier: Sequence[RawColumn], parent: RawColumn | None) -> Self:
        """Labels that go with the same `earlier` values get neighbouring cells, within each value of `parent`."""
        kept = np.argsort(-column.holders, kind="stable")[:_MOST_LABELS]
        kept = kept[column.holders[kept] >= people.threshold(column.holders)]
        if len(kept) > 2 and earlier:
            kept = kept[np.argsort(_likeness(column, earlier, kept), kind="stable")]
        if parent is not None:
            kept = kept[np.argsort(_usual(parent.codes, column)[kept], kind="stable")]
        labels = column.labels.gather(kept)
        is_rare = np.ones(len(column.distinct) + 1, np.bool_)
        is_rare[kept] = is_rare[-1] = False
        pooled = None
        if people.among(is_rare[column.codes]) >= people.fewest and labels.dtype == pl.String:
            if POOLED not in labels:
                labels = pl.concat([labels, pl.Series([POOLED])])
            pooled = labels.index_of(POOLED)
        cell_of_code = np.where(is_rare & (pooled is not None), pooled or 0, len(labels))
        cell_of_code[kept] = np.arange(len(kept))
        return cls(_without_rare_labels(column.dtype, labels), labels, pooled, cell_of_code)

    @property
    def size(self) -> int:
        return len(self.labels)

    def series(self, name: str, values: Floats) -> pl.Series:
        return self._written.gather(np.where(np.isnan(values), self.size, values).astype(np.uint32)).alias(name)

    @cached_property
    def _written(self) -> pl.Series:
        """The labels in the column's own type, and then a missing one."""
        return self.labels.cast(self.dtype).extend_constant(None, 1).rechunk()


def _likeness(column: RawColumn, earlier: Sequence[RawColumn], kept: Integers) -> Floats:
    """Each label's place on the first axis of a correspondence analysis."""
    size, profiles = (len(column.distinct) + 1) * GROUPS, []
    for other in earlier:
        pairs = column.codes[: len(other.groups)] * GROUPS + other.groups
        counts = np.bincount(pairs, minlength=size).reshape(-1, GROUPS)[kept] + 1e-9
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        profiles.append((counts - expected) / np.sqrt(expected + 1))
    residuals = np.hstack(profiles)
    axis = np.ones(len(kept)).cumsum()
    for _ in range(_ITERATIONS):
        axis = (residuals * (residuals * axis[:, None]).sum(axis=0)).sum(axis=1)
        axis /= np.abs(axis).max() or 1
    return np.asarray(axis / np.sqrt(column.holders[kept]))


def _usual(parent: Integers, column: RawColumn) -> Integers:
    """The parent's cell that each label is most often seen with."""
    width = int(parent.max()) + 1
    pairs, counts = np.unique(column.codes * width + parent, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // width))]
    return pairs[np.diff(pairs // width, prepend=-1) > 0] % width


def _without_rare_labels(dtype: pl.DataType, labels: pl.Series) -> pl.DataType:
    """A categorical type lists its labels, and files keep that list even where no row uses it."""
    if isinstance(dtype, pl.Enum):
        kept = dtype.categories.filter(dtype.categories.is_in(labels.implode()))
        return pl.Enum(list(dict.fromkeys([*kept, *labels])))
    return dtype
