import datetime

import numpy as np
import polars as pl
import pytest

from discreet.tables.identifiers import find_identifiers

ROWS = 3_000
RANDOM = np.random.default_rng(0)


def words(count, length=6):
    return ["".join(letters) for letters in RANDOM.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, length))]


def numbered(pattern, most=10**6):
    return [pattern.format(n) for n in RANDOM.integers(most, size=ROWS)]


IDENTIFYING = {
    "running numbers": RANDOM.permutation(ROWS) + 1_000,
    "running numbers with gaps": RANDOM.choice(10 * ROWS, ROWS, replace=False),
    "running numbers in tens, read as decimals": 10.0 * RANDOM.permutation(ROWS),
    "households in order": np.sort(RANDOM.integers(400, size=ROWS)),
    "a panel's ID": RANDOM.permutation(ROWS) // 5,
    "a panel's ID as text": [f"P{n // 5}" for n in RANDOM.permutation(ROWS)],
    "long random numbers": RANDOM.integers(10**9, 10**10, ROWS),
    "references": words(ROWS),
    "references, mostly a placeholder": words(300) + ["unknown"] * (ROWS - 300),
    "e-mail addresses that repeat": numbered("user{}@example.org", 500),
    "telephone numbers": numbered("+44 7700 {:06}", 500),
    "plates": numbered("AB-{:03}-CD", 500),
    "accounts": numbered("GB29NWBK60161331{:06}", 500),
    "names": [
        f"{a.title()} {b.title()}"
        for a, b in zip(RANDOM.choice(words(40), ROWS), RANDOM.choice(words(60), ROWS), strict=True)
    ],
}
HARMLESS = {
    "money": RANDOM.lognormal(7, 1, ROWS).round(2),
    "whole money": RANDOM.lognormal(9, 1, ROWS).astype(int),
    "large whole money": RANDOM.lognormal(17, 1, ROWS).astype(int),
    "dense measurements": RANDOM.integers(ROWS, size=ROWS),
    "dates": [datetime.date(1950, 1, 1) + datetime.timedelta(n) for n in range(ROWS)],
    "dates as text": [str(datetime.date(1950, 1, 1) + datetime.timedelta(n)) for n in range(ROWS)],
    "dates as numbers": [int(f"{datetime.date(1950, 1, 1) + datetime.timedelta(n):%Y%m%d}") for n in range(ROWS)],
    "codes with thousands of levels": numbered("C{}", 2_500),
    "long labels that many share": numbered("Employed In The Sector {}", 12),
    "all missing": pl.Series([None] * ROWS, dtype=pl.String),
}


@pytest.mark.parametrize("kind", IDENTIFYING)
def test_identifiers_are_found_from_their_values(kind):
    assert find_identifiers(pl.DataFrame({"x": IDENTIFYING[kind]}))["x"].kind == "identifier"


@pytest.mark.parametrize("kind", HARMLESS)
def test_measurements_and_codes_are_not_identifiers(kind):
    assert find_identifiers(pl.DataFrame({"x": HARMLESS[kind]})) == {}


def test_free_text_is_told_apart_and_never_quoted():
    notes = [f"the {word} was hit from behind" for word in words(ROWS)]
    found = find_identifiers(pl.DataFrame({"x": notes}))["x"]
    assert found.kind == "free text"
    assert "behind" not in found.reason


def test_uniqueness_is_judged_on_people():
    person = RANDOM.zipf(2, ROWS).clip(max=30).cumsum().searchsorted(np.arange(ROWS))
    rows = pl.DataFrame({"who": person[::-1] ** 2, "token": np.array(words(ROWS))[person[::-1]]})
    assert "token" not in find_identifiers(rows)
    assert list(find_identifiers(rows, person="who")) == ["who", "token"]


SPARSE, RUNNING = RANDOM.choice(900_000, ROWS, replace=False) + 100_000, RANDOM.permutation(ROWS) + 4_000_000
QUOTING = {
    "its own, on some rows": lambda ids: np.where(RANDOM.random(ROWS) < 0.2, ids, 0),
    "with more digits": lambda ids: np.where(RANDOM.random(ROWS) < 0.2, ids * 100 + 1, 0),
    "among other labels": lambda ids: np.where(
        RANDOM.random(ROWS) < 0.05, np.char.add("DD", ids.astype(str)), RANDOM.choice(words(40), ROWS)
    ),
    "another row's": lambda ids: np.where(RANDOM.random(ROWS) < 0.1, RANDOM.choice(ids[:200], ROWS), 0),
}


@pytest.mark.parametrize("ids", [SPARSE, RUNNING], ids=["sparse", "running"])
@pytest.mark.parametrize("kind", QUOTING)
def test_a_column_that_quotes_an_identifier_is_one(kind, ids):
    rows = pl.DataFrame({"policy": np.char.add("P-", ids.astype(str)), "x": QUOTING[kind](ids)})
    assert find_identifiers(rows, declared=["policy"])["x"].kind == "identifier"


@pytest.mark.parametrize("ids", [SPARSE, RUNNING - 3_980_000, 1_000 * np.arange(ROWS)])
@pytest.mark.parametrize("step", [1, 1_000])
def test_amounts_that_equal_some_identifiers_by_chance_are_none(ids, step):
    amounts = step * (RANDOM.lognormal(11, 1, ROWS) // step).astype(int)
    assert "x" not in find_identifiers(pl.DataFrame({"policy": ids, "x": amounts}), declared=["policy"])


def test_a_few_addresses_among_ordinary_labels_are_found():
    labels = [*RANDOM.choice(words(30), ROWS), *(f"{word}@example.org" for word in words(15))]
    assert "e-mail" in find_identifiers(pl.DataFrame({"x": labels}))["x"].reason


@pytest.mark.parametrize("pattern", ["1{:04}", "K{:x}Z0Q", "100-{0:03}-{0:03}"])
def test_a_shared_column_of_other_peoples_identifiers_is_one(pattern):
    ids = [pattern.format(number) for number in range(1_000)]
    rows = pl.DataFrame({"id": ids, "x": RANDOM.choice(RANDOM.choice(ids, 40), 1_000)})
    assert "x" in find_identifiers(rows, declared=["id"], shared=["x"])


@pytest.mark.parametrize(
    "values", [np.arange(201_901, 201_913), np.arange(200_100, 203_000, 100)], ids=["months", "round"]
)
def test_numbers_that_merely_lie_among_running_identifiers_are_none(values):
    rows = pl.DataFrame({"policy": np.arange(ROWS) + 200_001, "x": RANDOM.choice(values, ROWS)})
    assert "x" not in find_identifiers(rows, declared=["policy"])
