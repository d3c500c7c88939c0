"""The open spec, and what has been worked out from it. That can be worked out again, so a restart loses nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from discreet.api.init import draft_spec
from discreet.model.addresses import beside
from discreet.model.errors import InputError
from discreet.model.files import write_text
from discreet.model.names import same_name
from discreet.register.register import Register
from discreet.release.demo.case_study import write_case_study
from discreet.release.drafting.writing import without_recipients
from discreet.release.lifecycle.listing import ListedRelease
from discreet.spec.editing import RawSpec, revision, value_at
from discreet.spec.faults import read_toml
from discreet.workbench.folder import is_spec, spec_for
from discreet.workbench.jobs import Worker

OPENING = "opening"
DEMO = "discreet-demo"


class Project:
    def __init__(self, folder: Path) -> None:
        self.folder, self.worker = folder.resolve(), Worker()
        self.spec: Path | None = None
        self.files: Sequence[Path] = ()
        self.reading: dict[str, Any] = {}
        """The data files that were last chosen and how to read them, until they have a spec."""
        self.memory: dict[str, tuple[str, Any]] = {}

    def open(self, paths: Sequence[Path], reading: dict[str, Any] | None = None) -> None:
        """A spec, or data files. Those get a draft, unless a spec in the folder describes them already."""
        if len(paths) > 1 and any(map(is_spec, paths)):
            raise InputError("Open one spec, or data files, but not both.")
        if not paths:
            return
        self.files, self.reading = [path.absolute() for path in paths], reading or {}
        spec = self.files[0] if is_spec(paths[0]) else spec_for(self.folder, paths)
        self.worker.forget(OPENING)
        if spec.exists():
            self.spec = spec
        else:
            self.worker.ask(OPENING, revision(self.files, self.reading), lambda: self._draft(spec), "lasting")

    def open_demo(self) -> None:
        def write() -> None:
            self.spec = write_case_study(self.folder / DEMO)

        self.files = ()
        self.worker.forget(OPENING)
        self.worker.ask(OPENING, DEMO, write, "lasting")

    def _draft(self, spec: Path) -> None:
        write_text(spec, without_recipients(draft_spec(self.files, output=spec, **self.reading).text))
        self.spec = spec

    def read(self) -> RawSpec:
        return read_toml(self.spec) if self.spec else {}

    def register(self, given: RawSpec) -> Register:
        named = given.get("register")
        return Register(beside(self.spec.parent, named) if self.spec and isinstance(named, str) else None)

    def owns(self, release: ListedRelease, given: RawSpec) -> bool:
        """A register may hold many projects' releases. Only the files of this one's are served or changed."""
        if self.spec is None or release.expires is None:
            return False
        home, folder = self.spec.parent.resolve(), release.folder.resolve()
        is_near = folder.is_relative_to(home) or folder.is_relative_to(self.folder) or folder.parent == home.parent
        return is_near and same_name(release.population, str(value_at(given, ("data", "population"))))
