"""Send a row again just as it was sent before, so that a cumulative file differs from the last only by its new rows.

Solved afresh, the old periods would lose other cells, and each row that changed class would be a difference. New and
late rows form classes among themselves, so no subtraction leaves fewer than k of them over.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import polars as pl

from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.incremental import solved_around
from discreet.anonymity.result import KAnonymity
from discreet.dataset.dataset import Dataset
from discreet.history.alignment import FilePair, aligned
from discreet.history.contents import BLANK, POOL, Contents, hashed_column, hashed_labels
from discreet.history.pairing import Pairs, paired, paired_in_full
from discreet.history.people import PERSON
from discreet.history.periods import varied_keys
from discreet.model.arrays import Flags
from discreet.model.errors import GuaranteeError, InputError
from discreet.model.recodings import Bands, Groups, Recoding
from discreet.tables.classes import Keys
from discreet.tables.recode import labels_of, recode
from discreet.tables.suppression import GROUP
from discreet.tables.table import Table

_NEARLY_ALL_ROWS = 0.9
"""New rows do not match so many of an older class's by chance."""


def recodings_as_before(
    pairs: Sequence[FilePair], dataset: Dataset, solved: Anonymiser, key: int
) -> dict[str, Recoding]:
    """Where none is declared, the bands and pools of the latest file that has some of the same periods."""
    if (pair := next((pair for pair in reversed(pairs) if pair.periods), None)) is None or not solved.sensitive:
        return {}
    earlier, later, found = pair.earlier, pair.later, dict[str, Recoding]()
    own, periods = {**solved.keys, **solved.sensitive}, varied_keys(later)
    for name, how in own.items():
        if dataset.columns[name].recoding or (column := name.casefold()) in periods or column not in earlier.labels:
            continue
        theirs, ours = earlier.labels[column], later.labels[column]
        if np.isin(ours[ours != BLANK], theirs).all():
            continue
        if isinstance(how, Bands) and (edges := earlier.edges.get(column)):
            found[name] = Bands(tuple(edges))
        elif POOL in theirs and dataset.table.types[name] == "text":
            values = list(labels_of(dataset.table, name, None).values())
            allowed = theirs if column in later.keys else np.intersect1d(theirs, ours)  # none that is rare now
            if named := list(compress(values, np.isin(hashed_labels(values, key), allowed))):
                found[name] = Groups.pooling_the_rest(dict(zip(named, named, strict=True)))
    return {name: how for name, how in found.items() if how != own[name]}


def as_sent_before(
    result: KAnonymity, later: Contents, earlier: Sequence[Contents], key: int, k: int
) -> KAnonymity | None:
    """None if no earlier file has its keys and some of its periods. `later` is its contents, hashed under `key`."""
    anonymiser = result.anonymiser
    if anonymiser.hierarchies is not None or anonymiser.household_keys or anonymiser.roles.averaged_keys:
        return None  # such labels depend on the other rows
    if not later.sensitive or anonymiser.model.match != "exact":
        return None
    alike = (pair for pair in aligned(earlier[::-1], later) if {*pair.earlier.keys} == {*later.keys})
    if not (files := [pair.earlier for pair in alike if pair.periods]):
        return None
    rows = anonymiser.table.collect().sort(pl.all())
    own = _in_order(anonymiser.table.with_rows(rows), result.recodings, later, key)
    is_resent, is_out, blanks = _as_sent(files, own)
    settled = pl.DataFrame(blanks[is_resent], list(anonymiser.keys), orient="row")
    if settled.is_empty() or any(settled[name].any() for name in anonymiser.roles.strata):
        return None
    try:
        return result.with_solution(solved_around(anonymiser, rows.filter(~is_out), is_resent[~is_out], settled, k))
    except (InputError, GuaranteeError):  # too few new rows, or old blanks that today's options forbid
        return None


def without_rows(result: KAnonymity, unwanted: Contents, key: int) -> KAnonymity:
    """The same solution, less some of its contents, and less each class that is then unsafe."""
    anonymiser, done = result.anonymiser, result.anonymiser.grouping
    rows, keys = done.grouped().collect().sort(pl.all()), list(anonymiser.keys)
    labelled = anonymiser.table.with_rows(rows.with_columns(done.labels[rows[GROUP], keys]))
    own = _in_order(labelled, result.recodings | dict.fromkeys(keys), unwanted, key)
    found = paired(*(file.of_people(list(own.labels)) for file in (own, unwanted))).earlier
    kept = anonymiser.table.with_rows(rows[np.delete(np.arange(len(rows)), found)])
    return result.with_solution(anonymiser.with_rows_in_groups(done, kept))


def _in_order(rows: Table, recodings: Keys, like: Contents, key: int) -> Contents:
    """The contents of these rows, each at its own position."""
    labels, compared = recode(rows, recodings).select([PERSON, *recodings]).collect(), (*like.keys, *like.sensitive)
    hashes = {name.casefold(): hashed_column(labels[name], key) for name in recodings if name.casefold() in compared}
    people = labels[PERSON].to_numpy().astype(np.uint64)
    secrets = [name for name in like.sensitive if name in hashes]
    return Contents(people, np.arange(len(people)), hashes, like.keys, secrets, like.basis)


def _as_sent(files: Sequence[Contents], own: Contents) -> tuple[Flags, Flags, Flags]:
    """For each row: whether it was sent, whether it must stay out, and its blanks by key. `files` are newest first.

    An older file's class is either of other rows than a newer file's, or of the same. Any of the same that the newer
    file lacks were held back from it, to hide some that went.
    """
    is_resent, is_out = np.zeros((2, len(own)), np.bool_)
    blanks = np.zeros((len(own), len(own.keys)), np.bool_)
    for file in files:
        free = np.flatnonzero(~(is_resent | is_out))
        old, new = _same_rows(file, own.where(free))
        share = _NEARLY_ALL_ROWS if is_resent.any() else 0.5
        is_found = np.bincount(file.classes[old], minlength=file.classes.max() + 1) > share * np.bincount(file.classes)
        found = free[new[stays := is_found[file.classes[old]]]]
        is_resent[found], blanks[found] = True, file.blanks(own.keys)[old[stays]]
        if len(free) < len(own) and len(rest := file.where(~is_found[file.classes])):
            old, new = _same_rows(rest, own)
            is_taken = 2 * np.bincount(rest.classes[old], is_resent[new], len(is_found)) > np.bincount(
                rest.classes, None, len(is_found)
            )
            is_out[new[is_taken[rest.classes[old]] & ~is_resent[new]]] = True
    return is_resent, is_out, blanks


def _same_rows(earlier: Contents, unblanked: Contents) -> Pairs:
    """One person's, with keys that fit and the same values; or with others, where there is no doubt which is which."""
    source, is_free = np.full(len(unblanked), -1), np.ones(len(earlier), np.bool_)
    is_old = np.ones(len(unblanked), np.bool_)
    for period in varied_keys(unblanked):  # a new period's row must not pass for one whose period was blank
        is_old &= np.isin(unblanked.labels[period], earlier.labels[period])[unblanked.cell]
    patterns, pattern = np.unique(earlier.blanks(unblanked.keys), axis=0, return_inverse=True)
    secrets = [name for name in unblanked.sensitive if name in earlier.labels]
    for values, pair in ((secrets, paired), ([], paired_in_full)):
        for place in np.argsort(patterns.sum(axis=1), kind="stable"):
            shown = [*values, *compress(unblanked.keys, ~patterns[place])]
            theirs, ours = np.flatnonzero(is_free & (pattern == place)), np.flatnonzero(is_old & (source < 0))
            found = pair(earlier.of_people(shown)[theirs], unblanked.of_people(shown)[ours])
            source[ours[found.later]], is_free[theirs[found.earlier]] = theirs[found.earlier], False
    return Pairs(source[source >= 0], np.flatnonzero(source >= 0))
