"""Step five begins: what a release will cost, and the one button that spends and writes."""

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue

from discreet.model.errors import InputError
from discreet.model.names import same_name
from discreet.release.lifecycle.listing import ListedRelease
from discreet.workbench.screen import Screen, Visit
from discreet.workbench.spec_jobs import is_alone, making


def show(visit: Visit, name: str | None = None) -> ResponseReturnValue:
    visit.recipient(name)
    name, worker = str(name), visit.project.worker
    made = worker.find(making(name))
    made = visit.awaited(made) if made and (made.is_pending or "making" in request.args) else None
    if made and made.result:
        return redirect(url_for("release", release=made.result.records[name].id))
    releases, is_busy = _releases(visit, name), made and made.is_pending
    return visit.render(
        "decide",
        name=name,
        made=made,
        prospect=None if is_busy else visit.awaited(visit.jobs.prospect(name)),
        releases=releases,
        draft=_draft(releases),
    )


def _releases(visit: Visit, name: str) -> list[ListedRelease]:
    return [each for each in visit.releases if same_name(each.recipient, name) and each.state != "replaced"]


def _draft(releases: list[ListedRelease]) -> ListedRelease | None:
    """The unsigned release that a new one would replace."""
    return next((each for each in releases if each.state in ("ready", "withheld") and is_alone(each.folder)), None)


def _make(visit: Visit, name: str) -> ResponseReturnValue:
    """A second click, or another tab's, joins the first. A cost that was shown before any change is refused."""
    visit.recipient(name)
    ticket, worker = request.form.get("ticket"), visit.project.worker
    earlier = worker.find(making(name))
    if not (earlier and earlier.key == ticket and earlier.state not in ("failed", "cancelled")):
        if ticket != visit.jobs.ticket:
            raise InputError(
                "The spec, the data or the register changed after this cost was shown. Nothing was spent.",
                "Here is the cost as it stands now.",
            )
        if earlier and earlier.state in ("failed", "cancelled"):
            worker.forget(making(name))
        draft = _draft(_releases(visit, name))
        visit.jobs.make(name, draft.folder if draft else None)
    return redirect(url_for("decide", name=name, making=1), 303)


SCREEN = Screen(("/decide", "/decide/<path:name>"), show, {"make": _make})
