"""A draft's columns while somebody reviews them: what is suggested for each, its shape, and changes to its line."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from discreet.dataset.generalisation import fit_recodings
from discreet.dataset.summaries import ColumnSummary, summarise
from discreet.model.errors import InputError
from discreet.model.progress import announce, tick
from discreet.model.recodings import POOLED, Recoding
from discreet.release.drafting.roles import Suggestion, suggest_roles
from discreet.risk.explorer import RiskExplorer
from discreet.spec.editing import RawSpec, put, revision, value_at
from discreet.spec.faults import validate
from discreet.spec.generalisation import Generalisation
from discreet.spec.release import Column
from discreet.tables.identifiers import sample_to_screen
from discreet.tables.options import alike
from discreet.tables.recode import as_text
from discreet.techniques.core.context import ReleaseContext


@dataclass(frozen=True, repr=False)
class ColumnReview:
    """It rests on the data and on whose rows they are, so it lasts while roles and bands change."""

    context: ReleaseContext
    """Of the data alone."""
    explorer: RiskExplorer
    suggestions: dict[str, Suggestion]
    summaries: dict[str, ColumnSummary]
    _recodings: dict[str, tuple[str, Recoding | None]] = field(default_factory=dict)
    _meant: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, context: ReleaseContext) -> Self:
        announce("Looking at the columns")
        dataset, explorer = context.dataset, RiskExplorer(context.dataset)
        rows, summaries = sample_to_screen(explorer.table, dataset.sampling_unit), {}
        suggestions = {each.name: each for each in suggest_roles(explorer.table, rows, dataset.unit)}
        for name in dataset.columns:
            suggestions[name] = Suggestion(name, "identifier", suggestions[name].reason)
        for name in suggestions.keys() - dataset.columns.keys():
            tick()
            summaries[name] = summarise(explorer.rows[name], explorer.person)
        return cls(context, explorer, suggestions, summaries)

    def meant_by(self, name: str) -> list[str]:
        """The columns that a name in the spec stands for."""
        if name not in self._meant:
            linked, columns = self.context.dataset.linked, self.context.dataset.table.columns
            self._meant[name] = (linked.labels_of(name) if linked else []) or alike(name, columns)
        return self._meant[name]

    def names_in(self, given: RawSpec) -> dict[str, str]:
        """The name of each column's line in the spec, in the spec's order. A line for one column outranks others."""
        lines = given["columns"] if isinstance(given.get("columns"), dict) else {}
        meant = {name: self.meant_by(name) for name in lines}
        names = {column: name for name, columns in meant.items() for column in columns}
        return names | {columns[0]: name for name, columns in meant.items() if len(columns) == 1}

    def recoding(self, column: str, line: Any) -> Recoding | None:
        """Raises if the line has a fault, or does not fit the data."""
        stated, faults = validate(Column, line)
        if stated is None:
            raise InputError(" ".join(str(each) if each.place else each.message for each in faults))
        settings = stated.settings(self.context.spec_path.parent) if stated.role != "identifier" else {}
        files = [each[0] for each in settings.values() if isinstance(each, tuple) and isinstance(each[0], Path)]
        key = revision(settings, [path.stat().st_mtime_ns for path in files if path.exists()])
        if (known := self._recodings.get(column)) is None or known[0] != key:
            table, person = self.explorer.table, self.context.dataset.repeated_person
            fitted = fit_recodings(table, {column: settings}, person)[column] if settings else None
            known = self._recodings[column] = key, fitted
        return known[1]


def set_role(given: RawSpec, name: str, role: str | None, suggestion: Suggestion | None = None) -> None:
    """With no role the column is withheld, and leaves each recipient's list. A new line starts as is suggested."""
    if role is None:
        put(given, ("columns", name), None)
        for entry in given.get("recipients", {}).values():
            if isinstance(asked := value_at(entry, ("columns",)), list):
                entry["columns"] = [each for each in asked if each != name]
        return
    line = value_at(given, ("columns", name))
    if not isinstance(line, dict):
        line = {"role": role}
        if suggestion and role != "identifier":
            line |= {"special_category": True} if suggestion.special_category else {}
            line |= suggestion.coarsening.settings
    put(given, ("columns", name), line | {"role": role})


def follow_data(given: RawSpec, review: ColumnReview) -> None:
    """Drop the lines of columns that the data no longer has, and take the suggestion for each that has no line."""
    for name in [name for name in given.get("columns", ()) if not review.meant_by(name)]:
        set_role(given, name, None)
    for name in [name for name in review.suggestions if name not in review.names_in(given)]:
        set_role(given, name, review.suggestions[name].role, review.suggestions[name])


def generalise(line: dict[str, Any], **settings: Any) -> None:
    """Put one way of making the column coarser, or none, in place of the way that its line had."""
    for key in Generalisation.model_fields.keys() - settings.keys():
        line.pop(key, None)
    line |= settings


def merge_values(line: dict[str, Any], summary: ColumnSummary, chosen: Collection[str], label: str) -> None:
    """Put values, or earlier groups, under one label. Values that are too rare to name share a group of their own."""
    groups = groups_of(line, summary)
    if not (label := label.strip()) or not (chosen := [each for each in groups if each in chosen]):
        raise InputError("Tick the values to group, and give the group a name.")
    members = [value for each in dict.fromkeys([label, *chosen]) for value in groups.pop(each, ())]
    _regroup(line, {label: members} | groups)


def split_group(line: dict[str, Any], summary: ColumnSummary, label: str) -> None:
    groups = groups_of(line, summary)
    groups |= {value: [value] for value in groups.pop(label, ()) if value in summary.labels}
    if all(members == [name] for name, members in groups.items()):
        generalise(line)
    else:
        _regroup(line, groups)


def groups_of(line: dict[str, Any], summary: ColumnSummary) -> dict[str, list[str]]:
    """The line's groups, and then each common value that is in none, by itself."""
    groups = {label: list(map(as_text, members)) for label, members in line.get("groups", {}).items()}
    grouped = {value for members in groups.values() for value in members}
    return groups | {value: [value] for value in summary.labels if value not in grouped and value not in groups}


def _regroup(line: dict[str, Any], groups: dict[str, list[str]]) -> None:
    generalise(line, groups=groups, other=line.get("other", POOLED))
    line["from_data"] = True
