"""What a private synthesis and its preview return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from discreet.model.conditions import DeclaredRule
from discreet.model.wording import exact, listed, number
from discreet.private_synthesis.model import PrivateModel
from discreet.private_synthesis.summary import BETTER, STANDARD_ERRORS, ModelSummary
from discreet.report.blocks import Block, Figure, Figures, Page, Section, Text
from discreet.report.result import Result
from discreet.synthesis.drawing import DrawnCopies
from discreet.tables.table import Table


@dataclass(frozen=True, repr=False, kw_only=True)
class PrivateSynthesis(DrawnCopies, Result):
    """It holds no true figure, not even the number of rows. Rows are drawn when asked for, the same each time."""

    population: str
    epsilon: float
    delta: float
    charged: float
    """The epsilon charged now: zero where these measurements had been paid for."""
    spent: float
    total: float
    left: float
    drawn_on: str
    """The day on which the noise was drawn."""
    rows: int
    copies: int
    columns: Sequence[str]
    summary: ModelSummary
    limits: str
    outputs: Sequence[Path]
    rules: Sequence[DeclaredRule] = field(repr=False)
    seed: int = field(repr=False)
    model: PrivateModel = field(repr=False)
    source: Table = field(repr=False)
    """Emptied of its rows: it only says what kind of table to hand back."""

    def chunks(self, copy: int = 0) -> Iterator[pl.DataFrame]:
        return (rows[list(self.columns)] for rows in self.model.chunks(self.rows, [self.seed, copy], self.rules))

    def page(self) -> Page:
        paid = "" if self.charged else f"measured on {self.drawn_on}, at no new cost"
        headline = [
            Figure("Synthetic rows", number(self.rows), f"in each of {self.copies} copies" * (self.copies > 1)),
            Figure("Epsilon", exact(self.epsilon), paid),
            Figure("Delta", f"{self.delta:g}"),
            Figure("Budget spent", f"{exact(self.spent)} of {exact(self.total)}", self.population),
        ]
        summary: list[Block] = [Figures(headline), *(Text(each, "caution") for each in self.summary.cautions())]
        if self.outputs:
            summary.append(Text(f"Wrote {listed(map(str, self.outputs))}."))
        method = [self.summary.method(), self.limits, self.summary.measured()[-1], STANDARD_ERRORS]
        return Page(
            "Differentially private synthetic data",
            [
                Section("", summary),
                Section("What the rows hold", self.summary.blocks()),
                Section("Method", [Text(each) for each in method]),
            ],
        )


@dataclass(frozen=True, repr=False)
class PrivateSynthesisPreview(Result):
    """It comes from a trial on the true rows, with noise that protects nobody. It is for their holder alone."""

    epsilon: float
    delta: float
    stored: bool
    """The measurements were made before, so this is exact and they cost nothing."""
    summary: ModelSummary
    misfits: Sequence[str]
    """Where the data does not fit what was declared."""

    @property
    def warnings(self) -> list[str]:
        return [*self.misfits, *self.summary.cautions(), *([BETTER] if self.summary.unusable else [])]

    def page(self) -> Page:
        headline = [
            Figure("Rows", f"about {float(f'{self.summary.noisy_rows:.2g}'):,.0f}"),
            Figure("Epsilon", exact(self.epsilon), "paid for already" * self.stored),
            Figure("Associations", number(len(self.summary.associations))),
        ]
        blocks = [Figures(headline), *(Text(each, "caution") for each in self.warnings), *self.summary.blocks()]
        lead = "Nothing was spent or written. This is a trial on the true rows, so keep it as private as they are."
        return Page("What this epsilon would buy", [Section("", blocks)], lead=lead)
