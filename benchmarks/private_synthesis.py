"""Private synthesis: errors in prices and tables on pg15, its time beside AIM's, and a million rows by 40 columns.

python benchmarks/private_synthesis.py [--no-peers] [--runs 5] [--rows 1000000]
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import BANDS, DATA, DISCREET, process, show
from peers import Peer
from sklearn.linear_model import GammaRegressor, PoissonRegressor

import discreet

AIM = Peer.of("dpmm", "aim_driver.py")
FAR_BEHIND = 30
"""AIM is stopped at this many times our time."""
LABELS = ["Gender", "Type", "Category", "Occupation", "Group2"]
RANGES = {
    "Age": {"bounds": [18, 75], "bands": list(range(20, 75, 5))},
    "Bonus": {"bounds": [-50, 150], "bands": list(range(-50, 150, 10))},
    "Density": {"bounds": [0, 300], "bands": list(range(25, 300, 25))},
    "Value": {"bounds": [1000, 50_000], "bands": list(range(2500, 50_000, 2500))},
    "Exppdays": {"bounds": [1, 365], "bands": [*range(120, 360, 30), 364]},
    "Numtppd": {"bounds": [0, 5], "bands": [0, 1, 2, 3]},
    "Indtppd": {"bounds": [0, 20_000], "bands": [0, 100, 250, 500, 1000, 2000, 4000]},
}
TABLE_BANDS = {name: line["bands"] for name, line in RANGES.items()}
PRICED = {"exposure": "Exppdays", "claims": "Numtppd", "cost": "Indtppd"}


def binned(rows, bands):
    return rows.select(*LABELS, **{name: np.searchsorted(edges, rows[name]) for name, edges in bands.items()})


def relativities(rows):
    """Of frequency and of severity, against each factor's first level."""
    factors = binned(rows, BANDS)
    design = np.column_stack([column == level for column in factors for level in column.unique().sort()[1:]])
    days, claims, cost = (rows[name].to_numpy() for name in PRICED.values())
    paid, settings = cost > 0, {"alpha": 1e-8, "solver": "newton-cholesky", "tol": 1e-8}
    frequency = PoissonRegressor(**settings).fit(design, 365 * claims / days, days)
    severity = GammaRegressor(**settings).fit(design[paid], cost[paid] / claims[paid], claims[paid])
    return np.array([frequency.coef_, severity.coef_])


def table_error(real, made, ways):
    """The mean total variation distance."""
    both = pl.concat([real.with_columns(share=1 / len(real)), made.with_columns(share=-1 / len(made))])
    tables = itertools.combinations(real.columns, ways)
    return np.mean([both.group_by(names).agg(pl.sum("share"))["share"].abs().sum() / 2 for names in tables])


def synthesised(real, epsilon, declared):
    """The rows, and their CPU seconds. The generator is never told the bands of the prices."""
    columns = {name: {"values": real[name].unique().to_list()} for name in LABELS}
    columns |= {name: {key: line[key] for key in declared} for name, line in RANGES.items()}
    with tempfile.TemporaryDirectory() as home:
        started = time.process_time()
        asked = {"epsilon": epsilon, "budget": epsilon, "population": "pg15", "home": home, **PRICED}
        made = discreet.synthesise(real, columns=columns, one_row_per_person=True, **asked).table
        return made, time.process_time() - started


def accuracy(real, runs, declared):
    true = relativities(real)
    for epsilon in (0.3, 1, 3):
        figures = []
        for _ in range(runs):
            made, seconds = synthesised(real, epsilon, declared)
            errors = np.sqrt(((relativities(made) - true) ** 2).mean(axis=1))
            tables = (table_error(binned(real, TABLE_BANDS), binned(made, TABLE_BANDS), ways) for ways in (2, 3))
            rates = [
                [rows[name].sum() / rows["Exppdays"].sum() for name in ("Numtppd", "Indtppd")] for rows in (made, real)
            ]
            figures.append([*errors, *tables, *np.abs(np.divide(*rates) - 1), seconds])
        yield " and ".join(declared), epsilon, *(f"{figure:.3g}" for figure in np.mean(figures, axis=0))


def beside_aim(real, folder):
    ours = synthesised(real, 1, ["bounds", "bands"])[1]
    theirs = AIM.seconds(folder, FAR_BEHIND * ours, 1, 1e-6, train=binned(real, TABLE_BANDS))
    over, theirs = "over " * (theirs > FAR_BEHIND * ours), min(theirs, FAR_BEHIND * ours)
    return f"{ours:.1f}", f"{over}{theirs:.0f}", f"{over}{theirs / ours:.0f}"


def wide(folder, rows):
    """Forty undeclared columns, each leaning on two earlier ones, with claims and their cost."""
    random, columns = np.random.default_rng(0), {}
    scores = random.normal(size=(37, rows)).astype(np.float32)
    for place, score in enumerate(scores):
        score += 0.4 * scores[random.integers(place, size=2)].sum(axis=0) if place else 0
        kinds = (
            pl.Series(np.digitize(score, np.linspace(-2, 2, 2 + place % 11))).cast(str),
            np.rint(40 + 10 * score),
            np.exp(7 + score / 2).round(2),
        )
        columns[f"c{place}"] = kinds[place % 3]
    years = random.uniform(0.1, 1, rows).round(2)
    claims = random.poisson(0.1 * years * np.exp(0.3 * scores[1]))
    cost = random.gamma(claims, 1000 * np.exp(0.2 * scores[2])).round(2)
    pl.DataFrame({**columns, "years": years, "claims": claims, "cost": cost}).write_parquet(folder / "wide.parquet")
    flags = ["--epsilon=1", "--population=wide", "--exposure=years", "--claims=claims", "--cost=cost"]
    run = process(*DISCREET, "synth", folder / "wide.parquet", *flags, "--home", folder, "-o", folder / "out.parquet")
    return f"{rows:,} rows by 40 columns", f"{run.seconds:.0f} s", f"{run.megabytes:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    real = pl.read_parquet(DATA / "pg15_train.parquet", columns=[*LABELS, *RANGES])
    header = ["Declared", "Epsilon", "Frequency", "Severity", "2-way", "3-way", "Total claims", "Total cost", "CPU s"]
    show(header, itertools.chain(*(accuracy(real, options.runs, keys) for keys in (["bounds", "bands"], ["bounds"]))))
    with tempfile.TemporaryDirectory() as name:
        show(["Table", "Time", "Memory"], [wide(Path(name), options.rows)])
        if AIM.is_installed and not options.no_peers:
            show(["CPU s at epsilon 1", "AIM's", "Ratio"], [beside_aim(real, Path(name))])


if __name__ == "__main__":
    main()
