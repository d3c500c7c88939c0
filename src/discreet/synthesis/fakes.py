"""Plainly invented values for identifier columns, for test systems. None is made from a real value.

Addresses and telephone numbers come from ranges that are reserved for examples, so none can reach anybody.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from faker import Faker
from faker.providers.bank.en_GB import Provider as BritishBanks

from discreet.model.holders import FEWEST_PEOPLE_TO_NAME

_DIFFERENT = 2_000
"""Values to invent for a column. Rows share them, except where a row's number is a part."""
_NUMBER = "\0"


class _TestBank(BritishBanks):
    bban_format = "TEST##############"


_MAKERS: dict[str, Callable[[Faker], str]] = {
    "e-mail": lambda fake: f"{fake.first_name().lower()}.{_NUMBER}@{fake.safe_domain_name()}",
    "web address": lambda fake: f"https://{fake.safe_domain_name()}/{fake.word()}/{_NUMBER}",
    "IP address": lambda fake: f"192.0.2.{fake.random_int(1, 254)}",  # RFC 5737
    "bank account": lambda fake: _TestBank(fake).iban(),
    "telephone": lambda fake: fake.numerify("+44 7700 900###"),  # which Ofcom keeps for drama
    "number plates": lambda fake: fake.numerify("ZZ-###-ZZ"),
    "personal names": lambda fake: f"{fake.first_name()} {fake.random_element(['Example', 'Sample', 'Test'])}",
    "free text": lambda fake: fake.sentence(),
}


@dataclass(frozen=True, repr=False)
class FakeColumn:
    name: str
    dtype: pl.DataType
    templates: pl.Series
    first: int = 1

    @classmethod
    def like(cls, real: pl.Series, reason: str, seed: int) -> Self:
        """`reason` says what the column was found to hold. Numbers have a digit more than all but a few real ones."""
        if real.dtype.is_numeric():
            sizes = real.cast(pl.Float64).abs().fill_nan(None).unique().drop_nulls()
            first = 9 * 10 ** len(str(int(sizes.top_k(FEWEST_PEOPLE_TO_NAME).min() or 0)))  # type: ignore[arg-type]
            first = first if first < 10**18 else 1
            fits = pl.Series([first + first // 9]).cast(real.dtype, strict=False).count() and real.dtype.is_integer()
            return cls(real.name, real.dtype if fits else pl.Int64(), pl.Series([_NUMBER]), first)
        fake = Faker("la" if "free text" in reason else "en_US")
        fake.seed_instance(seed)
        maker = next((maker for kind, maker in _MAKERS.items() if kind in reason), lambda _: f"TEST-{_NUMBER}")
        return cls(real.name, pl.String(), pl.Series([maker(fake) for _ in range(_DIFFERENT)]))

    def values(self, start: int, count: int, random: np.random.Generator) -> pl.Series:
        """For the rows from `start`."""
        parts = self.templates.gather(random.integers(len(self.templates), size=count)).str.split(_NUMBER)
        numbers = pl.int_range(self.first + start, self.first + start + count, eager=True).cast(pl.String)
        return pl.select(pl.lit(parts).list.join(numbers).cast(self.dtype).alias(self.name)).to_series()
