"""What must be known of a workbook's sheet before the library loads it.

The library sets aside memory for the sheet's whole rectangle, and ends the process if there is not enough. It takes a
formula with no stored result for an empty cell, and fails on the errors that newer versions of Excel added.
"""

import struct
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

import polars as pl

from discreet.model.errors import InputError

MOST_CELLS = 100 * 10**6

_CHUNK_BYTES = 1 << 23
_PREFIX = "(?:[a-zA-Z0-9]+:)?"
_PLACE = """ r=["'][A-Z]+[0-9]+["']"""
_FILLED = rf"{_PLACE}[^<>/]*>\s*<[^/]"
_FORMULA = rf"<{_PREFIX}f(?: [^>]*)?(?:/>|>[^<]*</{_PREFIX}f>)"
_WITH_NO_RESULT = rf"<{_PREFIX}c [^>]*>\s*{_FORMULA}\s*(?:<{_PREFIX}v ?/>|<{_PREFIX}v></{_PREFIX}v>)?\s*</{_PREFIX}c>"
_EMPTY_TEXT = r"""(?s)^[^>]* t=["']str["'].*[<:]v ?/?>"""
_ERROR = rf"""<{_PREFIX}c [^>]*t=["']e["'][^>]*>\s*(?:{_FORMULA})?\s*<{_PREFIX}v>#[^<]*"""
_OLD_ERROR = r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)$"

# The kinds of record in an .xlsb sheet, from Microsoft's [MS-XLSB].
_ROW_RECORD, _FILLED_RECORDS, _DIMENSION_RECORD = 0, range(2, 12), 148


def check_sheet(path: Path, sheet: str) -> None:
    """For .xlsx, .xlsm and .xlsb. An .xls sheet cannot be so large, and the library itself limits an .ods sheet."""
    if not is_zipfile(path):
        return
    where = f'The sheet "{sheet}" of {path.name}'
    with ZipFile(path) as parts:
        if "xl/workbook.bin" in parts.namelist():
            for name in parts.namelist():
                if name.startswith("xl/worksheets/") and name.endswith(".bin"):
                    with parts.open(name) as file:
                        _check_area(_binary_corners(file), f"A sheet of {path.name}")
        elif "xl/workbook.xml" in parts.namelist():
            with parts.open(_part_of(parts, sheet)) as file:
                _check_area((_corner(_readable(text, where)) for text in _whole_cells(file)), where)


def _check_area(corners: Iterable[tuple[int, int]], where: str) -> None:
    rows = columns = 0
    for row, column in corners:
        rows, columns = max(rows, row), max(columns, column)
        if rows * columns > MOST_CELLS:
            raise too_large(where)


def too_large(where: str) -> InputError:
    return InputError(
        f"{where} spans over {MOST_CELLS:,} cells.",
        "Delete any stray cell far from the table (Ctrl+End finds it), or save the table as CSV.",
    )


def _part_of(parts: ZipFile, sheet: str) -> str:
    from xml.etree.ElementTree import fromstring

    entry = next(e for e in fromstring(parts.read("xl/workbook.xml")).findall(".//{*}sheet") if e.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    links = fromstring(parts.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    wanted = "xl/" + target.lstrip("/").removeprefix("xl/").lower()
    return next(name for name in parts.namelist() if name.lower() == wanted)


def _whole_cells(file: IO[bytes]) -> Iterator[pl.Series]:
    """The sheet's XML in pieces that end with a cell."""
    rest = b""
    while chunk := file.read(_CHUNK_BYTES):
        text = rest + chunk
        end = max(text.rfind(b"</c>"), text.rfind(b":c>") - 1)
        end = end + 4 if end >= 0 else len(text)
        yield pl.Series([text[:end].decode(errors="replace")])
        rest = text[end:]


def _found(text: pl.Series, pattern: str) -> pl.Series:
    matches: pl.Series = text.str.extract_all(pattern)[0]
    return matches


def _readable(text: pl.Series, where: str) -> pl.Series:
    def at(cells: pl.Series) -> str:
        place = cells.head(1).str.extract(_PLACE, 0).str.extract("[A-Z]+[0-9]+", 0)[0]
        return f", first in cell {place}" if place else ""

    if len(formulas := (found := _found(text, _WITH_NO_RESULT)).filter(~found.str.contains(_EMPTY_TEXT))):
        raise InputError(
            f"{where} has formulas with no stored result{at(formulas)}.",
            "Open it in Excel or LibreOffice and save it, which works them out.",
        )
    if len(errors := (found := _found(text, _ERROR)).filter(~found.str.contains(_OLD_ERROR))):
        raise InputError(
            f"{where} holds an error such as #SPILL! or #CALC!{at(errors)}.", "Correct or clear those cells."
        )
    return text


def _corner(text: pl.Series) -> tuple[int, int]:
    """The last row and column that hold a value. A sheet's declared size is optional, and counts formatted cells."""
    cells = _found(text, _FILLED)
    rows = cells.str.extract("[0-9]+", 0).unique()
    columns = cells.str.extract("[A-Z]+", 0).unique()
    numbers = (reduce(lambda number, letter: 26 * number + ord(letter) - ord("@"), letters, 0) for letters in columns)
    return max(map(int, rows), default=0), max(numbers, default=0)


def _binary_corners(file: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Each filled cell's row and column, unless the sheet's size, which this format requires, is small enough."""

    def number() -> int | None:
        value = shift = 0
        while byte := file.read(1):
            value, shift = value | (byte[0] & 0x7F) << shift, shift + 7
            if byte[0] < 0x80:
                return value
        return None

    row = 0
    while (kind := number()) is not None:
        record = file.read(number() or 0)
        if kind == _DIMENSION_RECORD:
            _, last_row, _, last_column = struct.unpack_from("<4I", record)
            if (last_row + 1) * (last_column + 1) <= MOST_CELLS:
                return
        elif kind == _ROW_RECORD:
            row = 1 + int.from_bytes(record[:4], "little")
        elif kind in _FILLED_RECORDS:
            yield row, 1 + int.from_bytes(record[:4], "little")
