"""Enter what a single step such as `kanon` releases, so that it can be found, and later releases weighed against it."""

import datetime
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from discreet.dataset.dataset import Dataset
from discreet.history.beside_tables import tables_beside_records
from discreet.history.earlier import Audience, Entered, entered_releases, people_key
from discreet.history.erasure import without_erased
from discreet.history.footprint import Footprint, Kind
from discreet.history.people import InputHistory
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, file_hash
from discreet.model.progress import notify
from discreet.model.wording import listed
from discreet.register.register import Register
from discreet.register.releases import NO_FILE, Entry, Event, now

_MOST_CELLS = 20_000_000
"""A larger input is known by its sketch alone, since its fingerprint would take longer than the step itself."""


@dataclass(frozen=True)
class SingleStep:
    register: Register
    population: str
    recipient: str
    """Either may be empty."""

    def check(self, output: PathLike | None) -> None:
        """Raise now if the register cannot be written, or the file would stand with no entry."""
        if output is not None:
            people_key(self.register)

    def without_erased(self, dataset: Dataset) -> Dataset:
        left, note = without_erased(self.register, dataset, self.population)
        if note:
            notify(note)
        return left

    def files_within_reach(
        self, dataset: Dataset, columns: Collection[str], sensitive: Collection[str], output: PathLike | None
    ) -> list[Entered]:
        """The earlier files of true records that may stand beside a new one of these columns, less its own drafts.

        Raises if its recipient may hold exact tables of the `sensitive` ones.
        """
        history, audience = InputHistory(self.register, dataset, self.population), Audience(self.recipient, "external")
        releases = entered_releases(self.register)
        for failed in tables_beside_records(history, audience, sensitive=sensitive, releases=releases):
            raise InputError(failed.finding, failed.remedy)
        ours = (each for each in releases if each.is_true_records and history.holds_these_people(each))
        sent = [each for each in ours if each.release.may_have_left]
        near = [each for each in sent if audience.reach(each.audience)]
        path = None if output is None else Path(output).resolve()
        drafts = [each for each in near if _is_draft(each, columns, path) and history.is_same_input(each)]
        if path:
            _name_drafts([each.release.events[0].folder for each in drafts], path)
        return [each for each in near if each not in drafts]

    def enter(self, dataset: Dataset, files: Sequence[Path], technique: str, kind: Kind | Footprint) -> None:
        footprint = kind if isinstance(kind, Footprint) else Footprint(kind=kind)
        history, today = InputHistory(self.register, dataset, self.population), datetime.date.today()
        for path in files:
            is_small = dataset.table.row_count * len(dataset.table.columns) <= _MOST_CELLS
            hashes = dataset.fingerprint if is_small else secrets.token_hex(32), file_hash(path)
            names = secrets.token_hex(6), self.population, self.recipient, "external", technique
            event = Event("ready", now(), "", path, {})
            history.enter(Entry(*names, *hashes, today, today), event, footprint)

    def enter_figures(self, dataset: Dataset, file: Path | None, technique: str) -> None:
        """Note who was in the input of noisy figures or rows, so that they can be looked up."""
        if dataset.unit.person:
            history, today = InputHistory(self.register, dataset, self.population), datetime.date.today()
            names = secrets.token_hex(6), self.population, self.recipient, "external", technique
            footprint = Footprint(kind="no records", roster=history.roster, person=dataset.unit.person)
            with self.register.transaction():
                event = Event("ready", now(), "", file or NO_FILE, {})
                self.register.releases.add(entry := Entry(*names, "", "", today, today), event)
                self.register.footprints.add(entry.id, footprint.to_json())


def _is_draft(file: Entered, columns: Collection[str], output: Path | None) -> bool:
    """Whether a file of the same input had no recipient, and the new one overwrites it or is another version of it.

    Where each has a column that the other lacks, they serve different readers, who could join them.
    """
    theirs, ours = set(file.footprint.columns), set(columns)
    is_replaced = file.release.events[0].folder.resolve() == output or theirs <= ours or ours <= theirs
    return is_replaced and not file.audience.recipient


def _name_drafts(paths: Sequence[Path], output: Path) -> None:
    if standing := [path.name for path in dict.fromkeys(paths) if path.exists() and path.resolve() != output]:
        words = "This file replaces {} of the same input. To send both, make each again with {}."
        notify(Remedy(words, listed(standing), Option("recipient", "NAME")))
