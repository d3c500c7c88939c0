"""The register as one object: where it lives, and the ledgers that it holds."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from platformdirs import user_data_path

from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.register.audit import array_faults, chain_faults, copy_whole
from discreet.register.budget_ledger import BudgetLedger
from discreet.register.database import Database, store_at
from discreet.register.footprints import FootprintLedger
from discreet.register.people import PeopleLedger
from discreet.register.releases import ReleaseLedger
from discreet.register.secrets import Secrets


class Register:
    """The register in `home`, else in `DISCREET_HOME`, else in the user's data folder. Nothing is opened until used.

    `home` is a folder or a `postgresql://` address.
    """

    def __init__(self, home: PathLike | None = None) -> None:
        store = store_at(home or os.environ.get("DISCREET_HOME") or user_data_path("discreet", appauthor=False))
        self.home: Path | str = store.home
        self._database = Database(store)
        self.budgets = BudgetLedger(self._database)
        self.releases = ReleaseLedger(self._database)
        self.footprints = FootprintLedger(self._database)
        self.people = PeopleLedger(self._database)
        self.secrets = Secrets(self._database, self.releases)

    @property
    def exists(self) -> bool:
        return self._database.store.exists

    @property
    def moved_to(self) -> str | None:
        with self.read_only():
            return self._database.moved_to()

    def start(self) -> None:
        """Start afresh where there is no register, or only an empty file, even if one was lost here."""
        with self._database.creating():
            pass

    def transaction(self) -> AbstractContextManager[object]:
        """Keep other processes out for the block, and store all that it does or none of it."""
        return self._database.transaction()

    def read_only(self) -> AbstractContextManager[None]:
        """Nothing is stored or created in the block."""
        return self._database.read_only()

    def head(self) -> tuple[int, str]:
        """How many entries it has, and the last link of their chain."""
        with self.read_only(), self._database.transaction() as register:
            return register.head()

    def faults(self, known: str = "", *, arrays: bool = False) -> tuple[str, ...]:
        """How the ledgers differ from their chain, which must hold the link `known`. The arrays take long to read."""
        with self.read_only(), self._database.transaction() as register:
            return (*chain_faults(register, known), *(array_faults(register) if arrays else ()))

    def copy_to(self, target: "Register", *, retire: bool) -> None:
        if target.exists:
            raise InputError(f"There is a register in {target.home} already.", "Name a new folder or database.")
        with nullcontext() if retire else self.read_only():
            copy_whole(self._database, target._database, retire=retire)
