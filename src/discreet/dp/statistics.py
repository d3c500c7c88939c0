"""Release statistics with differential privacy, and charge them to the population's budget."""

from collections.abc import Callable

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.dp.domain import ExactTotals
from discreet.dp.mechanism import Mechanism, NoisyAnswer
from discreet.dp.noise import add_noise
from discreet.dp.options import StatisticsOptions
from discreet.dp.questions import find_question
from discreet.dp.result import PrivateStatistics, frames_of, joined
from discreet.dp.view import NoisyTable
from discreet.dp.workload import Workload
from discreet.model.files import PathLike
from discreet.model.identity import Stated
from discreet.model.progress import announce
from discreet.register.budget import Account, Bill, Receipt
from discreet.register.register import Register
from discreet.tables.write import check_output, write_table


def release_statistics(
    dataset: Dataset, options: StatisticsOptions, register: Register, output: PathLike | None = None
) -> PrivateStatistics:
    """Charge the population's budget and draw the noisy figures, or give the answer that is stored for them."""
    mechanism = Mechanism.of(Workload.of(dataset.unit, options), options.epsilon, options.delta)
    account = Account.stated(options.population, options.budget, options.delta_budget)
    path = None if output is None else check_output(output, dataset.table)
    announce("Reading the table")
    question = find_question(dataset, mechanism, options, register)
    paid, what = question.cost, "; ".join(asked.table.name for asked in mechanism.workload.tables)

    def measure(_: Receipt) -> str:
        return mechanism.stored(mechanism.draw(ExactTotals(question.table), add_noise)).to_text()

    parameters: dict[str, Stated] = {
        "noise": "discrete Laplace" + ", or Gaussian under zCDP if that is less" * bool(mechanism.search.rest.delta),
        "least_share_for_domain": float(sum(mechanism.search.shares.values())),
        "person": dataset.unit.person,
        "max_rows": options.max_rows,
    }
    bill = Bill(question.key, *paid, options.recipient, what, "noisy-statistics", parameters)
    receipt, text = charge_and_measure(register, account, bill, measure)
    noisy = question.stored or NoisyAnswer.from_text(text)
    workload, estimates = noisy.read(mechanism.workload)
    frames = frames_of(workload, estimates)
    if path:
        write_table(joined(frames), path)
    balance = receipt.balance
    return PrivateStatistics(
        population=account.population,
        epsilon=float(paid.epsilon),
        delta=float(paid.delta),
        charged=float(paid.epsilon) if receipt.charged_now else 0.0,
        spent=float(balance.spent),
        total=float(balance.total),
        left=float(balance.left),
        delta_spent=float(balance.delta_spent),
        delta_total=float(balance.delta_total),
        mechanism=noisy.mechanism,
        method=noisy.method,
        rules=noisy.rules,
        measured=noisy.measured,
        ungrouped=noisy.ungrouped,
        clamped=noisy.clamped,
        capped=noisy.capped,
        drawn_on=noisy.drawn_on,
        edition=options.edition,
        tables=tuple(NoisyTable(t.name, t.groups, t.where, frames[t.name].to_dicts()) for t, _ in workload.tables),
        output=path,
        frames=frames,
        workload=workload,
        estimates=estimates,
        given=dataset.table.with_rows(pl.DataFrame()),
    )


def charge_and_measure(
    register: Register, account: Account, bill: Bill, measure: Callable[[Receipt], str]
) -> tuple[Receipt, str]:
    """Charge the bill, and only then draw its noise. The answer is stored before it is seen, and drawn only once."""
    receipt = register.budgets.charge(account, bill)
    if receipt.answer:
        return receipt, receipt.answer
    announce("Adding noise")
    return receipt, register.budgets.keep_answer(receipt, measure(receipt))
