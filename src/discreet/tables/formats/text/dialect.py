"""What the top of a text file says about the rest: the delimiter, the header and the use of quotes."""

import csv
from collections import Counter
from collections.abc import Iterable
from itertools import islice, tee
from typing import NamedTuple

from discreet.model.errors import InputError, Option, Remedy
from discreet.tables.cells import layout
from discreet.tables.cells.fields import DELIMITERS, without_quoted
from discreet.tables.formats.text.decoding import TextFile
from discreet.tables.options import ReadOptions, delimiter

_SNIFFED_CHARACTERS = 20_000
_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


class Dialect(NamedTuple):
    delimiter: str
    names: list[str]
    header_row: int
    """Counted from 1. With no header, it is the first row of data."""
    header: str
    lines_above: int
    """How many lines stand above the first row of data."""
    bytes_above: int

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def quotes_sparingly(self) -> bool:
        """Quotes mean "this is text" only in a file that does not put them round everything."""
        return self.header.count('"') < 2 * self.width or not any(name.isidentifier() for name in self.names)

    @property
    def is_spaced(self) -> bool:
        """Whether a space follows each delimiter, and so may stand before a cell's opening quote."""
        return 0 < without_quoted(self.header).count(f"{self.delimiter} ") == self.width - 1

    @property
    def escaped(self) -> str:
        """The delimiter, for a regular expression."""
        return rf"\x{ord(self.delimiter):02x}"


def find_dialect(file: TextFile, options: ReadOptions) -> Dialect:
    separator = delimiter(options) or _sniff(_leading_lines(file, options.get("header_row") or 1), file.name)
    lines, again = tee(file.lines())
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], [0]
    try:
        for row in islice(reader, layout.rows_to_search(options)):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        raise InputError(f"{file.name} has a quote that is never closed, on or after line {ends[-1] + 1:,}.") from None
    index = layout.find_header(rows, options, file.name)
    top = list(islice(again, ends[index + 1]))
    above = top[: ends[layout.first_data_row(index, options)]]
    header = "".join(top[ends[index] :])
    return Dialect(separator, rows[index], index + 1, header, len(above), len("".join(above).encode()))


def _leading_lines(file: TextFile, first: int) -> list[str]:
    lines, length = [], 0
    for line in islice(file.lines(), first - 1, first - 1 + layout.LEADING_ROWS):
        lines.append(line)
        if (length := length + len(line)) > _SNIFFED_CHARACTERS and len(lines) > 1:
            break
    return lines


def _sniff(lines: list[str], source: str) -> str:
    """CleverCSV chooses among the delimiters that the lines hold."""
    sample = "".join(lines).replace("\0", "")
    present = [mark for mark in DELIMITERS if mark in without_quoted(sample)]
    if len(present) < 2:
        return next(iter(present), ",")
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=present)
    remedy = Remedy("Name it, as in {}.", Option("delimiter", ";"))
    if not (dialect and (found := dialect.delimiter)):
        raise InputError(f"Cannot tell what separates the columns of {source}.", remedy)
    for rival in present:
        if rival != found and _splits_as_evenly(lines, rival, found):
            both = f"{_NAMES[found]} and {_NAMES[rival]} both split its lines evenly"
            raise InputError(f"Cannot tell what separates the columns of {source}: {both}.", remedy)
    return found


def _splits_as_evenly(lines: Iterable[str], rival: str, found: str) -> bool:
    """Whether `rival` stands equally often in every line of the table that `found` makes, the header included."""
    counts = [(line.count(found), line.count(rival)) for line in map(without_quoted, lines)]
    usual, _ = Counter(own for own, _ in counts).most_common(1)[0]
    rivals = {other for own, other in counts if own == usual}
    return len(rivals) == 1 and rivals != {0}
