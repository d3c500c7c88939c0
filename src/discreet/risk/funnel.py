"""The aggregation problem: keys that are harmless alone narrow the crowd together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from discreet.model.conditions import Condition
from discreet.risk.figures import Frequencies, ReidentificationRisk
from discreet.tables.people import count_narrowing
from discreet.tables.table import Table


@dataclass(frozen=True)
class FunnelStep:
    """The figures on this key and those before it."""

    key: str
    classes: int
    uniques: int
    rows_below_k: int
    global_risk: float
    risk_without: float
    """Global risk on all the keys but this one."""


@dataclass(frozen=True)
class ProfileStep:
    """Those who meet this condition and the ones before it."""

    condition: str
    rows: int
    people: int


def key_funnel(
    keys: Sequence[str], k: int, frequencies_on: Callable[[tuple[str, ...]], Frequencies]
) -> tuple[FunnelStep, ...]:
    """`frequencies_on` counts on some of the keys, or on none."""

    @cache  # the keys before the last are also all the keys but the last
    def figures(some: tuple[str, ...]) -> tuple[int, int, int, float]:
        counted = frequencies_on(some)
        return len(counted.sizes), counted.uniques, counted.rows_below(k), ReidentificationRisk.of(counted).global_risk

    return tuple(
        FunnelStep(key, *figures(tuple(keys[: index + 1])), figures((*keys[:index], *keys[index + 1 :]))[-1])
        for index, key in enumerate(keys)
    )


def driving_key(funnel: Sequence[FunnelStep]) -> str:
    """The key whose removal lowers the risk most; of equals, the one that multiplied the classes most."""
    before = [1, *(step.classes for step in funnel)]
    return min(zip(funnel, before, strict=False), key=lambda s: (s[0].risk_without, s[1] / s[0].classes))[0].key


def profile_funnel(table: Table, conditions: Sequence[Condition], person: str | None) -> tuple[ProfileStep, ...]:
    """One profile's path, from everyone down to those who meet every condition."""
    if not conditions:
        return ()
    names = ["Everyone", *map(str, conditions)]
    counts = count_narrowing(table, conditions, person)
    return tuple(ProfileStep(name, rows, people) for name, (rows, people) in zip(names, counts, strict=True))
