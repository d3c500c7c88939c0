"""A row after its parent's first, in three stages: its time, then each column's step, then the values left open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns
from discreet.model.arrays import Integers
from discreet.model.conditions import DeclaredRule
from discreet.synthesis.columns.raw import RawColumn, to_numbers
from discreet.synthesis.linked.memory import CredibleMean, find_levels, tagged
from discreet.synthesis.linked.next_time import NextTime
from discreet.synthesis.linked.stage import Stage
from discreet.synthesis.linked.timeline import Timeline
from discreet.synthesis.linked.transitions import SAME, Switch, Transition, find_transition
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People

_GAP, _POSITION, _REMAINING = (tagged("row", what) for what in ("gap", "position", "remaining"))
_FEW_VALUES = 8
"""With so few, the trees learn every pair of old and new value, and need no separate step."""


class Situation(NamedTuple):
    """What is known before the rows at one position are drawn."""

    ancestors: Columns
    before: Columns
    recalled: Columns
    position: int
    remaining: Integers


class Observations(NamedTuple):
    """Real rows, in the terms of the three stages."""

    context: Columns
    gap: Columns
    steps: Columns
    settled: Columns
    """For each column with a transition, whether its step settled its value."""


@dataclass(frozen=True, repr=False)
class LaterRows:
    time: NextTime | None
    transitions: Mapping[str, Transition]
    levels: list[CredibleMean]
    orderings: list[tuple[str, str]]
    """Pairs of columns of which the first never passes the second."""
    stages: tuple[Stage, ...] = ()

    @property
    def timeline(self) -> Timeline | None:
        return self.time.timeline if self.time else None

    def remembering(self, rows: Columns, parent: Integers, people: People) -> Self:
        """With the level of each column that varies, unless its last value says it all. These are all the real rows."""
        stepping = {
            name for name, each in self.transitions.items() if isinstance(each, Switch) and (self.time or each.is_fixed)
        }
        names = [name for name in rows if name not in stepping and not (self.timeline and name == self.timeline.name)]
        return replace(self, levels=[level for name in names for level in find_levels(name, rows, parent, people)])

    def observe(self, situation: Situation, rows: Columns) -> Observations:
        context, before, gap = self._context(situation), situation.before, {}
        elapsed = np.zeros(len(situation.remaining))
        if timeline := self.timeline:
            old, new = before[timeline.name], rows[timeline.name]
            places = np.maximum(timeline.place(new) - timeline.place(old), timeline.least_gap)
            gap, elapsed = {_GAP: pl.Series(places)}, timeline.elapsed(old, new)
        steps, settled = {}, {}
        for name, transition in self.transitions.items():
            if not transition.is_fixed:
                steps[name] = transition.observe(before[name], rows[name], elapsed)
            settled[name] = pl.Series(transition.follow(before[name], steps.get(name), elapsed)[0])
        return Observations(context, gap, steps, settled)

    def fit(
        self,
        seen: Observations,
        rows: Columns,
        rules: Sequence[DeclaredRule],
        people: People,
        options: SynthesisOptions,
    ) -> Self:
        times = self.time and self.time.fit(seen.context, seen.gap[_GAP].to_numpy(), people, options)
        time = {self.timeline.name: rows[self.timeline.name]} if self.timeline else {}
        context, steps = seen.context | seen.gap | time, _as_steps(seen.steps)
        changes = Stage.fit(steps, context, people, options)
        settled = {name: each.to_numpy() for name, each in seen.settled.items()}
        given = self._given(context | steps, rows, settled)
        drawn = {name: column for name, column in rows.items() if name not in given}
        known = {name: mask for name, mask in settled.items() if name in drawn}
        values = Stage.fit(drawn, given, people, options, [rule.text for rule in rules], known)
        return replace(self, time=times, stages=(changes, values))

    def make_room(self, first: Columns, ancestors: Columns, counts: Integers) -> tuple[Columns, Integers]:
        """The first rows on the timeline, and no more rows for each parent than its time has places for."""
        if (timeline := self.timeline) is None:
            return first, counts
        places = timeline.place(first[timeline.name])
        if timeline.calendar is not None:
            first = first | {timeline.name: timeline.times(places := places.clip(0))}
        if timeline.least_gap:
            room = np.floor((timeline.latest(ancestors, len(counts)) - places) / timeline.least_gap) + 1
            counts = np.fmin(counts, room.clip(1)).astype(np.int64)
        return first, counts

    def draw(self, situation: Situation, random: np.random.Generator) -> tuple[Columns, Columns]:
        """Each column's step, and the rows."""
        changes, values = self.stages
        context, before, count = self._context(situation), situation.before, len(situation.remaining)
        elapsed, rows = np.zeros(count), {}
        if self.time and (timeline := self.timeline):
            gap, rows[timeline.name] = self.time.draw(context, random)
            context |= rows | {_GAP: pl.Series(gap)}
            elapsed = timeline.elapsed(before[timeline.name], rows[timeline.name])
        drawn = changes.draw(count, random, context)
        steps = {name: drawn[tagged(name, "step")] for name, each in self.transitions.items() if not each.is_fixed}
        known = {name: each.follow(before[name], steps.get(name), elapsed) for name, each in self.transitions.items()}
        rows |= {name: column for name, (_, column) in known.items()}
        given = self._given(context | drawn, rows, {name: mask for name, (mask, _) in known.items()})
        rows |= values.draw(count, random, given, {name: each for name, each in known.items() if name not in given})
        return steps, self._in_order(rows, situation.ancestors)

    def _context(self, situation: Situation) -> Columns:
        ancestors, before, recalled, position, remaining = situation
        context = ancestors | {tagged(name, "before"): column for name, column in before.items()} | recalled
        context |= {_POSITION: pl.Series(np.full(len(remaining), position)), _REMAINING: pl.Series(remaining)}
        return context | (self.time.context(ancestors, before, remaining) if self.time else {})

    def _given(self, context: Columns, rows: Columns, settled: Mapping[str, np.ndarray]) -> Columns:
        """For the last stage. A value's forerunner shows only where it changed, or it would seem to fix the value."""
        given = dict(context)
        for name, transition in self.transitions.items():
            before = given.pop(tagged(name, "before"))
            if transition.settles_every_row:
                given[name] = rows[name]
            else:
                given[tagged(name, "before")] = before.set(pl.Series(settled[name]), None)
        return given

    def _in_order(self, rows: Columns, ancestors: Columns) -> Columns:
        """Two columns that step apart may cross, as an amount paid and its limit. The freer one gives way."""
        for low, high in self.orderings:
            both = ancestors | rows
            crossed = (to_numbers(both[low]) > to_numbers(both[high])).fill_null(False)
            for mover, limit in ((low, high), (high, low)):
                if mover in self.transitions and not self.transitions[mover].is_fixed:
                    rows[mover] = both[limit].cast(rows[mover].dtype, strict=False).zip_with(crossed, rows[mover])
                    break
        return rows


def find_transitions(
    before: Columns,
    after: Columns,
    timeline: Timeline | None,
    first: Stage,
    rules: Sequence[DeclaredRule],
    people: People,
) -> LaterRows:
    """A column that others settle, or that a declared rule binds, is left to the engine, which keeps such ties."""
    patterns = first.model.patterns if first.model else []
    ruled = [{name for part in (rule.then, *rule.when) for name in part.columns} for rule in rules]
    tied = {each.columns[-1] for each in patterns if each.kind in ("derived", "determined")}
    tied |= {each.columns[0] for each in patterns if each.kind == "banded"}
    implied = {name for each in patterns if each.kind == "implied" for name in each.columns if name in after}
    tied |= {name for name in implied if RawColumn.of(after[name], people).variety <= _FEW_VALUES}
    elapsed = timeline.elapsed(before[timeline.name], after[timeline.name]) if timeline else None
    others = [name for name in after if not timeline or name != timeline.name]
    found = {name: each for name in others if (each := find_transition(before[name], after[name], elapsed, people))}
    constant = {name for name, each in found.items() if isinstance(each, Switch) and each.steps == (SAME,)}
    bound = {name for names in ruled if not names & set(after) <= constant for name in names}
    transitions = {k: v for k, v in found.items() if k not in bound and (v.is_fixed or k not in tied)}
    is_dated = timeline is not None and timeline.kind == "date"
    dates = [name for name in others if is_dated and RawColumn.of(after[name], people).kind == "date"]
    orderings = [(each.columns[0], each.columns[1]) for each in patterns if each.kind == "ordered"]
    time = NextTime(timeline, [name for name in dates if name not in constant]) if timeline else None
    return LaterRows(time, transitions, [], orderings)


def _as_steps(steps: Columns) -> Columns:
    return {tagged(name, "step"): step for name, step in steps.items()}
