"""Columns that are worked out from others, such as a total, a tax, an age or a body-mass index.

Drawn on its own, such a column would disagree with its terms, which gives every synthetic row away.
"""

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.model.arrays import Flags, Floats, Integers, stable_order, turns
from discreet.model.wording import listed
from discreet.synthesis.columns.grid import Grid, Steps, find_grid
from discreet.synthesis.columns.raw import DAY, RawColumn, months_later
from discreet.synthesis.columns.variable import Encoded
from discreet.synthesis.people import People
from discreet.synthesis.structure.patterns import Pattern
from discreet.synthesis.structure.terms import choose_terms, fit_slopes

_ROWS_READ = 20_000
_ROWS_SEARCHED = 400
_FEWEST_VALUES = 40
_AGREEMENT = 0.9
_FINE_GRID = 200
_MANY_NUMBERS, _WELL_EXPLAINED, _ROWS_SCREENED = 36, 0.75, 2_000
"""Among so many, only a column that a plain regression on the others explains this well is searched."""
_SPIKE = 0.05
_MONTH = 365.25 / 12 * DAY

Values = Mapping[str, Floats]


class Formula(NamedTuple):
    """`constant` plus multiples of the terms, or for a product, `constant` times their powers."""

    column: str
    grid: Grid
    terms: dict[str, float]
    constant: float = 0.0
    is_product: bool = False
    is_exact: bool = False
    """Too few people are exceptions for the output to show any."""
    months: int = 0
    """A date may also lie so many calendar months from its one term, as the end of a year's cover does."""

    @property
    def _has_decimals(self) -> bool:
        return isinstance(self.grid, Steps) and self.grid.decimals > 0

    def unrounded(self, values: Values) -> Floats:
        with np.errstate(all="ignore"):
            if self.months:  # going back undoes going forward, so the days come first
                (base,), before = (values[name] for name in self.terms), self.constant * (self.months < 0)
                answer = months_later(base + before, self.months) + self.constant - before
            elif self.is_product:
                answer = self.constant * np.prod([values[name] ** power for name, power in self.terms.items()], axis=0)
            else:
                answer = self.constant + np.sum([values[name] * times for name, times in self.terms.items()], axis=0)
        return np.where(np.isfinite(answer), answer, np.nan)

    def places(self, values: Values) -> Floats:
        """The answer, in whole steps of the column's grid."""
        return np.rint(self.grid.place(self.unrounded(values)))

    def places_in(self, table: Mapping[str, Encoded]) -> Floats:
        return self.places({name: table[name].values for name in self.terms})

    def agrees(self, values: Values) -> Flags:
        """To the last digit; or to one step of a fine grid, since a total's parts may have been rounded apart."""
        real = self.grid.place(values[self.column])
        slack = 0.5 + (np.abs(real) > _FINE_GRID) * self._has_decimals + 1e-6 * np.abs(real - np.nanmedian(real))
        return np.asarray(np.abs(self.places(values) - real) <= slack)

    @property
    def pattern(self) -> Pattern:
        text = f"{self.column} is {'' if self.is_exact else 'nearly always '}worked out from {listed(self.terms)}."
        return Pattern("derived", (*self.terms, self.column), text)


def find_formulas(columns: list[RawColumn], people: People, given: Collection[str] = ()) -> list[Formula]:
    """The columns that are worked out from others, apart from the `given`, which can only be terms.

    Of columns that could each be worked out from the others, the finest is.
    """
    values = {c.name: c.values for c in columns if c.kind != "category" and c.variety > 1}
    waiting = [c for c in columns if c.name in values and c.name not in given and c.variety >= _FEWEST_VALUES]
    if len(values) > _MANY_NUMBERS:
        explained = _share_explained(values)
        waiting = [column for column in waiting if explained[column.name] > _WELL_EXPLAINED]
    waiting.sort(key=_fineness, reverse=True)
    formulas = []
    for must_be_exact in (True, False):
        candidates, waiting = waiting, []
        for column in candidates:
            formula = _explain(column, values, people) if len(values) > 1 else None
            if formula and must_be_exact and not formula.is_exact:
                waiting.append(column)
            elif formula:
                formulas.append(formula)
                del values[column.name]
    return formulas


def _fineness(column: RawColumn) -> tuple[int, float]:
    """Its distinct values, counted too roughly for one person to part two columns, and then its usual size in steps."""
    middle = column.distinct[[len(column.distinct) // 2]]
    return round(10 * math.log(column.variety)), abs(find_grid(column).place(middle).item())


def _share_explained(values: Values) -> dict[str, float]:
    """Each column's R squared on the others, by value or by rank. It is 1 for a column that is often missing."""
    table = pl.DataFrame(np.array([each[:_ROWS_SCREENED] for each in values.values()]).T, orient="row").fill_nan(None)
    explained = np.array(table.null_count().row(0)) > (1 - _WELL_EXPLAINED) / 2 * len(table)
    for scale in (pl.all(), pl.all().rank()):
        centred = table.select((scale - scale.mean()).fill_null(0)).to_numpy()
        unit = centred / (np.linalg.norm(centred, axis=0) + 1e-300)
        explained = np.maximum(explained, 1 - 1 / np.diag(np.linalg.inv(unit.T @ unit + 1e-6 * np.eye(len(values)))))
    return dict(zip(values, explained.tolist(), strict=True))


def _explain(column: RawColumn, values: Values, people: People) -> Formula | None:
    is_known = ~np.isnan(column.values)
    rows = _spread_over_values(column)
    if len(rows) < _FEWEST_VALUES:
        return None
    formula = _search(column, values, rows)
    if not (formula := find_anniversary(column, values, formula, _AGREEMENT)) or _would_smear(formula, column, values):
        return None
    exceptions = is_known & ~formula.agrees(values)
    if people.among(exceptions) >= people.fewest:
        # A term that is nearly always zero shows only in the exceptions.
        fuller = _search(column, values, np.append(rows, np.flatnonzero(exceptions)[: len(rows)]))
        if fuller and (is_known & ~fuller.agrees(values)).sum() < exceptions.sum():
            formula, exceptions = fuller, is_known & ~fuller.agrees(values)
    if people.share @ exceptions > (1 - _AGREEMENT) * (people.share @ is_known):
        return None
    return formula._replace(is_exact=people.among(exceptions) < people.fewest)


def find_anniversary(column: RawColumn, values: Values, rival: Formula | None, least: float) -> Formula | None:
    """A date as whole months and some days from another, if the `least` share of rows agree and it beats `rival`."""
    if column.kind != "date":
        return rival
    rows = np.flatnonzero(~np.isnan(column.values))[:_ROWS_READ]
    some = {name: each.take(rows) for name, each in values.items()} | {column.name: column.values.take(rows)}
    best, most = rival, max(least, rival.agrees(some).mean() if rival else 0)
    for name in values:
        gaps, counts = np.unique(some[column.name] - some[name], return_counts=True, equal_nan=False)
        usual = gaps[counts.argmax()]  # months have four lengths, and one of them is always this common
        if counts.max() >= least * len(rows) / 4 and np.isfinite(usual) and (months := round(usual / _MONTH)):
            for days in (-1, 0, 1):
                formula = Formula(column.name, find_grid(column), {name: 1.0}, days * DAY, months=months)
                if (share := formula.agrees(some).mean()) > most:
                    best, most = formula, share
    return best


def _would_smear(formula: Formula, column: RawColumn, values: Values) -> bool:
    """Whether many people share one ratio, such as an exposure of 1, which terms that are drawn apart would miss."""
    usual = int(column.holders.argmax())
    if not (formula.is_product and column.distinct[usual] and column.holders[usual] > _SPIKE * column.holders.sum()):
        return False
    return max(len(np.unique(values[name][column.codes == usual])) for name in formula.terms) >= _FEWEST_VALUES


def _spread_over_values(column: RawColumn) -> Integers:
    """As few rows of each value as will do, so that a spike at zero proves nothing."""
    rows = np.flatnonzero(~np.isnan(column.values[:_ROWS_READ]))
    rows = rows[stable_order(column.codes[rows])]
    return np.sort(rows[turns(column.codes[rows]) <= _ROWS_SEARCHED // len(column.distinct)])[:_ROWS_SEARCHED]


def _search(column: RawColumn, values: Values, rows: Integers) -> Formula | None:
    names = [name for name in values if name != column.name]
    some = {name: each.take(rows) for name, each in values.items()}
    for is_product in (False, True) if column.kind == "number" else (False,):
        terms = [names[index] for index in choose_terms(*_equation(some, names, column.name, is_product))]
        if not terms:
            continue
        many = {name: np.append(values[name][:_ROWS_READ], some[name]) for name in (*terms, column.name)}
        slopes = fit_slopes(*_equation(many, terms, column.name, is_product))
        shape = Formula(column.name, find_grid(column), {}, float(is_product), is_product)
        tries = []
        for digits in (1, 2, 3, 4, 6, 17):  # the plainest numbers win a tie
            plain = shape._replace(terms={n: float(f"{s:.{digits}g}") for n, s in zip(terms, slopes, strict=True)})
            tries += [plain, _with_constant(plain, many)]
        best = max(tries, key=lambda formula: formula.agrees(many).sum())
        if best.agrees(some).mean() >= _AGREEMENT:
            return best
    return None


def _equation(values: Values, terms: list[str], column: str, is_product: bool) -> tuple[Floats, Floats, Floats]:
    """Terms, target and each row's weight. A product is a sum of logarithms, in which small values are the roughest."""
    table, target = np.array([values[name] for name in terms]).T, values[column]
    if not is_product:
        return table, target, np.ones(len(target))
    with np.errstate(all="ignore"):
        return np.log(table), np.log(target), np.minimum(target / np.nanmedian(np.abs(target[target != 0])), 1)


def _with_constant(formula: Formula, values: Values) -> Formula:
    own, answer = values[formula.column], formula.unrounded(values)
    with np.errstate(all="ignore"):
        gaps = own / answer if formula.is_product else own - answer
    return formula._replace(constant=float(np.median(gaps[np.isfinite(gaps)])))
