"""Which sensitive columns last from one file to the next, where people may have several rows in each."""

from collections.abc import Sequence

import numpy as np

from discreet.history.contents import Contents, Hashes
from discreet.history.memberships import mixed
from discreet.history.pairing import Pairs, comparable, paired, paired_in_turn
from discreet.history.periods import rows_of_one_person, varied_keys
from discreet.history.shared_periods import SharedRows, in_other_periods, is_restated
from discreet.history.values import lasting_columns, lasts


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


def _shuffled(file: Contents) -> Contents:
    """A person's rows stand in the order of their values, which must not decide how they are paired."""
    return file.where(np.argsort(mixed(np.arange(len(file), dtype=np.uint64)) ^ file.person))


def _owners(files: tuple[Contents, Contents], keys: Sequence[str]) -> tuple[Hashes, Hashes]:
    before, after = (file.of_people(keys) for file in files)
    return before, after
