"""A table of figures as a workbook that people read: one column's values across, and the others down."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from discreet.model.files import whole_file
from discreet.model.recodings import SUPPRESSED
from discreet.tables.write import check_output

_FIGURE = "__figure"
_ABOVE = 3
"""Rows above the figures: the title, the name of the column that runs across, and its labels."""
_MOST_DECIMALS = 10


class CrossLayout(NamedTuple):
    title: str
    across: str
    value: str
    unit: str
    """The column, if the rows have it, that tells figures of different kinds apart. Each kind has its own decimals."""
    total: str
    """The label that is set in bold."""
    notes: Sequence[str]


def write_cross_table(
    rows: pl.DataFrame, path: Path, layout: CrossLayout, guard: Callable[[pl.DataFrame], None]
) -> None:
    """Write whole or not at all. `rows` are text. `guard` sees them as read back from disk, and stops it by raising."""
    import fastexcel

    across, value = layout.across, layout.value
    down = [name for name in rows.columns if name not in (across, value)]
    heads = rows[across].unique(maintain_order=True).to_list()
    figures = [f"{_FIGURE}{place}" for place in range(len(heads))]
    keyed = rows.with_columns(pl.col(across).replace_strict(heads, figures), pl.lit("").alias(_FIGURE))
    wide = keyed.pivot(across, index=[_FIGURE, *down], values=value).select(*down, *figures)
    path = check_output(path, rows=len(wide) + _ABOVE, columns=wide.width)
    with whole_file(path) as draft:
        _write(wide, draft, down, heads, layout, _decimals(rows, layout))
        sheet = fastexcel.read_excel(draft).load_sheet(0, header_row=None, dtypes="string").to_polars()
        numbers = fastexcel.read_excel(draft).load_sheet(0, header_row=None, dtypes="float").to_polars()
        labels = sheet[_ABOVE:, : len(down)].rename(dict(zip(sheet.columns, down, strict=False))).get_columns()
        parts = []
        for text, number in list(zip(sheet, numbers, strict=True))[len(down) :]:
            # The library's own text of a number has only nine decimals.
            figure = number.cast(pl.String).zip_with(number.is_not_null(), text)[_ABOVE:].alias(value)
            parts.append(pl.DataFrame([*labels, figure]).with_columns(pl.lit(text[_ABOVE - 1]).alias(across)))
        guard(pl.concat(parts).select(rows.columns))


def _decimals(rows: pl.DataFrame, layout: CrossLayout) -> dict[str | None, int]:
    """For each unit: none if all are whole, and otherwise two, or enough for three digits of the median."""
    unit = pl.col(layout.unit) if layout.unit in rows.columns else pl.lit(None, pl.String)
    size = pl.col("size")
    sizes = rows.select(unit=unit, size=pl.col(layout.value).cast(pl.Float64, strict=False).abs())
    found = sizes.group_by("unit").agg(is_whole=(size % 1 == 0).all(), median=size.filter(size > 0).median())
    return {
        name: 0 if is_whole else min(max(2, 2 - math.floor(math.log10(median))), _MOST_DECIMALS)
        for name, is_whole, median in found.iter_rows()
    }


def _write(
    wide: pl.DataFrame,
    path: Path,
    down: Sequence[str],
    heads: Sequence[str],
    layout: CrossLayout,
    decimals: Mapping[str | None, int],
) -> None:
    from discreet.tables.formats.excel import new_workbook, text_writer

    header, labels = [*down, *heads], len(down)
    widths = [len(name) for name in header]
    with new_workbook(path) as book:
        sheet = book.add_worksheet("Table")
        styles = {
            (digits, bold): book.add_format({"num_format": f"#,##{0:.{digits}f}", "align": "right", "bold": bold})
            for digits, bold in product(set(decimals.values()), (False, True))
        }
        write_label = text_writer(book, sheet), text_writer(book, sheet, bold=True)
        text_writer(book, sheet, bold=True, font_size=13)(0, 0, layout.title)
        if layout.across != layout.unit:
            write_label[True](1, labels, layout.across)
        heading = {"bold": True, "bottom": 1}
        write_head = text_writer(book, sheet, **heading), text_writer(book, sheet, align="right", **heading)
        for place, name in enumerate(header):
            write_head[place >= labels](_ABOVE - 1, place, name)
        for number, row in enumerate(wide.iter_rows(), _ABOVE):
            own, is_total = dict(zip(down, row, strict=False)), layout.total in row[:labels]
            for place, cell in enumerate(row):
                if place < labels:
                    write_label[is_total](number, place, cell)
                elif cell is not None:
                    digits = decimals[header[place] if layout.across == layout.unit else own.get(layout.unit)]
                    style = styles[digits, is_total or header[place] == layout.total]
                    if cell == SUPPRESSED:
                        sheet.write_string(number, place, cell, style)
                    else:
                        sheet.write_number(number, place, float(cell), style)
                        cell = f"{float(cell):,.{digits}f}"
                widths[place] = max(widths[place], len(cell or ""))
        for place, width in enumerate(widths):  # a number that does not fit is shown as ####
            sheet.set_column(place, place, min(max(width, 8), 40) + 2)
        sheet.freeze_panes(_ABOVE, labels)
        write_note = text_writer(book, book.add_worksheet("Notes"))
        for number, note in enumerate(layout.notes):
            write_note(number, 0, note)
