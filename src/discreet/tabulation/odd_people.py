"""Those whose amounts differ from most of their group's, and whether a sum shows which of them are in it.

A reader who knows each member's days of cover can try which members' missing days add up to a diagnosis's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import gammaln

from discreet.model.arrays import Flags, Floats, Integers
from discreet.tables.contributions import Contributions
from discreet.tables.differences import PRECISION
from discreet.tabulation.splits import Splits

_COMMON = 0.05
"""An amount that this share of people have is a step of a tariff."""
_ON_GRID, _CANCELLED = 0.1, 1e-9


class PersonAmounts(NamedTuple):
    entries: Contributions
    """An entry's amount is that of each of its people."""
    are_rows: bool
    is_knowable: bool
    """Whether a reader may know everybody's amount."""
    has_flag: Flags | None = None
    """For rows over which a sensitive flag is added up: the entries of those who have it."""


class OddPeople(NamedTuple):
    """Each field has an entry for each part. Remainders are in steps of the grid that they lie on."""

    of_group: Floats
    total: Floats
    squares: Floats
    """The sums of the group's remainders, and of their squares."""
    of_part: Floats
    own: Floats
    """The sum of the part's remainders."""

    def log_sums(self) -> Floats:
        """Minus the log of the chance that as many others of the group have the part's sum, by the normal law."""
        count, drawn = self.of_group.clip(1), self.of_part
        mean = self.total / count
        variance = (self.squares / count - mean**2) * drawn * (count - drawn) / (count - 1).clip(1)
        variance = variance.clip(PRECISION)
        return np.asarray((np.log(2 * np.pi * variance) + (self.own - drawn * mean) ** 2 / variance).clip(0) / 2)

    def are_named(self, k: int) -> Flags:
        """Whether fewer than k sets of the group's odd people would give the part's sum."""
        sets = gammaln(self.of_group + 1) - gammaln(self.of_part + 1) - gammaln(self.of_group - self.of_part + 1)
        return np.asarray((self.of_part > 0) & (sets - self.log_sums() < np.log(k) - PRECISION))


def odd_people(amounts: PersonAmounts, splits: Splits) -> Iterator[OddPeople]:
    """For each way to differ that some have."""
    entries = amounts.entries
    _, first, person = np.unique(entries.person, return_index=True, return_inverse=True)
    own = csr_array((entries.amount + 1j, (entries.atom, person)), (splits.groups.shape[1], len(first)))
    members, count = _net_amounts(splits.groups, own, "group"), len(splits.base)
    members = members.with_columns(people=entries.people[first][members["person"]].astype(np.int64))
    for odd in _remainders(members, splits.base, are_rows=amounts.are_rows):
        left = odd["left"].fill_nan(0).to_numpy()
        odd = odd.with_columns(left=left / _grid(left))
        moments = [np.bincount(odd["group"], odd["people"] * odd["left"] ** each, count) for each in range(3)]
        is_counted = np.isin(np.arange(len(first)), odd["person"]) & amounts.is_knowable
        is_counted &= True if amounts.has_flag is None else amounts.has_flag[first]
        inside = _net_amounts(splits.parts, own * is_counted, "part")
        # A reader does not know how somebody's amount is shared among several sensitive values.
        inside = inside.with_columns(group=splits.group[inside["part"]])
        inside = inside.join(odd, on=["group", "person"], maintain_order="left")
        inside = inside.filter(pl.col("amount").is_close(pl.col("amount_right"), nans_equal=True))
        held = (np.bincount(inside["part"], inside["people"] * inside["left"] ** n, len(splits.group)) for n in (0, 1))
        yield OddPeople._make(np.array([*(each[splits.group] for each in moments), *held], np.float64))


def _net_amounts(sums: csr_array, own: csr_array, name: str) -> pl.DataFrame:
    """Each `person` in each of the `sums`, with their `amount`. The `sign` is -1 if they went, 0 if they stayed."""
    net = (sums @ own).tocoo()
    kept = (net.data.imag != 0) | ~(abs(net.data.real) <= _CANCELLED * np.nan_to_num(abs(own.data.real)).mean())
    places = {name: net.row[kept].astype(np.int64), "person": net.col[kept]}
    return pl.DataFrame({**places, "amount": net.data.real[kept], "sign": np.sign(net.data.imag[kept])})


def _remainders(members: pl.DataFrame, base: Integers, *, are_rows: bool) -> Iterator[pl.DataFrame]:
    """For each way to differ from most of a group, or of its base: the `members` who do, with what is `left` of each.

    One is to have no multiple of the usual amount, or of the step of a tariff. With a count of the rows beside a sum,
    it is enough to have another amount.
    """
    group, own, sign, people = (members[name].to_numpy() for name in ("group", "amount", "sign", "people"))
    held, weight, itself = pl.col("held"), pl.col("people"), np.arange(len(base))
    members = members.with_columns(held=np.where(sign < 0, -own, own))
    middle = members.sort("held").group_by("group").agg(held.filter(2 * weight.cum_sum() > weight.sum()).first())
    usual = np.bincount(middle["group"], middle["held"], len(base))
    cents = (held * 100).round().clip(-(2**53), 2**53).cast(pl.Int64, strict=False)
    common = members.filter(base[group] == group).group_by(cents).agg(weight.sum())
    step = np.gcd.reduce(common.filter(weight > _COMMON * weight.sum())["held"].drop_nulls().to_numpy()) / 100

    def ways(of: Integers) -> Iterator[tuple[Floats, Flags]]:
        for unit in (usual[of][group], np.full(len(own), step)):
            left = own - np.nan_to_num(unit * np.round(own / np.where(unit, unit, np.nan)))
            yield left, ~(abs(left) <= PRECISION * abs(own))
        if not are_rows:
            yield (left := own - usual[of][group] * sign), ~(abs(left) <= PRECISION * abs(own))

    is_rare = [
        2 * np.bincount(group, people * odd, len(base)) < np.bincount(group, people, len(base))
        for _, odd in ways(itself)
    ]
    for of in [itself, base][: 1 + (base != itself).any()]:
        for (left, odd), applies in zip(ways(of), is_rare, strict=True):
            if (kept := odd & applies[of][group]).any():
                yield members.with_columns(left=left).filter(kept)


def _grid(remainders: Floats) -> float:
    """The step between them, such as a day, a cent, or a twelfth that was rounded."""
    millionths = np.unique((remainders / PRECISION).round().clip(-(2**53), 2**53)).astype(np.int64)
    if not len(gaps := np.diff(millionths)):
        return max(float(abs(remainders[0])), PRECISION)
    steps = gaps / gaps.min()
    return float(PRECISION * (gaps.min() if (abs(steps - steps.round()) < _ON_GRID).all() else np.gcd.reduce(gaps)))
