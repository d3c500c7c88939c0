"""A code that comes back on a few of its holder's claims in every period, among many that are drawn anew.

Two of a person's rows then seldom agree, so the column does not seem to last. Yet the code follows them when they move.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes
from discreet.history.paths import FEWEST_ON_A_PATH, exposed_by_paths
from discreet.history.periods import varied_keys
from discreet.history.shared_periods import in_other_periods
from discreet.model.arrays import Integers

_FEWEST_HOLDERS, _STANDARD_ERRORS = 5, 4


class Recurring(NamedTuple):
    column: str
    values: Hashes
    pairs: list[FilePair]
    """Those whose people can be followed, and in which the column as a whole does not last."""
    lapsing: float
    """The share of the holders who leave, or lack the code, in another period. They blur its counts."""

    def holders(self, file: Contents) -> Contents:
        """One row for each person in each class of the steady keys, with one of the values that they hold, or 0."""
        periods, name = varied_keys(file), self.column
        keys, held = [key for key in file.keys if key not in periods], file.values([name])
        person = np.unique(file.person, return_inverse=True)[1]
        value = np.zeros(person.max() + 1, np.uint64)
        np.maximum.at(value, person, held * np.isin(held, self.values))
        rows = np.unique(file.of_people(keys), return_index=True)[1]
        labels = {key: file.labels[key][file.cell[rows]] for key in keys} | {name: value[person[rows]]}
        return Contents(file.person[rows], np.arange(len(rows)), labels, keys, [name], file.basis, file.source)

    def exposed(self, earlier: Sequence[Contents], later: Contents, k: int) -> Hashes:
        """Among `holders`. However large a class is, it hides a move only if its count changes as k people's would."""
        pairs = [FilePair(file, later, [self.column]) for file in earlier]
        return exposed_by_paths(pairs, later, k, counts_cancel=self.lapsing * _usual_class(later) < k)


def exposed_by_recurring_values(pairs: Sequence[FilePair], later: Contents, k: int) -> Hashes:
    """By the rule on paths, where a path is the classes that somebody is in, whatever their periods and rows."""
    for found in recurring_values(pairs, later):
        if len(people := found.exposed([found.holders(pair.earlier) for pair in found.pairs], found.holders(later), k)):
            return people
    return later.person[:0]


def exposed_among_stayers(pairs: Sequence[FilePair], whole: Contents, k: int) -> Hashes:
    """Movers and their companions, where holders seldom lapse: those with no claim this year then hide nobody."""
    held = [whole.person[:0]]
    for found in recurring_values(pairs, whole):
        ours = found.holders(whole)
        if found.lapsing * _usual_class(ours) >= FEWEST_ON_A_PATH:
            continue
        for file in (found.holders(pair.earlier) for pair in found.pairs):
            stayers = file.where(np.isin(file.person, whole.person))
            while len(stayers) and len(ours) and len(people := found.exposed([stayers], ours, k)):
                held.append(people)
                ours = ours.where(~np.isin(ours.person, people))
    return np.concatenate(held)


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
            yield Recurring(name, values, open_pairs, min(_lapsing(*each, name, values) for each in parts))


def _lapsing(earlier: Contents, later: Contents, name: str, values: Hashes) -> float:
    before, after = (np.unique(file.person[np.isin(file.values([name]), values)]) for file in (earlier, later))
    return float(1 - np.isin(before, after).sum() / max(1, len(before)))


def _usual_class(file: Contents) -> float:
    return float(np.median(file.class_people))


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
