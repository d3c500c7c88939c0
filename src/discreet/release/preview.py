"""What each recipient would get, and at what cost, before anything is spent or written."""

from dataclasses import dataclass
from typing import Any

from discreet.model.errors import DiscreetError
from discreet.model.wording import counted, listed
from discreet.release.plan import Plan
from discreet.report.blocks import Fact, Facts, Page, Section, Text
from discreet.report.result import Result
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.treatment import Outlook


@dataclass(frozen=True)
class Prospect:
    technique: str
    title: str
    reason: str
    outlook: Outlook


@dataclass(frozen=True, repr=False)
class RunPreview(Result):
    population: str
    recipients: dict[str, Prospect]
    notes: tuple[str, ...]

    def page(self) -> Page:
        sections = [_section(name, prospect) for name, prospect in self.recipients.items()]
        if self.notes:
            sections.append(Section("Notes on the input", [Text(note) for note in self.notes]))
        return Page(
            f"Preview of {counted(len(self.recipients), 'request')} for {self.population}",
            sections,
            lead="Nothing was spent or written. The checks are made when the spec is run.",
        )


def preview(plan: Plan) -> RunPreview:
    with plan.context.register.read_only():
        prospects = {
            name: Prospect(
                choice.technique.name,
                choice.technique.title,
                choice.recommendation.overruled_because or choice.recommendation.reason,
                outlook_of(choice.technique),
            )
            for name, choice in plan.choices.items()
        }
    return RunPreview(plan.context.population, prospects, plan.context.notes)


def outlook_of(technique: Technique[Any]) -> Outlook:
    try:
        return technique.describe()
    except DiscreetError as error:
        return Outlook(gets="Nothing.", cost="None.", warnings=[error.worded("spec")])


def _section(name: str, prospect: Prospect) -> Section:
    outlook = prospect.outlook
    facts = [
        Fact("Why", prospect.reason),
        Fact("Gets", outlook.gets),
        *([Fact("Columns", listed(outlook.columns))] if outlook.columns else []),
        Fact("Cost", outlook.cost),
    ]
    warnings = [Text(warning, "caution") for warning in outlook.warnings]
    return Section(f"{name}: {prospect.title}", [Facts(facts), *outlook.blocks, *warnings])
