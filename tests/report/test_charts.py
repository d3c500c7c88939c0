import io
import math
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from discreet.report.blocks import Chart, Mark, Panel, Series
from discreet.report.plotting.figure import draw
from discreet.report.plotting.svg import inline

STYLES = ["bars", "points", "lines"]


def chart(*panels):
    return Chart("Title", "Reading", panels)


def texts_of(figure):
    ticks = [label for axes in figure.axes for label in (*axes.get_xticklabels(), *axes.get_yticklabels())]
    others = [text for holder in figure.findobj(lambda each: hasattr(each, "texts")) for text in holder.texts]
    return [text for text in (*ticks, *others, *(axes.xaxis.label for axes in figure.axes)) if text.get_text()]


@pytest.mark.parametrize("name", ["Age", "Third-party property damage claims paid in the year " * 3, "W" * 90])
def test_no_text_overlaps_another_or_leaves_the_figure(page_of, name):
    figure = draw([block for block in page_of(name).sections[0].blocks if isinstance(block, Chart)])
    FigureCanvasAgg(figure).draw()
    boxes = [(text.get_window_extent().padded(-0.5), text.get_text()) for text in texts_of(figure)]
    assert not [(a, b) for (one, a), (other, b) in combinations(boxes, 2) if one.overlaps(other)]
    assert all(figure.bbox.contains(*corner) for box, _ in boxes for corner in box.corners())


def test_bars_end_at_their_values_and_the_first_is_on_top():
    [axes] = draw([chart(Panel("bars", ["a", "b", "c"], [Series("", [3, None, -2])]))]).axes
    first, last = (path.get_extents() for path in axes.collections[0].get_paths())
    assert (tuple(first.intervalx), tuple(last.intervalx)) == ((0, 3), (-2, 0))
    assert first.y1 < last.y0
    assert axes.yaxis_inverted()
    assert [text.get_text() for text in axes.texts] == ["3", "–", "-2"]


def test_a_rule_lies_across_its_own_axis_and_in_view():
    marks = [Mark("Limit", 9), Mark("Chosen", 50, "position")]
    [axes] = draw([chart(Panel("lines", [1, 2], [Series("", [1, 2])], marks=marks))]).axes
    rules = {line.get_label(): line for line in axes.lines}
    assert rules["Limit"].get_ydata()[0] == 9 < axes.get_ylim()[1]
    assert rules["Chosen"].get_xdata()[0] == 50 < axes.get_xlim()[1]


def test_two_hundred_rows_keep_their_names_and_one_scale():
    names = [f"Column {n}" for n in range(200)]
    figure = draw([chart(Panel("points", names, [Series("", range(200))]))])
    assert [label.get_text() for axes in figure.axes for label in axes.get_yticklabels()] == names
    assert [value for axes in figure.axes for value in axes.lines[0].get_xdata()] == list(range(200))
    assert len(figure.axes) > 1 == len({axes.get_xlim() for axes in figure.axes})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("values", [[], [0], [0, 0], [None, math.nan], [-1, math.inf], [1e-300, 1e100]])
def test_values_that_no_axis_can_show_break_nothing(scale, values):
    options = {"value_scale": scale, "position_scale": "log1p", "marks": [Mark("Zero", 0)]}
    panels = [Panel(style, range(len(values)), [Series("", values, values, values)], **options) for style in STYLES]
    drawings = inline(chart(*panels)).drawings
    assert len(drawings) == len(STYLES)
    assert not any("nan" in drawing.svg or "inf" in drawing.svg for drawing in drawings)


def test_dollars_and_other_scripts_stay_text(recwarn):
    name = r"$\frac{$ 年"
    panel = Panel("bars", [name], [Series(name, [1]), Series("_b", [1])], title=name, value_label=name)
    assert inline(chart(panel)).drawings[0].svg.count(f">{name}</text>") == 2
    assert not recwarn
    figure = draw([chart(panel)])
    figure.savefig(io.BytesIO(), format="png")
    assert sum(text.get_text() == name for text in texts_of(figure)) == 4


def test_the_users_settings_neither_change_a_figure_nor_are_changed():
    lines = chart(Panel("lines", [1, 2], [Series("", [1, 2])]))
    with matplotlib.rc_context({"svg.fonttype": "path", "lines.linestyle": ":", "xtick.labelsize": 30}):
        before = matplotlib.rcParams.copy()
        assert draw([lines]).axes[0].get_xticklabels()[0].get_size() < 30
        assert matplotlib.rcParams.copy() == before


def test_a_notebook_shows_the_figure_without_pyplot():
    assert draw([chart(Panel("bars", ["a"], [Series("", [1])]))])._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("kind", ["linear", "log", "log1p", "percent"])
def test_an_axis_holds_its_values_and_has_ticks_that_differ(kind):
    random = np.random.default_rng(0)
    spans = [10 ** random.uniform(-4, 9) * (1 + 10 ** random.uniform(-3, 4) * random.random(3)) for _ in range(20)]
    scale = {"position_scale" if kind == "log1p" else "value_scale": kind}
    panels = [Panel("lines", values, [Series("", values)], **scale) for values in spans]
    for values, axes in zip(spans, draw([chart(*panels)]).axes, strict=True):
        for axis in (axes.xaxis, axes.yaxis):
            low, high = axis.get_view_interval()
            assert low < values.min() < values.max() < high
            assert len({label.get_text() for label in axis.get_ticklabels()}) == len(axis.get_ticklocs()) >= 2


def test_on_a_page_a_bar_ends_above_the_tick_of_its_value():
    svg = ElementTree.fromstring(inline(chart(Panel("bars", ["a", "b"], [Series("", [20, 45])]))).drawings[0].svg)
    ticks = {text.text: float(text.get("x")) for text in svg.iter("text") if text.get("text-anchor") == "middle"}
    [bars] = (path.get("d") for path in svg.iter("path") if path.get("fill") != "none")
    foot, _, tip, *_ = map(float, bars.split("z")[0].removeprefix("M").split())
    assert (foot, tip) == (ticks["0"], ticks["20"])
