"""How near a class comes to making a minority value certain, which counting its different values does not show.

An event is a set of a column's values: each value, anything but the usual one, a fifth of a range, or being
missing. It is a minority if at most half of the whole table holds it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.recodings import SUPPRESSED
from discreet.tables.classes import Classes

MAX_CERTAINTY = 0.7
"""A house default. It lets two of three people share a value, and a bet on it is wrong three times in ten."""
ROUNDING = 1e-9
_MANY_VALUES = 10


class Events(NamedTuple):
    """One way to divide a column's values."""

    of_level: Integers
    """-1 for a level that counts towards no event."""
    limits: Floats
    """The largest share of a class that each event may have."""


def has_value(labels: Sequence[str | None]) -> Flags:
    """Missing is no value, except in a flag: beside just one label, such as Y, it stands for the other."""
    return np.array([label != SUPPRESSED and (label is not None or len(labels) == 2) for label in labels])


def guarded_events(labels: Sequence[str | None], amounts: Floats, most: float, *, ordered: bool) -> Iterator[Events]:
    """`amounts` is how much of the whole table has each label. Missing is judged apart, unless it is usual."""
    held = has_value(labels)
    counts = held | (amounts @ ~held > (0.5 + ROUNDING) * amounts.sum())

    def events(numbers: Integers, widest: float = 0.5) -> Events:
        shares = np.bincount(numbers[counts], amounts[counts]) / amounts[counts].sum()
        limits = most + (1 - most) * (2 * shares - 1).clip(min=0)
        return Events(np.where(counts, numbers, -1), np.where(shares <= widest + ROUNDING, limits, 1))

    values = np.where(held, held.cumsum(), 0)
    yield events(values)
    if not counts.all():
        yield Events(held.astype(np.int64), np.array([most, 1]))
    sizes = np.bincount(values[counts], amounts[counts])
    if sizes.max() > (0.5 + ROUNDING) * sizes.sum():
        if held.sum() > 1:
            yield events((values != sizes.argmax()).astype(np.int64))
    elif ordered and labels[0] == "0":  # "any amount" is worth guarding even where somewhat over half have one
        yield events((values != 1).astype(np.int64), MAX_CERTAINTY)
    if ordered and held.sum() > _MANY_VALUES:
        middles = ((amounts * held).cumsum() - amounts / 2) / (amounts @ held)
        yield events(np.where(held, 1 + (5 * middles + ROUNDING).astype(np.int64), 0))


def class_of_cells(cells: Classes) -> Integers:
    """`cells` are classes on the keys and then on one more column."""
    return np.asarray(np.r_[0, (cells.codes[1:, :-1] != cells.codes[:-1, :-1]).any(axis=1).cumsum()])


def certainty(cells: Classes, amounts: Floats | Integers, most: float, *, ordered: bool) -> tuple[Floats, Flags]:
    """For each class, the largest share that a minority has, and whether any event passes its limit."""
    classes, levels = class_of_cells(cells), cells.codes[:, -1]
    highest, exceeds = np.zeros(classes[-1] + 1), np.zeros(classes[-1] + 1, np.bool_)
    for of_level, limits in guarded_events(
        cells.levels[-1], np.bincount(levels, amounts).astype(float), most, ordered=ordered
    ):
        counts = of_level[levels] >= 0
        pairs, pair = np.unique(classes[counts] * len(limits) + of_level[levels[counts]], return_inverse=True)
        (owner, event), held = np.divmod(pairs, len(limits)), np.bincount(pair, amounts[counts])
        shares = held / np.bincount(owner, held)[owner]
        np.maximum.at(highest, owner, shares * (limits[event] <= most + ROUNDING))
        exceeds[owner[shares > limits[event] + 10 * ROUNDING]] = True
    return highest, exceeds
