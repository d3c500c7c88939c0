"""Synthetic records: set a holdout aside, synthesise from the rest, and attack the file as it was written."""

from pathlib import Path

import polars as pl

from discreet.evaluation.evaluate import evaluate_synthetic
from discreet.evaluation.judging import Finding
from discreet.evaluation.result import Evaluation
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.release.baseline import Baseline
from discreet.release.record.content import Exposure
from discreet.release.request import Request
from discreet.release.techniques.treatment import Treatment, as_evidence
from discreet.report.blocks import Fact
from discreet.synthesis.synthesise import synthesise
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.split import split_people
from discreet.tables.table import Table
from discreet.tables.write import write_table

MOST_ROWS, MOST_CELLS = 500_000, 20_000_000
"""Of a larger table, a sample of people of about this size is synthesised and tested."""


def apply(request: Request, baseline: Baseline, draft: Path) -> Treatment:
    holding, recipient = request.holding, request.recipient
    # Members of one household share values, so they must not stand on both sides of the split.
    unit = holding.spec.data.household or holding.repeated_person
    shape = {"rows": recipient.rows, "rules": recipient.rules}
    seed = request.seed(technique="synthetic", columns=request.attributes, unit=unit, **shape)
    train, holdout = _set_aside(request, unit, seed)
    announce(f"{request.name}: synthesising from {counted(len(train), 'row')}")
    # Rounded, or the size of the file would give away the exact size of the table.
    rows = recipient.rows or int(float(f"{len(train):.2g}"))
    made = synthesise(train, person=unit, seed=seed + 2, rows=rows, rules=recipient.rules)
    evaluations: list[Evaluation] = []
    types: dict[str, str] = {}

    def attack(written: Table) -> None:
        announce(f"{request.name}: testing the synthetic file")
        types.update(written.types)
        outcomes = recipient.model_dump(include={"target", "exposure", "claims", "cost"})
        evaluations.append(
            evaluate_synthetic(
                train,
                written,
                holdout=holdout,
                person=unit,
                knows=request.known_attributes,
                sensitive=request.sensitive,
                policy=holding.policy.evaluation,
                seed=seed + 3,
                **outcomes,
            )
        )

    write_table(made.chunks(), draft / request.data_file, guard=attack, like=holding.table)
    (evaluation,) = evaluations
    whole = len(train) + len(holdout) == holding.subject.rows
    return Treatment(
        gets=f"{counted(evaluation.rows['synthetic'], 'synthetic record')} in {counted(len(types), 'column')}.",
        kept=_kept(evaluation),
        after=_exposure(evaluation),
        checks=evaluation.checks,
        used=dict.fromkeys(types, "Synthetic."),
        left_out={name: f"Left out: {reason}." for name, reason in made.left_out.items() if name != unit},
        method=[
            Fact("Generator", _GENERATOR, "done by the tool"),
            Fact("Trained on", counted(len(train), "row") + ("" if whole else ", from a sample of people"), "measured"),
            Fact("Set aside first", f"{counted(len(holdout), 'row')}, of people whom it never saw", "measured"),
            Fact("Rules", "; ".join(recipient.rules) or "None", "declared"),
            Fact(
                "Seed", "Kept in the register, so that running again gives this file and no other.", "done by the tool"
            ),
        ],
        residual_risk=[
            "The privacy of synthetic data is tested, not proved. An attack that nobody has tried may do better.",
            "Patterns are kept on purpose, so the recipient learns what is usual for people like any given person.",
            "A synthetic row can resemble somebody by chance, and be mistaken for them.",
        ],
        terms=["The rows are described as synthetic, and are never taken for, or used to decide about, any person."],
        evidence=[*as_evidence(evaluation.page(), "The tests"), *as_evidence(made.page(), "The generator")],
        measured={"synthesis": made, "evaluation": evaluation},
        files={request.data_file: types},
        note=[
            "These rows are synthetic: none is the record of a person, though some will resemble real people.",
            _GENERATOR,
            "The largest amounts are smoothed and rare categories pooled, so extreme tails are not to be relied on.",
            "The number of rows is not that of the real table. Rows are independent: nobody has several.",
        ],
    )


_GENERATOR = (
    "Each column is drawn in turn from trees fitted to the real data. A number that few people hold is never copied."
)


def _set_aside(request: Request, unit: str | None, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    policy = request.holding.policy
    table = request.holding.table.select([*filter(None, [unit]), *request.attributes])
    rows = sample_people(table, min(MOST_ROWS, MOST_CELLS // len(table.columns)), person=unit, seed=seed)
    people = int(person_codes(rows, unit).max()) + 1
    share = min(0.5, max(policy.holdout, policy.holdout_people / people))
    return split_people(rows, share, person=unit, seed=seed + 1)


def _kept(evaluation: Evaluation) -> str:
    if prediction := evaluation.utility.prediction:
        model = prediction.models[0]
        return (
            f"Tested on real people, a model of {prediction.target} has {prediction.metric} "
            f"{model.synthetic.estimate:.3f} if trained on these rows, and {model.real.estimate:.3f} on real ones."
        )
    if detection := evaluation.fidelity.detection:
        auc = detection.synthetic.auc.estimate
        return f"A model tells these rows from real ones with AUC {auc:.3f}, where 0.5 is chance."
    return "Too few rows to measure."


def _exposure(evaluation: Evaluation) -> Exposure:
    found = evaluation.findings
    return Exposure(
        singling_out=_attacks(found["singling out"]),
        linkability=_attacks(found["linkability"]),
        inference=f"Of a value: {_attacks(found['inference'])} Of membership: {_attacks(found['membership'])}",
    )


def _attacks(findings: tuple[Finding, ...]) -> str:
    if succeeded := [each.name for each in findings if each.status == "fail"]:
        return f"A leak was found by {listed(succeeded)}."
    if unsure := [each.name for each in findings if each.status == "inconclusive"]:
        return f"A leak could not be ruled out by {listed(unsure)}."
    if passed := sum(each.status == "pass" for each in findings):
        return f"{counted(passed, 'attack')} did no better, within the policy's limits, on members than on others."
    return "There was nothing to test."
