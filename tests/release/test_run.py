import os
import re
import sqlite3
import tomllib
from contextlib import closing
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import polars as pl
import pytest
from specs import COLUMNS, contents, fix_seeds, portfolio, recipient, record_in, unpassed, write_spec

import discreet
from discreet.synthesis.synthesise import synthesise_dataset

EXAMPLE = Path(__file__).parents[2] / "examples/pg15/release.toml"
OUTCOMES = {"reinsurer": "synthetic", "pricing": "governance", "vendor": "differential-privacy"}
MEAN_AGE = '[[recipients.vendor.tables]]\nby = ["Gender"]\ncount = true\nmean = "Age"\n'
NAME, MARKUP = "Zebulon Quackenbush", "<img src=x onerror=alert(1)>"


@pytest.fixture(autouse=True)
def repeatable_seeds(monkeypatch):
    fix_seeds(monkeypatch)


def reasons(folder):
    return {each["technique"]: each["reason"] for each in record_in(folder)["recommendation"]["rejected"]}


@pytest.mark.slow
def test_the_case_study_over_two_years(command, public_data, tmp_path):
    policies = pl.read_parquet(public_data("pg15.parquet"))
    one, two = tmp_path / "one", tmp_path / "two"
    outcome = command("run", EXAMPLE, "--data", public_data("pg15.parquet"), "-o", one, "--json")
    assert outcome.status == 0
    assert {name: each["technique"] for name, each in outcome.json["recipients"].items()} == OUTCOMES
    risk = record_in(one / "reinsurer")["measured"]["risk"]
    assert (risk["classes"], risk["uniques"], risk["global_risk"]) == (765, 6, pytest.approx(0.00765))
    against = reasons(one / "reinsurer")["k-anonymity"]
    assert "237 cells of Value and 8,160 cells of Bonus" in against
    assert f"singles out {policies['Indtppd'].is_unique().sum():,} of 100,000 people, whatever k is" in against
    for name in OUTCOMES:
        assert command("sign", one / name, "--approve", "--name", "Privacy lead").status == 0

    newcomers = policies.tail(20_000).with_columns(pl.col("PolNum") + 10**9, pl.col("Value") + 5)
    later = pl.concat([policies.head(80_000), newcomers]).with_columns(pl.col("Age") + 1)
    grant = ("--population", "motor-policyholders", "--epsilon", 1, "--name", "Privacy lead", "--reason", "Year two")
    assert command("register", "grant", *grant).status == 0
    assert discreet.run(EXAMPLE, data=later, output=two).exit_status == 0
    assert "Together with synthetic for reinsurer" in record_in(two / "reinsurer")["checks"][-1]["finding"]
    assert "Epsilon 2 of 2" in record_in(two / "vendor")["budget"]
    assert len(record_in(two / "vendor")["other_releases"]) == 4
    assert [command("verify", one / name, "--json").json["status"] for name in OUTCOMES] == ["approved"] * 3


@pytest.mark.slow
def test_the_demo_is_the_case_study_on_simulated_data_with_its_own_register(command, tmp_path, home):
    outcome = command("demo", "-o", tmp_path)
    assert outcome.status == 0
    assert str(tmp_path / "index.html") in outcome.out
    assert {name: record_in(tmp_path / name)["technique"] for name in OUTCOMES} == OUTCOMES
    assert "Simulated data" in (tmp_path / "index.html").read_text("utf-8")
    assert "simulated" in (tmp_path / "vendor/package/README.txt").read_text("utf-8")
    assert (command("verify", tmp_path / "vendor").status, list(home.iterdir())) == (0, [])
    demo = tomllib.loads(files("discreet.release.demo").joinpath("case_study.toml").read_text("utf-8"))
    example = tomllib.loads(EXAMPLE.read_text("utf-8"))
    assert example["columns"].items() < demo["columns"].items()
    assert {path.stem for path in (tmp_path / "reinsurer/package").glob("*.csv")} == {*demo["tables"], "dictionary"}


def test_an_outsider_who_needs_true_records_gets_a_k_anonymous_file(tmp_path):
    data = portfolio().with_columns(Years=pl.col("Age") + 0.5)
    spec = write_spec(tmp_path, recipient("university"), data=data, columns=COLUMNS + 'Years = { role = "other" }')
    assert discreet.run(spec, output=tmp_path / "out").exit_status == 0
    folder = tmp_path / "out/university"
    sent = pl.read_csv(folder / "package/data.csv", infer_schema=False)
    groups = sent.group_by("Gender", "Age", "Value").agg(pl.len(), pl.col("Numtppd", "Indtppd").n_unique())
    assert (record_in(folder)["technique"], len(sent)) == ("k-anonymity", len(data))
    assert groups["len"].min() >= 12
    assert min(groups["Numtppd"].min(), groups["Indtppd"].min()) >= 2
    assert sent["Indtppd"].n_unique() < 20
    assert not {"PolNum", "Years"} & set(sent.columns)
    assert (
        "give back Age" in next(each for each in record_in(folder)["columns"] if each["name"] == "Years")["treatment"]
    )


def test_what_the_recipient_knows_becomes_a_key(tmp_path):
    spec = write_spec(tmp_path, recipient("university", knows=["Category", "Indtppd"]))
    discreet.run(spec, output=tmp_path / "out")
    sent = pl.read_csv(next((tmp_path / "out/university").glob("*/data.csv")), infer_schema=False)
    assert sent.group_by("Gender", "Age", "Value", "Category", "Indtppd").len()["len"].min() >= 12


def test_a_special_category_key_brings_a_diversity_check(tmp_path):
    data = portfolio().with_columns(
        Condition=pl.when(pl.col("Age") > 65).then(pl.lit("a")).otherwise(pl.col("Category"))
    )
    columns = COLUMNS + 'Condition = { role = "quasi", special_category = true }'
    asked = recipient("university", columns=["Gender", "Age", "Condition"])
    discreet.run(write_spec(tmp_path, asked, data=data, columns=columns), output=tmp_path / "out")
    assert unpassed(tmp_path / "out/university") == ["Diversity of Condition"]


def test_a_k_under_the_policy_fails(tmp_path):
    spec = write_spec(tmp_path, recipient("university", k=2, columns=["Gender", "Age", "Value"]))
    discreet.run(spec, output=tmp_path / "out")
    assert unpassed(tmp_path / "out/university") == ["Group size"]


def test_nothing_fits_is_an_outcome_that_stops_nobody_else(tmp_path):
    spec = write_spec(tmp_path, recipient("university", k=3000), recipient("pricing"))
    assert discreet.run(spec, output=tmp_path / "out").exit_status == 1
    record = record_in(tmp_path / "out/university")
    assert (record["technique"], record["hashes"]["outputs"]) == ("none", {})
    assert record["recommendation"]["alternatives"]
    assert {"governance", "exact-tables", "synthetic", "k-anonymity"} < set(reasons(tmp_path / "out/university"))
    assert (tmp_path / "out/pricing/package/data.csv").exists()


def test_a_failed_recount_leaves_nothing_to_override(command, tmp_path, monkeypatch):
    def fail(*_):
        raise discreet.GuaranteeError("The recount failed.")

    monkeypatch.setattr("discreet.anonymity.result.KAnonymity.write", fail)
    discreet.run(write_spec(tmp_path, recipient("university")), output=tmp_path / "out")
    folder = tmp_path / "out/university"
    assert command("sign", folder, "--approve", "--name", "Privacy lead", "--override", "Please").status == 1
    assert not list(folder.glob("*/*"))


def test_a_recount_that_fails_in_the_trial_stops_nobody_else(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise discreet.GuaranteeError("The recount failed.")

    monkeypatch.setattr("discreet.techniques.k_anonymity.anonymise", fail)
    discreet.run(write_spec(tmp_path, recipient("university"), recipient("pricing")), output=tmp_path / "out")
    assert [unpassed(tmp_path / "out" / name) for name in ("university", "pricing")] == [["The guarantee holds"], []]


def test_a_public_file_counts_against_a_later_one_for_an_outsider(tmp_path):
    public = recipient("everybody", "university", relationship="public", columns=["Gender", "Age"])
    discreet.run(write_spec(tmp_path, public, recipient("university"), recipient("pricing")), output=tmp_path / "out")
    failed = [unpassed(tmp_path / "out" / name) for name in ("everybody", "university", "pricing")]
    assert failed == [[], ["Earlier releases"], []]


def test_the_budget_lasts_and_its_refusal_stops_nobody_else(command, tmp_path):
    spec = write_spec(tmp_path, recipient("vendor") + MEAN_AGE, recipient("pricing"))
    assert [discreet.run(spec, output=tmp_path / name).exit_status for name in ("one", "again")] == [0, 0]
    assert contents(tmp_path / "one/vendor/package") == contents(tmp_path / "again/vendor/package")
    assert discreet.run(spec, data=portfolio().head(5000), output=tmp_path / "later").exit_status == 3
    assert unpassed(tmp_path / "later/vendor") == ["Privacy budget"]
    assert (tmp_path / "later/pricing/package").exists()
    assert [each["spent"] for each in command("register", "--json").json["budgets"]] == [1]


def test_recipients_without_an_epsilon_share_the_policy_total(tmp_path):
    spec = write_spec(tmp_path, recipient("vendor", epsilon=0.5) + MEAN_AGE, *(recipient(n, "vendor") for n in "ab"))
    result = discreet.run(spec, output=tmp_path / "out")
    assert [record.measured["statistics"]["epsilon"] for record in result.records.values()] == [0.5, 0.25, 0.25]


def test_no_budget_is_spent_where_no_table_is_asked_for(tmp_path):
    spec = write_spec(tmp_path, recipient("vendor"), columns='[columns]\nGender = { role = "quasi" }')
    assert discreet.run(spec, output=tmp_path / "out").exit_status == 1
    assert discreet.show_register().budgets == ()


def test_names_secrets_and_markup_stay_where_they_belong(command, tmp_path, home):
    planted = pl.when(pl.int_range(pl.len()) == 7).then(pl.lit(NAME))
    data = portfolio(12_500).with_columns(
        planted.otherwise(pl.format("Holder {}", "PolNum")).alias("Name"),
        planted.otherwise(pl.col("Category")).alias("Category"),
        planted.otherwise(pl.col("Gender")).alias("Gender"),
        pl.col("Type").alias(MARKUP),
    )
    columns = f'{COLUMNS}Name = {{ role = "identifier" }}\n"{MARKUP}" = {{ role = "quasi" }}'
    asked = [recipient(name, purpose=MARKUP) for name in ("reinsurer", "pricing", "university", "vendor")]
    outcome = command("run", write_spec(tmp_path, *asked, data=data, columns=columns), "-o", tmp_path / "out")
    written = {name: content.decode() for name, content in contents(tmp_path / "out").items()}
    assert NAME not in outcome.out + outcome.err
    assert [name for name, text in written.items() if NAME in text] == ["pricing/package/data.csv"]
    pages = [text for name, text in written.items() if name.endswith(".html")]
    assert all("<img" not in page and "&lt;img" in page for page in pages)
    assert not any(re.search(r"\b(is|are) (now )?(anonymous|compliant)", page) for page in pages)

    with closing(sqlite3.connect(home / "register.sqlite")) as register:
        secrets = {value for (value,) in register.execute("SELECT value FROM secrets")}
    assert not any(secret in text or str(int(secret, 16)) in text for secret in secrets for text in written.values())
    notes = [text for name, text in written.items() if name.endswith(("README.txt", "dictionary.csv"))]
    assert len(notes) == 8
    assert not any(re.search(r"[0-9a-f]{12}|12,?500", text) for text in notes)


def test_synthesis_is_repeated_byte_for_byte(tmp_path):
    spec = write_spec(tmp_path, recipient("reinsurer", format="parquet", rules=["Indtppd = 0 if Numtppd = 0"]))
    one, two = (discreet.run(spec, output=tmp_path / name).records["reinsurer"] for name in ("one", "two"))
    assert one.hashes.outputs == two.hashes.outputs
    assert one.measured["evaluation"]["rows"] == {"train": 6000, "holdout": 0, "synthetic": 6000}


def test_more_synthetic_rows_than_can_be_attacked_are_refused_before_any_is_drawn(tmp_path):
    spec = write_spec(tmp_path, recipient("reinsurer", rows=10**9), data=portfolio(500))
    with pytest.raises(discreet.InputError, match="rows can be at most"):
        discreet.run(spec, output=tmp_path / "out")


def test_a_generator_that_copies_is_withheld(tmp_path, monkeypatch):
    def donor(dataset, options):
        return synthesise_dataset(dataset, replace(options, method="donor"))

    monkeypatch.setattr("discreet.techniques.core.synthetic_trial.synthesise_dataset", donor)
    result = discreet.run(write_spec(tmp_path, recipient("reinsurer")), output=tmp_path / "out")
    assert (result.exit_status, result.recipients["reinsurer"].files_are_in) == (1, "withheld")
    assert "A leak was found" in result.records["reinsurer"].after.inference


@pytest.mark.parametrize("fault", ["no spec", "no data", "no rows", "no person"])
def test_bad_input_gets_one_message_and_no_output(command, tmp_path, fault):
    data = {"no rows": portfolio().clear(), "no person": portfolio().with_columns(pl.col("PolNum").shift())}
    spec = write_spec(tmp_path, recipient("pricing"), data=data.get(fault))
    if removed := {"no spec": spec, "no data": tmp_path / "policies.parquet"}.get(fault):
        removed.unlink()
    outcome = command("run", spec, "-o", tmp_path / "out")
    assert (outcome.status, outcome.out, outcome.err.count("\n"), (tmp_path / "out").exists()) == (2, "", 1, False)


def test_the_record_copies_the_spec_that_was_applied_though_it_is_edited_meanwhile(tmp_path):
    spec = write_spec(tmp_path, recipient("pricing"), data=portfolio(100))
    spec.write_bytes(applied := b"\xef\xbb\xbf" + spec.read_text().replace("\n", "\r\n").encode())
    with discreet.listening(lambda _: spec.write_bytes(applied + b'columns = ["Age"]')):
        discreet.run(spec, output=tmp_path / "out")
    assert (tmp_path / "out/pricing/spec.toml").read_bytes() == applied != spec.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs the right to make a link")
def test_a_policy_that_cannot_be_reached_is_not_replaced_by_the_built_in_one(tmp_path):
    (tmp_path / "policy.toml").symlink_to(tmp_path / "unmounted/policy.toml")
    with pytest.raises(discreet.InputError, match=r"Cannot read .*policy\.toml"):
        discreet.run(write_spec(tmp_path, recipient("pricing"), data=portfolio(100)), preview=True)
