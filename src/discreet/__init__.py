"""Share a table of people safely: measure the risk, protect it, test what leaks, sign the record."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discreet.api.demo import demo as demo
    from discreet.api.dp import private_statistics as private_statistics
    from discreet.api.dp import simulate_dp as simulate_dp
    from discreet.api.evaluate import evaluate_synthetic as evaluate_synthetic
    from discreet.api.evaluate_linked import evaluate_linked as evaluate_linked
    from discreet.api.init import draft_spec as draft_spec
    from discreet.api.kanon import k_anonymise as k_anonymise
    from discreet.api.people import erase_person as erase_person
    from discreet.api.people import find_person as find_person
    from discreet.api.policy import draft_policy as draft_policy
    from discreet.api.purge import purge as purge
    from discreet.api.read import read as read
    from discreet.api.register import back_up_register as back_up_register
    from discreet.api.register import copy_register as copy_register
    from discreet.api.register import declare_unsent as declare_unsent
    from discreet.api.register import grant_budget as grant_budget
    from discreet.api.register import show_register as show_register
    from discreet.api.register import start_register as start_register
    from discreet.api.register import verify_register as verify_register
    from discreet.api.risk import assess_risk as assess_risk
    from discreet.api.run import run as run
    from discreet.api.sign import sign as sign
    from discreet.api.split import split as split
    from discreet.api.split_linked import split_linked as split_linked
    from discreet.api.synth import synthesise as synthesise
    from discreet.api.synth_linked import synthesise_linked as synthesise_linked
    from discreet.api.tabulate import tabulate as tabulate
    from discreet.api.verify import verify as verify
    from discreet.api.withdraw import withdraw as withdraw
    from discreet.model.errors import BudgetError as BudgetError
    from discreet.model.errors import DiscreetError as DiscreetError
    from discreet.model.errors import GuaranteeError as GuaranteeError
    from discreet.model.errors import InputError as InputError
    from discreet.model.progress import Cancelled as Cancelled
    from discreet.model.progress import listening as listening
    from discreet.release.demo.linked_portfolio import simulate_linked_portfolio as simulate_linked_portfolio
    from discreet.release.demo.portfolio import simulate_portfolio as simulate_portfolio
    from discreet.workbench.server import open_workbench as open_workbench

# Each name loads on first use, so that one command never pays for another's libraries.
_HOMES = {
    "BudgetError": "model.errors",
    "Cancelled": "model.progress",
    "DiscreetError": "model.errors",
    "GuaranteeError": "model.errors",
    "InputError": "model.errors",
    "assess_risk": "api.risk",
    "back_up_register": "api.register",
    "copy_register": "api.register",
    "declare_unsent": "api.register",
    "demo": "api.demo",
    "draft_policy": "api.policy",
    "draft_spec": "api.init",
    "erase_person": "api.people",
    "evaluate_linked": "api.evaluate_linked",
    "evaluate_synthetic": "api.evaluate",
    "find_person": "api.people",
    "grant_budget": "api.register",
    "k_anonymise": "api.kanon",
    "listening": "model.progress",
    "open_workbench": "workbench.server",
    "private_statistics": "api.dp",
    "purge": "api.purge",
    "read": "api.read",
    "run": "api.run",
    "show_register": "api.register",
    "sign": "api.sign",
    "simulate_dp": "api.dp",
    "simulate_linked_portfolio": "release.demo.linked_portfolio",
    "simulate_portfolio": "release.demo.portfolio",
    "split": "api.split",
    "split_linked": "api.split_linked",
    "start_register": "api.register",
    "synthesise": "api.synth",
    "synthesise_linked": "api.synth_linked",
    "tabulate": "api.tabulate",
    "verify": "api.verify",
    "verify_register": "api.register",
    "withdraw": "api.withdraw",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'discreet' has no attribute {name!r}")
    return getattr(import_module(f"discreet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
