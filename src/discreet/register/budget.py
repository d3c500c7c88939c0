"""The terms of a privacy budget: exact amounts, an account, a bill, and what is left."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Self

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.identity import Stated
from discreet.model.names import comparable_name
from discreet.model.wording import exact

Quantity = Fraction | float | str

DEFAULT_EPSILON = Fraction(1)
DEFAULT_DELTA = Fraction(1, 100_000)

DELTA_IS_A_PROBABILITY = "Delta is a probability, so its total must stay below 1."


@dataclass(frozen=True)
class Balance:
    population: str
    total: Fraction
    spent: Fraction
    delta_total: Fraction
    delta_spent: Fraction

    @property
    def left(self) -> Fraction:
        return max(self.total - self.spent, Fraction(0))

    @property
    def delta_left(self) -> Fraction:
        return max(self.delta_total - self.delta_spent, Fraction(0))


@dataclass(frozen=True)
class Charge:
    population: str
    when: str
    recipient: str
    what: str
    epsilon: Fraction
    delta: Fraction
    repeat: bool
    """A stored answer given again; its epsilon and delta are zero."""
    mechanism: str
    parameters: Mapping[str, Stated]
    """Both are empty for a charge that version 1 made."""


@dataclass(frozen=True)
class Grant:
    population: str
    when: str
    name: str
    reason: str
    epsilon: Fraction
    delta: Fraction


@dataclass(frozen=True)
class Account:
    """A population, with the totals that the user stated, if any. They count on first use, and must match later."""

    population: str
    epsilon: Fraction | None = None
    delta: Fraction | None = None

    @classmethod
    def stated(cls, population: str, epsilon: Quantity | None, delta: Quantity | None) -> Self:
        if not comparable_name(population):
            raise InputError(
                "The population has no name.",
                Remedy("Name the people whose budget pays, such as {}.", Option("population", "motor-policyholders")),
            )
        total = None if epsilon is None else amount(epsilon, "The budget")
        total_delta = None if delta is None else amount(delta, "The delta budget", zero=True)
        if total_delta and total_delta >= 1:
            raise InputError(DELTA_IS_A_PROBABILITY)
        return cls(population.strip(), total, total_delta)


@dataclass(frozen=True)
class Bill:
    question: str
    """Equal only for the same measurement of the same data."""
    epsilon: Fraction
    delta: Fraction
    recipient: str
    what: str
    mechanism: str = ""
    parameters: Mapping[str, Stated] = field(default_factory=dict)


@dataclass(frozen=True)
class Receipt:
    charge: int
    charged_now: bool
    answer: str | None
    balance: Balance


def amount(value: Quantity, name: str, *, zero: bool = False) -> Fraction:
    """The decimal that the user wrote, exactly: 0.1 is one tenth."""
    try:
        if not (1e-300 <= float(value) <= 1e300 or (zero and float(value) == 0)):
            raise ValueError
        return Fraction(str(value))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number{', zero or more' if zero else ' above zero'}.") from None


def shown(value: Fraction) -> str:
    return exact(float(value))
