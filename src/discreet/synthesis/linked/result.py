"""What `synthesise_linked` returns. People are drawn when they are asked for, and are the same each time."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.links import LinkedTables
from discreet.report.blocks import Code, Figures, Page, Section
from discreet.report.result import Result
from discreet.synthesis.drawing import in_parts
from discreet.synthesis.linked.keys import FreshKey, with_keys
from discreet.synthesis.linked.model import LinkedModel
from discreet.synthesis.summary import SynthesisSummary
from discreet.synthesis.view import synthesis_page

_CHUNK_ROWS = 250_000
"""Over all the tables. Each position in a history has a fixed cost, which a large chunk spreads."""
_ROUNDED_UP = 1.05
"""The first chunk is enough for as many people as were learnt from, even if that number is rounded."""


@dataclass(frozen=True, repr=False, kw_only=True)
class LinkedSynthesis(SynthesisSummary, Result):
    """`rows` counts the rows of the top table, which are the people."""

    links: str
    """A picture of the tables."""
    seed: int = field(repr=False)
    model: LinkedModel = field(repr=False)
    source: LinkedTables = field(repr=False)
    keys: Mapping[str, FreshKey] = field(repr=False)

    def chunks(self) -> Iterator[dict[str, pl.DataFrame]]:
        """Some whole people at a time, in every table. Fewer people are the first of more."""
        largest, before = max(_CHUNK_ROWS * self.training_people // self.training_rows, 1), Counter[str]()
        sizes = math.ceil(_ROUNDED_UP * self.training_people), largest
        for rows in in_parts(self._draw, self.rows, sizes, (self.seed, 0)):
            tables = with_keys(rows, self.keys, before)
            before.update({name: rows.size(name) for name in tables})
            yield {
                name: pl.DataFrame({own: tables[name][label] for own, label in header.items() if label in tables[name]})
                for name, header in self.source.headers.items()
            }

    def collected(self) -> dict[str, pl.DataFrame]:
        parts = list(self.chunks())
        return {name: pl.concat([part[name] for part in parts], rechunk=True) for name in self.source.tables}

    @cached_property
    def tables(self) -> dict[str, Any]:
        """Each table by its name, as the kind of table that was given."""
        return {name: self.source.tables[name].with_rows(rows).hand_back() for name, rows in self.collected().items()}

    def _draw(self, start: int, count: int, random: np.random.Generator) -> LinkedRows:
        rows = self.model.draw(count, random)
        return rows if start + count <= self.rows else rows.take(rows.links.top, np.arange(self.rows - start))

    def page(self) -> Page:
        page = synthesis_page(self)
        summary, *others = page.sections
        figures, *words = summary.blocks
        assert isinstance(figures, Figures)
        people = replace(figures.items[0], label="Synthetic people")
        summary = replace(summary, blocks=[Figures([people, *figures.items[1:]]), *words])
        return replace(page, sections=[summary, Section("The tables", [Code(self.links)]), *others])
