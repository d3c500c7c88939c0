"""CSV and TSV, of any size. No copy of the text reaches the disk."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path

import polars as pl

from discreet.tables.cells.fields import as_fields, csv_header, from_fields, undefused
from discreet.tables.cells.grid import CellGrid, load_grid
from discreet.tables.cells.parts import BlockReader
from discreet.tables.formats.text.decoding import TextFile
from discreet.tables.formats.text.dialect import find_dialect
from discreet.tables.formats.text.parsing import PieceParser
from discreet.tables.formats.text.pieces import pieces
from discreet.tables.notes import Loaded, Notes
from discreet.tables.options import ReadOptions

SMALL_BYTES = 24_000_000
"""Up to this size, a file's columns take too little memory to be worth packing."""


def read(path: Path, options: ReadOptions, *, whole: bool = False) -> Loaded:
    """`whole` says that the caller will collect every column, so that packing them would save no memory."""
    file = TextFile(path, options.get("encoding"))
    dialect, has_quotes = find_dialect(file, options), False
    parser = PieceParser(dialect, file.name)

    def blocks() -> Iterator[BlockReader]:
        nonlocal has_quotes
        for piece in pieces(file, dialect):
            has_quotes = has_quotes or b'"' in piece.text
            yield partial(parser.parse, piece)

    @cache
    def is_literal(word: str) -> bool:
        quoted = f'"{word}"'.encode()
        return has_quotes and dialect.quotes_sparingly and any(quoted in each.text for each in pieces(file, dialect))

    grid = CellGrid(
        source=path.name,
        header=undefused(pl.Series(dialect.names, dtype=pl.String)).to_list(),
        header_row=dialect.header_row,
        blocks=blocks,
        is_literal=is_literal,
        delimiter=dialect.delimiter,
        is_packed=not whole and (file.is_compressed or file.size > SMALL_BYTES),
    )
    return load_grid(grid, options)


def write(rows: pl.LazyFrame, path: Path, notes: Mapping[str, Notes]) -> None:
    names = rows.collect_schema().names()
    fields = as_fields(rows)
    # Without the quotes, a row in which every value is missing would be read as an empty line.
    gap = pl.all_horizontal(pl.all().is_null())
    fields = fields.with_columns(pl.when(gap).then(pl.lit('""')).otherwise(pl.first().cast(pl.String)).alias(names[0]))
    with path.open("wb", buffering=0) as file:
        file.write(csv_header(names).encode())
        fields.sink_csv(file, include_header=False, quote_style="never")


def scan_written(path: Path, schema: pl.Schema) -> pl.LazyFrame:
    """A file that `write` made. Its layout and types are known, so it is streamed, whatever its size."""
    return from_fields(pl.scan_csv(path.absolute(), schema=schema, has_header=False, skip_rows=1, glob=False))
