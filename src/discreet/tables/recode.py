"""A key as the engine groups it, and as people read it."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import polars as pl

from discreet.model.conditions import NUMBER
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import ONE_LABEL, SUPPRESSED, Bands, Groups, Period, Prefix, Recoding, Tails
from discreet.model.wording import exact
from discreet.tables.conditions import is_single_precision
from discreet.tables.spelling import spelt
from discreet.tables.table import Table

_CODE, _LABEL = "__code", "__label"
_MONTH = r"^[0-9]{4}(-| M)(0[1-9]|1[0-2])($|-[0-3][0-9])"
_YEAR = r"^[0-9]{4}($|-[01][0-9])"


class Coded(NamedTuple):
    """Rows are grouped on a cheap value, such as a band's number; only the distinct values are put into words."""

    value: nw.Expr
    label: Callable[[Any], str]
    """Raises an `InputError`, with the row, for the value that stands for cells which the recoding cannot take."""


def as_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return exact(value) if isinstance(value, float | Decimal) else str(value)  # type: ignore[arg-type]


def coded(table: Table, column: str, recoding: Recoding | None) -> Coded:
    """Empty text counts as missing, because a spreadsheet cannot keep the two apart.

    A recoding leaves its own labels and `*` as they are, so that a file can be read with the options that wrote it.
    """
    value = nw.col(column)
    if table.types[column] == "text":
        value = nw.when(value.cast(nw.String) != "").then(value.cast(nw.String))
    elif is_single_precision(table, column):
        value = value.cast(nw.String).cast(nw.Float64)  # 0.1 as it was typed, and not 0.10000000149
    match recoding:
        case Bands() | Tails():
            return _numbers(table, column, value, recoding)
        case Groups() if recoding == ONE_LABEL:
            return Coded(nw.lit(ONE_LABEL.other), str)
        case Groups():
            return _grouped(table, column, value, recoding)
        case Prefix(length):
            text = value if table.types[column] == "text" else spelt(table, column)
            return Coded(text.str.slice(0, length), str)
        case Period():
            return _dates(table, column, value, recoding)
    return Coded(value, str if table.types[column] in ("text", "integer") else as_text)


def labels_of(table: Table, column: str, recoding: Recoding | None) -> dict[Any, str]:
    """The label of each coded value that occurs."""
    return dict(_labelled(table, column, recoding).iter_rows())


def recode(table: Table, recodings: Mapping[str, Recoding | None]) -> Table:
    """Replace each named column by its labels, as text."""
    frame = table.frame
    for column, recoding in recodings.items():
        value = coded(table, column, recoding).value
        if table.types[column] == "text" and recoding is None:
            frame = frame.with_columns(value.alias(column))
            continue
        frame = frame.with_columns(value.alias(_CODE))
        if isinstance(recoding, Bands) and table.is_numeric(column):  # these labels are known without a pass
            frame = table.engine.look_up(frame, pl.DataFrame({_LABEL: recoding.labels}), _CODE)
        else:
            frame = table.engine.join_small(frame, _labelled(table, column, recoding), [_CODE])
        frame = frame.with_columns(nw.col(_LABEL).alias(column)).drop(_CODE, _LABEL)
    return table.with_same_rows(frame)


def _labelled(table: Table, column: str, recoding: Recoding | None) -> pl.DataFrame:
    value, label = coded(table, column, recoding)
    distinct = table.reduce(table.frame.select(value.alias(column)).unique())[column].drop_nulls()
    return pl.DataFrame({_CODE: distinct, _LABEL: pl.Series(map(label, distinct), dtype=pl.String)})


def _numbers(table: Table, column: str, value: nw.Expr, recoding: Bands | Tails) -> Coded:
    if table.is_numeric(column):
        return _coarsened(value, recoding, whole=table.types[column] == "integer")
    if table.types[column] != "text":
        raise InputError(f'"{column}" does not hold numbers, so it cannot be banded.')
    if isinstance(recoding, Bands):
        own = {label: float(band) for band, label in enumerate(recoding.labels)}
    else:
        own = {label: float(end) for end, label in recoding.label_of.items()}
    # Labels are not parsed, which would be most of the work on a file that holds nothing else.
    known, rest = _mapped(value, own, nw.Float64()), nw.when(~value.is_in(list(own))).then(value)
    written = nw.when(rest.str.contains(f"^{NUMBER}$")).then(rest).cast(nw.Float64)
    code, label = _coarsened(nw.when(written.abs() < math.inf).then(written), recoding, whole=False)
    problem = "is neither a number nor one of its bands. Correct it, or leave it empty"
    return _from_text(table, column, value, Coded(nw.coalesce(known, code.cast(nw.Float64)), label), problem)


def _coarsened(number: nw.Expr, recoding: Bands | Tails, *, whole: bool) -> Coded:
    if isinstance(recoding, Tails):
        ends = recoding.label_of
        clipped = number.cast(nw.Float64).clip(recoding.bottom, recoding.top)
        return Coded(nw.when(~number.is_null()).then(clipped), lambda kept: ends.get(kept) or as_text(kept))
    # A whole edge spares the engine from turning whole numbers into decimals.
    edges = [math.floor(edge) if whole and abs(edge) < 2**53 else edge for edge in recoding.edges]
    labels = recoding.labels
    return Coded(band_of(number, edges), lambda band: labels[int(band)])


def band_of(number: nw.Expr, edges: Sequence[float]) -> nw.Expr:
    """How many edges lie under each number. A search by halves is three times as fast as a sum of comparisons."""

    def search(first: int, last: int) -> nw.Expr:
        if first == last:
            return nw.lit(first, nw.Int8 if len(edges) < 2**7 else nw.Int32)
        middle = (first + last) // 2
        return nw.when(number > edges[middle]).then(search(middle + 1, last)).otherwise(search(first, middle))

    return nw.when(~number.is_null()).then(search(0, len(edges)))


def _dates(table: Table, column: str, value: nw.Expr, period: Period) -> Coded:
    """A month is written `2024 M03`, which a spreadsheet does not turn back into a day."""
    yearly = period.unit == "year"

    def label(code: float) -> str:
        return str(int(code)) if yearly else f"{int(code) // 100} M{int(code) % 100:02}"

    if table.types[column] in ("date", "datetime"):
        year = value.dt.year().cast(nw.Int32)
        return Coded(year if yearly else year * 100 + value.dt.month(), label)
    text = value if table.types[column] == "text" else spelt(table, column)
    digits = text.str.replace_all("[^0-9]", "").str.slice(0, 4 if yearly else 6)
    code = nw.when(text.str.contains(_YEAR if yearly else _MONTH)).then(digits).cast(nw.Int32)
    return _from_text(table, column, text, Coded(code, label), "is not a date. Write it as 2024-03-31")


def _from_text(table: Table, column: str, text: nw.Expr, parsed: Coded, problem: str) -> Coded:
    """Parsed values are finite, which leaves one infinity for `*` and the other for text that could not be parsed."""
    unparsed = nw.when(text == SUPPRESSED).then(math.inf).otherwise(-math.inf)
    value = nw.when(~text.is_null()).then(nw.coalesce(parsed.value.cast(nw.Float64), unparsed))

    def label(code: float) -> str:
        if code == -math.inf:
            raise InputError(f'"{column}" in row {table.first_row_where(value == code):,} {problem}.')
        return SUPPRESSED if code == math.inf else parsed.label(code)

    return Coded(value, label)


def _grouped(table: Table, column: str, value: nw.Expr, groups: Groups) -> Coded:
    """No label is empty, so empty text stands for a value that is not listed."""
    label_of: dict[Any, str] = {label: label for label in (*groups.labels, SUPPRESSED)} | dict(groups.label_of)
    if table.is_numeric(column):
        value = value.cast(nw.Float64) if table.types[column] == "decimal" else value.cast(nw.Int64)
        label_of = _by_number(label_of, whole=table.types[column] == "integer")
    else:
        value = value.cast(nw.String)
    group = nw.when(~value.is_null()).then(_mapped(value, label_of, nw.String()).fill_null(groups.other or ""))

    def label(name: str) -> str:
        if name:
            return name
        lacking = "hierarchy (whose first line is a header) lacks" if groups.hierarchy else "groups lack"
        raise InputError(
            f'"{column}" in row {table.first_row_where(group == ""):,} holds a value that its {lacking}.',
            Remedy("List the value, or give {}, a label for all that are not listed.", Option("other", "Rest", column)),
            where=column,
        )

    return Coded(group, label)


def _by_number(label_of: Mapping[str, str], *, whole: bool) -> dict[float, str]:
    """`1`, `01` and `1.0` all name the same number."""
    numbers: dict[float, str] = {}
    for text, label in label_of.items():
        try:
            number = Decimal(text)
        except ArithmeticError:
            continue
        if number.is_finite() and (not whole or (abs(number) < 2**63 and number % 1 == 0)):
            numbers[int(number) if whole else float(number)] = label
    return numbers


def _mapped(value: nw.Expr, mapping: Mapping[Any, Any], dtype: nw.dtypes.DType) -> nw.Expr:
    """Missing wherever the mapping has no entry."""
    if not mapping:
        return nw.when(value.is_null()).then(nw.lit(None, dtype))
    return value.replace_strict(dict(mapping), default=None, return_dtype=dtype)
