"""A chart as inline SVG, with a drawing for each panel so that a page can reflow them.

matplotlib would take longer over a record's charts than most techniques take over the data.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from discreet.model.arrays import Floats
from discreet.model.wording import printable
from discreet.report.blocks import Chart
from discreet.report.plotting.geometry import Annotation, Areas, Plot, Stroke, plot_of, unbroken
from discreet.report.plotting.key import INK, MARKER_SIZE, Key, Marker
from discreet.report.plotting.labels import FONT, LINE, height_of, width_of
from discreet.report.plotting.layout import GAP, WIDEST_FONT, Frame, lay_out, panels_in_a_row, row_height

_MOST_KEPT_TOGETHER = 600
"""A taller chart may break across printed pages, between two rows of panels."""
_TICK = 3
_RULE = "var(--rule)"


class Drawing(NamedTuple):
    title: str
    svg: str


class InlineChart(NamedTuple):
    drawings: list[Drawing]
    in_a_row: int
    key: Key
    fits_a_page: bool


class PlotArea(NamedTuple):
    """Where a plot lies in its drawing, in points from the top left."""

    plot: Plot
    left: float
    right: float
    top: float
    bottom: float

    @classmethod
    def of(cls, frame: Frame, plot: Plot) -> "PlotArea":
        """From estimates of the labels' widths, since the reader's browser chooses the font."""
        overhang = max(map(width_of, plot.x.labels), default=0) / 2
        notes = (shape.text for shape in plot.shapes if isinstance(shape, Annotation))
        left = WIDEST_FONT * max([overhang, *map(width_of, plot.y.labels)]) + GAP
        right = frame.width - max([overhang, *map(width_of, notes)]) - 2
        bottom = frame.height - 2 * GAP - LINE - height_of(frame.x_label)
        return cls(plot, left, right, bottom - frame.plot_height, bottom)

    def across(self, x: Floats) -> Floats:
        return self.left + self.plot.x.share(x) * (self.right - self.left)

    def down(self, y: Floats) -> Floats:
        return self.bottom - self.plot.y.share(y) * (self.bottom - self.top)

    def placed(self, points: Floats) -> Floats:
        return np.column_stack([self.across(points[:, 0]), self.down(points[:, 1])])


def inline(chart: Chart) -> InlineChart:
    key, rows = Key.of(chart), lay_out(chart)
    drawings = [Drawing(frame.panel.title, _drawing(chart, frame, key)) for frame in chain.from_iterable(rows)]
    return InlineChart(drawings, panels_in_a_row(chart), key, sum(map(row_height, rows)) <= _MOST_KEPT_TOGETHER)


def _drawing(chart: Chart, frame: Frame, key: Key) -> Markup:
    area = PlotArea.of(frame, plot_of(frame, key))
    description = printable(": ".join(filter(None, (chart.title, frame.panel.title))))
    template = Markup(
        '<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}" font-size="{}" fill="currentColor">{}</svg>'
    )
    return template.format(
        frame.width, frame.height, description, FONT, Markup().join([*_axes(frame, area), *_shapes(area)])
    )


def _axes(frame: Frame, area: PlotArea) -> Iterator[Markup]:
    plot, left, right, top, bottom = area
    xs, ys = area.across(np.array(plot.x.ticks, float)), area.down(np.array(plot.y.ticks, float))
    rules = [[(x, top), (x, bottom)] for x in xs if plot.x_ruled] + [
        [(left, y), (right, y)] for y in ys if plot.y_ruled
    ]
    yield _lines(list(np.array(rules)), _RULE, 0.8)
    yield _lines(
        list(np.array([[(left, bottom), (right, bottom)], *([(x, bottom), (x, bottom + _TICK)] for x in xs)])), INK, 0.6
    )
    for x, label in zip(xs, plot.x.labels, strict=True):
        yield _text(label, x, bottom + GAP, "middle")
    for y, label in zip(ys, plot.y.labels, strict=True):
        yield _text(label, left - 4, y - height_of(label) / 2, "end")
    yield _text(frame.x_label, (left + right) / 2, bottom + GAP + LINE + 2, "middle")
    yield _text(frame.y_label, 0, 0, "start")


def _shapes(area: PlotArea) -> Iterator[Markup]:
    for shape in area.plot.shapes:
        match shape:
            case Areas():
                yield _polygons([area.placed(each) for each in shape.polygons], shape.colour, shape.opacity)
            case Stroke():
                runs = [area.placed(run) for run in unbroken(shape.x, shape.y)]
                if shape.width:
                    yield _lines(runs, shape.colour, shape.width, *shape.dashes)
                if shape.marker:
                    yield _polygons([point + _outline(shape.marker) for point in chain(*runs)], shape.colour)
            case Annotation():
                [(x, y)] = area.placed(np.array([shape[:2]]))
                yield _text(shape.text, x + 4, y - LINE / 2, "start", FONT - 1)


def _outline(marker: Marker) -> Floats:
    angles = np.radians(marker.turn) + np.linspace(0, 2 * np.pi, marker.corners, endpoint=False)
    return np.asarray(-0.6 * MARKER_SIZE * np.column_stack([np.sin(angles), np.cos(angles)]))


def _lines(runs: list[Floats], colour: str, width: float, *dashes: float) -> Markup:
    pattern = " ".join(f"{width * dash:g}" for dash in dashes) or "none"
    template = Markup('<path d="{}" fill="none" style="stroke:{}" stroke-width="{}" stroke-dasharray="{}"/>')
    return template.format("".join(map(_path, runs)), "currentColor" if colour == INK else colour, width, pattern)


def _polygons(polygons: list[Floats], colour: str, opacity: float = 1) -> Markup:
    closed = "".join(f"{_path(polygon)}z" for polygon in polygons)
    return Markup('<path d="{}" fill="{}" fill-opacity="{}"/>').format(closed, colour, opacity)


def _path(points: Floats) -> str:
    return "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in points.tolist())


def _text(text: str, x: float, top: float, anchor: str, size: int = FONT) -> Markup:
    template = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="{}">{}</text>')
    baselines = ((top + LINE * (row + 0.5) + 0.35 * size, line) for row, line in enumerate(text.splitlines()))
    return Markup().join(template.format(x, y, anchor, size, line) for y, line in baselines)
