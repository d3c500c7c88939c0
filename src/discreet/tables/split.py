"""Set a holdout aside, with nobody on both sides."""

import math

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.errors import InputError
from discreet.model.seeds import derived_seed
from discreet.tables.table import Table

_ROW, _DRAW = "__row", "__draw"


def split_table(
    table: Table, holdout: float, person: str | None, people: int, seed: int, columns: list[str]
) -> tuple[Table, Table]:
    """These columns of the training rows and of the holdout, which stay on the table's engine."""
    rows = table.frame if person else table.engine.with_row_number(table.frame, _ROW)
    # Not the seed itself, or a sample that is later drawn with the same seed would miss one side.
    drawn = table.engine.with_uniform(rows, person or _ROW, derived_seed(seed, "split"), _DRAW)
    held = nw.col(_DRAW) <= _nth_draw(table.with_frame(drawn), _held_out(holdout, people), people, person or _ROW)
    train, rest = (table.with_frame(drawn.filter(side).select(columns)) for side in (~held, held))
    return train, rest


def _held_out(holdout: float, people: int) -> int:
    if not (0 < holdout < 1 and 0 < round(holdout * people) < people):
        raise InputError(f"A holdout share of {holdout} of {people:,} people leaves one side empty.")
    return round(holdout * people)


def _nth_draw(drawn: Table, nth: int, people: int, unit: str) -> float:
    """Only the draws near it are fetched. That it lies further off is a chance in 10^13 (Hoeffding's bound)."""
    low, high = ((nth + side * 4 * math.sqrt(people)) / people for side in (-1, 1))
    draws = drawn.frame.select(unit, _DRAW).unique().filter(nw.col(_DRAW) <= high)
    near = drawn.reduce(draws.select(nw.col(_DRAW).clip(low)).group_by(_DRAW).agg(nw.len())).sort(_DRAW)
    return float(near.filter(pl.col("len").cum_sum() >= nth)[_DRAW][0])
