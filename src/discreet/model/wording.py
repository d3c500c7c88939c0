"""Numbers and lists as a reader expects them."""

import math
from collections.abc import Iterable
from decimal import Decimal

UNDEFINED = "undefined"


def number(value: float | None, digits: int = 3) -> str:
    """Thousands separated, and to `digits` significant digits where it is not whole."""
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if value == int(value):
        return f"{int(value):,}"
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(fraction: float | None, digits: int = 3) -> str:
    shown = number(None if fraction is None else round(100 * fraction, 12), digits)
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
