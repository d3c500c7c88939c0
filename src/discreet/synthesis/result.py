"""What `synthesise` returns. Rows are drawn when they are asked for, and are the same each time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np
import polars as pl

from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.synthesis.drawing import DrawnCopies, in_parts
from discreet.synthesis.linked.flat import renumbered
from discreet.synthesis.linked.keys import FreshKey
from discreet.synthesis.summary import SynthesisSummary
from discreet.synthesis.view import synthesis_page
from discreet.tables.table import Table

if TYPE_CHECKING:
    from discreet.synthesis.fakes import FakeColumn

_CHUNK_ROWS = (2_500, 20_000)
"""Chunks are always drawn whole, so the first are small."""
_CHUNKS_AT_ONCE = 8


class FittedModel(Protocol):
    def draw(self, count: int, random: np.random.Generator) -> pl.DataFrame: ...


@dataclass(frozen=True, repr=False, kw_only=True)
class Synthesis(SynthesisSummary, DrawnCopies, Result):
    seed: int = field(repr=False)
    model: FittedModel = field(repr=False)
    source: Table = field(repr=False)
    fakes: "Sequence[FakeColumn]" = field(default=(), repr=False)
    keys: Mapping[str, FreshKey] = field(default_factory=dict, repr=False)
    """The columns that say whose each synthetic row is, if whole people are drawn."""
    personal: Sequence[str] = field(default=(), repr=False)
    """The invented columns that have one value for each of those people."""

    def chunks(self, copy: int = 0) -> Iterator[pl.DataFrame]:
        return renumbered(in_parts(self._draw, self.rows, _CHUNK_ROWS, (self.seed, copy), _CHUNKS_AT_ONCE), self.keys)

    def page(self) -> Page:
        return synthesis_page(self)

    def _draw(self, start: int, count: int, random: np.random.Generator) -> pl.DataFrame:
        rows = self.model.draw(count, random).with_columns(fake.values(start, count, random) for fake in self.fakes)
        rows = rows.with_columns(
            pl.nth(rows.get_column_index(name)).first().over(list(self.keys)) for name in self.personal
        )
        return rows[list(self.columns)].head(self.rows - start)
