"""A column's type, precision, signs and gaps in the output rest on 20 people or more."""

import numpy as np
import polars as pl
import pytest
from specs import fix_seeds, recipient

import discreet
from discreet.synthesis.columns.grid import Steps, find_grid
from discreet.synthesis.columns.raw import RawColumn
from discreet.synthesis.people import People

C = pl.col
ROWS = 900
DAYS = pl.date_range(pl.date(2022, 1, 1), pl.date(2023, 12, 31), eager=True)
MONTHS = pl.date_range(pl.date(2010, 1, 1), pl.date(2023, 12, 1), "1mo", eager=True)
SPELLINGS = {
    "half": (range(18, 90), "33.5"),
    "infinite": (range(18, 90), "inf"),
    "word": (range(6), "many"),
    "zero": (range(1, 12), "007"),
    "twice": (["1.1", "2.5", "3.7"], "1.10"),
    "truth": (["true", "false"], "maybe"),
    "moment": (DAYS, "2022-05-05 14:30:00"),
    "date": (MONTHS[:30], "soon"),
    "time": (["08:00:00", "12:30:00", "17:15:00"], "noon"),
    "empty": ([None], "12"),
}


def spelt(strays):
    def column(name, usual, odd, seed):
        cells = pl.Series(name, list(usual)).cast(pl.String).sample(ROWS, with_replacement=True, seed=seed)
        return cells.scatter(np.arange(strays) + 30 * seed + 5, odd)

    return pl.DataFrame([column(name, *each, at) for at, (name, each) in enumerate(SPELLINGS.items())])


def drawn(real, **options):
    return discreet.synthesise(real, seed=0, one_row_per_person=True, **options).table


def test_a_few_stray_cells_change_no_type_but_many_do(tmp_path):
    made = {}
    for strays in (0, 1, 19, 20):
        spelt(strays).write_csv(tmp_path / "real.csv")
        made[strays] = drawn(tmp_path / "real.csv")
    assert made[0].schema == made[1].schema == made[19].schema
    assert not any(each.has_nulls() for each in made[19].drop("empty"))
    assert all(made[20].schema[name] != made[0].schema[name] for name in SPELLINGS)


def test_nor_does_one_show_in_a_package(tmp_path, monkeypatch):
    fix_seeds(monkeypatch)
    names = ["half", "word", "moment", "empty"]
    spelt(1)[names].write_csv(tmp_path / "real.csv")
    head = "[data]\npath = 'real.csv'\npopulation = 'p'\none_row_per_person = true\n[columns]\n"
    columns = "".join(f"{name} = {{ role = 'quasi' }}\n" for name in names)
    (tmp_path / "release.toml").write_text(head + columns + recipient("p", "reinsurer", knows=[], target=None), "utf-8")
    record = discreet.run(tmp_path / "release.toml", output=tmp_path / "out").records["p"]
    files = tmp_path / "out" / "p" / record.files_are_in
    assert pl.read_csv(files / "dictionary.csv")["type"].to_list() == ["integer", "integer", "date", "text"]


def test_one_code_with_no_label_does_not_hide_the_labels(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    real = pl.DataFrame({"sex": [1.0, 2.0] * 50 + [9.0]}).to_pandas()
    pyreadstat.write_sav(real, tmp_path / "real.sav", variable_value_labels={"sex": {1: "man", 2: "woman"}})
    assert set(drawn(tmp_path / "real.sav")["sex"]) == {"man", "woman"}


def test_declared_text_stays_text_and_a_rule_may_name_an_empty_column(tmp_path):
    spelt(1)["word", "empty"].write_csv(tmp_path / "real.csv")
    assert drawn(tmp_path / "real.csv", as_text="word", rules="empty > 3").dtypes == [pl.String, pl.String]


@pytest.mark.parametrize("strays", [1, 19, 40])
def test_nor_do_a_few_gaps_refunds_or_exceptions(strays):
    random, is_odd = np.random.default_rng(0), pl.int_range(3_000) < strays
    cost, start = random.lognormal(5, 1, 3_000).round(2), random.integers(300, size=3_000)
    real = pl.DataFrame({"cost": cost, "start": start, "end": start + random.integers(1, 300, 3_000)}).with_columns(
        pl.when(is_odd).then(-C("cost")).otherwise("cost"),
        pl.when(is_odd).then("start").otherwise("end").alias("end"),
        kind=pl.when(~is_odd).then(pl.lit("car")),
        day=pl.when(is_odd).then(pl.lit("soon")).otherwise(DAYS.sample(3_000, with_replacement=True, seed=0).cast(str)),
        band=pl.when(is_odd).then((C("start") // 100 + 1) % 3).otherwise(C("start") // 100).cast(str),
    )
    made = drawn(real.sample(fraction=1, shuffle=True, seed=0), rows=30_000)
    shown = made.select(
        cost=C("cost") < 0,
        end=C("end") == C("start"),
        kind=C("kind").is_null(),
        day=C("day").is_in(["soon", "(other)"]),
        band=C("band") != (C("start") // 100).cast(str),
    )
    assert {each.name: each.any() for each in shown} == dict.fromkeys(shown.columns, strays >= 20)


def grid_of(column, person=None):
    person = np.arange(len(column)) if person is None else person
    return find_grid(RawColumn.of(column, People(person, np.ones(len(person)), 20)))


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (DAYS.filter(DAYS.dt.weekday() < 6), DAYS.filter(DAYS.dt.weekday() == 7)),
        (MONTHS, DAYS[14:17]),
        (DAYS.cast(pl.Datetime), DAYS[:20].cast(pl.Datetime).dt.offset_by("1h")),
        (pl.Series(np.arange(18.0, 90)), pl.Series([33.5])),
        (pl.Series(np.arange(0, 200, 5)), pl.Series([7, 8, 9])),
        (pl.Series(np.arange(0, 1_300, 13)), pl.Series([7, 8, 9])),
    ],
    ids=["working days", "month starts", "midnights", "whole years", "fives", "thirteens"],
)
def test_a_few_people_cannot_make_a_grid_finer_but_many_can(usual, odd):
    def grid(holders):
        column = pl.concat([usual.sample(ROWS, with_replacement=True, seed=1), *[odd] * holders])
        return grid_of(column, np.append(np.arange(ROWS), np.repeat(ROWS + np.arange(holders), len(odd))))

    assert grid(0) == grid(1) == grid(19) != grid(20)


def test_chance_makes_no_grid_coarser():
    random = np.random.default_rng(0)
    grids = [grid_of(pl.Series(random.integers(10_000, size=40))) for _ in range(100)]
    assert set(grids) == {Steps(0, 1)}
