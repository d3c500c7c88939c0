"""What the register keeps of a release, beyond its entry, so that later ones can be weighed against it."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from discreet.history.contents import Contents, Cover
from discreet.history.rosters import keep_roster, kept_roster
from discreet.register.register import Register

Kind = Literal["true records", "synthetic records", "no records"]


@dataclass(frozen=True)
class StoredContents:
    people: str
    """The roster of those who have a row."""
    arrays: str
    columns: Sequence[str]
    keys: Sequence[str]
    sensitive: Sequence[str]
    basis: str | None
    source: str = ""
    tied: Sequence[str] = ()
    """The columns that have a `Cover` among the arrays."""
    banded: Sequence[str] = ()
    """The keys that have the ends of their bands there."""
    edges: Mapping[str, Sequence[float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Footprint:
    """This is a stored format. `roster`, `sketch` and `arrays` name arrays in the register, and hold no value."""

    kind: Kind
    request: str = ""
    """The identity of the request that it answered."""
    rows: str = ""
    """Equal for the same rows, in whatever order and format they were written."""
    k: int = 0
    """How many people each difference from an earlier file had to cover."""
    same_input: Sequence[str] = ()
    same_people: Sequence[str] = ()
    """Both list earlier releases, found by their rows and whatever their population was called."""
    roster: str | None = None
    """The keyed hash of each person in the input."""
    person: str | None = None
    """The column that those are hashes of."""
    sketch: str | None = None
    contents: StoredContents | None = None
    columns: Sequence[str] = ()
    """In lower case: those of a file from `kanon`, or those whose values exact tables count."""
    sensitive: Sequence[str] = ()
    """In lower case, those of a file of true records."""
    membership: Mapping[str, float] = field(default_factory=dict)
    """Of synthetic records: each membership attack's AUC, less 0.5."""
    tables: Sequence[str] = ()
    """Of exact tables: arrays for each thing added up. These do hold each row's amount, under its person's hash."""
    earlier_tables: Sequence[str] = ()
    """The requests of the tables that those were protected against."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        facts = json.loads(text)
        return cls(**facts | {"contents": facts["contents"] and StoredContents(**facts["contents"])})


def keep_arrays(register: Register, arrays: Mapping[str, NDArray[Any]]) -> str:
    return register.footprints.keep(array_bytes(arrays))


def array_bytes(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """In NumPy's own format, which has no timestamp, so that equal arrays are stored once."""
    buffer = io.BytesIO()
    np.save(buffer, np.array(list(arrays), np.str_))
    for array in arrays.values():
        np.save(buffer, array)
    return buffer.getvalue()


def kept_arrays(register: Register, digest: str) -> dict[str, NDArray[Any]]:
    buffer = io.BytesIO(register.footprints.kept(digest))
    return {str(name): np.load(buffer) for name in np.load(buffer)}


def keep_contents(register: Register, contents: Contents) -> StoredContents:
    people, rows = np.unique(contents.person, return_counts=True)
    cell = contents.cell[order := np.argsort(contents.person, kind="stable")]
    arrays = {
        "rows": (rows if rows.max() > 1 else rows[:1]).astype(np.min_scalar_type(rows.max())),
        "cell": cell.astype(np.min_scalar_type(cell.max())),
        "labels": np.stack(list(contents.labels.values())),
    }
    for place, cover in enumerate(contents.covers.values()):
        arrays |= {f"{part} {place}": array for part, array in cover._asdict().items()}
    arrays |= {f"ends {place}": ends for place, ends in enumerate(contents.band_ends.values())}
    arrays |= {} if contents.household is None else {"household": contents.household[order]}
    arrays |= {"local": np.ones(1, np.bool_)} if contents.is_local else {}
    return StoredContents(
        people=keep_roster(register, people),
        arrays=keep_arrays(register, arrays),
        columns=tuple(contents.labels),
        keys=tuple(contents.keys),
        sensitive=tuple(contents.sensitive),
        basis=contents.basis,
        source=contents.source,
        tied=tuple(contents.covers),
        banded=tuple(contents.band_ends),
        edges=contents.edges,
    )


def kept_contents(register: Register, stored: StoredContents) -> Contents:
    arrays = kept_arrays(register, stored.arrays)
    labels = dict(zip(stored.columns, arrays["labels"], strict=True))
    person = np.repeat(kept_roster(register, stored.people), arrays["rows"].astype(np.int64))
    covers = {
        name: Cover(*(arrays[f"{part} {place}"] for part in Cover._fields)) for place, name in enumerate(stored.tied)
    }
    cell, ends = arrays["cell"].astype(np.int64), {name: arrays[f"ends {at}"] for at, name in enumerate(stored.banded)}
    roles = stored.keys, stored.sensitive, stored.basis, stored.source
    home, is_local = arrays.get("household"), "local" in arrays
    return Contents(person, cell, labels, *roles, covers, ends, household=home, edges=stored.edges, is_local=is_local)
