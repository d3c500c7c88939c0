"""Make synthetic records: check the request, learn from the table, draw and write."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Unpack, get_args

from discreet.model.arguments import Names, as_names, whole_number
from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.recodings import FEWEST_PEOPLE_TO_NAME
from discreet.model.seeds import choose_seed
from discreet.model.wording import counted
from discreet.synthesis.declared import DeclaredRule, require_column
from discreet.synthesis.donor import Donor
from discreet.synthesis.plan import Wishes
from discreet.synthesis.protected import Protected
from discreet.synthesis.result import Method, Synthesis
from discreet.synthesis.structure.order import most_predictors
from discreet.synthesis.training import Roles, prepare_training
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data, open_table
from discreet.tables.write import check_output, write_table

_MIN_LEAF = {"protected": FEWEST_PEOPLE_TO_NAME, "donor": 5}
_LEAST_MIN_LEAF = {"protected": 10, "donor": 1}


def synthesise(
    data: Data,
    *,
    rows: int | None = None,
    seed: int | None = None,
    person: str | None = None,
    drop: Names = None,
    method: Method = "protected",
    weight: str | None = None,
    rules: Names = None,
    order: Names = None,
    predictors: Mapping[str, Names] | None = None,
    copies: int = 1,
    min_leaf: int | None = None,
    output: PathLike | None = None,
    **reading: Unpack[ReadOptions],
) -> Synthesis:
    """Draw `rows` synthetic rows, by default as many as `data` has. Judge them with `evaluate_synthetic`.

    `rules` hold in every row, such as `"End >= Start"` or `"Cost = 0 if Claims = 0"`. `order` names the columns to
    draw first, and `predictors` the only columns that a column may depend on. `min_leaf` is the fewest people behind
    any leaf, value or category. `method="donor"` copies real values, and is for comparison only.
    """
    if method not in get_args(Method):
        raise InputError(f'There is no method "{method}". Choose protected or donor.')
    if method == "donor" and as_names(rules):
        raise InputError("The donor method copies real values and cannot keep rules. Use the protected method.")
    min_leaf = whole_number(_MIN_LEAF[method] if min_leaf is None else min_leaf, "min_leaf", _LEAST_MIN_LEAF[method])
    copies, seed, roles = whole_number(copies, "copies", 1), choose_seed(seed), Roles(person, weight, as_names(drop))
    table = open_table(data, [person, weight], **reading)
    for name in roles.drop:
        require_column(name, table.columns, "The list of columns to drop")
    rows = whole_number(table.row_count if rows is None else rows, "rows", 1)
    outputs = [check_output(path, table, rows=rows) for path in _output_paths(output, copies)]

    announce("Reading the table")
    training = prepare_training(table, roles, min_leaf, seed)
    wishes = _read_wishes(training.rows.columns, rules, order, predictors or {})
    announce(f"Learning {counted(training.rows.width, 'column')} from {counted(len(training.rows), 'row')}")
    model = (Donor if method == "donor" else Protected).fit(training.rows, training.people, wishes)
    result = Synthesis(
        method=method,
        rows=rows,
        copies=copies,
        columns=training.rows.columns,
        left_out=training.left_out,
        input_rows=table.row_count,
        training_rows=len(training.rows),
        training_people=training.people.count,
        is_sample=training.is_sample,
        min_leaf=min_leaf,
        most_predictors=most_predictors(training.rows.width, training.people.count) if method == "protected" else None,
        visit_order=model.order,
        rules=as_names(rules),
        structure=model.findings if isinstance(model, Protected) else [],
        pooled=model.pooled if isinstance(model, Protected) else [],
        tails=model.tails if isinstance(model, Protected) else [],
        outputs=outputs,
        seed=seed,
        model=model,
        source=training.source,
    )
    for copy, path in enumerate(outputs):
        announce(f"Writing {counted(rows, 'row')} to {path.name}")
        write_table(result.chunks(copy), path, like=training.source)
    return result


def _output_paths(output: PathLike | None, copies: int) -> list[Path]:
    if output is None:
        return []
    path = Path(output)
    return [path] if copies == 1 else [path.parent / f"{path.stem}-{n + 1}{path.suffix}" for n in range(copies)]


def _read_wishes(columns: Collection[str], rules: Names, order: Names, predictors: Mapping[str, Names]) -> Wishes:
    def known(names: Names, where: str) -> list[str]:
        return [require_column(name, columns, where) for name in dict.fromkeys(as_names(names))]

    return Wishes(
        rules=[DeclaredRule.parse(text, columns) for text in as_names(rules)],
        order=known(order, "The order"),
        predictors={
            name: known(predictors[name], "A list of predictors") for name in known(predictors, "A list of predictors")
        },
    )
