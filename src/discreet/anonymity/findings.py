"""What an anonymisation did and measured, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from discreet.anonymity.model_loss import ModelLoss
from discreet.anonymity.options import RecodingKind
from discreet.anonymity.patterns import Importance
from discreet.anonymity.sensitive_cost import SensitiveCost
from discreet.anonymity.tradeoff import CurvePoint, KeyTable
from discreet.risk.diversity import Diversity
from discreet.risk.figures import RiskFigures
from discreet.risk.household import HouseholdRisk
from discreet.risk.options import Match
from discreet.risk.proxies import Proxy


@dataclass(frozen=True, repr=False, kw_only=True)
class AnonymityFindings:
    """Every figure about the output comes from its recount."""

    k: int
    k_reached: int
    """The fewest people whom a row hides among."""
    k_identical: int
    """The fewest people with identical keys: under `k_reached` only when a blank matches anything."""
    match: Match
    importance: Importance
    recoding: RecodingKind
    rows: int
    people: int
    output: Path | None
    columns: Sequence[str]
    generalisation: Mapping[str, str]
    """In words, for each key, and each other column that was made coarser."""
    spec_lines: Sequence[str]
    """What the tool chose, as lines for `[columns]` in a spec."""
    suppressed: Mapping[str, int]
    """Cells, by key."""
    suppressed_cells: int
    suppressed_share: float
    """Of the cells of the keys that were not given up whole."""
    information_kept: float
    """The bits that the keys' labels carry, over those that their raw values did."""
    model_loss: ModelLoss | None
    capped: int
    """The values that were lowered before a mean was taken, because they would have dominated it."""
    search_limit: float | None
    """The share that the search aimed to stay under, if there was one."""
    rows_with_loss: int
    lower_bound: int
    """In cells. Where keys are settled in turn, each one's bound takes the choices before it as given."""
    optimal: bool
    before: RiskFigures
    """After generalisation, and before suppression and microaggregation."""
    after: RiskFigures
    household_before: HouseholdRisk | None
    household_after: HouseholdRisk | None
    household_keys: Sequence[str]
    diversity: Sequence[Diversity]
    max_certainty: float
    tied_columns: Sequence[str]
    """The sensitive and kept columns that go with the keys, and so could point to a person within a class."""
    made_coarser: Sequence[str]
    """The sensitive columns that were banded unasked, since the keys help to predict their exact values."""
    kept: Sequence[str]
    """The columns that k does not cover, since the recipient cannot know them."""
    singled_out: int
    """The people whom the keys and the kept columns single out, by their own rows or their household's."""
    unique_on_all_columns: int
    """The same, with the sensitive columns too."""
    proxies: Sequence[Proxy]
    """Keys that give back another key, and so are suppressed whenever it is."""
    withheld: Sequence[Proxy]
    """Kept or sensitive columns that were left out, because they give back a key."""
    weight: str | None
    weight_proxies: Sequence[Proxy]
    """The keys that the weights would give back, if each were written as it is."""
    unique_with_weight: int | None
    """The people whom the keys and the weight single out."""
    key_tables: Sequence[KeyTable]
    sensitive_cost: SensitiveCost | None = None
    """Where a sensitive column blanks much of a key, or would have under global recoding."""
    held_back: int = 0
    """The people who were left out, so that no comparison of periods or files exposes anybody."""
    curve: Sequence[CurvePoint] | None = None
    """Filled in by `with_curve`."""
