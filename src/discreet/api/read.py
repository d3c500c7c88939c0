"""Reading a file."""

from typing import Unpack

import polars as pl

from discreet.model.files import PathLike
from discreet.tables.options import ReadOptions
from discreet.tables.read import open_table


def read(path: PathLike, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    """Read a file as every other function reads it.

    Args:
        path: A CSV, Parquet, Excel, SAS, Stata, SPSS or R file, or a folder of Parquet files.
        **reading: What decides a file that could be read in two ways: `sheet`, `encoding`, `delimiter`,
            `header_row` (counted from 1), `decimal_mark`, `date_order` ("dmy", "mdy" or "ymd"), `date_format` (a
            strftime format for each column), `last_year` (for each column with years of two digits), `missing` (more
            codes for missing) and `as_text` (columns to keep as spelt).
    """
    return open_table(path, whole=True, **reading).collect()
