"""Linked tables: quality by an outside scorer, speed beside MOSTLY AI's engine, and a million clients.

    python benchmarks/linked.py [--no-peers] [--quick] [quality] [speed] [scale]

The scorer, score_linked.py, is looked for in the folder `yardstick` beside the data, and runs as its own process.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, DISCREET, process, show, timed
from peers import Peer

from discreet import evaluate_linked, synthesise_linked

SCORER = DATA.parent / "yardstick" / "score_linked.py"
MOSTLY_AI = Peer.of("mostlyai", "mostlyai_driver.py")
KEYS = {
    "claims": {"clients": "id_client", "policies": "id_policy", "claims": "id_claim"},
    "history": {"policies": "IDpol", "years": "id_row"},
    "ageing": {"policies": "id_policy", "years": "id_row"},
}
TIMES = {"history": "Year", "ageing": "year"}
DETECTION = {"claims": 0.56, "history": 0.53, "ageing": 0.60}
PEOPLE = 5_000
PATIENCE = 52
"""The peer is stopped at so many times our time, both by the clock and on the processor."""


def links(name):
    tables = list(KEYS[name])
    described = {table: {"key": key} for table, key in KEYS[name].items()}
    for parent, child in pairwise(tables):
        described[child] |= {"parent": parent} | ({"time": TIMES[name]} if name in TIMES else {})
    return described


def real(name, part="train"):
    return {table: pl.read_parquet(DATA / "linked" / name / part / f"{table}.parquet") for table in KEYS[name]}


def levels(name):
    return [f"{table}:{key}" for table, key in KEYS[name].items()]


def score(folder, name, seed):
    made = synthesise_linked(links(name), real(name), seed=seed).tables
    for table, rows in made.items():
        rows.write_parquet(folder / f"{table}.parquet")
    flags = ["--time", TIMES[name]] if name in TIMES else []
    flags += ["--event", "NbClaim"] * (name == "history")
    folders = [DATA / "linked" / name / part for part in ("train", "holdout")]
    found = json.loads(process(sys.executable, SCORER, *folders, folder, *levels(name), *flags).out)
    rates = [found[key] for key in found if key.startswith("rate_after")]
    return {
        "Parent by child": found["error_parent_child"],
        "Siblings": found["error_siblings"],
        "Detection": found["detection_auc"],
        "Distance attack": found["distance_attack_auc"],
        "Fingerprint": (found["fingerprint_advantage"] or [0])[0],
        "Worst size error": max(abs(ratio - 1) for ratio in found["size_ratio"].values()),
        "Worst claim rate error": max(
            (np.abs(np.subtract(r["synthetic"], r["train"])).max() for r in rates), default=0
        ),
        "Rules broken": (found["worst_rule_broken"] or [0])[0],
        "Orphans and repeats": found["orphans"] + found["duplicate_keys"] + found["duplicate_times"],
        "Own evaluation passes": evaluate_linked(
            links(name), made, train=real(name), holdout=real(name, "holdout")
        ).verdict
        == "pass",
    }


def quality(folder, quick):
    scores = {name: [score(folder, name, seed) for seed in range(1, 2 if quick else 4)] for name in KEYS}
    targets = [1.1, 1.2, ", ".join(map(str, DETECTION.values())), 0.52, 0.07, 0.1, 0.02, 0, 0, 1]
    for figure, target in zip(scores["claims"][0], targets, strict=True):
        yield figure, *(f"{np.mean([each[figure] for each in found]):.3f}" for found in scores.values()), target


def some_people(name):
    tables, above = real(name), None
    for table, key in KEYS[name].items():
        rows = tables[table]
        tables[table] = (
            rows.join(above, on=above.columns, how="semi") if above is not None else rows.sample(PEOPLE, seed=0)
        )
        above = tables[table].select(key)
    return tables


def speed(folder, with_peers):
    for name in KEYS:
        tables, started = some_people(name), []

        def work(name=name, tables=tables, started=started):
            started.append(time.process_time())
            return synthesise_linked(links(name), tables, seed=1).tables

        ours, processor = timed(work)[0], time.process_time() - started[-1]
        outcome = "not run"
        if with_peers and MOSTLY_AI.is_installed:
            theirs = MOSTLY_AI.seconds(folder, PATIENCE * ours, PATIENCE * processor, *levels(name), **tables)
            outcome = f"{theirs:.0f} s: {theirs / ours:.0f}x" if np.isfinite(theirs) else f"stopped at {PATIENCE}x"
        yield name, f"{ours:.2f} s", f"{processor:.2f} s", outcome


def scale(folder, people):
    """The training third, repeated under new keys until it has this many people."""
    os.environ["DISCREET_HOME"] = str(folder / "register")
    for name in ("claims", "history"):
        tables, text = real(name), ""
        copies = -(-people // len(next(iter(tables.values()))))
        for table, lines in links(name).items():
            keys = [key for key in KEYS[name].values() if key in tables[table]]
            parts = (tables[table].with_columns(pl.col(keys).cast(pl.String) + f"-{n}") for n in range(copies))
            pl.concat(parts).write_parquet(folder / f"{table}.parquet")
            entry = {"path": f"{table}.parquet", **lines}
            text += f"[tables.{table}]\n" + "".join(f'{key} = "{value}"\n' for key, value in entry.items())
        (folder / "linked.toml").write_text(text, "utf-8")
        done = process(*DISCREET, "synth", folder / "linked.toml", "-o", folder / name)
        yield name, f"{done.seconds:.0f} s", f"{done.megabytes:,.0f} MB", "120 s, 4 GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "speed", "scale"])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, people = Path(scratch), 100_000 if options.quick else 1_000_000
        if "quality" in options.parts:
            show(["Mean over the seeds", *KEYS, "Target"], quality(folder, options.quick))
        if "speed" in options.parts:
            show([f"{PEOPLE:,} people", "Time", "CPU", "MOSTLY AI (target: 50x)"], speed(folder, not options.no_peers))
        if "scale" in options.parts:
            show([f"{people:,} people, whole command", "Time", "Memory", "Target"], scale(folder, people))


if __name__ == "__main__":
    main()
