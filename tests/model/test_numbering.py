import numpy as np
import pytest

from discreet.model.numbering import number_keys


@pytest.mark.parametrize(("rows", "most"), [(0, 1), (1, 1), (5000, 3), (5000, 3000), (4095, 2**40)])
@pytest.mark.parametrize("shift", [0, 24])
def test_keys_are_numbered_as_a_dictionary_would(rows, most, shift):
    keys = np.random.default_rng(rows).integers(most, size=rows, dtype=np.uint64) << np.uint64(shift)
    numbers, firsts = number_keys(keys)
    seen = {}
    assert numbers.tolist() == [seen.setdefault(key, len(seen)) for key in keys.tolist()]
    assert firsts.tolist() == sorted(np.unique(keys, return_index=True)[1])
