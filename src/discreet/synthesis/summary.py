"""What a synthesis did, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from discreet.synthesis.costs import Pooling, TailCost
from discreet.synthesis.options import Method
from discreet.synthesis.structure.patterns import Pattern


@dataclass(frozen=True, repr=False, kw_only=True)
class SynthesisSummary:
    method: Method
    rows: int
    """In each copy."""
    copies: int
    columns: Sequence[str]
    left_out: Mapping[str, str]
    """Each column that is not written, with the reason."""
    input_rows: int
    training_rows: int
    training_people: int
    is_sample: bool
    min_leaf: int
    model_size: int
    """The splits and effects by which columns depend on each other."""
    smoothing: float
    most_predictors: int | None
    """How many other columns each may depend on; None for all that come before it."""
    visit_order: Sequence[str]
    rules: Sequence[str]
    structure: Sequence[Pattern]
    pooled: Sequence[Pooling]
    tails: Sequence[TailCost]
    outputs: Sequence[Path]
    where: Sequence[str] = ()
    invented: Sequence[str] = ()
    """The identifier columns that are filled with invented values."""
    parameters: Mapping[str, float] = field(default_factory=dict, repr=False)
    """Roughly how many each column takes."""
    releasable: Sequence[str] | None = None
    """If there are too few people for so many columns, a set that is few enough."""
