"""The rows that files have in common, where even a value that is new on each row cancels.

A row is followed here, and not a person: a claim that is replaced by another is one that went and one that came.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components

from discreet.history.alignment import FilePair
from discreet.history.cancelling import cancelling_sums
from discreet.history.comparisons import FileComparison, comparisons
from discreet.history.contents import Contents, combined
from discreet.history.label_matching import under_corresponding_labels
from discreet.history.memberships import Memberships, mixed
from discreet.history.pairing import Pairs, comparable, paired, paired_in_full, paired_in_turn
from discreet.history.periods import varied_keys
from discreet.model.arrays import Flags, Integers


@dataclass(frozen=True, repr=False, eq=False)
class Restatement:
    """Parts of files, whose `person` is whatever is followed between them."""

    earlier: Sequence[Contents]
    later: Contents
    rows: Flags
    """Where `later` stands in its whole file."""
    lasting: Sequence[str]
    sums: csc_array | None = None
    """The sums of their classes to judge, if those are known."""
    follows_rows: bool = False

    @property
    def pairs(self) -> list[FilePair]:
        return [FilePair(file, self.later, self.lasting) for file in self.earlier if len(file)]

    def where(self, is_kept: Flags) -> Self:
        """With fewer of its later rows."""
        rows = self.rows.copy()
        rows[rows] = is_kept
        return replace(self, later=self.later.where(is_kept), rows=rows)

    def comparisons(self, k: int) -> Iterator[FileComparison]:
        if self.sums is None:
            return comparisons(self.pairs, self.later, k)
        return iter([FileComparison(Memberships.of([self.later, *self.earlier], self.lasting), iter([self.sums]))])


def restatements(pairs: Sequence[FilePair], later: Contents) -> Iterator[Restatement]:
    """Each by its rows, whose values a reader may learn, and by its people, of whom there must be enough."""
    followed = [pair for pair in pairs if pair.follows_people]
    for names in _alone_and_together(later.sensitive):
        alike = [pair for pair in followed if comparable(pair.earlier, later, names) == names]
        yield from _of_sums(alike, later, names)
    for name, pair in product(later.sensitive, followed):
        if files := under_corresponding_labels(pair.earlier, pair.later, name, pair.periods):
            yield from _of_sums([FilePair(*files)], files[1], [name])
    for pair in followed:
        if set(later.sensitive).difference(pair.lasting) or not pair.shares_identifiers:
            # A row may have lost its period in one file and not in the other.
            unknown = [file.blanks(varied_keys(file)).any(axis=1) for file in (pair.earlier, later) if pair.periods]
            for before, after in pair.periods:
                yield from _of_period(pair, before | unknown[0], after | unknown[1])


def changed_rows(pairs: Sequence[FilePair], later: Contents) -> Flags:
    """All but those that a file of the same periods has just as they are, in a class that has lost none since."""
    is_changed, columns = np.ones(len(later), np.bool_), [*later.keys, *later.sensitive]
    for pair in pairs:
        if pair.periods and comparable(earlier := pair.earlier, later, columns) == columns:
            same = paired(earlier.of_people(columns), later.of_people(columns))
            shrunk = np.delete(earlier.values(later.keys), same.earlier)
            is_changed[same.later[~np.isin(later.values(later.keys)[same.later], shrunk)]] = False
    return is_changed


def _alone_and_together(names: Sequence[str]) -> list[list[str]]:
    """Values that are each common may be rare in combination."""
    return [[name] for name in names] + [list(names)] * (len(names) > 1)


def _of_period(pair: FilePair, before: Flags, after: Flags) -> Iterator[Restatement]:
    """Less each earlier class whose rows all stand in one class again. The reader takes that away, and has the rest."""
    earlier, later, rows = pair.earlier.where(before), pair.later.where(after), after.copy()
    same = _same_rows(earlier, later)
    now, one_of_each = np.full(len(earlier), -1), np.zeros(earlier.classes.max() + 1, np.int64)
    now[same.earlier] = later.classes[same.later]
    one_of_each[earlier.classes] = now
    is_changed = np.bincount(earlier.classes, (now < 0) | (now != one_of_each[earlier.classes]))[earlier.classes] > 0
    rows[np.flatnonzero(after)[same.later[~is_changed[same.earlier]]]] = False
    if not rows.any():
        return
    if pair.shares_identifiers:
        earlier, later = _apart(earlier, later, same)
    earlier, later = earlier.where(is_changed), later.where(rows[after])
    lasting = [name for name in later.sensitive if name in earlier.labels]
    yield Restatement([earlier], later, rows, lasting)
    for names in _alone_and_together(lasting) if len(earlier) and pair.shares_identifiers else ():
        old, new = _by_row(earlier, later, names)
        yield Restatement([old], new, rows, names, follows_rows=True)


def _same_rows(earlier: Contents, later: Contents) -> Pairs:
    """One person's, with the same labels; or with others, where there is no doubt which they are."""
    people = earlier.person, later.person
    if not (secrets := comparable(earlier, later, later.sensitive)):
        return paired_in_full(*people)
    columns = [*comparable(earlier, later, later.keys), *secrets]
    return paired_in_turn([file.of_people(columns) for file in (earlier, later)], people, paired_in_full)


def _apart(earlier: Contents, later: Contents, same: Pairs) -> tuple[Contents, Contents]:
    """A person's rows as different people's where no row links their classes, so that some can go and others stay."""
    ends = earlier.classes, later.classes + earlier.classes.max() + 1
    links = coo_array(
        (np.ones(len(same.later)), (ends[0][same.earlier], ends[1][same.later])), (ends[1].max() + 1,) * 2
    )
    part = connected_components(links, directed=False)[1].astype(np.uint64)
    one, other = (
        replace(file, person=combined([file.person, part[each]]))
        for file, each in zip((earlier, later), ends, strict=True)
    )
    return one, other


def _by_row(earlier: Contents, later: Contents, secrets: list[str]) -> tuple[Contents, Contents]:
    """Each row as a person of its own. Two are one if they have one person and value, and at best the same keys."""
    value, keys = (comparable(earlier, later, names) for names in (secrets, later.keys))
    alike, of_one_value = ([file.of_people(names) for file in (earlier, later)] for names in (value + keys, value))
    pairs = paired_in_turn(alike, of_one_value)
    people = np.r_[earlier.person, later.person]
    before, after = np.split(mixed(combined([people, np.arange(len(people), dtype=np.uint64)])), [len(earlier)])
    before[pairs.earlier] = after[pairs.later]
    return replace(earlier, person=before, household=None), replace(later, person=after, household=None)


def _of_sums(pairs: Sequence[FilePair], later: Contents, names: list[str]) -> Iterator[Restatement]:
    """The classes in sums that cancel, whatever periods they are of."""
    files = [later, *(pair.earlier for pair in pairs)]
    if not pairs or all(file.people == len(file) for file in files):
        return
    items = Memberships.of([replace(file, person=file.of_people(names)) for file in files], names)
    if not (sums := cancelling_sums(items, _restated_classes(pairs, items, names))).nnz:
        return
    # A person's rows are followed apart in sums that share no class, so that holding one back leaves the others.
    part = connected_components(abs(sums) @ abs(sums).T, directed=False)[1].astype(np.uint64)
    classes = _classes(items)
    rows = [(abs(sums).sum(axis=1) > 0)[each] for each in classes]
    for columns in (names, []):
        new, *old = (
            replace(
                file,
                person=combined([file.of_people(columns), part[each]]),
                household=combined([file.person, part[each]]),
            ).where(is_used)
            for file, each, is_used in zip(files, classes, rows, strict=True)
        )
        yield Restatement(old, new, rows[0], columns, sums, follows_rows=bool(columns))


def _classes(people: Memberships) -> list[Integers]:
    """For each file, each row's class as `people` numbers it."""
    return [file.classes + np.searchsorted(people.file, place) for place, file in enumerate(people.files)]


def _restated_classes(pairs: Sequence[FilePair], items: Memberships, names: list[str]) -> Flags:
    found, (ours, *theirs) = np.zeros(len(items.file), np.bool_), _classes(items)
    for pair, classes in zip(pairs, theirs, strict=True):
        for before, after in pair.periods if set(names).difference(pair.lasting) else ():
            found[classes[before]] = found[ours[after]] = True
    return found
