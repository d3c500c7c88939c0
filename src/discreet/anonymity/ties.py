"""What a reader can predict of a column from everybody's raw keys, and so whom its values point to within a class.

A man's illness in a class of women is his, however large the class. Two rules prevent that.

- Cover. A person who has a value with chance p adds p(1 - p) to the variance of its count in their class. The others
  must add several times as much, or the count, less what is predictable of them, would tell that person's value.
- Posterior. Given that count, nobody for whom the value is unlikely may have it with more than the limit on certainty.

The first depends on the keys alone, so what is done to meet it says nothing of anybody's value. It makes the second
rarely needed.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.anonymity.hierarchies import text_prefixes
from discreet.anonymity.options import ColumnRoles
from discreet.anonymity.tie_tree import TieTree, TreeGrower, ValueBins
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import Period
from discreet.tables.classes import Keys
from discreet.tables.leaves import Attribute, Fork, attribute_values, with_leaves
from discreet.tables.people import person_codes
from discreet.tables.table import Table

_MOST_COVER = 3
"""With three others as likely as the likeliest, a value is traced to its holder one time in four at best."""
_FEWEST_PARTS, _MOST_PARTS, _PEOPLE_IN_A_PART = 10, 32, 200
"""A range of numbers is cut as finely as leaves enough people to show a tie."""
_SHORT_PREFIXES = 3
_FEW_PEOPLE = 5


def cover_wanted(k: int) -> float:
    """Half of a small class's other people are enough, so that a class need not be all of one sort."""
    return min(_MOST_COVER, (k - 1) / 2)


def cover_promised(k: int) -> float:
    """Half of what the solvers aim at, so that holding a few people back does not bring down their classes."""
    return cover_wanted(k) / 2


@dataclass(frozen=True, repr=False)
class Tie:
    """One column's tie to the keys. A clue is something about its value, such as being in the top tenth."""

    column: str
    leaf: str
    """The column that says which sort of person each row is."""
    bins: ValueBins
    holds: Flags
    """By bin and by clue."""
    cover: Floats
    """By leaf and by clue, as the rest are: what a person adds to the doubt about who holds it."""
    need: Floats
    """The same, where the leaf's people have something to hide, and otherwise 0."""
    odds: Floats
    guarded_odds: Floats
    """The same, where the rule on the posterior applies, and otherwise 0."""


def with_ties(
    table: Table, sample: Table, roles: ColumnRoles, keys: Keys, others: Keys, formulas: Collection[str]
) -> tuple[Table, list[Tie]]:
    """The table with each tie's `leaf`. A kept column counts too: whoever finds a row by it reads the rest.

    Where a column could point to another's value, the reader is taken to know more: each person's own label in the
    `formulas`, and, in a second tie, how smaller sorts of people go with exact values.
    """
    sample = one_row_each(sample, roles.person)
    attributes = list(known_attributes(sample, keys))
    ties: list[Tie] = []
    known = attribute_values(sample, attributes)
    usual = TreeGrower(known)
    for column, recoding in others.items():
        if column == roles.household:
            continue
        own = [(column, recoding or _finest(sample, column))]
        values = attribute_values(sample, own).to_series()
        bins = ValueBins.of(values, min(_MOST_PARTS, max(_FEWEST_PARTS, len(values) // _PEOPLE_IN_A_PART)))
        outcomes, is_beside_one = bins.of_values(values), bool(set(roles.sensitive) - {column})
        readers = [(usual, attributes, column in roles.sensitive)]
        if is_beside_one and column in formulas:
            readers = [(TreeGrower(values.to_frame(), _FEW_PEOPLE), own, False)]
        elif is_beside_one and column in roles.sensitive and values.n_unique() > bins.size and not roles.household:
            readers.append((TreeGrower(known, _FEW_PEOPLE), attributes, False))
        for grower, asked, is_secret in readers:
            tree = grower.grow(outcomes, bins.size)
            if isinstance(tree.root, Fork):
                clues = _clues(tree, _sameness(values, outcomes, bins.size), is_secret, is_beside_one)
                if clues[0].size:
                    ties.append(Tie(column, f"__leaf{len(ties)}", bins, *clues))
                    table = with_leaves(table, ties[-1].leaf, asked, tree.root)
    return table, ties


def one_row_each(sample: Table, person: str | None) -> Table:
    """Drawn at random from each person's."""
    if person is None:
        return sample
    rows = sample.collect()
    order = np.random.default_rng(0).permutation(len(rows))
    return sample.with_rows(rows[order[np.unique(person_codes(rows, person)[order], return_index=True)[1]]])


def known_attributes(sample: Table, keys: Keys) -> Iterator[Attribute]:
    """The raw keys, which say more than the labels in the file. Text also as it was grouped, or by its prefixes."""
    for key, recoding in keys.items():
        yield key, _finest(sample, key)
        if sample.types[key] == "text":
            distinct = attribute_values(sample, [(key, None)]).to_series().unique()
            coarser = [recoding] if recoding else text_prefixes(distinct)[:_SHORT_PREFIXES]
            yield from ((key, each) for each in coarser)


def _finest(sample: Table, column: str) -> Period | None:
    return Period("month") if sample.types[column] in ("date", "datetime") else None


def _sameness(values: pl.Series, outcomes: Integers, width: int) -> Floats:
    """By bin: the chance that two of its people have the very same value."""
    counts = pl.DataFrame({"value": values, "bin": outcomes}).group_by("bin", "value").len()
    squares = np.bincount(counts["bin"], counts["len"].to_numpy().astype(float) ** 2, width)
    return np.asarray(squares / np.bincount(outcomes, minlength=width).clip(1) ** 2)


def _clues(tree: TieTree, sameness: Floats, is_secret: bool, is_beside_one: bool) -> Sequence[NDArray[Any]]:
    """`Tie`'s arrays, for the clues on which people differ enough to matter."""
    rates, counts, people = tree.rates, tree.counts, tree.counts.sum(axis=1, keepdims=True)
    holds, nothing = np.eye(len(sameness), dtype=np.bool_), np.zeros_like(rates)
    is_usual = 2 * counts.sum(axis=0) > people.sum()
    kinds = []
    if is_secret:
        # Where a bin has many values, knowing a person's bin still leaves their value to be learnt.
        cover = rates * (1 - rates * sameness)
        varies = (counts > 0) & ((counts < people) | (sameness < 1))
        odds = np.where(is_usual, (1 - rates) / rates, rates / (1 - rates))  # of anything but the usual value
        kinds.append((holds ^ is_usual, cover, cover * varies, odds, odds * varies * (odds <= 1)))
    if is_beside_one:  # even a value that was certain points out its row
        kinds.append((holds, rates, rates * (counts > 0), nothing, nothing))
    arrays = [np.hstack(each) for each in zip(*kinds, strict=True)]
    _, cover, need, odds, guarded = arrays
    matters = (need.max(axis=0) > 2 * cover.min(axis=0)) | (guarded.max(axis=0) > 2 * odds.min(axis=0))
    return [each[:, matters] for each in arrays]
