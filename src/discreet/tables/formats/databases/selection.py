"""What an address asks for: `?table=NAME`, or `?query=SELECT ...` as its last part."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

import polars as pl

from discreet.model.addresses import Address
from discreet.model.errors import InputError
from discreet.model.files import user_path

BATCH_ROWS = 1 << 16

_NAMES = re.compile(r"(?<=[?&])(table|schema)=([^&]*)&?")


class FetchedRows(NamedTuple):
    columns: list[pl.Series]
    exact_numbers: Sequence[str] = ()
    """The columns of text that hold numbers."""


@dataclass(frozen=True)
class Selection:
    address: Address
    """Of the database alone."""
    query: str
    asked: str
    """The part of the address that names the table or gives the query."""

    @classmethod
    def of(cls, given: str) -> Self:
        place, *query = re.split(r"(?<=[?&])query=", given.strip(), maxsplit=1)
        names = {key: unquote(value) for key, value in _NAMES.findall(place)}
        address = Address.of(_NAMES.sub("", place))
        if bool(names if query else not names.get("table")):
            raise InputError(
                f"{address.shown} must name one table or give one query.", "End it in ?table=NAME or ?query=SELECT ..."
            )
        if query:
            # Typed as it stands, a query has spaces, and may have a % of its own.
            text = query[0] if re.search(r"\s", query[0]) else unquote(query[0].replace("+", " "))
            return cls(address, text.strip().rstrip(";"), f"query={query[0]}")
        parts = [names["schema"], names["table"]] if "schema" in names else names["table"].split(".", 1)
        if "\0" in "".join(parts):
            raise InputError("A table's name cannot hold a null character.")
        asked = "&".join(f"{key}={value}" for key, value in _NAMES.findall(place))
        return cls(address, f"SELECT * FROM {'.'.join(quoted(part) for part in parts if part)}", asked)

    @property
    def file(self) -> Path:
        """After `:///` stands a relative path or, with a fourth slash, an absolute one. So may it with three."""
        relative = unquote(self.address.shown.partition("://")[2])
        for path in (user_path(relative.removeprefix("/")), Path(relative)):
            if path.is_file():
                return path.resolve()
        raise InputError(f"There is no database file {relative.removeprefix('/')}.")

    @property
    def for_a_spec(self) -> str:
        """With no password, and the same from any folder."""
        scheme = self.address.scheme
        place = self.address.shown if scheme == "postgresql" else f"{scheme}:///{quote(self.file.as_posix(), '/: ')}"
        return f"{place}{'&' if '?' in place else '?'}{self.asked}"

    def failure(self, reason: object) -> InputError:
        """A database's message can quote a cell, so callers pass on only those about the query or the connection."""
        said = str(reason).strip().partition("\n")[0].rstrip(".")
        return InputError(f"Cannot read from {self.address.shown}: {said}.", where=self.address.shown)


def quoted(name: str) -> str:
    """As an identifier of standard SQL, which nothing in the name can end."""
    return '"' + name.replace('"', '""') + '"'
