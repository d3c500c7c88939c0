"""Differentially private synthetic records. Whether they are released rests only on the plan and the noisy values."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import Field

from discreet.dataset.dataset import Dataset
from discreet.evaluation.cross_fitting import Fold, assign_folds, evaluate_cross_fitted
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.model.checks import Check, Claim
from discreet.model.errors import DiscreetError
from discreet.model.progress import announce
from discreet.model.wording import counted, exact, listed, percent
from discreet.private_synthesis.options import (
    USUAL_DELTA,
    OutcomeColumns,
    PrivateSynthesisOptions,
    PublicDomain,
    read_privacy_cost,
)
from discreet.private_synthesis.result import PrivateSynthesis
from discreet.private_synthesis.summary import BETTER, MOST_NOISE, STANDARD_ERRORS, ModelSummary
from discreet.private_synthesis.synthesise import (
    NAME,
    SynthesisQuestion,
    mechanism_for,
    preview_synthesis,
    read_rules,
    rehearsed_model,
    synthesise_privately,
)
from discreet.report.blocks import Fact
from discreet.tables.read import open_table
from discreet.tables.table import Table
from discreet.tables.write import write_table
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.spending import budget_check, check_allowed, epsilon_of, guarantee, rehearse_charge
from discreet.techniques.core.treatment import Exposure, Outlook, Overview, Treatment, as_evidence
from discreet.techniques.synthetic import SyntheticSettings

_FOLDS, _EVALUATED_ROWS = 3, 100_000
_USABLE = Claim("the noise leaves the columns fit to use", "the noise drowns too much of the data")


class PrivateSyntheticSettings(SyntheticSettings):
    epsilon: float | None = Field(None, gt=0)
    delta: float | None = Field(None, ge=0, lt=1)
    max_rows: int | None = Field(None, ge=1)


class PrivateSynthetic(Technique[PrivateSyntheticSettings]):
    name = NAME
    title = "Private synthetic data"
    reason = "Anybody can get these rows, and no test foresees every attack. Noise limits what they tell of any person."
    protection = "Analysts see differentially private synthetic records only."
    precedence = 25
    Options = PrivateSyntheticSettings
    thresholds = ("epsilon", "delta", "max_unusable")
    record_level = False
    true_records = False
    spends_budget = True

    def suits(self) -> bool:
        recipient = self.request.recipient
        return recipient.relationship == "public" and recipient.needs == "realistic-records" and self._is_one_table

    def against(self) -> str:
        if self.request.is_internal:
            return "It would add noise, and spend the budget that outsiders' requests need, for staff who are trusted."
        if self.request.recipient.needs == "true-records":
            return "Its rows belong to nobody, and the recipient needs true ones."
        if self.request.recipient.needs != "realistic-records":
            return "Tables suffice, and are more precise where the budget goes on them alone."
        if not self._is_one_table:
            return "It makes one table, and the recipient needs linked ones."
        return "It would spend the budget and keep less detail, for a recipient whom terms bind. Its privacy is proved."

    def check(self) -> None:
        super().check()
        mechanism_for(self.context.dataset, self._asked)

    def describe(self) -> Outlook:
        context, asked = self.context, self._asked
        check_allowed(self.request, asked.cost)
        question = SynthesisQuestion.of(context.dataset, asked, context.register)
        drawn_on = question.stored.drawn_on if question.stored else None
        charge = rehearse_charge(context, question.key, asked.cost, question.is_paid, drawn_on)
        forecast = preview_synthesis(question)
        summary, warnings = forecast.summary, [*charge.refusals, *forecast.warnings]
        if _usable_check(summary, context.policy.max_unusable).status != "pass":
            warnings.append(f"This is likely to fail{charge.spent_anyway}.")
        rows = f"{asked.rows:,}" if asked.rows else f"About {float(f'{summary.noisy_rows:.2g}'):,.0f}"
        return Outlook(
            gets="Nothing." if charge.refusals else f"{rows} differentially private synthetic records.",
            cost=charge.cost,
            columns=[name for name in asked.domains if name not in summary.left_out],
            warnings=warnings,
            figures={**charge.figures, "forecast": summary},
            blocks=summary.blocks(),
        )

    def specimen(self, rows: int) -> dict[str, pl.Series]:
        dataset, asked = self.context.dataset, self._asked
        model = rehearsed_model(dataset, mechanism_for(dataset, asked), 0)
        return next(model.chunks(rows, [0], read_rules(asked))).to_dict() if model.names else {}

    def apply(self, folder: Path) -> Treatment:
        request, context, asked = self.request, self.context, self._asked
        check_allowed(request, asked.cost)
        if context.register.budgets.balance(context.population) is None:
            asked = replace(asked, budget=context.policy.epsilon, delta_budget=context.policy.delta)
        made = synthesise_privately(context.dataset, asked, context.register)
        types: dict[str, str] = {}
        evaluations: list[Evaluation | str] = []

        def evaluate(written: Table) -> None:
            types.update(written.types)
            evaluations.append(self._evaluation(made, written))

        write_table(made.chunks(), folder / request.data_file, guard=evaluate)
        (evaluation,), summary, promise = evaluations, made.summary, guarantee(made.epsilon, made.delta)
        tested = {} if isinstance(evaluation, str) else {"evaluation": evaluation}
        outcome = (
            f"It could not be made: {evaluation}"
            if isinstance(evaluation, str)
            else f'Its verdict was "{evaluation.verdict}".'
        )
        return Treatment(
            gets=f"{counted(made.rows, 'synthetic record')} at epsilon {exact(made.epsilon)}.",
            kept=_kept(summary),
            overview=_overview(summary),
            after=Exposure(
                singling_out="No row is a person's: all are drawn from noisy totals.",
                linkability="A row that matches somebody would be about as likely if they were not in the table.",
                inference=promise,
            ),
            checks=[budget_check(made), _usable_check(summary, context.policy.max_unusable)],
            conditions=summary.cautions(),
            used=dict.fromkeys(types, "Synthetic, with differential privacy."),
            left_out=dict.fromkeys(summary.left_out, "Left out: no value was declared, or common enough to show."),
            method=[
                Fact("Epsilon and delta", f"{exact(made.epsilon)} and {exact(made.delta)}", "declared"),
                Fact("Mechanism", summary.method(), "done by the tool"),
                Fact("Limits on each person", made.limits, "done by the tool"),
                Fact("Rules", "; ".join(asked.rules) or "None", "declared"),
                Fact(
                    "Evaluation",
                    f"{outcome} It reads the true rows, so it decides nothing, and stays in this record.",
                    "measured" if tested else "missing",
                ),
            ],
            residual_risk=[
                "The promise covers one person at a time, as the spec defines a person. A family or a fleet has less.",
                "Patterns are kept on purpose, so the recipient learns what is usual for people like any given person.",
                "Epsilon adds up over releases, and says nothing of the records that others have been given.",
                "Withholding this file because of its evaluation would itself say something of the true rows.",
            ],
            terms=["The rows are described as synthetic and noised, and are never taken for any person's."],
            evidence=[
                *as_evidence(made.page(), "The generator"),
                *(section for each in tested.values() for section in as_evidence(each.page(), "The evaluation")),
            ],
            measured={"private_synthesis": made, **tested},
            files={request.data_file: types},
            note=[
                "These rows are synthetic: none is the record of a person, though some will resemble real people.",
                f"They have differential privacy at epsilon {exact(made.epsilon)}, delta {exact(made.delta)}.",
                promise,
                f"{summary.method()} The noise was drawn on {made.drawn_on}.",
                made.limits,
                *summary.measured(),
                STANDARD_ERRORS,
                *summary.cautions(),
                "The number of rows is no true figure. Nobody has several, and extremes are not kept.",
            ],
        )

    @property
    def _is_one_table(self) -> bool:
        return not self.context.spec.tables or bool(self.request.recipient.table)

    @cached_property
    def _asked(self) -> PrivateSynthesisOptions:
        spec, settings, unit = self.context.spec, self.options, self.context.dataset.unit
        delta = min(USUAL_DELTA, self.context.policy.delta or USUAL_DELTA) if settings.delta is None else settings.delta
        domains = {
            name: PublicDomain.of(name, spec.columns[name]) for name in self.request.attributes if name != unit.weight
        }
        weight = spec.columns.get(unit.weight or "")
        return PrivateSynthesisOptions(
            cost=read_privacy_cost(epsilon_of(self.request), delta),
            population=spec.data.population,
            domains=domains,
            outcomes=OutcomeColumns(settings.exposure, settings.claims, settings.cost, settings.target),
            max_rows=settings.max_rows,
            max_weight=PublicDomain.of(str(unit.weight), weight).largest if weight else None,
            edition=spec.data.edition,
            recipient=self.request.name,
            rows=settings.rows,
            rules=settings.rules,
        )

    def _evaluation(self, made: PrivateSynthesis, written: Table) -> Evaluation | str:
        """Or why there is none. No real person is set aside: the attacks are on rehearsals, each without a third."""
        announce(f"{self.request.name}: evaluating the synthetic file, for the record")
        dataset, request, seed = self.context.dataset.select(self._asked.domains), self.request, made.model.seed
        try:
            rows, mechanism, folds = dataset.sample(_EVALUATED_ROWS), mechanism_for(dataset, self._asked), []
            for place, held_out in enumerate(assign_folds(rows, dataset.sampling_unit, seed, _FOLDS)):
                model = rehearsed_model(
                    Dataset(open_table(rows.filter(~held_out)), dataset.unit), mechanism, seed + place + 1
                )
                if lacking := [name for name in made.columns if name not in model.names]:
                    return f"a rehearsal on fewer people found nothing of {listed(lacking)}."
                drawn = pl.concat(model.chunks(int((~held_out).sum()), [seed, place], made.rules))
                folds.append(Fold(held_out, open_table(drawn[list(made.columns)])))
            options = EvaluationOptions(
                limits=self.context.policy.evaluation,
                seed=seed,
                knows=tuple(name for name in request.known_attributes if name in made.columns),
                sensitive=tuple(name for name in request.sensitive if name in made.columns),
                features=tuple(name for name in self.options.features if name in made.columns),
                **self._asked.outcomes._asdict(),
            )
            return evaluate_cross_fitted(
                Dataset(open_table(rows), dataset.unit), options, synthetic=[written], folds=folds
            )
        except DiscreetError as error:
            return error.worded("spec")


def _kept(summary: ModelSummary) -> str:
    outcomes = "".join(
        f" The noise adds about {each.relativities:.2g} to a log-relativity of {each.column}."
        for each in summary.outcomes
    )
    return (
        f"Each column's distribution, and {counted(len(summary.associations), 'table')} of several columns.{outcomes}"
    )


def _usable_check(summary: ModelSummary, most: float) -> Check:
    """By the noise and the noisy counts alone. An outcome was asked for by name, so it must be usable."""
    finding = f"The noise misplaces at most {percent(MOST_NOISE)} of any column's rows."
    if summary.unusable:
        allowed = f"The policy allows {percent(most)} of the columns to be, but no outcome."
        finding = f"Too noisy to use: {listed(summary.unusable)}. {allowed}"
    if summary.unusable_share <= most and not summary.unpriced:
        return _USABLE.check("Usable columns", "pass", finding)
    return _USABLE.check(
        "Usable columns", "fail", finding, f"{BETTER} Asking again spends more, so try it with --preview."
    )


def _overview(summary: ModelSummary) -> Overview:
    modelled = [each.column for each in summary.outcomes]
    return Overview(
        alone=0,
        alone_because="No row is a person's: all are drawn from noised totals.",
        kept=1 - summary.unusable_share,
        kept_of="of the columns are precise enough to use",
        good_for=(
            "Publication, teaching and test systems.",
            "Each column's distribution, and the associations that the package names.",
            *[f"Broad relativities for {listed(modelled)}."] * bool(modelled),
        ),
        not_good_for=(
            "Small groups, the largest values, and associations that were not measured.",
            "Standard errors and tests of significance, which come out too confident.",
        ),
    )
