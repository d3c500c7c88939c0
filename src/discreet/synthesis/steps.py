"""One column of the sequence: learn it from the real rows, and draw it for synthetic ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.variable import Encoded, Encoding
from discreet.synthesis.constraints import (
    Active,
    Bounds,
    EncodedTable,
    cell_options,
    find_active,
    find_bounds,
    presence_options,
    within,
)
from discreet.synthesis.learning.cell_model import MOST_DERIVED, CellModel, Observed, fit_cell_model
from discreet.synthesis.learning.decisions import AllowedCells
from discreet.synthesis.learning.features import Features
from discreet.synthesis.learning.interactions import InteractionFeature
from discreet.synthesis.people import People
from discreet.synthesis.plan import ColumnPlan


class FeasibleRange(NamedTuple):
    """What the rules leave open for each row."""

    options: AllowedCells
    bounds: Bounds | None
    """On what is drawn, which may be a distance."""


@dataclass(frozen=True, repr=False)
class Step:
    recipe: ColumnPlan
    presence: CellModel | None
    """Whether there is a value; None if all but a few people have one."""
    value: CellModel | None

    @classmethod
    def fit(
        cls,
        recipe: ColumnPlan,
        table: EncodedTable,
        contrasts: Mapping[str, InteractionFeature],
        people: People,
        is_known: Flags | None,
    ) -> Self:
        """Rows in which the column `is_known` had no choice of value, and so teach no chances."""
        column, count = recipe.column, len(people.person)
        if recipe.is_given or not column.encoding.size:
            return cls(recipe, None, None)
        real, active = table[column.name], find_active(recipe.constraints, table, count)
        features = Features.of(recipe.predictors, table, count, MOST_DERIVED)
        slopes = [contrasts[predictor.name] for predictor in recipe.predictors]
        presence = value = None
        absent = np.isnan(real.values)
        could_hold = ~np.isnan(_worked_out(recipe, table)) if recipe.formula else np.ones(count, np.bool_)
        if not people.are_few(absent & could_hold):
            options = presence_options(active, count)
            presence = fit_cell_model(
                _choice(absent.astype(np.int64), None, options, could_hold, is_known),
                features,
                slopes,
                people,
            )
        if not recipe.formula:
            cells, encoding = real.cells, column.encoding
            if offset := recipe.offset:
                cells = offset.distances.encode(np.rint(offset.base.grid.place(real.values)) - offset.origin(table))
                encoding = offset.distances
            options = _feasible_range(recipe, active, table, count).options
            value = fit_cell_model(
                _choice(cells, encoding, options, cells < encoding.size, is_known),
                features,
                slopes,
                people,
            )
        return cls(recipe, presence, value)

    def draw(self, table: EncodedTable, count: int, random: np.random.Generator) -> Encoded:
        column, encoding = self.recipe.column, self.recipe.column.encoding
        if not encoding.size:
            return column.rows(np.full(count, np.nan), np.zeros(count, np.int64))
        active = find_active(self.recipe.constraints, table, count)
        features = Features.of(self.recipe.predictors, table, count, MOST_DERIVED)
        options = presence_options(active, count)
        absent = self.presence.draw(features, options, random.random(count)) if self.presence else options.first
        if self.value is None:
            values = _worked_out(self.recipe, table)
        else:
            feasible = _feasible_range(self.recipe, active, table, count)
            cells = self.value.draw(features, feasible.options, random.random(count))
            values = self._decode(cells, feasible, table, random)
        values[absent == 1] = np.nan
        if isinstance(encoding, Numbers):
            # A difference between amounts that were drawn apart must not turn an amount into a debt.
            values = values.clip(min=0) if encoding.limits[0] >= 0 else values
            if bounds := find_bounds(encoding, active, table, count):
                values = values.clip(*bounds)
            if self.recipe.formula or self.recipe.offset:
                return column.rows(values, encoding.encode(values))
        return column.rows(values, np.where(absent, encoding.size, cells))

    def _decode(
        self, cells: Integers, feasible: FeasibleRange, table: EncodedTable, random: np.random.Generator
    ) -> Floats:
        encoding, offset = self.recipe.column.encoding, self.recipe.offset
        if not isinstance(encoding, Numbers):
            return cells.astype(np.float64)
        drawn = offset.distances if offset else encoding
        values = drawn.decode(cells, drawn.uniforms(cells, random), feasible.bounds)
        return encoding.outside_gaps(offset.base.grid.value(values + offset.origin(table))) if offset else values


def _worked_out(recipe: ColumnPlan, table: EncodedTable) -> Floats:
    assert recipe.formula
    return recipe.formula.grid.value(recipe.formula.places_in(table))


def _feasible_range(recipe: ColumnPlan, active: Active, table: EncodedTable, count: int) -> FeasibleRange:
    encoding, offset = recipe.column.encoding, recipe.offset
    bounds = find_bounds(encoding, active, table, count) if isinstance(encoding, Numbers) else None
    if offset and isinstance(encoding, Numbers):
        low, high = (np.clip(limit, *bounds) if bounds else np.full(count, limit) for limit in encoding.limits)
        origin, encoding = offset.origin(table), offset.distances
        bounds = (offset.base.grid.place(low) - origin, offset.base.grid.place(high) - origin)
        options = AllowedCells.every(encoding.size, count)
    else:
        options = cell_options(recipe.column, active, recipe.pairs_allowed, table, count)
    return FeasibleRange(
        within(options, encoding, bounds) if bounds and isinstance(encoding, Numbers) else options, bounds
    )


def _choice(
    cells: Integers, encoding: Encoding | None, options: AllowedCells, usable: Flags, is_known: Flags | None
) -> Observed:
    """The cells that real rows hold; with no `encoding`, 1 for missing. A row that breaks a rule is left out."""
    is_allowed = usable & (cells >= options.cells[options.first]) & (cells <= options.cells[options.last - 1])
    if is_known is not None:  # they stay, since a split among few people falls back on the shares of everybody
        options = options._replace(last=np.where(is_known, options.first + 1, options.last))
    rows = np.flatnonzero(is_allowed)
    if isinstance(encoding, Numbers):
        return Observed(cells, True, options, rows, encoding.widths, encoding.low, encoding.sentinel)
    size = encoding.size if encoding else 2
    return Observed(cells, encoding is None, options, rows, np.zeros(size), np.full(size, np.nan))
