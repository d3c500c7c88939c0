"""Compare a release's folder with what the register says it should hold."""

from dataclasses import dataclass
from pathlib import Path

from discreet.model.addresses import Address, beside
from discreet.model.errors import GuaranteeError, InputError, Option, Remedy
from discreet.model.files import PathLike
from discreet.model.signatures import key_fingerprint
from discreet.model.wording import listed
from discreet.register.register import Register
from discreet.register.releases import Release
from discreet.release.lifecycle.signature_files import SUMS, package_faults, record_faults
from discreet.release.record.content import Record
from discreet.release.record.folder import RECORD, data_files, differences, litter_in, load_record, names_in, reading
from discreet.report.blocks import Bullets, Page, Section, Text
from discreet.report.result import Result


@dataclass(frozen=True, repr=False)
class Verification(Result):
    folder: Path
    intact: bool
    problems: tuple[str, ...]
    signed: bool = False
    purged: bool = False
    status: str = "unknown"
    summary: str = ""
    litter: tuple[str, ...] = ()
    """Files such as `.DS_Store`, which are no part of the release and were not read."""

    @property
    def exit_status(self) -> int:
        return 0 if self.intact else 1

    def page(self) -> Page:
        ignored = [Text(f"Left by a desktop, and not checked: {listed(self.litter)}.")] if self.litter else []
        if self.intact:
            return Page(f"{self.folder} is intact", [Section("", [Text(self.summary), *ignored])])
        return Page(f"{self.folder} does not verify", [Section("", [Bullets(self.problems), *ignored])])


def verify_package(folder: Path, key: str) -> Verification:
    """As a recipient can, with no register."""
    if problems := package_faults(folder, key):
        return Verification(folder, False, tuple(problems))
    summary = f"These are the files that were approved with the key {key_fingerprint(key)}."
    return Verification(folder, True, (), signed=True, status="approved", summary=summary)


def verify_folder(folder: Path, home: PathLike | None, key: str | None) -> Verification:
    """A release, or a package that was sent. `key` is the public key that must have signed it."""
    with reading(folder):
        is_package = folder.is_dir() and not (folder / RECORD).exists()
    if is_package:
        if key:
            return verify_package(folder, key)
        if (folder / SUMS).exists():
            raise InputError(f"{folder} is a package.", Remedy("Give its signer's public key with {}.", Option("key")))
    return verify_release(folder, home, key)


def verify_release(folder: Path, home: PathLike | None, key: str | None) -> Verification:
    """Check every byte of a release against the register, and say whether it is signed or purged."""
    try:
        record = load_record(folder)
        where = register_of(record, folder, home)
        release = registered(record, where)
    except GuaranteeError as error:
        return Verification(folder, False, (error.worded("command"),))
    litter = tuple(litter_in(folder))
    problems = (changes(release, folder) or tuple(record_faults(record, folder))) + where.faults(record.register_link)
    if key and key not in (each.key for each in (record.approval, record.endorsement) if each):
        problems += ("It was not signed with this key",)
    if problems:
        return Verification(folder, False, problems, litter=litter)
    purged = release.has_been("purged") and not data_files(release.last.files)
    summary = f"{_history(record, release)} Checked against the register in {where.home}."
    status = "withdrawn" if release.has_been("withdrawn") else record.status
    return Verification(folder, True, (), record.approval is not None, purged, status, summary, litter)


def _history(record: Record, release: Release) -> str:
    approval = record.approval
    told = [f"Signed: {record.status} by {approval.name}." if approval else "Not signed, so not approved."]
    if approval and approval.key:
        told.append(f"The key is {key_fingerprint(approval.key)}.")
    if first := record.endorsement:
        told.append(f"{first.name} gave the first of two approvals, with the key {key_fingerprint(first.key)}.")
    if purge := release.latest("purged"):
        part = "Part of its package" if data_files(release.last.files) else "Its package"
        stated = f"{purge.who} stated on {purge.at:%Y-%m-%d} that its package had been deleted."
        told.append(stated if purge.who else f"{part} was purged on {purge.at:%Y-%m-%d}.")
    if withdrawn := release.latest("withdrawn"):
        reason = release.statements.get("withdrawal", "").rstrip(".")
        told.append(f"{withdrawn.who} withdrew it on {withdrawn.at:%Y-%m-%d}: {reason}.")
    if unsent := release.latest("unsent"):
        told.append(f"{unsent.who} stated on {unsent.at:%Y-%m-%d} that it was never sent.")
    return " ".join(told)


def register_of(record: Record, folder: Path, home: PathLike | None) -> Register:
    """The register named, else the one that the release was entered in or that it moved to, else the user's own."""
    own, place = Register(home), beside(folder, record.register_folder)
    if home is not None:
        return own
    visited = set()
    while place not in visited:
        visited.add(place)
        if isinstance(place, str) and Address.of(place).database == Address.of(str(own.home)).database:
            entered_in = own  # with this user's name and password, and not those of whoever wrote the record
        elif not (entered_in := Register(place if isinstance(place, str) else place.resolve())).exists:
            return own
        if moved_to := entered_in.moved_to:
            place = beside(folder, moved_to)
    return entered_in


def registered(record: Record, register: Register) -> Release:
    with register.read_only():
        if release := register.releases.find(record.id):
            return release
    raise GuaranteeError(
        f"The register in {register.home} does not know this release."
        if register.exists
        else f"There is no register in {register.home}.",
        Remedy("Name the right one with {}.", Option("home")),
    )


def changes(release: Release, folder: Path) -> tuple[str, ...]:
    if replaced := release.latest("replaced"):
        return (f"A later run replaced this release on {replaced.at:%Y-%m-%d}.",)
    return tuple(differences(release.last.files, folder, names_in(folder)))
