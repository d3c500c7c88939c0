"""What one frame shows, as axes and shapes in the data's own units. `svg` and `figure` only draw these."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from discreet.model.arrays import Floats
from discreet.model.wording import number, percent
from discreet.report.blocks import Panel
from discreet.report.plotting.axis import ChartAxis, placeable
from discreet.report.plotting.key import INK, Key, Look, Marker
from discreet.report.plotting.labels import LINE
from discreet.report.plotting.layout import Frame

_MOST_MARKERS = 10
_FEW_POSITIONS = 12
"""So few settings, such as the values of k that were tried, are their own best ticks."""


class Stroke(NamedTuple):
    """A line that breaks at each NaN, with a marker at each point if it has one."""

    x: Floats
    y: Floats
    colour: str
    width: float
    dashes: Sequence[float] = ()
    marker: Marker | None = None
    name: str = ""


class Areas(NamedTuple):
    polygons: Sequence[Floats]
    colour: str
    opacity: float = 1
    name: str = ""


class Annotation(NamedTuple):
    """Text just to the right of a point."""

    x: float
    y: float
    text: str


Shape = Stroke | Areas | Annotation


class Plot(NamedTuple):
    x: ChartAxis
    y: ChartAxis
    x_ruled: bool
    y_ruled: bool
    shapes: Sequence[Shape]


def plot_of(frame: Frame, key: Key) -> Plot:
    panel = frame.panel
    sideways = panel.style != "lines"
    values = [value for series in panel.series for value in (*series.values, *series.low, *series.high)]
    values += [mark.at for mark in panel.marks if mark.axis == "value"]
    grounded = panel.style == "bars" or (panel.style, panel.value_scale) == ("lines", "percent")
    if sideways:
        places = np.array(frame.rows, dtype=float)
        x = _axis(panel.value_scale, values, frame.plot_width, across=True, grounded=grounded)
        y = ChartAxis(
            "linear", max(frame.rows, default=0) + 0.5, min(frame.rows, default=0) - 0.5, frame.rows, frame.names
        )
    else:
        places = placeable(panel.position_scale, panel.positions)
        marks = [mark.at for mark in panel.marks if mark.axis == "position"]
        x = _axis(panel.position_scale, [*places, *marks], frame.plot_width, across=True, settings=np.unique(places))
        y = _axis(panel.value_scale, values, frame.plot_height, across=False, grounded=grounded)
    shapes: list[Shape] = []
    for index, series in enumerate(panel.series):
        shapes += _series(frame, x if sideways else y, places, key.series[series.name], index)
    for mark in panel.marks:
        is_upright = sideways == (mark.axis == "value")
        at, other = placeable((x if is_upright else y).scale, [mark.at] * 2), y if is_upright else x
        ends = np.array([other.start, other.end])
        across, up = (at, ends) if is_upright else (ends, at)
        shapes.append(Stroke(across, up, INK, 1, key.marks[mark.label], name=mark.label))
    return Plot(x, y, sideways and not frame.numbered, panel.style != "bars", shapes)


def unbroken(x: Floats, y: Floats) -> list[Floats]:
    """Each run of points between NaNs."""
    points = np.column_stack([x, y])
    runs = np.split(points, np.flatnonzero(np.isnan(points).any(axis=1)))
    return [kept for run in runs if len(kept := run[~np.isnan(run).any(axis=1)])]


def _axis(
    scale: str, values: list[Any], length: float, *, across: bool, grounded: bool = False, settings: Any = ()
) -> ChartAxis:
    numbers = placeable(scale, values)
    numbers = np.array(numbers[~np.isnan(numbers)].tolist() or [1.0])
    preferred = list(map(float, settings)) if len(settings) <= _FEW_POSITIONS else []
    axis = ChartAxis.around(scale, numbers, grounded=grounded)
    return axis.ticked(length, across=across, whole=bool((numbers % 1 == 0).all()), preferred=preferred)


def _series(frame: Frame, axis: ChartAxis, places: Floats, look: Look, index: int) -> Iterator[Shape]:
    """`axis` is that of the values."""
    panel, series, style = frame.panel, frame.panel.series[index], frame.panel.style
    rows = slice(None) if style == "lines" else slice(min(frame.rows, default=0), max(frame.rows, default=0) + 1)
    values, ground = placeable(panel.value_scale, series.values[rows]), max(axis.start, 0)
    low, high = (np.clip(np.array(ends[rows], dtype=float), axis.start, axis.end) for ends in (series.low, series.high))
    ranged = len(low) == len(high) == len(values)
    if style == "lines":
        marker = look.marker if np.isfinite(values).sum() <= _MOST_MARKERS else None
        # Two curves often agree, and the first must still show under the second.
        dashes = (2.5, 1.8) if index == 1 and not marker else ()
        if ranged:
            edges = (unbroken(np.where(np.isnan(low + high), np.nan, places), edge) for edge in (low, high))
            yield Areas([np.concatenate([a, b[::-1]]) for a, b in zip(*edges, strict=True)], look.colour, 0.18)
        yield Stroke(places, values, look.colour, 1.8, dashes, marker, series.name)
        return
    # The series of one row stand side by side, each at most a line of text thick.
    count = len(panel.series)
    room = min(0.6 if style == "points" else 0.76, LINE * count * len(frame.rows) / frame.plot_height)
    start, middle, end = (places + room * ((index + part) / count - 0.5) for part in (0, 0.5, 1))
    if style == "bars":
        foot = np.full(len(values), ground)
        corners = np.array([(foot, start), (values, start), (values, end), (foot, end)]).transpose(2, 0, 1)
        yield Areas(list(corners[np.isfinite(values)]), look.colour, name=series.name)
    else:
        yield Stroke(values, middle, look.colour, 0, marker=look.marker, name=series.name)
    if ranged:
        whiskers = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
        yield Stroke(whiskers, middle.repeat(3), look.colour if style == "points" else INK, 1.2)
    if frame.numbered:
        tips = np.fmax(np.fmax(values, high if ranged else values), ground)
        for along, tip, value in zip(middle, tips, series.values[rows], strict=True):
            yield Annotation(tip, along, _worded(panel, value))


def _worded(panel: Panel, value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.2g}"
    return percent(value) if panel.value_scale == "percent" else number(value)
