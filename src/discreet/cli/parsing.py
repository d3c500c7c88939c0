"""Flags become the keywords of the Python functions. A flag not given is left out, so each default stands once."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from discreet.model.conditions import split_list
from discreet.model.errors import InputError, did_you_mean
from discreet.model.files import check_destination
from discreet.model.wording import capitalised


class Parser(argparse.ArgumentParser):
    """The command module's docstring is its help: a description, then `examples:`."""

    def __init__(self, command: str, documentation: str) -> None:
        description, heading, examples = documentation.partition("examples:")
        super().__init__(
            prog=f"discreet {command}",
            description=description,
            epilog=heading + examples,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        self.add_argument("--json", action="store_true", help="print the result as JSON")

    def add_report(self) -> None:
        self.add_argument("--report", type=_report_path, metavar="FILE.html", help="also write a page with charts")

    def add_home(self) -> None:
        self.add_argument("--home", metavar="DIR", help="the register's folder or address, if not the usual one")

    def error(self, message: str) -> NoReturn:
        unknown = message.removeprefix("unrecognized arguments: ")
        flags = re.findall(r"(?<![\w-])--?\w[\w-]*", self.format_help().removesuffix(self.epilog or ""))
        hint = did_you_mean(unknown.partition(" ")[0], flags) if unknown != message else ""
        raise InputError(f"{capitalised(message)}.{hint} See {self.prog} --help.")


def _report_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError("the name must end in .html")
    try:
        return check_destination(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error).rstrip(".")) from error


def names(text: str) -> list[str]:
    """`A,B` or `A,"B, C"` as a list. With `action="extend"` the flag may also be repeated."""
    return split_list(text)


def numbers(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def by_column(parse: Callable[[str], Any], *, bare: bool = False) -> type[argparse.Action]:
    """An action that gathers repeats of `--flag COLUMN=VALUE` into a dict of parsed values.

    A column whose name holds `=` goes in quotes. With `bare`, a column may stand alone, and then has None.
    """

    class Gather(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
            quoted = re.fullmatch(r"""\s*(["'])(.+?)\1\s*(=|$)\s*(.*?)\s*""", values, re.DOTALL)
            column, equals, value = quoted.groups()[1:] if quoted else map(str.strip, values.partition("="))
            gathered = vars(namespace).setdefault(self.dest, {})
            if column in gathered:
                parser.error(f'{option_string} is given twice for "{column}"')
            try:
                if not (equals or bare):
                    raise ValueError
                gathered[column] = parse(value) if equals else None
            except ValueError:
                parser.error(f"argument {option_string}: expected {self.metavar}, not {values}")

    return Gather
