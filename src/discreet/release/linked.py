"""A spec with `[tables]`: its names become labels, and a technique that takes one table gets one."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from discreet.dataset.links import LinkedTables
from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.wording import listed
from discreet.spec.faults import Fault, refuse
from discreet.techniques import expected_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.request import Request
from discreet.techniques.none import NoRelease


def linked_faults(given: Mapping[str, Any]) -> Iterator[Fault]:
    """Lines of the raw spec that `[tables]` would make void, or that are void without it."""
    if "tables" not in given:
        recipients = given.get("recipients")
        for name, entry in recipients.items() if isinstance(recipients, dict) else ():
            if isinstance(entry, dict) and "table" in entry:
                yield Fault(("recipients", name, "table"), "the spec has no [tables] to choose from. Remove the line.")
        return
    allowed = {
        "population",
        "person",
        "person_is",
        "weight",
        "controller",
        "description",
        "simulated",
        "edition",
        "shared",
    }
    for key in given["data"] if isinstance(given.get("data"), dict) else ():
        if key not in allowed:
            yield Fault(("data", key), "[tables] describes the files and whose rows they hold. Remove the line.")


def with_labels(given: Mapping[str, Any], linked: LinkedTables) -> dict[str, Any]:
    """The raw spec with the person stated, and each key an identifier. A name stands for every column so named."""

    def labels(name: Any) -> list[Any]:
        return (linked.labels_of(name) if isinstance(name, str) else []) or [name]

    def expanded(entry: Any) -> Any:
        lists = [key for key in ("columns", "knows") if isinstance(entry, dict) and isinstance(entry.get(key), list)]
        return (
            entry | {key: [each for name in entry[key] for each in labels(name)] for key in lists} if lists else entry
        )

    spec = dict(given)
    if isinstance(data := given.get("data"), dict):
        if linked.person not in labels(data.get("person", linked.person)):
            raise InputError(
                f'The person is the key of the top table, "{linked.links.top}".',
                "Remove person from [data], or put a table of those people at the top.",
            )
        spec["data"] = data | {"person": linked.person}
    if isinstance(columns := given.get("columns"), dict):
        # A line for `table.name` outranks one for every column of that name.
        lines = {label: line for name, line in columns.items() for label in labels(name)}
        lines |= {labels(name)[0]: line for name, line in columns.items() if len(labels(name)) == 1}
        for key in linked.links.identifiers:
            lines[key] = (lines[key] if isinstance(lines.get(key), dict) else {}) | {"role": "identifier"}
        spec["columns"] = lines
    if isinstance(recipients := given.get("recipients"), dict):
        spec["recipients"] = {name: expanded(entry) for name, entry in recipients.items()}
    return spec


def requests_of(context: ReleaseContext, names: Collection[str] | None = None) -> list[Request]:
    """Of the recipients named, or of all. Raises if some recipient's table cannot be told."""
    requests, faults = [], []
    for name in context.spec.recipients if names is None else names:
        try:
            requests.append(_request_for(context, name))
        except InputError as error:
            faults.append(Fault(("recipients", name), error.worded("spec")))
    return refuse(context.spec_path, faults) if faults else requests


def _request_for(context: ReleaseContext, name: str) -> Request:
    """A recipient's request, on all the linked tables or on the one that it is to get."""
    request, linked = Request(context, name), context.dataset.linked
    technique = expected_technique(request)
    if linked is None or (technique.takes_linked and not request.recipient.table) or technique is NoRelease:
        return request
    named = [*(request.recipient.columns or ()), *(column for _, column in technique(request).options.columns_named())]
    table = request.recipient.table or linked.links.lowest({linked.table_of(column) for column in named})
    if table is None:
        raise InputError(
            f'"{technique.name}" works on one table, joined to its ancestors.',
            Remedy("Say which, as in {}.", Option("table", list(linked.links)[-1])),
        )
    if table not in linked.links:
        raise InputError(f'There is no table "{table}" under [tables].{did_you_mean(table, linked.links)}')
    view = context.once(("view", table), lambda: replace(context, dataset=context.dataset.at(table), _known={}))
    if absent := [column for column in dict.fromkeys(named) if column not in view.dataset.table.types]:
        raise InputError(
            f'Neither "{table}" nor its ancestors hold {listed(absent)}.',
            "Choose a lower table, or roll the column up with totals under [tables].",
        )
    return Request(view, name)
