"""A hash of each row of a polars table, made from its values alone. polars' own may change with any release.

Stored identities depend on every constant here. It tells tables apart, and is no defence against a crafted collision.
"""

from collections.abc import Sequence

import nanoarrow
import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.arrays import HASH_MULTIPLIER

Words = NDArray[np.uint64]

_MISSING = np.uint64(0x7FF8_5EED_0000_0001)
"""As a float this is a NaN, which no table holds."""
_EXACT = 2**53
"""From here on a float cannot tell one whole number from the next, so these are hashed as text."""
_INLINE_BYTES = 12
"""Arrow's format stores a text up to this long as 16 bytes: its length, itself, and zeros."""


def row_hashes(columns: Sequence[pl.Series]) -> pl.Series:
    # The work is done in these arrays, since fresh memory for each step would cost several times the arithmetic.
    state, words, scratch = np.empty((3, len(columns[0])), np.uint64)
    state.fill(HASH_MULTIPLIER)
    for column in columns:
        _write_words(column, words, scratch)
        if column.has_nulls():
            np.putmask(words, column.is_null().to_numpy(), _MISSING)
        _absorb(state, words, scratch)
    return pl.Series(_absorb(state, HASH_MULTIPLIER, scratch))


def _absorb(state: Words, words: Words | np.uint64, scratch: Words) -> Words:
    """Mix `words` into `state`, in place. Each step can be undone, so one changed word always changes the result."""
    state ^= words
    state ^= np.right_shift(state, 32, out=scratch)
    state *= HASH_MULTIPLIER
    state ^= np.right_shift(state, 29, out=scratch)
    return state


def _write_words(column: pl.Series, words: Words, scratch: Words) -> None:
    """64 bits for each cell, whatever the width or the unit in which it is stored."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us")
    if column.dtype.is_temporal() or column.dtype == pl.Boolean:
        column = column.to_physical().cast(pl.Int64)
    if not column.dtype.is_numeric():
        _write_text_words(column, words, scratch)
        return
    numbers = column.cast(pl.Float64) if column.dtype in (pl.Decimal, pl.Int128, pl.UInt128) else column
    floats = np.add(numbers.to_numpy(), 0.0, out=words.view(np.float64))  # the sum also makes -0.0 into 0.0
    if column.dtype.is_integer() and np.fmax.reduce(np.abs(floats, out=scratch.view(np.float64)), initial=0) >= _EXACT:
        rows = np.flatnonzero(np.abs(floats) >= _EXACT)
        words[rows] = _write_text_words(column.gather(rows), words[rows], scratch[: len(rows)])


def _write_text_words(column: pl.Series, words: Words, scratch: Words) -> Words:
    texts = column.cast(pl.String).cast(pl.Binary)
    views = _views(texts.fill_null(b"") if texts.has_nulls() else texts)
    np.multiply(views[:, 0], HASH_MULTIPLIER, out=words)
    _absorb(words, views[:, 1], scratch)
    # The view of a longer text says only where it is. Those are read twelve bytes at a time, each to its end.
    lengths, start = views.view(np.uint32)[:, 0], 0
    rows = np.flatnonzero(lengths > _INLINE_BYTES)
    words[rows] = lengths[rows]
    while len(rows):
        views, spare = _views(texts.gather(rows).bin.slice(start, _INLINE_BYTES)), scratch[: len(rows)]
        words[rows] = _absorb(_absorb(words[rows], views[:, 0], spare), views[:, 1], spare)
        start += _INLINE_BYTES
        rows = rows[lengths[rows] > start]
    return words


def _views(texts: pl.Series) -> Words:
    array = next(iter(nanoarrow.c_array_stream(texts.rechunk())))
    return np.frombuffer(array.view().buffer(1), np.uint64, 2 * len(texts), 16 * array.offset).reshape(-1, 2)
