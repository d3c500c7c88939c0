"""The ways in which a reader may line files up, each with the sums of classes that they would try."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components

from discreet.history.alignment import FilePair, LookalikeView, sums_of_files
from discreet.history.contents import Contents, Hashes, combined
from discreet.history.dispersion import drift
from discreet.history.elimination import MOST_COVER, sparse_sums
from discreet.history.memberships import Memberships, mixed
from discreet.history.pairing import Pairs, comparable, paired_in_turn
from discreet.history.periods import Periods
from discreet.history.values import rarest_share, steady_keys, telling_values
from discreet.model.arrays import Flags, Integers


class FileComparison(NamedTuple):
    people: Memberships
    sums: Iterator[csc_array]
    """Each column holds the classes' coefficients. They are worked out only when asked for."""
    cover: float = np.inf
    """How many people on one side of a sum hide the other."""
    can_be_solved: bool = False
    """Whether each person has one value, to which all these classes are clues."""
    drift: float = 0
    """Where people are told by their looks, the variance that chance adds to a count's change, for each row counted."""


def comparisons(
    pairs: Sequence[FilePair], later: Contents, k: int, *, coarse: bool = False
) -> Iterator[FileComparison]:
    """Of `later` with itself, with each earlier file, and with several. The plainest come first.

    With `coarse`, all values but the usual one look alike. Otherwise the rows that find no lookalike are mostly those
    with rare values, and would pass for a batch who all lack the usual one. So would those that find no identical row.
    """
    if panel := Periods.of(later):
        yield FileComparison(alone := Memberships.of([later], panel.lasting), panel.differences(alone))
    followed: list[tuple[Contents, list[str]]] = []
    for pair in pairs:
        if pair.follows_people:
            followed.append((pair.earlier, pair.lasting))
            # A new period's rows do not cancel those that went from an old one, which is compared by itself.
            cover = MOST_COVER * k if pair.periods and not pair.lasting else np.inf
            yield from (
                each._replace(cover=cover) for each in _of_pair(pair.earlier, later, pair.rows, pair.lasting, k)
            )
        elif pair.earlier.basis == later.basis == "" and not coarse:  # identical rows are taken for the same people
            may_last = {name for view in pair.views for name in view.sensitive}
            followed.append((pair.earlier, [name for name in later.sensitive if name in may_last]))
        yield from _of_lookalikes(pair.views, later, k, coarse)
    for total in sums_of_files(pairs, later):
        yield from _of_lookalikes(total.views, later, k, coarse)

    if len(followed) > 1:
        everybody = Memberships.of([later, *(file for file, _ in followed)], [])
        yield FileComparison(everybody, sparse_sums(everybody, k, of_classes=False), MOST_COVER * k)
    groups: dict[tuple[Contents, ...], list[str]] = {}
    for name in later.sensitive:
        if files := tuple(file for file, lasting in followed if name in lasting):
            groups.setdefault(files, []).append(name)
    for files, names in (groups | ({(): panel.lasting} if panel else {})).items():
        people = Memberships.of([later, *files], names)
        can_be_solved = bool(panel) or later.people == len(later)
        yield FileComparison(people, sparse_sums(people, k, of_classes=True), _cover(later, names, k), can_be_solved)


def _cover(file: Contents, columns: Sequence[str], k: int) -> float:
    """Enough people that the rarest value is likely among them. Else it shows as soon as the other side holds it."""
    return float(np.clip(1 / rarest_share(file, columns), k, MOST_COVER * k))


def _of_lookalikes(views: Iterable[LookalikeView], later: Contents, k: int, coarse: bool) -> Iterator[FileComparison]:
    """As many rows as look alike are taken for the same people, beginning with those who are."""
    for one, other, keys, lasting in views:
        one, other = replace(one, keys=keys), replace(other, keys=keys)
        before, after = (_looks(file, keys, lasting, coarse) for file in (one, other))
        pairs = paired_in_turn((combined([one.person, before]), combined([other.person, after])), (before, after))
        for name in lasting:
            is_doubtful = (other.labels[name] != later.labels[name])[later.cell[pairs.later]]
            is_doubtful &= one.person[pairs.earlier] != other.person[pairs.later]
            pairs = _with_exchanges(one, other, pairs, is_doubtful)
        person = mixed(~one.person)
        person[pairs.earlier] = other.person[pairs.later]
        found = _of_pair(replace(one, person=person), other, pairs, lasting, k)
        yield from (each._replace(drift=drift(before, after)) for each in found)


def _with_exchanges(earlier: Contents, later: Contents, pairs: Pairs, is_doubtful: Flags) -> Pairs:
    """Less one doubtful pair in each class that seems unchanged.

    Where a file's labels have no match in the other, a reader may see an exchange that lookalikes hide.
    """
    unpaired = (np.delete(file.values(file.keys), rows) for file, rows in zip((earlier, later), pairs, strict=True))
    classes = later.values(later.keys)[pairs.later]
    doubtful = np.flatnonzero(is_doubtful & ~np.isin(classes, np.concatenate(list(unpaired))))
    first = doubtful[np.unique(classes[doubtful], return_index=True)[1]]
    return Pairs(*(np.delete(rows, first) for rows in pairs))


def _looks(file: Contents, keys: list[str], sensitive: list[str], coarse: bool) -> Hashes:
    if not coarse:
        return file.values([*keys, *sensitive])
    return combined([file.values(keys), *(telling_values(file.values([name])) for name in sensitive)])


def _of_pair(earlier: Contents, later: Contents, pairs: Pairs, lasting: list[str], k: int) -> Iterator[FileComparison]:
    if len(pairs.later):
        people = Memberships.of([later, earlier], lasting)
        signs, classes = np.where(people.file, -1.0, 1.0), np.arange(len(people.file))
        yield FileComparison(people, (csc_array((signs, (classes, part))) for part in _cuts(people, pairs, k)))


def _cuts(people: Memberships, pairs: Pairs, k: int) -> Iterator[Integers]:
    """Each class's part, for each way to cut two files into parts that match.

    They are the whole files; a class with those that it came from or went to; and the classes that share a label.
    """
    (later, earlier), count = people.files, len(people.file)
    yield np.zeros(count, np.int64)  # first, so that a lone leaver's companions do not all point to one class
    if not people.lasting:
        return
    sources = earlier.classes[pairs.earlier] + (people.file == 0).sum()
    flows, moved = np.unique(sources * count + later.classes[pairs.later], return_counts=True)
    source, target = np.divmod(flows, count)
    most_of_source, most_of_target = (2 * moved > np.bincount(end, moved)[end] for end in (source, target))
    either = most_of_source | most_of_target
    for links in (most_of_source & most_of_target, most_of_source, most_of_target, either, either | (moved >= k)):
        graph = coo_array((moved[links], (source[links], target[links])), shape=(count, count))
        yield connected_components(graph, directed=False)[1]
    keys = [key for key in comparable(earlier, later, later.keys) if key in earlier.keys]
    steady = [key for key in steady_keys(earlier, later, pairs) if key in keys]
    for some in [*([key] for key in keys), *[steady] * (1 < len(steady) < len(later.keys))]:
        yield np.unique(np.r_[later.of_classes(some), earlier.of_classes(some)], return_inverse=True)[1]
