"""No technique fits, so nothing is released."""

from pathlib import Path

from discreet.model.checks import Check
from discreet.techniques.core.protocol import Settings, Technique
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Outlook, Treatment, nothing_released


class NoRelease(Technique[Settings]):
    name = "none"
    title = "Nothing fits"
    reason = "No technique serves this need."
    protection = "Nothing is released."
    precedence = 100
    record_level = False

    def __init__(self, request: Request, why: str = "", remedy: str = "") -> None:
        super().__init__(request)
        finding = why or request.recipient.reason or self.reason
        self.failure = Check("A technique fits", "fail", finding, remedy, "This request cannot be met safely.")

    def suits(self) -> bool:
        return True

    def against(self) -> str:
        return ""

    def describe(self) -> Outlook:
        return Outlook(gets="Nothing.", cost=f"{self.failure.finding} {self.failure.remedy}".strip())

    def apply(self, folder: Path) -> Treatment:
        return nothing_released(self.failure)
