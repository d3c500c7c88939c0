"""From a spec's path to what its requests share: the data as it describes it, the policy and the register."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from discreet.dataset.columns import ColumnSpec, Domain
from discreet.dataset.dataset import Dataset
from discreet.dataset.links import LinkedTables
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit, grouped_by
from discreet.history.erasure import without_erased
from discreet.model.addresses import beside
from discreet.model.errors import InputError, did_you_mean
from discreet.model.files import PathLike, user_path
from discreet.model.progress import announce
from discreet.model.wording import counted, listed
from discreet.register.register import Register
from discreet.release.linked import linked_faults, with_labels
from discreet.spec.faults import Fault, Place, parse_toml, refuse, toml_text, validate
from discreet.spec.linked import entries_in, open_linked
from discreet.spec.policy import Policy, policy_text, read_policy
from discreet.spec.references import reference_faults
from discreet.spec.release import Column, Recipient, Source, Spec
from discreet.tables.read import Data, open_table
from discreet.tables.roll_up import roll_up
from discreet.tables.table import Table
from discreet.techniques import catalogue
from discreet.techniques.core.context import ReleaseContext


class _DataAlone(Spec):
    """A spec whose columns and recipients are set aside."""

    columns: dict[str, Column]
    recipients: dict[str, Recipient]


def open_context(
    spec_path: Path,
    data: Data | None,
    claims: Data | None,
    policy: PathLike | None,
    unit: PrivacyUnit | None = None,
    *,
    data_alone: bool = False,
) -> ReleaseContext:
    """Raises with all of the spec's faults at once. `data`, `claims` and `policy` stand in for the spec's files.

    A `unit` that says whose rows they are stands in for the spec's `person` or `one_row_per_person`.
    With `data_alone`, the spec's columns and recipients are passed over, so that they need not be finished.
    """
    # Read once, so that the record's copy is what was applied, even if the file is edited while the data is read.
    spec_text, folder = toml_text(spec_path), spec_path.parent
    given = parse_toml(spec_text, spec_path)
    given |= {"columns": {}, "recipients": {}} if data_alone else {}
    if declared := unit if unit and (unit.person or unit.one_row_per_person) else None:
        given = _with_unit(given, declared)
    linked = _open_linked(spec_path, given, data, claims)
    given = with_labels(given, linked) if linked else given
    spec, faults = validate(_DataAlone if data_alone else Spec, given)
    faults += linked_faults(given)
    source, _ = validate(Source, given.get("data"))
    table = None
    notes: list[str] = []
    if linked:
        table, notes = linked.flattened(), list(linked.remarks)
    elif source is not None:
        try:
            table, notes = _open_data(source, folder, data, claims)
        except InputError as error:
            if spec is not None:
                raise
            faults.append(Fault(("data",), error.worded("spec")))
    uses: dict[str, list[tuple[Place, str]]] = {}
    for name, entry in given["recipients"].items() if isinstance(given.get("recipients"), dict) else ():
        if isinstance(entry, dict):
            found = _technique_faults(entry, uses.setdefault(name, []))
            faults += (Fault(("recipients", name, *place), message) for place, message in found)
    grouped = [source.person] if table and source and source.person and grouped_by(source.person, table.columns) else []
    faults += reference_faults(given, [*table.columns, *grouped] if table else None, uses)
    if spec is None or table is None or faults:
        refuse(spec_path, faults)

    dataset = replace(_dataset(spec, table, folder), linked=linked)
    if declared:
        whose = f'"{declared.person}" is the person' if declared.person else "Each row is a person"
        notes.append(f"{whose}, as was given for this run in place of what the spec says.")
    if left_out := table.row_count - dataset.table.row_count:
        notes.append(f"Left out, because the person is empty: {counted(left_out, 'row')}.")
    register = Register(spec.register_folder and beside(folder, spec.register_folder))
    dataset, erased = without_erased(register, dataset, spec.data.population)
    notes += [erased] if erased else []
    if dataset.left_out:
        # Bands that are read from the data must owe nothing to those who were left out.
        dataset = replace(dataset, columns=_dataset(spec, dataset.table, folder).columns)
    if unmentioned := [name for name in dataset.table.columns if name not in dataset.columns]:
        notes.append(f"Withheld, because the spec gives them no role: {listed(unmentioned)}.")
    policy_path = user_path(policy) if policy else _policy_path(spec, folder)
    thresholds, thresholds_text = read_policy(policy_path) if policy_path else (Policy(), policy_text(Policy()))
    return ReleaseContext(
        spec=spec,
        spec_path=spec_path,
        spec_text=spec_text,
        policy=thresholds,
        policy_text=thresholds_text,
        dataset=dataset,
        notes=tuple(notes),
        register=register,
    )


def _with_unit(given: Mapping[str, Any], unit: PrivacyUnit) -> dict[str, Any]:
    if "tables" in given:
        raise InputError("The person of linked tables is the top table's key. Change it in the spec.", where="person")
    source = given["data"] if isinstance(given.get("data"), dict) else {}
    return {**given, "data": {**source, "person": unit.person, "one_row_per_person": unit.one_row_per_person}}


def _technique_faults(entry: Mapping[str, Any], uses: list[tuple[Place, str]]) -> Iterator[Fault]:
    """The faults in what a recipient's entry says of techniques. The columns that it names are added to `uses`."""
    techniques, keys = catalogue(), list(Recipient.model_fields)
    if isinstance(chosen := entry.get("technique"), str) and chosen not in techniques:
        choices = listed((f'"{name}"' for name in techniques), "or")
        yield Fault(("technique",), f"must be {choices}.{did_you_mean(chosen, techniques)}")
    for technique in techniques.values():
        keys += (own := technique.Options.model_fields)
        options, faults = validate(technique.Options, {key: entry[key] for key in own if key in entry})
        uses += options.columns_named() if options else ()
        yield from faults
    yield from (Fault((key,), f"there is no such key.{did_you_mean(key, keys)}") for key in entry if key not in keys)


def _dataset(spec: Spec, table: Table, folder: Path) -> Dataset:
    source = spec.data
    columns = {name: ColumnSpec("identifier") for name in (source.person, source.household) if name}
    for name, line in spec.columns.items():
        columns.setdefault(
            name, ColumnSpec(line.role, None, Domain(line.values, line.numeric_bounds), line.special_category)
        )
    generalised = {
        name: line.settings(folder)
        for name, line in spec.columns.items()
        if line.is_generalised and columns[name].role != "identifier"
    }
    unit = PrivacyUnit(source.person, source.household, source.weight, source.one_row_per_person)
    known = [name for recipient in spec.recipients.values() for name in recipient.knows or ()]
    return open_dataset(table, unit, columns, generalisations=generalised, required=known)


def _open_linked(spec_path: Path, given: Mapping[str, Any], data: Data, claims: Data) -> LinkedTables | None:
    if "tables" not in given:
        return None
    if faults := list(linked_faults(given)):
        refuse(spec_path, faults)
    if claims is not None:
        raise InputError(
            "A claims table was given, but the spec lists its tables under [tables]. Change its path there."
        )
    announce("Reading the data")
    return open_linked(*entries_in(given, spec_path), data)


def _open_data(source: Source, folder: Path, data: Data | None, claims: Data | None) -> tuple[Table, list[str]]:
    announce("Reading the data")
    if data is None:
        if source.path is None:
            raise InputError("The spec names no data. Give path under [data], or --data.")
        data = beside(folder, source.path)
    table = open_table(data, **source.reading)
    if (rolled := source.claims) is None:
        if claims is not None:
            raise InputError("A claims table was given, but the spec has no [data.claims] to say how to roll it up.")
        return table, []
    claims_table = open_table(beside(folder, rolled.path) if claims is None else claims, **rolled.reading)
    table, orphans = roll_up(table, claims_table, on=rolled.on, count=rolled.count, totals=rolled.totals)
    return table, [
        f"{counted(claims_table.row_count, 'claim')} were rolled up to the policies; "
        f"{counted(orphans, 'orphan')}, which match no policy, are in no count or total."
    ]


def _policy_path(spec: Spec, folder: Path) -> Path | None:
    if spec.policy:
        return folder / user_path(spec.policy)
    # A link to a share that is not mounted must not pass for no policy.
    return folder / "policy.toml" if os.path.lexists(folder / "policy.toml") else None
