"""What an anonymisation was asked for, checked before any work is done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from discreet.anonymity.patterns import MOST_KEYS, Importance
from discreet.dataset.unit import PrivacyUnit
from discreet.model.arguments import check_share, whole_number
from discreet.model.errors import InputError, Option, Remedy
from discreet.model.progress import notify
from discreet.risk.certainty import MAX_CERTAINTY
from discreet.risk.options import Match, check_keys, check_match

_MATCH_EXACTLY = Remedy("Leave out {}.", Option("match", "wildcard"))
RecodingKind = Literal["global", "local"]


@dataclass(frozen=True)
class PrivacyModel:
    """What every class of the output must meet."""

    k: int
    diversity: int | None = None
    closeness: float | None = None
    importance: Importance = "ordered"
    match: Match = "exact"
    max_certainty: float = 1
    """The largest share of a class that may hold a minority value of a sensitive column. 1 asks nothing."""

    def __post_init__(self) -> None:
        whole_number(self.k, "k", 2)
        check_match(self.match)
        if self.importance not in ("ordered", "equal"):
            raise InputError('importance must be "ordered" or "equal".')
        if self.diversity is not None:
            whole_number(self.diversity, "diversity", 1)
        check_share(self.closeness, "closeness")
        check_share(self.max_certainty, "max_certainty")
        if self.max_certainty < 0.5:
            raise InputError("max_certainty must be 0.5 or more, since a minority may be half of the whole table.")
        if self.match == "wildcard" and self.guards_values:
            raise InputError("Diversity, closeness and certainty are kept among identical rows.", _MATCH_EXACTLY)

    def guarding(self) -> Self:
        """With the usual limit on certainty. Under wildcards, a row that is like no other would show its values."""
        if self.match == "wildcard":
            how = "Rows are made identical, to guard the sensitive values. To count wildcards all the same, give {}."
            notify(Remedy(how, Option("max_certainty", 1)))
        return replace(self, match="exact", max_certainty=MAX_CERTAINTY)

    @property
    def guards_values(self) -> bool:
        return self.diversity is not None or self.closeness is not None or self.max_certainty < 1

    @property
    def people(self) -> int:
        """The fewest in a class. One person's many values hide nobody, so l values need l people."""
        return int(max(self.k, self.diversity or 1))


@dataclass(frozen=True)
class ColumnRoles:
    """The part that each column plays. Only these columns are written."""

    keys: Sequence[str]
    keep: Sequence[str] = ()
    """What the recipient cannot know. Only here are the weight and the household written as they are."""
    sensitive: Sequence[str] = ()
    strata: Sequence[str] = ()
    linked: Sequence[Sequence[str]] = ()
    household_keys: Sequence[str] = ()
    microaggregate: Sequence[str] = ()
    minor: Sequence[str] = ()
    """The keys of least importance, which a search may always give up."""
    background: Sequence[str] = ()
    """What the recipient may know of people although it is not written. It could tell whose a value is."""
    unreleased: Sequence[str] = ()
    """Sensitive columns that are not written, but that a weight or an amount could give back."""
    person: str | None = None
    weight: str | None = None
    household: str | None = None

    def completed(self, unit: PrivacyUnit) -> Self:
        """With the unit's columns, and with strata, linked columns and household keys among the keys."""
        check_keys(self.keys, unit.person)
        keys = [name for name in dict.fromkeys(self.strata) if name not in self.keys]
        for key in self.keys:
            partners = (name for link in self.linked if key in link for name in link)
            keys += [key, *dict.fromkeys(name for name in partners if name not in (*keys, *self.keys))]
        keys += [name for name in dict.fromkeys(self.household_keys) if name not in keys]
        sensitive = list(dict.fromkeys(self.sensitive))
        keep = [name for name in dict.fromkeys(self.keep) if name not in (*keys, *sensitive)]
        roles = replace(
            self,
            keys=keys,
            keep=keep,
            sensitive=sensitive,
            person=unit.person,
            weight=unit.weight,
            household=unit.household,
        )
        roles._check()
        return roles

    def _check(self) -> None:
        if len(self.keys) > MOST_KEYS:
            raise InputError(f"There are {len(self.keys):,} keys, and at most {MOST_KEYS} can be handled. Name fewer.")
        if any(len(set(link)) < 2 for link in self.linked):
            example = Remedy("For example: {}.", Option("linked", ["Town", "Postcode"]))
            raise InputError("Link at least two columns.", example)
        if self.household_keys and not self.household:
            remedy = Remedy("Give {}.", Option("household"))
            raise InputError("Household keys need the column that says which household a row is in.", remedy)
        others = [*self.sensitive, *filter(None, [self.weight, self.household])]
        faults = {
            "says whose row it is, so it is never written. Give it no other role": [
                name for name in (*self.written, self.household) if name and name == self.person
            ],
            "can be only one of a key, sensitive, the weight and the household": [
                name for name in others if name in self.keys or others.count(name) > 1
            ],
            "is linked, but not to a key. Name a key in each set of linked columns": [
                name for link in self.linked for name in link if name not in self.keys
            ],
            "is to be microaggregated, so name it as a key or as sensitive": [
                name for name in self.microaggregate if name not in (*self.keys, *self.sensitive)
            ],
            "is a stratum, which stays as it is, so it cannot be microaggregated": [
                name for name in self.microaggregate if name in self.strata
            ],
        }
        for fault, names in faults.items():
            if names:
                raise InputError(f'"{names[0]}" {fault}.', where=names[0])

    @property
    def written(self) -> list[str]:
        return [*self.keys, *self.sensitive, *self.keep, *filter(None, [self.averaged_weight])]

    @property
    def averaged_weight(self) -> str | None:
        """The weight, unless it is kept: it often gives back a region, so it is written as its class's mean."""
        return None if self.weight in self.keep else self.weight

    @property
    def unwritten(self) -> list[str]:
        """The columns that say whose each row is, which the recount needs although the file lacks them."""
        return [name for name in dict.fromkeys([self.person, self.household]) if name and name not in self.keep]

    @property
    def without_households(self) -> Self:
        return replace(self, household=None, household_keys=())

    @property
    def averaged_keys(self) -> list[str]:
        return [key for key in self.keys if key in self.microaggregate]


@dataclass(frozen=True)
class AnonymityOptions:
    """`k_anonymise` explains each. The person, the weight and the household are the dataset's."""

    model: PrivacyModel
    roles: ColumnRoles
    seed: int
    search: bool | None = None
    max_suppression: float | None = None
    band_sensitive: bool = False
    withhold_proxies: bool = False
    aim: float | None = None
    """A share of suppressed cells that the search must stay under, if need be by coarsening what was declared."""
    recoding: RecodingKind | None = "global"
    """None is global, unless a sensitive column would then blank much of a key, and local does better."""
    target: str | None = None

    def __post_init__(self) -> None:
        check_share(self.max_suppression, "max_suppression")
        if self.model.guards_values and not self.roles.sensitive:
            remedy = Remedy("Give {}.", Option("sensitive"))
            raise InputError("Diversity, closeness and certainty need the columns whose values they guard.", remedy)
        if self.recoding not in ("global", "local", None):
            raise InputError('recoding must be "global" or "local".')
        if self.recoding == "local" and self.search is not None:
            raise InputError(
                "Local recoding chooses each group's labels itself.", Remedy("Leave out {}.", Option("search"))
            )
        if self.recoding == "local" and self.model.match == "wildcard":
            raise InputError("Local recoding makes rows identical.", _MATCH_EXACTLY)
        if self.model.match == "wildcard" and self.roles.averaged_keys:
            raise InputError("Keys are microaggregated among identical rows.", _MATCH_EXACTLY)
