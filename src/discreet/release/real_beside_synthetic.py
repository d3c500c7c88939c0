"""A chart of each real column beside a trial of the synthetic one. Nothing is spent or written."""

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.summaries import ColumnSummary, summarise
from discreet.model.arrays import Floats
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.wording import percent
from discreet.release.tradeoff import technique_under
from discreet.report.blocks import Chart, Panel, Series
from discreet.tables.people import person_codes
from discreet.techniques.core.context import ReleaseContext

_COMPARED_ROWS = 50_000
_MOST_PANELS, _MOST_BARS = 24, 8
_SPIKE = 0.5
"""A bin with this share of the rows, such as the zeros of a cost, is stated apart, or it would flatten the curve."""


def comparison_chart(context: ReleaseContext, name: str) -> Chart:
    announce(f"{name}: making trial rows")
    with context.register.read_only():
        technique = technique_under(context, name, {})
        technique.check()
        specimen = technique.specimen(min(_COMPARED_ROWS, technique.context.dataset.people))
    dataset, asked = technique.context.dataset, technique.request.attributes
    drawn = (_panel(dataset, column, specimen[column]) for column in asked if column in specimen)
    if not (panels := [panel for panel in drawn if panel.positions]):
        raise InputError("No column has a value that enough people hold, so there is nothing to compare.")
    more = f" The first {_MOST_PANELS} columns are shown." * (len(panels) > _MOST_PANELS)
    reading = f"The share of rows at each value: the closer the two, the better. Rare values are not shown.{more}"
    return Chart("", reading, panels[:_MOST_PANELS])


def _panel(dataset: Dataset, column: str, invented: pl.Series) -> Panel:
    if dataset.linked:
        dataset = dataset.at(dataset.linked.table_of(column))
    rows, unit = dataset.select([column]).sample(_COMPARED_ROWS), dataset.unit
    summary = summarise(rows[column], person_codes(rows, unit.person) if dataset.repeated_person else None, _MOST_BARS)
    shown = np.flatnonzero(summary.people)
    weights = rows[unit.weight].cast(pl.Float64).to_numpy() if unit.weight else np.ones(len(rows))
    is_curve = bool(summary.edges) and len(shown) > _MOST_BARS
    real, made = _shares(summary, rows[column], weights), _shares(summary, invented, None)
    spike, apart = int(real[: len(summary.labels)].argmax()) if is_curve else 0, ""
    if is_curve and real[spike] > _SPIKE:
        shares = f"{percent(real[spike], 2)} real, {percent(made[spike], 2)} synthetic"
        apart = f"Not drawn: {summary.labels[spike]} ({shares})"
        shown = shown[shown != spike]
    shown = shown if is_curve else shown[:_MOST_BARS]
    series = [Series("Real", real[shown].tolist()), Series("Synthetic", made[shown].tolist())]
    if not is_curve:
        return Panel("bars", [summary.labels[each] for each in shown], series, title=column, value_scale="percent")
    tops = np.append(summary.edges, 2 * summary.edges[-1] - summary.edges[-2])
    return Panel("lines", tops[shown].tolist(), series, title=column, position_label=apart, value_scale="percent")


def _shares(summary: ColumnSummary, values: pl.Series, weights: Floats | None) -> Floats:
    counts = np.bincount(summary.places(values), weights, len(summary.labels) + 1).astype(np.float64)
    return counts / (counts.sum() or 1)
