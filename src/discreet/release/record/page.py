"""The record as a page: a first page that is enough for a decision, an impact assessment, and an annex."""

from discreet.model.signatures import key_fingerprint
from discreet.model.wording import counted, exact, listed
from discreet.release.record.content import Approval, Record
from discreet.release.record.controls import DELETION_LIMITS, controls, declaration, declared
from discreet.release.record.first_page import first_page
from discreet.release.record.summary import INTERNAL, badges, simulated_badge, title_of
from discreet.report.blocks import Block, Bullets, Checks, Code, Fact, Facts, Grid, Page, Section, Text


def record_page(record: Record) -> Page:
    sections = [
        Section("", first_page(record)),
        Section("Purpose and necessity", _purpose(record)),
        Section("The recipient", _five_safes(record)),
        Section("Choice of technique", _choice(record)),
        Section("Columns", [_columns(record)]),
        Section("Risk and usefulness", [_risk(record), Facts([Fact("Usefulness", record.kept, "measured")])]),
        Section("Harms and other releases", _residual(record)),
        Section("Controls", _controls(record)),
        Section("Approval", _approval(record)),
    ]
    annex = [
        Section(f"Checks: {_passed(record)} passed", [Checks(record.checks)]),
        Section("Method", [Facts(record.method)] if record.method else [Text("No technique was applied.")]),
        *_evidence("The table as it is held", "What could be learnt if it were handed over.", record.risk_evidence),
        *_evidence("The release", "What was kept, and what still leaks.", record.trade_off_evidence),
        Section("Thresholds in force", [_thresholds(record)]),
        Section("Hashes", _hashes(record)),
    ]
    return Page(
        f"{title_of(record.technique)} for {record.recipient}",
        sections,
        kicker=f"Release record · {record.subject.population} · {record.created:%Y-%m-%d}",
        lead=record.gets,
        badges=[*badges(record), *simulated_badge(record)],
        footer=f"{INTERNAL} It is a measurement and a recommendation, not a legal opinion. "
        f"Release {record.id}, written by {record.written_by}.",
        annex=annex,
    )


def _evidence(subject: str, lead: str, sections: tuple[Section, ...]) -> list[Section]:
    return [Section(subject, [Text(lead)]), *sections] if sections else []


def _passed(record: Record) -> str:
    return f"{len(record.checks) - len(record.unpassed)} of {len(record.checks)}"


def _purpose(record: Record) -> list[Block]:
    subject = record.subject
    purpose = [declaration(record, "purpose"), declaration(record, "lawful_basis")]
    if record.uses_special_category:
        purpose.append(declaration(record, "special_category_condition"))
    whose = f'Each value of "{subject.person}"' if subject.person else "Each row"
    data = [
        declared("Controller", subject.controller),
        declared("Description", subject.description),
        Fact("Size", f"{counted(subject.rows, 'row')}, {counted(subject.people, 'person', 'people')}", "measured"),
        declared(f"{whose} stands for", subject.person_is),
    ]
    return [
        Text("Each entry says whether a person declared it or the tool measured it. A blank stays open."),
        Facts([*purpose, declaration(record, "necessity")]),
        Facts(data, "The data"),
        *([Code(subject.links)] if subject.links else []),
        Text(f"{whose} is counted as one person. Somebody who stands behind several is protected less than stated."),
        *(Text(note) for note in subject.notes),
    ]


def _five_safes(record: Record) -> list[Block]:
    knows = listed(record.knows) if record.knows else "No column of this table"
    safes = {
        "Safe projects": [declared("Needs", record.needs.replace("-", " ").capitalize())],
        "Safe people": [
            declared("Relationship", record.relationship.capitalize()),
            declared("Already knows", knows),
            declaration(record, "roles"),
            declaration(record, "training"),
        ],
        "Safe settings": [declaration(record, "setting"), declaration(record, "agreement")],
        "Safe data": [Fact("Technique", title_of(record.technique), "done by the tool")],
        "Safe outputs": [Fact("Checks passed", _passed(record), "measured")],
    }
    return [Facts(facts, title) for title, facts in safes.items()]


def _choice(record: Record) -> list[Block]:
    recommendation = record.recommendation
    rejected = [(title_of(each.technique), each.reason) for each in recommendation.rejected]
    blocks: list[Block] = [
        Text(f"Recommended: {title_of(recommendation.technique)}. {recommendation.reason}"),
        Grid(("Not recommended", "Why"), rejected, text_columns=2),
    ]
    if recommendation.alternatives:
        blocks.append(Bullets(recommendation.alternatives, "What to try"))
    return blocks


def _columns(record: Record) -> Grid:
    rows = [
        (each.name, f"{each.role or 'no role'}{', special category' * each.special_category}", each.treatment)
        for each in record.columns
    ]
    return Grid(("Column", "Declared role", "Treatment"), rows, text_columns=3)


def _risk(record: Record) -> Grid:
    heads = {"singling_out": "Singling out", "linkability": "Linkability", "inference": "Inference"}
    rows = [(head, getattr(record.before, name), getattr(record.after, name)) for name, head in heads.items()]
    return Grid(("Risk", "In the table as it is held", "In what is released"), rows, text_columns=3)


def _residual(record: Record) -> list[Block]:
    blocks: list[Block] = [Facts([declaration(record, "harms"), Fact("Privacy budget", record.budget, "measured")])]
    if record.other_releases:
        blocks.append(Bullets(record.other_releases, "Other releases of these people, which no epsilon covers"))
    return blocks


def _controls(record: Record) -> list[Block]:
    return [
        *(Facts(facts, stage) for stage, facts in controls(record).items()),
        Text(DELETION_LIMITS),
        Bullets(record.terms, "Terms for the agreement"),
    ]


def _approval(record: Record) -> list[Block]:
    approval, first = record.approval, record.endorsement
    endorsed = [Facts(_decision(record, first), "The first of two approvals")] if first else []
    if approval is None:
        blanks = [
            Fact(label, None, "missing") for label in ("Decision", "By", "When", "Data protection officer's advice")
        ]
        return [
            Text("Not approved. To decide, run discreet sign on this record's folder.", "caution"),
            *endorsed,
            Facts(blanks),
        ]
    return [Facts(_decision(record, approval)), *endorsed]


def _decision(record: Record, approval: Approval) -> list[Fact]:
    stated = {
        "Reason": approval.reason,
        "Statement": "The package was never sent." * approval.never_sent,
        "Conditions added": "; ".join(approval.conditions),
        "Conditions acknowledged": " ".join(record.conditions) if approval.decision != "refused" else "",
        "Checks overridden": f"{listed(c.name for c in record.unpassed)}: {approval.override}"
        * bool(approval.override),
    }
    return [
        declared("Decision", approval.decision.capitalize()),
        declared("By", ", ".join(filter(None, [approval.name, approval.role]))),
        Fact("When", f"{approval.at:%Y-%m-%d %H:%M %z}", "done by the tool"),
        *(declared(label, value) for label, value in stated.items() if value),
        *([Fact("Signed with the key", key_fingerprint(approval.key), "done by the tool")] if approval.key else []),
        declared("Data protection officer's advice", approval.dpo_advice),
    ]


def _thresholds(record: Record) -> Grid:
    rows = [(each.name, each.about, each.source, exact(each.value)) for each in record.thresholds]
    return Grid(("Threshold", "Meaning", "Source", "Value"), rows, text_columns=3)


def _hashes(record: Record) -> list[Block]:
    hashes = {"Input": record.hashes.input, "spec.toml": record.hashes.spec, "policy.toml": record.hashes.policy}
    return [
        Text("SHA-256. The register holds them too: discreet verify compares this folder with it."),
        Facts([Fact(name, value) for name, value in (hashes | record.hashes.outputs).items()]),
    ]
