"""The fidelity checks, with their words."""

from dataclasses import dataclass

from discreet.evaluation.comparison import Comparison
from discreet.evaluation.fidelity.associations import associations
from discreet.evaluation.fidelity.detection import Detection, detect, measure_detection
from discreet.evaluation.fidelity.distributions import Distribution, distribution
from discreet.evaluation.fidelity.tables import Sizes, cross, table_errors
from discreet.evaluation.judging import MeasuredGap, Test
from discreet.evaluation.options import EvaluationOptions
from discreet.model.checks import Claim

_TABLES = {1: "Each column's distribution", 2: "2-way tables", 3: "3-way tables"}
_TOGETHER = "Model {columns} together: make each a predictor of the others, or use smaller leaves."


@dataclass(frozen=True)
class TableError:
    """The mean share of rows that the tables misplace."""

    ways: int
    tables: int
    synthetic: float
    real: float


@dataclass(frozen=True)
class Fidelity:
    distributions: tuple[Distribution, ...]
    """Worst column first."""
    tables: tuple[TableError, ...]
    detection: Detection | None


def measure_fidelity(comparison: Comparison, options: EvaluationOptions) -> tuple[Fidelity, list[Test]]:
    sizes = Sizes.of(comparison)
    crossings = {ways: cross(comparison, options, ways) for ways in _TABLES}
    errors = {ways: sorted(table_errors(crossings[ways], sizes, options), key=_fit) for ways in _TABLES}
    detection = detect(comparison)
    tests = [
        Test(
            name,
            "fidelity",
            errors[ways],
            claim=_spread_alike(ways),
            sentence="The table of {subject} misplaces {value} of the rows, and a real sample misplaces {reference}.",
            remedy="Check the types, units and labels of {columns}, and model them more finely."
            if ways == 1
            else _TOGETHER,
            if_empty="There are too few columns.",
        )
        for ways, name in _TABLES.items()
    ]
    tests += [
        Test(
            "Associations",
            "fidelity",
            associations(crossings[2], comparison, options),
            claim=Claim(
                "columns go together as they do in the real data",
                "some columns do not go together as they do in the real data",
            ),
            sentence="The association of {subject} is {value}; in the real data it is {reference}.",
            remedy=_TOGETHER,
            if_empty="Fewer than two columns vary enough.",
        ),
        Test(
            "Telling synthetic from real",
            "fidelity",
            measure_detection(detection, options, list(min(errors[1] + errors[2], key=_fit).columns)),
            claim=Claim("the rows cannot easily be told from real ones", "the rows are easily told from real ones"),
            sentence="A model tells synthetic rows from real with an AUC of {value}; on real rows it gets {reference}.",
            remedy="Look for rules that the synthetic rows break, starting with the worst table: {columns}.",
            if_empty="There are too few people to train a model on.",
        ),
    ]
    drawn = comparison.each(lambda column: distribution(column, comparison))
    distributions = tuple(drawn[error.columns[0]] for error in errors[1])
    tables = tuple(_mean_error(ways, measured) for ways, measured in errors.items() if measured)
    return Fidelity(distributions, tables, detection), tests


def _fit(error: MeasuredGap) -> float:
    return error.reference - error.value


def _mean_error(ways: int, errors: list[MeasuredGap]) -> TableError:
    count = len(errors)
    return TableError(ways, count, sum(m.value for m in errors) / count, sum(m.reference for m in errors) / count)


def _spread_alike(ways: int) -> Claim:
    what = ("column", "pair of columns", "set of three columns")[ways - 1]
    return Claim(
        f"every {what} that was tested is spread much like the real one", f"a {what} is spread unlike the real one"
    )
