"""Several files of events taken as one. A code that is on some of a person's claims shows better over the years."""

from collections.abc import Sequence

import numpy as np

from discreet.history.alignment import FilePair
from discreet.history.contents import Contents, Hashes
from discreet.history.pairing import comparable
from discreet.history.row_counts import exposed_by_row_counts
from discreet.history.shared_periods import in_any


def exposed_by_adding_up(pairs: Sequence[FilePair], later: Contents) -> Hashes:
    """Only for values that are drawn anew. Those that last add no evidence in this way, and have rules of their own."""
    if later.people == len(later):
        return later.person[:0]
    followed = [pair for pair in pairs if pair.follows_people and pair.earlier.people < len(pair.earlier)]
    for name in later.sensitive:
        files = [_unrepeated(pair) for pair in followed if name in pair.earlier.labels and name not in pair.lasting]
        files = [file for file in files if len(file)]
        keys = [key for key in later.keys if all(comparable(file, later, [key]) for file in files)]
        if files and len(found := exposed_by_row_counts(_stacked([*files, later], keys, name), later.person)):
            return found
    return later.person[:0]


def _unrepeated(pair: FilePair) -> Contents:
    """The earlier file, less the periods that the later one holds again."""
    return pair.earlier.where(~in_any(pair.periods)[0]) if pair.periods else pair.earlier


def _stacked(files: Sequence[Contents], keys: list[str], secret: str) -> Contents:
    starts = np.cumsum([0, *(len(file.labels[secret]) for file in files[:-1])])
    cell = np.concatenate([file.cell + start for file, start in zip(files, starts, strict=True)])
    labels = {name: np.concatenate([file.labels[name] for file in files]) for name in (*keys, secret)}
    return Contents(np.concatenate([file.person for file in files]), cell, labels, keys, [secret], files[0].basis)
