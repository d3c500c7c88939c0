import polars as pl
import pytest

from discreet.model.errors import InputError
from discreet.release.demo.portfolio import simulate_portfolio


@pytest.fixture(scope="module")
def policies():
    return simulate_portfolio(50_000)


def test_one_spec_serves_the_simulated_and_the_public_table(policies, public_data):
    public = pl.read_parquet(public_data("pg15.parquet"))
    assert policies.schema == public.schema
    for column in ("Age", "Bonus", "Value", "Density", "Numtppd", "Numtpbi", "Indtppd", "Indtpbi"):
        assert policies[column].mean() == pytest.approx(public[column].mean(), abs=0.2 * public[column].std())
    for column in ("PolNum", "Density"):
        assert set(policies[column]).isdisjoint(public[column])


def test_the_same_seed_gives_the_same_table():
    assert simulate_portfolio(100, seed=1).equals(simulate_portfolio(100, seed=1))
    assert not simulate_portfolio(100, seed=1).equals(simulate_portfolio(100, seed=2))


def test_chunks_share_a_map_and_no_policy_number():
    table = pl.concat(simulate_portfolio(5000, seed=chunk, offset=5000 * chunk) for chunk in range(3))
    assert table["PolNum"].n_unique() == table.height
    assert table.n_unique(["SubGroup2", "Group2", "Density"]) == table["SubGroup2"].n_unique()


def test_there_is_a_cost_exactly_where_there_is_a_claim(policies):
    for count, cost in (("Numtppd", "Indtppd"), ("Numtpbi", "Indtpbi")):
        assert ((policies[count] > 0) == (policies[cost] > 0)).all()


def test_columns_depend_on_each_other_as_in_a_real_portfolio(policies):
    def correlation(first, second):
        return policies.select(pl.corr(first, second)).item()

    assert (policies["Poldur"] <= policies["Age"] - 18).all()
    assert correlation("Age", pl.col("Occupation") == "Retired") > 0.5
    assert correlation("Age", "Bonus") < -0.2
    assert correlation("Value", "Group1") > 0.2
    assert correlation("Numtppd", "Bonus") > 0.15


def test_one_row_is_the_least():
    assert simulate_portfolio(1).schema == simulate_portfolio(1000).schema
    with pytest.raises(InputError, match="at least one row"):
        simulate_portfolio(0)
