"""A recipient matches the groups of two files whose keys have other labels, and the sender can follow nobody."""

from collections import Counter
from itertools import product

import polars as pl
import pytest
from recipients import tables
from recipients.scoring import assert_learns_little
from recipients.sender import QUASI, SENSITIVE, outsider
from recipients.test_several_files import EXTRACTS
from recipients.test_unknown_paths import TOWN

from discreet import DiscreetError

pytestmark = pytest.mark.slow

TOWNS, DECADES = tables.names(16), [30, 40, 50, 60, 70]
UNFOLLOWED = pytest.mark.parametrize("extract", ["no person", "reissued numbers"])


def years_with_lone_newcomers(rng):
    """Each town has 300 people of each decade of age, and gains one. Something changes in everybody's row."""
    keys = [(town, end - place % 10) for town in TOWNS for end in [*DECADES, 80] for place in range(301)]
    table = tables.with_secrets(rng, pl.DataFrame(keys, schema=["town", "age"], orient="row"))
    is_new = pl.struct("town", (pl.col("age") - 1) // 10).is_first_distinct()
    before, after = (each.with_columns(note=rng.random(len(each))) for each in (table.filter(~is_new), table))
    return before, after, table.filter(is_new)


def sent(sender, table, bands):
    columns = TOWN | {"age": QUASI | ({"bands": bands} if bands else {}), "diagnosis": SENSITIVE}
    package = sender.send(table, columns, outsider(columns=list(columns), recoding="global"))
    return package and package.rows


def gained(before, after, newcomers):
    """The one value, if any, that each newcomer's town and decade has more of."""
    end = pl.col("age").str.extract(r"(\d+)$").cast(pl.Int32) + pl.col("age").str.contains(r"^over \d+$")
    old, new = (
        file.group_by("town", "diagnosis", decade=((end.fill_null(0) - 1) // 10).clip(2, 7)).len()
        for file in (before, after)
    )
    rises = new.join(old, on=["town", "diagnosis", "decade"]).filter(pl.col("len") > pl.col("len_right"))
    rises = rises.unique(["town", "decade"], keep="none")
    known = newcomers.select("town", decade=((pl.col("age") - 1) // 10).cast(pl.Int32))
    return known.join(rises, on=["town", "decade"], how="left", maintain_order="left")["diagnosis"]


@UNFOLLOWED
@pytest.mark.parametrize("bands", [range(25, 80, 5), sorted([*DECADES, *range(27, 80, 10)])], ids=["wider", "others"])
def test_other_bands_of_a_key_do_not_show_a_lone_newcomer(sender, rng, extract, bands):
    before, after, newcomers = years_with_lone_newcomers(rng)
    later_bands = DECADES if bands[0] == 25 else list(range(25, 80, 5))
    first = sent(sender, EXTRACTS[extract](before, rng), list(bands))
    second = sent(sender, EXTRACTS[extract](after, rng), later_bands)
    assert_learns_little(gained(first, second, newcomers), newcomers["diagnosis"], 0.02)
    assert len(second) > 0.9 * len(after)
    assert second["age"].n_unique() >= 6


def test_a_lone_newcomer_among_unchanged_rows_is_not_shown_by_other_bands(sender, rng):
    before, after, newcomers = (each.drop("id", "note", strict=False) for each in years_with_lone_newcomers(rng))
    note = pl.int_range(pl.len())
    after = pl.concat([before, newcomers]).with_columns(note=note)
    first = sent(sender, before.with_columns(note=note), sorted([*DECADES, *range(27, 80, 10)]))
    second = sent(sender, after, list(range(25, 80, 5)))
    assert_learns_little(gained(first, second, newcomers), newcomers["diagnosis"], 0.02)
    assert len(second) > 0.9 * len(after)


@UNFOLLOWED
@pytest.mark.parametrize("renamed", [2, 16], ids=["a few", "all"])
def test_towns_under_new_names_do_not_show_a_lone_newcomer(sender, rng, extract, renamed):
    before, after, newcomers = years_with_lone_newcomers(rng)
    names = dict(zip(TOWNS[:renamed], tables.names(renamed, "City"), strict=True))
    first = sent(sender, EXTRACTS[extract](before, rng), DECADES)
    second = sent(sender, EXTRACTS[extract](after.with_columns(pl.col("town").replace(names)), rng), DECADES)
    if renamed == len(TOWNS):
        assert second is None
    else:
        second = second.with_columns(pl.col("town").replace(list(names.values()), list(names)))
        assert gained(first, second, newcomers).null_count() == len(newcomers)
        assert len(second) > 0.8 * len(after)


def test_a_town_that_is_merged_into_another_does_not_show_a_lone_newcomer(sender, rng):
    """Nobody joins the town that is merged."""
    before, after, newcomers = (each.drop("id") for each in years_with_lone_newcomers(rng))
    gone = newcomers.filter(town=TOWNS[0]).select(pl.exclude("note"))
    after = after.join(gone.unique(), on=gone.columns, how="anti").vstack(
        before.join(gone.unique(), on=gone.columns, how="semi")
    )
    merged = pl.col("town").replace(TOWNS[0], TOWNS[1])
    first, second = sent(sender, before, DECADES), sent(sender, after.with_columns(merged), DECADES)
    assert gained(first.with_columns(merged), second, newcomers).null_count() == len(newcomers)
    assert len(second) > 0.9 * len(after)


@pytest.mark.parametrize(
    "change", ["a year older", "two keys a year older", "older and in bands", "a column of regions"]
)
def test_a_file_is_refused_whose_every_group_a_reader_could_match_to_find_a_lone_newcomer(sender, rng, change):
    sizes = {(town, age, car): rng.integers(15, 60) for town in TOWNS for age in range(30, 36) for car in range(1, 6)}
    keys = pl.DataFrame([key for key, size in sizes.items() for _ in range(size)], ["town", "age", "car"], orient="row")
    after = tables.with_secrets(rng, keys).drop("id")
    before = after.filter(~pl.struct(keys.columns).is_first_distinct() | (pl.col("car") > 1))
    if change == "a column of regions":
        after = after.select(pl.exclude("town"), region=pl.col("town").replace(TOWNS, tables.names(8, "Region") * 2))
    else:
        before = before.with_columns(pl.col("age") - 1, pl.col("car") - ("two" in change))
    bands = {"band": {"age": [32]}} if "bands" in change else {}
    sender.send_by_step(before, keys.columns, "diagnosis", person=None)
    with pytest.raises(DiscreetError, match=r"Everybody would have to be held back.*wider"):
        sender.send_by_step(after, after.drop("diagnosis").columns, "diagnosis", person=None, **bands)


def test_a_book_with_ordinary_turnover_is_released_under_bands_that_the_search_chose(sender, rng):
    everybody = tables.portfolio(rng, 11_000).drop("id")
    years = everybody.head(10_000), everybody.tail(10_000).with_columns(pl.col("age") + 1)
    columns = dict.fromkeys(["sex", "age", "town"], QUASI) | {"diagnosis": SENSITIVE}
    _, later = (sender.send(year[list(columns)], columns, outsider()).rows for year in years)
    assert (len(later) > 7000, later["age"].n_unique() >= 5) == (True, True)


def quiet_towns_among_busy_ones(rng, towns, ages):
    """Of every eight towns, the first gains one person of each age and the second none. The rest replace a fifth."""
    rows = []
    for (place, town), age in product(enumerate(towns), ages):
        size, is_quiet = rng.integers(130, 200), place % 8 < 2
        came, went = (place % 8 == 0, 0) if is_quiet else rng.poisson(0.2 * size, 2)
        fates = {"came": int(came), "went": went, "stayed": size - went}
        rows += [(town, age, is_quiet, fate) for fate, count in fates.items() for _ in range(count)]
    table = tables.with_secrets(rng, pl.DataFrame(rows, ["town", "age", "is_quiet", "fate"], orient="row")).drop("id")
    before, after = (table.filter(pl.col("fate") != fate) for fate in ("came", "went"))
    return before, after.with_columns(note=rng.random(len(after))), table.filter("is_quiet", fate="came")


@pytest.mark.parametrize("change", ["new names", "regions", "a year older", "older, in bands", "older, in other bands"])
def test_a_quiet_group_does_not_show_its_lone_newcomer_although_others_have_many(sender, rng, change):
    is_older, keys = "older" in change, ["town", "age"]
    towns = tables.names(160 if is_older else 640)
    before, after, newcomers = quiet_towns_among_busy_ones(rng, towns, range(30, 34 if is_older else 31))
    names = {"new names": tables.names(560, "City")[::-1], "regions": sorted(tables.names(280, "Area") * 2)}
    renamed = dict(zip(towns, names.get(change, towns), strict=False))
    as_later = pl.col("town").replace(renamed), pl.col("age") + is_older
    edges = {"older, in bands": (None, [31, 33]), "older, in other bands": ([30, 32], [31, 33])}.get(change, [None] * 2)
    old, new = ({"band": {"age": each}} if each else {} for each in edges)
    sender.send_by_step(before, keys, "diagnosis", person=None, **old)
    rows = sender.send_by_step(after.with_columns(*as_later), keys, "diagnosis", person=None, **new).rows

    # The first file held everybody, so the reader can put it under the second one's labels.
    bands = pl.col("age").replace_strict({31: "up to 31", 32: "over 31 to 33", 33: "over 31 to 33", 34: "over 33"})
    label = bands if new else pl.col("age").cast(pl.String)
    before, newcomers = (each.with_columns(*as_later).with_columns(label) for each in (before, newcomers))
    assert set(rows[keys].iter_rows()) <= set(before[keys].iter_rows())
    gains = Counter(rows[*keys, "diagnosis"].iter_rows()) - Counter(before[*keys, "diagnosis"].iter_rows())
    guesses = {(town, age): value for (town, age, value), _ in reversed(gains.most_common())}
    assert_learns_little(map(guesses.get, newcomers[keys].iter_rows()), newcomers["diagnosis"], 0.02)
    assert len(rows) > 0.85 * len(after)
