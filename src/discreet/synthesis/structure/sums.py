"""Sums of any length, such as shares that add up to 100, and what they leave open for each of their terms."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from discreet.model.arrays import Floats
from discreet.synthesis.columns.grid import find_grid
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Variable
from discreet.synthesis.people import People
from discreet.synthesis.rules import Clause, Rule
from discreet.synthesis.structure.formulas import Formula

_BLOCKS = 3
"""Of rows, each searched alone, so that one person's exception hides no sum."""
_BLOCK_ROWS, _SPARE_ROWS = 400, 20


def find_sums(columns: list[RawColumn], people: People, given: Collection[str]) -> list[Formula]:
    """Columns that are others added and taken away. They may have too few values or too many terms for a regression."""
    columns = [
        column
        for column in columns
        if column.kind == "number"
        and column.variety > 2
        and column.holders.sum() - column.holders.max() >= people.fewest
        and np.isnan(column.values).mean() < 0.5
    ]
    columns.sort(key=lambda column: (column.name not in given, column.variety, column.holders.max()))
    values = {column.name: column.values for column in columns}
    size = max(min(_BLOCK_ROWS, len(people.person) // _BLOCKS), 2 * (len(columns) + _SPARE_ROWS))
    sums: dict[str, Formula] = {}
    for block in range(_BLOCKS if len(columns) > 2 else 0):
        free = [column for column in columns if column.name not in sums]
        table = np.array([column.values[block * size : (block + 1) * size] for column in free]).T
        for index, slopes, constant in _dependent(table[~np.isnan(table).any(axis=1)]):
            column, terms = free[index], {free[at].name: float(slopes[at]) for at in np.flatnonzero(slopes)}
            formula = Formula(column.name, find_grid(column), terms, constant, is_exact=True)
            is_exception = ~np.isnan(column.values) & ~formula.agrees(values)
            if column.name not in given and len(terms) > 1 and people.among(is_exception) < people.fewest:
                sums[column.name] = formula
    return list(sums.values())


def _dependent(table: Floats) -> Iterator[tuple[int, Floats, float]]:
    """Each column that is a constant plus or minus earlier ones, with their slopes and that constant."""
    if len(table) < table.shape[1] + _SPARE_ROWS:
        return
    centred = table - table.mean(axis=0)
    sizes = np.linalg.norm(centred, axis=0)
    is_free = np.abs(np.diag(np.linalg.qr(centred, mode="r"))) > 1e-7 * sizes
    for index in np.flatnonzero(~is_free & (sizes > 0)).tolist():
        earlier, slopes = np.flatnonzero(is_free[:index]), np.zeros(index)
        slopes[earlier] = np.rint(np.linalg.lstsq(centred[:, earlier], centred[:, index])[0])
        if np.abs(slopes).max(initial=0) == 1:
            yield index, slopes, float(f"{np.median(table[:, index] - table[:, :index] @ slopes):.12g}")


def keep_from_going_negative(formula: Formula, columns: Mapping[str, Variable], drawn: Sequence[str]) -> list[Rule]:
    """If a sum is never negative, bound each term so that those drawn after it can still keep it so."""
    limits = {
        name: encoding.limits
        for name in (formula.column, *formula.terms)
        if isinstance(encoding := columns[name].encoding, Numbers)
    }
    if formula.is_product or not limits[formula.column][0] >= 0 or np.isnan(list(limits.values())).any():
        return []
    names = [name for name in columns if formula.terms.get(name)]
    parts = np.array([sorted(formula.terms[name] * limit for limit in limits[name]) for name in names]).reshape(-1, 2)
    rules = []
    for index, name in enumerate(names):
        spare, times = formula.constant + parts[index + 1 :, 1].sum(), formula.terms[name]
        if name in drawn and spare + parts[: index + 1, 0].sum() < 0:
            earlier = tuple((other, -formula.terms[other] / times) for other in names[:index])
            rules.append(Rule((Clause(name, ">=" if times > 0 else "<=", (-spare / times,), terms=earlier),)))
    return rules
