"""The result of `assess_risk`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.risk.diversity import Diversity
from discreet.risk.figures import Exposure, Match, RiskFigures
from discreet.risk.funnel import FunnelStep, ProfileStep
from discreet.risk.household import HouseholdRisk
from discreet.risk.proxies import Proxy
from discreet.risk.suda import SpecialUniques
from discreet.tables.table import Table


@dataclass(frozen=True, repr=False)
class RiskAssessment(RiskFigures, Result):
    """The three figures of risk are those of `membership_unknown` if there are any, and else of `membership_known`."""

    people: int
    keys: Mapping[str, str]
    """Each key, and how it was generalised."""
    person: str | None
    match: Match
    membership_known: Exposure
    """For a recipient who knows that a person is in the file."""
    membership_unknown: Exposure | None
    """For one who does not. It needs weights or the population's size."""
    funnel: Sequence[FunnelStep]
    driving_key: str
    profile: Sequence[ProfileStep]
    household: HouseholdRisk | None
    diversity: Sequence[Diversity]
    suda: SpecialUniques | None
    proxies: Sequence[Proxy] | None
    """None if they were not looked for."""
    scores: Callable[[], Table] = field(repr=False)

    @cached_property
    def table(self) -> Any:
        """Each row's class size and risks, in the order of the input; on Spark, beside the row's own columns."""
        return self.scores().hand_back()

    def page(self) -> Page:
        from discreet.risk.view import risk_page

        return risk_page(self)
