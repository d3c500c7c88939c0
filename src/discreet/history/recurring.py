"""A code that comes back on a few of its holder's claims in every period, among many that are drawn anew.

Two of a person's rows then seldom agree, so the column does not seem to last. Yet the code follows them when they move.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes, combined
from discreet.history.memberships import mixed
from discreet.history.pairing import paired_by_person
from discreet.history.paths import FEWEST_ON_A_PATH, exposed_by_paths
from discreet.history.periods import varied_keys
from discreet.history.shared_periods import in_other_periods
from discreet.history.sides import DECOYS
from discreet.history.values import frequencies
from discreet.model.arrays import Flags, Integers

_FEWEST_HOLDERS, _STANDARD_ERRORS = 5, 4
_ENOUGH = 4
"""Where a class expects so many joiners, or leavers, each is the only one less than one time in fifty."""


class Recurring(NamedTuple):
    column: str
    values: Hashes
    earlier: list[Contents]
    """The files whose people can be followed, and in which the column as a whole does not last."""
    lapsing: float = 1
    """The share of the holders who leave, or lack the code, in another period. They blur its counts."""

    def is_on(self, file: Contents) -> Flags:
        return np.isin(file.values([self.column]), self.values)

    def holders(self, file: Contents) -> Hashes:
        return np.unique(file.person[self.is_on(file)])

    def by_person(self, file: Contents) -> Contents:
        """One row for each person in each class of the steady keys, with one of the values that they hold, or 0."""
        periods, name = varied_keys(file), self.column
        keys, held = [key for key in file.keys if key not in periods], file.values([name])
        person = np.unique(file.person, return_inverse=True)[1]
        value = np.zeros(person.max() + 1, np.uint64)
        np.maximum.at(value, person, held * np.isin(held, self.values))
        rows = np.unique(file.of_people(keys), return_index=True)[1]
        labels = {key: file.labels[key][file.cell[rows]] for key in keys} | {name: value[person[rows]]}
        return Contents(file.person[rows], np.arange(len(rows)), labels, keys, [name], file.basis, file.source)


def exposed_by_recurring_values(pairs: Sequence[FilePair], later: Contents, k: int) -> Hashes:
    """By the rule on paths, where a path is the classes that somebody is in, whatever their periods and rows.

    However large a class is, it hides a move only if its count changes as k people's would.
    """
    for found in recurring_values(pairs, later):
        ours = found.by_person(later)
        theirs = [FilePair(found.by_person(file), ours, [found.column]) for file in found.earlier]
        counts_cancel = bool(found.lapsing * np.median(ours.class_people) < k)
        if len(people := exposed_by_paths(theirs, ours, k, counts_cancel=counts_cancel)):
            return people
    return later.person[:0]


def exposed_by_steady_counts(pairs: Sequence[FilePair], whole: Contents) -> Hashes:
    """Cover for whoever comes or goes. Those who merely had no claim give none, since they cannot hold the code.

    The reader can tell them from joiners and leavers, and we cannot. So a class may have a lone one of either.
    """
    held = whole.person[:0]
    for found in recurring_values(pairs, whole):
        ours, period = found.by_person(whole), whole.values(varied_keys(whole))
        for file in found.earlier:
            held = np.union1d(held, _cover_for_leavers(found.by_person(file), ours, found.lapsing))
        holders = np.setdiff1d(found.holders(whole), held)
        labels, rows = np.unique(period[found.is_on(whole)], return_counts=True)
        for part in [*found.earlier, *(whole.where(period == each) for each in labels[2 * rows > len(holders)])]:
            expected = _missing_share(holders, found.holders(part)) * ours.class_people[ours.classes]
            joiners = ours.person[(expected < _ENOUGH) & ~np.isin(ours.person, part.person)]
            held = np.union1d(held, _holders_and_decoys(joiners, holders, ours.people))
    return held


def _cover_for_leavers(earlier: Contents, later: Contents, lapsing: float) -> Hashes:
    """Lone movers, and two or three more of each class by a secret hash, which draws the same ones in later files."""
    before, after = (
        file.where(rows) for file, rows in zip((earlier, later), paired_by_person(earlier, later), strict=True)
    )
    is_alone = frequencies(combined([file.values(file.keys) for file in (before, after)])) < FEWEST_ON_A_PATH
    people = pl.DataFrame({"class": before.classes, "alone": is_alone, "lot": mixed(before.person)})
    turn = pl.col("lot").rank("dense").over("class", "alone") + pl.col("alone").any().over("class")
    is_drawn = people.select(pl.col("alone") | (turn <= FEWEST_ON_A_PATH)).to_series().to_numpy()
    sizes = earlier.class_people.clip(max=np.median(earlier.class_people))
    return np.compress(is_drawn & (lapsing * sizes[before.classes] < _ENOUGH), before.person)


def _holders_and_decoys(joiners: Hashes, holders: Hashes, people: int) -> Hashes:
    """Those who hold the code, and others by a secret hash: two for each, or every second one if that is fewer."""
    is_decoy = mixed(joiners) / 2**64 < min(0.5, DECOYS * len(holders) / max(1, people - len(holders)))
    return np.compress(is_decoy | np.isin(joiners, holders), joiners)


def recurring_values(pairs: Sequence[FilePair], later: Contents) -> Iterator[Recurring]:
    """For each sensitive column that has any: between the later file's periods, or from an earlier file."""
    followed = [pair for pair in pairs if pair.follows_people]
    if all(file.people == len(file) for file in (later, *(pair.earlier for pair in followed))):
        return
    periods = varied_keys(later)
    half = later.values(periods) < np.median(np.unique(later.values(periods)))
    for name in later.sensitive:
        open_pairs = [pair for pair in followed if name in pair.earlier.labels and name not in pair.lasting]
        parts = [(later.where(half), later.where(~half))]
        parts += [in_other_periods(pair.earlier, later, pair.periods) for pair in open_pairs]
        if len(values := np.concatenate([_recurring(*each, name) for each in parts])):
            found = Recurring(name, values, [pair.earlier for pair in open_pairs])
            yield found._replace(lapsing=min(_missing_share(*map(found.holders, each)) for each in parts))


def _missing_share(people: Hashes, among: Hashes) -> float:
    return float(1 - np.isin(people, among).sum() / max(1, len(people)))


def _recurring(earlier: Contents, later: Contents, name: str) -> Hashes:
    """The values whose holders close half the gap between chance and having them again. The rarest count as one."""
    stays = np.flatnonzero(np.isin(earlier.person, later.person))
    items, first = np.unique(earlier.of_people([name])[stays], return_index=True)
    values, which = np.unique(earlier.values([name])[stays[first]], return_inverse=True)
    shares = _counts_of(values, later.values([name])) / max(1, len(later))
    chances = 1 - (1 - shares[which]) ** _counts_of(earlier.person[stays[first]], later.person)
    kind = np.where(np.bincount(which) < _FEWEST_HOLDERS, 0, np.arange(1, len(values) + 1))
    holders, again, expected = (
        np.bincount(kind[which], each)[kind] for each in (None, np.isin(items, later.of_people([name])), chances)
    )
    least = np.maximum((holders - expected) / 2, _STANDARD_ERRORS * np.sqrt(expected))
    return np.compress((again >= _FEWEST_HOLDERS) & (again - expected > least) & (2 * shares <= 1), values)


def _counts_of(wanted: Hashes, among: Hashes) -> Integers:
    among = np.sort(among)
    return np.searchsorted(among, wanted, side="right") - np.searchsorted(among, wanted)
