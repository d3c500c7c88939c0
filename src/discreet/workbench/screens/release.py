"""Step five ends: read the record, fill what is open, sign or refuse, and get the package."""

import tempfile
from collections.abc import Callable
from typing import Any

from flask import Response, abort, request, send_file
from flask.typing import ResponseReturnValue

from discreet.api.sign import sign
from discreet.api.verify import verify
from discreet.api.withdraw import withdraw
from discreet.model.conditions import split_list
from discreet.model.drafts import draft_folder
from discreet.model.errors import DiscreetError, InputError
from discreet.model.files import writing
from discreet.release.lifecycle.handover import may_be_sent, zip_package
from discreet.release.lifecycle.listing import ListedRelease
from discreet.release.lifecycle.signature_files import needs_two, rules_of
from discreet.release.lifecycle.signing import awaiting_decision
from discreet.release.lifecycle.withdrawal import NOTICE
from discreet.release.record.content import DECLARATION_LABELS, Record
from discreet.release.record.folder import PAGE, hash_of, load_record
from discreet.spec.editing import revision
from discreet.workbench.faults import StaleEditError, UnansweredError, options_in
from discreet.workbench.screen import Screen, Visit

_TYPED = ("name", "role", "reason", "dpo_advice", "override")
_FIELDS = (*_TYPED, "key")
_RECORD_POLICY = (
    "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


def show(visit: Visit, release: str, part: str | None = None) -> ResponseReturnValue:
    listed, record = _found(visit, release)
    if part:
        return _file(listed, part)
    verification, can_sign = verify(listed.folder), False
    if verification.intact and listed.state in ("ready", "withheld", "endorsed", "unsent") and not record.approval:
        try:
            record, can_sign = awaiting_decision(listed.folder)[0], True
        except DiscreetError as error:
            visit.faults.add(error)
    rules = rules_of(listed.folder) if can_sign else None
    return visit.render(
        "release",
        name=listed.recipient,
        listed=listed,
        record=record,
        verification=verification,
        can_sign=can_sign,
        needs_key=bool(rules and rules.objection("", "", is_one_of_two=needs_two(rules, record))),
        can_send=may_be_sent(record, verification),
        labels=DECLARATION_LABELS,
        read=_as_read(record),
    )


def _found(visit: Visit, release: str) -> tuple[ListedRelease, Record]:
    """A release is reached by its ID in the register, and never by a path."""
    listed = next((each for each in visit.releases if each.id == release), None) or abort(404)
    if listed.state == "replaced" or (record := load_record(listed.folder)).id != release:
        raise InputError("This draft was replaced by a later one.")
    return listed, record


def _file(listed: ListedRelease, part: str) -> Response:
    folder = listed.folder
    if part == "package.zip":
        # On Windows, `TemporaryFile` would try a forbidden folder almost for ever. A draft fails at once.
        with writing(folder), draft_folder(folder.parent):
            archive = tempfile.TemporaryFile(dir=folder.parent)  # noqa: SIM115 (the response closes it)
            zip_package(folder, archive)
        archive.seek(0)
        return send_file(archive, as_attachment=True, download_name=f"{listed.recipient}-{listed.id}.zip")
    if part not in (PAGE, NOTICE) or not hash_of(folder, part):
        abort(404)
    response = Response((folder / part).read_bytes(), mimetype="text/html" if part == PAGE else "text/plain")
    response.headers["Content-Security-Policy"] = _RECORD_POLICY
    return response


def _as_read(record: Record) -> str:
    """What a signature answers for. Other releases can add to it while the page is open."""
    return revision(record.id, record.conditions, record.unpassed, record.endorsement)


def _sign(visit: Visit, release: str) -> None:
    folder, form = _found(visit, release)[0].folder, request.form
    typed: dict[str, Any] = {key: form.get(key, "").strip() for key in (*_TYPED, *DECLARATION_LABELS)}
    typed["roles"] = split_list(typed["roles"]) if typed["roles"] else None
    is_refusal = form.get("decision") == "refuse"

    def decide() -> None:
        if _as_read(awaiting_decision(folder)[0]) != form.get("read"):
            raise StaleEditError
        sign(
            folder,
            **typed,
            approve=form.get("decision") == "approve",
            refuse=is_refusal,
            never_sent=is_refusal and "never_sent" in form,
            acknowledge="acknowledge" in form,
            condition=[] if is_refusal else list(filter(None, map(str.strip, form.get("conditions", "").splitlines()))),
            key=form.get("key", "").strip() or None,
            passphrase=form.get("passphrase") or None,
        )

    try:
        _in_turn(visit, f"signing {release}", decide)
    except DiscreetError as error:
        needed = [each.keyword for each in options_in(error) if each.keyword in (*DECLARATION_LABELS, "acknowledge")]
        if not needed:
            raise
        raise UnansweredError({(key,): "An approval needs this." for key in needed}) from None


def _withdraw(visit: Visit, release: str) -> None:
    folder, name, reason = _found(visit, release)[0].folder, request.form["name"], request.form["reason"]
    _in_turn(visit, f"withdrawing {release}", lambda: withdraw(folder, name=name, reason=reason, yes=True))


def _in_turn(visit: Visit, lane: str, work: Callable[[], object]) -> None:
    """A second click with the same answers joins the first."""
    job = visit.project.worker.ask(lane, revision(list(request.form.items(multi=True))), work, "lasting")
    try:
        job.outcome()
    except DiscreetError:
        visit.project.worker.forget(lane)
        raise


SCREEN = Screen(
    ("/releases/<release>", "/releases/<release>/<part>"), show, {"sign": _sign, "withdraw": _withdraw}, _FIELDS
)
