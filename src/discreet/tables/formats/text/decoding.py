"""A text file as UTF-8, a chunk at a time. No copy of it reaches the disk, and it can be read any number of times."""

import codecs
import gzip
import re
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import notify

LONGEST_ROW = 1 << 24

# Left to choose among every code page, the detector often mistakes one Western accent for another alphabet's letter.
_ENCODINGS = ["utf-8", "cp1252", "ascii", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_WINDOWS = "Windows-1252"
_LEADING_BYTES = 1 << 16
_UTF8_START = re.compile(rb"[\xc2-\xf4][\x80-\xbf]")


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.name = path.absolute(), path.name
        self.is_compressed = path.suffix.lower() == ".gz"
        self._given = self._encoding = encoding
        self._state = self._size_and_time()
        self._first_not_utf8 = 0

    @property
    def size(self) -> int:
        return self._state[0]

    def lines(self) -> Iterator[str]:
        rest = b""
        for chunk in filter(None, self.chunks(_LEADING_BYTES, _LEADING_BYTES)):
            *whole, rest = (rest + chunk).splitlines(keepends=True)
            yield from map(bytes.decode, whole)
            if len(rest) > LONGEST_ROW:
                raise InputError(f"{self.name} has a line of over {LONGEST_ROW >> 20} MB.")
        yield from [rest.decode()] if rest else []

    def chunks(self, first: int, size: int) -> Iterator[bytes]:
        """ASCII is the same in UTF-8 and Windows-1252, so chardet is asked about the first chunk that holds more."""
        if self._size_and_time() != self._state:
            raise InputError(f"{self.name} changed while it was being read.", "Run this again once it is complete.")
        decoder, offset = None, 0
        with self._open() as file:
            while True:
                chunk = raw = self._read(file, size if offset else first)
                if not self._encoding and (not raw.isascii() or (not offset and b"\0" in raw)):
                    self._encoding = _detect(raw, _ENCODINGS[:2] if offset else _ENCODINGS)
                if self._encoding:
                    decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                    chunk = self._decoded(decoder, raw, offset)
                yield chunk if offset else chunk.removeprefix(codecs.BOM_UTF8)
                if not raw:
                    return
                offset += len(raw)

    def _read(self, file: BufferedIOBase, size: int) -> bytes:
        """So many bytes, and the rest of their last line."""
        if self.is_compressed:
            return file.read(size) + file.readline(_LEADING_BYTES)
        # Looking ahead for the line's end saves a copy of all before it.
        start = file.tell()
        file.seek(start + size)
        rest = len(file.readline(_LEADING_BYTES))
        file.seek(start)
        return file.read(size + rest)

    def _decoded(self, decoder: codecs.IncrementalDecoder, raw: bytes, offset: int) -> bytes:
        try:
            text = decoder.decode(raw, final=not raw).encode()
        except UnicodeError as error:
            line = self._line_at(offset + getattr(error, "start", 0))
            raise InputError(
                f"Line {line:,} of {self.name} is not text in {self._encoding}."
                + ("" if self._given else " The file may mix encodings, or hold a stray byte."),
                Remedy("Correct that line, or name the file's encoding, as in {}.", Option("encoding", "cp1250")),
            ) from None
        if self._encoding == _WINDOWS and not self._given:
            self._check_unmixed(raw, offset)
        return text

    def _check_unmixed(self, raw: bytes, offset: int) -> None:
        """One stray byte would otherwise garble every accent of a file in UTF-8."""
        is_new = not self._first_not_utf8 and not raw.isascii()
        if is_new:
            faults = (index for index, each in enumerate(raw.splitlines()) if not _is_utf8(each))
            self._first_not_utf8 = self._line_at(offset) + next(faults, 0)
        if _UTF8_START.search(raw) and any(not each.isascii() and _is_utf8(each) for each in raw.splitlines()):
            raise InputError(
                f"{self.name} mixes encodings: some lines are UTF-8, but line {self._first_not_utf8:,} is not.",
                Remedy("Correct that line; or, if none is UTF-8, give {}.", Option("encoding", "cp1252")),
            )
        if is_new:
            other = Option("encoding", "cp1250")
            notify(Remedy("{} is read as Windows-1252. If letters look wrong, give {}.", self.name, other))

    def _line_at(self, offset: int) -> int:
        with self._open() as file:
            starts = range(0, offset, LONGEST_ROW)
            return 1 + sum(count_lines(file.read(min(LONGEST_ROW, offset - start))) for start in starts)

    def _open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.is_compressed else self.path.open("rb")

    def _size_and_time(self) -> tuple[int, int]:
        found = self.path.stat()
        return found.st_size, found.st_mtime_ns


def count_lines(text: bytes) -> int:
    """As `splitlines` ends them. NumPy is several times quicker than `bytes.count`."""
    characters = np.frombuffer(text, np.uint8)
    ends = characters == ord("\n")
    if b"\r" in text:
        returns = characters == ord("\r")
        ends[1:] &= ~returns[:-1]
        ends |= returns
    return int(np.count_nonzero(ends))


def _detect(raw: bytes, encodings: list[str]) -> str:
    import chardet

    found = chardet.detect(raw, max_bytes=len(raw), include_encodings=encodings)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line
