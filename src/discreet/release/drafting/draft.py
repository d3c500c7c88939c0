"""`discreet init`: look at a sample of the table, and write a spec with what remains to check."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from discreet.dataset.opening import with_person
from discreet.dataset.person import checked_unit
from discreet.dataset.unit import PrivacyUnit, grouped_by
from discreet.model.files import write_text
from discreet.model.progress import announce
from discreet.model.wording import counted, exact, listed
from discreet.release.drafting.requests import coarse_keys, first_tables, likely_known, one_subject
from discreet.release.drafting.roles import Suggestion, suggest_roles
from discreet.release.drafting.unit import FEW_EMPTY, DraftUnit, suggest_unit
from discreet.release.drafting.writing import draft_text, path_from
from discreet.report.blocks import Bullets, Code, Fact, Facts, Figure, Figures, Grid, Page, Section, Text
from discreet.report.result import Result
from discreet.spec.policy import Policy
from discreet.tables.identifiers import sample_to_screen
from discreet.tables.options import ReadOptions
from discreet.tables.people import count_people
from discreet.tables.table import Table

SHARE_OF_BUDGET = 0.5
_LAST_EDITS = (
    "Check each column's role, above all those marked for review.",
    "Keep only the recipients that you need. State the purpose of each, and check what it knows.",
)
_HEADINGS = {
    "identifier": "Identifiers",
    "quasi": "Quasi-identifiers",
    "sensitive": "Sensitive",
    None: "Withheld",
}


@dataclass(frozen=True, repr=False)
class Draft(Result):
    path: Path
    rows: int
    people: int
    person: str | None
    columns: Sequence[Suggestion]
    edits: Sequence[str]
    text: str = field(repr=False)
    links: str = ""
    """Of linked tables, their picture."""

    def page(self) -> Page:
        whose = f'by "{self.person}"' if self.person else "taking each row for a person"
        size = Figures([Figure("Rows", f"{self.rows:,}"), Figure("People", f"{self.people:,}", whose)])
        named = {
            heading: [each.name for each in self.columns if each.role == role] for role, heading in _HEADINGS.items()
        }
        roles = Facts([Fact(heading, ", ".join(names)) for heading, names in named.items() if names])
        review = listed(each.name for each in self.columns if each.review)
        unplaced = [Text(f"To review, since nothing says what they are: {review}.")] * any(
            each.review for each in self.columns
        )
        reasons = [(each.name, each.role or "withheld", each.reason) for each in self.columns]
        return Page(
            f"Drafted {self.path}",
            [
                Section("", [size, *([Code(self.links)] if self.links else [])]),
                Section("Suggested roles", [roles, *unplaced]),
                Section("Reasons", [Grid(("Column", "Role", "Because"), reasons, text_columns=3)], detail=True),
                Section(
                    "To check before you send anything",
                    [Bullets(self.edits), Text(f"Then: discreet run {_argument(self.path)} --preview")],
                ),
            ],
        )


def write_draft(table: Table, declared: PrivacyUnit, path: Path) -> Draft:
    announce("Looking at the columns")
    errors, in_file = table.read_errors, table.columns
    table = with_person(table, declared.person)
    if declared.person or declared.one_row_per_person:
        checked_unit(table, declared, ())
    readable = table.select([name for name in table.columns if name not in errors] or table.columns)
    rows = sample_to_screen(readable, None)
    suggested = suggest_unit(readable, rows, declared)
    unit = suggested.unit
    if suggested.empty:
        readable = replace(readable, reading={"empty_person": "drop", **table.reading})
    readable = with_person(readable, unit.person)
    people = count_people(readable, unit.person)
    # The first sample found whose each row is. A second keeps their rows together.
    if together := unit.household or (unit.person if people < table.row_count else None):
        rows = sample_to_screen(readable, together)

    columns = suggest_roles(readable, rows, unit)
    columns = [each for each in columns if each.name != unit.person or not grouped_by(each.name, in_file)]
    columns += [Suggestion(name, None, "it cannot be read safely as the file stands") for name in errors]
    is_open = suggested.empty > FEW_EMPTY * table.row_count and not table.reading.get("empty_person")
    return finish_draft(
        path,
        columns,
        columns,
        rows,
        unit=unit,
        size=(table.row_count, people),
        edits=list(_edits(table, suggested, people, is_open)),
        population=population_of(table.source),
        source=path_from(path.parent, table.source) if table.source else table.address,
        reading=as_in_a_spec(table.reading if is_open else readable.reading),
        many_empty=is_open,
    )


def finish_draft(
    path: Path,
    columns: Sequence[Suggestion],
    in_table: Sequence[Suggestion],
    rows: pl.DataFrame,
    *,
    unit: PrivacyUnit,
    size: tuple[int, int],
    edits: Sequence[str],
    links: str = "",
    **content: object,
) -> Draft:
    """Add the recipients, and write. `rows` is a sample of `in_table`, the columns of the one table that some get."""
    (row_count, people), budget, edits = size, Policy().epsilon, [*edits, *_LAST_EDITS]
    text = draft_text(
        edits=edits,
        unit=unit,
        columns=columns,
        known=likely_known(columns),
        keys=coarse_keys(in_table, people),
        subject=one_subject(in_table),
        tables=first_tables(in_table, rows),
        budget=exact(budget),
        epsilon=SHARE_OF_BUDGET * budget,
        **{"linked": {}, **content},
    )
    write_text(path, text)
    return Draft(path, row_count, people, unit.person, columns, edits, text, links)


def _edits(table: Table, suggested: DraftUnit, people: int, is_open: bool) -> Iterator[str]:
    if person := suggested.unit.person:
        each = "some have several rows" if people + suggested.empty < table.row_count else "each has one row"
        whose = f'check that "{person}" marks a person ({each}). {suggested.finding}'
    else:
        whose = "check that nobody has more than one row. "
    if suggested.empty and not table.reading.get("empty_person"):
        fate = "so choose empty_person before you run" if is_open else "which empty_person leaves out of every release"
        whose += f" It is empty in {counted(suggested.empty, 'row')}, {fate}."
    if suggested.gapped:
        names = listed(f'"{name}"' for name in suggested.gapped)
        whose += f"{names} might mark a person, but only once every row has a value."
    path = "" if table.source or table.address else "give the file's path, "
    yield f"Under [data], {path}name the population, and {whose}".strip()
    for error in table.read_errors.values():
        yield f"{error.worded('spec')} Until then the column is withheld."


def population_of(source: Path | None) -> str:
    """The file's name without its digits, so that next year's extract draws on the same budget."""
    stem = source.name.partition(".")[0] if source else ""
    return "-".join(re.findall(r"[^\W\d_]+", stem.lower())) or "people"


def as_in_a_spec(reading: ReadOptions) -> dict[str, object]:
    lists = ("missing", "as_text", "shared")
    given = {key: value for key, value in reading.items() if value is not None}
    return {key: [value] if key in lists and isinstance(value, str) else value for key, value in given.items()}


def _argument(path: Path) -> str:
    return f'"{path}"' if " " in str(path) else str(path)
