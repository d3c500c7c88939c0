"""The ways in which a column that the user left alone might be generalised."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from discreet.anonymity.patterns import Importance
from discreet.dataset.quantiles import quantile_bands
from discreet.model.arrays import Flags, Floats, Integers
from discreet.model.errors import InputError
from discreet.model.holders import highest_of_each, holders_of, nameable
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME, ONE_LABEL, POOLED, Bands, Groups, Period, Prefix, Recoding
from discreet.tables.levels import codes_under
from discreet.tables.people import person_codes
from discreet.tables.recode import labels_of, recode
from discreet.tables.table import Table

_BAND_COUNTS = (50, 20, 10, 6, 4, 3, 2)
_ROWS_IN_A_FINE_BAND = 200
_KEPT_CATEGORIES = (200, 50, 20, 10, 5, 3, 2, 1)
_LONGEST_CODE = 12
_SENSITIVE_BANDS = 5
_LARGEST_SMALL_COUNT = 20
_MOST_MONTHS = 24
_LEAST_APART = 0.25
"""A level that tells fewer of the key's pairs of rows apart would be suppression by another name, and uncounted."""
_MANY_VALUES, _COARSE_BITS = 20, 1.2
"""A key of many values that cannot be made this coarse may be given up whole, to leave room for the others."""
_BIAS = 2
"""Found by trial: on public tables, 0 and 1 leave a fifth of a last key blank to spare an earlier one a few bands."""


class Level(NamedTuple):
    recoding: Recoding | None
    codes: Integers
    shares: Floats
    is_pool: Flags
    """Both by code: its share of the rows, and whether it is `(other)`."""
    bits: float
    """The entropy."""
    apart: float
    """The share of pairs of rows that it tells apart."""

    def worth(self, shown: Floats, importance: Importance) -> float:
        """To the search, from the share of the rows that show each label. Among equal keys, that is their bits.

        Among ordered keys the first would then crowd out the rest. So a label is worth the share of the rows that it
        rules out, and blank or pooled rows discount the others, since what is left is a biased sample.
        """
        if importance != "ordered":
            return float(shown @ -np.log2(self.shares.clip(1 / len(self.codes))))
        rules_out = np.where(self.is_pool, 0, 1 - self.shares)
        return float(shown @ rules_out * (shown @ (rules_out > 0)) ** _BIAS)


def hierarchy_of(
    sample: Table,
    key: str,
    declared: Recoding | None,
    person: str | None,
    *,
    is_open: bool = True,
    may_be_raw: bool = True,
    may_go: bool = False,
) -> list[Level]:
    """The key's levels, from the coarsest. One that is not open to the search has just the declared level."""
    coarser = [] if not is_open else _merged_bands(declared) if declared else coarser_recodings(sample, key, person)
    finest, nothing, *others = _levels(sample, key, declared, coarser)
    candidates = [level for level in others if _LEAST_APART * finest.apart <= level.apart < finest.apart]
    candidates += [finest] if may_be_raw or not (candidates or may_go) else []
    stays_fine = finest.codes.max() > _MANY_VALUES and all(level.bits > _COARSE_BITS for level in candidates)
    if is_open and finest.bits and (may_go or stays_fine):
        candidates.append(nothing)
    # A level that adds classes without telling more rows apart is never worth having.
    worthwhile: list[Level] = []
    for level in sorted(candidates or [finest], key=lambda level: (level.bits, -level.apart)):
        if not worthwhile or level.apart > worthwhile[-1].apart:
            worthwhile.append(level)
    return worthwhile


def _levels(sample: Table, key: str, declared: Recoding | None, coarser: list[Recoding]) -> list[Level]:
    """The declared level, that of no information, and the coarser ones."""
    finest, *others = codes_under(sample, key, [declared, *coarser])
    levels, examples = [], np.unique(finest, return_index=True)[1]
    for recoding, codes in zip([declared, ONE_LABEL, *coarser], [finest, np.zeros_like(finest), *others], strict=True):
        shares = np.bincount(codes) / len(codes)
        bits = round(float(shares @ -np.log2(shares.clip(1 / len(codes)))), 9)
        is_pool = (np.bincount(codes[examples]) > 1) & isinstance(recoding, Groups)
        levels.append(Level(recoding, codes, shares, is_pool, bits, round(1 - float(shares @ shares), 12)))
    return levels


def _merged_bands(declared: Recoding) -> list[Recoding]:
    """Every second edge, and the middle one."""
    if not isinstance(declared, Bands) or len(edges := declared.edges) < 2:
        return []
    return [Bands(edges[1::2]), Bands((edges[(len(edges) - 1) // 2],))]


def coarser_recodings(sample: Table, column: str, person: str | None) -> list[Recoding]:
    match sample.types[column]:
        case "integer" | "decimal":
            counts = (count for count in _BAND_COUNTS if count <= max(10, sample.row_count // _ROWS_IN_A_FINE_BAND))
            return [bands for count in counts if (bands := _bands(sample, column, count, person))]
        case "date" | "datetime":
            return [Period("month"), Period("year")]
        case "text":
            return _for_text(sample, column, person)
    return []


def sensitive_bands(sample: Table, column: str, person: str | None, k: int, *, is_whole: bool) -> Bands | None:
    """Small counts stay counts, up to the last that k people reach. Other numbers go in fifths, if there are enough.

    Zero is a band of its own, and where many share a value, those above it are split too.
    `is_whole` says that the sample is the whole table.
    """
    rows = sample.select(filter(None, [column, person])).collect().drop_nulls(column)
    numbers = rows[column].cast(pl.Float64).to_numpy()
    highest = highest_of_each(numbers, person_codes(rows, person), k)
    has_negatives = bool((numbers < 0).any())
    if not has_negatives and highest[-1] <= _LARGEST_SMALL_COUNT and (numbers == numbers.round()).all():
        top = int(max(highest[-1], 1))
        return None if is_whole and highest[0] <= top else Bands(tuple(map(float, range(top))))
    wanted = int(np.clip(len(rows) // k, 2, _SENSITIVE_BANDS))
    if (bands := _bands(sample, column, wanted, person)) is None:
        return None
    above = rows.filter(rows[column] > bands.edges[-1])
    count = min(wanted - len(bands.edges), len(above) // FEWEST_PEOPLE_TO_NAME)
    more = _bands(sample.with_rows(above), column, count, person) if count > 1 else None
    zero = {0.0} if (numbers == 0).sum() >= k and not has_negatives else set()
    return Bands(tuple(sorted({*zero, *bands.edges, *(more.edges if more else ())})))


def sensitive_period(table: Table, column: str) -> Period:
    """The month, unless the dates span so many that each would be rare."""
    return Period("month" if len(labels_of(table, column, Period("month"))) <= _MOST_MONTHS else "year")


def _bands(sample: Table, column: str, count: int, person: str | None) -> Bands | None:
    with suppress(InputError):  # too few different numbers
        return quantile_bands(sample, column, count, person=person)
    return None


def _for_text(sample: Table, column: str, person: str | None) -> list[Recoding]:
    """Prefixes of what look like codes, and the commonest categories with one label for the rest."""
    rows = recode(sample.select(filter(None, [column, person])), {column: None}).collect()
    values = holders_of(rows[column], rows[person] if person else None).sort(
        "people", descending=True, maintain_order=True
    )
    common = nameable(values).to_list()
    counts = {min(count, len(common)) for count in _KEPT_CATEGORIES if 0 < min(count, len(common)) < len(values) - 1}
    pooled = [Groups({value: value for value in sorted(common[:count])}, POOLED) for count in sorted(counts)]
    return [*text_prefixes(values["value"]), *pooled]


def text_prefixes(values: pl.Series) -> list[Prefix]:
    """From the shortest, if the distinct `values` look like codes."""
    lengths = values.str.len_chars().to_numpy()
    is_code = values.str.contains("[0-9]").to_numpy() & (lengths <= _LONGEST_CODE)
    longest = min(lengths.max(), _LONGEST_CODE) if is_code.sum() > 0.9 * len(values) else 0
    return list(map(Prefix, range(1, longest)))
