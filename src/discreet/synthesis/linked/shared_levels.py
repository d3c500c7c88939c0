"""What a person's rows under one parent say of those under another, as claims on one policy do of the next.

A person's parents are taken in rounds: the first, the second, the next two, the next four, and so on. Each sees the
person's level in the rounds before its own.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.model.arrays import Floats, Integers, turns
from discreet.synthesis.linked.memory import CredibleMean, find_levels, tagged
from discreet.synthesis.people import People

_CLEAR = 3.5
"""In standard errors. Each round costs time, so a level is used only if it clearly tells."""


def in_rounds(counts: Integers, person: Integers) -> Integers:
    """Each parent's round, or -1 if it has no rows."""
    rounds = np.full(len(counts), -1)
    rounds[counts > 0] = np.ceil(np.log2(turns(person[counts > 0]) + 1))
    return rounds


def find_shared_levels(rows: Columns, counts: Integers, person: Integers, people: People) -> list[CredibleMean]:
    """`counts` and `person` are of each parent, and `people` of each row."""
    owner, rounds = np.repeat(np.arange(len(counts)), counts), in_rounds(counts, person)
    if (several := np.count_nonzero(rounds == 1)) < people.fewest:
        return []

    def tells(level: CredibleMean) -> bool:
        values = level.values(rows)
        own = np.bincount(owner, np.where(np.isnan(values), level.mean, values), len(counts)) / counts.clip(1)
        pairs = pl.DataFrame({"own": own, "earlier": _level(level, rows, owner, person, rounds)}).filter(rounds > 0)
        return bool(abs(pairs.select(pl.corr("own", "earlier", method="spearman")).item()) * several**0.5 > _CLEAR)

    return [level for name in rows for level in find_levels(name, rows, person[owner], people) if tells(level)]


def earlier_levels(
    levels: Sequence[CredibleMean], rows: Columns, owner: Integers, person: Integers, rounds: Integers
) -> Columns:
    """Predictors for each parent. `owner` is the parent of each of the rows that there are so far."""
    return {
        tagged(level.column, f"elsewhere {place}"): pl.Series(_level(level, rows, owner, person, rounds))
        for place, level in enumerate(levels)
    }


def _level(level: CredibleMean, rows: Columns, owner: Integers, person: Integers, rounds: Integers) -> Floats:
    found = np.full(len(person), level.mean)
    if len(owner):
        excess, people = level.values(rows) - level.mean, person.max() + 1
        for turn in range(1, rounds.max() + 1):
            seen = (rounds[owner] < turn) & ~np.isnan(excess)
            whose = person[owner[seen]]
            weight = (np.bincount(whose, minlength=people) + level.prior_rows).clip(1)
            found[rounds == turn] += (np.bincount(whose, excess[seen], people) / weight)[person[rounds == turn]]
    return found
