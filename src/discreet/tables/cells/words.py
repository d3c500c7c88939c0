"""Text cells: the spellings of missing and stray spaces."""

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


def tidied(cells: pl.Series) -> pl.Series:
    """Spellings that look the same become the same."""
    if not cells.str.contains("^ | $|[^ -~]").any():
        return cells
    cells = cells.str.normalize("NFC").str.replace_many(["\u00a0", "\u202f", "\0", "\ufeff"], [" ", " ", "", ""])
    return cells.str.strip_chars()


def have_lookalikes(spellings: pl.Series) -> bool:
    folded = spellings.str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'").str.strip_suffix(".")
    return folded.n_unique() < spellings.n_unique()


def missing_among_values(spellings: pl.Series, is_literal: IsLiteral) -> list[str]:
    found = spellings.filter(spellings.str.to_lowercase().is_in(MISSING_AMONG_VALUES))
    return [word for word in found if not is_literal(word)]


def missing_in_text(spellings: pl.Series, is_literal: IsLiteral) -> list[str]:
    looks_missing = spellings.is_in(MISSING_ANYWHERE)
    others = spellings.filter(~looks_missing)
    # Among codes such as DE and ZA, or EU and APAC, NA is Namibia or North America.
    codes = 2 * others.str.contains("^[A-Z]{2,5}$").sum() >= len(others) and others.str.contains("^[A-Z]{2}$").any()
    return [word for word in spellings.filter(looks_missing) if not is_literal(word) and not (word == "NA" and codes)]
