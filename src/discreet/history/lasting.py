"""Which sensitive columns last from one file to the next, where people may have several rows in each."""

from collections.abc import Sequence

import numpy as np

from discreet.history.contents import Contents, Hashes
from discreet.history.memberships import mixed
from discreet.history.pairing import Pairs, comparable, paired, paired_in_turn
from discreet.history.periods import rows_of_one_person, varied_keys
from discreet.history.repeated_values import PRIOR_PAIRS
from discreet.history.shared_periods import SharedRows, in_other_periods, is_restated
from discreet.history.values import NEARLY_ALL, lasting_columns, lasts
from discreet.model.arrays import Integers

_FEWEST_HOLDERS, _STANDARD_ERRORS = 5, 4
_FEW_OTHER_ROWS = 1 / 3
"""A second row with the code, beside one that is new, makes a half. Chance and a second illness make far less."""


def lasting_between(earlier: Contents, later: Contents, rows: Pairs, shared: Sequence[SharedRows]) -> list[str]:
    """Those that stay with a person, and those whose rows stand again in the later file outside the `shared` periods.

    `rows` are the same people's. Of several, they pair those that look alike, and so would make any value seem to last.
    """
    if earlier.people == len(earlier) and later.people == len(later):
        return lasting_columns(earlier, later, rows)
    varied = sorted({*varied_keys(earlier), *varied_keys(later)} & earlier.labels.keys() & later.labels.keys())
    whole, parts = later, in_other_periods(earlier, later, shared)
    if not len(parts[0]):
        file = max(earlier, later, key=lambda each: len(each) - each.people)
        lasting = lasting_columns(file, file, rows_of_one_person(file))
        return [name for name in lasting if name in earlier.labels and name in later.sensitive]
    files = earlier, later = _shuffled(parts[0]), _shuffled(parts[1])
    by_keys = paired_in_turn(_owners(files, comparable(earlier, later, later.keys)), _owners(files, []))
    found = lasting_columns(earlier, later, by_keys)
    if shared:  # exact amounts can be judged in the later file alone, since no fifths are stored
        own = rows_of_one_person(whole)
        found = [
            name
            for name in found
            if lasts(earlier, name, later, name, by_keys) or lasts(whole, name, whole, name, own) is not False
        ]
    for keys in ([], *([key] for key in varied), *[varied] * (len(varied) > 1)):
        pairs = paired(*(owners := _owners(files, keys)))
        for name in later.sensitive:
            is_open = len(pairs.later) and name in earlier.labels and name not in found
            if is_open and (is_restated(files, owners, name) or (keys and lasts(earlier, name, later, name, pairs))):
                found.append(name)
    return [name for name in later.sensitive if name in found]


def lasts_on_one_row(earlier: Contents, later: Contents, name: str) -> bool:
    """Whether the values that recur stand on any one of their holder's rows, beside others that are drawn anew.

    Their counts are then of people, and say nothing of anybody's number of rows.
    """
    if not len(earlier) or later.people == len(later):
        return False
    values, is_again = later.values([name]), np.isin(later.of_people([name]), earlier.of_people([name]))
    rows = is_again & np.isin(values, recurring_between(earlier, later, name))
    owner = np.unique(later.of_people(later.keys), return_inverse=True)[1]
    which = np.unique(values[rows], return_inverse=True)[1]
    others, again = (np.bincount(which, np.bincount(owner, each)[owner[rows]] - 1) for each in (None, rows))
    if not others.any():
        return False
    for key in comparable(earlier, later, varied_keys(later)):  # a kind of claim, say, may go with the value
        if np.isin(later.of_people([name, key])[rows], earlier.of_people([name, key])).mean() >= NEARLY_ALL:
            return False
    rates = (again + PRIOR_PAIRS * again.sum() / others.sum()) / (others + PRIOR_PAIRS)
    return bool(rates.max() < _FEW_OTHER_ROWS)


def recurring_between(earlier: Contents, later: Contents, name: str) -> Hashes:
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


def _shuffled(file: Contents) -> Contents:
    """A person's rows stand in the order of their values, which must not decide how they are paired."""
    return file.where(np.argsort(mixed(np.arange(len(file), dtype=np.uint64)) ^ file.person))


def _owners(files: tuple[Contents, Contents], keys: Sequence[str]) -> tuple[Hashes, Hashes]:
    before, after = (file.of_people(keys) for file in files)
    return before, after
