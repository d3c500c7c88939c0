"""Merge neighbouring bands or labels, as an alternative to hiding cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from discreet.dataset.dataset import Dataset
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import ONE_LABEL, SUPPRESSED, Bands
from discreet.tabulation.atoms import TOTAL
from discreet.tabulation.history import TableHistory
from discreet.tabulation.measures import reduce_rows
from discreet.tabulation.options import VALUE, TabulationOptions
from discreet.tabulation.result import ExactTables


def with_merged_bands(dataset: Dataset, options: TabulationOptions, history: TableHistory) -> Dataset:
    """The band with the most unsafe cells joins its worse neighbour, until none has any or two bands are left.

    Bands whose labels have been merged keep their edges, so that those labels stay true.
    """
    for name in (each for each in options.merge_bands if each not in options.relabelled):
        if not isinstance(bands := dataset.columns[name].recoding, Bands):
            remedy = Remedy("Give it some, as with {}.", Option("band", [25, 45, 65], name, "bands"))
            raise InputError(f'"{name}" has no bands to merge.', remedy, where=name)
        while len(bands.edges) > 1 and any(unsafe := _unsafe_cells(dataset, options, history, name, bands)):
            worst = unsafe.index(max(unsafe))
            neighbours = [each for each in (worst - 1, worst + 1) if 0 <= each < len(unsafe)]
            edge = min(worst, max(neighbours, key=unsafe.__getitem__))
            bands = Bands(bands.edges[:edge] + bands.edges[edge + 1 :])
            dataset = dataset.with_recodings({name: bands})
    return dataset


def _unsafe_cells(
    dataset: Dataset, options: TabulationOptions, history: TableHistory, name: str, bands: Bands
) -> list[int]:
    """For each band."""
    reduction, found = reduce_rows(dataset, options, history if history.held else None), Counter[str]()
    for measure in reduction.measures.values():
        for (index, _), cells in measure.places.items():
            for labels in reduction.tables[index].labels():
                if labels.name == name:
                    found.update(labels.filter(measure.problem.unsafe[cells]))
    return [found[label] for label in bands.labels]


def with_merged_labels(
    dataset: Dataset, options: TabulationOptions, result: ExactTables, most_hidden: float
) -> TabulationOptions | None:
    """One step coarser: in one column, each label with over `most_hidden` of its cells hidden joins a neighbour.

    That is the column where this merges most, and a sensitive one only if no other will do. None if none will.
    """
    for limit in (most_hidden, 0):
        merges = {name: new for name in options.by if (new := _joined(name, options.within.get(name), result, limit))}
        if merges:
            name = min(merges, key=lambda each: (dataset.columns[each].is_sensitive, -len(merges[each])))
            new, old = merges[name], options.relabelled.get(name, {})
            labels = new | {label: new.get(merged, merged) for label, merged in old.items()}
            return replace(options, relabelled={**options.relabelled, name: labels})
    return None


def _joined(name: str, within: str | None, result: ExactTables, limit: float) -> dict[str, str]:
    """The labels that merge, each with its new one. They do so only under one label of the column `within`."""
    tables = [each.rows for each in result.tables if {name, within or name} <= set(each.rows.columns)]
    columns = {
        "label": pl.col(name),
        "above": pl.col(within) if within else pl.lit(""),
        "hidden": pl.col(VALUE) == SUPPRESSED,
    }
    cells = pl.concat(each.select(**columns).fill_null(False) for each in tables).filter(pl.col("label") != TOTAL)
    shares, new = cells.group_by("above", "label", maintain_order=True).mean(), dict[str, str]()
    for siblings in shares.partition_by("above"):
        for run in _pairs(siblings["label"].to_list(), (siblings["hidden"] > limit).to_list()):
            new |= dict.fromkeys(run, str(ONE_LABEL.other) if len(run) == len(shares) else " | ".join(run))
    return new


def _pairs(labels: Sequence[str], is_hidden: Sequence[bool]) -> list[list[str]]:
    """Each hidden label with the next. The last has none, and joins those before it."""
    runs, is_waiting = list[list[str]](), False
    for place, (label, hidden) in enumerate(zip(labels, is_hidden, strict=True)):
        if is_waiting or (hidden and 0 < place == len(labels) - 1):
            runs[-1].append(label)
        else:
            runs.append([label])
        is_waiting = hidden and not is_waiting
    return [run for run in runs if len(run) > 1]
