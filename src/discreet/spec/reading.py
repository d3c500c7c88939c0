"""The lines of a spec that settle how a file is read."""

from typing import Literal, cast

from pydantic import Field

from discreet.spec.base import Frozen
from discreet.tables.options import EmptyPerson, ReadOptions


class Reading(Frozen):
    sheet: str | None = Field(None, description="The sheet of a workbook, or the object in an R file.")
    encoding: str | None = Field(None, description="The encoding of a text file, such as utf-8 or cp1252.")
    delimiter: str | None = Field(None, description="What separates the columns: one character, or tab.")
    header_row: int | None = Field(None, ge=1, description="The row that holds the column names, counted from 1.")
    no_header: bool | None = Field(None, description="The first row is data. Columns are named by their position.")
    decimal_mark: Literal[".", ","] | None = Field(None, description="How to read 1.234 and 1,234.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(None, description="How to read 01/02/2024.")
    date_format: dict[str, str] | None = Field(None, description="Columns of dates, each with its strftime format.")
    last_year: dict[str, int] | None = Field(None, description="Columns with years of two digits, each with its last.")
    missing: tuple[str | float, ...] | None = Field(None, description="More codes that mean missing.")
    as_text: tuple[str, ...] | None = Field(None, description="Columns to keep as they are spelt.")
    shared: tuple[str, ...] | None = Field(None, description="Columns that look like a person's key, but are not.")
    empty_person: EmptyPerson | None = Field(None, description="What becomes of rows whose person is empty.")

    @property
    def reading(self) -> ReadOptions:
        """The options that were given, for `open_table(path, **reading)`."""
        return cast(ReadOptions, self.model_dump(include=set(Reading.model_fields), exclude_none=True))
