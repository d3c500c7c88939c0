"""A column of all three tables as codes into its distinct values, and the coarser forms that the tests need."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from discreet.model.numbering import number_keys

Array = NDArray[Any]
Rows = Array | slice
Kind = Literal["number", "date", "category"]

MISSING = np.inf
"""Unlike NaN it equals itself and sorts last, so a missing value needs no special case in a match."""
EVERY_ROW = slice(None)


class Levels(NamedTuple):
    values: Array
    """The distinct real values, rising."""
    counts: Array
    """The real rows that hold each."""
    of_code: Array
    """0 below the real range, then the nearest real value from 1, then above the range, then missing."""


@dataclass(frozen=True, eq=False)
class AlignedColumn:
    """What depends on a value alone is worked out once for each distinct value, and looked up by the rows' codes."""

    name: str
    kind: Kind
    distinct: Array = field(repr=False)
    """The values that rows hold, rising. A date is in years; a category is its place among the labels."""
    codes: Array = field(repr=False)
    """Each row's place in `distinct`: the real rows, then the synthetic."""
    real_rows: int
    labels: tuple[str, ...] = field(repr=False)
    """The real labels, sorted. Labels that only the synthetic table has are numbered after them."""
    levels: Levels = field(repr=False)
    made_counts: Array = field(repr=False)
    """The synthetic rows that hold each of `distinct`."""

    @classmethod
    def of(cls, name: str, kind: Kind, values: Array, real_rows: int) -> Self:
        """From each row's value."""
        codes, firsts = number_keys(np.asarray(values, np.float64).view(np.uint64))
        return cls.coded(name, kind, values[firsts].astype(np.float64), codes, real_rows)

    @classmethod
    def coded(
        cls, name: str, kind: Kind, values: Array, codes: Array, real_rows: int, labels: tuple[str, ...] = ()
    ) -> Self:
        """From each row's place among `values`, which may be in any order, repeat, and go unused."""
        counts = [np.bincount(part, minlength=len(values)) for part in (codes[:real_rows], codes[real_rows:])]
        used = np.flatnonzero(counts[0] + counts[1])
        distinct = values[used]
        if len(used) < len(values) or not (distinct[1:] > distinct[:-1]).all():
            distinct, place = np.unique(distinct, return_inverse=True)
            counts = [np.bincount(place, each[used]).astype(np.int64) for each in counts]
            renumbered = np.zeros(len(values), np.min_scalar_type(len(distinct)))
            renumbered[used] = place
            codes = renumbered.take(codes)
        is_real = (counts[0] > 0) & (distinct != MISSING)
        edges = np.append(_edges_around(distinct[is_real]), np.finfo(float).max)
        of_code = np.searchsorted(edges, distinct).astype(np.int16 if len(edges) < 2**15 else np.int32)
        codes = codes.astype(np.min_scalar_type(len(distinct)), copy=False)
        levels = Levels(distinct[is_real], counts[0][is_real], of_code)
        return cls(name, kind, distinct, codes, real_rows, labels, levels, counts[1])

    def take(self, rows: Array, real_rows: int) -> Self:
        return self.coded(self.name, self.kind, self.distinct, self.codes.take(rows), real_rows, self.labels)

    def recoded(self, values: Array, labels: tuple[str, ...] | None = None) -> Self:
        """With these values in place of `distinct`."""
        labels = self.labels if labels is None else labels
        return self.coded(self.name, self.kind, values, self.codes, self.real_rows, labels)

    def released_as(self, values: Array) -> Self:
        """With these values in place of `distinct`, in the synthetic rows only."""
        codes = self.codes.astype(np.int32)
        codes[self.real_rows :] += len(values)
        return self.coded(self.name, self.kind, np.append(self.distinct, values), codes, self.real_rows, self.labels)

    def look_up(self, of_code: Array, rows: Rows = EVERY_ROW) -> Array:
        """What a table with an entry for each of `distinct` gives each row."""
        return np.asarray(of_code.take(self.codes[rows] if isinstance(rows, slice) else self.codes.take(rows)))

    def values(self, rows: Rows = EVERY_ROW) -> Array:
        return self.look_up(self.distinct, rows)

    def level(self, rows: Rows = EVERY_ROW) -> Array:
        return self.look_up(self.levels.of_code, rows)

    @property
    def released(self) -> Array:
        """The distinct values of the synthetic rows, rising. Missing is no value."""
        return np.asarray(self.distinct[(self.made_counts > 0) & (self.distinct != MISSING)])

    @property
    def is_level_released(self) -> Array:
        """For each level, whether a synthetic row has it."""
        return np.bincount(self.levels.of_code, self.made_counts, len(self.levels.values) + 3) > 0

    @cached_property
    def is_skewed(self) -> bool:
        """Never negative, and with a tail long enough to need a log1p scale."""
        values, counts, _ = self.levels
        if self.kind != "number" or len(values) <= 20 or values[0] < 0:
            return False
        centred = values / values[-1] - np.average(values / values[-1], weights=counts)
        return bool(np.average(centred**3, weights=counts) > 1.5 * np.average(centred**2, weights=counts) ** 1.5)

    def bins(self, about: int, rows: Rows = EVERY_ROW) -> Array:
        return self.look_up(self.bin_of_code(about), rows)

    def bin_of_code(self, about: int) -> Array:
        """Bins hold similar numbers of real rows; a very common value, and missing, stand alone."""
        inner = _group_levels(self.levels.counts, about) + 1
        last = int(inner.max(initial=0))
        return np.concatenate([[0], inner, [last + 1, last + 2]]).astype(np.uint8).take(self.levels.of_code)

    def position_of_code(self, span: int) -> Array:
        """A place from 0 to `span`, and `-span` for missing. A category keeps its number."""
        values, counts, of_code = self.levels
        if self.kind == "category":
            return (of_code & (2**15 - 1)).astype(np.int16)
        if len(values) < 2:
            return np.where(self.distinct == MISSING, -span, 0).astype(np.int16)
        # Ranks alone would squeeze the tail, and the range alone would squeeze everything else.
        place = _from_0_to_1(np.cumsum(counts) - counts / 2) + _from_0_to_1(values)
        return np.concatenate([[0], np.rint(place * span / 2), [span, -span]]).astype(np.int16).take(of_code)


def _from_0_to_1(rising: Array) -> Array:
    return np.asarray((rising - rising[0]) / (rising[-1] - rising[0]))


def _edges_around(values: Array) -> Array:
    if len(values) == 0:
        return np.zeros(1)
    if len(values) == 1:
        return np.asarray(values[0] + np.array([-1e-6, 1e-6]) * max(abs(values[0]), 1))
    half = np.diff(values) / 2
    return np.concatenate([[values[0] - half[0]], values[:-1] + half, [values[-1] + half[-1]]])


def _group_levels(counts: Array, about: int) -> Array:
    """Number runs of levels from 0, making fewer than `2 * about` runs."""
    if len(counts) <= about:
        return np.arange(len(counts))
    # A spike such as "no claim" takes one bin's share, and leaves the other bins to the rest of the rows.
    size = counts.sum() / about
    while (heavy := counts >= size).any() and (smaller := counts[~heavy].sum() / (about - heavy.sum())) < size:
        size = smaller
    weights = np.minimum(counts, size)
    runs = (np.cumsum(weights) - weights / 2) // size
    return np.concatenate([[0], np.cumsum((np.diff(runs) > 0) | heavy[1:] | heavy[:-1])])
