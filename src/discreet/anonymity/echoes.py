"""Find an amount that repeats a key on some rows, as a total loss pays the sum insured, or a share less an excess.

A model of the mean does not see a minority of such rows, yet a reader who knows the key finds each of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from discreet.anonymity.dependence import rows_with_amounts
from discreet.model.arrays import Floats
from discreet.tables.table import Table

_RELATIONS: Sequence[Callable[[Floats, Floats], Floats]] = (
    np.subtract,
    np.divide,
    lambda amounts, keys: np.diff(amounts) / np.diff(keys),  # any straight line, but only where many rows are on it
)
_DIGITS = 4
"""Few enough that rounding an amount to whole units does not hide its ratio."""
_SHUFFLES, _MOST_ROWS = 4, 20_000
_EVIDENCE = 3
"""Between the square roots of a count and of its mean by chance: five standard errors, and at least ten people."""
_BY_CHANCE = 0.01
"""For amounts that equal the key. An offset of 0 is not one candidate among thousands, so one person can show it."""


def echoes_a_key(sample: Table, name: str, keys: Sequence[str], person: str | None) -> bool:
    """Whether some offset, ratio or slope between the column and a key is far commoner than in shuffled rows."""
    generator, rows = np.random.default_rng(0), rows_with_amounts(sample, name, sample.row_count + 1)
    assert rows is not None
    for key in keys:
        if rows[key].dtype.is_numeric() or rows[key].dtype.is_temporal():
            pairs = pl.DataFrame({"amount": _as_numbers(rows[name]), "key": _as_numbers(rows[key])})
            pairs = pairs.with_columns(whose=rows[person]).unique(maintain_order=True) if person else pairs
            if _are_equal_too_often(pairs := pairs.drop_nulls("key")):
                return True
            amounts, known = pairs["amount", "key"].gather_every(1 + len(pairs) // _MOST_ROWS).to_numpy().T
            orders = [generator.permutation(len(known)) for _ in range(1 + _SHUFFLES)]
            for relation in _RELATIONS:
                with np.errstate(all="ignore"):
                    found, *by_chance = (relation(amounts[orders[0]], known[order]) for order in orders)
                if _has_a_peak(found, np.concatenate(by_chance)):
                    return True
    return False


def _are_equal_too_often(pairs: pl.DataFrame) -> bool:
    from scipy.special import pdtrc

    if not (found := int((pairs["amount"] == pairs["key"]).sum())):
        return False
    both = pairs["amount"].value_counts().join(pairs["key"].value_counts(), left_on="amount", right_on="key")
    expected = both["count"].to_numpy() / len(pairs) @ both["count_right"].to_numpy()
    return bool(found > 2 * expected and pdtrc(found - 1, expected) < _BY_CHANCE)


def _as_numbers(column: pl.Series) -> pl.Series:
    return (column.cast(pl.Date) if column.dtype == pl.Datetime else column).cast(pl.Float64)


def _has_a_peak(found: Floats, by_chance: Floats) -> bool:
    seen, usual = (
        pl.Series("value", each[np.isfinite(each)]).round_sig_figs(_DIGITS).value_counts()
        for each in (found, by_chance)
    )
    _, counts, shuffled = seen.join(usual, on="value", how="left").fill_null(0).to_numpy().T
    expected = shuffled / _SHUFFLES
    return bool(((counts > 2 * expected) & (np.sqrt(counts) - np.sqrt(expected) > _EVIDENCE)).any())
