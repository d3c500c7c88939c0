"""One piece of structure, as the result states it."""

from dataclasses import dataclass
from typing import Literal

from discreet.model.holders import FEWEST_PEOPLE_TO_NAME

MOST_EXCEPTIONS = FEWEST_PEOPLE_TO_NAME - 1
"""A pattern still counts as a rule if this few people break it, so that their exceptions do not show."""
FEWEST_EXPECTED = 12
"""A rule is believed only if chance would have broken it this often."""


@dataclass(frozen=True)
class Pattern:
    kind: Literal["nested", "determined", "banded", "implied", "ordered", "derived", "offset", "one-hot"]
    columns: tuple[str, ...]
    text: str
    """It names only values that many people hold."""


def is_rule(broken: float, expected: float) -> bool:
    return expected >= FEWEST_EXPECTED and broken <= min(MOST_EXCEPTIONS, expected / FEWEST_EXPECTED)
