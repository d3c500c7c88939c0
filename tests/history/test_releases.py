"""History as users meet it: through `run`, `sign` and the single steps."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from specs import fix_seeds, recipient, record_in, unpassed

import discreet
from discreet.release.lifecycle import signing

COLUMNS = """
sex = { role = "quasi" }
age = { role = "quasi", bands = [30, 45, 60] }
town = { role = "quasi" }
dx = { role = "sensitive" }
"""
APPROVE = {"approve": True, "name": "Privacy lead"}


def members(count, seed=0, first=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": [f"M{number:06}" for number in range(first, first + count)],
            "sex": random.choice(["F", "M"], count),
            "age": random.integers(18, 90, count),
            "town": random.choice(["Leeds", "York", "Hull"], count),
            "dx": random.choice(["none", "asthma", "HIV"], count, p=[0.6, 0.25, 0.15]),
            "cost": random.lognormal(7, 1, count).round(2),
        }
    )


FIRST = members(3000)
NEWCOMER = members(1, 1, first=3000).with_columns(dx=pl.lit("HIV"), cost=48_213.77)


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(
        rows, into, name="r", *, population="p", whose='person = "id"', lines=COLUMNS, kind="university", **settings
    ):
        rows.write_csv("t.csv")
        head = f'[data]\npath = "t.csv"\npopulation = "{population}"\n{whose}\n[columns]{lines}'
        (tmp_path / "r.toml").write_text(head + recipient(name, kind, **settings), "utf-8")
        discreet.run("r.toml", output=into)
        return tmp_path / into / name

    return run


@pytest.fixture
def withheld(release, tmp_path):
    """A first file, whose groups are smaller than a strict policy asks."""
    (tmp_path / "policy.toml").write_text("k = 200\n")
    folder = release(FIRST, "one", k=12)
    (tmp_path / "policy.toml").unlink()
    return folder


def counts(folder):
    return Counter(pl.read_csv(folder / "package/data.csv", infer_schema=False).rows())


@pytest.mark.parametrize("keyless", [False, True])
def test_next_year_needs_no_override_and_subtracting_shows_no_newcomer(release, keyless):
    whose, dropped = ("one_row_per_person = true", ["id"]) if keyless else ('person = "id"', [])
    one = release(FIRST.drop(dropped), "one", whose=whose)
    discreet.sign(one, **APPROVE)
    two = release(pl.concat([FIRST, NEWCOMER]).drop(dropped), "two", whose=whose)
    assert counts(two) == counts(one)
    assert "1 person is held back" in record_in(two)["kept"]
    assert discreet.sign(two, **APPROVE).approval.decision == "approved"


def test_an_ordinary_year_keeps_most_people_and_can_be_run_again(release):
    one = release(FIRST, "one")
    later = pl.concat([FIRST.tail(-300).with_columns(pl.col("age") + 1), members(300, 2, first=3000)])
    two = release(later, "two")
    assert counts(two).total() > 0.85 * len(later)
    assert counts(release(later, "two again")) == counts(two)
    assert counts(release(FIRST, "one again")) == counts(one)
    assert discreet.sign(one, **APPROVE).approval.decision == discreet.sign(two, **APPROVE).approval.decision


def test_somebody_who_is_held_back_moves_no_cluster_mean(release):
    lines = COLUMNS + 'cost = { role = "sensitive", microaggregate = true }\n'
    asked = {"lines": lines, "columns": ["sex", "cost"]}
    one, two = release(FIRST, "one", **asked), release(pl.concat([FIRST, NEWCOMER]), "two", **asked)
    assert Counter(cost for _, cost in counts(two).elements()) == Counter(cost for _, cost in counts(one).elements())


def test_somebody_who_is_held_back_leaves_no_weight_in_their_class(tmp_path):
    rows = FIRST.with_columns(weight=pl.col("cost").round()).drop("cost")
    asked = {"k": 12, "person": "id", "weight": "weight", "sensitive": "dx", "recipient": "R", "search": False}
    discreet.k_anonymise(rows, ["sex", "town"], output=tmp_path / "one.csv", **asked)
    later = discreet.k_anonymise(rows.tail(-1), ["sex", "town"], **asked)
    kept = later.published_rows(["id"]).collect().join(rows.select("id", true="weight"), on="id")
    means = kept.group_by("sex", "town").agg(pl.col("weight", "true").mean())
    assert later.held_back == len(rows) - 1 - len(kept) >= 11
    assert means["weight"].to_list() == pytest.approx(means["true"].to_list())


@pytest.mark.parametrize("lasts", [False, True], ids=["claims", "salaries"])
def test_a_panel_of_exact_amounts_loses_its_newcomer_only_if_they_last(lasts):
    june = pl.col("cost") * 1.03 if lasts else pl.col("cost").shuffle(1)
    months = [FIRST.with_columns(month=5), pl.concat([FIRST.with_columns(cost=june), NEWCOMER]).with_columns(month=6)]
    result = discreet.k_anonymise(
        pl.concat(months), ["town", "month"], k=12, person="id", sensitive="cost", search=False
    )
    assert result.held_back == lasts


@pytest.mark.parametrize("change", ["order", "population", "population and a column", "refusal"])
def test_no_disguise_lets_a_second_file_of_the_same_input_through(release, change):
    first = release(FIRST, "one", columns=["sex", "age", "dx"])
    if change == "refusal":
        discreet.sign(first, refuse=True, name="Privacy lead")
    rows = FIRST.reverse() if change == "order" else FIRST.drop("cost") if "column" in change else FIRST
    second = release(rows, "two", population="q" if "population" in change else "p", columns=["sex", "town", "dx"])
    if "column" in change:
        assert record_in(first)["id"] in record_in(second)["checks"][-1]["finding"]
    else:
        assert unpassed(second) == ["Earlier releases"]


def test_other_people_under_the_same_numbers_are_another_population(release):
    release(FIRST, "one")
    assert record_in(release(members(3000, 5), "two", population="q"))["other_releases"] == []


@pytest.mark.parametrize("kind", ["university", "pricing", "reinsurer"])
def test_the_same_rows_are_the_same_file_in_any_order_and_format(release, monkeypatch, kind):
    fix_seeds(monkeypatch)
    asked, rows = {"kind": kind, "knows": []}, members(6000)
    assert unpassed(release(rows, "one", **asked)) == []
    assert unpassed(release(rows.reverse(), "two", format="dta", **asked)) == []


def test_a_hierarchy_is_known_by_its_content_and_not_its_path(release, tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("town,part\nLeeds,West\nYork,East\nHull,East\n")
        lines = COLUMNS.replace('town = { role = "quasi"', f'town = {{ role = "quasi", hierarchy = "{name}"')
        assert unpassed(release(FIRST, name[0], lines=lines)) == []
    assert (tmp_path / "a/r/package/data.csv").read_bytes() == (tmp_path / "b/r/package/data.csv").read_bytes()


def test_a_withheld_file_is_weighed_at_signing_against_what_has_left_since(release, withheld):
    release(pl.concat([FIRST, NEWCOMER]), "two")
    with pytest.raises(discreet.GuaranteeError, match="no longer passes"):
        discreet.sign(withheld, override="Ordered", **APPROVE)
    assert not (withheld / "package").exists()


def test_of_two_withheld_files_that_are_signed_at_once_only_one_leaves(release, withheld, tmp_path, monkeypatch):
    (tmp_path / "policy.toml").write_text("k = 200\n")
    other, carry_out = release(pl.concat([FIRST, NEWCOMER]), "two", k=12), signing._carry_out

    def overtaken(*arguments):
        monkeypatch.setattr(signing, "_carry_out", carry_out)
        discreet.sign(other, override="Ordered", **APPROVE)
        carry_out(*arguments)

    monkeypatch.setattr(signing, "_carry_out", overtaken)
    with pytest.raises(discreet.GuaranteeError, match="no longer passes"):
        discreet.sign(withheld, override="Ordered", **APPROVE)
    assert [(each / "package").exists() for each in (withheld, other)] == [False, True]


def test_a_withheld_table_cannot_leave_after_one_that_did_not_allow_for_it(release, tmp_path):
    def tables(rows, into):
        lines = 'town = { role = "quasi" }\ndx = { role = "quasi" }\ncost = { role = "sensitive" }\n'
        return release(rows, into, lines="\n" + lines, kind="vendor", needs="exact-totals", knows=[])

    rows = pl.concat([FIRST, members(1, 3, first=4000).with_columns(town=pl.lit("Rye"))])
    (tmp_path / "policy.toml").write_text("max_hidden = 0.01\n")
    first = tables(rows, "one")
    (tmp_path / "policy.toml").unlink()
    second = tables(pl.concat([rows, NEWCOMER]), "two")
    with pytest.raises(discreet.GuaranteeError, match="no regard to each other"):
        discreet.sign(first, override="Ordered", acknowledge=True, **APPROVE)
    third = tables(pl.concat([rows, members(900, 4, first=5000)]), "three")
    for folder in (second, third):
        assert discreet.sign(folder, override="Ordered", acknowledge=True, **APPROVE).counts_as_sent


def test_a_record_lists_the_attempts_that_did_not_pass(release, withheld):
    failed = record_in(withheld)["id"]
    assert failed in json.dumps(record_in(release(FIRST, "one"))["method"])


def test_a_single_step_is_entered_and_a_later_release_is_protected_against_it(release):
    band = {"age": [30, 45, 60]}
    discreet.k_anonymise(FIRST, ["sex", "age", "town"], band=band, sensitive="dx", k=12, person="id", output="k.csv")
    discreet.k_anonymise(FIRST, ["sex"], k=12)
    assert len(discreet.show_register().releases) == 1
    assert counts(release(pl.concat([FIRST, NEWCOMER]), "out")).total() == len(FIRST)


def test_a_single_step_names_the_other_files_of_its_input(release, caplog):
    for output, k in (("a.csv", 5), ("a.csv", 8), ("b.csv", 12)):
        assert "replaces" not in caplog.text
        assert discreet.k_anonymise(FIRST, ["sex", "town"], sensitive="dx", k=k, output=output).held_back == 0
    assert "This file replaces a.csv of the same input" in caplog.text


@pytest.mark.parametrize(
    ("recipient", "keys", "output", "is_protected"),
    [
        ("", ["town", "age"], "b.csv", True),
        ("", ["town", "age"], "a.csv", False),
        ("", ["age"], "b.csv", False),
        ("R", ["age"], "b.csv", True),
    ],
)
def test_a_single_step_is_protected_against_all_but_its_drafts(release, recipient, keys, output, is_protected):
    rows = FIRST.head(1200)
    first = {"sensitive": "dx", "person": "id", "k": 5, "search": False}
    discreet.k_anonymise(rows, ["sex", "age"], output="a.csv", recipient=recipient, **first)
    assert bool(discreet.k_anonymise(rows, keys, output=output, **first | {"k": 16}).held_back) == is_protected


def test_a_synthetic_file_for_a_named_recipient_counts_against_a_second(release):
    discreet.synthesise(FIRST, output="s.csv", recipient="R")
    assert unpassed(release(FIRST, "out")) == ["Earlier releases"]


def test_the_register_holds_people_once_and_no_value(release, home):
    release(FIRST, "one", kind="pricing")
    size = (home / "register.sqlite").stat().st_size
    release(FIRST, "two", "s", kind="pricing")
    assert (home / "register.sqlite").stat().st_size - size < 8 * len(FIRST)
    release(FIRST, "three", "t")
    with closing(sqlite3.connect(home / "register.sqlite")) as register:
        stored = b"".join(content for (content,) in register.execute("SELECT content FROM arrays"))
    assert not any(word.encode(form) in stored for word in ("M000017", "asthma") for form in ("utf-8", "utf-32-le"))


def test_a_preview_spends_and_writes_nothing(command, tmp_path, home):
    FIRST.write_csv(tmp_path / "t.csv")
    lines = COLUMNS.replace('sex = { role = "quasi"', 'sex = { role = "quasi", values = ["F", "M"]')
    asked = "".join(recipient(name, knows=[]) for name in ("pricing", "vendor", "reinsurer", "university"))
    spec = tmp_path / "r.toml"
    spec.write_text(f'[data]\npath = "t.csv"\npopulation = "p"\nperson = "id"\n[columns]{lines}{asked}')
    outcome = command("run", spec, "--preview", "-o", tmp_path / "out", "--json")
    shown = outcome.json["recipients"]
    assert [each["technique"] for each in shown.values()] == [
        "governance",
        "differential-privacy",
        "synthetic",
        "k-anonymity",
    ]
    assert shown["university"]["outlook"]["columns"] == ["sex", "age", "town", "dx"]
    assert "blanks" in shown["university"]["outlook"]["cost"]
    assert shown["vendor"]["outlook"]["figures"]["forecasts"][0]["margin"] > 0
    assert (outcome.status, list(home.iterdir()), (tmp_path / "out").exists()) == (0, [], False)
