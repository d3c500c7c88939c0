"""Synthetic records: fit a generator, attack it on people whom it did not see, and check the file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field

from discreet.evaluation.options import OUTCOMES, EvaluationOptions
from discreet.evaluation.released import MOST_CELLS
from discreet.evaluation.result import Evaluation
from discreet.model.checks import Check
from discreet.model.errors import InputError, Option
from discreet.model.identity import Stated
from discreet.model.progress import announce
from discreet.report.blocks import Fact
from discreet.spec.faults import Place
from discreet.spec.release import Words
from discreet.synthesis.capacity import releasable_columns
from discreet.synthesis.linked.result import LinkedSynthesis
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.result import Synthesis
from discreet.synthesis.view import too_many_columns
from discreet.techniques.core.evaluation_wording import exposure, kept, overview
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.synthetic_notes import column_notes
from discreet.techniques.core.synthetic_trial import SyntheticTrial
from discreet.techniques.core.treatment import Outlook, Treatment, as_evidence
from discreet.techniques.core.trial import Trial
from discreet.techniques.core.whole_people import WholePeople


class SyntheticSettings(Settings):
    rows: int | None = Field(None, ge=1)
    rules: tuple[str, ...] = ()
    target: Words | None = None
    exposure: Words | None = None
    claims: Words | None = None
    cost: Words | None = None
    features: tuple[Words, ...] = ()

    def columns_named(self) -> Iterator[tuple[Place, str]]:
        yield from (((key,), name) for key in OUTCOMES if (name := getattr(self, key)))
        yield from ((("features", at), name) for at, name in enumerate(self.features))


class Synthetic(Technique[SyntheticSettings]):
    name = "synthetic"
    title = "Synthetic data"
    reason = "An outsider needs rows that behave like the real ones, but not rows that belong to anybody."
    protection = "Analysts see synthetic records only, which were attacked before release."
    precedence = 30
    version = 3
    Options = SyntheticSettings
    true_records = False
    takes_linked = True
    thresholds = ("holdout", "holdout_people", "evaluation")

    def suits(self) -> bool:
        return self.request.recipient.needs == "realistic-records"

    def against(self) -> str:
        if self.request.is_internal:
            return "It would cost accuracy, and hide little from staff who can see the live records."
        if self.request.recipient.needs == "true-records":
            return "Its rows belong to nobody, and the recipient needs true ones."
        return "It would hand over rows where tables suffice, and its privacy is tested, where that of noise is proved."

    def check(self) -> None:
        super().check()
        if self.options.rows and self.options.rows > (most := int(MOST_CELLS / self._trial.width)):
            raise InputError(f"every synthetic row must be attacked, so rows can be at most {most:,}.")

    def identity(self) -> dict[str, Stated]:
        """The input alone fixes the holdout and the model, so that no change of a name or a size rerolls the tests."""
        return {}

    def describe(self) -> Outlook:
        trial, fewer = self._trial, self._fewer_columns
        return Outlook(
            gets=f"{trial.worded(self.options.rows or trial.usual_rows)}, if they pass the attacks.",
            cost=f"It learns from {trial.counted(trial.size)}. {trial.design}",
            columns=self.request.attributes,
            warnings=[] if fewer is None else [too_many_columns(trial.people, fewer)],
        )

    def specimen(self, rows: int) -> Mapping[str, pl.Series]:
        return self._trial.specimen(
            self._trial.synthesise(SynthesisOptions(seed=0, rows=rows, rules=self.options.rules))
        )

    def apply(self, folder: Path) -> Treatment:
        request, context, options, seed, trial = self.request, self.context, self.options, self.seed, self._trial
        drawing = SynthesisOptions(seed=seed + 2, rows=options.rows or trial.usual_rows, rules=options.rules)
        asked = EvaluationOptions(
            limits=context.policy.evaluation,
            seed=seed + 3,
            knows=tuple(request.known_attributes),
            sensitive=tuple(request.sensitive),
            **options.model_dump(include={*OUTCOMES, "features"}),
        )
        announce(f"{request.name}: synthesising from {trial.counted(trial.size)}")
        made, outcomes = trial.fit(drawing), []
        files = trial.write(made, folder, request, lambda rows: outcomes.append(trial.test(made, rows, drawing, asked)))
        ((evaluation, size),) = outcomes
        return trial.complete(replace(self._treatment(made, evaluation, size), files=files), made)

    def _treatment(self, made: Synthesis | LinkedSynthesis, evaluation: Evaluation, size_tested: int) -> Treatment:
        """What is said of one table and of linked tables alike."""
        unit, trial, tested = self.context.dataset.sampling_unit, self._trial, evaluation.tested
        if made.rows < size_tested:
            tested += f" The file holds the first {made.rows:,} of those synthetic {trial.unit[1]}."
        elif made.rows > size_tested:
            tested += f" Those are the file's first {trial.unit[1]}. Since they did not pass, the rest were not tested."
        trained = trial.counted(trial.size) + (", from a sample of people" if trial.is_sample else "")
        return Treatment(
            gets="",
            kept=kept(evaluation),
            overview=overview(evaluation),
            after=exposure(evaluation),
            checks=with_private_offer(self._with_fewer_columns(list(evaluation.checks))),
            used=dict.fromkeys(made.columns, "Synthetic.") | dict.fromkeys(made.keys, "A fresh key."),
            left_out={name: f"Left out: {reason}." for name, reason in made.left_out.items() if name != unit},
            method=[
                Fact("Generator", _GENERATOR, "done by the tool"),
                Fact("Rules", "; ".join(self.options.rules) or "None", "declared"),
                Fact(
                    "Seed",
                    "Kept in the register, so that running again gives this file and no other.",
                    "done by the tool",
                ),
                Fact("Trained on", trained, "measured"),
                Fact("People to test it on", trial.design, "done by the tool"),
                Fact("What was tested", tested, "done by the tool"),
            ],
            residual_risk=[
                "The privacy of synthetic data is tested, not proved. An attack that nobody has tried may do better.",
                "Patterns are kept on purpose, so the recipient learns what is usual for people like any given person.",
                "A synthetic row can resemble somebody by chance, and be mistaken for them.",
            ],
            terms=[
                "The rows are described as synthetic, and are never taken for, or used to decide about, any person."
            ],
            evidence=[*as_evidence(evaluation.page(), "The tests"), *as_evidence(made.page(), "The generator")],
            measured={"synthesis": made, "evaluation": evaluation},
            membership=_membership(evaluation),
            note=[
                "These rows are synthetic: none is the record of a person, though some will resemble real people.",
                _GENERATOR,
                *column_notes(made, self.context.dataset.unit.weight),
            ],
        )

    @cached_property
    def _trial(self) -> Trial[Any, Any]:
        given = self.request.attributes, self.context.policy, self.seed
        if self.context.dataset.linked:
            return WholePeople.plan(self.context.dataset, *given)
        return SyntheticTrial.plan(self.dataset, *given)

    @property
    def _fewer_columns(self) -> list[str] | None:
        """If the table is too small for its columns, a set that is few enough. Those that matter most are in it."""
        needed = [*(name for _, name in self.options.columns_named()), *self.request.sensitive]
        fewer = releasable_columns(self._trial.parameters, self._trial.affordable, needed)
        return fewer if len(fewer) < len(self._trial.parameters) else None

    def _with_fewer_columns(self, checks: list[Check]) -> list[Check]:
        """If the table is too small for its columns, the first check that did not pass names fewer."""
        first = next((check for check in checks if check.status != "pass"), None)
        if first is None or len(fewer := self._fewer_columns or []) < 2:
            return checks
        line = Option("columns", fewer).worded("spec")
        advice = f"There are few people for so many columns. Fewer stand a better chance, such as {line}."
        return [replace(each, remedy=advice) if each is first else each for each in checks]


_GENERATOR = (
    "Each column is drawn in turn from trees fitted to the real data. A number that few people hold is never copied."
)


def with_private_offer(checks: list[Check]) -> list[Check]:
    """The first inconclusive check also names the technique that needs no test."""
    first = next((check for check in checks if check.status == "inconclusive"), None)
    offer = 'Or try technique = "private-synthetic" with --preview: its privacy is proved, and spends the budget.'
    return [replace(each, remedy=f"{each.remedy} {offer}".strip()) if each is first else each for each in checks]


def _membership(evaluation: Evaluation) -> dict[str, float]:
    """The advantage of each attack that ranks people, for weighing several files together."""
    ranked = (each for each in evaluation.findings["membership"] if each.scores and each.scores[0].reference == 0.5)
    return {each.name: each.scores[0].gap.estimate for each in ranked}
