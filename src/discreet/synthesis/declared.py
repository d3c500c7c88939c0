"""The user's rules, bound to the columns' cells."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from discreet.model.conditions import ColumnComparison, Condition, DeclaredRule, as_number
from discreet.model.errors import InputError
from discreet.synthesis.columns.categories import Categories
from discreet.synthesis.columns.raw import RawColumn, to_numbers
from discreet.synthesis.columns.variable import Variable
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.rules import Clause, Rule, is_missing


def bind_rule(rule: DeclaredRule, raw: Mapping[str, RawColumn], columns: Mapping[str, Variable]) -> Rule:
    """As in an SQL check, a missing value breaks no comparison, and meets no condition but `is missing`."""
    unless = [~bind_condition(rule.text, part, raw, columns) for part in rule.when]
    return Rule((_clause(rule.text, rule.then, raw, columns), *unless), rule.text)


def bind_condition(
    text: str, part: Condition | ColumnComparison, raw: Mapping[str, RawColumn], columns: Mapping[str, Variable]
) -> Clause:
    clause = _clause(text, part, raw, columns)
    return clause if part.operator.endswith("missing") else replace(clause, if_missing=False)


def bind_where(options: SynthesisOptions, raw: Mapping[str, RawColumn], columns: Mapping[str, Variable]) -> list[Rule]:
    """The conditions that every row is to meet, as rules."""
    text = " and ".join(options.where)
    clauses = [bind_condition(text, part, raw, columns) for part in options.read_where(raw)]
    clauses += [~is_missing(name) for clause in clauses if clause.other for name in clause.columns]
    return [Rule((clause,), text) for clause in clauses]


def _clause(
    rule: str, part: Condition | ColumnComparison, raw: Mapping[str, RawColumn], columns: Mapping[str, Variable]
) -> Clause:
    column, encoding = raw[part.column], columns[part.column].encoding
    if not part.operator.endswith("missing") and not all(columns[name].encoding.size for name in part.columns):
        return Clause(part.column, "not in")  # a column that comes out empty breaks no comparison, whatever its type
    if isinstance(part, ColumnComparison):
        if column.kind == "category" or raw[part.other].kind != column.kind:
            raise InputError(f'The rule "{rule}" can compare two columns only if both hold numbers, or dates.')
        return Clause(
            part.column, part.operator, other=part.other, by_day=column.has_whole_days != raw[part.other].has_whole_days
        )
    if part.operator == "is missing":
        return is_missing(part.column)
    if part.operator == "is not missing":
        return ~is_missing(part.column)
    if isinstance(encoding, Categories):
        return Clause(part.column, part.operator, _cells(rule, part, column, encoding))
    by_day = column.kind == "date" and not column.has_whole_days and not any(":" in text for text in part.values)
    return Clause(part.column, part.operator, tuple(_number(rule, text, column) for text in part.values), by_day=by_day)


def _cells(rule: str, part: Condition, column: RawColumn, encoding: Categories) -> tuple[float, ...]:
    if part.limit is not None:
        raise InputError(f'The rule "{rule}" needs "{column.name}" to hold numbers or dates.')
    wanted = [text.lower() for text in part.values] if column.dtype == pl.Boolean else list(part.values)
    if unknown := set(wanted) - set(column.labels.cast(pl.String)):
        raise InputError(f'The rule "{rule}" names "{min(unknown)}", which "{column.name}" never holds.')
    return tuple(encoding.labels.cast(pl.String).is_in(wanted).arg_true().cast(pl.Float64))


def _number(rule: str, text: str, column: RawColumn) -> float:
    if column.kind == "number" and (number := as_number(text)) is not None:
        return number
    try:
        if column.kind == "time":
            return float(to_numbers(pl.Series([datetime.time.fromisoformat(text)]))[0])
        if column.kind == "date":
            moment = datetime.datetime.fromisoformat(text)
            if moment.tzinfo and (zone := getattr(column.dtype, "time_zone", None)):
                moment = moment.astimezone(ZoneInfo(zone))
            return float(to_numbers(pl.Series([moment.replace(tzinfo=None)]))[0])
    except (ValueError, ZoneInfoNotFoundError):
        pass
    raise InputError(f'In the rule "{rule}", "{text}" is neither a column nor a {column.kind}.')
