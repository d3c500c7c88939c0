"""The insurer, who runs `discreet` under default settings, and the package that leaves its hands."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from discreet import DiscreetError, draft_spec, k_anonymise, run

QUASI, SENSITIVE, OTHER = {"role": "quasi"}, {"role": "sensitive"}, {"role": "other"}


@dataclass(frozen=True)
class Package:
    """All that a recipient is given. The record and the register stay inside."""

    folder: Path

    @property
    def rows(self):
        """As text, in the order in which they were written."""
        (file,) = self.folder.glob("data.*")
        return _read(file).cast(pl.String)

    @property
    def figures(self):
        return pl.concat(
            [pl.read_csv(file, infer_schema_length=None) for file in sorted(self.folder.glob("[0-9]*.csv"))],
            how="diagonal_relaxed",
        )

    @property
    def text(self):
        """Every file's name and content, with the labels that a typed file lists but no row uses."""
        parts = []
        for file in sorted(self.folder.iterdir()):
            parts += [file.name, file.read_bytes().decode(errors="ignore")]
            if file.suffix == ".parquet":
                parts += [_read(file).write_csv(), repr(_read(file).schema)]
        return "\n".join(parts)


def outsider(needs="true-records", knows=(), **more):
    return {"relationship": "external", "needs": needs, "purpose": "Study", "knows": list(knows), **more}


def public(needs="true-records", **more):
    return {"relationship": "public", "needs": needs, "purpose": "Study", **more}


def staff(**more):
    return {"relationship": "internal", "needs": "true-records", "purpose": "Study", **more}


class Sender:
    """Each method gives a recipient's package, or None if the work was refused or the package withheld."""

    def __init__(self, folder):
        self.folder, self.runs = folder, 0

    def send(self, table, columns, recipient, *, name="reader", **data):
        return self.send_each(table, columns, {name: recipient}, **data)[name]

    def send_each(self, table, columns, recipients, *, suffix="csv", **data):
        """By a spec that the sender wrote. The person is `id`, if the table has one."""
        whose = {"person": "id"} if "id" in table.columns else {"one_row_per_person": True}
        data = {"path": self._write(table, suffix).name, "population": "clients", **whose, **data}
        return self._run(_section("data", data) + _section("columns", columns), recipients)

    def send_as_drafted(self, table, recipients, *, header=True):
        """By a sender in a hurry, who accepts whatever `init` suggests and only names the recipients."""
        try:
            draft = draft_spec(self._write(table, "csv", header), output=self.folder / f"draft-{self.runs}.toml").text
        except DiscreetError:
            return dict.fromkeys(recipients)
        accepted = re.sub(r"(?m)^#\? ", "", draft)
        return self._run(re.split(r"(?m)^\[recipients\.", accepted)[0], recipients)

    def send_by_step(self, table, keys, secret, **more):
        """By the single step, which writes a bare file."""
        (folder := self.folder / f"step-{self.runs}").mkdir()
        given = {"k": 12, "person": "id", "sensitive": secret, "search": False, "population": "clients", **more}
        k_anonymise(self._write(table, "csv"), keys, output=folder / "data.csv", **given)
        return Package(folder)

    def _write(self, table, suffix, header=True):
        self.runs += 1
        path = self.folder / f"clients-{self.runs}.{suffix}"
        table.write_csv(path, include_header=header) if suffix == "csv" else table.write_parquet(path)
        return path

    def _run(self, spec, recipients):
        path, output = self.folder / f"release-{self.runs}.toml", self.folder / f"release-{self.runs}"
        path.write_text(spec + _section("recipients", recipients), encoding="utf-8")
        try:
            for name, record in run(path, output=output).records.items():
                print(name, [check.finding for check in record.unpassed])  # shown if the test fails
        except DiscreetError as refusal:
            print(refusal)
        folders = {name: output / name / "package" for name in recipients}
        return {name: Package(folder) if folder.exists() else None for name, folder in folders.items()}


def _read(file):
    return pl.read_parquet(file) if file.suffix == ".parquet" else pl.read_csv(file, infer_schema=False)


def _section(name, lines):
    return f"\n[{name}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in lines.items())


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
