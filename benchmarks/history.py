"""How many people a yearly k-anonymous release holds back, under default settings, on a simulated book.

Each year everybody ages, a share of them is replaced, and 2% move. The sensitive column is a diagnosis, which lasts,
or a claim, which is new each year.
"""

import argparse
import os
import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from harness import show

import discreet

SPEC = """
[data]
path = "book.parquet"
population = "members"
{whose}
[columns]
sex = {{ role = "quasi" }}
age = {{ role = "quasi"{bands} }}
region = {{ role = "quasi" }}
{secret} = {{ role = "sensitive" }}
[recipients.university]
relationship = "external"
needs = "true-records"
purpose = "Research"
knows = ["sex", "age", "region"]
"""
MOVERS = 0.02


def regions(random, count, kinds):
    shares = 1 / np.arange(2, kinds + 2)
    return random.choice([f"Region {number}" for number in range(kinds)], count, p=shares / shares.sum())


def members(random, count, kinds):
    return pl.DataFrame(
        {
            "id": random.integers(10**14, 10**15, count),
            "sex": random.choice(["F", "M"], count),
            "age": random.integers(18, 81, count),
            "region": regions(random, count, kinds),
            "diagnosis": random.choice(["none", "asthma", "diabetes", "cancer"], count, p=[0.7, 0.15, 0.1, 0.05]),
        }
    )


def outcome(record, people):
    if record.unpassed:
        return record.unpassed[0].finding
    found = record.measured["k_anonymity"]
    return f"{found['held_back'] / people:.1%} ({found['information_kept']:.0%})"


def years(people, kinds, secret, options):
    random = np.random.default_rng(options.seed)
    book, replaced, shown = members(random, people, kinds), round(options.churn * people), []
    whose, dropped = ("one_row_per_person = true", ["id"]) if options.no_person else ('person = "id"', [])
    bands = "" if options.no_bands else ", bands = [30, 40, 50, 60, 70]"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DISCREET_HOME"] = str(Path(folder, "register"))
        (spec := Path(folder, "release.toml")).write_text(SPEC.format(secret=secret, whose=whose, bands=bands))
        for year in range(options.years):
            extract = book.drop(dropped).with_columns(claim=random.random(people) < 0.15)
            extract.write_parquet(Path(folder, "book.parquet"))
            started = time.process_time()
            record = discreet.run(spec, output=Path(folder, str(year))).records["university"]
            shown.append(outcome(record, people))
            moved = pl.Series(np.where(random.random(people) < MOVERS, regions(random, people, kinds), book["region"]))
            stayers = book.with_columns(pl.col("age") + 1, region=moved)[random.permutation(people)[replaced:]]
            book = pl.concat([stayers, members(random, replaced, kinds)])
    return [f"{people:,}", str(kinds), secret, *shown, f"{time.process_time() - started:.1f} s"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--regions", type=int, nargs="+", default=[4, 20])
    parser.add_argument("--secrets", nargs="+", default=["diagnosis", "claim"])
    parser.add_argument("--years", type=int, default=4)
    parser.add_argument("--churn", type=float, default=0.1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-person", action="store_true", help="extracts with no key by which to follow people")
    parser.add_argument("--no-bands", action="store_true", help="leave the bands of age to the search")
    given = parser.parse_args()
    print("Held back, and in brackets the information kept in the keys.")
    header = ["People", "Regions", "Sensitive", *(f"Year {year + 1}" for year in range(given.years)), "Last run's CPU"]
    show(header, (years(*each, given) for each in product(given.people, given.regions, given.secrets)))
