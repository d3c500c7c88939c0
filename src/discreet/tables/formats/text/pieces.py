"""The rows of a text file in pieces that can each be parsed alone, since none ends inside a quoted cell."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from discreet.model.errors import InputError
from discreet.tables.formats.text.decoding import LONGEST_ROW, TextFile, count_lines
from discreet.tables.formats.text.dialect import Dialect

PIECE_BYTES = 1 << 22
"""A file of up to twice this is one piece. In others the first is small, since the rest wait for what it shows."""

_LOOK_BACK = 1 << 12
_LINE_ENDS = (b"\n", b"\r\n")


class Piece(NamedTuple):
    text: bytes
    """Whole rows, each with its line end."""
    first_line: int


def pieces(file: TextFile, dialect: Dialect) -> Iterator[Piece]:
    text, unseen, line = b"", dialect.bytes_above, dialect.lines_above + 1
    spaced, unspaced = (f'{dialect.delimiter}{gap}"'.encode() for gap in (" ", ""))
    for chunk in file.chunks(2 * PIECE_BYTES if file.size <= 2 * PIECE_BYTES else PIECE_BYTES // 4, PIECE_BYTES):
        chunk, unseen = chunk[unseen:], max(unseen - len(chunk), 0)
        # A piece is cut only once more has come, so that a small file is one piece.
        if chunk and (end := _end_of_rows(text, dialect)):
            yield Piece(whole := text[:end], line)
            text, line = text[end:], line + count_lines(whole)
        if len(text) > LONGEST_ROW:
            _check_closed(text, line, dialect, file.name)
            raise InputError(f"{file.name} has a row of over {LONGEST_ROW >> 20} MB, on or after line {line:,}.")
        text = (text + chunk).replace(spaced, unspaced) if dialect.is_spaced else text + chunk
    if (end := _end_of_text(text)) and text[end:] not in _LINE_ENDS:
        text = text[:end] + b"\n"
    if not end:
        return
    _check_closed(text, line, dialect, file.name)
    # The last rows are read twice, in the search for totals, so a long file ends in a short piece.
    if line > dialect.lines_above + 1 and (end := _end_of_rows(text[: -PIECE_BYTES // 64], dialect)):
        yield Piece(whole := text[:end], line)
        text, line = text[end:], line + count_lines(whole)
    yield Piece(text, line)


def _end_of_text(text: bytes) -> int:
    """Before any line ends. `rstrip` would copy it all."""
    end = len(text)
    while end and text[end - 1] in b"\r\n":
        end -= 1
    return end


def _end_of_rows(text: bytes, dialect: Dialect) -> int:
    """Where a row ends, near the end of `text`. Blank lines count only above a row, so they stay with the next."""
    end: int | None = _end_of_text(text)
    if end and text[end:] in _LINE_ENDS:
        end = len(text)
    start = 0
    while end is not None:
        after_feed = text.rfind(b"\n", 0, end) + 1
        start = max(after_feed, text.rfind(b"\r", after_feed, end) + 1)
        end = _open_quote(text, start, dialect)
    return start


def _open_quote(text: bytes, end: int, dialect: Dialect) -> int | None:
    """The place of a quote that opens a cell and is not closed before `end`. In mid-cell a quote opens nothing."""
    if (last := text.rfind(b'"', 0, end)) < 0:
        return None
    inner = f"[^{dialect.escaped}\r\n]"
    # A single quote in mid-cell is either text or the end of a quoted cell, so nothing above it need be read.
    settled = re.compile(f'(?!"){inner}"(?!")'.encode()).search(text, max(last - _LOOK_BACK, 0), end)
    # Before Python 3.11.5, a possessive repeat keeps the place at which its last branch failed. Hence the (?!).
    closed = re.compile(f'(?:[^"]++|(?<={inner})"|"(?:[^"]++|""|(?!))*+"|(?!))*+'.encode())
    found = closed.match(text, settled.end() if settled else 0, end)
    return found.end() if found and found.end() < end else None


def _check_closed(text: bytes, line: int, dialect: Dialect, source: str) -> None:
    if (place := _open_quote(text, len(text), dialect)) is not None:
        raise InputError(f"{source} has a quote that is never closed, on line {line + count_lines(text[:place]):,}.")
