"""`discreet evaluate LINKED.toml`."""

import os
from collections.abc import Mapping
from typing import Any

from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.links import LinkedTables
from discreet.evaluation.comparison import SAMPLE_CELLS
from discreet.evaluation.linked.attacks import Round
from discreet.evaluation.linked.evaluate import LinkedEvaluation, evaluate_people
from discreet.evaluation.linked.reading import read_released
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.released import MOST_CELLS
from discreet.model.arguments import Names, as_names
from discreet.model.errors import InputError, did_you_mean
from discreet.model.files import PathLike, user_path
from discreet.model.seeds import choose_seed
from discreet.model.wording import counted
from discreet.spec.limits import EvaluationLimits
from discreet.spec.linked import open_linked, read_entries
from discreet.spec.policy import load_policy
from discreet.tables.joins import count_unmatched, with_shared_keys
from discreet.tables.read import Data, open_table
from discreet.tables.table import Table


def evaluate_linked(
    description: PathLike | Mapping[str, Mapping[str, Any]],
    synthetic: PathLike | Mapping[str, Data],
    *,
    holdout: PathLike | Mapping[str, Data],
    train: Mapping[str, Data] | None = None,
    target: str | None = None,
    knows: Names = None,
    sensitive: Names = None,
    exposure: str | None = None,
    claims: str | None = None,
    cost: str | None = None,
    features: Names = None,
    weight: str | None = None,
    policy: PathLike | EvaluationLimits | None = None,
    seed: int | None = None,
) -> LinkedEvaluation:
    """Judge synthetic linked tables, from any generator: row by row, person by person, and as whole histories.

    Args:
        description: A TOML file with `[tables]`, or a dictionary of the same, for the tables that were learnt from.
        synthetic: A folder with a file for each table, named after it, or the tables by name.
        holdout: The same, of real people whom the generator never saw. `split_linked` sets them aside.
        train: Tables by name, in place of the description's paths.
        target: What the models predict. It and the next three outcomes must be columns of one table.
        knows: The columns that the recipient already knows about people.
        sensitive: The columns that the recipient must not learn. By default, all that they do not know.
        exposure: The time on risk. By default each row has one unit.
        claims: The number of claims.
        cost: The cost of those claims.
        features: What the models predict from. By default, the columns that do not give the target away.
        weight: The sampling weight, which is a column of the top table.
        policy: The path of a policy.toml, or the limits themselves.
        seed: For the samples that the tests draw. Without one, the same inputs give the same result.
    """
    (entries, folder), seed = read_entries(description), choose_seed(seed or 0)
    real = open_linked(entries, folder, train)
    held = open_linked(entries, folder, _by_name(holdout, real, "holdout"))
    _refuse_shared_people(real, held)
    tables = {name: _opened(data, real, name) for name, data in _by_name(synthetic, real, "synthetic").items()}
    for what, given in (("synthetic", tables), ("training", real.tables)):
        if (cells := sum(table.row_count * len(table.columns) for table in given.values())) > MOST_CELLS:
            raise InputError(f"The {what} tables have {cells:,} cells, and at most {MOST_CELLS:,} can be attacked.")
    # A copy of somebody whom a sample left out would go unseen.
    members, others = LinkedRows.read(real, MOST_CELLS, seed), LinkedRows.read(held, SAMPLE_CELLS, seed)
    made, conditions = read_released(real, members, {name: table.collect() for name, table in tables.items()})
    released = {label for columns in made.columns.values() for label in columns}
    absent = {label for columns in members.columns.values() for label in columns} - released - {weight}

    def labels(names: Names) -> tuple[str, ...]:
        for name in as_names(names):
            if not real.labels_of(name):
                raise InputError(f'No table has a column "{name}".{did_you_mean(name, released)}', where=name)
        return tuple(label for name in as_names(names) for label in real.labels_of(name))

    def outcome(name: str | None) -> str | None:
        if len(found := labels(name)) > 1 or set(found) - released:
            raise InputError(f'"{name}" must be one column of the synthetic tables. Name it as TABLE.COLUMN.')
        return found[0] if found else None

    options = EvaluationOptions(
        limits=policy if isinstance(policy, EvaluationLimits) else load_policy(policy).evaluation,
        seed=seed,
        target=outcome(target),
        exposure=outcome(exposure),
        claims=outcome(claims),
        cost=outcome(cost),
        knows=labels(knows),
        sensitive=labels(sensitive),
        features=labels(features),
    )
    return evaluate_people(Round(members.without(absent), others.without(absent), made), options, conditions, weight)


def _opened(data: Data, real: LinkedTables, name: str) -> Table:
    """A table below the top may be empty, as ours is when too few people have rows in it."""
    try:
        return open_table(data)
    except InputError as error:
        if name == real.links.top or not error.what.endswith("has no rows."):
            raise
    table = real.as_in_file(name, real.tables[name])
    return table.with_rows(table.collect().clear())


def _by_name(given: PathLike | Mapping[str, Data], real: LinkedTables, what: str) -> dict[str, Data]:
    if isinstance(given, str | os.PathLike):
        if not (folder := user_path(given)).is_dir():
            raise InputError(f"{folder} must be a folder, with a file for each {what} table.")
        files = {
            name: [path for path in folder.iterdir() if path.name.partition(".")[0] == name] for name in real.links
        }
        given = {name: paths[0] for name, paths in files.items() if len(paths) == 1}
    if lacking := [name for name in real.links if name not in given]:
        raise InputError(f'There must be exactly one {what} table named "{lacking[0]}".')
    return {name: given[name] for name in real.links}


def _refuse_shared_people(train: LinkedTables, holdout: LinkedTables) -> None:
    top = train.links.top
    held, members, key = with_shared_keys(holdout.tables[top], [holdout.person], train.tables[top], [train.person])
    if both := held.row_count - count_unmatched(held, members, key):
        raise InputError(
            f"{counted(both, 'person is', 'people are')} in both the training tables and the holdout.",
            "Set the holdout aside by person before synthesis, as discreet.split_linked does.",
        )
