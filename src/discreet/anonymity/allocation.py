"""A problem stated over classes, and the way back from its solution to the group of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.anonymity.constraints import ClassConstraints, class_constraints
from discreet.anonymity.exact import Flows
from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.patterns import PatternRules
from discreet.anonymity.ties import Tie
from discreet.anonymity.units import Units, check_size, member_units, most_lent, sampling_chance
from discreet.model.arrays import Floats, Integers, turns
from discreet.model.recodings import SUPPRESSED
from discreet.tables.classes import CLASS, Classes, with_class
from discreet.tables.people import SHARE, with_shares
from discreet.tables.sample import held_if_small
from discreet.tables.suppression import DRAW, GROUP, ROWS, drawn_members, with_draws, with_groups
from discreet.tables.table import Table


@dataclass(frozen=True)
class GroupingProblem:
    table: Table
    classes: Classes
    """On the keys, and then on any sensitive columns whose values are guarded, and on their ties' leaves."""
    rules: PatternRules
    person: str | None
    """None unless somebody has several rows."""
    household: str | None
    seed: int
    ties: Sequence[Tie]

    @property
    def codes(self) -> NDArray[np.int32]:
        return self.classes.codes[:, : len(self.rules.brings)]

    @cached_property
    def drawn(self) -> Table:
        """The rows, with their classes and their draws."""
        household = self.household if self.rules.shared else None
        rows = with_class(with_draws(self.table, self.seed, person=self.person, household=household), self.classes)
        return held_if_small(rows, self.table.row_count)

    def constraints(self, model: PrivacyModel) -> ClassConstraints:
        return class_constraints(self.table, self.classes, len(self.rules.brings), model, self.ties)

    def members(self, model: PrivacyModel, *, evenly: bool) -> tuple[pl.DataFrame, Units]:
        """People, or household members, by class. Of a large class only a sample is looked at and counted.

        `evenly` adds a sample that every class has the same chance to be in.
        """
        classes, rows = self.classes, self.drawn
        chances = np.ones(len(classes)) if self.rules.shared else most_lent(model.people) / classes.people
        chances = chances.clip(sampling_chance(classes) if evenly else 0, 1)
        check_size(int(chances @ classes.people))
        members = drawn_members(
            with_shares(rows, self.person) if self.person and SHARE in classes.totals else rows, chances
        )
        return members, member_units(members, classes)


class Allocation(NamedTuple):
    usual: Integers
    """The pattern of each class."""
    members: pl.DataFrame
    """Those who take another, as `drawn_members` names them."""
    patterns: Integers

    @classmethod
    def of_members(cls, members: pl.DataFrame, units: Units, patterns: Integers) -> "Allocation":
        usual = np.zeros(units.source.max() + 1, np.int64)
        usual[units.source] = patterns  # the last of each class, which is its bulk if it has one
        moves = (patterns != usual[units.source])[: len(members)]
        return cls(usual, members.filter(moves), patterns[: len(members)][moves])

    @classmethod
    def at_random(cls, problem: GroupingProblem, flows: Flows) -> "Allocation":
        """A class's largest flow is its usual pattern. The other flows take the rows with the lowest draws."""
        rows, order = problem.classes.rows, np.lexsort((flows.rows, flows.source))
        source, pattern, sent = (each[order] for each in flows)
        largest = np.diff(source, append=-1) != 0
        wanted = rows - sent[largest]
        members = pl.DataFrame(schema={CLASS: pl.Int32, DRAW: pl.Float64, ROWS: pl.Int64})
        if wanted.any():
            # So many more than are wanted that too few is a chance in 10^14.
            members = drawn_members(problem.drawn, (wanted > 0) * (wanted + 8 * np.sqrt(wanted) + 40) / rows)
            drawn_from = members[CLASS].to_numpy()
            members = members.filter(turns(drawn_from) < wanted[drawn_from])
        return cls(pattern[largest], members, np.repeat(pattern[~largest], sent[~largest]))


@dataclass(frozen=True)
class Grouping:
    """The group in which each row is published."""

    labels: pl.DataFrame
    """The keys of each group, as they are written, and then any weight."""
    sizes: Integers
    """The rows of each group."""
    grouped: Callable[[], Table]
    """The rows, each with its `GROUP`. Drawing them takes a scan, so it waits until they are wanted."""
    lower_bound: int
    """On the cells suppressed."""
    cells: Integers
    """Suppressed, by key."""
    rows_with_loss: Floats
    """By class."""
    bits: Floats
    """By key: the information that its label carries, on average."""
    capped: int = 0
    """The values that were lowered because they would have dominated a mean."""


def flows_of(units: Units, patterns: Integers) -> Flows:
    pieces = pl.DataFrame({"source": units.source, "pattern": patterns, "rows": units.rows})
    return Flows(
        *(column.to_numpy() for column in pieces.group_by("source", "pattern").sum().sort("source", "pattern"))
    )


def grouping_of(
    problem: GroupingProblem,
    flows: Flows,
    allocation: Allocation | None,
    groups: Integers,
    labels: pl.DataFrame,
    coverage: Floats,
    lower_bound: int,
) -> Grouping:
    """`groups` is each flow's row of `labels`. `coverage` is the share of the table that each label stands for."""

    @cache
    def grouped() -> Table:
        usual, members, patterns = allocation or Allocation.at_random(problem, flows)
        known = pl.DataFrame({CLASS: flows.source.astype(np.int32), "pattern": flows.pattern, GROUP: groups})
        moved = members.with_columns(pattern=patterns).join(known, on=[CLASS, "pattern"])
        of_class, is_usual = np.zeros(len(usual), np.int64), flows.pattern == usual[flows.source]
        of_class[flows.source[is_usual]] = groups[is_usual]
        return with_groups(problem.drawn, of_class, moved.drop(ROWS, SHARE, "pattern", strict=False))

    sizes = np.bincount(groups, flows.rows).astype(np.int64)
    blank = labels.select(pl.all().eq_missing(SUPPRESSED)).to_numpy()
    with_loss = np.bincount(flows.source, flows.rows * (blank.sum(axis=1) > 0)[groups]).astype(np.float64)
    return Grouping(
        labels, sizes, grouped, lower_bound, sizes @ blank, with_loss, sizes @ -np.log2(coverage) / sizes.sum()
    )
