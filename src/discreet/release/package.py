"""What the recipient gets beside the data: a dictionary and a note. None of it holds a true figure, seed or hash."""

import os
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyrage

from discreet.model.errors import InputError
from discreet.model.files import whole_file, write_text
from discreet.model.wording import printable
from discreet.spec.release import Recipient
from discreet.tables.write import write_table
from discreet.techniques.core.request import Request
from discreet.techniques.core.treatment import Treatment

_SHORTEST_PASSPHRASE = 12
_AGREED_TERMS = (
    "The data is used for the stated purpose alone, and is passed to nobody else.",
    "Nobody tries to identify a person in it, or to learn whether a person is in it.",
    "A loss of the data, or an accidental identification, is reported to the sender at once.",
    "Every copy is deleted by the expiry date, and the deletion is confirmed in writing.",
)
_PUBLIC_TERMS = (
    "Nobody tries to identify a person in the data, or to learn whether a person is in it.",
    "An accidental identification is reported to the publisher at once.",
)


def complete_package(request: Request, treatment: Treatment, folder: Path) -> None:
    """Encrypt the data files in `folder`, if that was asked for, and put the dictionary and the note beside them."""
    if encryption(request.recipient):
        for name in treatment.files:
            _encrypt(folder / name, request.recipient)
    write_table(_dictionary(request, treatment), folder / "dictionary.csv")
    write_text(folder / "README.txt", _note(request, treatment))


def terms(recipient: Recipient, treatment: Treatment) -> tuple[str, ...]:
    return (*(_PUBLIC_TERMS if recipient.relationship == "public" else _AGREED_TERMS), *treatment.terms)


def encryption(recipient: Recipient) -> Literal["public key", "passphrase"] | None:
    """How the data will be encrypted. Raises if the key or the passphrase is not usable."""
    if recipient.encrypt_to:
        _public_key(recipient.encrypt_to)
        return "public key"
    if recipient.passphrase_variable:
        _passphrase(recipient.passphrase_variable)
        return "passphrase"
    return None


def _public_key(text: str) -> Any:
    try:
        return (pyrage.ssh if text.startswith("ssh-") else pyrage.x25519).Recipient.from_str(text)
    except pyrage.RecipientError:
        raise InputError("encrypt_to must be the recipient's public key, which starts with age1 or ssh-.") from None


def _passphrase(variable: str) -> str:
    passphrase = os.environ.get(variable, "")
    if len(passphrase) < _SHORTEST_PASSPHRASE:
        raise InputError(
            "passphrase_variable must name an environment variable "
            f"that holds a passphrase of at least {_SHORTEST_PASSPHRASE} characters."
        )
    return passphrase


def _encrypt(path: Path, recipient: Recipient) -> None:
    sealed = path.with_name(f"{path.name}.age")
    with whole_file(sealed) as draft, path.open("rb") as plain, draft.open("wb") as encrypted:
        if recipient.encrypt_to:
            try:
                pyrage.encrypt_io(plain, encrypted, [_public_key(recipient.encrypt_to)])
            except pyrage.EncryptError:
                raise OSError from None  # which `whole_file` words
        else:
            encrypted.write(pyrage.passphrase.encrypt(plain.read(), _passphrase(recipient.passphrase_variable or "")))
    path.unlink()


def _dictionary(request: Request, treatment: Treatment) -> pl.DataFrame:
    labels = {name: notes.title for name, notes in request.context.dataset.table.notes.items()}
    declared = {name: column.description for name, column in request.context.spec.columns.items() if column.description}
    described = {**labels, **declared, **treatment.explained}
    linked, rows = request.context.dataset.linked, []
    for file, columns in treatment.files.items():
        header = linked.headers.get(Path(file).stem, {}) if linked else {}
        for column, kind in columns.items():
            label = header.get(column, column)
            rows.append((file, column, kind, described.get(label) or None, treatment.used.get(label)))
    schema = dict.fromkeys(["file", "column", "type", "description", "treatment"], pl.String)
    return pl.DataFrame(rows, schema=schema, orient="row")


def _note(request: Request, treatment: Treatment) -> str:
    about = [f"Purpose: {request.recipient.purpose or 'as agreed with the sender'}"]
    if request.recipient.relationship != "public":
        about.append(f"Delete every copy by {request.expires}.")
    if request.context.spec.data.simulated:
        about.append("This was made from simulated data, and describes nobody.")
    files = ["dictionary.csv describes each column."]
    if how := encryption(request.recipient):
        key = "-i YOUR_KEY " * (how == "public key")
        files.append(f"Each .age file is encrypted to a {how}. Open it with: age --decrypt {key}-o FILE FILE.age")
    parts = {
        f"Data for {printable(request.name)}": about,
        "Files": files,
        "Method and limits": treatment.note,
        "Terms": terms(request.recipient, treatment),
    }
    texts = {title: _bulleted(lines) for title, lines in parts.items()}
    if linked := request.context.dataset.linked:
        links = linked.select(treatment.used).links
        texts["Files"] += f"\n- Each table holds the key of the one that it hangs from:\n\n{printable(links.picture())}"
    return "\n".join(f"{title}\n{'=' * len(title)}\n{text}\n" for title, text in texts.items())


def _bulleted(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(printable(line), 100, initial_indent="- ", subsequent_indent="  ") for line in lines)
