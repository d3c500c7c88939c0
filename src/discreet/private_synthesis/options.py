"""What the user asks of a private synthesis, and what they declare to be public."""

import datetime
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from discreet.dataset.columns import Role
from discreet.dp.noise import MOST_GAUSSIAN_EPSILON
from discreet.dp.plan import PrivacyCost
from discreet.model.arguments import whole_number
from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.files import PathLike, user_path
from discreet.register.budget import Quantity, amount
from discreet.spec.base import Frozen
from discreet.spec.faults import read_toml, refuse, validate
from discreet.spec.release import Column
from discreet.tables.recode import as_text

USUAL_DELTA = 1e-6
MOST_COLUMNS, MOST_VALUES, MOST_BANDS = 100, 50_000, 200
MOST_ROWS_A_PERSON = 10_000
MOST_CELLS = 200_000_000
"""The columns are held in memory, at about ten bytes a value."""

LARGEST = 1e15
"""No bound or listed number is larger."""
_LEAST_EPSILON = 1e-3
_EPOCH = datetime.date(1970, 1, 1)


class PublicDomain(NamedTuple):
    """What was declared of one column. Dates are days since 1970."""

    labels: tuple[str, ...] = ()
    numbers: tuple[float, ...] = ()
    bounds: tuple[float, float] | None = None
    bands: tuple[float, ...] = ()
    precision: float | None = None
    special: tuple[float, ...] = ()
    is_date: bool = False
    common: tuple[float, ...] = ()
    """Never declared: values within the bounds that were found to be common."""

    @classmethod
    def of(cls, name: str, line: Column) -> Self:
        """What `init` read from the data is not public."""
        if line.from_data:
            return cls()
        values, given = line.values or (), (*(line.bounds or ()), *line.special)
        dates = {isinstance(each, datetime.date) for each in given}
        numbers = [(each - _EPOCH).days if isinstance(each, datetime.date) else each for each in given]
        is_numeric = all(isinstance(each, int | float) and not isinstance(each, bool) for each in values)
        listed = sorted({float(each) for each in values}) if is_numeric else []
        faults = {
            "mixes numbers and dates": len(dates) > 1 or (True in dates and bool(line.bands or line.precision)),
            "has values, so a precision or special values would be ignored": values
            and (line.precision or line.special),
            f"has more than {MOST_VALUES:,} values": len(values) > MOST_VALUES,
            f"has more than {MOST_BANDS} bands or special values": len(line.bands or ()) + len(line.special)
            > MOST_BANDS,
            "has a number beyond 1e15": not all(
                abs(each) <= LARGEST for each in (*numbers, *listed, *(line.bands or ()))
            ),
        }
        if fault := next((fault for fault, found in faults.items() if found), None):
            raise InputError(f'The column "{name}" {fault}.', "Change its line under [columns].", where=name)
        if values:
            return cls(numbers=tuple(listed)) if listed else cls(labels=tuple(sorted(set(map(as_text, values)))))
        return cls(
            bounds=(numbers[0], numbers[1]) if line.bounds else None,
            bands=tuple(sorted(set(line.bands or ()))),
            precision=line.precision,
            special=tuple(sorted(set(numbers[len(line.bounds or ()) :]))),
            is_date=True in dates,
        )

    @property
    def largest(self) -> float | None:
        """If it is declared, and above zero."""
        return max(0, *(self.numbers or self.bounds or [0])) or None

    @property
    def is_complete(self) -> bool:
        return bool(self.labels or self.numbers or self.bounds)

    @property
    def is_numeric(self) -> bool:
        return not self.is_date and bool(self.numbers or self.bounds or self.bands or self.precision or self.special)


class OutcomeColumns(NamedTuple):
    exposure: str | None = None
    claims: str | None = None
    cost: str | None = None
    target: str | None = None

    @property
    def priced(self) -> list[str]:
        return [name for name in (self.exposure, self.claims, self.cost) if name]


@dataclass(frozen=True, kw_only=True)
class PrivateSynthesisOptions:
    """`discreet.synthesise` explains each."""

    cost: PrivacyCost
    population: str
    domains: Mapping[str, PublicDomain]
    """The columns to synthesise, in the order of the output."""
    outcomes: OutcomeColumns = field(default_factory=OutcomeColumns)
    max_rows: int | None = None
    max_weight: float | None = None
    edition: str | None = None
    budget: Quantity | None = None
    delta_budget: Quantity | None = None
    recipient: str = ""

    rows: int | None = None
    rules: Sequence[str] = ()
    seed: int | None = field(default=None, repr=False)
    copies: int = 1
    output: Path | None = None
    """These last five change nothing that is measured, and so cost nothing."""

    def __post_init__(self) -> None:
        for name, value, least in (("rows", self.rows, 1), ("max_rows", self.max_rows, 1), ("A seed", self.seed, 0)):
            whole_number(least if value is None else value, name, least)
        whole_number(self.copies, "copies", 1)
        if (self.max_rows or 1) > MOST_ROWS_A_PERSON:
            raise InputError(f"A person can count for at most {MOST_ROWS_A_PERSON:,} rows.")
        if not 0 < len(self.domains) <= MOST_COLUMNS:
            raise InputError(f"Private synthesis takes 1 to {MOST_COLUMNS} columns, not {len(self.domains)}.")
        self._check_outcomes()

    def _check_outcomes(self) -> None:
        exposure, claims, cost, _ = outcomes = self.outcomes
        for role, name in outcomes._asdict().items():
            if name and name not in self.domains:
                what = f'The {role}, "{name}", is not among the columns to synthesise.'
                raise InputError(what, did_you_mean(name, self.domains).strip(), where=name)
        if len(set(outcomes.priced)) < len(outcomes.priced) or (exposure and exposure == outcomes.target):
            raise InputError("Exposure, claims and cost must be different columns, and the exposure is no target.")
        if exposure and not (claims or cost):
            remedy = Remedy("Name the claim count or the cost too, with {} or {}.", Option("claims"), Option("cost"))
            raise InputError("Exposure is used only for prices.", remedy)
        for name in outcomes.priced:
            if (domain := self.domains[name]).labels or domain.is_date:
                raise InputError(f'"{name}" must hold numbers, to be priced.', where=name)
        if claims and most_claims(self.domains[claims]) < 1:
            raise InputError(f'"{claims}" counts claims, so its values or bounds must reach 1.', where=claims)


def most_claims(domain: PublicDomain) -> int:
    """A larger count is taken for this, which is never above 100."""
    return min(100, math.floor(max(domain.numbers or domain.bounds or [100])))


def read_privacy_cost(epsilon: Quantity, delta: Quantity | None) -> PrivacyCost:
    cost = PrivacyCost(amount(epsilon, "Epsilon"), amount(USUAL_DELTA if delta is None else delta, "Delta", zero=True))
    if not _LEAST_EPSILON <= cost.epsilon <= MOST_GAUSSIAN_EPSILON:
        raise InputError(f"Private synthesis takes an epsilon from {_LEAST_EPSILON} to {MOST_GAUSSIAN_EPSILON}.")
    if not 1e-30 <= cost.delta < 1:
        remedy = Remedy("Give one such as {}.", Option("delta", USUAL_DELTA))
        raise InputError("Private synthesis uses Gaussian noise, which needs a delta from 1e-30 to below 1.", remedy)
    return cost


class ListedColumn(Column):
    role: Role = "quasi"


class ColumnsFile(Frozen):
    columns: dict[str, ListedColumn]


def read_columns(given: PathLike | Mapping[str, Mapping[str, Any]]) -> Mapping[str, Column]:
    """The `[columns]` lines of a file, which may be a whole spec, or the same as a mapping."""
    if isinstance(given, Mapping):
        path, lines = Path("columns"), given
    elif isinstance(given, str | Path):
        path = user_path(given)
        lines = (whole := read_toml(path)).get("columns", whole)
    else:
        raise InputError("Give the columns as a file's path, or as a dict with a dict for each column.")
    if not lines:
        raise InputError(f"{path} lists no columns.", "Give each a line under [columns], such as Age = {}.")
    read, faults = validate(ColumnsFile, {"columns": lines})
    return read.columns if read else refuse(path, faults)
