"""Every `python` and `sh` block of the manual runs, in order, beside a simulated portfolio."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import discreet
from discreet.cli.main import COMMANDS
from discreet.spec.policy import Policy
from discreet.spec.release import Claims, Column, Recipient, Source, Spec

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# `run` draws fresh seeds, so a check of synthetic data may honestly not pass. Any other failure is the example's.
PRELUDE = 'discreet() { command discreet "$@" || [[ "$? $1" =~ ^1\\ (run|demo)$ ]]; }\n'


def blocks(page):
    """A block under `<!-- file: NAME -->` is saved under that name instead."""
    return [block for block in BLOCK.findall(page.read_text("utf-8")) if block[0] or block[1] in ("python", "sh")]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("bash"), reason="the shell examples need bash")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    portfolio = discreet.simulate_portfolio(20_000)
    portfolio.write_parquet("policies.parquet")
    portfolio.write_csv("policies.csv")
    names = {"spark": request.getfixturevalue("spark")} if page.name == "spark.md" else {}
    for file, language, code in blocks(page):
        if file:
            Path(file).write_text(code, "utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            script = ["bash", "-ec", PRELUDE + code]
            shell = subprocess.run(script, capture_output=True, text=True, stdin=subprocess.DEVNULL)
            assert shell.returncode == 0, f"{code}\n{shell.stdout}\n{shell.stderr}"


def leads_somewhere(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
    return anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("model", [Spec, Source, Claims, Column, Recipient, Policy])
def test_the_reference_names_every_key(model):
    reference = (ROOT / "docs/reference/spec.md").read_text("utf-8")
    keys = [field.alias or name for name, field in model.model_fields.items()]
    assert [key for key in keys if not re.search(rf"(^|[`.\[]){key}\b", reference, re.MULTILINE)] == []


def test_the_reference_names_every_command_and_function():
    reference = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    expected = [*(f"`discreet {name}" for name in COMMANDS), *(f"`{name}" for name in discreet.__all__)]
    assert [name for name in expected if name not in reference] == []
