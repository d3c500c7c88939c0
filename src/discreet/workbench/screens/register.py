"""The register: budgets, history, what is due, and finding a person."""

from flask import request

from discreet.api.people import erase_person, find_person
from discreet.api.purge import purge
from discreet.release.lifecycle.people import PersonSearch
from discreet.report.blocks import Block, Page
from discreet.spec.editing import revision
from discreet.workbench.faults import StaleEditError
from discreet.workbench.fields import as_number
from discreet.workbench.screen import Screen, Visit

_LEDGERS = ("Spending", "Grants")


def show(visit: Visit, found: PersonSearch | None = None, purged: Page | None = None) -> str:
    listing = visit.listing
    populations = [*(each.population for each in listing.releases), *(each.population for each in listing.budgets)]
    ledgers: dict[str, list[Block]] = {s.title: list(s.blocks) for s in listing.page().sections if s.title in _LEDGERS}
    return visit.render(
        "register",
        listing=listing,
        own={each.id for each in visit.releases if each.state != "replaced"},
        populations=sorted(set(filter(None, populations))),
        ledgers=ledgers,
        grants=revision(listing.grants),
        found=found,
        purged=purged,
    )


def _find(visit: Visit) -> str:
    """The key is posted, so that it stays out of the browser's history, and the answer does not repeat it."""
    form, home = request.form, visit.listing.home
    person = [part.strip() for part in form["person"].split(" + ")]
    if form.get("then") == "erase":
        found = erase_person(form["population"], person, name=form["name"], objection="objection" in form, home=home)
    else:
        found = find_person(form["population"], person, home=home)
    return show(Visit(visit.project), found)


def _grant(visit: Visit) -> None:
    form, register = request.form, visit.project.register(visit.given)
    epsilon, population, name, reason = as_number(form["epsilon"]), form["population"], form["name"], form["reason"]
    with register.transaction():
        if revision(tuple(register.budgets.grants())) != form["grants"]:
            raise StaleEditError
        register.budgets.grant(population, epsilon, 0, name, reason)


def _purge(visit: Visit) -> str:
    return show(Visit(visit.project), purged=purge(yes=True, home=visit.listing.home).page())


SCREEN = Screen(("/register",), show, {"find": _find, "grant": _grant, "purge": _purge})
