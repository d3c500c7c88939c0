"""Judge a synthetic table, from any generator, on fidelity, utility and privacy."""

from collections.abc import Iterator, Sequence
from typing import Unpack, get_args

from discreet.evaluation.comparison import MOST_ROWS, Comparison, first, size
from discreet.evaluation.fidelity.measure import measure_fidelity
from discreet.evaluation.judging import Family, Finding, Trial, judge
from discreet.evaluation.loading import load
from discreet.evaluation.naming import pool_rare_labels
from discreet.evaluation.privacy import closeness, linkage, membership
from discreet.evaluation.privacy.attacks import run_attacks
from discreet.evaluation.privacy.holdout import check_holdout
from discreet.evaluation.privacy.outcomes import Scene
from discreet.evaluation.released import check_untested, open_copy
from discreet.evaluation.request import Request
from discreet.evaluation.result import Evaluation
from discreet.evaluation.utility.measure import measure_utility
from discreet.model.arguments import Names, as_names
from discreet.model.checks import Check, Status, verdict
from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.seeds import choose_seed
from discreet.spec.limits import EvaluationLimits
from discreet.spec.policy import load_policy
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data, open_table


def evaluate_synthetic(
    train: Data,
    synthetic: Data | Sequence[Data],
    *,
    holdout: Data,
    target: str | None = None,
    person: str | None = None,
    knows: Names = None,
    sensitive: Names = None,
    exposure: str | None = None,
    claims: str | None = None,
    cost: str | None = None,
    features: Names = None,
    distance_columns: Names = None,
    policy: PathLike | EvaluationLimits | None = None,
    seed: int | None = None,
    **reading: Unpack[ReadOptions],
) -> Evaluation:
    """Compare `synthetic` (one table, or a list of all the copies released) with the rows that it was made from.

    `holdout` holds real people whom the generator never saw. Without a `seed`, the same inputs give the same result.
    """
    request = Request(
        policy if isinstance(policy, EvaluationLimits) else load_policy(policy).evaluation,
        choose_seed(seed or 0),
        person,
        target,
        exposure,
        claims,
        cost,
        *(tuple(as_names(names)) for names in (knows, sensitive, features, distance_columns)),
    )
    if exposure and not (claims or cost):
        raise InputError("Exposure is used only for prices. Name the claim count or the cost too.")
    given = synthetic if isinstance(synthetic, list | tuple) else [synthetic]
    if not given:
        raise InputError("Give at least one synthetic table.")
    announce("Reading the tables")
    real, held = open_table(train, [person, *request.named], **reading), open_table(holdout, **reading)
    copies = [open_copy(copy, reading) for copy in given]
    comparison, request, columns_left_out, untested = load(real, held, copies, request)

    announce("Measuring fidelity and utility")
    sample = pool_rare_labels(_sample(comparison))
    utility, utility_trials = measure_utility(comparison, sample, request)
    fidelity, fidelity_trials = measure_fidelity(sample, request)
    scene = Scene(comparison, request)
    trials = [*fidelity_trials, *utility_trials, *run_attacks(scene)]

    findings = _judge_all(trials, request.limits)
    parts = _checks_by_part(findings, [check_holdout(comparison, request.limits), *check_untested(untested)])
    checks = tuple(check for part in parts.values() for check in part)
    verdicts: dict[str, Status | None] = {name: verdict(part) if part else None for name, part in parts.items()}
    undecided = {each.name: each.text for family in findings.values() for each in family if each.check is None}
    return Evaluation(
        verdict=verdict(checks),
        verdicts=verdicts,
        checks=checks,
        left_out={trial.name: trial.if_empty for trial in trials if trial.is_left_out} | undecided,
        findings=findings,
        rows={"train": real.row_count, "holdout": held.row_count, "synthetic": size(comparison.synthetic)},
        copies=len(copies),
        columns=tuple(comparison.columns),
        columns_left_out=columns_left_out,
        notes=tuple(_sampling_notes(scene, real.row_count + held.row_count)),
        fidelity=fidelity,
        utility=utility,
        closeness=closeness.measure_closeness(scene),
    )


def _sample(comparison: Comparison) -> Comparison:
    tables = comparison.train, comparison.holdout, comparison.synthetic
    if max(map(size, tables)) <= MOST_ROWS:
        return comparison
    return comparison.take(*(first(rows, MOST_ROWS) for rows in tables))


def _judge_all(trials: Sequence[Trial], limits: EvaluationLimits) -> dict[Family, tuple[Finding, ...]]:
    tested = [trial for trial in trials if not trial.is_left_out]
    return {
        family: tuple(judge(trial, limits, len(tested)) for trial in tested if trial.family == family)
        for family in get_args(Family)
    }


def _checks_by_part(findings: dict[Family, tuple[Finding, ...]], conditions: list[Check]) -> dict[str, list[Check]]:
    parts: dict[str, list[Check]] = {"fidelity": [], "utility": [], "privacy": conditions}
    for family, found in findings.items():
        parts[family if family in parts else "privacy"] += [each.check for each in found if each.check]
    return parts


def _sampling_notes(scene: Scene, real_rows: int) -> Iterator[str]:
    comparison = scene.comparison
    largest_real, synthetic = max(size(comparison.train), size(comparison.holdout)), size(comparison.synthetic)
    if real_rows > comparison.real.stop:
        yield f"A sample of people, with {comparison.real.stop:,} rows, stands for the {real_rows:,} real rows."
    if max(largest_real, synthetic) > MOST_ROWS:
        yield f"Fidelity, the models and the density ratio use at most {MOST_ROWS:,} rows of each table."
    if largest_real > linkage.TARGETS:
        yield (
            f"Membership by distance attacks at most {membership.target_count(scene):,} rows of each real table, and"
            f" linkability and inference {linkage.TARGETS:,}. Each searches every synthetic row."
        )
    if synthetic > closeness.QUERIES:
        yield f"The closest record and the NNDR are found for {closeness.QUERIES:,} synthetic rows."
