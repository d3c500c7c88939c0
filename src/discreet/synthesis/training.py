"""The rows that a model learns from: a sample of people if the table is large, less what must not be copied."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.nesting import stays_the_same
from discreet.model.arrays import Floats
from discreet.model.errors import InputError
from discreet.model.holders import holders_of, nameable
from discreet.model.progress import notify
from discreet.model.wording import counted
from discreet.synthesis.columns.types import with_common_types
from discreet.synthesis.linked.flat import has_histories
from discreet.synthesis.linked.model import MOST_HISTORY_CELLS
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.people import People
from discreet.tables.identifiers import find_identifiers
from discreet.tables.people import person_codes
from discreet.tables.sample import sample_people
from discreet.tables.table import Table

MOST_ROWS = 1_000_000
MOST_CELLS = 20_000_000
_PANEL = 1.5
"""With more rows than this a person, most of the work is on later rows, which cost more."""
_NOTHING_LEFT = "No column is left to synthesise: each is dropped, an identifier or free text."


@dataclass(frozen=True, repr=False)
class Training:
    rows: pl.DataFrame
    """People in a random order, so that the first rows are a fair sample."""
    people: People
    left_out: dict[str, str]
    is_sample: bool
    identifiers: dict[str, pl.Series]
    """The columns that were left out as identifiers or free text."""
    source: Table
    """The input, whose value labels are now only those that many people hold."""
    keys: pl.DataFrame | None
    """Each row's household or person, and then its person, if whole people are to be drawn."""
    personal: list[str]
    """The identifiers that are the same in all of a person's rows."""


def prepare_training(dataset: Dataset, options: SynthesisOptions, seed: int) -> Training:
    table, weight, min_leaf = dataset.table, dataset.unit.weight, options.fewest
    owner = dataset.unit.household or dataset.unit.person
    left_out = dict.fromkeys(options.drop, "you asked for that")
    used = [name for name in table.columns if name not in left_out or name in (owner, weight)]
    if not used:
        raise InputError(_NOTHING_LEFT)
    keys = _keys_to_keep(dataset, options)
    is_panel = keys and table.row_count > _PANEL * dataset.people
    most_rows = min(MOST_ROWS, (MOST_HISTORY_CELLS if is_panel else MOST_CELLS) // len(used))
    rows = sample_people(table.select(used), most_rows, person=owner, seed=seed)
    if is_sample := table.row_count > most_rows:
        notify(f"Learning from a sample of people: {len(rows):,} of the {table.row_count:,} rows.")
    typed = with_common_types(rows.drop(dataset.unit.columns, strict=False), table, person_codes(rows, owner), min_leaf)
    rows = rows.with_columns(typed)
    if weight:
        left_out[weight] = "it is the weight, and synthetic rows need none"
    screened = rows.select(name for name in used if name not in options.refit or name == owner)
    found = (
        {name: each.reason for name, each in find_identifiers(screened, person=owner).items()} if screened.width else {}
    )
    if options.refit:
        found = {name: found.get(name, "the first fit left it out") for name in screened.columns}
    if dataset.unit.person:
        found.setdefault(dataset.unit.person, "it says whose row it is")
    identifiers = {name: rows[name] for name in found if name in used and name not in left_out}
    left_out = found | left_out
    if set(table.columns) <= set(left_out):
        raise InputError(_NOTHING_LEFT)
    if weight:
        rows = rows.filter(_weights(rows, weight) > 0)
    person = person_codes(rows, owner)
    if (count := int(person.max(initial=-1)) + 1) < min_leaf:
        raise InputError(f"The table has {counted(count, 'person', 'people')}; synthesis needs at least {min_leaf}.")
    person = np.random.default_rng(seed).permutation(count)[person]
    order = np.argsort(person, kind="stable")
    people = People.capped(person[order], _weights(rows, weight)[order], min_leaf)
    kept = rows[[name for name in used if name not in left_out]][order]
    reasons = {name: left_out[name] for name in table.columns if name in left_out}
    whose = rows[keys][order] if keys and (options.refit or has_histories(person, min_leaf)) else None
    personal = [] if whose is None else _personal(identifiers, rows, keys)
    source = without_rare_labels(table, kept, people)
    return Training(kept, people, reasons, is_sample, identifiers, source, whose, personal)


def _personal(identifiers: Iterable[str], rows: pl.DataFrame, keys: list[str]) -> list[str]:
    person = person_codes(rows.select(person=pl.struct(keys).rank("dense")), "person")
    return [name for name in identifiers if stays_the_same(rows[name], person)]


def _keys_to_keep(dataset: Dataset, options: SynthesisOptions) -> list[str]:
    """None if the rows must be drawn one by one: their key is dropped, or the options speak of single rows."""
    keys = list(dict.fromkeys(filter(None, [dataset.unit.household, dataset.unit.person])))
    kept = [key for key in keys if key not in options.drop and (key in options.refit or not options.refit)]
    is_by_row = options.method == "donor" or options.where or options.predictors
    return kept if kept[:1] == keys[:1] and not is_by_row else []


def without_rare_labels(table: Table, rows: pl.DataFrame, people: People) -> Table:
    """Stata and SPSS files carry a list of labels, which would name the categories that were pooled."""
    notes = {name: table.notes[name] for name in rows.columns if name in table.notes}
    for name, note in notes.items():
        if note.value_labels:
            holders = holders_of(rows[name], people.person)
            common = set(nameable(holders, people.threshold(holders["people"].cast(pl.Int64).to_numpy())))
            notes[name] = replace(
                note, value_labels={c: text for c, text in note.value_labels.items() if {c, text} & common}
            )
    return replace(table, notes=notes)


def _weights(rows: pl.DataFrame, column: str | None) -> Floats:
    return np.ones(len(rows)) if column is None else rows[column].cast(pl.Float64).to_numpy()
