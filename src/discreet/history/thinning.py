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
from discreet.model.arrays import Integers

_FEWEST = 2
"""With them, a lone leaver is one of three."""
_ONE_MORE = 2 / 3
"""The chance of each further one. A gap that is one row wider then raises the reader's odds by at most a half."""


def thinned(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """From every class, since to spare those that seem unchanged would show that their movers' values are equal."""
    if not any(pair.may_hide_exchange for pair in (*pairs, *sums_of_files(pairs, later))):
        return later.person[:0]
    uniform = (mixed(added(later.classes, mixed(later.person))) + 1.0) / 2**64
    wanted = _FEWEST + np.log(uniform) // np.log(_ONE_MORE)
    return np.unique(later.person[turns(later) <= wanted[later.classes]])


def turns(file: Contents) -> Integers:
    """For each row, its person's place in a secret order of their class, from 1."""
    rows = pl.DataFrame({"class": file.classes, "lot": mixed(file.person)})
    return rows.select(pl.col("lot").rank("dense").over("class")).to_series().to_numpy()
