"""What a reader learns about a column, beyond its values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import polars as pl

from discreet.model.errors import InputError, Remedy


@dataclass(frozen=True)
class Notes:
    title: str = ""
    """The variable label of a SAS, Stata, SPSS or R file."""
    value_labels: Mapping[float, str] = field(default_factory=dict, repr=False)
    remark: str | Remedy = ""
    """An assumption made in reading the column. It is said once, when the column is first used."""
    read_error: InputError | None = None
    """Why the column cannot be read safely. It stays as spelt, and using it raises this."""
    is_partition: bool = False
    """Its values are the names of folders, which state no type."""


class Untyped(Protocol):
    """The cells of a file that states no types, for work that must read them in its own way."""

    @property
    def layout(self) -> tuple[int, str]:
        """The header's row, counted from 1, and the delimiter, which a workbook lacks."""

    @property
    def footer_rows(self) -> int:
        """The totals and notes that were left out."""

    def as_spelt(self, columns: Collection[str], numbers: Collection[str], mark: str) -> pl.LazyFrame:
        """`columns` as text. Those among `numbers` in which every cell is a plain number with this mark are floats."""

    def column_holding_rows(self) -> str | None:
        """A stray quote makes one cell of all that stands before the next, with a row's delimiters on each line."""


class Loaded(NamedTuple):
    rows: pl.LazyFrame
    notes: Mapping[str, Notes]
    untyped: Untyped | None = None


def joined(*remarks: str | Remedy) -> str | Remedy:
    """Several remarks as one, which is empty if they all are."""
    made = [remark for remark in remarks if remark]
    return Remedy(" ".join(["{}"] * len(made)), *made) if made else ""
