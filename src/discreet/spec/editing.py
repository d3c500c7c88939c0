"""Change a spec on disk, and keep its comments and its layout."""

import copy
import hashlib
import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, InlineTable, Table

from discreet.model.access import group_of
from discreet.model.errors import InputError
from discreet.model.files import write_text, writing
from discreet.model.locks import locked
from discreet.model.toml import toml_key, toml_value
from discreet.spec.faults import Place, read_toml

RawSpec = dict[str, Any]
"""A spec as TOML reads it, which may have faults."""

_REMOVED = "discreet: this header is removed"
_HEADED_DEPTH = 2
"""Tables down to `[columns.Age]` get a header. Deeper ones are written inline."""
_last_written: dict[str, tomlkit.TOMLDocument] = {}
"""By its text. Parsing a wide table's spec again would be most of the cost of moving a band."""


def value_at(given: Any, place: Place) -> Any:
    """None if there is nothing at that place."""
    for step in place:
        try:
            given = None if isinstance(given, str) else given[step]
        except (KeyError, IndexError, TypeError):
            return None
    return given


def put(given: RawSpec, place: Place, value: Any) -> None:
    """Set the value at a place or, with None, remove it."""
    *above, last = place
    if value is None:
        if (removed := value_at(given, place)) is not None:
            del value_at(given, tuple(above))[last]
        if isinstance(removed, dict) and value_at(given, tuple(above)) == []:
            put(given, tuple(above), None)  # TOML has no way to head a list of no tables
        return
    holder: Any = given
    for step in above:
        if not isinstance(holder := holder.setdefault(step, {}), dict):
            raise InputError(f"In the spec, {step} is not a table.", "Remove it, and try again.")
    holder[last] = value


def revision(*values: object) -> str:
    """Equal for equal content."""
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:20]


def edit_spec(path: Path, change: Callable[[RawSpec], None]) -> None:
    """Let `change` alter the spec as it stands now, and write only the lines that differ. Editors take turns."""
    path = path.resolve()
    with writing(path), locked(path.with_name(f".{path.name}.lock"), wait=True):
        old = read_toml(path)
        change(new := copy.deepcopy(old))
        if new != old:
            write_text(path, _rewritten(path.read_bytes().decode("utf-8-sig"), old, new), group_of(path.parent))


def _rewritten(text: str, old: RawSpec, new: RawSpec) -> str:
    with suppress(TOMLKitError, tomllib.TOMLDecodeError):
        plain = text.replace("\r\n", "\n").rstrip("\n") + "\n"
        document = _last_written.pop(plain, None) or tomlkit.parse(plain)
        _update(document, old, new, 1)
        edited = re.sub(rf"(?m)^.*{_REMOVED}\n", "", document.as_string())
        if _without_empty(tomllib.loads(edited)) == _without_empty(new):
            _last_written.clear()
            if _layout(old) == _layout(new):  # tomlkit holds what was added or removed otherwise than it would read it
                _last_written[edited] = document
            return edited.replace("\n", "\r\n") if "\r\n" in text else edited
    raise InputError("This change cannot be written in the spec's present layout.", "Make it in a text editor.")


def _layout(value: Any) -> Any:
    """The keys at every depth. A list of tables counts whole."""
    if isinstance(value, dict):
        return {key: _layout(each) for key, each in value.items()}
    return value if _are_tables(value) else None


def _without_empty(given: RawSpec) -> RawSpec:
    return {key: value for key, value in given.items() if value != {}}


def _update(table: Any, old: RawSpec, new: RawSpec, depth: int) -> None:
    for key in old.keys() - new.keys():
        _remove(table, key)
    for key, value in new.items():
        if key not in old:
            _add(table, key, value, depth)
        elif value == old[key]:
            continue
        elif isinstance(value, dict) and isinstance(old[key], dict) and not isinstance(table[key], InlineTable):
            _update(table[key], old[key], value, depth + 1)
        elif isinstance(table[key], AoT):
            _update_list(table[key], old[key], value)
        else:
            table[key] = _inline(value)


def _update_list(tables: AoT, old: list[RawSpec], new: list[RawSpec]) -> None:
    remaining = list(new)
    for table, entry in zip(tables, old, strict=True):
        if remaining[:1] == [entry]:
            del remaining[0]
        else:
            _empty(table)
    for entry in remaining:
        _before_comments(tables, tables.append, _headed(entry))


def _add(table: Any, key: str, value: Any, depth: int) -> None:
    siblings_are_inline = depth > 1 and any(isinstance(each, InlineTable) for each in table.values())
    item: Any
    if isinstance(value, dict) and depth <= _HEADED_DEPTH and not siblings_are_inline:
        item = _headed(value, depth)
    elif _are_tables(value):
        item = AoT([_headed(each) for each in value])
    else:
        item = _inline(value)
    _before_comments(table, table.__setitem__, key, item)


def _headed(value: RawSpec, depth: int = _HEADED_DEPTH) -> Table:
    table = tomlkit.table(is_super_table=depth == 1 and all(isinstance(each, dict) for each in value.values()))
    _update(table, {}, value, depth + 1)
    if not table.is_super_table():
        table.trivia.indent = "\n"
    return table


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        pairs = ", ".join(f"{toml_key(key)} = {_inline(each).as_string()}" for key, each in value.items())
        return tomlkit.value(f"{{ {pairs} }}")
    return tomlkit.value(toml_value(value)) if _are_tables(value) else tomlkit.item(value)


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)


def _before_comments(holder: Any, add: Callable[..., None], *arguments: Any) -> None:
    """tomlkit keeps the comment above a header at the end of the table before. What is added must go above it."""
    body, comments = _last_lines(holder), []
    while body and body[-1][0] is None:
        comments.append(body.pop())
    add(*arguments)
    _last_lines(holder).extend(reversed(comments))


def _last_lines(holder: Any) -> list[Any]:
    if isinstance(holder, AoT):
        return _last_lines(holder[-1])
    if not isinstance(holder, Table | tomlkit.TOMLDocument):
        return []
    body = holder.value.body if isinstance(holder, Table) else holder.body
    key, last = body[-1] if body else (None, None)
    return _last_lines(last) if key and isinstance(last, Table | AoT) and not key.is_dotted() else body


def _remove(holder: Any, key: str) -> None:
    item = holder[key]
    if isinstance(item, AoT):
        for table in item:
            _empty(table)
    elif isinstance(item, Table):
        _empty(item)
    else:
        del holder[key]


def _empty(table: Table) -> None:
    """Deleting a table would take with it the comment above the next one. So it is emptied, and its header marked."""
    for key in list(table):
        _remove(table, key)
    table.comment(_REMOVED)
