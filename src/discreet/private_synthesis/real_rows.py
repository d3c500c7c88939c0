"""The real rows, and every question that can be put to them. Only a `Curator` works out a question's answer.

Each row's cells depend on that row alone, and its weight on its own person's rows. Nothing here can fail on a value.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.model.tallies import ContributionBound
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.curator import ExactQuery
from discreet.tables.capped_rows import capped_rows
from discreet.tables.conditions import is_typed_by_content
from discreet.tables.table import Table

GRID = 2**14
"""A row's vector is summed in whole steps, of which its length has at most this many."""


@dataclass(frozen=True, repr=False, eq=False)
class RealRows:
    table: Table
    names: Sequence[str]
    bound: ContributionBound
    _tables: dict[tuple[int, ...], Integers] = field(default_factory=dict)

    @cached_property
    def _capped(self) -> tuple[pl.DataFrame, Integers]:
        return capped_rows(self.table, self.names, self.bound)

    @property
    def length(self) -> int:
        """Only for the shape of arrays that hold real rows."""
        return len(self._capped[1])

    @property
    def per_person(self) -> int:
        """The most that a person's rows weigh together."""
        return self.bound.full_weight * (self.bound.max_rows or 1)

    def labels(self, name: str) -> pl.Series:
        cells = self._capped[0][name]
        return cells if cells.dtype == pl.String else cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is no number. A leading zero marks a code, and so does a type that the file states."""
        cells = self._capped[0][name]
        if self.table.types[name] == "boolean":
            cells = (cells == "true").cast(pl.Float64)
        if cells.dtype == pl.String:
            is_code = cells.str.contains("^0[0-9]").fill_null(True) | (not is_typed_by_content(self.table, name))
            cells = cells.set(is_code, None).cast(pl.Float64, strict=False)
        return cells.to_numpy().clip(-1e18, 1e18)

    def days(self, name: str) -> Floats:
        return self.labels(name).str.to_date("%Y-%m-%d", strict=False).cast(pl.Float64).to_numpy()

    def total(self) -> ExactQuery:
        return self._query(lambda: self._capped[1].sum(keepdims=True))

    def histogram(self, bins: Integers, size: int) -> ExactQuery:
        """A row whose bin is `size` is not counted."""
        return self._query(lambda: _count(bins.astype(np.int64), self._capped[1], size + 1)[:size])

    def marginal(self, codes: Codes, sizes: Integers, columns: tuple[int, ...]) -> ExactQuery:
        def exact() -> Integers:
            if columns not in self._tables:
                self._tables[columns] = count_cells(codes, sizes, np.array(columns), self._capped[1])
            return self._tables[columns]

        return self._query(exact)

    def distances(
        self, codes: Codes, sizes: Integers, fitted: Mapping[tuple[int, ...], tuple[Floats, float]]
    ) -> ExactQuery:
        """For each marginal, how far the real counts are from the fitted ones, less an allowance."""
        one = self.bound.full_weight

        def distance(columns: tuple[int, ...], counts: Floats, allowance: float) -> int:
            gaps = self.marginal(codes, sizes, columns).exact() - np.rint(counts * one).astype(np.int64)
            return int(np.abs(gaps).sum()) - round(allowance * one)

        return self._query(lambda: np.array([distance(columns, *each) for columns, each in fitted.items()]))

    def largest_gap(self, values: Floats, drawn: Floats, step: float) -> ExactQuery:
        """Kolmogorov's distance from the `drawn` numbers, in rows. Numbers that are within half a `step` are equal."""
        held = np.unique(drawn[~np.isnan(drawn)])
        edges = np.sort(np.append(np.nextafter(held - step / 2, -np.inf), held + step / 2))
        shares = np.searchsorted(np.sort(drawn), edges, "right") * GRID // len(drawn)

        def exact() -> Integers:
            below = _count(np.searchsorted(edges, values), self._capped[1], len(edges) + 1).cumsum()
            return np.array([np.abs(below[:-1] * GRID - below[-1] * shares).max(initial=0)])

        return self._query(exact, GRID)

    def vector_sum(self, places: Integers, vectors: Floats, times: Floats) -> ExactQuery:
        """A row's vector is the sum of `vectors` at its `places`, multiplied by `times`, and cut to a length of 1."""
        return self._query(lambda: _sum_vectors(places, vectors, np.nan_to_num(times), self._capped[1]), GRID)

    def amount_sum(self, shares: Floats) -> ExactQuery:
        """Of a number from 0 to 1 for each row."""

        def exact() -> Integers:
            steps = np.rint(np.nan_to_num(shares).clip(0, 1) * GRID).astype(np.int64)
            return np.asarray((steps * self._capped[1]).sum(keepdims=True))

        return self._query(exact, GRID)

    def repeats(self, values: Floats, codes: Codes, worth: Floats, least: int) -> ExactQuery:
        """For each line of `codes`: what its pairs of cell and value weigh above `least`, times a `worth` up to 1."""

        def exact() -> Integers:
            places, weights = np.unique(values, return_inverse=True)[1], self._capped[1] * ~np.isnan(values)
            is_common = _count(places, weights, len(values)) > least
            rows = is_common[places]
            places, weights, size = (np.cumsum(is_common) - 1)[places[rows]], weights[rows], int(is_common.sum())
            pairs = (
                _count(line.astype(np.int64) * size + places, weights, size * (int(line.max(initial=0)) + 1))
                for line in codes[:, rows]
            )
            excess = [int((each - least).clip(0).sum()) for each in pairs]
            return np.array([each * round(GRID * part) // GRID for each, part in zip(excess, worth, strict=True)])

        return self._query(exact)

    def pair_weights(self, values: Floats, cells: Codes, least: int) -> dict[str, int]:
        """Of each value and cell that weigh at least `least` together, spelt with a space between them."""
        rows = pl.DataFrame({"value": values + 0.0, "cell": cells, "weight": self._capped[1]}).drop_nans()
        pairs = rows.group_by("value", "cell").sum().filter(pl.col("weight") >= least).sort("value", "cell")
        return {f"{value!r} {cell}": weight for value, cell, weight in pairs.iter_rows()}

    def _query(self, exact: Callable[[], Integers], steps: int = 1) -> ExactQuery:
        return ExactQuery(exact, self.per_person * steps, self.bound.full_weight * steps)


@kernel
def _count(bins: Integers, weights: Integers, size: int) -> Integers:
    counts = np.zeros(size, np.int64)
    for row in range(len(bins)):
        counts[bins[row]] += weights[row]
    return counts


@kernel
def count_cells(codes: Codes, sizes: Integers, columns: Integers, weights: Integers) -> Integers:
    """The flattened table of these columns."""
    cells, size = np.zeros(codes.shape[1], np.int32), 1
    for column in columns:
        size *= sizes[column]
        for row in range(len(cells)):
            cells[row] = cells[row] * sizes[column] + codes[column, row]
    counts = np.zeros(size, np.int64)
    for row in range(len(cells)):
        counts[cells[row]] += weights[row]
    return counts


@kernel
def _add_up(places: Integers, row: int, vectors: Floats, vector: Floats) -> float:
    """Fill `vector`, and return its length. A product of matrices would round a row by where it stands among others."""
    vector[:] = 0.0
    for column in range(places.shape[0]):
        added = vectors[places[column, row]]
        for index in range(len(vector)):
            vector[index] += added[index]
    square = 0.0
    for value in vector:
        square += value * value
    return float(np.sqrt(square))


@kernel
def lengths(places: Integers, vectors: Floats) -> Floats:
    vector, found = np.empty(vectors.shape[1]), np.empty(places.shape[1])
    for row in range(len(found)):
        found[row] = _add_up(places, row, vectors, vector)
    return found


@kernel
def _sum_vectors(places: Integers, vectors: Floats, times: Floats, weights: Integers) -> Integers:
    """Rounding is towards zero, and one step is held back, so that no rounded vector is longer than `GRID`."""
    vector, total = np.empty(vectors.shape[1]), np.zeros(vectors.shape[1], np.int64)
    for row in range(len(times)):
        length = abs(times[row]) * _add_up(places, row, vectors, vector) if times[row] else 0.0
        if 0 < length < np.inf:
            scale = (GRID - 1) * times[row] / max(1.0, length)
            for index in range(len(vector)):
                total[index] += int(vector[index] * scale) * weights[row]
    return total
