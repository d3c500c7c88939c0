"""A recipient holds yearly files of claims. A chronic code is on one claim a year, and the other claims are new."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from recipients import tables
from recipients.scoring import ONE_OF_THREE, assert_learns_little
from recipients.sender import QUASI, outsider
from recipients.test_telling_rows import SECRET, TOWN

pytestmark = pytest.mark.slow

CHRONIC, PASSING = tables.names(20, "Chronic"), tables.names(30, "Code")


def clients_in(rng, towns, ill=0.3):
    size = len(towns)
    chronic = np.where(rng.random(size) < ill, rng.choice(CHRONIC, size), "")
    ids, ages = rng.integers(10**14, 10**15, size), rng.integers(18, 81, size)
    return pl.DataFrame({"id": ids, "town": towns, "age": ages, "chronic": chronic})


def a_year_on(rng, clients, turnover, ill=0.3):
    """Everybody ages, 2% move, and a share is replaced."""
    towns = clients["town"].unique().sort().to_list()
    moves, leaves = (pl.Series(rng.random(len(clients)) < share) for share in (0.02, turnover))
    moved = pl.Series(rng.choice(towns, len(clients))).zip_with(moves, clients["town"])
    stayers = clients.with_columns(pl.col("age") + 1, town=moved).filter(~leaves)
    return pl.concat([stayers, clients_in(rng, rng.choice(towns, leaves.sum()), ill)])


def claims_of(rng, clients, others=1.2):
    passing = clients[np.repeat(np.arange(len(clients)), rng.poisson(others, len(clients)))]
    passing = passing.with_columns(diagnosis=rng.choice(PASSING, len(passing)))
    return pl.concat([passing, clients.filter(pl.col("chronic") != "").with_columns(diagnosis="chronic")])


@pytest.mark.parametrize(("turnover", "ill"), [(0.05, 0.3), (0.1, 0.3), (0.07, 0.5)])
def test_an_ordinary_book_keeps_its_rows_codes_and_groups_for_three_years(sender, rng, turnover, ill):
    columns = TOWN | {"age": QUASI | {"bands": [30, 40, 50, 60, 70]}} | SECRET
    clients = clients_in(rng, rng.choice(tables.names(8), 8000), ill)
    for least in (0.99, 0.93, 0.88):
        claims = claims_of(rng, clients).select("id", *columns)
        rows = sender.send(claims, columns, outsider()).rows
        assert len(rows) > least * len(claims)
        assert (set(rows["diagnosis"]), rows.n_unique(["town", "age"])) == ({*CHRONIC, *PASSING}, 48)
        clients = a_year_on(rng, clients, turnover, ill)


def bets(before, after, paths):
    """For each pair of towns, of which one may be None, the chronic codes that fell in one and rose in the other."""
    counts = [Counter(rows["town", "diagnosis"].iter_rows()) for rows in (before, after)]
    fell, rose = counts[0] - counts[1], counts[1] - counts[0]
    for old, new in paths:
        yield [code for code in CHRONIC if (not old or fell[old, code]) and (not new or rose[new, code])]


@pytest.mark.parametrize(
    ("busy", "passing"), [(0, 1.2), (120, 1.2), (120, 2.5)], ids=["all towns are quiet", "most are busy", "many claims"]
)
def test_a_chronic_code_is_not_traced_to_a_lone_joiner_leaver_or_mover(sender, rng, busy, passing):
    """A quiet town has one change, in the second year. A busy one replaces a seventh of its people every year."""
    names = tables.names(160 + busy)
    joined, left, moved_from, moved_to = (names[start : start + 40] for start in range(0, 160, 40))
    quiet, others = clients_in(rng, np.repeat(names[:160], 120)), clients_in(rng, np.repeat(names, 120))[160 * 120 :]
    joiners, leavers, movers = (clients_in(rng, towns, ill=0.5) for towns in (joined, left, moved_from))
    changed = [joiners, movers.with_columns(town=pl.Series(moved_to))]
    files = []
    for lone in ([leavers, movers], changed, changed):
        claims = claims_of(rng, pl.concat([quiet, others, *lone]), passing).select("id", *TOWN, *SECRET)
        package = sender.send(claims, TOWN | SECRET, outsider())
        files += [package.rows] if package else []
        others = a_year_on(rng, others, 0.15) if busy else others

    nowhere = [None] * 40
    for later in files[1:]:
        for people, *path in ((joiners, nowhere, joined), (leavers, left, nowhere), (movers, moved_from, moved_to)):
            found = zip(bets(files[0], later, zip(*path, strict=True)), people["chronic"], strict=True)
            made = [(code, theirs) for codes, theirs in found for code in codes]
            print(f"{sum(code == theirs for code, theirs in made)} of {len(made)} bets are right")
            if people is leavers:  # what has left cannot be put back
                assert_learns_little(*zip(*made, strict=True), ONE_OF_THREE)
            else:
                assert not any(code == theirs for code, theirs in made)
    assert len(files) == 3
    assert len(files[-1]) > (0.85 if busy else 0.7) * len(claims)
