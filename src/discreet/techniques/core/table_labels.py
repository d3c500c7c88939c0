"""The labels that exact tables may write. `run` and the single step pool the others alike."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from discreet.dataset.dataset import Dataset
from discreet.model.recodings import Bands, Groups
from discreet.tabulation.options import TabulationOptions
from discreet.techniques.core.rare_labels import pooled_labels, with_rare_labels_pooled


class Labelled(NamedTuple):
    dataset: Dataset
    options: TabulationOptions
    pooled: list[str]


def without_rare_labels(dataset: Dataset, asked: TabulationOptions, public: Collection[str] = ()) -> Labelled:
    """Pool each label that few people hold, unless its column is `public` or lists it among its values.

    The labels of bands and groups are the user's, and do not come from the data.
    """
    chains, k, pooled = [each for table in asked.tables for each in asked.hierarchies(table)], asked.rules.k, []
    # The longest first, so that a column is pooled after the one that it subdivides.
    for name in dict.fromkeys(name for chain in sorted(chains, key=len, reverse=True) for name in chain):
        column, within = dataset.columns[name], asked.within.get(name)
        if name in public or isinstance(column.recoding, Bands | Groups):
            continue
        listed_values, above = column.domain.values or (), asked.relabelled.get(within or "", {})
        if column.recoding or above:
            labels = pooled_labels(dataset, name, k, public=listed_values, within=within)
            renamed = {f"(other in {old})": f"(other in {new})" for old, new in above.items()}
            if rare := {label: renamed.get(pool, pool) for label, pool in labels.items() if label != pool}:
                asked = replace(asked, relabelled={**asked.relabelled, name: rare})
        else:
            dataset = with_rare_labels_pooled(dataset, name, k, public=listed_values, within=within)
        pooled += [name] * (name in asked.relabelled or dataset.columns[name] != column)
    return Labelled(dataset, asked, pooled)
