"""Ways to make a column coarser. These are plain values; `tables.recode` applies them."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from discreet.model.errors import InputError
from discreet.model.files import user_path
from discreet.model.toml import toml_value
from discreet.model.wording import counted, exact, listed

SUPPRESSED = "*"
POOLED = "(other)"

FEWEST_PEOPLE_TO_NAME = 20
"""A result may show a value taken from the data, such as a category, only if this many people hold it."""


@dataclass(frozen=True)
class Bands:
    """Intervals closed on the right, with an open one at each end."""

    edges: tuple[float, ...]
    counts: int = field(default=0, compare=False)
    """So many of the first bands can hold nothing but their edge, such as 0, 1 and 2, and are labelled with it."""

    @classmethod
    def of(cls, column: str, edges: Sequence[float | str]) -> Self:
        try:
            numbers = () if isinstance(edges, str) else tuple(float(edge) for edge in edges)
        except (TypeError, ValueError):
            numbers = ()
        if not numbers or not all(map(math.isfinite, numbers)) or any(a >= b for a, b in pairwise(numbers)):
            raise InputError(f'The bands of "{column}" must be numbers in rising order, such as 25,35,45.')
        return cls(numbers)

    @property
    def labels(self) -> tuple[str, ...]:
        """A range starts with a word, so that a spreadsheet reads it as neither a date nor a formula."""
        edges = [exact(edge) for edge in self.edges]
        ranges = (f"up to {edges[0]}", *(f"over {a} to {b}" for a, b in pairwise(edges)), f"over {edges[-1]}")
        return (*edges[: self.counts], *ranges[self.counts :])


def band_ends(labels: Iterable[str | None]) -> list[float] | None:
    """The upper end of each label, or NaN for a blank. None unless they are numbers or bands that do not overlap."""
    spans = [(math.nan, math.nan) if label in (None, SUPPRESSED) else _span(str(label)) for label in labels]
    shown = sorted(span for span in spans if span and not math.isnan(span[0]))
    if not (shown and all(spans)) or any(one[1] > other[0] for one, other in pairwise(shown)):
        return None
    return [span[1] for span in spans if span]


def _span(label: str) -> tuple[float, float] | None:
    number = r"(-?\d+(?:\.\d+)?)"
    if found := re.fullmatch(f"up to {number}|over {number}(?: to {number})?|{number}", label):
        top, low, high, only = found.groups()
        return float(low or only or "-inf"), float(top or high or only or "inf")
    return None


@dataclass(frozen=True)
class Tails:
    """Top and bottom coding: values past a limit share one label, and the others stay."""

    bottom: float | None = None
    top: float | None = None

    @property
    def label_of(self) -> dict[float, str]:
        ends = ((self.bottom, "up to"), (self.top, "from"))
        return {end: f"{words} {exact(end)}" for end, words in ends if end is not None}


@dataclass(frozen=True)
class Groups:
    """Each value, as text, with the label of its group. Without `other`, a value that is not listed is an error."""

    label_of: Mapping[str, str] = field(repr=False)
    other: str | None = None
    hierarchy: tuple[str, int | str] | None = None
    """The file and the level that the groups came from, if they did."""
    parents: tuple[Mapping[str, str], ...] = field(default=(), repr=False, compare=False)
    """For each coarser level of that hierarchy, the label above each label of the level before."""
    is_floor: bool = field(default=True, compare=False)
    """False for a hierarchy whose level was not chosen, under which local recoding may show the values too."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.label_of.values(), *filter(None, [self.other])]))

    @classmethod
    def pooling_the_rest(cls, label_of: Mapping[str, str]) -> "Groups":
        """Values that are not listed join one pool, as does any that already has the pool's name."""
        return cls({POOLED: POOLED, **label_of}, POOLED)


ONE_LABEL = Groups({"(any)": "(any)"}, other="(any)")
"""For a column that is given up whole. Unlike any other recoding, it hides which values are missing too."""


@dataclass(frozen=True)
class Prefix:
    """The first characters of a code."""

    length: int


@dataclass(frozen=True)
class Period:
    """The month or the year of a date."""

    unit: Literal["month", "year"]


Recoding = Bands | Tails | Groups | Prefix | Period


def in_words(recoding: Recoding | None) -> str:
    """For a reader, such as "banded at 25, 35 and 45"."""
    match recoding:
        case Bands(edges):
            return f"banded at {listed(map(exact, edges))}"
        case Tails(bottom, top):
            ends = (("bottom", bottom), ("top", top))
            return listed(f"{side}-coded at {exact(end)}" for side, end in ends if end is not None)
        case Groups() if recoding == ONE_LABEL:
            return "given up whole"
        case Groups(label_of, other) if other == POOLED and all(a == b for a, b in label_of.items()):
            return f"with all but {counted(len(recoding.labels) - 1, 'value')} pooled as {POOLED}"
        case Groups():
            return f"merged into {counted(len(recoding.labels), 'group')}"
        case Prefix(length):
            return f"cut to its first {counted(length, 'character')}"
        case Period(unit):
            return f"cut to the {unit}"
    return "as it is"


def content_of(recoding: Recoding) -> str:
    """All that decides its labels, for an identity: a hierarchy's content, and not its path."""
    if isinstance(recoding, Groups):
        above = [sorted(level.items()) for level in recoding.parents]
        return json.dumps([sorted(recoding.label_of.items()), recoding.other, *above])
    return as_spec(recoding)


def hierarchy_files(recodings: Iterable[Recoding | None]) -> list[Path]:
    """These are inputs too, so no output may replace them."""
    return [user_path(each.hierarchy[0]) for each in recodings if isinstance(each, Groups) and each.hierarchy]


def as_spec(recoding: Recoding | None) -> str:
    """The inside of the column's line in release.toml, such as `bands = [25, 35]`; empty for no recoding."""
    settings: dict[str, object] = {}
    match recoding:
        case Bands(edges):
            settings = {"bands": edges}
        case Tails(bottom, top):
            settings = {"bottom": bottom, "top": top}
        case Groups(other=other, hierarchy=(path, level)):
            settings = {"hierarchy": path, "level": level, "other": other}
        case Groups(label_of, other):
            members: dict[str, list[str]] = {}
            for value, label in label_of.items():
                members.setdefault(label, []).append(value)
            settings = {"groups": members, "other": other}
        case Prefix(length):
            settings = {"prefix": length}
        case Period(unit):
            settings = {"date": unit}
    return ", ".join(f"{name} = {toml_value(value)}" for name, value in settings.items() if value is not None)
