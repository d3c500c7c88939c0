"""The sensitive values that come back on one person's rows, as a diagnosis does on all or some of their claims."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.history.contents import Contents, Hashes, combined
from discreet.model.arrays import Flags, Floats, Integers

_LEAST_RATE, _TIMES_CHANCE = 0.05, 3
"""A value is repeated if another of its holder's rows has it this often, and so many times as often as any row."""
PRIOR_PAIRS = 20
"""A value's rate is taken to be its column's, as firmly as if so many pairs of rows had shown it."""


class RepeatedValues(NamedTuple):
    """For each person, the uncommon repeated value that is on most of their rows."""

    value: Integers
    """0 if they have none."""
    part: Floats
    """The share of their rows that have it."""
    rate: Floats
    """The same for its holders in general."""


def repeated_values(file: Contents) -> Iterator[RepeatedValues]:
    """By each column, by whether it lacks its usual value, and by all such columns together."""
    person, columns = np.unique(file.person, return_inverse=True)[1], []
    weights = 1 / np.bincount(person)[person]
    for name in file.sensitive:
        label = np.unique(values := file.values([name]), return_inverse=True)[1]
        is_secret = 2 * np.bincount(label, weights)[label] <= weights.sum()
        if found := _repeated(person, values, is_secret):
            columns.append((values, is_secret))
            yield found
        is_finer = not is_secret.all() and label.max() > 1
        if is_finer and (found := _repeated(person, is_secret.astype(np.uint64), is_secret)):
            yield found
    if len(columns) > 1:
        each, secrets = zip(*columns, strict=True)
        yield from filter(None, [_repeated(person, combined(each), np.any(secrets, axis=0))])


def _repeated(person: Integers, values: Hashes, is_secret: Flags) -> RepeatedValues | None:
    own, rows = pl.col("len").cast(pl.Float64), np.bincount(person)
    held = pl.DataFrame({"person": person, "value": values}).filter(is_secret).group_by(pl.all()).len()
    held = held.with_columns(rows=rows[held["person"]])
    again, pairs = own * (own - 1), own * (pl.col("rows") - 1)
    usual = again.sum() / pairs.sum()
    rate = (again.sum().over("value") + PRIOR_PAIRS * usual) / (pairs.sum().over("value") + PRIOR_PAIRS)
    chance = own.sum().over("value") / len(values)
    least = pl.min_horizontal(_TIMES_CHANCE * chance, (1 + chance) / 2).clip(_LEAST_RATE)
    held = held.with_columns(rate=rate.fill_nan(1), part=own / pl.col("rows")).filter(pl.col("rate") >= least)
    held = held.sort("len", "value").unique("person", keep="last").with_columns(pl.col("value").rank("dense"))
    if held.is_empty():
        return None
    found = RepeatedValues(np.zeros(len(rows), np.int64), np.ones(len(rows)), np.ones(len(rows)))
    for name, array in found._asdict().items():
        array[held["person"]] = held[name]
    return found
