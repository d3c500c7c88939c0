"""The result of `k_anonymise`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from discreet.anonymity.job import Job
from discreet.anonymity.ladders import ONE_LABEL
from discreet.anonymity.patterns import Importance
from discreet.anonymity.recount import Recount, recount
from discreet.anonymity.tradeoff import CurvePoint, KeyTable, curve_over_k, key_tables
from discreet.model.arguments import as_names
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.recodings import Recoding, as_spec, in_words
from discreet.model.toml import toml_value
from discreet.report.blocks import Page
from discreet.report.result import Result
from discreet.risk.diversity import Diversity
from discreet.risk.figures import Match, RiskFigures
from discreet.risk.household import HouseholdRisk
from discreet.risk.proxies import Proxy
from discreet.tables.write import write_table

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, repr=False)
class KAnonymity(Result):
    """Every figure about the output comes from its recount."""

    k: int
    k_reached: int
    """The fewest people whom a row hides among."""
    k_identical: int
    """The fewest people with identical keys: under `k_reached` only when a blank matches anything."""
    match: Match
    importance: Importance
    rows: int
    people: int
    output: Path | None
    columns: Sequence[str]
    generalisation: Mapping[str, str]
    """In words, for each key, and each other column that was made coarser."""
    spec_lines: Sequence[str]
    """What the tool chose, as lines for `[columns]` in a spec."""
    suppressed: Mapping[str, int]
    """Cells, by key."""
    suppressed_cells: int
    suppressed_share: float
    """Of the keys' cells."""
    search_limit: float | None
    """The share that the search aimed to stay under, if there was one."""
    rows_with_loss: int
    lower_bound: int
    """In cells. Where keys are settled in turn, each one's bound takes the choices before it as given."""
    optimal: bool
    before: RiskFigures
    """After generalisation, and before suppression and microaggregation."""
    after: RiskFigures
    household_before: HouseholdRisk | None
    household_after: HouseholdRisk | None
    household_keys: Sequence[str]
    diversity: Sequence[Diversity]
    unique_on_all_columns: int
    """The people whom the written columns, taken together, single out. The household's number is left aside."""
    proxies: Sequence[Proxy]
    """Keys that give back another key, and so are suppressed whenever it is."""
    withheld: Sequence[Proxy]
    """Kept or sensitive columns that were left out, because they give back a key."""
    weight: str | None
    weight_proxies: Sequence[Proxy]
    unique_with_weight: int | None
    """The people whom the keys and the weight single out."""
    key_tables: Sequence[KeyTable]
    job: Job = field(repr=False)
    curve: Sequence[CurvePoint] | None = None
    """Filled in by `with_curve`."""

    @classmethod
    def of(cls, job: Job, path: Path | None) -> Self:
        roles = job.roles
        recodings = {name: how for name, how in {**job.keys, **job.others}.items() if how or name in job.keys}
        words = {name: "given up whole" if how is ONE_LABEL else in_words(how) for name, how in recodings.items()}

        return cls(
            **_recounted(job, path),
            k=job.goal.k,
            match=job.goal.match,
            importance=job.goal.importance,
            people=job.people,
            columns=job.columns,
            generalisation=words | dict.fromkeys(roles.microaggregate, "replaced by the means of small clusters"),
            spec_lines=[_spec_line(name, recodings[name], job) for name in job.chosen if name in recodings],
            search_limit=job.aim,
            lower_bound=job.suppression.lower_bound,
            before=job.before.risk,
            household_before=job.before.household,
            household_keys=job.household_keys,
            proxies=job.tied,
            withheld=job.withheld,
            weight=roles.weight,
            weight_proxies=job.finder.beside_keys(job.keys, dict.fromkeys(as_names(roles.weight))),
            job=job,
        )

    def write(self, output: PathLike) -> Self:
        """Write the rows, without solving again, and recount the file."""
        return replace(self, **_recounted(self.job, self.job.checked(output)))

    @property
    def recodings(self) -> dict[str, Recoding | None]:
        """For the keys, and the sensitive and kept columns."""
        return {**self.job.keys, **self.job.others}

    @cached_property
    def table(self) -> Any:
        return self.job.published(self.job.suppression).hand_back()

    def with_curve(self) -> Self:
        """The result with the cost of other values of k, each of which is solved anew."""
        return self if self.curve is not None else replace(self, curve=self._curve)

    def page(self) -> Page:
        from discreet.anonymity.view import anonymity_page

        return anonymity_page(self)

    def save_report(self, path: PathLike) -> None:
        Result.save_report(self.with_curve(), path)

    def plot(self, title: str = "") -> "matplotlib.figure.Figure":
        return Result.plot(self.with_curve(), title)

    @cached_property
    def _curve(self) -> list[CurvePoint]:
        return curve_over_k(self.job)


def _recounted(job: Job, path: Path | None) -> dict[str, Any]:
    """The fields that come from the output, which is written now if a file is wanted."""
    counted = _publish(job, path)
    after, cells = counted.census, sum(counted.cells.values())
    return {
        "output": path,
        "rows": after.risk.rows,
        "k_reached": after.risk.smallest_class,
        "k_identical": counted.identical_k,
        "suppressed": counted.cells,
        "suppressed_cells": cells,
        "suppressed_share": cells / (after.risk.rows * len(job.keys)),
        "rows_with_loss": counted.rows_with_loss,
        "optimal": cells <= job.suppression.lower_bound,
        "after": after.risk,
        "household_after": after.household,
        "diversity": counted.diversity,
        "unique_on_all_columns": counted.unique_on_all_columns,
        "unique_with_weight": counted.unique_with_weight,
        "key_tables": key_tables(job, after.classes),
    }


def _publish(job: Job, path: Path | None) -> Recount:
    """With or without a file, the rows are recounted before anyone can have them."""
    done, counts = job.suppression, []
    owned = job.owned(done) if job.roles.person else None
    if path is None:
        return recount(job.unwritten(done), owned, job.promises)
    announce("Writing and recounting")
    rows = job.published(done, for_file=True)
    write_table(rows, path, compact=job.keys, guard=lambda file: counts.append(recount(file, owned, job.promises)))
    return counts[0]


def _spec_line(name: str, recoding: Recoding | None, job: Job) -> str:
    role = "quasi" if name in job.keys else "sensitive"
    return f'{toml_value(name)} = {{ role = "{role}", {as_spec(recoding)} }}'
