import pytest

from discreet.model.conditions import Condition, DeclaredRule, split_list
from discreet.model.errors import InputError


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Age > 65", ("Age", ">", ("65",))),
        ("Age<=-1.5", ("Age", "<=", ("-1.5",))),
        ("Gender == Male", ("Gender", "in", ("Male",))),
        ("Town != St Mary's, Scilly", ("Town", "not in", ("St Mary's, Scilly",))),
        ("Type in B, A", ("Type", "in", ("A", "B"))),
        ("Type not in A,'x,y'", ("Type", "not in", ("A", "x,y"))),
        ("Years in force >= 3", ("Years in force", ">=", ("3",))),
        ("Years in force in 1,2", ("Years in force", "in", ("1", "2"))),
        ('"a>b" = "<25"', ("a>b", "in", ("<25",))),
        ("Band in '<25', old", ("Band", "in", ("<25", "old"))),
        ("Bonus [%] is not missing", ("Bonus [%]", "is not missing", ())),
        ("Start < 2024-12-31", ("Start", "<", ("2024-12-31",))),
    ],
)
def test_a_condition_is_a_column_an_operator_and_values(text, parts):
    assert Condition.parse(text) == Condition(*parts)


@pytest.mark.parametrize(
    "text",
    ["", "Age", "Age >", "> 3", "Age > old", "Age > nan", "Gender = Male and Age > 65", "Age => 3", "Age > 1e999"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="condition"):
        Condition.parse(text)


@pytest.mark.parametrize(
    ("text", "items"),
    [
        (" A , B,, ", ["A", "B"]),
        ("""A, "B, C" ,'D,E'""", ["A", "B, C", "D,E"]),
        (""""Gross" premium,Driver's age,5" pipe""", ['"Gross" premium', "Driver's age", '5" pipe']),
        ("'s-Hertogenbosch,'t Zand", ["'s-Hertogenbosch", "'t Zand"]),
    ],
)
def test_quotes_keep_a_comma_within_an_item(text, items):
    assert split_list(text) == items


def test_a_rule_is_split_outside_quotes_and_a_name_may_hold_one():
    rule = DeclaredRule.parse("""Cost = 0 if Rim 15" = 1 and Use = 'Fire and theft'""", ["Cost", 'Rim 15"', "Use"])
    assert rule.then == Condition("Cost", "in", ("0",))
    assert rule.when == [Condition('Rim 15"', "in", ("1",)), Condition("Use", "in", ("Fire and theft",))]
