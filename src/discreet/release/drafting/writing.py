"""The draft as TOML. Names and values are quoted, so that none can end its line or its comment."""

import os
import textwrap
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from discreet.model.toml import toml_key, toml_value
from discreet.model.wording import printable

_WIDTH = 116
_EXAMPLES = "\n# One recipient of each kind."


def draft_text(**content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(toml=toml_value, key=toml_key, remark=_remark)
    return environment.get_template("release.toml.jinja").render(content)


def without_recipients(text: str) -> str:
    """A draft up to its examples of recipients."""
    return text.rpartition(_EXAMPLES)[0].rstrip() + "\n"


def path_from(folder: Path, file: Path) -> str:
    """With forward slashes, which every system reads. Between two Windows drives there is no relative path."""
    folder, file = folder.resolve(), file.resolve()
    path = Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file
    return f"./{path.as_posix()}" if path.parts[:1] and path.parts[0].startswith("~") else path.as_posix()


def _remark(text: str, indent: int = 0) -> str:
    return f"\n# {' ' * indent}".join(textwrap.wrap(printable(text), _WIDTH - indent, break_on_hyphens=False))
