"""The order in which columns are drawn, and which earlier columns each one may look at."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.synthesis.columns.raw import GROUPS, RawColumn

MOST_PREDICTORS = 24
_MANY_VALUES = 20
_WIDE = 36
"""Past this many columns, looking at every pair costs too much time."""
_FINE_GROUPS, _ROWS_A_CELL, _ROWS_ORDERED = 32, 16, 20_000
_RARE_EVENT = 0.8
_WELL_TOLD = 0.15
"""Of a column's entropy. One rating factor tells a few hundredths of that of a claim."""
_ROWS_READ = 5_000
_MANY_LEVELS_BONUS = 2


def visit_order(columns: list[RawColumn], first: Sequence[str], after: Mapping[str, list[str]]) -> list[str]:
    """`first`, then the others, each behind the columns in its `after` unless they wait for it in turn."""
    order, begun = list(first), set(first)

    def place(name: str) -> None:
        if name not in begun:
            begun.add(name)
            for earlier in after[name]:
                place(earlier)
            order.append(name)

    for column in _closest_first(columns, first):
        place(column.name)
    return order


def _is_rare_event(column: RawColumn) -> bool:
    return bool(np.bincount(column.codes).max() > _RARE_EVENT * len(column.codes))


def _closest_first(columns: list[RawColumn], first: Sequence[str]) -> list[RawColumn]:
    """Each next column is the one that those before it say most about, so that tightly tied columns come early.

    Trees then spend their rows on those ties alone, and loosely tied columns follow by additive scores, which keep weak
    effects. A wide table has its columns of few values first.

    Columns in which nearly everybody holds one value go last, since rare events are learnt best as outcomes of the
    rest. One that an ordinary column says much about is no event, but a rare kind of person or thing.
    """
    columns = sorted(columns, key=lambda column: column.variety)
    if len(columns) > _WIDE:
        return sorted(columns, key=_is_rare_event)
    rows = min(len(columns[0].codes), _ROWS_ORDERED)
    size = int(np.clip(math.sqrt(rows / _ROWS_A_CELL), 3, _FINE_GROUPS))
    groups = [column.grouped(size, rows) for column in columns]
    own, shared = np.array([_entropy(each) for each in groups]), np.zeros((len(columns), len(columns)))
    for one, other in combinations(range(len(columns)), 2):
        together = _entropy(groups[one] * size + groups[other])
        shared[one, other] = shared[other, one] = max(own[one] + own[other] - together, 0)
    order = [index for index, column in enumerate(columns) if column.name in first]
    weight = np.array([_earliness(column, rows) for column in columns])
    order = order or [int(np.argmax(shared.sum(axis=1)))]
    while len(order) < len(columns):
        told = shared[:, order].sum(axis=1) / (own + 1e-9) * weight
        told[order] = -1
        order.append(int(np.argmax(told)))
    is_rare = np.array([_is_rare_event(column) for column in columns])
    is_event = is_rare & (shared[:, ~is_rare].max(axis=1, initial=0) < _WELL_TOLD * own)
    return [columns[index] for index in sorted(order, key=is_event.tolist().__getitem__)]


def _earliness(column: RawColumn, rows: int) -> float:
    """A number with many values is best drawn late, as a predictor shows only its bins.

    A category with many is best drawn early, as only its first few binary splits get a score.
    """
    variety = _entropy(column.codes[:rows])
    is_many_labels = column.kind == "category" and variety > math.log(GROUPS)
    return (1 + is_many_labels) / max(variety, math.log(_MANY_VALUES)) ** 2


def _entropy(codes: Integers) -> float:
    """In nats, with Miller's correction for a sample."""
    shares = np.bincount(codes) / len(codes)
    shares = shares[shares > 0]
    return float(-shares @ np.log(shares) + (len(shares) - 1) / 2 / len(codes))


def most_predictors(columns: int) -> int | None:
    """How many earlier columns each may look at; None for all of them."""
    return MOST_PREDICTORS if columns > _WIDE else None


def choose_predictors(columns: list[RawColumn], most: int | None) -> dict[str, list[str]]:
    """The earlier columns that are most closely associated with each."""
    names = [column.name for column in columns]
    if most is None:
        return {name: names[:index] for index, name in enumerate(names)}
    strength = _associations(columns)
    # A few groups cannot show what a category of many levels knows, so it gets the benefit of the doubt.
    strength += [_MANY_LEVELS_BONUS * (column.kind == "category" and column.variety > 3 * GROUPS) for column in columns]
    closest = (np.sort(np.argsort(-row[:index], kind="stable")[:most]) for index, row in enumerate(strength))
    return {name: [names[index] for index in kept] for name, kept in zip(names, closest, strict=True)}


def _associations(columns: list[RawColumn]) -> Floats:
    """Chi-squared between each column and those before it, in standard deviations above what chance gives."""
    found, freedom = chi_squared(np.array([column.groups[:_ROWS_READ] for column in columns]))
    return np.asarray((found - freedom) / np.sqrt(2 * freedom))


def chi_squared(groups: Integers) -> tuple[Floats, Integers]:
    """Pearson's statistic between each row of `groups` and those before it, and its degrees of freedom."""
    count, rows = groups.shape
    member = np.zeros((count, GROUPS, -(-rows // 64) * 64), np.bool_)
    member[np.arange(count)[:, None], groups, np.arange(rows)] = True
    bits, found = np.packbits(member, axis=2).view(np.uint64), np.zeros((count, count))
    sizes = np.bitwise_count(bits).sum(axis=2, dtype=np.int64)
    _add_chi_squared(bits, sizes, rows, found)
    freedom = np.maximum(np.count_nonzero(sizes, axis=1) - 1, 1)
    return found, np.outer(freedom, freedom)


@kernel
def _add_chi_squared(bits: NDArray[np.uint64], sizes: Integers, rows: int, chi_squared: Floats) -> None:
    """`bits` marks the rows of each group of each column."""
    for later in range(len(bits)):
        for earlier in range(later):
            for down in range(GROUPS):
                for across in range(GROUPS):
                    expected, both = sizes[later, down] * sizes[earlier, across] / rows, 0
                    if expected > 0:
                        for word in range(bits.shape[2]):
                            both += _count_bits(bits[later, down, word] & bits[earlier, across, word])
                        chi_squared[later, earlier] += (both - expected) ** 2 / (expected + 1e-9)


@kernel
def _count_bits(word: np.uint64) -> int:
    """The compiler knows this loop, and gives it one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
