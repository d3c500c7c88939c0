"""Merge neighbouring bands, as an alternative to hiding cells."""

from collections import Counter
from dataclasses import replace

from discreet.dataset.dataset import Dataset
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.recodings import Bands
from discreet.tabulation.history import TableHistory
from discreet.tabulation.measures import reduce_rows
from discreet.tabulation.options import TabulationOptions


def with_merged_bands(dataset: Dataset, options: TabulationOptions, history: TableHistory) -> Dataset:
    """The band with the most unsafe cells joins its worse neighbour, until none has any or two bands are left."""
    for name in options.merge_bands:
        if not isinstance(bands := dataset.columns[name].recoding, Bands):
            remedy = Remedy("Give it some, as with {}.", Option("band", [25, 45, 65], name, "bands"))
            raise InputError(f'"{name}" has no bands to merge.', remedy, where=name)
        while len(bands.edges) > 1 and any(unsafe := _unsafe_cells(dataset, options, history, name, bands)):
            worst = unsafe.index(max(unsafe))
            neighbours = [each for each in (worst - 1, worst + 1) if 0 <= each < len(unsafe)]
            edge = min(worst, max(neighbours, key=unsafe.__getitem__))
            bands = Bands(bands.edges[:edge] + bands.edges[edge + 1 :])
            columns = {**dataset.columns, name: replace(dataset.columns[name], recoding=bands)}
            dataset = replace(dataset, columns=columns)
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
