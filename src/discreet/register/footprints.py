"""Who was in each release and what it showed of them. `history` gives these facts and arrays their meaning."""

import hashlib
from dataclasses import dataclass

from discreet.model.errors import GuaranteeError
from discreet.register.connection import Connection
from discreet.register.database import Database
from discreet.register.migrations import RESTORE


@dataclass(frozen=True)
class FootprintLedger:
    database: Database

    def add(self, release_id: str, facts: str) -> None:
        with self.database.transaction() as register:
            register.append("footprints", release_id, facts)

    def all(self) -> dict[str, str]:
        """By release. Those of format version 1 have none."""
        with self.database.transaction() as register:
            return {row[0]: row[1] for row in register.execute("SELECT release, facts FROM footprints")}

    def keep(self, content: bytes) -> str:
        """Store arrays unless they are there already, and return the name to ask for them by."""
        digest = hashlib.sha256(content).hexdigest()
        with self.database.transaction() as register:
            if not register.execute("SELECT 1 FROM arrays WHERE digest = ?", (digest,)).fetchone():
                register.append("arrays", digest, content)
        return digest

    def replace(self, digest: str, content: bytes) -> None:
        """Delete arrays for good, and answer to their name with these from now on."""
        with self.database.transaction() as register:
            digest = _current(register, digest)
            register.append("replacements", digest, self.keep(content))
            register.delete_arrays(digest)

    def kept(self, digest: str) -> bytes:
        with self.database.transaction() as register:
            digest = _current(register, digest)
            row = register.execute("SELECT content FROM arrays WHERE digest = ?", (digest,)).fetchone()
        if not row or hashlib.sha256(row[0]).hexdigest() != digest:
            raise GuaranteeError("What the register keeps of an earlier release was edited or removed.", RESTORE)
        return bytes(row[0])


def _current(register: Connection, digest: str) -> str:
    """A replacement counts only once its original is gone, so nobody who can only add rows can change arrays."""
    query = "SELECT successor FROM replacements WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM arrays WHERE digest = ?)"
    seen = set()
    while digest not in seen and (row := register.execute(query, (digest, digest)).fetchone()):
        seen.add(digest)
        digest = row[0]
    return digest
