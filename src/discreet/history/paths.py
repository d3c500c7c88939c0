"""Who must be held back so that a rare value cannot be followed from class to class.

A person's path is the classes that their rows are in, over all files. A rare value that lasts shows its holder's path,
and the reader knows who took it. People who share a path cannot be told apart by any comparison, so each path needs
several, none of whom is the only one likely to hold a value. Those rules read the keys and each label's total, and so
say nothing of anybody's value. A path whose people share one is treated like a rare one, and so are some decoys.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.sparse import eye_array
from scipy.special import bdtrc

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes
from discreet.history.cover import Worth, equal_worth, first_worth, shortfalls
from discreet.history.memberships import Memberships, mixed
from discreet.history.periods import Periods
from discreet.history.sides import with_decoys
from discreet.history.values import NEARLY_ALL, is_uncommon, rarest_share, telling_values
from discreet.model.arrays import Flags, Floats, Integers

FEWEST_ON_A_PATH = 3
"""A value that one of them holds is then a third likely for each, and one that two hold, two thirds."""
_HOLDERS_IN_A_CLASS = 7
"""A class that is expected to have so many lacks the value one time in a thousand. A lack rules out all its people."""
HOLDERS_AMONG_K = 0.5
"""Those who enter or leave a class are at least k. With fewer holders among them, one holder's move stands out."""
_BY_CHANCE = 1e-3
"""A path that shares a value with less chance than this stands out from the changes around it."""


def exposed_by_paths(pairs: Sequence[FilePair], later: Contents, k: int, *, all_traceable: bool = False) -> Hashes:
    """People to hold back from `later`; none if every path is safe. Holding them back may call for more.

    Those on a rare path wait. Leavers cannot be put back, so others with the same past go with them.
    Unless they are `all_traceable`, paths through large classes need no company where every value is common.
    """
    lasting = {pair.earlier: pair.lasting for pair in pairs if pair.follows_people and pair.lasts_by_row}
    shown = [(each, names) for file, names in lasting.items() for each in (file, later)]
    if panel := Periods.of(later):
        shown.append((later, panel.lasting))
    if not shown:
        return later.person[:0]
    people = Memberships.of([later, *lasting], list(dict.fromkeys(name for _, names in shown for name in names)))
    if panel and not panel.follows_people:  # most paths through events are unique: `row_counts` judges combinations
        shown = [(file, [name]) for file, names in shown for name in names]
    share = min(rarest_share(file, names) for file, names in shown)
    found = _exposures(people, _is_traceable(people, share, k) | all_traceable, min(FEWEST_ON_A_PATH, k))
    return next(filter(len, found), later.person[:0])


def _exposures(people: Memberships, is_traceable: Flags, fewest: int) -> Iterator[Hashes]:
    is_rare = (people.sizes < fewest) & is_traceable
    yield people.people_in(is_rare)
    yield _companions(people, np.flatnonzero(is_rare), fewest - people.sizes[is_rare])
    paths = np.flatnonzero(is_traceable & ~is_rare)
    for short in shortfalls(people, eye_array(len(people.name), format="csc")[:, paths], people.lasting, fewest):
        yield short.people_in(people.is_in_later[paths])
        yield _companions(people, paths[short.sets], short.lacking, short.worth)
    goes_on = people.is_in_later & (np.diff(people.rows.indptr) > 1)
    yield people.people_in(with_decoys(people, _is_unanimous(people, people.files[0]) & goes_on, goes_on))
    if len(people.files) > 2:  # with one earlier file, a class's leavers have one past, and subtraction judges them
        just_ended = ~people.is_in_later & (people.rows @ (people.file == len(people.files) - 1) > 0)
        is_shared = _is_unanimous(people, people.files[-1]) & just_ended
        ended = np.flatnonzero(with_decoys(people, is_shared, just_ended))
        yield _companions(people, ended, 2 * people.sizes[ended].clip(max=people.sizes[is_shared].max(initial=0)))


def _is_traceable(people: Memberships, share: float, k: int) -> Flags:
    """For each path, whether too few others along it can be expected to hold a value of this share.

    A small class matters if most of its people are together in another, where one lack would rule them all out.
    """
    member = (people.rows > 0).astype(np.float64)
    is_open = (people.alike_classes > 1) & (share * (people.sizes @ member) < _HOLDERS_IN_A_CLASS)
    return np.asarray((member @ is_open > 0) | (share * k < HOLDERS_AMONG_K))


def _is_unanimous(people: Memberships, file: Contents) -> Flags:
    """For each path, whether nearly all share an uncommon value that neither their class nor the file would suggest."""
    found = np.zeros(len(people.name), np.bool_)
    person, first = np.unique(file.person, return_index=True)
    atom, count = people.atom[np.searchsorted(people.person, person)], pl.len()
    chance = pl.max_horizontal(count.over("value") / count, count.over("value", "class") / count.over("class"))
    is_in_all = np.all([people.rows @ (people.file == place) > 0 for place in range(len(people.files))], axis=0)
    for labels in (file.values([name])[first] for name in people.lasting if name in file.labels):
        for values in (labels, telling_values(labels)):
            rows = pl.DataFrame({"atom": atom, "class": file.classes[first], "value": values})
            # 0 is the lack of a recurring code, which is no secret of somebody who has no claim in some file.
            is_secret = is_uncommon(values) & ((values > 0) | is_in_all[atom])
            held = rows.with_columns(chance=chance).filter(is_secret).group_by("atom", "value")
            path, _, holders, share = (each.to_numpy() for each in held.agg(count, pl.col("chance").max()))
            sizes = people.sizes[path].astype(np.int64)
            is_shared = (holders >= np.maximum(2, NEARLY_ALL * sizes)) & (bdtrc(holders - 1, sizes, share) < _BY_CHANCE)
            found[path[is_shared]] = True
    return found


def _companions(people: Memberships, ended: Integers, wanted: Floats, worth: Worth = equal_worth) -> Hashes:
    """People worth `wanted` for each path that has `ended`, by a secret hash, from the commonest with the same past."""
    codes = mixed(np.arange(1, len(people.file) + 1, dtype=np.uint64))
    past = np.unique((people.rows - people.later_rows).astype(np.uint64) @ codes, return_inverse=True)[1]
    path_of = np.full(len(past), -1)
    path_of[past[ended]] = np.arange(len(ended))
    person = np.flatnonzero((people.is_in_later & (path_of[past] >= 0))[people.atom])
    atom = people.atom[person]
    path = path_of[past[atom]]
    chosen = first_worth(path, wanted, worth(person, path), (people.lots[person], atom, -people.sizes[atom]))
    return np.sort(people.person[person[chosen]])
