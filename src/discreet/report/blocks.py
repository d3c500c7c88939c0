"""What a result says, as plain values. The terminal, the pages and `record.json` all show these same blocks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from discreet.model.checks import Check

Tone = Literal["plain", "good", "caution", "bad"]
Basis = Literal["declared", "measured", "done by the tool", "missing"]


@dataclass(frozen=True)
class Text:
    text: str
    tone: Tone = "plain"
    kind: Literal["text"] = "text"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""
    kind: Literal["bullets"] = "bullets"


@dataclass(frozen=True)
class SideBySide:
    """Two lists side by side."""

    one: Bullets
    other: Bullets
    kind: Literal["side_by_side"] = "side_by_side"


@dataclass(frozen=True)
class Code:
    """Lines to copy into a spec or a shell."""

    text: str
    kind: Literal["code"] = "code"


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Figures:
    """A few headline numbers."""

    items: Sequence[Figure]
    kind: Literal["figures"] = "figures"


@dataclass(frozen=True)
class Share:
    figure: Figure
    share: float | None
    """None if it is not known."""
    tone: Tone = "plain"


@dataclass(frozen=True)
class Shares:
    """Headline numbers, each pictured as so many dots in a hundred."""

    items: Sequence[Share]
    kind: Literal["shares"] = "shares"


@dataclass(frozen=True)
class Fact:
    label: str
    value: str | None
    """None is a blank, which stays visibly open."""
    basis: Basis | None = None


@dataclass(frozen=True)
class Facts:
    items: Sequence[Fact]
    title: str = ""
    kind: Literal["facts"] = "facts"


@dataclass(frozen=True)
class Grid:
    """A small table whose cells are already worded."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    text_columns: int = 1
    """The leading columns that hold words; the others hold numbers and align to the right."""
    kind: Literal["grid"] = "grid"


@dataclass(frozen=True)
class Checks:
    items: Sequence[Check]
    kind: Literal["checks"] = "checks"


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]
    """One for each of the panel's positions."""
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()


@dataclass(frozen=True)
class Mark:
    """A labelled rule across a panel, such as a limit or the level of chance."""

    label: str
    at: float
    axis: Literal["value", "position"] = "value"


@dataclass(frozen=True)
class Panel:
    """`bars` and `points` run sideways, a row for each position; `lines` run upwards from numbers."""

    style: Literal["bars", "points", "lines"]
    positions: Sequence[str] | Sequence[float]
    series: Sequence[Series]
    _: KW_ONLY
    title: str = ""
    position_label: str = ""
    value_label: str = ""
    position_scale: Literal["linear", "log", "log1p"] = "linear"
    value_scale: Literal["linear", "log", "percent"] = "linear"
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Chart:
    title: str
    reading: str
    """A sentence on how to read it."""
    panels: Sequence[Panel]
    kind: Literal["chart"] = "chart"


@dataclass(frozen=True)
class Badge:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Card:
    title: str
    subtitle: str
    badges: Sequence[Badge]
    facts: Sequence[Fact]
    link: str = ""
    """A path relative to the page."""


@dataclass(frozen=True)
class Cards:
    """Outcomes side by side."""

    items: Sequence[Card]
    kind: Literal["cards"] = "cards"


Block = Text | Bullets | SideBySide | Code | Figures | Shares | Facts | Grid | Checks | Chart | Cards


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    detail: bool = False
    """Too long for a terminal: only pages and notebooks show it."""
    nested: bool = False
    """Part of the last section that is not."""
    terminal_only: bool = False
    """A hint about flags, or a summary of what pages show in full."""


@dataclass(frozen=True)
class Page:
    title: str
    sections: Sequence[Section]
    _: KW_ONLY
    kicker: str = ""
    """A line above the title that says what kind of page this is, and for whom."""
    lead: str = ""
    badges: Sequence[Badge] = ()
    footer: str = ""
    annex: Sequence[Section] = ()
    """Evidence that a page folds away, and that a terminal leaves out."""
