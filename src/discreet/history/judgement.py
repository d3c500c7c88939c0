"""The check of a release against the other files of its people, made when it is written and when it is signed."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from discreet.history.contents import Contents
from discreet.history.earlier import Audience, Entered, Reach, entered_releases, named, record_level_releases
from discreet.history.footprint import Footprint
from discreet.history.protection import exposed
from discreet.model.checks import Check, Claim
from discreet.model.names import comparable_name, same_name
from discreet.model.wording import counted
from discreet.register.register import Register
from discreet.register.releases import Entry

CHECK = "Earlier releases"

_IF_UNSENT = "If the other file was never sent, say so with discreet register unsent, and run again."
_NOTHING_MORE = Claim(
    "this file gives nobody away when it is put beside earlier ones",
    "this file could give somebody away when it is put beside an earlier one",
)
_check = partial(_NOTHING_MORE.check, CHECK)


class Judgement(NamedTuple):
    check: Check
    conditions: tuple[str, ...]


class _Other(NamedTuple):
    entered: Entered
    reach: Reach
    is_same_input: bool
    is_later: bool


def same_people(register: Register, entry: Entry, footprint: Footprint) -> list[Entered]:
    """Every other record-level release of the people in this one, oldest first."""
    name = comparable_name(entry.population)
    return [
        each
        for each in record_level_releases(register)
        if each.id in footprint.same_people
        or entry.id in each.footprint.same_people
        or (each.id != entry.id and name and name == comparable_name(each.release.entry.population))
    ]


def judge(
    register: Register, entry: Entry, footprint: Footprint, contents: Contents | None, ceiling: float
) -> Judgement:
    """`contents` are those of a file of true records. `ceiling` is the most by which a membership AUC may pass 0.5."""
    within_reach = list(_others(register, entry, footprint))
    held = [each for each in within_reach if each.entered.release.may_have_left]
    others = [each for each in held if not _is_same_file(entry, footprint, each.entered)]
    drafts = [
        each.entered
        for each in within_reach
        if each.reach == "same hands"
        and each.entered.release.is_replaced_draft
        and not _is_same_file(entry, footprint, each.entered)
    ]
    conditions = [f"A different draft was replaced unsigned, and must never have been sent: {named(drafts)}."] * bool(
        drafts
    )
    if any(each.reach == "same hands" and each not in others for each in held):
        finding = "This recipient may already hold these very rows, so the file tells it nothing new."
        return Judgement(_check("pass", finding), tuple(conditions))
    if unnamed := [each.entered for each in others if each.reach == "unknown hands" and each.is_same_input]:
        conditions.append(f"This recipient must not hold the file that a single step wrote: {named(unnamed)}.")
    if repeats := [each.entered for each in others if each.reach == "same hands" and each.is_same_input]:
        finding = f"This recipient may already hold a different file from the same input: {named(repeats)}."
        check = _check("fail", finding, f"Ask for the same file as before. {_IF_UNSENT}")
    elif entry.relationship == "internal":
        check = _check("pass", "Staff who are trusted with the true records learn nothing from comparing files.")
    else:
        alike = [each for each in others if each.entered.footprint.kind == footprint.kind]
        if footprint.kind == "synthetic records":
            check = _judge_synthetic(footprint, [each.entered for each in alike if each.reach == "same hands"], ceiling)
        else:
            check = _judge_true_records(footprint, contents, alike, conditions)
    return Judgement(check, tuple(conditions))


def judge_tables(own: Entered) -> Judgement:
    """Of two releases of exact tables within one reader's reach, one must have been protected against the other."""
    ours, entry = own.footprint, own.release.entry
    unweighed = [
        each
        for each in entered_releases(own.register)
        if (theirs := each.footprint).tables and each.release.may_have_left
        if own.audience.reach(each.audience) in ("same hands", "unknown hands")
        if same_name(entry.population, each.release.entry.population) or ours.sketch == theirs.sketch
        if theirs.request not in (ours.request, *ours.earlier_tables) and ours.request not in theirs.earlier_tables
    ]
    if not unweighed:
        return Judgement(_check("pass", "The other tables within this recipient's reach were allowed for."), ())
    finding = f"These tables and others were made with no regard to each other: {named(unweighed)}."
    return Judgement(_check("fail", finding, f"Run again each of them that is not signed. {_IF_UNSENT}"), ())


def _others(register: Register, entry: Entry, footprint: Footprint) -> Iterator[_Other]:
    audience, order = Audience(entry.recipient, entry.relationship), [each.entry.id for each in register.releases.all()]
    place = order.index(entry.id) if entry.id in order else len(order)
    for each in same_people(register, entry, footprint):
        if reach := audience.reach(each.audience):
            is_same_input = (
                each.id in footprint.same_input
                or entry.id in each.footprint.same_input
                or each.release.entry.input_hash == entry.input_hash
            )
            yield _Other(each, reach, is_same_input, order.index(each.id) > place)


def _is_same_file(entry: Entry, footprint: Footprint, other: Entered) -> bool:
    return other.release.entry.data_hash == entry.data_hash or other.footprint.rows == (footprint.rows or None)


def _judge_true_records(
    footprint: Footprint, contents: Contents | None, others: Sequence[_Other], conditions: list[str]
) -> Check:
    before: list[Contents] = []
    after: list[tuple[Contents, int]] = []
    measured, k = [], footprint.k or 2
    for other in others:
        if contents is None or (theirs := other.entered.contents(contents.sensitive)) is None:
            finding = f"What this file gives away together with another cannot be measured: {named([other.entered])}."
            if other.reach == "same hands":
                return _check("fail", finding, f"Put that file back where it was written. {_IF_UNSENT}")
            conditions.append(f"{finding} The two must never reach the same hands.")
            continue
        measured.append(other.entered)
        if other.is_later:
            after.append((theirs, other.entered.footprint.k or k))
        else:
            before.append(theirs)
    if contents is None or not measured:
        return _check("pass", "The register shows no other file of true records that could be measured beside it.")
    if people := next(filter(None, _exposed_counts(before, contents, after, k)), 0):
        finding = (
            f"Subtracting or joining this file and {named(measured)} exposes {counted(people, 'person', 'people')}."
        )
        return _check("fail", finding, f"Run the spec again, which protects against them. {_IF_UNSENT}")
    return _check("pass", f"Compared with {named(measured)}, it exposes nobody to subtraction or to a join.")


def _exposed_counts(
    before: Sequence[Contents], own: Contents, after: Sequence[tuple[Contents, int]], k: int
) -> Iterator[int]:
    """This file beside all that came before it, and then each later one, with its k, beside all before that."""
    yield len(exposed(before, own, k))
    between: list[Contents] = []
    for later, size in after:
        if people := len(exposed([*before, own, *between], later, size)):
            is_exposed_anyway = len(exposed([*before, *between], later, size))
            yield len(exposed([own], later, size)) if is_exposed_anyway else people
        between.append(later)


def _judge_synthetic(footprint: Footprint, others: Sequence[Entered], ceiling: float) -> Check:
    """The evidence of n files that were drawn apart adds up as the sum of their advantages over the root of n.

    A file whose attacks are not on record came from the same generator, and is taken to be like this one.
    """
    if not others:
        return _check("pass", "The register shows no other synthetic file within this recipient's reach.")
    sums = (
        own + sum(each.footprint.membership.get(attack, own) for each in others)
        for attack, own in footprint.membership.items()
    )
    if (total := max(sums, default=None)) is None:
        finding = f"No membership attack could be made, so nothing is known of this file beside {named(others)}."
        return _check("inconclusive", finding, _IF_UNSENT)
    advantage = total / math.sqrt(1 + len(others))
    finding = (
        f"Together with {named(others)}, the best membership attack would reach an AUC of about {0.5 + advantage:.3f}; "
        f"the policy allows {0.5 + ceiling:.3f}."
    )
    if advantage <= ceiling:
        return _check("pass", finding)
    return _check("fail", finding, "Send the earlier file again, or give this recipient aggregates.")
