"""All that is learnt from the real rows, which is noisy, and the synthetic rows that follow from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from discreet.model.arrays import Integers
from discreet.model.conditions import DeclaredRule
from discreet.model.kernels import in_threads
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.columns.repeats import Repeats
from discreet.private_synthesis.marginals.drawing import draw_balanced, draw_cells, draw_ranks
from discreet.private_synthesis.marginals.estimates import FittedMarginals, NoisyMarginal, estimate
from discreet.private_synthesis.options import OutcomeColumns
from discreet.private_synthesis.outcomes.factors import places_of
from discreet.private_synthesis.outcomes.frequency import CellChances
from discreet.private_synthesis.outcomes.severity import CostModel
from discreet.private_synthesis.rules import keep_rules

_CHUNK_ROWS, _CHUNK_CHANCES, _CHUNKS_AT_ONCE = 125_000, 20_000_000, 4


@dataclass(frozen=True, repr=False, eq=False)
class TargetModel:
    cells: Cells
    chances: CellChances


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PrivateModel:
    """This is what the register stores. Drawing from it again, in any number, reveals nothing more."""

    rows: int
    """The noisy count."""
    seed: int
    drawn_on: str
    max_rows: int
    max_weight: float | None
    shares: dict[str, float]
    """Of the budget, by what it was spent on."""
    found: tuple[str, ...]
    """The columns whose domain was not declared."""
    outcomes: OutcomeColumns
    columns: tuple[Cells, ...]
    measured: tuple[NoisyMarginal, ...]
    repeats: tuple[Repeats, ...] = ()
    gaps: dict[str, float] = field(default_factory=dict)
    """For each column of numbers, how far its drawn distribution may be from the real one, as a share of the rows."""
    target: TargetModel | None = None
    claims: CellChances | None = None
    """Where only a cost is named, of having any."""
    claims_error: float = 0.0
    """The standard error of the total of claims, as a share of it."""
    cost: CostModel | None = None

    def to_text(self) -> str:
        return _adapter().dump_json(self).decode()

    @classmethod
    def from_text(cls, text: str) -> "PrivateModel":
        return _adapter().validate_json(text)

    @cached_property
    def fitted(self) -> FittedMarginals:
        return estimate(self.columns, self.measured)

    @property
    def factors(self) -> list[Cells]:
        return [*self.columns, *([self.target.cells] if self.target else [])]

    @property
    def names(self) -> list[str]:
        counted = [self.outcomes.claims] if self.outcomes.claims else []
        return [*(each.name for each in self.factors), *counted, *([self.cost.costs.name] if self.cost else [])]

    def chunks(self, rows: int, seed: Sequence[int], rules: Sequence[DeclaredRule]) -> Iterator[pl.DataFrame]:
        """Parts of equal size, each with a random stream of its own."""
        most = min(_CHUNK_ROWS, _CHUNK_CHANCES // max((each.size for each in self.factors), default=1))
        parts = math.ceil(rows / most)

        def draw(part: int) -> pl.DataFrame:
            random = np.random.default_rng([*seed, part])
            drawn = self._draw((rows + part) // parts, random)
            return keep_rules(drawn, rules, random) if rules else drawn

        for first in range(0, parts, _CHUNKS_AT_ONCE):
            yield from in_threads(draw, range(first, min(first + _CHUNKS_AT_ONCE, parts)))

    def draw_factors(self, count: int, random: np.random.Generator) -> Codes:
        codes = draw_cells(self.fitted, count, random)
        if self.target is None:
            return codes
        return np.vstack([codes, self.draw_outcome(self.target.chances, codes, random).astype(np.int16)])

    def draw_outcome(self, model: CellChances, codes: Codes, random: np.random.Generator) -> Integers:
        sizes = [each.size for each in self.factors[: len(codes)]]
        pattern, beside = model.pattern(places_of(codes, sizes)), [(place,) for place in range(len(codes))]
        return draw_balanced(model.table(), pattern, codes, np.array(sizes, np.int64), beside, random)

    def _draw(self, count: int, random: np.random.Generator) -> pl.DataFrame:
        codes = self.draw_factors(count, random)
        claims = self.draw_outcome(self.claims, codes, random) if self.claims else np.zeros(count, np.int64)
        beside = np.vstack([codes, claims.astype(np.int16)])
        drawn = [self._draw_values(place, beside, random) for place in range(len(codes))]
        drawn += [pl.Series(self.outcomes.claims, claims)] if self.outcomes.claims else []
        if self.cost:
            costs, places = np.zeros(count), places_of(codes[:, claims > 0], [each.size for each in self.factors])
            if claims.any():
                costs[claims > 0] = self.cost.draw(places, claims[claims > 0], random)
            drawn.append(self.cost.costs.bins.typed(costs))
        # The balance of the draws lies in their order.
        return pl.DataFrame(drawn)[random.permutation(count)]

    def _draw_values(self, place: int, codes: Codes, random: np.random.Generator) -> pl.Series:
        """One column's values, within its cells."""
        cells, count = self.factors[place], len(codes[place])
        if cells.bins.kind == "text":
            return cells.bins.labelled(cells.draw(codes[place], random.random(count), random))
        ranks = draw_ranks(codes, place, random) if cells.bins.step else random.random(count)
        repeats = next((each for each in self.repeats if each.column == place), None)
        others = repeats.others(cells) if repeats else cells
        values = others.numbers(others.draw(codes[place], ranks, random), random.random(count))
        if repeats:
            repeated = repeats.draw(cells, codes, ranks, self.fitted.total / count, random)
            values = np.where(np.isnan(repeated), values, repeated)
        return cells.bins.typed(values)


@cache
def _adapter() -> TypeAdapter[PrivateModel]:
    return TypeAdapter(PrivateModel)
