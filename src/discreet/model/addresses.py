"""Addresses of databases, such as `postgresql://host/name`. A password in one is never shown or stored."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeGuard
from urllib.parse import quote, unquote

from discreet.model.files import user_path

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+]+)://", re.IGNORECASE)
# Up to the last @, since people forget to escape a password. `host:5432/name?user=a@b` has none.
_BEFORE_HOST = re.compile(r"([^:]+://[^:/?]*):(?!\d+/[^@]*\?)(.*)(@[^@]*)", re.DOTALL)
_PARAMETER = re.compile(r"(?<=[?&])((?:ssl)?password)=([^&]*)&?")


def is_address(given: object) -> TypeGuard[str]:
    return isinstance(given, str) and bool(_SCHEME.match(given))


def beside(folder: Path, given: str) -> Path | str:
    """A path that a file in `folder` gives, or the address that it gives in place of one."""
    if relative := re.fullmatch(r"((?:sqlite|duckdb):///)([^/?][^?]*)(.*)", given, re.DOTALL):
        file = folder.absolute() / unquote(relative[2])
        return relative[1] + quote(file.as_posix(), "/: ") + relative[3] if file.is_file() else given
    return given if _SCHEME.match(given) else folder / user_path(given)


@dataclass(frozen=True)
class Address:
    shown: str
    """All of it but its passwords."""
    passwords: dict[str, str] = field(repr=False)
    """By PostgreSQL's names for them."""

    @classmethod
    def of(cls, text: str) -> Self:
        text, passwords = text.strip(), {}
        if found := _BEFORE_HOST.fullmatch(text):
            text, passwords["password"] = found[1] + found[3], unquote(found[2])
        passwords |= {name: unquote(value) for name, value in _PARAMETER.findall(text)}
        return cls(_PARAMETER.sub("", text).rstrip("?&"), passwords)

    @property
    def scheme(self) -> str:
        given = self.shown.partition(":")[0].lower()
        return "postgresql" if given == "postgres" else given

    @property
    def database(self) -> str:
        """Its host, port and name, which are the same for every user."""
        return self.shown.partition("://")[2].partition("?")[0].rpartition("@")[2]
