"""Read a TOML file into a model, and report all of its faults at once, each with its place."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from discreet.model.errors import InputError, did_you_mean
from discreet.model.toml import toml_key
from discreet.model.wording import counted

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]


class Fault(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        steps = (f"[{step + 1}]" if isinstance(step, int) else f".{toml_key(step)}" for step in self.place)
        return f"{''.join(steps).removeprefix('.') or 'the file'}: {self.message}"


class SpecError(InputError):
    """All the faults of one file. A page shows each beside its field."""

    faults: Sequence[Fault] = ()


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(toml_text(path), path)


def toml_text(path: Path) -> str:
    """With its own line ends and byte order mark, so that a copy has the same bytes."""
    try:
        return path.read_bytes().decode()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again with that encoding.") from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    except tomllib.TOMLDecodeError as error:
        backslash = "\\" in str(error) or "hex" in str(error)
        hint = " Put a Windows path in single quotes, as in 'C:\\data\\policies.csv'." if backslash else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def validate(model: type[Model], given: Any) -> tuple[Model | None, list[Fault]]:
    try:
        return model.model_validate(given), []
    except ValidationError as error:
        return None, [fault for detail in error.errors() for fault in _explain(model, detail)]


def refuse(path: Path, faults: Sequence[Fault]) -> NoReturn:
    lines = list(dict.fromkeys(map(str, faults)))
    error = SpecError("\n  ".join([f"{path} has {counted(len(lines), 'fault')}:", *lines]))
    error.faults = list(dict.fromkeys(faults))
    raise error


def _explain(model: type[BaseModel], detail: Mapping[str, Any]) -> Iterator[Fault]:
    place, kind = detail["loc"], detail["type"]
    if kind == "missing":
        yield Fault(place, "this is required.")
    elif kind == "extra_forbidden":
        yield Fault(place, f"there is no such key.{did_you_mean(place[-1], _keys_at(model, place[:-1]))}")
    elif kind == "literal_error":
        expected = detail["ctx"]["expected"].replace("'", '"')
        hint = did_you_mean(str(detail["input"]), re.findall(r'"(.*?)"', expected))
        yield Fault(place, f"must be {expected}.{hint}")
    elif kind == "value_error":
        yield from (Fault(place, f"{line.rstrip('.')}.") for line in str(detail["ctx"]["error"]).splitlines())
    else:
        yield Fault(place, _IN_TOML_WORDS.get(kind) or f"{detail['msg'].replace('Input should', 'must')}.")


_IN_TOML_WORDS = {
    "tuple_type": "must be a list in square brackets.",
    "dict_type": "must be a table, such as { name = ... }.",
    "model_type": "must be a table, such as { name = ... }.",
    "string_type": "must be text in quotes.",
    "string_too_short": "cannot be empty.",
}


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    """The keys of the model that stands at a place. Steps through a dict or a list stay on the same model."""
    entering = False
    for step in place:
        if entering or step not in model.model_fields:
            entering = False
            continue
        annotation = model.model_fields[str(step)].annotation
        entering = getattr(annotation, "__origin__", None) is dict
        model = next(_models_in(annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from _models_in(inner)
