"""Make synthetic records: learn from the table, draw and write."""

from typing import TYPE_CHECKING

from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import grouped_by
from discreet.model.progress import announce
from discreet.model.seeds import choose_seed
from discreet.model.wording import counted
from discreet.spec.limits import EvaluationLimits
from discreet.synthesis.capacity import affordable_parameters, releasable_columns
from discreet.synthesis.donor import DonorModel
from discreet.synthesis.linked.flat import HistoryModel
from discreet.synthesis.linked.keys import fresh_keys
from discreet.synthesis.options import SynthesisOptions, require_columns
from discreet.synthesis.protected import ProtectedModel
from discreet.synthesis.result import Synthesis
from discreet.synthesis.structure.order import most_predictors
from discreet.synthesis.training import Training, prepare_training
from discreet.tables.write import check_output, write_table

if TYPE_CHECKING:
    from discreet.synthesis.fakes import FakeColumn


def synthesise_dataset(dataset: Dataset, options: SynthesisOptions) -> Synthesis:
    table, seed = dataset.table, choose_seed(options.seed)
    require_columns(options.drop, table.columns, "The list of columns to drop")
    rows = options.rows or table.row_count
    outputs = [check_output(path, table, rows=rows) for path in options.outputs]

    announce("Reading the table")
    training = prepare_training(dataset, options, seed)
    announce(f"Learning {counted(training.rows.width, 'column')} from {counted(len(training.rows), 'row')}")
    model, keys = (
        _fit(training, options, seed),
        {} if training.keys is None else fresh_keys(table, training.keys.columns),
    )
    described = model.linked if isinstance(model, HistoryModel) else model
    protected = None if isinstance(described, DonorModel) else described
    fakes = (
        [fake for fake in _invent(training, dataset, seed) if fake.name not in keys] if options.fake_identifiers else []
    )
    invented, parameters = [fake.name for fake in fakes], protected.parameters if protected else {}
    releasable = releasable_columns(parameters, affordable_parameters(training.people.count, EvaluationLimits()))
    result = Synthesis(
        method=options.method,
        rows=rows,
        copies=options.copies,
        columns=[name for name in table.columns if name not in training.left_out or name in (*invented, *keys)],
        left_out={name: reason for name, reason in training.left_out.items() if name not in (*invented, *keys)},
        input_rows=table.row_count,
        training_rows=len(training.rows),
        training_people=training.people.count,
        is_sample=training.is_sample,
        min_leaf=options.fewest,
        model_size=protected.size if protected else 0,
        smoothing=options.smoothing,
        most_predictors=most_predictors(training.rows.width) if protected else None,
        visit_order=described.order,
        rules=list(options.rules),
        structure=protected.patterns if protected else [],
        pooled=protected.pooled if protected else [],
        tails=protected.tails if protected else [],
        outputs=outputs,
        where=list(options.where),
        invented=invented,
        parameters=parameters,
        releasable=releasable if len(releasable) < len(parameters) else None,
        fakes=fakes,
        keys=keys,
        personal=[name for name in invented if keys and name in training.personal],
        seed=seed,
        model=model,
        source=training.source,
    )
    for copy, path in enumerate(outputs):
        announce(f"Writing {counted(rows, 'row')} to {path.name}")
        write_table(result.chunks(copy), path, like=training.source)
    return result


def _fit(training: Training, options: SynthesisOptions, seed: int) -> DonorModel | ProtectedModel | HistoryModel:
    if training.keys is not None:
        return HistoryModel.fit(training.rows, training.people, training.keys, options, seed)
    return (DonorModel if options.method == "donor" else ProtectedModel).fit(training.rows, training.people, options)


def _invent(training: Training, dataset: Dataset, seed: int) -> "list[FakeColumn]":
    from discreet.synthesis.fakes import FakeColumn  # Faker takes a while to load

    columns = [column for name, column in training.identifiers.items() if not _joins(name, dataset)]
    return [FakeColumn.like(each, training.left_out[each.name], seed + at) for at, each in enumerate(columns)]


def _joins(name: str, dataset: Dataset) -> bool:
    """Whether this is the person that opening the table made of several columns."""
    return name == dataset.unit.person and bool(grouped_by(name, set(dataset.table.columns) - {name}))
