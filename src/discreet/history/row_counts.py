"""Who must be held back because a value that is repeated on their rows shows how many rows they have.

The reader knows each person's rows. If a diagnosis stands nine times in a class where one person has nine rows, it is
theirs. So it is with a value that a household shares. Those who are held back would show by their gap, so others go
too: people who would have been exposed, had they held somebody else's values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from discreet.history.contents import Contents, Hashes
from discreet.history.episodes import episodes
from discreet.history.memberships import Memberships, mixed
from discreet.history.paths import FEWEST_ON_A_PATH
from discreet.history.periods import varied_keys
from discreet.history.repeated_values import RepeatedValues, repeated_values
from discreet.history.sides import DECOYS
from discreet.history.values import NEARLY_ALL
from discreet.model.arrays import Flags, Floats, Integers

_TIMES_THE_CLASS = 3
"""Somebody is exposed if their value is more likely than not, at this many times the odds that their class gives."""
_PRIOR_PEOPLE = 50
"""The reader expects a class's share of a value to be the file's, as firmly as if they had seen so many people."""
_PARTS = 4
"""Decoys are sought among one part of the people at a time, so that the rest of their class stays as it is."""


def exposed_by_row_counts(file: Contents, among: Hashes | None = None) -> Hashes:
    """People to hold back, from `among` or from all; none if the file is safe. Holding them back may call for more."""
    for owners in (file.person, file.household):
        if owners is None or (owned := replace(file, person=owners)).people == len(file):
            continue
        columns = list(repeated_values(owned))
        for keys in _keys_to_count_by(owned, columns):
            people = Memberships.of([replace(owned, keys=keys)], [])
            is_rare = (people.sizes < FEWEST_ON_A_PATH)[people.atom]
            is_rare &= among is None or np.isin(people.person, owners[np.isin(file.person, among)])
            if is_rare.any() and len(found := _with_decoys(people, is_rare, columns)):
                return np.unique(file.person[np.isin(owners, found)])
    return _exposed_by_episodes(file, among) if file.people < len(file) else file.person[:0]


def _exposed_by_episodes(file: Contents, among: Hashes | None) -> Hashes:
    """The reader is taken to know who had an episode, since their many rows suggest it."""
    for each in episodes(file):
        people = Memberships.of([each.file], [])
        is_rare = ((people.sizes < FEWEST_ON_A_PATH) & (people.rows.sum(axis=1) > 1))[people.atom]
        is_rare &= among is None or np.isin(people.person, each.file.person[np.isin(file.person, among)])
        if is_rare.any() and len(found := _with_decoys(people, is_rare, [each.values])):
            return np.unique(file.person[np.isin(each.file.person, found)])
    return file.person[:0]


def _keys_to_count_by(file: Contents, columns: list[RepeatedValues]) -> Iterator[Sequence[str]]:
    """A value that is on only some of a person's rows shows best when their periods are added up."""
    if columns:
        yield file.keys
    if any(each.rate.min() < NEARLY_ALL for each in columns):
        varied = varied_keys(file)
        steady = [key for key in file.keys if key not in varied]
        yield from [steady] * (0 < len(steady) < len(file.keys))


def _with_decoys(people: Memberships, is_rare: Flags, columns: list[RepeatedValues]) -> Hashes:
    rows, weights = people.rows[people.atom].tocoo(), 1 / people.alike_classes
    exposed = np.flatnonzero(is_rare & _is_exposed(rows, weights, columns))
    decoys, lots = exposed[:0], people.lots + np.uint64(len(people.files[0]))
    for trial in range(4 * DECOYS * _PARTS):
        if len(decoys) >= DECOYS * len(exposed):
            break
        order = np.argsort(lots := mixed(lots))
        whose, changed = np.arange(len(order)), np.setdiff1d(order[trial % _PARTS :: _PARTS], [*exposed, *decoys])
        whose[changed] = order[: len(changed)]
        is_decoy = is_rare & _is_exposed(rows, weights, [_exchanged(each, whose) for each in columns])
        decoys = np.r_[decoys, order[np.isin(order, changed[is_decoy[changed]])]]
    return people.person[np.r_[exposed, decoys[: DECOYS * len(exposed)]]]


def _exchanged(own: RepeatedValues, whose: Integers) -> RepeatedValues:
    """Whoever takes another's value has it on the usual share of their rows."""
    rate = own.rate[whose]
    return RepeatedValues(own.value[whose], np.where(whose == np.arange(len(whose)), own.part, rate), rate)


def _is_exposed(rows: coo_array, weights: Floats, columns: list[RepeatedValues]) -> Flags:
    """`rows` are by person and class. Classes of the same people have `weights` that make them count as one."""
    found = np.zeros(rows.shape[0], np.bool_)
    sizes = np.bincount(rows.col)[rows.col]
    for column in columns:
        value, holders = column.value, column.part / column.rate  # a holder whose rows lack the value is not seen
        share = np.bincount(value, holders)[value] / (len(value) + 1)
        group = np.unique(rows.col * (value.max() + 1) + value[rows.row], return_inverse=True)[1]
        in_class = np.bincount(group, holders[rows.row])[group]
        prior = ((in_class + _PRIOR_PEOPLE * share[rows.row]) / (sizes + _PRIOR_PEOPLE)).clip(max=0.45)
        evidence = _log_odds(_posteriors(rows, group, prior, column)) - _log_odds(prior)
        if column.rate.min() >= NEARLY_ALL:
            evidence += _by_exclusion(rows, group, column.rate[rows.row])
        log_odds = _log_odds(share) + np.bincount(rows.row, evidence * weights[rows.col])
        by_class = share.copy()
        np.maximum.at(by_class, rows.row, in_class / sizes)
        found |= (value > 0) & (log_odds > np.maximum(0, _log_odds(by_class) + np.log(_TIMES_THE_CLASS)))
    return found


def _by_exclusion(rows: coo_array, group: Integers, rate: Floats) -> Floats:
    """The log odds that a person's value gains because others stand on too few rows of the class to be theirs."""
    first, counts, most = np.unique(group, return_index=True)[1], np.bincount(group, rows.data), rows.data.sum() + 1
    order = np.argsort(places := rows.col[first] * most + counts)
    below, needed = np.r_[0, counts[order].cumsum()], np.floor(rows.data * rate)
    lowest, start, end = (below[np.searchsorted(places[order], rows.col * most + each)] for each in (0, needed, most))
    return np.asarray(np.log((end - lowest - counts[group] + 0.1) / (end - start - counts[group] + 0.1)))


def _posteriors(rows: coo_array, group: Integers, prior: Floats, column: RepeatedValues) -> Floats:
    """For each person in each class, the chance that they hold their value, given how many of its rows do."""
    from discreet.history.subset_sums import holding_chances

    order, chances = np.lexsort((group, rows.col)), np.empty(len(group))
    classes, groups = (np.r_[0, np.flatnonzero(np.diff(each[order])) + 1, len(order)] for each in (rows.col, group))
    own, (value, part, rate) = rows.data[order].astype(np.int64), (each[rows.row[order]] for each in column)
    counts = np.rint(own * part).astype(np.int64)
    chances[order] = holding_chances(own, classes, groups, counts, prior[order], rate, value > 0)
    return chances


def _log_odds(chances: Floats) -> Floats:
    chances = chances.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(chances / (1 - chances)))
