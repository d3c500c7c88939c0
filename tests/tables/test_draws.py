from collections import Counter

import numpy as np
import polars as pl

from discreet.tables.engines import draws
from discreet.tables.read import open_table


def drawn(values, seed):
    table = open_table(pl.DataFrame({"who": values}))
    return table.reduce(table.engine.with_uniform(table.frame, "who", seed, "draw"))["draw"].to_numpy()


def test_a_draw_is_the_cipher_of_its_number(monkeypatch):
    """AES-128 of the zero block under the zero key begins 66e94bd4ef8a2c3b (NIST's GCM test case 1)."""
    monkeypatch.setattr(draws, "derived_seed", lambda *parts: 0)
    expected = (int.from_bytes(bytes.fromhex("66e94bd4ef8a2c3b"), "little") >> 11) / 2**53
    assert draws.uniforms(pl.Series([0], dtype=pl.UInt64), 5).item() == expected


def test_draws_follow_the_value_and_every_bit_of_the_seed():
    first, again, wider = (drawn([*range(5000), 7, None], seed) for seed in (1, 1, 1 + 2**100))
    assert (first == again).all()
    assert first[7] == first[-2]
    assert abs(np.corrcoef(first, wider)[0, 1]) < 0.06
    assert np.abs(np.sort(first) - np.linspace(0, 1, len(first))).max() < 0.03


def test_every_order_is_equally_likely():
    orders = Counter(tuple(draws.random_order(3, seed)) for seed in range(1200))
    assert len(orders) == 6
    assert all(150 < count < 250 for count in orders.values())
    assert len(draws.random_order(0, 1)) == 0
