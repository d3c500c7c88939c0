"""How each series and rule of a chart looks. Lightness, shape and dash tell them apart without colour."""

from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple, Self

from discreet.report.blocks import Chart

INK = "#3d4754"
FAINT = "#dde2e8"
MARKER_SIZE = 5


class Marker(NamedTuple):
    """A regular polygon, with a corner at the top until it is turned anticlockwise by so many degrees."""

    corners: int
    turn: float = 0


class Look(NamedTuple):
    colour: str
    marker: Marker
    glyph: str


_LOOKS = (
    Look("#2b6ca3", Marker(12), "●"),
    Look("#e9a23b", Marker(4), "◆"),
    Look("#3f9b84", Marker(4, 45), "■"),
    Look("#a8467c", Marker(3), "▲"),
    Look("#9aa5b1", Marker(3, 180), "▼"),
    Look("#7a5230", Marker(3, 90), "◀"),
    Look("#74bfe8", Marker(3, 270), "▶"),
)
_DASHES = ((5, 3), (1, 2), (8, 2, 1, 2), (12, 3))


@dataclass(frozen=True)
class Key:
    """A name looks the same in every panel of its chart."""

    series: dict[str, Look]
    marks: dict[str, tuple[int, ...]]

    @classmethod
    def of(cls, chart: Chart) -> Self:
        names = dict.fromkeys(series.name for panel in chart.panels for series in panel.series)
        labels = dict.fromkeys(mark.label for panel in chart.panels for mark in panel.marks)
        # Where no panel compares two series, colour would mean nothing.
        compared = any(len(panel.series) > 1 for panel in chart.panels)
        solid = all(panel.style == "bars" for panel in chart.panels)
        looks = cycle(
            Look(look.colour, Marker(4, 45), "■") if solid else look for look in (_LOOKS if compared else _LOOKS[:1])
        )
        return cls(dict(zip(names, looks, strict=False)), dict(zip(labels, cycle(_DASHES), strict=False)))

    @property
    def named(self) -> dict[str, Look]:
        """The series that a legend must list."""
        return self.series if len(set(self.series.values())) > 1 else {}
