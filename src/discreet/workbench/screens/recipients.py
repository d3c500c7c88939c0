"""Step three: who asks, for what, and what they know; and the technique that follows."""

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue

from discreet.model.errors import InputError
from discreet.release.drafting.recipients import DECIDING, add_recipient, follow_technique, technique_of
from discreet.spec.editing import RawSpec, put
from discreet.techniques import catalogue
from discreet.workbench.faults import UnansweredError
from discreet.workbench.fields import place_in, value_in
from discreet.workbench.screen import Action, Screen, Visit

_ASKED = ("name", "relationship", "needs")


def show(visit: Visit, name: str | None = None) -> ResponseReturnValue:
    job = visit.awaited(visit.jobs.review())
    if name is None and ("new" in request.args or not visit.recipients):
        return visit.render("new_recipient", job=job, name=None)
    entry = visit.recipient(name)
    if (review := job.result) is None:
        return visit.render("recipient", job=job, name=name)
    roles = {column: visit.at("columns", line, "role") for column, line in review.names_in(visit.given).items()}
    unit = review.context.dataset.unit

    def meant(key: str) -> list[str] | None:
        names = entry.get(key)
        return [column for each in names for column in review.meant_by(str(each))] if isinstance(names, list) else None

    usual = [
        column for column, role in roles.items() if role != "identifier" or column in (unit.person, unit.household)
    ]
    return visit.render(
        "recipient",
        job=job,
        name=name,
        entry=entry,
        roles=roles,
        knows=meant("knows") or [],
        asked=usual if (asked := meant("columns")) is None else asked,
        technique=technique_of(review.context, entry),
        catalogue=catalogue(),
        advice=visit.awaited(visit.jobs.advice(str(name)), ("recipients", str(name))),
    )


def _add(visit: Visit, name: str | None = None) -> ResponseReturnValue:
    answers = {key: request.form.get(key, "").strip() for key in (*_ASKED, "purpose")}
    if unanswered := [key for key in _ASKED if not answers[key]]:
        raise UnansweredError({("recipients", key): "This needs an answer." for key in unanswered})
    review, new = visit.jobs.review().outcome(), answers.pop("name")
    visit.edit(lambda given: add_recipient(given, new, answers, review))
    return redirect(url_for("recipients", name=new), 303)


def _answer(visit: Visit, name: str | None = None) -> None:
    place = place_in(request.form)
    value, is_deciding = value_in(request.form, place), place[0] == "recipients" and place[-1] in DECIDING
    review = visit.jobs.review().outcome() if is_deciding else None
    if place[-1] == "columns" and not value:
        raise InputError("Tick at least one column.")

    def answer(given: RawSpec) -> None:
        put(given, place, value)
        if review:
            follow_technique(given, str(place[1]), review)

    visit.edit(answer)


def _overrule(visit: Visit, name: str) -> None:
    technique, reason = request.form["technique"], request.form["reason"].strip()
    if technique and not reason:
        raise UnansweredError({("recipients", name, "reason"): "The record must say why you chose it."})
    review = visit.jobs.review().outcome()

    def choose(given: RawSpec) -> None:
        put(given, ("recipients", name, "technique"), technique or None)
        put(given, ("recipients", name, "reason"), reason or None)
        follow_technique(given, name, review)

    visit.edit(choose)


_ACTIONS: dict[str, Action] = {"add": _add, "set": _answer, "overrule": _overrule}
SCREEN = Screen(("/recipients", "/recipients/<path:name>"), show, _ACTIONS, _ASKED)
