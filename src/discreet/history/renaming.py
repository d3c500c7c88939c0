"""Which column of an earlier file lives on in each column of a later one, whatever the two are called."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, product

import numpy as np
import polars as pl

from discreet.history.contents import POOL, Contents, Hashes
from discreet.history.dispersion import is_drawn_afresh
from discreet.history.pairing import Pairs, follows_people, paired_by_person
from discreet.history.values import is_uncommon, lasts, telling_values


def with_later_names(earlier: Contents, later: Contents) -> Contents:
    """`earlier`, with each column under the name that `later` seems to hold it by, and pooled alike."""
    pairs, keys = _shared_people(earlier, later), {name: name for name in earlier.keys}
    for old, new in product(earlier.keys, later.keys):
        is_free = old in keys and old not in later.labels and new not in (*keys, *earlier.labels)
        if is_free and _is_renamed(earlier, old, later, new, pairs):
            keys[new] = keys.pop(old)
    earlier = _with_columns(earlier, keys, {name: name for name in earlier.sensitive})
    sources = {name: source for name in later.sensitive if (source := _source(earlier, later, name, pairs))}
    unused = {name: name for name in earlier.sensitive if name not in sources.values()}
    earlier = _with_columns(earlier, {name: name for name in keys}, unused | sources)
    return replace(
        earlier, labels={**earlier.labels, **{name: _pooled_alike(earlier, later, name) for name in sources}}
    )


def _shared_people(earlier: Contents, later: Contents) -> Pairs | None:
    """Their rows, if most of the later file can be followed back."""
    pairs = paired_by_person(earlier, later) if follows_people(earlier, later) else None
    return pairs if pairs and 2 * len(pairs.later) > len(later) else None


def _with_columns(file: Contents, keys: Mapping[str, str], sensitive: Mapping[str, str]) -> Contents:
    """Each new name has the values of the old one that it maps to. Columns that are neither stay as they are."""
    names = {name: name for name in file.labels if name not in (*file.keys, *file.sensitive)} | {**keys, **sensitive}
    return replace(
        file,
        keys=list(keys),
        sensitive=list(sensitive),
        labels={new: file.labels[old] for new, old in names.items()},
        covers={new: file.covers[old] for new, old in names.items() if old in file.covers},
        band_ends={new: file.band_ends[old] for new, old in names.items() if old in file.band_ends},
        fifths={new: file.fifths[old] for new, old in names.items() if old in file.fifths},
    )


def _source(earlier: Contents, later: Contents, new: str, pairs: Pairs | None) -> str | None:
    """The earlier sensitive column whose values live on in `new`; failing that, the one of its name.

    It may have been renamed or made finer. Or the name may mislead: last year's claims were called claims.
    """
    own = [name for name in earlier.sensitive if name == new]
    others = [name for name in earlier.sensitive if name != new and new not in earlier.keys]
    gone = [name for name in others if not own and name not in later.labels]
    renamed = (old for old in gone if _is_renamed(earlier, old, later, new, pairs))
    if not others:
        found = iter(own)
    elif pairs:
        stays = (old for old in own if lasts(earlier, old, later, new, pairs) is not False)
        found = chain(stays, renamed, (old for old in others if lasts(earlier, old, later, new, pairs)), own)
    else:
        others.sort(key=lambda old: not _shares_labels(earlier, old, later, new))
        found = chain(renamed, (old for old in (*own, *others) if _may_last(earlier, old, later, new)), gone, own)
    return next(found, None)


def _may_last(earlier: Contents, old: str, later: Contents, new: str) -> bool:
    """By the counts in each class. Columns whose labels differ are compared on who lacks the usual value."""
    before, after = earlier.values([old]), later.values([new])
    if not _shares_labels(earlier, old, later, new):
        before, after = telling_values(before), telling_values(after)

    def holding(file: Contents, values: Hashes) -> Contents:
        labels = np.zeros(len(file.labels[file.sensitive[0]]), np.uint64)
        labels[file.cell] = values
        return replace(file, labels={**file.labels, new: labels})

    is_alike = np.isin(after, before).any()
    return bool(is_alike) and not is_drawn_afresh(
        holding(earlier, before), holding(later, after), new, is_uncommon(after)
    )


def _is_renamed(earlier: Contents, old: str, later: Contents, new: str, pairs: Pairs | None) -> bool:
    """Whether a person's old value halves the errors in guessing their new one; or else, whether the labels agree."""
    if pairs is None:
        return _shares_labels(earlier, old, later, new)
    before, after = earlier.values([old])[pairs.earlier], later.values([new])[pairs.later]
    moves = pl.DataFrame({"before": before, "after": after}).group_by(pl.all()).len()
    informed = moves.group_by("before").agg(pl.col("len").max())["len"].sum()
    return bool(2 * informed > len(after) + np.unique(after, return_counts=True)[1].max())


def _shares_labels(earlier: Contents, old: str, later: Contents, new: str) -> bool:
    return bool(np.isin(later.labels[new], earlier.labels[old])[later.cell].mean() > 0.5)


def _pooled_alike(earlier: Contents, later: Contents, name: str) -> Hashes:
    """The earlier labels. Those that are gone join the later file's pool of rare ones, if it grew by about as much."""
    before, after = earlier.labels[name], later.labels[name]
    if POOL not in after:
        return before
    is_gone = ~np.isin(before, after)
    growth = (after == POOL)[later.cell].mean() - (before == POOL)[earlier.cell].mean()
    return np.where(is_gone, POOL, before) if 2 * growth >= is_gone[earlier.cell].mean() else before
