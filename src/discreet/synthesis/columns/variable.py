"""A column's rows, real or synthetic, in the three forms that the stages need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.synthesis.bins import Bins, equal_groups, size_ranks
from discreet.synthesis.columns.categories import Categories
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import RawColumn, to_numbers

Encoding = Numbers | Categories

_MOST_BINS = {Numbers: 255, Categories: 1023}


class Encoded(NamedTuple):
    values: Floats
    cells: Integers
    """One past the last cell where there is no value."""
    bins: Bins
    """As a predictor."""


@dataclass(frozen=True, repr=False)
class Variable:
    """How a column is encoded. It holds no row."""

    name: str
    encoding: Encoding
    bin_of_cell: Bins

    @classmethod
    def of(cls, raw: RawColumn, encoding: Encoding) -> tuple[Self, Encoded]:
        if isinstance(encoding, Numbers):
            cells, values = encoding.encode(np.append(raw.distinct, np.nan))[raw.codes], raw.values
        else:
            cells = encoding.cell_of_code[raw.codes]
            # A label that was left out is not missing, and equals no other.
            values = np.where(np.isnan(raw.values), np.nan, np.where(cells < encoding.size, cells, -1.0))
        column = cls(raw.name, encoding, _bin_cells(np.bincount(cells, minlength=encoding.size + 1)[:-1], encoding))
        return column, column.rows(values, cells)

    @cached_property
    def is_category(self) -> bool:
        return isinstance(self.encoding, Categories)

    @cached_property
    def bin_count(self) -> int:
        return int(self.bin_of_cell[-1]) + 1

    @cached_property
    def sentinel_bin(self) -> int | None:
        cell = self.encoding.sentinel if isinstance(self.encoding, Numbers) else None
        return None if cell is None else int(self.bin_of_cell[cell])

    @property
    def cell_values(self) -> Floats:
        """The one value of each cell; NaN for a span, or for the labels that were pooled."""
        if isinstance(self.encoding, Numbers):
            return np.where(self.encoding.is_span, np.nan, self.encoding.low)
        cells = np.arange(self.encoding.size)
        return np.where(cells == self.encoding.pooled, np.nan, cells)

    def encode(self, column: pl.Series) -> Encoded:
        """Values that the model did not draw. A label that it does not know counts as pooled."""
        encoding, is_missing = self.encoding, column.is_null().to_numpy()
        if isinstance(encoding, Numbers):
            zone = getattr(encoding.dtype, "time_zone", None)
            values = to_numbers(column.dt.convert_time_zone(zone) if zone else column).to_numpy()
            return self.rows(values, encoding.encode(values))
        unknown = encoding.size if encoding.pooled is None else encoding.pooled
        labels = encoding.labels.cast(pl.String)
        found = column.cast(pl.String).replace_strict(
            labels, np.arange(len(labels)), default=unknown, return_dtype=pl.Int64
        )
        cells = np.where(is_missing, encoding.size, found.to_numpy())
        return self.rows(np.where(is_missing, np.nan, np.where(cells < encoding.size, cells, -1.0)), cells)

    def rows(self, values: Floats, cells: Integers) -> Encoded:
        return Encoded(values, cells, self.bin_of_cell[cells])


def _bin_cells(sizes: Integers, encoding: Encoding) -> Bins:
    """Neighbouring numbers, or the smallest categories, share a bin if they must. Missing has the last."""
    most, bins = _MOST_BINS[type(encoding)], np.arange(len(sizes))
    if len(sizes) > most and isinstance(encoding, Numbers):
        bins = np.unique(equal_groups(sizes, most), return_inverse=True)[1]
    elif len(sizes) > most:
        bins = size_ranks(sizes).clip(max=most - 1)
    return np.append(bins, bins.max(initial=-1) + 1).astype(np.uint16)
