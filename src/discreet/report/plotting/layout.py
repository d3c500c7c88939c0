"""How large each panel is, in points, and how its text is wrapped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from discreet.model.wording import number
from discreet.report.blocks import Chart, Panel
from discreet.report.plotting.axis import LOGARITHMIC
from discreet.report.plotting.labels import LINE, fitted, height_of, width_of

WIDTHS = {1: 470, 2: 350, 3: 228}
"""A panel's width, by the number of panels in a row."""
GAP, GUTTER = 6, 18
WIDEST_FONT = 1.08
"""Names end at the axis, so room is left for a font this much wider than was estimated."""

_TALLEST = 720
"""A longer list of rows continues in another frame, so that each frame fits a printed page."""
_SMALL_PLOT = 108
"""The height of a plot among many, so that they line up."""
_MARGIN = 45
"""About what the ticks and the numbers beside a plot take of its width."""


@dataclass(frozen=True)
class Frame:
    """A panel, or some of its rows, ready to paint."""

    panel: Panel
    width: float
    plot_width: float
    """An estimate, for choosing ticks."""
    plot_height: float
    x_label: str
    y_label: str
    rows: Sequence[int] = ()
    names: Sequence[str] = ()
    numbered: bool = False
    """Each bar ends in its value."""

    @property
    def height(self) -> float:
        return self.plot_height + 2.5 * LINE + height_of(self.x_label) + height_of(self.y_label)


def panels_in_a_row(chart: Chart) -> int:
    return {1: 1, 2: 2, 4: 2}.get(len(chart.panels), 3)


def lay_out(chart: Chart) -> list[list[Frame]]:
    """The chart's frames, row by row."""
    count = panels_in_a_row(chart)
    frames = [frame for panel in chart.panels for frame in _frames(panel, WIDTHS[count])]
    return [frames[start : start + count] for start in range(0, len(frames), count)]


def row_height(row: Sequence[Frame]) -> float:
    return (LINE if any(frame.panel.title for frame in row) else 0) + max(frame.height for frame in row) + GUTTER


def _frames(panel: Panel, width: float) -> Iterator[Frame]:
    named = any(isinstance(position, str) for position in panel.positions)
    along = _axis_label(panel.position_label, "linear" if named else panel.position_scale)
    value = _axis_label(panel.value_label, panel.value_scale)
    if panel.style == "lines":
        length, height = width - _MARGIN, _SMALL_PLOT + 0.3 * (width - WIDTHS[3])
        yield Frame(panel, width, length, height, fitted(along, length, 3), fitted(value, width, 2))
        return
    names = [fitted(at if isinstance(at, str) else number(at), 0.42 * width, 3) for at in panel.positions]
    numbered = panel.style == "bars" and width > WIDTHS[3]
    length = width - WIDEST_FONT * max(map(width_of, names), default=0) - (_MARGIN if numbered else _MARGIN / 4)
    lane = LINE if numbered else 9 if panel.style == "points" else 5
    row = max([lane * len(panel.series), LINE, *map(height_of, names)]) + (8 if numbered else 4)
    labels = fitted(value, length, 3), fitted(along, width, 2)
    for rows in np.array_split(np.arange(len(names)), max(1, math.ceil(row * len(names) / _TALLEST))):
        height = max(row * len(rows), _SMALL_PLOT if width == WIDTHS[3] else 36 * min(len(rows) or 1, 3))
        yield Frame(panel, width, length, height, *labels, rows.tolist(), [names[at] for at in rows], numbered)


def _axis_label(text: str, scale: str) -> str:
    """A reader who is no statistician would take a log scale for an even one."""
    return f"{text} (log scale)" if text and scale in LOGARITHMIC and "log scale" not in text else text
