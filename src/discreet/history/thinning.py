"""A few people from each class, drawn at random, where rows are matched to an earlier file's by their values.

There, a leaver and a newcomer with one value cancel. So who seems to have come or gone depends on values, and the gap
that holding them back leaves would tell a reader who knows the movers whether a lone mover's value is unusual. Those
drawn here could each be the cause of a gap, and their secret number blurs its size.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.history.alignment import lookalike_views, sums_of_files
from discreet.history.contents import Contents, Hashes
from discreet.history.dispersion import counts_in_each
from discreet.history.memberships import added, mixed
from discreet.model.arrays import Flags, Floats

_FEWEST = 2
"""With them, a lone leaver is one of three."""
_ONE_MORE = 2 / 3
"""The chance of each further one. A gap that is one row wider then raises the reader's odds by at most a half."""


def thinned(earlier: Sequence[Contents], later: Contents) -> Hashes:
    """From each class that seems to have changed. Others are thinned too, as often as classes do change."""
    rows = _in_changed_classes([*earlier, *sums_of_files(earlier, later)], later)
    if not rows.any():
        return later.person[:0]
    lots, is_changed = mixed(later.person), np.bincount(later.classes, rows) > 0
    draws = mixed(added(later.classes, lots))
    is_thinned = is_changed | (_uniform(mixed(draws)) < is_changed.mean())
    wanted = is_thinned * (_FEWEST + np.log(_uniform(draws)) // np.log(_ONE_MORE))
    turns = pl.DataFrame({"class": later.classes, "lot": lots}).select(pl.col("lot").rank("dense").over("class"))
    return np.unique(later.person[turns.to_series().to_numpy() <= wanted[later.classes]])


def _in_changed_classes(earlier: Sequence[Contents], later: Contents) -> Flags:
    """For each row. A file that has only grown, or only shrunk, shows no sign of an exchange, and does not count."""
    found = np.zeros(len(later), np.bool_)
    for one, other, keys, lasting in (view for file in earlier for view in lookalike_views(file, later)):
        first, counts = counts_in_each([file.values([*keys, *lasting]) for file in (one, other)])
        change, classes = counts[:, 1] - counts[:, 0], [file.values(keys) for file in (one, other)]
        if lasting and change.min() < 0 < change.max():
            found |= np.isin(classes[1], np.concatenate(classes)[first[change != 0]])
    return found


def _uniform(hashes: Hashes) -> Floats:
    return np.asarray((hashes + 1.0) / 2**64)
