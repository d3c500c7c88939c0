"""Releases as an append-only ledger. A release's state, and the files it should hold, are its last event's."""

import datetime
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from discreet.model.errors import GuaranteeError, InputError
from discreet.model.files import user_path
from discreet.register.database import Database
from discreet.register.migrations import RESTORE

State = Literal["ready", "withheld", "endorsed", "approved", "refused", "replaced", "purged", "unsent", "withdrawn"]
"""`endorsed` is the first of two approvals. `unsent` is a person's statement that the files never left."""


NO_FILE = Path(os.devnull).resolve()
"""Where a single step's figures went, if they were only shown."""


class Event(NamedTuple):
    kind: State
    at: datetime.datetime
    who: str
    folder: Path
    """The release's folder, or the file that a single step wrote."""
    files: Mapping[str, str]
    """The SHA-256 of each file that the folder held after the event, by its path within it. A single step has none."""


class Entry(NamedTuple):
    id: str
    population: str
    recipient: str
    relationship: str
    technique: str
    input_hash: str
    data_hash: str
    """Of the data before encryption, so that the same file released twice is seen to be the same."""
    expires: datetime.date
    review: datetime.date


@dataclass(frozen=True)
class Release:
    entry: Entry
    events: tuple[Event, ...]
    statements: Mapping[str, str]
    """By subject: its purpose, its lawful basis, and the reason for a withdrawal."""

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def state(self) -> State:
        """What last happened to its files. A withdrawal outlasts the deletion of what it left."""
        if self.has_been("withdrawn"):
            return "withdrawn"
        return next(event.kind for event in reversed(self.events) if event.kind != "unsent")

    def latest(self, kind: State) -> Event | None:
        return next((event for event in reversed(self.events) if event.kind == kind), None)

    def has_been(self, *kinds: State) -> bool:
        return any(event.kind in kinds for event in self.events)

    @property
    def is_decided(self) -> bool:
        return self.has_been("approved", "refused", "withdrawn")

    @property
    def is_signed(self) -> bool:
        """Somebody has put their name to it, so no run may replace it."""
        return self.is_decided or self.has_been("endorsed")

    @property
    def may_have_left(self) -> bool:
        """It had a package, and nobody has stated that it was never sent. A refusal alone does not say so."""
        return self.has_been("approved") or (self.has_been("ready") and not self.has_been("unsent", "replaced"))

    @property
    def is_replaced_draft(self) -> bool:
        """A later run replaced its package unsigned. Whoever signs the later one confirms that it was never sent."""
        return self.has_been("ready") and self.has_been("replaced") and not self.has_been("unsent")

    @property
    def is_single_step(self) -> bool:
        """A file from a command such as `kanon`. It has no record, and nothing to sign or to purge."""
        return not self.events[0].files


def now() -> datetime.datetime:
    return datetime.datetime.now().astimezone().replace(microsecond=0)


def _root() -> Path | None:
    """Where this machine mounts the team's releases."""
    return user_path(given).resolve() if (given := os.environ.get("DISCREET_RELEASES")) else None


def _as_stored(folder: Path) -> str:
    folder, root = folder.resolve(), _root()
    return folder.relative_to(root).as_posix() if root and folder.is_relative_to(root) else str(folder)


@dataclass(frozen=True)
class ReleaseLedger:
    database: Database

    def add(self, entry: Entry, first: Event) -> None:
        with self.database.transaction() as register:
            register.append("releases", *map(str, entry))
            self.add_event(entry.id, first)

    def add_event(self, release_id: str, event: Event) -> None:
        row = (event.at.isoformat(), event.kind, event.who, _as_stored(event.folder), json.dumps(event.files))
        with self.database.transaction() as register:
            register.append("release_events", None, release_id, *row)

    def state(self, release_id: str, statements: Mapping[str, str]) -> None:
        with self.database.transaction() as register:
            for subject, words in statements.items():
                if words:
                    register.append("statements", None, release_id, subject, words)

    def declare_unsent(self, release_id: str, who: str) -> None:
        """Record a person's statement that a release never left, so that it no longer counts against later ones."""
        with self.database.transaction():
            if (release := self.find(release_id)) is None:
                raise InputError(f'The register has no release "{release_id}".', "discreet register lists the IDs.")
            if release.has_been("approved"):
                raise InputError(f"Release {release_id} was approved for sending, and so counts as sent for good.")
            if not release.has_been("unsent"):
                self.add_event(release_id, release.last._replace(kind="unsent", at=now(), who=who))

    def all(self) -> list[Release]:
        """Oldest first."""
        events: dict[str, list[Event]] = {}
        stated: dict[str, dict[str, str]] = {}
        releases, root = [], _root() or Path()
        with self.database.transaction() as register:
            for row in register.execute("SELECT * FROM release_events ORDER BY id"):
                at = datetime.datetime.fromisoformat(row["at"])
                event = Event(row["kind"], at, row["who"], root / row["folder"], json.loads(row["files"]))
                events.setdefault(row["release"], []).append(event)
            for row in register.execute("SELECT * FROM statements ORDER BY id"):
                stated.setdefault(row["release"], {})[row["subject"]] = row["words"]
            for row in register.execute("SELECT * FROM releases ORDER BY rowid"):
                expires, review = (datetime.date.fromisoformat(row[name]) for name in ("expires", "review"))
                entry = Entry(*row)._replace(expires=expires, review=review)
                if entry.id not in events:
                    raise GuaranteeError(f"The register has lost the events of release {entry.id}.", RESTORE)
                releases.append(Release(entry, tuple(events[entry.id]), stated.get(entry.id, {})))
        return releases

    def find(self, release_id: str) -> Release | None:
        return next((release for release in self.all() if release.entry.id == release_id), None)
