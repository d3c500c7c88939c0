"""What a column's values look like: addresses, names, measurements or numbers that were handed out."""

import re

import numpy as np
import polars as pl

from discreet.model.arrays import Integers

PERSONAL = {
    "e-mail addresses": r"[^@\s]+@[^@\s]+\.[^@\s]+",
    "bank account numbers": r"[A-Z]{2}\d\d( ?[A-Z\d]){11,30}",
    "telephone numbers": r"[+(0]([ ().-]{0,2}\d){8,15}|\d{3}[ .-]\d{3}[ .-]\d{4}",
}
"""These identify however many rows hold each."""
TRACEABLE = {
    "web addresses": r"https?://\S+",
    "IP addresses": r"(\d{1,3}\.){3}\d{1,3}",
    "number plates": r"[A-Z]{2}[ -]?\d{3}[ -]?[A-Z]{2}|[A-Z]{2}\d\d ?[A-Z]{3}|[A-Z]{1,3}-[A-Z]{1,2}[ -]?\d{1,4}",
}
_CAPITALISED = r"[^\W\d_a-zß-ÿа-яα-ω]([^\W\d_]|['’.-])*"
NAME = rf"{_CAPITALISED},?( [a-z]{{2,3}})*( {_CAPITALISED}){{1,3}}"
SENTENCE = r"(\S+\s+){3}[\s\S]+"
MEASUREMENT = (
    r"\d{4}[-/]\d\d([-/]\d\d([T ].*)?)?|\d\d?[-/.]\d\d?[-/.]\d{4}( .*)?|\d\d?:\d\d(:\d\d)?|[-+]?\d+[.,]\d+"
    r"|(over |up to |\S+ to )-?[\d.]+"
)
COMPACT_DATE = r"(19|20)\d\d(0\d|1[0-2])[0-3]\d"

_VALUES_READ, _LONGEST = 60, 200


def as_codes(column: pl.Series) -> pl.Series | None:
    """Trimmed text or whole numbers, with blanks missing. None for any other type, which no key has."""
    if column.dtype in (pl.Int128, pl.UInt128):
        narrow = column.cast(pl.Int64, strict=False)
        column = narrow if narrow.count() == column.count() else column.cast(pl.String)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        trimmed = column.cast(pl.String).str.strip_chars()
        return trimmed.replace("", None) if (trimmed == "").any() else trimmed
    if column.dtype.is_float() and (column == column.round()).all() and (column.abs() < 2**63).all():
        return column.cast(pl.Int64)
    return column if column.dtype.is_integer() else None


def share_like(values: pl.Series, pattern: str) -> float:
    """The share of these values, none of them missing, that match the pattern as a whole."""
    some, matches = _some_of(values), re.compile(pattern).fullmatch
    return sum(matches(value) is not None for value in some) / len(some)


def _some_of(values: pl.Series) -> list[str]:
    places = np.arange(0, len(values), 1 + len(values) // _VALUES_READ, dtype=np.uint32)
    return [str(value)[:_LONGEST] for value in values[places].to_list()]


def what_it_holds(values: pl.Series, patterns: dict[str, str]) -> str | None:
    return next((what for what, pattern in patterns.items() if share_like(values, pattern) >= 0.5), None)


def steps_of_one(rising: pl.Series) -> int:
    """How many of these distinct whole numbers lie the smallest possible step above the one before."""
    gaps = np.diff(rising.cast(pl.Float64).to_numpy()).clip(1, 2**53).astype(np.int64)
    return int((gaps == np.gcd.reduce(gaps)).sum())


def are_running_numbers(rising: pl.Series, holders: int) -> bool:
    """Measurements tie at least half as often as they fall one step apart. Numbers that were handed out do not."""
    neighbours, ties = steps_of_one(rising), holders - len(rising)
    return bool(ties < neighbours / 4 and neighbours - 2 * ties > 3 * np.sqrt(2 * (neighbours + ties)))


def are_long_numbers(values: pl.Series) -> bool:
    lengths = np.array([len(value) for value in _some_of(values)])
    return bool(np.median(lengths) >= 14 or 8 <= lengths.min() == lengths.max())


def repeats_evenly(counts: Integers) -> bool:
    """As a person's ID does in a panel. The sizes of categories vary at least as much as chance makes them."""
    return bool(len(counts) >= 100 and counts.var() < (counts.mean() - 1) / 4)
