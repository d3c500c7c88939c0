"""What to tabulate, and the rules that make a cell unsafe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from discreet.model.arguments import whole_number
from discreet.model.conditions import Condition
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.wording import capitalised, counted, exact, listed
from discreet.spec.policy import Policy
from discreet.spec.statistics import TableRequest
from discreet.tables.differences import ColumnDifference

VALUE, STATISTIC = "value", "statistic"
"""The columns that a file adds. The second is there only if a table has several statistics."""

_SUPPORTED = {"name", "by", "where", "count", "sum", "mean", "ratio", "per"}


@dataclass(frozen=True)
class CellRules:
    k: int
    """The fewest people in a cell."""
    p_percent: float
    """How closely the second largest contributor may estimate the largest, and a reader an unsafe cell."""
    dominance: tuple[float, ...] | None = None
    """(n, k): the n largest contributors may hold at most k% of a cell."""

    def __post_init__(self) -> None:
        whole_number(self.k, "k", 1)
        if not 0 < self.p_percent <= 100:
            raise InputError("The p% rule needs a percentage over 0, and at most 100.")
        if self.dominance and not (
            len(self.dominance) == 2 and self.dominance[0] in range(1, 11) and 0 < self.dominance[1] < 100
        ):
            raise InputError(
                "A dominance rule is from 1 to 10 people, and the percentage under 100 that they may hold.",
                Remedy("Give, for example, {}.", Option("dominance", (2, 85))),
            )

    @classmethod
    def of(
        cls, policy: Policy, k: int | None, p_percent: float | None = None, dominance: Sequence[float] | None = None
    ) -> Self:
        """The policy's thresholds, where no other is given."""
        stated = (policy.dominance_n, policy.dominance_k) if policy.dominance_n else None
        p_percent = policy.p_percent if p_percent is None else p_percent
        return cls(policy.k if k is None else k, p_percent, stated if dominance is None else tuple(dominance))

    @property
    def largest(self) -> int:
        """How many of a cell's largest contributors the rules look at."""
        return max(2, int(self.dominance[0]) if self.dominance else 0)

    def in_words(self) -> str:
        rules = [
            f"it holds fewer than {counted(self.k, 'person', 'people')}",
            f"its second largest contributor could estimate the largest to within {exact(self.p_percent)}%",
            *([f"its largest {exact(each[0])} hold over {exact(each[1])}% of it"] if (each := self.dominance) else []),
            "its people all share a sensitive value",
        ]
        return f"A cell is unsafe if {listed(rules, 'or if')}."


class Summand(NamedTuple):
    """What is added up in each cell: a column, or rows if that is None, over the rows that meet `where`."""

    column: str | None
    where: tuple[Condition, ...]


class ExactStatistic(NamedTuple):
    """A mean or a ratio is shown only where both of its parts could be, since either gives the other."""

    name: str
    top: Summand
    bottom: Summand | None = None
    per: float = 1


class RelatedSlices(NamedTuple):
    """Slices of summed columns that follow from each other. One of them, the lead, is hidden for what they leave."""

    summed: str
    """The column of the lead."""
    by: tuple[str, ...]
    """The columns that tell the slices apart."""
    parts: Sequence[str]
    """The `differences` that hold what the relation leaves, and each of its terms that only an earlier table gave."""
    terms: Mapping[str, str]
    """For each of today's summed columns, one that is 0 but in the rows of its terms."""
    lead: str
    """Likewise for the lead."""


@dataclass(frozen=True)
class TabulationOptions:
    tables: Sequence[TableRequest]
    rules: CellRules
    within: Mapping[str, str] = field(default_factory=dict)
    """Each column that subdivides another, with that other."""
    merge_bands: Sequence[str] = ()
    """Banded columns whose neighbouring bands are merged while that spares unsafe cells."""
    relabelled: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    """For a column, each label that is not written, with the one that it shares a line under."""
    differences: Mapping[str, ColumnDifference] = field(default_factory=dict, repr=False)
    """Columns that the input lacks, but that follow from those that are added up."""
    parts: Mapping[str, Sequence[str | None]] = field(default_factory=dict, repr=False)
    """For a column that is asked for, the others and the `differences` that it is made of. None is the count."""
    sliced: Sequence[RelatedSlices] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for table in self.tables:
            if others := sorted(table.model_fields_set - _SUPPORTED):
                raise InputError("Exact tables hold counts, sums, means and ratios.", f"Remove {listed(others)}.")
            if taken := {VALUE, STATISTIC} & set(table.by):
                raise InputError(f'The table needs the name "{taken.pop()}" for a column of its own.', "Rename yours.")
        for fine, coarse in self.within.items():
            if fine == coarse or not any({fine, coarse} <= set(table.by) for table in self.tables):
                raise InputError(f'"{fine}" is to be within "{coarse}", but no table is by both of them.')
        if len(set(self.within.values())) < len(self.within):
            raise InputError("Two columns are within the same one.", "Put them in separate tables.")
        if unused := [name for name in self.merge_bands if name not in self.by]:
            raise InputError(f"The bands of {listed(unused)} are to be merged, but no table is by them.")

    @property
    def by(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables for name in table.by))

    @property
    def columns(self) -> list[str]:
        added = (name for each in self.sliced for name in (*each.terms.values(), each.lead))
        return list(dict.fromkeys([*(name for table in self.tables for name in table.columns), *added]))

    def hierarchies(self, table: TableRequest) -> list[list[str]]:
        """The table's dimensions, each as its columns from the coarsest to the finest."""
        finer = {coarse: fine for fine, coarse in self.within.items() if {fine, coarse} <= set(table.by)}
        chains = [[name] for name in table.by if name not in finer.values()]
        for chain in chains:
            while chain[-1] in finer:
                chain.append(finer[chain[-1]])
        if sum(map(len, chains)) < len(table.by):
            raise InputError("Columns cannot each be within the other.")
        return chains


def statistics_of(table: TableRequest) -> Iterator[ExactStatistic]:
    """A row in which an amount is missing counts in no statistic of that amount."""
    where = tuple(map(Condition.parse, table.where))

    def held(*columns: str) -> tuple[Condition, ...]:
        return (*where, *(Condition(name, "is not missing", ()) for name in columns))

    if table.count:
        yield ExactStatistic("count", Summand(None, where))
    for name in table.sum:
        yield ExactStatistic(f"sum of {name}", Summand(name, held(name)))
    for name in table.mean:
        yield ExactStatistic(f"mean of {name}", Summand(name, held(name)), Summand(None, held(name)))
    if table.ratio:
        top, bottom = (Summand(name, held(*table.ratio)) for name in table.ratio)
        units = "" if table.per == 1 else f"{exact(table.per)} "
        yield ExactStatistic(f"{top.column} per {units}{bottom.column}", top, bottom, table.per)


def summands_of(table: TableRequest) -> list[Summand]:
    return list(dict.fromkeys(part for each in statistics_of(table) for part in (each.top, each.bottom) if part))


def title_of(table: TableRequest) -> str:
    by, where = f" by {listed(table.by)}" * bool(table.by), f", where {listed(table.where)}" * bool(table.where)
    return table.name or capitalised(listed(each.name for each in statistics_of(table)) + by + where)
