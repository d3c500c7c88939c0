"""From an attack's outcome on each real row to a comparison of members with others, one person at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from discreet.evaluation.columns import Array
from discreet.evaluation.comparison import MOST_ROWS, Comparison, first, size
from discreet.evaluation.intervals import auc_gap, rate_gap
from discreet.evaluation.judging import MeasuredGap, PersonOutcomes, Statistic
from discreet.evaluation.nearest import GowerSpace
from discreet.evaluation.options import EvaluationOptions
from discreet.model.arrays import turns

FEW = 3
"""A value or a row is rare if at most this many real people hold it, counting members and others alike."""
LOW_FALSE_POSITIVE_RATE = 0.01

_OUTLIER_SHARE = 0.1
_FEWEST_TO_TEST = 20
_NEARLY_EVERYONE = 0.9


def low_false_positive_bar(others: Array) -> float:
    """The score that only `LOW_FALSE_POSITIVE_RATE` of those who are not members exceed."""
    return float(np.quantile(others, 1 - LOW_FALSE_POSITIVE_RATE, method="higher"))


@dataclass(frozen=True, eq=False)
class AttackContext:
    """What an attack is run on: the release, or a control."""

    comparison: Comparison
    options: EvaluationOptions

    def sample(self) -> "AttackContext":
        """For slow attacks that measure a rate, which a sample of people shows as well as everybody does."""
        whole = self.comparison
        train, holdout = whole.sampled(whole.train), whole.sampled(whole.holdout)
        if (train, holdout) == (whole.train, whole.holdout):
            return self
        return AttackContext(whole.take(train, holdout, first(whole.synthetic, MOST_ROWS)), self.options)

    @cached_property
    def space(self) -> GowerSpace:
        return GowerSpace(list(self.comparison.columns.values()))

    @cached_property
    def stands_out(self) -> Array:
        """Whether each real row is rare."""
        return self.is_rare_in(self.space)

    @cached_property
    def is_outlier(self) -> Array:
        """The real rows whose categories are least common and whose numbers lie furthest out."""
        real = self.comparison.real
        oddness = np.zeros(real.stop)
        for column in self.comparison.columns.values():
            level = column.level(real)
            share = np.bincount(level) / real.stop
            if column.kind != "category":
                share = np.minimum(np.cumsum(share), np.cumsum(share[::-1])[::-1])
            oddness -= np.log(share, out=share, where=share > 0).take(level)
        return np.asarray(oddness > np.quantile(oddness, 1 - _OUTLIER_SHARE))

    @cached_property
    def exposed_groups(self) -> dict[str, Array]:
        """The real rows that a generator is likeliest to give away, which are also attacked by themselves."""
        groups = {"outliers": self.is_outlier}
        if self.comparison.weights is not None:
            weights = self.comparison.weights[self.comparison.real]
            groups["heavily weighted people"] = weights > np.quantile(weights, 1 - _OUTLIER_SHARE)
        return groups

    def space_of(self, names: Sequence[str]) -> GowerSpace:
        if list(names) == list(self.comparison.columns):
            return self.space
        return GowerSpace([self.comparison.columns[name] for name in names])

    def is_rare(self, keys: Array) -> Array:
        """For each real row. Their keys come first."""
        real = self.comparison.real
        return self.comparison.holders(keys[real], real) <= FEW

    def is_rare_in(self, space: GowerSpace) -> Array:
        return self.is_rare(space.keys(self.comparison.real))

    def targets(self, eligible: Array, most: int) -> Array:
        """The eligible real rows of a sample of people: at most `most` from each table.

        Intervals narrow with people and not with rows, so where there are too many rows each person gives only a few.
        Members and others give equally many, since a person's best outcome counts.
        """
        rows, comparison = np.flatnonzero(eligible), self.comparison
        if max(eligible[comparison.train].sum(), eligible[comparison.holdout].sum()) > most:
            people = max(map(comparison.count_people, (comparison.train, comparison.holdout)))
            rows = rows[turns(comparison.people[rows]) < max(1, most // people)]
        members = np.searchsorted(rows, self.comparison.train.stop)
        return np.concatenate([rows[:members][:most], rows[members:][:most]])

    def is_small_part(self, eligible: Array) -> bool:
        people = self.comparison.people[self.comparison.real][eligible]
        return bool(np.count_nonzero(np.diff(people, prepend=-1)) < _NEARLY_EVERYONE * self.comparison.real_people)


@dataclass(frozen=True)
class Outcomes:
    """Each attacked person's best outcome. People, unlike their rows, are independent."""

    context: AttackContext
    members: Array
    others: Array
    subgroup: bool
    people: Array
    """The members' numbers, and then the others'."""

    @classmethod
    def of(cls, context: AttackContext, rows: Array, outcomes: Array, *, subgroup: bool) -> "Outcomes":
        comparison = context.comparison
        if comparison.real_people < comparison.real.stop:
            starts = np.flatnonzero(np.diff(comparison.people[rows], prepend=-1))
            rows, outcomes = rows[starts], np.maximum.reduceat(outcomes, starts)
        members = np.searchsorted(rows, comparison.train.stop)
        return cls(context, outcomes[:members], outcomes[members:], subgroup, comparison.person_ids.take(rows))

    @classmethod
    def among(cls, context: AttackContext, eligible: Array, outcomes: Array) -> "Outcomes":
        """Both arrays cover every real row."""
        rows = np.flatnonzero(eligible)
        return cls.of_all(context, rows, outcomes.take(rows))

    @classmethod
    def of_all(cls, context: AttackContext, rows: Array, outcomes: Array) -> "Outcomes":
        """`rows` are all that the attack could aim at, and no sample of them."""
        return cls.of(context, rows, outcomes, subgroup=context.is_small_part(rows))

    @property
    def can_be_tested(self) -> bool:
        sizes = len(self.members), len(self.others)
        return min(sizes) > 0 and sum(sizes) >= _FEWEST_TO_TEST

    def as_guesses(self, subject: str, columns: Sequence[str]) -> list[MeasuredGap]:
        return self._rates(subject, columns, self.context.options.limits.advantage_tolerance)

    def as_copies(self, subject: str, columns: Sequence[str]) -> list[MeasuredGap]:
        """The tolerance shrinks with the release: a small one may be full of real rows, yet reach few members."""
        comparison = self.context.comparison
        reach = min(1, size(comparison.synthetic) / size(comparison.train))
        return self._rates(subject, columns, reach * self.context.options.limits.copy_tolerance)

    def as_ranking(self, subject: str, columns: Sequence[str]) -> list[MeasuredGap]:
        """The AUC, and the members found at a low false-positive rate."""
        if not self.can_be_tested:
            return []
        limits, gap = self.context.options.limits, auc_gap(self.members, self.others)
        auc = MeasuredGap(
            f"the AUC for {subject}",
            0.5 + gap(0.5).estimate,
            0.5,
            gap,
            (limits.membership_tolerance, limits.membership_ceiling),
            columns=columns,
            unit="score",
            subgroup=self.subgroup,
            outcomes=self._by_person("auc"),
        )
        bar = low_false_positive_bar(self.others)
        flagged = replace(self, members=self.members > bar, others=self.others > bar)
        wording = f"the share of members found among {subject} at {LOW_FALSE_POSITIVE_RATE:.0%} false positives"
        [found] = flagged.as_copies(wording, columns)
        return [auc, replace(found, outcomes=self._by_person("rate at few false positives"))]

    def _by_person(self, statistic: Statistic) -> PersonOutcomes:
        is_member = np.arange(len(self.people)) < len(self.members)
        return PersonOutcomes(statistic, self.people, is_member, np.concatenate([self.members, self.others]))

    def _rates(self, subject: str, columns: Sequence[str], tolerance: float) -> list[MeasuredGap]:
        if not self.can_be_tested:
            return []
        limits = float(tolerance), self.context.options.limits.advantage_ceiling
        rates = float(self.members.mean()), float(self.others.mean())
        gap = rate_gap(self.members, self.others)
        return [
            MeasuredGap(
                subject, *rates, gap, limits, columns=columns, subgroup=self.subgroup, outcomes=self._by_person("rate")
            )
        ]
