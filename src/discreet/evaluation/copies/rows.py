"""Synthetic rows that match a member far more closely than real people match each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discreet.evaluation.columns import MISSING, AlignedColumn, Array
from discreet.evaluation.comparison import Comparison, indices, size
from discreet.evaluation.copies.derived import Derived, find_derived
from discreet.evaluation.copies.excess import MARGIN, clearest_excess, excess
from discreet.evaluation.copies.grids import resolution
from discreet.evaluation.copies.match_weights import MatchModel, column_ratios, encode, fit_match_model, nearness
from discreet.evaluation.copies.search import Matches, find_matches
from discreet.evaluation.judging import MeasuredGap
from discreet.evaluation.privacy.outcomes import AttackContext

_CELLS_WEIGHED = 400_000
_CLOSEST_PAIRS = 300
_PAIRS_IN_THE_TAIL = 100
_FEWEST_PAIRS = 40
_MOST_BY_CHANCE = 20
"""Only matches of which chance gives fewer are counted. Looser ones show what was learnt, not what was copied."""
_IMPROBABLE = 0.01


class ClosePairs(NamedTuple):
    """The closest matches between different people, by three measures. Each is higher for a closer pair."""

    weights: Array
    """How improbable their agreement is. It finds the copy of an unusual person, even if much was altered."""
    wholeness: Array
    """Less the weight that the pair lacks to be a copy. It finds copies where people share whole blocks of columns,
    such as the details of a car, and so have high weights anyway."""
    nearness: Array
    is_exact: Array
    originals: Array


class ScoreTail(NamedTuple):
    """An exponential tail fitted to the closest pairs' scores (Weissman's estimator)."""

    start: float
    scale: float
    pairs: int

    @classmethod
    def of(cls, falling: Array) -> "ScoreTail":
        pairs = min(_PAIRS_IN_THE_TAIL, len(falling) // 2)
        # Between unrelated columns the scale is about 1. Dependence makes it larger.
        return cls(falling[pairs], max(1, (falling[:pairs] - falling[pairs]).mean()), pairs)

    def expected(self, scores: Array) -> Array:
        """The pairs at least this close, allowing for the error in the scale."""
        beyond = np.maximum(scores - self.start, 0) / self.scale
        return np.asarray(self.pairs * (1 + beyond / self.pairs) ** -self.pairs)


class MatchSearch(NamedTuple):
    """Real people's matches with each other, and the release's with the holdout, show what chance gives."""

    members: ClosePairs
    others: ClosePairs
    own: ClosePairs
    ratio: float
    """The pairs that members make with the release, over those that show what chance gives, times the margin."""

    @classmethod
    def of(cls, context: AttackContext) -> "MatchSearch":
        comparison = context.comparison
        model, derived = fit_match_model(comparison), find_derived(list(comparison.columns.values()))
        matches = find_matches(comparison, model, context.options.rng("matches"))
        made, people = indices(comparison.synthetic), comparison.real_people
        of_member, trained = matches.rows[made] < comparison.train.stop, comparison.count_people(comparison.train)
        members, others, own = (
            _closest_pairs(comparison, model, derived, matches, rows)
            for rows in (made[of_member], made[~of_member], indices(comparison.real))
        )
        by_chance = people * (people - 1) / 2 + len(made) * (people - trained)
        return cls(members, others, own, MARGIN * len(made) * trained / max(by_chance, 1))

    def near_matches(self) -> list[MeasuredGap]:
        if len(self.own.weights) < _FEWEST_PAIRS:
            return []
        references = [self.own.nearness, self.others.nearness]
        return [_against_chance("closely on many values", self.members.nearness, references, self.ratio)]


def improbable_matches(context: AttackContext) -> list[MeasuredGap]:
    comparison = context.comparison
    members, others, own, ratio = search = MatchSearch.of(context)
    if len(own.weights) < _FEWEST_PAIRS:
        return []
    people, rows = comparison.real_people, size(comparison.synthetic)
    # Rows with a lower weight than this are equal by chance in a table of this size, and are no duplicates.
    by_chance = np.log(max(rows, people) * people / 2)
    whole = members.wholeness[members.weights > by_chance]
    gaps = [
        _against_chance("on improbable values", members.weights, [own.weights, others.weights], ratio),
        _against_chance("on all or nearly all columns", whole, [own.wholeness, others.wholeness], ratio),
        *search.near_matches(),
    ]
    # That somebody is in the real table twice is no excuse for copying a row, unless the holdout's are matched too.
    is_apart = ~own.is_exact | (own.weights <= by_chance)
    is_copy = members.is_exact & (members.weights > by_chance) & context.is_rare(comparison.keys)[members.originals]
    if is_apart.sum() < _FEWEST_PAIRS:
        return gaps
    equal, apart = int(others.is_exact.sum()), [own.weights[is_apart], others.weights]
    gaps.append(_all_equal(int(is_copy.sum()), [own.wholeness[is_apart], others.wholeness], ratio, equal))
    gaps.append(_against_chance("exactly, on rare values", members.weights[is_copy], apart, ratio, equal))
    return gaps


def _all_equal(copies: int, references: list[Array], ratio: float, unexplained: int) -> MeasuredGap:
    """Exact copies are all as whole as each other, so there is one comparison, and it gets all of the false alarms."""
    wholeness = np.sort(np.concatenate(references))[::-1]
    expected = ratio * float(ScoreTail.of(wholeness).expected(np.zeros(1))[0])
    seen = max(int((wholeness >= 0).sum()), unexplained)
    if not copies or expected > _MOST_BY_CHANCE:
        return clearest_excess("exactly", np.empty(0))
    return excess("exactly", copies, expected, (seen, ratio) if seen else None)


def _against_chance(
    subject: str, scores: Array, references: list[Array], ratio: float, unexplained: int | None = None
) -> MeasuredGap:
    """Pairs that the tail cannot explain are of a kind of their own, of which any score may be expected."""
    scores, by_chance = np.sort(scores)[::-1], np.sort(np.concatenate(references))[::-1]
    tail = ScoreTail.of(by_chance)
    expected = ratio * tail.expected(scores)
    kept = (expected <= _MOST_BY_CHANCE) & (scores > tail.start)
    if unexplained is None:
        unexplained = int((tail.expected(by_chance) < _IMPROBABLE).sum())
    seen = np.maximum(np.searchsorted(-by_chance, -scores[kept], side="right"), unexplained)
    return clearest_excess(subject, expected[kept], seen, ratio)


def _closest_pairs(
    comparison: Comparison, model: MatchModel, derived: Sequence[Derived], matches: Matches, rows: Array
) -> ClosePairs:
    """The best matches of these rows. Each matched person counts once, and so does each pair of real people."""
    are_real = bool(len(rows)) and bool(rows[0] < comparison.real.stop)
    rows = rows[np.isfinite(matches.weights[rows])]
    rows = rows[np.argsort(-matches.weights[rows], kind="stable")]
    pair = comparison.people[matches.rows[rows]]
    if are_real:
        own = comparison.people[rows]
        pair = np.minimum(pair, own) * comparison.real_people + np.maximum(pair, own)
    rows = rows[np.sort(np.unique(pair, return_index=True)[1])[: _CELLS_WEIGHED // len(comparison.columns)]]
    originals = matches.rows[rows]
    codes, original_codes = encode(model, comparison, rows), encode(model, comparison, originals)
    ratios = column_ratios(model, codes, original_codes, are_real)
    closest = slice(_CLOSEST_PAIRS)
    for place, column in enumerate(comparison.columns.values()):
        if column.kind != "category":
            ratios[closest, place] += _ratio_of_common_change(column, rows[closest], originals[closest])
    weights, of_a_copy = np.log(ratios), np.log(column_ratios(model, original_codes, original_codes, False))
    for each in (weights, of_a_copy):
        gains = each.clip(0)
        for place, source, holds in derived:  # a number and those derived from it count as the best of them
            beyond = (gains[:, place] - gains[:, source]).clip(0) * holds[originals]
            np.minimum(each[:, place], beyond, out=each[:, place], where=holds[originals])
            gains[:, source] += beyond
    is_equal = (codes == original_codes).all(axis=1)
    lacking = (of_a_copy - weights.clip(0)).clip(0) * ~is_equal
    near = nearness(model, codes, original_codes, are_real)
    return ClosePairs(weights.sum(axis=1), -lacking.sum(axis=1), near, is_equal.all(axis=1), originals)


def _ratio_of_common_change(column: AlignedColumn, rows: Array, originals: Array) -> Array:
    """What a pair gains if its two values differ by the same shift, or the same scale, as those of other close pairs.

    It is the share of the other pairs whose change predicts this one, over the share of people whom that would fit.
    """
    ratios, new, old = np.zeros(len(rows)), column.values(rows), column.values(originals)
    changed = np.flatnonzero((new != old) & (new != MISSING) & (old != MISSING))
    real, counts, _ = column.levels
    if len(changed) < 2 or len(real) < 2:
        return ratios
    new, old = new[changed], old[changed]
    slack = 0.999 * resolution(column, new).min() + 1e-9 * np.abs(new) * (column.kind == "number")
    votes = (np.abs((new - old)[:, None] - (new - old)) <= slack[:, None]).sum(axis=1) - 1
    if column.kind == "number":
        scales = np.divide(new, old, out=np.full(len(new), np.nan), where=old != 0)
        fits = np.abs(old[:, None] * scales - new[:, None]) <= slack[:, None]
        votes = np.maximum(votes, (fits & (scales > 0)).sum(axis=1) - (scales > 0))
    below = np.append(0, np.cumsum(counts))
    near = [
        below[np.searchsorted(real, at + slack, "right")] - below[np.searchsorted(real, at - slack)]
        for at in (new, old)
    ]
    ratios[changed] = votes / len(rows) / (np.max(near, axis=0) / column.real_rows)
    return ratios
