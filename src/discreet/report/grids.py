"""Grids cut to fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from discreet.report.blocks import Grid


def split_grid(grid: Grid, widths: Sequence[float], room: float) -> Iterator[Grid]:
    """A grid too wide for `room` continues below itself, repeating its first column, so that no number is cut."""
    taken = [0]
    for index in range(1, len(widths)):
        if len(taken) > 1 and sum(widths[column] for column in (*taken, index)) > room:
            yield _selected(grid, taken)
            grid, taken = replace(grid, title=""), [0]
        taken.append(index)
    yield _selected(grid, taken)


def _selected(grid: Grid, columns: Sequence[int]) -> Grid:
    header, *rows = ([row[index] for index in columns] for row in (grid.header, *grid.rows))
    return Grid(header, rows, grid.title, sum(index < grid.text_columns for index in columns))
