"""A simulated motor portfolio, for the demo, the docs and the benchmarks. It describes nobody.

Its columns are named and typed like those of the 2015 pricing game (`pg15training` in CASdatasets), so that one spec
serves both tables. Every value comes from the model below.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from discreet.model.arrays import logistic
from discreet.model.errors import InputError
from discreet.model.seeds import choose_seed

FIRST_POLICY = 700_000_001
YEAR = 365
_DAMAGE = 0.029

OCCUPATIONS = ("Employed", "Self-employed", "Housewife", "Unemployed", "Retired")
OCCUPATION_EFFECTS = np.array([0.0, -0.05, 0.15, 0.3, -0.5])
TYPES = ("A", "B", "C", "D", "E", "F")
TYPE_SHARES = (0.26, 0.23, 0.17, 0.16, 0.12, 0.06)
CATEGORIES = ("Small", "Medium", "Large")

# Each region's share of the policies, its number of subregions and its typical density.
REGIONS = {
    "L": (0.21, 110, 50),
    "M": (0.09, 40, 180),
    "N": (0.06, 30, 125),
    "O": (0.05, 25, 35),
    "P": (0.06, 30, 45),
    "Q": (0.20, 80, 140),
    "R": (0.16, 55, 240),
    "S": (0.05, 25, 40),
    "T": (0.06, 25, 65),
    "U": (0.06, 30, 95),
}


def simulate_portfolio(rows: int = 100_000, *, seed: int = 0, offset: int = 0) -> pl.DataFrame:
    """Motor policies, one a row, with rating factors, claim counts and claim costs.

    The same seed gives the same table. To make a large table in chunks, give each chunk its own `seed`, and as `offset`
    the number of rows before it: policy numbers then stay unique, and all chunks share one map of subregions.
    """
    if rows < 1 or offset < 0:
        raise InputError("A portfolio needs at least one row, and an offset of zero or more.")
    random = np.random.default_rng(choose_seed(seed))
    policies = pl.DataFrame(
        {
            "PolNum": FIRST_POLICY + offset + np.arange(rows, dtype=np.int64),
            "CalYear": random.integers(2009, 2011, rows),
            **_drivers(random, rows),
            **_cars(random, rows),
            "Exppdays": np.where(random.random(rows) < 0.7, YEAR, random.integers(90, YEAR, rows)),
        }
    ).hstack(_places(random, rows))
    return policies.with_columns(**_claims(random, policies)).select(
        *("PolNum", "CalYear", "Gender", "Type", "Category", "Occupation", "Age", "Group1", "Bonus", "Poldur"),
        *("Value", "Adind", "SubGroup2", "Group2", "Density", "Exppdays", "Numtppd", "Numtpbi", "Indtppd", "Indtpbi"),
    )


def _drivers(random: Generator, rows: int) -> dict[str, pl.Series]:
    age = 18 + (58 * random.beta(1.2, 1.75, rows)).astype(np.int64)
    male = random.random(rows) < 0.58 + 0.002 * (age - 18)
    working = np.searchsorted([0.42, 0.62, 0.84], random.random(rows) * np.where(age < 28, 1, 0.94))
    working = np.where((working == 2) & male & (random.random(rows) < 0.8), 0, working)
    retired = random.random(rows) < logistic((age - 61) / 2.5)

    # Everyone starts at zero. A clean year takes ten off and a claim adds to it, so it falls with experience.
    years_driving = age - 18
    penalty = random.exponential(7.0, rows) * (random.random(rows) < 0.5)
    steps = np.rint(penalty - np.minimum(years_driving * random.uniform(0.1, 0.5, rows), 5))
    return {
        "Gender": _labelled(("Female", "Male"), male.astype(np.int64)),
        "Occupation": _labelled(OCCUPATIONS, np.where(retired, 4, working)),
        "Age": pl.Series(age),
        "Bonus": pl.Series(10 * np.clip(steps, -5, 15).astype(np.int64)),
        "Poldur": pl.Series((random.beta(0.9, 1.4, rows) * (np.minimum(years_driving, 15) + 1)).astype(np.int64)),
        "Adind": pl.Series(random.random(rows) < logistic((age - 41) / 25)).cast(pl.Int64),
    }


def _cars(random: Generator, rows: int) -> dict[str, pl.Series]:
    kind = random.choice(len(TYPES), rows, p=TYPE_SHARES)
    size = np.searchsorted([-0.2, 0.8], 0.2 * kind + random.normal(0, 1, rows))
    group = np.clip(np.rint(7 + 2 * size + 0.7 * kind + random.normal(0, 3.8, rows)), 1, 20).astype(np.int64)
    share_of_range = logistic(-2.2 + 0.5 * size + 0.06 * kind + 0.05 * group + random.normal(0, 0.85, rows))
    return {
        "Type": _labelled(TYPES, kind),
        "Category": _labelled(CATEGORIES, size),
        "Group1": pl.Series(group),
        "Value": pl.Series(1000 + 5 * (9800 * share_of_range).astype(np.int64)),
    }


def _places(random: Generator, rows: int) -> pl.DataFrame:
    """A subregion determines its region and its density. The map has its own seed, so every table shares it."""
    surveyor = np.random.default_rng(1)
    subregions = []
    for region, (share, count, density) in REGIONS.items():
        shares = share * surveyor.dirichlet(np.full(count, 8.0))
        densities = 12 + 288 * logistic(np.log(density / (300 - density)) + surveyor.normal(-0.1, 0.5, count))
        subregions += [(f"{region}{n + 1}", region, round(densities[n], 6), shares[n]) for n in range(count)]
    places = pl.DataFrame(subregions, schema=["SubGroup2", "Group2", "Density", "share"], orient="row")
    return places.drop("share")[random.choice(places.height, rows, p=places["share"].to_numpy())]


def damage_rate(policies: pl.DataFrame) -> NDArray[np.float64]:
    """The property claims that the rating factors and the exposure lead one to expect."""
    return _DAMAGE * _relativities(policies)


def repair_costs(policies: pl.DataFrame) -> NDArray[np.float64]:
    return np.asarray(480 + 0.014 * policies["Value"].to_numpy())


def _relativities(policies: pl.DataFrame) -> NDArray[np.float64]:
    score = policies.select(
        1.1 * (-(pl.col("Age") - 18) / 12).exp()
        + 0.3 * (pl.col("Gender") == "Male")
        + pl.col("Occupation").replace_strict(OCCUPATIONS, OCCUPATION_EFFECTS)
        + 0.0105 * pl.col("Bonus")
        + 0.045 * pl.col("Group1")
        + 0.0042 * pl.col("Density")
        - 0.025 * pl.col("Poldur")
        + (pl.col("Exppdays") / YEAR).log()
    )
    return np.asarray(np.exp(score.to_series().to_numpy()))


def _claims(random: Generator, policies: pl.DataFrame) -> dict[str, pl.Series]:
    """Counts are Poisson given the rating factors and a frailty; a cost is the sum of long-tailed claims."""
    rows = policies.height
    rate = _relativities(policies) * random.gamma(3, 1 / 3, rows)
    damage, injury = random.poisson(_DAMAGE * rate), random.poisson(0.009 * rate)
    return {
        "Numtppd": pl.Series(damage),
        "Numtpbi": pl.Series(injury),
        "Indtppd": _costs(random, damage, repair_costs(policies), spread=0.8),
        "Indtpbi": _costs(random, injury, np.full(rows, 4700.0), spread=1.0),
    }


def _costs(random: Generator, claims: NDArray[np.int64], mean: NDArray[np.float64], spread: float) -> pl.Series:
    claimant = np.repeat(np.arange(len(claims)), claims)
    amounts = mean[claimant] * random.lognormal(-(spread**2) / 2, spread, len(claimant))
    return pl.Series(np.bincount(claimant, amounts, minlength=len(claims)), dtype=pl.Float64).round(2)


def _labelled(labels: Sequence[str], codes: NDArray[np.int64]) -> pl.Series:
    return pl.Series(labels).gather(codes)
