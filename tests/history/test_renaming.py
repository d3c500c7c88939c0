"""An earlier file's labels are pooled like a later one's only if that one pooled them."""

import numpy as np
import polars as pl

from discreet.history.contents import Contents
from discreet.history.renaming import with_later_names
from discreet.tables.read import open_table


def file_of(counts):
    rows = pl.DataFrame({"town": "A", "illness": [label for label, count in counts.items() for _ in range(count)]})
    return Contents.of(open_table(rows), None, keys=["town"], sensitive=["illness"], basis=None, key=1)


def test_a_label_whose_holders_all_left_is_kept():
    earlier = file_of({"well": 800, "gout": 160, "rare": 40})
    aligned = with_later_names(earlier, file_of({"well": 800, "gout": 160}))
    assert np.array_equal(aligned.values(["illness"]), earlier.values(["illness"]))


def test_labels_that_were_pooled_are_pooled_in_the_earlier_file_too():
    later = file_of({"well": 800, "(other)": 200})
    aligned = with_later_names(file_of({"well": 800, "gout": 160, "rare": 40}), later)
    assert np.array_equal(np.sort(aligned.values(["illness"])), np.sort(later.values(["illness"])))
