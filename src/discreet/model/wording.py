"""Numbers, lists and users' text as a reader expects them."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal

UNDEFINED = "undefined"

# Control characters can drive a terminal or break XML, and direction overrides can make a line read as another.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def number(value: float | None, digits: int = 3) -> str:
    """Thousands separated, and to `digits` significant digits where it is not whole."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value == int(value):
        return f"{int(value):,}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(fraction: float | None, digits: int = 3) -> str:
    """With as many more digits as it takes for nearly all not to read as all."""
    hundredths = None if fraction is None else round(100 * fraction, 12)
    while (shown := number(hundredths, digits)).startswith("100") and hundredths and hundredths < 100:
        digits += 1
    return shown if shown == UNDEFINED else f"{shown}%"


def exact(value: float) -> str:
    """Every digit of a number, with no exponent and no trailing `.0`."""
    return f"{Decimal(str(value)).normalize() + 0:f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = list(words) or ["none"]
    return f"{', '.join(others)} {last} {final}" if others else final


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Line breaks stay, a tab becomes a space, and any other control character is spelt out, as in `\\x1b`."""
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
