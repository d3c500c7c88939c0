"""Line two files up as a reader would, who is not misled by a renamed column or by reissued identifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from discreet.history.contents import Contents, Hashes, combined
from discreet.history.dispersion import all_but_one, counts_in_each, dispersion, is_drawn_afresh
from discreet.history.label_matching import under_matched_labels, under_shared_labels, with_transfers_pooled
from discreet.history.lasting import lasting_between, lasts_on_one_row, recurring_between
from discreet.history.pairing import Pairs, comparable, follows_people, paired, paired_by_person
from discreet.history.renaming import with_later_names
from discreet.history.shared_periods import SharedRows, in_other_periods, shared_periods
from discreet.history.values import is_uncommon
from discreet.model.arrays import Flags

_TOO_ALIKE = 0.5
"""A count's squared change, over the rows that came or went, averages 1; or 0.5 if half of them only seem to."""
_FEW_SHARED = 0.1
"""Files that share so few identifiers may be of the same people, under reissued ones."""


class LookalikeView(NamedTuple):
    """Two files under the labels that they share, and the columns on which lookalikes count as the same people."""

    earlier: Contents
    later: Contents
    keys: list[str]
    sensitive: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class FilePair:
    """An earlier and a later file, with what each comparison of them needs, worked out once."""

    earlier: Contents
    later: Contents
    known_to_last: Sequence[str] | None = None
    """Given where the two are of one period."""

    @property
    def follows_people(self) -> bool:
        return follows_people(self.earlier, self.later)

    @cached_property
    def rows(self) -> Pairs:
        """Those of the same person."""
        return paired_by_person(self.earlier, self.later)

    @cached_property
    def lasting(self) -> list[str]:
        """The sensitive columns that last from one to the other."""
        if self.known_to_last is not None:
            return list(self.known_to_last)
        return lasting_between(self.earlier, self.later, self.rows, self.periods)

    @cached_property
    def lasts_by_row(self) -> bool:
        """Whether anything lasts that shows how many rows its holder has, or which."""
        if self.known_to_last is not None:
            return bool(self.lasting)
        files = in_other_periods(self.earlier, self.later, self.periods)
        return not all(lasts_on_one_row(*files, name) for name in self.lasting)

    def is_passing(self, file: Contents) -> Flags:
        """For each row of either file, whether its values are drawn anew, although their columns last."""
        if self.lasts_by_row:
            return np.zeros(len(file), np.bool_)
        recurs = [np.isin(file.values([name]), values) for name, values in self._recurring.items()]
        return np.asarray(~np.any(recurs, axis=0))

    @cached_property
    def _recurring(self) -> dict[str, Hashes]:
        files = in_other_periods(self.earlier, self.later, self.periods)
        return {name: recurring_between(*files, name) for name in self.lasting}

    @cached_property
    def periods(self) -> list[SharedRows]:
        """Those that both files hold, beside others."""
        return shared_periods(self.earlier, self.later) if self.follows_people else []

    @property
    def shares_identifiers(self) -> bool:
        return self.follows_people and len(self.rows.later) >= _FEW_SHARED * min(len(self.earlier), len(self.later))

    @cached_property
    def matched(self) -> tuple[Contents, Contents]:
        """Both, with their labels merged until they match."""
        return under_matched_labels(self.earlier, self.later), under_matched_labels(self.later, self.earlier)

    @cached_property
    def views(self) -> list[LookalikeView]:
        views = list(_lookalike_views(*self.matched))
        pooled = ((view, with_transfers_pooled(view.earlier, view.later, key)) for view in views for key in view.keys)
        return views + [LookalikeView(*files, view.keys, view.sensitive) for view, files in pooled if files]

    @property
    def may_hide_exchange(self) -> bool:
        """Whether a value may last where people cannot be followed, and somebody may have left.

        The counts cannot tell: two who change places leave them as they were, if their values are equal.
        """
        return any(view.sensitive for view in self.views) and not _has_everybody(self.earlier, self.later)


def aligned(earlier: Sequence[Contents], later: Contents) -> list[FilePair]:
    """Each earlier file, under the later one's names."""
    return [FilePair(with_later_names(file, later), later) for file in earlier]


def _lookalike_views(earlier: Contents, later: Contents) -> Iterator[LookalikeView]:
    """The ways in which rows that look alike must be taken for the same people.

    Where nobody can be followed, that is on all columns that may last. It is also on any whose counts agree better
    than the people's keys can explain: those were reissued, or another column changes so much that it hides who stayed.
    """
    keys, sensitive = ([name for name in names if name in earlier.labels] for names in (later.keys, later.sensitive))
    if not follows_people(earlier, later):
        sensitive = [
            name for name in sensitive if not is_drawn_afresh(earlier, later, name, is_uncommon(later.values([name])))
        ]
        yield LookalikeView(earlier, later, keys, sensitive)
    choices = [keys, *all_but_one(keys)]
    for name in sensitive:
        if (some := next((each for each in choices if _too_alike(earlier, later, [*each, name])), None)) is not None:
            yield LookalikeView(earlier, later, some, [name])


def sums_of_files(pairs: Sequence[FilePair], later: Contents) -> Iterator[FilePair]:
    """Files that a reader can make up by adding and subtracting several, whose counts are much nearer to `later`'s.

    Two regions' files add up to last year's book, whether or not anybody can be followed by a key.
    """
    if len(pairs) < 2:
        return
    earlier = [under_shared_labels(pair.earlier, [later]) for pair in pairs]
    ours = under_shared_labels(later, [pair.earlier for pair in pairs])
    alike = [{*comparable(file, ours, ours.labels), *comparable(ours, file, ours.labels)} for file in earlier]
    for name, shared in product(later.sensitive, dict.fromkeys(map(frozenset, alike))):
        keys = [key for key in later.keys if key in shared]
        files = [file for file, theirs in zip(earlier, alike, strict=True) if theirs >= {*keys, name}]
        if len(files) > 1 and (total := _nearest_sum(files, ours, keys, name)):
            yield FilePair(total, later)


def _nearest_sum(files: Sequence[Contents], later: Contents, keys: list[str], secret: str) -> Contents | None:
    from scipy.optimize import nnls

    every = [*files, later]
    first, counts = counts_in_each([file.values([*keys, secret]) for file in every])
    theirs, ours = counts[:, :-1], counts[:, -1]
    # Non-negative least squares uses no file twice over, so two copies of one do not get a half each.
    added, taken = nnls(np.c_[theirs, -theirs], ours, maxiter=100 * len(files))[0].reshape(2, -1)
    rows = (theirs @ (times := np.rint(added - taken).clip(-1, 1))).clip(0)
    if 2 * np.abs(ours - rows).sum() >= np.abs(ours[:, None] - theirs).sum(axis=0).min() or not rows.any():
        return None
    if all(follows_people(file, later) for file in files):
        _, held = counts_in_each([file.of_people([secret]) for file in every])
        if 2 * np.abs(held @ np.r_[times, -1]).sum() < len(later):  # their keys explain it, and say more
            return None
    labels = {name: np.concatenate([file.labels[name][file.cell] for file in every])[first] for name in (*keys, secret)}
    cell = np.repeat(np.arange(len(rows)), rows.astype(np.int64))
    return Contents(combined([np.arange(len(cell), dtype=np.uint64)]), cell, labels, keys, [secret], None)


def _too_alike(earlier: Contents, later: Contents, columns: list[str]) -> bool:
    before, after = earlier.values(columns), later.values(columns)
    if follows_people(earlier, later):
        stayed = paired(combined([earlier.person, before]), combined([later.person, after]))
        before, after = np.delete(before, stayed.earlier), np.delete(after, stayed.later)
    return dispersion(before, after) < _TOO_ALIKE


def _has_everybody(earlier: Contents, later: Contents) -> bool:
    """Whether each earlier row of the input is still there, and most rows of each class are like no other."""
    if not (earlier.basis == later.basis == "" and np.isin(earlier.person, later.person).all()):
        return False
    is_twin = np.isin(later.person - np.uint64(1), later.person)  # identical rows have consecutive hashes
    return bool((2 * np.bincount(later.classes, is_twin) <= np.bincount(later.classes)).all())
