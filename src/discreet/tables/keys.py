"""Columns that are the key of a person or a policy although their values repeat."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from discreet.tables import names, shapes
from discreet.tables.agreement import Blocks, Sample

_FEWEST_VALUES = 5
_FEWEST_UNNAMED = 30
"""With fewer values, a column that is neither named as a key nor full of addresses is taken for a category."""
MOSTLY_DISTINCT = 0.8
"""Categories that are drawn at random reach this only where there are twice as many of them as rows."""
_FEW_REPEATS = 0.01
_OWN_CODES = "it is a code that few rows share"
_DESCRIBES = (names.NOT_A_PERSON, names.AMOUNT, names.AGE, names.BIRTH, names.PERIOD)


class RepeatingKey(NamedTuple):
    column: str
    reason: str
    """A clause about "it", which quotes no cell."""
    blocks: Blocks


def find_repeating_keys(sample: Sample, among: Iterable[str] | None = None) -> list[RepeatingKey]:
    """The likeliest person first: one that is named so, and then the key that joins the most rows."""
    found = []
    for column in map(sample.rows.get_column, sample.columns if among is None else among):
        if not _FEWEST_VALUES <= sample.distinct[column.name] < column.count():
            continue
        codes = _without_placeholders(column) if _may_be_key(column.name, sample) else None
        if codes is not None and (reason := _why_it_is_a_key(codes, sample)):
            found.append(
                (codes.n_unique() - len(codes), RepeatingKey(column.name, reason, sample.sharing([column.name])))
            )
    found.sort(key=lambda each: (not names.suggests(each[1].column, names.PERSON_KEY), each[0]))
    return [key for _, key in found]


def could_be_a_key(column: pl.Series) -> bool:
    """Whether the values bear out a key's name: `claims_no` is a count, `policy` a product, `insured` an amount."""
    codes = shapes.as_codes(column)
    if codes is None or (values := codes.drop_nulls().unique()).len() < min(2 * _FEWEST_VALUES, len(column) / 2):
        return False
    if values.dtype == pl.String:
        is_code = shapes.share_like(values, r".*\d.*") >= 0.5 and shapes.share_like(values, shapes.MEASUREMENT) < 0.5
        return is_code or len(values) >= min(_FEWEST_UNNAMED, len(column) / 2)
    is_count = (values.cast(pl.Int64, strict=False) < 100).all() and (codes <= 2).sum() > 0.5 * codes.count()
    return not is_count and (values % 100 != 0).sum() > 0.5 * len(values)


def _may_be_key(name: str, sample: Sample) -> bool:
    """From the name, the type and the count of values, which rule out most columns at little cost."""
    if names.suggests(name, names.PERSON_KEY) or names.suggests(name, names.POLICY_KEY):
        return True
    if (column := sample.rows[name]).dtype.is_numeric():
        is_varied = sample.distinct[name] >= _FEWEST_UNNAMED and not names.suggests(name, *_DESCRIBES)
    else:
        is_varied = sample.distinct[name] >= _FEWEST_UNNAMED or "@" in str(column.slice(0, 100).to_list())
    return is_varied and not names.suggests(name, names.HOUSEHOLD_KEY)


def _without_placeholders(column: pl.Series) -> pl.Series | None:
    """The filled cells, less -1 among numbers and such words as "unknown" among codes or addresses."""
    if (codes := shapes.as_codes(column)) is None or (codes := codes.drop_nulls()).is_empty():
        return None
    is_real = codes.str.contains("[0-9@]") if codes.dtype == pl.String else codes >= 0
    if is_real.all():
        return codes
    return codes.filter(is_real) if codes.filter(~is_real).n_unique() <= 2 < is_real.sum() else codes


def _why_it_is_a_key(codes: pl.Series, sample: Sample) -> str | None:
    name, values = codes.name, codes.unique(maintain_order=True)
    is_text = codes.dtype == pl.String
    if not _FEWEST_VALUES <= len(values) < len(codes):
        return None
    if names.suggests(name, names.PERSON_KEY) and could_be_a_key(codes):
        return "its name and values are those of a person's key"
    if names.suggests(name, names.POLICY_KEY) and could_be_a_key(codes):
        has_members = any(names.suggests(other, names.PERSON_KEY) for other in sample.columns)
        is_scheme = has_members and sample.sharing([name]).mixes_people
        return None if is_scheme else "its name and values are those of a policy's key"
    if shapes.share_like(values, shapes.MEASUREMENT if is_text else shapes.COMPACT_DATE) >= 0.9:
        return None
    holds = shapes.what_it_holds(values, shapes.PERSONAL) if is_text else None
    if not holds and (len(values) < _FEWEST_UNNAMED or names.suggests(name, *_DESCRIBES)):
        return None
    is_code = _are_codes(values)
    if not (holds or is_code or is_text or shapes.are_running_numbers(values.sort(), len(codes))):
        return None
    blocks = sample.sharing([name])
    if _is_coincidence(codes, values, blocks):
        return None
    if holds:
        is_office = len(values) < _FEWEST_UNNAMED or names.suggests(name, names.NOT_A_PERSON)
        return None if is_office and blocks.mixes_people else f"it holds {holds}"
    # A client's cars may have different drivers. Towns and models have shorter codes than this.
    if is_text and is_code and len(values) >= MOSTLY_DISTINCT * len(codes) and _are_long(values):
        return _OWN_CODES
    return None if blocks.mixes_people else _why_blocks_are_people(codes, values, blocks, is_code=is_code)


def _are_long(values: pl.Series) -> bool:
    if values.dtype == pl.String:
        return shapes.share_like(values, r"(\D*\d){6}.*") >= 0.8
    return shapes.are_long_numbers(values)


def _are_codes(values: pl.Series) -> bool:
    """Single words with digits in them; or numbers that are long, or that fill half of their range."""
    if values.dtype == pl.String:
        return shapes.share_like(values, r"\S*\d\S*") >= 0.8
    return shapes.are_long_numbers(values) or shapes.steps_of_one(values.sort()) >= 0.5 * len(values)


def _is_coincidence(codes: pl.Series, values: pl.Series, blocks: Blocks) -> bool:
    """A few values come twice, in rows that have nothing else in common: a slip, or a number drawn twice."""
    if len(codes) - len(values) > max(_FEW_REPEATS * len(codes), 1) or (codes.unique_counts() > 2).any():
        return False
    sample = blocks.sample
    detailed = [name != codes.name and sample.distinct[name] >= _FEWEST_UNNAMED for name in sample.columns]
    return not ((blocks.agreement > 0.75) & detailed).any()


def _why_blocks_are_people(codes: pl.Series, values: pl.Series, blocks: Blocks, *, is_code: bool) -> str | None:
    name, is_text, details = codes.name, codes.dtype == pl.String, len(blocks.shared) - 1
    # A first name tells the sex, and a model's name its weight, so words need more behind them than codes do.
    if blocks.shares_birth_with(name) or (blocks.shares_sex and (details >= 3 or (is_code and is_text))):
        return "rows with the same value share a person's details"
    if blocks.has_named_period or (blocks.periods and len(values) >= 100 and (is_text or details)):
        return "each value comes once in a period"
    if not is_text:
        if shapes.are_running_numbers(values.sort(), len(codes)):
            return "it holds running numbers"
    elif shapes.share_like(values, f"{shapes.NAME}|{shapes.SENTENCE}") >= 0.5:
        return None
    elif len(values) >= MOSTLY_DISTINCT * len(codes):
        return _OWN_CODES
    if not is_code:
        return None
    if shapes.repeats_evenly(codes.unique_counts().to_numpy()):
        return "each value marks the same number of rows"
    if blocks.shares_sex and len(values) >= 100 and blocks.sizes.mean() >= 2:
        return "rows with the same value share a person's details"
    in_runs = is_text and 1 + (codes.slice(1) != codes.slice(0, len(codes) - 1)).sum() <= 1.05 * len(values)
    is_serial = (_are_long(values) or in_runs or name.casefold() == "id") and len(values) >= 100
    return "it numbers groups of rows" if is_serial and could_be_a_key(codes) else None
