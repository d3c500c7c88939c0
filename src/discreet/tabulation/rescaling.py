"""An earlier table as a reader would bring it up to date, by the rate or flat rise that most amounts have had."""

from collections.abc import Iterator

import numpy as np

from discreet.history.contents import combined
from discreet.history.pairing import paired_in_turn
from discreet.model.arrays import Flags, Floats, Integers
from discreet.tabulation.earlier import IMPLIED, Extract, Published
from discreet.tabulation.rates import fit_rate, hides_one, stands_out
from discreet.tabulation.relations import linear_relations


def rescaled(today: Extract, earlier: Published, p_percent: float) -> Iterator[Published]:
    """The earlier cells after each rate or flat rise that gives many of today's amounts, and after their drift.

    Under another name, it must give most of them.
    """
    is_alike = today.measure.startswith(IMPLIED) == earlier.measure.startswith(IMPLIED)
    if not (today.measure and earlier.measure and len(today.entries.row) and is_alike):
        return
    ours, theirs = _paired_rows(today, earlier)
    new, old = today.entries.amount[ours], earlier.entries.amount[theirs]

    def brought_up(rate: float, rise: float, holds: Flags) -> Published:
        amount = np.where(earlier.entries.amount == 0, 0, rate * earlier.entries.amount + rise)
        amount[theirs[holds]] = new[holds]
        targets = earlier.targets._replace(up=earlier.targets.up * abs(rate), down=earlier.targets.down * abs(rate))
        return earlier._replace(entries=earlier.entries._replace(amount=amount), targets=targets)

    is_same = np.isclose(new, old, rtol=1e-7, atol=0)
    for (own, weight, usual), _, holds in linear_relations(np.c_[new, old], fitted=1):
        if weight and not is_same[holds].all() and (today.measure == earlier.measure or holds.mean() > 0.5):
            yield brought_up(-weight / own, -usual / own, holds)

    for fit in fit_rate(new, old).drifts(new, old):
        holds, left = fit.is_near(new, old), new - fit.expected(old)
        holds |= ~stands_out(left, left * holds, earlier.entries.atom[theirs])
        drift, sizes = left * holds, abs(np.r_[today.entries.amount, earlier.entries.amount])
        largest = np.delete(sizes, np.r_[ours[holds], len(today.entries.amount) + theirs[holds]]).max(initial=0)
        is_blurred = hides_one(_variances(earlier, theirs, drift), sizes[sizes > 0].mean(), largest, p_percent)
        has_sensitive_values = today.group.max() + 1 < len(today.group)
        if has_sensitive_values or not is_blurred[earlier.shown].all():
            drifted = brought_up(fit.rate.item(), fit.rise.item(), holds)
            yield drifted._replace(shown=earlier.shown & ~is_blurred)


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
