"""Make synthetic people in linked tables: learn, draw and write."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.links import LinkedTables
from discreet.model.drafts import draft_folder
from discreet.model.errors import InputError
from discreet.model.files import writing
from discreet.model.progress import announce
from discreet.model.seeds import choose_seed
from discreet.model.wording import counted
from discreet.spec.limits import EvaluationLimits
from discreet.synthesis.capacity import affordable_parameters, count_parameters, releasable_columns
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.columns.types import with_common_types
from discreet.synthesis.linked.keys import FreshKey, fresh_keys
from discreet.synthesis.linked.model import MOST_HISTORY_CELLS, LinkedModel
from discreet.synthesis.linked.result import LinkedSynthesis
from discreet.synthesis.linked.stage import people_of
from discreet.synthesis.options import SynthesisOptions, require_columns
from discreet.synthesis.people import People
from discreet.synthesis.training import without_rare_labels
from discreet.tables.table import Table
from discreet.tables.write import write_table


def read_people(linked: LinkedTables, fewest: int, seed: int) -> LinkedRows:
    """Everybody or a sample, with no type that rests on a few people's cells. A row that loses its time is left out."""
    rows = LinkedRows.read(linked, MOST_HISTORY_CELLS, seed)
    for name, link in linked.links.items():
        in_file = {label: own for own, label in linked.headers[name].items()}
        given = pl.DataFrame({in_file[label]: column for label, column in rows.columns[name].items()})
        typed = with_common_types(given, linked.sources[name][0], rows.person(name), fewest)
        columns = {label: typed[in_file[label]].alias(label) for label in rows.columns[name]}
        rows = replace(rows, columns={**rows.columns, name: columns})
        if link.time and columns[link.time].dtype != given[in_file[link.time]].dtype:
            rows = rows.take(name, columns[link.time].is_not_null().to_numpy())
            rows = rows.take(name, np.lexsort((rows.columns[name][link.time].rank().to_numpy(), rows.parents[name])))
    return rows


def synthesise_people(
    linked: LinkedTables, real: LinkedRows, options: SynthesisOptions, weight: str | None = None
) -> LinkedSynthesis:
    """Learn from `real`, which is all or some of the people in `linked`. `options.rows` counts people."""
    seed, top = choose_seed(options.seed), linked.links.top
    attributes = [label for columns in real.columns.values() for label in columns]
    require_columns(options.drop, attributes, "The list of columns to drop")
    left_out, weights = dict.fromkeys(options.drop, "you asked for that"), np.ones(real.people)
    if weight:
        if weight not in real.columns[top]:
            raise InputError(f'The weight must be a column of "{top}", since it is whole people who are drawn.')
        left_out[weight] = "it is the weight, and synthetic rows need none"
        real = real.take(top, real.columns[top][weight].to_numpy() > 0)
        weights = real.columns[top][weight].cast(pl.Float64).to_numpy()
    unused = {label: "the first fit left it out" for label in attributes if label not in options.refit}
    left_out = (unused if options.refit else real.identifiers()) | left_out
    real = real.without(left_out)
    if not (columns := [label for label in attributes if label not in left_out]):
        raise InputError("No column is left to synthesise: each is a key, dropped, an identifier or free text.")

    rows = sum(map(real.size, real.links))
    announce(f"Learning {counted(len(real.links), 'table')} from {counted(real.people, 'person', 'people')}")
    model = LinkedModel.fit(real, weights, options, seed)
    keys = dict[str, FreshKey]()
    for name in linked.links:
        source, declared = linked.sources[name]
        labels = {own: linked.headers[name][own] for own in declared.key if own in linked.headers[name]}
        fresh = fresh_keys(source, [own for own, label in labels.items() if label not in (*columns, *keys)])
        keys |= {labels[own]: each for own, each in fresh.items()}
    parameters = count_all_parameters(real, options.fewest)
    releasable = releasable_columns(parameters, affordable_parameters(real.people, EvaluationLimits()))
    return LinkedSynthesis(
        method="protected",
        rows=options.rows or int(float(f"{linked.sizes[top]:.2g}")),  # the exact size would show one person's joining
        copies=1,
        columns=columns,
        left_out=left_out,
        input_rows=sum(linked.sizes.values()),
        training_rows=rows,
        training_people=real.people,
        is_sample=sum(table.row_count * len(table.columns) for table in linked.tables.values()) > MOST_HISTORY_CELLS,
        min_leaf=options.fewest,
        model_size=model.size,
        smoothing=options.smoothing,
        most_predictors=None,
        visit_order=list(dict.fromkeys(label for label in model.order if label in columns)),
        rules=list(options.rules),
        structure=model.patterns,
        pooled=model.pooled,
        tails=model.tails,
        outputs=[],
        links=real.links.picture(),
        seed=seed,
        model=model,
        source=replace(linked, tables={name: _described(linked, real, name, options) for name in linked.links}),
        keys=keys,
        parameters=parameters,
        releasable=releasable if len(releasable) < len(parameters) else None,
    )


def count_all_parameters(rows: LinkedRows, fewest: int) -> dict[str, float]:
    """Roughly how many each column will take."""
    counts = {}
    for name in filter(rows.size, rows.links):
        people = People(rows.person(name), np.ones(rows.size(name)), fewest)
        for label, column in rows.columns[name].items():
            counts[label] = count_parameters(RawColumn.of(column, people), fewest)
    return counts


def _described(linked: LinkedTables, real: LinkedRows, name: str, options: SynthesisOptions) -> Table:
    """The real table, with only such value labels as many people hold."""
    table, person = linked.tables[name], real.person(name)
    if len(np.unique(person)) < options.fewest:
        return replace(table, notes={})
    people = people_of(person, np.ones(real.people), options.fewest)
    return without_rare_labels(table, pl.DataFrame(real.columns[name]), people)


def write_people(
    made: LinkedSynthesis, folder: Path, extension: str, guard: Callable[[str, Table], None] | None = None
) -> list[Path]:
    """Write `folder`/TABLE.`extension` for each table. `guard` sees each by its name, as read back from disk.

    None takes its place until all are whole: keys are running numbers, so new tables would join to older ones.
    """
    paths, parts, sizes = [], 0, Counter[str]()
    with writing(folder), draft_folder(folder) as waiting:
        for parts, chunk in enumerate(made.chunks(), 1):
            for name, rows in chunk.items():
                rows.write_ipc(waiting / f"{name}.{parts}", compression="lz4")
                sizes[name] += len(rows)

        def chunks(name: str) -> Iterator[pl.DataFrame]:
            return (pl.read_ipc((waiting / f"{name}.{part + 1}").read_bytes()) for part in range(parts))

        for name, table in made.source.tables.items():
            paths.append(path := folder / f"{name}.{extension}")
            announce(f"Writing {path.name}")
            look = partial(guard, name) if guard and sizes[name] else None
            write_table(chunks(name), waiting / path.name, guard=look, like=made.source.as_in_file(name, table))
            if guard and not sizes[name]:  # a file with no row cannot be read back
                guard(name, table.with_rows(next(chunks(name))))
        for path in paths:
            (waiting / path.name).replace(path)
    return paths
