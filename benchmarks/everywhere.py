"""Every feature, as a whole command and as a call in Python, on small and large, narrow and wide tables."""

import argparse
import json
import math
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from harness import DISCREET, process, show
from rivals import RIVALS, ratios
from tables import EDGES, KEYS, make_children, make_table

import discreet

SHAPES = {"narrow, few": (8, 8), "narrow, many": (8, 2000), "wide, few": (200, 8), "wide, many": (200, 2000)}
WARM_UP_ROWS = 2000
SCRIPT = Path(__file__).resolve()

SPEC = """
[data]
path = 'train.parquet'
population = "benchmark"
person = "id"
[recipients.inside]
relationship = "internal"
needs = "true-records"
purpose = "Timing"
format = "parquet"
[recipients.rows]
relationship = "external"
needs = "realistic-records"
purpose = "Timing"
knows = ["label0", "measure2"]
format = "parquet"
[recipients.tables]
relationship = "external"
needs = "aggregates"
purpose = "Timing"
knows = []
[columns]
label0 = { role = "quasi", values = ["L0", "L1", "L2"] }
measure2 = { role = "quasi", bands = [30, 45, 60] }
label4 = { role = "quasi" }
money3 = { role = "sensitive" }
"""

LINKED = """
[tables.people]
path = 'train.parquet'
key = "id"
[tables.events]
path = 'events.parquet'
key = "event"
parent = "people"
"""

# Each feature's function, files and keywords. Its command is its first word, and the flags mirror the keywords.
FEATURES = {
    "risk": ("assess_risk", ["train.parquet"], {"keys": KEYS, "band": {"measure2": EDGES}, "sensitive": "count1"}),
    "kanon": ("k_anonymise", ["train.parquet"], {"keys": KEYS, "k": 12, "output": "anonymous.parquet"}),
    "kanon local": (
        "k_anonymise",
        ["train.parquet"],
        {"keys": KEYS, "k": 12, "recoding": "local", "output": "local.parquet"},
    ),
    "tabulate": (
        "tabulate",
        ["train.parquet"],
        {"by": ["label0", "measure2", "label4"], "band": {"measure2": EDGES}, "sum": "money3", "output": "exact.csv"},
    ),
    "dp": (
        "private_statistics",
        ["train.parquet"],
        {
            "population": "benchmark",
            "epsilon": 1,
            "person": "id",
            "mean": "money3",
            "bounds": {"money3": [0, 5000]},
            "band": {"measure2": EDGES},
            "output": "noised.csv",
        },
    ),
    "synth": ("synthesise", ["train.parquet"], {"drop": "id", "seed": 1, "output": "synthetic.parquet"}),
    "synth private": (
        "synthesise",
        ["train.parquet"],
        {
            "population": "benchmark",
            "epsilon": 1,
            "person": "id",
            "columns": "columns.toml",
            "output": "private.parquet",
        },
    ),
    "synth linked": ("synthesise_linked", ["linked.toml"], {"seed": 1, "format": "parquet", "output": "linked"}),
    "evaluate": (
        "evaluate_synthetic",
        ["train.parquet", "synthetic.parquet"],
        {"holdout": "holdout.parquet", "target": "count1", "knows": KEYS, "sensitive": "money3"},
    ),
    "init": ("draft_spec", ["train.parquet"], {"output": "draft.toml"}),
    "run": ("run", ["release.toml"], {"output": "release"}),
}


def prepare(folder, rows, columns, levels):
    folder.mkdir()
    train = make_table(rows, columns, levels)
    train.write_parquet(folder / "train.parquet")
    make_table(rows // 4, columns, levels, seed=9).write_parquet(folder / "holdout.parquet")
    others = (f'{name} = {{ role = "other" }}\n' for name in train.columns[1:] if f"\n{name} =" not in SPEC)
    (folder / "release.toml").write_text(SPEC + "".join(others))
    (folder / "columns.toml").write_text("[columns]\n" + "".join(f"{name} = {{}}\n" for name in train.columns[1:]))
    make_children(train).write_parquet(folder / "events.parquet")
    (folder / "linked.toml").write_text(LINKED)


def enter(folder):
    """Each timing has a new register, or a stored answer would stand in for the work."""
    os.chdir(folder)
    os.environ["DISCREET_HOME"] = tempfile.mkdtemp(dir=folder)
    Path("draft.toml").unlink(missing_ok=True)


def flags(keywords):
    def text(value):
        if isinstance(value, dict):
            ((column, given),) = value.items()
            return f"{column}={text(given)}"
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return [part for name, value in keywords.items() for part in ("-" * min(2, len(name)) + name, text(value))]


def call(feature, folders):
    """In a process of its own: call the function in each folder, and print the time of the last call."""
    name, files, keywords = FEATURES[feature]
    for folder in folders:
        enter(folder)
        started = time.perf_counter()
        getattr(discreet, name)(*files, **keywords)
    print(json.dumps(time.perf_counter() - started))


def measure(feature, warm_up, folder):
    _, files, keywords = FEATURES[feature]
    in_python = json.loads(process(sys.executable, SCRIPT, "--call", feature, warm_up, folder).out)
    enter(folder)
    return process(*DISCREET, feature.split()[0], *files, *flags(keywords), statuses=(0, 1)), in_python


def lines(options, warm_up, folders):
    sizes = options.rows
    for feature in options.features:
        timings = [measure(feature, warm_up, folder) for folder in folders]
        calls = [call for _, call in timings]
        cells = [f"{whole.seconds:.2f} / {call:.2f} s, {whole.megabytes:,.0f} MB" for whole, call in timings]
        steps = zip(pairwise(calls), pairwise(sizes), strict=True)
        growth = [(after / before) ** (1 / math.log10(more / fewer)) for (before, after), (fewer, more) in steps]
        yield [f"`{feature}`", *cells, f"{max(growth):.1f}x" if growth else ""]
        if options.peers and feature in RIVALS and (peer := RIVALS[feature][0]).is_installed:
            yield [peer.name, *ratios(feature, folders, calls, options.limit)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[5_000, 100_000, 1_000_000])
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES), help="evaluate needs synth")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--limit", type=float, default=60, help="the seconds after which a peer is stopped")
    parser.add_argument("--call", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        return call(options.call[0], options.call[1:])
    home = Path.cwd()
    for shape in options.shapes:
        with tempfile.TemporaryDirectory() as name:
            warm_up, folders = Path(name, "warm-up"), [Path(name, str(rows)) for rows in options.rows]
            prepare(warm_up, WARM_UP_ROWS, *SHAPES["narrow, few"])
            for folder, rows in zip(folders, options.rows, strict=True):
                prepare(folder, rows, *SHAPES[shape])
            header = [shape.capitalize(), *(f"{rows:,} rows" for rows in options.rows), "Worst growth for 10x"]
            show(header, lines(options, warm_up, folders))
            os.chdir(home)
    return None


if __name__ == "__main__":
    main()
