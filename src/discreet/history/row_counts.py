"""Who must be held back because a value that is repeated on all their rows shows how many rows they have.

The reader knows each person's rows. If a diagnosis stands nine times in a class where one person has nine rows, it is
theirs. So it is with a value that a household shares. Those who are held back would show by their gap, so others go
too: people who would have been exposed, had they held somebody else's values.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from discreet.history.contents import Contents, Hashes, combined
from discreet.history.memberships import Memberships, mixed
from discreet.history.paths import FEWEST_ON_A_PATH
from discreet.history.periods import Periods
from discreet.history.sides import DECOYS
from discreet.history.values import is_uncommon, telling_values
from discreet.model.arrays import Flags, Floats, Integers

_TIMES_THE_CLASS = 3
"""Somebody is exposed if their value is more likely than not, at this many times the odds that their class gives."""
_PRIOR_PEOPLE = 50
"""The reader expects a class's share of a value to be the file's, as firmly as if they had seen so many people."""
_PARTS = 4
"""Decoys are sought among one part of the people at a time, so that the rest of their class stays as it is."""


def exposed_by_row_counts(file: Contents) -> Hashes:
    """People to hold back from the file; none if it is safe. Holding them back may call for more."""
    for owners in (file.person, file.household):
        panel = None if owners is None else Periods.of(replace(file, person=owners))
        if panel and len(found := _with_decoys(panel)):
            return np.unique(file.person[np.isin(panel.file.person, found)])
    return file.person[:0]


def _with_decoys(panel: Periods) -> Hashes:
    file, people = panel.file, Memberships.of([panel.file], [])
    if not (is_rare := (people.sizes < FEWEST_ON_A_PATH)[people.atom]).any():
        return people.person[:0]
    rows, first = people.rows[people.atom].tocoo(), np.unique(file.person, return_index=True)[1]
    weights, columns = 1 / people.alike_classes, [file.values([name])[first] for name in panel.lasting]
    exposed = np.flatnonzero(is_rare & _is_exposed(rows, weights, columns))
    decoys, lots = exposed[:0], people.lots + np.uint64(len(file))
    for trial in range(4 * DECOYS * _PARTS):
        if len(decoys) >= DECOYS * len(exposed):
            break
        order = np.argsort(lots := mixed(lots))
        whose, changed = np.arange(len(order)), np.setdiff1d(order[trial % _PARTS :: _PARTS], [*exposed, *decoys])
        whose[changed] = order[: len(changed)]
        is_decoy = is_rare & _is_exposed(rows, weights, [values[whose] for values in columns])
        decoys = np.r_[decoys, order[np.isin(order, changed[is_decoy[changed]])]]
    return people.person[np.r_[exposed, decoys[: DECOYS * len(exposed)]]]


def _is_exposed(rows: coo_array, weights: Floats, columns: list[Hashes]) -> Flags:
    """`rows` are by person and class. Classes of the same people have `weights` that make them count as one."""
    found = np.zeros(rows.shape[0], np.bool_)
    sizes = np.bincount(rows.col)[rows.col]
    for values, is_secret in _ways_to_read(columns):
        _, value, holders = np.unique(values, return_inverse=True, return_counts=True)
        share = holders[value] / (len(value) + 1)
        group = np.unique(rows.col * np.int64(len(holders)) + value[rows.row], return_inverse=True)[1]
        in_class = np.bincount(group)[group]
        prior = ((in_class + _PRIOR_PEOPLE * share[rows.row]) / (sizes + _PRIOR_PEOPLE)).clip(max=0.45)
        evidence = _log_odds(_posteriors(rows, group, prior, is_secret[rows.row])) - _log_odds(prior)
        log_odds = _log_odds(share) + np.bincount(rows.row, evidence * weights[rows.col])
        by_class = share.copy()
        np.maximum.at(by_class, rows.row, in_class / sizes)
        found |= is_secret & (log_odds > np.maximum(0, _log_odds(by_class) + np.log(_TIMES_THE_CLASS)))
    return found


def _ways_to_read(columns: list[Hashes]) -> Iterator[tuple[Hashes, Flags]]:
    """Each column, whether it lacks its usual value, and all of them together; with the people who have a secret."""
    for values in columns:
        yield values, is_uncommon(values)
        if not (is_secret := is_uncommon(values)).all():
            yield telling_values(values), is_secret
    if len(columns) > 1:
        yield combined(columns), np.any([is_uncommon(values) for values in columns], axis=0)


def _posteriors(rows: coo_array, group: Integers, prior: Floats, wanted: Flags) -> Floats:
    """For each person in each class, the chance that they hold their value, given how many of its rows do."""
    from discreet.history.subset_sums import holding_chances

    order, chances = np.lexsort((group, rows.col)), np.empty(len(group))
    classes, groups = (np.r_[0, np.flatnonzero(np.diff(each[order])) + 1, len(order)] for each in (rows.col, group))
    chances[order] = holding_chances(rows.data[order].astype(np.int64), classes, groups, prior[order], wanted[order])
    return chances


def _log_odds(chances: Floats) -> Floats:
    chances = chances.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(chances / (1 - chances)))
