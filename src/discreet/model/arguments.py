"""Checks on the arguments of the public functions, so that a wrong type gets a clear error."""

from collections.abc import Iterable
from numbers import Integral, Real

from discreet.model.errors import InputError

Names = str | Iterable[str] | None
"""A list, where the caller may give just one."""


def as_names(given: Names) -> list[str]:
    if given is None:
        return []
    return list(map(as_name, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def as_name(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"Give a column's name or a condition as text in quotes, not as {type(given).__name__}.")
    return given


def whole_number(value: object, what: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number, {least:,} or more.")
    return int(value)


def check_share(value: float | None, what: str) -> None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value <= 1):
        raise InputError(f"{what} must be a number from 0 to 1, such as 0.2.")
