import polars as pl
import pytest
from linked_tables import BOOK, BOOK_SPEC, FLEETS, book, fleets, write_linked
from specs import recipient, record_in

import discreet
from discreet import InputError
from discreet.spec.linked import open_linked, read_entries

PAIR = {"people": {"key": "id"}, "cars": {"key": "car", "parent": "people"}}


def linked(links, **tables):
    return open_linked(*read_entries(links), {name: pl.DataFrame(rows) for name, rows in tables.items()})


def test_a_table_is_joined_to_its_ancestors_as_plain_joins_would():
    tables = book(300)
    expected = tables["claims"].join(tables["years"], on=["policy", "year"]).join(tables["policies"], on="policy")
    expected = expected.join(tables["clients"], on="client").sort("claim")
    assert linked(BOOK, **tables).joined("claims").collect().select(expected.columns).equals(expected)


def test_columns_of_one_name_are_told_apart_and_the_flattened_table_loses_no_row():
    tables = fleets(100)
    found = linked(FLEETS, **tables)
    flat = found.flattened().collect()
    assert found.labels_of("kind") == ["firms.kind", "covers.kind", "drivers.kind"]
    assert (found.person, found.labels_of("firm"), found.labels_of("covers.worth")) == (
        "firms.id",
        ["firms.id"],
        ["worth"],
    )
    counts = (
        flat["firms.id"].n_unique(),
        flat["covers.id"].drop_nulls().n_unique(),
        flat["paid"].count(),
        flat["age"].count(),
    )
    assert counts == tuple(map(len, tables.values()))


def test_orphans_are_reported_and_left_out(caplog):
    found = linked(PAIR, people={"id": ["1", "2"]}, cars={"car": [1, 2, 3, 4], "id": [2, 2, 9, None]})
    assert found.tables["cars"].collect().rows() == [(1, "2"), (2, "2")]
    assert '"cars" has 2 orphans' in caplog.text


def test_a_few_rows_may_have_no_time_but_not_many(caplog):
    links = {"people": {"key": "id"}, "years": {"parent": "people", "time": "year"}}
    linked(links, people={"id": range(20)}, years={"id": range(20), "year": [None] + [2024] * 19})
    assert '"year" is empty in 1 row, which synthesis leaves out' in caplog.text
    with pytest.raises(InputError, match='"year" is empty in 3 rows'):
        linked(links, people={"id": range(20)}, years={"id": range(20), "year": [None] * 3 + [2024] * 17})


def test_every_fault_in_the_keys_is_reported_at_once_without_a_cell():
    with pytest.raises(InputError) as raised:
        linked(PAIR, people={"id": ["Ann", "Ann", ""]}, cars={"car": [7, 7], "id": ["Ann", "Bob"]})
    for words in ('"id" is empty in 1 row', '"id" repeats (1 value)', '"car" repeats', "1 orphan"):
        assert words in str(raised.value)
    assert "Ann" not in str(raised.value)


def test_a_key_of_several_columns_makes_one_person_of_each_combination():
    links = {"people": {"key": ["a", "b"]}, "cars": {"parent": "people", "on": ["x", "y"]}}
    found = linked(
        links, people={"a": ["1", "11"], "b": ["11", "1"]}, cars={"x": ["1", "11", "11"], "y": ["11", "1", "1"]}
    )
    assert found.tables["cars"].collect()[found.person].value_counts()["count"].sort().to_list() == [1, 2]


def test_totals_are_rolled_up_through_several_levels():
    links = BOOK | {
        "claims": BOOK["claims"] | {"totals": {"paid": "amount"}},
        "years": BOOK["years"] | {"count": "length", "totals": {"all_paid": "paid"}},
    }
    policies = linked(links, **book(300)).tables["policies"].collect()
    expected = book(300)["years"].group_by("policy").agg(pl.len(), pl.col("cost").sum()).sort("policy")
    assert policies["length"].to_list() == expected["len"].to_list()
    assert policies["all_paid"].to_list() == pytest.approx(expected["cost"].to_list())


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"people": {"key": "id"}, "cars": {"key": "car"}}, "must name its parent"),
        ({"people": {"key": "id"}, "cars": {"parent": "peeple"}}, 'Did you mean "people"'),
        ({"people": {"key": "id"}, "cars": {"key": "car", "parent": "cars"}}, "circle"),
        ({"people": {}, "cars": {"parent": "people"}}, "needs a key"),
        ({"people": {"key": "id"}, "cars": {"parent": "people", "on": ["id", "car"]}}, "one column for each"),
        ({"people": {"key": "id"}, "cars": {"parent": "people", "on": "car"}}, "No row"),
        ({"people": {"key": "id"}, "cars": {"parent": "people", "tim": "car"}}, 'Did you mean "time"'),
        ({"people": {"key": "id"}, "../cars": {"parent": "people"}}, "cannot name a file"),
    ],
)
def test_a_description_that_is_no_tree_is_refused(links, message):
    with pytest.raises(InputError, match=message):
        linked(links, people={"id": [1]}, cars={"car": [5], "id": [1]})


def test_a_history_singles_out_people_whom_no_row_does():
    rows = pl.DataFrame({"who": [1, 1, 2, 2, 3, 3, 4, 4], "town": list("abbcbaca")})
    risk = discreet.assess_risk(rows, "town", person="who")
    assert (risk.uniques, risk.unique_histories) == (0, 2)
    swapped = pl.DataFrame({"who": [1, 1, 2, 2], "town": list("abab"), "car": list("xyyx")})
    assert discreet.assess_risk(swapped, ["town", "car"], person="who").unique_histories == 2


def run(tmp_path, *recipients, clients=600):
    spec = write_linked(tmp_path, book(clients), BOOK, BOOK_SPEC + "".join(recipients), "release.toml")
    return discreet.run(spec, output=tmp_path / "out")


def test_governance_writes_every_table_under_pseudonyms_that_still_link_them(tmp_path):
    assert run(tmp_path, recipient("pricing")).exit_status == 0
    package = tmp_path / "out/pricing/package"

    def claims_with_ancestors(tables):
        rows = tables["claims"].join(tables["years"], on=["policy", "year"]).join(tables["policies"], on="policy")
        return sorted(rows.join(tables["clients"], on="client").select("amount", "premium", "cover", "born").rows())

    written = {name: pl.read_csv(package / f"{name}.csv") for name in BOOK}
    assert claims_with_ancestors(written) == claims_with_ancestors(book(600))
    assert written["years"].columns == ["policy", "year", "age", "premium", "number"]
    assert all(
        written[table][key].str.starts_with("P").all() for table, key in [("claims", "claim"), ("years", "policy")]
    )
    assert "└─ claims" in (package / "README.txt").read_text("utf-8")
    assert "Paid in euros" in (package / "dictionary.csv").read_text("utf-8")
    record = record_in(tmp_path / "out/pricing")
    assert record["subject"]["people"] == 600
    assert "clients (600 rows; key client)" in record["subject"]["links"]
    assert "all of a person's rows" in record["before"]["singling_out"]


@pytest.mark.slow
def test_k_anonymity_on_a_child_table_counts_top_level_people(tmp_path):
    real = linked(BOOK, **book(600)).joined("years").collect()
    classes = real.group_by("region", "cover").agg(pl.len(), pl.col("client").n_unique())
    assert classes["client"].max() < 120 < classes["len"].min()
    run(tmp_path, recipient("university", table="years", columns=["region", "cover"], k=120))
    file = tmp_path / "out/university/package/data.csv"
    assert not file.exists() or pl.read_csv(file).n_unique() <= len(classes) / 2


@pytest.mark.slow
def test_aggregates_are_of_the_table_that_each_recipient_names(tmp_path):
    asks = "\n[[recipients.{}.tables]]\ncount = true\n"
    vendors = [
        recipient(name, "vendor", table=name, epsilon=0.5, max_rows=rows) + asks.format(name)
        for name, rows in (("clients", 1), ("policies", 5))
    ]
    result = run(tmp_path, *vendors, clients=2500)
    for name, released in result.recipients.items():
        (file,) = (path for path in (released.folder / "package").glob("*.csv") if path.stem != "dictionary")
        assert pl.read_csv(file)["estimate"][0] == pytest.approx(len(book()[name]), rel=0.1)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (recipient("university"), 'table = "claims"'),
        (recipient("university", table="policies", columns=["region", "amount"]), "nor its ancestors hold amount"),
        (recipient("university", table="polices"), 'Did you mean "policies"'),
    ],
)
def test_a_technique_that_takes_one_table_must_be_told_which(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, entry, clients=300)
