import polars as pl
import pytest

from discreet import InputError
from discreet.anonymity.anonymise import anonymise
from discreet.anonymity.options import AnonymityOptions, ColumnRoles, PrivacyModel
from discreet.dataset.columns import ColumnSpec
from discreet.dataset.dataset import Dataset
from discreet.dataset.unit import PrivacyUnit
from discreet.model.recodings import ONE_LABEL
from discreet.tables.read import open_table
from discreet.tables.suppression import GROUP


def solved(sensitive, copies=1):
    table = pl.DataFrame({"town": list("aaaabbbbcccccc"), "s": list("xyxyxyxyxxxxyy"), "who": range(14)})
    dataset = Dataset(open_table(pl.concat([table] * copies)), PrivacyUnit("who"))
    model = PrivacyModel(4, 2 if sensitive else None)
    return anonymise(dataset, AnonymityOptions(model, ColumnRoles(["town"], sensitive=sensitive), 0, search=False))


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(("sensitive", "left"), [([], [*range(4, 12)]), (["s"], [4, 5, 6, 7])])
def test_a_class_that_held_back_rows_leave_unsafe_is_dropped_whole(sensitive, left, copies, tmp_path):
    result = solved(sensitive, copies).without("who", pl.Series([0, 12, 13]))
    assert sorted(result.published_rows(["who"]).collect()["who"]) == sorted(left * copies)
    written = result.write(tmp_path / "out.csv")
    assert (written.people, written.rows, written.k_reached) == (len(left), len(left) * copies, 4)
    assert sorted(pl.read_csv(written.output).rows()) == sorted(result.published_rows().collect().rows())


def test_a_move_that_would_leave_a_class_unsafe_is_not_made():
    table = pl.DataFrame({"town": list("aaaabbbbbbwxyz"), "who": range(14)})
    options = AnonymityOptions(PrivacyModel(4), ColumnRoles(["town"]), 0, search=False)
    result = anonymise(Dataset(open_table(table), PrivacyUnit("who")), options)
    pool = result.anonymiser.grouping.labels["town"].index_of("*")
    moved = result.with_moves(pl.DataFrame({"who": [0, 4], GROUP: pool}).cast({GROUP: pl.Int32}))
    assert "".join(moved.published_rows(["who"]).collect().sort("who")["town"]) == "aaaa*bbbbb****"
    assert moved.suppressed == {"town": 5}


def test_holding_back_every_class_is_an_error():
    with pytest.raises(InputError, match="No class is left"):
        solved([]).without("town", pl.Series(list("abc")))


def test_a_class_is_dropped_once_one_man_is_left_among_its_women():
    places = [*[(town, sex) for town in "abc" for sex in "FM"] * 100, *[("d", "F")] * 50, *[("d", "M")] * 5]
    table = pl.DataFrame(places, ["town", "sex"], orient="row").with_row_index("who")
    table = table.with_columns(ill=(pl.col("sex") == "M") & (pl.col("who") % 5 == 0))
    dataset = Dataset(open_table(table), PrivacyUnit("who"), {"sex": ColumnSpec(recoding=ONE_LABEL)})
    roles = ColumnRoles(["town", "sex"], sensitive=["ill"])
    result = anonymise(dataset, AnonymityOptions(PrivacyModel(12, max_certainty=0.7), roles, 0, search=False))
    assert "d" in result.without("who", table["who"][-2:]).table["town"]
    assert "d" not in result.without("who", table["who"][-4:]).table["town"]
