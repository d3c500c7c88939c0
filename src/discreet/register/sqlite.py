"""A register in one SQLite file: its creation, the signs that it was lost, and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from discreet.model.access import group_of, make_folder
from discreet.model.errors import InputError
from discreet.model.files import whole_file, write_text, writing
from discreet.model.locks import locked
from discreet.model.progress import notify
from discreet.register.connection import Connection
from discreet.register.migrations import SCHEMA_VERSION, check_known, lost, migrate

_WAIT_SECONDS = 120
_NOTE = """\
register.sqlite is discreet's register of privacy budgets, releases, seeds and pseudonym keys.
Guard it like the data, and back it up. While this note stands, discreet takes a missing register as lost.
"""


class SqliteStore:
    def __init__(self, home: Path) -> None:
        self.home, self.path, self._note = home, home / "register.sqlite", home / "register.txt"

    @property
    def exists(self) -> bool:
        try:
            return self.path.is_symlink() or self.path.exists()
        except OSError as error:
            raise self._unusable(error.strerror) from error

    @contextmanager
    def transaction(self, *, read_only: bool) -> Iterator[Connection]:
        try:
            with closing(self._connect(read_only)) as driver:
                driver.execute("PRAGMA foreign_keys = ON")
                # A commit is the journal's deletion, and only EXTRA waits until that too is on the disk.
                driver.execute("PRAGMA synchronous = EXTRA")
                driver.execute("PRAGMA secure_delete = ON")
                yield _begin(driver)
                driver.execute("ROLLBACK" if read_only else "COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    @contextmanager
    def creating(self, *, over_empty: bool = True) -> Iterator[Connection | None]:
        """The file takes its name only when whole, so an empty one is damage."""
        make_folder(self.home)
        with writing(self.path), locked(self.home / "register.lock", wait=True):
            if self.exists and not (over_empty and self.path.stat().st_size == 0):
                yield None
                return
            try:
                with whole_file(self.path, group_of(self.home)) as draft, closing(_driver(draft)) as driver:
                    yield _begin(driver)
                    driver.execute("COMMIT")
            except sqlite3.DatabaseError as error:
                raise self._unusable(error) from error
        self._leave_note()

    def _connect(self, read_only: bool) -> sqlite3.Connection:
        """The file; but a read-only block migrates a copy in memory, which also serves a file that is read-only."""
        if not self.exists:
            # Another process may have made both since the line above.
            if self._note.exists() and not self.exists:
                raise lost(self.path, "is missing, though there was one")
            if read_only:
                return _driver(":memory:")
            self._start_unasked()
        if not self.path.exists():
            raise lost(self.path, "is a link to nothing")
        stored = _driver(self.path)
        try:
            check_known(version := _version_of(stored), self.path)
            # A register is never without its tables or, from version 2 on, without a row in `migrations`.
            if version == 0 or (version >= 2 and not stored.execute("SELECT * FROM migrations").fetchall()):
                raise lost(self.path, "has been emptied")
            if not read_only:
                self._leave_note()
            elif version < SCHEMA_VERSION:
                with closing(stored):
                    stored.backup(copy := _driver(":memory:"))
                return copy
        except BaseException:
            stored.close()
            raise
        return stored

    def _start_unasked(self) -> None:
        with self.creating(over_empty=False) as created:
            pass
        if created:
            notify(
                f"Started a new register in {self.home}. It knows of no earlier budget or release: "
                "if there should be one here already, stop and check that its folder is mounted."
            )

    def _leave_note(self) -> None:
        if not self._note.exists() and os.access(self.home, os.W_OK):
            write_text(self._note, _NOTE, group_of(self.home))

    def _unusable(self, reason: object) -> InputError:
        forbidden = not all(os.access(each, os.R_OK | os.W_OK) for each in (self.path, self.home))
        remedy = "To share a register, its owner must let the team's group read and write both it and its folder."
        return InputError(f"Cannot use the register {self.path}: {reason}.", remedy * forbidden, where=str(self.path))


def _driver(source: Path | str) -> sqlite3.Connection:
    driver = sqlite3.connect(source, timeout=_WAIT_SECONDS, isolation_level=None)
    driver.row_factory = sqlite3.Row
    return driver


def _begin(driver: sqlite3.Connection) -> Connection:
    driver.execute("BEGIN IMMEDIATE")
    if (found := _version_of(driver)) < SCHEMA_VERSION:
        migrate(Connection(driver), found)
        driver.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    return Connection(driver)


def _version_of(driver: sqlite3.Connection) -> int:
    return int(driver.execute("PRAGMA user_version").fetchone()[0])
