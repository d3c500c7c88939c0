"""A recipient's entry while its questions are answered: it starts from suggestions, and follows its technique."""

from dataclasses import replace
from typing import Any

from discreet.model.errors import InputError
from discreet.model.names import same_name
from discreet.release.drafting.columns import ColumnReview
from discreet.release.drafting.draft import SHARE_OF_BUDGET
from discreet.release.drafting.requests import coarse_keys, first_tables, likely_known, one_subject
from discreet.release.drafting.roles import Suggestion
from discreet.spec.editing import RawSpec, put, value_at
from discreet.spec.faults import validate
from discreet.spec.linked import FILE_NAME
from discreet.spec.release import Recipient
from discreet.techniques import catalogue, expected_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.request import Request

DECIDING = ("relationship", "needs", "technique", "table")
"""The keys from which the technique follows."""


def technique_of(context: ReleaseContext, entry: Any) -> type[Technique[Any]] | None:
    """What the entry calls for, whatever else is wrong with it; None if that cannot be told."""
    deciding = {key: value for key in DECIDING if (value := value_at(entry, (key,)))}
    recipient, _ = validate(Recipient, {"purpose": "", "knows": [], "reason": "Any", **deciding})
    if recipient is None or recipient.technique not in (None, *catalogue()):
        return None
    spec = context.spec.model_copy(update={"recipients": {"any": recipient}})
    return expected_technique(Request(replace(context, spec=spec), "any"))


def add_recipient(given: RawSpec, name: str, answers: dict[str, str], review: ColumnReview) -> None:
    if not FILE_NAME.fullmatch(name):
        raise InputError("The name also names a folder: use letters, digits, spaces and hyphens.", where="name")
    if any(same_name(name, other) for other in given.get("recipients", ())):
        raise InputError("There is a recipient of this name already.", where="name")
    put(given, ("recipients", name), dict(answers))
    follow_technique(given, name, review)


def follow_technique(given: RawSpec, name: str, review: ColumnReview) -> None:
    """Drop the settings that the entry's technique would ignore, and suggest those that it lacks."""
    entry, context = given["recipients"][name], review.context
    if (technique := technique_of(context, entry)) is None:
        return
    taken = technique.Options.model_fields
    for key in {key for each in catalogue().values() for key in each.Options.model_fields} - taken.keys():
        entry.pop(key, None)
    columns = _as_reviewed(given, review)
    if (linked := context.dataset.linked) and not technique.takes_linked:
        table = entry.setdefault("table", max(linked.links, key=lambda each: len(linked.attributes(each))))
        within = {table, *linked.links.ancestors(table)} if table in linked.links else set()
        columns = [each for each in columns if linked.table_of(each.name) in within]
    people, known = context.dataset.people, likely_known(columns)
    is_outsider = entry["relationship"] != "internal"
    if is_outsider and technique.record_level and technique.true_records and (keys := coarse_keys(columns, people)):
        entry.setdefault("columns", keys + one_subject(columns))
    if entry["relationship"] == "external":
        entry.setdefault("knows", [] if "tables" in taken else known)
    if technique.spends_budget:
        entry.setdefault("epsilon", SHARE_OF_BUDGET * context.policy.epsilon)
        if "tables" in taken and not entry.get("tables"):
            asked = [each for each in columns if each.name in entry.get("columns", [each.name])]
            put(entry, ("tables",), first_tables(asked, review.explorer.rows) or None)


def _as_reviewed(given: RawSpec, review: ColumnReview) -> list[Suggestion]:
    """The suggestions, under the roles that the spec now gives."""
    lines = {column: value_at(given, ("columns", name, "role")) for column, name in review.names_in(given).items()}
    return [replace(each, role=lines[name]) for name, each in review.suggestions.items() if lines.get(name)]
