"""A table that knows whose rows it holds."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from discreet.dataset.columns import ColumnSpec, Role
from discreet.dataset.links import LinkedTables
from discreet.dataset.unit import PrivacyUnit
from discreet.model.recodings import Recoding
from discreet.tables.fingerprint import fingerprint
from discreet.tables.histories import histories_alone
from discreet.tables.joins import without
from discreet.tables.people import count_people, people_alone
from discreet.tables.rosters import LeftOut
from discreet.tables.sample import fetched, sample_people
from discreet.tables.shuffle import sorted_rows
from discreet.tables.table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Dataset:
    """Its people, fingerprint and samples are each worked out once. `open_dataset` makes one."""

    table: Table
    unit: PrivacyUnit = field(default_factory=PrivacyUnit)
    columns: Mapping[str, ColumnSpec] = field(default_factory=dict)
    """The columns that were given a role, the most protected first. The table may have more."""
    linked: LinkedTables | None = None
    """If there are several tables. `table` is then all of them flattened, and the person is the top table's key."""
    whole: "Dataset | None" = None
    """If `table` is one of several linked tables, all of them."""
    table_name: str = ""
    """Which of them it is."""
    left_out: LeftOut | None = None
    """The people who were taken out of `table`, and must be again if its source is read again."""
    _known: dict[tuple[object, ...], Any] = field(default_factory=dict, compare=False)
    """What has been worked out about these rows. Selections of their columns share it."""

    @property
    def people(self) -> int:
        if (key := ("people", self.unit.person)) not in self._known:
            self._known[key] = count_people(self.table, self.unit.person)
        return int(self._known[key])

    @property
    def rows(self) -> int:
        """In all its tables."""
        return sum(self.linked.sizes.values()) if self.linked else self.table.row_count

    @property
    def repeated_person(self) -> str | None:
        """The person's column, unless nobody has two rows, when counting rows is the same and far cheaper."""
        return self.unit.person if self.unit.person and self.people < self.table.row_count else None

    @property
    def sampling_unit(self) -> str | None:
        """The column whose rows stay together in a sample or a holdout, since they share values."""
        return self.unit.household or self.repeated_person

    @cached_property
    def fingerprint(self) -> str:
        """The same whether or not a small table was fetched from its cluster when it was opened."""
        return fingerprint(fetched(self.table))

    def with_role(self, *roles: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role in roles]

    def recodings(self, names: Iterable[str]) -> dict[str, Recoding | None]:
        return {name: self.columns.get(name, ColumnSpec()).recoding for name in names}

    def alone_on(self, names: Iterable[str]) -> int:
        """The people whom these columns single out, at their exact values."""
        columns = tuple(sorted(set(names)))
        if self.whole and not set(columns) <= set(self.table.columns):
            return self.whole.alone_on(columns)
        if columns and ("alone", columns) not in self._known:
            self._known["alone", columns] = people_alone(self.table, columns, self.repeated_person)
        return int(self._known.get(("alone", columns), 0))

    def alone_by_history(self, names: Iterable[str]) -> int:
        """The people whom all their rows together single out, on these columns."""
        columns = tuple(sorted(set(names)))
        if not (columns and self.unit.person and self.repeated_person):
            return self.alone_on(columns)
        if ("history", columns) not in self._known:
            self._known["history", columns] = histories_alone(self.table, columns, self.unit.person)
        return int(self._known["history", columns])

    def at(self, name: str) -> Self:
        """One of the linked tables, joined to its ancestors. The person is still the top table's key."""
        assert self.linked
        table = self.linked.joined(name)
        table = without(table, [each for each in table.columns if each not in self.table.types])
        columns = {label: each for label, each in self.columns.items() if label in table.types}
        return replace(self, table=table, columns=columns, linked=None, whole=self, table_name=name, _known={})

    def sample(self, most_rows: int, seed: int = 0) -> pl.DataFrame:
        """Every row if there are at most `most_rows`; else about that many, from whole people or households."""
        if (key := ("sample", tuple(self.table.columns), most_rows, seed)) not in self._known:
            self._known[key] = sample_people(self.table, most_rows, person=self.sampling_unit, seed=seed)
        sample: pl.DataFrame = self._known[key]
        return sample

    def select(self, names: Iterable[str]) -> Self:
        """These columns and the privacy unit's, in the table's order."""
        wanted = {*names, *self.unit.columns}
        table = self.table.select(name for name in self.table.columns if name in wanted)
        columns = {name: each for name, each in self.columns.items() if name in wanted}
        return replace(self, table=table, columns=columns, linked=self.linked and self.linked.select(wanted))

    def sorted(self) -> Self:
        """The same rows, in an order that depends only on their values."""
        return replace(
            self, table=sorted_rows(self.table), _known={k: v for k, v in self._known.items() if k[0] != "sample"}
        )

    def without(self, people: LeftOut) -> Self:
        """Less these people, in all its tables."""
        linked = self.linked and self.linked.without(people)
        table = linked.flattened() if linked else people.of(self.table, str(self.unit.person))
        return replace(self, table=table, linked=linked, left_out=people, _known={})

    def with_recodings(self, recodings: Mapping[str, Recoding]) -> Self:
        changed = {name: replace(self.columns[name], recoding=how) for name, how in recodings.items()}
        return replace(self, columns={**self.columns, **changed})

    def with_table(self, table: Table) -> Self:
        """Other rows under the same declarations, such as a holdout."""
        return replace(self, table=table, linked=None, whole=None, _known={})
