"""`discreet kanon`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from discreet.anonymity.anonymise import anonymise
from discreet.anonymity.generalise import DEFAULT_LIMIT
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel, RecodingKind
from discreet.anonymity.patterns import Importance
from discreet.anonymity.result import KAnonymity
from discreet.api.keys import open_with_keys
from discreet.dataset.dataset import Dataset
from discreet.dataset.generalisation import KeyOptions
from discreet.dataset.unit import PrivacyUnit
from discreet.history.earlier import Entered
from discreet.history.footprint import Footprint, keep_contents
from discreet.history.holding_back import HeldBack, Protection
from discreet.history.people import MOST_PEOPLE, PERSON, InputHistory
from discreet.history.single_steps import SingleStep
from discreet.model.arguments import Names, as_names
from discreet.model.files import PathLike
from discreet.model.progress import notify
from discreet.model.seeds import choose_seed
from discreet.register.register import Register
from discreet.risk.options import Match
from discreet.tables.read import Data
from discreet.techniques.core.rare_labels import with_rare_text_pooled


def k_anonymise(
    data: Data,
    keys: str | Iterable[str],
    *,
    k: int,
    keep: Names = None,
    importance: Importance = "ordered",
    person: str | None = None,
    one_row_per_person: bool = False,
    weight: str | None = None,
    household: str | None = None,
    household_keys: Names = None,
    sensitive: Names = None,
    band_sensitive: bool = False,
    match: Match = "exact",
    diversity: int | None = None,
    closeness: float | None = None,
    max_certainty: float | None = None,
    strata: Names = None,
    linked: Iterable[str] | Iterable[Iterable[str]] | None = None,
    microaggregate: Names = None,
    withhold_proxies: bool = False,
    recoding: RecodingKind | None = None,
    target: str | None = None,
    search: bool | None = None,
    max_suppression: float | None = None,
    seed: int | None = None,
    output: PathLike | None = None,
    population: str = "",
    recipient: str = "",
    home: PathLike | None = None,
    **options: Unpack[KeyOptions],
) -> KAnonymity:
    """Make each row's `keys` identical to those of at least k - 1 other people, and recount the result.

    Args:
        data: A path, or a polars, pandas, Arrow or Spark table.
        keys: The columns that a recipient could know, from the most protected to the most disposable.
        k: The fewest people in a class.
        keep: Columns that the recipient cannot know, to write as they are. k does not cover them.
        importance: "ordered" never spends an earlier key to save a later one. "equal" loses the fewest cells.
        person: The column that says whose row it is. Class sizes then count people.
        one_row_per_person: Declare that nobody has two rows.
        weight: The column of sampling weights. Unless it is kept, each class gets its mean.
        household: The column that says which household a row is in. It is written, renumbered, only if it is kept.
        household_keys: Keys to suppress for whole households, beside those that members share.
        sensitive: Columns that a recipient should not learn. They are written.
        band_sensitive: Band the sensitive numbers that have no bands.
        match: "wildcard" lets a missing or suppressed cell match anything, as sdcMicro does.
        diversity: The fewest different values of each sensitive column in a class.
        closeness: How far a class's sensitive values may be from the whole table's, from 0 to 1.
        max_certainty: The largest share of a class that may hold a minority value of a sensitive column: 0.7 unless
            given. 1 asks nothing.
        strata: Keys that are never suppressed.
        linked: Columns to suppress together, or several lists of them.
        microaggregate: Keys or sensitive numbers to replace by the means of clusters of k people.
        withhold_proxies: Leave out a kept or sensitive column that gives back a key, instead of refusing.
        recoding: "global" generalises each key in one way for all rows. "local" gives each class the finest labels that
            it can afford, from all the levels of any hierarchy. By default global, unless a sensitive column would then
            blank over a quarter of a key, and local does better.
        target: A column to model from the keys, before and after, to show what a model loses.
        search: Choose a generalisation for the keys that have none. By default, only if no key has one.
        max_suppression: Refuse to suppress more than this share of the keys' cells.
        seed: Repeats a run. Keep it secret: it tells where each row came from.
        output: The file to write. Without it, the rows are in the result's `table`.
        population: The register's name for these people, under which each written file is entered. With it,
            `recipient` or `sensitive`, people are held back against the earlier files of the same people.
        recipient: Who the file is for. Without it, later releases take it that any outsider may hold the file.
        home: The register's folder, where it is not the usual one.
        **options: How to make columns coarser (`band`, `quantiles`, `top`, `bottom`, `group`, `hierarchy`, `other`,
            `prefix`, `date`), each as `{column: setting}`; and how to read the file, as for `read`.
    """
    guarded = as_names(sensitive)
    model = PrivacyModel(k, diversity, closeness, importance, match, 1 if max_certainty is None else max_certainty)
    if guarded and max_certainty is None:
        model = model.guarding()
    unit = PrivacyUnit(person, household, weight, one_row_per_person)
    roles = ColumnRoles(
        keys=as_names(keys),
        keep=as_names(keep),
        sensitive=guarded,
        strata=as_names(strata),
        linked=_links(linked),
        household_keys=as_names(household_keys),
        microaggregate=as_names(microaggregate),
    ).completed(unit)
    asked = AnonymityOptions(
        model,
        roles,
        choose_seed(seed),
        search,
        max_suppression,
        band_sensitive,
        withhold_proxies,
        recoding=recoding,
        target=target,
    )
    dataset = open_with_keys(data, unit, options, roles.keys, roles.sensitive, roles.keep, as_names(target), fetch=True)
    step = SingleStep(Register(home), population, recipient)
    step.check(output)
    left, columns = step.without_erased(dataset), [*dataset.columns, *as_names(target)]
    written = [name.casefold() for name in (*roles.keys, *roles.sensitive, *roles.keep)]
    secret = [name.casefold() for name in roles.sensitive]
    with step.register.read_only():
        is_weighed = guarded or population or recipient or left is not dataset
        earlier = step.files_within_reach(left, written, secret, output) if is_weighed else []
        # A first file has nothing to be compared with, but the next can follow its people only if they are stored.
        is_at_hand = left.table.engine.ordered and left.table.row_count <= MOST_PEOPLE
        is_followed = population or recipient or (person and is_at_hand)
        is_compared = earlier or (guarded and (is_followed or left.sampling_unit))
        held = _protected(step, left, columns, asked, earlier) if is_compared else None

    def enter(path: Path) -> None:
        footprint = Footprint(kind="true records", k=k, columns=written, sensitive=secret)
        if held and step.register.secrets.store():
            footprint = replace(footprint, contents=keep_contents(step.register, held.contents))
        step.enter(left, [path], "k-anonymity", footprint)

    if held:
        result = held.result if output is None else held.result.write(output)
    else:
        result = anonymise(_pooled(left.select(columns), asked), asked, output)
    if result.output:
        enter(result.output)
    return replace(result, on_written=enter)


def _pooled(dataset: Dataset, asked: AnonymityOptions) -> Dataset:
    """With no sensitive label that fewer than k people hold, such as a note with a name in it."""
    guarded = asked.roles.sensitive if asked.model.max_certainty < 1 else ()
    return with_rare_text_pooled(dataset, guarded, asked.model.k)


def _protected(
    step: SingleStep, dataset: Dataset, columns: list[str], asked: AnonymityOptions, earlier: list[Entered]
) -> HeldBack:
    """Less the people whom a comparison of its periods, or with the `earlier` files, would expose."""

    def solve(people: Dataset, k: int) -> KAnonymity:
        pooled = _pooled(people.select([*columns, PERSON]), asked)
        return anonymise(pooled, replace(asked, model=replace(asked.model, k=k)))

    history = InputHistory(step.register, dataset, step.population)
    whole = solve(hashed := history.with_hashes(), asked.model.k)
    most_blanks = DEFAULT_LIMIT if asked.max_suppression is None else asked.max_suppression
    held = Protection(hashed, solve, history, earlier, most_blanks).cheapest(whole)
    if held.cost:
        notify(held.explanation)
    return held


def _links(linked: Iterable[str] | Iterable[Iterable[str]] | None) -> list[list[str]]:
    """One set of columns, or several."""
    items = [linked] if isinstance(linked, str) else list(linked or ())
    names = [item for item in items if isinstance(item, str)]
    return [*([names] if names else []), *(list(item) for item in items if not isinstance(item, str))]
