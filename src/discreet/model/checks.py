"""A check is `pass`, `fail` or `inconclusive`, and only `pass` passes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from discreet.model.wording import capitalised

Status = Literal["pass", "fail", "inconclusive"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    finding: str
    """What was measured, beside its limit."""
    remedy: str = ""
    """The cheapest way to pass, where the check did not."""
    meaning: str = ""
    """The outcome in a plain sentence, with no statistic. It is shown before the finding."""


class Claim(NamedTuple):
    """What a check sets out to show, and its opposite. Each is a clause that a privacy officer can follow."""

    holds: str
    fails: str

    def meaning(self, status: Status) -> str:
        clauses = {"pass": self.holds, "fail": self.fails, "inconclusive": f"it could not be shown that {self.holds}"}
        return f"{capitalised(clauses[status])}."

    def check(self, name: str, status: Status, finding: str, remedy: str = "") -> Check:
        return Check(name, status, finding, remedy, self.meaning(status))


def verdict(checks: Iterable[Check]) -> Status:
    """The worst status; with no check at all, nothing has been shown."""
    statuses = {check.status for check in checks}
    if "fail" in statuses:
        return "fail"
    return "pass" if statuses == {"pass"} else "inconclusive"
