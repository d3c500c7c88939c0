"""The simulated motor portfolio over several years, with each claim on its own. It describes nobody."""

import numpy as np
import polars as pl
from numpy.random import Generator

from discreet.model.arrays import turns
from discreet.model.seeds import choose_seed
from discreet.release.demo.portfolio import YEAR, damage_rate, repair_costs, simulate_portfolio

FIRST_YEAR, YEARS = 2021, 4
_FIXED = ("PolNum", "Gender", "Occupation", "Type", "Category", "Group1", "Value", "Group2", "Density")
_YEARLY = ("PolNum", "CalYear", "Age", "Bonus", "Poldur", "Exppdays", "Numtppd", "Indtppd")
_LAPSE = 0.12
_FRAILTY_SHAPE = 1.5
"""Of the gamma factor by which a driver claims more or less than the tariff expects, in every year alike."""


def simulate_linked_portfolio(policies: int = 40_000, *, seed: int = 0) -> dict[str, pl.DataFrame]:
    """Three linked tables, `policies`, `years` and `claims`, in which a claim makes later claims more likely.

    Args:
        policies: How many. Each runs for up to four years.
        seed: The same seed gives the same tables.
    """
    random = np.random.default_rng([choose_seed(seed), 1])
    book = simulate_portfolio(policies, seed=seed).with_columns(
        CalYear=FIRST_YEAR + random.choice(YEARS, policies, p=[0.7, 0.1, 0.1, 0.1]),
        frailty=random.gamma(_FRAILTY_SHAPE, 1 / _FRAILTY_SHAPE, policies),
    )
    in_force, years, claims = book, [], []
    while len(in_force):
        lapses = random.random(len(in_force)) < _LAPSE
        year, its_claims = _one_year(
            in_force.with_columns(Exppdays=np.where(lapses, random.integers(30, YEAR, len(lapses)), YEAR)), random
        )
        years.append(year.select(_YEARLY))
        claims.append(its_claims)
        step = pl.when(pl.col("Numtppd") > 0).then(20 * pl.col("Numtppd")).otherwise(-10)
        in_force = year.filter(~lapses, pl.col("CalYear") < FIRST_YEAR + YEARS - 1).with_columns(
            pl.col("CalYear", "Age", "Poldur") + 1, (pl.col("Bonus") + step).clip(-50, 150)
        )
    single = pl.concat(claims).sort("Date", "PolNum")
    return {
        "policies": book.select(_FIXED),
        "years": pl.concat(years).sort("PolNum", "CalYear"),
        "claims": single.select(pl.int_range(1, pl.len() + 1).alias("ClaimNum"), pl.all()),
    }


def _one_year(policies: pl.DataFrame, random: Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Cover runs from 1 January. A policy's claims fall in equal parts of it, and so never on one day."""
    counts = np.minimum(random.poisson(damage_rate(policies) * policies["frailty"].to_numpy()), 10)
    claimant = np.repeat(np.arange(len(policies)), counts)
    rows = policies[claimant]
    part = rows["Exppdays"].to_numpy() // counts[claimant]
    day = pl.Series(turns(claimant) * part + random.integers(part))
    amounts = (repair_costs(rows) * random.lognormal(-0.32, 0.8, len(rows))).round(2)
    claims = rows.select(
        "PolNum", "CalYear", Date=pl.date("CalYear", 1, 1) + pl.duration(days=pl.lit(day)), Amount=amounts
    )
    return policies.with_columns(Numtppd=counts, Indtppd=np.bincount(claimant, amounts, len(policies)).round(2)), claims
