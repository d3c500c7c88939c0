"""The audit's reading of a written table: which atoms each line adds up, going by its labels, and what it shows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from discreet.model.arrays import Flags, Floats
from discreet.model.errors import GuaranteeError
from discreet.model.recodings import SUPPRESSED
from discreet.spec.statistics import TableRequest
from discreet.tabulation.atoms import TOTAL, TableAtoms
from discreet.tabulation.options import STATISTIC, VALUE, Summand, statistics_of

_CLOSE = 1e-9


class WrittenCells(NamedTuple):
    sums: csr_array
    shown: Flags


def read_cells(
    rows: pl.DataFrame, request: TableRequest, atoms: TableAtoms, truth: Callable[[Summand], Floats]
) -> dict[Summand, WrittenCells]:
    """Raises unless each figure is the true one. A mean or a ratio is taken to show both of its parts."""
    rows = rows.cast(pl.String).sort(request.by) if request.by else rows.cast(pl.String)
    found: dict[Summand, WrittenCells] = {}
    for statistic in statistics_of(request):
        lines = rows.filter(pl.col(STATISTIC) == statistic.name) if STATISTIC in rows.columns else rows
        members, shown = _members(lines, request, atoms), (lines[VALUE] != SUPPRESSED).fill_null(True).to_numpy()
        totals, slack = [], []
        for part in filter(None, (statistic.top, statistic.bottom)):
            sums = csr_array(members * atoms.meeting(part.where))
            sums.eliminate_zeros()
            found[part] = WrittenCells(sums, shown | (found[part].shown if part in found else False))
            totals.append(sums @ truth(part))
            slack.append(_CLOSE * np.abs(truth(part)).sum())
        figure = lines[VALUE].cast(pl.Float64, strict=False).to_numpy() / statistic.per
        top, under, under_slack = totals[0], totals[1] if statistic.bottom else 1, sum(slack[1:])
        agrees = np.abs(figure * under - top) <= slack[0] + np.abs(figure) * under_slack
        if (shown & ~np.where(np.isnan(figure), np.abs(under) <= under_slack, agrees)).any():
            raise GuaranteeError("The table as written does not hold the true figures, so it was not kept.")
    return found


def _members(lines: pl.DataFrame, request: TableRequest, atoms: TableAtoms) -> csr_array:
    keys = [f"{place}" for place in range(len(request.by))]
    named = {key: pl.Series(atoms.labels[name])[atoms.codes[name]] for key, name in zip(keys, request.by, strict=True)}
    held = pl.DataFrame({**named, "atom": np.arange(atoms.count)})
    cells = pl.DataFrame({**dict(zip(keys, lines.select(request.by), strict=True)), "line": np.arange(len(lines))})
    kinds = cells.with_columns(kind=pl.concat_str(pl.lit(""), *(pl.col(key) == TOTAL for key in keys)))
    pairs = []
    for alike in kinds.partition_by("kind"):
        on = [key for key in keys if alike[key][0] != TOTAL]
        pairs.append((alike.join(held, on=on) if on else alike.join(held, how="cross")).select("line", "atom"))
    line, atom = pl.concat(pairs).to_numpy().T
    return csr_array((np.ones(len(line)), (line, atom)), shape=(len(lines), atoms.count))
