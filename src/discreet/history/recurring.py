"""A code that comes back on a few of its holder's claims in every period, among many that are drawn anew.

Two of their rows may seldom agree, yet the code follows them when they move. Their number of claims is no part of that.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes, combined
from discreet.history.lasting import recurring_between
from discreet.history.memberships import mixed
from discreet.history.pairing import paired_by_person
from discreet.history.paths import FEWEST_ON_A_PATH, HOLDERS_AMONG_K, exposed_by_paths
from discreet.history.periods import varied_keys
from discreet.history.shared_periods import in_other_periods
from discreet.history.sides import DECOYS
from discreet.history.values import frequencies, rarest_share
from discreet.model.arrays import Flags

_ENOUGH = 4
"""Where a class expects so many joiners, or leavers, each is the only one less than one time in fifty."""


class Recurring(NamedTuple):
    column: str
    values: Hashes
    earlier: list[Contents]
    """The files whose people can be followed, and in which the column does not last by row."""
    lasting: list[str]
    """Where the code is on so many of its holder's claims that the column lasts, all the columns that do."""
    is_among_others: bool
    """False if everybody has one value on all their rows, so that no class's changes can be mistaken."""
    lapsing: float = 1
    """The share of the holders who leave, or lack the code, in another period. They blur its counts."""

    def is_on(self, file: Contents) -> Flags:
        return np.isin(file.values([self.column]), self.values)

    def holders(self, file: Contents) -> Hashes:
        return np.unique(file.person[self.is_on(file)])

    def may_be_quiet(self, file: Contents, seen: Hashes) -> Flags:
        """For each class, whether too few of its holders are `seen` to come or go."""
        return (np.bincount(file.classes, np.isin(file.person, seen)) < FEWEST_ON_A_PATH) & self.is_among_others

    def by_person(self, file: Contents) -> Contents:
        """One row for each person in each class of the steady keys, with one of the values that they hold, or 0."""
        periods, name = varied_keys(file), self.column
        keys, held = [key for key in file.keys if key not in periods], file.values([name])
        person = np.unique(file.person, return_inverse=True)[1]
        value = np.zeros(person.max() + 1, np.uint64)
        np.maximum.at(value, person, held * np.isin(held, self.values))
        rows = np.unique(file.of_people(keys), return_index=True)[1]
        labels = {key: file.labels[key][file.cell[rows]] for key in keys} | {name: value[person[rows]]}
        covers = {name: cover._replace(leaf=cover.leaf[file.cell[rows]])} if (cover := file.covers.get(name)) else {}
        return Contents(file.person[rows], np.arange(len(rows)), labels, keys, [name], file.basis, file.source, covers)


def exposed_by_recurring_values(pairs: Sequence[FilePair], later: Contents, k: int) -> Hashes:
    """By the rule on paths, where a path is the classes that somebody is in, whatever their periods and rows.

    However large a class is, it hides a move only if its count changes as k people's would.
    """
    for found in recurring_values(pairs, later):
        ours = found.by_person(later)
        theirs = [FilePair(found.by_person(file), ours, [found.column]) for file in found.earlier]
        counts_cancel = bool(found.lapsing * np.median(ours.class_people) < k)
        # A label may be too rare to be seen to recur.
        is_rare = k * rarest_share(later, found.lasting) < HOLDERS_AMONG_K
        if len(people := exposed_by_paths(theirs, ours, k, all_traceable=counts_cancel or is_rare)):
            return people
    return later.person[:0]


def exposed_by_steady_counts(pairs: Sequence[FilePair], whole: Contents) -> Hashes:
    """Cover for whoever comes or goes. Those who merely had no claim give none, since they cannot hold the code.

    The reader can tell them from joiners and leavers, and we cannot. So a class may have a lone one of either, unless
    it expects several, and enough holders are seen to come or go.
    """
    held = whole.person[:0]
    for found in recurring_values(pairs, whole):
        ours, period = found.by_person(whole), whole.values(varied_keys(whole))
        holders = found.holders(whole)
        for file, following in pairwise([*found.earlier, whole]):
            # Only those who went at once count, so that each later file covers the same classes.
            leavers = np.setdiff1d(found.holders(file), np.r_[found.holders(following), holders])
            theirs = found.by_person(file)
            expected = found.lapsing * theirs.class_people.clip(max=np.median(theirs.class_people))
            is_open = (expected < _ENOUGH) | found.may_be_quiet(theirs, leavers)
            held = np.union1d(held, _cover_for_leavers(theirs, ours, is_open))
        holders = np.setdiff1d(holders, held)
        labels, rows = np.unique(period[found.is_on(whole)], return_counts=True)
        parts = [*found.earlier, *(whole.where(period == each) for each in labels[2 * rows > len(holders)])]
        for place, part in enumerate(parts):
            older = [file.person for file in found.earlier[:place]]
            is_quiet = found.may_be_quiet(ours, np.setdiff1d(holders, np.concatenate([part.person, *older])))
            expected = _missing_share(holders, found.holders(part)) * ours.class_people
            held = np.union1d(held, _joiners_to_wait(ours, part, holders, expected < _ENOUGH, is_quiet))
    return held


def _cover_for_leavers(earlier: Contents, later: Contents, is_open: Flags) -> Hashes:
    """Lone movers, and two or three more of each open class by a secret hash, which draws them again in later files."""
    before, after = (
        file.where(rows) for file, rows in zip((earlier, later), paired_by_person(earlier, later), strict=True)
    )
    is_alone = frequencies(combined([file.values(file.keys) for file in (before, after)])) < FEWEST_ON_A_PATH
    people = pl.DataFrame({"class": before.classes, "alone": is_alone, "lot": mixed(before.person)})
    turn = pl.col("lot").rank("dense").over("class", "alone") + pl.col("alone").any().over("class")
    is_drawn = people.select(pl.col("alone") | (turn <= FEWEST_ON_A_PATH)).to_series().to_numpy()
    return np.compress(is_drawn & is_open[before.classes], before.person)


def _joiners_to_wait(later: Contents, part: Contents, holders: Hashes, expects_few: Flags, is_quiet: Flags) -> Hashes:
    """Of those whom `part` lacks, the holders, and others by a secret hash.

    That is two for each holder or every second one, where a class expects few; and two in all, where it may be quiet.
    """
    is_new = ~np.isin(later.person, part.person)
    most = np.where(expects_few, 0.5, DECOYS / np.bincount(later.classes, is_new).clip(2 * DECOYS))
    rate = most.clip(max=DECOYS * len(holders) / max(1, later.people - len(holders)))
    is_chosen = np.isin(later.person, holders) | (mixed(later.person) / 2**64 < rate[later.classes])
    return np.compress(is_new & is_chosen & (expects_few | is_quiet)[later.classes], later.person)


def recurring_values(pairs: Sequence[FilePair], later: Contents) -> Iterator[Recurring]:
    """For each sensitive column that has any: between the later file's periods, or from an earlier file."""
    followed = [pair for pair in pairs if pair.follows_people]
    if all(file.people == len(file) for file in (later, *(pair.earlier for pair in followed))):
        return
    periods = varied_keys(later)
    half = later.values(periods) < np.median(np.unique(later.values(periods)))
    for name in later.sensitive:
        open_pairs = [
            pair
            for pair in followed
            if name in pair.earlier.labels and not (name in pair.lasting and pair.lasts_by_row)
        ]
        parts = [(later.where(half), later.where(~half))]
        parts += [in_other_periods(pair.earlier, later, pair.periods) for pair in open_pairs]
        if len(values := np.concatenate([recurring_between(*each, name) for each in parts])):
            lasting = {each for pair in open_pairs if name in pair.lasting for each in pair.lasting}
            is_among_others = len(np.unique(later.of_people([name]))) > later.people
            found = Recurring(name, values, [pair.earlier for pair in open_pairs], sorted(lasting), is_among_others)
            yield found._replace(lapsing=min(_missing_share(*map(found.holders, each)) for each in parts))


def _missing_share(people: Hashes, among: Hashes) -> float:
    return float(1 - np.isin(people, among).sum() / max(1, len(people)))
