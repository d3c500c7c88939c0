"""Text as a field of a CSV file, in expressions that every engine runs."""

from collections.abc import Callable, Sequence

import narwhals.stable.v2 as nw
import polars as pl

from discreet.tables.cells.words import MISSING_AMONG_VALUES
from discreet.tables.engines.base import Frame

DELIMITERS = ",;\t|"

_PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
_FORMULA = r"'*(?:\s*[=+\-@][\s\S]|[\t\r])"


def as_fields(frame: Frame) -> Frame:
    """Each text column as it stands between the commas."""
    return _in_text_columns(frame, _unless_empty, _defusing, _quoting)


def from_fields(frame: Frame) -> Frame:
    """The text that `as_fields` was given, once a reader has taken off the quotes."""
    return _in_text_columns(frame, _unless_empty, _undefusing)


def csv_header(names: Sequence[str]) -> str:
    fields = as_fields(nw.from_native(pl.LazyFrame({"name": names}))).collect()["name"]
    return ",".join(fields.fill_null("")) + "\n"


def undefused(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'({_FORMULA})", "${1}") if text.str.starts_with("'").any() else text


def without_quoted(text: str) -> str:
    return "".join(text.split('"')[::2])


def _in_text_columns(frame: Frame, *changes: Callable[[nw.Expr], nw.Expr]) -> Frame:
    """One change after another. Nested in one expression, each would be built again wherever the next uses it."""
    texts = [name for name, dtype in frame.collect_schema().items() if dtype == nw.String]
    for change in changes if texts else ():
        frame = frame.with_columns(change(nw.col(name)).alias(name) for name in texts)
    return frame


def _unless_empty(text: nw.Expr) -> nw.Expr:
    return nw.when(text != "").then(text)


def _quoting(text: nw.Expr) -> nw.Expr:
    """Quoted if it holds any delimiter that a spreadsheet might split on, or if bare it would mean missing."""
    reads_as_missing = text.str.to_lowercase().is_in(MISSING_AMONG_VALUES)
    quoted = nw.concat_str(nw.lit('"'), text.str.replace_all('"', '""', literal=True), nw.lit('"'))
    return nw.when(text.str.contains(rf'[{DELIMITERS}"\r\n]|^\s|\s$') | reads_as_missing).then(quoted).otherwise(text)


def _undefusing(text: nw.Expr) -> nw.Expr:
    return nw.when(text.str.contains(f"^'{_FORMULA}")).then(text.str.slice(1)).otherwise(text)


def _defusing(text: nw.Expr) -> nw.Expr:
    """An apostrophe before text that a spreadsheet would run. Those already there gain one, so it can be undone."""
    runs = text.str.contains(f"^{_FORMULA}") & ~text.str.contains(_PLAIN_NUMBER)
    return nw.when(runs).then(nw.concat_str(nw.lit("'"), text)).otherwise(text)
