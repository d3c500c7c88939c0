"""The rows of a child table: each parent's first row given its ancestors, and each later one given those before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, gathered
from discreet.model.arrays import Floats, Integers
from discreet.model.conditions import DeclaredRule
from discreet.synthesis.linked.later_rows import LaterRows, Observations, Situation, find_transitions
from discreet.synthesis.linked.memory import CredibleMean, Memory
from discreet.synthesis.linked.shared_levels import earlier_levels, find_shared_levels, in_rounds
from discreet.synthesis.linked.stage import Stage, people_of
from discreet.synthesis.linked.timeline import Timeline
from discreet.synthesis.options import SynthesisOptions


class Family(NamedTuple):
    """The real rows of a child table, in the order of their parents."""

    rows: Columns
    counts: Integers
    """Of each parent. This and the next two have one entry for each parent."""
    ancestors: Columns
    person: Integers
    weight: Floats
    """Of each person."""
    time: str | None


@dataclass(frozen=True, repr=False)
class ChildModel:
    """In a history each row steps from the one before it. Other rows step from their parent's first."""

    first: Stage
    later: LaterRows | None
    """None if no parent has a second row."""
    shared: list[CredibleMean]
    """The levels that a person carries from one parent to another."""

    @classmethod
    def fit(cls, family: Family, rules: Sequence[DeclaredRule], options: SynthesisOptions) -> Self:
        rows, counts, ancestors, person, weight, time = family
        starts, parents = np.cumsum(counts) - counts, np.flatnonzero(counts)
        owner, timeline = np.repeat(np.arange(len(counts)), counts), None
        people, everybody = (people_of(person[each], weight, options.fewest) for each in (parents, owner))
        shared = find_shared_levels({k: v for k, v in rows.items() if k != time}, counts, person, everybody)
        if time and counts.max() > 1:
            timeline = Timeline.of(rows[time], np.diff(owner, prepend=-1) > 0, gathered(ancestors, owner), everybody)
        ancestors = ancestors | earlier_levels(shared, rows, owner, person, in_rounds(counts, person))
        first = Stage.fit(
            gathered(rows, starts[parents]),
            gathered(ancestors, parents),
            people,
            options,
            [each.text for each in rules],
        )
        if counts.max() < 2 or not rows:
            return cls(first, None, shared)

        order = _longest_first(counts)
        blocks = [starts[order[:size]] + position for position, size in enumerate(_sizes(counts))]
        earlier = [at - (1 if time else position) for position, at in enumerate(blocks[1:], 1)]
        # The engine wants each person's rows together.
        together = np.argsort(later_rows := np.concatenate(blocks[1:]))
        people = people_of(person[owner[later_rows[together]]], weight, options.fewest)
        before, after = gathered(rows, np.concatenate(earlier)[together]), gathered(rows, later_rows[together])
        later = find_transitions(before, after, timeline, first, rules, people).remembering(rows, owner, everybody)

        memory = Memory(gathered(rows, blocks[0]), later.transitions, later.levels)
        seen, above = [], gathered(ancestors, order)
        for position, (at, source) in enumerate(zip(blocks[1:], earlier, strict=True), 1):
            situation = _situation(above, counts[order], position, gathered(rows, source), memory)
            seen.append(later.observe(situation, block := gathered(rows, at)))
            memory.add(situation.before, seen[-1].steps, block, len(at))
        observed = Observations._make(gathered(_stacked(parts), together) for parts in zip(*seen, strict=True))
        return cls(first, later.fit(observed, after, rules, people, options), shared)

    def draw(
        self, ancestors: Columns, counts: Integers, person: Integers, random: np.random.Generator
    ) -> tuple[Columns, Integers]:
        """The rows, in the order of their parents, and how many each parent got: fewer where time ran out."""
        if not self.shared:
            return self._draw_round(ancestors, counts, random)
        rounds, rows, owner = in_rounds(counts, person), Columns(), np.zeros(0, np.int64)
        for turn in range(rounds.max() + 1):
            given = ancestors | earlier_levels(self.shared, rows, owner, person, rounds.clip(max=turn))
            block, got = self._draw_round(given, counts * (rounds == turn), random)
            rows = _stacked([rows, block]) if turn else block
            owner = np.append(owner, np.repeat(np.arange(len(counts)), got))
        return gathered(rows, np.argsort(owner, kind="stable")), np.bincount(owner, minlength=len(counts))

    def _draw_round(
        self, ancestors: Columns, counts: Integers, random: np.random.Generator
    ) -> tuple[Columns, Integers]:
        parents = np.flatnonzero(counts)
        above = gathered(ancestors, parents)
        first, counts = self.first.draw(len(parents), random, above), counts.copy()
        if self.later is None:
            return first, counts
        first, counts[parents] = self.later.make_room(first, above, counts[parents])
        order = _longest_first(counts[parents])
        above, left, sizes = gathered(above, order), counts[parents][order], _sizes(counts)
        blocks = [gathered(first, order)]
        memory = Memory(blocks[0], self.later.transitions, self.later.levels)
        for position, size in enumerate(sizes[1:].tolist(), 1):
            before = _head(blocks[-1 if self.later.timeline else 0], size)
            steps, block = self.later.draw(_situation(above, left, position, before, memory), random)
            memory.add(before, steps, block, size)
            blocks.append(block)
        owners = np.concatenate([order[:size] for size in sizes])
        return gathered(_stacked(blocks), np.argsort(owners, kind="stable")), counts


def _longest_first(counts: Integers) -> Integers:
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _sizes(counts: Integers) -> Integers:
    """How many parents have a row at each position."""
    return np.cumsum(np.bincount(counts)[::-1])[::-1][1:]


def _situation(ancestors: Columns, counts: Integers, position: int, before: Columns, memory: Memory) -> Situation:
    count = int(np.count_nonzero(counts > position))
    remaining = counts[:count] - position - 1
    return Situation(_head(ancestors, count), before, memory.recall(before, count), position, remaining)


def _head(columns: Mapping[str, pl.Series], count: int) -> Columns:
    return {name: column.head(count) for name, column in columns.items()}


def _stacked(blocks: Sequence[Columns]) -> Columns:
    return {name: pl.concat([block[name] for block in blocks], rechunk=True) for name in blocks[0]}
