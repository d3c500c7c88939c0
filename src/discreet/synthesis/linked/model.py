"""A model of whole people. The top table is drawn as any flat table is, and each other table given its ancestors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import Columns, LinkedRows, count_name, gathered
from discreet.dataset.links import Links
from discreet.model.arrays import Floats
from discreet.model.conditions import DeclaredRule
from discreet.model.errors import InputError
from discreet.model.progress import notify, tick
from discreet.model.wording import counted
from discreet.synthesis.costs import Pooling, TailCost
from discreet.synthesis.linked.children import ChildModel, Family
from discreet.synthesis.linked.siblings import most_rows, order_siblings
from discreet.synthesis.linked.stage import Stage, people_of
from discreet.synthesis.linked.totals import Total, find_totals
from discreet.synthesis.linked.transitions import AGED, SAME, Switch
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.structure.patterns import Pattern

MOST_HISTORY_CELLS = 6_000_000
"""Larger tables are learnt from a sample of people. A later row has about four predictors for each of its cells."""


@dataclass(frozen=True, repr=False)
class LinkedModel:
    links: Links
    empty: Mapping[str, Columns]
    """Each table's columns, with no row."""
    top: Stage
    children: Mapping[str, ChildModel]
    """A table that too few people have rows in has no model, and gets no rows."""
    most_rows: Mapping[str, int]
    counters: Mapping[str, str]
    """For each child table, the column of its parent that counts its rows."""
    totals: Sequence[Total]
    heads: Mapping[str, str]

    @classmethod
    def fit(cls, rows: LinkedRows, weight: Floats, options: SynthesisOptions, seed: int) -> Self:
        """`weight` has one entry for each person. A row with no time has no place in a history, and is left out."""
        links, random, fewest = rows.links, np.random.default_rng([seed, 1]), options.fewest
        if rows.people < fewest:
            raise InputError(
                f"There are {counted(rows.people, 'person', 'people')}; synthesis needs at least {fewest}."
            )
        totals = list(find_totals(rows, fewest))
        rules = _rules_by_table(rows, options, totals)
        shuffled = random.permutation(rows.people)
        rows, weight, most, heads = rows.take(links.top, shuffled), weight[shuffled], {}, dict[str, str]()
        for name in list(links)[1:]:
            if time := links[name].time:
                rows = rows.take(name, rows.columns[name][time].is_not_null().to_numpy())
            else:
                order, head = order_siblings(rows, name, random)
                rows, heads = rows.take(name, order), heads | ({name: head} if head else {})
            most[name] = most_rows(rows, name, fewest)
            rows = rows.take(name, rows.position(name) < most[name])
            if not (most[name] or options.refit):
                notify(f'Fewer than {fewest} people have rows in "{name}", so it is left empty.')
        rows = _with_totals(rows, totals)
        counters = {name: count_name(name) for name in most}
        counters |= {
            each.below: each.column for each in totals if not each.summed and links[each.below].parent == each.table
        }
        columns = {name: _with_counts(rows, name, counters) for name in links}
        rows = replace(rows, columns=columns)

        people = people_of(np.arange(rows.people), weight, fewest)
        top = Stage.fit(columns[links.top], {}, people, options, [rule.text for rule in rules[links.top]])
        children = {}
        for name in filter(most.get, most):
            parent = links[name].parent or name
            family = Family(
                columns[name],
                rows.counts(name),
                _with_ancestors(rows, parent),
                rows.person(parent),
                weight,
                links[name].time,
            )
            children[name] = ChildModel.fit(family, rules[name], options)
        empty = {name: {label: each.clear() for label, each in own.items()} for name, own in columns.items()}
        return cls(links, empty, top, children, most, counters, totals, heads)

    def draw(self, people: int, random: np.random.Generator) -> LinkedRows:
        links = self.links
        columns, parents = {links.top: self.top.draw(people, random, {})}, {links.top: np.arange(people)}
        rows = LinkedRows(links, columns, parents)
        for name, most in self.most_rows.items():
            tick()
            parent = links[name].parent or name
            counts = columns[parent][self.counters[name]].fill_null(0).to_numpy().clip(0, most).astype(np.int64)
            columns[name] = self.empty[name]
            if counts.any():
                ancestors, person = _with_ancestors(rows, parent), rows.person(parent)
                columns[name], counts = self.children[name].draw(ancestors, counts, person, random)
            parents[name] = np.repeat(np.arange(len(counts)), counts)
        return _with_totals(rows, self.totals).without([count_name(name) for name in self.most_rows])

    @property
    def order(self) -> list[str]:
        return [name for stage in self._first_stages if stage.model for name in stage.model.order if self._shows(name)]

    @property
    def parameters(self) -> dict[str, float]:
        found = (each for stage in self._first_stages if stage.model for each in stage.model.parameters.items())
        return {name: count for name, count in found if self._shows(name)}

    @property
    def size(self) -> int:
        stages = self._first_stages
        for later in filter(None, (child.later for child in self.children.values())):
            stages += [*later.stages, *([later.time.steps, later.time.free] if later.time else [])]
        return sum(stage.model.size for stage in stages if stage.model)

    @property
    def pooled(self) -> list[Pooling]:
        return [each for stage in self._first_stages if stage.model for each in stage.model.pooled]

    @property
    def tails(self) -> list[TailCost]:
        found = (each for stage in self._first_stages if stage.model for each in stage.model.tails)
        worked_out = {total.column for total in self.totals}
        return [each for each in found if self._shows(each.column) and each.column not in worked_out]

    @property
    def patterns(self) -> list[Pattern]:
        patterns = [total.pattern for total in self.totals]
        for name, head in self.heads.items():
            patterns.append(
                Pattern("implied", (head,), f"{head} marks one first row for each of {self.links[name].parent}.")
            )
        for name, child in self.children.items():
            words = {SAME: f"is the same in all of one parent's {name}", AGED: f"rises with {self.links[name].time}"}
            for label, each in child.later.transitions.items() if child.later else ():
                if isinstance(each, Switch) and each.is_fixed:
                    patterns.append(Pattern("determined", (label,), f"{label} {words[each.steps[0]]}."))
        patterns += [each for stage in self._first_stages if stage.model for each in stage.model.patterns]
        return [each for each in dict.fromkeys(patterns) if all(map(self._shows, each.columns))]

    @property
    def _first_stages(self) -> list[Stage]:
        return [self.top, *(child.first for child in self.children.values())]

    def _shows(self, label: str) -> bool:
        """Whether it is a column of the user's, and not one that was added as a predictor."""
        return any(label in own for own in self.empty.values()) and label not in map(count_name, self.links)


def _with_totals(rows: LinkedRows, totals: Sequence[Total]) -> LinkedRows:
    columns = {name: dict(own) for name, own in rows.columns.items()}
    rows = replace(rows, columns=columns)
    for total in totals:
        columns[total.table][total.column] = total.work_out(rows)
    return rows


def _with_counts(rows: LinkedRows, name: str, counters: Mapping[str, str]) -> Columns:
    return rows.columns[name] | {counters[child]: pl.Series(rows.counts(child)) for child in rows.links.children(name)}


def _with_ancestors(rows: LinkedRows, name: str) -> Columns:
    columns = dict(rows.columns[name])
    for ancestor in rows.links.ancestors(name):
        columns |= gathered(rows.columns[ancestor], rows.above(name, ancestor))
    return columns


def _rules_by_table(
    rows: LinkedRows, options: SynthesisOptions, totals: Sequence[Total]
) -> dict[str, list[DeclaredRule]]:
    """A rule is kept by the lowest table that it names."""
    home = {label: name for name, own in rows.columns.items() for label in own}
    rules: dict[str, list[DeclaredRule]] = {name: [] for name in rows.links}
    for rule in options.read_rules(home):
        named = {label for part in (rule.then, *rule.when) for label in part.columns}
        if worked_out := [each for each in totals if each.column in named]:
            raise InputError(f'The rule "{rule.text}" cannot be kept: {worked_out[0].pattern.text}', "Remove the rule.")
        tables = {home[label] for label in named}
        if (lowest := rows.links.lowest(tables)) is None:
            raise InputError(f'The rule "{rule.text}" names columns of tables of which neither lies below the other.')
        rules[lowest].append(rule)
    return rules
