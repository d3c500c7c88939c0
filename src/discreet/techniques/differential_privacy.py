"""Differentially private tables. What is released, and whether, rests only on the plan and the noisy figures."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl
from pydantic import Field

from discreet.dp.mechanism import Mechanism
from discreet.dp.options import StatisticsOptions, read_tables
from discreet.dp.questions import find_question
from discreet.dp.rehearsal import expected_grid, rehearse
from discreet.dp.result import PrivateStatistics
from discreet.dp.statistics import release_statistics
from discreet.dp.true_errors import true_errors
from discreet.dp.usability import unusable_shares
from discreet.dp.view import INTERVALS, NoisyTable
from discreet.dp.workload import Workload
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.model.wording import counted, exact, listed, number, percent
from discreet.report.blocks import Fact
from discreet.spec.faults import Place
from discreet.spec.statistics import TableRequest
from discreet.tables.write import write_table
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.request import Request
from discreet.techniques.core.spending import budget_check, check_allowed, epsilon_of, guarantee, rehearse_charge
from discreet.techniques.core.treatment import Exposure, Outlook, Overview, Treatment, as_evidence

_FIGURE_COLUMNS = {
    "estimate": "The noised figure.",
    "low": "The low end of its 95% interval.",
    "high": "The high end of its 95% interval.",
    "statistic": "What the figure measures.",
    "noised": "Always true: no figure is exact.",
    "usable": "False where noise, clamping or capping is too large for the figure to be used.",
}
_FEWER = "Fewer tables, wider groups, more epsilon, or bounds and caps that fit the data would do better."
_USABLE = Claim("enough of the figures are precise enough to use", "too many of the figures are lost in the noise")


class StatisticsSettings(Settings):
    epsilon: float | None = Field(None, gt=0)
    delta: float | None = Field(None, ge=0, lt=1)
    max_rows: int | None = Field(None, ge=1)
    tables: tuple[TableRequest, ...] = ()

    def columns_named(self) -> Iterator[tuple[Place, str]]:
        return ((("tables", index), name) for index, table in enumerate(self.tables) for name in table.columns)


class DifferentialPrivacy(Technique[StatisticsSettings]):
    name = "differential-privacy"
    title = "Differential privacy"
    reason = "Tables suffice, so no record need leave. Noise limits what they tell of any person."
    protection = "Analysts see differentially private statistics only."
    precedence = 20
    Options = StatisticsSettings
    thresholds = ("epsilon", "delta", "max_unusable")
    record_level = False
    spends_budget = True

    def suits(self) -> bool:
        return self.request.recipient.needs == "aggregates"

    def against(self) -> str:
        if self.suits():
            return "It would add noise, and spend the budget that outsiders' requests need, for staff who are trusted."
        if self.request.recipient.needs == "exact-totals":
            return "Its protection is proved, but it adds noise to every figure, and the recipient needs true ones."
        reason = "It gives tables that are fixed in advance, and the recipient needs rows."
        if (risk := self.context.risk) and risk.classes_below_k:
            reason += (
                f" A table of {listed(risk.keys)} alone has {counted(risk.classes, 'occupied cell')}, "
                f"of which {risk.classes_below_k:,} hold fewer than {risk.k} people, where noise would blur the most."
            )
        return reason

    def check(self) -> None:
        if self.options.tables:
            self._mechanism()

    def describe(self) -> Outlook:
        context, mechanism, policy = self.context, self._mechanism(), self.context.policy
        check_allowed(self.request, mechanism.cost)
        question = find_question(context.dataset, mechanism, self._statistics, context.register)
        expected = rehearse(mechanism, question)
        drawn_on = question.stored.drawn_on if question.stored else None
        charge = rehearse_charge(context, question.key, question.cost, question.is_paid, drawn_on)
        warnings = list(charge.refusals)
        shares = unusable_shares((each.statistic, each.usable * each.groups, each.groups) for each in expected)
        if poor := [name for name, share in shares.items() if share > policy.max_unusable]:
            few = f"Too few figures for the {listed(poor)} are likely to be usable"
            warnings.append(f"{few}, so this would fail{charge.spent_anyway}. {_FEWER}")
        tables = counted(len(mechanism.workload.tables), "table")
        return Outlook(
            gets="Nothing." if charge.refusals else f"{tables} of noised statistics, and no record.",
            cost=charge.cost,
            columns=mechanism.workload.columns,
            warnings=warnings,
            figures={**charge.figures, "forecasts": expected},
            blocks=[expected_grid(expected)],
        )

    @cached_property
    def _statistics(self) -> StatisticsOptions:
        return _statistics_options(self.request, self.options)

    def _mechanism(self) -> Mechanism:
        options = self._statistics
        return Mechanism.of(Workload.of(self.context.dataset.unit, options), options.epsilon, options.delta)

    def apply(self, folder: Path) -> Treatment:
        request, context, plan = self.request, self.context, self._statistics
        check_allowed(request, self._mechanism().cost)
        announce(f"{request.name}: adding noise to {counted(len(plan.declared.tables), 'table')}")
        if context.register.budgets.balance(context.population) is None:
            plan = replace(plan, budget=context.policy.epsilon, delta_budget=context.policy.delta)
        result = release_statistics(context.dataset, plan, context.register)
        files = {}
        for index, (name, frame) in enumerate(result.frames.items(), 1):
            file = f"{index:02}-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:60].strip('-')}.{request.recipient.format}"
            write_table(frame, folder / file)
            files[file] = context.dataset.table.with_rows(frame).types
        errors = true_errors(context.dataset, result)
        usable = pl.concat(frame["usable"] for frame in result.frames.values())
        epsilon = exact(result.epsilon)
        grouped = {name for table in plan.declared.tables for name in table.groups}
        return Treatment(
            gets=f"{counted(len(files), 'table')} of noised statistics at epsilon {epsilon}, and no record.",
            kept=f"Every figure has a 95% interval. Usable: {usable.sum():,} of {len(usable):,}.",
            overview=_overview(int(usable.sum()), len(usable)),
            after=_exposure(result),
            checks=[budget_check(result), _usable_check(result, context.policy.max_unusable)],
            conditions=[
                f"About {number(round(rows))} rows are in no group of {name}, and in no table by it."
                for name, rows in result.ungrouped.items()
            ],
            used={
                name: "Groups the noised statistics." if name in grouped else "Enters noised statistics only."
                for table in plan.declared.tables
                for name in table.columns
            },
            explained=_FIGURE_COLUMNS,
            method=[
                Fact("Epsilon and delta", f"{epsilon} and {exact(result.delta)}", "declared"),
                Fact("Mechanism", result.method, "done by the tool"),
                Fact("Limits on each person", " ".join(result.rules), "done by the tool"),
            ],
            residual_risk=[
                "The promise covers one person at a time, as the spec defines a person. A family or a fleet has less.",
                "What is true of a whole group is learnt, by design, and may be held against its members.",
                "Epsilon adds up over releases, and says nothing of the records that others have been given.",
            ],
            terms=["Figures are quoted with their intervals, and described as noised."],
            evidence=[
                *as_evidence(result.page(), "The noised figures"),
                *as_evidence(errors.page(), "Their true errors"),
            ],
            measured={"statistics": result, "true_errors": errors},
            files=files,
            note=[
                f"Every figure has random noise added, for differential privacy at epsilon {epsilon}, "
                f"delta {exact(result.delta)}. None is exact, and an empty group can show a count.",
                f"The noise was drawn on {result.drawn_on}"
                + (f", for the edition {result.edition}." if result.edition else "."),
                result.method,
                *result.rules,
                INTERVALS,
                *(f"{file}: {_contents(table)}." for file, table in zip(files, result.tables, strict=True)),
            ],
        )


def _contents(table: NoisyTable) -> str:
    statistics = listed(dict.fromkeys(figure["statistic"] for figure in table.figures))
    return (
        statistics + f", by {listed(table.by)}" * bool(table.by) + f", where {listed(table.where)}" * bool(table.where)
    )


def _statistics_options(request: Request, settings: StatisticsSettings) -> StatisticsOptions:
    """Only what the spec declares as public. What it took from the data is left out, and so is found with noise."""
    spec, weight = request.context.spec, request.context.dataset.unit.weight
    public = {name: column for name, column in spec.columns.items() if not column.from_data}
    quasi = request.with_role("quasi")
    groupable = [name for name in quasi if name in public and (public[name].values or public[name].bands)]
    tables = settings.tables or tuple(TableRequest(by=(name,), count=True) for name in groupable)
    if not tables:
        raise InputError("No table is asked for, so nothing was spent.", "Add tables for this recipient.")
    grouped = {name: spec.columns[name] for table in tables for name in table.groups}
    band = {
        name: each.bands if name in public and each.bands else ()
        for name, each in grouped.items()
        if each.bands or each.quantiles
    }
    values = {name: each.values for name, each in grouped.items() if each.values and name in public}
    if coarsened := [
        n for n, each in grouped.items() if each.is_generalised and n in public and n not in {*band, *values}
    ]:
        raise InputError(f"tables are grouped only by values or bands: give {listed(coarsened)} some.")
    read = {weight, *(name for table in tables for name in table.columns)}
    bounds = {name: ends for name, column in public.items() if (ends := column.numeric_bounds) and name in read}
    return StatisticsOptions(
        declared=read_tables({"tables": tables, "values": values, "band": band, "bounds": bounds}),
        epsilon=epsilon_of(request),
        delta=settings.delta,
        max_rows=settings.max_rows,
        population=spec.data.population,
        recipient=request.name,
        edition=spec.data.edition,
    )


def _usable_check(result: PrivateStatistics, most: float) -> Check:
    """Each statistic is judged by itself, so that good counts cannot carry useless costs."""
    figures = [(figure["statistic"], figure["usable"], 1) for table in result.tables for figure in table.figures]
    if not (shares := unusable_shares(figures)):
        return _USABLE.check("Usable figures", "fail", "No group had enough people to be named.", _FEWER)
    worst = max(shares, key=shares.__getitem__)
    finding = f"{percent(shares[worst])} of the figures for the {worst} are not usable, the most of any statistic"
    finding = f"{finding if shares[worst] else 'Every figure is usable'}; the policy allows {percent(most)} not to be."
    if shares[worst] <= most:
        return _USABLE.check("Usable figures", "pass", finding)
    return _USABLE.check(
        "Usable figures", "fail", finding, f"{_FEWER} Asking again spends more, so try it with --preview."
    )


def _exposure(result: PrivateStatistics) -> Exposure:
    return Exposure(
        singling_out="No row is released.",
        linkability="There is no row to join on, whatever the recipient knows.",
        inference=guarantee(result.epsilon, result.delta),
    )


def _overview(usable: int, figures: int) -> Overview:
    return Overview(
        alone=0,
        alone_because="No row leaves, and noise hides each person's part in a figure.",
        kept=usable / figures if figures else None,
        kept_of="of the figures are precise enough to use",
        good_for=("Levels, and comparisons of large groups. Each figure comes with its margin.",),
        not_good_for=(
            "Reconciling to the accounts: no figure is exact.",
            "Small groups, the largest values, and any question that these tables do not ask.",
        ),
    )
