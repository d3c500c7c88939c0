"""An executor writes one file into the draft's private folder, which the driver must mount at the same path."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as sql

from discreet.model.errors import InputError
from discreet.tables.cells.fields import as_fields, csv_header, from_fields
from discreet.tables.engines.base import Frame
from discreet.tables.engines.spark.dialect import as_frame, as_native, col
from discreet.tables.engines.spark.failures import explained


@contextmanager
def writing(frame: Frame, draft: Path) -> Iterator[Frame]:
    rows = as_native(frame)
    with TemporaryDirectory(dir=draft.parent) as private:
        _check_shared(rows.sparkSession, Path(private, "probe"), draft.name)
        folder = Path(private, "parts")
        with explained():
            written = (_write_csv if draft.suffix.lower() == ".csv" else _write_parquet)(rows, folder)
        yield written
        (part,) = folder.glob("part-*")
        part.replace(draft)


def _check_shared(session: SparkSession, probe: Path, name: str) -> None:
    """Otherwise the rows would be left behind on an executor's own disk."""
    probe.write_text("probe")
    try:
        with explained():
            session.read.text(_pattern(probe)).collect()[0]
    except (InputError, IndexError):
        raise InputError(
            f"The cluster cannot reach the folder for {name}. Choose one that the driver and the executors mount at "
            "the same path, as the same user; or give no output, and write the result's .table with Spark."
        ) from None


def _write_parquet(rows: DataFrame, folder: Path) -> Frame:
    options = {"maxRecordsPerFile": "0", "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS"}
    rows.coalesce(1).write.options(**options).parquet(_address(folder))
    return as_frame(rows.sparkSession.read.parquet(_pattern(folder)))


def _write_csv(rows: DataFrame, folder: Path) -> Frame:
    """As lines of text, because Spark's CSV writer cannot be told which cells to quote."""
    cells = (sql.coalesce(_spelt(field), sql.lit("")) for field in rows.schema)
    lines = as_native(as_fields(as_frame(rows))).select(sql.concat_ws(",", *cells).alias("line")).coalesce(1)
    # Without the quotes, a row in which every value is missing would be read as an empty line.
    line = sql.when(sql.col("line").rlike("^,*$"), sql.concat(sql.lit('""'), "line")).otherwise(sql.col("line"))
    header = sql.when(sql.monotonically_increasing_id() == 0, csv_header(rows.columns)).otherwise("")
    lines.select(sql.concat(header, line)).write.option("maxRecordsPerFile", 0).text(_address(folder))

    schema = types.StructType([types.StructField(f"c{n}", field.dataType) for n, field in enumerate(rows.schema)])
    reader = rows.sparkSession.read.schema(schema).options(header=True, multiLine=True, escape='"', mode="FAILFAST")
    written = reader.options(lineSep="\n", maxColumns=len(schema)).csv(_pattern(folder)).toDF(*rows.columns)
    return from_fields(as_frame(written))


def _spelt(field: types.StructField) -> Column:
    if isinstance(field.dataType, types.TimestampType):
        return sql.date_format(col(field.name), "yyyy-MM-dd'T'HH:mm:ss.SSSSSSxxx")
    return col(field.name).cast("string")


def _address(path: Path) -> str:
    """With its scheme, since a cluster's default file system is seldom the mounted one."""
    return f"file:///{path.absolute().as_posix().lstrip('/')}"


def _pattern(path: Path) -> str:
    """Spark reads a path as a pattern, though it writes to it as it stands."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", _address(path))
