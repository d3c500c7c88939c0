import datetime
from functools import cache

import numpy as np
import polars as pl
import pytest
from linked_tables import BOOK, BOOK_SPEC, FLEETS, book, fleets, places, together, write_linked
from specs import fix_seeds, recipient, unpassed

import discreet
from discreet import InputError
from discreet.synthesis.linked.model import LinkedModel


@cache
def made():
    return discreet.synthesise_linked(BOOK, book(), seed=1).tables


def steps(years, column):
    ordered = years.sort("policy", "year")
    return ordered.select(pl.col(column).diff().over("policy")).to_series().drop_nulls()


def test_keys_are_fresh_and_link_every_row():
    tables = made()
    for name, link in BOOK.items():
        assert tables[name].schema == book()[name].schema
        assert not tables[name].select(link["key"]).is_duplicated().any()
        assert len(tables[name]) == pytest.approx(len(book()[name]), rel=0.1)
        if parent := link.get("parent"):
            assert tables[name].join(tables[parent], on=BOOK[parent]["key"], how="anti").is_empty()
    for name, key in (("clients", "client"), ("policies", "policy"), ("claims", "claim")):
        assert not set(tables[name][key]) & set(book()[name][key])


def test_a_write_that_is_stopped_leaves_no_new_table_beside_the_old_ones(tmp_path):
    def stop(progress):
        if progress.text == "Writing policies.csv":
            raise discreet.Cancelled

    (folder := tmp_path / "out").mkdir()
    (folder / "clients.csv").write_text("older")
    two = {name: BOOK[name] for name in ("clients", "policies")}
    with pytest.raises(discreet.Cancelled), discreet.listening(stop):
        discreet.synthesise_linked(two, {name: book()[name] for name in two}, rows=9, output=folder, format="csv")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"clients.csv": "older"}


def test_ages_rise_claims_lie_within_their_cover_and_totals_agree():
    tables = made()
    years = tables["years"].join(tables["policies"], on="policy").join(tables["clients"], on="client")
    assert (years["age"] == years["year"] - years["born"]).all()
    assert (steps(years, "year") == 1).all()
    claims = tables["claims"].join(years, on=["policy", "year"])
    assert claims.select(pl.col("day").is_between("begins", "ends").all()).item()
    assert not claims.select("policy", "day").is_duplicated().any()
    sums = claims.group_by("policy", "year").agg(pl.len(), pl.col("amount").sum())
    both = years.join(sums, on=["policy", "year"], how="left").fill_null(0)
    assert (both["number"] == both["len"]).all()
    assert np.allclose(both["cost"], both["amount"])


def test_cars_last_premiums_follow_claims_and_a_claim_tells_for_years():
    def figures(years):
        years = years.sort("policy", "year")
        claimed, rise = pl.col("number") > 0, (pl.col("premium") / pl.col("premium").shift()).over("policy")
        return years.select(
            same_car=(pl.col("value").diff().over("policy") == 0).mean(),
            after_claim=rise.filter(claimed.shift().over("policy")).mean(),
            after_none=rise.filter(~claimed.shift().over("policy")).mean(),
            three_years_on=claimed.filter(claimed.shift(3).over("policy")).mean(),
        ).row(0)

    real, synthetic = figures(book()["years"]), figures(made()["years"])
    assert synthetic[:3] == pytest.approx(real[:3], abs=0.02)
    assert synthetic[3] == pytest.approx(real[3], abs=0.07)
    assert real[3] > (book()["years"]["number"] > 0).mean() + 0.1


def test_claims_on_one_policy_tell_of_a_clients_next():
    def tie(tables):
        rates = tables["policies"].join(tables["years"].group_by("policy").agg(pl.col("number").mean()), on="policy")
        return rates.sort("policy").select(pl.corr("number", pl.col("number").shift().over("client"))).item()

    assert tie(book()) > 0.2
    assert tie(made()) == pytest.approx(tie(book()), rel=0.45)  # seeds give 0.25 to 0.44, against 0.43


def test_fleets_keep_their_usual_make_and_a_lone_giant_is_not_reproduced():
    tables = dict(fleets(800))
    giant = tables["covers"].sample(3000, with_replacement=True, seed=1)
    tables["covers"] = pl.concat(
        [tables["covers"], giant.with_columns(id=10**6 + pl.int_range(3000), firm=pl.lit(0, pl.Int64))]
    )
    synthetic = discreet.synthesise_linked(FLEETS, tables, seed=1, rows=2000).tables

    def alike(covers):
        return covers.group_by("firm").agg(pl.col("kind").unique_counts().max(), pl.len()).filter(pl.col("len") > 4)

    real, drawn = alike(fleets(800)["covers"]), alike(synthetic["covers"])
    assert 30 < drawn["len"].max() <= 80
    assert (drawn["kind"] / drawn["len"]).mean() == pytest.approx((real["kind"] / real["len"]).mean(), abs=0.08)
    losses = synthetic["losses"].join(synthetic["covers"], left_on="cover", right_on="id")
    assert losses.select(pl.col("date").is_between("start", "end").all()).item()


def small(people=300, **more):
    random = np.random.default_rng(0)
    owner = np.repeat(np.arange(people), 3)
    visits = {"id": owner, "month": [datetime.date(2020, month, 1) for month in (1, 2, 3)] * people}
    return {
        "people": pl.DataFrame({"id": np.arange(people), "mail": [f"p{n}@example.org" for n in range(people)]}),
        "visits": pl.DataFrame(
            visits | {"low": random.integers(0, 9, 3 * people), "high": random.integers(3, 12, 3 * people)}
        ),
        "rare": pl.DataFrame({"id": [1, 2, 3], "illness": ["A", "B", "C"]}),
    }


SMALL = {"people": {"key": "id"}, "visits": {"parent": "people", "time": "month"}, "rare": {"parent": "people"}}


def test_identifiers_and_a_table_of_few_people_are_left_out_and_a_rule_holds_in_every_row():
    result = discreet.synthesise_linked(SMALL, small(), seed=1, rules="low <= high")
    people, visits, rare = result.tables.values()
    assert (people.columns, list(result.left_out), rare.shape) == (["id"], ["mail"], (0, 2))
    assert (visits["low"] <= visits["high"]).all()
    assert visits["month"].value_counts()["count"].to_list() == [300] * 3


def test_the_order_of_the_files_rows_changes_nothing():
    shuffled = {name: rows.sample(fraction=1, shuffle=True, seed=1) for name, rows in small().items()}
    one, other = (discreet.synthesise_linked(SMALL, each, seed=3).tables for each in (small(), shuffled))
    assert one["visits"].equals(other["visits"])


def test_fewer_people_are_the_first_of_more_so_no_size_gets_a_second_chance():
    few, many = (discreet.synthesise_linked(SMALL, small(), seed=1, rows=rows).tables for rows in (200, 1500))
    assert (len(few["people"]), len(many["people"])) == (200, 1500)
    assert few["visits"].equals(many["visits"].head(600))
    assert many["people"]["id"].is_unique().all()


def test_one_long_key_and_one_odd_cell_leave_no_trace(tmp_path):
    def drawn(name, key, cell):
        tables = {
            table: rows.with_columns(pl.col("id").cast(pl.String).replace(*key)) for table, rows in small().items()
        }
        tables["visits"] = tables["visits"].with_columns(tables["visits"]["low"].cast(pl.String).scatter(5, cell))
        for table, rows in tables.items():
            rows.write_csv(tmp_path / f"{name}-{table}.csv")
        links = {table: link | {"path": str(tmp_path / f"{name}-{table}.csv")} for table, link in SMALL.items()}
        return discreet.synthesise_linked(links, seed=1).tables["visits"]

    plain = drawn("plain", ("299", "299"), "3")
    assert plain.equals(drawn("odd", ("299", "123456789"), "3.25"))
    assert drawn("text", ("3", "03"), "3").schema == plain.schema


def test_one_person_more_does_not_show_in_the_size():
    assert {discreet.synthesise_linked(SMALL, small(people), seed=1).rows for people in (301, 302)} == {300}


def test_yearly_terms_last_a_calendar_year_and_follow_each_other_without_overlap():
    random = np.random.default_rng(0)
    day = random.integers(0, 2500, 1500)
    policy, turn = places(np.minimum(random.geometric(0.2, 1500), (2900 - day) // 365))
    first = pl.Series(np.datetime64("2015-01-01") + day[policy])
    start = first.dt.offset_by(pl.Series(turn).cast(pl.String) + "y")
    terms = pl.DataFrame({"id": policy, "start": start, "end": start.dt.offset_by("1y").dt.offset_by("-1d")})
    links = {"policies": {"key": "id"}, "terms": {"parent": "policies", "time": "start"}}
    drawn = discreet.synthesise_linked(links, {"policies": terms.select("id").unique(), "terms": terms}, seed=1)
    year, gap = drawn.tables["terms"].select(
        year=(pl.col("start").dt.offset_by("1y") - pl.col("end")).dt.total_days(),
        gap=(pl.col("start") - pl.col("end").shift().over("id")).dt.total_days(),
    )
    assert (year == 1).mean() > 0.998
    assert (gap == 1).mean() > 0.998


def test_the_input_is_never_overwritten(tmp_path):
    with pytest.raises(InputError, match="would change the input"):
        discreet.synthesise_linked(write_linked(tmp_path, small(), SMALL), output=tmp_path)


def test_the_command_writes_a_file_for_each_table_and_refuses_a_flag_that_it_would_ignore(tmp_path, command):
    description = write_linked(tmp_path, small(), SMALL)
    assert command("synth", description, "--format", "csv", "-o", tmp_path / "out").status == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["people.csv", "rare.csv", "visits.csv"]
    assert "take no --copies" in command("synth", description, "--copies", 2, "-o", tmp_path / "out").err


def release(tmp_path, **more):
    entry = recipient("reinsurer", knows=["born", "region"], claims="number", **more)
    spec = write_linked(tmp_path, book(2000), BOOK, BOOK_SPEC + entry, "release.toml")
    return discreet.run(spec, output=tmp_path / "out").recipients["reinsurer"]


@pytest.mark.slow
def test_run_gives_an_outsider_every_table_of_a_small_book_and_sets_nobody_aside(tmp_path, monkeypatch):
    fix_seeds(monkeypatch)
    released = release(tmp_path)
    assert unpassed(released.folder) == []
    assert {"Whole histories", "Persistence", "Keys and links"} <= {check.name for check in released.checks}
    assert {path.stem for path in (released.folder / "package").glob("*.csv")} == {*BOOK, "dictionary"}
    assert len(pl.read_csv(released.folder / "package" / "clients.csv")) == 2000
    assert "__" not in (released.folder / "record.json").read_text("utf-8")


@pytest.mark.slow
def test_run_withholds_a_generator_that_copies_five_clients_even_if_the_file_is_too_short_to_hold_them(
    tmp_path, monkeypatch
):
    fit, draw, learnt = LinkedModel.fit, LinkedModel.draw, {}

    def remembering(rows, *rest):
        model = fit(rows, *rest)
        learnt[id(model)] = rows.take("clients", np.arange(5))
        return model

    def leaking(model, people, random):
        return together(together(draw(model, 500, random), learnt[id(model)]), draw(model, people - 505, random))

    monkeypatch.setattr(LinkedModel, "fit", remembering)
    monkeypatch.setattr(LinkedModel, "draw", leaking)
    fix_seeds(monkeypatch)
    released = release(tmp_path, rows=400)
    assert released.files_are_in == "withheld"
    assert "Whole histories" in unpassed(released.folder)


@pytest.mark.slow
def test_a_table_that_was_left_empty_can_be_evaluated(tmp_path):
    train = small(600) | {"rare": pl.DataFrame({"id": range(0, 600, 60), "illness": "A"})}
    held = {name: rows.with_columns(pl.col("id") + 600) for name, rows in train.items()}
    held["visits"] = held["visits"].with_columns(pl.col("low", "high").shuffle(1))
    discreet.synthesise_linked(SMALL, train, seed=1, output=tmp_path / "out", format="csv")
    result = discreet.evaluate_linked(SMALL, tmp_path / "out", train=train, holdout=held)
    assert (result.checks[0].status, list(result.views)) == ("pass", ["whole people", "visits"])
