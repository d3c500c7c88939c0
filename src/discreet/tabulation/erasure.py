"""Take an erased person's amounts out of what the register keeps of a table."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from discreet.history.footprint import array_bytes, kept_arrays
from discreet.model.arrays import Floats
from discreet.register.register import Register
from discreet.tabulation.earlier import Published, from_arrays


def clear_amounts(register: Register, digest: str, hashes: Collection[int]) -> None:
    """Later tables must still hide that the person went, so their rows stay, with an amount that is nobody's."""
    with register.transaction():
        arrays = kept_arrays(register, digest)
        if (table := from_arrays(arrays)) and table.measure:
            cleared = _without_amounts(table, np.array(list(hashes), np.uint64).astype(np.int64))
            if not np.array_equal(cleared.entries.amount, table.entries.amount):
                register.footprints.replace(digest, array_bytes(cleared.as_arrays()))


def _without_amounts(table: Published, people: NDArray[np.int64]) -> Published:
    """Theirs become as large as anybody else's, since a large amount asks for the most protection."""
    entries, targets = table.entries, table.targets
    is_theirs = np.isin(entries.person, people)
    stand_in = 2 ** np.ceil(np.log2(np.abs(entries.amount[~is_theirs]).max(initial=1)))
    amount = np.where(is_theirs, stand_in, entries.amount)
    before, after, held = (
        abs(targets.sums) @ np.bincount(entries.atom, np.abs(each), targets.sums.shape[1])
        for each in (entries.amount, amount, is_theirs * 1.0)
    )

    def resized(margin: Floats) -> Floats:
        """A protection interval is a share of its cell, and would give the amount back."""
        share = np.ceil(np.round(100 * margin / np.maximum(before, margin).clip(1e-300), 6)) / 100
        return np.where(held > 0, share * after, margin)

    return table._replace(
        entries=entries._replace(amount=amount, row=np.where(is_theirs, entries.person, entries.row)),
        targets=targets._replace(up=resized(targets.up), down=resized(targets.down)),
    )
