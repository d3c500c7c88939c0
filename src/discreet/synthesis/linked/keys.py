"""Fresh keys for synthetic rows. They are running numbers, and show nothing but whether most real keys are numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, LinkedRows, gathered
from discreet.model.arrays import Integers
from discreet.synthesis.columns.types import has_guessed_types
from discreet.tables.identifiers import sample_to_screen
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
    return {name: FreshKey(None, _BASE) if _holds_numbers(table, name) else FreshKey(_PREFIX) for name in names}


def _holds_numbers(table: Table, name: str) -> bool:
    """Where a reader guessed the type, one person's key of "0299" made it text, so most keys decide."""
    if table.types[name] != "text" or not has_guessed_types(table):
        return table.types[name] in ("integer", "decimal")
    keys = sample_to_screen(table.select([name]), name)[name].cast(pl.String).unique()
    return 2 * keys.str.contains(r"^\d+$").sum() > len(keys)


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
