"""What the user asks of a synthesis."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from discreet.model.arguments import whole_number
from discreet.model.conditions import ColumnComparison, Condition, DeclaredRule, parse_tests
from discreet.model.errors import InputError, Option, Remedy, did_you_mean
from discreet.model.files import numbered_copies
from discreet.model.holders import FEWEST_PEOPLE_TO_NAME

Method = Literal["protected", "donor"]

# The donor's 5 is synthpop's. Under 10 people, a span's edge would be the mean of too few values to hide any.
_MIN_LEAF = {"protected": FEWEST_PEOPLE_TO_NAME, "donor": 5}
_LEAST_MIN_LEAF = {"protected": 10, "donor": 1}


@dataclass(frozen=True, kw_only=True)
class SynthesisOptions:
    """`discreet.synthesise` explains each."""

    rows: int | None = None
    seed: int | None = field(default=None, repr=False)
    drop: Sequence[str] = ()
    method: Method = "protected"
    rules: Sequence[str] = ()
    order: Sequence[str] = ()
    predictors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    copies: int = 1
    min_leaf: int | None = None
    output: Path | None = None
    where: Sequence[str] = ()
    fake_identifiers: bool = False
    smoothing: float = 0.0
    """The evidence, in nats, that each split and each effect needs on top of its usual price."""
    refit: Sequence[str] = ()
    """The columns of an earlier fit, when it is repeated on some of its people. They are not screened again."""
    given: Sequence[str] = ()
    """Columns that only predict the others. The model never draws them: it is handed their values."""

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f'There is no method "{self.method}".', "Choose protected or donor.")
        if self.method == "donor" and (self.rules or self.where):
            raise InputError(
                "The donor method copies real values and cannot keep rules or conditions.",
                Remedy("Give {}.", Option("method", "protected")),
            )
        whole_number(self.fewest, "min_leaf", _LEAST_MIN_LEAF[self.method])
        whole_number(self.copies, "copies", 1)
        whole_number(1 if self.rows is None else self.rows, "rows", 1)

    @property
    def fewest(self) -> int:
        """The fewest people behind any leaf, value or category."""
        return _MIN_LEAF[self.method] if self.min_leaf is None else self.min_leaf

    @property
    def outputs(self) -> list[Path]:
        return numbered_copies(self.output, self.copies)

    def read_rules(self, columns: Collection[str]) -> list[DeclaredRule]:
        """Parse the rules, and check that they, the order and the predictors name only these columns."""
        rules = [DeclaredRule.parse(text, columns) for text in self.rules]
        require_columns(self.order, columns, "The order")
        for name, predictors in self.predictors.items():
            require_columns([name, *predictors], columns, "A list of predictors")
        return rules

    def read_where(self, columns: Collection[str]) -> list[Condition | ColumnComparison]:
        return [test for text in self.where for test in parse_tests(text, columns)]

    def allows(self, predictor: str, column: str) -> bool:
        return column not in self.predictors or predictor in self.predictors[column]


def require_columns(names: Sequence[str], columns: Collection[str], where: str) -> None:
    for name in names:
        if name not in columns:
            hint = did_you_mean(name, columns).strip()
            raise InputError(f'{where} names "{name}", which is not among the columns to synthesise.', hint, where=name)
