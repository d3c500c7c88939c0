"""A recipient knows what is odd about one person, and cannot tell from a synthetic package whether they are in it.

The packages made with and without the person must agree in their words, their size and their columns' form, and in
which patterns hold.
"""

import datetime
import re
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
from recipients.sender import QUASI, outsider

pytestmark = pytest.mark.slow

C = pl.col
PEOPLE = 3_000
CAP = 50_000.0


class Book(NamedTuple):
    rows: pl.DataFrame
    patterns: dict
    """What holds in every row."""
    odd: dict
    """Ways to make odd the rows of the first person, or household."""
    whose: str = "id"


def changed(**cells):
    """In one of the rows."""
    is_chosen = pl.int_range(pl.len()) == pl.len() // 2
    return lambda rows: rows.with_columns(
        pl.when(is_chosen).then(pl.lit(value)).otherwise(name).cast(rows[name].dtype).alias(name)
        for name, value in cells.items()
    )


def repeated(times, **cells):
    return lambda rows: pl.concat([changed(**cells)(rows)] * times)


def claims(rng):
    start = np.datetime64("2023-01-02") + 7 * rng.integers(100, size=PEOPLE) + rng.integers(5, size=PEOPLE)
    cost = rng.lognormal(7, 1.2, PEOPLE).round(2).clip(max=CAP - 1)
    cost[-8:] = CAP
    rows = pl.DataFrame({"id": range(PEOPLE), "age": rng.integers(18, 80, PEOPLE) * 1.0, "cost": cost, "start": start})
    rows = rows.with_columns(end=start + rng.integers(1, 400, PEOPLE), sex=rng.choice(["F", "M"], PEOPLE))
    sunday = datetime.date(2023, 6, 4)
    odd = {
        "zero": changed(age=0, cost=0),
        "negative": changed(age=-1, cost=-250),
        "blank": changed(age=None, cost=None, start=None, sex=None),
        "extra digits": changed(age=33.5, cost=12.3456),
        "off-grid date": changed(start=sunday, end=datetime.date(9999, 12, 31)),
        "above a cap": changed(cost=1.5 * CAP, age=140),
        "ends before it starts": changed(start=sunday, end=datetime.date(2023, 1, 2)),
        "a fleet": repeated(400, start=sunday, end=datetime.date(2023, 1, 2), sex="F", age=79),
    }
    patterns = {"working days": C("start").dt.weekday() < 6, "order": C("end") > C("start"), "cap": C("cost") <= CAP}
    return Book(rows, patterns, odd)


def tariff(rng):
    net, kind = rng.lognormal(6, 0.8, PEOPLE).round(2), rng.integers(3, size=PEOPLE)
    flags = {name: (kind == at) * 1 for at, name in enumerate(["car", "van", "bike"])}
    rows = pl.DataFrame({"id": range(PEOPLE), "net": net, "gross": (3.3 * net).round(2), **flags})
    rows = rows.with_columns(age=rng.integers(18, 80, PEOPLE), zone=rng.integers(9, size=PEOPLE))
    odd = {
        "a blank term": changed(net=None),
        "a vast term": changed(net=1e9),
        "a wrong total": changed(gross=1.0),
        "a third value of a flag": changed(car=9),
        "no flag": changed(car=0, van=0, bike=0),
        "many rows with two flags": repeated(60, car=1, van=1),
    }
    patterns = {
        "gross is from net": (C("gross") - 3.3 * C("net")).abs() < 0.006,
        "one flag": C("car") + C("van") + C("bike") == 1,
    }
    return Book(rows, patterns, odd)


def panel(rng, times=(2020, 2022, 2024)):
    steps = 1 + rng.normal(0.04, 0.03, (PEOPLE, len(times)))
    premium = (rng.lognormal(6.3, 0.5, (PEOPLE, 1)) * steps.cumprod(axis=1)).round(2)
    people = pl.DataFrame({"id": range(PEOPLE), "sex": rng.choice(["F", "M"], PEOPLE)})
    rows = people.join(pl.DataFrame({"time": times}), how="cross", maintain_order="left_right")
    odd = {
        "a zero premium": changed(premium=0),
        "a refund": changed(premium=-80),
        "a blank time": changed(time=None),
        "an odd time": changed(time=2021),
        "another sex": changed(sex="X"),
        "the same times again": repeated(60),
    }
    before = C("premium").shift().over("id")
    patterns = {
        "in order": C("time") > C("time").shift().over("id"),
        "one sex": C("sex").n_unique().over("id") == 1,
        "ratios": ((before * (C("premium") / before).round(4)).round(2) - C("premium")).abs() < 0.001,
    }
    return Book(rows.with_columns(premium=premium.ravel()), patterns, odd)


def quarters(rng):
    odd = {"a short history": lambda rows: rows[:2], "a vast premium": changed(premium=1e9)}
    return panel(rng, (1, 2, 3, 4))._replace(odd=odd)


def months(rng):
    return panel(rng, ("2024-01", "2024-02", "2024-03"))._replace(odd={"a word for a time": changed(time="unknown")})


def households(rng):
    home = np.repeat(np.arange(PEOPLE), rng.integers(1, 4, PEOPLE))
    rows = pl.DataFrame({"home": home, "id": range(len(home)), "roof": rng.choice(["Tile", "Slate"], PEOPLE)[home]})
    rows = rows.with_columns(role=pl.when(C("home").is_first_distinct()).then(pl.lit("Head")).otherwise(pl.lit("Kin")))
    odd = {
        "a member twice": repeated(2),
        "a hostel of heads": lambda rows: pl.concat([rows[:1]] * 40).with_columns(id=-1 - pl.int_range(40)),
    }
    patterns = {"one head": (C("role") == "Head").sum().over("home") == 1}
    return Book(rows.with_columns(age=rng.integers(18, 80, len(home))), patterns, odd, "home")


def features(package, book):
    rows = pl.read_csv(package.folder / "data.csv", try_parse_dates=True, infer_schema_length=None)
    note = " ".join((package.folder / "README.txt").read_text("utf-8").split())
    note = re.sub(r"above [\d,]+", "above", note)  # where a tail starts, and the order of pairs, vary with the draw
    found = {
        "note": sorted(set(re.findall(r"\w+", note)) - {"and", "with"}),
        "dictionary": (package.folder / "dictionary.csv").read_text("utf-8"),
        "rows": len(rows),
    }
    for name, holds in book.patterns.items():
        found[name] = rows.select(holds.mean()).item() > 0.99
    for column in rows.drop("id", "home", strict=False):
        found[column.name, "blank"] = column.has_nulls()
        if column.dtype.is_numeric():
            found[column.name, "signs"] = set(column.drop_nulls().sign())
            found[column.name, "decimals"] = column.cast(pl.String).str.extract(r"\.(\d+)").str.len_chars().max()
        elif column.dtype == pl.String:
            found[column.name, "labels"] = set(column)
    return found


@pytest.mark.parametrize("make", [claims, tariff, panel, quarters, months, households])
def test_packages_with_and_without_an_odd_person_look_alike(sender, persistently, rng, make):
    book = make(rng)
    own, others = book.rows.filter(C(book.whose) == 0), book.rows.filter(C(book.whose) != 0)
    columns = {name: QUASI for name in book.rows.columns if name not in ("id", "home")}
    unit = {"household": "home"} if book.whose == "home" else {}

    def sent(rows):
        return features(persistently(lambda: sender.send(rows, columns, outsider("realistic-records"), **unit)), book)

    without = sent(others)
    assert all(without[name] for name in book.patterns)
    differences = {}
    for kind, make_odd in book.odd.items():
        found = sent(pl.concat([make_odd(own), others]))
        differences[kind] = [name for name in found if found[name] != without.get(name)]
    assert {kind: names for kind, names in differences.items() if names} == {}
