"""What the organisation holds: the table, opened as its spec describes it, and the policy that governs it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.register.budget import Balance, balances
from discreet.register.store import register_home
from discreet.release.record.content import Subject
from discreet.spec.faults import Fault, read_toml, refuse, validate
from discreet.spec.generalisation import generalisation_keywords
from discreet.spec.policy import Policy, load_policy, policy_text
from discreet.spec.references import reference_faults
from discreet.spec.release import Source, Spec
from discreet.tables.fingerprint import fingerprint
from discreet.tables.people import count_people
from discreet.tables.read import Data, open_table
from discreet.tables.roll_up import roll_up
from discreet.tables.table import Table


@dataclass(frozen=True, repr=False, eq=False)
class Holding:
    spec: Spec
    spec_path: Path
    spec_text: str
    policy: Policy
    policy_text: str
    table: Table
    subject: Subject
    home: Path

    @cached_property
    def input_hash(self) -> str:
        return fingerprint(self.table)

    @property
    def repeated_person(self) -> str | None:
        """The person column, unless nobody has two rows, when counting rows is the same and far cheaper."""
        return self.subject.person if self.subject.people < self.subject.rows else None

    def balance(self) -> Balance | None:
        """The population's privacy budget, once it has one."""
        population = self.subject.population.casefold()
        return next((each for each in balances(self.home) if each.population.casefold() == population), None)

    def generalisations(self, names: list[str]) -> dict[str, Any]:
        """What the spec declares for these columns, as keywords for `assess_risk` and `k_anonymise`."""
        declared = {name: self.spec.columns[name] for name in names if name in self.spec.columns}
        return generalisation_keywords(declared, self.spec_path.parent)


def open_holding(spec_path: Path, data: Data | None, claims: Data | None, policy: PathLike | None) -> Holding:
    given, folder = read_toml(spec_path), spec_path.parent
    spec, faults = validate(Spec, given)
    source, _ = validate(Source, given.get("data"))
    table = None
    notes: list[str] = []
    if source is not None:
        try:
            table, notes = _open_data(source, folder, data, claims)
        except InputError as error:
            if spec is not None:
                raise
            faults.append(Fault(("data",), str(error)))
    faults += reference_faults(given, table.columns if table else None)
    if spec is None or table is None or faults:
        refuse(spec_path, faults)

    source = spec.data
    known = [name for recipient in spec.recipients.values() for name in recipient.knows or ()]
    table = table.requiring([source.person, source.weight, source.household, *spec.columns, *known])
    if unmentioned := [name for name in table.columns if spec.role_of(name) is None]:
        notes.append(f"Withheld, because the spec gives them no role: {listed(unmentioned)}.")
    subject = Subject(
        **source.model_dump(include={"population", "description", "controller", "person", "person_is", "simulated"}),
        rows=table.row_count,
        people=count_people(table, source.person),
        notes=tuple(notes),
    )
    policy_path = Path(policy) if policy else _policy_path(spec, folder)
    return Holding(
        spec=spec,
        spec_path=spec_path,
        spec_text=spec_path.read_bytes().decode(),
        policy=load_policy(policy_path),
        policy_text=policy_path.read_bytes().decode() if policy_path else policy_text(Policy()),
        table=table,
        subject=subject,
        home=register_home(spec.register_folder and _beside(folder, spec.register_folder)).resolve(),
    )


def _open_data(source: Source, folder: Path, data: Data | None, claims: Data | None) -> tuple[Table, list[str]]:
    announce("Reading the data")
    if data is None:
        if source.path is None:
            raise InputError("The spec names no data. Give path under [data], or --data.")
        data = _beside(folder, source.path)
    table = open_table(data, **source.reading)
    if (rolled := source.claims) is None:
        if claims is not None:
            raise InputError("A claims table was given, but the spec has no [data.claims] to say how to roll it up.")
        return table, []
    claims_table = open_table(_beside(folder, rolled.path) if claims is None else claims, **rolled.reading)
    table, orphans = roll_up(table, claims_table, on=rolled.on, count=rolled.count, totals=rolled.totals)
    return table, [
        f"{counted(claims_table.row_count, 'claim')} were rolled up to the policies; "
        f"{counted(orphans, 'orphan')}, which match no policy, are in no count or total."
    ]


def _policy_path(spec: Spec, folder: Path) -> Path | None:
    if spec.policy:
        return _beside(folder, spec.policy)
    return folder / "policy.toml" if (folder / "policy.toml").exists() else None


def _beside(folder: Path, path: str) -> Path:
    return folder / Path(path).expanduser()
