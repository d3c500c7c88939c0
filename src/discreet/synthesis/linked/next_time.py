"""The time of a later row. It is a usual step, such as a year on or the day after the last cover ended, or a free one.

A free time is drawn as any date is, and not as a gap, which would miss the days on which many rows begin.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, gathered
from discreet.model.arrays import Floats, Integers
from discreet.synthesis.linked.memory import tagged
from discreet.synthesis.linked.stage import Stage, people_in
from discreet.synthesis.linked.timeline import Timeline
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People

_SLACK, _STEP, _PLACE, _EARLIEST, _LATEST = (
    tagged("row", what) for what in ("slack", "step", "place", "earliest", "latest")
)
_USUAL = 0.02
"""The least share of all steps. No one gap between events at random days of a year is so common."""
_FREE = -1


@dataclass(frozen=True, repr=False)
class NextTime:
    timeline: Timeline
    dates: list[str]
    """Other dates of a row, such as its end, which may settle when the next begins."""
    usual: tuple[tuple[int, float], ...] = ()
    """Each is so many places on from an origin: 0 for the time before, and then each of `dates`."""
    steps: Stage = Stage(None)  # noqa: RUF009
    free: Stage = Stage(None)  # noqa: RUF009

    def context(self, ancestors: Columns, before: Columns, remaining: Integers) -> Columns:
        """The longest gap that leaves room for the remaining rows, and how far ahead each other date lay."""
        timeline = self.timeline
        last = timeline.place(before[timeline.name])
        slack = timeline.latest(ancestors, len(last)) - last - remaining * timeline.least_gap
        ahead = {tagged(name, "ahead"): timeline.place(before[name]) - last for name in self.dates}
        figures = {_SLACK: np.maximum(slack, timeline.least_gap)} | ahead
        return {name: pl.Series(each, nan_to_null=True) for name, each in figures.items()}

    def fit(self, context: Columns, gap: Floats, people: People, options: SynthesisOptions) -> Self:
        distances, steps, usual = gap - self._origins(context), np.full(len(gap), _FREE), list[tuple[int, float]]()
        while (is_free := steps == _FREE).any():
            modes = [_mode(each[is_free]) for each in distances]
            origin = max(range(len(modes)), key=lambda place: modes[place][1])
            takes = is_free & (distances[origin] == modes[origin][0])
            if takes.mean() < _USUAL or people.among(takes) < people.fewest:
                break
            steps[takes] = len(usual)
            usual.append((origin, modes[origin][0]))
        free = Stage(None)
        if people.among(is_free) >= people.fewest:
            given = self._bounded(gathered(context, np.flatnonzero(is_free)))
            place = {_PLACE: given[_EARLIEST] - self.timeline.least_gap + pl.Series(gap[is_free])}
            given[_LATEST] = pl.Series(np.maximum(given[_LATEST].to_numpy(), place[_PLACE].to_numpy()))
            rules = [f'"{_PLACE}" >= "{_EARLIEST}"', f'"{_PLACE}" <= "{_LATEST}"']
            free = Stage.fit(place, given, people_in(people, is_free), options, rules)
        else:
            steps[is_free] = 0
        drawn = {_STEP: pl.Series(steps).cast(pl.String)} if steps.min() < steps.max() else {}
        return replace(self, usual=tuple(usual), steps=Stage.fit(drawn, context, people, options), free=free)

    def draw(self, context: Columns, random: np.random.Generator) -> tuple[Floats, pl.Series]:
        """Each gap in places, and the time that it leads to."""
        timeline, slack = self.timeline, context[_SLACK].to_numpy()
        before, count = context[tagged(timeline.name, "before")], len(slack)
        drawn = self.steps.draw(count, random, context)
        steps = drawn[_STEP].cast(pl.Int64).to_numpy() if drawn else np.zeros(count, np.int64)
        gap, origins, last = np.full(count, np.nan), self._origins(context), timeline.place(before)
        for step, (origin, distance) in enumerate(self.usual):
            usual = origins[origin] + distance
            gap = np.where(steps == step, usual if origin else timeline.keeping_day(before, usual), gap)
        is_free = ~((gap >= timeline.least_gap) & (gap <= slack))
        if self.free.model and is_free.any():
            given = self._bounded(gathered(context, np.flatnonzero(is_free)))
            gap[is_free] = np.rint(self.free.draw(int(is_free.sum()), random, given)[_PLACE].to_numpy()) - last[is_free]
        gap = np.fmax(np.minimum(gap, slack), timeline.least_gap)
        return gap, timeline.times(last + gap)

    def _origins(self, context: Columns) -> Floats:
        ahead = (context[tagged(name, "ahead")].to_numpy() for name in self.dates)
        return np.array([np.zeros(len(context[_SLACK])), *ahead])

    def _bounded(self, context: Columns) -> Columns:
        """With places for the gaps, so that a free time may be drawn at a distance from any of them."""
        last = pl.Series(self.timeline.place(context[tagged(self.timeline.name, "before")]))
        places = {tagged(name, "ahead"): last + context[tagged(name, "ahead")] for name in self.dates}
        return context | places | {_EARLIEST: last + self.timeline.least_gap, _LATEST: last + context[_SLACK]}


def _mode(values: Floats) -> tuple[float, int]:
    """The commonest value, and how often it stands."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return (float(distinct[counts.argmax()]), int(counts.max())) if len(counts) else (np.nan, 0)
