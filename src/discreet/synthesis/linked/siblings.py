"""The rows of one parent: how many there may be, and which comes first where no time says so."""

import numpy as np

from discreet.dataset.linked_rows import LinkedRows
from discreet.model.arrays import Integers, turns
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME, highest_of_each
from discreet.model.outliers import rounded_limit
from discreet.synthesis.linked.transitions import STICKY
from discreet.synthesis.structure.patterns import FEWEST_EXPECTED

_NEARLY_ALWAYS = 0.98
_FENCE = 3
"""No parent has more than this many times the rows of the twentieth largest person."""


def most_rows(rows: LinkedRows, name: str, fewest: int) -> int:
    """The most rows that a parent may have in this table. No one person sets it, so a lone giant is not reproduced."""
    highest = highest_of_each(
        rows.counts(name).astype(np.float64), rows.person(rows.links[name].parent or name), fewest
    )
    if highest[-1] < 2:  # too few people to learn a second row from, or even a first
        return int(max(highest[-1], 0))
    return int(rounded_limit(np.minimum(highest, _FENCE * highest[-1])))


def order_siblings(rows: LinkedRows, name: str, random: np.random.Generator) -> tuple[Integers, str | None]:
    """An order of the rows, and the column that marks one head in each parent, if there is one.

    Every later row steps from the first. That is the head, followed by other roles that no parent has twice, such as
    a spouse. With no head it is the row most like its siblings, such as a car of a fleet's usual make.
    """
    parent, role, most = rows.parents[name], None, 0
    precedence, likeness, sizes = np.zeros(len(parent)), np.zeros(len(parent)), np.bincount(parent)
    # One giant must not decide. So a parent's pairs count together once, or as no more than the twentieth largest's.
    pairs = sizes * (sizes - 1)
    share = 1 / pairs.clip(1)[parent] / max((sizes > 1).sum(), 1)
    capped = np.minimum(pairs, np.sort(pairs)[-FEWEST_PEOPLE_TO_NAME:][:1])
    weight = (capped / pairs.clip(1))[parent]
    for label, column in rows.columns[name].items():
        codes = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
        held = np.bincount(codes)
        _, group, repeats = np.unique(parent * len(held) + codes, return_inverse=True, return_counts=True)
        twice, by_chance = np.bincount(codes, (repeats[group] - 1) * weight), (held / len(codes)) ** 2 * capped.sum()
        usual = float(((held / len(codes)) ** 2).sum())
        if (repeats[group] - 1) @ share > usual + STICKY * (1 - usual):
            likeness += repeats[group]
        is_single = (by_chance >= 2 * FEWEST_EXPECTED) & (twice <= (1 - _NEARLY_ALWAYS) * by_chance)
        has_head = (held * is_single).max(initial=0) >= _NEARLY_ALWAYS * np.count_nonzero(sizes)
        if has_head and held @ is_single > most:
            precedence, role, most = (held * is_single)[codes], label, held @ is_single
    luck = random.random(len(parent))
    if role is None:
        by_likeness = np.lexsort((luck, -likeness, parent))
        precedence[by_likeness[turns(parent) == 0]] = 1
        luck = random.random(len(parent))
    return np.lexsort((luck, -precedence, parent)), role
