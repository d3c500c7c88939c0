"""Workbooks: Excel's formats and OpenDocument are read, and .xlsx is written."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.progress import notify
from discreet.model.wording import listed
from discreet.tables.cells import layout, words
from discreet.tables.cells.grid import CellGrid, load_grid
from discreet.tables.cells.parts import ParsedBlock
from discreet.tables.formats.sheet_checks import check_sheet, too_large
from discreet.tables.notes import Loaded, Notes
from discreet.tables.options import ReadOptions, alike

MOST_BYTES = 250 * 10**6

# A defined name in the workbooks that we write, whose text cells are text whatever they look like.
_TYPED = "discreet_text_is_text"
_LONGEST_CELL = 32_767
_LARGEST_NUMBER = 10**15
# Excel has no dates before 1900, and counts a 29 February in that year.
_FIRST_DAY = date(1900, 3, 1)
_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}

# The library warns of every empty column.
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)


def read(path: Path, options: ReadOptions) -> Loaded:
    book = _open(path)
    sheet = _choose_sheet(book, options.get("sheet"), path)
    cells = sheet.to_polars()
    header = layout.find_header(cells.head(layout.rows_to_search(options)).fill_null("").rows(), options, path.name)
    first = layout.first_data_row(header, options)
    names, cells = cells.row(header), cells.slice(first)
    stored = book.load_sheet(sheet.name, header_row=None, skip_rows=first, schema_sample_rows=None).to_polars()
    numeric = [index for index, column in enumerate(stored) if column.dtype.is_numeric()]
    cells = cells.with_columns(_with_every_digit(cells.to_series(index), stored.to_series(index)) for index in numeric)
    ours = any(defined.name == _TYPED for defined in book.defined_names())
    cells = layout.without_empty_rows(cells if ours else cells.select(pl.all().replace("", None)))
    block = ParsedBlock(cells.select(pl.nth(n).replace("", None).alias(str(n)) for n in range(cells.width)))
    grid = CellGrid(
        source=path.name,
        header=names,
        header_row=header + 1,
        blocks=lambda: [lambda wanted: block],
        is_literal=lambda word: ours,
        text=[index for index, column in enumerate(stored) if ours and column.dtype == pl.String],
        stored_numbers=numeric,
    )
    return load_grid(grid, options)


def sheet_names(path: Path) -> list[str]:
    return _open(path).sheet_names


def _open(path: Path) -> fastexcel.ExcelReader:
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over {MOST_BYTES // 10**6} MB. Save it as CSV.")
    try:
        # From bytes the library finds the format of a misnamed workbook, but does not say why an .ods file failed.
        return fastexcel.read_excel(path.absolute() if path.suffix == ".ods" else path.read_bytes())
    except fastexcel.CalamineError as error:
        raise too_large(f"A sheet of {path.name}") if "Cell limit" in str(error) else error from None


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None, path: Path) -> fastexcel.ExcelSheet:
    """Unless one is named, the first visible sheet with more than one column: a page of notes has only one."""

    def load(name: str) -> fastexcel.ExcelSheet:
        check_sheet(path, name)
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")

    names, source = book.sheet_names, path.name
    choices = listed(f'"{name}"' for name in names)
    if wanted is not None:
        if not (found := alike(str(wanted), names)):
            raise InputError(f'{source} has no sheet "{wanted}", only {choices}.{did_you_mean(str(wanted), names)}')
        return load(found[0])
    if len(names) == 1:
        return load(names[0])
    tables = (sheet for sheet in map(load, names) if sheet.visible == "visible" and sheet.width > 1)
    sheet = next(tables, None) or load(names[0])
    notify(
        Remedy(
            '{} has the sheets {}. "{}" is read; for another, give {}.',
            source,
            choices,
            sheet.name,
            Option("sheet", "NAME"),
        )
    )
    return sheet


def _with_every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The library rounds a number to nine decimals when it makes text of it."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~rounded, numbers.cast(pl.String))


def write(rows: pl.LazyFrame, path: Path, notes: Mapping[str, Notes]) -> None:
    table = pl.DataFrame([_storable(column) for column in rows.collect()])
    with new_workbook(path) as book:
        sheet = book.add_worksheet("Data")
        sheet.freeze_panes(1, 0)
        write_text = text_writer(book, sheet)
        writers = [_cell_writer(book, sheet, dtype) or write_text for dtype in table.dtypes]
        for position, name in enumerate(table.columns):
            sheet.set_column(position, position, max(len(name) + 2, 19 if table[name].dtype == pl.Datetime else 12))
            write_text(0, position, name)
        for number, row in enumerate(table.iter_rows(), 1):
            for position, value in enumerate(row):
                if value is not None:
                    writers[position](number, position, value)
            if row.count(None) == len(row):
                sheet.write_string(number, 0, "")


@contextmanager
def new_workbook(path: Path) -> Iterator[Any]:
    """Each sheet's rows must be written in order. The same cells give the same bytes."""
    import xlsxwriter

    # The library's working files go beside the draft, and so are removed with it.
    book = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True})
    book.set_properties({"created": datetime(2000, 1, 1)})
    book.define_name(_TYPED, "=TRUE")
    yield book
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _storable(column: pl.Series) -> pl.Series:
    """As text, where Excel's own type would lose something."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    values: Any = column.drop_nulls()
    if values.is_empty():
        return column
    if column.dtype == pl.String and (long := column.str.len_chars() > _LONGEST_CELL).any():
        raise InputError(f'"{column.name}" is too long for Excel in row {long.arg_true()[0] + 1:,}. Write CSV instead.')
    if column.dtype.is_integer() and max(values.max(), -values.min()) >= _LARGEST_NUMBER:
        return column.cast(pl.String)
    if column.dtype in (pl.Date, pl.Datetime) and values.cast(pl.Date).min() < _FIRST_DAY:
        return column.cast(pl.String)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column


_CellWriter = Callable[[int, int, Any], None]


def _cell_writer(book: Any, sheet: Any, dtype: pl.DataType) -> _CellWriter | None:
    if dtype.base_type() in _FORMATS:
        style = book.add_format({"num_format": _FORMATS[dtype.base_type()]})
        return lambda row, column, value: sheet.write_datetime(row, column, value, style)
    if dtype == pl.Boolean:
        return lambda row, column, value: sheet.write_boolean(row, column, value)
    if dtype.is_numeric():
        return lambda row, column, value: (
            sheet.write_number(row, column, value)
            if math.isfinite(value)
            else sheet.write_string(row, column, str(value))
        )
    return None


def text_writer(book: Any, sheet: Any, **style: object) -> _CellWriter:
    """Writes text that stays text, whatever it looks like."""
    stays_text, plain = book.add_format({**style, "quote_prefix": True}), book.add_format(style) if style else None

    def write_text(row: int, column: int, text: str) -> None:
        if text.startswith("<r>"):
            # The library would copy such a string into the sheet as markup.
            sheet.write_rich_string(row, column, *text[:2], text[2:])
        else:
            sheet.write_string(
                row, column, text, stays_text if text.lstrip().startswith(words.FORMULA_STARTS) else plain
            )

    return write_text
