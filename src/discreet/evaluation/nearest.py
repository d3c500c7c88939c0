"""Exact nearest rows of mixed type. Each column adds from 0 to 1 to a distance, as in Gower's coefficient.

Similar rows are kept together in blocks, and a block is skipped if its bounding box is already too far from the query.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from discreet.evaluation.columns import AlignedColumn, Array, Rows
from discreet.evaluation.comparison import combined_keys
from discreet.evaluation.vectors import POINTS, TILE, aligned_empty, measure_block
from discreet.model.kernels import in_threads, kernel

# Distances are 16-bit integers, so that the processor adds up many rows at once.
_FURTHEST = 2**15 - 1
_FINEST_SPAN = 4096
_BLOCK = 8 * TILE
_QUERIES_A_JOB = 256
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
    """Each as `measure_block` takes it."""
    lows: Array
    highs: Array
    """Columns by blocks: each block's bounding box."""
    places: Array
    """Where each row of the blocks stood among those searched."""
    ends: tuple[int, int, int]
    """Of each kind of column."""
    span: int


class GowerSpace:
    """Every row's position in some columns."""

    def __init__(self, columns: Sequence[AlignedColumn]) -> None:
        self.columns = columns
        self.span = min(_FINEST_SPAN, (_FURTHEST - 1) // len(columns))
        self.position_of_code = [column.position_of_code(self.span) for column in columns]
        self.is_category = np.array([column.kind == "category" for column in columns])

    def positions(self, column: int, rows: Rows) -> Array:
        return self.columns[column].look_up(self.position_of_code[column], rows)

    def keys(self, rows: Rows) -> Array:
        """Equal for rows that lie in the same place."""
        return combined_keys(self.columns, self.position_of_code, rows)

    def nearest(self, queries: Array, among: Array, count: int = 1, rivals: Array | None = None) -> Neighbours:
        """`queries` and `among` are row numbers. With fewer than `count` rows to search, all are given.

        To ask only whether any of some rows is among a query's nearest, give those as its `rivals`. The search then
        stops as soon as it has `count` rows that are nearer than them all.
        """
        places, order = (self._similar_together(rows, len(among)) for rows in (among, queries))
        searched = np.pad(among[places], (0, -len(among) % _BLOCK), mode="edge").reshape(-1, _BLOCK)
        kinds = np.where(self.is_category, 2, [table[-1] < 0 for table in self.position_of_code])
        complete, numbers, width = (1 + np.cumsum(np.bincount(kinds, minlength=3))).tolist()
        points = np.empty((len(queries), width, 2), np.int16)
        blocks = aligned_empty((len(searched), _BLOCK // TILE, width, TILE), np.int16)
        lows, highs = np.zeros((2, width, len(searched)), np.int16)
        asked, columns = queries[order], np.argsort(kinds, kind="stable")

        def lay_out(place: int) -> None:
            own, positions = (self.positions(columns[place - 1], rows) for rows in (asked, searched))
            points[:, place], blocks[:, :, place] = own[:, None], positions.reshape(len(searched), -1, TILE)
            lows[place], highs[place] = positions.min(axis=1), positions.max(axis=1)

        in_threads(lay_out, range(1, width))
        for each in (points, blocks):
            each[..., 0, :] = each[..., 1:complete, :].sum(axis=-2, dtype=np.int16)
        index = BlockIndex(blocks, lows, highs, places, (complete, numbers, width), self.span)
        best = np.full((len(queries), min(count, len(among))), _FURTHEST << 32)
        enough = np.zeros(len(queries), np.int64)
        if rivals is not None:
            enough = np.min([self._steps(asked, rows).sum(axis=0) for rows in rivals[order].T], axis=0)
        parts = (slice(start, start + _QUERIES_A_JOB) for start in range(0, len(queries), _QUERIES_A_JOB))
        in_threads(lambda part: _search(points[part], index, best[part], enough[part]), parts)
        distances, found = np.divmod(best[np.argsort(order)], 2**32)
        return Neighbours(among[found], distances / (self.span * len(self.columns)))

    def differences(self, rows: Array, others: Array) -> Array:
        """What each column adds to the distance of each pair of rows."""
        return self._steps(rows, others) / self.span

    def _steps(self, rows: Array, others: Array) -> Array:
        apart = np.abs([self.positions(at, rows) - self.positions(at, others) for at in range(len(self.columns))])
        apart[self.is_category] = (apart[self.is_category] > 0) * self.span
        return np.asarray(np.minimum(apart, self.span))

    def _similar_together(self, rows: Array, searched: int) -> Array:
        """An order of the rows. It only makes the search quicker."""
        # A column's digits, each in its place, add up to one table, which is then looked up once.
        tables: dict[int, Any] = defaultdict(int)
        digits, values = [], 1
        for column, digit, radix in self._digits():
            digits.append((column, digit, values := values * radix))
            if values > _KEYS_A_ROW * searched:
                break
        for column, digit, so_far in digits:
            tables[column] += digit.astype(np.int64) * (values // so_far)
        keys = np.zeros(len(rows), np.int64)
        for column, table in tables.items():
            keys += self.columns[column].look_up(table, rows)
        return np.argsort(keys)

    def _digits(self) -> Iterator[tuple[int, Array, int]]:
        """A column, a digit for each of its codes, and how many digits there are.

        The categories come first, fewest levels first, and then the numbers halved in turn, as on a Z-order curve.
        """
        levels = [len(column.levels.values) for column in self.columns]
        for column in np.argsort(levels, kind="stable").tolist():
            if self.is_category[column] and levels[column] <= _FEW_LEVELS:
                yield column, self.position_of_code[column], levels[column] + 3
        for halving in range(1, _HALVINGS + 1):
            for column in np.flatnonzero(~self.is_category).tolist():
                yield column, self.position_of_code[column] // ((self.span >> halving) + 1) % 2, 2


@kernel
def _search(points: Array, index: BlockIndex, best: Array, enough: Array) -> None:
    """Each of `best` holds a distance above its lowest 32 bits, and a row's place in them.

    A query is done once all of its distances are under its `enough`.
    """
    bounds = np.zeros((len(points), len(index.blocks)), np.int16)
    for query in range(len(points)):
        _add_distances_to_boxes(bounds[query], index, points[query, :, 0])
    least = np.array([row.min() for row in bounds])
    totals, waiting = np.empty((POINTS, _BLOCK), np.int16), np.zeros(len(points) + POINTS, np.int64)
    blocks, places, ends, span = index.blocks, index.places, index.ends, np.int16(index.span)
    # Nearer blocks come first, so that more of the others can be skipped.
    for thirds in (0, 1, 3):
        for block in range(len(index.blocks)):
            count = 0
            for query in range(len(points)):
                bound, reach = bounds[query, block], best[query, -1] >> 32
                if reach >= enough[query] and 0 <= bound <= min(
                    reach, least[query] + (reach - least[query]) * thirds // 3
                ):
                    bounds[query, block], waiting[count] = -1, query
                    count += 1
            for turn in range(count):
                if turn % POINTS == 0:  # past `count`, queries that waited earlier are measured to no purpose
                    measure_block(totals, blocks[block], points, waiting[turn:], ends, span)
                _keep_nearest(totals[turn % POINTS], places[block * _BLOCK : (block + 1) * _BLOCK], best[waiting[turn]])


@kernel
def _add_distances_to_boxes(bounds: Array, index: BlockIndex, point: Array) -> None:
    span = np.int16(index.span)
    for column in range(1, len(point)):
        lows, highs, at = index.lows[column], index.highs[column], point[column]
        factor = 1 if column < index.ends[1] else span
        for block in range(len(bounds)):
            outside = np.int32(max(lows[block] - at, at - highs[block], 0))
            bounds[block] += min(np.int32(outside * factor), np.int32(span))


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
