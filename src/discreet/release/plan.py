"""Steps one and two: measure the risk, and choose a technique for each recipient. Nothing is spent or written."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from discreet.model.errors import InputError
from discreet.model.progress import announce
from discreet.release.package import encryption
from discreet.release.record.content import Recommendation, Rejected
from discreet.release.requests import requests_of
from discreet.spec.faults import Fault, refuse
from discreet.techniques import catalogue, expected_technique, usual_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.request import Request
from discreet.techniques.none import NoRelease


@dataclass(frozen=True)
class Choice:
    technique: Technique[Any]
    recommendation: Recommendation
    others: tuple[Technique[Any], ...]


@dataclass(frozen=True)
class Plan:
    context: ReleaseContext
    choices: dict[str, Choice]
    """By recipient."""


def plan(context: ReleaseContext, names: Collection[str] | None = None) -> Plan:
    """Plan for the recipients named, or for all.

    Raises with every fault that can be foreseen, so that none is met once budget has been spent.
    """
    requests = requests_of(context, names)
    with context.register.read_only():
        if faults := [fault for request in requests for fault in _faults(request)]:
            refuse(context.spec_path, faults)
        return Plan(context, {request.name: _choose(request) for request in requests})


def _faults(request: Request) -> list[Fault]:
    expected, place = expected_technique(request), ("recipients", request.name)
    taken = {key for each in catalogue().values() for key in each.compared} | set(expected.Options.model_fields)
    if expected is NoRelease:
        taken |= set(usual_technique(request).Options.model_fields)
    faults = [
        Fault((*place, key), f'the technique is "{expected.name}", which would ignore this. Remove the line.')
        for key in request.settings
        if key not in taken
    ]
    try:
        encryption(request.recipient)
        expected(request).check()
    except InputError as error:
        faults.append(Fault(place, error.worded("spec")))
    return faults


def _choose(request: Request) -> Choice:
    announce(f"{request.name}: weighing the techniques")
    candidates = {name: kind(request) for name, kind in catalogue().items()}
    usual = best = candidates[usual_technique(request).name]
    reason = usual.reason
    if obstacle := usual.obstacle():
        reason = f"{usual.title} would suit this request, but cannot serve it. {obstacle}"
        best = NoRelease(request, reason, " ".join(usual.alternatives))
    others = tuple(each for each in candidates.values() if each.name not in (best.name, NoRelease.name))
    chosen = request.recipient.technique
    recommendation = Recommendation(
        technique=best.name,
        reason=reason,
        rejected=tuple(
            Rejected(technique=each.name, reason=obstacle if each is usual else each.against()) for each in others
        ),
        alternatives=tuple(usual.alternatives) if obstacle else (),
        overruled_because=request.recipient.reason if chosen not in (None, best.name) else "",
    )
    return Choice(candidates[chosen] if chosen else best, recommendation, others)
