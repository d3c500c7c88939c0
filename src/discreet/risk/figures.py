"""From a table of classes to the figures of risk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from discreet.model.recodings import SUPPRESSED
from discreet.risk.individual import individual_risk
from discreet.risk.options import Match
from discreet.risk.wildcard import wildcard_totals
from discreet.tables.classes import Classes

_SMALLEST_SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 1000)


class Frequencies(NamedTuple):
    """For each class, the people whom its rows hide among: in the file, and, given weights, in the population."""

    rows: NDArray[np.int64]
    sizes: NDArray[np.int64]
    population: NDArray[np.float64] | None = None

    @property
    def risk(self) -> NDArray[np.float64]:
        return individual_risk(self.sizes, self.population)

    @property
    def uniques(self) -> int:
        return int(np.count_nonzero(self.sizes == 1))

    def rows_below(self, size: int) -> int:
        return int((self.rows * (self.sizes < size)).sum())


@dataclass(frozen=True)
class ReidentificationRisk:
    """What a recipient would get by matching every row on the keys."""

    expected_reidentifications: float
    global_risk: float
    max_risk: float

    @classmethod
    def of(cls, frequencies: Frequencies) -> Self:
        risk = frequencies.risk
        expected = float(f"{(risk * frequencies.rows).sum():.13g}")  # so that 765 classes give 765, not 764.99...
        return cls(expected, expected / int(frequencies.rows.sum()), float(risk.max()))


@dataclass(frozen=True)
class SizeRange:
    smallest: int
    largest: int | None
    classes: int
    rows: int

    @property
    def label(self) -> str:
        if self.largest is None:
            return f"{self.smallest:,} or more"
        return f"{self.smallest:,}" if self.largest == self.smallest else f"{self.smallest:,} to {self.largest:,}"


@dataclass(frozen=True, repr=False)
class RiskFigures:
    rows: int
    classes: int
    uniques: int
    """Classes of one person."""
    unique_rows: int
    """The rows of those classes: more than `uniques` only where a person has several."""
    smallest_class: int
    k: int
    rows_below_k: int
    classes_below_k: int
    rows_at_most_k: int
    expected_reidentifications: float
    global_risk: float
    max_risk: float
    class_sizes: Sequence[SizeRange]


def blank_cells(classes: Classes) -> NDArray[np.bool_]:
    """Where a class's key is missing or suppressed."""
    blanks = (np.array([label in (None, SUPPRESSED) for label in labels]) for labels in classes.levels)
    return np.column_stack([blank[codes] for blank, codes in zip(blanks, classes.codes.T, strict=True)])


def class_frequencies(
    classes: Classes, *, weight: str | None = None, match: Match = "exact", shares: NDArray[np.float64] | None = None
) -> Frequencies:
    """`weight` names one of the classes' totals.

    Adding classes up would count twice a person who is in two. `shares` splits each person among their classes, so
    that a wildcard size is never too large.
    """
    sizes = classes.people
    weights = None if weight is None else classes.totals[weight] / classes.rows
    if match == "wildcard" and (blank := blank_cells(classes)).any():
        people = sizes if shares is None else shares
        matched = wildcard_totals(classes.codes, blank, people)
        sizes = np.maximum(sizes, np.ceil(matched.round(6)).astype(np.int64))
        weights = None if weights is None else wildcard_totals(classes.codes, blank, weights * people) / matched
    return Frequencies(classes.rows, sizes, None if weights is None else weights * sizes)


def risk_figures(frequencies: Frequencies, k: int) -> RiskFigures:
    rows, sizes, _ = frequencies
    return RiskFigures(
        rows=int(rows.sum()),
        classes=len(sizes),
        uniques=frequencies.uniques,
        unique_rows=frequencies.rows_below(2),
        smallest_class=int(sizes.min()),
        k=k,
        rows_below_k=frequencies.rows_below(k),
        classes_below_k=int((sizes < k).sum()),
        rows_at_most_k=frequencies.rows_below(k + 1),
        **vars(ReidentificationRisk.of(frequencies)),
        class_sizes=size_ranges(frequencies),
    )


def size_ranges(frequencies: Frequencies) -> tuple[SizeRange, ...]:
    """The ranges are fixed, so that two files can be set side by side."""
    of_size = np.searchsorted(_SMALLEST_SIZES, np.arange(_SMALLEST_SIZES[-1] + 1), side="right") - 1
    ranges = of_size.take(frequencies.sizes, mode="clip")
    classes = np.bincount(ranges, minlength=len(_SMALLEST_SIZES)).tolist()
    rows = np.bincount(ranges, frequencies.rows, len(_SMALLEST_SIZES)).astype(np.int64).tolist()
    largest = [*(size - 1 for size in _SMALLEST_SIZES[1:]), None]
    return tuple(map(SizeRange, _SMALLEST_SIZES, largest, classes, rows))
