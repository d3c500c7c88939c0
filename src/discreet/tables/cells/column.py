"""One column's type, decided on all its cells. The work is done once for each distinct spelling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import SUPPRESSED
from discreet.model.wording import counted, listed
from discreet.tables.cells import centuries, dates, numbers, words
from discreet.tables.notes import Notes, joined
from discreet.tables.options import DateOrder, DecimalMark

_OUR_LABELS = "^(up to|over|from) -?[0-9]"
_LETTERED_CODE = "^[A-Za-z][A-Za-z-]*[0-9][A-Za-z0-9-]*$"
_TRUTHS = ("true", "false")
# Latin letters with their accents on, which tidying leaves as they are.
_WORDS = "[A-Za-zÀ-ɏ](?:[ -~À-ɏ]*[!-~À-ɏ])?"
_SPECIAL = "(?i:{})|(?:{}).*".format(
    "|".join(sorted(word for word in (*words.MISSING_AMONG_VALUES, *_TRUTHS) if word[0].isalpha())),
    f"{dates.LOOKS_LIKE_A_DATE}|{numbers.LOOKS_LIKE_A_NUMBER}",
)
_DIGITS = "-?[0-9][0-9.,:-]*"

Reader = Callable[[pl.Series], pl.Series]
"""Gives the value of each spelling."""
_Traits = Callable[[pl.Series], list[pl.Series]]


class TypedColumn(NamedTuple):
    read: Reader
    notes: Notes = Notes()
    traits: _Traits | None = None
    """What further spellings could do to this outcome. None if it is text whatever they are."""
    mark: DecimalMark | None = None
    """The decimal mark that this column proves."""
    needs_mark: bool = False
    """Whether it reads as numbers under both marks, and differently."""


@dataclass(frozen=True, repr=False)
class TextColumn:
    name: str
    spellings: pl.Series
    """Distinct, in order of first appearance."""
    rows: int
    locate: Callable[[pl.Series], tuple[int, int]]
    """For a message: the first row that holds one of some spellings, counted from 1, and how many rows do."""
    is_literal: words.IsLiteral
    missing: list[str]
    last_year: int | None = None
    """As declared, for years of two digits."""
    is_words: bool = False
    """Whether `are_words` holds for all its cells, even those that `spellings` leaves out."""

    def typed(self, mark: DecimalMark | None, order: DateOrder | None) -> TypedColumn:
        if self.is_words:
            return TypedColumn(as_words, Notes(remark=self._lookalikes(self.spellings)))
        present = self._present
        if present.is_empty():
            return self._as_text()
        if present[0].lower() in _TRUTHS and present.str.to_lowercase().is_in(_TRUTHS).all():
            return TypedColumn(self._reader(_truths(present), _truths))
        if ":" in present[0] and (times := dates.parse_times(present)) is not None:
            return TypedColumn(self._reader(times, dates.parse_times), traits=lambda each: [each.is_not_null()])
        if found := numbers.few_plain(present):
            kind, plain = found
            read = self._reader(plain, partial(_numbers, "", "." if kind == "whole" else kind))
            return TypedColumn(read, traits=partial(numbers.traits, unit=""), mark=None if kind == "whole" else kind)
        if dates.are_iso_days(present) and not order and not (days := _days("dmy", None, present)).has_nulls():
            return TypedColumn(self._reader(days, partial(_days, "dmy", None)), traits=dates.traits)
        if self._mostly(dates.LOOKS_LIKE_A_DATE) and (typed := self._as_dates(order)):
            return typed._replace(traits=dates.traits)
        if self._mostly(numbers.LOOKS_LIKE_A_NUMBER) and (typed := self._as_numbers(mark)):
            return typed._replace(traits=partial(numbers.traits, unit=numbers.unit_of(present)))
        return self._as_text()

    def telling(self, traits: _Traits | None) -> pl.Series:
        """The spellings that can change a decision made on others: each stray, and one for each set of traits."""
        tells = self._tidy.str.to_lowercase().is_in(words.MISSING_AMONG_VALUES).fill_null(False)
        if traits and not self._present.is_empty():
            found = pl.DataFrame({str(index): trait for index, trait in enumerate(traits(self._present))})
            tells |= self._spread(found["0"] | found.to_struct().is_first_distinct()).fill_null(False)
        return self.spellings.filter(tells)

    def _mostly(self, pattern: str) -> bool:
        return 2 * self._present.str.contains(pattern).sum() >= len(self._present)

    @cached_property
    def _tidy(self) -> pl.Series:
        """Each spelling, tidied; null where it is empty or declared missing."""
        tidy = words.tidied(self.spellings)
        return tidy.set(tidy.is_in(["", *self.missing]), None)

    @cached_property
    def _is_value(self) -> pl.Series:
        return ~self._tidy.is_in(words.missing_among_values(self._tidy, self.is_literal)).fill_null(True)

    @cached_property
    def _present(self) -> pl.Series:
        """The spellings that must all be numbers, or all dates, for the column to be so."""
        is_bare = not self.missing and words.all_match(self.spellings, _DIGITS)
        return self.spellings if is_bare else self._tidy.filter(self._is_value)

    def _spread(self, values: pl.Series) -> pl.Series:
        """From a value for each of `_present` to one for each spelling."""
        if len(values) == len(self.spellings):
            return values
        return values.gather((self._is_value.cum_sum().cast(pl.Int64) - 1).set(~self._is_value, None))

    def _reader(self, values: pl.Series, parse: Callable[[pl.Series], pl.Series | None]) -> Reader:
        """`parse` gave `values` for `_present`, and serves for the spellings of any block."""

        def read(spellings: pl.Series) -> pl.Series:
            if spellings.equals(self.spellings):
                return self._spread(values)
            block = replace(self, spellings=spellings)
            parsed = None if block._present.is_empty() else parse(block._present)
            return values.clear(len(spellings)) if parsed is None else block._spread(parsed.cast(values.dtype))

        return read

    def _rows(self, among_present: pl.Series) -> tuple[int, int]:
        return self.locate(self.spellings.filter(self._is_value).filter(among_present))

    def _as_numbers(self, mark: DecimalMark | None) -> TypedColumn | None:
        unit = numbers.unit_of(self._present)
        spellings = numbers.signed(self._present, unit)
        if numbers.are_codes(spellings):
            return None
        point = numbers.parse_numbers(spellings, ".")
        comma = numbers.parse_numbers(spellings, ",") if spellings.str.contains("[.,]").any() else point
        values = min((comma, point) if mark == "," else (point, comma), key=pl.Series.null_count)
        if values.has_nulls():
            return self._partly_parsed(values, "numbers")
        name, one_reading = self.name, point.has_nulls() or comma.has_nulls()
        if mark is None and not one_reading and (differ := point != comma).any():
            error = InputError(
                f'"{name}" has a point or a comma in row {self._rows(differ)[0]:,} that may mark decimals or '
                "thousands.",
                Remedy('Say which is the decimal mark: {}, or ".".', Option("decimal_mark", ",")),
            )
            return self._as_text(error=error)._replace(needs_mark=True)
        if mark is None and values.n_unique() < numbers.count_spellings(self._present) <= numbers.FEW_VALUES:
            found = f'"{name}" spells one number in two ways, as codes such as 1.1 and 1.10 do, so it is read as text.'
            option = Option("decimal_mark", "." if values is point else ",")
            return self._as_text(Remedy("{} If it holds amounts, give {}.", found, option))
        notes = Notes(remark=f'"{name}" is read as numbers, without its {unit} sign.' if unit else "")
        used: DecimalMark = "." if values is point else ","
        read = self._reader(values, partial(_numbers, unit, used))
        return TypedColumn(read, notes, mark=used if one_reading else None)

    def _as_dates(self, order: DateOrder | None) -> TypedColumn | None:
        name, readings = self.name, dates.readings(self._present, self.last_year)
        fewest = min(reading.null_count() for reading in readings.values())
        used = order or min(readings, key=lambda each: readings[each].null_count())
        values = readings[used]
        if values.null_count() > fewest:
            row = self._rows(values.is_null())[0]
            return self._as_text(
                error=InputError(f'"{name}" has a date in row {row:,} that is not in the order {order}.')
            )
        if values.has_nulls():
            return self._partly_parsed(values, "dates")
        rivals = [] if order else [reading for reading in readings.values() if not reading.has_nulls()]
        for differ in (values != rival for rival in rivals):
            if differ.any():
                error = InputError(
                    f'"{name}" has a date in row {self._rows(differ)[0]:,} whose day, month and year could be '
                    "read in more than one order.",
                    Remedy("Give {}, or mdy or ymd.", Option("date_order", "dmy")),
                )
                return self._as_text(error=error)
        return self._with_centuries(values, used)

    def _with_centuries(self, values: pl.Series, order: DateOrder) -> TypedColumn:
        if self.last_year or (short := dates.with_short_years(self._present, values)).is_empty():
            return TypedColumn(self._reader(values, partial(_days, order, self.last_year)))
        if not (last := centuries.last_year_of(short)):
            return self._as_text(error=centuries.unknown_century(self.name))
        parse = partial(_days, order, last)
        return TypedColumn(self._reader(parse(self._present), parse), Notes(remark=centuries.remark(self.name, last)))

    def _partly_parsed(self, values: pl.Series, kind: str) -> TypedColumn | None:
        """Text, with a remark if it is mostly values; an error if those are too many to serve as categories."""
        unparsed = values.is_null() & ~self._present.str.contains(_OUR_LABELS)
        spellings, count = self._present.filter(unparsed), len(values) - values.null_count()
        if spellings.is_empty() or len(spellings) > count or (spellings == SUPPRESSED).any():
            return None
        name, (first, rows) = self.name, self._rows(unparsed)
        found = f'"{name}" holds {kind}, but something else in {counted(rows, "row")}, first in row {first:,}'
        advice = "Correct that, or name a code for missing with {}, or keep the column as text with {}."
        remedy = Remedy(advice, Option("missing", ["WORD"]), Option("as_text", [name]))
        if count > numbers.FEW_VALUES and not (
            values.dtype.is_integer() and spellings.str.contains(_LETTERED_CODE).all()
        ):
            return self._as_text(error=InputError(f"{found}.", remedy))
        remark = joined(f"{found}, so it is read as text.", remedy)
        return self._as_text(remark) if 10 * rows <= self.rows else None

    def _as_text(self, remark: str | Remedy = "", error: InputError | None = None) -> TypedColumn:
        name, text, remarks = self.name, self._tidy, [remark]
        if missing := words.missing_in_text(text.drop_nulls(), self.is_literal):
            text = text.set(text.is_in(missing), None)
            found = f'In "{name}", {listed(sorted(set(missing)))} is read as missing.'
            remarks.append(Remedy("{} If that is a category, give {}.", found, Option("as_text", [name])))
        remarks.append(self._lookalikes(text))

        def read(spellings: pl.Series) -> pl.Series:
            return text if spellings.equals(self.spellings) else replace(self, spellings=spellings, missing=codes)._tidy

        codes = [*self.missing, *missing]
        return TypedColumn(read, Notes(remark=joined(*remarks), read_error=error))

    def _lookalikes(self, text: pl.Series) -> str:
        found = len(text) <= numbers.FEW_VALUES and words.have_lookalikes(text)
        return f'"{self.name}" has values that differ only in letter case or punctuation. They stay apart.' * found


def are_words(spellings: pl.Series, missing: Sequence[str]) -> bool:
    """Whether each is text just as it stands: tidy, and like no number, date, truth or code for missing."""
    if not words.all_match(spellings, _WORDS) or words.any_match(spellings, _SPECIAL):
        return False
    return not (missing and spellings.is_in(missing).any())


def as_words(spellings: pl.Series) -> pl.Series:
    return spellings


def _days(order: DateOrder, last_year: int | None, spellings: pl.Series) -> pl.Series:
    return dates.readings(spellings, last_year)[order]


def _truths(spellings: pl.Series) -> pl.Series:
    return spellings.str.to_lowercase() == "true"


def _numbers(unit: str, mark: DecimalMark, spellings: pl.Series) -> pl.Series:
    return numbers.parse_numbers(numbers.signed(spellings, unit), mark)
