"""`discreet verify`."""

from discreet.model.files import PathLike, user_path
from discreet.model.signatures import read_public_key
from discreet.release.lifecycle.verification import Verification, verify_folder


def verify(folder: PathLike, *, key: PathLike | None = None, home: PathLike | None = None) -> Verification:
    """Check every byte of a release against the register, and say whether it is signed or purged.

    Args:
        folder: One recipient's folder of a run or, with `key`, a package that was sent.
        key: The file of the public SSH key that must have signed it. A package then needs no register.
        home: The register's folder, if it is no longer where the record says.
    """
    public_key = None if key is None else read_public_key(user_path(key))
    return verify_folder(user_path(folder), home, public_key)
