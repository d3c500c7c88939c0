"""A record's first page: what leaves, what could still be learnt, what it is good for, and what is open."""

from collections.abc import Iterator
from dataclasses import replace

from discreet.model.wording import counted, listed, percent
from discreet.release.record.content import DECLARATION_LABELS, Record
from discreet.release.record.controls import missing_controls
from discreet.release.record.summary import title_of, whereabouts
from discreet.report.blocks import Block, Bullets, Checks, Fact, Facts, Figure, Share, Shares, SideBySide, Text
from discreet.techniques.core.treatment import Overview

_MOST_COLUMNS = 20
_MOST_CHECKS = 2
"""More of either would not leave the summary on one printed page."""


def first_page(record: Record) -> list[Block]:
    """Records of format version 1 have no overview, and so no picture."""
    overview = record.overview
    return [
        *_obstacles(record),
        *([_picture(record, overview)] if overview else []),
        Facts(list(_what_leaves(record)), "What leaves"),
        Bullets(record.residual_risk, "What could still be learnt"),
        _uses(overview) if overview and record.files_are_in == "package" else Facts([Fact("Usefulness", record.kept)]),
        Bullets(list(_open_items(record)), "The decision" if record.approval else "What is open"),
    ]


def _obstacles(record: Record) -> Iterator[Block]:
    """The checks that did not pass, failures first. Of several, each keeps only its plain sentence and its remedy."""
    checks = sorted(record.unpassed, key=lambda check: check.status != "fail")
    if len(checks) > 1:
        checks = [replace(check, finding="") if check.meaning else check for check in checks]
    if checks:
        yield Checks(checks[:_MOST_CHECKS])
    if rest := checks[_MOST_CHECKS:]:
        yield Text(f"{counted(len(rest), 'other check')} did not pass either: see the annex.")
    if record.approval and record.approval.override:
        yield Text(f"Overridden by {record.approval.name}: {record.approval.override}", "bad")


def _picture(record: Record, overview: Overview) -> Shares:
    people, shares = record.subject.people, []

    def picked_out(label: str, alone: int | None, because: str) -> Share:
        if alone is None:
            return Share(Figure(label, "Not shown", because), None, "caution")
        share = alone / people
        note = f"{alone:,} of {people:,} people. {because}" if alone else because
        return Share(Figure(label, percent(share) if alone else "Nobody", note), share, "bad")

    if record.subject.alone is not None:
        shares.append(picked_out("Identifiable in your table", record.subject.alone, "By their exact details."))
    alone, because = overview.alone, overview.alone_because
    if record.unpassed and not alone:
        alone, because = None, "That would rest on checks that did not all pass."
    shares.append(picked_out("Identifiable in what leaves", alone, because))
    if overview.kept is not None:
        shares.append(Share(Figure("What it keeps", percent(overview.kept, 2), overview.kept_of), overview.kept))
    return Shares(shares)


def _what_leaves(record: Record) -> Iterator[Fact]:
    recommendation = record.recommendation
    yield Fact("To", f"{record.recipient} ({record.relationship}), until {record.expires}. Review on {record.review}.")
    yield Fact("For", record.declared.purpose or None)
    if recommendation.overruled_because:
        instead = f"{title_of(recommendation.technique)} was recommended, but: {recommendation.overruled_because}"
        yield Fact("Why this way", instead)
    elif not record.unpassed:
        yield Fact("Why this way", recommendation.reason)
    if used := [column.name for column in record.columns if column.used]:
        more = [f"{len(used) - _MOST_COLUMNS:,} more"] * (len(used) > _MOST_COLUMNS)
        yield Fact(f"{len(used):,} of {counted(len(record.columns), 'column')}", listed([*used[:_MOST_COLUMNS], *more]))
    yield Fact("Files", whereabouts(record))


def _uses(overview: Overview) -> SideBySide:
    good_for = overview.good_for or ["Nothing that the checks could show."]
    return SideBySide(Bullets(good_for, "Good for"), Bullets(overview.not_good_for, "Not good for"))


def _open_items(record: Record) -> Iterator[str]:
    if approval := record.approval:
        yield f"{approval.decision.capitalize()} by {approval.name} on {approval.at:%Y-%m-%d}."
    elif first := record.endorsement:
        yield f"{first.name} approved on {first.at:%Y-%m-%d}. A second person must approve."
    else:
        yield "Nobody has approved or refused this release yet."
    for condition in (*record.conditions, *(approval.conditions if approval else ())):
        yield f"{'Condition' if approval else 'A condition to acknowledge'}: {condition}"
    if record.open_fields and not approval:
        blank = listed(DECLARATION_LABELS[name].lower() for name in record.open_fields)
        yield f"Still open, and needed for an approval: {blank}."
    if missing := missing_controls(record):
        yield f"Controls that are missing: {listed(missing)}."
