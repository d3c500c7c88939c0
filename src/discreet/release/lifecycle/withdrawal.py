"""Take a release back: delete its package, record who and why, and draft the notice to its recipient."""

import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from discreet.model.access import group_of
from discreet.model.errors import InputError
from discreet.model.files import PathLike, write_text
from discreet.model.wording import counted, listed, printable
from discreet.register.releases import Event, Release, now
from discreet.release.lifecycle.verification import register_of, registered
from discreet.release.record.content import Record
from discreet.release.record.folder import data_files, delete_ours, load_record
from discreet.report.blocks import Bullets, Fact, Facts, Page, Section
from discreet.report.result import Result

NOTICE = "withdrawal-notice.txt"


@dataclass(frozen=True, repr=False)
class Withdrawal(Result):
    folder: Path
    release: str
    recipient: str
    files: tuple[str, ...]
    withdrawn: bool = False
    left: tuple[str, ...] = ()
    """The files that had changed, were not there or could not be deleted. They stay due for `purge`."""
    notice: Path | None = None

    @property
    def exit_status(self) -> int:
        return int(bool(self.left))

    def listing(self) -> Page:
        files = Bullets(self.files or ["None is left here."], "Files to delete")
        return Page(f"Release {self.release}, for {self.recipient}", [Section("", [files])])

    def page(self) -> Page:
        if not self.withdrawn:
            return Page("Nothing was withdrawn. To withdraw without being asked, give --yes.", self.listing().sections)
        facts = [
            Fact("Deleted", counted(len(self.files) - len(self.left), "file")),
            Fact("Notice to send", str(self.notice)),
            Fact("History", "It still counts as sent, and no budget is given back."),
        ]
        if self.left:
            facts.insert(1, Fact("Not deleted", f"{listed(self.left)}: changed, moved or in use. See discreet purge."))
        return Page(f"Withdrew release {self.release}, for {self.recipient}", [Section("", [Facts(facts)])])


def withdraw_release(folder: Path, who: str, reason: str, home: PathLike | None, *, delete: bool) -> Withdrawal:
    record = load_record(folder)
    register = register_of(record, folder, home)
    if not delete:
        return _withdrawable(registered(record, register), folder)
    with register.transaction():
        release = registered(record, register)
        withdrawal, held = _withdrawable(release, folder), release.last.files
        write_text(folder / NOTICE, _notice(record, release, who), group_of(folder))
        stayed, missing = delete_ours(folder, data_files(held))
        left = (*stayed, *missing)
        remaining = {name: digest for name, digest in held.items() if name in left or name not in withdrawal.files}
        register.releases.add_event(record.id, Event("withdrawn", now(), who, folder, remaining))
        register.releases.state(record.id, {"withdrawal": reason})
    return replace(withdrawal, withdrawn=True, left=left, notice=folder / NOTICE)


def _withdrawable(release: Release, folder: Path) -> Withdrawal:
    if earlier := release.latest("withdrawn"):
        raise InputError(f"{earlier.who} withdrew {folder} on {earlier.at:%Y-%m-%d}.", where=str(folder))
    if not release.may_have_left:
        remedy = "To delete its files, use discreet sign --refuse." * (not release.is_decided)
        raise InputError(f"{folder} was never sent, so there is nothing to withdraw.", remedy, where=str(folder))
    return Withdrawal(folder, release.entry.id, release.entry.recipient, tuple(data_files(release.last.files)))


def _notice(record: Record, release: Release, who: str) -> str:
    """The reason stays in the register: "the claimant in row 12 objected" would itself disclose."""
    sender = record.subject.controller or "We"
    paragraphs = [
        f"To: {record.recipient}",
        f"Subject: Withdrawal of the data of {record.created:%Y-%m-%d} (release {release.entry.id})",
        f"{sender} withdrew this release on {now():%Y-%m-%d}. It consists of {listed(record.hashes.outputs)}.",
        "Please stop using these files now. Delete every copy, including those in backups and mail, and every "
        "extract that holds their rows or figures. Pass this notice to anybody who has had them from you.",
        "Please confirm in writing that this is done, and tell us of any result that was made from the files and is "
        "still in use.",
        who,
    ]
    return "\n\n".join(textwrap.fill(printable(each), 100) for each in paragraphs) + "\n"
