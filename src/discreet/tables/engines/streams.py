"""Rows that Python makes a chunk at a time, as a lazy table."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl
from polars.io.plugins import register_io_source


def streamed(chunks: Callable[[Sequence[str]], Iterator[pl.DataFrame]], schema: pl.Schema) -> pl.LazyFrame:
    """`chunks` is called anew for each query, with the columns that it needs."""

    def source(
        columns: Sequence[str] | None, wanted: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        """polars hands its source the columns, the filter and the limit of the query, and trusts it to apply them."""
        names = schema.names() if columns is None else columns or schema.names()[:1]
        for chunk in chunks(names):
            if most is not None:
                chunk, most = chunk.head(most), max(most - len(chunk), 0)
            yield (chunk if wanted is None else chunk.filter(wanted)).select(names)
            if most == 0:
                return

    return register_io_source(source, schema=schema)
