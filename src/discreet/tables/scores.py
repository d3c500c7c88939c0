"""Carry each class's risk to its rows, and from them to their households."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.tables.classes import CLASS, Classes, with_class
from discreet.tables.engines.base import Frame
from discreet.tables.options import alike
from discreet.tables.table import Table

_ROW, _PERSON, _HOUSEHOLD, _SAFE = "__row", "__person", "__household", "__log_safe"
_LOG_OF_ZERO = -750.0
"""Its exponential is zero. Engines disagree about infinity."""


def household_totals(
    table: Table, classes: Classes, risk: NDArray[np.float64], *, household: str, person: str | None
) -> tuple[int, float, float]:
    """The number of households, their risk summed over rows, and the highest."""
    rows = _with_log_safety(_scored(table, classes, {"risk": risk}, {_HOUSEHOLD: household, _PERSON: person}), person)
    homes = rows.group_by(_HOUSEHOLD).agg(nw.col(_SAFE).sum(), nw.len().alias("rows"))
    exposed = 1 - nw.col(_SAFE).exp()
    count, total, highest = table.reduce(
        homes.select(count=nw.len(), total=(exposed * nw.col("rows")).sum(), highest=exposed.max())
    ).row(0)
    return int(count), float(total), float(highest)


def row_scores(
    table: Table, classes: Classes, scores: Mapping[str, NDArray[Any]], *, household: str | None, person: str | None
) -> Table:
    """Each row's scores, which must include `risk`, in the order of the input; on a cluster, beside its columns."""
    shown = [] if table.engine.ordered else [name for name in table.columns if name not in table.read_errors]
    beside = {f"__own{index}": name for index, name in enumerate(shown)}
    numbered = table if beside else table.with_frame(table.engine.with_row_number(table.frame, _ROW))
    carried = {_HOUSEHOLD: household, _PERSON: person, **(beside or {_ROW: _ROW})}
    rows, columns = _scored(numbered, classes, scores, carried), list(scores)
    if household:
        rows = _with_log_safety(rows, person).with_columns(nw.col(_SAFE).sum().over(_HOUSEHOLD))
        rows = rows.with_columns(household_risk=1 - nw.col(_SAFE).exp())
        columns.insert(columns.index("risk") + 1, "household_risk")
    own = (nw.col(new).alias(f"{old} (input)" if alike(old, columns) else old) for new, old in beside.items())
    return table.with_frame(rows.select(*own, *columns) if beside else rows.sort(_ROW).select(columns))


def _scored(
    table: Table, classes: Classes, scores: Mapping[str, NDArray[Any]], carried: Mapping[str, str | None]
) -> Frame:
    """The user's columns are dropped, or `carried` under new names, so that none can clash with a score."""
    rows = with_class(table, classes).frame.select(CLASS, **{new: nw.col(old) for new, old in carried.items() if old})
    small = pl.DataFrame(dict(scores))
    log_safety = (-pl.col("risk")).log1p().clip(_LOG_OF_ZERO).alias(_SAFE)
    return table.engine.look_up(rows, small.with_columns(log_safety), CLASS)


def _with_log_safety(rows: Frame, person: str | None) -> Frame:
    """Summed over a household, the log of the chance that nobody is found. A person counts by their riskiest row."""
    if person is None:
        return rows
    member = [_HOUSEHOLD, _PERSON]
    return rows.with_columns((nw.col(_SAFE).min().over(member) / nw.len().over(member)).alias(_SAFE))
