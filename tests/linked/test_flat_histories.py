from functools import cache

import numpy as np
import polars as pl
import pytest
from linked_tables import book, places
from specs import fix_seeds, recipient, record_in, unpassed

import discreet
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.synthesis.options import SynthesisOptions
from discreet.synthesis.synthesise import synthesise_dataset


@cache
def panel(clients=1000, seed=1):
    tables = book(clients, seed)
    rows = (
        tables["years"]
        .join(tables["policies"], on="policy")
        .select("policy", "year", "age", "value", "number", "cover")
    )
    return rows.with_columns(pl.col("policy") + seed * 10**6)


@cache
def households(count=1500):
    random = np.random.default_rng(1)
    home, place = places(random.integers(1, 6, count))
    role = np.where(place == 0, "Head", np.where((place == 1) & (random.random(len(home)) < 0.7), "Spouse", "Child"))
    head = random.integers(25, 70, count)[home]
    age = np.select(
        [role == "Spouse", role == "Child"],
        [head + random.integers(-4, 5, len(home)), head - random.integers(20, 26, len(home))],
        head,
    )
    born = np.datetime64("2024-01-01") - 365 * age - random.integers(365, size=len(home))
    rows = {"home": home, "role": role, "age": age, "born": born, "roof": random.choice(["Tile", "Slate"], count)[home]}
    return pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=1)


def test_a_panel_keeps_its_histories_under_a_fresh_key():
    made = discreet.synthesise(panel(), person="policy", seed=1, rows=6000).table
    assert (made.schema, len(made)) == (panel().schema, 6000)
    assert not set(made["policy"]) & set(panel()["policy"])
    each = made.group_by("policy").agg(
        pl.len(), pl.n_unique("cover", "year"), born=(pl.col("year") - pl.col("age")).n_unique()
    )
    assert (each["cover"].max(), each["born"].max(), (each["year"] == each["len"]).all()) == (1, 1, True)
    assert each["len"].mean() == pytest.approx(len(panel()) / panel()["policy"].n_unique(), rel=0.1)


def test_dropping_the_person_draws_rows_one_by_one():
    assert "policy" not in discreet.synthesise(panel(), person="policy", drop="policy", seed=1, rows=9).table


@pytest.mark.parametrize("unused", ["born", "age"])
def test_a_household_has_one_head_one_roof_and_plausible_ages(unused):
    made = discreet.synthesise(households().drop(unused), person="home", seed=1).table
    if unused == "age":
        made = made.with_columns(age=2023 - pl.col("born").dt.year())
    each = made.group_by("home").agg(
        pl.n_unique("roof"), **{role: (pl.col("role") == role).sum() for role in ("Head", "Spouse")}
    )
    assert (each["roof"].max(), each["Head"].min(), each["Head"].max(), each["Spouse"].max()) == (1, 1, 1, 1)
    younger = pl.col("age").filter(pl.col("role") == "Head").first().over("home") - pl.col("age")
    gaps = made.with_columns(younger=younger).partition_by("role", as_dict=True)
    assert (gaps["Child",]["younger"] >= 14).mean() > 0.98
    assert (gaps["Spouse",]["younger"].abs() <= 10).mean() > 0.95


@pytest.mark.slow
def test_households_over_several_years_keep_both_keys():
    people = households(500).drop("born").with_row_index("who")
    rows = pl.concat(people.with_columns(pl.col("age") + n, year=2020 + n) for n in range(3))
    made = synthesise_dataset(open_dataset(rows, PrivacyUnit("who", "home")), SynthesisOptions(seed=1)).table
    each = made.group_by("who").agg(pl.n_unique("home", "role"), born=(pl.col("year") - pl.col("age")).n_unique())
    assert each.drop("who").max().row(0) == (1, 1, 1)
    assert made.filter(role="Head", year=2020)["home"].sort().equals(made["home"].unique().sort())


@pytest.mark.slow
def test_copied_histories_fail_the_evaluation_of_a_flat_table():
    fresh, longest = panel(2500, 3), panel(2500).filter(pl.len().over("policy") >= 7)
    copied = longest.filter(pl.col("policy").rank("dense") <= 20)
    leaking = pl.concat([fresh, copied]).with_columns(pl.col("policy").rank("dense"))
    result = discreet.evaluate_synthetic(panel(2500), leaking, holdout=panel(2500, 2), person="policy")
    assert result.finding("Whole histories").status == "fail"


@pytest.mark.slow
def test_run_releases_a_panel_as_histories(tmp_path, monkeypatch):
    fix_seeds(monkeypatch)
    panel(2500).write_parquet(tmp_path / "years.parquet")
    roles = "".join(f'{name} = {{ role = "quasi" }}\n' for name in panel().columns[1:])
    head = "[data]\npath = 'years.parquet'\npopulation = 'book'\nperson = 'policy'\n[columns]\n"
    (tmp_path / "release.toml").write_text(head + roles + recipient("reinsurer", knows=["age"]), "utf-8")
    released = discreet.run(tmp_path / "release.toml", output=tmp_path / "out").recipients["reinsurer"]
    assert unpassed(released.folder) == []
    assert "Whole histories" in {check.name for check in released.checks}
    assert pl.read_csv(released.folder / "package/data.csv")["policy"].is_duplicated().any()
    assert "fresh keys" in record_in(released.folder)["controls"]["Storage"][0]["value"]


def test_claims_that_are_not_yet_settled_are_kept():
    random = np.random.default_rng(0)
    claims = pl.DataFrame({"id": np.repeat(np.arange(800), 3), "is_open": random.random(2400) < 0.04})
    settled = pl.when(~pl.col("is_open")).then(pl.Series(random.integers(18_500, 19_700, 2400)).cast(pl.Date))
    made = discreet.synthesise(claims.with_columns(settled=settled), person="id", seed=0).table
    assert made["is_open"].mean() == pytest.approx(claims["is_open"].mean(), abs=0.02)
