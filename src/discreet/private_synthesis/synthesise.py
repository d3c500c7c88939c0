"""Charge the population's budget, measure the real rows once, and draw synthetic ones from what was stored."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dataset.row_by_row import dataset_row_by_row
from discreet.dp.editions import edition_name, key_of_edition
from discreet.dp.noise import add_noise, select_highest, simulated_noise, simulated_selection
from discreet.dp.questions import question_key
from discreet.dp.statistics import charge_and_measure
from discreet.model.conditions import Condition, DeclaredRule
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import numbered_copies
from discreet.model.identity import Stated
from discreet.model.progress import announce, notify
from discreet.model.seeds import choose_seed
from discreet.model.tallies import ContributionBound
from discreet.model.wording import counted, listed
from discreet.private_synthesis.curator import Curator
from discreet.private_synthesis.learning import SynthesisMechanism
from discreet.private_synthesis.misfits import find_misfits
from discreet.private_synthesis.model import PrivateModel
from discreet.private_synthesis.options import MOST_CELLS, PrivateSynthesisOptions, PublicDomain
from discreet.private_synthesis.result import PrivateSynthesis, PrivateSynthesisPreview
from discreet.private_synthesis.rules import broken
from discreet.private_synthesis.summary import BETTER, ModelSummary
from discreet.register.budget import Account, Bill, Receipt
from discreet.register.register import Register
from discreet.tables.capped_rows import check_cells
from discreet.tables.table import Table
from discreet.tables.write import check_output, write_table

NAME, _VERSION = "private-synthetic", 1


@dataclass(frozen=True, repr=False)
class SynthesisQuestion:
    """What would be measured, and whether it has been. Making one spends nothing."""

    dataset: Dataset
    mechanism: SynthesisMechanism
    parameters: dict[str, Stated]
    key: str
    is_paid: bool
    stored: PrivateModel | None

    @classmethod
    def of(cls, dataset: Dataset, options: PrivateSynthesisOptions, register: Register) -> Self:
        mechanism, unit, table = mechanism_for(dataset, options), dataset.unit, dataset.table
        if table.row_count * len(options.domains) > MOST_CELLS:
            what = f"Private synthesis holds its columns in memory, and takes at most {MOST_CELLS:,} values."
            raise InputError(what, "Give fewer columns, or a sample of people.")
        parameters: dict[str, Stated] = {
            "version": _VERSION,
            "epsilon": str(options.cost.epsilon),
            "delta": str(options.cost.delta),
            "rho": str(mechanism.rho),
            "delta_for_labels": str(mechanism.label_delta),
            "person": unit.person,
            "max_rows": mechanism.declared.max_rows,
            "weight": unit.weight,
            "max_weight": mechanism.declared.max_weight,
            "outcomes": mechanism.outcomes._asdict(),
            "edition": edition_name(options.edition),
        }
        read = [*mechanism.domains, *filter(None, [unit.person, unit.weight])]
        stated = {name: each for name, each in parameters.items() if name != "rho"}
        stated["domains"] = dict(mechanism.domains)

        def key_of(edition: str | None) -> str:
            return question_key(NAME, _VERSION, table, read, stated | {"edition": edition})

        paid = register.budgets.paid(options.population)
        key = key_of_edition(key_of, options.edition, paid, table)
        text = paid.get(key, ("", None))[1]
        parameters["columns"] = list(mechanism.domains)
        return cls(dataset, mechanism, parameters, key, key in paid, PrivateModel.from_text(text) if text else None)


def mechanism_for(dataset: Dataset, options: PrivateSynthesisOptions) -> SynthesisMechanism:
    """Raises for whatever is wrong with the request, without reading a row."""
    unit, table, (exposure, claims, cost, target) = dataset.unit, dataset.table, options.outcomes
    if unit.found:
        raise InputError(
            f'"{unit.person}" seems to say whose each row is. The promise is made for a person whom you declare.',
            Remedy("Give {}.", Option("person", unit.person)),
        )
    if options.max_rows and not unit.person:
        raise InputError("A cap on rows needs a person.", Remedy("Give {}, or no cap.", Option("person", "COLUMN")))
    domains = dict(sorted(options.domains.items()))
    for name, domain in domains.items():
        kind, is_numeric = table.types[name], domain.is_numeric or name in options.outcomes.priced
        if (is_numeric and kind in ("date", "datetime", "time")) or (
            domain.is_date and kind not in ("date", "datetime", "text")
        ):
            raise InputError(
                f'"{name}" does not hold {"dates" if domain.is_date else "numbers"}, as was declared.', where=name
            )
    known = {name: dtype for name, domain in domains.items() if (dtype := _declared_type(domain))}
    for rule in read_rules(options):
        if all(name in known for test in (rule.then, *rule.when) for name in test.columns):
            broken(rule, known)
    outcomes = options.outcomes._replace(target=None if target in (exposure, claims, cost) else target)
    bound = ContributionBound(unit.person, options.max_rows if unit.person else 1, unit.weight, options.max_weight)
    return SynthesisMechanism(options.cost, domains, outcomes, bound)


def _declared_type(domain: PublicDomain) -> pl.DataType | None:
    return (
        pl.String() if domain.labels else pl.Date() if domain.is_date else pl.Float64() if domain.is_numeric else None
    )


def read_rules(options: PrivateSynthesisOptions) -> list[DeclaredRule]:
    """Mending a declared rule must not give a cost to a row with no claim."""
    rules, (_, claims, cost, _) = (
        [DeclaredRule.parse(text, options.domains) for text in options.rules],
        options.outcomes,
    )
    if rules and claims and cost:
        then, when = Condition(cost, "in", ("0",)), Condition(claims, "in", ("0",))
        rules.append(DeclaredRule(f"{then} if {when}", then, [when]))
    return rules


def synthesise_privately(dataset: Dataset, options: PrivateSynthesisOptions, register: Register) -> PrivateSynthesis:
    account = Account.stated(options.population, options.budget, options.delta_budget)
    outputs = [
        check_output(path, dataset.table, rows=options.rows or 0)
        for path in numbered_copies(options.output, options.copies)
    ]
    announce("Reading the table")
    question = SynthesisQuestion.of(dataset, options, register)
    mechanism = question.mechanism
    table = None if question.stored else _read(dataset, mechanism)
    for misfit in find_misfits(table, mechanism) if table else ():
        notify(misfit)

    def measure(receipt: Receipt) -> str:
        assert table
        curator = Curator(mechanism.rho, add_noise, select_highest, partial(register.budgets.step, receipt))
        return mechanism.learn(table, curator, choose_seed()).to_text()

    what = f"synthetic records of {counted(len(options.domains), 'column')}"
    bill = Bill(question.key, *options.cost, options.recipient, what, NAME, question.parameters)
    receipt, text = charge_and_measure(register, account, bill, measure)
    model, balance = question.stored or PrivateModel.from_text(text), receipt.balance
    summary = ModelSummary.of(model, list(options.domains))
    if not model.names or set(summary.left_out) & set(options.outcomes):
        raise InputError(
            f"Epsilon was spent, but too little showed through the noise to draw {listed(summary.left_out)}.", BETTER
        )
    result = PrivateSynthesis(
        population=account.population,
        epsilon=float(options.cost.epsilon),
        delta=float(options.cost.delta),
        charged=float(options.cost.epsilon) * receipt.charged_now,
        spent=float(balance.spent),
        total=float(balance.total),
        left=float(balance.left),
        drawn_on=model.drawn_on,
        rows=options.rows or model.rows,
        copies=options.copies,
        columns=[name for name in options.domains if name in model.names],
        summary=summary,
        limits=summary.limits(dataset.unit.person, dataset.unit.weight),
        outputs=outputs,
        rules=read_rules(options),
        seed=model.seed if options.seed is None else options.seed,
        model=model,
        source=replace(dataset.table.with_rows(pl.DataFrame()), notes={}, rolled_up=None),
    )
    for copy, path in enumerate(outputs):
        announce(f"Writing {counted(result.rows, 'row')} to {path.name}")
        write_table(result.chunks(copy), path)
    return result


def preview_synthesis(question: SynthesisQuestion) -> PrivateSynthesisPreview:
    """A stored model is its own forecast."""
    mechanism, table = question.mechanism, _read(question.dataset, question.mechanism)
    return PrivateSynthesisPreview(
        epsilon=float(mechanism.cost.epsilon),
        delta=float(mechanism.cost.delta),
        stored=bool(question.stored),
        summary=ModelSummary.of(question.stored or _rehearse(table, mechanism, 0), list(mechanism.domains)),
        misfits=find_misfits(table, mechanism),
    )


def rehearsed_model(dataset: Dataset, mechanism: SynthesisMechanism, seed: int) -> PrivateModel:
    """With simulated noise, so it protects nobody and must never be released. It costs nothing."""
    return _rehearse(_read(dataset, mechanism), mechanism, seed)


def _rehearse(table: Table, mechanism: SynthesisMechanism, seed: int) -> PrivateModel:
    random = np.random.default_rng(seed)
    curator = Curator(mechanism.rho, simulated_noise(random), simulated_selection(random))
    return mechanism.learn(table, curator, seed)


def _read(dataset: Dataset, mechanism: SynthesisMechanism) -> Table:
    domains = mechanism.domains
    numeric = [name for name, domain in domains.items() if domain.is_numeric or name in mechanism.outcomes.priced]
    table = dataset_row_by_row(
        dataset, numeric, {name: each.labels for name, each in domains.items() if name not in numeric}
    )
    check_cells(table, domains, numeric)
    return table.pinned()
