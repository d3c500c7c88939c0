"""What a row may know of its parent's earlier rows. Last year is not enough: a claim still tells years later.

Rows are worked through by position: all the first rows, then all the second, and so on. Parents are in falling order
of their number of rows, so those that reach a position are always the first few.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.model.arrays import Floats, Integers
from discreet.model.outliers import winsorised
from discreet.synthesis.columns.raw import RawColumn, to_numbers
from discreet.synthesis.linked.transitions import SAME, Drift, Transition
from discreet.synthesis.people import People

_LABELS = 3
"""Of a category, the share of each of its commonest few is remembered."""
_LEAST_LIKENESS = 0.02
"""The share of a label's variance that must lie between parents, for it to be remembered."""


def tagged(name: str, what: str) -> str:
    """A name for something worked out from a column."""
    return f"{name} «{what}»"


class CredibleMean(NamedTuple):
    """A parent's own level of a number or a label: its mean so far, drawn towards that of everybody.

    One claim in one year says less than four in four. This is Bühlmann's credibility estimate.
    """

    column: str
    label: str | None
    mean: float = 0.0
    prior_rows: float = 0.0
    """How many rows the mean of everybody is worth."""

    def values(self, rows: Columns) -> Floats:
        column = rows[self.column]
        return _numbers(column if self.label is None else column.eq_missing(self.label))

    def fitted(self, rows: Columns, parent: Integers) -> "CredibleMean":
        values = winsorised(self.values(rows), parent)
        parent, values = parent[~np.isnan(values)], values[~np.isnan(values)]
        sizes = np.bincount(parent)
        if len(values) == np.count_nonzero(sizes) or not values.var():
            return self
        residuals = values - (np.bincount(parent, values) / sizes.clip(1))[parent]
        within = float(residuals @ residuals) / (len(values) - int(np.count_nonzero(sizes)))
        between = max(float(values.var()) - within, _LEAST_LIKENESS * float(values.var()) / 2)
        return self._replace(mean=float(values.mean()), prior_rows=within / between)


def find_levels(name: str, rows: Columns, parent: Integers, people: People) -> Iterator[CredibleMean]:
    """Those worth remembering of one column. `people` are those of all its rows."""
    if (column := rows[name]).dtype.is_numeric() or column.dtype == pl.Boolean:
        yield CredibleMean(name, None).fitted(rows, parent)
    elif column.dtype == pl.String and (raw := RawColumn.of(column, people)).kind == "category":
        common = column.filter(np.append(raw.holders >= people.fewest, False)[raw.codes]).alias("label")
        labels = common.value_counts().sort("count", "label", descending=True)["label"]
        for label in labels.head(min(_LABELS, max(len(labels) - 1, 1))):
            if (level := CredibleMean(name, label).fitted(rows, parent)).prior_rows < 1 / _LEAST_LIKENESS:
                yield level


class Memory:
    """Learning and drawing both pass their rows through one of these, so both see the same predictors."""

    def __init__(self, first: Columns, transitions: Mapping[str, Transition], levels: Sequence[CredibleMean]) -> None:
        self._transitions = {name: each for name, each in transitions.items() if not each.is_fixed}
        self._sums = {level: np.nan_to_num(level.values(first)) for level in levels}
        self._known = {level: 1.0 - np.isnan(level.values(first)) for level in levels}
        self._changes: dict[str, Floats] = {}
        self._unchanged_for: dict[str, Floats] = {}
        self._last_step: Columns = {}
        self._steps = 0

    def recall(self, before: Columns, count: int) -> Columns:
        """For the first `count` parents, whose rows `before` are the ones to step from."""
        known: dict[str, Floats | pl.Series] = {}
        for place, (level, sums) in enumerate(self._sums.items()):
            name, _, mean, prior_rows = level
            with np.errstate(all="ignore"):
                own = (sums[:count] + prior_rows * mean) / (self._known[level][:count] + prior_rows)
            if isinstance(drift := self._transitions.get(name), Drift):
                own = drift.change(own, _numbers(before[name]))
            known[tagged(name, f"level {place}")] = own
        nothing = np.full(count, np.nan)
        for name, transition in self._transitions.items():
            changes = self._changes[name][:count] / self._steps if self._steps else nothing
            known[tagged(name, "share changed")] = changes.round(2)
            if isinstance(transition, Drift):
                known[tagged(name, "last step")] = _numbers(self._last_step[name][:count]) if self._steps else nothing
                known[tagged(name, "unchanged for")] = self._unchanged_for[name][:count] if self._steps else nothing
        return {
            name: pl.Series(np.where(np.isinf(each), np.nan, each), nan_to_null=True) for name, each in known.items()
        }

    def add(self, before: Columns, steps: Columns, rows: Columns, count: int) -> None:
        for level, sums in self._sums.items():
            values = level.values(rows)
            self._sums[level] = sums[:count] + np.nan_to_num(values)
            self._known[level] = self._known[level][:count] + ~np.isnan(values)
        for name, transition in self._transitions.items():
            if isinstance(transition, Drift):
                has_changed = before[name].ne_missing(rows[name]).to_numpy()
                run = self._unchanged_for.get(name, np.zeros(count))[:count]
                self._unchanged_for[name], self._last_step[name] = np.where(has_changed, 0, run + 1), steps[name]
            else:
                has_changed = steps[name].to_numpy() != SAME
            self._changes[name] = self._changes.get(name, np.zeros(count))[:count] + has_changed
        self._steps += 1


def _numbers(column: pl.Series) -> Floats:
    return to_numbers(column).to_numpy()
