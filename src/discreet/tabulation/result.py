"""Protected tables, and what a reader is told of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from discreet.model.checks import Check, Claim
from discreet.model.wording import counted, exact, listed, number, percent
from discreet.report.blocks import Block, Checks, Figure, Figures, Grid, Page, Section, Text
from discreet.report.result import Result
from discreet.tables.table import Table
from discreet.tabulation.options import CellRules
from discreet.tabulation.problem import DIFFERENCED, REASONS

LEGEND = (
    "Every figure is exact. Total marks a sum over that column.",
    "* marks a figure that is hidden, either to protect people or so that another cannot be worked out.",
    "An empty mean or ratio has nothing to divide by.",
)
NOT_A_PROOF = (
    "This is a rule, and not a proof. It holds against a reader who adds and subtracts these tables and the earlier "
    "ones in the register. One who knows more of the people in a cell may learn about the rest."
)
_ROWS_SHOWN = 40
_UNEXPOSED = Claim(
    "no hidden figure about a few people can be worked out from the others",
    "a hidden figure about a few people can be worked out from the others",
)


@dataclass(frozen=True, repr=False)
class ExactTable:
    name: str
    cells: int
    unsafe: int
    secondary: int
    """Cells that are hidden besides, so that no unsafe one can be worked out."""
    reasons: Mapping[str, int]
    """The unsafe cells, each under the first rule that it breaks."""
    rows: pl.DataFrame = field(repr=False)
    """As they are written. Every column is text."""


@dataclass(frozen=True, repr=False)
class ExactTables(Result):
    tables: Sequence[ExactTable]
    rules: CellRules
    people: int
    audited: int
    """The different unsafe cells, with unsafe differences between tables and the unsafe cells of earlier ones."""
    bounded_anyway: int
    """Those of them that a reader could bound closely even if every figure here were hidden."""
    ranges: pl.DataFrame = field(repr=False)
    """For each unsafe cell, a `low` and a `high` value that a reader cannot rule out. They are not for release."""
    earlier: Sequence[str]
    """The releases that these tables were protected against."""
    bands: Mapping[str, Sequence[float]]
    merged: Sequence[str]
    noise: float = field(repr=False)
    """The largest contribution over the median cell, which is what differential privacy would have to hide."""
    source: Table = field(repr=False)
    output: Path | None = None
    pooled: Sequence[str] = ()
    """The columns that had labels of fewer than k people."""
    joined: Sequence[str] = ()
    """The columns whose labels were merged, since too few people had changed under each."""

    @property
    def table(self) -> Any:
        """The first table's rows, as the kind of table that was given."""
        return self.source.with_rows(self.tables[0].rows).hand_back()

    @property
    def cells(self) -> int:
        return sum(each.cells for each in self.tables)

    @property
    def unsafe(self) -> int:
        return sum(each.unsafe for each in self.tables)

    @property
    def hidden(self) -> int:
        return sum(each.unsafe + each.secondary for each in self.tables)

    @property
    def few_changed(self) -> bool:
        """Whether cells are mostly hidden because few people set them apart from others, and not for what they hold."""
        return 3 * (self.unsafe - sum(each.reasons[DIFFERENCED] for each in self.tables)) < self.hidden

    @property
    def audit(self) -> Check:
        """A table that fails is never written, so a result has passed."""
        finding = "No cell is unsafe, and every figure is the true one."
        if self.audited:
            finding = (
                f"Of {counted(self.audited, 'unsafe cell or difference', 'unsafe cells and differences')}, the figures "
                "bound none within its protection interval, even for a reader who is in the table."
            )
        if self.bounded_anyway:
            finding += (
                f" {self.bounded_anyway:,} could be bounded without any figure here, and no more closely with them."
            )
        return _UNEXPOSED.check("No unsafe cell is exposed", "pass", finding)

    @property
    def alternative(self) -> list[str]:
        """The banded columns whose bands could be merged instead."""
        return [
            name for name, edges in self.bands.items() if self.hidden and len(edges) > 1 and name not in self.merged
        ]

    @property
    def changes(self) -> list[str]:
        """How the tables are coarser than was asked."""
        return [
            *(f"Labels of {name} that fewer than {self.rules.k} people hold are pooled." for name in self.pooled),
            *(f"The bands of {name} now end at {listed(map(exact, self.bands[name]))}." for name in self.merged),
            *(f"Labels of {name} are merged, since few people changed under each." for name in self.joined),
        ]

    def page(self) -> Page:
        figures = [
            Figure("Cells", number(self.cells)),
            Figure("Unsafe", number(self.unsafe)),
            Figure("Hidden besides", number(self.hidden - self.unsafe)),
            Figure("Shown", percent(1 - self.hidden / self.cells)),
        ]
        blocks: list[Block] = [Figures(figures), Text(self.rules.in_words())]
        if self.hidden:
            reasons = [name for name in REASONS if any(each.reasons[name] for each in self.tables)]
            rows = [
                (each.name, *map(number, (each.cells, *(each.reasons[name] for name in reasons), each.secondary)))
                for each in self.tables
            ]
            blocks.append(Grid(("Table", "Cells", *map(str.capitalize, reasons), "Hidden besides"), rows))
        blocks += map(Text, self.changes)
        blocks += [Text(f"Protected against {listed(self.earlier)}.")] * bool(self.earlier)
        sections = [Section("Cells", blocks), Section("Audit", [Checks([self.audit]), Text(NOT_A_PROOF)])]
        hints = [Text(f"To hide fewer cells, merge bands: --merge-bands {name}") for name in self.alternative[:1]]
        if self.output:
            hints.append(Text(f"Written to {self.output}"))
        elif len(first := self.tables[0].rows) <= _ROWS_SHOWN:
            grid = Grid(first.columns, first.fill_null("").rows(), text_columns=first.width - 1)
            sections.append(Section(self.tables[0].name, [grid], terminal_only=True))
        return Page("Exact tables", [*sections, *[Section("Next", hints, terminal_only=True)] * bool(hints)])
