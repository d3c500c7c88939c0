"""A k-anonymous file's checks against the policy."""

from collections.abc import Iterator

from discreet.anonymity.result import KAnonymity
from discreet.dataset.dataset import Dataset
from discreet.model.checks import Check, Claim
from discreet.model.wording import counted, percent
from discreet.risk.assess import assess
from discreet.risk.certainty import ROUNDING
from discreet.risk.diversity import Diversity
from discreet.risk.options import RiskOptions
from discreet.techniques.core.anonymity_wording import suppression
from discreet.techniques.core.request import Request

_IN_A_CROWD = Claim("everybody looks the same as enough other people", "some people look the same as too few others")
_DIVERSE = Claim(
    "finding somebody's group does not tell you their value", "finding somebody's group could tell you their value"
)
_ENOUGH = Claim("few enough values were blanked for the file to be of use", "too many values had to be blanked")


def anonymity_checks(result: KAnonymity, request: Request) -> Iterator[Check]:
    yield _size_check(result, request)
    for each in (*result.diversity, *_special_keys(result, request)):
        yield _diversity_check(each, request)
    is_enough = result.shows_enough(request.context.policy.max_suppressed)
    yield _ENOUGH.check("Enough is left", "pass" if is_enough else "fail", suppression(result, request))


def _size_check(result: KAnonymity, request: Request) -> Check:
    finding = (
        f"In the file as written, the smallest group holds {counted(result.k_reached, 'person', 'people')}; "
        f"the policy asks for {request.least_k}."
    )
    if result.k_reached >= request.least_k:
        return _IN_A_CROWD.check("Group size", "pass", finding)
    return _IN_A_CROWD.check("Group size", "fail", finding, f"Set k to {request.least_k} or more.")


def _diversity_check(diversity: Diversity, request: Request) -> Check:
    name, policy = f"Diversity of {diversity.column}", request.context.policy
    finding = (
        f"Every group holds at least {counted(diversity.distinct_l, 'different value')}, and a minority value has at "
        f"most {percent(diversity.certainty)} of a group; the policy asks for {policy.diversity} and "
        f"{percent(policy.max_certainty)}."
    )
    if diversity.distinct_l >= policy.diversity and diversity.certainty <= policy.max_certainty + 10 * ROUNDING:
        return _DIVERSE.check(name, "pass", finding)
    return _DIVERSE.check(
        name, "fail", finding, 'Give it role = "sensitive", so that diversity is enforced, or leave it out.'
    )


def _special_keys(result: KAnonymity, request: Request) -> list[Diversity]:
    """A special-category key that the recipient does not know could be read off the other keys."""
    found: list[Diversity] = []
    for name in request.sensitive:
        others = [key for key in result.suppressed if key != name]
        if name in result.anonymiser.shown_keys and name not in request.knows and others:
            published = Dataset(result.published_rows())
            found += assess(published, RiskOptions(others, [name], proxies=False)).diversity
    return found
