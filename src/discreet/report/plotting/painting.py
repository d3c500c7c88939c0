"""One laid-out panel on matplotlib axes."""

from typing import Any

import numpy as np
from matplotlib import rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from discreet.model.arrays import Floats
from discreet.report.blocks import Series
from discreet.report.plotting.key import FAINT, INK, Key, Look
from discreet.report.plotting.labels import FONT, LINE
from discreet.report.plotting.layout import Frame, worded
from discreet.report.plotting.scales import TRANSFORMS, Scale, placeable

POINTS_PER_INCH = 72

_DRAWING_SETTINGS = (
    "axes",
    "figure",
    "font",
    "grid",
    "legend",
    "lines",
    "patch",
    "path",
    "savefig",
    "svg",
    "text",
    "xtick",
    "ytick",
)

# Starting from matplotlib's defaults, so that a user's own style cannot break the fixed layout.
STYLE: Any = {
    **{name: value for name, value in rcParamsDefault.items() if name.startswith(_DRAWING_SETTINGS)},
    "font.size": FONT,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 3,
    "ytick.left": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "discreet",
}
_MOST_MARKERS = 10


def paint(figure: Figure, frame: Frame, key: Key, x: float = 0, y: float = 0) -> None:
    """Paint with the frame's top left corner `x` points from the figure's left edge and `y` from its top."""
    width, height = POINTS_PER_INCH * figure.get_size_inches()
    plot_width, plot_height = frame.width - frame.left - frame.right, frame.height - frame.top - frame.bottom
    foot = height - y - frame.height
    axes = figure.add_axes(
        ((x + frame.left) / width, (foot + frame.bottom) / height, plot_width / width, plot_height / height)
    )
    _set_up(axes, frame)
    if frame.y_label:
        figure.text(x / width, (height - y - 2) / height, frame.y_label, va="top")
    if frame.x_label:
        figure.text(
            (x + frame.left + plot_width / 2) / width, (foot + 2) / height, frame.x_label, ha="center", va="bottom"
        )
    for index, series in enumerate(frame.panel.series):
        _series(axes, frame, series, key.series[series.name], index)
    for mark in frame.panel.marks:
        rule = axes.axvline if frame.sideways == (mark.axis == "value") else axes.axhline
        rule(mark.at, color=INK, linewidth=1, dashes=key.marks[mark.label], label=mark.label)


def _set_up(axes: Axes, frame: Frame) -> None:
    across, up = (frame.values, frame.positions) if frame.sideways else (frame.positions, frame.values)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_linewidth(0.6)
    axes.tick_params("x", gridOn=frame.sideways and not frame.numbered)
    axes.tick_params("y", gridOn=frame.panel.style != "bars", pad=frame.left - 4 if frame.sideways else 1)
    for name, scale in (("x", across), ("y", up)):
        if scale.kind in TRANSFORMS:
            functions = {"functions": TRANSFORMS[scale.kind]} if scale.kind == "log1p" else {}
            getattr(axes, f"set_{name}scale")("function" if functions else "log", **functions)
    _tick(axes.xaxis, across, "center")
    _tick(axes.yaxis, up, "left" if frame.sideways else "right")
    axes.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    # Labels with a fixed place spare matplotlib from measuring every tick in search of one.
    axes.xaxis.set_label_coords(0.5, -0.2)
    axes.yaxis.set_label_coords(-0.2, 0.5)
    axes.set_title("", y=1)


def _tick(axis: Axis, scale: Scale, align: str) -> None:
    axis.set_minor_locator(NullLocator())
    axis.set_ticks([at for at, _ in scale.ticks], [label for _, label in scale.ticks], ha=align)


def _series(axes: Axes, frame: Frame, series: Series, look: Look, index: int) -> None:
    style, scale = frame.panel.style, frame.values
    values = placeable(scale.kind, series.values)
    start, middle, end = _lane(frame, index)
    low, high = (np.clip(np.array(ends, dtype=float), scale.low, scale.high) for ends in (series.low, series.high))
    ranged = len(low) == len(high) == len(values)

    def line(along: Floats, value: Floats, **options: Any) -> None:
        axes.add_line(Line2D(*((value, along) if frame.sideways else (along, value)), clip_on=False, **options))

    if style == "bars":
        ground = np.full(len(values), max(scale.low, 0))
        corners = np.array([(start, ground), (start, values), (end, values), (end, ground)]).transpose(2, 0, 1)
        corners = corners[np.isfinite(corners).all(axis=(1, 2))][..., ::-1]
        bars = PolyCollection(list(corners), facecolor=look.colour, linewidth=0, clip_on=False, label=series.name)
        axes.add_collection(bars, autolim=False)
    elif style == "points":
        line(middle, values, color=look.colour, marker=look.marker, markersize=5, linestyle="", label=series.name)
    else:
        marker = look.marker if np.isfinite(values).sum() <= _MOST_MARKERS else ""
        # Two curves often agree, and the first must still show under the second.
        dashes = (0, (2.5, 1.8)) if index == 1 and not marker else "solid"
        line(middle, values, color=look.colour, marker=marker, markersize=4.5, lw=1.8, ls=dashes, label=series.name)

    if ranged and style == "lines":
        axes.fill_between(middle, low, high, color=look.colour, alpha=0.18, linewidth=0)
    elif ranged:
        whiskers = np.column_stack([low, high, np.full(len(low), np.nan)]).ravel()
        line(middle.repeat(3), whiskers, color=look.colour if style == "points" else INK, linewidth=1.2)
    if frame.numbered:
        tips = np.fmax(np.fmax(values, high if ranged else values), max(scale.low, 0))
        for along, tip, value in zip(middle, scale.at(scale.share(tips) + 0.012), series.values, strict=True):
            axes.text(tip, along, worded(frame.panel, value), va="center_baseline", size=FONT - 1)


def _lane(frame: Frame, index: int) -> tuple[Floats, Floats, Floats]:
    """Where one series starts, centres and ends at each position; the series of a position stand side by side."""
    if frame.panel.style == "lines":
        return frame.places, frame.places, frame.places
    shares, count = frame.positions.share(frame.places), len(frame.panel.series)
    room = (0.6 if frame.panel.style == "points" else 0.76) * _narrowest_gap(shares)
    # The axis runs downwards, so that the first series is on top.
    room = -min(room, LINE * count / (frame.height - frame.top - frame.bottom))
    start, middle, end = (frame.positions.at(shares + room * ((index + part) / count - 0.5)) for part in (0, 0.5, 1))
    return start, middle, end


def _narrowest_gap(places: Floats) -> float:
    gaps = np.diff(np.unique(places))
    return float(min(gaps[gaps > 0], default=1))
