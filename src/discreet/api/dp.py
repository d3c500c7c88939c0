"""`discreet dp`, and the simulation of its noise."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, cast, overload

from discreet.dataset.dataset import Dataset
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.dp.options import TABLE_KEYWORDS, StatisticsOptions, read_tables
from discreet.dp.preview import EPSILONS, StatisticsPreview, preview_statistics
from discreet.dp.result import PrivateStatistics
from discreet.dp.simulate import Simulation, simulate
from discreet.dp.statistics import release_statistics
from discreet.dp.workload import Workload
from discreet.history.single_steps import SingleStep
from discreet.model.arguments import Names
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike
from discreet.register.budget import Quantity
from discreet.register.register import Register
from discreet.spec.statistics import TableRequest
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data


class QueryKeywords(ReadOptions, total=False):
    """What to measure, and how to read the data."""

    person: str | None
    max_rows: int | None
    one_row_per_person: bool
    weight: str | None
    count: bool
    count_people: bool
    sum: Names
    mean: Names
    median: Names
    quantile: Mapping[str, float | Sequence[float]] | None
    histogram: str | None
    proportion: Names
    ratio: Names
    per: float | None
    guess: float | None
    step: float | None
    public_n: int | None
    bounds: Mapping[str, Sequence[float]] | None
    by: Names | Mapping[str, Sequence[Any] | None]
    band: Mapping[str, Sequence[float]] | None
    where: Names
    plan: PathLike | None
    tables: Sequence[TableRequest | Mapping[str, Any]] | None
    values: Mapping[str, Sequence[Any]] | None


class ReleaseKeywords(QueryKeywords, total=False):
    population: str
    budget: Quantity | None
    delta: Quantity | None
    edition: str | None
    delta_budget: Quantity | None
    size: int | None
    accuracy: float | None
    recipient: str
    home: PathLike | None
    output: PathLike | None


@overload
def private_statistics(
    data: Data, *, epsilon: Quantity, preview: Literal[True], **keywords: Unpack[ReleaseKeywords]
) -> StatisticsPreview: ...
@overload
def private_statistics(
    data: Data, *, epsilon: Quantity, preview: Literal[False] = False, **keywords: Unpack[ReleaseKeywords]
) -> PrivateStatistics: ...
def private_statistics(
    data: Data,
    *,
    epsilon: Quantity,
    population: str = "",
    budget: Quantity | None = None,
    delta: Quantity | None = None,
    delta_budget: Quantity | None = None,
    person: str | None = None,
    max_rows: int | None = None,
    one_row_per_person: bool = False,
    weight: str | None = None,
    count: bool = False,
    count_people: bool = False,
    sum: Names = None,
    mean: Names = None,
    median: Names = None,
    quantile: Mapping[str, float | Sequence[float]] | None = None,
    histogram: str | None = None,
    proportion: Names = None,
    ratio: Names = None,
    per: float | None = None,
    guess: float | None = None,
    step: float | None = None,
    public_n: int | None = None,
    bounds: Mapping[str, Sequence[float]] | None = None,
    by: Names | Mapping[str, Sequence[Any] | None] = None,
    band: Mapping[str, Sequence[float]] | None = None,
    where: Names = None,
    plan: PathLike | None = None,
    tables: Sequence[TableRequest | Mapping[str, Any]] | None = None,
    values: Mapping[str, Sequence[Any]] | None = None,
    preview: bool = False,
    size: int | None = None,
    accuracy: float | None = None,
    recipient: str = "",
    edition: str | None = None,
    home: PathLike | None = None,
    output: PathLike | None = None,
    **reading: Unpack[ReadOptions],
) -> PrivateStatistics | StatisticsPreview:
    """Release noisy statistics with 95% intervals, which together cost `epsilon`. Asking again is free.

    The keywords from `count` to `where` describe one table; `tables`, or the file `plan`, describes many.

    Args:
        data: A path, or a pandas, polars, Arrow or Spark table.
        epsilon: What this release costs, over all its figures.
        population: The people whose budget pays, across files, years and recipients.
        budget: The population's total epsilon, set on first use. It is 1 unless given.
        delta: The chance that the promise fails. It is 0, or 1e-7 where groups must be found, unless given.
        delta_budget: The population's total delta, set on first use. It is 1e-5 unless given.
        person: The column that says whose each row is.
        max_rows: The most rows that one person counts for. Unless given, it is found with part of epsilon.
        one_row_per_person: Declares that nobody has two rows, in place of `person`.
        weight: The column that says how many people each row stands for. Its upper bound is its cap.
        count: Count rows.
        count_people: Count people.
        sum: The columns to total.
        mean: The columns to average.
        median: The columns whose median is wanted.
        quantile: For each column, the shares whose quantiles are wanted, such as `{"Age": [0.1, 0.9]}`.
        histogram: Count rows by this column's bands, by ten equal bands of its bounds, or by bands that are found.
        proportion: Conditions, such as `"Claims > 0"`. Each gives the share of rows that meet it.
        ratio: One sum over another, such as `"Claims/Days"`.
        per: Give the ratio for this many units of its denominator, such as 365 days.
        guess: A public guess at the ratio. It only steers the split of the budget.
        step: Find quantiles to the nearest multiple of this.
        public_n: Declares the number of rows public, for the textbook mean.
        bounds: For each column, public `(low, high)`. Those not given are found with part of epsilon.
        by: The columns to group by, or each with its public list of groups.
        band: For each column, the edges of the bands to group by, which are closed on the right.
        where: Conditions that a row must all meet, such as `"Age > 65"`.
        plan: The path of a TOML file of many tables.
        tables: Many tables, each a dict of the keywords from `count` to `where`.
        values: For each column that `tables` group by, its public list of groups.
        preview: Only show the error to expect. The data is not opened, and nothing is spent.
        size: For a preview, about how many rows a table covers.
        accuracy: For a preview, the wanted 95% margin, in the statistic's units.
        recipient: Who the release is for, as the register will show.
        edition: Names this extract, such as its month. Each edition gets noise of its own, and is charged.
        home: The register's folder, where it is not the usual one.
        output: The file to write. Its extension picks the format.
        **reading: How to read a file, as in `read`.
    """
    options = StatisticsOptions(
        declared=read_tables(locals()),
        epsilon=epsilon,
        delta=delta,
        max_rows=max_rows,
        population=population,
        budget=budget,
        delta_budget=delta_budget,
        recipient=recipient,
        edition=edition,
    )
    unit = PrivacyUnit(person, weight=weight, one_row_per_person=one_row_per_person)
    if preview:
        return preview_statistics(unit, options)
    if size or accuracy:
        raise InputError(
            "A size and an accuracy are for a preview, and this would spend budget.",
            Remedy("Give {}, or leave them out.", Option("preview", True)),
        )
    single = SingleStep(Register(home), population, recipient)
    dataset = single.without_erased(_open(data, unit, options, reading))
    result = release_statistics(dataset, options, single.register, output)
    single.enter_figures(dataset, result.output, "differential-privacy")
    return result


def simulate_dp(
    data: Data,
    *,
    epsilon: float | Sequence[float] = EPSILONS,
    delta: float = 0,
    runs: int = 500,
    separately: bool = False,
    seed: int | None = None,
    **keywords: Unpack[QueryKeywords],
) -> Simulation:
    """Measure the error of each statistic at each epsilon, beside that of the lecture's method.

    Nothing is spent. The result holds true figures, so keep it inside the organisation.

    Args:
        data: A path, or a pandas, polars, Arrow or Spark table.
        epsilon: One epsilon, or several to compare.
        delta: As in `private_statistics`.
        runs: How many releases to simulate at each epsilon.
        separately: Give each table the whole of epsilon to itself.
        seed: Makes the simulation repeatable.
        **keywords: What to measure and how to read the data, as in `private_statistics`.
    """
    given: dict[str, Any] = dict(keywords)
    unit = PrivacyUnit(
        given.pop("person", None),
        weight=given.pop("weight", None),
        one_row_per_person=given.pop("one_row_per_person", False),
    )
    options = StatisticsOptions(
        declared=read_tables(given), epsilon=1, delta=delta, max_rows=given.pop("max_rows", None)
    )
    reading = cast(ReadOptions, {key: value for key, value in given.items() if key not in TABLE_KEYWORDS})
    return simulate(_open(data, unit, options, reading), options, epsilon, runs=runs, separately=separately, seed=seed)


def _open(data: Data, unit: PrivacyUnit, options: StatisticsOptions, reading: ReadOptions) -> Dataset:
    """A fault in the request is raised before the data is opened."""
    Workload.of(unit, options)
    return open_dataset(data, unit, reading=reading)
