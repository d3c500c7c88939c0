"""Holding back, judged by a reader who subtracts and joins plain counts."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from discreet.history.alignment import aligned
from discreet.history.contents import Contents
from discreet.history.paths import exposed_by_paths
from discreet.history.protection import exposed, first_to_hold_back, to_hold_back
from discreet.tables.read import open_table
from discreet.tables.rosters import with_person_hash

K = 12
DIAGNOSES = ["none", "asthma", "HIV", "gout"]


def people(count, seed, first=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "id": np.arange(first, first + count),
            "sex": random.choice(["F", "M"], count),
            "age": random.integers(18, 80, count),
            "town": random.choice(list("ABCD"), count, p=[0.5, 0.3, 0.15, 0.05]),
            "job": random.choice(list("vwxyz"), count),
            "dx": random.choice(DIAGNOSES, count, p=[0.7, 0.2, 0.05, 0.05]),
        }
    ).with_columns(band=pl.col("age") // 20)


def contents(rows, keys, basis="id"):
    table = open_table(rows.select("id", *keys, "dx"))
    return Contents.of(table, "id", keys=keys, sensitive=["dx"], basis=basis, key=1)


def protected(later, keys, *earlier, basis="id"):
    files, whole = [contents(rows, theirs, basis) for rows, theirs in earlier], contents(later, keys, basis)
    held = to_hold_back(files, whole, K, first_to_hold_back(files, whole, K))
    return later.filter(~pl.col("id").is_in(held.astype(np.int64).tolist()))


def on_paths(earlier, later):
    return exposed_by_paths(aligned(earlier, later), later, K)


def next_year(rows, seed, churn):
    count = round(churn * len(rows))
    stayers = rows.sample(len(rows) - count, seed=seed).with_columns(pl.col("age") + 1)
    newcomers = people(count, seed + 100, first=10_000 * (seed + 1))
    return pl.concat([stayers, newcomers]).with_columns(band=pl.col("age") // 20)


def differences(earlier, later, keys):
    """For each group with somebody in both files, how many came and how many went."""
    before, after = (
        {group: set(rows["id"]) for group, rows in file.with_columns(all=0).group_by("all", *keys)}
        for file in (earlier, later)
    )
    both = [group for group in after if after[group] & before.get(group, set())]
    return [size for group in both for size in (len(after[group] - before[group]), len(before[group] - after[group]))]


@pytest.mark.parametrize("basis", ["id", ""])
def test_one_newcomer_waits_and_nobody_else_does(basis):
    first, keys = people(3000, 0).with_columns(pl.col("id") * 2), ["sex", "band"]
    second = pl.concat([first, people(1, 1, first=6000)])
    sent = protected(second, keys, (first, keys), basis=basis)
    assert Counter(sent.select(*keys, "dx").rows()) == Counter(first.select(*keys, "dx").rows())


def test_one_leaver_is_hidden_among_others_in_their_group_and_in_other_groups():
    first, keys = people(3000, 0), ["sex", "band"]
    sent = protected(first.tail(-1), keys, (first, keys))
    gone = first.join(sent, on="id", how="anti").group_by(keys).len()
    assert gone["len"].min() >= K
    assert 2 < len(gone) <= 8


@pytest.mark.parametrize(("seed", "churn"), [(0, 0.002), (1, 0.02), (2, 0.1)])
def test_over_three_years_every_difference_is_empty_or_covers_k_people(seed, churn):
    keys, held = ["sex", "band", "town"], people(8000, seed)
    sent = [held]
    for year in (1, 2):
        held = next_year(held, seed + 10 * year, churn)
        sent.append(protected(held, keys, *((file, keys) for file in sent)))
        for earlier in sent[:-1]:
            for some in ([], ["sex"], ["town"], keys):
                assert not [size for size in differences(earlier, sent[-1], some) if 0 < size < K]
        assert sent[-1].group_by(keys).len()["len"].min() >= K
        assert len(sent[-1]) > 0.85 * len(held)


def test_enough_newcomers_who_all_share_a_rare_value_wait_too():
    first, keys = people(3000, 0), ["sex"]
    newcomers = people(40, 1, first=3000).with_columns(sex=pl.lit("F"), dx=pl.lit("HIV"))
    assert len(protected(pl.concat([first, newcomers]), keys, (first, keys))) == len(first)


def test_a_value_that_is_drawn_afresh_each_year_costs_nobody():
    first, keys = people(3000, 0), ["sex", "band", "town"]
    first = first.filter(pl.len().over(keys) >= 2 * K)
    second = next_year(first, 0, 0.02).with_columns(pl.col("dx").shuffle(1)).filter(pl.len().over(keys) >= K)
    assert len(protected(second, keys, (first, keys))) == len(second)


def test_a_new_row_of_somebody_who_stays_is_a_difference_too():
    first, keys = pl.concat([people(1000, 0)] * 2), ["sex"]
    second = pl.concat([first, first.head(1)])
    assert len(exposed([contents(first, keys)], contents(second, keys), K))
    assert first["id"][0] not in protected(second, keys, (first, keys))["id"]


def test_rows_that_two_files_join_one_to_one_are_held_back():
    rows = people(1500, 0).with_columns(dx=pl.when(pl.col("id") % 150 == 0).then(pl.lit("rabies")).otherwise("dx"))
    rows = rows.with_columns(job=pl.col("id") % 11)
    one, other = ["sex", "band", "town"], ["sex", "band", "job"]
    rows = rows.filter(pl.len().over(one) >= K).filter(pl.len().over(other) >= K)

    def joined(second):
        shared = ["sex", "band", "dx"]
        alone = [file.filter(pl.len().over(shared) == 1) for file in (rows, second)]
        conspicuous = rows.filter(pl.len().over(*one, "job") < K)
        return len(alone[0].join(alone[1], on=[*shared, "id"]).join(conspicuous, on="id", how="semi"))

    sent = protected(rows, other, (rows, one))
    assert joined(rows) > 0 == joined(sent)
    assert len(sent) > 0.9 * len(rows)


def test_two_groups_with_one_rare_value_in_common_give_it_away():
    dx = ["HIV", *["none"] * 15, "HIV", *["asthma"] * 15, "HIV", *["none", "asthma"] * 20]
    rows = pl.DataFrame({"id": range(len(dx)), "dx": dx}).with_columns(
        town=pl.col("id") <= 16, job=(pl.col("id") == 0) | pl.col("id").is_between(17, 32)
    )
    assert exposed([contents(rows, ["town"])], contents(rows, ["job"]), K).tolist() == [0]


@pytest.mark.parametrize("reissued", [pl.col("id") + 50_000, pl.col("id").shuffle(1)])
def test_reissued_numbers_hide_no_newcomer(reissued):
    first, keys = people(3000, 0), ["sex", "band", "town"]
    first = first.filter(pl.len().over(keys) >= K)
    second = pl.concat([first, first.head(20).with_columns(pl.col("id") + 3000)]).with_columns(reissued)
    sent = protected(second, keys, (first, keys))
    before, after = (Counter(file.select(*keys, "dx").rows()) for file in (first, sent))
    assert not after - before
    assert len(sent) > 0.85 * len(first)


@pytest.mark.parametrize("step", [1, 2], ids=["identical rows", "rows that differ"])
def test_the_only_two_who_change_places_do_not_show_whether_their_values_are_equal(step):
    first, keys = people(3000, 0).with_columns(pl.col("id") * step), ["sex", "band"]
    newcomers = (first.tail(1).with_columns(pl.col("id") + 2 * (step - 1), dx=pl.lit(dx)) for dx in DIAGNOSES)
    sizes = [len(protected(pl.concat([first.head(-1), each]), keys, (first, keys), basis="")) for each in newcomers]
    assert max(sizes) - min(sizes) < K


def test_other_people_altogether_cost_nobody():
    keys = ["sex", "band", "town"]
    first, second = (people(3000, seed, 3000 * seed).filter(pl.len().over(keys) >= K) for seed in (0, 1))
    assert len(protected(second, keys, (first, keys))) == len(second)


def test_a_rare_value_that_lasts_is_protected_among_others_that_do_not():
    first, keys = people(3000, 0), ["sex", "band", "job"]
    second = pl.concat([first.with_columns(pl.col("dx").shuffle(1)), people(30, 1, first=3000)])
    first, second = (
        rows.with_columns(dx=pl.when(pl.col("id") < 14).then(pl.lit("kuru")).otherwise("dx"))
        for rows in (first, second)
    )
    assert protected(second, keys, (first, keys))["id"].max() < 3000


@pytest.mark.parametrize("rows_a_period", [1, 12])
def test_periods_of_one_file_differ_by_nobody_or_by_k_people(rows_a_period):
    everybody, keys = people(3000, 0), ["sex", "job", "period"]
    periods = [everybody[:2700], everybody[3:2710], everybody[3:]]
    panel = pl.concat([rows.with_columns(period=period) for period, rows in enumerate(periods)] * rows_a_period)
    sent = protected(panel, keys)
    for one, other in [(0, 1), (0, 2), (1, 2)]:
        for some in ([], ["sex"], ["sex", "job"]):
            sizes = differences(sent.filter(period=one), sent.filter(period=other), some)
            assert not [size for size in sizes if 0 < size < K]
    assert sent["id"].n_unique() == 3000 - 13


def test_a_panel_whose_secret_is_new_each_period_costs_nobody():
    everybody = people(3000, 0)
    panel = pl.concat([everybody[1:].with_columns(period=0), everybody.with_columns(pl.col("dx").shuffle(1), period=1)])
    assert len(protected(panel, ["sex", "job", "period"])) == len(panel)


def with_rare_values(rows):
    return rows.with_columns(dx=pl.when(pl.col("id") % 50 == 0).then(pl.lit("rare")).otherwise("dx"))


@pytest.mark.parametrize("seed", range(2))
def test_every_path_through_three_files_is_shared_by_three_people(seed):
    keys, book, sent = ["sex", "band"], people(2000, seed), []
    for year in range(3):
        earlier = [(file, keys) for file in sent]
        sent.append(protected(with_rare_values(book), keys, *earlier))
        book = next_year(book, year, 0.15)
    classes = [{row[0]: row[1:] for row in file.select("id", *keys).rows()} for file in sent]
    paths = Counter(tuple(each.get(person) for each in classes) for person in set().union(*classes))
    assert min(paths.values()) >= 3
    assert len(sent[-1]) > 0.9 * len(book)


def test_a_lone_mover_is_exposed_only_where_a_value_is_rare():
    first, keys = people(4000, 0), ["sex"]
    second = next_year(first, 0, 0.1)
    mover = second.filter(sex="F")["id"][0]
    second = second.with_columns(sex=pl.when(id=mover).then(pl.lit("M")).otherwise("sex"))
    assert exposed([contents(with_rare_values(first), keys)], contents(with_rare_values(second), keys), K) == [mover]
    assert not len(on_paths([contents(first, keys)], contents(second, keys)))


def test_movers_who_share_a_rare_value_wait_among_others_who_do_not():
    keys, book = ["sex", "band", "job"], with_rare_values(people(8000, 0).filter(pl.col("band") > 0))
    first, second = book.filter(pl.col("id") < 7000), book.filter(pl.col("id") >= 1000)
    women = second.filter(pl.col("id") < 7000, sex="F", band=2)
    ill = women.filter(job="v", dx="none")["id"][:3]
    movers = pl.concat([ill, *(women.filter(job=job)["id"][:4] for job in "wxyz")]).implode()
    first, second = (
        rows.with_columns(dx=pl.when(pl.col("id").is_in(ill.implode())).then(pl.lit("rare")).otherwise("dx"))
        for rows in (first, second)
    )
    second = second.with_columns(band=pl.when(pl.col("id").is_in(movers)).then(3).otherwise("band"))
    held = on_paths([contents(first, keys)], contents(second, keys))
    assert set(ill) < set(held.tolist())
    assert len(held) <= 3 + 2 * 12


def test_leavers_with_one_past_who_share_a_rare_value_are_joined_by_others():
    keys, book = ["sex", "band"], with_rare_values(people(8000, 0).filter(pl.col("band") > 0))
    joiners = book.filter(pl.col("id") >= 7000, sex="F", band=2)["id"]
    ill = joiners[:3].implode()
    book = book.with_columns(dx=pl.when(pl.col("id").is_in(ill)).then(pl.lit("rare")).otherwise("dx"))
    years = book.filter(pl.col("id") < 7000), book, book.filter(pl.col("id") >= 1000, ~pl.col("id").is_in(ill))
    *earlier, later = (contents(rows, keys) for rows in years)
    held = on_paths(earlier, later)
    assert len(set(joiners) & set(held.tolist())) == 6
    assert len(held) < 0.1 * len(later)


def test_the_companions_of_a_leaver_do_not_all_share_a_value_where_rows_are_identical():
    first = people(3000, 0).select("sex", "dx")
    files = [open_table(rows) for rows in (first, first.tail(-1))]
    earlier, later = (
        Contents.of(with_person_hash(file, None, 5, "id"), "id", keys=["sex"], sensitive=["dx"], basis="", key=1)
        for file in files
    )
    held = np.isin(later.person, to_hold_back([earlier], later, K, later.person[:0]))
    assert K - 1 <= held.sum() < 3 * K
    assert len(set(later.values(["dx"])[held])) > 1


def test_a_common_chronic_code_leaves_most_of_a_third_file():
    """Each year 3% move and 10% are replaced. Some have no claim, and a sixth change band."""
    random, size, keys, files = np.random.default_rng(0), 3000, ["sex", "town", "band"], []
    clients = people(size * 13 // 10, 0).with_columns(town=random.choice(list("ABC"), size * 13 // 10))
    for year in range(3):
        moves = pl.Series(random.random(len(clients)) < 0.03)
        clients = clients.with_columns(
            town=pl.when(moves).then(pl.col("town").shuffle(year)).otherwise("town"), band=(pl.col("age") + year) // 6
        )
        book = clients.slice(year * size // 10, size)
        passing = book[random.integers(size, size=2 * size)].with_columns(dx=random.choice(list("abcdefgh"), 2 * size))
        claims = pl.concat([passing, book.filter(pl.col("id") % 12 == 0).with_columns(dx=pl.lit("diabetes"))])
        files.append((protected(claims, keys, *files), keys))
    assert 0.75 * len(claims) < len(files[-1][0]) < len(claims)
