"""The application: its screens, its templates, and what it says when something is wrong."""

import math
from functools import partial
from importlib import import_module
from importlib.resources import files

from flask import Flask, Response
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException

from discreet.model import wording
from discreet.model.errors import DiscreetError
from discreet.model.wording import printable
from discreet.report.html import render_blocks
from discreet.spec.editing import revision
from discreet.workbench import words
from discreet.workbench.guard import Guard
from discreet.workbench.jobs import unexpected
from discreet.workbench.project import Project
from discreet.workbench.screen import Screen, Visit

_SCREENS = ("start", "data", "columns", "recipients", "tradeoffs", "decide", "release", "register")


def create_app(project: Project, guard: Guard) -> Flask:
    app = Flask(__package__)
    app.wsgi_app = guard.around(app.wsgi_app)  # type: ignore[method-assign, assignment]
    app.jinja_options = {
        "undefined": StrictUndefined,
        "finalize": lambda value: printable(value) if type(value) is str else value,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    filters = (wording.number, wording.percent, wording.exact, wording.counted, wording.listed, wording.capitalised)
    app.jinja_env.filters.update({each.__name__: each for each in filters}, blocks=render_blocks, anchor=_anchor)
    app.jinja_env.filters.update(sentence=_sentence)
    app.jinja_env.globals.update(log=math.log, words=words)
    for name in _SCREENS:
        screen: Screen = import_module(f"{__package__}.screens.{name}").SCREEN
        view = partial(screen.answer, project)
        for rule in screen.rules:
            app.add_url_rule(rule, name, view, methods=["GET", "POST"])
    app.add_url_rule("/blocks.css", "blocks", _blocks_style)
    app.register_error_handler(Exception, partial(_problem, project))
    return app


def _anchor(named: object) -> str:
    """An element's ID, for any name."""
    return f"at-{revision(named)[:10]}"


def _sentence(text: str) -> str:
    """With a capital, unless it begins with a file's name."""
    return text if "." in text.partition(" ")[0] else wording.capitalised(text)


def _blocks_style() -> Response:
    return Response(files("discreet.report").joinpath("templates/blocks.css").read_bytes(), mimetype="text/css")


def _problem(project: Project, error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        status, title, message = error.code or 500, "There is no such page", "It is no part of the open project."
    elif isinstance(error, DiscreetError):
        status, title, message = 422, "This cannot be shown", error.worded("page")
    else:
        status, title, message = 500, "This cannot be shown", unexpected(error).worded("page")
    return Visit(project).render("problem", title=title, message=message), status
