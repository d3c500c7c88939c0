"""The case study's spec and its simulated tables, as files."""

import tomllib
from importlib.resources import files
from pathlib import Path

from discreet.model.access import make_folder
from discreet.model.files import write_text
from discreet.model.progress import announce
from discreet.release.demo.linked_portfolio import simulate_linked_portfolio
from discreet.tables.write import write_table

SPEC_TEXT = files("discreet.release.demo").joinpath("case_study.toml").read_text("utf-8")


def write_case_study(folder: Path) -> Path:
    """Write whichever of its files `folder` lacks, and return the spec's path."""
    make_folder(folder)
    if not (spec := folder / "release.toml").exists():
        write_text(spec, SPEC_TEXT)
    paths = {name: folder / table["path"] for name, table in tomllib.loads(SPEC_TEXT)["tables"].items()}
    if absent := [name for name, path in paths.items() if not path.exists()]:
        announce("Simulating a motor portfolio")
        tables = simulate_linked_portfolio()
        for name in absent:
            write_table(tables[name], paths[name])
    return spec
