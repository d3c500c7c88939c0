"""What the user said about the columns, and the limits to judge by."""

from dataclasses import dataclass, field

import numpy as np

from discreet.model.errors import InputError, Option, Remedy
from discreet.spec.limits import EvaluationLimits

OUTCOMES = ("target", "exposure", "claims", "cost")
"""The options that each name one column for the models and prices."""


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions:
    """`evaluate_synthetic` explains each."""

    limits: EvaluationLimits = field(default_factory=EvaluationLimits)
    seed: int = 0
    target: str | None = None
    exposure: str | None = None
    claims: str | None = None
    cost: str | None = None
    knows: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    distance_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.exposure and not (self.claims or self.cost):
            raise InputError(
                "Exposure is used only for prices.",
                Remedy("Name the claim count or the cost too, with {} or {}.", Option("claims"), Option("cost")),
            )

    @property
    def outcomes(self) -> list[str]:
        """The columns that a model or a price cannot do without."""
        return [name for option in OUTCOMES if (name := getattr(self, option)) is not None]

    @property
    def named(self) -> list[str]:
        return [*self.outcomes, *self.knows, *self.sensitive, *self.features, *self.distance_columns]

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that no test's draws depend on which others ran."""
        return np.random.default_rng([self.seed, *purpose.encode()])
