"""Synthesis: quality by an outside scorer, and speed beside synthpop-py.

    python benchmarks/synthesis.py [--no-peers] [--quick] [quality] [speed] [layers] [small]

The scorer, score_synthetic.py, is looked for in the folder `yardstick` beside the data, and runs as its own process.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, DISCREET, process, show, timed
from peers import SYNTHPOP

from discreet import draft_spec, run, simulate_portfolio, split, synthesise

SCORER = DATA.parent / "yardstick" / "score_synthetic.py"
CLAIMS = ["--target", "Numtppd", "--outcomes", "Numtpbi,Indtppd,Indtpbi"]
IDS = ["id_policy", "id_vehicle", "id_year"]
FIGURES = {
    "marginals_1way": "1-way",
    "marginals_2way": "2-way",
    "marginals_3way": "3-way",
    "worst_mean_shift": "Mean shift",
    "detection_auc": "Detection",
    "task_loss": "Task loss",
    "fingerprint_advantage": "Fingerprint",
    "distance_attack_auc": "Distance",
    "copied_rows_excess": "Copied rows",
}
PG15_TARGETS = dict(zip(FIGURES, [1.0, 1.0, 1.0, 3, 0.515, 0.003, 0.07, 0.515, 0.001], strict=True))
PRIVACY_TARGETS = {"fingerprint_advantage": 0.07, "distance_attack_auc": 0.52}


def score(folder, train, holdout, seed, flags=(), **options):
    synthetic = synthesise(train, seed=seed, **options).table
    paths = [folder / f"{name}.parquet" for name in ("train", "holdout", "synthetic")]
    for rows, path in zip((train, holdout, synthetic), paths, strict=True):
        rows[synthetic.columns].write_parquet(path)
    figures = json.loads(process(sys.executable, SCORER, *paths, *flags).out)
    return figures | {"task_loss": figures["task_auc_real"] - figures["task_auc_synthetic"] if flags else None}


def beside_targets(name, scores, targets):
    cells = []
    for figure in FIGURES:
        values = [each[figure] for each in scores if each[figure] is not None]
        target = f" (at most {targets[figure]})" if figure in targets else ""
        cells.append(f"{np.mean(values):.4f}{target}" if values else "")
    return f"{name}, mean of {len(scores)}", *cells


def quality(folder, quick):
    pg15 = [pl.read_parquet(DATA / f"pg15_{part}.parquet") for part in ("train", "holdout")]
    yield beside_targets(
        "pg15", [score(folder, *pg15, seed, CLAIMS) for seed in range(1 if quick else 5)], PG15_TARGETS
    )
    scores = [score(folder, *split(DATA / "survey.parquet", seed=seed), seed) for seed in range(1 if quick else 10)]
    yield beside_targets("survey", scores, {"detection_auc": 0.53, "distance_attack_auc": 0.52})
    pg17 = split(DATA / "pg17_policies.parquet", person="id_client", seed=0)
    columns = {"without commune and model": ["pol_insee_code", "vh_model"], "with them": []}
    for (name, dropped), (rows, person) in product(
        columns.items(), {"independent": ["id_client"], "by client": []}.items()
    ):
        scores = [score(folder, *pg17, 0, person="id_client", drop=[*IDS, *dropped, *person])]
        yield beside_targets(f"pg17 {name}, rows {rows}", scores, PRIVACY_TARGETS)


def speed(folder, peers):
    train = pl.read_parquet(DATA / "pg15_train.parquet")
    ours, _ = timed(lambda: synthesise(train, seed=0).table)
    yield "pg15, 80,000 by 19: fit and sample", f"{ours:.2f} s", "", ""
    if peers and SYNTHPOP.is_installed:
        theirs = SYNTHPOP.seconds(folder, train=train)
        yield "The same by synthpop-py", f"{theirs:.1f} s, {theirs / ours:.0f} times as long", "", "30 times"
    pg17, _ = split(DATA / "pg17_policies.parquet", person="id_client", seed=0)
    commands = [
        ("survey, 5,000 by 35", pl.read_parquet(DATA / "survey.parquet"), [], "2 s"),
        ("pg17 with commune and model", pg17.drop(IDS), ["--person", "id_client"], "30 s"),
        ("Simulated, 1,000,000 by 19", simulate_portfolio(1_000_000), [], "45 s, 2 GB"),
        ("10,000,000 rows out, from 5,000", simulate_portfolio(5_000), ["--rows", 10_000_000], "bounded memory"),
    ]
    for name, rows, flags, target in commands:
        rows.write_parquet(folder / "real.parquet")
        done = process(*DISCREET, "synth", folder / "real.parquet", "-o", folder / "out.parquet", *flags)
        yield f"{name}: whole command", f"{done.seconds:.2f} s", f"{done.megabytes:,.0f} MB", target


def layers():
    """The mean cost above the real 100th, 20th and 8th largest loss, as a share of the real, over five seeds."""
    pg15 = pl.read_parquet(DATA / "pg15_train.parquet")
    claims = pl.read_parquet(DATA / "linked/claims/*/claims.parquet", columns=["claim_amount"])
    for rows, costs in ((pg15, ["Indtppd", "Indtpbi"]), (claims, ["claim_amount"])):
        made = pl.concat(synthesise(rows, seed=seed).table for seed in range(5))
        for cost in costs:
            retentions = rows[cost].sort()[[-100, -20, -8]]
            real, kept = (np.array([(t[cost] - at).clip(0).mean() for at in retentions]) for t in (rows, made))
            yield cost, *(f"{share:.2f}" for share in kept / real)


def small_tables(folder, samples):
    """How often `run` passes the synthetic file of `init`'s spec. A table of 1,000 rows has 15 random columns."""
    for name in ("pg15", "pg17_policies", "survey"):
        whole = pl.read_parquet(DATA / f"{name}.parquet")
        keys = [column for column in whole.columns if column in ("PolNum", "id_client")]
        passed = dict.fromkeys((3_000, 2_000, 1_000), 0)
        for size, seed in product(passed, range(samples)):
            rows = whole.sample(size, seed=seed)
            if size == 1_000:
                others = [column for column in whole.columns if column not in (*keys, "id_client", *IDS)]
                rows = rows[[*keys, *np.random.default_rng(seed).choice(others, 15, replace=False).tolist()]]
            passed[size] += passes(Path(tempfile.mkdtemp(dir=folder)), rows)
        yield name, *(f"{count} of {samples}" for count in passed.values())


def passes(folder, rows):
    os.environ["DISCREET_HOME"] = str(folder / "register")
    rows.write_parquet(folder / "real.parquet")
    spec = folder / "release.toml"
    text = re.sub(r"(?m)^#\? ", "", draft_spec(folder / "real.parquet", output=spec).text)
    head, *recipients = re.split(r"(?m)^(?=\[recipients\.\w+\]$)", text.replace('purpose = ""', 'purpose = "Trial"'))
    spec.write_text(head + next(each for each in recipients if each.startswith("[recipients.partner]")))
    return run(spec, output=folder / "release").records["partner"].verdict == "pass"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["speed", "quality", "layers", "small"])
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--quick", action="store_true", help="one seed for each table")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "speed" in options.parts:
            show(["Work", "Time", "Peak memory", "Target"], speed(Path(folder), not options.no_peers))
        if "layers" in options.parts:
            show(["Losses", "100th", "20th", "8th"], layers())
        if "small" in options.parts:
            show(["Passes", "3,000 rows", "2,000", "1,000"], small_tables(Path(folder), 1 if options.quick else 10))
        if "quality" in options.parts and SCORER.exists():
            show(["Table", *FIGURES.values()], quality(Path(folder), options.quick))
        elif "quality" in options.parts:
            print(f"Quality was not measured: there is no {SCORER}.")


if __name__ == "__main__":
    main()
