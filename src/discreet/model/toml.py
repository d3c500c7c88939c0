"""Names and values as they are written in a spec. None can end its line or its quotes."""

import json
import re
from collections.abc import Mapping

from discreet.model.wording import exact


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_value(name)


def toml_value(value: object) -> str:
    match value:
        case Mapping():
            return f"{{ {', '.join(f'{toml_value(name)} = {toml_value(item)}' for name, item in value.items())} }}"
        case list() | tuple():
            return f"[{', '.join(map(toml_value, value))}]"
        case float() if abs(value) < 2**53:
            return exact(value)
    # TOML reads JSON's strings, but forbids a few characters that JSON allows.
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(value, ensure_ascii=False))
