"""Newcomers or leavers who come as a batch and share a value that their class mostly lacks.

A few companions would not hide such leavers, so their classes are held back whole. And holding a batch back tells of
it, unless innocent batches are held back too: two beside each where there are that many, and otherwise on a secret
coin, which leaves the reader at most twice their odds.
"""

import numpy as np
from scipy.sparse import csc_array, hstack

from discreet.history.comparisons import FileComparison
from discreet.history.contents import Hashes
from discreet.history.memberships import positive
from discreet.history.sides import Sides, with_decoys
from discreet.model.arrays import Flags
from discreet.model.errors import InputError

_STANDARD_ERRORS = 4
_FEWEST_FOR_DECOYS = 3
_MOST_ON_A_COIN = 0.05
"""The share of a file's people that may be held back by chance."""


def exposed_in_batches(comparison: FileComparison, k: int) -> Hashes:
    people = comparison.people
    if not (people.lasting and (sums := list(comparison.sums))):
        return people.person[:0]
    came_or_went = ~people.is_in_later | (np.diff(people.rows.indptr) == np.diff(people.later_rows.indptr))
    sides = Sides.of(people, hstack(sums, format="csc"), among=came_or_went)
    is_batch = sides.sizes >= np.where(sides.can_wait, k, k / 2)  # fewer are outnumbered by their companions
    too_few = sides.members @ (sides.can_wait & ~is_batch & (sides.widths == 1)) > 0
    sides = sides.only(is_batch)
    remedies, is_striking = _remedies(sides), _is_striking(sides, k, comparison.drift)
    held = np.zeros(len(people.name), np.bool_)
    for is_of_one_class in (True, False):
        is_open = 2 * (people.sizes * ~(held | too_few)) @ remedies > people.sizes @ remedies
        for can_wait in (True, False):
            pool = is_open & (sides.can_wait == can_wait) & ((sides.widths == 1) == is_of_one_class)
            chosen = with_decoys(sides, is_striking & pool, pool)
            is_cheap = people.sizes @ (remedies @ pool > 0) <= _MOST_ON_A_COIN * people.files[0].people
            if is_of_one_class and pool.sum() < _FEWEST_FOR_DECOYS and is_cheap:
                chosen |= pool & (sides.is_unanimous | (sides.draws >= 2**63))
            elif 2 * (is_striking & pool).sum() > pool.sum():
                raise InputError(
                    f"The people who {'joined' if can_wait else 'left'} nearly all share a sensitive value. "
                    "A comparison would show it, and so would holding them back.",
                    "Leave out the sensitive columns, or wait until others have come and gone.",
                )
            held |= remedies @ chosen > 0
    return people.people_in(held | (remedies @ is_striking > 0))


def _remedies(sides: Sides) -> csc_array:
    """1 for each atom to hold back: the newcomers themselves, or everybody who was in a class with the leavers."""
    rows = sides.people.rows
    classmates = positive(rows @ (rows.T @ sides.members)) * sides.touched
    return positive(sides.members * sides.can_wait + classmates * ~sides.can_wait)


def _is_striking(sides: Sides, k: int, drift: float) -> Flags:
    """Whether nearly all share a value, far more of them than the rest of their classes or the file would suggest."""
    people, shared = sides.people, sides.shared
    is_striking = np.zeros(len(sides.sizes), np.bool_)
    if shared.nnz:
        rest = positive(sides.touched - sides.members)
        among_rest = (people.holders.T @ rest).tocsr()[shared.coords] / (people.sizes @ rest).clip(1)[shared.col]
        usual = np.maximum(among_rest, people.holders.sum(axis=0)[shared.row] / len(people.person))
        sizes = sides.sizes[shared.col]
        holders = usual * (people.sizes @ sides.touched)[shared.col]
        error = np.sqrt(sizes.clip(k) * usual * (1 - usual) + drift * holders)
        is_striking[shared.col[shared.data - sizes * usual > _STANDARD_ERRORS * error]] = True
    return is_striking
