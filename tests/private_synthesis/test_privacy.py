"""That no person moves any query by more than its sensitivity, and that the noise is what the budget pays for."""

import datetime
import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import polars as pl
import pytest
from private_tables import COLUMNS, policies

from discreet.dp.noise import add_noise, epsilon_for, select_highest, simulated_noise, simulated_selection
from discreet.model.errors import GuaranteeError
from discreet.model.tallies import ContributionBound
from discreet.private_synthesis.curator import Curator, ExactQuery
from discreet.private_synthesis.learning import SynthesisMechanism
from discreet.private_synthesis.options import OutcomeColumns, PublicDomain, read_columns, read_privacy_cost
from discreet.private_synthesis.real_rows import RealRows
from discreet.tables.read import open_table

BOUNDS = [ContributionBound(), ContributionBound("id", 2), ContributionBound("id", 2, "weight", 5.0)]
ROWS = [(0, 0, 1e9, 5.0), (0, 0, -3.0, 99.0), (1, 2, math.nan, 2.5), (1, 0, math.inf, 5.0), (0, 1, 0.37, 0.01)]
CHOSEN = ("distances", "repeats")
VECTORS = np.array([[3.0, 4.0, 0.1], [1e-3, 0, 0], [-7, 7, 7], [0, 0, 0], [1e200, -1e200, 1]])


def queries(people, bound):
    """Every kind of query, by whether its answer is measured, or one of its scores is chosen."""
    rows = [(person, *row) for person, own in enumerate(people) for row in own]
    frame = pl.DataFrame(rows, schema=["id", "a", "b", "x", "weight"], orient="row")
    real = RealRows(open_table(frame), ["a", "b", "x"], bound)
    codes, sizes = np.array([real.numbers("a"), real.numbers("b")], np.int16), np.array([2, 3])
    places = (codes + np.array([[0], [2]])).astype(np.int32)
    fitted = {(0,): (np.array([0.4, 7.0]), 0.3), (0, 1): (np.linspace(0, 2.5, 6), 1.7)}
    return {
        "total": real.total(),
        "histogram": real.histogram(codes[1], 2),
        "marginal": real.marginal(codes, sizes, (0, 1)),
        "vector_sum": real.vector_sum(places, VECTORS, real.numbers("x")),
        "amount_sum": real.amount_sum(real.numbers("x")),
        "largest_gap": real.largest_gap(real.numbers("x"), np.array([0.4, 0.4, 2.0]), 0.1),
        "distances": real.distances(codes, sizes, fitted),
        "repeats": real.repeats(real.numbers("x"), codes, np.array([1, 0.93]), real.bound.full_weight),
    }


@pytest.mark.parametrize("bound", BOUNDS)
def test_each_sensitivity_is_the_most_that_any_person_moves_its_query(bound):
    others, largest = [[row] for row in ROWS], {}
    before = {name: query.exact() for name, query in queries(others, bound).items()}
    sizes = (1, 2, 3) if bound.person else (1,)
    people = [own for size in sizes for own in combinations_with_replacement(ROWS, size)]
    for person in people + [[ROWS[0]] * 11] * bool(bound.person):
        for name, query in queries([person, *others], bound).items():
            moved = [int(each) for each in query.exact() - before[name]]
            square = max(each**2 for each in moved) if name in CHOSEN else sum(each**2 for each in moved)
            largest[name] = max(largest.get(name, 0), Fraction(square, query.sensitivity**2))
    assert all(0.999 < each <= 1 for each in largest.values()), largest
    assert (
        len(largest)
        == sum(each.__annotations__.get("return") is ExactQuery for each in vars(RealRows).values() if callable(each))
        - 1
    )


@dataclass
class Watched(Curator):
    """Keeps each exact answer beside its sensitivity. Given the `steps` of another run, it replays their noise."""

    steps: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)

    def __post_init__(self):
        self.log = lambda position, answer: (
            self.steps.setdefault(position, answer) if answer else self.steps.get(position)
        )

    def measure(self, name, query, share):
        self.asked.append((name, 2, query.exact(), query.sensitivity))
        return super().measure(name, query, share)

    def choose(self, name, scores, share):
        self.asked.append((name, np.inf, scores.exact(), scores.sensitivity))
        return super().choose(name, scores, share)

    def common_labels(self, name, weights, reach, share, delta):
        self.asked.append((name, 1, weights(0), reach))
        return super().common_labels(name, weights, reach, share, delta)


def replay(mechanism, table, extra):
    """The queries that the person in `extra` moved too far, and whether the model stayed the same."""
    random = np.random.default_rng(0)
    first = Watched(mechanism.rho, simulated_noise(random), simulated_selection(random))
    model = mechanism.learn(open_table(table), first, 5)
    second = Watched(mechanism.rho, None, None, steps=first.steps)
    again = mechanism.learn(open_table(pl.concat([extra, table.reverse()])), second, 6)
    assert 0 <= first.left < 1e-6
    too_far = []
    for (name, norm, one, most), (_, _, other, _) in zip(first.asked, second.asked, strict=True):
        gaps = [other.get(label, 0) - one.get(label, 0) for label in one | other] if norm == 1 else other - one
        too_far += [name] * bool(np.linalg.norm(np.array(gaps, float), norm) > most)
    return too_far, model.to_text() == again.to_text(), {name.split()[0] for name, *_ in first.asked}


def mechanism_of(columns, outcomes, bound):
    domains = {name: PublicDomain.of(name, line) for name, line in read_columns(columns).items()}
    return SynthesisMechanism(read_privacy_cost(8, 1e-6), domains, outcomes, bound)


def extreme_person(table, rows):
    row = {"Client": -1, "Region": "Nowhere", "Age": 10**6, "Years": 1e-9, "Claims": 99, "Cost": 1e12, "Weight": 1e9}
    row |= {"Start": datetime.date(9999, 12, 31), "Sum": 2e4}
    return pl.DataFrame([{name: row[name] for name in table.columns}] * rows, schema=table.schema)


def test_an_extreme_person_changes_nothing_but_the_answers():
    table = policies(6000).with_columns(Weight=1.0 + pl.col("Client") % 3, Sum=1e4 * (1 + pl.col("Age") // 30))
    columns = {**COLUMNS, "Region": {}, "Cost": {}, "Start": {}, "Sum": {"bounds": [0, 1e6], "precision": 1}}
    mechanism = mechanism_of(
        columns, OutcomeColumns("Years", "Claims", "Cost", "Age"), ContributionBound("Client", None, "Weight", None)
    )
    too_far, is_same, kinds = replay(mechanism, table, extreme_person(table, 40))
    assert (too_far, is_same) == ([], True)
    assert kinds >= {
        "cap",
        "rows",
        "kind",
        "labels",
        "range",
        "bins",
        "repeats",
        "companion",
        "values",
        "one",
        "table",
        "target",
        "claims",
        "residuals",
        "cost",
        "total",
    }


def test_the_replay_catches_a_sensitivity_that_is_half_what_it_should_be(monkeypatch):
    monkeypatch.setattr(RealRows, "per_person", property(lambda real: real.bound.full_weight))
    table, columns = policies(2000), {name: COLUMNS[name] for name in ("Region", "Age")}
    too_far, *_ = replay(
        mechanism_of(columns, OutcomeColumns(), ContributionBound("Client", 2)), table, extreme_person(table, 2)
    )
    assert {"rows", "bins of Age", "table (0, 1)"} <= set(too_far)


def audited_rho(kind, planted):
    """From real draws on two neighbouring tables, over the rho that was paid. Chance moves it by about 15%."""
    rho, draws, answers = Fraction(2) if kind == "marginal" else Fraction(1, 8), 200 if kind == "marginal" else 800, []
    for people in ([[ROWS[2]]], [[ROWS[2]], [ROWS[0]] * 2]):
        query = queries(people, BOUNDS[1])["marginal"]
        exact, query = query.exact(), query._replace(sensitivity=query.sensitivity // planted)
        if kind == "choice":
            exact = np.array([exact[0], 2 * query.one - exact[0]])
        query, curator = (
            query._replace(exact=lambda exact=exact: exact),
            Curator(rho * draws, add_noise, select_highest),
        )
        ask = curator.choose if kind == "choice" else lambda *asked, curator=curator: curator.measure(*asked).values[0]
        answers.append(np.array([ask("", query, 1 / draws) for _ in range(draws)]))
    if kind == "choice":
        odds = [math.log(each.mean() / (1 - each.mean())) for each in answers]
        return (odds[0] - odds[1]) ** 2 / 8 / rho
    return (answers[1].mean() - answers[0].mean()) ** 2 / (answers[0].var() + answers[1].var()) / rho


@pytest.mark.parametrize("kind", ["marginal", pytest.param("choice", marks=pytest.mark.slow)])
def test_an_audit_passes_the_real_samplers_and_catches_half_the_noise(kind):
    assert 0.35 < audited_rho(kind, 1) < 2 < audited_rho(kind, 2)


def test_a_label_that_one_person_lifts_into_view_passes_less_often_than_delta():
    random, delta = np.random.default_rng(0), Fraction(1, 50)
    curator = Curator(Fraction(1, 200), simulated_noise(random), None)
    passed = curator.common_labels("", lambda least: {str(label): least for label in range(20_000)}, 1, 1, delta)
    assert 0 < len(passed) < delta * 20_000


def test_the_budget_converts_to_no_more_than_was_charged_and_cannot_be_overspent():
    declared = mechanism_of(COLUMNS, OutcomeColumns(), ContributionBound())
    found = replace(declared, domains={"Region": PublicDomain()})
    listed = replace(declared, domains={"Region": declared.domains["Region"]})
    assert [each.label_delta * 10**7 for each in (listed, declared, found)] == [0, 1, 4]
    for mechanism in (listed, declared, found):
        assert 7.99 < epsilon_for(mechanism.rho, mechanism.cost.delta - mechanism.label_delta) <= 8
    curator, query = Curator(Fraction(1), add_noise, select_highest), ExactQuery(lambda: np.zeros(1, np.int64), 1, 1)
    curator.measure("", query, 0.6)
    with pytest.raises(GuaranteeError, match="more than was charged"):
        curator.measure("", query, 0.41)
