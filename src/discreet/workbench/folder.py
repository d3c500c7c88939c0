"""The files that the first screen offers: those in the folder where the workbench was started, and no others."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from discreet.model.errors import InputError
from discreet.model.files import whole_file
from discreet.release.record.folder import RECORD
from discreet.spec.editing import RawSpec, value_at
from discreet.spec.faults import Place, read_toml
from discreet.tables.formats import format_of

_DEPTH = 2
_MOST_FOLDERS, _MOST_FILES = 200, 200


class Offer(NamedTuple):
    specs: dict[str, Path]
    data: dict[str, Path]
    """Each by its path within the folder."""


def offer(folder: Path) -> Offer:
    found = Offer({}, {})
    for path in _files(folder):
        kind = found.specs if is_spec(path) else found.data
        with suppress(InputError):
            if len(kind) < _MOST_FILES and ("data" in read_toml(path) if is_spec(path) else format_of(path)):
                kind[path.relative_to(folder).as_posix()] = path
    return found


def is_spec(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def sources(given: RawSpec) -> list[Place]:
    """The places in a spec that each describe one file."""
    if isinstance(tables := given.get("tables"), dict):
        return [("tables", name) for name in tables]
    return [("data",), *[("data", "claims")] * bool(value_at(given, ("data", "claims")))]


def spec_for(folder: Path, files: Sequence[Path]) -> Path:
    """The spec in `folder` that describes just these files; or else a free name for one."""
    for path in sorted(folder.glob("*.toml")):
        with suppress(InputError):
            given = read_toml(path)
            named = (value_at(given, (*place, "path")) for place in sources(given) if place != ("data", "claims"))
            if {(folder / str(each)).resolve() for each in named} == {each.resolve() for each in files}:
                return path
    return next(_free_names(folder / "release.toml"))


def copy_in(folder: Path, name: str, content: IO[bytes]) -> Path:
    """Keep a file that the browser sent, for its owner alone. It replaces none."""
    plain = Path("".join(c if c.isalnum() or c in " .-_" else "_" for c in name.replace("\\", "/").split("/")[-1]))
    wanted = folder / (plain.name.strip(". ")[-100:] or "unnamed")
    format_of(wanted)
    with whole_file(path := next(_free_names(wanted))) as draft, draft.open("wb") as copy:
        copy.writelines(iter(lambda: content.read(2**20), b""))
    return path


def _free_names(path: Path) -> Iterator[Path]:
    stem, dot, ending = path.name.partition(".")
    names = itertools.chain([path], (path.with_name(f"{stem}-{count}{dot}{ending}") for count in itertools.count(2)))
    return (each for each in names if not os.path.lexists(each))


def _files(folder: Path) -> Iterator[Path]:
    """Neither what is hidden, nor links, nor the insides of releases."""
    for parent, folders, names in itertools.islice(os.walk(folder), _MOST_FOLDERS):
        is_last = RECORD in names or len(Path(parent).relative_to(folder).parts) >= _DEPTH
        folders[:] = [] if is_last else sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if RECORD not in names and not name.startswith("."))
        yield from (path for path in paths if path.is_file() and not path.is_symlink())
