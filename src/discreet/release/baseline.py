"""Step one: the risk in the table as it is held, measured once for all recipients."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from discreet.model.progress import announce
from discreet.model.wording import counted, listed, number, percent
from discreet.release.holding import Holding
from discreet.release.record.content import Exposure
from discreet.release.request import Request
from discreet.release.techniques.treatment import as_evidence
from discreet.release.techniques.trials import Trials
from discreet.report.blocks import Section
from discreet.risk.assess import assess_risk
from discreet.risk.assessment import RiskAssessment
from discreet.tables.people import people_alone


@dataclass(frozen=True, repr=False)
class Baseline:
    holding: Holding
    assessment: RiskAssessment | None
    """On the quasi-identifiers as the spec generalises them; None if it names none."""
    trials: Trials
    _alone: dict[frozenset[str], int] = field(default_factory=dict)

    def alone_on(self, columns: Iterable[str]) -> int:
        """The people whom these columns single out, at their exact values."""
        names = frozenset(columns)
        if names and names not in self._alone:
            self._alone[names] = people_alone(self.holding.table, sorted(names), self.holding.repeated_person)
        return self._alone.get(names, 0)

    def share_alone(self, columns: Iterable[str]) -> str:
        return f"{self.alone_on(columns):,} of {counted(self.holding.subject.people, 'person', 'people')}"

    def evidence(self, request: Request) -> list[Section]:
        if self.assessment is None:
            return []
        passed_over = self.trials.evidence(request.k) if request.usual_technique == "synthetic" else []
        return [*as_evidence(self.assessment.page(), "In brief"), *passed_over]

    def exposure(self, request: Request) -> Exposure:
        return Exposure(
            singling_out=self._singling_out(), linkability=self._linkability(request), inference=self._inference()
        )

    def _singling_out(self) -> str:
        if (risk := self.assessment) is None:
            return "Not measured: the spec names no quasi-identifier."
        exact = f"Exact values of {listed(risk.keys)} single out {self.share_alone(risk.keys)}."
        if not any(self.holding.spec.columns[key].is_generalised for key in risk.keys):
            return exact
        expected, share = risk.membership_known.expected_reidentifications, risk.membership_known.global_risk
        return (
            f"{exact} As the spec generalises them, they single out {risk.uniques:,}, and "
            f"{number(expected)} re-identifications are expected ({percent(share)})."
        )

    def _linkability(self, request: Request) -> str:
        identifiers = [name for name in self.holding.table.columns if self.holding.spec.role_of(name) == "identifier"]
        direct = f"Rows can be joined to other files on {listed(identifiers)}. " if identifiers else ""
        if not request.knows:
            return f"{direct}This recipient is declared to hold no column to match rows on."
        alone = self.share_alone(request.knows)
        return f"{direct}What this recipient knows ({listed(request.knows)}) leads to one person's row for {alone}."

    def _inference(self) -> str:
        sensitive = [name for name, column in self.holding.spec.columns.items() if column.is_sensitive]
        if not sensitive:
            return "The spec marks no column as sensitive."
        uniform = [
            f"{counted(each.rows_with_one_value, 'row')} for {each.column}"
            for each in (self.assessment.diversity if self.assessment else ())
        ]
        even = f" Classes with a single value give it away without that: {listed(uniform)}." if uniform else ""
        return f"Whoever finds a person's row reads {listed(sensitive)}.{even}"


def assess_baseline(holding: Holding) -> Baseline:
    spec = holding.spec
    if not (keys := spec.with_role("quasi")):
        return Baseline(holding, None, Trials(holding, None))
    announce("Measuring the risk")
    sensitive = spec.with_role("sensitive")
    releasable = [name for name in spec.columns if spec.role_of(name) != "identifier"]
    counters = filter(None, [holding.repeated_person, spec.data.weight, spec.data.household])
    assessment = assess_risk(
        holding.table.select([*releasable, *counters]),
        keys,
        k=holding.policy.k,
        person=holding.repeated_person,
        weight=spec.data.weight,
        household=spec.data.household,
        sensitive=sensitive,
        **holding.generalisations([*keys, *sensitive]),
    )
    return Baseline(holding, assessment, Trials(holding, assessment))
