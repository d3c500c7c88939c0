"""Proxies: columns from which a key can be worked out, so that suppressing or banding the key hides nothing.

Rows are sorted by the candidate, and each is compared with the next, which belongs to somebody else. A column that
is merely unique puts strangers side by side, and they agree on the key no more often than chance.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.arrays import Flags, Integers, stable_order
from discreet.model.recodings import SUPPRESSED, Recoding
from discreet.risk.diversity import is_ordered
from discreet.tables.classes import Keys, ranked, ranked_labels
from discreet.tables.sample import sample_people
from discreet.tables.table import Table

LEAST_STRENGTH = 0.8
_LEAST_STRENGTH_OF_A_PAIR = 0.9
"""Higher, or any column would lift one that falls just short."""
SAMPLE_ROWS = 20_000
_ROWS_FOR_ALL_PAIRS, _FEWEST_ROWS_FOR_A_PAIR = 2_000_000, 2_000
_PARTS_OF_A_KEY = 10
_LUCK = 1e-3
"""A finding that chance would give this often is not reported."""
_LUCK_IF_EXACT = 0.1
"""The same for a code that most people share and that has no exception, so that even a tiny table shows it."""
_LEAST_SHARING = 0.05
"""Below this share of the table's people, equal values are more likely repeated records than a code."""


@dataclass(frozen=True)
class Proxy:
    column: str
    key: str
    strength: float
    """0 if the column says no more about the key than chance does, and 1 if it determines the key."""
    beside: str | None = None
    """The column that it needs, if it does not give the key back by itself."""


class _RankedColumn(NamedTuple):
    """A column of the sample, as each row's rank among the distinct values; -1 where there is no value."""

    of_rows: NDArray[np.int32]
    ordered: bool
    filled: int
    most_values: int

    def in_parts(self, parts: int) -> "_RankedColumn":
        """Numbers with more values than this are cut into so many equal runs of them."""
        if not self.ordered or self.most_values <= parts:
            return self
        return self._replace(of_rows=self.of_rows * parts // self.most_values, most_values=parts)


def find_proxies(
    table: Table, keys: Keys, candidates: Iterable[str] | Keys, *, person: str | None = None
) -> list[Proxy]:
    """Strongest first. Candidates given as a mapping are judged as recoded; none is a proxy for itself.

    A candidate that cannot be read safely is passed over: it cannot be released either.
    """
    recodings = dict(candidates) if isinstance(candidates, Mapping) else dict.fromkeys(candidates)
    recodings = {
        column: recoding for column, recoding in recodings.items() if column not in (person, *table.read_errors)
    }
    if not recodings or not keys:
        return []
    sample = ProxySample(table.select([*keys, *recodings, *filter(None, [person])]), person)
    return sample.find(keys, recodings)


class ProxySample:
    """One row for each of some people. A column is ranked once under each recoding, however often it is asked about."""

    def __init__(self, table: Table, person: str | None, rows_in_all: int | None = None) -> None:
        """Give `rows_in_all` if `table` is itself a sample."""
        rows = sample_people(table, SAMPLE_ROWS, person=person, seed=0)
        # Of those who share a value in the table, a sample holds both of only so many.
        self._least_sharing = _LEAST_SHARING * len(rows) / max(rows_in_all or table.row_count, 1)
        # Shuffled, so that the order of the file cannot make neighbours agree.
        rows = rows[np.random.default_rng(0).permutation(len(rows))]
        self._table, self._rows = table, rows.filter(rows[person].is_first_distinct()) if person else rows
        self._known: dict[str, list[tuple[Recoding | None, _RankedColumn]]] = {}

    def find(self, keys: Keys, candidates: Keys) -> list[Proxy]:
        found = []
        for column, recoding in candidates.items() if keys else ():
            candidate = self._ranked(column, recoding)
            order = stable_order(candidate.of_rows)[len(candidate.of_rows) - candidate.filled :]
            in_order = candidate._replace(of_rows=candidate.of_rows.take(order))
            for key in (key for key in keys if key != column):
                strength = _strength(in_order, self._ranked(key, keys[key]), order, self._least_sharing)
                if strength >= LEAST_STRENGTH:
                    found.append(Proxy(column, key, round(float(strength), 3)))
        return sorted(found, key=lambda proxy: -proxy.strength)

    def find_pairs(self, keys: Keys, candidates: Keys, shown: Keys) -> list[Proxy]:
        """Candidates that give a key back beside an earlier one, or beside a key as it is `shown`.

        An age at entry and the years since give back an age. Without the proxies that are found, no pair is left.
        """
        ranks = {name: self._ranked(name, how) for name, how in {**shown, **candidates}.items()}
        targets = {key: self._ranked(key, how).in_parts(_PARTS_OF_A_KEY) for key, how in keys.items()}
        told = {(proxy.column, proxy.key) for proxy in self.find(keys, shown)}
        pairs = [*product(shown, candidates), *combinations(candidates, 2)]
        rows = max(_FEWEST_ROWS_FOR_A_PAIR, _ROWS_FOR_ALL_PAIRS // max(len(pairs), 1))
        found: dict[str, Proxy] = {}
        for beside, column in pairs if keys else ():
            if beside in found or column in found:
                continue
            joint, order = _in_joint_order(ranks[beside], ranks[column], rows)
            for key in (key for key in keys if key != beside and (beside, key) not in told):
                if (strength := _strength(joint, targets[key], order, _LEAST_SHARING)) >= _LEAST_STRENGTH_OF_A_PAIR:
                    found.setdefault(column, Proxy(column, key, round(float(strength), 3), beside))
        return list(found.values())

    def _ranked(self, column: str, recoding: Recoding | None) -> _RankedColumn:
        known = self._known.setdefault(column, [])
        if same := [ranks for how, ranks in known if how == recoding]:
            return same[0]
        ranks, ordered = self._ranks(column, recoding), is_ordered(self._table, column, recoding)
        filled, most_values = np.count_nonzero(ranks >= 0), int(ranks.max(initial=-1)) + 1
        known.append((recoding, _RankedColumn(ranks, ordered, int(filled), most_values)))
        return known[-1][1]

    def _ranks(self, column: str, recoding: Recoding | None) -> NDArray[np.int32]:
        if recoding is None:
            ranks, distinct = ranked(self._rows[column])
            is_text = self._table.types[column] == "text"
            blank = distinct.cast(pl.String).is_in(["", SUPPRESSED]).fill_null(True) if is_text else distinct.is_null()
        else:
            ranks, labels = ranked_labels(self._table.with_rows(self._rows.select(column)), column, recoding)
            blank = pl.Series([label in (None, SUPPRESSED) for label in labels], dtype=pl.Boolean)
        return np.where(blank.to_numpy()[ranks], -1, ranks)


def _in_joint_order(one: _RankedColumn, other: _RankedColumn, rows: int) -> tuple[_RankedColumn, Integers]:
    """The first rows, sorted by strips of the coarser column and then by the finer, so that neighbours are alike."""
    coarse, fine = sorted((one, other), key=lambda each: each.most_values)
    strips = coarse.in_parts(math.isqrt(min(rows, len(coarse.of_rows))))
    joint = strips.of_rows[:rows] * (fine.most_values + 1) + fine.of_rows[:rows]
    order = stable_order(joint)
    return _RankedColumn(joint.take(order), False, len(joint), 0), order


def _strength(candidate: _RankedColumn, key: _RankedColumn, order: Integers, least_sharing: float) -> float:
    """`candidate` is in its `order`. Most pairs are far too weak, and get 0 as soon as that is certain."""
    values, labels = candidate.of_rows, key.of_rows.take(order)
    if key.filled < len(key.of_rows):
        held = np.flatnonzero(labels >= 0)
        values, labels = values.take(held), labels.take(held)
    if len(labels) < 2 or values[0] == values[-1] or (agree := labels[1:] == labels[:-1]).all():
        return 0.0
    may_run = np.count_nonzero(agree) >= LEAST_STRENGTH * (len(labels) - key.most_values)
    return max(
        _by_equal_values(values, labels, agree, least_sharing),
        _by_near_values(labels, agree) if may_run else 0.0,
        _by_trend(values, labels) if candidate.ordered and key.ordered else 0.0,
    )


def _by_equal_values(values: NDArray[np.int32], labels: NDArray[np.int32], agree: Flags, least_sharing: float) -> float:
    """Cohen's kappa between people who share a value: a postcode for a town. It is at most their agreement."""
    equal = values[1:] == values[:-1]
    pairs = int(np.count_nonzero(equal))
    if pairs < least_sharing * len(equal) or (seen := np.count_nonzero(agree & equal) / pairs) < LEAST_STRENGTH:
        return 0.0
    paired = np.bincount(labels[np.r_[equal, False] | np.r_[False, equal]])
    chance = float(np.square(paired / paired.sum()).sum())
    allowed = _LUCK_IF_EXACT if seen == 1 and 2 * pairs >= len(values) else _LUCK
    return (seen - chance) / (1 - chance) if _luck(seen, chance, pairs) < allowed else 0.0


def _by_near_values(labels: NDArray[np.int32], agree: Flags) -> float:
    """A runs test, scaled so that one run for each label gives 1: a date of birth for an age band."""
    sizes = np.bincount(labels)
    chance = float((sizes * (sizes - 1)).sum() / (len(labels) * len(agree)))
    best = (len(labels) - np.count_nonzero(sizes)) / len(agree)
    seen = np.count_nonzero(agree) / len(agree)
    return (
        (seen - chance) / (best - chance) if best >= _LEAST_SHARING and _luck(seen, chance, len(agree)) < _LUCK else 0.0
    )


def _by_trend(values: NDArray[np.int32], labels: NDArray[np.int32]) -> float:
    """The share of the key's spread that a line through the ranks removes: a transform of a key with few ties."""
    # A few values can line up by luck.
    if min(len(values), values[-1] - values[0], labels.max() - labels.min()) < 8:
        return 0.0
    x, y = values - values.mean(), labels - labels.mean()
    xy, xx, yy = (float(np.einsum("i,i", *pair)) for pair in ((x, y), (x, x), (y, y)))
    return 1 - math.sqrt(max(0.0, 1 - xy**2 / (xx * yy)))


def _luck(seen: float, chance: float, trials: int) -> float:
    """How often chance alone would agree this much, at most: Chernoff's bound on the binomial tail."""
    if seen <= chance or chance == 0:
        return 1.0
    surprise = seen * math.log(seen / chance) + ((1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0)
    return math.exp(-trials * surprise)
