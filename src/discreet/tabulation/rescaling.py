"""An earlier table as a reader would bring it up to date, by the rate or flat rise that most amounts have had."""

from collections.abc import Iterator, Sequence

import numpy as np

from discreet.history.contents import combined
from discreet.history.pairing import paired_in_turn
from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.earlier import IMPLIED, Extract, Published
from discreet.tabulation.fitting.group_fits import GroupedRows
from discreet.tabulation.fitting.group_relations import Rival, group_relations
from discreet.tabulation.fitting.linear import is_amount, linear_relations
from discreet.tabulation.fitting.rates import fit_rate, has_many_changes, hides_one, stands_out
from discreet.tabulation.options import CellRules
from discreet.tabulation.rules import Targets


def rescaled(today: Extract, earlier: Published, rules: CellRules) -> Iterator[Published]:
    """The earlier cells after each rate or flat rise that gives many of today's amounts, and after their drift.

    Under another name, it must give most of them, or most of a group's. Between counts and sums, it is a tariff.
    """
    is_alike = today.measure.startswith(IMPLIED) == earlier.measure.startswith(IMPLIED)
    if not ((today.measure or earlier.measure) and len(today.entries.row) and is_alike):
        return
    ours, theirs = _paired_rows(today, earlier)
    amounts = earlier.entries.amount
    new, old = today.entries.amount[ours], amounts[theirs]

    def brought_up(expected: Floats, holds: Flags) -> Published:
        """Those who have gone get the rate of their atom, or else of all."""
        atom, count = earlier.entries.atom, earlier.sums.shape[1]
        after, before = (np.bincount(atom[theirs], abs(each), count) for each in (expected, old))
        rates = np.divide(after, before, out=np.full(count, after.sum() / before.sum()), where=before > 0)
        amount = amounts * rates[atom] * np.sign(np.median(expected / old))
        amount[theirs] = np.where(holds, new, expected)
        sums, up, down, either = earlier.targets
        rate = (sums * rates).max(axis=1).toarray() if sums.shape[0] else 1
        targets = Targets(sums, up * rate, down * rate, either)
        return earlier._replace(entries=earlier.entries._replace(amount=amount), targets=targets)

    def after_drift(expected: Floats, holds: Flags, drift: float = 0) -> Iterator[Published]:
        """A change counts as drift too if its atom's would hide it, or else that much `drift` of each amount."""
        left, atom = new - expected, earlier.entries.atom[theirs]
        may_drift = ~has_many_changes(new, expected, atom, today.entries.person[ours], rules.k)
        holds = holds | (may_drift & ~stands_out(left, drift * new if drift else left * holds, atom))
        sizes = abs(np.r_[today.entries.amount, amounts])
        largest = np.delete(sizes, np.r_[ours[holds], len(today.entries.amount) + theirs[holds]]).max(initial=0)
        is_blurred = hides_one(
            _variances(earlier, theirs, left * holds), sizes[sizes > 0].mean(), largest, rules.p_percent
        )
        has_sensitive_values = today.group.max() + 1 < len(today.group)
        if has_sensitive_values or not is_blurred[earlier.shown].all():
            yield brought_up(expected, holds)._replace(shown=earlier.shown & ~is_blurred)

    groupings = sorted([*_groupings(earlier, theirs), *_groupings(today, ours)], key=lambda each: each.max(initial=0))
    if not (today.measure and earlier.measure):
        for tariff, holds in _tariffs(new if today.measure else old, groupings):
            yield brought_up(tariff if today.measure else old / tariff, holds)
        return
    is_same, known = np.isclose(new, old, rtol=1e-7, atol=0), [Rival(new - old, 1)]
    for (own, weight, usual), _, holds in linear_relations(np.c_[new, old], fitted=1):
        known.append(Rival(new - (expected := -(weight * old + usual) / own), 1))
        if weight and not is_same[holds].all() and (today.measure == earlier.measure or holds.mean() > 0.5):
            yield brought_up(expected, holds)
    for fit in fit_rate(new, old).drifts(new, old):
        yield from after_drift(fit.expected(old), fit.is_near(new, old))
        known.append(Rival(new - fit.expected(old), 1))
    for each in group_relations(new, [old], list(map(GroupedRows.of, groupings)), known, fewest_parts=1):
        expected = each.expected([new, old], groupings[each.grouping])
        holds, expected = each.holds(new, expected), np.where(expected == 0, old, expected)
        found = after_drift(expected, holds, each.drift) if each.drift else [brought_up(expected, holds)]
        yield from (cells._replace(has_group_rates=True) for cells in found)


def _tariffs(amounts: Floats, groupings: Sequence[Integers]) -> Iterator[tuple[Floats, Flags]]:
    """Each row's fixed amount, where groups have their own, and whether it has just that.

    One that most of all the rows have is protected as a relation of the column by itself.
    """
    if is_amount(amounts):
        usual = Rival(amounts - np.median(amounts), 0)
        for each in group_relations(amounts, [], list(map(GroupedRows.of, groupings)), [usual]):
            tariff = each.weights[groupings[each.grouping], -1]
            yield np.where(tariff, tariff, abs(amounts).mean()), each.holds(amounts, tariff)


def _groupings(extract: Extract | Published, rows: Integers) -> Iterator[Integers]:
    """For these of its entries: their label in each column, and their atom."""
    atom = extract.entries.atom[rows]
    yield from (np.unique(each, return_inverse=True)[1][atom] for each in extract.labels.values())
    yield from [atom] * (len(extract.labels) != 1)


def _paired_rows(today: Extract, earlier: Published) -> tuple[Integers, Integers]:
    """The same people's amounts that are not 0, in a random order.

    A person's rows that kept their labels go together, lest one month of a panel pass for another that has risen.
    """
    new, old = today.entries, earlier.entries
    ours, theirs = (np.flatnonzero(each.amount)[np.argsort(each.amount[each.amount != 0])] for each in (new, old))
    names, both = sorted(today.labels.keys() & earlier.labels.keys()), ((today, ours), (earlier, theirs))
    people = [each.entries.person[rows].view(np.uint64) for each, rows in both]
    labels = [[each.labels[name][each.entries.atom[rows]] for name in names] for each, rows in both]
    pairs = paired_in_turn([combined([who, *own]) for who, own in zip(people, labels, strict=True)], people)
    order = np.random.default_rng(0).permutation(len(pairs.later))
    return ours[pairs.earlier[order]], theirs[pairs.later[order]]


def _variances(earlier: Published, rows: Integers, drift: Floats) -> Floats:
    """Of each earlier cell's sum of the `drift` in these rows. A reader may know an atom's own rate, as of a fund."""
    atom, old, count = earlier.entries.atom[rows], earlier.entries.amount[rows], earlier.sums.shape[1]
    own_rate = np.bincount(atom, drift * old)[atom] / np.bincount(atom, old**2)[atom]
    return np.asarray(earlier.sums @ np.bincount(atom, (drift - own_rate * old) ** 2, count))
