"""Check the ledgers against their chain of hashes, and copy them whole."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from discreet.model.errors import GuaranteeError
from discreet.model.progress import tick
from discreet.model.wording import counted
from discreet.register.connection import Connection, Value, entry_hash, next_link
from discreet.register.database import Database
from discreet.register.migrations import ledgers, timestamp

_ARRAYS_EVER_KEPT = "SELECT digest FROM arrays UNION SELECT digest FROM replacements"


def chain_faults(register: Connection, known: str = "") -> Iterator[str]:
    """`known` is a link that was noted earlier. Only that shows a chain to be cut short, or made anew."""
    chained: dict[str, Counter[str]] = defaultdict(Counter)
    last, is_known = "", not known
    for place, table, entry, link in register.execute("SELECT * FROM chain ORDER BY id"):
        if link != next_link(last, table, entry):
            yield f"The register's chain is broken at entry {place}: it was edited, or the one before it is missing."
        chained[table][entry] += 1
        last, is_known = link, is_known or link == known
    if not is_known:
        yield "The register's chain no longer has a link that it had: entries are missing, or it was written anew."
    for table in ledgers():
        rows = register.execute(_ARRAYS_EVER_KEPT if table == "arrays" else f"SELECT * FROM {table}")
        found = Counter(entry_hash(table, tuple(row)) for row in rows)
        missing, added = (chained[table] - found).total(), (found - chained[table]).total()
        edited = min(missing, added)
        for count, how in ((edited, "edited"), (missing - edited, "removed"), (added - edited, "added from outside")):
            if count:
                yield f"In the register's {table}, {counted(count, 'entry was', 'entries were')} {how}."


def array_faults(register: Connection) -> Iterator[str]:
    if edited := sum(hashlib.sha256(content).hexdigest() != digest for digest, content in _arrays(register)):
        yield f"In the register's arrays, {counted(edited, 'entry was', 'entries were')} edited."


def copy_whole(source: Database, target: Database, *, retire: bool) -> None:
    """The copy stands only once it has been read back. With `retire`, the source takes no more rows from then on."""
    with source.transaction() as old, target.creating() as new:
        if retire:
            home = target.store.home
            old.insert("moves", (str(home.resolve() if isinstance(home, Path) else home), timestamp()))
        for table in (*ledgers(), "chain"):
            rows = _arrays(old) if table == "arrays" else old.execute(f"SELECT * FROM {table} ORDER BY rowid")
            for row in rows:
                values: tuple[Value, ...] = tuple(row)
                new.insert(table, values)
        if faults := [*chain_faults(new, old.head()[1]), *array_faults(new)]:
            raise GuaranteeError(f"Nothing was copied, as the register does not verify. {' '.join(faults)}")


def _arrays(register: Connection) -> Iterator[tuple[str, bytes]]:
    """One at a time, since together they may not fit in memory."""
    for (digest,) in list(register.execute("SELECT digest FROM arrays ORDER BY rowid")):
        tick()
        yield digest, register.execute("SELECT content FROM arrays WHERE digest = ?", (digest,)).fetchone()[0]
