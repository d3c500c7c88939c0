"""Make a table k-anonymous: generalise, suppress, shuffle, and recount."""

from contextlib import suppress
from dataclasses import replace

from discreet.anonymity import generalise
from discreet.anonymity.anonymiser import Anonymiser
from discreet.anonymity.constraints import check_people
from discreet.anonymity.estimate import SAMPLE_ROWS, search_sample
from discreet.anonymity.options import AnonymityOptions
from discreet.anonymity.proxies import ProxyFinder
from discreet.anonymity.relevance import with_minor_keys_ranked
from discreet.anonymity.result import KAnonymity
from discreet.anonymity.sensitive import with_sensitive_settled
from discreet.anonymity.sensitive_cost import sensitive_cost
from discreet.anonymity.tradeoff import information_kept
from discreet.anonymity.view import sensitive_cost_in_words
from discreet.dataset.dataset import Dataset
from discreet.model.errors import InputError
from discreet.model.files import PathLike
from discreet.model.progress import announce
from discreet.model.recodings import Groups
from discreet.model.wording import percent
from discreet.tables.levels import with_counts_labelled
from discreet.tables.sample import fetched, pinned_in_order


def anonymise(dataset: Dataset, options: AnonymityOptions, output: PathLike | None = None) -> KAnonymity:
    """Columns of the dataset that have no part in `options` are not written."""
    declared, limit = as_declared(dataset, options), options.max_suppression
    path = None if output is None else declared.checked(output)

    settled = with_minor_keys_ranked(generalise.without_undoing_keys(declared), options.target)
    settled = with_sensitive_settled(settled, band=options.band_sensitive, withhold=options.withhold_proxies)
    anonymiser = _recoded(settled, options)
    cost = sensitive_cost(anonymiser)
    if cost and (local := _recoded_locally_instead(settled, options, anonymiser)):
        anonymiser, cost = local, replace(cost, is_avoided=True)
    if limit is not None and (share := anonymiser.suppressed_share(anonymiser.grouping)) > limit:
        raise InputError(
            f"k = {options.model.k:,} needs {percent(share)} of the keys' cells suppressed, past the limit of "
            f"{percent(limit)}." + (f" {sensitive_cost_in_words(cost)}" if cost else ""),
            "Generalise further, name fewer keys, or raise the limit.",
        )
    return replace(KAnonymity.of(anonymiser, path, options.target), sensitive_cost=cost)


def _recoded(anonymiser: Anonymiser, options: AnonymityOptions) -> Anonymiser:
    """With the keys' labels chosen, and without the columns that would give them back."""
    before = anonymiser.keys
    if options.recoding == "local":
        anonymiser = generalise.with_local_recoding(anonymiser, insist=options.aim is not None)
        before = {key: how and anonymiser.keys[key] for key, how in before.items()}
        if options.aim is not None:
            anonymiser = generalise.with_blank_keys_given_up(anonymiser, options.aim)
    elif options.search or (options.search is None and not any(before.values())):
        aims = (options.max_suppression, options.aim, generalise.DEFAULT_LIMIT)
        aim = next(each for each in aims if each is not None)
        anonymiser = generalise.with_keys_searched(anonymiser, aim, insist=options.aim is not None)
    anonymiser.finder.refuse_undoing(before, anonymiser.keys)
    announce("Choosing the cells to suppress")
    return generalise.without_proxies(anonymiser, withhold=options.withhold_proxies)


def _recoded_locally_instead(settled: Anonymiser, options: AnonymityOptions, usual: Anonymiser) -> Anonymiser | None:
    """If the choice was left open, and it keeps more with fewer blanks. No label is finer than was declared."""
    if options.recoding or options.search is not None:
        return None
    keys = {key: replace(how, is_floor=True) if isinstance(how, Groups) else how for key, how in settled.keys.items()}
    with suppress(InputError):
        local = _recoded(replace(settled, keys=keys), replace(options, recoding="local"))
        has_fewer_blanks = local.grouping.cells.sum() < usual.grouping.cells.sum()
        if has_fewer_blanks and information_kept(local) > information_kept(usual) and local.columns == usual.columns:
            return local
    return None


def as_declared(dataset: Dataset, options: AnonymityOptions) -> Anonymiser:
    """With the declared generalisation, before the tool chooses anything."""
    announce("Counting classes")
    roles = replace(options.roles.completed(dataset.unit), person=dataset.repeated_person)
    check_people(dataset.people, options.model)
    table = pinned_in_order(fetched(dataset.table, SAMPLE_ROWS))  # a sample would fetch as many
    keys, others = (
        {name: with_counts_labelled(table, name, how) for name, how in dataset.recodings(names).items()}
        for names in (roles.keys, [*roles.sensitive, *roles.keep])
    )
    if coarser := [name for name in (roles.weight, roles.household) if name and others.get(name)]:
        raise InputError(
            f'"{coarser[0]}" is the weight or the household, so it cannot be generalised.', where=coarser[0]
        )
    sample = search_sample(table, roles)
    finder = ProxyFinder(sample, roles, table.row_count)
    return Anonymiser(table, sample, dataset.people, roles, options.model, keys, others, finder, options.seed)
