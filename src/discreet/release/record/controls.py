"""The controls of each stage from collection to deletion: done by the tool, declared by a person, or missing."""

from discreet.model.wording import counted
from discreet.release.record.content import DECLARATION_LABELS, Record
from discreet.report.blocks import Fact
from discreet.techniques import catalogue
from discreet.techniques.core.screening import SCREENING

DELETION_LIMITS = (
    "Purging removes our own copy of the package. It cannot reach the recipient's copies, backups, snapshots or "
    "mail, and a disk may keep deleted blocks. It cannot make anybody forget what they have learnt."
)


def declared(label: str, value: str) -> Fact:
    return Fact(label, value, "declared") if value else Fact(label, None, "missing")


def declaration(record: Record, name: str) -> Fact:
    value = getattr(record.declared, name)
    return declared(DECLARATION_LABELS[name], value if isinstance(value, str) else ", ".join(value))


def controls(record: Record) -> dict[str, list[Fact]]:
    return {
        "Collection": [_minimisation(record), declaration(record, "lawful_basis")],
        "Storage": _storage(record),
        "Analytics": [declared("Use limited to", record.declared.purpose), _protection(record)],
        "Sharing": _sharing(record),
        "Retention": [
            _done("Expiry", f"In the register: review on {record.review}, delete after {record.expires}."),
            _done("Deletion", "After that date, discreet purge deletes the package and records that it did."),
        ],
    }


def _done(label: str, value: str) -> Fact:
    return Fact(label, value, "done by the tool")


def _done_if(done: object, label: str, value: str, otherwise: str) -> Fact:
    return _done(label, value) if done else Fact(label, otherwise, "missing")


def _minimisation(record: Record) -> Fact:
    used = sum(column.used for column in record.columns)
    return _done_if(
        record.safeguards.columns_listed,
        "Only the columns needed",
        f"{used} of {counted(len(record.columns), 'column')} are used, as listed for this purpose.",
        "The spec does not list this recipient's columns, so every column with a role was considered.",
    )


def _identifiers(record: Record) -> Fact:
    """Roles are declared, so only screening can show that no identifier has another role."""
    label = "Direct identifiers"
    screening = next((check for check in record.checks if check.name == SCREENING), None)
    if screening and screening.status != "pass":
        return Fact(label, screening.finding, "missing")
    if record.safeguards.pseudonymised:
        return _done(label, "Replaced by keyed pseudonyms for this recipient alone. The key stays in the register.")
    if screening:
        return Fact(label, "None was found among the columns that are released as they are.", "measured")
    if any(column.role == "identifier" and column.used for column in record.columns):
        return _done(label, "Replaced by fresh keys, which stand for nobody.")
    return _done(label, "No column with the role of identifier is in the package.")


def _storage(record: Record) -> list[Fact]:
    safeguards = record.safeguards
    return [
        _identifiers(record),
        _done_if(
            safeguards.encryption,
            "Encryption",
            f"The data is encrypted with age, to a {safeguards.encryption}.",
            "Not encrypted. Set encrypt_to or passphrase_variable in the spec.",
        ),
        _done_if(
            safeguards.owner_only or safeguards.group,
            "File permissions",
            f"Their owner and the members of the group {safeguards.group} can read the files."
            if safeguards.group
            else "Only their owner can read the files.",
            "This file system did not restrict the files to their owner.",
        ),
        declaration(record, "roles"),
    ]


def _protection(record: Record) -> Fact:
    label = "Protection before access"
    if (technique := catalogue().get(record.technique)) and technique.protection:
        if record.approval and record.approval.override:
            return Fact(label, f"{technique.title} was applied, but did not pass every check.", "missing")
        return _done(label, technique.protection)
    why_not = record.recommendation.overruled_because or "they are internal, and declared what they need"
    return Fact(label, f"Neither k-anonymity nor differential privacy: {why_not}.", "declared")


def _sharing(record: Record) -> list[Fact]:
    label = "Aggregates where they suffice"
    if (technique := catalogue().get(record.technique)) and not technique.gives_rows():
        aggregates = _done(label, "No record leaves.")
    elif record.needs == "aggregates":
        aggregates = Fact(label, "Aggregates would suffice, but records are released.", "missing")
    else:
        aggregates = Fact(label, f"They do not: the recipient needs {record.needs.replace('-', ' ')}.", "declared")
    terms = _done("Terms", f"{counted(len(record.terms), 'term')} that fit the technique are drafted below.")
    return [aggregates, terms, declaration(record, "agreement")]


def missing_controls(record: Record) -> list[str]:
    return [fact.label.lower() for facts in controls(record).values() for fact in facts if fact.basis == "missing"]
