"""Sums that nobody asked for, but that a reader gets by subtracting multiples of some columns' tables from another's.

Incurred cost, less paid cost and fees, is the reserve. In a cell with one open claim, that is one person's amount.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import mul

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.history.people import PERSON
from discreet.model.arrays import Flags
from discreet.model.conditions import Condition
from discreet.model.errors import InputError
from discreet.spec.statistics import TableRequest
from discreet.tables.conditions import keep_rows
from discreet.tables.contributions import MOST_LISTED, Contributions
from discreet.tables.differences import PRECISION, ColumnDifference, with_earlier_amounts
from discreet.tables.rosters import with_person_hash
from discreet.tables.sample import sample_people, shuffled
from discreet.tables.table import Table
from discreet.tabulation.earlier import IMPLIED
from discreet.tabulation.fitting.linear import is_amount, linear_relations, usable
from discreet.tabulation.history import IF_UNSENT, TableHistory
from discreet.tabulation.implied.group_differences import group_differences, left_by
from discreet.tabulation.options import TabulationOptions, summands_of

_SAMPLED_ROWS, _FEW_RATES = 200_000, 10


def with_implied_tables(
    dataset: Dataset, options: TabulationOptions, history: TableHistory
) -> tuple[Dataset, TabulationOptions]:
    """After those asked for, tables of the parts of each column, by that column's cells. They are never written."""
    summed = [(part.column, request) for request in options.tables for part in summands_of(request) if part.column]
    asked, table = dict.fromkeys(name for name, _ in summed), dataset.table
    earlier = {name for each in history.summed for name in (each, each.rpartition(" * ")[0])}  # a weight comes last
    held = [name for name in table.columns if name.casefold() in earlier and name not in (*asked, *table.read_errors)]
    columns = [name for name in (*asked, *held) if table.is_numeric(name) or table.types[name] == "boolean"]
    if not asked.keys() & columns:
        return dataset, options
    table, recalled, older = _with_recalled(dataset, columns, history)
    wheres = dict.fromkeys([(), *(request.where for _, request in summed)])  # a relation may hold only in those rows
    kept = (keep_rows(table, map(Condition.parse, each)).select([*columns, *recalled]) for each in wheres)
    samples = [sample_people(each, _SAMPLED_ROWS, person=None, seed=0).cast(pl.Float64) for each in kept]
    # The largest come first, so that a whole is made of its parts.
    columns = sorted(sorted(samples[0].columns), key=lambda name: -samples[0][name].fill_nan(0).abs().sum())
    differences, now = dict[str, ColumnDifference](), {old: new for old, new in recalled.items() if new}
    found = [each for rows in samples for each in _new_differences(dataset, rows[columns], now, older)]
    for keys, rows in _totals_by_person(dataset, [name for name in columns if name not in recalled], summed):
        for each in _differences(dataset, rows):
            found += [each._replace(per=keys)] * (not any(_is_implied(each, other) for other in found))
    lasted = [old for old, new in now.items() if _has_lasted(samples[0][old], samples[0][new])]
    changed = [name for name in recalled if name not in lasted]
    todays = [name for name in columns if name not in recalled]
    table, by_group = group_differences(dataset.with_table(table), options, todays, changed, found)
    found = [each for each in found if not any(_is_cut_short(each, full, recalled, samples) for full in found)]
    for each in found + by_group:
        name = " ".join(f"{'+' if each.weights.get(term, 0) > 0 else '-'} {term}" for term in filter(None, each.terms))
        while name in table.columns or not _are_same(differences.get(name, each), each):
            name += " again"
        differences.setdefault(name, each)
    parts = _parts(differences, [name for name in columns if name in asked])
    cells = dict.fromkeys((part, by.by, by.where) for name, by in summed for part in parts.get(name, ()) if part)
    implied = [TableRequest(sum=(name,), by=by, where=where) for name, by, where in cells]
    options = replace(options, tables=[*options.tables, *implied], differences=differences, parts=parts)
    is_needed = by_group or any(recalled.keys() & each.weights for each in differences.values())
    return dataset.with_table(table) if is_needed else dataset, options


def _with_recalled(
    dataset: Dataset, columns: Sequence[str], history: TableHistory
) -> tuple[Table, dict[str, str], dict[str, str]]:
    """With a column for the amounts of each earlier release; and for each, today's column of its name, if any.

    Last come those that are not the latest of their name, each with the one that is.
    """
    unit, today, recalled = dataset.unit, {name.casefold(): name for name in columns}, dict[str, str]()
    weight = f" * {unit.weight}".casefold() * bool(unit.weight)
    table = with_person_hash(dataset.table, unit.person, history.people.key, PERSON) if unit.person else dataset.table
    older = dict[str, str]()
    for measure, releases in history.summed.items():
        name = measure.removesuffix(weight)
        is_column = name and measure.endswith(weight) and not name.startswith(IMPLIED)
        states = [each.entries for each in releases if unit.person and each and each.basis == history.people.basis]
        if is_column and name not in today and (len(states) < len(releases) or table.row_count > MOST_LISTED):
            raise InputError(
                f'An earlier table of these people adds up "{name}", which this input lacks. So we cannot tell '
                "whether the two tables would leave one person's amount when subtracted.",
                f'Keep "{name}" in the input. It may be left out only if both inputs name the same person column, '
                f"and have at most {MOST_LISTED:,} rows. {IF_UNSENT}",
            )
        if is_column:
            if dataset.repeated_person and name in today:
                states = [each for each in states if not _is_repeated(each, table, today[name], unit.weight)]
            names = [f"{name}__before{number if number < len(states) else ''}" for number in range(1, len(states) + 1)]
            older |= dict.fromkeys(names[:-1], f"{name}__before")
            for old, entries in zip(names, states, strict=True):
                recalled[old], amounts = (
                    today.get(name, ""),
                    pl.DataFrame({PERSON: entries.person, old: entries.amount}),
                )
                table = with_earlier_amounts(table, amounts, dataset.repeated_person and columns[0], unit.weight)
    return table, recalled, older


def _is_repeated(earlier: Contributions, table: Table, column: str, weight: str | None) -> bool:
    """Whether today's rows hold nearly all of the earlier amounts again, as a cumulative extract does."""
    factors = [column, *filter(None, [weight])]
    rows = sample_people(table.select([PERSON, *factors]), _SAMPLED_ROWS, person=PERSON, seed=0)
    ours = rows.select(PERSON, amount=pl.reduce(mul, pl.col(factors).cast(pl.Float64)).cast(pl.Float32))
    theirs = pl.DataFrame({PERSON: earlier.person, "amount": earlier.amount.astype(np.float32)})
    theirs = theirs.filter(pl.col("amount") != 0).join(ours, on=PERSON, how="semi")
    return 10 * len(theirs.join(ours, on=ours.columns, how="anti")) < len(theirs)


def _totals_by_person(
    dataset: Dataset, columns: Sequence[str], summed: Sequence[tuple[str, TableRequest]]
) -> Iterator[tuple[tuple[str, ...], pl.DataFrame]]:
    """Each person's totals, in a cell and in all, with the columns that group them. A ledger adds up only so."""
    if not (person := dataset.repeated_person) or len(columns) < 2:
        return
    for where in dict.fromkeys([(), *(request.where for _, request in summed)]):
        cells = [(person, *(name for name in each.by if name not in (person, *columns))) for _, each in summed]
        kept = keep_rows(dataset.table, map(Condition.parse, where)).select(dict.fromkeys(chain(*cells, columns)))
        rows = sample_people(kept, _SAMPLED_ROWS, person=person, seed=0)
        sizes = {len(rows)}
        for keys in dict.fromkeys([*cells, (person,)]):
            totals = rows.group_by(keys).agg(pl.col(columns).cast(pl.Float64).sort().sum())
            if len(totals) not in sizes:
                sizes.add(len(totals))
                yield keys, totals.select(columns)


def _new_differences(
    dataset: Dataset, rows: pl.DataFrame, now: Mapping[str, str], older: Mapping[str, str]
) -> Iterator[ColumnDifference]:
    """`now` has today's column for each that is an earlier state of it. A figure's own changes are protected anyway.

    The `older` states add relations of three columns or more, as of a year with its quarters. One that has lasted
    until today adds nothing.
    """
    lasting = [
        old
        for old, latest in older.items()
        if old in now and all(_has_lasted(rows[old], rows[later]) for later in (latest, now[old]))
    ]
    for each in _differences(dataset, rows.drop(lasting)) if len(lasting) < len(older) else ():
        is_of_today = each.weights.keys() - older.keys() - set(older.values())
        if len(each.weights) > 2 and each.weights.keys() & older and is_of_today:
            yield each
    rows, now = rows.drop(older), {old: new for old, new in now.items() if old not in older}
    yield from _differences(dataset, rows.drop(now))
    changes = {old: (rows[new] / rows[old] - 1).filter(rows[old] != 0).abs() for old, new in now.items()}
    unchanged = [old for old, change in changes.items() if 2 * (change < PRECISION).sum() >= len(change)]
    for each in _differences(dataset, rows.drop(unchanged)) if len(unchanged) < len(now) else ():
        before = {now[name] for name in each.weights if name in now}
        if before and each.weights.keys() - now.keys() not in (before, set()):
            yield each


def _differences(dataset: Dataset, rows: pl.DataFrame) -> Iterator[ColumnDifference]:
    """The first column by name has the weight 1, so that a later request finds the same amounts.

    Counts are left alone unless one is sensitive, since their differences are all small.
    """
    rows = shuffled(rows.fill_null(0))
    amounts = {each.name for each in rows if is_amount(usable(each.to_numpy()))}
    sensitive = {name for name, each in dataset.columns.items() if each.is_sensitive}
    for relation in linear_relations(rows.to_numpy()):
        weights = dict(zip(rows.columns, relation.weights.tolist(), strict=False))
        names = sorted(filter(weights.get, weights), key=str.casefold)
        if amounts.intersection(names) or (len(names) > 1 and sensitive.intersection(names)):
            unit, usual = weights[names[0]], -float(relation.weights[-1])
            scaled = {name: float(f"{weights[name] / unit:.9g}") for name in names}
            yield ColumnDifference(scaled, float(f"{usual / unit:.9g}"), relation.rounding / abs(unit))


def _has_lasted(old: pl.Series, new: pl.Series) -> bool:
    """Whether most amounts are the same; or nearly all that both have moved by one of a few rates, as of interest."""
    old, new = old.fill_null(0), new.fill_null(0)
    rates = (new / old).filter(old * new != 0).round(3).unique_counts()
    is_same = 2 * ((old - new).abs() < PRECISION * old.abs()).sum() > ((old != 0) | (new != 0)).sum()
    return is_same or (len(rates) < rates.sum() / _FEW_RATES and 10 * rates.top_k(_FEW_RATES).sum() > 9 * rates.sum())


def _is_implied(total: ColumnDifference, other: ColumnDifference) -> bool:
    """Whether a relation among totals only repeats another, whose usual amount they hold once for each row."""
    return _are_same(total._replace(usual=other.usual), other)


def _is_cut_short(
    short: ColumnDifference, full: ColumnDifference, recalled: Collection[str], samples: Sequence[pl.DataFrame]
) -> bool:
    """Whether a relation with earlier amounts is the `full` one less some of those, and holds only where that does.

    Incurred less two of three years' payments leaves the reserve and the third year's, and each is protected by itself.
    A relation among today's columns alone is always kept, since its remainder is followed from release to release.
    """
    ours, theirs = short.weights.keys(), full.weights.keys()
    if not (ours < theirs and ours & recalled and theirs - ours <= {*recalled}):
        return False
    first = next(iter(ours))
    unit = full.weights[first] / short.weights[first]
    scaled = [*(unit * each for each in short.weights.values()), unit * short.usual]
    if not np.allclose(scaled, [*map(full.weights.__getitem__, ours), full.usual], rtol=1e-3, atol=0):
        return False

    def holds(each: ColumnDifference, rows: pl.DataFrame) -> Flags:
        return abs(left_by(each, first, rows) * each.weights[first]) <= each.rounding

    has_terms = (rows.filter(pl.any_horizontal(pl.col(ours) != 0)) for rows in samples)
    return all(holds(full, rows)[holds(short, rows)].all() for rows in has_terms)


def _are_same(one: ColumnDifference, other: ColumnDifference) -> bool:
    ours, theirs = ([*each.weights.values(), each.usual, each.slack] for each in (one, other))
    return one.weights.keys() == other.weights.keys() and np.allclose(ours, theirs, rtol=1e-3, atol=0)


def _parts(differences: Mapping[str, ColumnDifference], asked: Sequence[str]) -> dict[str, list[str | None]]:
    """For each column that is `asked` for, all that it is made of. A usual amount brings in the count, as None.

    A relation makes its largest such column out of its others and what it leaves. Where that will not do, since the
    column is made of others already or a table of each has left, each is made of all.
    """
    names = list(dict.fromkeys([*asked, None, *differences, *(n for d in differences.values() for n in d.terms)]))
    has_part, wholes = np.eye(len(names), dtype=np.bool_), dict[str, set[str]]()
    for name, each in differences.items():
        parts, columns = [name, *each.terms], set(filter(None, each.terms))
        whole = next((column for column in asked if column in columns), None)
        is_free = whole and wholes.setdefault(whole, columns) == columns
        for column in [whole] if is_free else columns:
            has_part[names.index(column), list(map(names.index, parts))] = True
    for place in range(len(names)):
        has_part |= has_part[:, [place]] & has_part[place]
    np.fill_diagonal(has_part, False)
    return {name: [names[at] for at in np.flatnonzero(own)] for name, own in zip(asked, has_part, strict=False)}
