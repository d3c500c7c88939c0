"""`discreet synth LINKED.toml`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from discreet.dataset.dataset import Dataset
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.history.single_steps import SingleStep
from discreet.model.access import make_folder
from discreet.model.arguments import Names, as_names
from discreet.model.files import PathLike, user_path
from discreet.model.seeds import choose_seed
from discreet.register.register import Register
from discreet.spec.linked import open_linked, read_entries
from discreet.synthesis.linked.result import LinkedSynthesis
from discreet.synthesis.linked.synthesise import read_people, synthesise_people, write_people
from discreet.synthesis.options import SynthesisOptions
from discreet.tables.read import Data
from discreet.tables.write import check_output


def synthesise_linked(
    description: PathLike | Mapping[str, Mapping[str, Any]],
    tables: Mapping[str, Data] | None = None,
    *,
    rows: int | None = None,
    seed: int | None = None,
    drop: Names = None,
    weight: str | None = None,
    rules: Names = None,
    min_leaf: int | None = None,
    output: PathLike | None = None,
    format: Literal["csv", "parquet", "xlsx", "dta", "sav"] = "parquet",
    population: str = "",
    recipient: str = "",
    home: PathLike | None = None,
) -> LinkedSynthesis:
    """Draw whole synthetic people in linked tables, under fresh keys. Judge them with `evaluate_linked`.

    Args:
        description: A TOML file with `[tables]`, or a dictionary of the same: each table's key, parent and time.
        tables: Tables by name, in place of the description's paths.
        rows: How many people to draw, which is the rows of the top table. By default its size, rounded.
        seed: Repeats a run. Keep it as secret as the data.
        drop: Columns to leave out. Identifiers and free text are left out unasked.
        weight: The sampling weight, which is a column of the top table.
        rules: What holds in every row, such as `"Paid <= Limit"`. A rule may name a table's ancestors' columns.
        min_leaf: The fewest top-level people behind any leaf, value or category: 20 unless given.
        output: The folder in which to write a file for each table.
        format: Of those files.
        population: The register's name for these people. By default they are recognised by their rows.
        recipient: Who the files are for. By default, any outsider may hold them.
        home: The folder of the register, in which the files are entered.
    """
    linked, seed = open_linked(*read_entries(description), tables), choose_seed(seed)
    dropped = [label for name in as_names(drop) for label in linked.labels_of(name) or [name]]
    options = SynthesisOptions(rows=rows, seed=seed, drop=dropped, rules=as_names(rules), min_leaf=min_leaf)
    unit = open_dataset(linked.tables[linked.links.top], PrivacyUnit(linked.person, weight=weight)).unit
    step, folder = SingleStep(Register(home), population, recipient), user_path(output or "")
    if output is not None:
        make_folder(folder)
        for name in linked.tables:
            check_output(folder / f"{name}.{format}", *linked.tables.values())
    step.check(output)
    top = Dataset(linked.tables[linked.links.top], unit)
    if left_out := step.without_erased(top).left_out:
        linked = linked.without(left_out)
    made = synthesise_people(linked, read_people(linked, options.fewest, seed), options, weight)
    if output is None:
        return made
    paths = write_people(made, folder, format)
    step.enter(Dataset(linked.flattened(), unit), paths[:1], "synthetic", "synthetic records")
    return replace(made, outputs=paths)
