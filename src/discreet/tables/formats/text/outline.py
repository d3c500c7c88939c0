"""What the bytes of a piece show before it is parsed, for all its columns at once.

polars fills a short row in silence, and reads 007 as 7. A few passes here rule out both, so no cell need be checked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from discreet.tables.formats.text.dialect import Dialect
from discreet.tables.options import DecimalMark

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_FEED, _RETURN, _QUOTE, _PLUS, _MINUS, _POINT, _ZERO, _N, _A = b'\n\r"+-.0NA'
_WINDOW = 1 << 19
"""So many bytes, with their masks, stay in the processor's cache."""


class Outline(NamedTuple):
    delimiters: int
    has_empty_quotes: bool
    has_na: bool
    suspect: frozenset[int]
    """The columns that may hold a code which polars would take for a number. It is right only if the rows are full."""


def outline_of(text: bytes, dialect: Dialect, mark: DecimalMark) -> Outline | None:
    """None unless quotes stand only round whole cells, and a carriage return only before a line feed."""
    delimiter, in_a_row = ord(dialect.delimiter), max(dialect.width - 1, 1)
    delimiters = in_quotes = 0
    has_empty_quotes = has_na = False
    suspect = np.zeros(dialect.width, np.bool_)
    for start in range(0, len(text), _WINDOW):
        # With the two bytes before it and the one after.
        near = text[start - 2 : start + _WINDOW + 1] if start else b"\n\n" + text[: _WINDOW + 1]
        window = np.frombuffer(near if start + _WINDOW < len(text) else near + b"\n", np.uint8)
        own, after, is_delimiter = window[2:-1], window[3:], window == delimiter
        separates = is_delimiter[2:-1]
        if b"\r" in near and ((own == _RETURN) & (after != _FEED)).any():
            return None
        if in_quotes or b'"' in near:
            is_quote = window == _QUOTE
            quotes, may_touch = is_quote[2:-1], is_delimiter | is_quote | (window == _FEED) | (window == _RETURN)
            inside = (np.bitwise_xor.accumulate(quotes.view(np.uint8)) ^ in_quotes).view(np.bool_)
            if (quotes & ~((inside & may_touch[1:-2]) | (~inside & may_touch[3:]))).any():
                return None
            has_empty_quotes = has_empty_quotes or bool((quotes & is_quote[3:]).any())
            separates, in_quotes = separates & ~inside, int(inside[-1])
        has_na = has_na or (b"N" in near and bool(((own == _N) & (after == _A)).any()))
        if len(codes := _signs_of_codes(window, is_delimiter, b"+" in near, mark)):
            suspect[(delimiters + np.searchsorted(np.flatnonzero(separates), codes)) % in_a_row] = True
        delimiters += int(np.count_nonzero(separates))
    # No delimiter stands between a row's last cell and the next row's first.
    suspect[-1] = suspect[0]
    return Outline(delimiters, has_empty_quotes, has_na, frozenset(np.flatnonzero(suspect).tolist()))


def _signs_of_codes(window: Bytes, is_delimiter: Mask, has_plus: bool, mark: DecimalMark) -> NDArray[np.intp]:
    """Where there is a needless zero, as in 007, -07 or -0; a leading plus; or a point among decimal commas."""
    own = window[2:-1]
    # Line ends lie below the plus, with the spaces and quotes that polars skips.
    is_edge = is_delimiter | (window < _PLUS)
    is_first, is_zero = is_edge[1:-2], own == _ZERO
    found = is_zero & is_first & (window[3:] - _ZERO < 10)
    if (negated := is_zero & (window[1:-2] == _MINUS)).any():
        found |= negated & is_edge[:-3] & (window[3:] != ord(mark))
    if has_plus:
        found |= is_first & (own == _PLUS)
    if mark == ",":
        found |= own == _POINT
    return np.flatnonzero(found)
