"""Where the table lies among titles and empty rows. Names are checked here too."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import dropwhile, takewhile
from statistics import median_high

import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import notify
from discreet.model.wording import counted
from discreet.tables.cells import words
from discreet.tables.cells.header import VALUE, Row, count_values, is_data
from discreet.tables.options import ReadOptions

LEADING_ROWS = 100
"""The header is looked for among this many rows."""

_TOO_MANY_HEADINGS = 5


def is_filled(cell: str | None) -> bool:
    return bool(cell and cell.strip())


def rows_to_search(options: ReadOptions) -> int:
    return max(LEADING_ROWS, options.get("header_row") or 0)


def first_data_row(header: int, options: ReadOptions) -> int:
    return header if options.get("no_header") else header + 1


def find_header(leading: Iterable[Iterable[str]], options: ReadOptions, source: str) -> int:
    """The index of the row of names; with `no_header`, of the first row of data."""
    rows = [list(map(str.strip, row)) for row in leading]
    filled = {index: count for index, row in enumerate(rows) if (count := len(row) - row.count(""))}
    if not filled:
        raise InputError(f"{source} is empty.")
    if options.get("no_header"):
        return _first_below_titles(filled, source)
    if given := options.get("header_row"):
        if given - 1 not in filled:
            raise InputError(f"Row {given:,} of {source} is empty, so it cannot be the header.")
        return given - 1
    header = _likely_header(rows, filled)
    if is_data(rows[header], rows[header + 1 :]):
        raise InputError(
            f"Row {header + 1} of {source} looks like data, not column names.",
            Remedy(
                "If there is no header, give {}. Otherwise say which row it is with {}, or check {}.",
                Option("no_header", True),
                Option("header_row", header + 1),
                Option("delimiter"),
            ),
        )
    if titles := sum(index < header for index in filled):
        notify(f"{source}: row {header + 1} is read as the header, and {counted(titles, 'row')} above it left out.")
    return header


def _first_below_titles(filled: dict[int, int], source: str) -> int:
    """With no header to mark the table's start, only a cell or two is a title: more may be a person's sparse row."""
    usual = median_high(filled.values())
    first = next(index for index, count in filled.items() if count > 2 or 2 * count >= usual)
    if titles := sum(index < first for index in filled):
        notify(f"{source}: the data is read from row {first + 1}, and {counted(titles, 'row')} above it left out.")
    return first


def _likely_header(rows: Sequence[Row], filled: dict[int, int]) -> int:
    usual = median_high(filled.values())
    below_titles = list(dropwhile(lambda index: _is_title(rows[index], filled[index], usual), filled))
    headings = list(takewhile(lambda index: not count_values(rows[index]), below_titles))
    # Below a wordy title or the names of groups, the header is the full row just above the first numbers.
    stacked = 1 < len(headings) < min(_TOO_MANY_HEADINGS, len(below_titles))
    return headings[-1] if stacked and filled[headings[0]] < usual <= filled[headings[-1]] else below_titles[0]


def _is_title(row: Row, filled: int, usual: int) -> bool:
    names_all_but_an_index = filled == usual - 1 and len(row) >= usual and not row[0]
    return filled < usual and (2 * filled <= usual or filled == 2) and not names_all_but_an_index


def column_names(header: Sequence[str | None], source: str) -> list[str]:
    tidy = (re.sub(r"\r\n|\s", " ", unicodedata.normalize("NFC", name or "")).strip() for name in header)
    names = [name or f"column {position}" for position, name in enumerate(tidy, 1)]
    check_distinct(names, source)
    check_literal(names)
    return names


def check_literal(names: Sequence[str]) -> None:
    for name in names:
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(
                f'A column cannot be named "{name}", which the table engine takes for a pattern. Rename it.'
            )


def check_distinct(names: Sequence[str], source: str) -> None:
    first: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        if first.setdefault(name, position) != position:
            raise InputError(f"Columns {first[name]} and {position} of {source} have the same name. Rename one.")


def without_empty_rows(cells: pl.DataFrame) -> pl.DataFrame:
    empty = None
    for column in cells:
        blank = column.str.contains(r"^\s+$").fill_null(True) if column.dtype == pl.String else column.is_null()
        if not (empty := blank if empty is None else empty & blank).any():
            return cells
    return cells if empty is None else cells.filter(~empty)


def check_first_row(cells: pl.DataFrame, source: str) -> None:
    """Refuse a row of units or a second row of names: words at the top of every column of numbers."""
    first = cells.row(0, named=True)
    leading = cells.slice(1, LEADING_ROWS)
    if len(leading) < 5 or any(VALUE.fullmatch((cell or "").strip()) for cell in first.values()):
        return
    filled = {name: cell.strip() for name, cell in first.items() if is_filled(cell)}
    ruled = not "".join(filled.values()).strip("-")
    worded = [name for name, cell in filled.items() if ruled or not _could_be_among_values(cell)]
    if sum(_all_values(leading[name].drop_nulls()) for name in worded) >= (1 if ruled and cells.width > 1 else 2):
        raise InputError(
            f"The row below the header of {source} has no numbers where the other rows do, as in a row of units.",
            Remedy(
                "Delete it; or, if the names stand there or the row is data, name the header's row with {}.",
                Option("header_row"),
            ),
        )


def _could_be_among_values(cell: str) -> bool:
    return cell.lower() in words.MISSING_AMONG_VALUES or cell == "*" or any(map(str.isdigit, cell))


def _all_values(cells: pl.Series) -> bool:
    return not cells.is_empty() and cells.str.contains(f"^{VALUE.pattern}$").all()
