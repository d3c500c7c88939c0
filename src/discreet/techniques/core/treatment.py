"""What applying a technique yields, in the words that the record and the package need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from discreet.history.contents import Contents
from discreet.model.checks import Check
from discreet.report.blocks import Block, Checks, Fact, Page, Section, Text
from discreet.spec.base import Frozen

BUDGET = "Privacy budget"
"""The name of the check that a refusal by the budget fails."""


class Exposure(Frozen):
    """Risk in words, under the three heads that regulators use."""

    singling_out: str
    linkability: str
    inference: str


class Overview(Frozen):
    """A release in plain words and two figures, for the first page of its record."""

    alone: int | None
    """The people whose own row can be picked out in it, if its checks pass. None if that was not measured."""
    alone_because: str
    kept: float | None
    """The share of its usefulness that it keeps, by the measure that `kept_of` names. None if there is none."""
    kept_of: str
    good_for: tuple[str, ...]
    not_good_for: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What a technique would give, as a preview shows it."""

    gets: str
    cost: str
    columns: Sequence[str] = ()
    warnings: Sequence[str] = ()
    figures: Mapping[str, Any] = field(default_factory=dict)
    """For programs."""
    blocks: Sequence[Block] = field(default=(), repr=False)
    """The same figures, for readers."""


@dataclass(frozen=True, kw_only=True)
class Treatment:
    gets: str
    kept: str
    after: Exposure
    checks: Sequence[Check]
    overview: Overview | None = None
    conditions: Sequence[str] = ()
    used: Mapping[str, str] = field(default_factory=dict)
    """What was done to each column that reaches the recipient. These words go in the package: no true figure."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    pseudonymised: bool = False
    """Identifiers travel as keyed pseudonyms. The fresh keys of synthetic people are none."""
    method: Sequence[Fact] = ()
    residual_risk: Sequence[str] = ()
    terms: Sequence[str] = ()
    evidence: Sequence[Section] = ()
    measured: Mapping[str, Any] = field(default_factory=dict)

    rows_hash: str = ""
    """Equal for the same rows in any order and format. Without it, only the same bytes are the same file."""
    contents: Contents | None = None
    """What a file of true records shows of each person. Without it, no other file can be weighed beside this one."""
    k: int = 0
    """How many people each difference from an earlier file covers."""
    membership: Mapping[str, float] = field(default_factory=dict)
    """Of synthetic records: each membership attack's AUC, less 0.5."""
    tables: tuple[str, ...] = ()
    """Of exact tables: the names under which the register keeps their cells."""
    earlier_tables: tuple[str, ...] = ()
    """The requests of the tables that those were protected against."""
    counted: tuple[str, ...] = ()
    """The columns whose values those count, in lower case."""

    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Each data file written, with the type of each of its columns."""
    explained: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each column that the files add to the input's."""
    note: Sequence[str] = ()
    """The method and its limits, for the recipient: no true figure, seed or hash."""


def as_evidence(page: Page, title: str) -> list[Section]:
    """A result's own sections, without the checks and the method, which the record states in its own place."""
    sections = []
    for section in page.sections:
        blocks = [block for block in section.blocks if not isinstance(block, Checks)]
        only_introduced_checks = len(blocks) < len(section.blocks) and all(isinstance(each, Text) for each in blocks)
        if not (section.terminal_only or section.title == "Method" or only_introduced_checks):
            sections.append(Section(section.title or title, blocks, nested=True))
    return sections


def nothing_released(check: Check) -> Treatment:
    nothing = "Nothing is released."
    return Treatment(
        gets=nothing,
        kept="Nothing.",
        after=Exposure(singling_out=nothing, linkability=nothing, inference=nothing),
        checks=[check],
        residual_risk=["The table itself remains, under whatever controls it had before."],
    )
