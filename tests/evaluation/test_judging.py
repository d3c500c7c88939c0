import pytest

from discreet.evaluation import judging
from discreet.evaluation.intervals import normal_bounds
from discreet.evaluation.judging import MeasuredGap, judge
from discreet.model.checks import Claim
from discreet.spec.limits import EvaluationLimits


def measured(gap, error, name="a", **options):
    return MeasuredGap(name, gap, 0, normal_bounds(gap, error), (0.02, 0.1), columns=[name], **options)


def judged(*measurements, checks=1, control=None):
    words = {"sentence": "{subject}: {value}.", "remedy": "Mend {columns}."}
    return judge(
        judging.Test("Test", "membership", measurements, control=control, claim=Claim("it holds", "it leaks"), **words),
        EvaluationLimits(),
        checks,
    )


@pytest.mark.parametrize(
    ("measurement", "status"),
    [
        (measured(0, 0.01), "pass"),
        (measured(0.04, 0.01), "pass"),
        (measured(0.06, 0.01), "fail"),
        (measured(-0.06, 0.01), "fail"),
        (measured(-0.5, 0.01, two_sided=False), "pass"),
        (measured(0, 0.06), "inconclusive"),
        (measured(0, 0.06, subgroup=True), "undecided"),
        (measured(0.18, 0.06, subgroup=True), "inconclusive"),
        (measured(0.5, 0.06, subgroup=True), "fail"),
    ],
)
def test_the_lower_bound_fails_and_the_upper_bound_passes(measurement, status):
    assert judged(measurement).status == status


def test_the_lower_bound_is_corrected_for_every_check_and_measurement():
    borderline = measured(0.052, 0.01)
    assert judged(borderline).status == "fail"
    assert judged(borderline, checks=20).status == "pass"
    assert judged(borderline, *[measured(0, 0.01)] * 20).status == "pass"


def test_an_attack_that_misses_its_control_is_inconclusive_unless_it_finds_a_leak():
    assert judged(measured(0, 0.01), control=[measured(0.5, 0.01)]).status == "pass"
    assert judged(measured(0, 0.01), control=[measured(0, 0.01)]).status == "inconclusive"
    assert judged(measured(0, 0.01), control=[]).status == "inconclusive"
    assert judged(measured(0.5, 0.01), control=[]).status == "fail"


def test_a_failure_names_the_failing_columns_worst_first():
    finding = judged(measured(0.2, 0.01, "a"), measured(0, 0.01, "b"), measured(0.3, 0.01, "c"))
    assert finding.remedy == "Mend c and a."
    assert (
        finding.text
        == "c: 30%. That is the worst of 3 tests. The gap, +30% (+28.0% to +32.0%), is more than the 2% allowed."
    )
