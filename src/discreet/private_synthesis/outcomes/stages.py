"""Add the outcomes to a model of the other columns: a target, then claims, and then their cost."""

from dataclasses import dataclass, replace

import numpy as np

from discreet.model.arrays import Floats
from discreet.model.progress import announce
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.columns.bins import Bins
from discreet.private_synthesis.columns.cells import cells_of, spread
from discreet.private_synthesis.columns.histograms import measure_bins
from discreet.private_synthesis.curator import CLEAR, Curator, Noisy
from discreet.private_synthesis.model import PrivateModel, TargetModel
from discreet.private_synthesis.options import PublicDomain, most_claims
from discreet.private_synthesis.outcomes.factors import RatingTerms, RealOutcome, TrialRows, places_of
from discreet.private_synthesis.outcomes.frequency import CellChances, count_model, fit_chances
from discreet.private_synthesis.outcomes.severity import fit_costs
from discreet.private_synthesis.real_rows import RealRows

_HISTOGRAM = 0.09
"""Of a stage's budget."""
_TRIAL_ROWS, _TRIAL_CLAIMANTS = 30_000, 15_000


@dataclass(frozen=True, repr=False)
class OutcomeStages:
    """Each takes the `codes` of the real rows."""

    real: RealRows
    curator: Curator
    random: np.random.Generator

    def with_target(self, model: PrivateModel, codes: Codes, bins: Bins) -> tuple[PrivateModel, Codes]:
        announce(f"Measuring what bears on {bins.name}")
        real, curator, share = self.real, self.curator, model.shares["target"]
        reserve = curator.left - share
        bins, held, by_bin = measure_bins(bins, real, curator, share * _HISTOGRAM)
        cells = cells_of(bins, by_bin, "found" if bins.name in model.found else "declared")
        held = cells.of_bin[held]
        histogram = curator.measure("target cells", real.histogram(held, cells.size), share * _HISTOGRAM)
        counts = histogram.values.clip(histogram.deviation / 10)
        counts[[cell for cell in cells.doubtful if counts[cell] < CLEAR * histogram.deviation]] = 1e-12
        is_ranked = ~np.isin(np.arange(cells.size), [*cells.doubtful, *cells.apart])
        ranks = np.cumsum(counts * is_ranked) - counts * is_ranked / 2
        ranks = np.where(is_ranked, ranks, np.average(ranks[is_ranked], weights=counts[is_ranked]))
        trial = self._trial(model, histogram)
        scores = (ranks - ranks.min()) / max(np.ptp(ranks), 1e-9)
        first = CellChances(False, scores, np.zeros(len(trial.terms.matrix)), np.append(0, np.log(counts)))
        places, total = places_of(codes, [each.size for each in model.factors]), _total(model, histogram.values)
        outcome = RealOutcome(real, places, held)
        chances = fit_chances(first, histogram, trial, total, outcome, curator, curator.left - reserve)
        return replace(model, target=TargetModel(cells, chances)), np.vstack([codes, held.astype(np.int16)])

    def with_prices(
        self, model: PrivateModel, codes: Codes, counted: PublicDomain | None, cost: Bins | None
    ) -> PrivateModel:
        announce("Measuring what bears on claims")
        real, curator, share = self.real, self.curator, model.shares["claims"]
        most = most_claims(counted) if counted else 1
        if model.outcomes.claims:
            claims = np.ceil(np.nan_to_num(real.numbers(model.outcomes.claims)).clip(0, most)).astype(np.int64)
        else:
            claims = (np.nan_to_num(real.numbers(str(model.outcomes.cost))) != 0).astype(np.int64)
        histogram = curator.measure("claims", real.histogram(claims, most + 1), share * _HISTOGRAM)
        trial, places = self._trial(model, histogram), places_of(codes, [each.size for each in model.factors])
        total = _total(model, histogram.values[:3])
        first, histogram = count_model(histogram, _exposures(model, trial), total)
        outcome = RealOutcome(real, places, claims)
        chances = fit_chances(first, histogram, trial, total, outcome, curator, share * (1 - _HISTOGRAM))
        joint = chances.table()[chances.pattern(trial.places), 1:]
        claimants = max(total * joint.sum(axis=1).mean(), 1e-3)
        sizes, rows = np.arange(1, joint.shape[1] + 1), total * joint.mean(axis=0)
        # A count that the noise hides is given by the model, and its error is about as large as itself.
        error = np.sqrt(
            sizes**2 @ np.minimum(rows, histogram.deviation) ** 2
            + histogram.variance * (claimants < histogram.deviation)
        )
        model = replace(model, claims=chances, claims_error=float(error / max(sizes @ rows, 1e-3)))
        if cost is None:
            return model
        taken, counts = np.divmod(spread(joint.ravel(), _TRIAL_CLAIMANTS, self.random), joint.shape[1])
        trial = TrialRows(trial.terms, np.ascontiguousarray(trial.places[:, taken]))
        outcome = outcome._replace(cells=claims.clip(max=joint.shape[1]))
        return replace(model, cost=fit_costs(cost, trial, counts + 1, claimants, outcome, curator))

    def _trial(self, model: PrivateModel, histogram: Noisy) -> TrialRows:
        clear = histogram.values[histogram.values > CLEAR * histogram.deviation]
        signal = (clear.sum() - clear.max(initial=0)) / (histogram.deviation * _HISTOGRAM**0.5)
        codes, sizes = model.draw_factors(_TRIAL_ROWS, self.random), [each.size for each in model.factors]
        margins = [
            np.bincount(line, minlength=size).astype(np.float64) for line, size in zip(codes, sizes, strict=True)
        ]
        return TrialRows(RatingTerms.of(model.factors, margins, signal), places_of(codes, sizes))


def _total(model: PrivateModel, histogram: Floats) -> float:
    return model.fitted.total if model.columns else max(1.0, float(histogram.sum()))


def _exposures(model: PrivateModel, trial: TrialRows) -> Floats:
    """What each line of the terms adds to the predictor: the logarithm of its share of the mean exposure."""
    offsets = np.zeros(len(trial.terms.matrix))
    for place, column in enumerate(model.columns, 1):
        if column.name == model.outcomes.exposure:
            start, means = trial.terms.starts[place], column.means().clip(0)
            usual = max(float(means[trial.places[place] - start].mean()), 1e-12)
            offsets[start : start + column.size] = np.log((means / usual).clip(1e-6))
    return offsets
