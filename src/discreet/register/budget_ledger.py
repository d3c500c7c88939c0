"""Each population's privacy budget: what was granted, what was charged, and the answers that were paid for.

Version 1 gave each spelling of a name a budget. Those rows stay as they were written, and are read as one account:
it has the budget that was set first, and every spelling's grants, charges and answers.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from discreet.model.errors import BudgetError, InputError, did_you_mean
from discreet.model.names import comparable_name, same_name
from discreet.model.progress import notify
from discreet.model.wording import listed
from discreet.register.budget import (
    DEFAULT_DELTA,
    DEFAULT_EPSILON,
    DELTA_IS_A_PROBABILITY,
    Account,
    Balance,
    Bill,
    Charge,
    Grant,
    Quantity,
    Receipt,
    amount,
    shown,
)
from discreet.register.connection import Connection, Row
from discreet.register.database import Database
from discreet.register.migrations import timestamp


@dataclass(frozen=True)
class BudgetLedger:
    database: Database

    def is_paid(self, account: Account, bill: Bill) -> bool:
        """Whether this question was charged before. Refuses as `charge` would, but changes nothing."""
        with self.database.transaction() as register:
            return _check(register, account, bill) is not None

    def paid(self, population: str) -> dict[str, tuple[str, str | None]]:
        """Each question that was charged: when, and its stored answer if there is one."""
        query = "SELECT population, question, charged, answer FROM charges LEFT JOIN answers ON charge = id ORDER BY id"
        with self.database.transaction() as register:
            rows = _own_first(population, _of(population, register.execute(query)))
        return {row["question"]: (row["charged"], row["answer"]) for row in reversed(rows)}

    def charge(self, account: Account, bill: Bill) -> Receipt:
        """Charge the whole bill or raise. A question is charged once, even if its first asker died before answering."""
        with self.database.transaction() as register:
            paid = _check(register, account, bill)
            population = _start(register, account)
            if paid is None:
                row = (population, timestamp(), str(bill.epsilon), str(bill.delta), bill.recipient, bill.what)
                added = register.append("charges", None, *row, bill.question)
                register.append("mechanisms", added, bill.mechanism, json.dumps(bill.parameters))
                return Receipt(added, True, None, _balance(register, account.population))
            register.append("repeats", None, paid, timestamp(), bill.recipient)
            stored = register.execute("SELECT answer FROM answers WHERE charge = ?", (paid,)).fetchone()
            return Receipt(paid, False, stored and stored[0], _balance(register, account.population))

    def keep_answer(self, receipt: Receipt, answer: str) -> str:
        """Store the answer, and return the only one that may be shown: the first that was stored for its charge."""
        with self.database.transaction() as register:
            if stored := register.execute("SELECT answer FROM answers WHERE charge = ?", (receipt.charge,)).fetchone():
                return str(stored[0])
            register.append("answers", receipt.charge, answer)
            return answer

    def step(self, receipt: Receipt, position: int, answer: str | None = None) -> str | None:
        """The first answer that was stored for this step of an adaptive mechanism, which may be `answer`."""
        place = receipt.charge, position
        with self.database.transaction() as register:
            stored = register.execute("SELECT answer FROM steps WHERE charge = ? AND position = ?", place).fetchone()
            if answer is not None and not stored:
                register.append("steps", *place, answer)
        return str(stored[0]) if stored else answer

    def grant(self, population: str, epsilon: Quantity, delta: Quantity, name: str, reason: str) -> Balance:
        """Add to a population's budget, on a named person's authority."""
        more, more_delta = amount(epsilon, "Epsilon", zero=True), amount(delta, "Delta", zero=True)
        if not (more or more_delta):
            raise InputError("A grant must add some epsilon or some delta.")
        if not (name.strip() and reason.strip()):
            raise InputError("A grant needs the name of whoever allows it, and a reason.")
        with self.database.transaction() as register:
            if not _rows(register, "populations", population):
                hint = did_you_mean(population, _names(register))
                raise InputError(f'The population "{population}" has no budget yet: its first release sets one.{hint}')
            balance = _balance(register, population)
            if balance.delta_total + more_delta >= 1:
                raise InputError(DELTA_IS_A_PROBABILITY)
            row = (balance.population, timestamp(), str(more), str(more_delta), name, reason)
            register.append("grants", None, *row)
            return _balance(register, population)

    def balances(self) -> list[Balance]:
        with self.database.transaction() as register:
            return [_balance(register, name) for name in _names(register)]

    def balance(self, population: str) -> Balance | None:
        """None until the population's first charge."""
        with self.database.transaction() as register:
            return _balance(register, population) if _rows(register, "populations", population) else None

    def charges(self, population: str | None = None) -> list[Charge]:
        """Every release that a budget paid for, oldest first, of one population or of all."""
        query = """
            SELECT population, charged AS time, recipient, what, epsilon, delta, 0 AS again, name, parameters, id
            FROM charges LEFT JOIN mechanisms ON mechanisms.charge = id
            UNION ALL
            SELECT population, repeated, repeats.recipient, what, '0', '0', 1, name, parameters, repeats.id
            FROM repeats JOIN charges ON charges.id = repeats.charge
            LEFT JOIN mechanisms ON mechanisms.charge = charges.id
            ORDER BY time, again, id"""
        with self.database.transaction() as register:
            rows = _of(population, register.execute(query))
        return [
            Charge(
                name,
                when,
                who,
                what,
                Fraction(epsilon),
                Fraction(delta),
                bool(again),
                how or "",
                json.loads(given or "{}"),
            )
            for name, when, who, what, epsilon, delta, again, how, given, _ in rows
        ]

    def grants(self, population: str | None = None) -> list[Grant]:
        query = "SELECT population, granted, name, reason, epsilon, delta FROM grants ORDER BY id"
        with self.database.transaction() as register:
            rows = _of(population, register.execute(query))
        return [Grant(row[0], row[1], row[2], row[3], Fraction(row[4]), Fraction(row[5])) for row in rows]


def _check(register: Connection, account: Account, bill: Bill) -> int | None:
    """The earlier charge for this question, if there is one; otherwise the bill must fit."""
    name = account.population
    openings = _rows(register, "populations", name)
    for stated, kind in ((account.epsilon, "epsilon"), (account.delta, "delta")):
        if openings and stated not in (None, *(Fraction(row[kind]) for row in openings)):
            raise InputError(
                f'The {kind} budget of "{name}" was set to {shown(Fraction(openings[0][kind]))} on first use, '
                "and cannot be set again.",
                "Leave it out, or add to it with discreet register grant.",
            )
    if paid := [row for row in _rows(register, "charges", name) if row["question"] == bill.question]:
        return int(_own_first(name, paid)[0]["id"])
    balance = _balance(register, name) if openings else _fresh(account)
    remedy = "add to it with discreet register grant" if openings else "state a larger budget on this first use"
    for kind, asked, left in (("epsilon", bill.epsilon, balance.left), ("delta", bill.delta, balance.delta_left)):
        if asked > left:
            raise BudgetError(
                f'This needs {kind} {shown(asked)}, but the budget of "{name}" has {shown(left)} left. '
                "Nothing was charged or released.",
                f"Ask for less, or {remedy}.",
            )
    return None


def _start(register: Connection, account: Account) -> str:
    """Open the account if it is new. Returns its name as it was first spelt."""
    if openings := _rows(register, "populations", account.population):
        return str(openings[0]["population"])
    if others := _names(register):
        notify(
            f'Starting a new budget for "{account.population}". The register already has {listed(others)}: '
            "if these are the same people, use that name, because a new name does not undo what was released."
        )
    fresh = _fresh(account)
    row = (account.population, timestamp(), str(fresh.total), str(fresh.delta_total))
    register.append("populations", *row)
    return account.population


def _fresh(account: Account) -> Balance:
    delta = DEFAULT_DELTA if account.delta is None else account.delta
    return Balance(account.population, account.epsilon or DEFAULT_EPSILON, Fraction(0), delta, Fraction(0))


def _balance(register: Connection, population: str) -> Balance:
    def total(kind: str, rows: Iterable[Row]) -> Fraction:
        return sum((Fraction(row[kind]) for row in rows), Fraction(0))

    opening = _rows(register, "populations", population)[0]
    given, taken = [opening, *_rows(register, "grants", population)], _rows(register, "charges", population)
    totals = (total(kind, rows) for kind in ("epsilon", "delta") for rows in (given, taken))
    return Balance(opening["population"], *totals)


def _names(register: Connection) -> list[str]:
    """Each population once, as it was first spelt."""
    names = {comparable_name(row["population"]): row["population"] for row in reversed(_rows(register, "populations"))}
    return [names[key] for key in sorted(names)]


def _rows(register: Connection, table: str, population: str | None = None) -> list[Row]:
    """Oldest first."""
    openings = "SELECT name AS population, epsilon, delta FROM populations ORDER BY started, rowid"
    return _of(
        population, register.execute(openings if table == "populations" else f"SELECT * FROM {table} ORDER BY id")
    )


def _of(population: str | None, rows: Iterable[Row]) -> list[Row]:
    """The rows under any spelling of the population's name; all of them for None."""
    return [row for row in rows if population is None or same_name(row["population"], population)]


def _own_first(name: str, rows: list[Row]) -> list[Row]:
    """Where two spellings each paid for one question, each keeps the answer that it was given."""
    return sorted(rows, key=lambda row: (row["population"] != name, row["population"].lower() != name.lower()))
