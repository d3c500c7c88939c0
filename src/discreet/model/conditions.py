"""Conditions on one row, such as `Age > 65`, and rules made of them. They are parsed, and never run as code."""

import datetime
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, cast

from discreet.model.errors import InputError, did_you_mean
from discreet.model.wording import exact

Operator = Literal["in", "not in", "<", "<=", ">", ">=", "is missing", "is not missing"]

NUMBER = r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?"

_QUOTED = r""""[^"]*"|'[^']*'"""
_ITEM = rf"""{_QUOTED}|[^\s,<>="'][^,<>=]*?"""
_SYMBOL_IN_QUOTES = r"""[^<>=]*[\s,]["'][^"'<>=]*[<>=]"""
# Symbols are tried before words, so that `Years in force > 3` tests the column `Years in force`.
_FORMS = (
    rf"(?P<column>{_QUOTED}|(?!{_SYMBOL_IN_QUOTES})[^<>=]+?)\s*(?P<operator><=|>=|!=|==|=|<|>)\s*"
    rf"(?P<values>{_QUOTED}|[^\s<>=][^<>=]*)",
    r"(?P<column>.+?)\s+(?P<operator>is missing|is not missing)(?P<values>)",
    rf"(?P<column>{_QUOTED}|[^<>=]*[^<>=\s](?<! not))\s+(?P<operator>not in|in)\s+"
    rf"(?P<values>(?:{_ITEM})(?:\s*,\s*(?:{_ITEM}))*)",
)
_EQUALITIES = {"=": "in", "==": "in", "!=": "not in"}


@dataclass(frozen=True, order=True)
class Condition:
    """A missing value meets no condition but `is missing`."""

    column: str
    operator: Operator
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        found = next(filter(None, (re.fullmatch(form, text.strip()) for form in _FORMS)), None)
        if not found:
            raise InputError(
                f'Cannot read the condition "{text}". Write one at a time, such as "Age > 65", "Gender = Male", '
                '"Type in A,B" or "Bonus is missing", and put quotes round a name or value that holds <, > or =.'
            )
        column, operator, rest = found.group("column", "operator", "values")
        items = split_list(rest) if operator.endswith("in") else [_unquoted(rest)] if rest else []
        values = tuple(sorted(set(items)))
        condition = cls(_unquoted(column), cast(Operator, _EQUALITIES.get(operator, operator)), values)
        if operator[0] in "<>" and condition.limit is None:
            raise InputError(f'The condition "{text}" must compare with a number, or a date such as 2024-12-31.')
        return replace(condition, values=(exact(condition.limit),)) if isinstance(condition.limit, float) else condition

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def limit(self) -> float | datetime.date | None:
        """What `<`, `<=`, `>` and `>=` compare with."""
        if self.operator[0] not in "<>":
            return None
        if (number := as_number(self.values[0])) is not None:
            return number
        try:
            return datetime.date.fromisoformat(self.values[0])
        except ValueError:
            return None

    def __str__(self) -> str:
        single = {"in": "=", "not in": "!="} if len(self.values) == 1 else {}
        return f"{self.column} {single.get(self.operator, self.operator)} {', '.join(self.values)}".rstrip()


class ColumnComparison(NamedTuple):
    """Such as `End >= Start`."""

    column: str
    operator: Literal["<", "<=", ">", ">=", "=", "!="]
    other: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, self.other


class DeclaredRule(NamedTuple):
    """A test that holds wherever some conditions do, such as `Cost = 0 if Claims = 0 and Open = false`."""

    text: str
    then: Condition | ColumnComparison
    when: list[Condition | ColumnComparison]

    @classmethod
    def parse(cls, text: str, columns: Collection[str]) -> Self:
        then, *rest = _split_at("if", text)
        return cls(text, _parse_test(then, columns), parse_tests(" if ".join(rest), columns) if rest else [])


def parse_tests(text: str, columns: Collection[str]) -> list[Condition | ColumnComparison]:
    """Conditions joined by `and`."""
    return [_parse_test(part, columns) for part in _split_at("and", text)]


def _split_at(word: str, text: str) -> list[str]:
    """Except within quotes. A quote in mid-word, as in `5" pipe` or `Driver's age`, opens nothing."""
    marks = re.finditer(rf"(?<![^\s,<>=])(?:{_QUOTED})(?![^\s,<>=!])|(?<=\s)({word})(?=\s)", text := text.strip())
    cuts = [0, *(place for mark in marks if mark[1] for place in mark.span()), len(text)]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]


def _parse_test(text: str, columns: Collection[str]) -> Condition | ColumnComparison:
    """A name on the right is a column's if there is such a column, or if only a number could stand there."""
    test: Condition | ColumnComparison | None = None
    if found := re.fullmatch(_FORMS[0], text):
        left, operator, right = map(_unquoted, found.group("column", "operator", "values"))
        if right != left and (right in columns or (operator[0] in "<>" and not re.match(r"[-+.\d]", right))):
            test = ColumnComparison(left, cast(Any, operator.replace("==", "=")), right)
    test = test or Condition.parse(text)
    for name in test.columns:
        if name not in columns:
            what = f'"{text}" names "{name}", which is not among the columns to synthesise.'
            raise InputError(what, did_you_mean(name, columns).strip(), where=name)
    return test


def as_number(text: str) -> float | None:
    return float(text) if re.fullmatch(NUMBER, text) and math.isfinite(float(text)) else None


def split_list(text: str) -> list[str]:
    """`A, "B, C"` as two items. Quotes count only round a whole item."""
    items = re.findall(rf"\s*((?:{_QUOTED})(?=\s*(?:,|$))|[^,\s][^,]*)", text)
    return [_unquoted(item) for item in items]


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text
