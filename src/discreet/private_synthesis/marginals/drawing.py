"""Rows that match the fitted tables, drawn a column at a time. Nothing here sees a real row.

A column's chances, given the columns before it, are raked to the tables that it shares with them. The draws then
balance each other, so that the rows add almost no sampling error to what the noise has added. That is safe only
because the totals that they keep to are noised already.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from discreet.model.arrays import Floats, Integers
from discreet.model.kernels import kernel
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.marginals.estimates import Clique, FittedMarginals

Singles = NDArray[np.float32]

_ROUNDS, _CLOSE_ENOUGH = 20, 5e-4
_PULL = (1.0, 0.5, 0.1)
"""How hard a surplus of one row counts against a value: among all rows, beside one column, and beside two."""
_WORK_A_VALUE, _WORK_A_ROW = 1500, 20_000
"""The counts that are read to balance one value, and a whole row. The rest are left to chance."""
_MOST_COUNTS = 100_000


def draw_cells(fitted: FittedMarginals, count: int, random: np.random.Generator, *, evenly: bool = True) -> Codes:
    sizes = np.array([len(margin) for margin in fitted.margins], np.int64)
    codes, done = np.zeros((len(sizes), count), np.int16), list[int]()
    for column in _visit_order(fitted):
        within = [clique for clique in fitted.tables if column in clique and set(clique) <= {*done, column}]
        widest = [clique for clique in within if not any(set(clique) < set(other) for other in within)]
        parents = [tuple(place for place in clique if place != column) for clique in widest]
        pattern, chances = _chances(fitted, codes, sizes, column, widest)
        others = [*((place,) for place in reversed(done)), *combinations(reversed(done), 2)] if evenly else []
        codes[column] = draw_balanced(chances, pattern, codes, sizes, [*parents, *others], random)
        done.append(column)
    return codes


def draw_ranks(codes: Codes, column: int, random: np.random.Generator) -> Floats:
    """From 0 to 1, for where a row lies within its cell. Each quarter of a cell gets the same mix of other columns."""
    count, sizes = codes.shape[1], codes.max(axis=1).astype(np.int64) + 1
    beside = [(column, other) for other in reversed(range(len(codes))) if other != column]
    quarters = draw_balanced(np.full((1, 4), 0.25), np.zeros(count, np.int64), codes, sizes, beside, random)
    return (quarters + random.random(count)) / 4


def draw_balanced(
    chances: Floats,
    pattern: Integers,
    codes: Codes,
    sizes: Integers,
    beside: Sequence[Clique],
    random: np.random.Generator,
) -> Integers:
    """A value for each row, from the `chances` of its pattern, in even numbers within the cells of `beside`."""
    size = chances.shape[1]
    fitting = (clique for clique in dict.fromkeys(beside) if size * np.prod(sizes[list(clique)]) <= _MOST_COUNTS)
    cliques = [(), *fitting][: max(4, min(_WORK_A_VALUE, _WORK_A_ROW // max(len(sizes), 1)) // (size + 8))]
    # The first and second column of each clique, their multipliers, and where its counts start.
    layout, start = np.zeros((len(cliques), 5), np.int64), 0
    for line, clique in zip(layout, cliques, strict=True):
        line[: len(clique)], line[2 : 2 + len(clique)] = clique, [1, *sizes[list(clique)]][: len(clique)]
        line[4], start = start, start + int(np.prod(sizes[list(clique)]))
    pulls = np.array([_PULL[len(clique)] for clique in cliques], np.float32)
    rows = codes if len(codes) else np.zeros((1, len(pattern)), np.int16)
    surplus = np.zeros((start, size), np.float32)
    return _draw(chances.astype(np.float32), pattern, rows, layout, pulls, surplus, random.random(len(pattern)))


def _visit_order(fitted: FittedMarginals) -> list[int]:
    """By maximum cardinality search, under which the earlier columns of a table are tied to each other if possible."""
    ties = np.zeros((len(fitted.margins),) * 2)
    for clique, table in fitted.tables.items():
        if len(clique) == 2:
            strength = np.abs(table - np.outer(table.sum(1), table.sum(0)) / fitted.total).sum() / fitted.total
            ties[clique] = ties[clique[::-1]] = 0.2 + strength
    order: list[int] = []
    for _ in ties:
        scores = ties[order].sum(axis=0) + 1e-3 * ties.sum(axis=0)
        scores[order] = -1
        order.append(int(scores.argmax()))
    return order


def _chances(
    fitted: FittedMarginals, codes: Codes, sizes: Integers, column: int, cliques: list[Clique]
) -> tuple[Integers, Floats]:
    """Each row's pattern of earlier cells, and each pattern's chances for this column."""
    pattern, patterns = np.zeros(codes.shape[1], np.int64), 1
    for place in sorted({place for clique in cliques for place in clique} - {column}):
        pattern = pattern * sizes[place] + codes[place]
        is_held = np.zeros(patterns * sizes[place], bool)
        is_held[pattern] = True
        pattern, patterns = (np.cumsum(is_held) - 1)[pattern], int(is_held.sum())
    example, rows = np.zeros(patterns, np.int64), np.bincount(pattern).astype(np.float64)
    example[pattern] = np.arange(len(pattern))
    margin = fitted.margins[column] / fitted.total
    groups, wanted, start = [], [], 0
    for clique in [*cliques, (column,)]:
        parents = [place for place in clique if place != column]
        table = np.moveaxis(fitted.tables[clique], clique.index(column), -1) if parents else margin
        table = table.reshape(-1, len(margin)) + 1e-9 * margin
        group = np.ravel_multi_index(tuple(codes[parents][:, example]), sizes[parents]) if parents else example * 0
        wanted.append(table / table.sum(axis=1, keepdims=True) * np.bincount(group, rows, len(table))[:, None])
        groups.append(group + start)
        start += len(table)
    chances = np.tile(margin, (patterns, 1))
    _rake(chances, rows, np.array(groups), np.concatenate(wanted))
    return pattern, chances


@kernel
def _rake(chances: Floats, rows: Floats, groups: Integers, wanted: Floats) -> None:
    """Iterative proportional fitting: within each group of patterns, the expected rows become the `wanted` ones."""
    size, fitted, before = chances.shape[1], np.zeros_like(wanted), np.inf
    for _ in range(_ROUNDS):
        fitted[:] = 0.0
        gap = 0.0
        for group in groups:
            for pattern in range(len(rows)):
                for value in range(size):
                    fitted[group[pattern], value] += rows[pattern] * chances[pattern, value]
            for line in range(group.min(), group.max() + 1):
                for value in range(size):
                    gap += abs(wanted[line, value] - fitted[line, value])
                    fitted[line, value] = (wanted[line, value] + 1e-30) / (fitted[line, value] + 1e-30)
            for pattern in range(len(rows)):
                total = 0.0
                for value in range(size):
                    chances[pattern, value] *= fitted[group[pattern], value]
                    total += chances[pattern, value]
                for value in range(size):
                    chances[pattern, value] *= 1 / total
        if before - gap < _CLOSE_ENOUGH * rows.sum():
            break
        before = gap


@kernel
def _draw(
    chances: Singles,
    pattern: Integers,
    codes: Codes,
    layout: Integers,
    pulls: Singles,
    surplus: Singles,
    uniforms: Floats,
) -> Integers:
    """`surplus` is, for each cell and value, the rows drawn so far less those expected."""
    size, drawn = chances.shape[1], np.empty(len(pattern), np.int64)
    lines, against, running = np.empty(len(layout), np.int64), np.empty(size, np.float32), np.empty(size)
    for row in range(len(pattern)):
        own = chances[pattern[row]]
        against[:] = 0
        for each in range(len(layout)):
            first, second, times_first, times_second, start = layout[each]
            lines[each] = line = start + codes[first, row] * times_first + codes[second, row] * times_second
            for value in range(size):
                against[value] += pulls[each] * surplus[line, value]
        total = 0.0
        for value in range(size):
            if own[value] > 1e-6:
                total += own[value] * np.exp(-min(max(against[value], -8.0), 8.0))
            running[value] = total
        chosen = 0
        while chosen < size - 1 and running[chosen] <= total * uniforms[row]:
            chosen += 1
        drawn[row] = chosen
        for line in lines:
            for value in range(size):
                surplus[line, value] -= own[value]
            surplus[line, chosen] += 1
    return drawn
