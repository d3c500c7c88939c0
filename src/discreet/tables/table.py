"""Rows that may not fit in memory. Whatever does fit, such as a table of classes, is a polars DataFrame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.arguments import as_name
from discreet.model.arrays import Integers
from discreet.model.errors import InputError, Remedy, did_you_mean
from discreet.model.progress import notify, tick
from discreet.tables.engines.base import Engine, Frame
from discreet.tables.engines.local import LocalEngine
from discreet.tables.notes import Notes, Untyped
from discreet.tables.options import ReadOptions, alike

Kind = Literal["polars", "polars-lazy", "pandas", "arrow", "spark"]
ColumnType = Literal["integer", "decimal", "boolean", "date", "datetime", "time", "text"]


@dataclass(frozen=True, repr=False)
class Table:
    frame: Frame
    """For `tables/` alone."""
    engine: Engine = field(default_factory=LocalEngine)
    kind: Kind = "polars"
    """What the caller handed in, and so gets back."""
    cluster: Engine | None = None
    """Where the caller's Spark table lives. It is also the engine, unless the rows were made in this process."""
    source: Path | None = None
    address: str | None = None
    """In place of `source`, if it was read from a database. It holds no password."""
    reading: ReadOptions = field(default_factory=ReadOptions)
    """The options that the source was read with."""
    notes: Mapping[str, Notes] = field(default_factory=dict)
    untyped: Untyped | None = field(default=None, compare=False)
    """The source's cells, if it is text or a workbook."""
    rolled_up: "RollUp | None" = field(default=None, compare=False)
    """How the last columns were added, so that the table can be made again from its sources."""
    said: set[str | Remedy] = field(default_factory=set, compare=False)
    """The remarks made so far. Tables derived from this one share the set."""

    @property
    def name(self) -> str:
        """For the start of a message."""
        return self.source.name if self.source else "The table"

    @property
    def read_errors(self) -> dict[str, InputError]:
        """The columns that cannot be read safely, each with the error that using it raises."""
        return {name: notes.read_error for name, notes in self.notes.items() if notes.read_error and name in self.types}

    @cached_property
    def types(self) -> Mapping[str, ColumnType]:
        return {name: _column_type(dtype) for name, dtype in self.frame.collect_schema().items()}

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    @cached_property
    def row_count(self) -> int:
        return int(self.reduce(self.frame.select(nw.len())).item())

    @cached_property
    def people_counted(self) -> dict[str, Integers | None]:
        """What `people.py` has found so far, by the person's column."""
        return {}

    def pinned(self) -> Self:
        """For a promise that rests on several passes. A cluster would otherwise read its source anew in each."""
        frame = self.engine.pin(self.frame)
        return self if frame is self.frame else self.with_frame(frame)  # a new table would count its rows again

    def is_numeric(self, column: str) -> bool:
        return self.types[column] in ("integer", "decimal")

    @property
    def partitions(self) -> list[str]:
        """The columns whose values are the names of folders."""
        return [name for name, notes in self.notes.items() if notes.is_partition and name in self.columns]

    def with_frame(self, frame: Frame) -> Self:
        return replace(self, frame=frame)

    def with_same_rows(self, frame: Frame, notes: Mapping[str, Notes] | None = None) -> Self:
        """As `with_frame`, where only the columns differ. Counting the rows again could take a pass over the source."""
        table = replace(self, frame=frame, notes=self.notes if notes is None else notes)
        if "row_count" in vars(self):
            vars(table)["row_count"] = self.row_count
        return table

    def without_notes(self) -> Self:
        """For a look at columns that the user never asked for, on which nothing is to be remarked."""
        return self.with_same_rows(self.frame, {})

    def with_rows(self, rows: pl.DataFrame | pl.LazyFrame) -> Self:
        """Rows made in this process, to be handed back as the caller's kind of table."""
        labels = {name: replace(notes, remark="", read_error=None) for name, notes in self.notes.items()}
        return replace(self, frame=nw.from_native(rows.lazy()), engine=LocalEngine(), notes=labels)

    def select(self, columns: Iterable[str]) -> Self:
        names = list(dict.fromkeys(columns))
        self._use(names)
        if names == self.columns:
            return self
        return self.with_same_rows(self.frame.select(*names))

    def renamed(self, names: Mapping[str, str]) -> Self:
        notes = {names.get(name, name): each for name, each in self.notes.items()}
        return self.with_same_rows(self.frame.rename(dict(names)), notes)

    def requiring(self, names: Iterable[str | None]) -> Self:
        """The table with these columns spelt as the user spelt them, whatever their letter case in the file."""
        wanted = list(dict.fromkeys(as_name(name) for name in names if name is not None))
        renames: dict[str, str] = {}
        for name in wanted:
            if name in self.types:
                continue
            found = alike(name, self.types)
            if len(found) != 1 or found[0] in wanted or found[0] in renames:
                raise InputError(f'{self.name} has no column "{name}".{did_you_mean(name, self.types)}')
            renames[found[0]] = name
        table = self.renamed(renames) if renames else self
        table._use(wanted)
        return table

    def _use(self, columns: Iterable[str]) -> None:
        """A column is used when it is named, or when it leaves the engine."""
        used = {name: self.notes[name] for name in columns if name in self.notes}
        for name, notes in used.items():
            if notes.read_error:
                raise InputError(notes.read_error.what, notes.read_error.remedy, where=name)
        for notes in used.values():
            if notes.remark and notes.remark not in self.said:
                self.said.add(notes.remark)
                notify(notes.remark)

    def reduce(self, frame: Frame) -> pl.DataFrame:
        """Run a query on this table's engine and bring its small answer into memory."""
        tick()
        with self._reading():
            answer = self.engine.collect(frame)
        self._use(answer.columns)
        return answer

    def collect(self) -> pl.DataFrame:
        """Every row, in memory. Sample first, unless the table is known to be small."""
        return self.reduce(self.frame)

    def first_row_where(self, condition: nw.Expr) -> int | None:
        """The row, counted from 1, that an error should name."""
        with self._reading():
            row = self.engine.first_row(self.frame, condition)
        return None if row is None else row + 1

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            # A lazy scan meets a damaged file only now, and the library's own message may quote a cell.
            raise InputError(
                f"{self.name} could not be read to its end ({type(error).__name__}). It may be damaged, "
                "its parts may differ in their columns, or a value may not suit what was asked of its column."
            ) from None

    def hand_back(self) -> Any:
        """The rows as the kind of table that the caller gave."""
        match self.kind:
            case "pandas":
                return self.collect().to_pandas()
            case "arrow":
                return self.collect().to_arrow()
            case "polars":
                return self.collect()
        if self.cluster and self.cluster is not self.engine:
            return self.cluster.send(self.collect()).to_native()
        return self.frame.to_native()

    def __repr__(self) -> str:
        return f"<Table of {len(self.types)} columns>"


class RollUp(NamedTuple):
    """The arguments of `roll_up`."""

    parent: Table
    child: Table
    on: Sequence[str]
    key: Sequence[str]
    count_as: str | None
    totals: Mapping[str, str]


def _column_type(dtype: nw.dtypes.DType) -> ColumnType:
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "decimal"
    named: dict[Any, ColumnType] = {nw.Boolean: "boolean", nw.Date: "date", nw.Datetime: "datetime", nw.Time: "time"}
    return named.get(dtype.base_type(), "text")
