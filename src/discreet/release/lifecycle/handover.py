"""An approved package as one file to send."""

import datetime
import zipfile
from pathlib import Path
from typing import IO

from discreet.model.errors import GuaranteeError
from discreet.release.lifecycle.verification import Verification, verify_release
from discreet.release.record.content import Record
from discreet.release.record.folder import load_record, names_beneath, reading


def may_be_sent(record: Record, verification: Verification) -> bool:
    is_approved = verification.intact and verification.status.startswith("approved")
    return is_approved and not verification.purged and record.expires >= datetime.date.today()


def zip_package(folder: Path, target: IO[bytes]) -> None:
    """Write what is in `package/`, and nothing of the record. Raises unless it is approved, intact and unexpired."""
    if not may_be_sent(load_record(folder), verify_release(folder, None, None)):
        raise GuaranteeError("This package may not be sent: it is unapproved, withdrawn, expired or changed.")
    with reading(folder), zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in names_beneath(folder / "package"):
            archive.write(folder / "package" / name, name)
