"""Each attack, with its control and its words."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import NamedTuple

from discreet.evaluation.copies.rows import improbable_matches
from discreet.evaluation.copies.values import extreme_values, repeated_values
from discreet.evaluation.judging import Family, MeasuredGap, Test
from discreet.evaluation.privacy import closeness, controls, linkage, matches, membership, rare_values
from discreet.evaluation.privacy.outcomes import AttackContext
from discreet.evaluation.privacy.pooling import pool_folds
from discreet.evaluation.privacy.singling_out import singling_out
from discreet.model.checks import Claim
from discreet.model.kernels import in_threads
from discreet.model.progress import announce


class AttackWording(NamedTuple):
    family: Family
    claim: Claim
    sentence: str
    remedy: str
    if_empty: str
    counts_matches: bool = True


_NO_RARE_ROW = "Almost nobody has a row that few others share."
_NO_RARE_COMBINATION = "There are too few columns, or almost nobody has a row that few others share."
_NO_RARE_VALUE = "Almost nobody has a value that few others share."
_AGAINST = "{value} of members, against {reference} of others."
_LEARN_LESS = "Coarsen or leave out some of {columns}, so that the generator learns less about single people."
_SMOOTH = (
    "Draw the rare values of {columns} from a smooth distribution, as discreet synth does by default, or band or drop"
    " them. Never copy, nudge or avoid a real value."
)
_DRAW_AFRESH = (
    "Coarsen or leave out the columns with most values. If the generator is not discreet's, check too that it never"
    " passes a real row through, and never rejects a row for resembling one."
)


def _membership(how: str) -> Claim:
    return Claim(f"one cannot tell who was in the data {how}", f"one can tell who was in the data {how}")


def _matching(holds: str, matches: str) -> Claim:
    """A gap between two rates need not come from copying: a model that fits its people too well leaves one too."""
    return Claim(holds, f"{matches} tell people who were in the data from others")


EXACT = AttackWording(
    "singling out",
    _matching("real rows were not copied whole", "matches of whole rows"),
    f"A synthetic row equals, in {{subject}}, the row of {_AGAINST}",
    _DRAW_AFRESH,
    _NO_RARE_ROW,
)
PARTIAL = EXACT._replace(
    claim=_matching("real rows were not copied with one value changed", "matches in all but one value"),
    if_empty=_NO_RARE_COMBINATION,
)
COUNTS = AttackWording(
    "membership",
    Claim("the true counts cannot be read off the file", "the true counts can be read off the file"),
    "Counts that are drawn by chance scatter around the true ones. Those of {subject} have {value} of that scatter.",
    "Draw each row independently. Quotas or shuffled copies of {columns} publish the true counts.",
    "No column has enough well-filled values for its counts to be tested.",
    counts_matches=False,
)
COPIED = AttackWording(
    "membership",
    _matching("values that only a few people hold were not copied", "matches of rare values"),
    f"Of people with a rare value of {{subject}}, the release holds it for {_AGAINST}",
    _SMOOTH,
    _NO_RARE_VALUE,
)
NEAR = AttackWording(
    "membership",
    _matching("rare values were not copied with a small change", "near matches of rare values"),
    f"Of people with a rare value of {{subject}}, the release holds one very near it for {_AGAINST}",
    _SMOOTH,
    "Almost nobody has a rare number that is not matched exactly.",
)
CLOSEST = AttackWording(
    "membership",
    Claim(
        "the rows lie no closer to the people in the data than to others",
        "the rows lie close to the people in the data",
    ),
    f"On {{subject}}, a synthetic row has as its closest real record {_AGAINST}",
    _DRAW_AFRESH,
    _NO_RARE_ROW,
)
RANKING = AttackWording(
    "membership",
    _membership("from where the rows cluster"),
    "In this attack, {subject} is {value}, where chance gives {reference}.",
    _LEARN_LESS,
    _NO_RARE_COMBINATION,
    counts_matches=False,
)
RANKING_BY_DISTANCE = RANKING._replace(
    claim=_membership("by looking for a row like theirs"),
    remedy=f"{_DRAW_AFRESH} Most is given away by {{columns}}.",
    if_empty=_NO_RARE_ROW,
)
RANKING_BY_VALUES = RANKING._replace(
    claim=_membership("by looking for their rare values"), remedy=_SMOOTH, if_empty=_NO_RARE_VALUE
)
SINGLING_OUT = AttackWording(
    "singling out",
    Claim("the rows do not help to single a real person out", "the rows help to single real people out"),
    f"Of people who are unique in {{subject}}, a synthetic row describes {_AGAINST}",
    _LEARN_LESS,
    "Almost nobody is unique in any of the sets of columns tried.",
)
LINKING = AttackWording(
    "linkability",
    Claim(
        "the file does not help to join two other files about a person",
        "the file helps to join two other files about a person",
    ),
    f"The release links {{subject}} to the rest of the row for {_AGAINST}",
    _LEARN_LESS,
    "Almost nobody stands out in both parts of their row, so there is nothing to link.",
)
GUESSING = AttackWording(
    "inference",
    Claim(
        "being in the data makes a person's secret no easier to guess",
        "being in the data makes a person's secret easier to guess",
    ),
    f"From what the recipient knows, {{subject}} is guessed for {_AGAINST}",
    _LEARN_LESS,
    "Almost nobody stands out in the other known columns, so no synthetic row can point to one person's secret.",
)
IDENTIFIERS = AttackWording(
    "singling out",
    Claim("nobody's identifier was copied", "somebody's identifier was copied"),
    "Members' values of {subject} in the release: {value}, where chance explains {reference}.",
    "Drop {columns}, or fill it with plainly invented values.",
    "The release has no column that is an identifier in the real table, and no other column holds one.",
)
IMPROBABLE = AttackWording(
    "singling out",
    Claim("no row is too like a real person's to be chance", "a row is too like a real person's to be chance"),
    "Members whom a synthetic row matches {subject}: {value}, where chance gives up to {reference}.",
    _DRAW_AFRESH,
    "There are too few people to see how nearly they match each other.",
)
REPEATED = AttackWording(
    "membership",
    Claim("numbers that only one person holds were not copied", "numbers that only one person holds were copied"),
    "Values of {subject} that one member alone holds, in the release: {value}, where chance gives up to {reference}.",
    _SMOOTH,
    "No column has many numbers that only one person holds.",
)
EXTREMES = AttackWording(
    "membership",
    Claim("the people with the most extreme values do not show through", "somebody's extreme value shows through"),
    "Released numbers improbably near to {subject}: {value}, where chance gives up to {reference}.",
    "Draw the tail of {columns} from a smooth distribution. Never copy an extreme, or clip to one.",
    "No column has a long tail of rare numbers.",
)

Attack = Callable[[AttackContext], Sequence[MeasuredGap]]
Contexts = Sequence[AttackContext]

_AT_ONCE = 2
"""Each attack has threads of its own. A second one fills their pauses, and more would only take memory."""


def run_attacks(release: AttackContext, folds: Contexts, identifiers: Sequence[MeasuredGap]) -> list[Test]:
    """Attacks that set members against others are pooled over the `folds`. The rest search the `release` itself."""
    announce("Attacking the synthetic table")
    mixed = [controls.real_rows_mixed_in(fold) for fold in folds]
    donor = [controls.donor_sample(fold) for fold in folds]
    nudged = [controls.donor_sample(fold, nudged=True) for fold in folds]
    copied = [controls.training_rows(folds[0])]
    traces = {context: rare_values.find_traces(context) for context in (*folds, *donor, *nudged)}

    def test(name: str, words: AttackWording, attack: Attack, control: Contexts, on: Contexts = folds) -> Test:
        measurements = pool_folds([attack(context) for context in on])
        caught = pool_folds([attack(context) for context in control]) if measurements else None
        return _worded(name, words, measurements, caught)

    # For memory's sake this runs alone, and linkability is done before the other search by distance starts.
    improbable = test("Improbable matches", IMPROBABLE, improbable_matches, mixed[:1], [release])
    tests: list[Callable[[], Test]] = [
        lambda: test("Linkability", LINKING, linkage.linkability, mixed),
        lambda: test("Copied rare values", COPIED, lambda s: rare_values.copied_values(s, traces[s]), donor),
        lambda: test("Near copies", NEAR, lambda s: rare_values.near_copies(s, traces[s]), nudged),
        lambda: test("Repeated values", REPEATED, repeated_values, copied, [release]),
        lambda: test("Extreme values", EXTREMES, extreme_values, copied, [release]),
        lambda: test("Copied counts", COUNTS, matches.exact_counts, copied, [release]),
        lambda: test("Closest record", CLOSEST, closeness.closest_record, mixed, _samples(folds)),
        lambda: test("Membership by distance", RANKING_BY_DISTANCE, membership.by_distance, mixed),
        lambda: test(
            "Membership by rare values", RANKING_BY_VALUES, lambda s: membership.by_rare_values(s, traces[s]), donor
        ),
        lambda: test("Membership by density ratio", RANKING, membership.by_density_ratio, mixed, _samples(folds)),
        lambda: _worded("Copied identifiers", IDENTIFIERS, identifiers),
        lambda: improbable,
        lambda: test("Exact matches", EXACT, matches.exact_matches, mixed),
        lambda: test("Partial matches", PARTIAL, matches.partial_matches, mixed),
        lambda: test("Singling out", SINGLING_OUT, singling_out, mixed),
        *(
            partial(test, name, GUESSING, partial(linkage.inference, secrets=secrets), mixed)
            for name, secrets in _secrets(release).items()
        ),
    ]
    return in_threads(call, tests, _AT_ONCE)


def _samples(folds: Contexts) -> Contexts:
    return [fold.sample() for fold in folds]


def _worded(
    name: str, words: AttackWording, measured: Sequence[MeasuredGap], control: Sequence[MeasuredGap] | None = None
) -> Test:
    return Test(name, measurements=measured, control=control, **words._asdict())


def _secrets(context: AttackContext) -> dict[str, list[str]]:
    """A check for each sensitive column. With none named, one check covers all that the recipient does not know."""
    options = context.options
    if options.sensitive:
        return {f"Inference of {name}": [name] for name in options.sensitive}
    columns = list(context.comparison.columns)
    return {"Inference": [name for name in columns if name not in options.knows] or columns}
