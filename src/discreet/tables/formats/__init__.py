"""One module for each file format, with `read` and perhaps `write`. Each is imported only when it is needed."""

from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from discreet.model.errors import InputError
from discreet.model.extras import needing_extra


class Format(NamedTuple):
    name: str
    module: str
    extra: str = ""
    """The optional part of the install that it needs."""

    def load(self) -> ModuleType:
        with needing_extra(self.extra, self.name) if self.extra else nullcontext():
            return import_module(f"{__name__}.{self.module}")


PARQUET = Format("Parquet", "parquet")
TEXT = Format("CSV", "delimited")
_BY_ENDING = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".gz"], TEXT),
    **dict.fromkeys([".parquet", ".pq"], PARQUET),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Format("Excel", "excel")),
    **dict.fromkeys([".sas7bdat", ".xpt"], Format("SAS", "stats", "stats")),
    ".dta": Format("Stata", "stats", "stats"),
    **dict.fromkeys([".sav", ".zsav"], Format("SPSS", "stats", "stats")),
    **dict.fromkeys([".rda", ".rdata", ".rds"], Format("R", "r", "r")),
}


def format_of(path: Path) -> Format:
    if path.is_dir():
        return PARQUET
    if (known := _BY_ENDING.get(path.suffix.lower())) is None:
        raise InputError(
            f"Cannot tell the format of {path.name}. Its name must end in .csv, .tsv, .txt, .csv.gz, .parquet, .xlsx, "
            ".xls, .ods, .sas7bdat, .xpt, .dta, .sav, .rda or .rds."
        )
    return known
