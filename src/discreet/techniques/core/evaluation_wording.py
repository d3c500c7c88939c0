"""An evaluation of synthetic records, in the words of the record."""

from discreet.evaluation.judging import CheckFinding
from discreet.evaluation.result import Evaluation
from discreet.model.wording import counted, listed, percent
from discreet.techniques.core.treatment import Exposure, Overview

_USES = {
    "Each column's distribution": "Seeing how each column is spread.",
    "Associations": "Exploring how columns go together.",
    "Persistence": "Following people from one row to the next.",
    "Train on synthetic, test on real": "Fitting a model for use on real people.",
    "Price level": "Rough levels of claim frequency and cost.",
    "Large losses": "A first view of large losses.",
}
"""What each check shows the rows to be good for, if it passes."""


def kept(evaluation: Evaluation) -> str:
    share, measure = _share_kept(evaluation)
    return "Too few rows to measure." if share is None else f"It keeps {percent(share, 2)} {measure}."


def overview(evaluation: Evaluation) -> Overview:
    share, measure = _share_kept(evaluation)
    passed = {check.name: check.status == "pass" for check in evaluation.checks}
    return Overview(
        alone=0,
        alone_because="No row is a person's, and our attacks found no leak past the policy's limits.",
        kept=share,
        kept_of=measure,
        good_for=tuple(use for name, use in _USES.items() if passed.get(name)),
        not_good_for=(
            *(use for name, use in _USES.items() if passed.get(name) is False),
            "Exact totals, small groups and rare combinations.",
            "Decisions about any one person.",
        ),
    )


def _share_kept(evaluation: Evaluation) -> tuple[float | None, str]:
    """Of a model's skill above chance or, where real rows give a model none to speak of, of the two-way tables."""
    if prediction := evaluation.utility.prediction:
        model = prediction.models[0]
        if model.real.low > 0.5:
            skill = (model.synthetic.estimate - 0.5) / (model.real.estimate - 0.5)
            return min(max(skill, 0), 1), f"of a model's power to predict {prediction.target} for real people"
    for name, what in (("2-way tables", "two-way table"), ("Each column's distribution", "column")):
        if (finding := evaluation.finding(name)) and finding.scores:
            return 1 - finding.scores[0].value, f"of the rows in the right cell, in the {what} that fits worst"
    return None, ""


def exposure(evaluation: Evaluation) -> Exposure:
    found = evaluation.findings
    return Exposure(
        singling_out=_attacks(found["singling out"]),
        linkability=_attacks(found["linkability"]),
        inference=f"Of a value: {_attacks(found['inference'])} Of membership: {_attacks(found['membership'])}",
    )


def _attacks(findings: tuple[CheckFinding, ...]) -> str:
    if succeeded := [each.name for each in findings if each.status == "fail"]:
        return f"A leak was found by {listed(succeeded)}."
    if unsure := [each.name for each in findings if each.status == "inconclusive"]:
        return f"A leak could not be ruled out by {listed(unsure)}."
    if passed := sum(each.status == "pass" for each in findings):
        return f"{counted(passed, 'attack')} did no better, within the policy's limits, on members than on others."
    return "There was nothing to test."
