"""A DuckDB file, opened read-only."""

from collections.abc import Generator

import duckdb
import polars as pl
import pyarrow as pa

from discreet.tables.formats.databases.selection import BATCH_ROWS, FetchedRows, Selection

_ABOUT_THE_QUERY = (duckdb.ParserException, duckdb.CatalogException, duckdb.BinderException, duckdb.ConnectionException)


def batches(selection: Selection) -> Generator[FetchedRows]:
    try:
        session = duckdb.connect(selection.file, read_only=True, config={"autoinstall_known_extensions": False})
    except duckdb.Error as error:
        raise selection.failure(error) from None
    try:
        with session:
            # A read-only database would still let COPY write a file.
            if [each.type for each in session.extract_statements(selection.query)] != [duckdb.StatementType.SELECT]:
                raise selection.failure("the query must be one SELECT")
            for batch in session.sql(selection.query).to_arrow_reader(BATCH_ROWS):
                yield FetchedRows(list(map(pl.Series, batch.schema.names, batch.columns)))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        is_safe = isinstance(error, _ABOUT_THE_QUERY)
        raise selection.failure(error if is_safe else f"the query failed ({type(error).__name__})") from None
