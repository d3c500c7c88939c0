"""Each recipient's request. Of linked tables, a technique that takes one table gets one."""

from collections.abc import Collection
from dataclasses import replace

from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.wording import listed
from discreet.spec.faults import Fault, refuse
from discreet.techniques import expected_technique
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.request import Request
from discreet.techniques.none import NoRelease


def requests_of(context: ReleaseContext, names: Collection[str] | None = None) -> list[Request]:
    """Of the recipients named, or of all. Raises if some recipient's table cannot be told."""
    requests, faults = [], []
    for name in context.spec.recipients if names is None else names:
        try:
            requests.append(_request_for(context, name))
        except InputError as error:
            faults.append(Fault(("recipients", name), error.worded("spec")))
    return refuse(context.spec_path, faults) if faults else requests


def _request_for(context: ReleaseContext, name: str) -> Request:
    """A recipient's request, on all the linked tables or on the one that it is to get."""
    request, linked = Request(context, name), context.dataset.linked
    technique = expected_technique(request)
    if linked is None or (technique.takes_linked and not request.recipient.table) or technique is NoRelease:
        return request
    named = [*(request.recipient.columns or ()), *(column for _, column in technique(request).options.columns_named())]
    table = request.recipient.table or linked.links.lowest({linked.table_of(column) for column in named})
    if table is None:
        raise InputError(
            f'"{technique.name}" works on one table, joined to its ancestors.',
            Remedy("Say which, as in {}.", Option("table", list(linked.links)[-1])),
        )
    if table not in linked.links:
        raise InputError(f'There is no table "{table}" under [tables].{did_you_mean(table, linked.links)}')
    view = context.once(("view", table), lambda: replace(context, dataset=context.dataset.at(table), _known={}))
    if absent := [column for column in dict.fromkeys(named) if column not in view.dataset.table.types]:
        raise InputError(
            f'Neither "{table}" nor its ancestors hold {listed(absent)}.',
            "Choose a lower table, or roll the column up with totals under [tables].",
        )
    return Request(view, name)
