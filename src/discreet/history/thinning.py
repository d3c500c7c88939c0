"""A few people from each class, drawn at random, where rows are matched to an earlier file's by their values.

There, a leaver and a newcomer with one value cancel. So who seems to have come or gone depends on values, and the gap
that holding them back leaves would tell a reader who knows the movers whether a lone mover's value is unusual. Those
drawn here could each be the cause of a gap, and their secret number blurs its size.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.history.alignment import FilePair, sums_of_files
from discreet.history.contents import Contents, Hashes
from discreet.history.memberships import added, mixed

_FEWEST = 2
"""With them, a lone leaver is one of three."""
_ONE_MORE = 2 / 3
"""The chance of each further one. A gap that is one row wider then raises the reader's odds by at most a half."""


def thinned(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """From every class, since to spare those that seem unchanged would show that their movers' values are equal."""
    if not any(pair.may_hide_exchange for pair in (*pairs, *sums_of_files(pairs, later))):
        return later.person[:0]
    lots = mixed(later.person)
    uniform = (mixed(added(later.classes, lots)) + 1.0) / 2**64
    wanted = _FEWEST + np.log(uniform) // np.log(_ONE_MORE)
    turns = pl.DataFrame({"class": later.classes, "lot": lots}).select(pl.col("lot").rank("dense").over("class"))
    return np.unique(later.person[turns.to_series().to_numpy() <= wanted[later.classes]])
