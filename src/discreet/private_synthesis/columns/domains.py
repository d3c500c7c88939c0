"""Find, with a stated part of the budget, what was not declared: a column's kind, labels, bounds and precision."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from discreet.dp.ranges import OCTAVES, NoisyHistogram, cap_edges, find_cap, fit_tails
from discreet.model.arrays import Floats, Integers
from discreet.model.conditions import as_number
from discreet.model.recodings import POOLED
from discreet.model.tallies import ContributionBound
from discreet.model.wording import exact
from discreet.private_synthesis.columns.bins import ANY_PRECISION
from discreet.private_synthesis.curator import CLEAR, Curator, ExactQuery, Noisy
from discreet.private_synthesis.options import LARGEST, MOST_ROWS_A_PERSON, MOST_VALUES, PublicDomain
from discreet.private_synthesis.real_rows import RealRows
from discreet.tables.histograms import label_weights, rows_per_person, value_weights
from discreet.tables.table import Table

_STEPS = (1000, 100, 10, 5, 1, 0.1, 0.01, 0.001, 0.0001, 0.000001, ANY_PRECISION)
"""Each divides the one before."""
_DECADES = np.array([f"{year}-01-01" for year in range(1700, 2310, 10)], "datetime64[D]").astype(np.float64)
_AS_LAPLACE = 0.6
"""The searches of `dp.ranges` take a Laplace scale. At this many deviations, their false alarms stay as rare."""
_TRUTHS = PublicDomain(labels=("false", "true"))
_FEW_OUTSIDE, _MOST_OUTSIDE = 0.01, 0.15
"""A narrow range is kept unless clearly more than the first of these shares is outside it, or perhaps the second."""
_TWO_DECADES = 7305
_CAP_SHARE, _ZOOMED_BINS, _MOST_COMMON = 0.03, 20, 100


def find_caps(table: Table, declared: ContributionBound, curator: Curator) -> ContributionBound:
    """The most rows that a person counts for, and the largest sampling weight, where they are None."""

    def cap(column: str, *, is_rows: bool) -> float:
        edges, one = cap_edges(None, whole=is_rows), 1 if is_rows else ContributionBound(declared.person).full_weight

        def counts() -> Integers:
            held = rows_per_person(table, column) if is_rows else value_weights(table, column, declared.person, ())
            return np.bincount(np.searchsorted(edges[:-1], held[0]), held[1], len(edges)).astype(np.int64)

        noisy = curator.measure(f"cap on {column}", ExactQuery(counts, one, one), _CAP_SHARE)
        return find_cap(_histogram(edges, noisy), None, whole=is_rows)[0]

    person, weight = declared.person, declared.weight
    rows = declared.max_rows or (min(int(cap(person, is_rows=True)), MOST_ROWS_A_PERSON) if person else 1)
    return ContributionBound(person, rows, weight, declared.max_weight or (cap(weight, is_rows=False) if weight else 1))


@dataclass(frozen=True)
class DomainFinder:
    real: RealRows
    curator: Curator
    delta: Fraction
    """For each column whose labels are sought."""

    def with_precision(self, name: str, domain: PublicDomain, share: float) -> PublicDomain:
        """The finest of `_STEPS` that clearly occurs, leaving out zero and the special values."""
        if domain.precision or domain.is_date:
            return domain._replace(precision=domain.precision or 1)
        numbers = self.real.numbers(name)
        finest = np.full(len(numbers), len(_STEPS) - 1)
        for place, each in reversed(list(enumerate(_STEPS[:-1]))):
            finest[np.abs(numbers / each - np.rint(numbers / each)) < 1e-6] = place
        finest[np.isnan(numbers) | np.isin(numbers, [0, *domain.special])] = len(_STEPS)
        noisy = self.curator.measure(f"precision of {name}", self.real.histogram(finest, len(_STEPS)), share)
        assert domain.bounds
        (low, high), clear = domain.bounds, np.flatnonzero(noisy.values > CLEAR * noisy.deviation)
        power = 10.0 ** math.floor(math.log10(high - low))
        # Not by the column's type: in a file of SAS, Stata, SPSS or R, one row decides whether it is whole.
        step = _STEPS[clear[-1]] if len(clear) else 1 if power >= 10 else power / 1000
        step = min(step, power / 1000 if step == ANY_PRECISION else power)
        least = max(10.0 ** math.ceil(math.log10(max(-low, high)) - 15), 1e-12)
        return domain._replace(precision=float(f"{max(step, least):.1g}"))

    def find(self, name: str, domain: PublicDomain, share: float, *, is_number: bool) -> PublicDomain | None:
        """None if nothing is common enough to show."""
        stated = self.real.table.types[name]
        if stated == "boolean" and not is_number:
            return _TRUTHS
        is_date = domain.is_date or stated in ("date", "datetime")
        is_number |= not is_date and (domain.is_numeric or self.real.table.is_numeric(name))
        if not (is_date or is_number):
            is_number, is_date = self._kind(name, 0.1 * share)
            share *= 0.9
        if not (is_date or is_number):
            labels = [label for label in self._labels(name, share) if label != POOLED][:MOST_VALUES]
            if labels and set(labels) <= set(_TRUTHS.labels):
                return _TRUTHS
            return PublicDomain(labels=(*sorted(labels), POOLED)) if labels else None
        return self._numbers(name, domain._replace(is_date=is_date), share)

    def _numbers(self, name: str, domain: PublicDomain, share: float) -> PublicDomain | None:
        """A list of the common values, if there are no others; or else bounds."""
        read, values = (_day, self.real.days(name)) if domain.is_date else (as_number, self.real.numbers(name))
        labels = self._labels(name, 0.35 * share)[:_MOST_COMMON]
        common = sorted({value for label in labels if (value := read(label)) is not None and abs(value) <= LARGEST})
        listed = tuple(sorted({*domain.special, *common}))
        is_listed = np.isnan(values) | np.isin(values, listed)
        others = self.curator.measure(f"others of {name}", self.real.histogram(is_listed.astype(int), 1), 0.05 * share)
        domain = domain._replace(special=tuple(sorted({*domain.special, *_codes(common, domain.is_date)})))
        if listed and others.values[0] < 3 * others.deviation:
            return PublicDomain(numbers=listed, is_date=domain.is_date)
        if (bounds := self._bounds(name, values, domain, 0.5 * share)) is None:
            return None
        plain = [each for each in common if each not in domain.special]
        bounds = min([bounds[0], *plain]), max([bounds[1], *plain])
        domain = self.with_precision(name, domain._replace(bounds=bounds, common=tuple(plain)), 0.1 * share)
        # One step further out, a bound holds only the rows that lie beyond it.
        step = domain.precision or 1
        return domain._replace(bounds=(bounds[0] and bounds[0] - step, bounds[1] and bounds[1] + step))

    def _kind(self, name: str, share: float) -> tuple[bool, bool]:
        """Whether a column of text holds numbers, and whether dates. Other text would be lost, so it must be rare."""
        kinds = np.select(
            [
                ~np.isnan(self.real.numbers(name)),
                ~np.isnan(self.real.days(name)),
                self.real.labels(name).is_not_null().to_numpy(),
            ],
            [0, 1, 2],
            3,
        )
        noisy = self.curator.measure(f"kind of {name}", self.real.histogram(kinds, 3), share)
        numbers, dates, text = noisy.values
        least = max(CLEAR * noisy.deviation, 4 * (text - noisy.deviation))
        return bool(numbers > max(least, dates)), bool(dates > max(least, numbers))

    def _labels(self, name: str, share: float) -> list[str]:
        person = self.real.bound.person
        weights, reach = partial(label_weights, self.real.table, name, person), ContributionBound(person).full_weight
        return list(self.curator.common_labels(f"labels of {name}", weights, reach, share, self.delta))

    def _bounds(self, name: str, values: Floats, domain: PublicDomain, share: float) -> tuple[float, float] | None:
        """Of the values that are neither special nor infinite. A narrow range, such as of years, gets a closer look."""

        def histogram(edges: Floats, part: float) -> NoisyHistogram:
            skipped = ~(np.abs(values) <= LARGEST) | np.isin(values, domain.special)
            query = self.real.histogram(np.where(skipped, len(edges), np.searchsorted(edges[:-1], values)), len(edges))
            return _histogram(edges, self.curator.measure(f"range of {name} in {len(edges)}", query, part * share))

        wide = histogram(_DECADES if domain.is_date else OCTAVES, 0.7)
        occupied = wide.occupied()
        # The first and last bins hold whatever lies beyond them.
        occupied = occupied[(occupied > 0) & (occupied < len(wide.edges) - 1)]
        if not len(occupied):
            return None
        low, high = float(wide.edges[occupied[0] - 1]), float(wide.edges[occupied[-1]])
        is_narrow = domain.is_date or (occupied[-1] - occupied[0] <= 1 and min(abs(low), abs(high)) > 1e-9)
        if is_narrow:
            # Only one bin of a wide spread may have cleared the noise, so what lies outside is counted too.
            edges = np.linspace(low, high, _ZOOMED_BINS + 1)
            close, people = histogram(np.append(edges, np.inf), 0.3), wide.people[occupied].sum()
            held, outside = close.occupied(), close.people[[0, -1]].sum()
            if outside < min(_MOST_OUTSIDE * people - 3 * close.scale, _FEW_OUTSIDE * people + 5 * close.scale):
                inner = held[(held > 0) & (held < len(edges))]
                is_all = len(inner) and close.people[inner[0] : inner[-1] + 1].sum() > 0.9 * people
                room = edges[1] - edges[0]
                return (float(edges[inner[0] - 1] - room), float(edges[inner[-1]] + room)) if is_all else (low, high)
        if domain.is_date:
            return low - _TWO_DECADES, high + _TWO_DECADES
        ends = {side: side * tail.clamp(1 + wide.scale / 3) for side, tail in fit_tails(wide).items()}
        return (ends.get(-1, 0.0), ends.get(1, 0.0)) if ends else None


def _codes(common: list[float], is_date: bool) -> list[float]:
    """The common values that seem to be codes: -1 among amounts, 999, or a date outside 1900 to 2200."""
    if is_date:
        return [each for each in common if not _DECADES[20] < each < _DECADES[50]]
    negative = [each for each in common if each < 0]
    return (negative if len(negative) < 4 else []) + [
        each for each in common if re.fullmatch("9{2,}[7-9]", exact(each))
    ]


def _histogram(edges: Floats, noisy: Noisy) -> NoisyHistogram:
    return NoisyHistogram(edges, noisy.values, _AS_LAPLACE * noisy.deviation)


def _day(label: str) -> float | None:
    try:
        return float(np.datetime64(label, "D").astype(np.int64)) if len(label) == len("2024-12-31") else None
    except ValueError:
        return None
