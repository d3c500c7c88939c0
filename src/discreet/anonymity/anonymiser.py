"""One table with its generalisation settled: what is the same for every k, and the rows to publish for one k."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from discreet.anonymity.allocation import Grouping, GroupingProblem
from discreet.anonymity.constraints import check_people, check_strata, check_ties, check_values
from discreet.anonymity.microaggregate import FEWEST_IN_A_MEAN, PRESENCE, average_keys
from discreet.anonymity.options import ColumnRoles, PrivacyModel
from discreet.anonymity.patterns import keys_of
from discreet.anonymity.proxies import ProxyFinder, rules_for
from discreet.anonymity.recount import ClassSummary, Guarantees, summarise_classes, unsafe_classes
from discreet.anonymity.suppress import suppress
from discreet.anonymity.ties import Tie
from discreet.anonymity.weights import mean_weights, noisy_weights
from discreet.model.arguments import as_names
from discreet.model.errors import InputError
from discreet.model.files import PathLike, check_destination
from discreet.model.recodings import ONE_LABEL, SUPPRESSED, Groups, hierarchy_files
from discreet.model.seeds import derived_seed
from discreet.risk.proxies import Proxy
from discreet.tables.classes import Classes, Keys, count_classes
from discreet.tables.households import alike_within, renumber_households
from discreet.tables.people import SHARE, with_shares
from discreet.tables.recode import recode
from discreet.tables.sample import held_if_small
from discreet.tables.shuffle import shuffle, shuffled_numbers
from discreet.tables.suppression import GROUP, check_unsuppressed, with_labels, with_moves, without_values
from discreet.tables.table import Table
from discreet.tables.write import check_output

_SUPPRESSION, _HOUSEHOLDS, _ORDER, _WEIGHTS = range(4)
_MANY_ROWS = 1_000_000
_WEIGHT_DIGITS = 10


@dataclass(frozen=True)
class Anonymiser:
    table: Table
    sample: Table
    """Of `table` as it came, in memory."""
    people: int
    roles: ColumnRoles
    """Its `person` is None unless somebody has several rows."""
    model: PrivacyModel
    keys: Keys
    others: Keys
    """The sensitive and the kept columns."""
    finder: ProxyFinder
    seed: int
    chosen: Sequence[str] = ()
    """The columns whose generalisation the tool chose."""
    made_coarser: Sequence[str] = ()
    """The sensitive columns that were banded unasked, since a finer value could pick out its row."""
    aim: float | None = None
    """The share of cells that a search tried to stay under."""
    withheld: Sequence[Proxy] = ()
    hierarchies: Mapping[str, Groups] | None = None
    """For local recoding, the first level above each raw key that has one. None for global recoding."""
    capped: int = 0
    """The sensitive values that were lowered because they would have dominated a mean."""
    ties: Sequence[Tie] = ()
    """Of the columns that go with the keys. `table` has their leaves."""
    blurs_weights: bool = False
    """Whether the weight depends on a sensitive column, so that an exact mean would tell whose the values are."""
    remaining: Grouping | None = None
    """The solution as it was amended, if rows were moved or held back."""

    @property
    def columns(self) -> list[str]:
        """Those that are written, in the input's order."""
        return [name for name in self.table.columns if name in self.roles.written]

    @property
    def columns_beside_keys(self) -> list[str]:
        """Those that differ within a group."""
        return [name for name in self.columns if name not in (*self.keys, self.roles.averaged_weight)]

    @property
    def known(self) -> Keys:
        """What a reader knows of everybody: the keys, and the columns that are not sensitive and not written."""
        return {**self.keys, **dict.fromkeys(self.roles.background)}

    @property
    def unwritten_columns(self) -> list[str]:
        """What the recount needs although the file lacks it: whose each row is, and what sort of person that is."""
        return [*self.roles.unwritten, *(tie.leaf for tie in self.ties)]

    @cached_property
    def before(self) -> ClassSummary:
        return summarise_classes(self.table, self.keys, self.roles, self.model.k, self.model.match)

    @cached_property
    def tied(self) -> list[Proxy]:
        """The keys that give back another key."""
        return self.finder.among_keys(self.keys)

    @cached_property
    def household_keys(self) -> list[str]:
        """Those declared, and those that members share: a housemate's row would give any of them back."""
        if self.roles.household is None:
            return []
        varied = [key for key, labels in zip(self.keys, self.before.classes.levels, strict=True) if len(labels) > 1]
        shared = alike_within(self.table, self.keys, self.roles.household)
        if self.roles.household not in self.roles.keep:  # then no housemate can be found, and these would cost most
            shared = [key for key in shared if key not in self.roles.minor]
        return [key for key in varied if key in (*shared, *self.roles.household_keys) and key not in self.roles.strata]

    @cached_property
    def problem(self) -> GroupingProblem:
        classes = self._classes()
        for key, labels in zip(self.keys, classes.levels, strict=False):
            if SUPPRESSED in labels:
                check_unsuppressed(self.table, key)
                raise InputError(
                    f'The key "{key}" would be generalised to *, which is how a suppressed cell is written.'
                )
        rules = rules_for(self.roles, self.model, self._entailed, self.household_keys)
        roles, seed = self.roles, self._seed_for(_SUPPRESSION)
        return GroupingProblem(self.table, classes, rules, roles.person, roles.household, seed, self.ties)

    @cached_property
    def grouping(self) -> Grouping:
        return self.remaining or self.solve(self.model.k)

    @property
    def guarantees(self) -> Guarantees:
        rows = int(self.grouping.sizes.sum())
        return Guarantees(self.roles, self.model, rows, self.sensitive, self._entailed, self.household_keys, self.ties)

    def checked(self, output: PathLike) -> Path:
        """Refuse a file that cannot hold the rows, or that would replace the table or a hierarchy."""
        recodings = [*self.keys.values(), *self.others.values(), *(self.hierarchies or {}).values()]
        path = check_destination(output, hierarchy_files(recodings))
        return check_output(path, self.table, rows=self.table.row_count, columns=len(self.columns))

    def solve(self, k: int) -> Grouping:
        model = replace(self.model, k=max(k, FEWEST_IN_A_MEAN) if self.roles.averaged_keys else k)
        problem = self.problem
        strata = {key: problem.classes.keys[key] for key in (self.roles.keys[i] for i in keys_of(problem.rules.fixed))}
        check_people(self.people, model)
        check_strata(self.table, strata, self.roles.person, model)
        if model.guards_values:
            check_values(self.table, strata, self.sensitive, self.roles.person, model)
            check_ties(self.table, strata, self.ties, self.sensitive, self.roles.person, model)
        if self.hierarchies is None:
            done = suppress(problem, model)
        else:
            from discreet.anonymity.local import recode_locally

            done = recode_locally(problem, model, self.hierarchies)
        done = average_keys(problem, done, self.roles.averaged_keys, model) if self.roles.averaged_keys else done
        return self._with_mean_weights(done)

    def _with_mean_weights(self, done: Grouping) -> Grouping:
        if (weight := self.roles.averaged_weight) is None:
            return done
        if self.blurs_weights:
            means = noisy_weights(done, self.sample, self.known, weight, self.roles.person, self._seed_for(_WEIGHTS))
        else:
            means = mean_weights(done, weight)
        return replace(done, labels=done.labels.with_columns(pl.Series(weight, means).round_sig_figs(_WEIGHT_DIGITS)))

    @property
    def shown_keys(self) -> list[str]:
        """Those that were not given up whole."""
        return [key for key, recoding in self.keys.items() if recoding != ONE_LABEL]

    def suppressed_share(self, done: Grouping) -> float:
        return float(done.cells.sum() / (self.table.row_count * max(1, len(self.shown_keys))))

    def without(self, column: str, values: pl.Series) -> Self:
        """The same solution less some rows, and less each group that is then unsafe."""
        return self.with_rows_in_groups(self.grouping, without_values(self.grouping.grouped(), column, values))

    def with_rows_in_groups(self, done: Grouping, rows: Table) -> Self:
        """The solution `done` with these rows, each of which has its `GROUP`, less each group that is then unsafe."""
        while True:  # dropping groups moves the overall shares, against which the others are judged
            if not rows.row_count:
                raise InputError("No class is left once the rows that must be held back are dropped.")
            done, unsafe = self._amended(done, rows)
            if unsafe.is_empty():
                return replace(self, remaining=self._with_mean_weights(done))
            rows = without_values(rows, GROUP, unsafe)

    def with_moves(self, moves: pl.DataFrame) -> Self:
        """The same solution, with the rows that match `moves` in its `GROUP`, except where that leaves one unsafe."""
        rows, member = self.grouping.grouped(), moves.drop(GROUP).columns
        sources = rows.select([*member, GROUP]).collect().join(moves, on=member, how="semi")
        while len(moves):
            done, unsafe = self._amended(self.grouping, with_moves(rows, moves))
            if unsafe.is_empty():
                return replace(self, remaining=self._with_mean_weights(done))
            ends = pl.concat([sources.join(moves, on=member, how="semi"), moves])
            at_fault = ends.filter(pl.col(GROUP).is_in(unsafe.implode()))
            moves = moves.join(at_fault, on=member, how="anti") if len(at_fault) else moves.clear()
        return self

    def _amended(self, done: Grouping, rows: Table) -> tuple[Grouping, pl.Series]:
        """The solution with these rows, and the groups that are then unsafe."""
        done = replace(done, grouped=lambda: rows)
        groups, unsafe = unsafe_classes(self.owned(done), {GROUP: None}, self.guarantees)
        sizes = np.bincount(numbers := groups.lookup.to_series(), groups.rows, len(done.sizes)).astype(np.int64)
        return replace(done, sizes=sizes), numbers.filter(unsafe)

    def owned(self, done: Grouping, more: Sequence[str] = ()) -> Table:
        """The rows as they are published, but in the input's order, with whose they are and the columns `more`."""
        return with_labels(self._beside_keys(done, list(dict.fromkeys([*self.unwritten_columns, *more]))), done.labels)

    def published(self, done: Grouping, *, for_file: bool = False) -> Table:
        """The labels go on last, so that the shuffle moves one small number for all the keys."""
        seed, rows = self._seed_for(_ORDER), int(done.sizes.sum())
        if self.carries_rows:
            shuffled = shuffle(self._beside_keys(done, []), seed, rows)
        else:
            shuffled = shuffled_numbers(self.table, GROUP, done.sizes, seed)
        return with_labels(shuffled, done.labels, compact=for_file and rows > _MANY_ROWS).select(self.columns)

    @cached_property
    def output(self) -> Table:
        """The published rows of its own solution, for a caller who wants no file."""
        return held_if_small(self.published(self.grouping), int(self.grouping.sizes.sum()))

    @property
    def carries_rows(self) -> bool:
        """Keys alone can be drawn from the sizes of their groups, without reading the input again."""
        return bool(self.columns_beside_keys or self.roles.household or not self.table.engine.ordered)

    def _beside_keys(self, done: Grouping, more: Sequence[str]) -> Table:
        rows = done.grouped().select([GROUP, *self.columns_beside_keys, *more])
        rows = recode(rows, {name: recoding for name, recoding in self.others.items() if recoding})
        household = self.roles.household
        return (
            renumber_households(rows, household, self._seed_for(_HOUSEHOLDS))
            if household and household in self.columns
            else rows
        )

    def _classes(self) -> Classes:
        keys = {**self.keys, **dict.fromkeys(self.roles.averaged_keys, PRESENCE)}
        keys |= self.sensitive if self.model.guards_values else {}
        keys |= {tie.leaf: None for tie in self.ties}
        if keys == self.keys:
            return self.before.classes
        person = self.roles.person
        table = with_shares(self.table, person) if person and self.model.max_certainty < 1 else self.table
        return count_classes(
            table,
            keys,
            person=person,
            totals=[name for name in (*as_names(self.roles.weight), SHARE) if name in table.types],
        )

    @property
    def sensitive(self) -> Keys:
        return {name: self.others[name] for name in self.roles.sensitive}

    @property
    def _entailed(self) -> list[tuple[str, str]]:
        """Whoever loses a key also loses those that are linked to it, and those that would give it back."""
        linked = (pair for link in self.roles.linked for pair in permutations(link, 2))
        return [*linked, *((proxy.key, proxy.column) for proxy in self.tied)]

    def _seed_for(self, purpose: int) -> int:
        """Unrelated for each purpose: else the order of the rows would tell which of them were drawn to lose a cell."""
        return derived_seed(self.seed, purpose)
