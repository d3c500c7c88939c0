"""Step five: gather the record, put it and the files in place, and enter the release in the register."""

import datetime
import hashlib
import os
import secrets
from dataclasses import replace
from pathlib import Path

from discreet.history.beside_tables import tables_beside_records
from discreet.history.earlier import Audience, named
from discreet.history.footprint import Footprint, Kind, keep_contents
from discreet.history.judgement import judge, same_people
from discreet.model.access import group_of, make_folder, share_contents
from discreet.model.files import file_hash, write_text, writing
from discreet.model.plain import to_plain
from discreet.model.version import VERSION
from discreet.register.budget import shown
from discreet.register.releases import Entry
from discreet.release.attempts import with_attempts
from discreet.release.baseline import exposure_before
from discreet.release.package import complete_package, encryption, terms
from discreet.release.plan import Choice
from discreet.release.record import folder as files
from discreet.release.record.content import ColumnUse, Hashes, Record, Safeguards, Subject
from discreet.report.blocks import Section
from discreet.spec.policy import Setting, settings
from discreet.spec.release import Declarations
from discreet.techniques import usual_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Treatment, as_evidence


def publish(choice: Choice, treatment: Treatment, draft: Path, folder: Path) -> Record:
    """`draft` holds the data files. It becomes `package/` or `withheld/`, once everything else is ready."""
    request, scratch = choice.technique.request, draft.parent
    history = choice.technique.history
    entry, footprint = _entry(choice, treatment, draft), history.related(_footprint(choice, treatment))
    write_text(scratch / files.SPEC, request.context.spec_text)
    write_text(scratch / files.POLICY, request.context.policy_text)
    if treatment.files:
        complete_package(request, replace(treatment, note=[*treatment.note, *_left_out(choice)]), draft)
    record = _with_history(
        _record(choice, treatment, entry, draft, folder), entry, footprint, treatment, request.context
    )
    if footprint.sensitive:
        audience = Audience(entry.recipient, entry.relationship)
        failed = tables_beside_records(history, audience, sensitive=footprint.sensitive)
        record = record.model_copy(update={"checks": (*record.checks, *failed)})
    for name, text in files.record_files(record).items():
        write_text(scratch / name, text)
    data = [draft.replace(scratch / record.files_are_in).name] if record.files_are_in else []
    event = files.event("ready" if record.files_are_in == "package" else "withheld", scratch)
    make_folder(folder)
    # The entry comes first: if the register or this process stops, no package may stand that it does not know.
    history.keep_people()
    with history.register.transaction():
        history.enter(entry, event._replace(folder=folder), footprint)
        history.register.releases.state(entry.id, record.grounds)
    with writing(folder):
        for name in (*files.PAPERS, *data):
            (scratch / name).replace(folder / name)
    return record


def _left_out(choice: Choice) -> list[str]:
    """A draft drops rows only if the data has some to drop. So private techniques say it always, and not here."""
    data = choice.technique.context.spec.data
    is_said = data.empty_person == "drop" and not choice.technique.spends_budget
    return [f"Rows with no {data.person} are left out, of every total too."] * is_said


def _entry(choice: Choice, treatment: Treatment, draft: Path) -> Entry:
    request = choice.technique.request
    data_hashes = "".join(file_hash(draft / name) for name in treatment.files)
    return Entry(
        id=secrets.token_hex(6),
        population=request.context.population,
        recipient=request.name,
        relationship=request.recipient.relationship,
        technique=choice.technique.name,
        input_hash=request.context.dataset.fingerprint,
        data_hash=hashlib.sha256(data_hashes.encode()).hexdigest(),
        expires=request.expires,
        review=request.review,
    )


def _record(choice: Choice, treatment: Treatment, entry: Entry, draft: Path, folder: Path) -> Record:
    request = choice.technique.request
    context, recipient = request.context, request.recipient
    outputs = {path.name: file_hash(path) for path in sorted(draft.iterdir())} if treatment.files else {}
    return Record(
        id=entry.id,
        created=datetime.datetime.now().astimezone(),
        written_by=f"discreet {VERSION}",
        register_folder=_register_from(folder.resolve(), context.register.home),
        register_link=context.register.head()[1],
        recipient=request.name,
        relationship=recipient.relationship,
        needs=recipient.needs,
        knows=tuple(request.knows),
        declared=Declarations(**recipient.model_dump(include=set(Declarations.model_fields))),
        subject=_subject(context),
        technique=choice.technique.name,
        recommendation=choice.recommendation,
        gets=treatment.gets,
        kept=treatment.kept,
        overview=treatment.overview,
        checks=tuple(treatment.checks),
        conditions=tuple(treatment.conditions),
        expires=entry.expires,
        review=entry.review,
        columns=tuple(_column_use(request, treatment, name) for name in context.dataset.table.columns),
        method=tuple(treatment.method),
        before=exposure_before(request),
        after=treatment.after,
        residual_risk=tuple(treatment.residual_risk),
        safeguards=Safeguards(
            columns_listed=bool(recipient.columns or request.settings.get("tables")) or not outputs,
            pseudonymised=treatment.pseudonymised,
            encryption=encryption(recipient) if outputs else None,
            **share_contents(draft.parent, group_of(folder.parent))._asdict(),
        ),
        terms=terms(recipient, treatment),
        budget=_budget(request),
        other_releases=(),
        thresholds=tuple(each for each in settings(context.policy) if _bears_on(each, choice)),
        hashes=Hashes(
            input=entry.input_hash,
            spec=file_hash(draft.parent / files.SPEC),
            policy=file_hash(draft.parent / files.POLICY),
            outputs=outputs,
        ),
        measured=to_plain({"risk": context.risk, **treatment.measured}),
        risk_evidence=_risk_evidence(choice),
        trade_off_evidence=tuple(treatment.evidence),
    )


def _register_from(folder: Path, home: Path | str) -> str:
    if isinstance(home, str):
        return home
    home = home.resolve()
    return os.path.relpath(home, folder) if home.is_relative_to(folder.parent) else str(home)


def _footprint(choice: Choice, treatment: Treatment) -> Footprint:
    technique, contents = choice.technique, treatment.contents
    kind: Kind = "true records" if technique.true_records else "synthetic records"
    return Footprint(
        kind=kind if technique.record_level and treatment.files else "no records",
        request=technique.key,
        rows=treatment.rows_hash,
        k=treatment.k,
        contents=keep_contents(technique.context.register, contents) if contents else None,
        sensitive=contents.sensitive if contents else (),
        membership=treatment.membership,
        columns=treatment.counted,
        tables=treatment.tables,
        earlier_tables=treatment.earlier_tables,
    )


def _with_history(
    record: Record, entry: Entry, footprint: Footprint, treatment: Treatment, context: ReleaseContext
) -> Record:
    others = same_people(context.register, entry, footprint)
    sent = tuple(named([each]) for each in others if each.release.may_have_left)
    record = with_attempts(record.model_copy(update={"other_releases": sent}), entry, footprint, others)
    if footprint.kind == "no records":
        return record
    ceiling = context.policy.evaluation.membership_ceiling
    check, conditions = judge(context.register, entry, footprint, treatment.contents, ceiling)
    return record.model_copy(update={"checks": (*record.checks, check), "conditions": record.conditions + conditions})


def _subject(context: ReleaseContext) -> Subject:
    linked = (context.dataset.whole or context.dataset).linked
    return Subject(
        **context.spec.data.model_dump(include={"population", "description", "controller", "person_is", "simulated"}),
        person=context.dataset.unit.person,
        rows=context.dataset.rows,
        people=context.dataset.people,
        notes=context.notes,
        links=linked.links.picture(linked.sizes) if linked else "",
        alone=context.dataset.alone_on(list(context.risk.keys)) if context.risk else None,
    )


def _risk_evidence(choice: Choice) -> tuple[Section, ...]:
    if (risk := choice.technique.context.risk) is None:
        return ()
    return (
        *as_evidence(risk.page(), "In brief"),
        *(each for other in choice.others for each in other.evidence_against()),
    )


def _column_use(request: Request, treatment: Treatment, name: str) -> ColumnUse:
    column = request.context.dataset.columns.get(name)
    role = column.role if column else None
    if role is None:
        left_out = "Withheld: the spec gives it no role."
    elif role == "identifier":
        left_out = "Left out: it identifies."
    else:
        left_out = "Not released." if name in request.columns else "Left out: not needed for this purpose."
    return ColumnUse(
        name=name,
        role=role,
        special_category=bool(column and column.special_category),
        used=name in treatment.used,
        treatment=treatment.used.get(name) or treatment.left_out.get(name) or left_out,
    )


def _bears_on(setting: Setting, choice: Choice) -> bool:
    usual = usual_technique(choice.technique.request)
    names = ["keep_days", "review_days", *choice.technique.thresholds, *usual.thresholds]
    return (setting.table or setting.name) in names


def _budget(request: Request) -> str:
    population = request.context.population
    if (balance := request.context.register.budgets.balance(population)) is None:
        return f"No epsilon had been spent on {population} when this record was written."
    spent, total = shown(balance.spent), shown(balance.total)
    return f"Epsilon {spent} of {total} has been spent on {population}, over all recipients and years."
