"""Whatever the technique, no file of a package names what one person alone has, however careless the spec."""

import polars as pl
import pytest
from recipients import attacks, tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider, staff

EVERY_KIND = {
    "records": outsider(),
    "synthetic": outsider("realistic-records"),
    "tables": outsider("aggregates", epsilon=1),
}


def test_nothing_that_one_person_has_is_in_any_file(sender, rng):
    table, marks = tables.one_of_a_kind(rng)
    columns = {"sex": QUASI | {"values": ["F", "M"]}, "job": QUASI, "diagnosis": SENSITIVE, "salary": SENSITIVE}
    recipients = {name: each | {"format": "parquet"} for name, each in EVERY_KIND.items()}
    packages = sender.send_each(table, columns, recipients, suffix="parquet")
    assert packages["records"]
    assert packages["synthetic"]
    for package in filter(None, packages.values()):
        assert attacks.mentions(package, [*marks, *table["id"].head(50)]) == []
        assert attacks.mentions(package, ["sex"])


@pytest.mark.slow
def test_a_client_with_many_rows_is_one_person(sender, rng):
    table, town = tables.fleet_owner(rng)
    kinds = EVERY_KIND | {"tables": outsider("aggregates", tables=[{"by": ["town"], "count": True}])}
    packages = sender.send_as_drafted(table, kinds)
    assert [name for name, package in packages.items() if attacks.mentions(package, [town])] == []
    assert attacks.mentions(packages["records"], ["Townaa"])


@pytest.mark.slow
def test_a_payroll_is_not_copied_into_synthetic_rows(sender, rng):
    table, people = tables.payroll(rng)
    package = sender.send_as_drafted(table, {"partner": outsider("realistic-records")})["partner"]
    copied = [bool(attacks.mentions(package, [f"{salary:.2f}".rstrip("0")])) for salary in people["salary"]]
    assert_learns_little(copied, [True] * len(people), 0.05)
    assert attacks.mentions(package, people["email"]) == []


def test_the_first_person_does_not_become_the_header(sender, rng):
    table, marks = tables.one_of_a_kind(rng)
    table = table.select("sex", "job", "diagnosis", town=pl.Series(rng.choice(tables.names(3), len(table))))
    package = sender.send_as_drafted(table, {"partner": outsider("realistic-records")}, header=False)["partner"]
    assert attacks.mentions(package, marks) == []


def test_staff_do_not_get_a_number_through_a_column_that_quotes_it(sender, rng):
    numbers = rng.choice(900_000, 300, replace=False) + 100_000
    table = pl.DataFrame({"id": numbers, "renewed_from": numbers * (rng.random(300) < 0.6)})
    assert sender.send(table, {"id": {"role": "identifier"}, "renewed_from": QUASI}, staff()) is None


def test_staff_do_not_get_contract_numbers_as_they_are(sender, rng):
    table, numbers = tables.contracts(rng)
    package = sender.send_as_drafted(table, {"analysts": staff()})["analysts"]
    assert len(package.rows) == len(table)
    assert attacks.mentions(package, numbers) == []
