"""One release from start to end: find the domain, measure the totals, and answer the queries."""

import datetime
import json
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np

from discreet.dp.answers import Answers, add_all_noise, answer
from discreet.dp.domain import USUAL_DELTA, DomainSearch, ExactTotals
from discreet.dp.intervals import Estimates
from discreet.dp.method import UNMEASURED_BIAS, Measured, findings, measured, method, rules
from discreet.dp.noise import Sampler
from discreet.dp.plan import MeasurementPlan, PrivacyCost, make_plan, read_cost
from discreet.dp.queries import Query
from discreet.dp.table_queries import FoundDomain
from discreet.dp.usability import CappingLoss
from discreet.dp.workload import Workload
from discreet.register.budget import Quantity

_STAND_IN_BANDS = (1.0, 2.0, 3.0, 4.0)


@dataclass(frozen=True)
class NoisyAnswer:
    """An answer as the register keeps it. It holds no true figure, and its fields are a stored format."""

    domain: FoundDomain
    figures: list[list[list[float]]]
    """The flattened `Estimates` of each query, in the order of the question's key."""
    ungrouped: dict[str, float]
    mechanism: str
    method: str
    rules: tuple[str, ...]
    measured: tuple[Measured, ...]
    drawn_on: str
    clamped: dict[str, float] = field(default_factory=dict)
    capped: float = 0.0
    version: int = 2

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str, charged: str = "") -> Self:
        """Version 1 stored only the groups that it found, and no date but the time at which it was `charged`."""
        kept = json.loads(text)
        if "domain" not in kept:
            kept |= {"domain": {"values": kept["found"]}, "drawn_on": charged[:10], "version": 1}
            kept["rules"].append(UNMEASURED_BIAS)
            del kept["found"]
        parts = {"rules": tuple(kept["rules"]), "measured": tuple(Measured(**each) for each in kept["measured"])}
        return cls(**kept | parts | {"domain": FoundDomain(**kept["domain"])})

    def read(self, asked: Workload) -> tuple[Workload, dict[Query, Estimates]]:
        """The workload with the domain that was found, and the figures of each of its queries."""
        workload = asked.with_found(self.domain)
        queries = workload.queries if self.version == 1 else _in_asked_order(asked, workload)
        return workload, {
            query: Estimates(*(np.reshape(cells, query.shape) for cells in figures))
            for query, figures in zip(queries, self.figures, strict=True)
        }


@dataclass(frozen=True)
class Draw:
    domain: FoundDomain
    lost: CappingLoss
    search: DomainSearch
    workload: Workload
    plan: MeasurementPlan
    answers: Answers


@dataclass(frozen=True)
class Mechanism:
    """A workload that is known to be sound, and its cost. Its plan is made again once the domain is found."""

    workload: Workload
    assumed: Workload
    """With stand-ins for the domain."""
    cost: PrivacyCost
    search: DomainSearch
    plan: MeasurementPlan

    @classmethod
    def of(cls, workload: Workload, epsilon: Quantity, delta: Quantity | None, assumed_groups: int = 0) -> Self:
        if delta is None:
            delta = USUAL_DELTA if workload.undeclared else 0
        search = DomainSearch.of(workload, read_cost(epsilon, delta))
        labels, bands = list(map(str, range(assumed_groups))), dict.fromkeys(workload.unbanded, _STAND_IN_BANDS)
        assumed = workload.with_found(FoundDomain(dict.fromkeys(workload.undeclared, labels), bands))
        plan = make_plan(assumed.queries, assumed.unit, search.rest)
        cost = search.cost if workload.undeclared else search.cost._replace(delta=plan.cost.delta)
        return cls(workload, assumed, cost, search, plan)

    def draw(self, exact: ExactTotals, sampler: Sampler) -> Draw:
        domain, lost, fitted, search = self.search.find(exact, sampler)
        workload = self.workload.with_found(domain) if self.search.shares else self.workload
        plan = make_plan(workload.queries, workload.unit, self.plan.cost._replace(epsilon=search.rest.epsilon))
        noisy = add_all_noise(plan, exact.of_plan(plan), sampler)
        return Draw(domain, lost, search, workload, plan, answer(plan, noisy, lost, fitted))

    def stored(self, draw: Draw) -> NoisyAnswer:
        answers, plan, clamped = draw.answers, draw.plan, dict[str, float]()
        queries = _in_asked_order(self.workload, draw.workload)
        for tail, (rows, _) in answers.clamped.items():
            both = answers.clamped.get(tail._replace(side=1 if tail.side < 0 else -1), (0,))[0] + rows
            clamped[str(tail.amount.source)] = max(clamped.get(str(tail.amount.source), 0), round(both))
        return NoisyAnswer(
            domain=draw.domain,
            figures=[[np.ravel(cells).tolist() for cells in answers.figures[query]] for query in queries],
            ungrouped=answers.ungrouped,
            mechanism=plan.mechanism,
            method=method(plan, draw.search),
            rules=rules(plan) + findings(plan, answers, draw.lost),
            measured=measured(plan),
            drawn_on=datetime.datetime.now(datetime.UTC).date().isoformat(),
            clamped=clamped,
            capped=round(draw.lost.likely / (1 + draw.lost.likely), 4),
        )


def _in_asked_order(asked: Workload, found: Workload) -> list[Query]:
    tables = zip(asked.tables, found.tables, strict=True)
    became = {old: new for before, after in tables for old, new in zip(before.queries, after.queries, strict=True)}
    return [became[query] for query in asked.queries]
