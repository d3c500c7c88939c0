"""Step two: each column's role and bands, beside the risk that they leave."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from flask import request

from discreet.dataset.columns import Role
from discreet.dataset.summaries import ColumnSummary
from discreet.model.errors import InputError
from discreet.model.recodings import Bands, Recoding, in_words
from discreet.release.drafting.columns import (
    ColumnReview,
    follow_data,
    generalise,
    groups_of,
    merge_values,
    set_role,
    split_group,
)
from discreet.release.drafting.roles import Suggestion
from discreet.spec.editing import RawSpec, put, value_at
from discreet.workbench.fields import as_number, as_numbers, place_in
from discreet.workbench.screen import Action, Screen, Visit

_TALLEST = 2.5
"""A bar is cut at this many times the second tallest, so that a spike at zero does not flatten the rest."""
_DIGIT_WIDTH = 0.016
"""As a share of a histogram's width."""


@dataclass(frozen=True)
class ColumnRow:
    name: str
    in_spec: str
    """The name of its line."""
    line: dict[str, Any]
    suggestion: Suggestion
    summary: ColumnSummary | None
    """None for a column that says whose a row is."""
    recoding: Recoding | None
    type: str

    @property
    def role(self) -> str:
        return "identifier" if self.summary is None else str(self.line.get("role", ""))

    @property
    def coarsening(self) -> str:
        return in_words(self.recoding)

    @property
    def bands(self) -> tuple[float, ...]:
        return self.recoding.edges if isinstance(self.recoding, Bands) else ()

    @property
    def groups(self) -> dict[str, list[str]]:
        assert self.summary
        return groups_of(self.line if self.recoding else {}, self.summary)

    @property
    def merged(self) -> dict[str, int]:
        """The groups that are more than a value by itself, with their sizes."""
        return {label: len(members) for label, members in self.groups.items() if members != [label]}

    def band_of(self, bar: int) -> int:
        low, high, _ = self.axis
        return bisect_left(
            self.bands, low + (bar + 0.5) * (high - low) / len(self.summary.people if self.summary else "")
        )

    @property
    def marks(self) -> list[tuple[str, float]]:
        """The numbers under the histogram, each with its place from 0 to 1: the bands' edges, or else round ones."""
        assert self.summary
        (low, high, _), edges, marks = self.axis, self.summary.edges, list[tuple[str, float]]()
        is_bar_a_value = not self.bands and self.type == "integer" and high - low == len(edges) + 1
        grouping = "," * (max(-low, high) >= 10_000)  # a year has none
        for edge in self.bands or edges[:: math.ceil(len(edges) / 6)]:
            label, share = f"{edge:{grouping}.12g}", min(max((edge - is_bar_a_value / 2 - low) / (high - low), 0), 1)
            if not marks or share - marks[-1][1] > _DIGIT_WIDTH * (len(label) + 1):
                marks.append((label, share))
        if is_bar_a_value and len(marks) == len(edges):
            marks.append((f"{high:{grouping}.12g}+", 1 - 0.5 / (high - low)))
        return marks

    @property
    def heights(self) -> list[float]:
        people = self.summary.people if self.summary else ()
        most, second, *_ = *sorted(people, reverse=True), 0, 0
        return [min(1, each / (min(most, _TALLEST * second) or most or 1)) for each in people]

    @cached_property
    def axis(self) -> tuple[float, float, float]:
        """The histogram's two ends, and the step by which an edge moves."""
        assert self.summary
        first, *_, last = *self.summary.edges, self.summary.edges[-1]
        width = (last - first) / (len(self.summary.edges) - 1) if last > first else 1
        step = max(10 ** math.floor(math.log10(width / 1.9)), 1 if self.type == "integer" else 0)
        return float(f"{first - width:.12g}"), float(f"{last + width:.12g}"), step


def show(visit: Visit) -> str:
    """With `only` in the address, just that column and the risk are drawn, so that a band shows its risk at once."""
    job = visit.awaited(visit.jobs.review())
    if (review := job.result) is None:
        return visit.render("columns", job=job)
    names, only = review.names_in(visit.given), request.args.get("only")
    rows = {name: _row(visit, review, name, names.get(name, name)) for name in review.suggestions}
    known = _known(visit, review, [name for name in names if name in rows and rows[name].role == "quasi"])
    keys, k = {name: rows[name].recoding for name in known if name in rows}, review.context.policy.k
    others = {
        name: row.recoding for name, row in rows.items() if name not in keys and row.role not in ("", "identifier")
    }
    return visit.render(
        "columns",
        job=job,
        rows=list(rows.values()),
        absent=[name for name in visit.at("columns") or () if not review.meant_by(name)],
        only=only,
        k=k,
        explorer=review.explorer,
        funnel=review.explorer.funnel(keys, k),
        search=None if only else visit.awaited(visit.jobs.proxies(review, keys, others)),
    )


def _row(visit: Visit, review: ColumnReview, name: str, in_spec: str) -> ColumnRow:
    line, recoding = visit.at("columns", in_spec), None
    try:
        recoding = None if line is None else review.recoding(name, line)
    except InputError as error:
        visit.faults.add(error, ("columns", in_spec))
    suggestion, summary, kind = review.suggestions[name], review.summaries.get(name), review.explorer.table.types[name]
    return ColumnRow(name, in_spec, line if isinstance(line, dict) else {}, suggestion, summary, recoding, kind)


def _known(visit: Visit, review: ColumnReview, quasi: list[str]) -> list[str]:
    """What the recipient in the address knows; by default, every quasi-identifier."""
    knows = visit.at("recipients", request.args.get("as", ""), "knows")
    return [column for name in knows for column in review.meant_by(str(name))] if isinstance(knows, list) else quasi


def _changing(change: Callable[[dict[str, Any], ColumnSummary], None]) -> Action:
    """An action on one column's line. The new line is tried on the data before it is saved."""

    def act(visit: Visit) -> None:
        review, column, name = _column(visit)

        def edit(given: RawSpec) -> None:
            stated = value_at(given, ("columns", name))
            change(line := dict(stated) if isinstance(stated, dict) else {}, review.summaries[column])
            review.recoding(column, line)
            put(given, ("columns", name), line)

        visit.edit(edit)

    return act


def _column(visit: Visit) -> tuple[ColumnReview, str, str]:
    review, column = visit.jobs.review().outcome(), request.form["column"]
    name = review.names_in(visit.given).get(column, column)
    if column not in review.summaries or place_in(request.form) != ("columns", name):
        raise InputError("The data no longer has this column.")
    return review, column, name


def _role(visit: Visit) -> None:
    review, column, name = _column(visit)
    role = request.form["role"] if request.form["role"] in get_args(Role) else None
    visit.edit(lambda given: set_role(given, name, role, review.suggestions[column]))


def _follow(visit: Visit) -> None:
    review = visit.jobs.review().outcome()
    visit.edit(lambda given: follow_data(given, review))


def _special(line: dict[str, Any], _: ColumnSummary) -> None:
    put(line, ("special_category",), True if "value" in request.form else None)


def _bands(line: dict[str, Any], _: ColumnSummary) -> None:
    edges = as_numbers(request.form["edges"])
    generalise(line, **{"bands": edges} if edges else {})
    if edges:
        put(line, ("from_data",), None if "public" in request.form else True)


def _cut(line: dict[str, Any], _: ColumnSummary) -> None:
    way = request.form.get("value", "")
    generalise(line, **{} if not way else {"date": way} if way.isalpha() else {"prefix": as_number(way)})


def _merge(line: dict[str, Any], summary: ColumnSummary) -> None:
    merge_values(line, summary, request.form.getlist("chosen"), request.form["label"])


def _split(line: dict[str, Any], summary: ColumnSummary) -> None:
    split_group(line, summary, request.form["label"])


_LINE_ACTIONS = {"special": _special, "bands": _bands, "cut": _cut, "merge": _merge, "split": _split}
SCREEN = Screen(
    ("/columns",),
    show,
    {"role": _role, "follow": _follow} | {name: _changing(each) for name, each in _LINE_ACTIONS.items()},
)
