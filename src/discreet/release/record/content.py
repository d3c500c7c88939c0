"""Everything that a record says. This is the stored format of `record.json`, so a change needs a new version."""

import datetime
import operator
from typing import Any, Literal

from pydantic import ConfigDict, Field

from discreet.dataset.columns import Role
from discreet.model.checks import Check, Status, verdict
from discreet.report.blocks import Fact, Section
from discreet.spec.base import Frozen
from discreet.spec.policy import Setting
from discreet.spec.release import Declarations, Need, Relationship
from discreet.techniques.core.treatment import Exposure, Overview

Decision = Literal["approved", "approved with conditions", "refused"]

DECLARATION_LABELS = {
    "purpose": "Purpose",
    "lawful_basis": "Lawful basis",
    "special_category_condition": "Condition for special-category data",
    "necessity": "Why less data would not do",
    "roles": "Roles allowed access",
    "training": "Their training and vetting",
    "setting": "Where the data will be held",
    "agreement": "Sharing agreement",
    "harms": "Harms foreseen",
}


class Subject(Frozen):
    """The table that the release was made from."""

    population: str
    description: str
    controller: str
    person: str | None
    person_is: str
    simulated: bool
    rows: int
    people: int
    notes: tuple[str, ...]
    links: str = ""
    """Of linked tables, their picture."""
    alone: int | None = Field(default=None, exclude_if=lambda people: people is None)
    """The people whom the exact values of the quasi-identifiers single out."""


class Rejected(Frozen):
    technique: str
    reason: str


class Recommendation(Frozen):
    technique: str
    reason: str
    rejected: tuple[Rejected, ...]
    alternatives: tuple[str, ...] = ()
    """What to try when nothing fits."""
    overruled_because: str = ""


class ColumnUse(Frozen):
    name: str
    role: Role | None
    special_category: bool
    used: bool
    treatment: str


class Safeguards(Frozen):
    """What the tool did for this release, as it was found to stand."""

    columns_listed: bool
    pseudonymised: bool
    encryption: Literal["public key", "passphrase"] | None
    owner_only: bool
    group: str | None = Field(default=None, exclude_if=lambda group: group is None)
    """The group whose members can also read the files, where they were written in its folder."""


class Hashes(Frozen):
    input: str
    spec: str
    policy: str
    outputs: dict[str, str]


class Approval(Frozen):
    decision: Decision
    name: str
    role: str
    at: datetime.datetime
    reason: str
    conditions: tuple[str, ...]
    dpo_advice: str
    override: str
    """Why the release goes ahead although a check did not pass."""
    never_sent: bool = False
    """Whoever refused it stated that the package had never left."""
    key: str = Field(default="", exclude_if=operator.not_)
    """The public key that signed it, if one did."""


class Record(Frozen):
    # The file also holds what is derived from these fields, for programs that read it.
    model_config = ConfigDict(extra="ignore", allow_inf_nan=True)

    format: Literal["discreet-record"] = "discreet-record"
    version: Literal[1] = 1
    id: str
    created: datetime.datetime
    written_by: str
    register_folder: str
    """An address, an absolute path, or one relative to the record where the two travel together."""
    register_link: str = Field(default="", exclude_if=operator.not_)
    """The last link of the register's chain when the record was written or signed."""

    recipient: str
    relationship: Relationship
    needs: Need
    knows: tuple[str, ...]
    declared: Declarations
    subject: Subject

    technique: str
    recommendation: Recommendation
    gets: str
    kept: str
    overview: Overview | None = Field(default=None, exclude_if=operator.not_)
    checks: tuple[Check, ...]
    conditions: tuple[str, ...]
    expires: datetime.date
    review: datetime.date

    columns: tuple[ColumnUse, ...]
    method: tuple[Fact, ...]
    before: Exposure
    after: Exposure
    residual_risk: tuple[str, ...]
    safeguards: Safeguards
    terms: tuple[str, ...]
    budget: str
    other_releases: tuple[str, ...]
    thresholds: tuple[Setting, ...]
    hashes: Hashes
    approval: Approval | None = None
    endorsement: Approval | None = Field(default=None, exclude_if=operator.not_)
    """The first approval, where the policy asks for two."""

    measured: dict[str, Any]
    risk_evidence: tuple[Section, ...]
    trade_off_evidence: tuple[Section, ...]

    @property
    def purpose(self) -> str:
        return self.declared.purpose or "no purpose stated yet"

    @property
    def grounds(self) -> dict[str, str]:
        """What the register keeps of the declarations, for its report."""
        return {"purpose": self.declared.purpose, "lawful_basis": self.declared.lawful_basis}

    @property
    def verdict(self) -> Status:
        return verdict(self.checks)

    @property
    def status(self) -> Decision | Literal["not approved"]:
        return self.approval.decision if self.approval else "not approved"

    @property
    def unpassed(self) -> list[Check]:
        return [check for check in self.checks if check.status != "pass"]

    @property
    def files_are_in(self) -> Literal["package", "withheld"] | None:
        """None where no file was made, or a refusal deleted them."""
        if not self.hashes.outputs or self.status == "refused":
            return None
        return "package" if self.verdict == "pass" or self.approval else "withheld"

    @property
    def uses_special_category(self) -> bool:
        return any(column.special_category and column.used for column in self.columns)

    @property
    def open_fields(self) -> list[str]:
        """The declarations that an approval needs and that are still blank."""
        required = ["purpose", "lawful_basis", "necessity"]
        if self.uses_special_category:
            required.append("special_category_condition")
        if self.relationship != "public":
            required.append("roles")
        return [name for name in required if not getattr(self.declared, name)]
