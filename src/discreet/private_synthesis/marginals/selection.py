"""Choose, one after another, the tables that the rows drawn so far get most wrong, and measure them.

The score is that of AIM (McKenna and others, 2022). Each choice gets a cheap first look. The search ends when several
in a row show nothing, and what is left of the budget goes on those that showed something.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from discreet.model.arrays import Floats, Integers
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.curator import Curator
from discreet.private_synthesis.marginals.drawing import draw_cells
from discreet.private_synthesis.marginals.estimates import Clique, FittedMarginals, NoisyMarginal, estimate
from discreet.private_synthesis.real_rows import RealRows, count_cells

_CHOOSING, _FIRST_LOOKS = 0.15, 0.55
"""Of this stage's budget, if every round is used."""
_ROUNDS_A_COLUMN, _MOST_ROUNDS, _PATIENCE = 2.5, 90, 4
_MOST_CELLS = {2: 30_000, 3: 4_000}
_FEW_COLUMNS = 20
"""Trial rows are drawn again after each table, or after several if there are more columns than this."""
_MOST_TRIPLES = 300
_TRIAL_ROWS = (10_000, 30_000)


@dataclass(frozen=True, repr=False)
class MarginalSearch:
    columns: Sequence[Cells]
    codes: Codes
    """Of the real rows."""
    real: RealRows
    curator: Curator
    random: np.random.Generator

    @property
    def sizes(self) -> Integers:
        return np.array([column.size for column in self.columns], np.int64)

    def measure(self, clique: Clique, share: float) -> NoisyMarginal:
        noisy = self.curator.measure(f"table {clique}", self.real.marginal(self.codes, self.sizes, clique), share)
        return NoisyMarginal(clique, noisy.values.reshape(self.sizes[list(clique)]), noisy.variance)

    def run(self, singles: list[NoisyMarginal], required: Sequence[Clique], share: float) -> list[NoisyMarginal]:
        """`singles` has a first count of every column. The `required` tables are measured whatever they show."""
        measured, reserve = list(singles), self.curator.left - share
        rounds = min(round(_ROUNDS_A_COLUMN * len(self.columns)), _MOST_ROUNDS)
        measured += [self.measure(clique, share * _FIRST_LOOKS / rounds) for clique in required]
        fitted = estimate(self.columns, measured)
        # What a table would have in the end, if half of the rounds found one.
        variance = self.curator.deviation(self.real.total(), 1.5 * share / rounds) ** 2
        trial, misses, unfitted = self._trial(fitted, measured, variance), 0, 0
        for _ in range(rounds):
            if not trial or misses == _PATIENCE:
                break
            scores = self.real.distances(self.codes, self.sizes, trial)
            clique = list(trial)[self.curator.choose(f"one of {len(trial)}", scores, share * _CHOOSING / rounds)]
            seen = self.measure(clique, share * _FIRST_LOOKS / rounds)
            is_kept = _differs(seen, trial.pop(clique)[0], fitted.total / _trial_rows(fitted))
            measured.append(replace(seen, is_kept=is_kept))
            misses = 0 if is_kept else misses + 1
            unfitted += is_kept
            if unfitted >= max(1, (len(self.columns) / _FEW_COLUMNS) ** 2) or (unfitted and not trial):
                unfitted = 0
                fitted = estimate(self.columns, measured, fitted.tables)
                trial = self._trial(fitted, measured, variance)
        return measured + self._again(measured, self.curator.left - reserve)

    def _trial(
        self, fitted: FittedMarginals, measured: list[NoisyMarginal], variance: float
    ) -> dict[Clique, tuple[Floats, float]]:
        """For each table on offer: its counts in trial rows, and the error that measuring could not mend."""
        sizes, count, seen = self.sizes, _trial_rows(fitted), {each.columns for each in measured} | set(fitted.tables)
        pairs = [clique for clique in fitted.tables if len(clique) == 2]
        triples = {tuple(sorted({*one, *other})) for one, other in combinations(pairs, 2) if set(one) & set(other)}

        def allowed(cliques: Sequence[Clique]) -> list[Clique]:
            cells = {
                each: math.prod(self.columns[place].size for place in each) for each in cliques if each not in seen
            }
            return sorted(
                (each for each in cells if cells[each] <= _MOST_CELLS[len(each)]), key=lambda c: (cells[c], c)
            )

        candidates = (
            allowed(list(combinations(np.flatnonzero(sizes > 1).tolist(), 2))) + allowed(list(triples))[:_MOST_TRIPLES]
        )
        if not candidates:
            return {}
        rows, ones, scale = (
            draw_cells(fitted, count, self.random, evenly=False),
            np.ones(count, np.int64),
            fitted.total / count,
        )
        tables = {
            each: count_cells(rows, sizes, np.array(each), ones).astype(np.float64) * scale for each in candidates
        }
        return {
            each: (counts, float(np.sqrt(2 / np.pi * (counts * (1 + scale) + variance / 3)).sum()))
            for each, counts in tables.items()
        }

    def _again(self, measured: list[NoisyMarginal], share: float) -> list[NoisyMarginal]:
        """A share in proportion to the cells to the power 2/3 gives the least total error."""
        kept = list(dict.fromkeys(each.columns for each in measured if each.is_kept))
        cells = np.array([np.prod(self.sizes[list(clique)]) for clique in kept], np.float64)
        # A column's own counts bear on every table that it is in, measured or not.
        worth = np.array([2.5 if len(clique) == 1 else 1.0 for clique in kept])
        weights = worth * cells ** (2 / 3)
        return [
            self.measure(clique, share * weight / weights.sum()) for clique, weight in zip(kept, weights, strict=True)
        ]


def _trial_rows(fitted: FittedMarginals) -> int:
    return int(np.clip(fitted.total, *_TRIAL_ROWS))


def _differs(seen: NoisyMarginal, trial: Floats, scale: float) -> bool:
    """Whether the noisy table departs from the trial rows beyond noise and chance: overall, or in one pattern."""
    gaps = (seen.counts.ravel() - trial) / np.sqrt(seen.variance + trial * (1 + scale))
    rows, columns = (matrix := gaps.reshape(len(seen.counts), -1)).shape
    is_patterned = np.linalg.norm(matrix, 2) > np.sqrt(rows) + np.sqrt(columns) + 0.7
    return bool(is_patterned or (gaps**2).sum() - gaps.size > 2 * np.sqrt(2 * gaps.size))
