"""Who must be held back from a file, so that no sum or difference of classes shows anybody's value.

The reader is taken to know who is in which class. So the people whom a sum leaves over on either side, such as those
who came and those who went, must be none, or at least k who do not nearly all share an uncommon value. Newcomers who
are too few wait for a later release. Leavers cannot be put back, so others leave with them, drawn by a secret hash.
As in a class, nobody on a side may be the only one who is likely to hold a value.

A reader who knows these rules would see from a gap of k or more that its people share a value. So for each such side,
others that needed nothing are treated alike. Below k, nothing may depend on the values.
"""

import numpy as np

from discreet.history.contents import Hashes
from discreet.history.cover import shortfalls
from discreet.history.sides import Sides, with_decoys
from discreet.history.values import NEARLY_ALL


def exposed_by_subtraction(sides: Sides, k: int) -> Hashes:
    """People to hold back from the later file; none if every side is safe. Holding them back may call for more."""
    is_enough = sides.sizes >= k
    wanted = np.where(is_enough, 0, k - sides.sizes)
    if not (wanted.any() or sides.shared.nnz):
        return _lacking_cover(sides, k)
    for alike in (sides.can_wait & is_enough, ~sides.can_wait & is_enough):
        chosen = with_decoys(sides, sides.is_unanimous & alike, alike)
        wanted[chosen] = np.maximum(k, sides.sizes[chosen] * (1 / NEARLY_ALL - 1))
    waiting = sides.people.people_in(sides.members @ (sides.can_wait & (wanted > 0)) > 0)
    gone = ~sides.can_wait & (wanted > 0)
    return np.union1d(waiting, sides.only(gone).companions(wanted[gone])) if gone.any() else waiting


def _lacking_cover(sides: Sides, k: int) -> Hashes:
    """A newcomer to whom a value would point waits. Such a leaver gets companions who are as likely to hold it."""
    for short in shortfalls(sides.people, sides.members, sides.people.lasting, k):
        if len(waiting := short.people_in(sides.can_wait)):
            return waiting
        if len(companions := sides.only(short.sets).companions(short.lacking, short.worth)):
            return companions
    return sides.people.person[:0]
