"""Steps three to five: apply each recipient's technique, measure what it gave, and write the record."""

import datetime
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from discreet.model.access import PRIVATE_FOLDER, group_of, set_access
from discreet.model.checks import Check, Status
from discreet.model.drafts import draft_folder
from discreet.model.errors import BudgetError, DiscreetError, GuaranteeError
from discreet.model.progress import announce, notify
from discreet.release.destination import check_register_stands, clear_drafts, reserved
from discreet.release.plan import Choice, Plan, plan
from discreet.release.publish import publish
from discreet.release.record.content import Record
from discreet.release.record.folder import INDEX, PAPERS, write_index
from discreet.release.record.summary import index_page
from discreet.report.blocks import Page, Section, Text
from discreet.report.result import Result
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.treatment import BUDGET, Treatment, nothing_released

_EXPIRED = "the spec's expiry date, {}, has passed, so this cannot be approved. Change expires, and run again."


@dataclass(frozen=True)
class Released:
    technique: str
    verdict: Status
    checks: tuple[Check, ...]
    folder: Path
    files_are_in: str | None


@dataclass(frozen=True, repr=False)
class Run(Result):
    index: Path
    recipients: dict[str, Released]
    records: dict[str, Record] = field(repr=False)

    @property
    def exit_status(self) -> int:
        unpassed = {check.name for record in self.records.values() for check in record.unpassed}
        return BudgetError.exit_status if BUDGET in unpassed else int(bool(unpassed))

    def page(self) -> Page:
        index = index_page(list(self.records.values()))
        first = next(iter(self.recipients.values())).folder
        onward = [Text(f"Open {self.index}"), Text(f"When you have read a record, sign it: discreet sign {first}")]
        for name, record in self.records.items():
            if record.expires < record.created.date():
                onward.append(Text(f"{name}: {_EXPIRED.format(record.expires)}", "caution"))
        return replace(index, sections=[*index.sections, Section("Next", onward)])


def execute(planned: Plan, folder: Path) -> Run:
    """Write a record and a package for each recipient into `folder`, and enter them in the register."""
    context = planned.context
    check_register_stands(context.register, folder)
    with reserved(folder, context.population, planned.choices):
        while not context.register.secrets.store():
            # Another run drew its seeds first. Two files of the same people would reveal more than one.
            planned = plan(context, planned.choices)
        clear_drafts(folder, planned.choices)
        records = {name: _release(choice, folder / name) for name, choice in planned.choices.items()}
        write_index(folder)
    released = {
        name: Released(record.technique, record.verdict, record.checks, folder / name, record.files_are_in)
        for name, record in records.items()
    }
    return Run(folder / INDEX, released, records)


def _release(choice: Choice, folder: Path) -> Record:
    if (expires := choice.technique.request.expires) < datetime.date.today():
        notify(f"{folder.name}: {_EXPIRED.format(expires)}")
    with draft_folder(folder.parent) as scratch:
        draft = scratch / "files"
        draft.mkdir(mode=PRIVATE_FOLDER)
        treatment = _treat(choice.technique, draft)
        announce(f"{folder.name}: writing the record")
        record = publish(choice, treatment, draft, folder)
    for name in PAPERS:
        set_access(folder / name, group_of(folder.parent))
    return record


def _treat(technique: Technique[Any], draft: Path) -> Treatment:
    """Whatever stops one recipient becomes its failed check, and never stops the others."""
    try:
        return technique.apply(draft)
    except DiscreetError as error:
        name = {BudgetError: BUDGET, GuaranteeError: "The guarantee holds"}.get(type(error))
        failure = Check(
            name or "The technique can be applied", "fail", error.worded("spec"), "", "No file could be made."
        )
        return nothing_released(failure)
