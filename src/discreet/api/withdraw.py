"""`discreet withdraw`."""

from discreet.model.errors import InputError, Option, Remedy
from discreet.model.files import PathLike, user_path
from discreet.release.lifecycle.withdrawal import Withdrawal, withdraw_release


def withdraw(
    folder: PathLike, *, name: str, reason: str, yes: bool = False, home: PathLike | None = None
) -> Withdrawal:
    """List a release's files and, with `yes`, delete them, record that, and draft the notice to its recipient.

    The release goes on counting as sent.

    Args:
        folder: One recipient's folder of a run.
        name: Who withdraws it.
        reason: Why. It is kept in the register, and is not in the notice.
        yes: Withdraw it. Otherwise nothing changes.
        home: The register's folder or address, if it is no longer where the record says.
    """
    if not (name.strip() and reason.strip()):
        remedy = Remedy("Give {} and {}.", Option("name"), Option("reason"))
        raise InputError("A withdrawal records who made it, and why.", remedy)
    return withdraw_release(user_path(folder), name.strip(), reason.strip(), home, delete=yes)
