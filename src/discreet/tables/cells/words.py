"""Text cells: the spellings of missing and stray spaces."""

import re
import unicodedata
from collections.abc import Callable

import polars as pl

MISSING_ANYWHERE = frozenset(
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "(null)", "NaN", "nan", "NaT", "\\N", "."]
)
"""Letter case counts, since Na, Nan and Null are names."""

MISSING_AMONG_VALUES = frozenset(
    {word.lower() for word in MISSING_ANYWHERE}
    | {"n.a.", "none", "nil", "missing", "-", "--", "–", "—", "?", ".."}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""In lower case. Among numbers or dates these mean missing; in a text column they may be categories."""

IsLiteral = Callable[[str], bool]
"""Whether the file marks a spelling of missing as true text, as CSV does with quotes."""

FORMULA_STARTS = ("=", "+", "-", "@")

_FULL_WIDTH_NUMBER = "^[ -@\uff01-\uff20]*[\uff10-\uff19][ -@\uff01-\uff20]*$"
"""Digits and punctuation as an East Asian keyboard types them."""
_QUICKER_IN_PYTHON = 1000
"""So many spellings are matched in the time that polars takes to start."""


def all_match(cells: pl.Series, pattern: str) -> bool:
    """Whether the pattern, which Python and polars must read alike, matches the whole of each cell that is not null."""
    if len(cells) > _QUICKER_IN_PYTHON:
        return cells.str.contains(f"^(?:{pattern})$").all()
    matches = re.compile(pattern).fullmatch
    return all(cell is None or matches(cell) for cell in cells.to_list())


def any_match(cells: pl.Series, pattern: str) -> bool:
    """See `all_match`."""
    if len(cells) > _QUICKER_IN_PYTHON:
        return cells.str.contains(f"^(?:{pattern})$").any()
    matches = re.compile(pattern).fullmatch
    return any(cell is not None and matches(cell) for cell in cells.to_list())


def tidied(cells: pl.Series) -> pl.Series:
    """Spellings that look the same become the same."""
    if all_match(cells, "(?:[!-~](?:[ -~]*[!-~])?)?"):
        return cells
    cells = cells.str.normalize("NFC").str.replace_many(["\u00a0", "\u202f", "\0", "\ufeff"], [" ", " ", "", ""])
    if (is_wide := cells.str.contains(_FULL_WIDTH_NUMBER).fill_null(False)).any():
        cells = cells.str.normalize("NFKC").zip_with(is_wide, cells)
    return cells.str.strip_chars()


def have_lookalikes(spellings: pl.Series) -> bool:
    distinct = set(spellings.to_list()) - {None}
    folded = {unicodedata.normalize("NFKC", each).lower().replace("’", "'").removesuffix(".") for each in distinct}
    return len(folded) < len(distinct)


def missing_among_values(spellings: pl.Series, is_literal: IsLiteral) -> list[str]:
    found = spellings.filter(spellings.str.to_lowercase().is_in(MISSING_AMONG_VALUES))
    return [word for word in found if not is_literal(word)]


def missing_in_text(spellings: pl.Series, is_literal: IsLiteral) -> list[str]:
    looks_missing = spellings.is_in(MISSING_ANYWHERE)
    others = spellings.filter(~looks_missing)
    # Among codes such as DE and ZA, or EU and APAC, NA is Namibia or North America.
    codes = 2 * others.str.contains("^[A-Z]{2,5}$").sum() >= len(others) and others.str.contains("^[A-Z]{2}$").any()
    return [word for word in spellings.filter(looks_missing) if not is_literal(word) and not (word == "NA" and codes)]
