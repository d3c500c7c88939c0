"""The mechanism, from first question to last: the domain, each column, the tables, and then the outcomes."""

import datetime
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import polars as pl

from discreet.dp.noise import rho_within
from discreet.dp.plan import PrivacyCost
from discreet.model.kernels import serial_algebra
from discreet.model.progress import announce
from discreet.model.recodings import POOLED
from discreet.model.tallies import ContributionBound
from discreet.private_synthesis.arrays import Codes
from discreet.private_synthesis.columns.bins import Bins, listed_numbers, ranged_bins
from discreet.private_synthesis.columns.cells import Cells, cells_of
from discreet.private_synthesis.columns.domains import DomainFinder, find_caps
from discreet.private_synthesis.columns.histograms import measure_bins
from discreet.private_synthesis.columns.repeats import find_repeats
from discreet.private_synthesis.curator import Curator
from discreet.private_synthesis.marginals.estimates import NoisyMarginal
from discreet.private_synthesis.marginals.selection import MarginalSearch
from discreet.private_synthesis.model import PrivateModel
from discreet.private_synthesis.options import LARGEST, OutcomeColumns, PublicDomain
from discreet.private_synthesis.outcomes.stages import OutcomeStages
from discreet.private_synthesis.real_rows import RealRows
from discreet.tables.table import Table

_ROW_COUNT, _PRECISION, _MOST_PRECISION = 0.002, 0.001, 0.01
_COST_HEADROOM = 8
_DOMAIN = (0.04, 0.25)
"""The least and the most that go on undeclared domains: the most where no column is declared."""
_TABLES = "columns and tables"
_WEIGHTS = {_TABLES: 0.4, "target": 0.3, "claims": 0.28, "cost": 0.32}
"""How the stages that there are share the rest."""
_LABEL_DELTA, _REPEATS_DELTA = Fraction(3, 10), Fraction(1, 10)
"""Of delta. A threshold falls far more slowly with its share than the rest of the budget does."""
_BINS, _CELLS = 0.12, 0.02
"""Of the first of those stages, for the first counts of each column."""
_GAPS, _GAP_DEVIATION, _GAP_ROWS = 0.04, 0.01, 5_000
"""The most that checking the drawn numbers takes of that stage, the precision that it needs, and the rows drawn."""


@dataclass(frozen=True)
class SynthesisMechanism:
    """All of it is public."""

    cost: PrivacyCost
    domains: dict[str, PublicDomain]
    outcomes: OutcomeColumns
    declared: ContributionBound
    """A cap that is None is to be found."""

    @property
    def undeclared(self) -> list[str]:
        return [
            name for name, domain in self.domains.items() if not domain.is_complete and name != self.outcomes.claims
        ]

    @property
    def label_delta(self) -> Fraction:
        """The part of delta that covers the chance that a label or a number shows because of one person."""
        has_ranges = any(not (each.labels or each.numbers) for each in self.domains.values())
        return self.cost.delta * (_LABEL_DELTA * bool(self.undeclared) + _REPEATS_DELTA * has_ranges)

    @property
    def rho(self) -> Fraction:
        return rho_within(self.cost.epsilon, self.cost.delta - self.label_delta)

    def learn(self, table: Table, curator: Curator, seed: int) -> PrivateModel:
        """`seed` is for the steps that see noisy figures only."""
        with serial_algebra():
            seed = curator.remember("seed", seed)
            random, outcomes = np.random.default_rng(seed), self.outcomes
            real = RealRows(table, list(self.domains), find_caps(table, self.declared, curator))
            unweighted = RealRows(table, list(self.domains)[:1], replace(real.bound, weight=None, max_weight=1.0))
            rows = curator.measure("rows", (unweighted if real.bound.weight else real).total(), _ROW_COUNT)
            bins = self._bins(real, curator, max(rows.values[0] / rows.deviation, 1))
            cost, target = bins.pop(outcomes.cost or "", None), bins.get(outcomes.target or "")
            # Several labels have no order to model, so such a target is counted beside every other column.
            if target and target.kind == "text" and len(target.labels) - target.has_other > 2:
                target = None
            plain = [each for each in bins.values() if each is not target]
            stages = {_TABLES: plain, "target": target, "claims": outcomes.claims or cost, "cost": cost}
            weights = {stage: weight for stage, weight in _WEIGHTS.items() if stages[stage]}
            parts = {stage: weight / sum(weights.values()) for stage, weight in weights.items()}
            model = PrivateModel(
                rows=max(1, round(rows.values[0])),
                seed=seed,
                drawn_on=str(datetime.date.today()),
                max_rows=real.bound.max_rows or 1,
                max_weight=real.bound.max_weight if real.bound.weight else None,
                shares={"the domain": 1 - curator.left} | {stage: curator.left * part for stage, part in parts.items()},
                found=tuple(self.undeclared),
                outcomes=outcomes,
                columns=(),
                measured=(),
            )
            codes = np.zeros((0, real.length), np.int16)
            if plain:
                model, codes = self._with_tables(model, plain, real, curator, random)
            later = OutcomeStages(real, curator, random)
            if target:
                model, codes = later.with_target(model, codes, target)
            if stages["claims"]:
                model = later.with_prices(model, codes, self.domains.get(outcomes.claims or ""), cost)
            return model

    def _with_tables(
        self, model: PrivateModel, bins: list[Bins], real: RealRows, curator: Curator, random: np.random.Generator
    ) -> tuple[PrivateModel, Codes]:
        announce("Measuring the columns and their tables")
        share, whole = model.shares[_TABLES], curator.left
        columns, codes, singles = _count_bins(bins, model.found, real, curator, _BINS * share)
        before = curator.left
        repeats = find_repeats(columns, codes, real, curator, self.cost.delta * _REPEATS_DELTA)
        # Repeated numbers are part of the domain, and all the stages pay for them alike.
        shares = {stage: part * (1 - (before - curator.left) / whole) for stage, part in model.shares.items()}
        shares["the domain"] = model.shares["the domain"] + before - curator.left
        reserve = sum(part for stage, part in shares.items() if stage not in ("the domain", _TABLES))
        search = MarginalSearch(columns, codes, real, curator, random)
        uncounted = sorted(set(range(len(bins))) - {each.columns[0] for each in singles})
        singles += [search.measure((place,), _CELLS * share / len(uncounted)) for place in uncounted]
        own = [place for place, each in enumerate(bins) if each.name == self.outcomes.target]
        required = [tuple(sorted((place, other))) for place in own for other in range(len(bins)) if other != place]
        numeric, total = [each.bins for each in columns if each.bins.kind != "text"], columns[0].counts.sum()
        needed = (curator.deviation(real.total(), 1) / max(_GAP_DEVIATION * total, 1)) ** 2
        for_a_gap = min(needed, _GAPS * share / max(len(numeric), 1))
        measured = tuple(search.run(singles, required, curator.left - reserve - for_a_gap * len(numeric)))
        model = replace(model, shares=shares, columns=tuple(columns), measured=measured, repeats=tuple(repeats))
        rows = model.rows if real.bound.weight else max(1, round(model.fitted.total))
        return replace(model, rows=rows, gaps=self._gaps(model, numeric, real, curator, for_a_gap)), codes

    def _gaps(
        self, model: PrivateModel, numeric: list[Bins], real: RealRows, curator: Curator, share: float
    ) -> dict[str, float]:
        """The noise in a column's cells is known, but not what its domain missed, nor its shape within a cell.

        Each gap is one standard deviation above what was measured.
        """
        drawn, gaps = pl.concat(model.chunks(_GAP_ROWS, [model.seed, 0, 0], ())), {}
        for bins in numeric:
            step = self.domains[bins.name].precision or bins.step / 1000  # one that was found may be too coarse
            query = real.largest_gap(bins.numbers_of(real), drawn[bins.name].cast(pl.Float64).to_numpy(), step)
            noisy = curator.measure(f"gap of {bins.name}", query, share)
            gaps[bins.name] = float(np.clip((noisy.values[0] + noisy.deviation) / model.fitted.total, 0, 1))
        return gaps

    def _bins(self, real: RealRows, curator: Curator, signal: float) -> dict[str, Bins]:
        """Without the claim count, and any column of which nothing was found. `signal` is rows over noise."""
        undeclared, found = self.undeclared, {}
        finder = DomainFinder(real, curator, self.cost.delta * _LABEL_DELTA / max(len(undeclared), 1))
        share = max(_DOMAIN[0], _DOMAIN[1] * len(undeclared) / len(self.domains)) / max(len(undeclared), 1)
        for name, declared in self.domains.items():
            domain: PublicDomain | None = declared
            if name in undeclared:
                domain = finder.find(name, declared, share, is_number=name in self.outcomes.priced)
            elif declared.bounds and name != self.outcomes.claims:
                domain = finder.with_precision(name, declared, min(_PRECISION, _MOST_PRECISION * 3 / len(self.domains)))
            if domain is None or name == self.outcomes.claims:
                continue
            if domain.labels:
                found[name] = Bins(
                    name, "text", domain.labels, has_other=name in undeclared and POOLED in domain.labels
                )
            elif domain.numbers:
                found[name] = listed_numbers(name, domain.numbers, is_date=domain.is_date)
            else:
                # Even ranges would put many empty ones in the tail of a cost, where noise weighs the most.
                count = 0 if name == self.outcomes.cost else int(np.clip(3 * signal**0.5, 8, 200))
                if name == self.outcomes.cost and name in undeclared and domain.bounds:
                    # Its own histogram has more of the budget, and sees further into the tail, than the search did.
                    domain = domain._replace(bounds=(domain.bounds[0], min(_COST_HEADROOM * domain.bounds[1], LARGEST)))
                found[name] = ranged_bins(name, domain, count)
        return found


def _count_bins(
    bins: list[Bins], found: Collection[str], real: RealRows, curator: Curator, share: float
) -> tuple[list[Cells], Codes, list[NoisyMarginal]]:
    """Each column's cells and the real rows' places in them; and their counts, where few bins were merged."""
    weights = np.array([each.size for each in bins]).clip(max=500) ** 0.5
    # Without bands a user may group the values anywhere, so their bins matter as much as their cells.
    boosts = np.array([3.0 if each.step and not each.bands else 1.0 for each in bins])
    weights = weights * boosts / max(weights.sum(), (weights * boosts).sum() / 2.2)
    codes, columns, singles = np.zeros((len(bins), real.length), np.int16), [], []
    for place, first in enumerate(bins):
        each, held, noisy = measure_bins(first, real, curator, share * weights[place])
        columns.append(cells := cells_of(each, noisy, "found" if each.name in found else "declared"))
        codes[place] = cells.of_bin[held]
        if np.bincount(cells.of_bin).max() <= 3:
            singles.append(NoisyMarginal((place,), cells.sums(noisy.values), noisy.variance * each.size / cells.size))
    return columns, codes, singles
