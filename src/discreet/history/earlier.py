"""The releases in the register that bear on another, and who could hold both."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from discreet.history.contents import Contents
from discreet.history.footprint import Footprint, Kind, kept_contents
from discreet.model.errors import DiscreetError
from discreet.model.files import file_hash
from discreet.model.names import comparable_name
from discreet.model.wording import listed
from discreet.register.register import Register
from discreet.register.releases import Release
from discreet.tables.read import open_table

Reach = Literal["same hands", "unknown hands", "other hands"]
"""Whether one recipient may hold both files, or two outsiders would have to put theirs together."""

_VERSION_1_KINDS: dict[str, Kind] = {"synthetic": "synthetic records", "differential-privacy": "no records"}


class Audience(NamedTuple):
    recipient: str
    """Empty where a single step was not told."""
    relationship: str

    def reach(self, other: "Audience") -> Reach | None:
        """None where the other file adds nothing, as for staff who are trusted with the true records."""
        relationships = {self.relationship, other.relationship}
        if self.recipient and comparable_name(self.recipient) == comparable_name(other.recipient):
            return "same hands"
        if "internal" in relationships:
            return None
        if "public" in relationships:
            return "same hands"
        return "other hands" if self.recipient and other.recipient else "unknown hands"


@dataclass(frozen=True)
class Entered:
    """A release with its footprint."""

    release: Release
    footprint: Footprint
    register: Register

    @property
    def id(self) -> str:
        return self.release.entry.id

    @property
    def audience(self) -> Audience:
        return Audience(self.release.entry.recipient, self.release.entry.relationship)

    @property
    def is_true_records(self) -> bool:
        return self.footprint.kind == "true records"

    def contents(self, sensitive: Sequence[str]) -> Contents | None:
        """As the register keeps them; else from the file, if it stands unchanged, given its sensitive columns."""
        if self.footprint.contents:
            return kept_contents(self.register, self.footprint.contents)
        for path, digest in self._data_files().items():
            with suppress(OSError, DiscreetError):
                if file_hash(path) == digest:
                    rows = open_table(path, header_row=1, decimal_mark=".")
                    keys = [name for name in rows.columns if name.casefold() not in sensitive]
                    key = people_key(self.register)
                    return Contents.of(rows, None, keys=keys, sensitive=sensitive, basis=None, key=key)
        return None

    def _data_files(self) -> dict[Path, str]:
        last = self.release.last
        if self.release.is_single_step:
            return {self.release.events[0].folder: self.release.entry.data_hash}
        return {last.folder / name: digest for name, digest in last.files.items() if Path(name).stem == "data"}


def people_key(register: Register) -> int:
    """One key for the whole register, so that the same people are recognised under another population's name."""
    return register.secrets.get("people")


def record_level_releases(register: Register) -> list[Entered]:
    return [each for each in entered_releases(register) if each.footprint.kind != "no records"]


def entered_releases(register: Register) -> list[Entered]:
    """Oldest first. A technique that is not known counts as true records."""
    with register.transaction():
        releases, stored = register.releases.all(), register.footprints.all()

    def footprint(release: Release) -> Footprint:
        if facts := stored.get(release.entry.id):
            return Footprint.from_json(facts)
        return Footprint(kind=_VERSION_1_KINDS.get(release.entry.technique, "true records"))

    return [Entered(release, footprint(release), register) for release in releases]


def named(releases: Sequence[Entered]) -> str:
    return listed(
        f"{each.release.entry.technique} for {each.release.entry.recipient or 'an unnamed recipient'} "
        f"on {each.release.events[0].at:%Y-%m-%d} (release {each.id})"
        for each in releases
    )
