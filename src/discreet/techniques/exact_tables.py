"""Tables of true figures, with unsafe cells hidden. No record leaves, and no budget is spent."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import Field

from discreet.history.earlier import Audience, named
from discreet.model.checks import Check, Claim
from discreet.model.errors import InputError
from discreet.model.identity import Stated
from discreet.model.recodings import in_words
from discreet.model.wording import counted, exact, listed, percent
from discreet.report.blocks import Fact, Grid, Section
from discreet.spec.faults import Place
from discreet.spec.statistics import TableRequest, Words
from discreet.tables.classes import count_classes
from discreet.tabulation.atoms import MOST_CELLS
from discreet.tabulation.history import TableHistory, counted_columns
from discreet.tabulation.merging import with_merged_labels
from discreet.tabulation.options import STATISTIC, VALUE, CellRules, TabulationOptions
from discreet.tabulation.result import LEGEND, NOT_A_PROOF, ExactTables
from discreet.tabulation.tabulate import Tabulator, tabulation_identity
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.screening import screen
from discreet.techniques.core.table_labels import Labelled, without_rare_labels
from discreet.techniques.core.treatment import Exposure, Outlook, Overview, Treatment, as_evidence

_MOST_LABELS = 50
"""Where no table is listed, a column with more labels than fit on a page gets none."""
_EXPLAINED = {VALUE: "The true figure, or * where it is hidden.", STATISTIC: "What the figure measures."}
_ENOUGH = Claim(
    "enough of the figures are shown for the tables to be of use", "too many of the figures had to be hidden"
)


class ExactSettings(Settings):
    tables: tuple[TableRequest, ...] = ()
    k: int | None = Field(None, ge=2)
    within: dict[str, str] = Field(default_factory=dict)
    merge_bands: Words = ()

    def columns_named(self) -> Iterator[tuple[Place, str]]:
        """Those of `tables` are named by differential privacy, which takes the same key."""
        yield from ((("within",), name) for pair in self.within.items() for name in pair)
        yield from ((("merge_bands",), name) for name in self.merge_bands)


class ExactTabulation(Technique[ExactSettings]):
    name = "exact-tables"
    title = "Exact tables"
    reason = "True totals suffice, so no record need leave. Cells that would tell of a few people are hidden."
    protection = "Analysts see tables only, with unsafe cells hidden."
    precedence = 5
    Options = ExactSettings
    thresholds = ("k", "public_k", "p_percent", "dominance_n", "dominance_k", "max_hidden")
    record_level = False

    def suits(self) -> bool:
        needs = self.request.recipient.needs
        return needs == "exact-totals" or (needs == "aggregates" and self.request.is_internal)

    def against(self) -> str:
        if self.request.recipient.needs == "aggregates":
            return (
                "Hiding cells is a rule and not a proof. This outsider can do with noise, whose protection is proved."
            )
        return "It gives tables that are fixed in advance, and the recipient needs rows."

    def check(self) -> None:
        self._asked  # noqa: B018

    def identity(self) -> dict[str, Stated]:
        return {"recipient": self.request.key, **tabulation_identity(*self._labelled[:2])}

    def describe(self) -> Outlook:
        result = self._tabulator(history := self._earlier()).result
        checks = self._enough(result), *history.beside_records(self._counted)
        return Outlook(
            gets=_gets(result),
            cost=_kept(result),
            columns=self._asked.columns,
            warnings=[f"{each.finding} {each.remedy}" for each in checks if each.status != "pass"],
            figures={"cells": result.cells, "unsafe": result.unsafe, "hidden": result.hidden},
        )

    def apply(self, folder: Path) -> Treatment:
        asked, history = self._asked, self._earlier()
        tabulator, files, titles = self._tabulator(history), {}, []
        result, recodings = tabulator.result, tabulator.dataset.recodings(asked.by)
        for index, table in enumerate(result.tables):
            stem = re.sub(r"[\W_]+", "-", table.name.lower(), flags=re.ASCII)[:60].strip("-")
            tabulator.write(index, folder / (file := f"{index + 1:02}-{stem}.{self.request.recipient.format}"))
            files[file] = dict.fromkeys(table.rows.columns, "text")
            titles.append(f"{file}: {table.name}.")
        labelled = [name for name in asked.by if self.context.dataset.columns[name].recoding is None]
        weighted = [f"Every figure is weighted by {weight}."] if (weight := tabulator.dataset.unit.weight) else []
        return Treatment(
            gets=_gets(result),
            kept=_kept(result),
            overview=_overview(result),
            after=Exposure(
                singling_out=f"No row is released, and no figure is of fewer than {result.rules.k} people.",
                linkability="There is no row to join on. Earlier tables that the recipient may hold were allowed for.",
                inference=f"No reader can bound an unsafe sum to within {exact(result.rules.p_percent)}%, "
                "or fix an unsafe count, unless they could without these tables.",
            ),
            checks=[
                result.audit,
                self._enough(result),
                *history.beside_records(self._counted),
                *screen(self.context.dataset, labelled),
            ],
            conditions=list(self._conditions(history)),
            used={
                name: f"Labels the cells, {in_words(recodings[name])}." if name in recodings else "Enters totals only."
                for name in (*asked.columns, *filter(None, [weight]))
            },
            explained=_EXPLAINED,
            method=[
                Fact("Unsafe cells", result.rules.in_words(), "done by the tool"),
                Fact("Hidden besides", counted(result.hidden - result.unsafe, "cell"), "done by the tool"),
                Fact("Earlier tables allowed for", listed(result.earlier), "done by the tool"),
            ],
            residual_risk=[
                NOT_A_PROOF,
                "A hidden cell is seldom empty, so a table shows that somebody is in it.",
                "The rules count people, as the spec defines a person. A family or a fleet may fill a cell.",
            ],
            terms=["Nobody tries to work out a hidden figure."],
            evidence=[*as_evidence(result.page(), "The tables"), _beside_noise(result, self.context.policy.epsilon)],
            measured={"tables": result},
            files=files,
            tables=history.keep(tabulator.published()),
            earlier_tables=history.requests,
            counted=self._counted,
            note=[*LEGEND, *weighted, *titles],
        )

    def _earlier(self) -> TableHistory:
        return TableHistory(self.history, Audience(self.request.name, self.request.recipient.relationship), self.key)

    def _tabulator(self, history: TableHistory) -> Tabulator:
        """Made anew for each use, since another recipient of this run may have been given tables meanwhile.

        Where earlier tables or other periods leave too little to show, bands and then labels are merged, so that each
        cell differs by more people.
        """
        (dataset, asked, pooled), most = self._labelled, self.context.policy.max_hidden
        tabulator, own = Tabulator(dataset, asked, history), asked.relabelled
        while self._enough(result := tabulator.result).status != "pass" and (result.earlier or result.few_changed):
            if result.alternative:
                asked = replace(asked, merge_bands=(*asked.merge_bands, result.alternative[0]))
            elif coarser := with_merged_labels(dataset, asked, result, most):
                asked = coarser
            else:
                break
            tabulator = Tabulator(tabulator.dataset, asked, history)
        joined = [name for name, labels in asked.relabelled.items() if labels != own.get(name)]
        tabulator.result = replace(result, pooled=pooled, joined=joined)
        return tabulator

    @cached_property
    def _counted(self) -> tuple[str, ...]:
        return counted_columns(self.context.dataset, self._asked)

    @cached_property
    def _labelled(self) -> Labelled:
        return without_rare_labels(self.context.dataset, self._asked)

    @cached_property
    def _asked(self) -> TabulationOptions:
        options, least = self.options, self.request.least_k
        if options.k and options.k < least:
            raise InputError(f"k is {options.k}, and the policy asks for at least {least}.")
        rules = CellRules.of(self.context.policy, options.k or least)
        return TabulationOptions(options.tables or self._usual_tables(), rules, options.within, options.merge_bands)

    def _usual_tables(self) -> list[TableRequest]:
        """Counts, and the sums of sensitive numbers, by each quasi-identifier that has few labels."""
        dataset, request, groups, atoms = self.context.dataset, self.request, list[list[str]](), 1
        for name, recoding in dataset.recodings(request.with_role("quasi")).items():
            labels = len(count_classes(dataset.table, {name: recoding}))
            if labels <= min(_MOST_LABELS, dataset.people // 2) and atoms * labels <= MOST_CELLS:
                groups, atoms = [*groups, [name]], atoms * labels
        amounts = [name for name in request.with_role("sensitive") if dataset.table.is_numeric(name)]
        return [TableRequest(by=tuple(by), count=True, sum=tuple(amounts)) for by in groups or [[]]]

    def _enough(self, result: ExactTables) -> Check:
        share, most = result.hidden / result.cells, self.context.policy.max_hidden
        finding = f"{percent(share)} of the cells are hidden; the policy allows {percent(most)}."
        if share <= most:
            return _ENOUGH.check("Enough is shown", "pass", " ".join([finding, *_mostly_hidden(result, most)]))
        wait = " Or wait until more people have come or gone." * bool(result.earlier and result.few_changed)
        merge = "".join(f', or add merge_bands = ["{name}"]' for name in result.alternative[:1])
        return _ENOUGH.check(
            "Enough is shown", "fail", finding, f"Tabulate by fewer columns or wider groups{merge}.{wait}"
        )

    def _conditions(self, history: TableHistory) -> Iterator[str]:
        drafts = [each for each in history.within_reach if each.release.is_replaced_draft]
        if drafts := [each for each in drafts if each.footprint.request != self.key]:
            yield f"A different draft was replaced unsigned, and must never have been sent: {named(drafts)}."


def _gets(result: ExactTables) -> str:
    return f"{counted(len(result.tables), 'table')} of exact figures, and no record."


def _mostly_hidden(result: ExactTables, most: float) -> Iterator[str]:
    for table in result.tables:
        if (hidden := table.unsafe + table.secondary) > most * table.cells:
            yield f'Of "{table.name}" alone, {percent(hidden / table.cells)} are.'


def _kept(result: ExactTables) -> str:
    kept = f"{result.hidden:,} of {result.cells:,} figures are hidden, {result.unsafe:,} as unsafe. The rest are exact."
    kept = kept if result.hidden else f"All {counted(result.cells, 'figure')} are shown, and exact."
    return " ".join([kept, *result.changes])


def _beside_noise(result: ExactTables, epsilon: float) -> Section:
    """Laplace noise passes ln 20 times its scale once in 20 draws."""
    margin = percent(math.log(20) * result.noise / epsilon, 2)
    rows = [
        ("Figures", "Exact", f"About ±{margin} of a median cell, at epsilon {exact(epsilon)} for one table, unclamped"),
        ("Hidden", f"{result.hidden:,} of {result.cells:,}", "None, though some may be too noisy to use"),
        ("Promise", "A rule, against a reader who adds and subtracts", "A proof, whatever the reader knows"),
        ("Asking again", "Each table is protected against those before", "Each answer spends budget, for good"),
    ]
    grid = Grid(("", "Exact tables", "Differential privacy"), rows, text_columns=3)
    return Section("Beside differential privacy", [grid], nested=True)


def _overview(result: ExactTables) -> Overview:
    return Overview(
        alone=0,
        alone_because="No row leaves, and figures about a few people are hidden.",
        kept=1 - result.hidden / result.cells,
        kept_of="of the figures are shown, and exact",
        good_for=("Returns to a regulator, and reconciling to the accounts.",),
        not_good_for=(
            *["Small groups, and groups that one large amount dominates: those are hidden."] * bool(result.hidden),
            "Fitting models, and any question that these tables do not ask.",
        ),
    )
