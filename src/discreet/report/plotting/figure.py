"""Charts as one matplotlib figure."""

import io
from collections.abc import Sequence
from typing import Any

from matplotlib import rc_context, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from discreet.report.blocks import Chart
from discreet.report.plotting.axis import LOGARITHMIC
from discreet.report.plotting.geometry import Annotation, Areas, Shape, Stroke, plot_of
from discreet.report.plotting.key import FAINT, INK, MARKER_SIZE, Key, Marker
from discreet.report.plotting.labels import FONT, LINE, fitted, height_of
from discreet.report.plotting.layout import GAP, GUTTER, WIDTHS, Frame, lay_out, panels_in_a_row, row_height

_POINTS_PER_INCH = 72
_LEGEND_COLUMNS = 2
_DRAWING = ("axes", "figure", "font", "grid", "legend", "lines", "pat", "savefig", "svg", "text", "xtick", "ytick")

# Starting from matplotlib's defaults, so that a user's own style cannot spoil the layout.
_STYLE: Any = {
    **{name: value for name, value in rcParamsDefault.items() if name.startswith(_DRAWING)},
    **dict.fromkeys(["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "axes.spines.left", "ytick.left"], False),
    "font.size": FONT,
    "figure.titlesize": FONT,
    "text.parse_math": False,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.titley": 1,  # or matplotlib measures every tick in search of a place for an empty title
    "grid.color": FAINT,
    "xtick.major.size": 3,
    "ytick.major.size": 0,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.06,
}


class _NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=96)
        return image.getvalue()


def draw(charts: Sequence[Chart]) -> Figure:
    """The charts one below another, with axes for each panel."""
    width = max((count * (WIDTHS[count] + GUTTER) for count in map(panels_in_a_row, charts)), default=0) + GUTTER
    strips: list[tuple[Chart, Sequence[Frame]]] = [(chart, row) for chart in charts for row in ([], *lay_out(chart))]
    heights = [row_height(row) if row else _heading_height(chart, width) for chart, row in strips]
    with rc_context(_STYLE):
        figure = _NotebookFigure(_inches(width, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(strips), height_ratios=heights, hspace=0)
        for index, (chart, row) in enumerate(strips):
            strip, key = figure.add_subfigure(grid[index]), Key.of(chart)
            if not row:
                _heading(strip, _title(chart, width), key, width)
            cells = strip.add_gridspec(1, panels_in_a_row(chart))
            for column, frame in enumerate(row):
                cell = strip.add_subfigure(cells[column])
                indent = GAP * panels_in_a_row(chart) / width
                if frame.panel.title:
                    cell.suptitle(fitted(frame.panel.title, 0.85 * frame.width, 1), x=indent, ha="left", weight="bold")
                _paint(cell.add_subfigure(cell.add_gridspec()[0]), frame, key, indent)
    return figure


def _inches(width: float, height: float) -> tuple[float, float]:
    return width / _POINTS_PER_INCH, height / _POINTS_PER_INCH


def _title(chart: Chart, width: float) -> str:
    return fitted(chart.title, 0.75 * width, 2)


def _heading_height(chart: Chart, width: float) -> float:
    key = Key.of(chart)
    legend_lines = -(-(len(key.named) + len(key.marks)) // _LEGEND_COLUMNS)
    return height_of(_title(chart, width)) + GUTTER + (LINE + 6) * legend_lines


def _heading(strip: SubFigure, title: str, key: Key, width: float) -> None:
    strip.text(GAP / width, 0.8, title, size=FONT + 1, weight="bold", va="top")
    samples = [Line2D([], [], color=look.colour, linestyle="", **_marked(look.marker)) for look in key.named.values()]
    samples += [Line2D([], [], color=INK, linewidth=1, dashes=dashes) for dashes in key.marks.values()]
    names = [fitted(name, width / _LEGEND_COLUMNS - 70, 1) for name in (*key.named, *key.marks)]
    if names:
        strip.legend(samples, names, loc="lower left", ncols=_LEGEND_COLUMNS, frameon=False, borderpad=0)


def _paint(figure: SubFigure, frame: Frame, key: Key, indent: float) -> None:
    plot, axes = plot_of(frame, key), figure.add_subplot()
    if frame.y_label:
        figure.suptitle(frame.y_label, x=indent, ha="left")
    axes.set_xlabel(frame.x_label)
    for name, axis, ruled in (("x", plot.x, plot.x_ruled), ("y", plot.y, plot.y_ruled)):
        if axis.scale == "log":
            getattr(axes, f"set_{name}scale")("log")
        elif axis.scale in LOGARITHMIC:
            getattr(axes, f"set_{name}scale")("function", functions=LOGARITHMIC[axis.scale])
        axes.set(**{f"{name}lim": (axis.start, axis.end)})
        drawn = getattr(axes, f"{name}axis")
        drawn.set_minor_locator(NullLocator())
        drawn.set_ticks(axis.ticks, axis.labels)
        drawn.set_tick_params(gridOn=ruled)
    for shape in plot.shapes:
        _add(axes, shape)


def _add(axes: Axes, shape: Shape) -> None:
    free: dict[str, Any] = {"clip_on": False, "in_layout": False}
    match shape:
        case Areas():
            look: dict[str, Any] = {"facecolor": shape.colour, "alpha": shape.opacity, "lw": 0, "label": shape.name}
            axes.add_collection(PolyCollection(shape.polygons, **look, **free), autolim=False)
        case Stroke():
            look = {"color": shape.colour, "lw": shape.width, "ls": (0, shape.dashes) if shape.dashes else "solid"}
            axes.add_line(Line2D(shape.x, shape.y, label=shape.name, **look, **_marked(shape.marker), **free))
        case Annotation():
            beside: dict[str, Any] = {"xytext": (4, 0), "textcoords": "offset points", "annotation_clip": False}
            axes.annotate(shape.text, (shape.x, shape.y), va="center_baseline", size=FONT - 1, **beside)


def _marked(marker: Marker | None) -> dict[str, Any]:
    return {"marker": (marker.corners, 0, marker.turn), "markersize": MARKER_SIZE} if marker else {}
