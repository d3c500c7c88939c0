"""Attacks on all of a person's rows at once, which are a far better fingerprint than any one of them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from discreet.dataset.linked_rows import LinkedRows
from discreet.evaluation.intervals import Bounds
from discreet.evaluation.judging import MeasuredGap, Test
from discreet.evaluation.linked.matching import best_matches, own_weights
from discreet.evaluation.linked.side_by_side import altered_histories
from discreet.evaluation.linked.tokens import stack_tables, token_sets
from discreet.evaluation.options import EvaluationOptions
from discreet.model.arrays import Floats, Integers
from discreet.model.checks import Claim
from discreet.model.interval import Interval

_TAIL = 40
"""The best scores of people held out, from whose spacing the tail is extended. Its scale is then known to 16%."""
_CAUTION = 1.3
"""Widens that scale by about two standard errors."""
_PLANTED = 5
_BRANCHING = 1.2
"""A table with fewer rows than this for each parent says nothing that the attack on its parent does not."""
_GIANT, _ALIKE = 3.0, 1.5
"""A person stands out with three times the rows of the tenth largest, and is recognised within half as many again."""


class Round(NamedTuple):
    """Real people, and synthetic ones made from some of them."""

    members: LinkedRows
    others: LinkedRows
    """Whom the generator never saw. For a cross-fitted release there are none."""
    synthetic: LinkedRows


class _Scores(NamedTuple):
    members: Floats
    others: Floats
    if_copied: Floats
    """Of the members."""


class _ChanceTail(NamedTuple):
    """What chance gives. About `ratio` x `tied` x exp(-d / `scale`) members pass the `best` of the others by d."""

    best: float
    scale: float
    ratio: float
    tied: float
    """The others who are about as high as the best. Fine facts come in large steps, so thousands may share one with
    some synthetic person and nobody two, and yet each of those was one coincidence from it."""

    @classmethod
    def of(cls, others: Floats, ratio: float) -> "_ChanceTail":
        top = np.sort(others)[::-1][: _TAIL + 1]
        scale = max(_CAUTION * float((top[:-1] - top[-1]).mean()), 1)  # independent facts give 1
        return cls(top[0], scale, ratio, max(np.count_nonzero(others > top[0] - 1) - math.e, 1))


def attack_histories(release: Round, folds: Sequence[Round], options: EvaluationOptions) -> list[Test]:
    """`folds` show what chance gives: the release itself if it has a holdout, and else its rounds of cross-fitting."""
    found = _score(release, options)
    by_chance = [found if fold is release else _score(fold, options) for fold in folds]
    pairs = sum(fold.others.people * fold.synthetic.people for fold in folds)
    ratio = release.members.people * release.synthetic.people / pairs
    measured, control = [], []
    for subject, scores in found.items():
        others = np.concatenate([each[subject].others for each in by_chance if subject in each] or [np.zeros(0)])
        if len(others := others[np.isfinite(others)]) > 2 * _TAIL:
            planted = scores.members.copy()
            richest = np.argsort(-scores.if_copied)[:_PLANTED]
            planted[richest] = scores.if_copied[richest]
            tail = _ChanceTail.of(others, ratio)
            measured.append(_beyond_chance(subject, scores.members, tail, options))
            control.append(_beyond_chance(subject, planted, tail, options))
    whole = Test(
        "Whole histories",
        "membership",
        measured,
        claim=Claim(
            "no real person's history can be found in the files", "real people's histories can be found in the files"
        ),
        counts_matches=True,
        sentence="On {subject}, {value} of members are matched better than anybody held out; chance gives {reference}.",
        remedy="Some synthetic people are real ones. Use a generator that copies nobody's rows.",
        if_empty="Too few people were held out to say how well histories match by chance.",
        control=control,
        is_required=True,
    )
    giants = Test(
        "Largest people",
        "singling out",
        list(_giants(release)),
        claim=Claim(
            "nobody can be recognised by having far more rows than others",
            "somebody can be recognised by having far more rows than others",
        ),
        sentence="Of the members with far more rows in {subject} than anybody else, {value} have a synthetic double.",
        remedy="Cap the number of rows that a synthetic person may have.",
        if_empty="Nobody has far more rows than everybody else.",
    )
    return [whole, altered_histories(release, options), giants]


def _score(given: Round, options: EvaluationOptions) -> dict[str, _Scores]:
    """Each real person's best match, for whole people and for each large part of one, such as a policy's years."""
    links, everybody = given.synthetic.links, tuple(given)
    tables, scores = stack_tables(everybody[:2], given.synthetic), {}
    for head, link in links.items():
        below = links.descendants(head)
        if link.parent and not (below and given.members.size(head) >= _BRANCHING * given.members.size(link.parent)):
            continue
        starts = np.cumsum([0, *(rows.size(head) for rows in everybody)])
        parts = [
            (
                tables[name],
                np.concatenate([rows.above(name, head) + n for rows, n in zip(everybody, starts, strict=False)]),
            )
            for name in (head, *below)
        ]
        for coarse in (False, True):
            sets = token_sets(parts, starts[3], starts[2], coarse=coarse)
            best = best_matches(sets, starts[2], options.rng("histories"))
            scores[f"{'rounded' if coarse else 'exact'} values of {head} and the rows below"] = _Scores(
                _best_of_each(best[: starts[1]], given.members, head),
                _best_of_each(best[starts[1] :], given.others, head),
                _best_of_each(own_weights(sets)[: starts[1]], given.members, head),
            )
    return scores


def _best_of_each(scores: Floats, rows: LinkedRows, table: str) -> Floats:
    best = np.full(rows.people, -np.inf)
    np.maximum.at(best, rows.person(table), scores)
    return best


def _beyond_chance(subject: str, members: Floats, tail: _ChanceTail, options: EvaluationOptions) -> MeasuredGap:
    """Five copies among thousands move no rate, but each scores far past the best that chance gave anybody else.

    If scores have an exponential tail, the number of members that pass the best of the others by any amount is
    geometric. The k-th best member is given 1 / k(k + 1) of the false-alarm rate.
    """
    best, scale, ratio, tied = tail
    excess = np.sort(members[members > best + 1e-6])[::-1] - best
    rank, log_mean = np.arange(1.0, len(excess) + 1), math.log(ratio * tied) - excess / scale
    log_chance = rank * (log_mean - np.logaddexp(0, log_mean)) + np.log(rank * (rank + 1))
    value, reference = len(excess) / len(members), ratio / len(members)

    def bounds(alpha: float) -> Interval:
        shown = np.count_nonzero(log_chance <= math.log(alpha))
        margin = (1 + ratio) * -math.log(alpha) / len(members)
        if shown:
            return Interval(value, min(shown / len(members), value), value + margin)
        return Interval(value - reference, min(value - reference - margin, 0), value + margin)

    limits = options.limits.copy_tolerance, options.limits.advantage_ceiling
    return MeasuredGap(subject, value, reference, bounds, limits, two_sided=False, subgroup=True)


def _giants(release: Round) -> Iterator[MeasuredGap]:
    """A number of rows alone can name the one large fleet, whatever is in them."""
    links = release.synthetic.links
    for name in list(links)[1:]:
        members, others, made = (rows.counts(name, links.top) for rows in release)
        if len(real := np.sort(np.concatenate([members, others]))) < 10:
            continue
        bar = _GIANT * max(real[-10], 2)
        if len(giants := members[members > bar]):
            share = float(np.mean([_has_double(size, made[made > bar / _ALIKE]) for size in giants]))
            yield MeasuredGap(name, share, 0, _exactly(share), (0, 1e-9), two_sided=False)


def _has_double(size: int, sizes: Integers) -> bool:
    return bool(((sizes * _ALIKE > size) & (sizes < size * _ALIKE)).any())


def _exactly(share: float) -> Bounds:
    return lambda alpha: Interval(share, share, share)
