"""Errors that users see: what is wrong, where, and what to do. None quotes a cell."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from discreet.model.toml import toml_key, toml_value

Interface = Literal["python", "command", "spec", "page"]


@dataclass(frozen=True)
class Option:
    """A setting that a remedy names, with an example of its value. `column` is for one that each column has."""

    keyword: str
    value: object = None
    column: str | None = None
    in_spec: str | None = None
    """Its key in a spec, where that is not the keyword."""

    def worded(self, interface: Interface) -> str:
        if interface == "command":
            flag = {"output": "-o", "k": "-k"}.get(self.keyword) or f"--{self.keyword.replace('_', '-')}"
            return flag if self.value is None or self.value is True else f"{flag} {self._argument()}"
        if interface == "spec":
            line = (self.in_spec or self.keyword) + ("" if self.value is None else f" = {toml_value(self.value)}")
            return line if self.column is None else f"{line} under [columns.{toml_key(self.column)}]"
        if interface == "page":
            field = f"“{self.keyword.replace('_', ' ')}”"
            return field if self.value is None or self.value is True else f"{toml_value(self.value)} as {field}"
        if self.value is None:
            return f"{self.keyword}="
        return f"{self.keyword}={self.value if self.column is None else {self.column: self.value}!r}"

    def _argument(self) -> str:
        items = self.value if isinstance(self.value, list | tuple) else [self.value]
        if isinstance(self.value, Mapping):
            items = [f"{name}={item}" for name, item in self.value.items()]
        text = ("" if self.column is None else f"{self.column}=") + ",".join(map(str, items))
        return text if all(each.isalnum() or each in "-_=,/" for each in text) else f'"{text}"'


class Remedy:
    """Advice in which each `{}` stands for one of `parts`. Users' text goes in the parts, never in the template."""

    def __init__(self, template: str, *parts: "Option | Remedy | str") -> None:
        self.template, self.parts = template, parts

    @property
    def options(self) -> list[Option]:
        inner = (
            [each] if isinstance(each, Option) else each.options for each in self.parts if not isinstance(each, str)
        )
        return [option for options in inner for option in options]

    def worded(self, interface: Interface) -> str:
        return self.template.format(*(each if isinstance(each, str) else each.worded(interface) for each in self.parts))


class DiscreetError(Exception):
    """Base of every expected failure. `exit_status` is what the command returns for it.

    `what` is wrong, in a sentence. `where` is the file, column or line of a spec, for a program or a page to point at.
    `remedy` is what to do, and each interface words it in its own terms: a keyword, a flag or a line of the spec.
    """

    exit_status = 2

    def __init__(self, what: str, remedy: Remedy | str = "", *, where: str = "") -> None:
        super().__init__(what)
        self.what, self.remedy, self.where = what, remedy, where

    def worded(self, interface: Interface) -> str:
        remedy = self.remedy if isinstance(self.remedy, str) else self.remedy.worded(interface)
        return f"{self.what} {remedy}".rstrip()

    def __str__(self) -> str:
        return self.worded("python")


class InputError(DiscreetError, ValueError):
    """The data, the spec or an option cannot be used as given."""


class GuaranteeError(DiscreetError):
    """The output would not keep its promise, so nothing was released."""

    exit_status = 1


class BudgetError(DiscreetError):
    """The population's privacy budget cannot pay for the request."""

    exit_status = 3


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the closest choice; empty if none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""
