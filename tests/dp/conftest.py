import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def people():
    """Made-up policies, one row for each person."""
    generator, size = np.random.default_rng(0), 20_000
    days = generator.integers(30, 366, size)
    return pl.DataFrame(
        {
            "sex": generator.choice(["f", "m"], size),
            "region": generator.choice(["east", "north", "west"], size, p=[0.6, 0.39, 0.01]),
            "age": generator.integers(18, 91, size),
            "value": generator.lognormal(9, 0.7, size),
            "days": days,
            "claims": generator.poisson(days / 365 * 0.3),
        }
    )


@pytest.fixture(scope="session")
def declared():
    return {
        "one_row_per_person": True,
        "bounds": {"age": (18, 100), "value": (0, 30_000), "claims": (0, 3), "days": (0, 366)},
        "values": {"sex": ["m", "f"], "region": ["west", "east", "north"]},
    }
