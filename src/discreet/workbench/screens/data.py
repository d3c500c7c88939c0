"""Step one: how the files are read, and who a person is."""

from collections import Counter

from flask import request

from discreet.model.errors import Remedy
from discreet.spec.editing import RawSpec, put
from discreet.tables.table import Table
from discreet.workbench.fields import READING
from discreet.workbench.folder import sources
from discreet.workbench.screen import Screen, Visit
from discreet.workbench.words import TYPES


def show(visit: Visit) -> str:
    places = sources(visit.given)
    reading = visit.awaited(visit.jobs.tables(), places[0] if places else (), READING)
    tables, data = reading.result or {}, None
    if reading.state == "done":
        data = visit.awaited(visit.jobs.data(), ("data",), [*READING, "person"])
    for place, table in tables.items():
        for error in table.read_errors.values():
            visit.faults.add(error, place, READING)
    remarks = [*reading.notices, *(remark for table in tables.values() for remark in _remarks(table))]
    remarks += [*data.notices, *(data.result.notes if data.result else ())] if data else []
    return visit.render(
        "data",
        reading=reading,
        data=data,
        places=places,
        tables=tables,
        kinds={place: Counter(TYPES[kind] for kind in t.types.values()) for place, t in tables.items()},
        remarks=[each for each in dict.fromkeys(remarks) if not each.startswith("Withheld, because")],
    )


def _remarks(table: Table) -> list[str]:
    made = [notes.remark for notes in table.notes.values() if notes.remark]
    return [each.worded("page") if isinstance(each, Remedy) else each for each in made]


def _person(visit: Visit) -> None:
    def declare(given: RawSpec) -> None:
        person = request.form.get("value") or None
        put(given, ("data", "person"), person)
        put(given, ("data", "one_row_per_person"), None if person else True)

    visit.edit(declare)


SCREEN = Screen(("/data",), show, {"person": _person})
