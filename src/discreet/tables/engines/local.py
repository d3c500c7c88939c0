"""One machine: polars, streaming."""

from collections.abc import Sequence
from pathlib import Path

import narwhals.stable.v2 as nw
import polars as pl
import polars_hash

from discreet.tables.engines import permutation
from discreet.tables.engines.base import Frame
from discreet.tables.engines.digest import row_hashes
from discreet.tables.engines.draws import keyed_hashes, uniforms


class LocalEngine:
    ordered = True

    def collect(self, frame: Frame) -> pl.DataFrame:
        return self.to_polars(frame).collect(engine="streaming")

    def send(self, rows: pl.DataFrame) -> Frame:
        return nw.from_native(rows.lazy())

    def to_polars(self, frame: Frame) -> pl.LazyFrame:
        native: pl.LazyFrame = frame.to_native()
        return native

    def own_writer(self, path: Path) -> None:
        return None

    def pin(self, frame: Frame) -> Frame:
        return frame

    def shuffled(self, frame: Frame, seed: int, rows: int) -> Frame:
        drawn = self.to_polars(self.with_uniform(self.with_row_number(frame, "__row"), "__row", seed, "__draw"))
        return nw.from_native(permutation.shuffled(drawn, "__draw", frame.collect_schema().names(), seed, rows))

    def first_row(self, frame: Frame, condition: nw.Expr) -> int | None:
        met = self.with_row_number(frame, "__row").filter(condition)
        row: int | None = self.collect(met.select(nw.col("__row").min())).item()
        return row

    def join_small(self, frame: Frame, small: pl.DataFrame, on: Sequence[str]) -> Frame:
        joined = self.to_polars(frame).join(
            small.lazy(), on=list(on), how="left", nulls_equal=True, maintain_order="left"
        )
        return nw.from_native(joined)

    def look_up(self, frame: Frame, small: pl.DataFrame, by: str) -> Frame:
        """Unlike a join, this costs nothing in a query that does not use the columns."""
        found = (
            pl.col(by).map_batches(each.gather, each.dtype, is_elementwise=True).alias(each.name)
            for each in small.rechunk()
        )
        return nw.from_native(self.to_polars(frame).with_columns(found))

    def join_ranks(self, frame: Frame, draws: Frame, on: str, by: str, name: str) -> Frame:
        ranks = self.collect(draws).sort(by, on).select(on, pl.int_range(1, pl.len() + 1).alias(name))
        return self.join_small(frame, ranks, [on])

    def stack(self, frames: Sequence[Frame]) -> Frame:
        return nw.concat(frames, how="diagonal")

    def with_row_number(self, frame: Frame, name: str) -> Frame:
        return nw.from_native(self.to_polars(frame).with_row_index(name))

    with_position = with_row_number

    def with_uniform(self, frame: Frame, column: str, seed: int, name: str) -> Frame:
        """The hash only gives each value a number. It is the cipher that keeps the draw secret."""
        draws = pl.struct(column).hash().map_batches(lambda each: uniforms(each, seed), pl.Float64, is_elementwise=True)
        return nw.from_native(self.to_polars(frame).with_columns(draws.alias(name)))

    def with_hash(self, frame: Frame, columns: Sequence[str], name: str) -> Frame:
        """Column by column, which is twice as fast as a struct. The second hash ties each value to its column."""
        parts = ((pl.col(column).hash() ^ place).hash() for place, column in enumerate(columns))
        return nw.from_native(self.to_polars(frame).with_columns(pl.sum_horizontal(parts).alias(name)))

    def with_digests(self, frame: Frame, columns: Sequence[str], prefix: str) -> Frame:
        hashed = (polars_hash.concat_str([pl.lit(prefix), name]).chash.sha2_256().alias(name) for name in columns)
        return nw.from_native(self.to_polars(frame).with_columns(hashed))

    def with_keyed_hash(self, frame: Frame, column: str, key: bytes) -> Frame:
        hashes = polars_hash.col(column).nchash.xxhash64(seed=42)
        keyed = hashes.map_batches(lambda each: keyed_hashes(each, key), pl.Int64, is_elementwise=True)
        return nw.from_native(self.to_polars(frame).with_columns(keyed))

    def sum_of_hashes(self, frame: Frame) -> Frame:
        hashes = pl.map_batches(frame.collect_schema().names(), row_hashes, pl.UInt64, is_elementwise=True)
        return nw.from_native(self.to_polars(frame).select(hashes.cast(pl.Int128).sum()))
