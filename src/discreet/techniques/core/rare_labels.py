"""Labels that fewer than k people hold. One may be a name, or show who is in the table, so none is written."""

from collections.abc import Iterable

from discreet.dataset.dataset import Dataset
from discreet.model.recodings import POOLED, Bands, Groups, Period, Prefix, Recoding
from discreet.tables.classes import count_classes
from discreet.tables.recode import as_text, recode


def with_rare_text_pooled(dataset: Dataset, names: Iterable[str], k: int) -> Dataset:
    """Pool the rare labels of those of the columns that are written as text, prefixes or periods."""
    for name in names:
        if dataset.table.types[name] == "text" or isinstance(dataset.columns[name].recoding, Prefix | Period):
            dataset = with_rare_labels_pooled(dataset, name, k)
    return dataset


def with_rare_labels_pooled(
    dataset: Dataset, name: str, k: int, *, public: Iterable[object] = (), within: str | None = None
) -> Dataset:
    """Pool the rare labels of a column, unless they are `public`, or are the user's own bands or groups.

    A rare number joins its neighbour. A column that subdivides `within` gets a pool under each label of that.
    """
    declared = dataset.columns[name].recoding
    if declared and not isinstance(declared, Prefix | Period):
        return dataset
    label_of = pooled_labels(dataset, name, k, public=public, within=within)
    common = {label: label for label, pool in label_of.items() if label == pool}
    if len(common) == len(label_of):
        return dataset
    if declared:
        dataset = dataset.with_table(recode(dataset.table, {name: declared}))
    recoding: Recoding = Groups(label_of) if within else Groups.pooling_the_rest(common)
    if dataset.table.is_numeric(name) and len(common) > 1 and not within:
        recoding = Bands(tuple(map(float, common))[:-1])
    return dataset.with_recodings({name: recoding})


def pooled_labels(
    dataset: Dataset, name: str, k: int, *, public: Iterable[object], within: str | None
) -> dict[str, str]:
    """Each label of a column, with its pool if it is rare and with itself if not."""
    keys = dataset.recodings([name, *filter(None, [within])])
    classes = count_classes(dataset.table, keys, person=dataset.repeated_person)
    spared, label_of = set(map(as_text, public)), {}
    for codes, people in zip(classes.codes.tolist(), classes.people.tolist(), strict=True):
        label, *above = (levels[code] for levels, code in zip(classes.levels, codes, strict=True))
        if label:
            pool = f"(other in {above[0]})" if any(above) else POOLED
            label_of[label] = label if people >= k or label in spared else pool
    return label_of
