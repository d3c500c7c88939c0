"""Weigh an unsigned release against all that was made, signed or erased since it was written."""

from discreet.history.earlier import entered_releases, record_level_releases
from discreet.history.erasure import holds_erased
from discreet.history.judgement import CHECK, Judgement, judge, judge_tables
from discreet.model.errors import GuaranteeError, InputError
from discreet.register.register import Register
from discreet.register.releases import Release
from discreet.release.record.content import Record
from discreet.spec.limits import EvaluationLimits


def with_current_history(record: Record, release: Release, register: Register) -> Record:
    if (judgement := _judged(record, release, register)) is None:
        return record
    (check, conditions), checks = judgement, record.checks
    if check.status != "pass":
        checks = (*(each for each in checks if each.name != CHECK), check)
    return record.model_copy(
        update={"checks": checks, "conditions": tuple(dict.fromkeys(record.conditions + conditions))}
    )


def _judged(record: Record, release: Release, register: Register) -> Judgement | None:
    own = next(each for each in entered_releases(register) if each.id == record.id)
    if own.footprint.tables:
        return judge_tables(own)
    if all(check.name != CHECK for check in record.checks):
        return None
    sensitive = [each.name.casefold() for each in record.columns if each.role == "sensitive"]
    contents = own.contents(sensitive) if own.is_true_records and record.relationship != "internal" else None
    limits = EvaluationLimits(
        **{each.name: each.value for each in record.thresholds if each.name == "membership_ceiling"}
    )
    return judge(register, release.entry, own.footprint, contents, limits.membership_ceiling)


def check_no_new_disclosure(written: Record, current: Record) -> None:
    """An override answers for the failures in the record, and its author may never have seen a later one."""
    known = {check.name for check in written.unpassed}
    if new := next((check for check in current.unpassed if check.name not in known), None):
        raise GuaranteeError(
            f'"{CHECK}" no longer passes, because of what was released since this was written. {new.finding}',
            new.remedy,
        )


def check_weighed_alike(record: Record, release: Release, register: Register) -> None:
    """For the moment of signing, when nobody else can add to the register."""
    current = with_current_history(record, release, register)
    check_no_new_disclosure(record, current)
    if (current.checks, current.conditions) != (record.checks, record.conditions):
        raise InputError("Another release of these people has just changed this one's record.", "Sign again.")


def check_still_sendable(release: Release, register: Register) -> None:
    if unsent := release.latest("unsent"):
        what = f"{unsent.who} stated that this release was never sent, and later ones were checked on that word."
        raise InputError(what, "Run the spec again, and approve that.")
    if any(each.id == release.entry.id and holds_erased(each) for each in record_level_releases(register)):
        raise GuaranteeError(
            "Since this release was made, an erasure or an objection was recorded for somebody in it.",
            "Run the spec again, which leaves them out.",
        )
