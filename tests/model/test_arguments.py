import polars as pl
import pytest

import discreet

ROWS = pl.DataFrame({"id": range(60), "sex": ["F", "M"] * 30, "age": [30, 40, 50] * 20})


@pytest.mark.parametrize(
    "call",
    [
        lambda: discreet.assess_risk(ROWS, [0]),
        lambda: discreet.assess_risk(ROWS, 0),
        lambda: discreet.assess_risk(ROWS, "sex", person=["id"]),
        lambda: discreet.assess_risk(ROWS, "sex", weight=["age"]),
        lambda: discreet.assess_risk(ROWS, "sex", band={0: [40]}),
        lambda: discreet.k_anonymise(ROWS, [["sex", "age"]], k=2),
        lambda: discreet.k_anonymise(ROWS, "sex", k=2, person=["id"]),
        lambda: discreet.k_anonymise(ROWS, "sex", k=2, household=1),
        lambda: discreet.synthesise(ROWS, drop=[0]),
        lambda: discreet.synthesise(ROWS, person=["id"]),
        lambda: discreet.split(ROWS, person=["id"]),
        lambda: discreet.evaluate_synthetic(ROWS, ROWS, holdout=ROWS, target=["age"]),
        lambda: discreet.private_statistics(ROWS, population="all", epsilon=1, person=["id"], count=True),
    ],
)
def test_a_name_that_is_not_text_is_refused_clearly(call):
    with pytest.raises(discreet.InputError, match="as text in quotes"):
        call()
