"""What a reader who knows the method could learn from one file."""

import itertools

import numpy as np
import polars as pl
import pytest
from specs import recipient, record_in, unpassed, write_spec

import discreet
from discreet import InputError, k_anonymise

KEYS = ["town", "sex"]


def towns(size, men_in_d):
    places = [(town, sex) for town in "ABCD" for sex in "FM" for _ in range(men_in_d if town + sex == "DM" else size)]
    return pl.DataFrame(places, schema=KEYS, orient="row")


def anonymised(table, keys=KEYS, **options):
    return k_anonymise(table, keys, **{"k": 12, "seed": 0, "one_row_per_person": True, "search": False} | options)


@pytest.mark.parametrize("importance", ["ordered", "equal"])
def test_lent_rows_are_a_fair_sample_of_their_class(importance):
    """If they were chosen by value, the odd value in the pool would be that of the person it hides."""
    table = towns(500, 1).with_columns(illness=pl.int_range(pl.len()) % 5)
    options = {"sensitive": "illness", "diversity": 2, "importance": importance, "k": 200}
    lent = anonymised(table, **options).table.filter(pl.any_horizontal(pl.col(KEYS) == "*"))
    assert len(lent) == 200
    assert lent["illness"].value_counts()["count"].to_list() == pytest.approx([40] * 5, abs=15)


@pytest.mark.parametrize("recoding", ["global", "local"])
@pytest.mark.parametrize("amounts", [False, True])
def test_no_class_makes_a_minority_value_or_any_amount_near_certain(amounts, recoding):
    table, row = towns(100, 30), pl.int_range(pl.len())
    is_ill = (row % 10 == 0) | (pl.concat_str(KEYS) == "DM")
    table = table.with_columns(secret=is_ill * (row * 7919 % 1000 + 1 if amounts else 1))
    rows = anonymised(table, sensitive="secret", recoding=recoding, search=None).table
    assert rows.group_by(KEYS).agg((pl.col("secret") > 0).mean())["secret"].max() < 0.5
    assert rows["secret"].sum() == table["secret"].sum()


def test_each_exposed_class_vanishes_with_two_others_that_are_drawn_at_random():
    table = pl.DataFrame({"town": np.repeat(list("ABCDEFGHIJ"), 40)})
    table = table.with_columns(ill=(pl.int_range(400) % 10 == 0) | (pl.col("town") > "H"))
    shown = [frozenset(anonymised(table, "town", sensitive="ill", seed=seed).table["town"]) for seed in range(4)]
    assert all(len(each) == 5 and not each & {"I", "J"} for each in shown)
    assert len(set(shown)) > 1


def test_a_bound_on_suppression_is_shown_only_where_it_says_something():
    for_size = anonymised(towns(100, 7))
    table = towns(100, 30).with_columns(ill=(pl.int_range(pl.len()) % 10 == 0) | (pl.concat_str(KEYS) == "DM"))
    for_values = anonymised(table, sensitive="ill")
    assert (for_values.lower_bound, for_values.suppressed_cells > 0) == (0, True)
    assert "had to go" not in repr(for_values.page())
    assert "No choice of cells suppresses less" in repr(for_size.page())


def test_one_healthy_person_with_many_rows_hides_nobody():
    who = pl.col("who")
    table = pl.DataFrame({"who": [*range(400), *[400] * 50]})
    table = table.with_columns(town=who >= 388, ill=who.is_between(388, 399) | (who % 10 == 1))
    assert k_anonymise(table, "town", k=12, person="who", sensitive="ill").suppressed_cells >= 62


def test_a_stratum_that_gives_a_value_away_is_refused():
    table = towns(100, 30).with_columns(ill=pl.concat_str(KEYS) == "DM", age=1)
    with pytest.raises(InputError, match="Over 70% of a stratum"):
        anonymised(table, "age", strata=KEYS, sensitive="ill")


def test_weights_give_back_no_blanked_cell_and_keep_their_totals():
    generator = np.random.default_rng(0)
    table = pl.DataFrame({"age": generator.integers(0, 9, 900), "region": generator.integers(0, 9, 900)})
    table = table.with_columns(weight=100 + 37 * pl.col("region") ** 2)
    rows = anonymised(table, ["age", "region"], weight="weight").table
    assert (rows["region"] == "*").sum() > 100
    assert rows.group_by(pl.all()).len()["len"].min() >= 12
    totals = [each.group_by("age").agg(pl.sum("weight")).sort("age")["weight"].to_list() for each in (rows, table)]
    assert totals[0] == pytest.approx(totals[1], rel=1e-9)


def test_the_household_number_is_written_only_if_kept_and_then_its_make_up_is_counted():
    table = pl.DataFrame({"home": [1, 1, 2, 2, 3, 3, 3, 4], "sex": list("fmfmffmm")})
    assert anonymised(table, "sex", k=2, household="home").columns == ["sex"]
    assert anonymised(table, "sex", k=2, household="home", keep="home").singled_out == 4


@pytest.mark.parametrize("role", ["keys", "sensitive"])
@pytest.mark.parametrize("claims", [[48213.77], [48213.77, 9000], [48213.77, *[1.5] * 30]])
def test_no_mean_gives_back_the_amount_of_one_or_two_people(claims, role):
    table = pl.DataFrame({"all": 1, "claim": [*claims, *[0.0] * 200]})
    columns = {"keys": ["all", "claim"]} if role == "keys" else {"keys": "all", "sensitive": "claim"}
    result = anonymised(table, **columns, microaggregate="claim")
    assert result.table["claim"].cast(float).sum() < 50
    assert result.capped >= 1


@pytest.mark.parametrize("seed", range(5))
def test_microaggregation_cuts_where_the_error_is_least(seed):
    values = np.sort(np.random.default_rng(seed).lognormal(0, 0.6, 13) + 9)
    every_way = (np.split(values, cuts) for size in range(4) for cuts in itertools.combinations(range(13), size))
    least = min(sum(p.var() * len(p) for p in parts) for parts in every_way if min(map(len, parts)) >= 3)
    means = anonymised(pl.DataFrame({"x": values}), "x", k=3, microaggregate="x").table["x"].cast(float).sort()
    assert ((means.to_numpy() - values) ** 2).sum() == pytest.approx(least, rel=1e-4)


def test_small_counts_stay_counts_and_only_a_rare_top_is_merged():
    table = pl.DataFrame({"all": 1, "claims": [0] * 200 + [1] * 40 + [2] * 20 + [3, 9]})
    options = {"sensitive": "claims", "band_sensitive": True}
    assert set(anonymised(table, "all", **options).table["claims"]) == {"0", "1", "over 1"}
    assert set(anonymised(table.head(260), "all", **options).table["claims"]) == {0, 1, 2}
    assert set(anonymised(table, "claims", band={"claims": [0, 5]}, k=2).table["claims"]) >= {"0"}
    assert "up to 0" in anonymised(table - 1, "claims", band={"claims": [0]}).table["claims"]


def test_a_key_that_is_given_up_hides_which_values_are_missing():
    table = pl.DataFrame({"born": [None, *range(20)]})
    everything = {"group": {"born": {"(any)": ["(any)"]}}, "other": {"born": "(any)"}}
    assert anonymised(table, "born", **everything).table["born"].unique().to_list() == ["(any)"]


COLUMNS = """[columns]
Gender = { role = "quasi" }
Poldur = { role = "other" }
Value = { role = "other" }
Numtppd = { role = "sensitive" }
"""


@pytest.mark.slow
def test_k_holds_on_every_column_of_a_release_unless_the_recipient_cannot_know_it(tmp_path):
    trusted = recipient("trusted", "university") + 'cannot_know = { Value = "Our own valuation" }\n'
    for name, entry in {"open": recipient("open", "university", relationship="public"), "trusted": trusted}.items():
        (tmp_path / name).mkdir()
        spec = write_spec(tmp_path / name, entry, columns=COLUMNS, top="register = 'register'")
        discreet.run(spec, output=tmp_path / name / "out")
        assert not unpassed(tmp_path / name / "out" / name)
    public, exact = (
        pl.read_csv(tmp_path / n / "out" / n / "package/data.csv", infer_schema=False) for n in ("open", "trusted")
    )
    assert public.group_by("Gender", "Poldur", "Value").len()["len"].min() >= 20
    assert public["Poldur"].n_unique() > 2
    alone = exact.drop("Numtppd").is_unique().sum()
    assert alone > 1000
    assert f"single out {alone:,} of 6,000" in record_in(tmp_path / "trusted/out/trusted")["gets"]
    assert f"single out {alone:,}" in (tmp_path / "trusted/out/index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"relationship": "public"}, "among the public"), ({"knows": ["Value"]}, "under both"), ({}, "needs a reason")],
)
def test_cannot_know_is_checked(settings, message, tmp_path):
    spec = write_spec(tmp_path, recipient("university", cannot_know=["Value"], **settings), columns=COLUMNS)
    with pytest.raises(InputError, match=message):
        discreet.run(spec, output=tmp_path / "out")
