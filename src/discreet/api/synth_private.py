"""`discreet synth --epsilon`. `synthesise` documents the keywords, and calls this where it is given an epsilon."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.history.single_steps import SingleStep
from discreet.model.files import PathLike
from discreet.private_synthesis.options import (
    OutcomeColumns,
    PrivateSynthesisOptions,
    PublicDomain,
    read_columns,
    read_privacy_cost,
)
from discreet.private_synthesis.result import PrivateSynthesis, PrivateSynthesisPreview
from discreet.private_synthesis.synthesise import SynthesisQuestion, preview_synthesis, synthesise_privately
from discreet.register.budget import Account, Quantity
from discreet.register.register import Register
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data


def synthesise_with_epsilon(
    data: Data,
    unit: PrivacyUnit,
    reading: ReadOptions,
    register: Register,
    *,
    epsilon: Quantity,
    delta: Quantity | None,
    population: str,
    budget: Quantity | None,
    delta_budget: Quantity | None,
    edition: str | None,
    recipient: str,
    columns: PathLike | Mapping[str, Mapping[str, Any]] | None,
    drop: Sequence[str],
    outcomes: Sequence[str | None],
    max_rows: int | None,
    rows: int | None,
    rules: Sequence[str],
    seed: int | None,
    copies: int,
    output: Path | None,
    preview: bool,
) -> PrivateSynthesis | PrivateSynthesisPreview:
    cost, lines = read_privacy_cost(epsilon, delta), {} if columns is None else read_columns(columns)
    if not preview:
        Account.stated(population, budget, delta_budget)
    declared = {name: PublicDomain.of(name, line) for name, line in lines.items() if line.role != "identifier"}
    dataset = open_dataset(data, unit, required=[*declared, *drop, *outcomes], reading=reading)
    step = SingleStep(register, population, recipient)
    dataset = step.without_erased(dataset)
    names = [name for name in dataset.table.columns if columns is None or name in declared]
    options = PrivateSynthesisOptions(
        cost=cost,
        population=population,
        domains={name: declared.get(name, PublicDomain()) for name in names if name not in (*drop, *unit.columns)},
        outcomes=OutcomeColumns(*outcomes),
        max_rows=max_rows,
        max_weight=declared.get(unit.weight or "", PublicDomain()).largest,
        edition=edition,
        budget=budget,
        delta_budget=delta_budget,
        recipient=recipient,
        rows=rows,
        rules=rules,
        seed=seed,
        copies=copies,
        output=output,
    )
    if not preview:
        result = synthesise_privately(dataset, options, register)
        step.enter_figures(dataset, next(iter(result.outputs), None), "private-synthetic")
        return result
    with register.read_only():
        return preview_synthesis(SynthesisQuestion.of(dataset, options, register))
