"""What protection changed, measured on the training rows. It holds counts and ratios, and no person's value."""

from dataclasses import dataclass

import numpy as np

from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.synthesis.columns.categories import Categories
from discreet.synthesis.columns.numbers import Numbers
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.variable import Encoded, Variable
from discreet.synthesis.people import People

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Pooling:
    column: str
    categories: int
    """How many too few people hold."""
    rows: int
    is_pooled: bool
    """Else even together they are too few, and are left out."""


@dataclass(frozen=True)
class TailCost:
    column: str
    smoothed_share: float
    """Of the values, those drawn from a smooth distribution."""
    rows_beyond_limits: int
    tail_change: float
    """The change in how far the highest 1% of values, or the highest 20, lie above the median."""
    mean_change: float
    """In standard deviations."""
    modelled_from: float | None
    """The round amount from which the upper tail is a fitted Pareto distribution, if it is one."""


def pooling(raw: RawColumn, column: Variable, people: People) -> Pooling | None:
    is_rare = np.append(raw.holders < people.threshold(raw.holders), False)
    encoding = column.encoding
    if not is_rare.any() or (isinstance(encoding, Numbers) and encoding.size):
        return None
    is_pooled = isinstance(encoding, Categories) and encoding.pooled is not None
    return Pooling(raw.name, int(is_rare.sum()), int(is_rare[raw.codes].sum()), is_pooled)


def tail_cost(column: Variable, rows: Encoded) -> TailCost | None:
    """Compares the real values with what their own cells give back, which leaves out the luck of any one draw."""
    encoding = column.encoding
    if not isinstance(encoding, Numbers) or not encoding.size:
        return None
    beyond = int(np.count_nonzero((rows.values < encoding.limits[0]) | (rows.values > encoding.limits[1])))
    if not beyond and not encoding.is_span.any():
        return None
    real = np.sort(rows.values[rows.cells < encoding.size])
    cells = np.repeat(np.arange(encoding.size), np.bincount(rows.cells, minlength=encoding.size)[: encoding.size])
    kept = np.sort(encoding.decode(cells, np.arange(len(cells), dtype=np.float64) * _GOLDEN % 1))
    top, median = max(len(real) // 100, FEWEST_PEOPLE_TO_NAME), real[len(real) // 2]
    reach = real[-top:].mean() - median
    return TailCost(
        column=column.name,
        smoothed_share=round(float(encoding.is_span[cells].mean()), 4),
        rows_beyond_limits=beyond,
        tail_change=round(float((kept[-top:].mean() - real[-top:].mean()) / reach), 3) if reach > 0 else 0.0,
        mean_change=round(float((kept.mean() - real.mean()) / (real.std() or 1)), 3),
        modelled_from=None if encoding.tail_start is None else float(f"{encoding.tail_start:.2g}"),
    )
