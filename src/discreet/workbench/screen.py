"""What all screens share. Each is one address: GET shows it, and POST does one of its actions and shows it again."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from flask import abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from discreet.model.errors import DiscreetError, InputError
from discreet.release.lifecycle.listing import ListedRelease, RegisterListing, list_register
from discreet.spec.editing import RawSpec, edit_spec, put, revision, value_at
from discreet.spec.faults import Place
from discreet.workbench.faults import ScreenFaults, StaleEditError
from discreet.workbench.fields import place_in, value_in
from discreet.workbench.jobs import Job
from discreet.workbench.project import Project
from discreet.workbench.spec_jobs import SpecJobs

Awaited = TypeVar("Awaited")
Action = Callable[..., ResponseReturnValue | None]

_PATIENCE_SECONDS = 0.5
"""A request waits so long for its jobs. Then the page shows their progress, and asks again."""


@dataclass(repr=False)
class Visit:
    """One request, with the spec as it found it."""

    project: Project
    faults: ScreenFaults = field(default_factory=ScreenFaults)
    deadline: float = field(default_factory=lambda: time.monotonic() + _PATIENCE_SECONDS)

    @cached_property
    def given(self) -> RawSpec:
        return self.project.read()

    @cached_property
    def jobs(self) -> SpecJobs:
        if self.project.spec is None:
            abort(redirect(url_for("start")))
        return SpecJobs(self.project, self.project.spec, self.given)

    @cached_property
    def listing(self) -> RegisterListing:
        return list_register(self.project.register(self.given))

    @property
    def releases(self) -> list[ListedRelease]:
        """This project's, newest first."""
        return [each for each in reversed(self.listing.releases) if self.project.owns(each, self.given)]

    @property
    def recipients(self) -> dict[str, Any]:
        entries = self.given.get("recipients")
        return {name: e for name, e in entries.items() if isinstance(e, dict)} if isinstance(entries, dict) else {}

    def recipient(self, name: str | None) -> dict[str, Any]:
        """The entry of the recipient in the address. Without one, the first is shown, or the form to add one."""
        if name not in self.recipients:
            first = next(iter(self.recipients), None)
            abort(redirect(url_for(str(request.endpoint), name=first) if first else url_for("recipients")))
        entry: dict[str, Any] = self.recipients[str(name)]
        return entry

    def at(self, *place: str | int) -> Any:
        return value_at(self.given, place)

    def seen(self, *place: str | int) -> str:
        """A form sends this back, to show that it knows what it changes."""
        return revision(self.project.spec, self.at(*place))

    def awaited(self, job: Job[Awaited], place: Place = (), fields: Collection[str] = ()) -> Job[Awaited]:
        """The job as it stands once it has ended, or the request's patience has. Its error joins the faults."""
        job.ended.wait(self.deadline - time.monotonic())
        settled = Job(**vars(job))
        if settled.error and settled.state == "failed":
            self.faults.add(settled.error, place, fields)
        return settled

    def edit(self, change: Callable[[RawSpec], None]) -> None:
        """Changes elsewhere in the spec are kept. One at the form's own place refuses this one."""
        spec, place, seen = self.jobs.spec, place_in(request.form), request.form.get("seen")

        def guarded(given: RawSpec) -> None:
            is_named = place[:1] in (("recipients",), ("tables",)) and len(place) > 2
            if seen != revision(spec, value_at(given, place)) or (is_named and value_at(given, place[:2]) is None):
                raise StaleEditError
            change(given)

        edit_spec(spec, guarded)

    def render(self, template: str, **content: Any) -> str:
        return render_template(f"{template}.html", visit=self, faults=self.faults, **content)


def set_field(visit: Visit, **_: str) -> None:
    place = place_in(request.form)
    value = value_in(request.form, place)
    visit.edit(lambda given: put(given, place, value))


def remove_line(visit: Visit, **_: str) -> None:
    if not (place := place_in(request.form)):
        raise InputError("The whole spec cannot be removed.")
    visit.edit(lambda given: put(given, place, None))


_COMMON: dict[str, Action] = {
    "set": set_field,
    "remove": remove_line,
    "cancel": lambda visit, **_: visit.project.worker.cancel(request.form["lane"]),
    "retry": lambda visit, **_: visit.project.worker.forget(request.form["lane"]),
}


@dataclass(frozen=True)
class Screen:
    rules: tuple[str, ...]
    show: Callable[..., ResponseReturnValue]
    actions: Mapping[str, Action] = field(default_factory=dict)
    fields: Collection[str] = ()
    """Those of its fields that an error may name."""

    def answer(self, project: Project, **address: str) -> ResponseReturnValue:
        visit = Visit(project)
        if request.method != "POST":
            return self.show(visit, **address)
        action, place = {**_COMMON, **self.actions}.get(request.form.get("do", "")), place_in(request.form)
        try:
            return (action or abort(400))(visit, **address) or redirect(request.url, 303)
        except DiscreetError as error:
            is_stale, again = isinstance(error, StaleEditError), Visit(project)
            again.faults.add(error, () if is_stale else place, self.fields)
            page = self.show(again, **address)
            return (page, 409 if is_stale else 422) if isinstance(page, str) else page
