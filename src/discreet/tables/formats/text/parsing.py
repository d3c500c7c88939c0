"""A piece of text as cells. polars parses what keeps to RFC 4180, and Python's `csv` whatever else people save."""

import csv
from collections.abc import Collection

import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import counted
from discreet.tables.cells import numbers
from discreet.tables.cells.layout import without_empty_rows
from discreet.tables.cells.parts import ParsedBlock, Wanted
from discreet.tables.formats.text.dialect import Dialect
from discreet.tables.formats.text.outline import Outline, outline_of
from discreet.tables.formats.text.pieces import Piece
from discreet.tables.options import DecimalMark

_TEXT = pl.col(pl.String)


class PieceParser:
    """For the pieces of one file."""

    def __init__(self, dialect: Dialect, source: str) -> None:
        self._dialect, self._source = dialect, source
        self._checked: dict[tuple[int, DecimalMark], Outline] = {}
        """The pieces whose rows are all full and not empty. When these are read again, other columns are skipped."""

    def parse(self, piece: Piece, wanted: Wanted) -> ParsedBlock:
        """With null for an empty cell, and without empty rows. A cell written as `""` keeps its row."""
        width = self._dialect.width
        mark: DecimalMark = "," if "," in wanted.values() else "."
        checked = self._checked.get((piece.first_line, mark))
        if outline := checked or outline_of(piece.text, self._dialect, mark):
            cleared = set(range(width)) - outline.suspect
            kinds = {column: kind for column, kind in wanted.items() if kind in ("whole", mark) and column in cleared}
            # A cell that is no number, or a row with no value, can only be judged as text.
            for typed in (kinds, {}) if kinds else ({},):
                cells = self._regular(piece.text, outline, typed, mark, wanted if checked else range(width))
                if cells is None or not (checked or outline.delimiters == len(cells) * (width - 1)):
                    continue
                filled = cells.with_columns(_TEXT.replace("", None)) if outline.has_empty_quotes else cells
                if checked or len(without_empty_rows(filled)) == len(cells):
                    self._checked[piece.first_line, mark] = outline
                    return ParsedBlock(filled, cleared)
                if not typed:
                    return ParsedBlock(self._without_empty_rows(cells), cleared)
        return ParsedBlock(self._without_empty_rows(self._irregular(piece)))

    def _without_empty_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        if self._dialect.width == 1:
            # With one column, a blank line is how many programs write a missing value.
            cells = cells.fill_null("")
        elif not self._dialect.quotes_sparingly:
            cells = cells.select(_TEXT.replace("", None))
        return without_empty_rows(cells).select(_TEXT.replace("", None))

    def _regular(
        self, text: bytes, outline: Outline, kinds: Wanted, mark: DecimalMark, columns: Collection[int]
    ) -> pl.DataFrame | None:
        """None if a row is too long, or a cell is not a number of its column's kind."""
        width, delimiter = self._dialect.width, self._dialect.delimiter
        types = {str(column): numbers.type_of(kind) for column, kind in kinds.items() if kind}
        # polars would take a cell such as x^2 for zlib's signature. The other signatures are not UTF-8.
        top = b"-\n" * text.startswith(b"x")
        try:
            cells = pl.read_csv(
                top + text,
                has_header=False,
                skip_lines=len(top.splitlines()),
                separator=delimiter,
                schema=_as_text(width) | types,
                columns=sorted(columns) if 0 < len(columns) < width else None,
                null_values=dict.fromkeys(types, numbers.PLAIN_MISSING) if types and outline.has_na else None,
                quote_char='"' if b'"' in text else None,
                decimal_comma=mark == ",",
            )
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return None
        return cells if all(numbers.are_exact(cells[name]) for name in types) else None

    def _irregular(self, piece: Piece) -> pl.DataFrame:
        dialect, source = self._dialect, self._source
        lines = [line.decode() for line in piece.text.splitlines(keepends=True)]
        reader, rows, done = csv.reader(lines, delimiter=dialect.delimiter), list[list[str | None]](), 0
        try:
            for row in reader:
                if len(row := row or [""]) == dialect.width:
                    rows.append([*row] if '""' in lines[done] else [cell or None for cell in row])
                elif "".join(row).strip():
                    advice = "If the layout was misjudged, give {} or {}."
                    raise InputError(
                        f"Line {piece.first_line + done:,} of {source} has {counted(len(row), 'cell')}, but the header "
                        f"has {dialect.width:,}. Look there for a stray quote or delimiter, a footnote or a file cut "
                        "short.",
                        Remedy(advice, Option("delimiter", ";"), Option("header_row")),
                    )
                done = reader.line_num
        except csv.Error:
            line = piece.first_line + done
            raise InputError(f"{source} has a very long cell, or a stray quote, on line {line:,}.") from None
        return pl.DataFrame(rows, _as_text(dialect.width), orient="row")


def _as_text(width: int) -> dict[str, pl.DataType]:
    return dict.fromkeys(map(str, range(width)), pl.String())
