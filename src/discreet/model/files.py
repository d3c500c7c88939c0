"""Files are written whole or not at all."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from discreet.model.access import set_access
from discreet.model.drafts import draft_folder
from discreet.model.errors import InputError

PathLike = str | os.PathLike[str]

# Finder's, Explorer's and Dolphin's notes, macOS's attributes on a share, and Excel's and LibreOffice's locks.
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|desktop\.ini|\.directory|\._.+|~\$.+|\.~lock\..+#", re.IGNORECASE)


def user_path(given: PathLike) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on `~draft.csv`, for want of such a user."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def check_destination(path: PathLike, inputs: Iterable[Path | None] = ()) -> Path:
    """Refuse, before any work is done, a path that cannot be written or that would replace an input."""
    path = user_path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Name a file to write.", where=str(path))
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.", where=str(path))
    for source in filter(None, inputs):
        if (path.exists() and path.samefile(source)) or source.resolve() in path.resolve().parents:
            raise InputError(f"Writing {path} would change the input.", "Choose another name.", where=str(path))
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe.", "Name a file to write.", where=str(path))
    with writing(path), draft_folder(path.parent):
        if path.exists():
            # Opening changes nothing, but fails as the write would where Excel holds the file.
            path.open("r+b").close()
    return path


@contextmanager
def whole_file(path: Path, group: int | None = None) -> Iterator[Path]:
    """Yield a draft of the same name, in a private folder; it replaces `path` only if the block ends well.

    Only its owner can read the file, and `group` if that is given.
    """
    with writing(path), draft_folder(path.parent) as folder:
        draft = folder / path.name
        yield draft
        # Otherwise a power cut could leave the new name on an empty file.
        with draft.open("r+b") as file:
            os.fsync(file)
        set_access(draft, group)
        draft.replace(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the operating system's errors in the block into one that names `path`."""
    try:
        yield
    except PermissionError:
        raise InputError(
            f"Cannot write {path}: it is open in a program such as Excel, or it or its folder is read-only.",
            "Close it, or choose another name.",
            where=str(path),
        ) from None
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "the disk may be full"
        raise InputError(f"Cannot write {path}: {reason}.", where=str(path)) from None


def write_text(path: Path, text: str, group: int | None = None) -> None:
    with whole_file(path, group) as draft:
        draft.write_bytes(text.encode())


def is_desktop_litter(name: str) -> bool:
    """Whether a file of this name is one that a desktop leaves in the folders that it shows."""
    return bool(_LITTER.fullmatch(name))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def numbered_copies(path: Path | None, copies: int) -> list[Path]:
    """OUT-1, OUT-2 and so on, where there are several."""
    if path is None or copies == 1:
        return [path] if path else []
    return [path.with_stem(f"{path.stem}-{number + 1}") for number in range(copies)]
