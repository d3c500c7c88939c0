"""Loops over the bytes of a regular piece. Cell i lies between `ends[i]` and `ends[i + 1]`, row after row.

A piece ends in a line feed, and holds no NUL and no carriage return but before a line feed.
"""

import numpy as np
from numpy.typing import NDArray

from discreet.model.kernels import kernel, step

Bytes = NDArray[np.uint8]
Places = NDArray[np.int32]
Words = NDArray[np.int64]
Eights = NDArray[np.uint64]
"""For each place in a piece, the eight bytes from there as one little-endian word."""

_QUOTE, _RETURN, _FEED, _SPACE, _DELETE = 34, 13, 10, 32, 127
_MINUS, _ZERO, _N, _A = 45, 48, 78, 65
_ROWS_IN_CACHE = 128
_POWERS = 10.0 ** np.arange(19)
_EXACT = 2**53
"""Up to here digits are exact as a float, so one division rounds a decimal correctly."""
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_at = np.uint64
"""An index that cannot be negative spares numba a test."""


@kernel
def find_ends(text: Bytes, is_end: Bytes, ends: Places) -> int:
    """In a piece with no quotes, fill `ends` and count the cells. There is no branch, since none could be predicted."""
    ends[0], count = -1, 1
    for place in range(len(text)):
        ends[_at(count)] = place
        count += is_end[text[place]]
    return count - 1


@kernel
def find_unquoted_ends(text: Bytes, is_end: Bytes, ends: Places) -> int:
    """As `find_ends`, but -1 unless quotes stand only round whole cells."""
    ends[0], count, unquoted, misplaced, before = -1, 1, 1, 0, _FEED
    for place in range(len(text)):
        byte = text[place]
        is_quote, after_quote = byte == _QUOTE, before == _QUOTE
        opens_late = is_quote & (is_end[_at(before)] == 0) & (not after_quote)
        goes_on = after_quote & (is_end[byte] == 0) & (byte != _RETURN) & (not is_quote)
        misplaced |= unquoted & (opens_late | goes_on)
        unquoted ^= is_quote
        ends[_at(count)] = place
        count += is_end[byte] & unquoted
        before = byte
    return -1 if misplaced else count - 1


@kernel
def are_full_rows(text: Bytes, is_end: Bytes, ends: Places, width: int) -> bool:
    """Whether a line ends after every `width` cells and nowhere else, and none may be blank."""
    for first in range(0, len(ends) - 1, width):
        early = False
        for cell in range(first + 1, first + width):
            early |= text[_at(ends[_at(cell)])] == _FEED
        place, end = ends[first] + 1, ends[first + width]
        while place < end and (is_end[text[place]] or text[place] == _QUOTE or not _SPACE < text[place] < _DELETE):
            place += 1
        if early or place == end or text[end] != _FEED:
            return False
    return True


@step
def _trimmed(start: int, end: int, first: int, last: int) -> tuple[int, int]:
    """Without a carriage return and outer quotes. It takes bytes, since numba counts references to an array."""
    is_quoted = first == _QUOTE
    return start + is_quoted, end - is_quoted - (last == _RETURN)


@kernel
def read_numbers(text: Bytes, ends: Places, width: int, asked: Words, whole: Words, gaps: NDArray[np.bool_]) -> Words:
    """`asked` pairs columns with decimal marks, or 0. Each fills a row of `whole`, with floats' bits if it has a mark.

    Gives the largest size in each, or -1 if it has a cell that is not a plain number, NA or empty.
    """
    decimals, largest = whole.view(np.float64), np.zeros(len(asked), np.int64)
    for first in range(0, whole.shape[1], _ROWS_IN_CACHE):
        for index in range(len(asked)):
            column, mark, most = asked[index, 0], asked[index, 1], largest[index]
            for row in range(first, min(first + _ROWS_IN_CACHE, whole.shape[1]) if most >= 0 else 0):
                start, end = ends[_at(row * width + column)] + 1, ends[_at(row * width + column + 1)]
                start, end = _trimmed(start, end, text[_at(start)], text[_at(max(end - 1, 0))])
                if start == end or (text[_at(start)] == _N and end - start == 2 and text[_at(start + 1)] == _A):
                    whole[index, _at(row)], gaps[index, _at(row)] = 0, True
                    continue
                sign = 1 - 2 * (text[_at(start)] == _MINUS)
                start, point, digits, is_odd = start + (sign < 0), end, 0, False
                for place in range(start, end):
                    digit = text[_at(place)] - _ZERO
                    if _at(digit) <= 9:
                        digits = 10 * digits + digit
                    else:
                        is_odd |= text[_at(place)] != mark or point != end or place + 1 == end
                        point = place
                is_odd |= (point == start) | (end - start > 18) | ((text[_at(start)] == _ZERO) & (point - start > 1))
                if is_odd | ((point - start > 15) | (digits > _EXACT) if mark else (sign < 0) & (digits == 0)):
                    most = -1
                    break
                if mark:
                    decimals[index, _at(row)] = sign * (digits / _POWERS[_at(max(end - point - 1, 0))])
                else:
                    whole[index, _at(row)], most = sign * digits, max(most, digits)
            largest[index] = most
    return largest


@kernel
def read_spellings(text: Bytes, eights: Eights, ends: Places, column: int, width: int, codes: Places) -> Bytes:
    """Number each cell by its spelling, or -1 if it is empty. Gives the spellings in order, each followed by a NUL."""
    bits = 1
    while 1 << bits < 2 * len(codes):
        bits += 1
    slots, count, size = np.full(1 << bits, -1, np.int32), 0, 0
    hashes, spans = np.empty(len(codes), np.uint64), np.empty((len(codes), 2), np.int64)
    for row in range(len(codes)):
        start, end = ends[_at(row * width + column)] + 1, ends[_at(row * width + column + 1)]
        start, end = _trimmed(start, end, text[_at(start)], text[_at(max(end - 1, 0))])
        if start == end:
            codes[row] = -1
            continue
        length = end - start
        mixed = (eights[_at(start)] << np.uint64(64 - 8 * min(length, 8))) * _GOLDEN
        for place in range(start + 8, end, 8):
            mixed = (mixed ^ (mixed >> np.uint64(29)) ^ eights[_at(min(place, end - 8))]) * _GOLDEN
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while slots[_at(slot)] >= 0:
            code = _at(slots[_at(slot)])
            if hashes[code] == mixed and spans[code, 1] == length:
                # Up to eight bytes, equal hashes are proof.
                same = length if length <= 8 else 0
                while same < length and text[_at(spans[code, 0] + same)] == text[_at(start + same)]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[_at(slot)] < 0:
            slots[slot], hashes[count], spans[count, 0], spans[count, 1] = count, mixed, start, length
            count, size = count + 1, size + length + 1
        codes[row] = slots[_at(slot)]
    spelt, size = np.zeros(size, np.uint8), 0
    for new in range(count):
        for place in range(spans[new, 1]):
            spelt[_at(size + place)] = text[_at(spans[new, 0] + place)]
        size += spans[new, 1] + 1
    return spelt
