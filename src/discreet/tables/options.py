"""The options for reading a file."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from discreet.model.errors import InputError, Option, Remedy, did_you_mean

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
EmptyPerson = Literal["drop", "separate"]


class ReadOptions(TypedDict, total=False):
    """Each is also a flag, and a line under `[data]` in a spec. None is the same as leaving it out."""

    sheet: str | None
    encoding: str | None
    delimiter: str | None
    header_row: int | None
    no_header: bool | None
    decimal_mark: DecimalMark | None
    date_order: DateOrder | None
    date_format: Mapping[str, str] | None
    last_year: Mapping[str, int] | None
    missing: Sequence[str | float] | str | None
    as_text: Sequence[str] | str | None
    shared: Sequence[str] | str | None
    empty_person: EmptyPerson | None


def check_options(options: ReadOptions) -> None:
    for name in options.keys() - ReadOptions.__optional_keys__:
        raise InputError(f'There is no option "{name}".{did_you_mean(name, ReadOptions.__optional_keys__)}')
    if options.get("decimal_mark") not in (None, ".", ","):
        raise InputError('The decimal mark must be "." or ",".')
    if options.get("date_order") not in (None, "dmy", "mdy", "ymd"):
        raise InputError("The date order must be dmy, mdy or ymd.")
    years = options.get("last_year") or {}
    if not (isinstance(years, Mapping) and all(isinstance(n, int) and 1000 <= n <= 9999 for n in years.values())):
        example = Remedy("Write it as in {}.", Option("last_year", {"Born": 2010}))
        raise InputError("A last year belongs to a column, and has four digits.", example)
    if options.get("empty_person") not in (None, "drop", "separate"):
        raise InputError('Rows with an empty person can be set to "drop" or "separate".')
    if (row := options.get("header_row")) is not None and not (isinstance(row, int) and row >= 1):
        raise InputError("The header row must be a whole number, counted from 1.")
    if options.get("no_header") and row:
        both = Remedy("Give either {} or {}.", Option("header_row", row), Option("no_header", True))
        raise InputError("The file is said both to have a header and to have none.", both)
    if (mark := delimiter(options)) is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
        raise InputError("The delimiter must be one character, such as ';', or the word tab.")
    if encoding := options.get("encoding"):
        try:
            codecs.lookup(encoding)
        except LookupError:
            raise InputError(f'There is no encoding "{encoding}". Try utf-8, utf-16, cp1252 or cp1250.') from None


def delimiter(options: ReadOptions) -> str | None:
    given = options.get("delimiter")
    return "\t" if given in ("tab", "\\t") else given


def last_year(options: ReadOptions, column: str) -> int | None:
    years = options.get("last_year") or {}
    return next((years[name] for name in alike(column, years)), None)


def missing_codes(options: ReadOptions) -> list[str]:
    return [str(code) for code in _several(options.get("missing"))]


def text_columns(options: ReadOptions) -> list[str]:
    return [str(name) for name in _several(options.get("as_text"))]


def shared_columns(options: ReadOptions, columns: Sequence[str]) -> list[str]:
    """Those of `columns` that were declared to be shared by different people, however they look."""
    return [column for name in _several(options.get("shared")) for column in alike(str(name), columns)]


def _several(given: Sequence[str | float] | str | float | None) -> Sequence[str | float]:
    return [] if given is None else [given] if isinstance(given, str | int | float) else given


def alike(name: str, columns: Iterable[str]) -> list[str]:
    """The column of that name; failing that, those that differ from it only in letter case or outer spaces."""
    found = [column for column in columns if column.strip().casefold() == name.strip().casefold()]
    return [name] if name in found else found
