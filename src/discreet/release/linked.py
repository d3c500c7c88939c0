"""A spec with `[tables]`: the lines that it makes void, and its names as the labels of the linked columns."""

from collections.abc import Iterator, Mapping
from typing import Any

from discreet.dataset.links import LinkedTables
from discreet.model.errors import InputError
from discreet.spec.faults import Fault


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
