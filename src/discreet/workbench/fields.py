"""From what a form sends to the values of a spec. Only the keys that are listed here can be set one by one."""

import datetime
import json
import math
import re
from collections.abc import Callable
from typing import Any

from werkzeug.datastructures import MultiDict

from discreet.model.conditions import split_list
from discreet.model.errors import InputError
from discreet.spec.faults import Place

Form = MultiDict[str, str]
Reader = Callable[[list[str]], Any]


def as_number(text: str) -> float:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError("This must be a number, such as 12 or 0.5.")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def as_numbers(text: str) -> list[float]:
    try:
        return [as_number(part) for part in re.split(r"[\s,;]+", text) if part]
    except InputError:
        raise InputError("Write numbers in rising order, such as 25, 35, 45.") from None


def _date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise InputError("This must be a date, such as 2030-12-31.") from None


def _one(read: Callable[[str], Any]) -> Reader:
    """An empty field removes its line."""
    return lambda values: read(values[0]) if values and values[0].strip() else None


def _stated(values: list[str]) -> str:
    return "".join(values[:1]).strip()


_CHOSEN, _TYPED, _NUMBER, _LIST = _one(str), _one(str.strip), _one(as_number), _one(split_list)

READING: dict[str, Reader] = {
    **dict.fromkeys(["sheet", "delimiter", "decimal_mark", "date_order", "empty_person"], _CHOSEN),
    "encoding": _TYPED,
    "header_row": _NUMBER,
    "no_header": _one(bool),
    **dict.fromkeys(["missing", "as_text", "shared"], _LIST),
}
_READERS: dict[str, dict[str, Reader]] = {
    "tables": READING,
    "data": {
        **READING,
        **dict.fromkeys(["person", "household", "weight"], _CHOSEN),
        **dict.fromkeys(["population", "person_is", "controller", "description"], _stated),
        "edition": _TYPED,
    },
    "recipients": {
        **dict.fromkeys(["relationship", "needs", "table", "format", "recoding"], _CHOSEN),
        **dict.fromkeys(["target", "exposure", "claims", "cost"], _CHOSEN),
        "encrypt_to": _TYPED,
        **dict.fromkeys(["k", "epsilon", "rows", "max_rows"], _NUMBER),
        **dict.fromkeys(["knows", "columns"], list),
        **dict.fromkeys(["expires", "review"], _one(_date)),
        "purpose": _stated,
    },
}


def place_in(form: Form) -> Place:
    """The place in the spec that a form is about."""
    try:
        place = json.loads(form.get("place", "[]"))
    except ValueError:
        place = None
    if not isinstance(place, list) or not all(isinstance(step, str | int) for step in place):
        raise InputError("The form was not understood.", "Reload the page.")
    return tuple(place)


def value_in(form: Form, place: Place) -> Any:
    """The value for that place; None to remove its line."""
    section, *between, key = place if len(place) > 1 else ("", "")
    depths = (0, 1) if between == ["claims"] else (0,) if section == "data" else (1,)
    if len(between) not in depths or (read := _READERS.get(str(section), {}).get(str(key))) is None:
        raise InputError("This cannot be changed from the page.")
    return read(form.getlist("value"))
