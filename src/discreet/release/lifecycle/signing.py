"""A person decides, and the record, the folder and the register change together."""

import datetime
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from discreet.model.access import group_of
from discreet.model.errors import GuaranteeError, InputError, Option, Remedy
from discreet.model.files import PathLike, write_text
from discreet.model.names import same_name
from discreet.model.progress import notify
from discreet.model.signatures import SigningKey
from discreet.model.wording import listed
from discreet.register.register import Register
from discreet.register.releases import Release, State
from discreet.release.lifecycle.rechecking import (
    check_no_new_disclosure,
    check_still_sendable,
    check_weighed_alike,
    with_current_history,
)
from discreet.release.lifecycle.signature_files import needs_two, record_faults, rules_of, signature_files
from discreet.release.lifecycle.verification import changes, register_of, registered
from discreet.release.record import folder as files
from discreet.release.record.content import Approval, Record
from discreet.release.record.summary import whereabouts
from discreet.report.blocks import Fact, Facts, Page, Section
from discreet.report.result import Result
from discreet.spec.faults import validate
from discreet.spec.release import Declarations

_SEEN_BY_BOTH = ("declared", "unpassed", "conditions")


@dataclass(frozen=True, repr=False)
class Signing(Result):
    folder: Path
    approval: Approval
    files: str
    counts_as_sent: bool
    """Whether later releases to this recipient are weighed against it."""
    release: str
    awaits_second: bool
    """It is the first of the two approvals that the policy asks for, so the release is not approved yet."""

    def page(self) -> Page:
        facts = [Fact("Files", self.files), Fact("Record", str(self.folder / files.PAGE))]
        if self.awaits_second:
            return Page(f"Signed by {self.approval.name}. A second person must approve", [Section("", [Facts(facts)])])
        if self.approval.key and self.approval.decision != "refused":
            facts.append(Fact("Recipient's check", "discreet verify PACKAGE --key YOUR_PUBLIC_KEY"))
        if self.approval.decision == "refused" and self.counts_as_sent:
            undo = f"discreet register unsent {self.release} --name NAME"
            facts.append(Fact("History", f"It still counts as sent. If it never was, say so: {undo}"))
        return Page(f"{self.approval.decision.capitalize()} by {self.approval.name}", [Section("", [Facts(facts)])])


def sign_release(
    folder: Path,
    approval: Approval,
    declared: Mapping[str, object],
    key: SigningKey | None,
    *,
    acknowledge: bool,
    home: PathLike | None,
) -> Signing:
    """Record a decision. `declared` fills what the spec left open, and `acknowledge` accepts the conditions."""
    weighed_at = register_of(files.load_record(folder), folder, home).head()
    record, register = awaiting_decision(folder, home)
    stored, rules = files.load_record(folder), rules_of(folder)
    record = record.model_copy(update={"declared": _completed(record.declared, declared)})
    is_one_of_two = approval.decision != "refused" and needs_two(rules, record)
    if objection := rules.objection(approval.name, approval.key, is_one_of_two=is_one_of_two):
        raise GuaranteeError(objection, Remedy("Sign as the policy says, with {}.", Option("key", "FILE")))
    if approval.decision != "refused":
        check_no_new_disclosure(stored, record)
        _check_approvable(record, approval.override, acknowledge)
    if not record.unpassed:
        approval = approval.model_copy(update={"override": ""})
    decided = _one_of_two(stored, record, approval) if is_one_of_two else {"approval": approval}
    signed = record.model_copy(update=decided | {"register_link": register.head()[1]})
    approval = signed.approval or approval
    if litter := files.litter_in(folder):
        notify(f"Left by a desktop, and no part of the release: {listed(litter)}.")
    _carry_out(signed, stored, approval, key, folder, register, weighed_at)
    is_sent = registered(signed, register).may_have_left
    return Signing(folder, approval, whereabouts(signed), is_sent, signed.id, signed.approval is None)


def _one_of_two(stored: Record, record: Record, approval: Approval) -> dict[str, object]:
    """It is the second only if the first was given to the same declarations, checks and conditions."""
    first = stored.endorsement
    if first is None or any(getattr(stored, part) != getattr(record, part) for part in _SEEN_BY_BOTH):
        return {"endorsement": approval}
    if same_name(first.name, approval.name) or first.key == approval.key:
        raise GuaranteeError(f"{first.name} has approved already. The policy asks for another person and key too.")
    if conditions := tuple(dict.fromkeys(first.conditions + approval.conditions)):
        approval = approval.model_copy(update={"conditions": conditions, "decision": "approved with conditions"})
    return {"approval": approval}


def awaiting_decision(folder: Path, home: PathLike | None = None) -> tuple[Record, Register]:
    """An intact, unsigned record, weighed against the releases made since it was written; and its register."""
    record = files.load_record(folder)
    where = register_of(record, folder, home)
    release = registered(record, where)
    _check_unsigned_and_intact(release, folder)
    if faults := [*record_faults(record, folder), *where.faults(record.register_link)]:
        raise GuaranteeError(f"{folder} cannot be signed, as it does not verify: {' '.join(faults)}")
    with where.read_only():
        return with_current_history(record, release, where), where


def _check_unsigned_and_intact(release: Release, folder: Path) -> None:
    if problems := changes(release, folder):
        raise GuaranteeError(f"{folder} cannot be signed, as it does not verify: {'; '.join(problems)}")
    if release.has_been("withdrawn"):
        raise InputError(f"{folder} was withdrawn.", "Run the spec into a new folder.")
    if release.is_decided:
        raise InputError(f"{folder} is already signed, and a signature is final.", "Run the spec into a new folder.")
    if release.has_been("purged"):
        raise InputError(f"{folder} has expired and was purged.", "Run the spec again.")


def _completed(declared: Declarations, given: Mapping[str, object]) -> Declarations:
    if declared.purpose and given.get("purpose") not in (None, "", declared.purpose):
        raise InputError("The package was made for the purpose in the spec. To change it, edit the spec and run again.")
    completed, faults = validate(Declarations, declared.model_dump() | {k: v for k, v in given.items() if v})
    if completed is None:
        raise InputError("; ".join(map(str, faults)))
    return completed


def check_unexpired(record: Record) -> None:
    if record.expires < datetime.date.today():
        raise InputError(
            f"This release expired on {record.expires}, and cannot be approved.",
            "Run the spec again, with a later date in expires if it sets one.",
        )


def _check_approvable(record: Record, override: str, acknowledge: bool) -> None:
    check_unexpired(record)
    unpassed = listed(f'"{check.name}"' for check in record.unpassed)
    if not record.hashes.outputs:
        raise GuaranteeError(
            f"There is nothing to approve: {unpassed} stopped the release, and nothing overrides that."
        )
    if record.unpassed and not override:
        raise GuaranteeError(
            f"{unpassed} did not pass.", Remedy("To approve all the same, give a reason with {}.", Option("override"))
        )
    needed = [Option(field) for field in record.open_fields]
    if record.conditions and not acknowledge:
        needed.append(Option("acknowledge", True))
    if needed:
        raise InputError(
            "The record leaves something open, or has conditions to accept.",
            Remedy(f"An approval still needs {listed('{}' for _ in needed)}.", *needed),
        )


def _carry_out(
    record: Record,
    stored: Record,
    approval: Approval,
    key: SigningKey | None,
    folder: Path,
    register: Register,
    weighed_at: tuple[int, str],
) -> None:
    """`weighed_at` is the register's head before the record was weighed against the other releases."""
    papers = files.record_files(record)
    papers |= signature_files(record, papers[files.RECORD], key) if key else {}
    with ExitStack() as undo:
        with register.transaction():
            # Somebody else may have signed while this person was reading.
            release = registered(record, register)
            _check_unsigned_and_intact(release, folder)
            if files.load_record(folder).endorsement != stored.endorsement:
                raise InputError(f"Somebody else has just signed {folder}.", "Read it, and sign again.")
            if approval.decision != "refused":
                check_still_sendable(release, register)
                if register.head() != weighed_at:
                    check_weighed_alike(record, release, register)
            _change_files(record, release, papers, folder, undo)
            kind: State = "refused" if record.status == "refused" else "approved" if record.approval else "endorsed"
            register.releases.add_event(record.id, files.event(kind, folder, approval.name))
            register.releases.state(record.id, record.grounds)
            if approval.never_sent:
                register.releases.declare_unsent(record.id, approval.name)
        undo.pop_all()
    if release.events[0].folder == folder.resolve():
        files.write_index(folder.resolve().parent)


def _change_files(record: Record, release: Release, papers: Mapping[str, str], folder: Path, undo: ExitStack) -> None:
    """`undo` learns how to put each back. A refusal's deletion cannot be undone, and so comes last."""
    group, withheld, package = group_of(folder), folder / "withheld", folder / "package"
    if record.files_are_in == "package" and withheld.is_dir():
        files.remove_if_empty(package)
        try:
            withheld.rename(package)
        except OSError as error:
            raise InputError(f"Cannot move the files in {withheld}: {error.strerror}.") from error
        undo.callback(package.rename, withheld)
    for path, text in ((folder / name, text) for name, text in papers.items()):
        before = path.read_bytes().decode() if path.exists() else None
        write_text(path, text, group)
        undo.callback(path.unlink if before is None else partial(write_text, path, before, group))
    data = files.data_files(release.last.files)
    if record.status == "refused" and (stayed := files.delete_ours(folder, data).stayed):
        raise InputError(f"Cannot delete {listed(stayed)} in {folder}.", "Close it, and sign again.")
