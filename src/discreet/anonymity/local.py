"""Local recoding: each group gets the finest labels that it can afford."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from discreet.anonymity.allocation import Allocation, Grouping, GroupingProblem, flows_of, grouping_of
from discreet.anonymity.constraints import ClassConstraints
from discreet.anonymity.greedy_grouping import buckets
from discreet.anonymity.heuristic import good_suppression
from discreet.anonymity.hierarchies import text_prefixes
from discreet.anonymity.microaggregate import PRESENCE
from discreet.anonymity.options import PrivacyModel
from discreet.anonymity.patterns import PatternRules, importance_weights, key_words, keys_of, pattern_of
from discreet.anonymity.scales import RangeScale, Scale, SetScale, TreeScale
from discreet.anonymity.splitting import split_each
from discreet.anonymity.top_down import TREE, Atoms, specialise
from discreet.anonymity.units import Units, sampled_rows
from discreet.dataset.quantiles import quantile_edges
from discreet.model.arrays import Floats, Integers
from discreet.model.holders import count_holders
from discreet.model.kernels import in_threads
from discreet.model.recodings import SUPPRESSED, Bands, Groups, Period, Recoding
from discreet.tables.classes import ranked_labels, renumbered

_MOST_ROUND_EDGES = 200
# Found by trial. benchmarks/local_recoding.py moves each on six tables, and no other setting gains a hundredth on any.
_HIERARCHIES_FIRST, _CLASSES_IN_A_BLOCK, _MOST_TRIES, _JITTER = 1.25, 32, 4, 0.4
_CELLS_TO_RETRY = 1_000_000


def recode_locally(problem: GroupingProblem, model: PrivacyModel, hierarchies: Mapping[str, Groups]) -> Grouping:
    """`hierarchies` is the first level above each raw key that has one. Every stratum must be safe as a whole."""
    rules, constraints, members = problem.rules, problem.constraints(model), None
    if problem.person or rules.shared:
        members, units = problem.members(model, evenly=True)
    else:
        units = sampled_rows(problem.classes, problem.seed)
    keys, values = list(problem.classes.keys)[: len(rules.brings)], problem.codes.T[:, units.source]
    scales = [_scale(problem, index, units, model.people, hierarchies.get(key)) for index, key in enumerate(keys)]

    # Strata, and then the keys that a household must keep or lose as one, make the groups to start from.
    settled, lost = keys_of(rules.fixed | rules.shared), np.zeros(len(units.rows), np.int64)
    codes = problem.codes * np.isin(np.arange(len(keys)), settled)
    if rules.shared:
        lost = good_suppression(codes, units, constraints, rules).patterns & rules.shared
    words = key_words(codes[:, settled])[:, units.source] if settled else np.zeros(0, np.int64)
    start = sum((np.where(lost >> key & 1, key, word) for key, word in zip(settled, words, strict=True)), 0 * lost)
    free = [index for index in range(len(keys)) if index not in settled]
    atoms, offsets = _atoms(
        [scales[index] for index in free], importance_weights(len(keys), model.importance)[free], model
    )
    order = np.argsort(units.person, kind="stable")
    if members is None and not model.guards_values:  # then lend the most usual rows, which widen a pool's labels least
        shares = [scale.share[scale.atom_of[each[order]]] for scale, each in zip(scales, values, strict=True)]
        order = order[np.argsort(-np.log2(shares).sum(axis=0).round(6), kind="stable")]
    held = np.zeros((len(free), len(order)), np.int32)
    for row, index in enumerate(free):
        held[row] = scales[index].atom_of[values[index, order]] + offsets[row]
    groups = _groups(start[order], held, atoms, units.at(order), constraints)[np.argsort(order)]

    labels, coverage = _labels(dict(zip(keys, scales, strict=True)), groups, values, lost, rules)
    if problem.ties:
        # Groups that got the same labels are one class, which may let a value be traced although neither did.
        same, is_blank = labels.select(pl.struct(pl.all()).rank("dense")), (coverage[:, free] == 1).all(axis=1)
        groups = (same.to_series().to_numpy().astype(np.int64) * ~is_blank)[groups]
        pooled = split_each(*buckets(start[order], np.arange(len(order))), groups[order], units.at(order), constraints)
        groups[order[pooled]] = groups.max() + 1 + np.unique(start[order[pooled]], return_inverse=True)[1]
        lost[order[pooled]] |= pattern_of(key for key in free if len(scales[key].labels) > 1)
        labels, coverage = _labels(
            dict(zip(keys, scales, strict=True)), groups := renumbered(groups), values, lost, rules
        )
    flows = flows_of(units, groups)
    allocation = None if members is None else Allocation.of_members(members, units, groups)
    return grouping_of(problem, flows, allocation, flows.pattern, labels, coverage, 0)


def _labels(
    scales: Mapping[str, Scale], groups: Integers, values: NDArray[np.int32], lost: Integers, rules: PatternRules
) -> tuple[pl.DataFrame, Floats]:
    """Each group's labels, and the share of the table that each stands for. `lost` is each unit's pattern."""
    found = (scale.label(groups, each) for scale, each in zip(scales.values(), values, strict=True))
    labels, covers = zip(*found, strict=True)
    blank = np.zeros(len(labels[0]), np.int64)
    blank[groups] = lost
    for brought, label in zip(rules.brings, labels, strict=True):
        blank |= brought * label.eq_missing(SUPPRESSED).to_numpy()
    hidden = (blank[:, None] >> np.arange(len(scales)) & 1).astype(np.bool_)
    shown = {
        key: each.scatter(np.flatnonzero(gone), SUPPRESSED)
        for key, each, gone in zip(scales, labels, hidden.T, strict=True)
    }
    return pl.DataFrame(shown), np.where(hidden, 1, np.column_stack(covers))


def _groups(
    start: Integers, codes: NDArray[np.int32], atoms: Atoms, units: Units, constraints: ClassConstraints
) -> Integers:
    """Split down to small blocks. Greed errs most in the last splits, so each block keeps the best of a few tries."""
    everyone, k, keys = np.arange(len(start)), constraints.k, len(atoms.kind)
    # A range or a set can be cut at any size, but a hierarchy only while its children are large.
    usual = np.where(atoms.kind == TREE, _HIERARCHIES_FIRST, 1.0)
    blocks, _ = specialise(*buckets(start, everyone), codes, atoms, units, constraints, usual, _CLASSES_IN_A_BLOCK * k)
    tries = min(_MOST_TRIES, 1 + _CELLS_TO_RETRY // max(codes.size, 1))
    leanings = [usual, *(usual * np.random.default_rng(0).lognormal(0, _JITTER, (tries - 1, keys)))]
    listed = buckets(blocks, everyone)
    tried = in_threads(lambda each: specialise(*listed, codes, atoms, units, constraints, each, 2 * k), leanings)
    groups, kept = zip(*tried, strict=True)
    best = np.argmax([np.bincount(blocks, each).round(6) for each in kept], axis=0)[blocks]
    return renumbered(np.array(groups)[best, everyone] * tries + best)


def _atoms(scales: list[Scale], weights: Floats, model: PrivacyModel) -> tuple[Atoms, Integers]:
    """The keys' atoms end to end, and where each key's begin."""
    offsets = np.cumsum([0, *(len(scale.share) for scale in scales)])
    depth = max((len(scale.first) for scale in scales), default=1)
    share, (first, last) = np.zeros(offsets[-1]), np.zeros((2, depth, offsets[-1]), np.int64)
    is_shy = np.zeros(offsets[-1], np.bool_)
    for scale, start, end in zip(scales, offsets, offsets[1:], strict=False):
        levels = np.arange(depth).clip(max=len(scale.first) - 1)
        share[start:end], is_shy[start:end] = scale.share, scale.is_shy
        first[:, start:end], last[:, start:end] = scale.first[levels] + start, scale.last[levels] + start
    kinds = np.array([scale.kind for scale in scales], np.int64)
    return Atoms(
        kinds, weights, model.importance == "ordered", share, share.cumsum() - share, is_shy, first, last
    ), offsets


def _scale(problem: GroupingProblem, index: int, units: Units, k: int, hierarchy: Groups | None) -> Scale:
    """A declared recoding is the finest that a key may be."""
    classes, table = problem.classes, problem.table
    (key, declared), labels, codes = list(classes.keys.items())[index], classes.levels[index], classes.codes[:, index]
    rows = np.bincount(codes, classes.rows)
    shares, people = rows / rows.sum(), rows.astype(np.int64)
    if problem.person:
        counted = units.people > 0
        people = count_holders(codes[units.source[counted]], units.person[counted], len(labels))
    values = classes.values[index].alias(key)

    def under(recoding: Recoding) -> list[str | None]:
        ranks, coarser = ranked_labels(table.with_rows(values.to_frame()), key, recoding)
        return [coarser[rank] for rank in ranks]

    if hierarchy or (isinstance(declared, Groups) and declared.parents):
        levels = [list(labels), *([under(hierarchy)] if hierarchy else [])]
        for parent_of in (hierarchy or declared).parents:  # type: ignore[union-attr]
            levels.append([label and parent_of.get(label, label) for label in levels[-1]])
        return TreeScale(levels, shares)
    if isinstance(declared, Bands) and declared is not PRESENCE:
        return RangeScale(labels, shares, values.drop_nulls().cast(pl.Int64).to_numpy(), declared.edges)
    if declared is None and table.is_numeric(key):
        numbers = values.drop_nulls().cast(pl.Float64).to_numpy()
        edges = _edges(numbers, people[: len(numbers)], k)
        return RangeScale(labels, shares, np.searchsorted(edges, numbers), edges.tolist())
    if declared is None and table.types[key] in ("date", "datetime"):
        return TreeScale([labels, under(Period("month")), under(Period("year"))], shares)
    if declared is None and table.types[key] == "text" and (prefixes := text_prefixes(values.drop_nulls())):
        return TreeScale([labels, *map(under, prefixes[::-1])], shares)
    return SetScale(labels, shares, people < k)


def _edges(numbers: Floats, people: Integers, k: int) -> Floats:
    """The values that k people hold, and round numbers between; none is the value of just one person."""
    finite = np.isfinite(numbers)
    numbers, people = numbers[finite], people[finite]
    count = min(_MOST_ROUND_EDGES, int(people.sum()) // k, 2 * int((people < k).sum()))
    rounds = quantile_edges(numbers, people, count) if len(numbers) > 1 else []
    return np.union1d(numbers[people >= k], np.setdiff1d(rounds, numbers[people == 1]))
