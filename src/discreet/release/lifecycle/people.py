"""Answer for one person: which releases hold them, and that no later one will."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from discreet.history.earlier import Entered, people_key
from discreet.history.erasure import Presence, releases_holding
from discreet.model.errors import InputError, did_you_mean
from discreet.model.names import same_name
from discreet.model.wording import counted, listed
from discreet.register.people import Ground
from discreet.register.register import Register
from discreet.release.lifecycle.listing import day, state_of
from discreet.report.blocks import Block, Grid, Page, Section, Text
from discreet.report.result import Result
from discreet.tables.rosters import key_hashes


@dataclass(frozen=True)
class FoundRelease:
    id: str
    recipient: str
    technique: str
    written: str
    state: str
    person: Presence
    can_be_recalled: bool
    recall: str
    folder: Path


@dataclass(frozen=True, repr=False)
class PersonSearch(Result):
    """It does not repeat the person's key."""

    population: str
    releases: tuple[FoundRelease, ...]
    unsearchable: tuple[FoundRelease, ...]
    """Made without a `person` column, or in format version 1."""
    columns: tuple[str, ...]
    """The columns by which the population's releases know their people."""
    left_out: str
    """Since when and on what ground later releases leave the person out, if they do."""

    def page(self) -> Page:
        blocks: list[Block] = [Text(self.left_out)] if self.left_out else []
        for title, releases in (("", self.releases), ("These keep no list of their people", self.unsearchable)):
            rows = [(r.id, r.written, r.recipient, r.technique, r.state, r.person, r.recall) for r in releases]
            header = ("ID", "When", "For", "Technique", "State", "The person is", "Can it be recalled?")
            blocks += [Grid(header, rows, title, text_columns=len(header))] if rows else []
        if self.columns:
            names = listed(f'"{name}"' for name in self.columns)
            hint = "" if self.releases else " Check that the key is spelt exactly as it is there."
            blocks.append(Text(f"People are known by {names}.{hint}"))
        held = counted(len(self.releases), "release")
        return Page(f"This person is in {held} of {self.population}", [Section("", blocks)])


def search(register: Register, population: str, key: Sequence[str]) -> PersonSearch:
    with register.read_only(), register.transaction():
        _check_known(register, population)
        hashes = key_hashes(key, people_key(register))
        held = releases_holding(register, population, hashes)
        found = [_found(*each) for each in held.found]
        erasures = [each for each in register.people.erasures() if same_name(each.population, population)]
    left_out = (
        f"Later releases leave this person out: {each.who} recorded an {each.ground} on {day(each.at)}."
        for each in erasures
        if set(each.hashes) & set(hashes)
    )
    return PersonSearch(
        population,
        tuple(each for each in found if each.person != "not known"),
        tuple(each for each in found if each.person == "not known"),
        held.columns,
        next(left_out, ""),
    )


def erase(register: Register, population: str, key: Sequence[str], ground: Ground, who: str) -> PersonSearch:
    with register.transaction():
        _check_known(register, population)
        register.people.erase(population, hashes := key_hashes(key, people_key(register)), ground, who)
    if ground == "erasure":
        _clear_tables(register, population, hashes)
    return search(register, population, key)


def _clear_tables(register: Register, population: str, hashes: Sequence[int]) -> None:
    from discreet.tabulation.erasure import clear_amounts

    try:
        for entered, _ in releases_holding(register, population, hashes).found:
            for digest in entered.footprint.tables:
                clear_amounts(register, digest, hashes)
    except InputError as error:
        raise InputError(
            f"The erasure is recorded, but the register still holds the person's amounts in exact tables. {error}",
            "Then repeat this command.",
        ) from None


def _check_known(register: Register, population: str) -> None:
    """A misspelt name would find nobody, and erase nobody."""
    names = {each.entry.population for each in register.releases.all()}
    names |= {each.population for each in register.budgets.balances()}
    if not any(same_name(name, population) for name in names):
        raise InputError(f'The register knows no population "{population}".{did_you_mean(population, names)}')


def _found(entered: Entered, presence: Presence) -> FoundRelease:
    release, entry = entered.release, entered.release.entry
    possible = False
    if not release.may_have_left:
        recall = "No need: it was not sent."
    elif entry.relationship == "public":
        recall = "No: it is public."
    elif withdrawn := release.latest("withdrawn"):
        recall = f"Withdrawn on {withdrawn.at:%Y-%m-%d}."
    elif not entry.recipient:
        recall = "No recipient was recorded."
    else:
        possible, recall = True, "Yes: ask the recipient." if release.is_single_step else "Yes: discreet withdraw."
    named = entry.id, entry.recipient, entry.technique, str(release.events[0].at.date()), state_of(release)
    return FoundRelease(*named, presence, possible, recall, release.last.folder)
