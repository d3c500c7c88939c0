"""Spark may compute a partition again, with its rows in another order. So nothing here draws on a row's position.

Whatever names every column is written as SQL text, since each `Column` takes a dozen calls to Java.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import narwhals.stable.v2 as nw
import polars as pl
import polars.selectors as cs
from narwhals.dependencies import is_pyspark_connect_dataframe
from pyspark.sql import Column, DataFrame, SparkSession, Window, types
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema

from discreet.model.errors import InputError
from discreet.model.seeds import derived_seed
from discreet.tables.engines.base import Frame, Writer
from discreet.tables.engines.spark import files
from discreet.tables.engines.spark.dialect import as_frame, as_native, col, quoted
from discreet.tables.engines.spark.failures import explained

MOST_ROWS, MOST_CELLS = 5_000_000, 50_000_000
"""In one answer for the driver."""

_CELLS_UNCOUNTED = 2_000_000
"""Most answers are smaller than this, and are fetched without first being counted."""
_POSITION_BITS = 33
"""Of `monotonically_increasing_id`, those that count within a partition."""
_OLDEST = (4, 1)
_PILES = 4096
_SECRET = "__secret"
_TEXT = (types.StringType, types.CharType, types.VarcharType, types.NullType)


def adopt(rows: DataFrame) -> tuple[Frame, "SparkEngine"]:
    if tuple(map(int, re.findall("[0-9]+", version := rows.sparkSession.version)[:2])) < _OLDEST:
        raise InputError(f"Spark {version} is too old. Version {'.'.join(map(str, _OLDEST))} or newer is needed.")
    if rows.isStreaming:
        raise InputError("A streaming table has no end. Give a snapshot of it.")
    for name, count in Counter(name.lower() for name in rows.columns).items():
        if count > 1:
            raise InputError(f'Two columns are named "{name}", if letter case is ignored, as Spark does. Rename one.')
    # A collation would put "a" and "A" in one class, though a reader of the output can tell them apart. Metadata can
    # list every level of a column, and would reach a Parquet file. A cast drops both.
    plain = {
        field.name: col(field.name).cast(kind)
        for field in rows.schema
        if (kind := types.StringType() if isinstance(field.dataType, _TEXT) else field.dataType) != field.dataType
        or field.metadata
    }
    return as_frame(rows.withColumns(plain) if plain else rows), SparkEngine(rows.sparkSession)


@dataclass(frozen=True)
class SparkEngine:
    session: SparkSession
    ordered = False

    def collect(self, frame: Frame) -> pl.DataFrame:
        rows = as_native(frame)
        width = max(len(rows.columns), 1)
        most = min(MOST_ROWS, MOST_CELLS // width)
        few = min(most, _CELLS_UNCOUNTED // width)
        with explained():
            answer = rows.limit(few + 1).toArrow()
            if len(answer) > few:
                if (count := rows.count()) > most:
                    raise InputError(
                        f"This would bring {count:,} classes or rows of {width:,} columns to the Spark driver, and the "
                        f"limit is {MOST_ROWS:,} rows and {MOST_CELLS:,} cells. Band or group the columns that have "
                        "many values, or name fewer."
                    )
                answer = rows.toArrow()
        return pl.DataFrame(answer)

    def send(self, rows: pl.DataFrame) -> Frame:
        plain = rows.cast(
            {cs.categorical() | cs.enum() | cs.by_dtype(pl.Null): pl.String, cs.unsigned_integer(): pl.Int64}
        )
        table = plain.to_arrow(compat_level=pl.CompatLevel.oldest())
        with explained():
            return as_frame(self.session.createDataFrame(table, from_arrow_schema(table.schema, True)))

    def to_polars(self, frame: Frame) -> pl.LazyFrame:
        return self.collect(frame).lazy()

    def shuffled(self, frame: Frame, seed: int, rows: int) -> Frame:
        """Unless it is pinned, Spark drops a sort that a join follows."""
        drawn = self.with_uniform(self.with_row_number(frame, "__row"), "__row", seed, "__draw")
        return self.pin(drawn.sort("__draw", "__row").drop("__draw", "__row"))

    def first_row(self, frame: Frame, condition: nw.Expr) -> int | None:
        """For a message only: this is a position, as Spark happens to read the table this time."""
        rows = as_native(frame.with_columns(__met=condition)).select(
            sql.spark_partition_id().alias("part"),
            (sql.monotonically_increasing_id() % 2**_POSITION_BITS).alias("place"),
            "__met",
        )
        first = sql.min(sql.when(col("__met"), col("place"))).alias("first")
        parts = self.collect(as_frame(rows.groupBy("part").agg(sql.count("*").alias("rows"), first))).sort("part")
        row: int | None = parts.select((pl.col("rows").cum_sum() - pl.col("rows") + pl.col("first")).min()).item()
        return row

    def join_small(self, frame: Frame, small: pl.DataFrame, on: Sequence[str]) -> Frame:
        theirs = {name: f"__on{index}" for index, name in enumerate(on)}
        lookup = sql.broadcast(as_native(self.send(small.rename(theirs))))
        equal = [col(name).eqNullSafe(col(other)) for name, other in theirs.items()]
        return as_frame(as_native(frame).join(lookup, equal, "left").drop(*theirs.values()))

    def look_up(self, frame: Frame, small: pl.DataFrame, by: str) -> Frame:
        return self.join_small(frame, small.with_row_index(by), [by])

    def join_ranks(self, frame: Frame, draws: Frame, on: str, by: str, name: str) -> Frame:
        """Counted within piles of near draws, so that no one machine need hold them all."""
        piled = draws.with_columns(__pile=(nw.col(by) * _PILES).floor(), __key=nw.col(on))
        sizes = self.collect(piled.group_by("__pile").agg(nw.len().alias(name))).sort("__pile")
        starts = self.join_small(piled, sizes.with_columns(pl.col(name).cum_sum() - pl.col(name)), ["__pile"])
        ranks = nw.col(name) + nw.col(by).cum_count().over("__pile", order_by=[by, "__key"])
        return frame.join(starts.select(on, ranks), on=on)

    def stack(self, frames: Sequence[Frame]) -> Frame:
        rows, *others = map(as_native, frames)
        for other in others:
            rows = rows.unionByName(other, allowMissingColumns=True)
        return as_frame(rows)

    def with_row_number(self, frame: Frame, name: str) -> Frame:
        """Identical rows are counted off. Which of them gets which number cannot matter, since they are identical."""
        rows = as_native(frame)
        # Sorting on one digest is far quicker to plan than sorting on every column.
        digested = rows.withColumn(name, _row_digest(rows))
        copy = sql.row_number().over(Window.partitionBy(col(name)).orderBy(sql.lit(0)))
        return as_frame(digested.withColumn(name, sql.xxhash64(copy, col(name))))

    def with_position(self, frame: Frame, name: str) -> Frame:
        return as_frame(as_native(frame).withColumn(name, sql.monotonically_increasing_id()))

    def with_uniform(self, frame: Frame, column: str, seed: int, name: str) -> Frame:
        """The hash only gives each value a number. It is SHA-256 that keeps the draw secret."""
        keyed = sql.concat(sql.lit(f"{derived_seed(seed):032x}"), _hashed([column]).cast("string"))
        bits = sql.conv(sql.substring(sql.sha2(keyed, 256), 1, 13), 16, 10).cast("bigint")
        return as_frame(as_native(frame).withColumn(name, bits / float(16**13)))

    def with_hash(self, frame: Frame, columns: Sequence[str], name: str) -> Frame:
        return as_frame(as_native(frame).withColumn(name, _hashed(columns)))

    def with_digests(self, frame: Frame, columns: Sequence[str], prefix: str) -> Frame:
        digests = {name: sql.sha2(sql.concat(_SECRET, col(name)), 256) for name in columns}
        return as_frame(self._with_secret(frame, prefix).withColumns(digests).drop(_SECRET))

    def with_keyed_hash(self, frame: Frame, column: str, key: bytes) -> Frame:
        block = sql.unhex(sql.lpad(sql.hex(sql.xxhash64(col(column))), 16, "0"))
        enciphered = sql.aes_encrypt(block, sql.unhex(_SECRET), sql.lit("ECB"), sql.lit("PKCS"))
        signed = sql.conv(sql.substring(sql.hex(enciphered), 1, 16), 16, -10).cast("bigint")
        return as_frame(self._with_secret(frame, key.hex()).withColumn(column, signed).drop(_SECRET))

    def _with_secret(self, frame: Frame, secret: str) -> DataFrame:
        """It travels as data. As a literal it would stand in the query's plan, which Spark shows and logs."""
        return as_native(frame).crossJoin(sql.broadcast(as_native(self.send(pl.DataFrame({_SECRET: [secret]})))))

    def pin(self, frame: Frame) -> Frame:
        """Only a checkpoint folder survives the loss of an executor. Without one, Spark then fails the query."""
        rows = as_native(frame)
        with explained():
            # Through Spark Connect there is no context to ask, only the server's settings.
            if is_pyspark_connect_dataframe(rows):
                folder = self.session.conf.get("spark.checkpoint.dir", None)
            else:
                folder = self.session.sparkContext.getCheckpointDir()
            return as_frame(rows.checkpoint() if folder else rows.localCheckpoint())

    def sum_of_hashes(self, frame: Frame) -> Frame:
        """Exact sums of four 60-bit pieces of each row's SHA-256."""
        rows = as_native(frame)
        pieces = (sql.conv(sql.substring("hash", 1 + 15 * index, 15), 16, 10) for index in range(4))
        sums = (sql.sum(piece.cast("decimal(28)")).cast("string").alias(str(n)) for n, piece in enumerate(pieces))
        return as_frame(rows.select(_row_digest(rows).alias("hash")).agg(*sums))

    def own_writer(self, path: Path) -> Writer | None:
        return files.writing if path.suffix.lower() in (".csv", ".parquet") else None


def _row_digest(rows: DataFrame) -> Column:
    """The SHA-256 of a row's cells. An instant goes in as a number, since its text depends on the session's zone."""
    cells = (
        f"unix_micros({quoted(field.name)})" if isinstance(field.dataType, types.TimestampType) else quoted(field.name)
        for field in rows.schema
    )
    return sql.expr(f"sha2(to_json(array({', '.join(f'string({cell})' for cell in cells)})), 256)")


def _hashed(columns: Sequence[str]) -> Column:
    """Spark's hash skips a missing value, which would make (1, missing) the same as (missing, 1)."""
    return sql.expr(f"xxhash64({', '.join(f'{name}, isnull({name})' for name in map(quoted, columns))})")
