"""SAS, Stata and SPSS, with their labels and missing codes. Stata and SPSS are also written."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from discreet.model.errors import InputError
from discreet.model.progress import notify
from discreet.model.recodings import SUPPRESSED
from discreet.model.wording import listed
from discreet.tables.formats import labels
from discreet.tables.notes import Loaded, Notes
from discreet.tables.options import ReadOptions

_STATA_MISSING = "a"
_STATA_LARGEST_CODE = 2_147_483_620
_STATA_LARGEST_NUMBER = 2.0**1023
"""Stata keeps what lies above these two for its missing codes."""
_MONTHS_IN = {"%tm": 1, "%tq": 3, "%th": 6}
"""Stata's months, quarters and half-years, which pyreadstat leaves as numbers."""
_LONGEST_NAME = 32
_LONGEST_TITLE = 80
_RESERVED = re.compile(
    r"_all|_b|_coef|_cons|_n|_pi|_pred|_rc|_skip|byte|double|float|if|in|int|long|str(l|[0-9]+)|using|with"
    r"|all|and|by|eq|ge|gt|le|lt|ne|not|or|to",
    re.IGNORECASE,
)


def read(path: Path, options: ReadOptions) -> Loaded:
    values, about = _parse(path, options.get("encoding"))
    columns, notes = [], {}
    for name, cells in values.items():
        column, notes[name] = _column(name, cells, about)
        columns.append(column)
    return Loaded(pl.LazyFrame(columns), notes)


def _parse(path: Path, encoding: str | None) -> Any:
    common: dict[str, Any] = {"output_format": "dict", "encoding": encoding}
    match path.suffix.lower():
        case ".dta":
            return pyreadstat.read_dta(path, user_missing=True, **common)
        case ".xpt":
            return pyreadstat.read_xport(path, **common)
        case ".sas7bdat":
            values, about = pyreadstat.read_sas7bdat(path, **common)
            beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
            if catalogue := next(filter(Path.exists, beside), None):
                formats = pyreadstat.read_sas7bcat(catalogue, **common)[1].value_labels
                about.variable_value_labels = {
                    name: formats.get(key, {}) for name, key in about.variable_to_label.items()
                }
            return values, about
    return pyreadstat.read_sav(path, user_missing=True, **common)


def _column(name: str, cells: Sequence[Any], about: Any) -> tuple[pl.Series, Notes]:
    value_labels = about.variable_value_labels.get(name, {})
    stars = {code for code, label in value_labels.items() if label == SUPPRESSED}
    suppressed = pl.Series([cell in stars for cell in cells], dtype=pl.Boolean) if stars else None
    if letters := about.missing_user_values.get(name):
        cells = [None if cell in letters else cell for cell in cells]
    column = pl.Series(name, cells, strict=False)
    if column.dtype == pl.String:
        column = column.str.strip_chars_end(" ").replace("", None)
    if about.readstat_variable_types[name] == "float" and column.dtype.is_float():
        # Stata's 5.1 has four bytes. Widened bit for bit, it would fall on the wrong side of a band's edge.
        column = column.cast(pl.Float32).cast(pl.String).cast(pl.Float64)
    if months := _MONTHS_IN.get((about.original_variable_types.get(name) or "")[:3]):
        since_1960 = pl.lit(column).cast(pl.Float64).floor().cast(pl.Int64) * months
        column = pl.select(pl.date(1960 + since_1960 // 12, since_1960 % 12 + 1, 1).alias(name)).to_series()
    for codes in about.missing_ranges.get(name, []):
        if column.dtype.is_numeric() or column.dtype == pl.String:
            column = column.set(column.is_between(pl.lit(codes["lo"]), pl.lit(codes["hi"])).fill_null(False), None)
    return labels.decode(column, value_labels, about.column_names_to_labels.get(name) or "", suppressed)


def write(rows: pl.LazyFrame, path: Path, notes: Mapping[str, Notes]) -> None:
    table, stata = rows.collect(), path.suffix.lower() == ".dta"
    columns, titles, value_labels, missing = [], {}, {}, {}
    for column, name in zip(table, _legal_names(table.columns, path.name), strict=True):
        known = notes.get(column.name, Notes())
        titles[name] = (known.title or (column.name if name != column.name else ""))[: _LONGEST_TITLE if stata else 120]
        stored, codes, star = _stored(column, known.value_labels, stata=stata)
        columns.append(stored.alias(name))
        # The label of a value that was suppressed or not drawn could name the one person who had it.
        if codes and (used := set(stored) & codes.keys()):
            value_labels[name] = {code: label for code, label in codes.items() if code in used}
        if star is not None:
            missing[name] = [star]
    described: dict[str, Any] = {"column_labels": titles, "variable_value_labels": value_labels}
    try:
        if stata:
            pyreadstat.write_dta(pl.DataFrame(columns), path, missing_user_values=missing, **described)
        else:
            pyreadstat.write_sav(pl.DataFrame(columns), path, missing_ranges=missing, **described)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise InputError(
            f"Cannot write {path.name}: the disk is full, or the format cannot hold these values. Try Parquet."
        ) from None


def _stored(column: pl.Series, known: Mapping[float, str], *, stata: bool) -> tuple[pl.Series, dict[Any, str], Any]:
    """The column as it is stored, its value labels, and its missing code for suppressed cells, if it needs one."""
    if stata:
        known = {
            int(code): label for code, label in known.items() if code % 1 == 0 and abs(code) <= _STATA_LARGEST_CODE
        }
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= labels.LARGEST_EXACT_FLOAT).any():
        return column.cast(pl.String), {}, None
    if stata and column.dtype.is_numeric():
        sizes = column.cast(pl.Float64).fill_nan(None).abs()
        if (sizes >= _STATA_LARGEST_NUMBER).any():
            raise InputError(f'"{column.name}" holds a number too large for Stata, or infinity. Write Parquet instead.')
        if (sizes > _STATA_LARGEST_CODE).any():
            column = column.cast(pl.Float64)
    if column.dtype != pl.String:
        return column, dict(known) if column.dtype.is_numeric() else {}, None
    suppressed = (column == SUPPRESSED).fill_null(False)
    if not (known or suppressed.any()) or (encoded := labels.encode(column.replace("", None), known)) is None:
        return column, {}, None
    if not suppressed.any():
        return encoded.codes, encoded.labels, None
    star: Any
    if stata:
        star = _STATA_MISSING
        cells = [star if hidden else code for code, hidden in zip(encoded.codes, suppressed, strict=True)]
        stored = pl.Series(cells, dtype=pl.Object)
    else:
        taken = {*encoded.codes.unique(), *encoded.labels}
        star = next(code for code in (1.0 - 10**digits for digits in count(1)) if code not in taken)
        stored = encoded.codes.set(suppressed, star)
    return stored, {**encoded.labels, star: SUPPRESSED}, star


def _legal_names(names: list[str], file: str) -> list[str]:
    """Names that both programs accept. A changed name is kept as the variable's label."""
    legal: list[str] = []
    for name in names:
        stem = re.sub(r"\W", "_", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode())
        stem = stem if stem[:1].isalpha() and not _RESERVED.fullmatch(stem) else f"v{stem}"
        taken = {each.lower() for each in legal}
        endings = ("" if number == 1 else f"_{number}" for number in count(1))
        candidates = (stem[: _LONGEST_NAME - len(ending)] + ending for ending in endings)
        legal.append(next(each for each in candidates if each.lower() not in taken))
    if changed := [f'"{old}" is {new}' for old, new in zip(names, legal, strict=True) if old != new]:
        notify(f"To suit the format of {file}, {listed(changed)}.")
    return legal
