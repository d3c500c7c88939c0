"""An executor writes one file into the draft's private folder, which the driver must mount at the same path."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import Column, DataFrame, SparkSession, types
from pyspark.sql import functions as sql

from discreet.model.drafts import draft_folder
from discreet.model.errors import InputError
from discreet.tables.cells.fields import DEFUSED, FORMULA, NEEDS_QUOTES, PLAIN_NUMBER, csv_header
from discreet.tables.cells.words import MISSING_AMONG_VALUES
from discreet.tables.engines.base import Frame
from discreet.tables.engines.spark.dialect import as_frame, as_native, quoted
from discreet.tables.engines.spark.failures import explained


@contextmanager
def writing(frame: Frame, draft: Path) -> Iterator[Frame]:
    rows = as_native(frame)
    with draft_folder(draft.parent) as private:
        _check_shared(rows.sparkSession, private / "probe", draft.name)
        folder = private / "parts"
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
    texts = [field.name for field in rows.schema if isinstance(field.dataType, types.StringType)]
    # The text columns go through one expression together, or Spark would plan and compile it for each.
    together = sql.expr(f"cast(array({', '.join(map(quoted, texts))}) as array<string>)")
    fields = rows.withColumn("__texts", sql.transform(sql.transform(together, _defused), _in_quotes))
    places = {name: f"__texts[{place}]" for place, name in enumerate(texts)}
    cells = (f"coalesce({places.get(field.name) or _spelt(field)}, '')" for field in rows.schema)
    lines = fields.selectExpr(f"concat_ws(',', {', '.join(cells)}) as line").coalesce(1)
    # Without the quotes, a row in which every value is missing would be read as an empty line.
    line = sql.when(sql.col("line").rlike("^,*$"), sql.concat(sql.lit('""'), "line")).otherwise(sql.col("line"))
    header = sql.when(sql.monotonically_increasing_id() == 0, csv_header(rows.columns)).otherwise("")
    lines.select(sql.concat(header, line)).write.option("maxRecordsPerFile", 0).text(_address(folder))

    schema = types.StructType([types.StructField(f"c{n}", field.dataType) for n, field in enumerate(rows.schema)])
    reader = rows.sparkSession.read.schema(schema).options(header=True, multiLine=True, escape='"', mode="FAILFAST")
    written = reader.options(lineSep="\n", maxColumns=len(schema)).csv(_pattern(folder))
    restored = (
        (f"regexp_replace(nullif(c{n}, ''), defused, '$1')" if name in places else f"c{n}") + f" as {quoted(name)}"
        for n, name in enumerate(rows.columns)
    )
    return as_frame(written.withColumn("defused", sql.lit(DEFUSED)).selectExpr(*restored))


def _defused(text: Column) -> Column:
    """This and the next do what `as_fields` does on one machine."""
    runs = text.rlike(f"^{FORMULA}") & ~text.rlike(PLAIN_NUMBER)
    return sql.when(runs, sql.concat(sql.lit("'"), text)).otherwise(text)


def _in_quotes(text: Column) -> Column:
    enclosed = sql.concat(sql.lit('"'), sql.replace(text, sql.lit('"'), sql.lit('""')), sql.lit('"'))
    reads_as_missing = sql.lower(text).isin(sorted(MISSING_AMONG_VALUES))
    return sql.when(text.rlike(NEEDS_QUOTES) | reads_as_missing, enclosed).otherwise(text)


def _spelt(field: types.StructField) -> str:
    if isinstance(field.dataType, types.TimestampType):
        # The quotes round the T are given by their code, since a session may read them in several ways.
        pattern = "concat('yyyy-MM-dd', chr(39), 'T', chr(39), 'HH:mm:ss.SSSSSSxxx')"
        return f"date_format({quoted(field.name)}, {pattern})"
    return f"string({quoted(field.name)})"


def _address(path: Path) -> str:
    """With its scheme, since a cluster's default file system is seldom the mounted one."""
    return f"file:///{path.absolute().as_posix().lstrip('/')}"


def _pattern(path: Path) -> str:
    """Spark reads a path as a pattern, though it writes to it as it stands."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", _address(path))
