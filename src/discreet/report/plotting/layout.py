"""Where everything in a panel goes, in points. A fixed layout costs a fraction of what a layout engine does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from discreet.model.arrays import Floats
from discreet.model.wording import number, percent
from discreet.report.blocks import Chart, Panel, Series
from discreet.report.plotting.labels import LINE, fitted, height_of, width_of
from discreet.report.plotting.scales import TRANSFORMS, Scale, labelled, placeable, scale_for

WIDTHS = {1: 470, 2: 350, 3: 228}
"""A panel's width, by the number of panels in a row."""

_TALLEST = 720
"""A longer list of rows continues in another frame, so that each frame fits a printed page."""
_FEW_POSITIONS = 12
_FEWEST_TICKS = 4
_SMALL_PLOT = 108
"""The height of a plot among many, so that they line up."""
_GAP = 6


@dataclass(frozen=True)
class Frame:
    """A panel, ready to paint. The plot is `width` by `height`, less the margins."""

    panel: Panel
    places: Floats
    positions: Scale
    values: Scale
    width: float
    height: float
    left: float
    right: float
    top: float
    bottom: float
    x_label: str
    y_label: str
    numbered: bool = False
    """Each bar ends in its value."""

    @property
    def sideways(self) -> bool:
        return self.panel.style != "lines"


def panels_in_a_row(chart: Chart) -> int:
    if len(chart.panels) == 1:
        return 1
    return 2 if len(chart.panels) in (2, 4) else 3


def lay_out(chart: Chart) -> list[Frame]:
    width = WIDTHS[panels_in_a_row(chart)]
    frames: list[Frame] = []
    for panel in map(_owning_up_to_logs, chart.panels):
        frames += [_upright(panel, width)] if panel.style == "lines" else _sideways(panel, width)
    return frames


def worded(panel: Panel, value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.2g}"
    return percent(value) if panel.value_scale == "percent" else number(value)


def _owning_up_to_logs(panel: Panel) -> Panel:
    """A reader who is no statistician would take a log scale for an even one."""

    def label(text: str, scale: str) -> str:
        return f"{text} (log scale)" if text and scale in TRANSFORMS and "log scale" not in text else text

    along = panel.position_label if _named(panel) else label(panel.position_label, panel.position_scale)
    return replace(panel, position_label=along, value_label=label(panel.value_label, panel.value_scale))


def _named(panel: Panel) -> bool:
    return any(isinstance(position, str) for position in panel.positions)


def _value_scale(panel: Panel, ticks: int) -> Scale:
    values = [value for series in panel.series for value in (*series.values, *series.low, *series.high)]
    values += [mark.at for mark in panel.marks if mark.axis == "value"]
    grounded = panel.style == "bars" or (panel.style, panel.value_scale) == ("lines", "percent")
    return scale_for(panel.value_scale, values, ticks=max(ticks, _FEWEST_TICKS), grounded=grounded)


def _sideways(panel: Panel, width: float) -> Iterator[Frame]:
    names = [fitted(at if isinstance(at, str) else number(at), 0.42 * width, 3) for at in panel.positions]
    numbered = panel.style == "bars" and width > WIDTHS[3]
    endings = [worded(panel, value) for series in panel.series for value in series.values] if numbered else []
    values = _value_scale(panel, ticks=round(width / 95))
    overhang = max((width_of(label) / 2 for _, label in values.ticks), default=0)
    left = max([overhang, *map(width_of, names)]) + _GAP
    right = max([overhang, *map(width_of, endings)]) + 2
    values = values.uncrowded(width - left - right)
    x_label, y_label = fitted(panel.value_label, width - left - right, 3), fitted(panel.position_label, width, 2)
    top, bottom = _GAP + height_of(y_label), 2 * _GAP + LINE + height_of(x_label)
    lane = LINE if numbered else 9 if panel.style == "points" else 5
    row = max([lane * len(panel.series), LINE, *map(height_of, names)]) + (8 if numbered else 4)

    for rows in np.array_split(np.arange(len(names)), max(1, math.ceil(row * len(names) / _TALLEST))):
        count, start = max(len(rows), 1), rows[0] if len(rows) else 0
        positions = Scale("linear", start + count - 0.5, start - 0.5, [(index, names[index]) for index in rows])
        part = replace(panel, series=[_sliced(series, slice(start, start + count)) for series in panel.series])
        margins = (left, right, top, bottom)
        height = top + max(row * count, _SMALL_PLOT if width == WIDTHS[3] else 36 * min(count, 3)) + bottom
        yield Frame(part, rows.astype(float), positions, values, width, height, *margins, x_label, y_label, numbered)


def _sliced(series: Series, rows: slice) -> Series:
    return Series(series.name, series.values[rows], series.low[rows], series.high[rows])


def _upright(panel: Panel, width: float) -> Frame:
    plot_height = _SMALL_PLOT + 0.3 * (width - WIDTHS[3])
    values = _value_scale(panel, ticks=round(plot_height / 36))
    left = max((width_of(label) for _, label in values.ticks), default=LINE) + _GAP
    right = 18
    length = width - left - right
    places, positions = _positions(panel, length)
    positions = positions.uncrowded(length)
    inside = [
        (at, label)
        for at, label in positions.ticks
        if width_of(label) / 2 <= left + length * positions.share(at) <= width - width_of(label) / 2
    ]
    x_label, y_label = fitted(panel.position_label, length, 3), fitted(panel.value_label, width, 2)
    top = 2 * _GAP + height_of(y_label) if y_label else _GAP
    bottom = 2 * _GAP + max((height_of(label) for _, label in inside), default=0) + height_of(x_label)
    margins = (left, right, top, bottom)
    height = top + plot_height + bottom
    return Frame(panel, places, replace(positions, ticks=inside), values, width, height, *margins, x_label, y_label)


def _positions(panel: Panel, length: float) -> tuple[Floats, Scale]:
    kind = panel.position_scale
    places = placeable(kind, panel.positions)
    marks = [mark.at for mark in panel.marks if mark.axis == "position"]
    scale = scale_for(kind, [*places, *marks], ticks=max(round(length / 60), _FEWEST_TICKS))
    # A few settings, such as the values of k that were tried, are their own best ticks.
    own = replace(scale, ticks=labelled(kind, np.unique(places[~np.isnan(places)]).tolist()))
    return places, own if 0 < len(own.ticks) <= _FEW_POSITIONS and own.uncrowded(length) == own else scale
