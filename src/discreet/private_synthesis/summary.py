"""What a model holds and how noisy it is, in figures and in words. All of it may go to the recipient."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from discreet.model.recodings import POOLED
from discreet.model.wording import counted, exact, listed, percent
from discreet.private_synthesis.columns.cells import Cells
from discreet.private_synthesis.model import PrivateModel
from discreet.report.blocks import Block, Bullets, Grid, Text

MOST_NOISE = 0.05
"""A column is too noisy to use if the noise misplaces more than this share of its rows."""
MOST_TOTAL_ERROR, MOST_RELATIVITY_ERROR = 0.1, 0.15
"""Standard errors beyond which claims or costs are no basis for a price."""
MOST_GAP, MOST_POOLED = 0.1, 0.25
"""Of a column's rows: by how many a quantile may be out, and how many may have lost their label."""
MOST_HIDDEN = 0.05
"""Of a column's total, what may lie in a tail that is only guessed. In simulations the error was up to twice that."""
_MANY_CLAMPED, _NEARLY_ALL = 0.01, 0.999

_OUTSIDE = "A value beyond a column's bounds counts as the nearest, and one outside its declared labels as missing."
BETTER = "Fewer columns, declared values and bounds, more rows or more epsilon would do better."
STANDARD_ERRORS = (
    "Standard errors, intervals and tests computed from these rows are too small and too sure: they leave out the "
    "noise. Drawing more rows does not make an estimate better."
)


@dataclass(frozen=True)
class OutcomeNoise:
    column: str
    given: tuple[str, ...]
    relativities: float
    """The typical standard error that the noise leaves in a log-relativity."""
    total: float | None
    """The same for its total, as a share of it."""


@dataclass(frozen=True)
class ModelSummary:
    noisy_rows: int
    max_rows: int
    max_weight: float | None
    shares: Mapping[str, float]
    """Of the zero-concentrated budget, by what it was spent on."""
    found: tuple[str, ...]
    """The columns whose values or bounds were not declared."""
    pooled: tuple[str, ...]
    """Those of them in which one label stands for all the rare ones."""
    left_out: tuple[str, ...]
    """Those of them of which nothing was common enough to show."""
    clamped: Mapping[str, float]
    """For those of them that have many, the share of rows beyond the bounds that were found."""
    noise: Mapping[str, float]
    """For each column that is no outcome, about what share of its rows the noise puts in the wrong cell."""
    distorted: tuple[str, ...]
    """The columns whose distribution or total may be far from the real one, or of which few labels showed."""
    associations: tuple[tuple[str, ...], ...]
    outcomes: tuple[OutcomeNoise, ...]
    unclaimed: int
    """The noisy count of real rows with a cost and no claim, where there clearly are some."""
    unpaid: tuple[str, ...]
    """The cost, if none above zero showed through the noise."""

    @classmethod
    def of(cls, model: PrivateModel, asked: Sequence[str]) -> Self:
        fitted, names = model.fitted, [each.name for each in model.columns]
        widest = [each for each in fitted.tables if not any(set(each) < set(other) for other in fitted.tables)]
        factors, outcomes = tuple(each.name for each in model.factors), []
        if model.target:
            outcomes.append(OutcomeNoise(model.target.cells.name, tuple(names), model.target.chances.error, None))
        if model.claims and model.outcomes.claims:
            outcomes.append(OutcomeNoise(model.outcomes.claims, factors, model.claims.error, model.claims_error))
        if model.cost and model.cost.has_severity:
            outcomes.append(OutcomeNoise(model.cost.costs.name, factors, model.cost.error, model.cost.total_error))
        ranged = (*model.factors, *([model.cost.costs] if model.cost else []))
        on_bounds = {each.name: each.share_on_bounds() for each in ranged if each.name in model.found}
        # Half the sum of the absolute errors, each of which is 0.8 of a standard deviation.
        errors = (
            0.4 * deviation * np.count_nonzero(margin)
            for deviation, margin in zip(fitted.deviations, fitted.margins, strict=True)
        )
        return cls(
            noisy_rows=model.rows,
            max_rows=model.max_rows,
            max_weight=model.max_weight,
            shares=model.shares,
            found=model.found,
            pooled=tuple(each.name for each in model.factors if each.bins.has_other and each.counts[-2]),
            left_out=tuple(name for name in asked if name not in model.names),
            clamped={name: share for name, share in on_bounds.items() if share > _MANY_CLAMPED},
            noise={name: min(1.0, float(error / fitted.total)) for name, error in zip(names, errors, strict=True)},
            distorted=tuple(each.name for each in model.columns if _is_distorted(each, model)),
            associations=tuple(tuple(names[place] for place in each) for each in widest),
            outcomes=tuple(outcomes),
            unclaimed=round(model.cost.unclaimed) if model.cost else 0,
            unpaid=(model.cost.costs.name,) if model.cost and not model.cost.has_severity else (),
        )

    @property
    def unusable(self) -> list[str]:
        noisy = (name for name, error in self.noise.items() if error + self.clamped.get(name, 0) > MOST_NOISE)
        return list(dict.fromkeys([*self.left_out, *noisy, *self.distorted, *self.unpriced]))

    @property
    def unpriced(self) -> list[str]:
        noisy = (
            each.column
            for each in self.outcomes
            if (each.total or 0) > MOST_TOTAL_ERROR or each.relativities > MOST_RELATIVITY_ERROR
        )
        return [*noisy, *self.unpaid]

    @property
    def unusable_share(self) -> float:
        return len(self.unusable) / sum(map(len, (self.left_out, self.noise, self.outcomes, self.unpaid)))

    def cautions(self) -> list[str]:
        said = []
        if noisy := [name for name in self.unusable if name not in (*self.left_out, *self.unpaid)]:
            said.append(f"The table is too small for this epsilon: the noise is too large to use {listed(noisy)}.")
        if self.left_out:
            said.append(f"Left out, because no value was declared or common enough to show: {listed(self.left_out)}.")
        said += [
            f"About {percent(share, 2)} of the values of {name} lie beyond its bounds, and are drawn on them."
            for name, share in self.clamped.items()
        ]
        said += [
            f"No {name} above zero showed, so it follows no rating factor. A cost of claims must be positive."
            for name in self.unpaid
        ]
        if self.unclaimed:
            said.append(f"About {self.unclaimed:,} real rows, noised, have a cost and no claim. That cost is left out.")
        if self.pooled:
            said.append(f"Labels too rare to show through the noise may appear as {POOLED} in {listed(self.pooled)}.")
        return said

    def method(self) -> str:
        spent = listed(f"{percent(share, 2)} on {stage}" for stage, share in self.shares.items())
        found = f" The domain of {listed(self.found)} was found with noise." if self.found else ""
        return (
            "Counts and sums of the real rows got discrete Gaussian noise from OpenDP, and the rows were drawn from "
            f"those alone. Of the budget, in zero-concentrated privacy, it spent {spent}.{found}"
        )

    def limits(self, person: str | None, weight: str | None) -> str:
        said = "Each row is taken to be a different person."
        if person:
            said = f"Each {person} is one person, and counts for at most {counted(self.max_rows, 'row')}."
            said += f" Rows with no {person} are left out."
        if weight:
            said += (
                f" Each row counts for its {weight}, up to {exact(self.max_weight or 0)}, so these rows need no weight."
            )
        return f"{said} {_OUTSIDE}"

    def measured(self) -> list[str]:
        """Which associations the rows hold."""
        tables = [" by ".join(each) for each in self.associations]
        return [
            f"These associations were measured: {'; '.join(tables)}."
            if tables
            else "No table of several columns was measured.",
            *(
                f"{each.column} follows the main effects of {listed(each.given)}, and no interaction of them. "
                f"The noise adds a standard error of about {each.relativities:.2g} to a log-relativity"
                + (f", and of {percent(each.total, 2)} to its total." if each.total else ".")
                for each in self.outcomes
                if each.given
            ),
            "Any other association is only what those imply. Its absence here says nothing of the real table.",
        ]

    def blocks(self) -> list[Block]:
        noise = [(name, percent(error, 2)) for name, error in self.noise.items()]
        outcomes = [
            (each.column, f"{each.relativities:.2g}", percent(each.total, 2) if each.total else "")
            for each in self.outcomes
        ]
        blocks: list[Block] = [Grid(("Column", "Rows that the noise misplaces"), noise)] if noise else []
        if outcomes:
            header = ("Outcome", "In a log-relativity", "In the total")
            blocks.append(Grid(header, outcomes, "Standard errors that the noise adds"))
        if self.associations:
            return [*blocks, Bullets([" by ".join(each) for each in self.associations], "Associations measured")]
        return [*blocks, Text("No table of several columns stood out from the noise.")]


def _is_distorted(cells: Cells, model: PrivateModel) -> bool:
    shares = cells.counts / cells.counts.sum()
    if cells.bins.kind == "text":
        return bool(cells.bins.has_other and shares[-2] > MOST_POOLED)
    # Where the noise hides the few other values, as of claims, a column is drawn as nothing but its usual one.
    is_constant = cells.name in model.found and shares.max() > _NEARLY_ALL
    is_cut = cells.bins.kind == "number" and cells.share_in_hidden_tail() > MOST_HIDDEN
    return bool(is_constant or is_cut or model.gaps.get(cells.name, 0) > MOST_GAP)
