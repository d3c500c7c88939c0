"""Simulations and true errors in words. These pages hold true figures, and say so."""

from collections import defaultdict

from discreet.dp.simulate import Simulated, Simulation
from discreet.dp.true_errors import TrueErrors
from discreet.dp.view import MOST_PANELS, MOST_ROWS_ON_A_PAGE, NOISE_CHART, noise_chart, shown
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.model.wording import exact, number, percent
from discreet.report.blocks import Chart, Figure, Figures, Grid, Page, Panel, Section, Series, Text

_INTERNAL = Text("These are worked out from the true figures, so they must stay inside the organisation.", "caution")
_BLANK = "–"


def errors_page(result: TrueErrors) -> Page:
    covered, defined = sum(each.covered for each in result.statistics), sum(each.defined for each in result.statistics)
    headline = Figure("Intervals that hold the truth", f"{covered:,} of {defined:,}", "about 95% should")
    parts = Text(
        "A released figure differs from the truth in three ways. Clamping moves values that lie beyond the bounds. "
        "Capping lowers the weight of people with many rows. Noise is random, and is all that the intervals allow for."
    )
    summary = [
        [each.table, each.statistic, *map(_or_blank, (each.typical_noise, each.largest_clamping, each.largest_capping))]
        for each in result.statistics
    ]
    figures = [
        [each.table, each.statistic, f.group, *map(_or_blank, (f.truth, f.clamping, f.capping, f.noise, f.released))]
        for each in result.statistics
        for f in each.figures
    ]
    hidden = f"A dash stands where a figure is undefined, or its group has fewer than {FEWEST_PEOPLE_TO_NAME} people."
    if len(figures) > MOST_ROWS_ON_A_PAGE:
        hidden += f" These are the first {MOST_ROWS_ON_A_PAGE} of {len(figures):,} figures."
    summary_header = ["Table", "Statistic", "Typical noise", "Largest bias from clamping", "Largest bias from capping"]
    figures_header = ["Table", "Statistic", "Group", "Truth", "Clamping", "Capping", "Noise", "Released"]
    each_figure: list[Text | Grid] = [Text(hidden), Grid(figures_header, figures[:MOST_ROWS_ON_A_PAGE], text_columns=3)]
    sections = [
        Section("True errors", [Figures([headline]), _INTERNAL, parts, Grid(summary_header, summary, text_columns=2)]),
        Section(NOISE_CHART, [noise_chart(result.curves)], detail=True),
        Section("The error in each figure", each_figure, detail=True),
    ]
    return Page("True errors of the released statistics", sections)


def simulation_page(result: Simulation) -> Page:
    statistics = defaultdict(list)
    for row in result.results:
        statistics[row.table if row.table.startswith(row.statistic) else f"{row.table}: {row.statistic}"].append(row)
    headline = [Figure("Simulated releases", number(result.runs), "at each epsilon"), Figure("Budget spent", "none")]
    methods = Text(
        "Error is the root mean square. The lecture's method splits epsilon evenly, and for a mean takes the size of "
        "the group as public. Ours keeps that size private."
    )
    panels = [_error_panel(name, rows) for name, rows in list(statistics.items())[:MOST_PANELS]]
    chart = Chart(
        "Error against epsilon", "Lower is more accurate. Each step up the scale is ten times the error.", panels
    )
    sections = [Section(name, _simulation_blocks(rows)) for name, rows in statistics.items()]
    return Page("Simulated noise", [Section("", [Figures(headline), _INTERNAL, methods, chart]), *sections])


def _simulation_blocks(rows: list[Simulated]) -> list[Text | Grid]:
    header = ["Epsilon", "Lecture's error", "Our error", "Intervals that cover"]
    cells = [[exact(r.epsilon), _or_blank(r.lecture_rmse), _or_blank(r.rmse), percent(r.coverage)] for r in rows]
    if rows[0].truth is None:
        return [Grid(header, cells)]
    for row, line in zip(rows, cells, strict=True):
        line += (_BLANK if one is None else shown(one, row.rmse or 0) for one in (row.lecture_example, row.example))
    truth = Text(f"The truth is {number(rows[0].truth, 6)}, from {number(round(rows[0].group_size))} rows.")
    return [truth, Grid([*header, "One draw: lecture", "One draw: ours"], cells)]


def _error_panel(name: str, rows: list[Simulated]) -> Panel:
    series = [Series("Ours", [row.rmse or None for row in rows])]
    if rows[0].lecture_rmse:
        series.append(Series("The lecture's method", [row.lecture_rmse for row in rows]))
    return Panel(
        "lines",
        [row.epsilon for row in rows],
        series,
        title=name,
        position_label="Epsilon",
        value_label="Root mean square error",
        position_scale="log",
        value_scale="log",
    )


def _or_blank(value: float | None) -> str:
    return _BLANK if value is None else number(value)
