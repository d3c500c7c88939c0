"""Numbers as people spell them."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Literal, cast

import polars as pl

from discreet.tables.cells.words import all_match
from discreet.tables.options import DecimalMark

UNITS = "€£$¥%"
# A leading zero, the plus of a telephone number, or more digits than a float keeps.
_CODE = r"^[+-]?0[0-9]|^\+[0-9 ]{7,}$"
_TOO_LONG_FOR_A_FLOAT = r"^[+-]?[0-9]{16,}$"
_LIKE_AN_EXPONENT = "^[0-9]+[eE][0-9]+$"
MAY_BE_A_CODE = f"{_CODE}|{_LIKE_AN_EXPONENT}"
_NO_THOUSANDS = "-?([0-9]+MARK([0-9]{1,2}|[0-9]{4,})|(0|[0-9]{4,})MARK[0-9]+)"
_FIRST_CELLS = 256
LOOKS_LIKE_A_NUMBER = "^[^A-Za-z]*[0-9]"
FEW_VALUES = 100
"""A column with more distinct numbers than this is a measure, and not a set of codes."""

Plain = Literal["whole", ".", ","]
"""Numbers as a program writes them, with nothing to decide: integers, or decimals with this mark."""
PLAIN_MISSING = "NA"
"""R writes it among numbers that are otherwise plain."""
MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
_PLAIN: dict[Plain, str] = {
    "whole": "0|-?[1-9][0-9]{0,17}",
    **{mark: f"-?(?:0|[1-9][0-9]{{0,14}})(?:[{mark}][0-9]+)?(?:[eE][+-]?[0-9]+)?" for mark in MARKS},
}


def find_plain(cells: pl.Series, is_cleared: bool, missing: Sequence[str]) -> tuple[Plain, pl.Series] | None:
    """The cells as numbers, if they prove a kind: no more plain numbers could change how their column is read.

    Declared codes for `missing` are no evidence. See `as_plain` for `is_cleared`.
    """
    first, evidence = cells[0] if len(cells) else None, cells
    if missing or first in (None, PLAIN_MISSING):
        evidence = cells.filter(~cells.is_in([PLAIN_MISSING, *missing]))
        first = evidence[0] if len(evidence) else None
    for kind in _kinds_of(first or ""):
        if (values := as_plain(cells, kind, is_cleared)) is not None:
            is_proved = kind == "whole" or any(
                _is_a_measure(each, kind) for each in (evidence.head(_FIRST_CELLS), evidence)
            )
            return (kind, values) if is_proved else None
    return None


def _is_a_measure(cells: pl.Series, mark: DecimalMark) -> bool:
    """Whether some of the first spellings of these plain decimals prove their mark, and are too many to be codes."""
    distinct = cells if len(cells) <= _FIRST_CELLS else cells.unique(maintain_order=True).head(_FIRST_CELLS)
    spellings = set(distinct.to_list()) - {None, PLAIN_MISSING}
    return len(_proved_decimals(spellings, mark)) > FEW_VALUES + 1


def few_plain(spellings: pl.Series) -> tuple[Plain, pl.Series] | None:
    """As `find_plain`, for all the spellings of a column. A few decimals will do, if no two are the same number."""
    if len(spellings) > _FIRST_CELLS:
        return find_plain(spellings, False, ())
    for kind in _kinds_of(spellings[0]):
        if (values := as_plain(spellings, kind, False)) is not None and not values.has_nulls():
            is_proved = kind == "whole" or len(_proved_decimals(spellings.to_list(), kind)) == len(spellings)
            return (kind, values) if is_proved else None
    return None


def _proved_decimals(spellings: Collection[str], mark: DecimalMark) -> set[float]:
    """Their values; but none if all are whole, or if the mark may stand between thousands."""
    values = {float(each.replace(",", ".")) for each in spellings}
    is_proved = any(map(re.compile(_NO_THOUSANDS.replace("MARK", f"[{mark}]")).fullmatch, spellings))
    return values if is_proved and any(value % 1 > 0 for value in values) else set()


def _kinds_of(spelling: str) -> list[Plain]:
    return [kind for kind, pattern in _PLAIN.items() if re.fullmatch(pattern, spelling)]


def as_plain(cells: pl.Series, kind: Plain, is_cleared: bool) -> pl.Series | None:
    """None unless every cell is such a number, or missing.

    If it `is_cleared` of cells that start with a plus or a needless zero, whatever can be cast is one.
    """
    pointed = cells.str.replace(",", ".", literal=True) if kind == "," else cells
    values = pointed.cast(type_of(kind), strict=False)
    if (lost := values.null_count() - cells.null_count()) and lost != (cells == PLAIN_MISSING).sum():
        return None
    is_plain = is_cleared and kind != "," and are_exact(values)
    return values if is_plain or all_match(cells, f"{_PLAIN[kind]}|{PLAIN_MISSING}") else None


def type_of(kind: Plain) -> pl.DataType:
    return pl.Int64() if kind == "whole" else pl.Float64()


def are_exact(values: pl.Series) -> bool:
    """False if a float is NaN, or so large that it may have lost digits."""
    if not values.dtype.is_float():
        return True
    least, most, total = (cast(float, each or 0.0) for each in (values.min(), values.max(), values.sum()))
    return math.isfinite(total) and max(-least, most) < 1e15


def traits(spellings: pl.Series, unit: str) -> list[pl.Series]:
    """All about a spelling that has a say in whether, and how, its column is numbers. The first is if it is none."""
    bare = signed(spellings, unit)
    point, comma = (parse_numbers(bare, mark) for mark in MARKS)
    patterns = (
        _CODE,
        _TOO_LONG_FOR_A_FLOAT,
        _LIKE_AN_EXPONENT,
        "[.,]",
        "[eE]",
        *(f"[{mark}]0*[1-9]" for mark in MARKS),
    )
    neither = point.is_null() & comma.is_null()
    beyond_integers = point.fill_null(comma).cast(pl.Float64).abs() >= 2.0**63
    marked = (bare.str.contains(pattern) for pattern in patterns)
    return [neither, point.is_null(), comma.is_null(), point != comma, beyond_integers, bare != spellings, *marked]


def are_codes(spellings: pl.Series) -> bool:
    """Whether reading these as numbers would lose something, such as a postcode's leading zero."""
    if spellings.str.contains(_CODE).any():
        return True
    long = spellings.filter(spellings.str.contains(_TOO_LONG_FOR_A_FLOAT))
    if not long.is_empty() and spellings.cast(pl.Int64, strict=False).has_nulls():
        return True
    return spellings.str.contains(_LIKE_AN_EXPONENT).any() and not spellings.str.contains("[.,]").any()


def count_spellings(spellings: pl.Series) -> int:
    """Rounding leaves `-0.0` beside `0.0`, which is no sign of a code."""
    return spellings.str.replace("^-(0[.,]?0*)$", "${1}").n_unique()


def unit_of(spellings: pl.Series) -> str:
    """The first currency or per cent sign. A cell with another one is then no number."""
    found = spellings.str.extract(f"([{UNITS}])").drop_nulls()
    return "" if found.is_empty() else str(found[0])


def signed(spellings: pl.Series, unit: str) -> pl.Series:
    """Without the unit, and with a plain minus in front where accountants put brackets or a minus behind.

    `unit` may be several signs. One among the digits stays, since 12€50 is not 1250.
    """
    if unit:
        outer = spellings.str.contains(f"^[^0-9.,]*[{unit}]|[{unit}][^0-9]*$")
        spellings = spellings.str.replace(f" ?[{unit}] ?", "").zip_with(outer.fill_null(False), spellings)
    return spellings.str.replace("^[−–]", "-").str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def parse_numbers(spellings: pl.Series, mark: DecimalMark) -> pl.Series:
    """Null where a spelling is no number. Whole numbers become integers, with every digit."""
    thousands = "[, '’]" if mark == "." else "[. '’]"
    whole = rf"([0-9]*|[1-9][0-9]{{0,2}}({thousands}[0-9]{{3}})+)"
    valid = spellings.str.contains(rf"^[+-]?({whole}([{mark}][0-9]*)?([eE][+-]?[0-9]+)?|(?i:inf|infinity))$")
    plain = spellings.set(~valid, None).str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    floats = plain.cast(pl.Float64, strict=False)
    integers = plain.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
    return integers if integers.null_count() == floats.null_count() else floats
