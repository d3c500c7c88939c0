"""`discreet tabulate`."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Unpack

from discreet.api.keys import open_with_keys
from discreet.dataset.generalisation import KeyOptions
from discreet.dataset.unit import PrivacyUnit
from discreet.history.earlier import Audience
from discreet.history.footprint import Footprint
from discreet.history.people import InputHistory
from discreet.history.single_steps import SingleStep
from discreet.model.arguments import Names, as_names
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, check_destination
from discreet.model.identity import identity
from discreet.model.names import comparable_name
from discreet.model.recodings import hierarchy_files
from discreet.register.register import Register
from discreet.spec.faults import validate
from discreet.spec.policy import load_policy
from discreet.spec.statistics import TableRequest
from discreet.tables.read import Data
from discreet.tables.write import check_output
from discreet.tabulation.history import TableHistory, counted_columns
from discreet.tabulation.options import CellRules, TabulationOptions
from discreet.tabulation.result import ExactTables
from discreet.tabulation.tabulate import Tabulator, tabulation_identity
from discreet.techniques.core.table_labels import without_rare_labels

_TECHNIQUE = "exact-tables"


def tabulate(
    data: Data,
    by: Names = None,
    *,
    count: bool = False,
    sum: Names = None,
    mean: Names = None,
    ratio: str | Sequence[str] | None = None,
    per: float = 1,
    where: Names = None,
    within: Mapping[str, str] | None = None,
    merge_bands: Names = None,
    sensitive: Names = None,
    public_labels: Names = None,
    k: int | None = None,
    p_percent: float | None = None,
    dominance: Sequence[float] | None = None,
    policy: PathLike | None = None,
    person: str | None = None,
    one_row_per_person: bool = False,
    weight: str | None = None,
    output: PathLike | None = None,
    population: str = "",
    recipient: str = "",
    home: PathLike | None = None,
    **options: Unpack[KeyOptions],
) -> ExactTables:
    """Make a table of true figures with all its totals, and hide unsafe cells and those that would give them away.

    Args:
        data: A path, or a polars, pandas, Arrow or Spark table.
        by: The columns whose combinations are the cells.
        count: Count rows.
        sum: Columns to add up. They may hold negative amounts.
        mean: Columns to average, over the rows that have a value.
        ratio: One column's sum over another's, as "A/B".
        per: The ratio is given for this many units of B, such as 365 days.
        where: Conditions that a row must all meet, such as "Age > 65".
        within: Each `by` column that subdivides another, with that other. The table then has subtotals.
        merge_bands: Banded columns whose neighbouring bands are merged to spare unsafe cells.
        sensitive: Those of the table's columns that a reader must not learn of a whole group.
        public_labels: `by` columns whose labels are a public classification. In any other, those that fewer than k
            people hold are pooled.
        k: The fewest people in a cell: the policy's, unless given.
        p_percent: The p of the p% rule, and the protection interval: the policy's, unless given.
        dominance: (n, k), for the rule that the n largest contributors may hold at most k% of a cell.
        policy: The policy.toml that holds the thresholds, in place of the built-in one.
        person: The column that says whose row it is. The rules then count people.
        one_row_per_person: Declare that nobody has two rows.
        weight: The column of weights, by which every count and amount is multiplied.
        output: The file to write; a workbook gets a cross-table. Without it, nothing is entered in the register.
        population: The register's name for these people.
        recipient: Who the table is for. Without it, any outsider is taken to hold it, and every earlier table too.
        home: The register's folder, where it is not the usual one.
        **options: How to make `by` columns coarser (`band`, `quantiles`, `top`, `bottom`, `group`, `hierarchy`,
            `other`, `prefix`, `date`), each as `{column: setting}`; and how to read the file, as for `read`.
    """
    if not (count or sum or mean or ratio):
        figures = Option("count", True), Option("sum", "Cost"), Option("mean", "Cost"), Option("ratio", "A/B")
        raise InputError("No figure is asked for.", Remedy("Give {}, {}, {} or {}.", *figures))
    named = {"by": as_names(by), "sum": as_names(sum), "mean": as_names(mean), "where": as_names(where)}
    request, faults = validate(TableRequest, {**named, "count": count, "ratio": ratio, "per": per})
    if request is None:
        raise InputError(f"The table cannot be made: {faults[0][1]}")
    rules = CellRules.of(load_policy(policy), k, p_percent, dominance)
    asked = TabulationOptions([request], rules, within or {}, as_names(merge_bands))
    guarded = as_names(sensitive)
    if unused := [name for name in guarded if name not in asked.columns]:
        raise InputError(f'"{unused[0]}" is sensitive, but the table does not use it.', "Leave it out.")
    if unused := [name for name in as_names(public_labels) if name not in asked.by]:
        raise InputError(f'The labels of "{unused[0]}" are public, but the table is not by it.', "Leave it out.")
    unit = PrivacyUnit(person, None, weight, one_row_per_person)
    keys, others = ([name for name in some if name not in guarded] for some in (asked.by, asked.columns))
    dataset = open_with_keys(data, unit, options, keys, guarded, others)
    if coarsened := [name for name, each in dataset.columns.items() if each.recoding and name not in asked.by]:
        raise InputError(f'"{coarsened[0]}" is made coarser, but the table is not by it.')
    path = None if output is None else check_output(output, dataset.table)
    step = SingleStep(Register(home), population, recipient)
    step.check(path)
    dataset = step.without_erased(dataset)
    if path:
        check_destination(path, hierarchy_files(each.recoding for each in dataset.columns.values()))
    stated = {"input": dataset.fingerprint, "recipient": comparable_name(recipient)}
    dataset, asked, pooled = without_rare_labels(dataset, asked, as_names(public_labels))
    key = identity(_TECHNIQUE, 1, {**stated, **tabulation_identity(dataset, asked)})
    history = TableHistory(InputHistory(step.register, dataset, population), Audience(recipient, "external"), key)
    with nullcontext() if path else step.register.read_only():
        tabulator, counted = Tabulator(dataset, asked, history), counted_columns(dataset, asked)
        for failed in history.beside_records(counted):
            raise InputError(failed.finding, failed.remedy)
    if path:
        tables = history.keep(tabulator.published())
        footprint = Footprint(
            kind="no records", request=key, columns=counted, tables=tables, earlier_tables=history.requests
        )
        tabulator.write(0, path)
        step.enter(dataset, [path], _TECHNIQUE, footprint)
    return replace(tabulator.result, output=path, pooled=pooled)
