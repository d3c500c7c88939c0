"""Sums that nobody asked for, but that a reader gets by subtracting some columns' tables from another's.

Incurred cost, less paid cost and fees, is the reserve. In a cell with one open claim, that is one person's amount.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.arrays import Floats
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.spec.statistics import TableRequest
from discreet.tables.differences import PRECISION, ColumnDifference
from discreet.tables.sample import sample_people
from discreet.tabulation.options import TabulationOptions, summands_of

_OFTEN = 0.2
"""Columns cancel if they do so in this share more of their rows than they would if they were shuffled."""
_SAMPLED_ROWS, _COMPARED_ROWS = 200_000, 2000
_FEWEST_ROWS = 10
_CENT, _LARGE = 0.011, 50


def with_implied_tables(dataset: Dataset, options: TabulationOptions, earlier: Collection[str]) -> TabulationOptions:
    """After those asked for, tables of each difference, by the cells of all its columns. They are never written.

    The reader holds tables of the `earlier` columns, which are named in lower case.
    """
    summed = [(part.column, request) for request in options.tables for part in summands_of(request) if part.column]
    asked, table = dict.fromkeys(name for name, _ in summed), dataset.table
    held = [name for name in table.columns if name.casefold() in earlier and name not in (*asked, *table.read_errors)]
    if not asked or len(columns := [name for name in (*asked, *held) if table.is_numeric(name)]) < 2:
        return options
    columns.sort(key=str.casefold)  # so that a later request gives each difference the same sign
    found = list(_differences(dataset, columns, asked))
    found += [_in_place_of(name, each) for each in found for name in held if name in each.signs and len(each.signs) > 2]
    differences = {_name(each): each for each in found}
    cells = ((name, by.by, by.where) for name, each in differences.items() for of, by in summed if of in each.signs)
    implied = [TableRequest(sum=(name,), by=by, where=where) for name, by, where in dict.fromkeys(cells)]
    return replace(options, tables=[*options.tables, *implied], differences=differences)


def _in_place_of(name: str, difference: ColumnDifference) -> ColumnDifference:
    """What the other columns give for one, whose hidden cells they could so bring back."""
    turn = -difference.signs[name]
    signs = {other: turn * sign for other, sign in difference.signs.items() if other != name}
    return difference._replace(signs=signs, usual=turn * difference.usual)


def _name(difference: ColumnDifference) -> str:
    return " ".join(f"{'+' if sign > 0 else '-'} {name}" for name, sign in difference.signs.items())


def _differences(dataset: Dataset, columns: Sequence[str], asked: Collection[str]) -> Iterator[ColumnDifference]:
    """Of two or three columns, of which some are `asked` for.

    Counts are left alone unless one is sensitive, since their differences are all small.
    """
    rows = sample_people(dataset.table.select(columns), _SAMPLED_ROWS, person=None, seed=0)
    rows = rows.cast(pl.Float64).fill_null(0).sort(columns).sample(fraction=1, shuffle=True, seed=0)
    amounts = {name for name in columns if rows[name].n_unique() >= FEWEST_PEOPLE_TO_NAME}
    rounded = {name for name in amounts if _is_rounded(rows[name])}
    sensitive = {name for name, each in dataset.columns.items() if each.is_sensitive}
    for names in (*combinations(columns, 2), *combinations(columns, 3)):
        if set(names).intersection(asked) and (amounts >= set(names) or sensitive.intersection(names)):
            terms = rows.select(names).filter(pl.all_horizontal(pl.all() != 0)).head(_COMPARED_ROWS).to_numpy()
            rounding = _CENT + len(rounded.intersection(names)) / 2
            for others in product([-1, 1], repeat=len(names) - 1) if len(terms) >= _FEWEST_ROWS else ():
                signed = terms * (signs := (1, *others))
                shuffled = np.stack([np.roll(each, turn) for turn, each in enumerate(signed.T)], axis=1)
                (usual, share), (_, by_chance) = (_commonest_total(each, rounding) for each in (signed, shuffled))
                if share > by_chance + max(_OFTEN, 2 / np.sqrt(len(terms))):
                    yield ColumnDifference(dict(zip(names, signs, strict=True)), usual, rounding)


def _is_rounded(amounts: pl.Series) -> bool:
    """Whether they are whole numbers, and so large that they may be money without its cents."""
    sizes = np.abs(amounts.filter(amounts != 0).to_numpy())
    return bool((sizes % 1 == 0).all() and np.median(sizes) >= _LARGE)


def _commonest_total(terms: Floats, rounding: float) -> tuple[float, float]:
    """With the share of the rows that have it."""
    totals, leeway = np.sort(terms.sum(axis=1)), rounding + PRECISION * np.median(abs(terms).sum(axis=1))
    rows = np.searchsorted(totals, totals + 2 * leeway) - np.arange(len(totals))
    usual = float(totals[rows.argmax() + rows.max() // 2])
    return round(usual, 2) * (abs(usual) > leeway), rows.max() / len(totals)
