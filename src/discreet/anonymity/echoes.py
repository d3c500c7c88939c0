"""Find an amount that repeats a key on some rows, as a total loss pays the sum insured, or a share less an excess.

A model of the mean does not see a minority of such rows, yet a reader who knows the key finds each of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from discreet.model.arrays import Floats

_RELATIONS: Sequence[Callable[[Floats, Floats], Floats]] = (
    np.subtract,
    np.divide,
    lambda amounts, keys: np.diff(amounts) / np.diff(keys),  # any straight line, but only where many rows are on it
)
_DIGITS = 4
"""Few enough that rounding an amount to whole units does not hide its ratio."""
_SHUFFLES = 4
_EVIDENCE, _EVIDENCE_IF_EQUAL = 3, 1.5
"""Between the square roots of a count and of its mean by chance: five standard errors, and at least ten people. An
offset of 0 is not one candidate among thousands, so three people can show it."""


def echoes_a_key(rows: pl.DataFrame, name: str, keys: Sequence[str], person: str | None) -> bool:
    """Whether some offset, ratio or slope between the column and a key is far commoner than in shuffled rows."""
    generator = np.random.default_rng(0)
    for key in keys:
        if rows[key].dtype.is_numeric() or rows[key].dtype.is_temporal():
            pairs = (rows.unique([person, name, key], maintain_order=True) if person else rows).drop_nulls(key)
            amounts, known = (_as_numbers(pairs[each]) for each in (name, key))
            orders = [generator.permutation(len(pairs)) for _ in range(1 + _SHUFFLES)]
            for relation in _RELATIONS:
                with np.errstate(all="ignore"):
                    found, *by_chance = (relation(amounts[orders[0]], known[order]) for order in orders)
                if _has_a_peak(found, np.concatenate(by_chance)):
                    return True
    return False


def _as_numbers(column: pl.Series) -> Floats:
    return (column.cast(pl.Date) if column.dtype == pl.Datetime else column).cast(pl.Float64).to_numpy()


def _has_a_peak(found: Floats, by_chance: Floats) -> bool:
    seen, usual = (
        pl.Series("value", each[np.isfinite(each)]).round_sig_figs(_DIGITS).value_counts()
        for each in (found, by_chance)
    )
    values, counts, shuffled = seen.join(usual, on="value", how="left").fill_null(0).to_numpy().T
    expected, needed = shuffled / _SHUFFLES, np.where(values == 0, _EVIDENCE_IF_EQUAL, _EVIDENCE)
    return bool(((counts > 2 * expected) & (np.sqrt(counts) - np.sqrt(expected) > needed)).any())
