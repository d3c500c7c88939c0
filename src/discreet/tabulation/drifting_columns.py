"""Columns that nearly follow from others, as a closing reserve does from the opening one and the premiums."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from discreet.model.arrays import Floats
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.tables.contributions import Contributions
from discreet.tables.differences import ColumnDifference
from discreet.tabulation.rates import fit_rate, stands_out

_FITTED_ROWS, _STEPS = 2_000, 8
_MOST_SLACK = 1 / 3
"""That is a drift of a tenth. With more, a dozen people's hides a third of one amount."""


def drifting_differences(
    samples: Iterable[pl.DataFrame], exact: Sequence[ColumnDifference], earlier: Collection[str]
) -> list[ColumnDifference]:
    """What each such relation leaves, but for the drift. It need hold in only one of the `samples`.

    An `exact` one with more columns explains the drift. One column's drift from its `earlier` state is protected
    anyway, so those count only beside two others.
    """
    found = list[ColumnDifference]()
    for rows in samples:
        names = sorted((each.name for each in rows if each.n_unique() >= FEWEST_PEOPLE_TO_NAME), key=str.casefold)
        if len(names) < 2:
            continue
        some = rows[names].fill_nan(0).fill_null(0).sort(names).sample(fraction=1, shuffle=True, seed=0)
        for whole, parts in _candidates(some):
            terms = {whole, *parts}
            is_known = any(terms < each.weights.keys() for each in exact) or terms in ({*e.weights} for e in found)
            if not is_known and whole not in earlier and len(terms - {*earlier}) > 1:
                found += _differences(some, whole, parts)
    return found


def _candidates(rows: pl.DataFrame) -> Iterator[tuple[str, dict[str, float]]]:
    """Each column with each later one; and then with the multiples of several that come nearest to it."""
    for place, whole in enumerate(rows.columns):
        yield from ((whole, {part: 1.0}) for part in rows.columns[place + 1 :])
    for whole in rows.columns * (rows.width > 2):
        own = rows.filter(pl.col(whole) != 0).head(_FITTED_ROWS)
        others = own.drop(whole)
        weights = _nearest_mix(np.nan_to_num((others / own[whole]).to_numpy(), posinf=0, neginf=0))
        if len(parts := {name: each for name, each in zip(others.columns, weights.tolist(), strict=True) if each}) > 1:
            yield whole, parts


def _nearest_mix(shares: Floats) -> Floats:
    """Weights under which most rows of `shares` come nearest to 1. A term that adds less than the misfit gets none."""
    pull = np.ones(len(shares))
    for _ in range(_STEPS):
        weights = np.linalg.lstsq(shares * pull[:, None], pull)[0]
        misfit = abs(shares @ weights - 1)
        pull = 1 / np.hypot(misfit, np.median(misfit) + np.finfo(float).eps)
    return np.asarray(weights * (abs(shares * weights).mean(axis=0) > 2 * np.median(misfit) + 1e-4))


def _differences(rows: pl.DataFrame, whole: str, parts: Mapping[str, float]) -> Iterator[ColumnDifference]:
    """Their weights have no more digits than the drift allows, so that another extract mostly gives the same."""
    new, old = rows[whole].to_numpy(), np.sum([rows[name].to_numpy() * each for name, each in parts.items()], axis=0)
    has_either = np.flatnonzero((new != 0) | (old != 0))[:_FITTED_ROWS]
    new, old = new[has_either], old[has_either]
    if 2 * np.count_nonzero(new * old) <= len(new) or not (own := fit_rate(new, old)).following.item():
        return
    if 0 < fit_rate(new, np.roll(old, 1)).slack.item() < 2 * own.slack.item():  # as any two steady columns would
        return
    for fit in own.drifts(new, old):
        if 0 < (slack := fit.slack.item()) <= _MOST_SLACK:
            digits = min(9, 3 - int(np.log10(slack)))
            taken = {name: -float(f"{fit.rate.item() * each:.{digits}g}") for name, each in parts.items()}
            near = fit.is_near(new, old) & (new != 0)
            drift = float(np.std(fit.expected(old)[near] / new[near]))
            usual, rounding = fit.rise.item(), fit.rounding.item()
            yield ColumnDifference({whole: 1.0, **taken}, usual, rounding, slack=slack / (2 - slack), drift=drift)


def beyond_drift(left: Contributions, whole: Contributions, drift: float) -> Contributions:
    """What a relation leaves, less each amount that the `drift` of its atom's `whole` amounts would hide."""
    return left._replace(amount=left.amount * stands_out(left.amount, drift * whole.amount, left.atom))
