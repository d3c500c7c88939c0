"""Every sheet of a workbook as a table of its own."""

import os
from contextlib import suppress

from discreet.model.errors import InputError
from discreet.model.files import user_path
from discreet.tables.formats import format_of
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data, open_table
from discreet.tables.table import Table


def open_sheets(data: Data, reading: ReadOptions) -> dict[str, Table]:
    """The sheets that hold a table, by name; none unless `data` is a workbook of several, of which none is named."""
    names: list[str] = []
    if isinstance(data, str | os.PathLike) and not reading.get("sheet"):
        # Whatever is wrong with the file is said when it is then read as one table.
        with suppress(Exception):
            kind = format_of(path := user_path(data))
            names = kind.load().sheet_names(path) if kind.module == "excel" else []
    tables = {}
    for name in names if len(names) > 1 else ():
        with suppress(InputError):
            options: ReadOptions = {**reading, "sheet": name}
            tables[name] = open_table(data, **options)
    return tables
