"""What `assess_risk` and `k_anonymise` share: from keywords to a `Dataset` whose columns have their recodings."""

from collections.abc import Iterable, Sequence
from typing import cast

from discreet.dataset.columns import ColumnSpec, Role
from discreet.dataset.dataset import Dataset
from discreet.dataset.generalisation import KeyOptions, settings_by_column
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.tables.options import ReadOptions
from discreet.tables.read import Data


def open_with_keys(
    data: Data,
    unit: PrivacyUnit,
    options: KeyOptions,
    keys: Sequence[str],
    sensitive: Sequence[str] = (),
    others: Sequence[str] = (),
    required: Iterable[str] = (),
    *,
    fetch: bool = False,
) -> Dataset:
    """`options` may generalise the keys, the sensitive columns and `others`. The table must have `required` too."""
    roles: dict[Role, Sequence[str]] = {"quasi": keys, "sensitive": sensitive, "other": others}
    columns: dict[str, ColumnSpec] = {}
    for role, names in roles.items():
        columns |= {name: ColumnSpec(role) for name in names if name not in columns}
    settings = settings_by_column(options, list(columns))
    reading = cast(ReadOptions, {name: value for name, value in options.items() if name in ReadOptions.__annotations__})
    return open_dataset(data, unit, columns, generalisations=settings, required=required, reading=reading, fetch=fetch)
