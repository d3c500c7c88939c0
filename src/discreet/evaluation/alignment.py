"""One column of several tables as numbers on one scale, although a file format may have changed its type."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from discreet.evaluation.columns import MISSING, AlignedColumn, Array, Kind
from discreet.model.errors import InputError
from discreet.model.numbering import number_keys

_MICROSECONDS_IN_A_YEAR = 365.2425 * 86_400e6
_TRUTH = {"true": "1", "false": "0"}


def align(parts: Sequence[pl.Series], order: Array | slice, *, as_labels: bool = False) -> AlignedColumn:
    """`parts` are the training column, whose type decides how the others are read, the holdout's and each copy's."""
    codes, distinct = zip(*map(_coded, parts), strict=True)
    train, holdout, *copies = distinct
    kind = "category" if as_labels else _kind(train.dtype)
    known = pl.Series(dtype=pl.String)
    if kind == "category":
        labels = pl.concat([_text(train), _as_labels_of(train, holdout)]).rechunk()
        known = labels.drop_nulls().unique().sort()
        made = _spelt_as(known, pl.concat([_as_labels_of(labels, copy) for copy in copies]))
        invented = made.filter(~made.is_in(known.implode())).unique().sort()
        numbers = pl.concat([labels, made]).cast(pl.Enum(pl.concat([known, invented]))).to_physical()
    else:
        tables = ["training table", "holdout", *["synthetic table"] * len(copies)]
        numbers = pl.concat([_numbers(part, train.dtype, table) for part, table in zip(distinct, tables, strict=True)])
        if any(part.dtype == pl.Float32 for part in parts):
            numbers = numbers.cast(pl.Float32)
    values, place = np.unique(_array(numbers), return_inverse=True)
    places = np.split(place.astype(np.min_scalar_type(len(values))), np.cumsum([len(each) for each in distinct[:-1]]))
    stacked = np.concatenate([own.take(each) for own, each in zip(places, codes, strict=True)])
    return AlignedColumn.coded(train.name, kind, values, stacked[order], len(parts[0]) + len(parts[1]), tuple(known))


def _coded(column: pl.Series) -> tuple[Array, pl.Series]:
    """Each row's place among the distinct values, and those. Only they need converting."""
    codes, firsts = number_keys(column.hash().to_numpy())
    return codes, column.gather(firsts)


def _kind(dtype: pl.DataType) -> Kind:
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if dtype.is_numeric() or dtype.is_temporal() else "category"


def _array(numbers: pl.Series) -> Array:
    values = numbers.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(values), values + 0.0, MISSING)


def _text(column: pl.Series) -> pl.Series:
    """CSV cannot tell an empty text from a missing one."""
    return column.cast(pl.String).replace("", None)


def _as_labels_of(real: pl.Series, column: pl.Series) -> pl.Series:
    """Codes such as "01" come back from CSV as numbers: each is given its real label again."""
    labels, text = _text(real).unique().drop_nulls().sort(), _text(column)
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        return text.str.to_lowercase() if len(labels) <= 2 and set(labels) <= _TRUTH.keys() else text
    meanings = pl.DataFrame({"label": labels, "number": _parse_numbers(labels)}).drop_nulls()
    meanings = meanings.unique("number", keep="first")
    restored = column.cast(pl.Float64).replace_strict(
        meanings["number"], meanings["label"], default=text, return_dtype=pl.String
    )
    return text.zip_with(text.is_in(labels.implode()).fill_null(value=True), restored)


def _spelt_as(known: pl.Series, text: pl.Series) -> pl.Series:
    """A label that differs from just one real label only in its case, spaces or underscores is that label."""
    if text.is_in(known.implode()).all():
        return text
    real, given = (each.str.to_lowercase().str.replace_all(r"[\s_]", "") for each in (known, text))
    is_clear = real.is_unique()
    return given.replace_strict(real.filter(is_clear), known.filter(is_clear), default=text, return_dtype=pl.String)


def _parse_numbers(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.to_lowercase().replace(_TRUTH).cast(pl.Float64, strict=False)


def _numbers(column: pl.Series, real_type: pl.DataType, table: str) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = _text(column)
    try:
        numbers = _convert(column, real_type)
    except pl.exceptions.PolarsError:
        numbers = pl.Series(column.name, dtype=pl.Float64).extend_constant(None, len(column))
    if numbers.null_count() > column.null_count():
        raise InputError(
            f'"{column.name}" holds {_kind(real_type)}s in the training table, but something else in the {table}.',
            "Give it the same type in each table.",
            where=column.name,
        )
    return numbers


def _convert(column: pl.Series, real_type: pl.DataType) -> pl.Series:
    is_text = column.dtype == pl.String
    if _kind(real_type) == "date":
        if column.dtype.is_numeric():
            column = column.clear(len(column))
        moments = column.str.to_datetime(strict=False) if is_text else column.cast(pl.Datetime)
        return 1970 + moments.dt.epoch("us") / _MICROSECONDS_IN_A_YEAR
    if real_type == pl.Time:
        return (column.str.to_time(strict=False) if is_text else column).cast(pl.Float64) / 3600e9
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return _parse_numbers(column) if is_text else column.cast(pl.Float64)
