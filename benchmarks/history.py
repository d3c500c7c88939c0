"""How many people a yearly k-anonymous release holds back, under default settings, on a simulated book.

Each year everybody ages, a share of them is replaced, and 2% move. The sensitive column is a diagnosis, which lasts,
a code, which is one of 150 finer diagnoses, or a claim, which is new each year. Secret draws follow `--seed` too.
"""

import argparse
import os
import secrets
import tempfile
import time
from itertools import product
from pathlib import Path
from random import Random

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


def with_codes(book):
    """Each diagnosis has 50 codes, of which the first are the commonest."""
    number = (51 ** (pl.col("id") % 10**6 / 10**6)).cast(pl.Int32)
    return book.with_columns(
        code=pl.when(diagnosis="none").then("diagnosis").otherwise(pl.format("{} {}", "diagnosis", number))
    )


def outcome(record, people):
    if record.unpassed:
        return record.unpassed[0].finding
    found = record.measured["k_anonymity"]
    return f"{found['held_back'] / people:.1%} ({found['information_kept']:.0%})"


def years(people, kinds, secret, options):
    random, secrets.randbits = np.random.default_rng(options.seed), Random(options.seed).getrandbits
    book, replaced, shown = members(random, people, kinds), round(options.churn * people), []
    whose, dropped = ("one_row_per_person = true", ["id"]) if options.no_person else ('person = "id"', [])
    bands = "" if options.no_bands else ", bands = [30, 40, 50, 60, 70]"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["DISCREET_HOME"] = str(Path(folder, "register"))
        (spec := Path(folder, "release.toml")).write_text(SPEC.format(secret=secret, whose=whose, bands=bands))
        for year in range(options.years):
            extract = with_codes(book).drop(dropped).with_columns(claim=random.random(people) < 0.15)
            extract.write_parquet(Path(folder, "book.parquet"))
            started = time.process_time()
            record = discreet.run(spec, output=Path(folder, str(year))).records["university"]
            shown.append(outcome(record, people))
            moves = pl.Series(random.random(people) < MOVERS)
            moved = pl.Series(np.where(moves, regions(random, people, kinds), book["region"]))
            key = pl.col("id") + 10**6 * (moves & options.new_keys).cast(pl.Int64)
            stayers = book.with_columns(key, pl.col("age") + 1, region=moved)[random.permutation(people)[replaced:]]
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
    parser.add_argument("--new-keys", action="store_true", help="whoever moves gets a new key")
    parser.add_argument("--no-bands", action="store_true", help="leave the bands of age to the search")
    given = parser.parse_args()
    print("Held back, and in brackets the information kept in the keys.")
    header = ["People", "Regions", "Sensitive", *(f"Year {year + 1}" for year in range(given.years)), "Last run's CPU"]
    show(header, (years(*each, given) for each in product(given.people, given.regions, given.secrets)))
