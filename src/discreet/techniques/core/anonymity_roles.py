"""From a recipient's request to the part that each column plays in a k-anonymous file."""

from collections.abc import Collection
from dataclasses import replace

from discreet.anonymity.hierarchies import sensitive_period
from discreet.anonymity.options import ColumnRoles
from discreet.dataset.dataset import Dataset
from discreet.techniques.core.rare_labels import with_rare_text_pooled
from discreet.techniques.core.request import Request


def column_roles(request: Request, exact: Collection[str]) -> ColumnRoles:
    """Every released column is a key, unless it is sensitive or among `exact`, which the recipient cannot know."""
    dataset = request.context.dataset
    lines = {name: request.context.spec.columns[name] for name in request.columns if name in request.attributes}
    weight = dataset.unit.weight
    weight = weight if weight in lines and not dataset.columns[weight].recoding else None
    household = dataset.unit.household if dataset.unit.household in request.columns else None
    free = [name for name in lines if name not in (*exact, weight)]
    main = [name for name in free if name in (*request.with_role("quasi"), *request.known_attributes)]
    minor = [name for name in free if name not in (*main, *request.sensitive)]
    linked = [(line.linked_to, name) for name, line in lines.items() if line.linked_to in (*main, *minor)]
    keys = {*main, *minor, *(name for _, name in linked)}
    sensitive = [name for name in request.sensitive if name not in (*keys, weight)]
    known = {*request.knows, *dataset.with_role("quasi", "other")}.difference(
        request.columns, exact, dataset.with_role("identifier"), dataset.unit.columns, dataset.table.read_errors
    )
    secrets = {name for name, column in dataset.columns.items() if column.is_sensitive}.difference(
        request.columns, known, dataset.unit.columns, dataset.table.read_errors
    )
    return ColumnRoles(
        keys=[*main, *minor],
        minor=minor,
        background=[name for name in dataset.table.columns if name in known and sensitive],
        unreleased=[name for name in dataset.table.columns if name in secrets and (weight or sensitive or exact)],
        keep=[name for name in exact if name in lines and name not in (*keys, *sensitive)],
        sensitive=sensitive,
        linked=linked,
        household_keys=[name for name in free if lines[name].household and household and name in keys],
        microaggregate=[name for name in (*main, *minor, *sensitive) if lines[name].microaggregate],
        weight=weight,
        household=household,
    )


def prepared(dataset: Dataset, roles: ColumnRoles, k: int) -> Dataset:
    """With no rare label or sensitive day beside the keys, and with no weight or household that is not released."""
    for name in roles.sensitive:
        if dataset.table.types[name] in ("date", "datetime") and not dataset.columns[name].recoding:
            dataset = dataset.with_recodings({name: sensitive_period(dataset.table, name)})
    beside_keys = [name for name in (*roles.sensitive, *roles.keep) if name != roles.household]
    dataset = with_rare_text_pooled(dataset, beside_keys, k)
    return replace(dataset, unit=replace(dataset.unit, weight=roles.weight, household=roles.household))
