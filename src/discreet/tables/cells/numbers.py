"""Numbers as people spell them."""

import re
from typing import Literal

import polars as pl

from discreet.tables.options import DecimalMark

UNITS = "€£$¥%"
# A leading zero, the plus of a telephone number, or more digits than a float keeps.
_CODE = r"^[+-]?0[0-9]|^\+[0-9 ]{7,}$"
_TOO_LONG_FOR_A_FLOAT = r"^[+-]?[0-9]{16,}$"
_LIKE_AN_EXPONENT = "^[0-9]+[eE][0-9]+$"
_NO_THOUSANDS = r"^-?([0-9]+MARK([0-9]{1,2}|[0-9]{4,})|(0|[0-9]{4,})MARK[0-9]+)$"
LOOKS_LIKE_A_NUMBER = "^[^A-Za-z]*[0-9]"
FEW_VALUES = 100
"""A column with more distinct numbers than this is a measure, and not a set of codes."""

Plain = Literal["whole", ".", ","]
"""Numbers as a program writes them, with nothing to decide: integers, or decimals with this mark."""
PLAIN_MISSING = "NA"
"""R writes it among numbers that are otherwise plain."""
MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")


def plain_kind(spellings: pl.Series) -> Plain | None:
    """The kind that these distinct spellings prove: no more plain numbers could change how their column is read."""
    if spellings.is_empty() or not re.fullmatch("[-+.,0-9eE]+", spellings[0]):
        return None
    if spellings.str.contains(_plain_pattern("whole")).all():
        return "whole"
    for mark in MARKS if len(spellings) > FEW_VALUES else ():
        is_proved = spellings.str.contains(_NO_THOUSANDS.replace("MARK", f"[{mark}]")).any()
        if is_proved and (values := as_plain(spellings, mark)) is not None:
            return mark if values.n_unique() > FEW_VALUES + 1 and (values != values.floor()).any() else None
    return None


def as_plain(cells: pl.Series, kind: Plain) -> pl.Series | None:
    """None unless every cell is such a number, or missing."""
    if not cells.str.contains(f"{_plain_pattern(kind)}|^{PLAIN_MISSING}$").all():
        return None
    pointed = cells.str.replace(",", ".", literal=True) if kind == "," else cells
    return pointed.cast(pl.Int64 if kind == "whole" else pl.Float64, strict=False)


def _plain_pattern(kind: Plain) -> str:
    if kind == "whole":
        return "^(0|-?[1-9][0-9]{0,17})$"
    return f"^-?(0|[1-9][0-9]{{0,14}})([{kind}][0-9]+)?([eE][+-]?[0-9]+)?$"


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
