import math

import pytest

from discreet.model.checks import Check
from discreet.report import blocks as b


def every_block(name):
    """One block of each kind and each style of panel, with `name` wherever a user's words can stand."""
    names = [name, "Age", "Density"]
    pair = [b.Series(name, [3, None, 0], [1, None, 0], [4, None, math.inf]), b.Series("Synthetic", [2, 1e4, math.nan])]
    labels = {"title": name, "position_label": name, "value_label": name, "marks": [b.Mark(name, 2)]}
    facts = [b.Fact(name, name, "declared"), b.Fact("Lawful basis", None, "missing"), b.Fact("Rows", "7", "measured")]
    panels = [
        b.Panel(style, positions, pair, value_scale=scale, position_scale="log", **labels)
        for style, positions, scale in [
            ("bars", names, "log"),
            ("points", names, "percent"),
            ("bars", [0, 1, 10], "linear"),
            ("lines", [0, 0.5, 1000], "log"),
            ("lines", [1, 2, 3], "linear"),
        ]
    ]
    return [
        b.Figures([b.Figure(name, name, name), b.Figure("Rows", "50,000,000")]),
        *(b.Text(name, tone) for tone in ("plain", "good", "caution", "bad")),
        b.Bullets(names, name),
        b.Code(name),
        b.Facts(facts, name),
        b.Grid(names, [names, [name, "1,234,567.89", ""]], name),
        b.Grid(["Group", *["Noised estimate"] * 20], [["OVER 15000 TO 30000", *["-88,888,888.88"] * 20]]),
        b.Checks([Check(name, status, name, name) for status in ("pass", "inconclusive", "fail")]),
        b.Cards([b.Card(name, name, [b.Badge(name, "good")], facts, f"{name}/record.html")] * 3),
        b.Chart(name, name, panels[:1]),
        b.Chart(name, name, panels),
    ]


@pytest.fixture(scope="session")
def page_of():
    def build(name):
        sections = [b.Section(name, every_block(name)), *(b.Section(name, [b.Text(name)]) for _ in range(6))]
        return b.Page(name, sections, kicker=name, lead=name, badges=[b.Badge(name, "caution")], footer=name)

    return build
