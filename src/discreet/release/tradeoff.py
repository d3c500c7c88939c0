"""What one recipient would get under other settings. Nothing is spent or written."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from discreet.release.preview import outlook_of
from discreet.release.requests import requests_of
from discreet.techniques import expected_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.protocol import Technique
from discreet.techniques.core.treatment import Outlook

_USUAL_KS = (5, 12, 20, 30, 50, 100)
_SHARES_OF_BUDGET = (0.05, 0.1, 0.25, 0.5, 0.75, 1)


def usual_values(context: ReleaseContext, relationship: str, setting: str) -> list[float]:
    """The values of `k` or of `epsilon` that are worth comparing, within the policy."""
    policy = context.policy
    if setting == "epsilon":
        return [float(f"{share * policy.epsilon:.10g}") for share in _SHARES_OF_BUDGET]
    least = max(policy.k, policy.public_k) if relationship == "public" else policy.k
    return [least, *([k for k in _USUAL_KS if k > least] or [2 * least])]


def outlook_under(context: ReleaseContext, name: str, settings: Mapping[str, Any]) -> Outlook:
    """As a preview of this recipient alone would give it, with `settings` in place of the spec's."""
    with context.register.read_only():
        technique = technique_under(context, name, settings)
        technique.check()
        outlook, obstacle = outlook_of(technique), technique.obstacle()
    return replace(outlook, warnings=list(dict.fromkeys([*filter(None, [obstacle]), *outlook.warnings])))


def technique_under(context: ReleaseContext, name: str, settings: Mapping[str, Any]) -> Technique[Any]:
    recipients = context.spec.recipients | {name: context.spec.recipients[name].model_copy(update=settings)}
    (request,) = requests_of(
        replace(context, spec=context.spec.model_copy(update={"recipients": recipients}), _known={}), [name]
    )
    return expected_technique(request)(request)
