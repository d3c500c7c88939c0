"""Choose what to open: a file, several linked ones, a spec, or the demo."""

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue

from discreet.model.errors import InputError
from discreet.workbench.fields import READING
from discreet.workbench.folder import copy_in, offer
from discreet.workbench.project import OPENING
from discreet.workbench.screen import Screen, Visit


def show(visit: Visit) -> ResponseReturnValue:
    project = visit.project
    if opening := project.worker.find(OPENING):
        opening = visit.awaited(opening, ("reading",), READING)
    if project.spec and "choose" not in request.args and (opening is None or opening.state == "done"):
        return redirect(url_for("data"))
    return visit.render("start", offer=offer(project.folder), opening=opening)


def _open(visit: Visit) -> ResponseReturnValue:
    specs, data = offer(visit.project.folder)
    chosen = [(specs | data).get(name) for name in request.form.getlist("file")]
    if not chosen or None in chosen:
        raise InputError("Tick one of these files, or several that are linked.")
    visit.project.open(list(filter(None, chosen)))
    return redirect(url_for("start"), 303)


def _upload(visit: Visit) -> ResponseReturnValue:
    if not (sent := [each for each in request.files.getlist("upload") if each.filename]):
        raise InputError("Choose a file first.")
    visit.project.open([copy_in(visit.project.folder, each.filename or "", each.stream) for each in sent])
    return redirect(url_for("start"), 303)


def _read_again(visit: Visit) -> ResponseReturnValue:
    given = {key: read(request.form.getlist(key)) for key, read in READING.items()}
    visit.project.open(visit.project.files, {key: value for key, value in given.items() if value is not None})
    return redirect(url_for("start"), 303)


def _demo(visit: Visit) -> ResponseReturnValue:
    visit.project.open_demo()
    return redirect(url_for("start"), 303)


SCREEN = Screen(("/",), show, {"open": _open, "upload": _upload, "read": _read_again, "demo": _demo})
