"""Look for direct identifiers among released columns. One under the wrong role would pass every other check."""

from collections.abc import Sequence

from discreet.dataset.dataset import Dataset
from discreet.model.checks import Check, Claim
from discreet.model.wording import listed
from discreet.tables.identifiers import find_identifiers, sample_to_screen
from discreet.tables.options import shared_columns

SCREENING = "No direct identifier"
_REMEDY = (
    'Give it role = "identifier", or leave it out of this recipient\'s columns. '
    "If many people share each of its values, list it in shared = [...] under [data]."
)
_NAMELESS = Claim(
    "no column looks like a name, an address or a personal number", "a column seems to identify people directly"
)


def screen(dataset: Dataset, unchanged: Sequence[str]) -> list[Check]:
    """Look at the columns that are released as they are, if there are any."""
    if not unchanged:
        return []
    person, shared = dataset.repeated_person, shared_columns(dataset.table.reading, unchanged)
    identifiers = [name for name in dataset.with_role("identifier") if name not in (person, *unchanged)]
    rows = sample_to_screen(dataset.table.select([*filter(None, [person]), *identifiers, *unchanged]), person)
    found = find_identifiers(rows, person=person, shared=shared, declared=identifiers)
    if suspects := [f"{name} ({found[name].reason})" for name in unchanged if name in found]:
        return [
            _NAMELESS.check(
                SCREENING, "fail", f"Released as it is, yet seems to identify: {listed(suspects)}.", _REMEDY
            )
        ]
    declared = f" The spec declares that different people share the values of {listed(shared)}." * bool(shared)
    finding = f"No column that is released as it is looks like an identifier or free text.{declared}"
    return [_NAMELESS.check(SCREENING, "pass", finding)]
