"""The default method: each column is drawn from a model that rests on many people, and no rare value is copied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from discreet.model.arrays import Flags
from discreet.model.errors import GuaranteeError, InputError
from discreet.model.kernels import in_threads, serial_algebra
from discreet.model.progress import notify
from discreet.model.wording import counted
from discreet.synthesis.capacity import count_parameters
from discreet.synthesis.columns.raw import RawColumn, on_one_clock
from discreet.synthesis.columns.variable import Encoded
from discreet.synthesis.costs import Pooling, TailCost, pooling, tail_cost
from discreet.synthesis.learning.interactions import InteractionFeature
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.synthesis.plan import make_plan
from discreet.synthesis.rules import Rule
from discreet.synthesis.steps import Step
from discreet.synthesis.structure.patterns import Pattern


@dataclass(frozen=True, repr=False)
class ProtectedModel:
    steps: list[Step]
    rules: list[Rule]
    patterns: list[Pattern]
    pooled: list[Pooling]
    tails: list[TailCost]
    schema: pl.Schema
    parameters: dict[str, float]
    """Roughly how many each column takes."""

    @classmethod
    def fit(
        cls, rows: pl.DataFrame, people: People, options: SynthesisOptions, known: Mapping[str, Flags] | None = None
    ) -> Self:
        """`known` marks the rows in which a column was not chosen, such as those that repeat last year's value."""
        masks = known or {}
        people = replace(people, columns=rows.width - len(options.given), smoothing=options.smoothing)
        raw = {
            column.name: column
            for column in in_threads(lambda column: RawColumn.of(column, people), on_one_clock(rows, people))
        }
        with serial_algebra():
            plan, table = make_plan(raw, people, options)
        if plan.conditions:
            masks = _outside(plan.conditions, table, people)
        for rule in () if options.refit else plan.declared:
            if broken := int(np.count_nonzero(~rule.holds(table))):
                notify(
                    f'The rule "{rule.declared}" is broken by {counted(broken, "real row")}, and by no synthetic one.'
                )
        contrasts = {r.column.name: InteractionFeature.of(r.column, table[r.column.name]) for r in plan.recipes}
        # Each step learns from real rows alone, so all can learn at once. The last have most to do, and start first.
        steps = in_threads(
            lambda recipe: Step.fit(recipe, table, contrasts, people, masks.get(recipe.column.name)), plan.recipes[::-1]
        )[::-1]
        columns = {
            recipe.column.name: recipe.column for recipe in plan.recipes if not (recipe.formula or recipe.is_given)
        }
        pooled = [pooling(raw[name], columns[name], people) for name in raw if name in columns]
        tails = in_threads(lambda name: tail_cost(columns[name], table[name]), [n for n in raw if n in columns])
        parameters = {name: count_parameters(column, people.fewest) for name, column in raw.items()}
        return cls(
            steps,
            plan.declared + plan.conditions,
            plan.patterns,
            list(filter(None, pooled)),
            list(filter(None, tails)),
            rows.schema,
            parameters,
        )

    @property
    def order(self) -> list[str]:
        return [step.recipe.column.name for step in self.steps]

    @property
    def size(self) -> int:
        return sum(model.size for step in self.steps for model in (step.presence, step.value) if model)

    def draw(
        self,
        count: int,
        random: np.random.Generator,
        given: pl.DataFrame | None = None,
        known: Mapping[str, tuple[Flags, pl.Series]] | None = None,
    ) -> pl.DataFrame:
        """The drawn columns, in visit order. `given` has `count` rows of the columns that were fitted as given.

        `known` has `count` values for a column, which stand in the marked rows before any later column is drawn.
        """
        known = known or {}
        table: dict[str, Encoded] = {}
        for step in self.steps:
            column = step.recipe.column
            if step.recipe.is_given:
                assert given is not None
                table[column.name] = column.encode(given[column.name])
            else:
                table[column.name] = step.draw(table, count, random)
            if column.name in known:
                is_known, values = known[column.name]
                both: Iterable[tuple[Any, Any]] = zip(column.encode(values), table[column.name], strict=True)
                table[column.name] = Encoded._make(np.where(is_known, *each) for each in both)
        self._check(table)
        columns = (step.recipe.column for step in self.steps if not step.recipe.is_given)
        drawn = []
        for column in columns:
            own = table[column.name].values
            own = np.where(known[column.name][0], np.nan, own) if column.name in known else own
            series = column.encoding.series(column.name, own)
            if zone := getattr(self.schema[column.name], "time_zone", None):
                series = series.dt.convert_time_zone(zone)
            if column.name in known:
                is_known, values = known[column.name]
                series = series.zip_with(pl.Series(~is_known), values.cast(series.dtype))
            drawn.append(series)
        return pl.DataFrame(drawn)

    def _check(self, table: Mapping[str, Encoded]) -> None:
        for rule in self.rules:
            if not rule.holds(table).all():
                raise GuaranteeError(
                    f'The rule "{rule.declared}" cannot hold in every synthetic row: it conflicts with another rule, '
                    "or asks for a value that too few people hold.",
                    "Change the rule or the order.",
                )


def _outside(conditions: list[Rule], table: Mapping[str, Encoded], people: People) -> dict[str, Flags]:
    """The conditions' own columns are learnt from the rows that meet them all. For each, the rows that do not."""
    meets = np.logical_and.reduce([rule.holds(table) for rule in conditions])
    if people.are_few(meets):
        raise InputError(
            f'Fewer than {people.fewest} people meet "{conditions[0].declared}", so its rows would describe them.',
            "Widen the condition.",
        )
    return {name: ~meets for rule in conditions for name in rule.columns}
