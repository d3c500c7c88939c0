"""`discreet purge`."""

from collections.abc import Sequence

from discreet.model.arguments import Names, as_names
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, user_path
from discreet.register.register import Register
from discreet.release.lifecycle.purging import Purge, purge_expired


def purge(
    *,
    yes: bool = False,
    moved: Sequence[PathLike] = (),
    gone: Names = None,
    name: str = "",
    home: PathLike | None = None,
) -> Purge:
    """List the packages that have expired and, with `yes`, delete them. Records stay.

    Args:
        yes: Delete them, and record that in the register.
        moved: The folders of releases that no longer stand where they were written.
        gone: The IDs of releases whose missing files were deleted by other means.
        name: Who states that.
        home: The register's folder. By default it is `DISCREET_HOME`, or else in your data folder.
    """
    stated = dict.fromkeys(as_names(gone), name.strip())
    if bool(stated) != bool(name.strip()):
        remedy = Remedy("Give both {} and {}, or neither.", Option("gone"), Option("name"))
        raise InputError("That files are gone is recorded on a named person's word.", remedy)
    return purge_expired(Register(home), [user_path(folder) for folder in moved], stated, delete=yes)
