"""Fresh keys for synthetic rows. They are running numbers, and depend on nothing but the real keys' type."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, LinkedRows, gathered
from discreet.model.arrays import Integers
from discreet.tables.table import Table

_BASE = 90_000_000_000
"""Far from any usual key, so that nobody takes a synthetic row for a real one. Spreadsheets show 11 digits in full."""
_PREFIX = "SYN-"


@dataclass(frozen=True)
class FreshKey:
    """Text is `prefix` and a number. Numbers start above `base`."""

    prefix: str | None
    base: int = 0

    def values(self, numbers: Integers) -> pl.Series:
        column = pl.Series(numbers + self.base + 1, dtype=pl.Int64)
        return column if self.prefix is None else self.prefix + column.cast(pl.String)


def fresh_keys(table: Table, names: Iterable[str]) -> dict[str, FreshKey]:
    """Keys chosen to avoid the real ones would show how long the largest of those is."""
    is_number = {name: table.types[name] in ("integer", "decimal") for name in names}
    return {name: FreshKey(None, _BASE) if each else FreshKey(_PREFIX) for name, each in is_number.items()}


def with_keys(rows: LinkedRows, fresh: Mapping[str, FreshKey], before: Mapping[str, int]) -> dict[str, Columns]:
    """Each table with its own key and those of its ancestors. `before` is how many rows each has had already.

    A key that holds its parent's, such as a client and a policy number, counts within the parent.
    """
    tables, keys = {}, dict[str, Columns]()
    for name, link in rows.links.items():
        held = gathered(keys[link.parent], rows.parents[name]) if link.parent else {}
        own, is_within = rows.columns[name], link.parent and set(link.on) <= set(link.key)
        for part in link.key:
            if part in own:
                held[part] = own[part]
            elif part not in held and is_within:
                held[part] = FreshKey(fresh[part].prefix).values(rows.position(name))
            elif part not in held:
                held[part] = fresh[part].values(before.get(name, 0) + np.arange(rows.size(name)))
        tables[name], keys[name] = own | held, held
    return tables
