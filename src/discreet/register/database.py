"""Transactions on the register, wherever it is stored."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from discreet.model.addresses import Address, is_address
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.extras import needing_extra
from discreet.model.files import PathLike, user_path
from discreet.register.connection import Connection
from discreet.register.sqlite import SqliteStore


class Store(Protocol):
    @property
    def home(self) -> Path | str:
        """Its folder, or its address without any password."""

    @property
    def exists(self) -> bool: ...

    def transaction(self, *, read_only: bool) -> AbstractContextManager[Connection]:
        """Hold the write lock from the first read, so that no other process comes between a check and its charge."""

    def creating(self) -> AbstractContextManager[Connection | None]:
        """A new register, which stands only if the block ends well. None if there is one already."""


def store_at(home: PathLike) -> Store:
    if not is_address(home):
        return SqliteStore(user_path(home))
    if (address := Address.of(home)).scheme != "postgresql":
        raise InputError(f"A register is in a folder or at a postgresql:// address, not at {address.scheme}://.")
    with needing_extra("postgres", "A register on PostgreSQL"):
        from discreet.register.postgres import PostgresStore
    return PostgresStore(address)


class Database:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._open = threading.local()
        self.is_read_only = False

    @contextmanager
    def read_only(self) -> Iterator[None]:
        """In this block every transaction is undone, and a register that does not exist is not created."""
        before, self.is_read_only = self.is_read_only, True
        try:
            yield
        finally:
            self.is_read_only = before

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A transaction that is begun inside another is part of it."""
        if connection := getattr(self._open, "connection", None):
            yield connection
            return
        try:
            with self.store.transaction(read_only=self.is_read_only) as self._open.connection:
                if not self.is_read_only and (home := self.moved_to()):
                    remedy = Remedy("Name that in DISCREET_HOME, in the spec, or with {}.", Option("home"))
                    raise InputError(f"The register in {self.store.home} has moved to {home}.", remedy)
                yield self._open.connection
        finally:
            self._open.connection = None

    @contextmanager
    def creating(self) -> Iterator[Connection]:
        with self.store.creating() as connection:
            if connection is None:
                home, remedy = self.store.home, "If it is damaged and has no backup, move it away first."
                raise InputError(f"There is a register in {home} already.", remedy, where=str(home))
            yield connection

    def moved_to(self) -> str | None:
        with self.transaction() as register:
            row = register.execute("SELECT home FROM moves").fetchone()
        return str(row[0]) if row else None
