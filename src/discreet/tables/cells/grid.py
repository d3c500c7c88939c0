"""The cells below a header become a table."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import polars as pl

from discreet.model.errors import InputError
from discreet.tables.cells import layout, numbers, words
from discreet.tables.cells.column import TextColumn, TypedColumn
from discreet.tables.cells.footer import count_footer_rows
from discreet.tables.cells.parts import BlockReader
from discreet.tables.cells.store import CellStore
from discreet.tables.cells.survey import locate, survey
from discreet.tables.cells.untyped import UntypedCells, as_it_is
from discreet.tables.notes import Loaded, Notes, joined
from discreet.tables.options import DecimalMark, ReadOptions, alike, last_year, missing_codes, text_columns


@dataclass(frozen=True, repr=False)
class CellGrid:
    source: str
    header: Sequence[str | None]
    header_row: int
    """Counted from 1."""
    blocks: Callable[[], Iterable[BlockReader]]
    """The rows below it that are not empty, in which null is an empty cell."""
    is_literal: words.IsLiteral
    delimiter: str = ""
    """Empty for a workbook."""
    text: Collection[int] = ()
    """The positions of columns that the file declares to be text."""
    stored_numbers: Collection[int] = ()
    """The positions of columns that the file holds as numbers, spelt here with a point."""
    is_packed: bool = False
    """See `CellStore`."""


def load_grid(grid: CellGrid, options: ReadOptions) -> Loaded:
    header = [None] * len(grid.header) if options.get("no_header") else grid.header
    names = layout.column_names(header, grid.source)
    asked = [*text_columns(options), *(options.get("date_format") or {})]
    spelt = {*grid.text, *(names.index(found) for name in asked for found in alike(name, names))}
    cells = CellStore(grid.blocks, len(names), spelt, missing_codes(options), grid.is_packed)
    unnamed = {position for position, given in enumerate(header) if not layout.is_filled(given)}
    blank = _blank(cells, unnamed) if cells.rows else set()
    columns = {name: position for position, name in enumerate(names) if position not in blank}
    if footer := count_footer_rows(cells, list(columns.values()), grid.source):
        starts, rows = accumulate([0, *cells.sizes]), cells.rows - footer
        sizes = [min(size, rows - start) for start, size in zip(starts, cells.sizes, strict=False) if start < rows]
        del cells
        cells = CellStore(grid.blocks, len(names), spelt, missing_codes(options), grid.is_packed, sizes)
    if not (cells.rows and columns):
        raise InputError(f"{grid.source} has no rows.")
    if not (options.get("header_row") or options.get("no_header")):
        layout.check_first_row(cells.first[:, list(columns.values())], grid.source)
    if (gappy := cells.gappy & cells.plain.keys()) and grid.is_literal(numbers.PLAIN_MISSING):
        cells.hold_as_text(gappy)
    typed = _type_all(grid, cells, {n: names[n] for n in columns.values() if n not in spelt}, options)
    notes = {names[position]: each.notes for position, each in typed.items()}
    for name in () if options.get("no_header") else [names[n] for n in unnamed - blank - spelt]:
        known, remark = notes.get(name, Notes()), f'{grid.source} has a column with no name, here "{name}".'
        notes[name] = replace(known, remark=joined(remark, known.remark))
    untyped = UntypedCells(cells, columns, grid.header_row, grid.delimiter, footer)
    readers = dict.fromkeys(spelt, as_it_is) | {position: each.read for position, each in typed.items()}
    return Loaded(untyped.rows(columns, readers), notes, untyped)


def _blank(cells: CellStore, columns: Collection[int]) -> set[int]:
    blank = {column for column in columns if not any(map(layout.is_filled, cells.first.to_series(column)))}
    for parts in cells.spelt(list(blank)) if blank else ():
        blank -= {column for column, part in parts.items() if (part.spellings.str.strip_chars() != "").any()}
    return blank


def _type_all(
    grid: CellGrid, cells: CellStore, names: Mapping[int, str], options: ReadOptions
) -> dict[int, TypedColumn]:
    """Each of these columns that is not plain numbers."""
    given, order = options.get("decimal_mark"), options.get("date_order")
    stored = {names[position] for position in grid.stored_numbers if position in names}

    def first_reading(column: TextColumn) -> TypedColumn:
        return column.typed("." if column.name in stored else given, order)

    none, missing = pl.Series(dtype=pl.String), missing_codes(options)
    unread = {
        position: TextColumn(
            name, none, cells.rows, partial(locate, cells, position), grid.is_literal, missing, last_year(options, name)
        )
        for position, name in names.items()
        if position not in cells.plain
    }
    columns = survey(cells, unread, first_reading)
    typed = {position: first_reading(column) for position, column in columns.items()}
    # A file has one decimal mark, so a column that proves it decides the others, unless anything speaks against it.
    proved = {**cells.plain, **{position: each.mark for position, each in typed.items()}}
    found = {mark for position, mark in proved.items() if position not in grid.stored_numbers}
    marks: list[DecimalMark] = [mark for mark in numbers.MARKS if mark in found or (mark, grid.delimiter) == (".", ",")]
    if len(marks) == 1:
        typed |= {n: column.typed(marks[0], order) for n, column in columns.items() if typed[n].needs_mark}
    return typed
