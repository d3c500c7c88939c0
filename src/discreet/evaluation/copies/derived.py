"""Numbers that follow from another in their row, as a tax does from a premium. Agreeing on both is one coincidence.

Real people seldom share a fine number, so their ties cannot show this. But they do share the rule: they lie on one
straight line, in value, in logarithm or in rank, to within rounding. Each row is judged by itself, since a rule may
hold for only some, or differ by class.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import EVERY_ROW, MISSING, AlignedColumn, Array, Rows
from discreet.evaluation.copies.grids import resolution
from discreet.evaluation.intervals import ranks_of

_FEWEST_VALUES = 100
_COMMON = 0.01
"""A value that this share of the rows hold is no coincidence, whatever it follows from."""
_ROWS_READ, _ROWS_SEARCHED = 2_000, 50_000
_RELATED, _ALIKE, _MOST_TERMS = 0.3, 0.8, 3
"""A column is tried against the few with which its partial rank correlation, or its plain one, is this high."""
_FEWEST_SHARING, _AROUND = 6, 10
"""A slope or an intercept is a rule if so many share it, and they are most of those within so many roundings."""
_FEWEST_DERIVED = 20
_MOST_SLOPES = 12


class Derived(NamedTuple):
    column: int
    source: int
    rows: Array
    """For every row, real or synthetic, whether it holds there."""


def find_derived(columns: Sequence[AlignedColumn]) -> list[Derived]:
    """Each source has more values than what is derived from it. Columns are given by their places."""
    fine = [at for at, c in enumerate(columns) if c.kind != "category" and len(c.levels.values) >= _FEWEST_VALUES]
    if len(fine) < 2:
        return []
    fine.sort(key=lambda at: -len(columns[at].levels.values))
    related, found = _relatedness([columns[at] for at in fine]), []
    for place, at in enumerate(fine):
        closest = np.argsort(-related[place], kind="stable")[:_MOST_TERMS]
        terms = np.sort(closest[related[place, closest] >= _RELATED]).tolist()
        for tried in [[term] for term in terms] + [terms] * (len(terms) > 1):
            if tried[0] < place and (rows := _follows([columns[fine[each]] for each in (place, *tried)])).any():
                found.append(Derived(at, fine[tried[0]], rows))
                if 2 * rows.sum() > _are_fine([columns[at]], EVERY_ROW).sum():
                    related[:, place] = 0  # or each of a sum's terms would be derived from the others
                    break
    return found


def _relatedness(columns: Sequence[AlignedColumn]) -> Array:
    ranks = [ranks_of(column.level(slice(min(column.real_rows, _ROWS_READ)))) for column in columns]
    centred = np.array(ranks) - 0.5
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    plain, own = centred @ centred.T, np.eye(len(columns))
    inverse = np.linalg.inv(plain + 1e-3 * own)
    partial = inverse / np.sqrt(np.outer(inverse.diagonal(), inverse.diagonal()))
    return np.asarray(np.maximum(np.abs(plain) * (np.abs(plain) >= _ALIKE), np.abs(partial)) * (1 - own))


def _are_fine(columns: Sequence[AlignedColumn], rows: Rows) -> Array:
    rare = (np.concatenate([[True], c.levels.counts < _COMMON * c.real_rows + 2, [True, False]]) for c in columns)
    return np.asarray(np.all([each.take(c.level(rows)) for c, each in zip(columns, rare, strict=True)], axis=0))


def _follows(columns: Sequence[AlignedColumn]) -> Array:
    """The rows in which the first column follows from the others."""
    read = np.flatnonzero(_are_fine(columns, slice(min(columns[0].real_rows, _ROWS_SEARCHED))))[:_ROWS_READ]
    read = read[np.sort(np.unique(columns[1].codes[read], return_index=True)[1])]  # repeats of one row are no rule
    follows, explained = np.zeros(len(columns[0].codes), bool), np.zeros(len(read), bool)
    for scale in ("value", "logarithm", "rank") if len(read) >= _FEWEST_DERIVED else ():
        shown = _placed(columns, read, read, scale)
        for slopes in _slopes(*shown):
            intercepts = _intercepts(slopes, *shown)
            if ((is_shared := _is_shared(intercepts, intercepts)) & ~explained).sum() >= _FEWEST_DERIVED:
                explained |= is_shared
                follows |= _is_shared(_intercepts(slopes, *_placed(columns, read, EVERY_ROW, scale)), intercepts)
    return follows & _are_fine(columns, EVERY_ROW) if follows.any() else follows


def _placed(columns: Sequence[AlignedColumn], read: Array, rows: Rows, scale: str) -> Array:
    """Each column's values in these rows, and the steps of their grids. Ranks are among the rows `read`."""
    placed = []
    for column in columns:
        values = np.where((values := column.values(rows)) == MISSING, 0, values)
        if scale == "rank":
            placed.append([np.searchsorted(np.sort(column.values(read)), values), np.ones(len(values))])
            continue
        steps = np.maximum(resolution(column, values) * (values != 0), np.diff(column.levels.values).min())
        sizes = np.maximum(np.abs(values), steps)
        placed.append([values, steps] if scale == "value" else [np.log(sizes), steps / sizes])
    return np.array(placed).swapaxes(0, 1)


def _slopes(values: Array, steps: Array) -> Iterator[Array]:
    """For several terms, those of least squares. For one, 1 and each slope that many pairs of rows share."""
    if len(values) > 2:
        centred = values - values.mean(axis=1, keepdims=True)
        yield np.linalg.lstsq(centred[1:].T, centred[0])[0]
        return
    yield np.ones(1)
    (rise, run), (up, along) = np.diff(values), (steps[:, 1:] + steps[:, :-1]) / 2
    run = np.where(run == 0, along, run)
    slopes = np.array([rise / run, (up + np.abs(rise / run) * along) / np.abs(run)])
    slopes = slopes[:, _is_shared(slopes, slopes)]
    for _ in range(_MOST_SLOPES):
        if slopes.shape[1] >= _FEWEST_SHARING:
            surest, doubt = slopes[:, slopes[1].argmin()]
            yield np.array([surest])
            slopes = slopes[:, np.abs(slopes[0] - surest) > slopes[1] + doubt]


def _intercepts(slopes: Array, values: Array, steps: Array) -> Array:
    return np.array([values[0] - slopes @ values[1:], (steps[0] + np.abs(slopes) @ steps[1:]) / 2])


def _is_shared(asked: Array, shown: Array) -> Array:
    """Both hold figures, and how far rounding may have moved each."""

    def overlapping(reach: float) -> Array:
        lows, highs = np.sort(shown[0] - reach * shown[1]), np.sort(shown[0] + reach * shown[1])
        middle, half = asked[0], reach * asked[1]
        return np.asarray(np.searchsorted(lows, middle + half, "right") - np.searchsorted(highs, middle - half))

    are_many = (sharing := overlapping(1)) >= _FEWEST_SHARING
    return np.asarray(are_many & (2 * sharing > overlapping(_AROUND)) if are_many.any() else are_many)
