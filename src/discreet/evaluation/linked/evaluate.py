"""Judge synthetic people in linked tables, from any generator."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import get_args

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.linked_rows import Columns, LinkedRows
from discreet.dataset.unit import PrivacyUnit
from discreet.evaluation.evaluate import measure_and_judge
from discreet.evaluation.judging import CheckFinding, Family
from discreet.evaluation.linked import views
from discreet.evaluation.linked.attacks import Round, attack_histories
from discreet.evaluation.linked.persistence import measure_persistence
from discreet.evaluation.loading import Fold, load
from discreet.evaluation.options import OUTCOMES, EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.evaluation.verdict import Findings, checks_by_part, judge_all, left_out
from discreet.model.arrays import Flags
from discreet.model.checks import Check, Status, verdict
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.tables.read import open_table

_ENOUGH_HELD_OUT = 600
"""With fewer people than this, no attack on a table alone could pass. It is then tested as a part of everybody."""
_SIDES = ("train", "holdout", "synthetic")
_SEVERITY = {"undecided": 0, "pass": 1, "inconclusive": 2, "fail": 3}


@dataclass(frozen=True, repr=False)
class LinkedEvaluation(Evaluation):
    """Each check is its worst over the views. The charts and figures are those of one view, which `tested` names."""

    views: dict[str, Evaluation]


def evaluate_people(
    given: Round,
    options: EvaluationOptions,
    conditions: Sequence[Check] = (),
    weight: str | None = None,
    folds: Sequence[tuple[Flags, LinkedRows]] = (),
) -> LinkedEvaluation:
    """`conditions` are the checks made in reading the synthetic tables.

    With `folds` there is no holdout. Each marks the members whom it held out, and has people drawn without them.
    """
    train, links = given.members, given.members.links
    priced = _table_of_outcomes(train, options)
    tables = [name for name in links if given.synthetic.size(name) and (links[name].parent or name == priced)]
    rate = options.limits.false_alarm_rate / (len(tables) + 2)
    options = replace(options, limits=options.limits.model_copy(update={"false_alarm_rate": rate}))

    unweighted = Round._make(rows.without([weight or ""]) for rows in given)
    announce("Attacking whole histories")
    tests = [measure_persistence(unweighted.members, unweighted.synthetic, options)]
    everybody = unweighted.members
    rounds = [Round(everybody.take(links.top, ~held), everybody.take(links.top, held), made) for held, made in folds]
    tests += attack_histories(unweighted, rounds or [unweighted], options)
    own, varies = judge_all(tests, options.limits), views.varying(train)
    sides, held_out = [*given, *(made for _, made in folds)], [held for held, _ in folds]
    summaries = [views.summarised(rows, varies, options.rng("siblings")) for rows in sides]
    results = {views.PEOPLE: _evaluate_view(summaries, held_out, options, weight, summaries[0], is_priced=False)}
    for name in tables:
        announce(f"Testing {name}")
        tested_on = np.count_nonzero((train if folds else given.others).counts(name, links.top))
        is_sparse = name != priced and bool(tested_on < _ENOUGH_HELD_OUT)
        joined = [views.joined(rows, name, with_everybody=is_sparse) for rows in sides]
        labels = train.with_counts(name)
        results[name] = _evaluate_view(joined, held_out, options, weight, labels, is_priced=name == priced)

    findings = _worst_findings({"": own} | {name: each.findings for name, each in results.items()})
    parts = checks_by_part(findings, [*conditions, *_worst_conditions(results)])
    checks, shown = tuple(check for part in parts.values() for check in part), priced or views.PEOPLE
    verdicts: dict[str, Status | None] = {name: verdict(part) if part else None for name, part in parts.items()}
    omitted = results[shown].left_out | left_out(tests, own)
    figures = {each.name: getattr(results[shown], each.name) for each in fields(Evaluation)}
    return replace(
        LinkedEvaluation(**figures, views=results),
        verdict=verdict(checks),
        verdicts=verdicts,
        checks=checks,
        findings=findings,
        left_out={name: why for name, why in omitted.items() if name not in {check.name for check in checks}},
        rows={side: sum(map(rows.size, links)) for side, rows in zip(_SIDES, given, strict=True)},
        columns=tuple(label for columns in unweighted.synthetic.columns.values() for label in columns),
        tested=_what_was_tested(given, len(folds), tables, shown),
    )


def _what_was_tested(given: Round, folds: int, tables: Sequence[str], shown: str) -> str:
    made, members = counted(given.synthetic.people, "synthetic person", "synthetic people"), given.members.people
    real = f"all {members:,} real" if folds else f"{members:,} training and {given.others.people:,} holdout"
    by_row = f", and row by row in {listed(tables)}, joined to their ancestors" if tables else ""
    refitted = (
        f" The generator was also fitted {folds} more times, so that everybody was held out once. The attacks that set"
        " members against others, and the models tested on real people, used those fits and not the released rows."
    )
    return (
        f"{made} were compared with {real} people: as whole histories, as one summary row each{by_row}. Each check"
        f" shows the worst of these, and the charts are of {shown}.{refitted if folds else ''}"
    )


def _table_of_outcomes(rows: LinkedRows, options: EvaluationOptions) -> str | None:
    homes = {name for name, columns in rows.columns.items() if set(options.outcomes) & set(columns)}
    if len(homes) > 1:
        raise InputError(
            f"The target, exposure, claims and cost must be in one table, and are in {listed(sorted(homes))}.",
            "Roll the lower ones up, with count and totals under [tables].",
        )
    return next(iter(homes), None)


def _evaluate_view(
    tables: Sequence[Columns],
    held_out: Sequence[Flags],
    options: EvaluationOptions,
    weight: str | None,
    own: Collection[str],
    *,
    is_priced: bool,
) -> Evaluation:
    """`tables` are the members, the others, the release, and then one for each fold in `held_out`."""
    named = ("knows", "sensitive", "features", "distance_columns")
    changes = {key: views.derived_from(getattr(options, key), tables[0]) for key in named}
    options = replace(options, **changes, **dict.fromkeys(() if is_priced else OUTCOMES))  # type: ignore[arg-type]
    # People are numbered from 0 in each table, and would otherwise seem to be in all three.
    train, holdout, synthetic, *refitted = (
        pl.DataFrame(columns).with_columns(pl.col(views.PERSON) + place * 10**10)
        for place, columns in enumerate(tables)
    )
    person = train[views.PERSON].to_numpy()
    folds = [Fold(held[person], open_table(rows)) for held, rows in zip(held_out, refitted, strict=True)]
    real = Dataset(open_table(train), PrivacyUnit(views.PERSON, weight=weight))
    loaded = load(real, folds or open_table(holdout), [open_table(synthetic)], options)
    for comparison in (loaded.comparison, *loaded.folds):
        comparison.identifiers.pop(views.PERSON, None)
    loaded.columns_left_out.pop(views.PERSON, None)
    loaded.copied_identifiers[:] = [each for each in loaded.copied_identifiers if each.subject != views.PERSON]
    return measure_and_judge(loaded, len(train), len(holdout), 1, own)


def _worst_findings(by_view: Mapping[str, Findings]) -> Findings:
    worst: dict[Family, dict[str, CheckFinding]] = {family: {} for family in get_args(Family)}
    ranked = [(view, family, each) for view, found in by_view.items() for family in found for each in found[family]]
    for _, family, each in ranked:
        worst[family].setdefault(each.name, each)
    for view, family, each in sorted(ranked, key=lambda entry: _severity(entry[2])):
        worst[family][each.name] = replace(each, text=_placed(each.text, view))
    return {family: tuple(found.values()) for family, found in worst.items()}


def _severity(finding: CheckFinding) -> tuple[int, float]:
    gap = abs(finding.scores[0].gap.estimate) / min(finding.scores[0].ceiling, 1) if finding.scores else 0
    return _SEVERITY[finding.status], gap


def _worst_conditions(results: Mapping[str, Evaluation]) -> Iterable[Check]:
    """The checks that are no test's finding, such as that of a fair holdout."""
    worst: dict[str, Check] = {}
    for view, result in results.items():
        for check in (each for each in result.checks if result.finding(each.name) is None):
            if check.name not in worst or _SEVERITY[check.status] > _SEVERITY[worst[check.name].status]:
                worst[check.name] = replace(check, finding=_placed(check.finding, view))
    return worst.values()


def _placed(text: str, view: str) -> str:
    rows = "one summary row for each person" if view == views.PEOPLE else f"the rows of {view}"
    return f"{text} This was measured on {rows}." if view else text
