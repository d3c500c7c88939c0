"""What the techniques that spend a privacy budget have in common."""

import math
from fractions import Fraction
from typing import NamedTuple, Protocol

from discreet.dp.plan import PrivacyCost
from discreet.dp.rehearsal import RehearsedBudget
from discreet.model.checks import Check
from discreet.model.errors import BudgetError, InputError
from discreet.model.wording import exact, number
from discreet.register.budget import amount, shown
from discreet.techniques import expected_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import BUDGET


class Spent(Protocol):
    @property
    def charged(self) -> float: ...
    @property
    def spent(self) -> float: ...
    @property
    def total(self) -> float: ...
    @property
    def drawn_on(self) -> str: ...


def epsilon_of(request: Request) -> Fraction:
    """Those who name no epsilon share equally what the others leave of the policy's total."""
    if stated := request.settings.get("epsilon"):
        return amount(stated, "Epsilon")
    requests = (Request(request.context, name) for name in request.context.spec.recipients)
    asked = [each.settings.get("epsilon") for each in requests if expected_technique(each).spends_budget]
    total = amount(request.context.policy.epsilon, "Epsilon")
    left = total - sum(amount(epsilon, "Epsilon") for epsilon in asked if epsilon)
    if left <= 0:
        raise InputError("the other recipients ask for all of the policy's epsilon. Give this one an epsilon too.")
    return left / asked.count(None)


def check_allowed(request: Request, cost: PrivacyCost) -> None:
    for name, asked in cost._asdict().items():
        if float(asked) > (most := getattr(request.context.policy, name)):
            raise BudgetError(
                f"This asks for {name} {shown(asked)}, and the policy allows one release {exact(most)}. "
                "Nothing was charged or released."
            )


class RehearsedCharge(NamedTuple):
    cost: str
    refusals: list[str]
    figures: dict[str, object]
    spent_anyway: str
    """The end of a sentence that foresees a failed check."""


def rehearse_charge(
    context: ReleaseContext, key: str, cost: PrivacyCost, is_paid: bool, drawn_on: str | None
) -> RehearsedCharge:
    """For a preview. `drawn_on` is the day of the stored answer, if there is one."""
    budget = _rehearsed_budget(context)
    in_words, refusal = budget.charge(key, cost, is_paid, drawn_on)
    figures = {**cost._asdict(), "stored": is_paid, "refused": bool(refusal), "left": budget.left.epsilon}
    spent_anyway = "" if is_paid or refusal else ", and its epsilon would be spent all the same"
    return RehearsedCharge(in_words, [refusal] if refusal else [], figures, spent_anyway)


def _rehearsed_budget(context: ReleaseContext) -> RehearsedBudget:
    """The recipients of one run share the budget, so each is charged to the same rehearsal of it."""
    if balance := context.register.budgets.balance(context.population):
        left = PrivacyCost(balance.left, balance.delta_left)
    else:
        left = PrivacyCost(Fraction(str(context.policy.epsilon)), Fraction(str(context.policy.delta)))
    return context.once("rehearsed budget", lambda: RehearsedBudget(left))


def budget_check(result: Spent) -> Check:
    stored = f"The answer stored on {result.drawn_on} was given, at no cost"
    paid = f"Epsilon {exact(result.charged)} was charged" if result.charged else stored
    finding = f"{paid}. The population has spent {exact(result.spent)} of {exact(result.total)}."
    return Check(BUDGET, "pass", finding, meaning="All the noised answers about these people stay within the budget.")


def guarantee(epsilon: float, delta: float) -> str:
    unless = f", except with a chance of {exact(delta)}" if delta else ""
    factor = number(math.exp(min(epsilon, 700)))
    return f"One person's presence changes the chance of any outcome by a factor of at most {factor}{unless}."
