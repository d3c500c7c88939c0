"""Hold people back from a new file of true records until it gives nothing away together with the earlier ones."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from discreet.history.added_up import exposed_by_adding_up
from discreet.history.alignment import FilePair, aligned
from discreet.history.arrivals import exposed_by_arrival
from discreet.history.batches import exposed_in_batches
from discreet.history.comparisons import FileComparison, comparisons
from discreet.history.contents import Contents, Hashes
from discreet.history.differencing import exposed_by_subtraction
from discreet.history.joining import exposed_by_joining
from discreet.history.leftovers import exposed_by_leftovers
from discreet.history.memberships import Memberships
from discreet.history.moving_households import exposed_by_moving_households
from discreet.history.new_keys import exposed_by_new_keys, exposed_by_unseen_moves
from discreet.history.pairing import paired
from discreet.history.paths import exposed_by_paths
from discreet.history.periods import Periods
from discreet.history.reconstruction import exposed_by_reconstruction
from discreet.history.recurring import exposed_by_recurring_values, exposed_by_steady_counts
from discreet.history.restatement import Restatement, changed_rows, restatements
from discreet.history.row_counts import exposed_by_row_counts
from discreet.history.sides import Sides
from discreet.history.thinning import thinned
from discreet.history.unmatched import exposed_by_other_labels
from discreet.model.arrays import Flags, distinct
from discreet.model.progress import tick


def exposed(earlier: Sequence[Contents], later: Contents, k: int) -> Hashes:
    """The first people who must be held back from `later`; none if it is safe. `earlier` are oldest first.

    Outsiders who pool their files can do all that one can.
    """
    return next((people for people in _exposures(earlier, later, k) if len(people)), later.person[:0])


def _exposures(earlier: Sequence[Contents], later: Contents, k: int) -> Iterator[Hashes]:
    pairs = aligned(earlier, later)
    yield exposed_by_arrival(pairs, later, k)
    yield exposed_by_new_keys(pairs, later)
    yield exposed_by_paths(pairs, later, k)
    yield exposed_by_recurring_values(pairs, later, k)
    for file, pair in zip(earlier, pairs, strict=True):
        yield exposed_by_joining(pair, k)
        ours, theirs = pair.earlier.labels, file.labels
        if ours.keys() != theirs.keys() or not all(np.array_equal(ours[name], theirs[name]) for name in ours):
            yield exposed_by_joining(FilePair(file, later), k)
    if panel := Periods.of(later):
        yield panel.remainders(k)
    yield exposed_by_row_counts(later, later.person[changed_rows(pairs, later)])  # the rest are out already
    yield exposed_by_adding_up(pairs, later)
    yield exposed_by_moving_households(pairs, later)
    yield from _by_sums(comparisons(pairs, later, k), k)
    for each in restatements(pairs, later):
        for found in _in_restatement(each, k):
            yield np.unique(later.person[each.rows][np.isin(each.later.person, found)])


def _by_sums(found: Iterable[FileComparison], k: int) -> Iterator[Hashes]:
    for comparison in found:
        for sums in comparison.sums:
            yield exposed_by_subtraction(Sides.of(comparison.people, sums, cover=comparison.cover), k)
        if comparison.can_be_solved:
            yield exposed_by_reconstruction(comparison.people, k)


def _in_restatement(part: Restatement, k: int) -> Iterator[Hashes]:
    if part.sums is None:
        yield exposed_by_subtraction(Sides.of_classes(Memberships.of([part.later], part.lasting)), k)
        if part.follows_rows:
            yield exposed_by_paths(part.pairs, part.later, k)
    yield from _by_sums(part.comparisons(k), k)
    if part.sums is not None and part.follows_rows:
        yield exposed_by_leftovers([part.later, *part.earlier], part.lasting, part.sums)


def restated_rows_to_hold_back(earlier: Sequence[Contents], later: Contents, k: int, *, is_first: bool) -> Flags:
    """Rows whose absence protects those that are sent again. To hold back all of a person's would change more classes.

    Holding them back may call for more. Batches are chosen once, if it `is_first`. Raises if one cannot be hidden.
    """
    is_kept, pairs = np.ones(len(later), np.bool_), aligned(earlier, later)
    is_changed = changed_rows(pairs, later)
    while not is_changed.all() and len(
        found := exposed_by_row_counts(later.where(is_kept), later.person[is_changed & is_kept])
    ):
        is_kept &= ~(is_changed & np.isin(later.person, found))
    for part in restatements(pairs, later):
        is_kept[part.rows] = _kept(part, is_kept[part.rows], k, is_first=is_first)
    return ~is_kept


def _kept(part: Restatement, is_kept: Flags, k: int, *, is_first: bool) -> Flags:
    """Of somebody's rows one goes at a time, as the others may have been sent before; all, if we cannot tell."""
    person, one_will_do = part.later.person, part.follows_rows or part.sums is not None
    if is_first and part.follows_rows and is_kept.any():
        for comparison in part.where(is_kept).comparisons(k):
            is_kept &= ~np.isin(person, exposed_in_batches(comparison, k))
    while is_kept.any() and (found := next(filter(len, _in_restatement(part.where(is_kept), k)), None)) is not None:
        tick()
        rows = np.flatnonzero(is_kept)
        is_kept[rows[paired(person[rows], found).earlier if one_will_do else np.isin(person[rows], found)]] = False
    return is_kept


def first_to_hold_back(earlier: Sequence[Contents], whole: Contents, k: int) -> Hashes:
    """Those who are chosen once, from the whole file: batches, unmatched classes, movers, and a random few.

    Raises if a batch cannot be hidden.
    """
    pairs = aligned(earlier, whole)
    found = (exposed_in_batches(each, k) for each in comparisons(pairs, whole, k, coarse=True))
    drawn = thinned(pairs, whole)
    movers = exposed_by_steady_counts(pairs, whole), exposed_by_unseen_moves(pairs, whole, k)
    return np.concatenate([drawn, exposed_by_other_labels(pairs, whole, k, drawn), *movers, *found])


def to_hold_back(earlier: Sequence[Contents], contents: Contents, k: int, first: Hashes, fewest: float = 1) -> Hashes:
    """Everybody who must be left out beside the `first`, with the rest of each class that would fall under k people.

    That is all of them if fewer than `fewest` would be left.
    """
    left = _without(contents, first, k)
    while left.people >= fewest and len(people := exposed(earlier, left, k)):
        tick()
        left = _without(left, people, k)
    kept = distinct(left.person if left.people >= fewest else left.person[:0])
    return np.setdiff1d(distinct(contents.person), kept, assume_unique=True)


def _without(file: Contents, people: Hashes, k: int) -> Contents:
    while len(people) and len(file := file.where(~np.isin(file.person, people))):
        people = file.person[file.class_people[file.classes] < k]
    return file
