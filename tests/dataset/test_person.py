import datetime

import numpy as np
import polars as pl
import pytest

import discreet
from discreet.dataset.columns import ColumnSpec
from discreet.dataset.opening import open_dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.model.errors import InputError
from discreet.tables import probing

NOBODY, ONE_ROW = PrivacyUnit(), PrivacyUnit(one_row_per_person=True)


def people(count=300, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "who": np.arange(count),
            "sex": random.choice(["F", "M"], count),
            "born": pl.Series(random.integers(-9_000, 11_000, count)).cast(pl.Date),
            "age": random.integers(18, 80, count),
            "pay": random.lognormal(10.5, 0.5, count).round(2),
            "ward": random.choice(list("abcde"), count),
        }
    )


def repeated(rows, shape, seed=0):
    """Each person's row, several times over, with a period and an amount that differ."""
    random = np.random.default_rng(seed)
    counts = np.full(len(rows), 24) if shape in ("by person", "by month") else random.geometric(0.15, len(rows))
    panel = rows[np.repeat(np.arange(len(rows)), counts)]
    panel = panel.with_columns(t=pl.int_range(pl.len()).over("who"), spent=random.exponential(50, len(panel)).round(2))
    if shape == "uneven":
        return panel.drop("t").sample(fraction=1, shuffle=True, seed=seed)
    return panel.sort("t", "who") if shape == "by month" else panel


def opaque(rows):
    return rows.rename({name: f"v{index}" for index, name in enumerate(rows.columns) if name != "key"})


KEYS = {
    "e-mail": pl.format("p{}@example.org", "who"),
    "code": pl.format("K{}", "who"),
    "number": pl.col("who") + 1,
    "long number": 10**9 + pl.col("who") * 7_919_011,
    "telephone": pl.format("+44 7700 9{}", pl.col("who").cast(pl.String).str.zfill(5)),
}


@pytest.mark.parametrize("shape", ["by person", "by month", "uneven"])
@pytest.mark.parametrize("kind", KEYS)
def test_a_key_is_found_from_its_values_however_it_repeats(kind, shape, caplog):
    rows = opaque(repeated(people(), shape).with_columns(key=KEYS[kind]).drop("who"))
    dataset = open_dataset(rows, NOBODY)
    assert (dataset.unit.person, dataset.unit.found, dataset.people) == ("key", True, 300)
    assert '"key"' in caplog.text
    with pytest.raises(InputError, match=r'same "key".*person=\'key\' in place of'):
        open_dataset(rows, ONE_ROW)


@pytest.mark.parametrize("shape", ["by person", "by month", "uneven"])
@pytest.mark.parametrize("details", [("sex", "born", "pay"), ("born", "pay"), ("sex", "age", "ward", "pay")])
def test_blocks_without_a_key_stop_the_work_until_they_are_grouped(details, shape):
    rows = repeated(people(), shape).drop({*people().columns} - {*details})
    rows = opaque(rows) if "born" in details or shape != "uneven" else rows.rename({"pay": "salary"})
    for unit in (NOBODY, ONE_ROW):
        with pytest.raises(InputError, match="Blocks of rows") as raised:
            open_dataset(rows, unit)
    assert open_dataset(rows, PrivacyUnit(raised.value.remedy.parts[0].value)).people == 300


def test_strangers_who_share_one_detail_do_not_hide_the_blocks():
    coarse = people(3_000).with_columns(pl.col("pay").round_sig_figs(2), pl.col("born").dt.truncate("10d"))
    with pytest.raises(InputError, match="Blocks of rows"):
        open_dataset(opaque(repeated(coarse, "uneven").drop("who")), NOBODY)


def test_the_periods_of_a_policy_are_grouped_where_they_follow_one_another():
    random = np.random.default_rng(0)
    policies = pl.DataFrame({f"c{index}": random.integers(9, size=2_000) for index in range(7)})
    policies = policies.with_columns(sex=random.choice(["F", "M"], 2_000))
    rows = policies[np.repeat(np.arange(2_000), random.integers(1, 3, 2_000))]
    rows = rows.with_columns(exposure=random.random(len(rows)))
    assert open_dataset(rows, NOBODY).people == policies.n_unique()


def strangers(count=6_000, seed=0):
    random = np.random.default_rng(seed)
    thing = random.zipf(1.2, count) % 700
    facts = random.lognormal(6, 0.5, (4, 700)).round(1)[:, thing]
    return people(count, seed).drop("who"), pl.Series(thing), facts


def town_and_density(rows, thing, facts):
    return rows.with_columns(town="T" + thing.cast(pl.String), density=facts[0], region=thing % 12)


def model_and_weight(rows, thing, facts):
    return rows.with_columns(model="Model " + thing.cast(pl.String), kg=facts[0], kw=facts[1], price=facts[2])


def tariff_premium(rows, thing, facts):
    factors = pl.col("age") * 7.31 + pl.col("ward").rank("dense") * 0.17 + (pl.col("sex") == "F") * 0.03
    return rows.drop("born", "pay").with_columns(premium=factors, birth_year=2026 - pl.col("age"))


def age_from_birth(rows, thing, facts):
    days = (datetime.date(2026, 1, 1) - pl.col("born")).dt.total_days()
    return rows.drop("sex").with_columns(age=days / 365.25, year=pl.col("born").dt.year(), day=days % 7)


def cluster_means(rows, thing, facts):
    rows = rows.select("sex", "ward", "pay", "age").sort("sex", "ward", "pay")
    return rows.with_columns(
        pl.col("pay", "age").mean().over("sex", "ward", pl.int_range(pl.len()).over("sex", "ward") // 5)
    )


def households(rows, thing, facts):
    home = np.sort(np.random.default_rng(0).integers(1_500, size=len(rows)))
    return rows.with_columns(home=home, rooms=home * 7 % 5, member=pl.int_range(pl.len()).over(pl.Series(home)))


def banded_keys(rows, thing, facts):
    return rows.select("sex", "ward", pl.col("age") // 10).sort(pl.all())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "make", [town_and_density, model_and_weight, tariff_premium, age_from_birth, cluster_means, households, banded_keys]
)
def test_what_strangers_share_is_no_person(make, seed):
    rows = make(*strangers(seed=seed))
    # With no sex or birth to tell them apart, the numbered members of a home look just like a person's periods.
    for table in (rows, opaque(rows), *[rows.drop("sex", "born", strict=False)] * (make is not households)):
        assert open_dataset(table, ONE_ROW).unit == ONE_ROW


def test_a_town_is_no_person_in_a_table_so_small_that_few_share_one():
    rows = people(60).select("age", sex=pl.Series(["F", "M"] * 30), town=pl.format("T{}", pl.col("who") % 55))
    assert open_dataset(rows, ONE_ROW).unit == ONE_ROW


@pytest.fixture
def fleet():
    """One client has 60 rows, and each of the others one."""
    rows = people(1_000).with_columns(key=pl.format("C{}", "who")).drop("who", "born")
    return pl.concat([rows, *[rows.tail(1)] * 59])


def test_one_fleet_is_enough(fleet):
    assert open_dataset(fleet, NOBODY).people == 1_000


@pytest.mark.parametrize("key", [KEYS["long number"], KEYS["e-mail"]], ids=["number", "e-mail"])
def test_one_fleet_is_found_anywhere_in_a_long_table(key, monkeypatch):
    monkeypatch.setattr(probing, "_ROWS_COUNTED_WHOLE", 1_000)
    rows = people(30_000).with_columns(client_id=key).drop("who")
    rows = pl.concat([rows[:5_000], *[rows[5_000]] * 60, rows[5_001:]])
    assert open_dataset(rows, NOBODY).people == 30_000


def with_large_client(rows, details, size):
    """Some rows, scattered over the table, are given the first one's details."""
    is_theirs = pl.int_range(pl.len()) % (len(rows) // size) == 0
    return rows.with_columns(pl.when(is_theirs).then(pl.first(name)).otherwise(name).alias(name) for name in details)


@pytest.mark.parametrize(("count", "size"), [(400, 10), (3_000, 12), (200_000, 25)])
@pytest.mark.parametrize(
    "details", [("sex", "born", "pay"), ("born", "pay"), ("sex", "age", "salary"), ("sex", "age", "street")]
)
def test_one_large_client_is_found_without_a_key(details, count, size):
    rows = people(count).with_columns(salary="pay", street=pl.format("{} High Street, Leeds", "who"))
    rows = with_large_client(rows.select(*details, "ward"), details, size)
    with pytest.raises(InputError, match="Some rows seem to be one person's") as raised:
        open_dataset(rows, ONE_ROW)
    assert open_dataset(rows, PrivacyUnit(raised.value.remedy.parts[0].value)).people == rows.n_unique(details)


@pytest.mark.parametrize("count", [2_000, 200_000])
def test_people_of_one_age_and_unknown_birthdays_are_no_client(count):
    rows, row = people(count).select("sex", "born", "ward", salary="pay"), pl.int_range(pl.len())
    days = (datetime.date(2020, 1, 1) - pl.col("born")).dt.total_days()
    rows = rows.with_columns(age=days // 365, years=days / 365.25, is_young=days < 8_000)
    for unknown in (
        {"born": datetime.date(1900, 1, 1), "sex": "M", "ward": "firm"},
        {"born": datetime.date(1960, 6, 15), "ward": "abroad"},
        {"salary": 12_345.67, "age": 21},
    ):
        filled = (pl.when(row < 40).then(pl.lit(value)).otherwise(name).alias(name) for name, value in unknown.items())
        assert open_dataset(rows.with_columns(filled), ONE_ROW).unit == ONE_ROW


def test_an_empty_key_is_not_ignored_and_there_is_a_way_on(fleet):
    rows = fleet.with_columns(pl.when(pl.int_range(pl.len()) > 2).then("key"))
    with pytest.raises(InputError, match='same "key"'):
        open_dataset(rows, ONE_ROW)
    with pytest.raises(InputError, match=r"empty in row 1\..*empty_person='drop'"):
        _ = open_dataset(rows, NOBODY).people
    dropped, separate = (open_dataset(rows, NOBODY, reading={"empty_person": how}) for how in ("drop", "separate"))
    assert (dropped.people, dropped.table.row_count) == (997, 1_056)
    assert (separate.people, separate.table.row_count) == (1_000, 1_059)


def test_a_placeholder_or_a_slip_is_not_a_person():
    rows = people(1_000).with_columns(key=pl.format("p{}@example.org", "who")).drop("who")
    row = pl.int_range(pl.len())
    for key in (pl.when(row % 3 == 0).then(pl.lit("none")), pl.when(row == 0).then(pl.col("key").last())):
        assert open_dataset(rows.with_columns(key=key.otherwise("key")), ONE_ROW).unit == ONE_ROW


def test_a_false_alarm_is_overruled_by_naming_the_column(fleet):
    assert open_dataset(fleet, ONE_ROW, reading={"shared": "KEY"}).people == len(fleet)


def test_a_key_that_is_used_as_an_attribute_is_not_taken_without_asking(fleet):
    with pytest.raises(InputError, match="counted as several"):
        open_dataset(fleet, NOBODY, {"key": ColumnSpec("quasi")})


@pytest.mark.parametrize("key", ["email", None])
@pytest.mark.parametrize("declared", ["n", "policy_year_id"])
def test_a_declared_person_that_splits_people_is_refused(declared, key):
    rows = repeated(people(), "by month").with_columns(email=KEYS["e-mail"]).drop("who", *["email"] * (key is None))
    with pytest.raises(InputError, match=f'"{declared}" would count them as several'):
        open_dataset(rows.with_row_index(declared, 5_000), PrivacyUnit(declared))


def test_a_policy_or_a_household_may_be_declared_the_person(caplog):
    rows = repeated(people(), "uneven").with_columns(email=KEYS["e-mail"], home=pl.col("who") // 2).drop("who")
    assert open_dataset(rows, PrivacyUnit("home")).people == 150
    assert not caplog.text
    assert open_dataset(rows.with_row_index("policy_no"), PrivacyUnit("policy_no")).people == len(rows)
    assert '"email"' in caplog.text


@pytest.mark.parametrize("counted_whole", [10**6, 10**3])
@pytest.mark.parametrize("key", [KEYS["number"], KEYS["e-mail"], None], ids=["number", "e-mail", "none"])
def test_repeats_are_seen_beyond_the_sample(key, counted_whole, monkeypatch, tmp_path):
    """Two years, one after the other. No stretch of the sample holds anybody twice."""
    monkeypatch.setattr(probing, "_ROWS_COUNTED_WHOLE", counted_whole)
    monkeypatch.setattr(probing, "_CELLS_READ_WHOLE", counted_whole)
    rows = pl.concat(people(20_000).with_columns(year=year) for year in (2024, 2025))
    opaque(rows.with_columns(key=key).drop("who")).write_parquet(tmp_path / "years.parquet")
    with pytest.raises(InputError, match='same "key"' if key is not None else "Blocks of rows"):
        open_dataset(tmp_path / "years.parquet", ONE_ROW)


@pytest.mark.parametrize(
    ("name", "person"),
    [
        ("pg15", None),
        ("survey", None),
        ("households", None),
        ("adult/adult", None),
        ("portfolios/ICB1", None),
        ("pg17_policies", "id_client"),
        ("portfolios/beMTPL16", "insurance_contract"),
    ],
)
def test_public_tables_with_and_without_their_names(name, person, public_data):
    rows = pl.read_parquet(public_data(f"{name}.parquet"))
    assert open_dataset(rows, NOBODY).unit.person == person
    assert open_dataset(opaque(rows), NOBODY).unit.person == (person and f"v{rows.columns.index(person)}")


def test_a_split_keeps_people_together_and_adds_no_column():
    rows = repeated(people(), "uneven").with_columns(key=KEYS["code"]).drop("who")
    for table, person in ((rows, None), (rows.drop("key"), "born+pay")):
        train, holdout = discreet.split(table, person=person, seed=0)
        assert (train.columns, holdout["pay"].n_unique()) == (table.columns, 60)
        assert not {*train["pay"]} & {*holdout["pay"]}


@pytest.mark.parametrize("count", [1, 2, 40, 3_000])
def test_any_type_of_column_can_be_looked_at(count, monkeypatch):
    monkeypatch.setattr(probing, "_MOST_ROWS", 2_000)
    random = np.random.default_rng(count)

    def draw(most):
        return pl.Series(random.integers(most, size=count))

    kinds = [
        pl.Int8,
        pl.UInt64,
        pl.Int128,
        pl.Float32,
        pl.Decimal(9, 2),
        pl.Date,
        pl.Datetime("ms", "Asia/Tokyo"),
        pl.Time,
    ]
    columns = [draw(most).cast(kind, strict=False) for kind in kinds for most in (100, 10**5)]
    columns += [draw(2) > 0, draw(900).cast(pl.String).cast(pl.Categorical), 1 / draw(50), draw(10**5) * -(2**45)]
    columns += [
        pl.Series([value] * count, dtype=kind) for value, kind in ((None, pl.Null), (None, pl.Date), (" ", pl.String))
    ]
    for name in ("birth", "x.y", "sex", "amount"):
        rows = pl.DataFrame({f"{name} {index}": column for index, column in enumerate(columns)})
        assert open_dataset(rows, ONE_ROW).people == count
    for column in columns:
        assert (
            1
            <= open_dataset(
                pl.DataFrame({"client_id": column, "n": draw(3)}), NOBODY, reading={"empty_person": "separate"}
            ).people
            <= count
        )


def test_a_long_panel_with_no_key_is_found_although_many_strangers_share_a_salary():
    random = np.random.default_rng(0)
    staff = pl.DataFrame(
        {"sex": random.choice(["F", "M"], 160_000), "pay": random.lognormal(10, 0.5, 160_000).round(2)}
    )
    panel = pl.concat(staff.with_columns(year=year) for year in range(2023, 2026)).sample(
        fraction=1, shuffle=True, seed=0
    )
    with pytest.raises(InputError, match='share "sex" and "pay"'):
        open_dataset(panel, PrivacyUnit())
    assert open_dataset(staff, PrivacyUnit()).people == len(staff)
