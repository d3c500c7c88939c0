"""Exact nearest rows of mixed type. Each column adds from 0 to 1 to a distance, as in Gower's coefficient.

Similar rows are kept together in blocks, and a block is skipped if its bounding box is already too far from the query.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import AlignedColumn, Array
from discreet.model.kernels import in_threads, kernel

# Distances are 16-bit integers, so that the processor adds up many rows at once.
_FURTHEST = 2**15 - 1
_FINEST_SPAN = 4096
_BLOCK = 256
_COLUMNS_A_PASS = 4
_QUERIES_A_PASS = 8
"""A pass fits in the processor's first cache."""
_QUERIES_A_JOB = 128
_FEW_LEVELS = 32
"""The nearest row seldom shares a category that has more levels, so sorting by it would skip little."""
_HALVINGS = 6
_KEYS_A_ROW = 256
"""Sort keys get this many values for each row, since most of them stay unused."""


class Neighbours(NamedTuple):
    rows: Array
    """For each query, the nearest rows, nearest first. Of rows equally near, the earlier comes first."""
    distances: Array
    """The mean over the columns, from 0 to 1."""


class BlockIndex(NamedTuple):
    blocks: Array
    """Blocks by columns by rows. The numbers come first, and then the categories."""
    lows: Array
    highs: Array
    """Columns by blocks: each block's bounding box."""
    places: Array
    """Where each row of the blocks stood among those searched."""
    numbers: int
    span: int


class GowerSpace:
    """Every row's position in some columns."""

    def __init__(self, columns: Sequence[AlignedColumn]) -> None:
        self.span = min(_FINEST_SPAN, (_FURTHEST - 1) // len(columns))
        self.positions = np.empty((len(columns), len(columns[0].values)), np.int16)
        in_threads(
            lambda place: np.copyto(self.positions[place], columns[place].positions(self.span)), range(len(columns))
        )
        self.is_category = np.array([column.kind == "category" for column in columns])
        self.level_counts = [len(column.levels.values) for column in columns]

    def nearest(self, queries: Array, among: Array, count: int = 1) -> Neighbours:
        """`queries` and `among` are row numbers. With fewer than `count` rows to search, all are given."""
        places, order = (self._similar_together(rows, len(among)) for rows in (among, queries))
        searched = np.pad(among[places], (0, -len(among) % _BLOCK), mode="edge").reshape(-1, _BLOCK)
        numbers, categories = (_in_passes(np.flatnonzero(self.is_category == kind)) for kind in (False, True))
        points = np.zeros((len(queries), len(numbers) + len(categories)), np.int16)
        blocks = np.zeros((len(searched), points.shape[1], _BLOCK), np.int16)
        for place, column in enumerate([*numbers, *categories]):
            if column is not None:
                points[:, place], blocks[:, place] = map(self.positions[column].take, (queries[order], searched))
        box = (np.ascontiguousarray(edge(blocks, axis=2).T) for edge in (np.min, np.max))
        index = BlockIndex(blocks, next(box), next(box), places, len(numbers), self.span)
        best = np.full((len(queries), min(count, len(among))), _FURTHEST << 32)
        parts = (slice(start, start + _QUERIES_A_JOB) for start in range(0, len(queries), _QUERIES_A_JOB))
        in_threads(lambda part: _search(points[part], index, best[part]), parts)
        distances, found = np.divmod(best[np.argsort(order)], 2**32)
        return Neighbours(among[found], distances / (self.span * len(self.positions)))

    def differences(self, rows: Array, others: Array) -> Array:
        """What each column adds to the distance of each pair of rows."""
        apart = np.abs(self.positions[:, rows] - self.positions[:, others])
        return np.asarray(np.where(self.is_category[:, None], apart > 0, np.minimum(apart / self.span, 1)))

    def _similar_together(self, rows: Array, searched: int) -> Array:
        """An order of the rows. It only makes the search quicker."""
        keys, values = np.zeros(len(rows), np.int64), 1
        for digits, radix in self._digits(rows):
            keys, values = keys * radix + digits, values * radix
            if values > _KEYS_A_ROW * searched:
                break
        return np.argsort(keys)

    def _digits(self, rows: Array) -> Iterator[tuple[Array, int]]:
        """The categories, fewest levels first, and then the numbers halved in turn, as on a Z-order curve."""
        for column in np.argsort(self.level_counts, kind="stable"):
            if self.is_category[column] and self.level_counts[column] <= _FEW_LEVELS:
                yield self.positions[column].take(rows), self.level_counts[column] + 3
        for halving in range(1, _HALVINGS + 1):
            for column in np.flatnonzero(~self.is_category):
                yield self.positions[column].take(rows) // ((self.span >> halving) + 1) % 2, 2


def _in_passes(columns: Array) -> list[int | None]:
    """Filled up to whole passes, with columns that stay zero."""
    return [*columns, *[None] * (-len(columns) % _COLUMNS_A_PASS)]


@kernel
def _search(points: Array, index: BlockIndex, best: Array) -> None:
    """Each of `best` holds a distance above its lowest 32 bits, and a row's place in them."""
    bounds = np.zeros((len(points), len(index.blocks)), np.int16)
    for query in range(len(points)):
        _add_distances_to_boxes(bounds[query], index, points[query])
    least = np.array([row.min() for row in bounds])
    totals, waiting = np.empty((_QUERIES_A_PASS, _BLOCK), np.int16), np.empty(len(points), np.int64)
    # Nearer blocks come first, so that more of the others can be skipped.
    for thirds in (0, 1, 3):
        for block in range(len(index.blocks)):
            count = 0
            for query in range(len(points)):
                bound, reach = bounds[query, block], best[query, -1] >> 32
                if 0 <= bound <= min(reach, least[query] + (reach - least[query]) * thirds // 3):
                    bounds[query, block], waiting[count] = -1, query
                    count += 1
            places = index.places[block * _BLOCK : (block + 1) * _BLOCK]
            for first in range(0, count, _QUERIES_A_PASS):
                some = waiting[first : min(first + _QUERIES_A_PASS, count)]
                _measure(totals, index.blocks[block], points, some, index.numbers, np.int16(index.span))
                for q in range(len(some)):
                    _keep_nearest(totals[q], places, best[some[q]])


@kernel
def _add_distances_to_boxes(bounds: Array, index: BlockIndex, point: Array) -> None:
    span = np.int16(index.span)
    for column in range(len(point)):
        lows, highs, at = index.lows[column], index.highs[column], point[column]
        factor = 1 if column < index.numbers else span
        for block in range(len(bounds)):
            outside = np.int32(max(lows[block] - at, at - highs[block], 0))
            bounds[block] += min(np.int32(outside * factor), np.int32(span))


@kernel
def _apart(a: np.int16, b: np.int16, span: np.int16) -> np.int16:
    return np.int16(min(np.int16(max(np.int16(a - b), np.int16(0 - np.int16(a - b)))), span))


@kernel
def _measure(totals: Array, block: Array, points: Array, some: Array, numbers: int, span: np.int16) -> None:
    """The distance from each of `some` points to each row of a block."""
    for q in range(len(some)):
        for r in range(_BLOCK):
            totals[q, r] = 0
    for c in range(0, len(block), _COLUMNS_A_PASS):
        for q in range(len(some)):
            at = some[q]
            p0, p1, p2, p3 = points[at, c], points[at, c + 1], points[at, c + 2], points[at, c + 3]
            if c < numbers:
                for r in range(_BLOCK):
                    half = _apart(block[c, r], p0, span) + _apart(block[c + 1, r], p1, span)
                    totals[q, r] += half + _apart(block[c + 2, r], p2, span) + _apart(block[c + 3, r], p3, span)
            else:
                for r in range(_BLOCK):
                    half = (block[c, r] != p0) + (block[c + 1, r] != p1)
                    totals[q, r] += span * (half + (block[c + 2, r] != p2) + (block[c + 3, r] != p3))


@kernel
def _keep_nearest(totals: Array, places: Array, best: Array) -> None:
    least = totals[0]
    for row in range(_BLOCK):
        least = min(least, totals[row])
    for row in range(len(places) if least <= best[-1] >> 32 else 0):
        candidate, rank = np.int64(totals[row]) << 32 | places[row], len(best) - 1
        if candidate < best[rank]:
            while rank > 0 and candidate < best[rank - 1]:
                best[rank] = best[rank - 1]
                rank -= 1
            best[rank] = candidate
