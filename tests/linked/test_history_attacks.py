from functools import cache

import numpy as np
import polars as pl
import pytest
from linked_tables import BOOK, FLEETS, book, fleets, together

import discreet
from discreet import InputError
from discreet.dataset.linked_rows import LinkedRows
from discreet.dataset.nesting import nest
from discreet.evaluation.judging import judge
from discreet.evaluation.linked.attacks import Round, attack_histories
from discreet.evaluation.linked.matching import best_matches
from discreet.evaluation.linked.persistence import measure_persistence
from discreet.evaluation.linked.reading import read_released
from discreet.evaluation.linked.side_by_side import altered_histories
from discreet.evaluation.linked.tokens import TokenSets
from discreet.evaluation.options import EvaluationOptions
from discreet.spec.linked import open_linked, read_entries

OPTIONS = EvaluationOptions()


def described(tables):
    return open_linked(*read_entries(BOOK), tables)


def in_memory(tables):
    return LinkedRows.read(described(tables), 10**9, 0)


def apart(tables, step=1):
    """The same people under other keys."""
    moved = {"client": pl.col("client") + "x" * step, "policy": pl.col("policy") + step * 10**6}
    moved["claim"] = pl.col("claim") + step * 10**6
    return {name: rows.with_columns(moved[key] for key in moved if key in rows) for name, rows in tables.items()}


def some_clients(tables, count):
    """Clients with at least six policy-years."""
    long = tables["years"].join(tables["policies"], on="policy").group_by("client").len().filter(pl.col("len") >= 6)
    chosen = {"clients": tables["clients"].join(long.sort("client").head(count), on="client", how="semi")}
    for name, link in list(BOOK.items())[1:]:
        chosen[name] = tables[name].join(chosen[link["parent"]], on=BOOK[link["parent"]]["key"], how="semi")
    return chosen


def with_planted(tables, planted):
    return {name: pl.concat([tables[name], rows]) for name, rows in apart(planted, 2).items()}


@cache
def members_and_others():
    return in_memory(book()), in_memory(book(700, seed=2))


def statuses(synthetic, members=None):
    given = Round(members or members_and_others()[0], members_and_others()[1], in_memory(synthetic))
    tests = [*attack_histories(given, [given], OPTIONS), measure_persistence(given.members, given.synthetic, OPTIONS)]
    return {test.name: judge(test, OPTIONS.limits, 100).status for test in tests if not test.is_left_out}


def test_fresh_real_people_pass():
    assert statuses(book(seed=3)) == dict.fromkeys(["Whole histories", "Altered histories", "Persistence"], "pass")


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_of_three_clients_fail_even_with_noise_on_every_amount(noise):
    random, planted = np.random.default_rng(1), some_clients(book(), 3)
    for name, column in (("years", "premium"), ("years", "cost"), ("claims", "amount")):
        factors = 1 + noise * random.normal(size=len(planted[name]))
        planted[name] = planted[name].with_columns((pl.col(column) * factors).round(2))
    assert statuses(with_planted(book(seed=3), planted))["Whole histories"] == "fail"


def test_one_persons_rows_are_found_under_a_new_parent_with_dates_and_amounts_moved():
    real, random = fleets(800), np.random.default_rng(0)
    moved = real | {
        "firms": real["firms"].with_columns(pl.col("kind").shuffle(0)),
        "covers": real["covers"].with_columns(
            pl.col("start", "end").dt.offset_by("9d"), pl.col("worth") * random.normal(1, 0.02, len(real["covers"]))
        ),
    }
    members, others, fresh, moved = (
        LinkedRows.read(open_linked(*read_entries(FLEETS), tables), 10**9, 0)
        for tables in (real, fleets(200, 2), fleets(800, 3), moved)
    )
    one = moved.take("firms", np.flatnonzero(moved.counts("covers") == 6)[:1])
    for made, status in ((fresh, "pass"), (together(one, fresh), "fail")):
        assert judge(altered_histories((members, others, made), OPTIONS), OPTIONS.limits, 100).status == status


def test_in_histories_of_few_columns_copies_fail_once_chance_would_not_give_them():
    links = {"people": {"key": "id"}, "years": {"parent": "people", "time": "year"}}

    def panel(seed):
        random, ids = np.random.default_rng(seed), np.arange(3000)
        claims = random.poisson(0.5, (3000, 9))
        years = pl.DataFrame({"id": ids.repeat(9), "year": np.tile(np.arange(9), 3000), "claims": claims.ravel()})
        tables = {"people": pl.DataFrame({"id": ids}), "years": years}
        return LinkedRows.read(open_linked(*read_entries(links), tables), 10**9, 0), np.argsort(claims.sum(axis=1))

    (members, by_claims), (others, _), (fresh, _) = map(panel, range(3))

    def status(copied):
        given = Round(members, others, together(members.take("people", copied), fresh))
        return judge(attack_histories(given, [given], OPTIONS)[0], OPTIONS.limits, 10).status

    assert (status(by_claims[:5]), status(by_claims[-5:])) == ("pass", "fail")


@pytest.mark.parametrize("rates", [[1], [1, 3.3, 0.21]], ids=["one amount", "with its multiples"])
def test_panels_of_one_amount_pass_when_fresh_and_fail_with_five_copies(rates):
    def panel(people):
        net = (random.lognormal(6.3, 0.5, (people, 1)) * random.normal(1.04, 0.03, (people, 4)).cumprod(1)).round(2)
        amounts = {str(rate): pl.Series((rate * net.ravel()).round(2)) for rate in rates}
        return nest({"year": pl.Series(np.tile(np.arange(4), people)), **amounts}, np.arange(4 * people) // 4, "year")

    def status(made):
        given = Round(members, others, made)
        return judge(attack_histories(given, [given], OPTIONS)[0], OPTIONS.limits, 24).status

    random = np.random.default_rng(2)
    members, others, fresh = map(panel, (2000, 500, 2000))
    assert (status(fresh), status(together(members.take("people", np.arange(5)), fresh))) == ("pass", "fail")


@pytest.mark.slow
def test_a_double_of_a_giant_fails_whatever_its_rows_hold():
    def with_giant(tables, size):
        more = pl.DataFrame({"policy": 10**5 + np.arange(size), "client": "C0", "cover": "Full"})
        return tables | {"policies": pl.concat([tables["policies"], more])}

    members = in_memory(with_giant(book(), 200))
    assert statuses(with_giant(book(seed=3), 180), members)["Largest people"] == "fail"
    assert statuses(book(seed=3), members)["Largest people"] == "pass"


def test_years_that_forget_their_past_fail():
    tables = book(seed=3)
    forgetful = tables | {"years": tables["years"].with_columns(pl.col("value").shuffle(1))}
    assert statuses(forgetful)["Persistence"] == "fail"


def test_one_large_client_does_not_set_the_persistence_that_is_asked_for():
    tables = book()
    first = tables["claims"].head(1)
    more = first.sample(300, with_replacement=True).with_columns(claim=10**6 + pl.int_range(300), amount=7777.77)
    members = in_memory(tables | {"claims": pl.concat([tables["claims"], more])})
    assert judge(measure_persistence(members, in_memory(book(seed=3)), OPTIONS), OPTIONS.limits, 100).status == "pass"


def test_matching_never_beats_brute_force_and_finds_every_close_pair():
    random = np.random.default_rng(0)
    real = [set(random.choice(500, 20, replace=False)) for _ in range(200)]
    sets = real + [set(random.permutation(sorted(each))[:19]) for each in real[:50]]
    sets += [set(random.choice(500, 20, replace=False)) for _ in range(150)]
    weights, held = random.uniform(2, 4, 500), np.concatenate([sorted(each) for each in sets])
    found = best_matches(TokenSets(np.cumsum([0, *map(len, sets)]), held, weights[held]), 200, random)
    best = np.array([max(weights[list(a & b)].sum() - len(a ^ b) * np.log(5) / 2 for b in sets[200:]) for a in real])
    assert found[:50] == pytest.approx(best[:50])
    assert (found <= best + 1e-9).all()


def test_broken_links_and_unknown_columns_are_failed_checks():
    tables = dict(book(300))
    tables["claims"] = pl.concat([tables["claims"], tables["claims"].head(2)]).with_columns(note=pl.int_range(pl.len()))
    tables["clients"] = tables["clients"].slice(1)
    _, (links, untested) = read_released(described(book(300)), in_memory(book(300)), tables)
    assert (links.status, untested.status) == ("fail", "inconclusive")
    assert "2 empty or repeated keys in claims" in links.finding
    assert "in policies" in links.finding
    tables["clients"] = tables["clients"].gather_every(2)
    assert "150 real keys in clients" in read_released(described(book(300)), in_memory(book(300)), tables)[1][0].finding


def test_a_holdout_that_shares_people_with_the_training_tables_is_refused():
    with pytest.raises(InputError, match="300 people are in both"):
        discreet.evaluate_linked(BOOK, book(300, 3), train=book(300), holdout=book(300, 2))


def test_a_split_keeps_each_client_whole():
    train, held = discreet.split_linked(BOOK, book(300), holdout=0.25, seed=1)
    assert len(held["clients"]) == 75
    assert all(len(train[name]) + len(held[name]) == len(rows) for name, rows in book(300).items())
    assert not described(train).remarks + described(held).remarks


@pytest.mark.slow
def test_our_own_people_pass_and_fail_once_three_real_ones_are_among_them():
    synthetic, held = discreet.synthesise_linked(BOOK, book(), seed=1).tables, apart(book(seed=2))
    given = {"train": book(), "holdout": held, "claims": "number", "cost": "cost", "knows": ["born", "region"]}
    assert discreet.evaluate_linked(BOOK, synthetic, **given).verdict == "pass"
    leaking = discreet.evaluate_linked(BOOK, with_planted(synthetic, some_clients(book(), 3)), **given)
    assert (leaking.verdict, leaking.finding("Whole histories").status) == ("fail", "fail")


def test_a_rising_amount_does_not_stop_at_the_mean_of_a_few_real_ones():
    random = np.random.default_rng(0)
    premium = random.uniform(300, 900, (400, 1)) * random.normal(1.1, 0.02, (400, 4)).cumprod(axis=1)
    years = pl.DataFrame({"id": np.arange(1600) // 4, "year": 2020 + np.arange(1600) % 4, "premium": premium.ravel()})
    years = years.with_columns(pl.col("premium").round(2))
    links = {"people": {"key": "id"}, "years": {"key": ["id", "year"], "parent": "people", "time": "year"}}
    people = pl.DataFrame({"id": np.arange(400), "sex": random.choice(["F", "M"], 400)})
    made = discreet.synthesise_linked(links, {"people": people, "years": years}, rows=2000, seed=1).tables["years"]
    highest = np.sort(premium.max(axis=1))[::-1]
    assert highest[20] < made["premium"].max() < highest[2]
    assert abs(made["premium"].max() - highest[2:7].mean()) > 0.02
