"""Whether a column quotes an identifier: the row's own, as a mandate does, or another's, as a referral does."""

import numpy as np
import polars as pl

from discreet.model.arrays import Integers

_ROWS_READ, _FEWEST_QUOTED, _TIMES_CHANCE = 5_000, 10, 5
_SHORTEST, _NUMBER = 4, r"\d{5,18}"


def quotes(codes: pl.Series, identifiers: pl.Series) -> bool:
    """Both are as `as_codes` gives them, row by row."""
    rows = (
        pl.DataFrame({"code": codes, "identifier": identifiers}).drop_nulls("code").unique("code", maintain_order=True)
    )
    rows = rows.gather_every(1 + len(rows) // _ROWS_READ).cast(pl.String)
    known = identifiers.drop_nulls()
    return _quotes_own(rows.drop_nulls()) or _are_among(rows["code"], known) or _quotes_numbers(rows["code"], known)


def _quotes_own(rows: pl.DataFrame) -> bool:
    """An identifier's number counts without its prefix. Chance is judged with the identifiers of other rows."""
    number = pl.col("identifier").str.extract(rf"^\D*({_NUMBER})\D*$")
    rows = rows.with_columns(identifier=number.fill_null(pl.col("identifier"))).select(pl.all().str.to_lowercase())
    rows = rows.filter(pl.col("identifier").str.len_chars() >= _SHORTEST)
    own, others = pl.col("identifier"), pl.col("identifier").reverse()
    found, by_chance = (rows.filter(pl.col("code").str.contains(each, literal=True)).height for each in (own, others))
    return found >= max(_FEWEST_QUOTED, _TIMES_CHANCE * by_chance)


def _are_among(codes: pl.Series, identifiers: pl.Series) -> bool:
    """Only codes with both letters and digits count. A town may be a surname by chance, and an amount a number."""
    mixed = codes.filter(codes.str.contains(r"\d") & codes.str.contains(r"\pL") & (codes.str.len_chars() > _SHORTEST))
    return int(mixed.is_in(identifiers.cast(pl.String).implode()).sum()) >= _FEWEST_QUOTED


def _quotes_numbers(codes: pl.Series, identifiers: pl.Series) -> bool:
    """Chance is judged by the numbers one step away. Running numbers tell only if these fill their narrow range."""
    if len(numbers := _numbers(codes)) < _FEWEST_QUOTED or len(known := _numbers(identifiers)) < _FEWEST_QUOTED:
        return False
    step = np.gcd.reduce(np.diff(known))
    found, by_chance = (int(np.isin(each, known).sum()) for each in (numbers, numbers + step))
    is_narrow = 2 * known[-1] < 3 * known[0] and found >= 0.98 * len(numbers)
    fills_it = 2 * np.ptp(numbers) > np.ptp(known) and np.gcd.reduce(np.diff(numbers)) == step
    return bool((is_narrow and fills_it) or found >= max(_FEWEST_QUOTED, _TIMES_CHANCE * by_chance))


def _numbers(codes: pl.Series) -> Integers:
    """The distinct long numbers in them, in order."""
    runs = (
        codes.cast(pl.String)
        .str.replace_all(r"(\d)[ -](\d)", "$1$2")
        .str.extract_all(_NUMBER)
        .explode()
        .cast(pl.Int64, strict=False)
    )
    return runs.drop_nulls().unique().sort().to_numpy()
