"""How a generator is tested: against a holdout, or for a small table by cross-fitting.

The input alone fixes the folds, the models and the rows that are attacked. A smaller file is the first of those rows,
and a larger one must pass the same tests and then further ones, so no choice of size gets a second chance.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import polars as pl

from discreet.evaluation.cross_fitting import FOLDS
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.result import Evaluation
from discreet.model.arrays import Flags
from discreet.model.progress import announce
from discreet.model.wording import counted
from discreet.spec.policy import Policy
from discreet.synthesis.capacity import affordable_parameters, smoothing_for
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.summary import SynthesisSummary
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Treatment

Made = TypeVar("Made", bound=SynthesisSummary)
Rows = TypeVar("Rows")
Files = dict[str, Mapping[str, str]]
"""Each file's columns, with their types."""

_CROWDED = 0.7
_GROWTH = 4
_LARGEST_STEP = 1_000_000
"""A larger file is attacked at its own size."""
_LARGEST_FOLD = 64
"""In real tables. A fold's draw then shows all but 1/65 of what its model knows."""


def has_holdout(people: int, policy: Policy) -> bool:
    """If not, every person is held out in turn."""
    return policy.holdout * people >= policy.holdout_people


@dataclass(frozen=True, repr=False, kw_only=True)
class Trial(ABC, Generic[Made, Rows]):
    """Sizes count the rows of one table, or the people of linked ones."""

    unit: ClassVar[tuple[str, str]]
    """What a size counts: one, and several."""

    policy: Policy
    seed: int
    is_sample: bool
    people: int
    size: int
    """This and `people` are of what is learnt from."""
    set_aside: int
    width: float
    """The cells of one row, or of the average person."""

    @property
    def affordable(self) -> float:
        """The parameters that its people can stand behind."""
        return affordable_parameters(self.people, self.policy.evaluation)

    @property
    def capped_size(self) -> int:
        """The size, where no one person can add much to it."""
        return self.size

    @property
    def usual_rows(self) -> int:
        """Rounded, or the size of the file would give away the exact size of the table.

        Fewer rows show less of a model, so a small table that is near what its people can afford gets half as many.
        """
        is_crowded = not self.set_aside and sum(self.parameters.values()) > _CROWDED * self.affordable
        return int(float(f"{self.capped_size / (1 + is_crowded):.2g}"))

    @property
    def design(self) -> str:
        if not self.set_aside:
            return f"Nobody is set aside: {FOLDS} more generators are fitted, and each person is held out of one."
        return f"{self.counted(self.set_aside)} are set aside first, and the generator never sees them."

    def counted(self, size: int, kind: str = "") -> str:
        one, several = (f"{kind} {word}".strip() for word in self.unit)
        return counted(size, one, several)

    def sizes(self, rows: int) -> list[int]:
        """The sizes at which to attack. The last is `rows` or more."""
        sizes = [self.usual_rows]
        while sizes[-1] < rows:
            sizes.append(sizes[-1] * _GROWTH if sizes[-1] * _GROWTH <= _LARGEST_STEP else rows)
        return sizes

    def fit(self, drawing: SynthesisOptions) -> Made:
        """The model to release. One that comes out large is fitted again with smoothing, before any attack is run."""
        made = self.synthesise(drawing)
        smoothing = smoothing_for(made.model_size, self.people, self.policy.holdout if self.set_aside else 1)
        return self.synthesise(replace(drawing, smoothing=smoothing)) if smoothing else made

    def test(
        self, made: Made, written: Rows, drawing: SynthesisOptions, asked: EvaluationOptions
    ) -> tuple[Evaluation, int]:
        """The first evaluation that does not pass, or else that of the largest draw, with the size of that draw."""
        again, folds = replace(drawing, rows=None, refit=made.columns, smoothing=made.smoothing), []
        for index, held in enumerate([] if self.set_aside else self._folds()):
            folds.append((held, self.synthesise(replace(again, seed=self.seed + 4 + index), without=held)))
        for size in self.sizes(made.rows):
            announce(f"Testing {self.counted(size, 'synthetic')}")
            times = min(size / self.size, _LARGEST_FOLD)
            drawn = [(held, self._drawn(fold, round(times * int((~held).sum())))) for held, fold in folds]
            evaluation = self._evaluate(made, written if size == made.rows else self._drawn(made, size), drawn, asked)
            if evaluation.verdict != "pass":
                break
        return evaluation, size

    @property
    @abstractmethod
    def parameters(self) -> dict[str, float]:
        """Roughly how many each column will take."""

    @abstractmethod
    def worded(self, size: int) -> str:
        """What the recipient gets."""

    @abstractmethod
    def synthesise(self, options: SynthesisOptions, without: Flags | None = None) -> Made:
        """Learn from the real rows, or from those that a fold does not hold out."""

    @abstractmethod
    def specimen(self, made: Made) -> Mapping[str, pl.Series]:
        """The first rows of each column."""

    @abstractmethod
    def write(self, made: Made, folder: Path, request: Request, test: Callable[[Rows], None]) -> Files:
        """`test` is given the files as they are read back from disk."""

    @abstractmethod
    def complete(self, treatment: Treatment, made: Made) -> Treatment:
        """Add what is particular to one table, or to linked ones, to what any synthetic release says."""

    @abstractmethod
    def _folds(self) -> list[Flags]: ...

    @abstractmethod
    def _drawn(self, made: Made, size: int) -> Rows: ...

    @abstractmethod
    def _evaluate(
        self, made: Made, synthetic: Rows, folds: Sequence[tuple[Flags, Rows]], asked: EvaluationOptions
    ) -> Evaluation: ...
