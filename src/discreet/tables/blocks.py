"""Blocks of rows that share one person's details, in a table that has no key for that person.

A town with its density or a model with its weight also makes blocks. They are told apart by what else is shared: a
person has one sex and one date of birth, and one row for each period.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.tables import names, shapes
from discreet.tables.agreement import Blocks, Sample
from discreet.tables.probing import crowded_rows, sizes_of_groups
from discreet.tables.table import Table

_FEWEST_BLOCKS = 20
_LEAST_SHARE = 0.05
"""Of the rows, those that must lie in blocks. A few rows that were entered twice are not a panel."""
_MOST_ANCHORS = 6
_FEWEST_IN_A_RUN = 6
"""Details that rows in a run must share, where none is precise enough to mark a person by itself."""
_LARGE_CLIENT = 8
"""Rows. Fewer cannot pass for a class of the usual k, or for the 20 people behind a synthetic value."""
_NEIGHBOURS = 100
_SIZE, _ROWS, _IS_OF_ONE_SEX = "__size", "__rows", "__one_sex"


class SharedDetails(NamedTuple):
    columns: list[str]
    blocks: Blocks


def find_shared_details(sample: Sample, table: Table) -> SharedDetails | None:
    """Blocks anywhere in the table, found from a precise column such as a salary or a date of birth."""
    for anchors in _anchors(sample):
        blocks = sample.sharing(anchors)
        if _are_common(blocks) and len(blocks.shared) > len(anchors) and _are_people(blocks, anchors, table):
            return SharedDetails(_steadiest(blocks), blocks)
    return None


def find_runs(sample: Sample) -> SharedDetails | None:
    """Rows that follow one another with the same sex and many other categories, as the periods of a policy do."""
    if not sample.sexes or len(sample.columns) <= _FEWEST_IN_A_RUN:
        return None
    rows = np.arange(1, len(sample.rows), 1 + len(sample.rows) // 3_000)
    neighbours = Blocks(sample, np.array([len(sample.rows)]), rows - 1, rows)
    # In a sorted file the first columns hardly ever change, and the later ones agree for that reason alone.
    sticky = [name for name, kappa in neighbours.kappa.items() if 0.15 < kappa < 0.9 and name not in sample.sexes]
    if len(sticky) < _FEWEST_IN_A_RUN - 1 or any(name in neighbours.shared for name in sample.sexes):
        return None
    sticky.sort(key=lambda name: -neighbours.kappa[name] * np.log(sample.distinct[name]))
    blocks = sample.runs(sticky[:4])
    details = [name for name in blocks.shared if name not in neighbours.shared]
    is_personal = blocks.shares_sex and _FEWEST_IN_A_RUN <= len(details) < len(blocks.kappa)
    if not (is_personal and _are_common(blocks)):
        return None
    # The runs were cut wherever one of the four changed, so each must now be borne out by the others.
    steady = [name for name in details if name in sample.runs([each for each in details if each != name]).shared]
    return SharedDetails(steady, blocks) if len(steady) >= _FEWEST_IN_A_RUN else None


def find_large_client(sample: Sample, table: Table) -> SharedDetails | None:
    """Many rows that share a mark of one person, a sex and one more detail, though nobody else's rows repeat."""
    sex = sample.rows[sample.sexes[0]] if sample.sexes else None
    for mark, details in _marks(sample):
        if (crowded := crowded_rows(table, mark, _LARGE_CLIENT, sex)).is_empty():
            continue
        others = Sample(sample.rows.filter(~pl.col(mark).is_in(crowded[mark].implode())).sort(mark))
        # An unknown birthday is often entered as the first or the last day of a year.
        crowded = crowded.filter(~pl.col(mark).cast(pl.String).str.contains(r"^\d{4}-?(01-?01|12-?31)\b"))
        kappa = others.sharing([mark]).kappa if len(others.rows) else {}
        details = [name for name in details if name not in (mark, *sample.sexes) and kappa.get(name, 0) < 0.2]
        sizes = {name: _largest_client(crowded, others, mark, name) for name in details}
        detail = max(sizes, key=lambda name: (sizes[name], sample.distinct[name]), default="")
        if sizes.get(detail):
            columns = [name for name in sample.columns if name in (mark, detail, *sample.sexes[:1])]
            return SharedDetails(columns, sample.sharing(columns))
    return None


def _marks(sample: Sample) -> Iterator[tuple[str, list[str]]]:
    """A date of birth, beside any other detail; or an income, a name or an address, beside an age."""
    if sample.births:
        yield sample.births[0], sample.columns
    ages = [name for name in sample.columns if name in sample.births or names.suggests(name, names.AGE)]
    for column in sample.rows if sample.sexes and ages else ():
        is_precise = 2 * sample.distinct[column.name] > column.count()
        if is_precise and (names.suggests(column.name, names.INCOME) or _holds_words(column)):
            yield column.name, ages


def _holds_words(column: pl.Series) -> bool:
    return column.dtype == pl.String and shapes.share_like(column.drop_nulls(), r".*[^\W\d] [^\W\d].*") >= 0.5


def _largest_client(crowded: pl.DataFrame, others: Sample, mark: str, detail: str) -> int:
    """The most rows of one sex that share both, where far fewer would by chance. `others` is in the order of `mark`.

    Chance is judged on those nearest in `mark`, since people of an age are alike in much else.
    """
    groups = crowded.with_columns(pl.len().over(mark).alias(_SIZE)).drop_nulls(detail).group_by(mark, detail, _SIZE)
    sexes = pl.col(others.sexes[0]).n_unique() if others.sexes else pl.lit(1)
    counts = groups.agg(pl.len().alias(_ROWS), (sexes == 1).alias(_IS_OF_ONE_SEX))
    large = counts.filter(pl.col(_ROWS) >= _LARGE_CLIENT, _IS_OF_ONE_SEX).sort(_ROWS, descending=True)
    for value, shared, size, rows, _ in large.iter_rows():
        start = max(0, (others.rows[mark] < value).sum() - _NEIGHBOURS // 2)
        near = others.rows[detail].slice(int(start), _NEIGHBOURS)
        if rows >= _LARGE_CLIENT - 1 + 3 * size * ((near == shared).sum() + 1) / (len(near) + 1):
            return int(rows)
    return 0


def _anchors(sample: Sample) -> Iterator[list[str]]:
    """The most precise columns that repeat; and, since strangers can share one of them, each with its best partner."""
    repeating = [
        column.name
        for column in sample.rows
        if _FEWEST_BLOCKS <= sample.distinct[column.name] <= column.count() - _LEAST_SHARE / 2 * len(column)
    ]
    precise = sorted(repeating, key=lambda name: (name not in sample.births, -sample.distinct[name]))
    for name in precise[:_MOST_ANCHORS]:
        yield [name]
        kappa = sample.sharing([name]).kappa
        if partners := [other for other in precise if other != name and 0.02 < kappa.get(other, 0) < 0.9]:
            yield [name, max(partners, key=kappa.__getitem__)]


def _are_common(blocks: Blocks) -> bool:
    repeated = blocks.sizes[blocks.sizes > 1]
    # The largest may be a placeholder, such as a cost of zero.
    return len(repeated) >= _FEWEST_BLOCKS and repeated.sum() - repeated.max() >= _LEAST_SHARE * len(blocks.sample.rows)


def _are_people(blocks: Blocks, anchors: list[str], table: Table) -> bool:
    sample, details = blocks.sample, blocks.shared
    if blocks.mixes_people:
        return False
    if any(sample.distinct[name] >= _FEWEST_BLOCKS and _is_apart_from_birth(blocks, name) for name in details):
        return True
    if blocks.periods and (blocks.shares_sex or (blocks.has_named_period and len(details) >= 3)):
        return True
    if not blocks.shares_sex:
        return False
    if any(name in sample.births for name in anchors):
        return True
    # A premium from a tariff also tells the sex, but the tariff's other factors do not tell it without the premium.
    finest = max(details, key=sample.distinct.__getitem__)
    others = [name for name in details if name not in sample.sexes and not blocks.rise_together(name, finest)]
    is_income = names.suggests(finest, names.INCOME) and len(details) >= 3
    return (is_income or bool(others and sample.sharing(others).shares_sex)) and not _are_clusters(table, finest)


def _are_clusters(table: Table, column: str) -> bool:
    """Microaggregation gives each mean to between k and 2k - 1 rows. People's rows are not so regular."""
    least, usual = sizes_of_groups(table, column, (0.05, 0.8))
    return least >= 2 and usual < 2 * least


def _is_apart_from_birth(blocks: Blocks, name: str) -> bool:
    """An age, a year or a birthday follows from the date of birth. An amount or a code does not."""
    sample = blocks.sample
    if sample.rows[name].dtype.is_temporal() and not blocks.shares_sex:
        return False
    is_precise = any(2 * sample.distinct[name] > sample.distinct[birth] for birth in sample.births)
    return is_precise and blocks.shares_birth_with(name)


def _steadiest(blocks: Blocks) -> list[str]:
    """A detail that sometimes changes would split a person in two, so those that never do are preferred."""
    steady = [name for name in blocks.shared if blocks.kappa[name] > 0.999]
    return steady if len(steady) >= 2 else blocks.shared
