"""One flat table, in which people have several rows, as linked tables."""

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, LinkedRows, gathered
from discreet.dataset.links import Link, Links
from discreet.model.arrays import Integers
from discreet.model.outliers import are_exceptions

PEOPLE, MEMBERS, ROWS = "people", "members", "rows"


def nest(columns: Columns, person: Integers, time: str | None) -> LinkedRows:
    """A table of people, with no column, and the rows below it."""
    people, person = np.unique(person, return_inverse=True)
    order = np.lexsort((columns[time].rank("dense").to_numpy(), person)) if time else np.argsort(person, kind="stable")
    links = Links({PEOPLE: Link(), ROWS: Link(parent=PEOPLE, time=time)})
    parents = {PEOPLE: np.arange(len(people)), ROWS: person[order]}
    return LinkedRows(links, {PEOPLE: {}, ROWS: gathered(columns, order)}, parents)


def stays_the_same(column: pl.Series, person: Integers) -> bool:
    """Whether nearly everybody has one value in all their rows."""
    _, firsts, whose = np.unique(person, return_index=True, return_inverse=True)
    return are_exceptions(column.ne_missing(column.gather(firsts[whose])).to_numpy(), person)


def nest_in_households(columns: Columns, household: Integers, person: Integers, time: str | None) -> LinkedRows:
    """Households, their members with the columns that never change, and each member's rows."""
    width = person.max() + 1
    both = nest(columns, pairs := household * width + person, time)
    rows, member = both.columns[ROWS], both.parents[ROWS]
    is_first = np.diff(member, prepend=-1) > 0
    fixed = {name: each for name, each in rows.items() if stays_the_same(each, member)}
    _, home = np.unique(np.unique(pairs) // width, return_inverse=True)
    return LinkedRows(
        Links({PEOPLE: Link(), MEMBERS: Link(parent=PEOPLE), ROWS: Link(parent=MEMBERS, time=time)}),
        {
            PEOPLE: {},
            MEMBERS: gathered(fixed, np.flatnonzero(is_first)),
            ROWS: {name: each for name, each in rows.items() if name not in fixed},
        },
        {PEOPLE: np.arange(home.max() + 1), MEMBERS: home, ROWS: member},
    )
