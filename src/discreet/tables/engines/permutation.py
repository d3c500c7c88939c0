"""A shuffle on one machine in bounded memory. Sorting on a random draw would take several times the table's size."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.model.seeds import derived_seed
from discreet.tables.engines.draws import random_order
from discreet.tables.engines.streams import streamed

PILE_BYTES = 800_000_000
"""Memory peaks at about three times this."""
_CHUNK_ROWS = 1 << 18


def shuffled(drawn: pl.LazyFrame, draw: str, columns: Sequence[str], seed: int, rows: int) -> pl.LazyFrame:
    """Deal the rows by their uniform `draw` into piles that fit in memory, one scan for each, and permute each pile.

    No row is put on disk.
    """

    def chunks(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        piles = 1 + int(rows * _row_bytes(drawn.select(columns)) / PILE_BYTES)
        for pile in range(piles):
            dealt = drawn.filter((pl.col(draw) * piles).cast(pl.Int32) == pile) if piles > 1 else drawn
            yield from _permuted(dealt.select(columns).collect(engine="streaming"), derived_seed(seed, pile))

    return streamed(chunks, drawn.select(columns).collect_schema())


def repeated_numbers(column: str, counts: NDArray[np.int64], seed: int) -> pl.LazyFrame:
    """Each number i `counts[i]` times, in random order. It is drawn a chunk at a time."""

    def chunks(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        numbers = np.arange(len(counts), dtype=np.int32)
        for index, taken in enumerate(_portions(counts, seed)):
            yield _mixed(pl.DataFrame({column: np.repeat(numbers, taken)}), derived_seed(seed, index))

    return streamed(chunks, pl.Schema({column: pl.Int32}))


def _row_bytes(rows: pl.LazyFrame) -> float:
    """With 16 for each pointer to text, which polars leaves out of its estimate."""
    first = rows.head(1000).collect(engine="streaming")
    return first.estimated_size() / max(len(first), 1) + 16 * first.dtypes.count(pl.String())


def _permuted(pile: pl.DataFrame, seed: int) -> Iterator[pl.DataFrame]:
    """As even as one large permutation, but each step stays in the processor's cache."""
    slices = enumerate(pile.iter_slices(_CHUNK_ROWS))
    blocks = [_mixed(block, derived_seed(seed, "block", index)) for index, block in slices]
    del pile, slices
    starts = np.zeros(len(blocks), np.int64)
    for index, taken in enumerate(_portions(np.array([len(block) for block in blocks], np.int64), seed)):
        chunk = pl.concat(map(pl.DataFrame.slice, blocks, starts.tolist(), taken.tolist()))
        yield _mixed(chunk, derived_seed(seed, "chunk", index))
        starts += taken


def _portions(counts: NDArray[np.int64], seed: int) -> Iterator[NDArray[np.int64]]:
    """How many of each kind fall in each chunk, when all are put in random order."""
    generator, left = np.random.default_rng(derived_seed(seed, "portions")), counts.copy()
    while left.any():
        taken = generator.multivariate_hypergeometric(left, min(left.sum(), max(_CHUNK_ROWS, 8 * len(left))))
        left -= taken
        yield taken


def _mixed(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return rows.rechunk()[random_order(len(rows), seed)]
