"""What the ledgers see of a database: one set of statements for SQLite and PostgreSQL, and rows that are only added."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Value = str | int | bytes | None


class Row(Protocol):
    """Its values go by position and by name."""

    def __getitem__(self, key: int | str) -> Any: ...
    def __iter__(self) -> Iterator[Any]: ...


class Rows(Protocol):
    def __iter__(self) -> Iterator[Row]: ...
    def fetchone(self) -> Any: ...


class Driver(Protocol):
    def execute(self, statement: str, values: Sequence[Value] = (), /) -> Rows:
        """Values stand for each `?`. Every table can be ordered by `rowid`, which `SELECT *` leaves out."""


@dataclass(frozen=True)
class Connection:
    """Within a transaction that holds the register's lock."""

    driver: Driver

    def execute(self, statement: str, values: Sequence[Value] = ()) -> Rows:
        return self.driver.execute(statement, values)

    def append(self, table: str, *row: Value) -> Any:
        """Add a row to a ledger and to the chain, and return its first value. None there asks for the next `id`."""
        if row[0] is None:
            row = (self.execute(f"SELECT coalesce(max(id), 0) + 1 FROM {table}").fetchone()[0], *row[1:])
        self.insert(table, row)
        self.link(table, row)
        return row[0]

    def insert(self, table: str, row: Sequence[Value]) -> None:
        self.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def delete_arrays(self, digest: str) -> None:
        """The one exception, for an erasure."""
        self.execute("DELETE FROM arrays WHERE digest = ?", (digest,))

    def link(self, table: str, row: Sequence[Value]) -> None:
        (length, last), entry = self.head(), entry_hash(table, row)
        self.insert("chain", (length + 1, table, entry, next_link(last, table, entry)))

    def head(self) -> tuple[int, str]:
        """The chain's length and its last link, which stands for all that the register holds."""
        last = self.execute("SELECT id, link FROM chain ORDER BY id DESC LIMIT 1").fetchone()
        return (last[0], last[1]) if last else (0, "")


def entry_hash(table: str, row: Sequence[Value]) -> str:
    """An array counts by its digest alone, so that the chain is checked without reading every array."""
    return hashlib.sha256(json.dumps(row[:1] if table == "arrays" else row).encode()).hexdigest()


def next_link(last: str, table: str, entry: str) -> str:
    return hashlib.sha256(f"{last} {table} {entry}".encode()).hexdigest()
