"""The evaluation: its verdicts on known leaks, its false alarms, and its speed beside Anonymeter and SDMetrics."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, DISCREET, process, show, timed
from peers import ANONYMETER, SDMETRICS, SYNTHPOP

from discreet import evaluate_synthetic, synthesise
from discreet.dataset.dataset import Dataset
from discreet.evaluation.loading import load
from discreet.evaluation.options import EvaluationOptions
from discreet.evaluation.privacy import closeness, controls, linkage
from discreet.evaluation.privacy.outcomes import AttackContext
from discreet.evaluation.privacy.singling_out import singling_out
from discreet.release.demo.portfolio import simulate_portfolio
from discreet.tables.read import open_table

OPTIONS = {
    "knows": ["Gender", "Age", "Density", "Indtppd"],
    "sensitive": ["Indtppd", "Indtpbi"],
    "exposure": "Exppdays",
    "claims": "Numtppd",
    "cost": "Indtppd",
}
FLAGS = [part for name, v in OPTIONS.items() for part in (f"--{name}", v if isinstance(v, str) else ",".join(v))]


def shuffled(rows):
    return rows.select(pl.col(name).shuffle(seed) for seed, name in enumerate(rows.columns))


def with_noise(rows):
    rng = np.random.default_rng(0)
    numbers = rows.select(pl.selectors.numeric())
    return rows.with_columns(column + rng.normal(0, 1e-4 * column.std(), len(rows)) for column in numbers)


def avoiding(rows, train):
    """Each amount that is also a real one moves up by one."""
    return rows.with_columns(
        pl.col(name) + (pl.col(name).is_in(train[name].implode()) & (pl.col(name) > 0))
        for name in ("Value", "Indtppd", "Indtpbi")
    )


def verdicts(folder, train, holdout, peers):
    ours, real_rows, half = synthesise(train, seed=1).table, len(train) // 50, len(train) // 2
    claimants = train.filter(pl.col("Numtppd") > 0)
    cases = [
        ("Our default synthesis", train, ours, "pass"),
        ("The training table", train, train, "privacy fails"),
        ("The training table with tiny noise", train, with_noise(train), "privacy fails"),
        ("Ours with 2% real rows", train, pl.concat([ours[real_rows:], train[:real_rows]]), "privacy fails"),
        ("Ours with five claimants' rows", train, pl.concat([ours[5:], claimants[:5]]), "privacy fails"),
        ("Ours, avoiding every real amount", train, avoiding(ours, train), "privacy fails"),
        ("Our donor sampling", train, synthesise(train, method="donor", seed=1).table, "privacy fails"),
        ("A fresh sample, shuffled", train[:half], shuffled(train[half:]), "only fidelity and utility fail"),
        ("The training table, shuffled", train, shuffled(train), "all fail"),
    ]
    if peers and SYNTHPOP.is_installed:
        SYNTHPOP.seconds(folder, train=train)
        cases.append(("synthpop-py", train, folder / "output.csv", "privacy fails"))
    for name, real, synthetic, target in cases:
        result = evaluate_synthetic(real, synthetic, holdout=holdout, **OPTIONS)
        copied = [score.subject for score in result.finding("Copied rare values").scores if score.status == "fail"]
        yield name, *result.verdicts.values(), target, ", ".join(copied)


def false_alarms(policies, samples):
    outcomes = Counter()
    for seed in range(samples):
        rows = policies.sample(18_000, shuffle=True, seed=seed)
        outcomes[evaluate_synthetic(rows[:8000], rows[8000:16000], holdout=rows[16000:], **OPTIONS).verdict] += 1
    yield samples, outcomes["pass"], outcomes["inconclusive"], outcomes["fail"], "at least 95% pass"


def attack_seconds(attack, tables, **named):
    """From the tables in memory to the measurements, the control's too."""

    def work():
        train, synthetic, holdout = map(open_table, tables)
        loaded = load(Dataset(train), holdout, [synthetic], EvaluationOptions(**named))
        context = AttackContext(loaded.comparison, loaded.options)
        return attack(context), attack(controls.real_rows_mixed_in(context))

    return timed(work)[0]


def against_peers(folder, whole, peers, attacks):
    """Our attacks take 5,000 people or more from each real table, however few Anonymeter is given."""

    def row(work, tables, ours, peer, arguments, target):
        if not (peers and peer.is_installed):
            return work, f"{ours:.3f} s", "", "", target
        theirs = peer.seconds(folder, *arguments, **dict(zip(("train", "synthetic", "holdout"), tables, strict=True)))
        return work, f"{ours:.3f} s", f"{peer.name}: {theirs:.1f} s", f"{theirs / ours:.0f}×", target

    tables = [rows.drop("SubGroup2") for rows in whole]
    ours = attack_seconds(linkage.linkability, tables, knows=tuple(tables[0].columns[::2]))
    yield row("Linkability", tables, ours, ANONYMETER, [attacks, "", "linkability"], "20×")
    ours = attack_seconds(lambda context: linkage.inference(context, ["Occupation"]), tables, sensitive=("Occupation",))
    yield row("Inference of one column", tables, ours, ANONYMETER, [attacks, "Occupation", "inference"], "20×")
    ours = attack_seconds(singling_out, tables)
    work = f"Singling out (the peer makes only {attacks // 4} attacks)"
    yield row(work, tables, ours, ANONYMETER, [attacks // 4, "", "singling out"], "20×")
    tables = [rows[: len(whole[0]) // 16] for rows in whole]
    ours = attack_seconds(closeness.closest_record, tables)
    yield row(f"Closest record, {len(tables[0]):,} rows in each table", tables, ours, SDMETRICS, [], "100×")


def whole_command(folder, pg15, rows):
    def run(tables):
        paths = [folder / f"{name}.parquet" for name in ("train", "synthetic", "holdout")]
        for path, table in zip(paths, tables, strict=True):
            table.write_parquet(path)
        return process(*DISCREET, "evaluate", *paths[:2], "--holdout", paths[2], *FLAGS, statuses=(0, 1))

    base = run(pg15)
    yield f"pg15, {len(pg15[0]):,} × 19", f"{base.seconds:.1f} s", f"{base.megabytes:.0f} MB", "15 s and 1.5 GB"
    count = 10 * rows
    done = run([simulate_portfolio(n, seed=seed).drop("PolNum") for seed, n in enumerate((count, count, count // 4))])
    yield (
        f"Simulated, {count:,} × 19",
        f"{done.seconds:.1f} s",
        f"{done.megabytes:.0f} MB",
        f"{12 * base.seconds:.0f} s",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--quick", action="store_true", help="a twentieth of the work, to prove the script")
    options = parser.parse_args()
    scale = 20 if options.quick else 1
    train, holdout = (pl.read_parquet(DATA / f"pg15_{part}.parquet") for part in ("train", "holdout"))
    policies, train, holdout = pl.concat([train, holdout]), train[: 80_000 // scale], holdout[: 20_000 // scale]
    pg15 = train, synthesise(train, seed=1).table, holdout
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = ["Table", "Fidelity", "Utility", "Privacy", "Target", "Columns named for rare values"]
        show(header, verdicts(folder, train, holdout, options.peers))
        header = ["Fresh real samples (8,000 and 2,000 rows)", "Pass", "Inconclusive", "Fail", "Target"]
        show(header, false_alarms(policies, 100 // scale))
        show(["Work", "discreet", "Peer", "Ratio", "Target"], against_peers(folder, pg15, options.peers, 2000 // scale))
        show(["discreet evaluate", "Time", "Peak memory", "Target"], whole_command(folder, pg15, len(train)))


if __name__ == "__main__":
    main()
