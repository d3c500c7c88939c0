"""What `k_anonymise` was asked for, checked before any work is done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from discreet.anonymity.patterns import MOST_KEYS, Importance
from discreet.model.arguments import Names, as_names, check_share, whole_number
from discreet.model.errors import InputError
from discreet.risk.figures import Match, check_match


@dataclass(frozen=True)
class Goal:
    k: int
    diversity: int | None
    closeness: float | None
    importance: Importance
    match: Match

    def __post_init__(self) -> None:
        whole_number(self.k, "k", 2)
        check_match(self.match)
        if self.importance not in ("ordered", "equal"):
            raise InputError('importance must be "ordered" or "equal".')
        if self.diversity is not None:
            whole_number(self.diversity, "diversity", 1)
        check_share(self.closeness, "closeness")
        if self.match == "wildcard" and self.guards_values:
            raise InputError("Diversity and closeness are kept among identical rows. Leave out --match wildcard.")

    @property
    def guards_values(self) -> bool:
        return self.diversity is not None or self.closeness is not None

    @property
    def people(self) -> int:
        """One person's many values are no crowd, so l values need l people."""
        return int(max(self.k, self.diversity or 1))


@dataclass(frozen=True)
class Roles:
    keys: Sequence[str]
    """With the strata, and the columns that are linked to a key."""
    keep: Sequence[str]
    sensitive: Sequence[str]
    strata: Sequence[str]
    linked: Sequence[Sequence[str]]
    household_keys: Sequence[str]
    microaggregate: Sequence[str]
    person: str | None
    weight: str | None
    household: str | None

    @classmethod
    def of(
        cls,
        linked: Iterable[str] | Iterable[Iterable[str]] | None,
        single: tuple[str | None, str | None, str | None],
        **lists: Names,
    ) -> Self:
        names = {role: as_names(columns) for role, columns in lists.items()}
        links = _links(linked)
        keys = [name for name in dict.fromkeys(names["strata"]) if name not in names["keys"]]
        for key in names["keys"]:
            partners = (name for link in links if key in link for name in link)
            keys += [key, *dict.fromkeys(name for name in partners if name not in (*keys, *names["keys"]))]
        keys += [name for name in dict.fromkeys(names["household_keys"]) if name not in keys]
        names["sensitive"] = list(dict.fromkeys(names["sensitive"]))
        elsewhere = (*keys, *names["sensitive"], *single[1:])
        names["keep"] = [name for name in dict.fromkeys(names["keep"]) if name not in elsewhere]
        person, weight, household = single
        return cls(**names | {"keys": keys}, linked=links, person=person, weight=weight, household=household)

    def __post_init__(self) -> None:
        if len(self.keys) > MOST_KEYS:
            raise InputError(f"There are {len(self.keys):,} keys, and at most {MOST_KEYS} can be handled. Name fewer.")
        if self.person in (*self.keep, *self.sensitive, *filter(None, [self.weight, self.household])):
            raise InputError(f'"{self.person}" says whose row it is, so it is never written. Give it no other role.')
        others = [*self.sensitive, *filter(None, [self.weight, self.household])]
        if twice := [name for name in others if name in self.keys or others.count(name) > 1]:
            raise InputError(f'"{twice[0]}" can be only one of a key, sensitive, the weight and the household.')
        if strays := [name for link in self.linked for name in link if name not in self.keys]:
            raise InputError(f'"{strays[0]}" is linked, but not to a key. Name a key in each set of linked columns.')
        if self.household_keys and not self.household:
            raise InputError("Household keys need --household, the column that says which household a row is in.")
        if strays := [name for name in self.microaggregate if name not in (*self.keys, *self.sensitive)]:
            raise InputError(f'"{strays[0]}" is to be microaggregated, so name it as a key or as sensitive.')
        if strays := [name for name in self.microaggregate if name in self.strata]:
            raise InputError(f'"{strays[0]}" is a stratum, which stays as it is, so it cannot be microaggregated.')

    @property
    def written(self) -> list[str]:
        return [*self.keys, *self.sensitive, *self.keep, *filter(None, [self.weight, self.household])]

    @property
    def without_households(self) -> Self:
        return replace(self, household=None, household_keys=())

    @property
    def averaged_keys(self) -> list[str]:
        return [key for key in self.keys if key in self.microaggregate]


def _links(linked: Iterable[str] | Iterable[Iterable[str]] | None) -> list[list[str]]:
    """One set of columns, or several."""
    items = [linked] if isinstance(linked, str) else list(linked or ())
    names = [item for item in items if isinstance(item, str)]
    links = [names] if names else []
    links += [list(item) for item in items if not isinstance(item, str)]
    if any(len(set(link)) < 2 for link in links):
        raise InputError("Link at least two columns, as in --linked Town,Postcode.")
    return links
