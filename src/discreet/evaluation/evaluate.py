"""Judge a synthetic table, from any generator, on fidelity, utility and privacy."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from operator import call
from typing import Any

from discreet.dataset.dataset import Dataset
from discreet.evaluation.comparison import MOST_ROWS, SAMPLE_CELLS, Comparison, first, size
from discreet.evaluation.copies.rescaling import undo_rescaling
from discreet.evaluation.display_groups import pool_rare_labels
from discreet.evaluation.fidelity.measure import measure_fidelity
from discreet.evaluation.judging import Test
from discreet.evaluation.linked.flat import history_tests
from discreet.evaluation.loading import LoadedTables, load
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.privacy import closeness, linkage, membership
from discreet.evaluation.privacy.attacks import run_attacks
from discreet.evaluation.privacy.holdout import check_holdout
from discreet.evaluation.privacy.outcomes import AttackContext
from discreet.evaluation.released import check_untested
from discreet.evaluation.result import Evaluation
from discreet.evaluation.utility.measure import measure_utility
from discreet.evaluation.verdict import checks_by_part, judge_all, left_out
from discreet.model.checks import Status, verdict
from discreet.model.kernels import in_threads
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.tables.table import Table


def evaluate(dataset: Dataset, options: EvaluationOptions, *, synthetic: Sequence[Table], holdout: Table) -> Evaluation:
    """Compare every released copy with `dataset`, which they were made from, and with people who were held out."""
    announce("Reading the tables")
    loaded = load(dataset, holdout, synthetic, options)
    return measure_and_judge(loaded, dataset.table.row_count, holdout.row_count, len(synthetic))


def measure_and_judge(
    loaded: LoadedTables, train_rows: int, holdout_rows: int, copies: int, own: Collection[str] | None = None
) -> Evaluation:
    """Run every test. The counts are of the tables as they were given.

    For one of several linked tables, `own` names the columns that are not its ancestors'. The fidelity of the others,
    and whole histories, are judged elsewhere.
    """
    comparison, folds, options = loaded.comparison, loaded.folds, loaded.options
    is_cross_fitted = len(folds) > 1
    announce("Measuring fidelity and utility")
    sample = pool_rare_labels(_sample(comparison))
    samples = [pool_rare_labels(_sample(fold)) for fold in folds] if is_cross_fitted else [sample]
    jobs: list[Callable[[], Any]] = [
        lambda: measure_utility(comparison, samples, options),
        lambda: measure_fidelity(sample, options),
        lambda: [undo_rescaling(each) for each in (comparison, *(folds if is_cross_fitted else ()))],
    ]
    (utility, utility_tests), (fidelity, fidelity_tests), ((as_copied, rescaled), *undone) = in_threads(call, jobs)
    fidelity_tests = [_about(test, own or ()) for test in fidelity_tests]
    release = AttackContext(as_copied, options)
    contexts = [AttackContext(fold, options) for fold, _ in undone] or [release]
    tests = [*fidelity_tests, *utility_tests, *run_attacks(release, contexts, loaded.copied_identifiers)]
    tests += history_tests(comparison, folds, options) if own is None else []

    findings = judge_all(tests, options.limits)
    parts = checks_by_part(findings, [check_holdout(folds, options.limits), *check_untested(loaded.untested)])
    checks = tuple(check for part in parts.values() for check in part)
    verdicts: dict[str, Status | None] = {name: verdict(part) if part else None for name, part in parts.items()}
    rows = {"train": train_rows, "holdout": holdout_rows, "synthetic": size(comparison.synthetic)}
    return Evaluation(
        verdict=verdict(checks),
        verdicts=verdicts,
        checks=checks,
        left_out=left_out(tests, findings),
        findings=findings,
        rows=rows,
        copies=copies,
        folds=len(folds),
        tested=_what_was_tested(loaded, rows, copies),
        columns=tuple(comparison.columns),
        columns_left_out=loaded.columns_left_out,
        notes=tuple(_notes(release, rescaled)),
        fidelity=fidelity,
        utility=utility,
        closeness=closeness.measure_closeness(contexts[0].sample()),
    )


def _about(test: Test, columns: Collection[str]) -> Test:
    """With only the measurements that involve these columns, if any does."""
    involved = [each for each in test.measurements if any(name in columns for name in each.columns)]
    return replace(test, measurements=involved or test.measurements)


def _what_was_tested(loaded: LoadedTables, rows: dict[str, int], copies: int) -> str:
    comparison, folds = loaded.comparison, len(loaded.folds)
    made = f"{rows['synthetic']:,} synthetic rows" + (f" in {copies} copies" if copies > 1 else "")
    columns = counted(len(comparison.columns), "column")
    weighted = "" if comparison.weights is None else " Fidelity and utility are those of the weighted real table."
    if folds == 1:
        real = f"{rows['train']:,} training and {rows['holdout']:,} holdout rows"
        return f"{made} were compared with {real}, on {columns}.{weighted}"
    return (
        f"The {made} were made from all {rows['train']:,} real rows. They were compared with those rows on {columns},"
        f" for fidelity and prices, and were searched for copies. The generator was also fitted {folds} more times,"
        f" each time without some of the {comparison.real_people:,} people, so that everybody was held out once. The"
        " attacks that set members against others, and the models tested on real people, used those rows and not the"
        f" released ones. Coefficients, rating factors and distances are shown for the first of those fits.{weighted}"
    )


def _sample(comparison: Comparison) -> Comparison:
    tables = comparison.train, comparison.holdout, comparison.synthetic
    if max(map(size, tables)) <= MOST_ROWS:
        return comparison
    return comparison.take(*(first(rows, MOST_ROWS) for rows in tables))


def _notes(context: AttackContext, rescaled: Sequence[str]) -> Iterator[str]:
    comparison = context.comparison
    if rescaled:
        yield f"The release holds real values of {listed(rescaled)}, shifted or scaled. The attacks undid that first."
    largest_real, synthetic = max(size(comparison.train), size(comparison.holdout)), size(comparison.synthetic)
    if largest_real > (rows := SAMPLE_CELLS // len(comparison.columns)):
        yield f"The closest record and the NNDR use {rows:,} rows of each real table."
    if max(largest_real, synthetic) > MOST_ROWS:
        yield f"Fidelity, the models and the density ratio use at most {MOST_ROWS:,} rows of each table."
    if largest_real > linkage.TARGETS:
        yield (
            f"Membership by distance attacks at most {membership.target_count(context):,} rows of each real table, and"
            f" linkability and inference {linkage.TARGETS:,}. Each searches every synthetic row."
        )
    if synthetic > closeness.QUERIES:
        yield f"The closest record and the NNDR are found for {closeness.QUERIES:,} synthetic rows."
