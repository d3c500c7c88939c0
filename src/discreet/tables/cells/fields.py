"""Text as a field of a CSV file."""

import re
from collections.abc import Sequence

import polars as pl

from discreet.tables.cells.words import MISSING_AMONG_VALUES

DELIMITERS = ",;\t|"

PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
FORMULA = r"'*(?:\s*[=+\-@][\s\S]|[\t\r])"
"""The start of text that a spreadsheet would run, after any apostrophes."""
DEFUSED = f"^'({FORMULA})"
NEEDS_QUOTES = rf'[{DELIMITERS}"\r\n]|^\s|\s$'
"""Among them is any delimiter that a spreadsheet might split on."""

_TEXT = pl.col(pl.String)


def as_fields(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each text column as it stands between the commas.

    Text that a spreadsheet would run gets an apostrophe. Text that has some there gains one more, so it can be undone.
    """
    runs = _TEXT.str.contains(f"^{FORMULA}") & ~_TEXT.str.contains(PLAIN_NUMBER)
    defused = pl.when(runs).then("'" + _TEXT).when(_TEXT != "").then(_TEXT).name.keep()
    needs_quotes = _TEXT.str.contains(NEEDS_QUOTES) | _TEXT.str.to_lowercase().is_in(MISSING_AMONG_VALUES)
    enclosed = '"' + _TEXT.str.replace_all('"', '""', literal=True) + '"'
    return rows.with_columns(defused).with_columns(pl.when(needs_quotes).then(enclosed).otherwise(_TEXT).name.keep())


def from_fields(rows: pl.LazyFrame) -> pl.LazyFrame:
    """The text that `as_fields` was given, once a reader has taken off the quotes."""
    restored = pl.when(_TEXT.str.contains(DEFUSED)).then(_TEXT.str.slice(1)).when(_TEXT != "").then(_TEXT)
    return rows.with_columns(restored)


def csv_header(names: Sequence[str]) -> str:
    return ",".join(as_fields(pl.LazyFrame({"name": names})).collect()["name"].fill_null("")) + "\n"


def undefused(text: pl.Series) -> pl.Series:
    return text.str.replace(DEFUSED, "${1}") if text.str.starts_with("'").any() else text


def without_quoted(text: str) -> str:
    """A quote in mid-cell, as in `Rim 15"`, opens nothing."""
    return re.sub(f'(?<![^{DELIMITERS}\r\n ])(?:"[^"]*+"?)++', "", text)
