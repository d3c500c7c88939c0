"""Tell a question that is asked again from one about a new extract, whose figures must not be the old ones.

Identical figures would show that nobody joined or left, so the rows cannot decide it.
"""

import datetime
from collections.abc import Callable, Mapping

from discreet.model.errors import InputError, Option, Remedy
from discreet.tables.table import Table


def edition_name(edition: str | None) -> str | None:
    return str(edition or "").strip().casefold() or None


def key_of_edition(
    key_of: Callable[[str | None], str], edition: str | None, paid: Mapping[str, tuple[str, str | None]], table: Table
) -> str:
    """The question's key. An answer that was drawn with no edition also goes by its day."""
    name = edition_name(edition)
    days = {key: datetime.datetime.fromisoformat(when).astimezone().date() for key, (when, _) in paid.items()}
    if name and name not in map(str, days.values()):
        return key_of(name)
    day = days.get(unnamed := key_of(None))
    if name:
        return unnamed if name == str(day) else key_of(name)
    if day and paid[unnamed][1] and _extracted_on(table) > day:
        raise InputError(
            f"This may be a new extract, and its rows are those that were measured on {day}. "
            "The same figures again would show that nobody joined or left.",
            Remedy(
                "For new noise, name the extract, such as {}. For the stored answer, at no cost, give {}.",
                Option("edition", f"{datetime.date.today():%Y-%m}"),
                Option("edition", str(day)),
            ),
        )
    return unnamed


def _extracted_on(table: Table) -> datetime.date:
    return datetime.date.fromtimestamp(table.source.stat().st_mtime) if table.source else datetime.date.today()
