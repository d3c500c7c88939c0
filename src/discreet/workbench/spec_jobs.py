"""The jobs that screens ask for, each keyed by just what it reads of the spec, the files and the register."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from markupsafe import Markup

from discreet.model.addresses import beside
from discreet.model.errors import InputError
from discreet.model.progress import Cancelled
from discreet.model.recodings import content_of
from discreet.release.destination import choose_folder
from discreet.release.drafting.columns import ColumnReview
from discreet.release.execute import Run, execute
from discreet.release.opening import open_context
from discreet.release.plan import plan
from discreet.release.preview import Prospect, preview
from discreet.release.real_beside_synthetic import comparison_chart
from discreet.release.record.content import Recommendation
from discreet.release.record.folder import release_folders
from discreet.release.tradeoff import outlook_under
from discreet.report.html import render_blocks
from discreet.risk.proxies import Proxy
from discreet.spec.editing import RawSpec, put, revision, value_at
from discreet.spec.faults import Place, read_toml, refuse, validate
from discreet.spec.reading import Reading
from discreet.spec.release import Declarations
from discreet.tables.classes import Keys
from discreet.tables.read import open_table
from discreet.tables.table import Table
from discreet.techniques.core.context import ReleaseContext
from discreet.techniques.core.treatment import Outlook
from discreet.workbench.folder import sources
from discreet.workbench.jobs import Job, Priority
from discreet.workbench.project import Project

Kept = TypeVar("Kept")

_FOR_THE_RECORD = ("person_is", "controller", "description")


class Advice(NamedTuple):
    """A plan's choice, without the data that it holds on to."""

    technique: str
    recommendation: Recommendation


@dataclass(frozen=True, repr=False)
class SpecJobs:
    """Of the spec as one request found it."""

    project: Project
    spec: Path
    given: RawSpec

    def tables(self) -> Job[dict[Place, Table]]:
        return self.project.worker.ask("tables", self._tables_key, self._tables)

    def data(self) -> Job[ReleaseContext]:
        return self.project.worker.ask("data", self._data_key, self._data)

    def review(self) -> Job[ColumnReview]:
        return self.project.worker.ask("review", self._data_key, lambda: ColumnReview.of(self._data()))

    def proxies(self, review: ColumnReview, keys: Keys, candidates: Keys) -> Job[list[Proxy]]:
        asked = [{name: how and content_of(how) for name, how in each.items()} for each in (keys, candidates)]
        key = revision(self._data_key, asked)
        return self.project.worker.ask("proxies", key, lambda: review.explorer.proxies(keys, candidates))

    def advice(self, name: str) -> Job[Advice]:
        def advise() -> Advice:
            choice = plan(self._context(), [name]).choices[name]
            return Advice(choice.technique.name, choice.recommendation)

        return self.project.worker.ask(f"advice {name}", self._plan_key(), advise)

    def outlook(self, name: str, setting: str, value: Any, priority: Priority = "watched") -> Job[Outlook]:
        """With `value` for one of the recipient's settings, whatever the spec has there."""

        def describe() -> Outlook:
            return outlook_under(self._context(), name, {} if value is None else {setting: value})

        key = self._plan_key(("recipients", name, setting)) if value is not None else self._plan_key()
        return self.project.worker.ask(f"outlook {name} {setting} {value and float(value)}", key, describe, priority)

    def likeness(self, name: str) -> Job[Markup]:
        def draw() -> Markup:
            return render_blocks([comparison_chart(self._context(), name)])

        return self.project.worker.ask(f"likeness {name}", self._plan_key(), draw)

    def prospect(self, name: str) -> Job[Prospect]:
        def foresee() -> Prospect:
            return preview(plan(self._context(), [name])).recipients[name]

        return self.project.worker.ask(f"prospect {name}", self._plan_key(), foresee)

    @cached_property
    def ticket(self) -> str:
        """Stands for all that a cost which was shown rests on. Making any release changes it."""
        return revision(self.given, self._plan_key())

    def make(self, name: str, draft: Path | None) -> Job[Run]:
        """The one step that spends and writes. It reads everything afresh, and replaces the unsigned `draft`."""

        def run() -> Run:
            context = open_context(self.spec, None, None, None)
            if self._now().ticket != self.ticket:
                raise InputError("Something changed after the cost was shown. Nothing was spent.")
            return execute(plan(context, [name]), self._destination(context, name, draft))

        return self.project.worker.ask(making(name), self.ticket, run, "lasting")

    def _destination(self, context: ReleaseContext, name: str, draft: Path | None) -> Path:
        if draft:
            with suppress(InputError):
                return choose_folder(draft.parent, "", context.population, [name])
        return choose_folder(None, str(self.spec.parent / f"release-{name}"), context.population, [name])

    def _tables(self) -> dict[Place, Table]:
        return self._kept("tables", self._tables_key, lambda: {each: self._open(each) for each in sources(self.given)})

    def _open(self, place: Place) -> Table:
        path, reading = self._reading(place)
        stated, faults = validate(Reading, reading)
        if stated is None:
            refuse(self.spec, [fault._replace(place=(*place, *fault.place)) for fault in faults])
        if not isinstance(path, str):
            raise InputError("The spec names no data.", "Give it a path in a text editor.")
        return open_table(beside(self.spec.parent, path), **stated.reading)

    def _data(self) -> ReleaseContext:
        return self._kept("data", self._data_key, lambda: self._opened(data_alone=True))

    def _context(self) -> ReleaseContext:
        """A preview charges the budget that its context rehearses, so each job begins with no answers known."""
        context = self._kept("context", self._plan_key(), lambda: self._opened(data_alone=False))
        return replace(context, _known={})

    def _opened(self, *, data_alone: bool) -> ReleaseContext:
        tables = self._tables()
        data = tables.get(("data",)) or {place[1]: table for place, table in tables.items()}
        try:
            return open_context(self.spec, data, tables.get(("data", "claims")), None, data_alone=data_alone)
        finally:
            # That read the spec for itself. If it was not the one in the key, the page will ask again.
            if read_toml(self.spec) != self.given:
                raise Cancelled

    def _kept(self, name: str, key: str, work: Callable[[], Kept]) -> Kept:
        memory = self.project.memory
        if memory.get(name, ("",))[0] != key:
            memory.pop(name, None)
            memory[name] = key, work()
        return cast(Kept, memory[name][1])

    def _now(self) -> "SpecJobs":
        return SpecJobs(self.project, self.spec, read_toml(self.spec))

    def _reading(self, place: Place) -> tuple[Any, dict[str, Any]]:
        lines = {key: value_at(self.given, (*place, key)) for key in Reading.model_fields}
        return value_at(self.given, (*place, "path")), {key: each for key, each in lines.items() if each is not None}

    @cached_property
    def _tables_key(self) -> str:
        files = {str(place): self._reading(place) for place in sources(self.given)}
        return revision(self.spec, files, [self._stamp(path) for path, _ in files.values()])

    @cached_property
    def _data_key(self) -> str:
        given = self._without(("columns",), ("recipients",))
        with (register := self.project.register(self.given)).read_only():
            erasures = len(register.people.erasures())
        return revision(self._tables_key, given, self._stamp(self.given.get("policy", "policy.toml")), erasures)

    def _plan_key(self, *unread: Place) -> str:
        names = self.given["recipients"] if isinstance(self.given.get("recipients"), dict) else ()
        declared = (("recipients", name, key) for name in names for key in Declarations.model_fields)
        return revision(self._surroundings, self._without(*unread, *declared))

    @cached_property
    def _surroundings(self) -> str:
        lines = self.given["columns"].values() if isinstance(self.given.get("columns"), dict) else ()
        hierarchies = [self._stamp(value_at(line, ("hierarchy",))) for line in lines]
        return revision(self._data_key, hierarchies, self.project.register(self.given).head())

    def _without(self, *places: Place) -> RawSpec:
        given = copy.deepcopy(self.given)
        for place in (*places, *(("data", key) for key in _FOR_THE_RECORD)):
            put(given, place, None)
        return given

    def _stamp(self, named: Any) -> object:
        """Changes when the file, or any file in the folder, is written."""
        if isinstance(named, str) and isinstance(path := beside(self.spec.parent, named), Path):
            with suppress(OSError, ValueError):
                return [(found.st_mtime_ns, found.st_size) for found in map(Path.stat, [path, *path.rglob("*")])]
        return None


def making(name: str) -> str:
    """The lane in which a recipient's release is made."""
    return f"making {name}"


def is_alone(folder: Path) -> bool:
    """A run replaces every draft in its folder, so only one that stands alone is replaced from here."""
    return release_folders(folder.parent) == [folder]
