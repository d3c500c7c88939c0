"""The rule that turns measurements into `pass`, `fail` or `inconclusive`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from discreet.evaluation.columns import Array
from discreet.evaluation.intervals import Bounds
from discreet.model.checks import Check, Claim, Status
from discreet.model.interval import Interval
from discreet.model.wording import listed, number, percent
from discreet.spec.limits import EvaluationLimits

Family = Literal["fidelity", "utility", "membership", "singling out", "linkability", "inference"]
Outcome = Status | Literal["undecided"]
"""`undecided` is a subgroup too small to tell: it is reported, and does not set the verdict."""
Statistic = Literal["rate", "auc", "rate at few false positives"]
Unit = Literal["share", "score", "count"]

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "inconclusive", "pass", "undecided")
_SCORES_KEPT = 12
_COLUMNS_NAMED = 8
_MORE_PEOPLE = "Test with more people: a larger holdout, or more synthetic rows."


class PersonOutcomes(NamedTuple):
    """What an attack made of each person, kept so that folds can be pooled."""

    statistic: Statistic
    people: Array
    is_member: Array
    values: Array


@dataclass(frozen=True)
class MeasuredGap:
    subject: str
    value: float
    reference: float
    """What a fresh real sample scores. In an attack, that is what people outside the training table score."""
    gap: Bounds
    limits: tuple[float, float]
    """The tolerance and the ceiling of the gap."""
    _: KW_ONLY
    columns: Sequence[str] = ()
    """Those to blame, if it fails."""
    unit: Unit = "share"
    two_sided: bool = True
    subgroup: bool = False
    is_suspect: bool = False
    """It shows a sign of harm, so it cannot be left undecided for being a small subgroup."""
    outcomes: PersonOutcomes | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Test:
    """The measurements of one check, with its words."""

    name: str
    family: Family
    measurements: Sequence[MeasuredGap]
    _: KW_ONLY
    claim: Claim
    sentence: str
    """May hold {subject}, {value} and {reference}."""
    remedy: str
    """May hold {columns}."""
    if_empty: str = ""
    """Why there is nothing to test, if there are no measurements."""
    control: Sequence[MeasuredGap] | None = None
    """The same measurements on a table known to leak."""
    is_required: bool = False
    """The user asked for it, so with no measurements it is inconclusive."""
    counts_matches: bool = False
    """Its value is how often real people are matched or guessed, which chance alone makes more than zero."""

    @property
    def is_left_out(self) -> bool:
        return not (self.measurements or self.is_required)


@dataclass(frozen=True)
class JudgedGap:
    subject: str
    columns: tuple[str, ...]
    value: float
    reference: float
    gap: Interval
    tolerance: float
    ceiling: float
    unit: Unit
    status: Outcome
    beyond_chance: bool
    """The gap is not zero, even allowing for all that was measured."""


@dataclass(frozen=True)
class CheckFinding:
    name: str
    status: Outcome
    text: str
    remedy: str
    control: Literal["caught", "missed"] | None
    measured: int
    scores: tuple[JudgedGap, ...]
    """The worst of those measured, worst first."""
    meaning: str

    @property
    def check(self) -> Check | None:
        if self.status == "undecided":
            return None
        return Check(self.name, self.status, self.text, self.remedy, self.meaning)


def judge(test: Test, limits: EvaluationLimits, checks: int) -> CheckFinding:
    """The false-alarm rate is shared equally among the `checks`, and each one's part among its measurements."""
    if not test.measurements:
        meaning = test.claim.meaning("inconclusive")
        return CheckFinding(test.name, "inconclusive", test.if_empty, _MORE_PEOPLE, None, 0, (), meaning)
    alpha = limits.false_alarm_rate / checks
    scores = _scores(test.measurements, alpha, limits)
    status, text = scores[0].status, _describe(test, scores[0])
    control: Literal["caught", "missed"] | None = None
    if test.control is not None:
        control = "caught" if any(s.status == "fail" for s in _scores(test.control, alpha, limits)) else "missed"
    if control == "missed" and status == "pass":
        status = "undecided" if all(m.subgroup for m in test.measurements) else "inconclusive"
        text += " The attack did not catch a table known to leak, so this shows nothing."
    remedy = _remedy(test, status, scores) if status in ("fail", "inconclusive") else ""
    meaning = _meaning(test, status, scores)
    return CheckFinding(test.name, status, text, remedy, control, len(scores), tuple(scores[:_SCORES_KEPT]), meaning)


def shown(value: float, unit: Unit, *, signed: bool = False) -> str:
    size = round(abs(value), 5 if unit == "share" else 3)
    text = {"share": percent(size, 2 + (size >= 0.1)), "score": f"{size:.3f}", "count": number(size, 2)}[unit]
    return text if size == 0 else ("−" if value < 0 else "+" if signed else "") + text


def shown_gap(gap: Interval, unit: Unit) -> str:
    estimate, low, high = (shown(value, unit, signed=True) for value in gap)
    return f"{estimate} ({low} to {high})"


def _scores(measurements: Sequence[MeasuredGap], alpha: float, limits: EvaluationLimits) -> list[JudgedGap]:
    ranked = []
    for m in measurements:
        gap = m.gap((1 - limits.confidence) / 2)
        least, _ = _extent(m.gap(alpha / len(measurements) / (1 + m.two_sided)), m)
        _, most = _extent(gap, m)
        tolerance, ceiling = m.limits
        status: Outcome = "inconclusive"
        if least > tolerance:
            status = "fail"
        elif most < ceiling:
            status = "pass"
        elif m.subgroup and least <= 0 and not m.is_suspect:
            status = "undecided"
        score = JudgedGap(
            m.subject, tuple(m.columns), m.value, m.reference, gap, *m.limits, m.unit, status, least > 0 or m.is_suspect
        )
        seen = abs(gap.estimate) if m.two_sided else gap.estimate
        ranked.append(((_WORST_FIRST.index(status), -seen / min(ceiling, 1)), score))
    return [score for _, score in sorted(ranked, key=lambda pair: pair[0])]


def _extent(gap: Interval, measurement: MeasuredGap) -> tuple[float, float]:
    """The least and the most harm that the interval allows."""
    if measurement.two_sided:
        return max(gap.low, -gap.high), max(gap.high, -gap.low)
    return gap.low, gap.high


def _meaning(test: Test, status: Outcome, scores: Sequence[JudgedGap]) -> str:
    meaning = test.claim.meaning("inconclusive" if status == "undecided" else status)
    if status == "pass" and test.counts_matches and scores[0].value and not any(s.beyond_chance for s in scores):
        return f"{meaning} The hits below are mere coincidence: chance gives about as many."
    return meaning


def _describe(test: Test, worst: JudgedGap) -> str:
    value, reference = shown(worst.value, worst.unit), shown(worst.reference, worst.unit)
    gap, ceiling = shown_gap(worst.gap, worst.unit), shown(worst.ceiling, worst.unit)
    allowed = f"more than the {shown(worst.tolerance, worst.unit)} allowed" if worst.tolerance else "more than chance"
    is_bounded = math.isfinite(worst.ceiling)
    conclusions = {
        "fail": f"The gap, {gap}, is {allowed}.",
        "pass": f"The gap is within the limit of {ceiling}." if is_bounded else "Chance can explain that.",
        "inconclusive": f"The gap, {gap}, may be past the limit of {ceiling}.",
        "undecided": "There are too few people to decide.",
    }
    sentence = test.sentence.format(subject=worst.subject, value=value, reference=reference)
    count = len(test.measurements)
    among = f" That is the worst of {count} tests." if count > 1 and worst.status != "pass" else ""
    return f"{sentence}{among} {conclusions[worst.status]}"


def _remedy(test: Test, status: Outcome, scores: Sequence[JudgedGap]) -> str:
    implicated = [score for score in scores if score.status == status and score.beyond_chance]
    if not implicated:
        return _MORE_PEOPLE
    blamed = list(dict.fromkeys(name for score in implicated for name in score.columns))
    others = [f"{len(blamed) - _COLUMNS_NAMED} more"] if len(blamed) > _COLUMNS_NAMED else []
    return test.remedy.format(columns=listed([*blamed[:_COLUMNS_NAMED], *others]))
