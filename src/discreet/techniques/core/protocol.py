"""What a technique must do. A new one is a subclass in a module of `techniques/`, and nothing else names it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Generic, TypeVar, cast

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.history.people import PERSON, InputHistory
from discreet.model.errors import InputError
from discreet.model.identity import Stated, identity
from discreet.register.secrets import Version1Seed
from discreet.report.blocks import Section
from discreet.spec.base import Frozen
from discreet.spec.faults import Place
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Outlook, Treatment


class Settings(Frozen):
    """The keys of a recipient's entry that one technique takes."""

    def columns_named(self) -> Iterator[tuple[Place, str]]:
        """Each column that the settings name, with its place among them. It must be one of the recipient's."""
        return iter(())


SettingsType = TypeVar("SettingsType", bound=Settings)


class Technique(ABC, Generic[SettingsType]):
    """One technique, as it would serve one request. Only `apply` may spend budget or write."""

    name: ClassVar[str]
    """As a spec, a record and the register spell it."""
    title: ClassVar[str]
    reason: ClassVar[str]
    """Why it is recommended, where it is."""
    protection: ClassVar[str]
    """What analysts see, for the record's controls; empty if they see the true records."""
    precedence: ClassVar[int]
    """Of the techniques that suit a request, the one with the lowest number is recommended."""
    Options: ClassVar[type[Settings]] = Settings
    compared: ClassVar[Sequence[str]] = ()
    """Its settings that any recipient may give, since they serve the comparison of techniques."""
    thresholds: ClassVar[Sequence[str]] = ()
    """The keys and tables of the policy that bear on it."""
    alternatives: ClassVar[Sequence[str]] = ()
    """What to try when it meets an `obstacle`."""
    record_level: ClassVar[bool] = True
    """It releases rows that no privacy budget covers, so they are weighed against earlier releases."""
    true_records: ClassVar[bool] = True
    """Those rows are real people's, and not synthetic."""
    follows_people: ClassVar[bool] = False
    """Its `dataset` has each person's hash, so that its rows can be weighed against those of other files."""
    takes_linked: ClassVar[bool] = False
    """It releases linked tables together. Any other technique is given one of them, joined to its ancestors."""
    spends_budget: ClassVar[bool] = False
    version: ClassVar[int] = 1
    """Of its method. Raise it when the same `identity` would give other rows."""

    def __init__(self, request: Request) -> None:
        self.request, self.context = request, request.context

    @classmethod
    def gives_rows(cls) -> bool:
        """True or synthetic ones, under a budget or not."""
        return cls.record_level or not cls.true_records

    @cached_property
    def options(self) -> SettingsType:
        given = {key: value for key, value in self.request.settings.items() if key in self.Options.model_fields}
        return cast(SettingsType, self.Options.model_validate(given))

    @abstractmethod
    def suits(self) -> bool:
        """Whether the relationship and the need call for it, before anything is measured."""

    @abstractmethod
    def against(self) -> str:
        """Why it is not recommended, with figures from the table where they help."""

    def evidence_against(self) -> Sequence[Section]:
        """The charts behind `against`."""
        return ()

    def obstacle(self) -> str:
        """Why it cannot serve this request although it suits it; empty if it can."""
        return ""

    def check(self) -> None:
        """Raise an `InputError` for a fault in the request. That stops the run before anything is spent or replaced."""
        if not self.request.attributes:
            raise InputError("there is no column to release: give some a role other than identifier.")

    def identity(self) -> dict[str, Stated]:
        """All that changes its rows, beside the input. The same identity gets the same seed, and so the same file."""
        return {"recipient": self.request.key, "columns": tuple(self.request.columns)}

    @abstractmethod
    def describe(self) -> Outlook:
        """What the recipient would get, and at what cost."""

    def specimen(self, rows: int) -> Mapping[str, pl.Series]:
        """Columns like those that it would invent, from a trial that spends nothing and must never be released."""
        return {}

    @abstractmethod
    def apply(self, folder: Path) -> Treatment:
        """Write the data files into `folder`, and measure them as they were written."""

    @cached_property
    def key(self) -> str:
        return identity(self.name, self.version, {"input": self.context.dataset.fingerprint, **self.identity()})

    @cached_property
    def seed(self) -> int:
        """Kept in the register, since a second file of the same people would reveal more than the first."""
        return self._version_1_seed or self.context.register.secrets.get("seed", self.key)

    @property
    def columns_read(self) -> Sequence[str]:
        return self.request.columns

    @cached_property
    def dataset(self) -> Dataset:
        """`columns_read`, with the rows in an order that the input's does not change."""
        if self.follows_people:
            selected = self.history.with_hashes().select([*self.columns_read, PERSON])
        else:
            selected = self.context.dataset.select(self.columns_read)
        return selected if self._version_1_seed else selected.sorted()

    @property
    def history(self) -> InputHistory:
        """The input's people as the register knows them, and the releases that they were in."""
        context = self.context
        known = (context.register, context.dataset, context.population, lambda: [context.version_1_fingerprint])
        return context.once("history", lambda: InputHistory(*known))

    @cached_property
    def _version_1_seed(self) -> int | None:
        context = self.context
        asked = Version1Seed(context.population, self.request.name, self.name, self.key)
        return context.register.secrets.inherited(asked, lambda: context.version_1_fingerprint)
